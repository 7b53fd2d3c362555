"""A space's rows in one table. Every statement made here is bound to that space."""

import operator
import re
import time
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from datetime import UTC, datetime
from functools import cache, partial
from typing import Any, Generic, TypeVar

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
from afterwit.store.among import among
from afterwit.store.database import AnyRow, Database, Parameters
from afterwit.store.ids import new_id
from afterwit.text.redaction import redact

Condition = ColumnElement[bool]
Item = TypeVar("Item")
Record = TypeVar("Record")
_Verb = Callable[[Table], Any]
"""Starts a statement on a table."""

Match = str | int | Collection[str] | None
"""What a column holds: this value, one of these, or with None no value."""

_TESTS: dict[str, Callable[[Any, Any], Condition]] = {
    "equal": operator.eq,
    "among": among,
    "null": lambda column, _: column.is_(None),
}
_FEW_IDS = 4
_QUOTED = re.compile(r'"(\w+)"')


def batches(items: Sequence[Item], size: int = 500) -> Iterable[Sequence[Item]]:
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


def _delete_returning(table: Table) -> Executable:
    return table.delete().returning(table)


@cache
def _select_column(name: str) -> _Verb:
    return lambda table: select(table.c[name])


# Building a statement costs more than running it.
@cache
def _statement(table: Table, verb: _Verb, tests: tuple[tuple[str, str], ...]) -> Executable:
    """Each of the `tests` names its column."""
    conditions = [_TESTS[test](table.c[name], bindparam(f"_{name}")) for name, test in tests]
    start = verb(table)
    statement: Executable = start.where(*conditions) if conditions else start
    return statement


class Records(Generic[Record]):
    """`noun` names one row in messages, and `read` turns a row into its record.

    Rows are named by `Match` keywords, by SQL conditions, or in a `space_table` by their ids.
    """

    def __init__(
        self, db: Database, space: str, table: Table, noun: str, read: Callable[[AnyRow], Record]
    ) -> None:
        self._db, self._space, self._table, self._noun, self._read = db, space, table, noun, read

    def having(self, **match: Match) -> list[Record]:
        """In no order."""
        return list(map(self._read, self._selected(Table.select, match)))

    def one(self, **match: Match) -> Record | None:
        return next(iter(self.having(**match)), None)

    def column(self, name: str, /, **match: Match) -> list[Any]:
        """Its different values, in order."""
        return sorted({row[0] for row in self._selected(_select_column(name), match)})

    def fetch(self, statement: Executable, parameters: Parameters = None) -> list[Record]:
        """For a statement that selects whole rows."""
        return list(map(self._read, self._db.rows(statement, parameters)))

    def find(self, item_id: str) -> Record | None:
        storable = isinstance(item_id, str) and item_id.isprintable()
        return self.one(id=item_id) if storable else None

    def get(self, item_id: str) -> Record:
        if (row := self.find(item_id)) is None:
            shown = redact(str(item_id))[:60]
            raise NotFoundError(f"There is no {self._noun} {shown!r} in the space '{self._space}'.")
        return row

    def many(self, ids: Sequence[str]) -> list[Record]:
        """The rows that exist, in the order of `ids`."""
        found = {row.id: self._read(row) for row in self._selected(Table.select, {"id": ids})}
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

    def mentioning(self, column: str, ids: Sequence[str], *within: Condition) -> list[str]:
        """The rows whose JSON in that column holds one of these ids. It reads all `within`."""
        as_text = cast(self._table.c[column], Text)
        if len(ids) <= _FEW_IDS:
            quoted = [as_text.contains(f'"{item}"', autoescape=True) for item in ids]
            return self.ids(*within, or_(*quoted)) if ids else []
        wanted = set(ids)
        with self._db.read() as connection:
            rows = connection.execute(self.select(self._table.c.id, as_text).where(*within))
            return [row[0] for row in rows if not wanted.isdisjoint(ids_in(row[1]))]

    def count(self, *conditions: Condition) -> int:
        return int(self._db.scalar(self.select(func.count()).where(*conditions)))

    def add(self, **values: Any) -> str:
        row = {"id": new_id(), "created_at": time.time(), **values}
        self.insert([row])
        return str(row["id"])

    def insert(self, rows: Iterable[Mapping[str, Any]]) -> None:
        if own := self._in_space(rows):
            self._db.execute(_statement(self._table, Table.insert, ()), own)

    def insert_new(self, rows: Iterable[Mapping[str, Any]]) -> None:
        """A row that has the key of one of them stays as it is."""
        if own := self._in_space(rows):
            self._db.execute(self._db.insert(self._table).on_conflict_do_nothing(), own)

    def upsert(self, rows: Iterable[Mapping[str, Any]]) -> None:
        if own := self._in_space(rows):
            self._db.upsert(self._table, own)

    def update(self, item_id: str, /, **values: Any) -> bool:
        return self.update_having(values, id=item_id) > 0

    def update_each(self, ids: Collection[str], /, **values: Any) -> None:
        self.update_having(values, id=ids)

    def update_having(self, values: Mapping[str, Any], /, **match: Match) -> int:
        statement, bound = self._matched(Table.update, match)
        return 0 if statement is None else self._db.execute(statement, {**bound, **values})

    def update_where(self, *conditions: Condition, **values: Any) -> int:
        in_space = self._table.c.space == self._space
        return self._db.execute(self._table.update().where(in_space, *conditions).values(values))

    def delete(self, ids: Collection[str]) -> int:
        return self.delete_having(id=ids)

    def delete_having(self, **match: Match) -> int:
        statement, bound = self._matched(Table.delete, match)
        return 0 if statement is None else self._db.execute(statement, bound)

    def take(self, **match: Match) -> list[Record]:
        """Delete these rows, and return them."""
        with self._db.write():
            return list(map(self._read, self._selected(_delete_returning, match)))

    def delete_where(self, *conditions: Condition) -> int:
        in_space = self._table.c.space == self._space
        return self._db.execute(self._table.delete().where(in_space, *conditions))

    def _selected(self, verb: _Verb, match: Mapping[str, Match]) -> Sequence[AnyRow]:
        statement, bound = self._matched(verb, match)
        return [] if statement is None else self._db.rows(statement, bound)

    def _matched(
        self, verb: _Verb, match: Mapping[str, Match]
    ) -> tuple[Executable | None, dict[str, Any]]:
        """With its parameters. There is no statement where an empty list rules out every row."""
        tests, bound = [("space", "equal")], dict[str, Any](_space=self._space)
        for name, value in match.items():
            if value is None:
                tests.append((name, "null"))
            elif isinstance(value, str | int):
                tests.append((name, "equal"))
                bound[f"_{name}"] = value
            elif value:
                tests.append((name, "among"))
                bound[f"_{name}"] = list(value)
            else:
                return None, {}
        return _statement(self._table, verb, tuple(tests)), bound

    def _in_space(self, rows: Iterable[Mapping[str, Any]]) -> list[dict[str, Any]]:
        return [{**row, "space": self._space} for row in rows]


class Rows(Records[AnyRow]):
    """The same with no record: the rows are as the database gives them."""

    def __init__(self, db: Database, space: str, table: Table, noun: str) -> None:
        super().__init__(db, space, table, noun, lambda row: row)
