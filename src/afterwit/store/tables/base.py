from typing import Any

from sqlalchemy import JSON, Column, Double, Index, MetaData, Table, Text, TextClause
from sqlalchemy.schema import SchemaItem

metadata = MetaData(
    naming_convention={
        "pk": "pk_%(table_name)s",
        "uq": "uq_%(table_name)s_%(column_0_N_name)s",
        "fk": "fk_%(table_name)s_%(column_0_name)s",
    }
)
Json = JSON(none_as_null=True)


def space_table(name: str, *columns: SchemaItem, **options: Any) -> Table:
    """A table of items that belong to a space. Times are seconds since 1970."""
    return Table(
        name,
        metadata,
        Column("space", Text, primary_key=True),
        Column("id", Text, primary_key=True),
        Column("created_at", Double, nullable=False),
        *columns,
        **options,
    )


def partial_index(name: str, *columns: str, where: TextClause) -> Index:
    """PostgreSQL gets the same condition as a store is made: naming it here would import it."""
    return Index(name, *columns, sqlite_where=where)
