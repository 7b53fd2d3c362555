"""Whole conversations as the curator reads them, in as much detail as its context has room for."""

import json
from bisect import bisect_right
from collections.abc import Iterator, Mapping, Sequence
from itertools import groupby
from typing import Any, NamedTuple

from afterwit.learning.episodes.grades import read_feedback
from afterwit.learning.episodes.marks import without_guidance
from afterwit.learning.episodes.rows import EpisodeRow
from afterwit.learning.episodes.runs import Run
from afterwit.learning.episodes.steps import Step, steps_in
from afterwit.learning.episodes.tools.abridging import abridged, fitted
from afterwit.learning.episodes.tools.error_quotes import error_line
from afterwit.learning.guidance.prompts import BUILT_IN_PROMPT
from afterwit.learning.improve.telling_fields import RunField
from afterwit.models.chat import Message
from afterwit.text.language.stop_words import IN_BOOKS
from afterwit.text.tokens import clip, estimate_tokens, one_line, terms
from afterwit.text.values import compare_fields

_WHOLE = 1_000_000
_GLIMPSE = 150
"""Tokens of what is there only for orientation, such as a turn's small talk."""
_WANTED_LEVEL = 60
"""A batch gets smaller rather than have a part of weight 1 cut below so many tokens."""
_SPEAKERS = {"user": "User", "assistant": "Agent"}


class CuratedCase(NamedTuple):
    episode: EpisodeRow
    """The turn whose feedback is new."""
    run: Run
    success: Run | None = None
    """A similar task that went well."""
    telling: Sequence[RunField] = ()
    """Those of the run that no similar good one has."""


class _Part(NamedTuple):
    """`label` is always shown. `text` gets between `least` and `most` tokens, by its `weight`."""

    label: str
    text: str = ""
    least: int = 0
    most: int = _WHOLE
    weight: int = 1
    cues: Mapping[str, float] | None = None
    """For a result or arguments, which are cut by their structure."""

    def within(self, tokens: int) -> str:
        if not tokens:
            return self.label + "…" * bool(self.text)
        cues = self.cues
        text = fitted(self.text, tokens) if cues is None else abridged(self.text, tokens, cues)
        return self.label + text


class Material:
    def __init__(self, cases: Sequence[CuratedCase], *, setting: bool = True) -> None:
        """The `setting` is the system prompt and the tools."""
        self._parts: list[_Part] = []
        said: set[Any] = set()
        for number, case in enumerate(cases, 1):
            self._parts += [one for one in _setting(case.run) if setting and one not in said]
            said.update(_setting(case.run))
            self._parts.append(_Part(f"\n\nEpisode {number}"))
            cues = _cues(case.run)
            self._parts += _conversation(case.run, cues)
            if case.success is not None and case.success.turns[0].id not in said:
                said.add(case.success.turns[0].id)
                self._parts += _success(case.success, cues)
            if case.telling:
                label = "\nThese hold in this episode, and in no similar good run: "
                conditions = " | ".join(one.condition for one in case.telling)
                self._parts.append(_Part(label, conditions, 0, _WHOLE, 4))
        self._sizes = [
            min(estimate_tokens(one.text[: 8 * one.most]), one.most) for one in self._parts
        ]
        self._labels = sum(estimate_tokens(one.label) for one in self._parts)

    @property
    def wanted_tokens(self) -> int:
        """With the policy, every turn and call, and the main fields of each result."""
        return self._labels + sum(self._shares(_WANTED_LEVEL))

    def text(self, tokens: int) -> str:
        """Short parts leave their room to the long ones."""
        room = tokens - self._labels
        level = bisect_right(range(1, tokens), room, key=lambda level: sum(self._shares(level)))
        shares = self._shares(level)
        is_tight = (least := sum(shares)) > room
        if is_tight and least:
            shares = [share * max(room, tokens // 2) // least for share in shares]
        lines = [part.within(share) for part, share in zip(self._parts, shares, strict=True)]
        return "".join(self._within(lines, tokens) if is_tight else lines).strip()

    def _shares(self, level: int) -> list[int]:
        sized = zip(self._parts, self._sizes, strict=True)
        return [min(size, max(part.least, level * part.weight)) for part, size in sized]

    def _within(self, lines: list[str], tokens: int) -> list[str]:
        """Where not even the names of all calls fit, the earliest that worked give way."""
        excess, kept = sum(map(estimate_tokens, lines)) - tokens, list[str]()
        for part, line in zip(self._parts, lines, strict=True):
            if excess <= 0 or part.least:
                kept.append(line)
            else:
                excess -= estimate_tokens(line)
                kept += [] if kept[-1:] == ["\n…"] else ["\n…"]
        return kept


def comments_on(episode: EpisodeRow) -> str:
    return " ".join(text for entry in read_feedback(episode.feedback) for text in entry.comments)


def _cues(run: Run) -> dict[str, float]:
    """A field may have decided if the policy speaks of it, a call used it, or feedback names it."""
    used = " ".join(json.dumps(step.arguments, ensure_ascii=False)[:500] for step in run.steps)
    told = " ".join(f"{comments_on(turn)} {turn.correction or ''}" for turn in run.turns)
    return {
        term: weight
        for text, weight in ((run.system, 1.0), (used, 1.5), (told, 4.0))
        for term in set(terms(text[:50_000].replace("_", " "))) - IN_BOOKS
    }


def _setting(run: Run) -> Iterator[_Part]:
    if run.system not in {"", BUILT_IN_PROMPT}:
        yield _Part("\n\nThe agent's system prompt: ", run.system, 40, _WHOLE, 50)
    if run.tools:
        yield _Part("\n\nIts tools: ", "; ".join(map(_tool, run.tools)), 20, _WHOLE, 15)


def _tool(tool: Mapping[str, Any]) -> str:
    fields = tool.get("parameters", {}).get("properties")
    about = clip(one_line(tool.get("description", "")), 160)
    return (
        f"{tool['name']}({', '.join(fields if isinstance(fields, dict) else ())}) {about}".strip()
    )


def _conversation(run: Run, cues: Mapping[str, float]) -> Iterator[_Part]:
    yield from _events(run.opening, cues)
    for turn, messages in zip(run.turns, run.by_turn, strict=True):
        is_told = bool(turn.feedback) or len(run.turns) == 1
        label = "\nTask: " if turn is run.turns[0] else "\nUser: "
        yield _Part(label, messages[0]["content"], 60 * is_told, _WHOLE, 2)
        has_answer = messages[-1] == {"role": "assistant", "content": turn.output}
        work = messages[1 : len(messages) - has_answer]
        if turn.trace and not work:
            trace = without_guidance(json.dumps(turn.trace, ensure_ascii=False))
            yield _Part("\nTools: ", trace, 60)
        yield from _events(work, cues)
        yield from _outcome(turn, is_told)


def _outcome(row: EpisodeRow, is_told: bool) -> Iterator[_Part]:
    comments = comments_on(row)
    fields = compare_fields(row.output or "", row.correction or "")[1]
    for name, text, least in (
        ("Output", row.output, 40 * is_told),
        ("Score", None if row.score is None or row.correction else f"{row.score:.2g}", 5),
        ("Correction", row.correction, 120),
        ("Fields", None if "fields: " in comments else fields, 60),
        ("Comment", comments, 120),
    ):
        if text:
            yield _Part(f"\n{name}: ", without_guidance(text), least, _WHOLE, 1 + is_told)


def _success(run: Run, cues: Mapping[str, float]) -> Iterator[_Part]:
    task = without_guidance(run.turns[0].task)
    yield _Part("\nA similar task that succeeded: ", task, 30, _GLIMPSE)
    for step, repeats in groupby(run.steps):
        yield from _call(step, len(list(repeats)), cues, weight=1)


def _events(messages: Sequence[Message], cues: Mapping[str, float]) -> Iterator[_Part]:
    steps = steps_in(messages)
    events: list[Step | Message] = []
    for message in messages:
        calls = len(message.get("tool_calls", ()))
        events += [message] * bool(message["role"] in _SPEAKERS and message["content"])
        events += steps[:calls]
        del steps[:calls]
    for event, repeats in groupby([*events, *steps]):
        if isinstance(event, Step):
            yield from _call(event, len(list(repeats)), cues, weight=3)
        else:
            label = f"\n{_SPEAKERS[event['role']]}: "
            yield _Part(label, without_guidance(event["content"]), 0, _GLIMPSE)


def _call(step: Step, times: int, cues: Mapping[str, float], *, weight: int) -> Iterator[_Part]:
    label = f"\nCall: {clip(one_line(step.name), 80)}{f' ({times} times)' * (times > 1)} "
    arguments = json.dumps(step.arguments, ensure_ascii=False)
    result = without_guidance(step.result or "")
    yield _Part(label, arguments, 10 * step.failed, 3 * _GLIMPSE, weight, cues)
    if step.held:
        yield _Part(" (held by a lesson, and not run)")
    elif step.failed:
        # The point of a traceback is at its end, where shortening would cut it off.
        gist = error_line(result)
        text = result if gist in one_line(result[:400]) else f"{gist} | {result}"
        yield _Part(" FAILED: ", text, 60, 3 * _GLIMPSE)
    elif result:
        yield _Part(" -> ", result, 0, weight * 2 * _GLIMPSE, weight, cues)
