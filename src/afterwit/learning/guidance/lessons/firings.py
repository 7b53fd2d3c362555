"""The calls at which triggers fired. It holds no arguments and no results."""

from collections.abc import Sequence
from dataclasses import dataclass

from afterwit.learning.episodes.rows import EpisodeRow
from afterwit.learning.guidance.lessons.triggers import Moment
from afterwit.learning.service import Service, owned_rows
from afterwit.store.database import AnyRow
from afterwit.store.tables.steps import firings as table


@dataclass(frozen=True)
class Firing:
    """A lesson's trigger fired at one call of an episode."""

    lesson_id: str
    step: int
    """The call's place among the episode's steps."""
    tool: str
    moment: Moment
    applied: bool
    """Otherwise the lesson was withheld for its trial."""
    held: bool


class FiringLog(Service):
    _rows = owned_rows(table, "firing")

    def find(self, key: str) -> AnyRow | None:
        return self._rows.find(key)

    def add(self, key: str, episode: EpisodeRow, firing: Firing) -> None:
        columns = {name: value for name, value in vars(firing).items() if name != "held"}
        self._rows.add(
            id=key, episode_id=episode.id, scope=episode.scope, repeated=False, **columns
        )

    def mark_repeated(self, key: str) -> None:
        self._rows.update(key, repeated=True)

    def of(self, episode_ids: Sequence[str]) -> dict[str, list[Firing]]:
        """By episode, in the order of its calls."""
        found: dict[str, list[Firing]] = {}
        rows = self._rows.having(episode_id=episode_ids)
        for row in sorted(rows, key=lambda row: (row.step, row.created_at)):
            found.setdefault(row.episode_id, []).append(_firing(row))
        return found

    def latest(self, lesson_id: str, most: int) -> list[tuple[str, Firing]]:
        """The newest first, each with its episode's id."""
        theirs = self._rows.select().where(table.c.lesson_id == lesson_id)
        rows = self._db.rows(theirs.order_by(table.c.created_at.desc()).limit(most))
        return [(row.episode_id, _firing(row)) for row in rows]

    def erase_episode(self, episode_id: str) -> None:
        self._rows.delete_having(episode_id=episode_id)

    def erase_lessons(self, lesson_ids: Sequence[str]) -> None:
        self._rows.delete_having(lesson_id=lesson_ids)


def _firing(row: AnyRow) -> Firing:
    held = row.applied and row.moment == "before"
    return Firing(row.lesson_id, row.step, row.tool, row.moment, row.applied, held)
