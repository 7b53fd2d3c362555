"""Connection pools for SQLite and PostgreSQL."""

import json
import sqlite3
import time
from collections import Counter
from functools import cache, partial
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from sqlalchemy import Dialect, Engine, create_engine, event, exc
from sqlalchemy.engine import URL, make_url
from sqlalchemy.pool import NullPool, StaticPool
from sqlalchemy.util import LRUCache

from afterwit import forks
from afterwit.errors import InputError, MissingExtraError, StoreError

MEMORY = ":memory:"
BUSY_SECONDS = 30
# A server that vanished must not hang its clients for the hours that TCP would wait.
_NETWORK_LIMITS = {"connect_timeout": 10, "keepalives_idle": 30, "tcp_user_timeout": 60_000}
# Hosts put these into the URLs that they hand out, for clients other than ours.
_NOT_FOR_US = ("pgbouncer", "connection_limit", "pool_timeout", "statement_cache_size", "supa")
# Compiling a statement takes longer than any of ours runs. Some hosts keep pgvector in a schema
# of its own.
_SESSION = """
SET jit = off;
SELECT set_config(
    'search_path', current_setting('search_path') || ', ' || quote_ident(nspname), false
)
FROM pg_extension JOIN pg_namespace ON pg_namespace.oid = extnamespace
WHERE extname = 'vector' AND nspname <> ALL (current_schemas(true))
"""
_to_json = partial(json.dumps, ensure_ascii=False, separators=(",", ":"))
_compiled_for_sqlite: LRUCache[Any, Any] = LRUCache(1500)


class _SharedPools:
    """A process has one pool for each database, however many learners it opens."""

    def __init__(self) -> None:
        self._engines: dict[str, Engine] = {}
        self._users: Counter[str] = Counter()
        self._lock = forks.Lock()
        forks.in_child(self, _SharedPools._leave_to_parent)

    def take(self, store: str) -> Engine:
        with self._lock:
            if store not in self._engines:
                self._engines[store] = _postgres_engine(store)
            self._users[store] += 1
            return self._engines[store]

    def give_back(self, store: str) -> None:
        with self._lock:
            self._users[store] -= 1
            if not self._users[store]:
                del self._users[store]
                self._engines.pop(store).dispose()

    def _leave_to_parent(self) -> None:
        for engine in self._engines.values():
            engine.dispose(close=False)


postgres_pools = _SharedPools()


def _postgres_engine(store: str) -> Engine:
    if find_spec("psycopg") is None:
        raise MissingExtraError("postgres", "A PostgreSQL store")
    url = _postgres_url(store)
    engine = create_engine(
        url,
        isolation_level="AUTOCOMMIT",
        pool_size=10,
        max_overflow=10,
        pool_pre_ping=True,
        connect_args={
            # A prepared statement soon gets one plan for all spaces, whatever their size.
            "prepare_threshold": None,
            "client_encoding": "utf8",
            **_NETWORK_LIMITS,
            **url.query,
        },
        json_serializer=_to_json,
        hide_parameters=True,
    )
    event.listen(engine, "connect", _prepare_postgres)
    return engine


def _postgres_url(store: str) -> URL:
    from psycopg.pq import Conninfo

    try:
        url = make_url(store).set(drivername="postgresql+psycopg")
    except (exc.ArgumentError, ValueError):
        raise InputError("The store's URL is not postgresql://user@host:port/database.") from None
    url = url.difference_update_query(_NOT_FOR_US)
    if unknown := url.query.keys() - {
        option.keyword.decode() for option in Conninfo.get_defaults()
    }:
        raise InputError(f"PostgreSQL has no option '{min(unknown)}'. Take it out of the URL.")
    return url


def _prepare_postgres(driver: Any, _record: object) -> None:
    if (encoding := driver.info.parameter_status("server_encoding")) != "UTF8":
        driver.close()
        raise StoreError(
            f"The database is in {encoding}, and Afterwit needs UTF-8. "
            "Make one with CREATE DATABASE name ENCODING 'UTF8' TEMPLATE template0."
        )
    driver.execute(_SESSION)


@cache
def sqlite_dialect() -> Dialect:
    """What is compiled is kept for one dialect, so all stores of a process use this one."""
    engine = create_engine("sqlite://", json_serializer=_to_json, poolclass=NullPool)
    engine.connect().close()  # it asks SQLite for its version
    return engine.dialect


def sqlite_engine(path: Path | None) -> Engine:
    if path is not None:
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            if not path.exists():
                path.touch(mode=0o600)
        except OSError as error:
            raise StoreError(f"Cannot create the store {path}: {error.strerror}.") from None
    pool = {"pool_size": 8, "max_overflow": -1, "pool_use_lifo": True}
    engine = create_engine(
        URL.create("sqlite", database=str(path.absolute()) if path else MEMORY),
        connect_args={
            "timeout": BUSY_SECONDS,
            "check_same_thread": False,
            "isolation_level": None,
        },
        execution_options={"compiled_cache": _compiled_for_sqlite},
        hide_parameters=True,
        **(pool if path else {"poolclass": StaticPool}),
    )
    engine.dialect = sqlite_dialect()
    event.listen(engine, "connect", _prepare_sqlite)
    if path is not None:
        # SQLite notes in the process's memory which locks it holds on a file. A child would
        # inherit the notes without the locks, and write to a log that the parent deletes.
        forks.before_fork(engine.pool, lambda pool: pool.dispose())
    return engine


def _prepare_sqlite(driver: sqlite3.Connection, _record: object) -> None:
    driver.execute("PRAGMA secure_delete = ON")
    driver.execute("PRAGMA foreign_keys = ON")
    # Switching to WAL ignores the busy time-out, so processes that start together must retry.
    deadline = time.monotonic() + BUSY_SECONDS
    while True:
        try:
            driver.execute("PRAGMA journal_mode = WAL")
            return
        except sqlite3.OperationalError as error:
            if "locked" not in str(error) or time.monotonic() > deadline:
                raise
            time.sleep(0.01)
