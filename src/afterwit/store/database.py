"""The connection to SQLite or PostgreSQL, and its transactions.

A transaction belongs to its thread: statements inside `with db.write():` join it, however deep
in the services they run. A statement outside one runs by itself.
"""

import sqlite3
import threading
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

from platformdirs import user_data_path
from sqlalchemy import (
    Connection,
    CursorResult,
    Executable,
    Row,
    Table,
    exc,
    text,
)
from sqlalchemy.dialects import sqlite

from afterwit import forks
from afterwit.errors import InputError, StoreError
from afterwit.store.engines import (
    BUSY_SECONDS,
    MEMORY,
    postgres_pools,
    sqlite_dialect,
    sqlite_engine,
)
from afterwit.store.prepared import PreparedStatements, Result
from afterwit.text.redaction import redact
from afterwit.text.tokens import clip, one_line

if TYPE_CHECKING:
    from sqlalchemy.dialects import postgresql

AnyRow = Row[*tuple[Any, ...]]
Parameters = Mapping[str, Any] | Sequence[Mapping[str, Any]] | None

_LOCK_SPACE = text("SELECT pg_advisory_xact_lock(hashtextextended(:space, 0))")
_STORE_LOCK = "(hashtext('afterwit'), 0)"
# The time-out frees the locks of a client whose machine died in mid-transaction.
_BEGIN_WRITING = (
    "BEGIN; SET LOCAL idle_in_transaction_session_timeout = '2min'; "
    f"SELECT pg_advisory_xact_lock_shared{_STORE_LOCK}"
)
_BRIEF_MILLISECONDS = 100
_SCRUB_AGAIN_SECONDS = 1.0
_in_use_at_fork: set[Path] = set()


def default_store() -> Path:
    return user_data_path("afterwit") / "afterwit.db"


class DamagedStoreError(StoreError):
    """The file is no whole SQLite database."""


def insert_for(table: Table, is_postgres: bool) -> "sqlite.Insert | postgresql.Insert":
    """`Database.insert`, for a statement that is built once."""
    if not is_postgres:
        return sqlite.insert(table)
    from sqlalchemy.dialects import postgresql

    return postgresql.insert(table)


@cache
def _upsert(table: Table, adding: tuple[str, ...], is_postgres: bool) -> Executable:
    insert = insert_for(table, is_postgres)
    new = insert.excluded
    values = {
        column.name: column + new[column.name] if column.name in adding else new[column.name]
        for column in table.c
        if not column.primary_key
    }
    return insert.on_conflict_do_update(index_elements=list(table.primary_key), set_=values)


@cache
def _prepared_for_sqlite() -> PreparedStatements:
    """Every store of a process runs the same statements."""
    return PreparedStatements(sqlite_dialect())


class _ThreadState(threading.local):
    def __init__(self) -> None:
        self.connection: Connection | None = None
        self.writing = self.in_snapshot = False
        self.locked: set[str] = set()
        """The spaces whose turn the open transaction holds."""
        self.after_commit: list[Callable[[], object]] = []
        self.after_rollback: list[Callable[[], object]] = []


class Database:
    def __init__(self, store: str | None) -> None:
        store = store or str(default_store())
        self.is_postgres = store.startswith(("postgresql://", "postgres://", "postgresql+"))
        if "://" in store and not self.is_postgres:
            raise InputError("A store is a file, ':memory:' or a postgresql:// URL.")
        self.path = None if self.is_postgres or store == MEMORY else Path(store).expanduser()
        self.location = redact(store)
        self.engine = postgres_pools.take(store) if self.is_postgres else sqlite_engine(self.path)
        self._store = store
        self._state = _ThreadState()
        self._closed = self._is_scrubbing = False
        self._holders: set[int] = set()
        # Threads queue here: SQLite's own waiting polls, and so wastes most of the time.
        self._write_lock = nullcontext() if self.is_postgres else forks.Lock()
        # All threads share the one connection of a store in memory.
        self._read_lock = self._write_lock if store == MEMORY else forks.unforked
        forks.in_child(self, Database._leave_connections_to_parent)

    @property
    def in_transaction(self) -> bool:
        return self._state.writing

    def read(self) -> AbstractContextManager[Connection]:
        """Holds one connection for the statements inside."""
        connection = self._state.connection
        return self._connect() if connection is None else nullcontext(connection)

    @contextmanager
    def write(self, space: str | None = None, *, durable: bool = True) -> Iterator[Connection]:
        """One transaction, or part of the one that is open.

        Writers that name the same `space` take turns, on PostgreSQL as on SQLite, so that what
        they read stays true until they commit. `durable=False` skips the wait for the disk: such
        a write survives a killed process, but not a power cut.
        """
        state = self._state
        if state.writing and state.connection is not None:
            self._lock_space(state.connection, space)
            yield state.connection
            return
        with self._write_lock, self.read() as connection:
            self._begin(connection, durable)
            state.writing = True
            try:
                self._lock_space(connection, space)
                yield connection
                self._commit(connection)
                callbacks = state.after_commit
            except BaseException:
                for callback in state.after_rollback:
                    callback()
                self._undo(connection, "ROLLBACK")
                raise
            finally:
                state.writing, state.after_commit, state.after_rollback = False, [], []
                state.locked.clear()
        for callback in callbacks:
            callback()

    @contextmanager
    def write_alone(self) -> Iterator[Connection]:
        """A transaction beside which nobody writes, in any space."""
        with self.write() as connection:
            if self.is_postgres:
                connection.exec_driver_sql(f"SELECT pg_advisory_xact_lock{_STORE_LOCK}")
            yield connection

    @contextmanager
    def snapshot(self) -> Iterator[None]:
        """Reads inside see the store as of one moment, and hold up no writer. Inside another
        transaction they see what it sees. A `SET LOCAL` ends with the snapshot."""
        begin = "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY" if self.is_postgres else "BEGIN"
        state = self._state
        nested = state.writing or state.in_snapshot
        with self.read() as connection:
            connection.exec_driver_sql("SAVEPOINT snapshot" if nested else begin)
            was_in_snapshot, state.in_snapshot = state.in_snapshot, True
            try:
                yield
            finally:
                state.in_snapshot = was_in_snapshot
                if nested:
                    self._undo(connection, "ROLLBACK TO snapshot", "RELEASE snapshot")
                else:
                    self._undo(connection, "ROLLBACK")
        if self.path is not None and not nested:
            # A process that erased something meanwhile may have ended, unable to clear the log.
            with suppress(StoreError):
                self._truncate_log()

    def after_commit(self, callback: Callable[[], object]) -> None:
        if not self._state.writing:
            callback()
        elif callback not in self._state.after_commit:
            self._state.after_commit.append(callback)

    def after_rollback(self, callback: Callable[[], object]) -> None:
        if self._state.writing:
            self._state.after_rollback.append(callback)

    def rows(self, statement: Executable, parameters: Parameters = None) -> Sequence[AnyRow]:
        with self.read() as connection:
            return self._run(connection, statement, parameters).all()

    def first(self, statement: Executable, parameters: Parameters = None) -> AnyRow | None:
        with self.read() as connection:
            return self._run(connection, statement, parameters).first()

    def stream(self, statement: Executable, size: int = 200) -> Iterator[Sequence[AnyRow]]:
        """Rows in batches, never all in memory. Call it in a snapshot or a transaction."""
        options = {"yield_per": size}
        with (
            self.read() as connection,
            connection.execute(statement, execution_options=options) as result,
        ):
            yield from result.partitions()

    def scalar(self, statement: Executable, parameters: Parameters = None) -> Any:
        with self.read() as connection:
            return self._run(connection, statement, parameters).scalar()

    def execute(self, statement: Executable, parameters: Parameters = None) -> int:
        """Run a statement that writes. Returns the number of rows that it changed."""
        if self._state.writing and self._state.connection is not None:
            return self._run(self._state.connection, statement, parameters).rowcount
        with self.write() as connection:
            return self._run(connection, statement, parameters).rowcount

    def insert(self, table: Table) -> "sqlite.Insert | postgresql.Insert":
        """An INSERT that has `on_conflict_do_nothing` and `on_conflict_do_update`."""
        return insert_for(table, self.is_postgres)

    def upsert(self, table: Table, rows: Parameters, *, adding: tuple[str, ...] = ()) -> None:
        """Each row replaces the one with its key, except that the columns in `adding` add up."""
        self.execute(_upsert(table, adding, self.is_postgres), rows)

    def check_integrity(self) -> None:
        if self.path is not None and (found := self.scalar(text("PRAGMA quick_check(1)"))) != "ok":
            raise self._explain(sqlite3.DatabaseError(f"malformed ({one_line(found)})"))

    def scrub(self) -> None:
        """After the commit, clear deleted content from SQLite's write-ahead log too."""
        if self.path is not None:
            self.after_commit(self._scrub_log)

    def close(self) -> None:
        was_open, self._closed = not self._closed, True
        if was_open and self.is_postgres:
            postgres_pools.give_back(self._store)
        elif not self.is_postgres:
            # The pool itself stays, so that a connection that is still out comes back to it.
            with forks.unforked:
                self.engine.pool.dispose()

    def _run(
        self, connection: Connection, statement: Executable, parameters: Parameters
    ) -> CursorResult[*tuple[Any, ...]] | Result:
        if parameters and not self.is_postgres:
            each = [parameters] if isinstance(parameters, Mapping) else parameters
            if prepared := _prepared_for_sqlite().find(statement, each[0]):
                return prepared.run(connection, each)
        return connection.execute(statement, parameters)

    @contextmanager
    def _connect(self) -> Iterator[Connection]:
        if self._closed:
            raise StoreError("This store was closed. Open a new Learner.")
        if _in_use_at_fork and self.path is not None and self.path.resolve() in _in_use_at_fork:
            raise StoreError(
                f"This process was forked in the middle of a transaction on {self.location}, so "
                "SQLite cannot use that file safely here. Fork at another moment, or use 'spawn'."
            )
        try:
            with self._read_lock, self.engine.connect() as connection:
                self._state.connection = connection
                self._holders.add(thread := threading.get_ident())
                try:
                    yield connection
                finally:
                    self._holders.discard(thread)
                    self._state.connection = None
        except (exc.DBAPIError, exc.TimeoutError, sqlite3.DatabaseError) as error:
            is_bug = isinstance(error, exc.IntegrityError | exc.ProgrammingError)
            if is_bug and "permission denied" not in str(error):
                raise
            raise self._explain(getattr(error, "orig", error)) from error
        finally:
            if self._closed and self.path is not None:
                self.close()

    def _leave_connections_to_parent(self) -> None:
        self._state = _ThreadState()
        self._is_scrubbing = False
        if self._holders and self.path is not None:
            _in_use_at_fork.add(self.path.resolve())

    def _begin(self, connection: Connection, durable: bool) -> None:
        if self.is_postgres:
            hasty = "" if durable else "; SET LOCAL synchronous_commit = off"
            connection.exec_driver_sql(_BEGIN_WRITING + hasty)
            return
        driver: Any = connection.connection.driver_connection
        driver.execute("PRAGMA synchronous = FULL" if durable else "PRAGMA synchronous = NORMAL")
        driver.execute("BEGIN IMMEDIATE")

    def _commit(self, connection: Connection) -> None:
        driver: Any = connection.connection.driver_connection
        if not self.is_postgres:
            driver.execute("COMMIT")
        elif driver.info.transaction_status.name == "INERROR":
            # PostgreSQL would answer COMMIT by rolling back, and report no error.
            raise StoreError("A statement of this transaction failed, so nothing was saved.")
        else:
            connection.exec_driver_sql("COMMIT")

    def _undo(self, connection: Connection, *statements: str) -> None:
        if connection.invalidated:
            return
        driver: Any = connection.connection.driver_connection
        # SQLite rolls back by itself when the disk is full.
        if self.is_postgres or driver.in_transaction:
            for statement in statements:
                connection.exec_driver_sql(statement)

    def _lock_space(self, connection: Connection, space: str | None) -> None:
        if self.is_postgres and space is not None and space not in self._state.locked:
            connection.execute(_LOCK_SPACE, {"space": space})
            if not self._state.in_snapshot:  # whose end would give the lock back
                self._state.locked.add(space)

    def _scrub_log(self) -> None:
        """A long reader, such as an export, keeps the log. Then it is cleared once that ends."""
        with self._write_lock:
            if not self._truncate_log() and not self._is_scrubbing:
                self._is_scrubbing = True
                threading.Thread(
                    target=self._keep_scrubbing, name="afterwit-scrub", daemon=True
                ).start()

    def _keep_scrubbing(self) -> None:
        while self._is_scrubbing and not self._closed:
            time.sleep(_SCRUB_AGAIN_SECONDS)
            with self._write_lock, suppress(StoreError):
                self._is_scrubbing = not self._truncate_log(wait=0)

    def _truncate_log(self, wait: int = _BRIEF_MILLISECONDS) -> bool:
        """Every writer waits meanwhile, so it gives up soon."""
        with self._write_lock, self.read() as connection:
            connection.exec_driver_sql(f"PRAGMA busy_timeout = {wait}")
            try:
                return not connection.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)").one()[0]
            finally:
                connection.exec_driver_sql(f"PRAGMA busy_timeout = {BUSY_SECONDS * 1000}")

    def _explain(self, error: BaseException) -> StoreError:
        cause = clip(redact(str(error)).strip().partition("\n")[0], 300)
        cures = {
            "full": "Free some space; nothing that was saved is lost.",
            "no space": "Free some space; nothing that was saved is lost.",
            "disk i/o": "Check the disk and its free space.",
            "malformed": "The file is damaged: restore a backup, and keep this file.",
            "not a database": "Name another file, or restore a backup.",
            "locked": "Another program has held it for too long.",
            "readonly": "Check the permissions of the file and its folder.",
            "unable to open": "Check the path and its permissions.",
            "permission denied": "Grant the database's user that right.",
            "too many": "Raise max_connections, or run fewer processes: each opens up to 20.",
            "connection slots": "Raise max_connections, or run fewer processes.",
            "queuepool": "All of this process's 20 connections were busy for too long.",
            "connection": "Check that the server is up, and the URL.",
        }
        cure = next((cure for sign, cure in cures.items() if sign in cause.lower()), "")
        kind = DamagedStoreError if "restore a backup" in cure else StoreError
        return kind(f"The store {self.location} failed: {cause}. {cure}".strip())
