"""A lesson that gave way to another returns when that one is taken back, in whatever order."""

from afterwit.learning.guidance.changes import Change, Changes, Patch
from afterwit.learning.guidance.lessons.records import (
    UNDONE,
    LessonRow,
    successor_in,
    superseded_by,
)
from afterwit.learning.guidance.lessons.table import ACTIVE, Lessons, said_at
from afterwit.learning.service import Service
from afterwit.text.language.likeness import may_clash
from afterwit.text.language.signs import contradicts


class Supersession(Service):
    _lessons: Lessons
    _changes: Changes

    def revert(self, change: Change, steps: list[Patch], *, strict: bool) -> None:
        """The lessons' steps of one change, and what a model retired because of it since."""
        subject = self._lessons.find_row(steps[0]["ids"][0])
        returned = [row for step in reversed(steps) for row in self._revert(step, strict)]
        now = subject and self._lessons.row(subject.id)
        if subject is None or now is None:
            return
        if (winner := successor_in(now.reason)) and now.status == "retired":
            rival = self._lessons.find_row(winner)
            if rival is None or rival.status == "proposed" or rival.reason == UNDONE:
                by_evidence = now.resumes_as != "pinned"
                self._lessons.update(
                    now, status=now.resumes_as, reason="", judged_by_evidence=by_evidence
                )
        elif now.status not in ACTIVE:
            for later in self._changes.newest(since=change.at):
                if later.can_undo and successor_in(later.reason) == now.id:
                    self._changes.mark_undone(later.id)
                    steps = self._changes.steps(later.id)
                    returned += [row for step in steps for row in self._revert(step, False)]
        for row in returned:
            self._give_way_again(row, successor_in(subject.reason))

    def _revert(self, step: Patch, strict: bool) -> list[LessonRow]:
        """Returns the lessons that had given way, and are back."""
        reason = step["after"].get("reason", "")
        if not successor_in(reason):
            rows = self._lessons.rows(step["ids"])
            # One that is taken back already must not return with an earlier status.
            if strict or all(row.reason != UNDONE for row in rows):
                self._lessons.revert(step, strict=strict)
            return []
        if not all(row.reason == reason for row in self._lessons.rows(step["ids"])):
            return []
        self._lessons.revert(step, strict=False)
        return self._lessons.rows(step["ids"])

    def _give_way_again(self, row: LessonRow, heir: str | None) -> None:
        """To a later rule that would have retired it, had it been there. The `heir` is the one
        that had taken the place of its own successor."""
        for later in self._lessons.find(status="pinned", kind=row.kind, scope=row.scope):
            clashes = may_clash if later.id == heir else contradicts
            is_later = said_at(later) > said_at(row) and later.scope == row.scope
            if is_later and later.kind in {None, row.kind} and clashes(later.text, row.text):
                self._lessons.retire_and_log(row, superseded_by(later.id), "person")
                return
