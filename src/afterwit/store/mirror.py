"""Keeps a SQLite store in a Hub repo, as one backup file: one commit is one consistent state."""

import hashlib
import logging
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from afterwit.store.backup import back_up, opened_backup
from afterwit.store.database import AnyRow, Database
from afterwit.store.hub_repo import Head, HubError, HubRepo
from afterwit.store.merging import merge
from afterwit.store.migrations import bring_up_to_date
from afterwit.store.tables.hub import hub_versions

log = logging.getLogger("afterwit")

STORE_FILE = "afterwit/store.db"


class Mirror:
    def __init__(self, db: Database, repo: HubRepo) -> None:
        self._db, self._repo = db, repo

    @property
    def is_new(self) -> bool:
        """The store has never been pushed to this repo, nor restored from it."""
        return self._known() is None

    def pull(self) -> Head:
        """Take in what the repo has and the store lacks: all of it, after a wiped disk."""
        head, known = self._repo.head(), self._known()
        if STORE_FILE not in head.files or (known and known.commit_id == head.commit):
            return head
        with self._repo.downloaded(STORE_FILE, head.commit) as file:
            digest = _digest(file)
            if known and known.digest == digest:
                self._remember(head.commit, digest)
                return head
            with opened_backup(file) as theirs, self._base(known) as base:
                merge(self._db, theirs, base, lambda: self._remember(head.commit, digest))
        done = "Merged another writer's" if known else "Restored"
        log.info("%s commit %s of %s.", done, head.commit[:7], self._repo.name)
        return head

    def push(self) -> None:
        """Commits only on top of what it has just pulled, and only if something has changed."""
        head = self.pull()
        with TemporaryDirectory() as folder:
            back_up(self._db, file := Path(folder, "store.db"))
            digest, known = _digest(file), self._known()
            if STORE_FILE not in head.files or known is None or known.digest != digest:
                self._remember(self._repo.commit({STORE_FILE: file}, head.commit), digest)
                log.info("Saved the store to %s.", self._repo.name)

    def _known(self) -> AnyRow | None:
        return self._db.first(hub_versions.select().where(hub_versions.c.repo == self._repo.name))

    def _remember(self, commit: str, digest: str) -> None:
        row = {"repo": self._repo.name, "commit_id": commit, "digest": digest}
        self._db.upsert(hub_versions, row)

    @contextmanager
    def _base(self, known: AnyRow | None) -> Iterator[Database]:
        """What both sides last had in common. Without it, the merge keeps all that either has."""
        with ExitStack() as stack:
            file = None
            try:
                if known:
                    file = stack.enter_context(self._repo.downloaded(STORE_FILE, known.commit_id))
            except HubError as error:
                if error.status != 404:  # which follows when the repo's history was squashed
                    raise
            if file:
                yield stack.enter_context(opened_backup(file))
                return
            folder = stack.enter_context(TemporaryDirectory())
            empty = stack.enter_context(closing(Database(str(Path(folder, "empty.db")))))
            bring_up_to_date(empty)
            yield empty


def _digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
