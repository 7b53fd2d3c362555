"""Live trials: withholds lessons at random, keeps the coins, and lets the scores set the status."""

import random
import time
from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

from sqlalchemy import bindparam, select

from afterwit.learning.episodes.coins import Coins
from afterwit.learning.episodes.episode_store import EpisodeStore
from afterwit.learning.episodes.grades import SELF_RATED
from afterwit.learning.episodes.histories import RECOGNISED, UNTRIED, is_given
from afterwit.learning.episodes.rows import EpisodeRow
from afterwit.learning.episodes.runs import Runs
from afterwit.learning.episodes.steps import steps_in
from afterwit.learning.evidence.baselines import Baselines
from afterwit.learning.evidence.effects import Use
from afterwit.learning.evidence.verdicts import Verdicts
from afterwit.learning.guidance.lessons.firings import FiringLog
from afterwit.learning.guidance.lessons.records import LessonRow
from afterwit.learning.guidance.lessons.table import Lessons
from afterwit.learning.job_names import WEIGH_JOB
from afterwit.learning.service import Service, owned
from afterwit.store.ids import digest
from afterwit.store.jobs import Lease
from afterwit.store.tables.learning import draws

_WEIGH_DELAY_SECONDS = 1.0
_EVEN = 0.5
_LAPSED_AFTER = 5

_IN_SPACE = draws.c.space == bindparam("_space")
_GRADE = draws.update().where(
    _IN_SPACE, draws.c.unit == bindparam("_unit"), draws.c.trial == bindparam("_trial")
)
_USES = (
    select(*draws.c[Use._fields])
    .where(
        _IN_SPACE, draws.c.trial == bindparam("_trial"), draws.c.episode_id > bindparam("_after")
    )
    .order_by(draws.c.episode_id)
)
_NEXT_TRIAL = (
    select(draws.c.trial)
    .where(_IN_SPACE, draws.c.trial > bindparam("_after"))
    .order_by(draws.c.trial)
    .limit(1)
)


class Draw(NamedTuple):
    space: str
    unit: str
    trial: str
    lesson_id: str
    episode_id: str
    scope: str | None
    chance: float
    applied: bool
    baseline: float
    score: float | None
    source: str | None
    created_at: float


class Toss(NamedTuple):
    """The episode for which coins are tossed."""

    episode_id: str
    kind: str
    scope: str | None
    conversation: str | None
    nearest: float
    """How like its nearest example the task is."""


def unit_of(episode_id: str, scope: str | None, conversation: str | None) -> str:
    """A conversation draws each coin once, and is one observation."""
    if conversation and conversation.startswith(RECOGNISED):
        return conversation.removeprefix(RECOGNISED)  # its first turn drew before it had a name
    return episode_id if conversation is None else digest(scope, conversation)


class Trials(Service):
    _episode_store: EpisodeStore
    _lessons: Lessons
    _runs: Runs
    _firing_log: FiringLog
    _coins: Coins
    _verdicts: Verdicts
    _draws = owned(draws, Draw)

    def _open(self) -> None:
        self._baselines = Baselines(self._episode_store)

    def is_control(
        self, kind: str, scope: str | None, conversation: str | None, previous: EpisodeRow | None
    ) -> bool:
        if conversation is not None and not is_given(conversation):
            return previous is not None and previous.control
        setting = self._settings.control_share
        share = setting.get(kind, 0.0) if isinstance(setting, dict) else setting
        if share and conversation is not None:
            return random.Random(digest(self._name, scope, conversation)).random() < share
        return bool(share) and self._coins.random.random() < share

    def drawn(self, unit: str) -> list[Draw]:
        return self._draws.having(unit=unit)

    def episodes_of(self, trial: str) -> list[str]:
        return [use.episode_id for use in self._uses(trial, "")]

    def draw(self, lessons: Sequence[LessonRow], toss: Toss) -> set[str]:
        """Toss each lesson's coin, in the transaction that stores the episode. Returns the ids
        of those to withhold."""
        if not lessons or not self._settings.trials:
            return set()
        if (toss.conversation or "").startswith(UNTRIED):
            return set()
        unit = unit_of(toss.episode_id, toss.scope, toss.conversation)
        earlier = self.drawn(unit) if toss.conversation or lessons[0].trigger else ()
        applied = {row.trial: row.applied for row in earlier}
        fresh = [lesson for lesson in lessons if lesson.trial not in applied]
        applied |= {lesson.trial: self._coins.random.random() < lesson.chance for lesson in fresh}
        # What the other coins add to the score is noise to this one, and can be predicted.
        shifts = [(applied[row.trial] - row.chance) * _sure_effect(row) for row in fresh]
        expected = self._baselines.predict(toss.kind, toss.nearest) + sum(shifts)
        self._draws.insert(
            {
                "unit": unit,
                "trial": lesson.trial,
                "lesson_id": lesson.id,
                "episode_id": toss.episode_id,
                "scope": toss.scope,
                "chance": lesson.chance,
                "applied": applied[lesson.trial],
                "baseline": _EVEN if lesson.is_pitfall else min(max(expected - shift, 0.0), 1.0),
                "created_at": time.time(),
            }
            for lesson, shift in zip(fresh, shifts, strict=True)
        )
        self._lessons.count_use([lesson.id for lesson in fresh])
        return {lesson.id for lesson in lessons if not applied[lesson.trial]}

    def grade(self, episode_id: str, scope: str | None, conversation: str | None) -> None:
        """Copy the scores of an episode, or of its conversation, to the draws that they follow."""
        unit = unit_of(episode_id, scope, conversation)
        if not (drawn := self.drawn(unit)):
            return
        grades = self._episode_store.grades(episode_id, scope, conversation)
        pitfalls = self._pitfall_scores([draw.lesson_id for draw in drawn], drawn[0].episode_id)
        rows = []
        for draw in drawn:
            later = [grade for grade in grades if grade.episode_id >= draw.episode_id]
            later = [grade for grade in later if grade.source != SELF_RATED] or later
            score = sum(grade.score for grade in later) / len(later) if later else None
            sources = {grade.source for grade in later}
            source = min(sources - {"model"} or sources, default=None)
            if draw.lesson_id in pitfalls:
                score, source = pitfalls[draw.lesson_id], "check"
            key = {"_space": self._name, "_unit": unit, "_trial": draw.trial}
            rows.append(key | {"score": score, "source": source})
        self._db.execute(_GRADE, rows)
        self._verdicts.draws_changed({draw.trial: draw.episode_id for draw in drawn})
        self._ask_to_weigh([draw.lesson_id for draw in drawn])
        for draw in drawn:
            if not draw.applied and pitfalls.get(draw.lesson_id):
                self._let_lapse(self._lessons.row(draw.lesson_id))

    def weigh(self) -> None:
        """Bring the evidence and status of every lesson with news up to date."""
        if not (stale := self._lessons.stale()):
            return
        open_after = self._episode_store.id_before_last(self._settings.feedback_window_episodes)
        open_since = time.time() - self._settings.feedback_window

        def is_settled(use: Use) -> bool:
            return use.is_graded or use.episode_id <= open_after or use.created_at <= open_since

        for lesson_id in stale:
            with self._db.write(self._name, durable=False):
                if (lesson := self._lessons.find_row(lesson_id)) is not None:
                    self._verdicts.weigh(lesson, partial(self._uses, lesson.trial), is_settled)

    def weigh_as_job(self, _: Lease) -> None:
        self.weigh()

    def erase_episodes(self, episode_ids: Sequence[str]) -> None:
        self._erase("episode_id", episode_ids)

    def erase_scope(self, scope: str) -> None:
        """Its draws may have outlasted their episodes."""
        self._erase("scope", [scope])

    def erase_lessons(self, lesson_ids: Sequence[str]) -> None:
        self._draws.delete_having(lesson_id=lesson_ids)
        self._verdicts.erase_lessons(lesson_ids)

    def _pitfall_scores(
        self, lesson_ids: Sequence[str], episode_id: str
    ) -> dict[str, float | None]:
        """Errors are too rare to show in the grades. So a pitfall scores 1 where its tool did not
        fail from the moment that it fired."""
        pitfalls = self._lessons.pitfalls_among(lesson_ids)
        if not pitfalls or (row := self._episode_store.find(episode_id)) is None:
            return dict.fromkeys(pitfalls)
        run, scores = self._runs.of(row), dict[str, float | None].fromkeys(pitfalls)
        firings = self._firing_log.of([turn.id for turn in run.turns])
        for at, turn in reversed(list(enumerate(run.turns))):
            steps = steps_in(one for later in run.by_turn[at:] for one in later)
            for fired in reversed(firings.get(turn.id, ())):
                if fired.lesson_id in scores and turn.trace is not None:
                    later = steps[fired.step + (fired.moment == "after") :]
                    again = any(one.failed and one.name == fired.tool for one in later)
                    scores[fired.lesson_id] = float(not again)
        return scores

    def _let_lapse(self, lesson: LessonRow) -> None:
        """Advice against a call goes once such calls work without it."""
        if lesson.moment != "before" or not lesson.judged_by_evidence or lesson.status == "retired":
            return
        theirs = draws.c.trial == lesson.trial, ~draws.c.applied
        last = self._draws.select(draws.c.score).where(*theirs, draws.c.score.is_not(None))
        scores = self._db.rows(last.order_by(draws.c.episode_id.desc()).limit(_LAPSED_AFTER))
        if sum(row.score for row in scores) == _LAPSED_AFTER:
            reason = f"Its error has lapsed: the last {_LAPSED_AFTER} such calls worked without it."
            self._lessons.retire_and_log(lesson, reason, "evidence")

    def _ask_to_weigh(self, lesson_ids: Sequence[str]) -> None:
        if lesson_ids:
            self._lessons.mark_stale(lesson_ids)
            self._jobs.add(WEIGH_JOB, delay=_WEIGH_DELAY_SECONDS)

    def _erase(self, column: str, values: Sequence[str]) -> None:
        taken = self._draws.take(trial=self._trials(), **{column: values})
        gone = [(draw.trial, draw.lesson_id, draw.episode_id) for draw in taken]
        self._ask_to_weigh(self._verdicts.erase(column, values, gone))

    def _trials(self) -> list[str]:
        """All that have draws, by one step in the index each."""
        found = [""]
        while trial := self._db.scalar(_NEXT_TRIAL, {"_space": self._name, "_after": found[-1]}):
            found.append(trial)
        return found[1:]

    def _uses(self, trial: str, after: str) -> list[Use]:
        wanted = {"_space": self._name, "_trial": trial, "_after": after}
        return list(map(Use._make, self._db.rows(_USES, wanted)))


def _sure_effect(lesson: LessonRow) -> float:
    """The estimate, shrunk towards 0 while it rests on few uses."""
    evidence = lesson.evidence
    uses = 0 if lesson.is_pitfall else evidence["applied"] + evidence["withheld"]
    return float((evidence["effect"] or 0.0) * uses / (uses + 50))
