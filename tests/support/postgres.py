"""A throw-away PostgreSQL server on a free loopback port."""

import os
import shutil
import socket
import subprocess
import tempfile
import uuid
from contextlib import ExitStack, closing, contextmanager, suppress
from functools import cache
from pathlib import Path

import psycopg
from sqlalchemy import text

from afterwit.errors import StoreError
from afterwit.store.database import Database
from afterwit.store.engines import postgres_pools

_CATALOGUE = text("""
    SELECT oid, relname::text FROM pg_class WHERE relnamespace = 'public'::regnamespace
    UNION ALL SELECT oid, tgname FROM pg_trigger
    UNION ALL SELECT 0, version_num FROM afterwit_version ORDER BY 1
""")
_CLIENTS = text("SELECT count(*) FROM pg_stat_activity WHERE datname = current_database()")
_EMPTY = text("""
    DO $$ BEGIN EXECUTE coalesce((
        SELECT 'TRUNCATE ' || string_agg(quote_ident(relname), ', ') || ' CASCADE' FROM pg_class
        WHERE relnamespace = 'public'::regnamespace AND relkind = 'r'
            AND relname <> 'afterwit_version' AND pg_relation_size(oid) > 0
    ), 'SELECT 1'); END $$
""")


@cache
def programs():
    """The folder of a PostgreSQL that has pgvector: TEST_POSTGRES_BIN, on PATH, or Debian's."""
    on_path = shutil.which("initdb")
    folders = [os.environ.get("TEST_POSTGRES_BIN"), on_path and Path(on_path).resolve().parent]
    for folder in map(Path, filter(None, [*folders, *Path("/usr/lib/postgresql").glob("*/bin")])):
        if (folder / "initdb").exists() and (folder / "pg_config").exists():
            share = subprocess.check_output([folder / "pg_config", "--sharedir"], text=True)
            if Path(share.strip(), "extension/vector.control").exists():
                return folder
    return None


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


class Server:
    def __init__(self, *, durable=False, **settings):
        self.port = free_port()
        self._folder = Path(tempfile.mkdtemp(prefix="afterwit-pg-"))
        # PostgreSQL refuses to run as root.
        self._user = "nobody" if os.geteuid() == 0 else None
        settings["fsync"] = "on" if durable else "off"
        chosen = " ".join(f"-c {name}={value}" for name, value in settings.items())
        self._options = f"-p {self.port} -h 127.0.0.1 -k '' {chosen}"

    def __enter__(self):
        if self._user:
            shutil.chown(self._folder, self._user)
        self._run("initdb", "-U", "postgres", "-A", "trust", "-E", "UTF8", "--no-locale", "-N")
        self.start()
        return self

    def __exit__(self, *_):
        self.stop()
        shutil.rmtree(self._folder)

    def start(self):
        self._run("pg_ctl", "start", "-w", "-l", self._folder / "log", "-o", self._options)

    def stop(self):
        """As a crash would."""
        self._run("pg_ctl", "stop", "-w", "-m", "immediate")

    def url(self, database):
        return f"postgresql://postgres@127.0.0.1:{self.port}/{database}"

    @contextmanager
    def database(self, like=None):
        """A new one's URL. It is empty, or a copy of the database at the URL `like`."""
        template = like.rpartition("/")[2] if like else "template1"
        name = f"test_{uuid.uuid4().hex}"
        self._execute(f"CREATE DATABASE {name} TEMPLATE {template} STRATEGY FILE_COPY")
        try:
            yield self.url(name)
        finally:
            self._execute(f"DROP DATABASE {name} WITH (FORCE)")

    def _execute(self, statement):
        with psycopg.connect(self.url("postgres"), autocommit=True) as connection:
            connection.execute(statement)

    def _run(self, program, *arguments):
        command = [programs() / program, "-D", self._folder / "data", *arguments]
        subprocess.run(command, user=self._user, cwd=self._folder, check=True, capture_output=True)


class Stores:
    """Lends empty stores. One that a test has left tidy is emptied and lent again, with its open
    connections, in place of a new copy of the template."""

    def __init__(self, server, template):
        self._server, self._template, self._stack, self._db = server, template, ExitStack(), None

    @contextmanager
    def lent(self):
        if self._db is None:
            self._url = self._stack.enter_context(self._server.database(like=self._template))
            self._db = self._stack.enter_context(closing(Database(self._url)))
            self._when_new = self._db.rows(_CATALOGUE)
        yield self._url
        if not self._emptied():
            self.close()

    def close(self):
        self._db = None
        self._stack.close()

    def _emptied(self):
        db = self._db
        with suppress(StoreError):
            is_ours_alone = postgres_pools._users[self._url] == 1
            if is_ours_alone and db.rows(_CATALOGUE) == self._when_new:
                db.execute(_EMPTY)
                return db.scalar(_CLIENTS) == db.engine.pool.checkedin()
        return False
