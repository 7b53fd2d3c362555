"""The curator: a model reads failures and some successes in batches, and writes lessons."""

import fnmatch
import time
from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from afterwit.errors import BudgetError, InputError
from afterwit.inputs import MAX_NOTE_CHARACTERS
from afterwit.learning.episodes.episode_store import COLLECTION, EpisodeStore
from afterwit.learning.episodes.layout import Allowance
from afterwit.learning.episodes.rows import EpisodeRow
from afterwit.learning.episodes.runs import Run, Runs
from afterwit.learning.episodes.steps import met_an_outage
from afterwit.learning.episodes.tasks import Task
from afterwit.learning.guidance.examples.procedures import Procedures
from afterwit.learning.guidance.lessons.firings import FiringLog
from afterwit.learning.guidance.lessons.provenance import Provenance
from afterwit.learning.guidance.lessons.records import LessonRow
from afterwit.learning.guidance.lessons.table import ACTIVE, Lessons
from afterwit.learning.guidance.lessons.teaching import Draft
from afterwit.learning.guidance.lessons.triggers import ConditionError, Trigger
from afterwit.learning.improve.backtest import Backtest, Backtesting, calls_of, firing_places
from afterwit.learning.improve.closed_questions import ask_about
from afterwit.learning.improve.curator_dialogue import Counsel, Operation, consult, room_in
from afterwit.learning.improve.curator_material import CuratedCase, Material, comments_on
from afterwit.learning.improve.sharing import Sharing
from afterwit.learning.improve.telling_fields import telling_fields
from afterwit.learning.loop.adopting import DROPPED, REPEATS, Adopting, Proposal, Round
from afterwit.learning.loop.feedback import Recording
from afterwit.learning.service import Service
from afterwit.learning.usage import HOUR, MeteredChat, Usage
from afterwit.store.index.search import Query, unpack
from afterwit.store.jobs import Lease
from afterwit.text.tokens import counted, terms

PURPOSE = "curation"
_SHOWN_LESSONS = 10
_GOOD_RUNS = 6
_BACKTESTED_RUNS = 500


class Curator(Service):
    _usage: Usage
    _episode_store: EpisodeStore
    _sharing: Sharing
    _runs: Runs
    _backtesting: Backtesting
    _firing_log: FiringLog
    _adopting: Adopting
    _recording: Recording
    _lessons: Lessons
    _provenance: Provenance
    _procedures: Procedures

    def curator_model(self) -> MeteredChat | None:
        """The curator's model, while this hour's budget lasts."""
        budget = self._settings.curation_budget
        if self._models.curator is None or not budget:
            return None
        if sum(spent.calls for spent in self._usage.totals(time.time(), PURPOSE)) >= budget:
            cause = f"The curator has made its {counted(budget, 'call')} for this hour."
            raise BudgetError(cause, retry_after=HOUR - time.time() % HOUR)
        return self._usage.chat(PURPOSE, self._models.curator)

    def propose_lessons(self, lease: Lease) -> Round:
        """One batch, the newest first, so that one bad batch cannot block all later ones."""
        kind = lease.payload["kind"]
        waiting = self._episode_store.uncurated(kind, lease.scope, self._settings.curation_batch)
        if (
            waiting
            and lease.scope is not None
            and (known := self._sharing.already_explained(waiting))
        ):
            return Round(finish=lambda held: self._pass_over(known, kind, lease.scope))
        if not waiting or (model := self.curator_model()) is None:
            return Round()
        batch = self._cases(waiting)
        passed_over = [case for case in batch if _met_only_outages(case.run)]
        cases, counsel = [case for case in batch if case not in passed_over], Counsel([])
        if cases and model.traits.is_small:
            # One comment at a time, the oldest first, so that a later one can overrule it.
            told = [case for case in cases if comments_on(case.episode)]
            cases = [case for case in cases if case not in told[1:]]
            counsel = self._ask_small(model, cases, told[:1])
        elif cases:
            lessons = _whole_ones(self._lessons_for(cases), room_in(model) // 3)
            # Those that do not fit wait for the next call.
            while len(cases) > 1 and Material(cases).wanted_tokens > room_in(model, lessons):
                del cases[0]
            fault_of = partial(self._fault_of, cases)
            counsel = consult(model, cases, lessons, fault_of, facts=self._settings.extract_facts)
        turns = [turn for case in cases + passed_over for turn in case.run.turns]
        good = [turn for case in cases if case.success for turn in case.success.turns]
        ids, read = [turn.id for turn in turns], list({turn.id: 0 for turn in turns + good})

        def is_current() -> bool:
            """Advice on an episode that was graded anew meanwhile is out of date."""
            now = self._episode_store.many(ids)
            return [row.feedback for row in now] == [row.feedback for row in turns]

        def finish(held: bool) -> None:
            if held:
                for text, episode_id in counsel.facts:
                    self._adopting.adopt_fact(text, self._episode_store.get(episode_id), read)
                self._episode_store.mark_curated(ids)
            if self._episode_store.uncurated(kind, lease.scope, 1):
                self._recording.request_curation(kind, lease.scope)

        proposals = [
            Proposal(_draft(one, cases), None if one.fault else one.lesson_id)
            for one in counsel.operations
        ]
        return Round(proposals, read, is_current, finish)

    def _cases(self, waiting: Sequence[EpisodeRow]) -> list[CuratedCase]:
        """One for each conversation, the oldest first."""
        runs: list[tuple[EpisodeRow, Run]] = []
        for row in waiting:
            if not any(row.id == turn.id for _, run in runs for turn in run.turns):
                runs.append((row, self._runs.of(row)))
        # Read together, one untrusted conversation would taint what the others teach.
        alike = [(row, run) for row, run in runs if run.untrusted == runs[0][1].untrusted]
        cases = []
        for row, run in reversed(alike):
            good = self._similar_successes(row, run)
            cases.append(
                CuratedCase(row, run, good[0] if good else None, telling_fields(run, good))
            )
        return cases

    def _ask_small(
        self, model: MeteredChat, cases: Sequence[CuratedCase], told: Sequence[CuratedCase]
    ) -> Counsel:
        if not model.traits.can.follow_instructions:
            return Counsel([])
        operations = [
            self._doubted(found, case)
            for case in told
            if (found := ask_about(model, case, self._latest_lessons(case.episode)))
        ]
        if not self._settings.extract_facts:
            return Counsel(operations)
        return Counsel(operations, consult(model, cases, [], lambda _: None, facts=True).facts)

    def _doubted(self, found: Operation, case: CuratedCase) -> Operation:
        """A small model's new trigger waits if it would have held a call of any good run."""
        if not found.trigger or found.lesson_id is not None:
            return found
        test = self._backtest(found.trigger, case)
        return replace(found, doubt=test.summary if test.fired_in_good else None)

    def _backtest(self, trigger: Trigger, case: CuratedCase) -> Backtest:
        kind, scope = case.episode.kind, case.episode.scope
        return self._backtesting.backtest(
            trigger, kind=kind, scope=scope, most=0, latest=_BACKTESTED_RUNS, only_harm=True
        )

    def _fault_of(self, cases: Sequence[CuratedCase], operation: Operation) -> str | None:
        """A trigger must fire where its lesson comes from, and its condition more readily in failed
        runs than in good ones."""
        try:
            trigger = operation.trigger.checked()
        except InputError as error:
            return str(error)
        if not trigger:
            return None
        sources = [case.run for case in cases if case.episode.id in operation.sources]
        fired = [run for run in sources if firing_places(trigger, run)[0]]
        if not fired:
            return _why_it_misses(trigger, sources)
        if trigger.when is None or all(self._backtesting.sort_of(run) == "good" for run in fired):
            return None
        test = self._backtest(trigger, cases[0])
        # A comment alone also says that a run went wrong.
        told = sum(run.score is None for run in fired)
        wrong = replace(
            test, fired_in_failed=test.fired_in_failed + told, failed_runs=test.failed_runs + told
        )
        return None if wrong.tells_apart else f"Its condition tells no runs apart. {test.summary}"

    def _pass_over(self, known: dict[str, LessonRow], kind: str, scope: str | None) -> None:
        for episode_id, lesson in known.items():
            if self._lessons.find_row(lesson.id):
                self._provenance.link(lesson, [episode_id], wrote=False)
        self._episode_store.mark_curated(list(known))
        self._recording.request_curation(kind, scope)

    def _lessons_for(self, cases: Sequence[CuratedCase]) -> list[LessonRow]:
        """Those that were applied, then related ones, retired too."""
        lessons, batch = self._lessons, [case.episode for case in cases]
        last, turns = batch[-1], [turn for case in cases for turn in case.run.turns]
        fired = self._firing_log.of([turn.id for turn in turns]).values()
        shown = [item for turn in turns for item in turn.recalled["lessons"]]
        shown += [one.lesson_id for own in fired for one in own if one.applied]
        applied = lessons.rows(list(dict.fromkeys(shown)))
        related = []
        for row in batch[-3:]:
            related += lessons.related(
                self._query(row, row.correction or ""), last.kind, last.scope, 3
            )
        applied = [row for row in applied if row.cue is None]
        called = [step.name for case in cases for step in case.run.steps]
        newest = self._latest_lessons(last)
        related = [
            row for row in newest if row.cue is None and fnmatch.filter(called, row.tool or "")
        ] + related
        # It might copy a customer's words into a lesson for everyone, unless that waits as well.
        hidden = {DROPPED} if cases[0].run.untrusted else {DROPPED, REPEATS}
        related = [row for row in related if row.status in ACTIVE or hidden.isdisjoint(row.details)]
        changeable_first = sorted(applied, key=lambda row: row.status == "pinned")[
            : _SHOWN_LESSONS // 2
        ]
        return list({row.id: row for row in changeable_first + related}.values())[:_SHOWN_LESSONS]

    def _latest_lessons(self, row: EpisodeRow) -> list[LessonRow]:
        found = self._lessons.find(kind=row.kind, scope=row.scope, limit=100, newest_first=True)
        return self._lessons.rows([one.id for one in found if one.scope == row.scope])

    def _similar_successes(self, row: EpisodeRow, run: Run) -> list[Run]:
        """For a failure, from its own scope. An untrusted one would taint the lessons."""
        if self._backtesting.sort_of(run.graded_with(row.id)) == "good" and not comments_on(row):
            return []
        found = self._procedures.successes(self._query(run.turns[0]), row.kind, row.scope)
        others = [one for one in found if all(one != turn.id for turn in run.turns)]
        rows = self._episode_store.many(others[:_GOOD_RUNS])
        good = [self._runs.of(one).graded_with(one.id) for one in rows]
        return [one for one in good if run.untrusted or not one.untrusted]

    def _query(self, row: EpisodeRow, more: str = "") -> Query:
        text = f"{Task.of(row).text[:1000]} {more[:200]}"
        vector, embedder = row.vector, row.embedder
        if vector is None:
            vector = self._index.vectors(COLLECTION, [row.id]).get(row.id)
            embedder = self._index.state().embedder
        return Query(text, terms(text), unpack(vector) if vector else None, embedder, trust=1.0)


def _whole_ones(lessons: Sequence[LessonRow], tokens: int) -> list[LessonRow]:
    """A model that saw half a lesson would update it to that half."""
    return Allowance(tokens).take(lessons, lambda row: row.text, len(lessons))


def _met_only_outages(run: Run) -> bool:
    """It ended in an outage, and nobody said that the agent did wrong."""
    failed = [step for step in run.steps if step.failed]
    is_told = any(comments_on(turn) or turn.correction for turn in run.turns)
    return bool(failed) and run.steps[-1].failed and all(map(met_an_outage, failed)) and not is_told


def _why_it_misses(trigger: Trigger, sources: Sequence[Run]) -> str:
    calls = [
        call for run in sources for _, call in calls_of(run, trigger.moment, trigger.tool or "")
    ]
    if not calls:
        return f"Its episodes have no call of {trigger.tool}. Name a tool that they did call."
    try:
        for call in calls:
            trigger.fires(call)
    except ConditionError as error:
        return f"Its condition fails in its own episodes: {error}"
    return f"Its condition is false at every call of {trigger.tool} in its own episodes."


def _draft(operation: Operation, cases: Sequence[CuratedCase]) -> Draft:
    first = cases[0].episode
    draft = Draft(
        operation.text,
        author="model",
        kind=first.kind,
        scope=first.scope,
        type=operation.type,
        confidence=operation.confidence,
        reason=f"Written from {counted(len(operation.sources), 'episode')}.",
        sources=operation.sources,
        untrusted=cases[0].run.untrusted,
        trigger=operation.trigger,
        details=operation.details,
        is_general=operation.is_general or operation.type == "CORE_RULE",
    )
    if operation.fault:
        # Without its trigger, which may be invalid; and so it bars no later lesson that has one.
        reason = f"Dropped: {operation.fault}" + f" Its trigger: {draft.trigger}." * bool(
            draft.trigger
        )
        dropped = replace(draft, trigger=Trigger(), details={DROPPED: True})
        return replace(dropped, status="retired", reason=reason[:MAX_NOTE_CHARACTERS])
    if operation.doubt:
        return replace(draft, status="proposed", reason=f"{draft.reason} {operation.doubt}")
    return draft
