"""Examples: inputs with an output that is known to be good. One for each kind, scope and input."""

import time
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from sqlalchemy import bindparam, func

from afterwit import inputs
from afterwit.errors import InputError
from afterwit.learning.embedding import Embedding, packed
from afterwit.learning.episodes.chain import Chain
from afterwit.learning.episodes.episode_store import EpisodeStore
from afterwit.learning.episodes.grades import (
    SELF_RATED,
    SOURCES,
    GoodOutput,
    deciding,
    good_output,
    read_feedback,
    same_output,
)
from afterwit.learning.episodes.marks import without_guidance
from afterwit.learning.episodes.privacy import origin_of_row, rests_on_tools
from afterwit.learning.episodes.rows import EpisodeRow
from afterwit.learning.episodes.steps import spans_turns
from afterwit.learning.episodes.tasks import Task
from afterwit.learning.guidance.changes import Changes, Patch
from afterwit.learning.guidance.examples.grounding import Grounding
from afterwit.learning.guidance.examples.pattern_store import PatternStore
from afterwit.learning.guidance.examples.records import (
    Example,
    ExampleFilter,
    ExampleRow,
    Neighbour,
)
from afterwit.learning.guidance.kind import Asked
from afterwit.learning.guidance.setups import Ground
from afterwit.learning.job_names import FIT_JOB
from afterwit.learning.service import Service, owned, owned_rows
from afterwit.store.ids import digest, new_id
from afterwit.store.index.search import Where
from afterwit.store.rows import Condition, matching, moment
from afterwit.store.tables.learning import examples, replaced_examples
from afterwit.text.tokens import clip, normalise
from afterwit.text.values import Value, comparable, may_hold_values

COLLECTION = "examples"
NEIGHBOURS = 10
_MODEL_SCORED_QUALITY = 0.5
_GATHER_SECONDS = 3.0
_LEFT_BY_A_DOUBT = 0.7
_REVISIONS = ("set_aside", "first_output", "checked", "sureness", "doubts")

_IS_SHOWN = examples.c.quality > 0
_IS_IN_USE = examples.c.set_aside.is_not(True)
_FIRST_OUTPUT = func.coalesce(examples.c.first_output, examples.c.output)
_CHECKS = (
    examples.select()
    .where(examples.c.space == bindparam("space"), examples.c.checked == bindparam("key"))
    .order_by(examples.c.created_at.desc())
    .limit(bindparam("most"))
)


class _Place(NamedTuple):
    """One task for one audience. It has one example at most."""

    task: Task
    origin: str | None = None
    private: bool = False

    @property
    def key(self) -> str:
        return digest(self.task.key, self.origin) if self.private else self.task.key


class Examples(Service):
    _embedding: Embedding
    _episode_store: EpisodeStore
    _pattern_store: PatternStore
    _chain: Chain
    _grounding: Grounding
    _changes: Changes
    _rows = owned(examples, ExampleRow, "example")
    _replaced = owned_rows(replaced_examples, "replaced example")

    def add(
        self,
        input: Value,
        output: Value,
        *,
        kind: str,
        scope: str | None = None,
        steps: str | None = None,
    ) -> Example:
        """One that a person gives, with no episode."""
        text, output = inputs.value(input, "input"), inputs.value(output, "output")
        kind, scope = inputs.name(kind, "kind"), inputs.optional_name(scope, "scope")
        query = self._embedding.query(text)
        task = Task(text, kind, scope, None, packed(query), query.embedder)
        with self._db.write(self._name):
            place, good = _Place(task), GoodOutput(output, 1.0, "person", corrected=True)
            item = self._put(place, good, self._known(place))
            self._replaced.delete_having(input_key=place.key)
            if steps is not None:
                self._rows.update(item, given_steps=steps)
            return self.get(item)

    def share(self, example_id: str) -> Example:
        """Show a scope's or a conversation's example to all. It still goes with its episode."""
        with self._db.write(self._name):
            row = self._rows.get(example_id)
            if not row.quality:
                raise InputError("That example was marked wrong, so there is nothing to share.")
            if row.scope is not None or row.private:
                before = {"scope": row.scope, "private": bool(row.private)}
                self._move(row, None, private=False)
                step = Patch(subject="example", ids=[row.id], before=before, after={"shared": True})
                summary = clip(row.input, 200)
                self._changes.log("share example", summary, [step], author="person")
            return self.get(row.id)

    def learn(self, outcome: EpisodeRow) -> ExampleRow | None:
        """Follow the feedback on an episode, and return the example that it gives. It first takes
        back what it taught before."""
        self._replaced.delete_having(episode_id=outcome.id)
        if taught := self._rows.having(episode_id=outcome.id):
            self.take_back([row.id for row in taught], but=outcome.id)
        item = self._follow(outcome)
        # The owner has shared it, and a new grade of the same answer changes nothing about that.
        for was in (one for one in taught if not one.private and one.scope is None):
            for row in self._rows.having(episode_id=outcome.id):
                if row.output == was.output and row.input_key != was.input_key:
                    self._move(row, None, private=False)
        return self._rows.find(item) if item else None

    def take_back(self, ids: Sequence[str], *, but: str = "", relearn: bool = True) -> None:
        """Erase what episodes taught. What it had replaced returns, and the other episodes of its
        task count again, `but` for one."""
        gone = self._rows.many(ids)
        self._remove(ids)
        for row in gone:
            since = self._restore(row.input_key)
            same = self._episode_store.graded_with_task(row.input, row.kind, row.scope)
            for episode in same if relearn else ():
                if episode.id != but and episode.created_at > since:
                    self._follow(episode)

    def get(self, example_id: str) -> Example:
        return _example(self._rows.get(example_id))

    def many(self, ids: Sequence[str]) -> list[Example]:
        return [_example(row) for row in self._rows.many(ids)]

    def rows(self, ids: Sequence[str]) -> list[ExampleRow]:
        return self._rows.many(ids)

    def newest(
        self,
        *,
        kind: str | None = None,
        scope: str | None = None,
        archived: bool | None = False,
        set_aside: bool | None = False,
        limit: int | None = None,
        offset: int = 0,
    ) -> list[Example]:
        conditions = _passing(ExampleFilter(kind, scope, archived=archived, set_aside=set_aside))
        return [_example(row) for row in self._rows.newest(*conditions, limit=limit, offset=offset)]

    def matching(self, wanted: ExampleFilter) -> list[Example]:
        """The newest first."""
        rows = self._rows.newest(*_passing(wanted := wanted.checked()))
        # SQLite knows the case of no letter beyond ASCII.
        if wanted.output is not None:
            output = comparable(wanted.output)
            rows = [row for row in rows if comparable(row.output) == output]
        for word in normalise(wanted.search or "").split():
            rows = [row for row in rows if word in normalise(f"{row.input} {row.output}")]
        return list(map(_example, rows))

    def count(self) -> int:
        return self._rows.count(_IS_SHOWN, _IS_IN_USE, ~examples.c.archived)

    def kinds(self) -> list[str]:
        statement = self._rows.select(examples.c.kind).distinct().order_by(examples.c.kind)
        return [row.kind for row in self._db.rows(statement)]

    def with_output_words(self, words: Sequence[str], kind: str | None, limit: int) -> list[str]:
        """The newest whose output holds each of them. The index knows only inputs."""
        holding = [examples.c.output.icontains(word, autoescape=True) for word in words[:20]]
        rows = self._rows.newest(*holding, *matching(examples, kind=kind), limit=limit)
        return [row.id for row in rows]

    def count_for(self, kind: str, scope: str | None, since: float = 0) -> int:
        """Of those that a scope sees, archived ones too."""
        return self._rows.count(*_seen_from(kind, scope), examples.c.created_at > since)

    def pairs_for(self, kind: str, scope: str | None, limit: int) -> list[tuple[str, str]]:
        """Their inputs and outputs, the newest first."""
        seen = self._rows.select(*examples.c["input", "output"]).where(*_seen_from(kind, scope))
        ordered = seen.order_by(examples.c.id.desc()).limit(limit)
        return [(row.input, row.output) for row in self._db.rows(ordered)]

    def request_fit(self, kind: str, scope: str | None, *, anew: bool = False) -> None:
        """`anew` where examples have changed, however few have been added."""
        payload, key = {"kind": kind, "anew": anew}, f"{kind} anew" if anew else kind
        self._jobs.add(FIT_JOB, payload, key=key, scope=scope, delay=_GATHER_SECONDS)

    def nearest(self, asked: Asked, limit: int = NEIGHBOURS) -> list[Neighbour]:
        """The most similar first."""
        settings, limit = self._settings, max(limit, 2 * self._settings.max_examples)
        where = Where((asked.kind,), (None, asked.scope), (None, asked.reader.origin))
        similarity = dict(self._index.search(COLLECTION, asked.query, where, limit, asked.state))
        found = self._index.loaded(COLLECTION, list(similarity), asked.state, self._grounded)
        # A scope's or a conversation's own answer to an input hides the general one.
        own = {example.sameness[0] for example in found if example.scope or example.private}
        return [
            Neighbour(example, similarity[example.id])
            for example in found
            if example.quality
            and (example.scope or example.private or not own or example.sameness[0] not in own)
            and (example.source != "model" or settings.model_scored_examples)
        ]

    def set_archived(self, ids: Sequence[str], archived: bool) -> Patch:
        with self._db.write(self._name):
            self.revise(self._rows.many(ids), archived=archived)
        before, after = {"archived": not archived}, {"archived": archived}
        return Patch(subject="example", ids=list(ids), before=before, after=after)

    def revise(self, rows: Sequence[ExampleRow], **columns: Any) -> None:
        """`Revising` and its callers log this."""
        self._rows.update_each([row.id for row in rows], **columns)
        revised = [row._replace(**columns) for row in rows]
        for section in {row.section for row in revised}:
            theirs = [row.id for row in revised if row.section == section]
            self._index.relabel(COLLECTION, theirs, section=section)
        if rows and not columns.keys().isdisjoint({"output", "set_aside"}):
            self._pattern_store.erase_about([row.id for row in rows])
            valued = (row for row in revised if may_hold_values(row.input, row.output))
            for kind, scope in {(row.kind, row.scope) for row in valued}:
                self.request_fit(kind, scope, anew=True)

    def rewrite(self, outputs: Sequence[tuple[ExampleRow, str]]) -> None:
        """Each keeps the output that it first had, for as long as it has another."""
        changed: dict[tuple[str, str], list[ExampleRow]] = {}
        for row, output in (pair for pair in outputs if pair[0].output != pair[1]):
            changed.setdefault((row.first_output or row.output, output), []).append(row)
        for (first, output), rows in changed.items():
            self.revise(rows, output=output, first_output=None if first == output else first)

    def check(self, example_id: str, key: str, sureness: float | None) -> None:
        """Note it as a check of the answer under that key, which was guessed so surely."""
        self._rows.update(example_id, checked=key, sureness=sureness)

    def checks(self, key: str, most: int) -> list[ExampleRow]:
        """The newest first, with the output that feedback gave."""
        rows = self._rows.fetch(_CHECKS, {"space": self._name, "key": key, "most": most})
        return [_as_first(row) for row in rows if not row.set_aside]

    def uncheck(self, key: str) -> None:
        self._rows.update_having({"checked": None}, checked=key)

    def count_before(self, like: ExampleRow, output: str, most: int) -> int:
        """Of the older examples of its kind and scope that first had this output."""
        older = *_beside(like), examples.c.created_at < like.created_at, _FIRST_OUTPUT.in_([output])
        return len(self._db.rows(self._rows.select(examples.c.id).where(*older).limit(most)))

    def had_output(self, kind: str, output: str, *, before: str) -> bool:
        """Whether an example in use, older than the id `before`, first had this output."""
        older = examples.c.kind == kind, examples.c.id < before, _IS_SHOWN, _IS_IN_USE
        found = self._rows.select(examples.c.id).where(*older, _FIRST_OUTPUT.in_([output]))
        return self._db.first(found.limit(1)) is not None

    def doubted(self, like: ExampleRow, most: int) -> list[ExampleRow]:
        """The newest of its kind and scope that have lost standing."""
        return self._rows.newest(*_beside(like), examples.c.doubts.is_not(None), limit=most)

    def between(self, first: ExampleRow, last: ExampleRow, most: int) -> list[ExampleRow]:
        """Those of their kind and scope that were added from one to the other, the newest first."""
        span = examples.c.id.between(min(first.id, last.id), max(first.id, last.id))
        return self._rows.newest(*_beside(first), span, limit=most)

    def older(
        self, like: ExampleRow, moment: float, first_output: Callable[[str], bool]
    ) -> list[ExampleRow]:
        """Those of its kind and scope from before a moment whose first output passes the test."""
        outputs = self._rows.select(examples.c.id, _FIRST_OUTPUT)
        found = self._db.rows(outputs.where(*_beside(like), examples.c.created_at < moment))
        return self._rows.many(sorted(item for item, output in found if first_output(output)))

    def grounds(self, kind: str, scope: str | None) -> dict[str, tuple[Ground, ...]]:
        """What each example in use rests on."""
        ours = examples.c.kind == kind, examples.c.scope.is_not_distinct_from(scope), _IS_IN_USE
        return {one.id: one.grounds for one in self._grounded(self._rows.ids(*ours, _IS_SHOWN))}

    def revert(self, step: Patch) -> None:
        if "archived" in step["after"]:
            self.set_archived(step["ids"], not step["after"]["archived"])
        elif before := step["before"]:
            for row in self._rows.many(step["ids"]):
                self._move(row, before["scope"], private=before["private"])
                self._restore(row.input_key)

    def derived_from(self, episode_ids: Sequence[str]) -> list[str]:
        return self._rows.column("id", episode_id=episode_ids)

    def _grounded(self, ids: Sequence[str]) -> list[Example]:
        return list(map(_example, self._grounding.completed(self._rows.many(ids))))

    def _follow(self, outcome: EpisodeRow) -> str | None:
        if outcome.score is None:
            return None
        settings, place = self._settings, self._place_of(outcome)
        task, known = place.task, self._known(place)
        feedback, output = read_feedback(outcome.feedback), outcome.output
        good = good_output(feedback, output, settings.example_score)
        # What a web page talked a model into must not become an example on that model's word.
        if (
            good
            and good.source == "model"
            and (outcome.untrusted or not settings.model_scored_examples)
        ):
            good = None
        # In a conversation nothing else checks an answer, so a mistake would confirm itself.
        if outcome.conversation and outcome.score_source == SELF_RATED:
            good = None
        if good and not good.corrected and spans_turns(outcome.trace, outcome.task):
            good = None
        grader = deciding(feedback, output)
        failed = outcome.score is not None and outcome.score < settings.failure_score

        def is_refuted(example: ExampleRow | None) -> bool:
            if example is None or grader is None or not failed or not example.quality:
                return False
            outranked = SOURCES.index(grader.source) <= SOURCES.index(example.source)
            return outranked and same_output(example.output, output)

        general = _Place(task._replace(scope=None))
        if good and task.text.strip() and (is_refuted(known) or _outranks(good, known)):
            return self._put(place, good, known, self._grounding.of(outcome, good.text))
        if is_refuted(known) or (
            known is None and place.key != general.key and is_refuted(self._known(general))
        ):
            # One of no quality takes its place, or hides the general one, which may be right
            # elsewhere. It goes when this grade does.
            item = self._put(place, GoodOutput("", 0, "model", corrected=False), known)
            if known is not None:
                self._index.remove(COLLECTION, [item])
        return None

    def erase(self, ids: Sequence[str]) -> None:
        """For good, with all that they had replaced."""
        self._replaced.delete_having(input_key=self._rows.column("input_key", id=ids))
        self._remove(ids)

    def erase_replaced(self, episode_ids: Sequence[str]) -> list[str]:
        """Returns the ids that they had, under which prompts have quoted them."""
        rows = self._replaced.having(episode_id=episode_ids)
        self._replaced.delete([row.id for row in rows])
        return [row.example["id"] for row in rows]

    def _remove(self, ids: Sequence[str]) -> None:
        self._rows.delete(ids)
        self._index.remove(COLLECTION, ids)
        self._pattern_store.erase_about(ids)

    def _place_of(self, episode: EpisodeRow) -> _Place:
        if episode.scope is not None:
            return _Place(Task.of(episode))
        private = rests_on_tools(episode) or self._chain.has_a_past(episode.id)
        return _Place(Task.of(episode), origin_of_row(episode), private)

    def _known(self, place: _Place) -> ExampleRow | None:
        return self._rows.one(input_key=place.key)

    def _put(
        self,
        place: _Place,
        good: GoodOutput,
        known: ExampleRow | None,
        grounds: Sequence[Ground] | None = None,
    ) -> str:
        task = place.task
        values: dict[str, Any] = {
            "input": task.text,
            "output": without_guidance(good.text),
            "quality": good.quality * (_MODEL_SCORED_QUALITY if good.source == "model" else 1),
            "source": good.source,
            "corrected": good.corrected,
            "archived": False,
            "episode_id": task.episode_id,
            "given_steps": None,
            "origin": place.origin,
            "private": place.private,
            **dict.fromkeys(_REVISIONS),
            "grounds": grounds,
        }
        if known is None:
            item = self._rows.add(kind=task.kind, scope=task.scope, input_key=place.key, **values)
        else:
            is_given = known.episode_id is None and not known.set_aside
            if is_given and known.output == values["output"]:
                return str(known.id)  # given outright, so it must not go with this episode
            if (known.input, known.output) != (task.text, values["output"]):
                self._keep_replaced(known)
            self._pattern_store.erase_about([known.id])
            self._rows.update(item := known.id, created_at=time.time(), **values)
        section = place.origin if place.private else None
        self._index.put([replace(task.entry(COLLECTION, item), section=section)])
        if not place.private and may_hold_values(task.text, good.text):
            self.request_fit(task.kind, task.scope)
        return item

    def _keep_replaced(self, row: ExampleRow) -> None:
        held = {"scope": row.scope, "episode_id": row.episode_id, "input_key": row.input_key}
        self._replaced.add(example=row._replace(space="")._asdict(), **held)

    def _restore(self, key: str) -> float:
        """The last example that was replaced at a place that is now free. Returns its time."""
        for kept in self._replaced.newest(replaced_examples.c.input_key == key, limit=1):
            self._replaced.delete([kept.id])
            row = ExampleRow(**dict.fromkeys(ExampleRow._fields) | kept.example)
            row = row._replace(id=new_id()) if self._rows.find(row.id) else row
            self._rows.add(**row._asdict())
            self._put_in_index(row)
            return row.created_at
        return 0.0

    def _move(self, row: ExampleRow, scope: str | None, *, private: bool) -> None:
        """To another audience, in place of the example that this has for the task."""
        task = Task(row.input, row.kind, scope, None, None, None)
        key = _Place(task, row.origin, private).key
        if (there := self._rows.one(input_key=key)) is not None:
            self._keep_replaced(there)
            self._remove([there.id])
        self._pattern_store.erase_about([row.id])
        self._rows.update(row.id, scope=scope, private=private, input_key=key)
        self._put_in_index(self._rows.get(row.id))

    def _put_in_index(self, row: ExampleRow) -> None:
        task = Task(row.input, row.kind, row.scope, row.episode_id, None, None)
        self._index.put([replace(task.entry(COLLECTION, row.id), section=row.section)])
        self.request_fit(row.kind, row.scope)


def _passing(wanted: ExampleFilter) -> list[Condition]:
    """All of the filter but its words and its output."""
    created = examples.c.created_at
    same = matching(examples, kind=wanted.kind, scope=wanted.scope, archived=wanted.archived)
    same += [] if wanted.set_aside is None else [~_IS_IN_USE if wanted.set_aside else _IS_IN_USE]
    same += [created >= wanted.since.timestamp()] if wanted.since else []
    same += [created < wanted.before.timestamp()] if wanted.before else []
    return [_IS_SHOWN, *same]


def _seen_from(kind: str, scope: str | None) -> list[Condition]:
    """A model's word alone is not enough to be fitted on."""
    in_scope = examples.c.scope.is_(None) | examples.c.scope.is_not_distinct_from(scope)
    is_open = examples.c.private.is_not(True)
    is_sound = _IS_SHOWN & _IS_IN_USE & (examples.c.source != "model")
    return [examples.c.kind == kind, in_scope, is_open, is_sound]


def _beside(row: ExampleRow) -> list[Condition]:
    in_scope = examples.c.scope.is_not_distinct_from(row.scope)
    return [examples.c.kind == row.kind, in_scope, _IS_SHOWN, _IS_IN_USE]


def _as_first(row: ExampleRow) -> ExampleRow:
    return row._replace(output=row.first_output) if row.first_output else row


def _outranks(good: GoodOutput, known: ExampleRow | None) -> bool:
    """Among equals the newer wins. A good score never displaces the same source's correction."""
    if known is None or known.set_aside or known.first_output:
        return True
    standing = (-SOURCES.index(known.source), known.corrected)
    return (-SOURCES.index(good.source), good.corrected) >= standing


def _example(row: ExampleRow) -> Example:
    return Example(
        row.id,
        row.input,
        row.output,
        row.kind,
        row.scope,
        row.quality * _LEFT_BY_A_DOUBT ** len(row.doubts or ()),
        row.source,
        row.episode_id,
        row.archived,
        moment(row.created_at),
        row.given_steps,
        row.origin,
        bool(row.private),
        bool(row.set_aside),
        row.first_output,
        tuple(Ground(*one) for one in row.grounds or ()),
    )
