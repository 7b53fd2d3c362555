"""A recorded decision of an agent, asked again: only the next call is made up, and none is run."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from itertools import groupby
from typing import Any

from afterwit.learning.episodes.layout import system_apart
from afterwit.learning.episodes.messages import plain_messages
from afterwit.learning.episodes.steps import Step, arguments_of, steps_in
from afterwit.learning.guidance.lessons.records import LessonRow
from afterwit.learning.guidance.lessons.triggers import (
    Call,
    Moment,
    Past,
    advice_text,
)
from afterwit.learning.loop.calls import UNGUIDED
from afterwit.learning.loop.episodes import Episode
from afterwit.models.chat import Message
from afterwit.text.values import comparable, leaves, structure

_FREE_TEXT_WORDS = 6
_ASKING = """\
Your tools: {tools}
Reply with only your next call, as JSON: {{"name": "...", "arguments": {{...}}}}"""


@dataclass(frozen=True)
class Decision:
    system: str
    tools: list[Any]
    messages: list[Message]
    """Plain ones, up to the call."""
    right: list[Step]
    """Of several calls that were made at once, any."""
    run: Sequence[Step]
    """All the recorded steps, which are the same for the decisions of one conversation."""

    @property
    def turn(self) -> int:
        """The place of the user's last message."""
        return max(at for at, one in enumerate(self.messages) if one["role"] == "user")

    @property
    def task(self) -> str:
        return str(self.messages[self.turn]["content"])

    @property
    def expected(self) -> str:
        calls = [{"name": step.name, "arguments": step.arguments} for step in self.right]
        return json.dumps(calls[0] if len(calls) == 1 else calls, ensure_ascii=False)


def decisions_in(
    messages: list[Message],
    system: str,
    tools: list[Any] | None,
    *,
    is_good: bool,
    correction: str | None,
) -> Iterator[Decision]:
    """Those whose right call is known: the one that a correction gives, or each that worked in a
    good run. A correction with no `step` is for the last call."""
    steps, corrected = steps_in(messages, only_called=True), calls_in(correction or "")
    given = structure(correction)
    place = given.get("step") if isinstance(given, dict) else None
    place = place if isinstance(place, int) else max(len(steps) - 1, 0)
    offered = tools or [{"name": name} for name in dict.fromkeys(o.name for o in steps + corrected)]
    done = 0
    for at, message in enumerate(messages):
        own = steps[done : done + len(message.get("tool_calls", ()))]
        if corrected:
            is_last = message["role"] == "assistant" and at == len(messages) - 1
            right = corrected * (place < done + len(own) if own else is_last and place >= done)
        else:
            right = [step for step in own if is_good and not (step.failed or step.held)]
        if right and any(one["role"] == "user" and one["content"] for one in messages[:at]):
            yield Decision(system, offered, messages[:at], right, steps)
            if corrected:
                return
        done += len(own)


def calls_in(output: str) -> list[Step]:
    """A call, a list of them, or a chat API's message that holds them."""
    found = structure(output) or structure(output[output.find("{") : output.rfind("}") + 1])
    calls = []
    for one in found if isinstance(found, list) else [found]:
        if not isinstance(one, dict):
            continue
        message = one if "role" in one else {"role": "assistant", "tool_calls": [one]}
        has_arguments = not {"role", "function", "arguments", "args", "input"}.isdisjoint(one)
        calls += steps_in(plain_messages([message]), only_called=True) * has_arguments
    return calls


def same_call(output: str, expected: str) -> bool:
    """By the tool and its arguments. Free text, such as a summary, may differ."""
    made = calls_in(output)[:1]
    return any(_agrees(call, right) for call in made for right in calls_in(expected))


@dataclass(frozen=True)
class Asking:
    """A decision under some lessons, as an agent would meet it."""

    decision: Decision
    lessons: Sequence[LessonRow]
    as_text: bool
    """For a model that is given no tools. An agent of the user's gets the messages as they are."""

    def episode(self, opening: Episode) -> Episode:
        """From one for the decision's task."""
        system, decision = system_apart(opening.messages)[0], self.decision
        messages, steps = [], steps_in(decision.messages)
        results = iter(at for at, step in enumerate(steps) if step.result is not None)
        for message in decision.messages:
            at = next(results, None) if message["role"] == "tool" else None
            advice = "" if at is None else self._advice("after", steps[at], steps[:at])
            content = f"{message['content']}\n\n{advice}" if advice else message["content"]
            messages.append(message | {"content": content})
        if self.as_text:
            system += "\n\n" + _ASKING.format(tools=json.dumps(decision.tools, ensure_ascii=False))
        return replace(
            opening,
            messages=[{"role": "system", "content": system.strip()}, *self._shown(messages)],
            known_answer=None,
            best_guess=None,
            details={UNGUIDED: True, "tools": decision.tools},
        )

    def once_held(self, episode: Episode, output: str) -> Episode | None:
        """What the agent reads next, if a lesson holds the call that it made."""
        for call in calls_in(output)[:1]:
            if text := self._advice("before", call, steps_in(self.decision.messages)):
                made = {"name": call.name, "arguments": json.dumps(call.arguments)}
                calls = [{"id": "held", "type": "function", "function": made}]
                held: list[Message] = [
                    {"role": "assistant", "content": "", "tool_calls": calls},
                    {"role": "tool", "tool_call_id": "held", "name": call.name, "content": text},
                ]
                return replace(episode, messages=[*episode.messages, *self._shown(held)])
        return None

    def _advice(self, moment: Moment, step: Step, earlier: Sequence[Step]) -> str:
        call = Call(moment, step, Past(lambda: earlier), datetime.now(UTC))
        due = [lesson for lesson in self.lessons if lesson.trigger.verdict(call)[0]]
        blocked = any(lesson.blocks for lesson in due)
        return advice_text(moment, [lesson.text for lesson in due], blocked=blocked)

    def _shown(self, messages: list[Message]) -> list[Message]:
        if not self.as_text:
            return messages
        turns = groupby(messages, key=lambda one: one["role"] == "assistant")
        return [
            {"role": "assistant" if is_own else "user", "content": "\n".join(map(_text, same))}
            for is_own, same in turns
        ]


def _text(message: Message) -> str:
    if message["role"] == "tool":
        return f"Result of {message['name'] or 'the call'}: {message['content']}"
    calls = [
        json.dumps(
            {
                "name": one["function"]["name"],
                "arguments": arguments_of(one["function"]["arguments"]),
            },
            ensure_ascii=False,
        )
        for one in message.get("tool_calls", ())
    ]
    return "\n".join(filter(None, [message["content"], *calls]))


def _agrees(call: Step, right: Step) -> bool:
    given, wanted = dict(leaves(call.arguments)), dict(leaves(right.arguments))
    return (call.name, given.keys()) == (right.name, wanted.keys()) and all(
        given[path] == value
        or comparable(str(given[path])) == comparable(str(value))
        or len(str(value).split()) > _FREE_TEXT_WORDS
        for path, value in wanted.items()
    )
