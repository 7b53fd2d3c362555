"""A person's comments, which come back in their own words with similar tasks."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

from afterwit.learning.examples import Task
from afterwit.learning.grades import read_feedback
from afterwit.store.database import AnyRow
from afterwit.store.index.search import Query, State, Where
from afterwit.text.tokens import normalise

if TYPE_CHECKING:
    from afterwit.learning.space import Space

COLLECTION = "comments"


class Comment(NamedTuple):
    text: str
    task: str
    episode_id: str


class Comments:
    def __init__(self, space: "Space") -> None:
        self._space = space

    def remember(self, task: Task, episode_id: str, comments: Sequence[str]) -> None:
        self._space.index.put([task.entry(COLLECTION, episode_id, also=" ".join(comments))])

    def relevant(
        self, query: Query, kind: str, scope: str | None, state: State, lessons: Sequence[AnyRow]
    ) -> list[Comment]:
        """Those on similar tasks that none of the pinned or proven `lessons` covers."""
        space, settings = self._space, self._space.settings
        where = Where(kinds=(kind,), scopes=(None, scope))
        hits = space.index.search(COLLECTION, query, where, 4 * settings.max_comments, state)
        episode_ids = [hit.item for hit in hits if hit.similarity >= settings.min_similarity]
        if not episode_ids:
            return []
        settled = [lesson for lesson in lessons if lesson.status in {"pinned", "proven"}]
        covered = space.provenance.sources_among(episode_ids, [lesson.id for lesson in settled])
        seen = {normalise(lesson.text) for lesson in settled}
        found = []
        for row in space.episodes.rows.many([item for item in episode_ids if item not in covered]):
            said = [entry for entry in read_feedback(row.feedback) if entry.source == "person"]
            for text in (text for entry in said for text in reversed(entry.comments)):
                if normalise(text) not in seen:
                    seen.add(normalise(text))
                    found.append(Comment(text, Task.of(row).text, row.id))
        return found[: settings.max_comments]
