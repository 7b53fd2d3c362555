"""The episodes that lessons came from."""

from collections.abc import Sequence
from dataclasses import replace

from afterwit.learning.episodes.episode_store import EpisodeStore
from afterwit.learning.episodes.tasks import Task
from afterwit.learning.guidance.lessons.records import LESSON_COLLECTION, LessonRow
from afterwit.learning.service import Service, owned_rows
from afterwit.store.tables.learning import lesson_sources as links
from afterwit.store.tables.learning import readings

_INDEXED_TASKS = 5


class Provenance(Service):
    _episode_store: EpisodeStore
    _links = owned_rows(links)
    _readings = owned_rows(readings)

    def link(self, lesson: LessonRow, episode_ids: Sequence[str], *, wrote: bool) -> None:
        """A lesson is also found by the first tasks that it came from."""
        if not (episodes := self._episode_store.many(episode_ids)):
            return
        room = max(_INDEXED_TASKS - len(self.sources(lesson.id)), 0)
        rows = [{"lesson_id": lesson.id, "episode_id": row.id, "wrote": wrote} for row in episodes]
        # An episode that has written a lesson stays its writer when it confirms it.
        (self._links.upsert if wrote else self._links.insert_new)(rows)
        # A scope's tasks stay in the scope, even where they confirm a general lesson.
        tasks = [Task.of(row) for row in episodes if row.scope == lesson.scope][:room]
        tasks = [] if lesson.trigger else tasks
        entries = [
            task.entry(LESSON_COLLECTION, lesson.id, part=task.episode_id or "") for task in tasks
        ]
        self._index.put([replace(one, kind=lesson.kind, section=lesson.section) for one in entries])

    def unlink(self, lesson_id: str, episode_id: str) -> None:
        self._links.delete_having(lesson_id=lesson_id, episode_id=episode_id)
        self._readings.delete_having(item_id=lesson_id, episode_id=episode_id)

    def note_reading(self, item_id: str, episode_ids: Sequence[str]) -> None:
        """A model may cite the wrong episode, so all that it read can erase its lesson or fact."""
        self._readings.insert_new({"item_id": item_id, "episode_id": one} for one in episode_ids)

    def written_after_reading(self, episode_ids: Sequence[str]) -> list[str]:
        """The ids of lessons and of facts."""
        return self._readings.column("item_id", episode_id=episode_ids)

    def sources(self, lesson_id: str) -> list[str]:
        return self._links.column("episode_id", lesson_id=lesson_id)

    def lessons_from(self, episode_id: str) -> list[str]:
        return self._links.column("lesson_id", episode_id=episode_id)

    def sources_among(self, episode_ids: Sequence[str], lesson_ids: Sequence[str]) -> set[str]:
        return set(self._links.column("episode_id", episode_id=episode_ids, lesson_id=lesson_ids))

    def written_from(self, episode_ids: Sequence[str]) -> list[str]:
        return self._links.column("lesson_id", episode_id=episode_ids, wrote=True)

    def detach(self, lesson_id: str) -> None:
        """A lesson that a person moved out of its scope outlives it, without its tasks."""
        self._links.update_having({"wrote": False}, lesson_id=lesson_id)
        self._readings.delete_having(item_id=lesson_id)
        self._index.remove(LESSON_COLLECTION, [lesson_id])

    def erase_lessons(self, lesson_ids: Sequence[str]) -> None:
        self._links.delete_having(lesson_id=lesson_ids)
        self._readings.delete_having(item_id=lesson_ids)
