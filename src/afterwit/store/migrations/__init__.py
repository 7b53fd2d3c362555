"""One append-only line of Alembic migrations. Alembic is imported only for an older store."""

from functools import cache
from operator import attrgetter
from pathlib import Path
from typing import TYPE_CHECKING

from sqlalchemy import Connection, inspect, make_url, text
from sqlalchemy.schema import CreateIndex, CreateTable, ExecutableDDLElement

from afterwit.errors import StoreError
from afterwit.store.database import Database
from afterwit.store.index import postgres_schema
from afterwit.store.statistics import stop_sampling_text
from afterwit.store.tables import schema

if TYPE_CHECKING:
    from alembic.config import Config

REVISION = "0003"
VERSION_TABLE = "afterwit_version"


def bring_up_to_date(db: Database) -> None:
    with db.read() as connection:
        if _stored_revision(connection) == REVISION:
            return
    with db.write(VERSION_TABLE) as connection:
        stored = _stored_revision(connection)
        if stored is None:
            _create(connection, db.location)
        elif stored > REVISION:
            raise StoreError(f"{db.location} was written by a newer Afterwit. Upgrade Afterwit.")
        elif stored < REVISION:
            from alembic import command

            command.upgrade(alembic_config(connection), REVISION)
        if db.is_postgres and stored != REVISION:
            stop_sampling_text(connection)


def repair_imported(connection: Connection, revision: str) -> None:
    """An older export's rows get what the migrations would have done to them."""
    from afterwit.store.migrations import third

    if revision < third.REVISION:
        third.repair(connection)


def is_a_store(db: Database) -> bool:
    """Whether Afterwit has ever set this database up."""
    with db.read() as connection:
        return _stored_revision(connection) is not None


def is_ours(name: str | None, type_: str, _parents: object) -> bool:
    """For comparing a database with the schema, which leaves out these two tables."""
    return type_ != "table" or name not in {VERSION_TABLE, "index_search"}


def alembic_config(connection: Connection) -> "Config":
    from alembic.config import Config

    if not connection.in_transaction():
        connection.begin()  # or Alembic would commit the transaction that we hold
    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", str(Path(__file__).parent).replace("%", "%%"))
    return config


def _stored_revision(connection: Connection) -> str | None:
    if not inspect(connection).has_table(VERSION_TABLE):
        return None
    return connection.execute(text(f"SELECT version_num FROM {VERSION_TABLE}")).scalar()


def _create(connection: Connection, location: str) -> None:
    if taken := sorted(set(inspect(connection).get_table_names()) & set(schema().tables)):
        raise StoreError(
            f"{location} is another program's database: it has a table '{taken[0]}'. "
            "Name a store of its own."
        )
    is_postgres = connection.dialect.name == "postgresql"
    for statement in _definitions(is_postgres):
        connection.exec_driver_sql(statement)
    if is_postgres:
        postgres_schema.create(connection)
    connection.execute(text(f"CREATE TABLE {VERSION_TABLE} (version_num VARCHAR(32) PRIMARY KEY)"))
    connection.execute(text(f"INSERT INTO {VERSION_TABLE} VALUES (:head)"), {"head": REVISION})


@cache
def _definitions(is_postgres: bool) -> list[str]:
    """Writing them takes longer than running them, and a program's tests make many stores."""
    dialect = make_url("postgresql://" if is_postgres else "sqlite://").get_dialect()()
    tables = schema().sorted_tables
    indexes = sorted((one for table in tables for one in table.indexes), key=attrgetter("name"))
    for index in indexes if is_postgres else ():
        index.dialect_options["postgresql"]["where"] = index.dialect_options["sqlite"]["where"]
    definitions: list[ExecutableDDLElement] = [
        *map(CreateTable, tables),
        *map(CreateIndex, indexes),
    ]
    return [str(one.compile(dialect=dialect)) for one in definitions]
