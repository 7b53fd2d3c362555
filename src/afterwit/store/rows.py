"""A space's rows in one table. Every statement made here is bound to that space."""

import re
import time
from collections.abc import Callable, Iterable, Sequence
from datetime import UTC, datetime
from functools import cache, partial
from typing import Any, Generic, NamedTuple, TypeVar

from sqlalchemy import (
    ColumnElement,
    Executable,
    Select,
    Table,
    Text,
    bindparam,
    cast,
    func,
    or_,
    select,
)

from afterwit.errors import NotFoundError
from afterwit.store.database import AnyRow, Database, Parameters
from afterwit.store.ids import new_id
from afterwit.text.redaction import redact

Condition = ColumnElement[bool]
Item = TypeVar("Item")
Record = TypeVar("Record")

_FEW_IDS = 4
_QUOTED = re.compile(r'"(\w+)"')


def batches(items: Sequence[Item], size: int = 500) -> Iterable[Sequence[Item]]:
    """Databases limit the number of values in one statement."""
    return (items[start : start + size] for start in range(0, len(items), size))


def ids_in(json_text: str | None) -> list[str]:
    """Every string in it that could be an id."""
    return _QUOTED.findall(json_text or "")


def moment(seconds: float) -> datetime:
    return datetime.fromtimestamp(seconds, UTC)


def matching(table: Table, **values: Any) -> list[Condition]:
    """An equality for each filter that was given."""
    return [table.c[name] == value for name, value in values.items() if value is not None]


def reader(table: Table, record: type[Record]) -> Callable[[AnyRow], Record]:
    """Reads a table's whole rows as a named tuple, which must list its columns in their order."""
    fields = getattr(record, "_fields", None)
    if fields != tuple(table.c.keys()):
        raise TypeError(f"{record.__name__} must have the fields {', '.join(table.c.keys())}.")
    return partial(tuple.__new__, record)  # type: ignore[type-var]


class _Statements(NamedTuple):
    get: Executable
    many: Executable
    insert: Executable
    update: Executable


# Building a statement costs more than running it, so those on the hot paths are built once.
@cache
def _statements(table: Table) -> _Statements:
    in_space = table.c.space == bindparam("_space")
    has_id = table.c.id == bindparam("_id")
    return _Statements(
        table.select().where(in_space, has_id),
        table.select().where(in_space, table.c.id.in_(bindparam("_ids", expanding=True))),
        table.insert(),
        table.update().where(in_space, has_id),
    )


class Records(Generic[Record]):
    """For tables made with `space_table`. `noun` names one row in messages, and `read` turns a
    row into its record."""

    def __init__(
        self, db: Database, space: str, table: Table, noun: str, read: Callable[[AnyRow], Record]
    ) -> None:
        self._db, self._space, self._table, self._noun = db, space, table, noun
        self._statements, self._read = _statements(table), read

    def fetch(self, statement: Executable, parameters: Parameters = None) -> list[Record]:
        """For a statement that selects whole rows."""
        return list(map(self._read, self._db.rows(statement, parameters)))

    def find(self, item_id: str) -> Record | None:
        storable = isinstance(item_id, str) and item_id.isprintable()
        parameters = {"_space": self._space, "_id": item_id}
        row = self._db.first(self._statements.get, parameters) if storable else None
        return None if row is None else self._read(row)

    def get(self, item_id: str) -> Record:
        if (row := self.find(item_id)) is None:
            shown = redact(str(item_id))[:60]
            raise NotFoundError(f"There is no {self._noun} {shown!r} in the space '{self._space}'.")
        return row

    def many(self, ids: Sequence[str]) -> list[Record]:
        """The rows that exist, in the order of `ids`."""
        found = {
            row.id: self._read(row)
            for batch in batches(ids)
            for row in self._db.rows(self._statements.many, {"_space": self._space, "_ids": batch})
        }
        return [found[item_id] for item_id in ids if item_id in found]

    def select(self, *columns: Any) -> Select[*tuple[Any, ...]]:
        return select(*(columns or [self._table])).where(self._table.c.space == self._space)

    def newest(
        self, *conditions: Condition, limit: int | None = None, offset: int = 0
    ) -> list[Record]:
        ordered = self.select().where(*conditions).order_by(self._table.c.id.desc())
        return self.fetch(ordered.limit(limit).offset(offset))

    def ids(self, *conditions: Condition) -> list[str]:
        # Asked for this order, SQLite would pass over a better index.
        return sorted(
            row.id for row in self._db.rows(self.select(self._table.c.id).where(*conditions))
        )

    def ids_with(self, column: str, values: Sequence[str]) -> list[str]:
        among = self._table.c[column].in_
        return [item for batch in batches(values, 10_000) for item in self.ids(among(batch))]

    def mentioning(self, column: str, ids: Sequence[str], *among: Condition) -> list[str]:
        """The rows whose JSON in that column holds one of these ids. It reads all `among`."""
        as_text = cast(self._table.c[column], Text)
        if len(ids) <= _FEW_IDS:
            quoted = [as_text.contains(f'"{item}"', autoescape=True) for item in ids]
            return self.ids(*among, or_(*quoted)) if ids else []
        wanted = set(ids)
        with self._db.read() as connection:
            rows = connection.execute(self.select(self._table.c.id, as_text).where(*among))
            return [row[0] for row in rows if not wanted.isdisjoint(ids_in(row[1]))]

    def count(self, *conditions: Condition) -> int:
        return int(self._db.scalar(self.select(func.count()).where(*conditions)))

    def add(self, **values: Any) -> str:
        row = {"id": new_id(), "created_at": time.time(), **values, "space": self._space}
        self._db.execute(self._statements.insert, row)
        return str(row["id"])

    def update(self, item_id: str, /, **values: Any) -> bool:
        parameters = {"_space": self._space, "_id": item_id, **values}
        return self._db.execute(self._statements.update, parameters) > 0

    def update_each(self, ids: Sequence[str], /, **values: Any) -> None:
        if ids:
            rows = [{"_space": self._space, "_id": item_id, **values} for item_id in ids]
            self._db.execute(self._statements.update, rows)

    def update_where(self, *conditions: Condition, **values: Any) -> int:
        in_space = self._table.c.space == self._space
        return self._db.execute(self._table.update().where(in_space, *conditions).values(values))

    def delete(self, ids: Sequence[str]) -> int:
        with self._db.write():
            return sum(self.delete_where(self._table.c.id.in_(batch)) for batch in batches(ids))

    def delete_where(self, *conditions: Condition) -> int:
        in_space = self._table.c.space == self._space
        return self._db.execute(self._table.delete().where(in_space, *conditions))


class Rows(Records[AnyRow]):
    """The same with no record: the rows are as the database gives them."""

    def __init__(self, db: Database, space: str, table: Table, noun: str) -> None:
        super().__init__(db, space, table, noun, lambda row: row)
