"""A person's comments, which come back in their own words with similar tasks."""

from collections.abc import Sequence

from afterwit.learning.episodes import marks
from afterwit.learning.episodes.chain import Chain
from afterwit.learning.episodes.episode_store import EpisodeStore
from afterwit.learning.episodes.grades import read_feedback
from afterwit.learning.episodes.pasts import Pasts
from afterwit.learning.episodes.privacy import OwnWords, Reader, origin_of_row, without_words
from afterwit.learning.episodes.rows import EpisodeRow
from afterwit.learning.episodes.tasks import Task
from afterwit.learning.guidance.kind import Asked, Choice, Guidance, Item
from afterwit.learning.guidance.lessons.firings import FiringLog
from afterwit.learning.guidance.lessons.provenance import Provenance
from afterwit.learning.guidance.lessons.records import LessonRow
from afterwit.learning.guidance.lessons.table import ACTIVE, Lessons
from afterwit.learning.guidance.likeness import Likeness
from afterwit.learning.guidance.notes.objections import Objections
from afterwit.learning.guidance.setups import setup_of
from afterwit.learning.service import Service
from afterwit.store.index.search import Where
from afterwit.text.language import wishes
from afterwit.text.language.signs import says_the_same
from afterwit.text.tokens import clip, normalise, one_line

COLLECTION = "comments"


class Comments(Service, Guidance):
    name, heading = "comments", marks.COMMENTS
    _episode_store: EpisodeStore
    _provenance: Provenance
    _lessons: Lessons
    _firing_log: FiringLog
    _chain: Chain
    _pasts: Pasts
    _likeness: Likeness
    _objections: Objections

    def remember(self, task: Task, episode_id: str, comments: Sequence[str]) -> None:
        self._index.put([task.entry(COLLECTION, episode_id, also=" ".join(comments))])

    def choose(self, asked: Asked, choice: Choice) -> list[Item]:
        if not (most := self._settings.max_comments):
            return []
        if found := self._relevant(asked, choice.records("lessons")):
            tasks = {item.id: item.task for item in found}
            left_out = self._pasts.out_of_place(asked.history, tasks, unless_in=asked.conversation)
            found = [item for item in found if item.id not in left_out]
        for answered, reply in self._objections.relevant(asked):
            said, task = Task.of(reply).text, Task.of(answered).text
            line = _line(f'the user objected (inferred): "{said}"', task)
            found.append(Item(answered.id, line, said, None, [answered.id, reply.id], task))
        return choice.take(found, most)

    def _relevant(self, asked: Asked, lessons: Sequence[LessonRow]) -> list[Item]:
        """Those on similar tasks that none of the pinned or proven `lessons` covers. A model's
        lesson covers the comments that it was written from, and a person's only its own words."""
        settings, where = self._settings, Where(kinds=(asked.kind,), scopes=(None, asked.scope))
        hits = self._index.search(
            COLLECTION, asked.query, where, 4 * settings.max_comments, asked.state
        )
        episode_ids = [hit.item for hit in hits if hit.similarity >= settings.min_similarity]
        if not episode_ids:
            return []
        settled = [lesson for lesson in lessons if lesson.status in {"pinned", "proven"}]
        summaries = [lesson.id for lesson in settled if lesson.author != "person"]
        covered = self._provenance.sources_among(episode_ids, summaries)
        seen = {normalise(lesson.text) for lesson in settled}
        found: list[Item] = []
        rows = self._episode_store.many([item for item in episode_ids if item not in covered])
        same = self._likeness.same_jobs(asked, COLLECTION, {r.id: Task.of(r).text for r in rows})
        # In its own conversation, a comment on one answer bears on the next.
        same |= {row.id for row in rows if row.conversation == (asked.conversation or "")}
        for row in (row for row in rows if row.id in same):
            said = [entry for entry in read_feedback(row.feedback) if entry.source == "person"]
            texts = [text for entry in said for text in reversed(entry.comments)]
            setup = setup_of(row.request)
            texts = [one for one in texts if asked.setup.bears(setup.grounds(row.task, one))]
            for text in self._besides_their_lessons(texts, row.id, lessons):
                if normalise(text) not in seen and len(found) < settings.max_comments:
                    seen.add(normalise(text))
                    found.append(self._as_seen(text, row, asked.reader))
        return found

    def _as_seen(self, said: str, row: EpisodeRow, reader: Reader) -> Item:
        task = shown = Task.of(row).text
        if reader.is_outside(row.scope, origin_of_row(row)):
            own = OwnWords(row, self._chain.history(row))
            said, shown = (without_words(one, own.names_in(one)) for one in (said, task[:400]))
        return Item(row.id, _line(said, shown), said, None, [row.id], task)

    def _besides_their_lessons(
        self, texts: list[str], episode_id: str, chosen: Sequence[LessonRow]
    ) -> list[str]:
        """Words that became a lesson hold as that does: not once it was refused or replaced,
        not beside it, and only at its call once it has reached the agent there."""
        for lesson in self._lessons.rows(self._provenance.lessons_from(episode_id)):
            is_written = lesson.author == "model" and lesson.status in ACTIVE
            if is_written and lesson.trigger and self._firing_log.latest(lesson.id, 1):
                return []
            if is_written and any(one.id == lesson.id for one in chosen):
                texts = [text for text in texts if not says_the_same(text, lesson.text)]
            if lesson.author == "person" and lesson.status in {"pinned", "retired"}:
                texts = [wishes.without(text, lesson.text) for text in texts]
        return [text for text in texts if text]


def _line(comment: str, task: str) -> str:
    return f'On "{clip(one_line(task[:400]), 120)}": {comment}'
