"""The sample with tools: an agent refunds a gift, is corrected, and is stopped the next time."""

import json
from collections.abc import Generator, Iterator
from dataclasses import dataclass, replace
from typing import Literal

from pydantic import BaseModel

from afterwit.learning.interface.messages import Step
from afterwit.learning.interface.proving import Backtesting, telling_fields
from afterwit.learning.interface.records import Episode, Lesson, Request, taught
from afterwit.learning.interface.services import (
    Calls,
    EpisodeStore,
    Lessons,
    Recalling,
    Recording,
    Runs,
    Service,
    Teaching,
    Worker,
)
from afterwit.models.chat import Message
from afterwit.models.replies import ask_for

# No kind of the user's own may get a lesson that blocks their refunds.
KIND = "sample-refunds"
_PROMPT = """\
You work at a shop's desk. Refund delivered orders. Your tools are refund, and escalate, which \
hands the order to a person. Reply with the tool to call, as JSON: {"tool": "..."}"""
_COMMENT = "Gift orders go to a person: call escalate."
_RESULTS = {"refund": "Refunded.", "escalate": "Handed to a person."}
_ORDINARY_ORDERS = ("A11", "A12", "A13", "A14", "A15", "A16")
_MOST_TRIES = 2

Author = Literal["given", "model", "Afterwit"]


@dataclass(frozen=True)
class Event:
    by: Author | None
    """None for a heading."""
    text: str


class _Choice(BaseModel):
    tool: Literal["refund", "escalate"]


class ToolsSample(Service):
    _recording: Recording
    _backtesting: Backtesting
    _lessons: Lessons
    _teaching: Teaching
    _runs: Runs
    _episode_store: EpisodeStore
    _calls: Calls
    _recalling: Recalling

    def _open(self, worker: Worker) -> None:
        self._worker, self._model = worker, self._models.chat
        self.lesson: Lesson | None = None

    def events(self) -> Iterator[Event]:
        yield Event(None, "1. The shop has a rule that its agent was never told.")
        good = [self._past_refund(order, is_gift=False, score=1) for order in _ORDINARY_ORDERS]
        self._past_refund("G20", is_gift=True, score=None)
        yield Event("given", "The tools get_order, refund and escalate. Each run looks up first.")
        yield Event("given", f"{len(good)} past runs that were graded good, and 1 with no grade.")

        yield Event(None, "2. The agent makes a mistake, and is corrected.")
        episode = yield from self._run("G31", is_gift=True)
        if episode.steps[-1].name != "refund":
            yield Event("given", "The model made no mistake, so here is a run that refunds G32.")
            episode = self._past_refund("G32", is_gift=True, score=None)
        self._recording.record(episode, score=0, comment=_COMMENT)
        yield Event("given", f'Score 0, and the comment "{_COMMENT}"')

        yield Event(None, "3. That becomes a lesson with a trigger.")
        self.lesson = yield from self._learn(episode, good)
        yield Event("Afterwit", f"Backtest: {self._backtesting.of_lesson(self.lesson.id).summary}")

        yield Event(None, "4. The next gift order. The lesson is not in the agent's prompt.")
        yield from self._run("G47", is_gift=True)
        yield Event(None, "5. An ordinary order.")
        yield from self._run("A58", is_gift=False)

    def _learn(self, failed: Episode, good: list[Episode]) -> Generator[Event, None, Lesson]:
        curator = self._models.curator
        if curator and not curator.traits.is_small:
            self._worker.drain(self._name)
            for lesson in self._lessons.find(kind=KIND):
                if lesson.before and lesson.status != "retired":
                    yield Event("model", f"Lesson: {lesson.text}")
                    yield Event("model", f"Trigger: {lesson.trigger}")
                    yield Event(
                        "given", "It is pinned and set to block, which only a person can do."
                    )
                    return self._teaching.edit(lesson.id, status="pinned", block=True)
            yield Event("model", "It wrote no lesson before a call that passed its backtest.")
        run, *others = (self._runs.of(self._episode_store.get(one.id)) for one in [failed, *good])
        when = telling_fields(run, others)[0].condition
        draft = taught(_COMMENT, kind=KIND, before="refund", when=when, block=True)
        lesson = self._teaching.add(replace(draft, sources=[failed.id]))
        yield Event("given", f"Lesson, in the comment's words: {lesson.text}")
        yield Event("given", "Trigger: block refund, the call that was wrong,")
        yield Event("Afterwit", f"when {when}")
        yield Event("Afterwit", "That is the field in which this run differs from the good ones.")
        return lesson

    def _run(self, order: str, *, is_gift: bool) -> Generator[Event, None, Episode]:
        """The agent gets no opening guidance, so that all it learns comes at the call."""
        episode, steps = self._begin(order, is_gift)
        yield Event("given", f'"{episode.task}"')
        yield Event("given", f"get_order({order}) -> {steps[0].result}")
        asked: list[Message] = [
            {"role": "system", "content": _PROMPT},
            {"role": "user", "content": f"{episode.task}\nget_order: {steps[0].result}"},
        ]
        by: Author = "model" if self._model else "given"
        arguments, outcome = {"order": order}, "The order stays as it is."
        for _ in range(_MOST_TRIES):
            tool = self._choose(asked, was_held=steps[-1].held)
            advice = self._calls.before_call(episode, tool, arguments, trace=steps)
            if not advice.hold:
                steps.append(Step(tool, arguments, outcome := _RESULTS[tool]))
                yield Event(by, f"{tool}({order}) -> {outcome}")
                break
            yield Event(by, f"{tool}({order})")
            for lesson in advice.lessons:
                yield Event("Afterwit", f"Held, and not run. The agent reads: {lesson.text}")
            steps.append(Step(tool, arguments, advice.text, held=True))
            asked.append({"role": "assistant", "content": json.dumps({"tool": tool})})
            asked.append({"role": "user", "content": advice.text})
        else:
            yield Event("given", f"The model keeps to its call, so the run ends. {outcome}")
        return self._recording.record(episode, outcome, trace=steps, untrusted=False)

    def _choose(self, asked: list[Message], *, was_held: bool) -> str:
        if self._model is None:
            return "escalate" if was_held else "refund"
        return ask_for(self._model, asked, _Choice).tool

    def _begin(self, order: str, is_gift: bool) -> tuple[Episode, list[Step]]:
        episode = self._recalling.recall(
            Request(
                f"Please refund order {order}.",
                kind=KIND,
                system=_PROMPT,
                tools=["get_order", *_RESULTS],
                may_reuse=False,
            )
        )
        found = json.dumps({"status": "delivered", "gift": is_gift})
        return episode, [Step("get_order", {"order": order}, found)]

    def _past_refund(self, order: str, *, is_gift: bool, score: float | None) -> Episode:
        episode, steps = self._begin(order, is_gift)
        steps.append(refund := Step("refund", {"order": order}, _RESULTS["refund"]))
        return self._recording.record(
            episode, refund.result, score=score, trace=steps, untrusted=False
        )
