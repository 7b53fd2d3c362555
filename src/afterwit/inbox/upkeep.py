"""Keeps workspaces' rules up to date with the store, and with where each workspace now is."""

from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from afterwit.errors import AfterwitError, InputError
from afterwit.inbox.entries import parse
from afterwit.inbox.files import TextFile
from afterwit.inbox.hosts.sessions import HOOK
from afterwit.inbox.ledger import Ledger, Registration, Registrations
from afterwit.inbox.memory import STATE, Memory
from afterwit.inbox.repositories import repository_of
from afterwit.inbox.workspace import Workspace, scope_of
from afterwit.learning.interface.services import Lessons, Service

_OWN_WORKTREES = ".claude/worktrees"


class Upkeep(Service):
    _lessons: Lessons
    _registrations: Registrations
    _ledger_of: Callable[[Workspace], Ledger]
    _memory_of: Callable[[Workspace], Memory]

    def keep_up(self, workspace: Workspace) -> None:
        tokens = workspace.state(STATE)
        for known in self._registrations.all():
            if known.root == workspace.root:
                continue
            # A copy has the token too, but there the original is still in its place.
            if known.token in tokens and not _is_at_its_place(known):
                self._take_over(workspace, known, is_renamed=True)
            elif _is_part_of(workspace, known.root):
                self._take_over(workspace, known, is_renamed=False)

    def update_every_memory(self) -> None:
        """A shared rule concerns them all. One workspace's fault does not hold up the others."""
        faults = []
        for root in (known.root for known in self._registrations.all()):
            try:
                if root.is_dir():
                    self._memory_of(Workspace(root)).update()
            except AfterwitError as error:
                faults.append(str(error))
        if faults:
            raise InputError(" ".join(faults))

    def _take_over(self, workspace: Workspace, old: Registration, *, is_renamed: bool) -> None:
        part = (
            self._memory_of(Workspace(old.root)) if not is_renamed and old.root.is_dir() else None
        )
        if part:
            part.update()  # what was deleted there by hand stays deleted
        ledger = self._ledger_of(workspace)
        with self._db.write(self._name):
            for row in self._lessons.rows(
                [one.id for one in self._lessons.find(scope=scope_of(old.root))]
            ):
                self._lessons.update(row, scope=workspace.scope)
            ledger.take_over(old, with_token=is_renamed)
        if part:
            part.update()
        if not is_renamed:
            ledger.drop(old)
        self._memory_of(workspace).update(register=True)


def _is_at_its_place(known: Registration) -> bool:
    return known.root.is_dir() and known.token in Workspace(known.root).state(STATE)


def _is_part_of(workspace: Workspace, folder: Path) -> bool:
    """A subfolder or a worktree in which Claude Code began. Another agent's workspace stays."""
    if folder.is_relative_to(workspace.root / _OWN_WORKTREES):
        return True
    if not folder.is_dir() or repository_of(folder) != workspace.root:
        return False
    with suppress(InputError):
        part = Workspace(folder)
        inboxes = (TextFile.read(path).text for path in (part.errors, *part.archives("ERRORS")))
        return any(entry.field("found-in") == HOOK for text in inboxes for entry in parse(text))
    return False
