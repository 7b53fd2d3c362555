"""Runs the statements of the hot paths straight on SQLite's driver.

SQLAlchemy's work for each execution takes several times as long as SQLite's. So a statement that
comes a second time is compiled once, with its types' conversions, and from then on only bound.
"""

import sqlite3
from collections import namedtuple
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

from sqlalchemy import Connection, Dialect, Executable, exc

Values = Mapping[str, Any]


class Result(NamedTuple):
    """As much of SQLAlchemy's result as `Database` uses."""

    rows: list[Any]
    rowcount: int

    def all(self) -> list[Any]:
        return self.rows

    def first(self) -> Any:
        return self.rows[0] if self.rows else None

    def scalar(self) -> Any:
        return self.rows[0][0] if self.rows else None


class Prepared:
    def __init__(self, statement: Any, dialect: Dialect, values: Values) -> None:
        compiled = statement.compile(dialect=dialect, column_keys=list(values))
        self.is_fixed = not compiled.post_compile_params
        """Otherwise its SQL depends on its values, as that of a plain IN does."""
        # For a bare LIMIT ?, newer SQLite plans the statement again at every run.
        self._sql = compiled.string.replace("LIMIT ?", "LIMIT 0 + ?")
        self._constants = compiled.construct_params(values)
        binds = [(name, compiled.binds[name]) for name in compiled.positiontup]
        self._binds = [
            (name, bind.type.dialect_impl(dialect).bind_processor(dialect)) for name, bind in binds
        ]
        for name in values:
            self._constants.pop(name, None)
        columns = statement.exported_columns
        self._row: Any = namedtuple("Row", columns.keys(), rename=True)  # type: ignore[misc]
        self._readers: list[tuple[int, Callable[[Any], Any]]] = [
            (at, reader)
            for at, column in enumerate(columns)
            if (reader := column.type.dialect_impl(dialect).result_processor(dialect, None))
        ]

    def run(self, connection: Connection, each: Sequence[Values]) -> Result:
        driver: Any = connection.connection.driver_connection
        try:
            if len(each) == 1:
                cursor = driver.execute(self._sql, self._bound(each[0]))
            else:
                cursor = driver.executemany(self._sql, map(self._bound, each))
            return Result([self._read(list(row)) for row in cursor.fetchall()], cursor.rowcount)
        except sqlite3.Error as error:
            raise exc.DBAPIError.instance(self._sql, None, error, sqlite3.Error) from error

    def _bound(self, values: Values) -> list[Any]:
        given = {**self._constants, **values}
        return [write(given[name]) if write else given[name] for name, write in self._binds]

    def _read(self, row: list[Any]) -> Any:
        for at, read in self._readers:
            row[at] = read(row[at])
        return self._row._make(row)


class PreparedStatements:
    def __init__(self, dialect: Dialect) -> None:
        self._dialect = dialect
        # One statement has other SQL for other columns.
        self._seen = WeakKeyDictionary[Executable, dict[tuple[str, ...], Prepared]]()

    def find(self, statement: Executable, values: Values) -> Prepared | None:
        """None for a statement that is new: most are built for one use."""
        if (by_columns := self._seen.get(statement)) is None or statement.is_text:
            self._seen[statement] = {}
            return None
        if (prepared := by_columns.get(columns := tuple(values))) is None:
            prepared = by_columns[columns] = Prepared(statement, self._dialect, values)
        return prepared if prepared.is_fixed else None
