"""What the store knows of a workspace: that it is ours to write to, and what was learned there."""

import os
import secrets
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple
from urllib.parse import quote, unquote_to_bytes

from afterwit.inbox.entries import Entry
from afterwit.inbox.layout import inline
from afterwit.inbox.likeness import pattern_of
from afterwit.inbox.workspace import Workspace, scope_of
from afterwit.learning.interface.services import Service, owned_rows
from afterwit.store.database import AnyRow
from afterwit.store.ids import digest
from afterwit.store.rows import matching
from afterwit.store.tables.inbox import inbox_entries, inbox_workspaces


class Registration(NamedTuple):
    root: Path
    token: str


class Registrations(Service):
    rows = owned_rows(inbox_workspaces, "workspace")

    def all(self) -> list[Registration]:
        return [
            Registration(Path(os.fsdecode(unquote_to_bytes(row.path))), row.token)
            for row in self.rows.newest()
        ]


class Ledger(Service):
    _registrations: Registrations
    _entries = owned_rows(inbox_entries, "inbox entry")

    def _open(self, workspace: Workspace) -> None:
        self._workspace, self._scope = workspace, workspace.scope

    def entries(self) -> Sequence[AnyRow]:
        """The oldest first."""
        return self._entries.newest(inbox_entries.c.scope == self._scope)[::-1]

    def note(self, entry: Entry, **done: bool | str) -> None:
        """`done` is that it was `learned`, or the `lesson_id` of its rule."""
        this = matching(inbox_entries, scope=self._scope, fingerprint=entry.fingerprint)
        with self._db.write(self._name):
            if not self._entries.update_where(*this, **done):
                self._entries.add(
                    **{"learned": False} | done,
                    scope=self._scope,
                    error_id=entry.id,
                    fingerprint=entry.fingerprint,
                    pattern=pattern_of(entry),
                    summary=inline(entry.summary),
                )

    def token(self) -> str | None:
        """The name under which this space's state is kept in the workspace."""
        row = self._registrations.rows.find(digest(self._scope))
        return None if row is None else str(row.token)

    def take_over(self, old: Registration, *, with_token: bool) -> None:
        """What was learned under another path is this workspace's now."""
        theirs, ours = scope_of(old.root), {row.fingerprint for row in self.entries()}
        for row in self._entries.newest(inbox_entries.c.scope == theirs):
            if row.fingerprint in ours:
                self._entries.delete([row.id])
            else:
                self._entries.update(row.id, scope=self._scope)
        if with_token:
            self._registrations.rows.delete([digest(theirs), digest(self._scope)])
            self.register(old.token)

    def drop(self, old: Registration) -> None:
        self._registrations.rows.delete([digest(scope_of(old.root))])

    def register(self, known_as: str | None = None) -> str:
        """Only a command or a hook that runs on this machine may call this."""
        with self._db.write(self._name):
            if (token := self.token()) is None:
                # Quoted, since a path may hold bytes that a database cannot.
                token = known_as or secrets.token_hex(12)
                path = quote(os.fsencode(self._workspace.root))
                self._registrations.rows.add(id=digest(self._scope), path=path, token=token)
            return token
