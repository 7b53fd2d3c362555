"""Exports, imports and erases a space's rows by walking the schema, so no table is forgotten."""

import base64
import json
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby, islice
from typing import Any

from sqlalchemy import JSON, Column, LargeBinary, Table, exc, func, select

from afterwit.errors import InputError
from afterwit.store.database import Database
from afterwit.store.jobs import UNLEASED
from afterwit.store.migrations import REVISION
from afterwit.store.rows import Rows
from afterwit.store.tables import schema
from afterwit.store.tables.shared import index_entries, jobs
from afterwit.text.tokens import clip

FORMAT = "afterwit-export"
_BATCH_ROWS = 500


def space_tables() -> list[Table]:
    return [table for table in schema().sorted_tables if "space" in table.c]


def exported_tables() -> dict[str, Table]:
    return {table.name: table for table in space_tables() if table.info.get("exported", True)}


def export_lines(db: Database, space: str, embedder: str | None) -> Iterator[str]:
    """JSON lines: a header, one line for each row, and an end mark. Call it in `db.snapshot()`."""
    yield _line({"format": FORMAT, "revision": REVISION, "space": space, "embedder": embedder})
    count = 0
    for table in exported_tables().values():
        columns = [column for column in table.c if column.name != "space"]
        wanted = select(*columns).where(table.c.space == space).order_by(*table.primary_key)
        if table is index_entries:
            wanted = wanted.where(~table.c.removed)
        for rows in db.stream(wanted):
            for row in rows:
                count += 1
                values = row._asdict() | (UNLEASED if table is jobs else {})
                yield _line({"table": table.name, "row": values})
    yield _line({"end": count})


def read_header(line: str, name: str) -> dict[str, Any]:
    header = _parse(line, f"{name}, line 1")
    if header.get("format") != FORMAT:
        raise InputError(f"{name} is not an Afterwit export.")
    if str(header.get("revision")) > REVISION:
        raise InputError(f"{name} was written by a newer Afterwit. Upgrade Afterwit.")
    return header


def import_lines(
    db: Database, space: str, lines: Iterable[str], name: str, *, keep_vectors: bool
) -> Counter[str]:
    """Add the rows that follow an export's header: all or none. Rows already here stay."""
    added: Counter[str] = Counter()
    with db.write(space):
        for table, group in groupby(_rows(lines, name), key=lambda pair: pair[0]):
            insert = db.insert(table).on_conflict_do_nothing()
            extra = {"vector": None} if table is index_entries and not keep_vectors else {}
            if table is index_entries:
                # The trace of a removed entry must not keep its return out.
                db.execute(table.delete().where(table.c.space == space, table.c.removed))
            before = _count(db, table, space)
            while rows := [row | extra | {"space": space} for _, row in islice(group, _BATCH_ROWS)]:
                try:
                    db.execute(insert, rows)
                except (exc.IntegrityError, exc.DataError, OverflowError, UnicodeError) as error:
                    cause = clip(str(getattr(error, "orig", error)).partition("\n")[0], 200)
                    raise InputError(
                        f"{name}: a row of '{table.name}' is unusable ({cause}). "
                        "Nothing was imported."
                    ) from None
            added[table.name] += _count(db, table, space) - before
    return +added


def erase_space(db: Database, space: str) -> None:
    with db.write(space):
        for table in reversed(space_tables()):
            db.execute(table.delete().where(table.c.space == space))
        db.scrub()


def erase_derived(db: Database, space: str, column: str, values: Sequence[str]) -> None:
    """Delete from every table the rows whose `scope` or `episode_id` is one of `values`."""
    with db.write(space):
        for table in reversed(space_tables()):
            if (
                column in table.c
                and table is not index_entries
                and not table.info.get("erased_by_owner")
            ):
                Rows(db, space, table, "row").delete_having(**{column: values})
        db.scrub()


def holds_scope(db: Database, space: str, scope: str) -> bool:
    return any(
        db.first(
            select(table.c.scope).where(table.c.space == space, table.c.scope == scope).limit(1)
        )
        for table in space_tables()
        if "scope" in table.c and table is not index_entries
    )


def _count(db: Database, table: Table, space: str) -> int:
    return int(db.scalar(select(func.count()).where(table.c.space == space)))


def _line(value: dict[str, Any]) -> str:
    return json.dumps(value, default=lambda data: base64.b64encode(data).decode()) + "\n"


def _parse(line: str, place: str) -> dict[str, Any]:
    try:
        value = json.loads(line.lstrip("\ufeff"))
    except (ValueError, RecursionError):
        value = None
    if not isinstance(value, dict):
        raise InputError(f"{place}: not a line of an Afterwit export. Nothing was imported.")
    return value


def _rows(lines: Iterable[str], name: str) -> Iterator[tuple[Table, dict[str, Any]]]:
    tables, count, ended = exported_tables(), 0, False
    for number, line in enumerate(lines, 2):
        if not line.strip():
            continue
        place = f"{name}, line {number}"
        value = _parse(line, place)
        if ended := value.get("end") == count:
            continue
        table, row = tables.get(str(value.get("table"))), value.get("row")
        if table is None or not isinstance(row, dict):
            raise InputError(f"{place}: not the row that was expected. Nothing was imported.")
        count += 1
        columns = [column for column in table.c if column.name != "space"]
        yield table, {c.name: _value(c, row.get(c.name), place) for c in columns}
    if not ended:
        raise InputError(f"{name} is cut off before its end. Nothing was imported.")


def _value(column: Column[Any], value: Any, place: str) -> Any:
    problem = InputError(f"{place}: '{column.name}' is missing or unusable. Nothing was imported.")
    if value is None:
        if not column.nullable:
            raise problem
        return None
    if isinstance(column.type, LargeBinary):
        try:
            return base64.b64decode(value, validate=True)
        except (TypeError, ValueError):
            raise problem from None
    if isinstance(column.type, JSON):
        return value
    expected = column.type.python_type
    if not isinstance(value, (int, float) if expected is float else expected):
        raise problem
    return value
