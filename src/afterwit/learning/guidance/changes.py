"""The improvement log: what changed, why, by whom, and what undoes it."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from time import time
from typing import Any, Literal, NamedTuple, NotRequired, TypedDict

from afterwit.learning.service import Service, owned
from afterwit.store.rows import moment
from afterwit.store.tables.learning import changes

Subject = Literal["lesson", "prompt", "example", "fact", "suspension"]
APPLY_PLAYBOOK = "apply playbook"


class Patch(TypedDict):
    """The fields of some items before and after a change. `before` is None for new ones."""

    subject: Subject
    ids: list[str]
    before: dict[str, Any] | None
    after: dict[str, Any]
    sources: NotRequired[list[str]]
    """The episodes from which a model wrote new words."""


@dataclass(frozen=True)
class Change:
    """An entry of the improvement log: what changed, who changed it, and why."""

    id: str
    at: datetime
    action: str
    summary: str
    reason: str
    author: str
    evidence: dict[str, Any] | None
    items: list[str]
    """The ids of the lessons, prompts, examples or facts that it changed."""
    undone: bool

    @property
    def can_undo(self) -> bool:
        """Whether it changed something, and has not been undone yet."""
        return bool(self.items) and not self.undone


class _Row(NamedTuple):
    space: str
    id: str
    created_at: float
    action: str
    summary: str
    reason: str
    author: str
    scope: str | None
    evidence: dict[str, Any] | None
    steps: list[Patch]
    undone_at: float | None


class OvertakenError(Exception):
    """An item is no longer as the change left it. Its argument is the item's id."""


class Changes(Service):
    _rows = owned(changes, _Row, "change")

    def log(
        self,
        action: str,
        summary: str,
        steps: Sequence[Patch],
        *,
        author: str,
        reason: str = "",
        evidence: dict[str, Any] | None = None,
        scope: str | None = None,
    ) -> str:
        return self._rows.add(
            action=action,
            summary=summary,
            reason=reason,
            author=author,
            scope=scope,
            evidence=evidence,
            steps=list(steps),
        )

    def get(self, change_id: str) -> Change:
        return _change(self._rows.get(change_id))

    def newest(
        self,
        *,
        since: datetime | None = None,
        about: str | None = None,
        limit: int | None = None,
        offset: int = 0,
    ) -> list[Change]:
        """`about` is the id of a lesson, a prompt, an example or a fact."""
        conditions = [changes.c.created_at > since.timestamp()] if since else []
        if about:
            conditions.append(changes.c.id.in_(self._rows.mentioning("steps", [about])))
        return [_change(row) for row in self._rows.newest(*conditions, limit=limit, offset=offset)]

    def unseen(self, author: str) -> list[Change]:
        standing = changes.c.author == author, changes.c.undone_at.is_(None)
        return [_change(row) for row in self._rows.newest(*standing, changes.c.evidence.is_(None))]

    def mark_seen(self, change_id: str) -> None:
        row = self._rows.get(change_id)
        self._rows.update(row.id, evidence=(row.evidence or {}) | {"seen": True})

    def later(self, change: Change) -> list[tuple[Change, list[Patch]]]:
        """Those after it that stand and touch one of its items, the newest first."""
        rows = self._rows.newest(changes.c.id > change.id, changes.c.undone_at.is_(None))
        items = set(change.items)
        touching = ((row, [s for s in row.steps if items.intersection(s["ids"])]) for row in rows)
        return [(_change(row), steps) for row, steps in touching if steps]

    def with_steps(self) -> list[tuple[Change, list[Patch]]]:
        """The whole log, the newest first."""
        return [(_change(row), row.steps) for row in self._rows.newest()]

    def steps(self, change_id: str) -> list[Patch]:
        return self._rows.get(change_id).steps

    def mark_undone(self, change_id: str) -> None:
        self._rows.update(change_id, undone_at=time())

    def amend(self, change_id: str, summary: str, steps: Sequence[Patch]) -> None:
        """For a change that further evidence has widened or narrowed."""
        self._rows.update(change_id, summary=summary, steps=list(steps))

    def about(self, *item_ids: str) -> list[tuple[Change, list[Patch]]]:
        """The newest first."""
        rows = self._rows.many(self._rows.mentioning("steps", item_ids)[::-1])
        return [(_change(row), row.steps) for row in rows]

    def erase(self, change_ids: Sequence[str]) -> None:
        self._rows.delete(change_ids)

    def erase_about(self, item_ids: Sequence[str]) -> None:
        """An entry quotes the items of its first step, so it goes with them. Otherwise only their
        own steps go, and the rest can still be undone."""
        gone = set(item_ids)
        for row in self._rows.many(self._rows.mentioning("steps", item_ids)):
            left = [[item for item in step["ids"] if item not in gone] for step in row.steps]
            is_quoted = row.action != APPLY_PLAYBOOK and (
                not left[0] or row.steps[0]["subject"] == "prompt"
            )
            if is_quoted:
                self._rows.delete([row.id])
            else:
                steps = [
                    step | {"ids": ids} for step, ids in zip(row.steps, left, strict=True) if ids
                ]
                self._rows.update(row.id, steps=steps)


def _change(row: _Row) -> Change:
    return Change(
        row.id,
        moment(row.created_at),
        row.action,
        row.summary,
        row.reason,
        row.author,
        row.evidence,
        [item for step in row.steps for item in step["ids"]],
        row.undone_at is not None,
    )
