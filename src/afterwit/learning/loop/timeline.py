"""A run as a person reads it: all that was said and called, with each lesson at its place."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Literal

from afterwit.learning.episodes.chain import Chain
from afterwit.learning.episodes.episode_store import EpisodeStore
from afterwit.learning.episodes.marks import without_guidance
from afterwit.learning.episodes.messages import as_text, plain_messages
from afterwit.learning.episodes.rows import EpisodeRow
from afterwit.learning.episodes.runs import Runs
from afterwit.learning.episodes.steps import Step, steps_in, steps_of, transcript
from afterwit.learning.guidance.lessons.firings import FiringLog
from afterwit.learning.guidance.lessons.table import Lessons
from afterwit.learning.service import Service
from afterwit.models.chat import Message

Then = Literal["repeated", "changed", "called", "answered", "nothing"]
_LATEST_FIRINGS = 100


@dataclass(frozen=True)
class Shown:
    id: str
    text: str
    applied: bool
    """Otherwise it was withheld for its trial."""
    moment: str = "opening"


@dataclass(frozen=True)
class RunMoment:
    """A message, a call, or the `end` of a stored turn."""

    role: str
    text: str = ""
    """Of a call, its arguments as JSON."""
    episode_id: str | None = None
    """None for what came before the first turn that is stored."""
    call: Step | None = None
    step: int | None = None
    """The call's place among its episode's steps."""
    lessons: list[Shown] = field(default_factory=list)
    score: float | None = None
    unanswered: bool = False


@dataclass(frozen=True)
class Sequel:
    """What the agent did next, so many times, where a trigger fired."""

    applied: bool
    then: Then
    tool: str | None
    count: int
    episode_id: str
    """The latest."""


class Timelines(Service):
    _runs: Runs
    _chain: Chain
    _episode_store: EpisodeStore
    _lessons: Lessons
    _firing_log: FiringLog

    def of(self, row: EpisodeRow) -> list[RunMoment]:
        run = self._runs.of(row)
        turns, by_turn = run.turns, run.by_turn
        if steps_in(run.opening) and not any(turn.trace for turn in turns[:-1]):
            # The caller kept the earlier turns' calls in its history, which has them in order.
            turns, by_turn = turns[-1:], by_turn[-1:]
        opening = plain_messages(self._chain.history(turns[0]))
        system = turns[0].request["system"]
        moments = [RunMoment("system", system)] if system else []
        moments += _moments(opening, None)
        told: set[tuple[str, bool]] = set()
        for turn, messages in zip(turns, by_turn, strict=True):
            moments += self._with_lessons(turn, list(_moments(messages, turn.id)), told)
            unanswered = not (turn.output or "").strip()
            moments.append(RunMoment("end", "", turn.id, score=turn.score, unanswered=unanswered))
        return moments

    def sequels(self, lesson_id: str) -> list[Sequel]:
        """Of its latest firings, the commonest first."""
        latest = self._firing_log.latest(lesson_id, _LATEST_FIRINGS)
        rows = {row.id: row for row in self._episode_store.many([*{one[0] for one in latest}])}
        counts, last = Counter[tuple[bool, Then, str | None]](), {}
        for episode_id, firing in reversed(latest):
            if (row := rows.get(episode_id)) is not None:
                key = firing.applied, *_what_followed(row, firing.step)
                counts[key] += 1
                last[key] = episode_id
        return [Sequel(*key, count, last[key]) for key, count in counts.most_common()]

    def _with_lessons(
        self, turn: EpisodeRow, moments: list[RunMoment], told: set[tuple[str, bool]]
    ) -> list[RunMoment]:
        """One in the opening prompt is `told` once, at the first turn that has it."""
        firings = self._firing_log.of([turn.id]).get(turn.id, [])
        drawn = [(item, True) for item in turn.recalled["lessons"]]
        drawn += [(item, False) for item in turn.recalled["withheld"]]
        ids = [*(item for item, _ in drawn), *(one.lesson_id for one in firings)]
        texts = {one.id: one.text for one in self._lessons.rows(list(dict.fromkeys(ids)))}
        first = [
            Shown(item, texts[item], applied)
            for item, applied in drawn
            if item in texts and (item, applied) not in told
        ]
        told.update(drawn)
        fired = [
            [
                Shown(one.lesson_id, texts[one.lesson_id], one.applied, one.moment)
                for one in firings
                if one.step == moment.step and one.lesson_id in texts
            ]
            for moment in moments[1:]
        ]
        return [replace(m, lessons=own) for m, own in zip(moments, [first, *fired], strict=False)]


def _moments(messages: Sequence[Message], episode_id: str | None) -> Iterator[RunMoment]:
    steps, called = list(enumerate(steps_in(messages))), iter(steps_in(messages, only_called=True))

    def calls_up_to(last: Step | None) -> Iterator[RunMoment]:
        """A result whose call is missing comes along."""
        while steps:
            at, step = steps.pop(0)
            place = None if episode_id is None else at
            yield RunMoment("call", as_text(step.arguments), episode_id, step, place)
            if step == last:
                return

    for message in messages:
        if message["role"] != "tool" and (text := without_guidance(message["content"] or "")):
            yield RunMoment(message["role"], text, episode_id)
        for _ in message.get("tool_calls", ()):
            yield from calls_up_to(next(called))
    yield from calls_up_to(None)


def _what_followed(row: EpisodeRow, at: int) -> tuple[Then, str | None]:
    moments = list(_moments(transcript(row.trace, row.task), row.id))
    steps = steps_of(row.trace, row.task)
    later = next((moments[n + 1 :] for n, one in enumerate(moments) if one.step == at), [])
    # Words that only lead in a call are no answer.
    following = next((one for one in later if one.role != "assistant"), None)
    if following is None or following.call is None:
        return ("answered" if later or row.output else "nothing"), None
    if following.call.name != steps[at].name:
        return "called", following.call.name
    return ("repeated" if following.call.arguments == steps[at].arguments else "changed"), None
