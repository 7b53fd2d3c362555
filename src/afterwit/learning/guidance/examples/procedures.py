"""Procedures: the steps by which similar tasks succeeded. Only their shape is kept here."""

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

from sqlalchemy import func, select

from afterwit.learning.embedding import Embedding
from afterwit.learning.episodes import marks
from afterwit.learning.episodes.episode_lists import EpisodeLists
from afterwit.learning.episodes.episode_store import EpisodeStore
from afterwit.learning.episodes.messages import plain_messages
from afterwit.learning.episodes.runs import Run, Runs
from afterwit.learning.episodes.steps import Step, steps_of
from afterwit.learning.episodes.tasks import Task
from afterwit.learning.episodes.tools.error_quotes import is_name
from afterwit.learning.guidance.examples.records import Example
from afterwit.learning.guidance.examples.shown_runs import shown_run
from afterwit.learning.guidance.kind import Asked, Choice, Guidance, Item
from afterwit.learning.guidance.likeness import Likeness
from afterwit.learning.service import Service, owned
from afterwit.store.ids import digest
from afterwit.store.index.search import Query, Where
from afterwit.store.rows import Condition, matching
from afterwit.store.tables.steps import procedures

COLLECTION = "procedures"
PROCEDURE = "procedure:"
"""How the cue begins that stands for a procedure."""

_NEIGHBOURS = 20
_SHARPNESS = 12.0
"""A task that is 0.1 less similar than the nearest counts for 0.3 of it."""
_SIMILAR = 0.15
"""A way with less weight than this worked only for tasks of another sort."""
_RUNNER_UP = 0.5
_OFF_THE_WAY = 0.3
"""What is left of a way's merit for each tool used so far that it does not have."""
_LISTED, _LISTED_FROM = 30, 2000
_ASIDE = "set aside"
_MOST_CALLS = 30
_MOST_ARGUMENTS = 12

CallNames = Sequence[Sequence[Any]]
"""For each step: the tool, the names of its arguments, and whether it was called several times."""


class Procedure(NamedTuple):
    cue: str
    calls: CallNames
    worked: int
    tried: int
    episode_ids: list[str]
    best: str
    """The good one whose task is the most similar."""
    is_same_job: bool = False

    @property
    def tools(self) -> list[str]:
        return _tools(self.calls)

    @property
    def text(self) -> str:
        return f"{written(self.calls)} (worked {self.worked} of {self.tried} times)"


@dataclass(frozen=True)
class Way:
    """A procedure as a person sees it, with the latest task that it solved."""

    id: str
    """That task's episode, which retention may have removed."""
    text: str
    kind: str
    scope: str | None
    worked: int
    tried: int
    task: str
    set_aside: bool


class ProcedureRow(NamedTuple):
    space: str
    id: str
    created_at: float
    episode_id: str
    kind: str
    scope: str | None
    cue: str
    worked: bool | None
    """None while the episode has no grade that decides."""
    calls: CallNames
    set_aside: bool | None


class Procedures(Service, Guidance):
    name, heading = "procedures", marks.PROCEDURES
    _episode_store: EpisodeStore
    _episode_lists: EpisodeLists
    _runs: Runs
    _embedding: Embedding
    _likeness: Likeness
    _rows = owned(procedures, ProcedureRow, "procedure")

    def note(self, task: Task, steps: Sequence[Step], worked: bool | None) -> str | None:
        """Keep the way that an episode took, in place of the one noted before. Returns its cue."""
        episode_id, calls = task.episode_id or "", shape_of(steps)
        if (earlier := self._rows.find(episode_id)) is not None:
            self._rows.delete([episode_id])
            if earlier.worked is not None:
                self._index.remove(COLLECTION, [episode_id])
        if not steps:
            return None
        cue = PROCEDURE + digest(task.kind, *_tools(calls))
        # A run that a lesson turned from a call is an exception, and shows nobody the usual way.
        is_turned = not {step.name for step in steps if step.held} <= set(_tools(calls))
        worked = worked if 0 < len(calls) <= _MOST_CALLS and not is_turned else None
        labels = {"episode_id": episode_id, "kind": task.kind, "scope": task.scope}
        aside = [earlier, *self._rows.newest(*_same(cue, task.scope), limit=1)]
        is_aside = any(one and one.cue == cue and one.set_aside for one in aside) or None
        self._rows.add(
            id=episode_id, cue=cue, worked=worked, calls=calls, set_aside=is_aside, **labels
        )
        if worked is not None:
            entry = task.entry(COLLECTION, episode_id)
            self._index.put([replace(entry, section=is_aside and _ASIDE)])
        return cue

    def choose(self, asked: Asked, choice: Choice) -> list[Item]:
        if not (most := self._settings.max_procedures):
            return []
        shared = {lesson.cue for lesson in choice.records("lessons")}
        ways = self.relevant(asked, Where((asked.kind,), (None, asked.scope)))
        taken: list[Item] = []
        for way in [one for one in ways if one.cue not in shared][:most]:
            run = self._best_run(way)
            sources = list(
                {*way.episode_ids, *(turn.id for turn in run.turns)} if run else way.episode_ids
            )
            if run:
                task = {way.best: Task.of(run.turns[0]).text}
                same = self._likeness.same_jobs(asked, COLLECTION, task)
                way = way._replace(is_same_job=bool(same))
            shown = shown_run(run, _done(asked), asked.setup.text) if run else ""
            lines = [f"{way.text}\n{shown}".strip(), way.text]
            taken += choice.take(
                (Item(way.episode_ids[0], line, way.text, way, sources) for line in lines), 1
            )
        return taken

    def _best_run(self, way: Procedure) -> Run | None:
        row = self._episode_store.find(way.best)
        return row and self._runs.of(row).graded_with(row.id)

    def _near(self, asked: Asked, where: Where) -> dict[str, float]:
        """A later turn, such as "Yes", says less of the task than the conversation's first."""
        queries = [asked.query]
        if asked.history and self._rows.newest(procedures.c.kind == asked.kind, limit=1):
            said = (one for one in plain_messages(list(asked.history[:4])) if one["role"] == "user")
            first = marks.without_guidance(next(said, {}).get("content", ""))
            queries += [self._embedding.query(first, frozen=True)] if first.strip() else []
        hits = [
            hit
            for query in queries
            for hit in self._index.search(COLLECTION, query, where, _NEIGHBOURS, asked.state)
        ]
        floor = self._settings.min_similarity
        return {
            item: close for item, close in sorted(hits, key=lambda hit: hit[1]) if close >= floor
        }

    def relevant(self, asked: Asked, where: Where) -> list[Procedure]:
        """The best way for a task, then those nearly as good. Each uses only the tools on offer."""
        if not (near := self._near(asked, replace(where, sections=(None,)))):
            return []
        attempts = [one for one in self._rows.many(list(near)) if asked.setup.allows(one.calls)]
        nearest = max((near[one.id] for one in attempts if one.worked), default=1.0)
        weights = {item: math.exp(_SHARPNESS * min(near[item] - nearest, 0)) for item in near}
        ways: defaultdict[str, list[ProcedureRow]] = defaultdict(list)
        for attempt in attempts:
            ways[attempt.cue].append(attempt)
        merits = _merits(ways, weights)
        done = set(_done(asked))
        for cue in merits:
            merits[cue] *= _OFF_THE_WAY ** len(done.difference(_tools(ways[cue][0].calls)))
        ranked = sorted(merits, key=lambda cue: (-merits[cue], len(ways[cue][0].calls)))
        good = [cue for cue in ranked if merits[cue] >= _RUNNER_UP * merits[ranked[0]]]
        return [
            _procedure(ways[cue], near)
            for at, cue in enumerate(good)
            if not any(_is_detour(ways[cue][0], ways[better][0]) for better in good[:at])
        ]

    def successes(self, query: Query, kind: str, scope: str | None) -> list[str]:
        """The episodes in which tools solved a similar task, the most similar first."""
        hits = self._index.search(COLLECTION, query, Where((kind,), (scope,), (None,)), _NEIGHBOURS)
        near = [hit.item for hit in hits if hit.similarity >= self._settings.min_similarity]
        return [one.id for one in self._rows.many(near) if one.worked]

    def commonest(self, kind: str | None) -> list[Way]:
        return [one for one in self.ways(kind) if not one.set_aside][:_LISTED]

    def ways(self, kind: str | None) -> list[Way]:
        """Among the latest graded attempts, the most successful first."""
        graded = procedures.c.worked.is_not(None), *matching(procedures, kind=kind)
        ways: defaultdict[tuple[str, str | None], list[ProcedureRow]] = defaultdict(list)
        for attempt in self._rows.newest(*graded, limit=_LISTED_FROM):
            ways[attempt.cue, attempt.scope].append(attempt)
        successes = [([one for one in way if one.worked], len(way)) for way in ways.values()]
        ranked = [(good[0], len(good), tried) for good, tried in successes if good]
        tasks = self._episode_lists.tasks([one.id for one, _, _ in ranked], 200)
        return [
            Way(
                one.id,
                written(one.calls),
                one.kind,
                one.scope,
                worked,
                tried,
                tasks.get(one.id, ""),
                bool(one.set_aside),
            )
            for one, worked, tried in sorted(ranked, key=lambda way: -way[1])
        ]

    def set_aside(self, way_id: str, is_aside: bool) -> None:
        with self._db.write(self._name):
            self._rows.update_each(ids := self._attempts(way_id), set_aside=is_aside or None)
            self._index.relabel(COLLECTION, ids, section=_ASIDE if is_aside else None)

    def delete(self, way_id: str) -> None:
        with self._db.write(self._name):
            self._erase(self._attempts(way_id))

    def clear(self, kind: str | None) -> None:
        with self._db.write(self._name):
            self._erase(self._rows.ids(*matching(procedures, kind=kind)))

    def behind(self, episode_ids: Sequence[str]) -> dict[str, str]:
        """The steps, as they are shown, of each of these episodes that called tools."""
        calls = {one.id: one.calls for one in self._rows.many(episode_ids)}
        # An earlier release kept only the trace.
        for row in self._episode_store.traced([one for one in episode_ids if one not in calls]):
            if steps := steps_of(row.trace, row.task):
                calls[row.id] = shape_of(steps)
        return {item: written(shape) or "none that worked" for item, shape in calls.items()}

    def behind_examples(self, examples: Sequence[Example]) -> dict[str, str]:
        """The same by the id of each example that needed tools."""
        taken = self.behind(list({one.episode_id for one in examples if one.episode_id}))
        return {
            one.id: steps
            for one in examples
            if (steps := one.given_steps or taken.get(one.episode_id or ""))
        }

    def count(self) -> int:
        """Of the different ways that have worked."""
        different = self._rows.select(func.count(procedures.c.cue.distinct()))
        return int(self._db.scalar(different.where(procedures.c.worked)))

    def one_of_each_scope(self, cue: str, most: int) -> list[ProcedureRow]:
        """Of those that worked."""
        same = procedures.c.space == self._name, procedures.c.cue == cue, procedures.c.worked
        scoped = select(func.max(procedures.c.id)).where(
            *same, procedures.c.scope.is_not(None), procedures.c.set_aside.is_(None)
        )
        newest = self._db.rows(scoped.group_by(procedures.c.scope).limit(most))
        return self._rows.many(sorted(row[0] for row in newest))

    def _attempts(self, way_id: str) -> list[str]:
        one = self._rows.get(way_id)
        return self._rows.column("id", cue=one.cue, scope=one.scope)

    def _erase(self, ids: Sequence[str]) -> None:
        self._rows.delete(ids)
        self._index.remove(COLLECTION, ids)


def _same(cue: str, scope: str | None) -> tuple[Condition, ...]:
    return procedures.c.cue == cue, procedures.c.scope.is_not_distinct_from(scope)


def shape_of(steps: Sequence[Step]) -> CallNames:
    """Without calls that failed, were made before, or found nothing and were given up."""
    calls: list[list[Any]] = []
    seen: list[Step] = []
    for step in steps[: 10 * _MOST_CALLS]:
        is_dead_end = (step.result or "").strip() == "[]" and step is not steps[-1]
        # The same call again is a retry, unless it gave back too little to tell.
        is_retry = step in seen[-1:] or (len(step.result or "") > 20 and step in seen)
        if step.failed or step.held or is_dead_end or is_retry or not is_name(step.name):
            continue
        seen.append(step)
        names = list(filter(is_name, step.arguments))[:_MOST_ARGUMENTS]
        if calls and calls[-1][0] == step.name:
            calls[-1][2] = True
        else:
            calls.append([step.name, names, False])
    return calls


def written(calls: CallNames) -> str:
    return ", then ".join(
        f"{tool}({', '.join(names)}){' as often as needed' * several}"
        for tool, names, several in calls[:_MOST_CALLS]
    )


def _merits(ways: dict[str, list[ProcedureRow]], weights: dict[str, float]) -> dict[str, float]:
    """A way counts its successes, and as much again of those that took it with a detour."""
    won = {cue: sum(weights[one.id] for one in way if one.worked) for cue, way in ways.items()}
    merits = {}
    for cue, way in ways.items():
        if won[cue] >= _SIMILAR:
            detours = sum(won[other] for other in ways if _is_detour(ways[other][0], way[0]))
            rate = (won[cue] + 0.5) / (sum(weights[one.id] for one in way) + 1)
            merits[cue] = (won[cue] + min(detours, 3 * won[cue])) * rate
    return merits


def _is_detour(longer: ProcedureRow, shorter: ProcedureRow) -> bool:
    """Whether it takes the other's steps to the same end, and more on the way."""
    many, few = _tools(longer.calls), _tools(shorter.calls)
    remaining = iter(many)
    return len(many) > len(few) and many[-1] == few[-1] and all(one in remaining for one in few)


def _procedure(way: Sequence[ProcedureRow], near: dict[str, float]) -> Procedure:
    good = [one for one in way if one.worked]
    best = max(good, key=lambda one: (near[one.id], one.id))
    return Procedure(best.cue, best.calls, len(good), len(way), [one.id for one in way], best.id)


def _done(asked: Asked) -> list[str]:
    """The tools that the conversation has used so far."""
    return [one.name for one in steps_of(list(asked.history)) if not (one.failed or one.held)]


def _tools(calls: CallNames) -> list[str]:
    return [call[0] for call in calls]
