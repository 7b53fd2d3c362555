"""The improvement log: what changed, why, by whom, and what undoes it."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from time import time
from typing import TYPE_CHECKING, Any, Literal, TypedDict

from afterwit.errors import InputError
from afterwit.store.database import AnyRow
from afterwit.store.rows import Rows, moment
from afterwit.store.tables.learning import changes

if TYPE_CHECKING:
    from afterwit.learning.space import Space

Subject = Literal["lesson", "prompt", "example", "fact"]


class Step(TypedDict):
    """The fields of some items before and after a change. `before` is None for new ones."""

    subject: Subject
    ids: list[str]
    before: dict[str, Any] | None
    after: dict[str, Any]


@dataclass(frozen=True)
class Change:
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
        return bool(self.items) and not self.undone


class OvertakenError(Exception):
    """An item is no longer as the change left it."""


class Changes:
    def __init__(self, space: "Space") -> None:
        self._space = space
        self._rows = Rows(space.db, space.name, changes, "change")

    def log(
        self,
        action: str,
        summary: str,
        steps: Sequence[Step],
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

    def undo(self, change_id: str) -> Change:
        with self._space.db.write(self._space.name):
            row = self._rows.get(change_id)
            if not _change(row).can_undo:
                cause = "was undone already" if row.undone_at else "changed nothing"
                raise InputError(f"The change {row.id} {cause}.")
            try:
                self._revert(row, strict=True)
            except OvertakenError:
                raise InputError(
                    f"A later change builds on {row.id}. Undo that first, or all since then."
                ) from None
            return self.get(row.id)

    def undo_since(self, since: datetime) -> list[Change]:
        """All or none, the newest first."""
        with self._space.db.write(self._space.name):
            later = [change.id for change in self.newest(since=since) if change.can_undo]
            for row in self._rows.many(later):
                self._revert(row, strict=False)
            return [_change(row) for row in self._rows.many(later)]

    def undo_either(self, change_id: str | None, since: datetime | None) -> list[Change]:
        if change_id is not None and since is None:
            return [self.undo(change_id)]
        if isinstance(since, datetime) and change_id is None:
            return self.undo_since(since)
        raise InputError("Name either a change, or a moment since which to undo all.")

    def approve(self, change_id: str) -> Change:
        """Put into effect the lesson, prompt or fact that this change proposed."""
        space, row = self._space, self._rows.get(change_id)
        if not row.action.startswith("propose"):
            raise InputError(f"The change {row.id} proposed nothing.")
        subject, item = row.steps[0]["subject"], row.steps[0]["ids"][0]
        if subject == "lesson":
            space.teaching.activate(item)
        else:
            (space.prompts if subject == "prompt" else space.facts).set_status(item, "active")
        return _change(row)

    def erase_about(self, item_ids: Sequence[str]) -> None:
        """Entries quote their items, so they go with them."""
        self._rows.delete(self._rows.mentioning("steps", item_ids))

    def _revert(self, row: AnyRow, *, strict: bool) -> None:
        space = self._space
        for step in reversed(row.steps):
            if step["subject"] == "lesson":
                space.lessons.revert(step, strict=strict)
            elif step["subject"] == "prompt":
                space.prompts.revert(step, strict=strict)
            elif step["subject"] == "example":
                space.examples.revert(step)
            else:
                space.facts.revert(step)
        self._rows.update(row.id, undone_at=time())


def _change(row: AnyRow) -> Change:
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
