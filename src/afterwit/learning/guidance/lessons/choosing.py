"""Which lessons a task gets, how they stand in its prompt, and which go with an episode."""

import fnmatch
import time
from collections.abc import Collection, Sequence

from afterwit.learning.episodes import marks
from afterwit.learning.episodes.rows import EpisodeRow
from afterwit.learning.guidance.examples.procedures import Procedures
from afterwit.learning.guidance.kind import Asked, Choice, Guidance, Item
from afterwit.learning.guidance.lessons.firings import FiringLog
from afterwit.learning.guidance.lessons.provenance import Provenance
from afterwit.learning.guidance.lessons.records import (
    LESSON_COLLECTION,
    SIMILAR_TASKS,
    LessonRow,
)
from afterwit.learning.guidance.lessons.suspensions import Suspensions
from afterwit.learning.guidance.lessons.table import ACTIVE, Lessons, said_at
from afterwit.learning.service import Service
from afterwit.store.index.search import Where
from afterwit.text.language.signs import contradicts

_TOKENS_OF_A_SHORT_LESSON = 4
_TOKENS_OF_A_LONG_LESSON = 60
_RELEVANT = 25
_PLACES_FOR_THE_LEAST_TRIED = 2
_CONFIDENCE_WEIGHT = 0.3
_PROVEN_BONUS = 0.3
_DOUBTFUL = 0.3
"""An unproven lesson with no more confidence gets no free place: elsewhere it only distracts."""
_CLOSE = 0.55
_LIKE_ITS_SOURCES = 0.35
_NO_EFFECT_PENALTY = 2.0


class LessonGuidance(Service, Guidance):
    name, heading = "lessons", marks.LESSONS
    _lessons: Lessons
    _provenance: Provenance
    _suspensions: Suspensions
    _procedures: Procedures
    _firing_log: FiringLog

    def choose(self, asked: Asked, choice: Choice) -> list[Item]:
        """The pinned ones in the order in which they were said, then the others."""
        settings = self._settings
        most_pinned = settings.prompt_budget // _TOKENS_OF_A_SHORT_LESSON
        in_use = self._lessons.most_confident(
            asked.kind, asked.scope, most_pinned, settings.max_lessons + 1
        )
        wanted = self._pinned(asked, [row for row in in_use if row.status == "pinned"])
        choice.allowance.reserve(marks.LATER_WINS if len(wanted) > 1 else "")
        pinned = choice.take(map(item_of, wanted), len(wanted))
        pinned.sort(key=lambda one: (one.record.scope is not None, said_at(one.record)))
        if len(pinned) < len(wanted):
            choice.warnings.append(
                f"The pinned lessons exceed the prompt budget of {settings.prompt_budget:,} "
                "tokens, so some are left out. Retire some, or raise prompt_budget."
            )
        wanted = self._unpinned(
            asked, [row for row in in_use if row.status != "pinned" and not row.cue]
        )
        others = choice.take(map(item_of, wanted), settings.max_lessons)
        others.sort(key=lambda one: (one.record.status != "proven", one.id))
        has_procedures = any(row.cue and row.status != "pinned" for row in in_use)
        wanted = self._shared_procedure(asked) if has_procedures else []
        others += choice.take(map(item_of, wanted), len(wanted))
        return pinned + others + (self._before_calls(asked, choice) if asked.lists_before else [])

    def lines(self, items: Sequence[Item]) -> list[str]:
        lines = [item.line for item in items]
        pinned = sum(one.record.status == "pinned" and not one.record.trigger for one in items)
        return [*lines[:pinned], marks.LATER_WINS, *lines[pinned:]] if pinned > 1 else lines

    def forget(self, episode_ids: Sequence[str], rows: Sequence[EpisodeRow]) -> list[str]:
        read = self._provenance.written_after_reading(episode_ids)
        written = self._lessons.rows(list({*self._provenance.written_from(episode_ids), *read}))
        # One that a person shared out of these scopes holds none of their values.
        is_scoped = bool(rows) and all(row.scope is not None for row in rows)
        self.erase(ids := [one.id for one in written if not (is_scoped and one.is_shared)])
        return ids

    def erase(self, ids: Sequence[str]) -> None:
        self._lessons.erase(ids)
        self._provenance.erase_lessons(ids)
        self._suspensions.erase_lessons(ids)
        self._firing_log.erase_lessons(ids)

    def _pinned(self, asked: Asked, rows: list[LessonRow]) -> list[LessonRow]:
        """In the order in which they get room, should they not all fit."""
        if len(rows) * _TOKENS_OF_A_LONG_LESSON > self._settings.prompt_budget:
            relevant = self._lessons.rows(list(self._similar(asked, ("pinned",), _RELEVANT)))
            rows = list({row.id: row for row in relevant + rows if not row.trigger}.values())
        # A scope's own rule hides a general one that says the opposite.
        own = [row.text for row in rows if row.scope is not None]
        return [
            row for row in rows if row.scope or not any(contradicts(text, row.text) for text in own)
        ]

    def _unpinned(self, asked: Asked, rows: list[LessonRow]) -> list[LessonRow]:
        """The best first."""
        places, pool = self._settings.max_lessons, {row.id: row for row in rows}
        if len(pool) <= places and not any(map(_least_similarity, rows)):
            return self.in_service(rows, asked.scope)
        similarity = self._similar(asked, ("trial", "proven"), _RELEVANT)
        newest = self._lessons.newest_on_trial(asked.kind, asked.scope, places)
        more = {*similarity, *asked.drawn, *newest} - pool.keys()
        pool |= {row.id: row for row in self._lessons.rows(sorted(more))}

        def rank(row: LessonRow) -> float:
            merit = _CONFIDENCE_WEIGHT * row.confidence + _PROVEN_BONUS * (row.status == "proven")
            return similarity.get(row.id, 0.0) + merit - _NO_EFFECT_PENALTY * _has_no_effect(row)

        usable = [
            row
            for row in self.in_service(pool.values(), asked.scope)
            if row.status in {"trial", "proven"} and row.cue is None and not row.trigger
            if row.kind in {None, asked.kind}
            if row.id in asked.drawn or similarity.get(row.id, 0.0) >= _least_similarity(row)
        ]
        ranked = sorted(usable, key=rank, reverse=True)
        by_rank = max(places - _PLACES_FOR_THE_LEAST_TRIED, 1)
        rest = sorted(
            ranked[by_rank:],
            key=lambda row: (
                _has_no_effect(row),
                row.status != "trial",
                row.id not in asked.drawn,
                row.uses,
            ),
        )
        return ranked[:by_rank] + rest

    def _before_calls(self, asked: Asked, choice: Choice) -> list[Item]:
        """Those of the tools on offer, with their triggers."""
        rows = [row for row in self.triggered(asked.kind, asked.scope) if row.trigger.before]
        offered = [row for row in rows if fnmatch.filter(asked.setup.tool_names, row.tool or "")]
        offered.sort(key=lambda row: (ACTIVE.index(row.status), -row.confidence, row.id))
        lines = (
            f"Before calling {row.tool}{f', if {row.condition}' * bool(row.condition)}: {row.text}"
            for row in offered
        )
        items = (
            Item(row.id, line, row.text, row) for row, line in zip(offered, lines, strict=True)
        )
        return choice.take(items, len(offered))

    def _shared_procedure(self, asked: Asked) -> list[LessonRow]:
        """It is found by the tasks of all scopes, none of which is shown."""
        ways = (
            self._procedures.relevant(asked, Where((asked.kind,)))
            if self._settings.max_procedures
            else []
        )
        rows = [row for way in ways if (row := self._lessons.with_cue(way.cue, None))]
        return self.in_service(
            [row for row in rows if row.status in {"trial", "proven"}], asked.scope
        )[:1]

    def _similar(self, asked: Asked, sections: tuple[str, ...], most: int) -> dict[str, float]:
        where = Where((None, asked.kind), (None, asked.scope), sections)
        return dict(self._index.search(LESSON_COLLECTION, asked.query, where, most, asked.state))

    def triggered(self, kind: str, scope: str | None) -> list[LessonRow]:
        return self.in_service(self._lessons.triggered(kind, scope), scope)

    def in_service(self, lessons: Collection[LessonRow], scope: str | None) -> list[LessonRow]:
        """Without those that wait for their replay, or are suspended in this scope."""
        suspended, now = self._suspensions.trials_in(scope) if lessons else (), time.time()
        return [
            row for row in lessons if (row.held_until or 0) <= now and row.trial not in suspended
        ]


def item_of(lesson: LessonRow) -> Item:
    return Item(lesson.id, lesson.text, lesson.text, lesson)


def _least_similarity(lesson: LessonRow) -> float:
    """How like its sources, or its words, a task must be."""
    if lesson.status == "trial" and lesson.author != "person" and lesson.confidence <= _DOUBTFUL:
        return _CLOSE
    return _LIKE_ITS_SOURCES if lesson.moment == SIMILAR_TASKS else 0.0


def _has_no_effect(lesson: LessonRow) -> bool:
    return bool(lesson.evidence["verdict"] == "no effect")
