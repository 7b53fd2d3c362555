"""The scopes in which a general lesson is not applied, since it harms there."""

from collections.abc import Sequence

from afterwit.learning.guidance.changes import Changes, Patch
from afterwit.learning.guidance.lessons.records import LessonRow
from afterwit.learning.guidance.lessons.table import Lessons
from afterwit.learning.service import Service, owned_rows
from afterwit.store.tables.evidence import suspensions as table
from afterwit.text.tokens import clip


class Suspensions(Service):
    _lessons: Lessons
    _changes: Changes
    _rows = owned_rows(table)

    def trials_in(self, scope: str | None) -> set[str]:
        return set() if scope is None else {*self._rows.column("trial", scope=scope, lifted=False)}

    def scopes_of(self, trial: str) -> list[str]:
        return self._rows.column("scope", trial=trial, lifted=False)

    def add(self, lesson: LessonRow, scope: str) -> None:
        """One that a person has lifted stays lifted."""
        after = {"scope": scope, "trial": lesson.trial}
        if self._rows.one(**after) is None:
            self._rows.insert([{**after, "lesson_id": lesson.id, "lifted": False}])
            self._changes.log(
                "suspend lesson",
                clip(lesson.text, 200),
                [Patch(subject="suspension", ids=[lesson.id], before=None, after=after)],
                author="evidence",
                reason=f"It harms in the scope '{scope}', and is no longer applied there.",
                scope=scope,
            )

    def revert(self, step: Patch) -> None:
        self._rows.update_having({"lifted": True}, **step["after"])
        self._lessons.mark_stale(step["ids"])

    def erase_lessons(self, lesson_ids: Sequence[str]) -> None:
        self._rows.delete_having(lesson_id=lesson_ids)
