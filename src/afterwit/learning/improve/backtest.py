"""Where a trigger would have fired in past runs. That can reject it, but proves nothing."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from itertools import islice

from afterwit.errors import InputError
from afterwit.learning.episodes.rows import EpisodeRow
from afterwit.learning.episodes.runs import Run, Runs
from afterwit.learning.episodes.steps import steps_of
from afterwit.learning.guidance.lessons.table import Lessons
from afterwit.learning.guidance.lessons.triggers import Call, Moment, Past, Trigger
from afterwit.learning.loop.episodes import Episode, Episodes
from afterwit.learning.service import Service
from afterwit.store.rows import moment as time_of
from afterwit.text.tokens import counted


@dataclass(frozen=True)
class Backtest:
    """The conversations in which a trigger would have fired, each by that call's episode."""

    failed: list[Episode] = field(repr=False)
    good: list[Episode] = field(repr=False)
    ungraded: list[Episode] = field(repr=False)
    fired_in_failed: int
    fired_in_good: int
    fired_in_ungraded: int
    failed_runs: int
    """All failed conversations with calls that were looked at."""
    good_runs: int
    errors: int
    """Conversations in which the condition could not be evaluated for some call."""
    summary: str

    @property
    def tells_apart(self) -> bool:
        """Whether it fires more readily in failed runs than in good ones."""
        return not self.fired_in_good or (
            self.fired_in_failed * self.good_runs > self.fired_in_good * self.failed_runs
        )


class Backtesting(Service):
    _runs: Runs
    _episodes: Episodes
    _lessons: Lessons

    def of_lesson(self, lesson_id: str, most: int | None = None) -> Backtest:
        row = self._lessons.row(lesson_id)
        if not row.trigger:
            raise InputError("That lesson has no trigger. Give it one with before or after.")
        return self.backtest(row.trigger, kind=row.kind, scope=row.scope, most=most)

    def backtest(
        self,
        trigger: Trigger,
        *,
        kind: str | None = None,
        scope: str | None = None,
        most: int | None = None,
        latest: int | None = None,
        only_harm: bool = False,
    ) -> Backtest:
        """It lists at `most` so many episodes of each sort, and reads only the `latest` runs. With
        `only_harm`, a good run that got by without the call does not count."""
        trigger = trigger.checked()
        hits: dict[str, list[str]] = {"failed": [], "good": [], "ungraded": []}
        runs, errors = Counter[str](), 0
        for run in islice(self._runs.with_steps(kind, scope), latest):
            places, had_error = firing_places(trigger, run)
            sort = self.sort_of(run)
            if only_harm and sort == "good" and trigger.before:
                places = [at for at in places if not (run.steps[at].held or run.steps[at].failed)]
            runs[sort] += bool(run.placed_steps)
            errors += had_error
            hits[sort] += [run.placed_steps[at][0].id for at in places[:1]]
        failed, good, ungraded = map(len, hits.values())
        summary = f"It would have fired in {failed:,} of {counted(runs['failed'], 'failed run')},"
        summary += f" and in {good:,} of {counted(runs['good'], 'good run')}."
        summary += f" Also in {counted(ungraded, 'ungraded run')}." * bool(ungraded)
        summary += f" Its condition failed in {counted(errors, 'run')}." * bool(errors)
        listed = {sort: self._episodes.many(ids[:most]) for sort, ids in hits.items()}
        return Backtest(
            listed["failed"],
            listed["good"],
            listed["ungraded"],
            failed,
            good,
            ungraded,
            runs["failed"],
            runs["good"],
            errors,
            summary,
        )

    def fires_at(self, trigger: Trigger, row: EpisodeRow, step: int) -> bool:
        """At that place among the episode's own steps."""
        run = self._runs.of(row, so_far=True)
        at = len(run.steps) - len(steps_of(row.trace, row.task)) + step
        return at in firing_places(trigger.checked(), run)[0]

    def sort_of(self, run: Run) -> str:
        if run.score is None:
            return "ungraded"
        return "failed" if run.score < self._settings.failure_score else "good"


def calls_of(run: Run, moment: Moment, tool: str) -> Iterator[tuple[int, Call]]:
    """Those of the tools that fit the pattern, each with its place among the run's steps."""
    past = Past(lambda: run.steps)
    for at, (turn, step) in enumerate(run.placed_steps):
        if fnmatchcase(step.name, tool) and not (step.held and moment == "after"):
            yield at, Call(moment, step, past, time_of(turn.created_at), at)


def firing_places(trigger: Trigger, run: Run) -> tuple[list[int], bool]:
    """And whether its condition failed anywhere."""
    places, had_error = [], False
    for at, call in calls_of(run, trigger.moment, trigger.tool or ""):
        fires, error = trigger.verdict(call)
        places += [at] * fires
        had_error |= error is not None
    return places, had_error
