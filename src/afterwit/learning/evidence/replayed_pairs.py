"""The pairs that replays have given each wording of a lesson."""

from collections.abc import Sequence

from afterwit.learning.evidence.effects import Pair
from afterwit.learning.guidance.lessons.records import LessonRow
from afterwit.learning.service import Service, owned_rows
from afterwit.store.ids import new_id
from afterwit.store.tables.evidence import replayed_pairs as table


class ReplayedPairs(Service):
    _rows = owned_rows(table)

    def of(self, trial: str) -> list[Pair]:
        """In the order in which they were run."""
        pairs = self._rows.select(*table.c[Pair._fields]).where(table.c.trial == trial)
        return list(map(Pair._make, self._db.rows(pairs.order_by(table.c.id))))

    def add(self, lesson: LessonRow, pairs: Sequence[Pair]) -> None:
        """A task that has a pair keeps it."""
        key = {"trial": lesson.trial, "lesson_id": lesson.id}
        self._rows.insert_new(key | pair._asdict() | {"id": new_id()} for pair in pairs)

    def erase(self, column: str, values: Sequence[str]) -> dict[str, str]:
        """By `episode_id`, `scope` or `lesson_id`. Returns their trials, each with its lesson."""
        return {row.trial: row.lesson_id for row in self._rows.take(**{column: values})}
