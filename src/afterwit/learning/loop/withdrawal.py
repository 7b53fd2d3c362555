"""Takes feedback back, with all that followed from it, in one commit."""

from collections.abc import Collection
from dataclasses import replace
from typing import Literal, NamedTuple, get_args

from afterwit import inputs
from afterwit.learning.episodes import grades
from afterwit.learning.episodes.episode_store import EpisodeStore
from afterwit.learning.episodes.grades import SOURCES, Feedback
from afterwit.learning.episodes.rows import EpisodeRow
from afterwit.learning.episodes.tasks import Task
from afterwit.learning.evidence.trials import Trials
from afterwit.learning.guesses.overruling import Overruling
from afterwit.learning.guesses.reuse import Reuse
from afterwit.learning.guidance.changes import Changes
from afterwit.learning.guidance.lessons.provenance import Provenance
from afterwit.learning.guidance.lessons.table import Lessons
from afterwit.learning.guidance.lessons.teaching import PERSON
from afterwit.learning.guidance.notes import comments
from afterwit.learning.guidance.notes.comments import Comments
from afterwit.learning.loop.episodes import Episode, Episodes
from afterwit.learning.loop.feedback import Recording
from afterwit.learning.loop.forgetting import Forgetting
from afterwit.learning.loop.steps_taken import StepsTaken
from afterwit.learning.service import Service

FeedbackPart = Literal["score", "correction", "comments"]
PARTS: tuple[FeedbackPart, ...] = get_args(FeedbackPart)


class Withdrawal(NamedTuple):
    episode: Episode
    changed: bool
    """False where there was no such feedback."""
    erased_lessons: list[str]
    """Their texts."""


class Withdrawing(Service):
    _episode_store: EpisodeStore
    _episodes: Episodes
    _recording: Recording
    _comments: Comments
    _trials: Trials
    _steps_taken: StepsTaken
    _reuse: Reuse
    _overruling: Overruling
    _lessons: Lessons
    _provenance: Provenance
    _forgetting: Forgetting
    _changes: Changes

    def withdraw(
        self,
        episode_id: str,
        *,
        source: str = "person",
        parts: Collection[str] | None = None,
        comment: str | None = None,
        since: float = 0,
    ) -> Withdrawal:
        """As `Learner.withdraw`. Lessons from before `since` are not its doing."""
        source = inputs.one_of(source, SOURCES, "source")
        if parts is None:
            parts = PARTS if comment is None else ()
        named = [parts] if isinstance(parts, str) or not isinstance(parts, Collection) else parts
        gone = {inputs.one_of(part, PARTS, "part of feedback") for part in named}
        said = None if comment is None else inputs.text(comment, "comment", empty=True).strip()
        with self._db.write(self._name):
            row = self._episode_store.get(episode_id)
            known = grades.read_feedback(row.feedback)
            left = [_without(one, gone, said) if one.source == source else one for one in known]
            standing = [one for one in left if one.says_anything]
            erased = self._follow(row, standing, since) if left != known else []
        return Withdrawal(self._episodes.get(episode_id), left != known, erased)

    def _follow(self, row: EpisodeRow, left: list[Feedback], since: float) -> list[str]:
        values = self._recording.graded_columns(row, left, row.output)
        outcome, task = row._replace(**values), Task.of(row)
        if outcome.correction != row.correction:
            values["exported_at"] = None
        still_teaches = any(one.comments for one in left) or (
            outcome.score is not None and outcome.score < self._settings.failure_score
        )
        self._episode_store.update(
            row.id, **values, uncurated=row.uncurated if still_teaches else None
        )
        if said := [text for one in left if one.source == "person" for text in one.comments]:
            self._comments.remember(task, row.id, said)
        else:
            self._index.remove(comments.COLLECTION, [row.id])
        self._trials.grade(row.id, row.scope, row.conversation)
        self._steps_taken.follow_steps(row, outcome)
        self._reuse.start_over()
        self._overruling.learn(row, outcome)
        return self._erase_lessons(row, still_teaches, since)

    def _erase_lessons(self, row: EpisodeRow, still_teaches: bool, since: float) -> list[str]:
        """Those that a model wrote from the episode, and that neither evidence nor a person has
        settled. The curator reads their other sources again."""
        written = [
            lesson
            for lesson in self._lessons.many(self._provenance.written_from([row.id]))
            if lesson.author != PERSON and lesson.status in {"trial", "proposed"}
            if lesson.updated_at.timestamp() >= since
            if lesson.tool is None  # a pitfall rests on errors, not on feedback
        ]
        sources = {source for lesson in written for source in self._provenance.sources(lesson.id)}
        if gone := [lesson.id for lesson in written if not self._reverted(lesson.id, row.id)]:
            self._forgetting.forget_lessons(gone)
        for other in self._episode_store.many(sorted(sources)):
            if other.id != row.id or still_teaches:
                self._episode_store.update(other.id, uncurated=True)
                self._recording.request_curation(other.kind, other.scope)
        return [lesson.text for lesson in written]

    def _reverted(self, lesson_id: str, episode_id: str) -> bool:
        """Undo what the episode did through this lesson. Returns whether the lesson was there
        before, and so stays, in its earlier words."""
        log = [one for one in self._changes.about(lesson_id) if not one[0].undone]
        caused = [
            at for at, (_, steps) in enumerate(log) if episode_id in steps[0].get("sources", ())
        ]
        undone = log[: caused[-1] + 1] if caused else log
        for _, steps in undone:
            for step in reversed(steps):
                if step["subject"] == "lesson" and step["before"] and lesson_id in steps[0]["ids"]:
                    self._lessons.revert(step, strict=False)
        if caused:
            self._changes.erase([change.id for change, _ in undone])
            self._provenance.unlink(lesson_id, episode_id)
        return bool(caused)


def _without(entry: Feedback, parts: Collection[FeedbackPart], comment: str | None) -> Feedback:
    kept = () if "comments" in parts else tuple(one for one in entry.comments if one != comment)
    entry = replace(entry, comments=kept)
    if "score" in parts:
        entry = replace(entry, score=None, self_rated=False)
    return replace(entry, correction=None) if "correction" in parts else entry
