"""The lessons for one call of a tool: before it runs, and after."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from typing import Any

from afterwit import inputs
from afterwit.errors import InputError
from afterwit.learning.episodes import messages
from afterwit.learning.episodes.episode_store import EpisodeStore
from afterwit.learning.episodes.layout import Allowance
from afterwit.learning.episodes.rows import EpisodeRow
from afterwit.learning.episodes.runs import Runs
from afterwit.learning.episodes.steps import Step, arguments_of, as_read, steps_of
from afterwit.learning.evidence.trials import Toss, Trials, unit_of
from afterwit.learning.guidance.examples.next_call import WAYS, next_call, with_next_call
from afterwit.learning.guidance.lessons.choosing import LessonGuidance
from afterwit.learning.guidance.lessons.firings import Firing, FiringLog
from afterwit.learning.guidance.lessons.records import LessonRow
from afterwit.learning.guidance.lessons.table import ACTIVE, Lesson, Lessons, lesson_from
from afterwit.learning.guidance.lessons.triggers import (
    Call,
    ConditionError,
    Moment,
    Past,
    advice_text,
)
from afterwit.learning.loop.episodes import Episode
from afterwit.learning.service import Service
from afterwit.models.chat import Message
from afterwit.store.ids import digest
from afterwit.text.values import canonical

UNGUIDED = "unguided"
"""In the details of an episode that stands for no learning."""
# An agent that words its arguments anew each time must get through in the end.
_MOST_HOLDS = 8


@dataclass(frozen=True)
class Advice:
    """What the lessons say about one call."""

    hold: bool = False
    """Do not run the call. Give the agent `text` as its result."""
    text: str = ""
    """After a call, append it to the result. Empty where there is nothing to say."""
    lessons: list[Lesson] = field(default_factory=list)
    next_call: str | None = None
    """Once a run has stumbled: the tool that good runs called next. The `text` names it too."""


class Calls(Service):
    _lessons: Lessons
    _guidance: LessonGuidance
    _firing_log: FiringLog
    _trials: Trials
    _episode_store: EpisodeStore
    _runs: Runs

    def before_call(
        self,
        episode: Episode | str,
        name: str,
        arguments: Any = None,
        *,
        trace: Any = None,
        is_retry: bool = False,
    ) -> Advice:
        """`is_retry` says that the last answer was lost, rather than the call made again."""
        step = Step(inputs.name(name, "tool's name"), _arguments(arguments))
        return self._advise(self._known(episode), "before", step, trace, is_retry)

    def after_call(self, episode: Episode | str, step: Step, *, trace: Any = None) -> Advice:
        if not isinstance(step, Step):
            raise InputError(f"Give the call as a Step, not as {type(step).__name__}.")
        step = as_read(
            Step(
                inputs.name(step.name, "tool's name"),
                _arguments(step.arguments),
                step.result,
                step.failed,
                step.held,
            )
        )
        step = replace(step, failed=step.failed or fails(step, self._settings.failed_when))
        if step.held:
            return Advice()
        advice = self._advise(known := self._known(episode), "after", step, trace, False)
        if WAYS not in known.details or UNGUIDED in known.details:
            return advice
        own = [*_steps_before(step, "after", trace, known.task), step]
        earlier = Past(lambda: self._earlier_steps(known))
        tool = next_call(known.details, lambda: earlier.steps, own)
        if tool is None or self._is_turned(known, [*earlier.steps, *own]):
            return advice
        return replace(advice, text=with_next_call(advice.text, tool), next_call=tool)

    def _known(self, episode: Episode | str) -> Episode | EpisodeRow:
        if not isinstance(episode, Episode | str):
            raise InputError(
                f"Give an episode from recall, or its id; not {type(episode).__name__}."
            )
        return self._episode_store.get(episode) if isinstance(episode, str) else episode

    def _is_turned(self, known: Episode | EpisodeRow, steps: Sequence[Step]) -> bool:
        """Whether a rule has held a call, to which the usual way would lead back."""
        past = Past(lambda: steps)
        for at, held in (pair for pair in enumerate(steps) if pair[1].held):
            triggers = dict(self._lessons.triggers("before", held.name, known.kind, known.scope))
            call = Call("before", held, past, datetime.now(UTC), at)
            rules = (row for row in self._lessons.rows(list(triggers)) if not row.is_pitfall)
            if any(row.trigger.verdict(call)[0] for row in rules):
                return True
        return False

    def _advise(
        self, known: Episode | EpisodeRow, moment: Moment, step: Step, trace: Any, is_retry: bool
    ) -> Advice:
        triggers = self._lessons.triggers(moment, step.name, known.kind, known.scope)
        if not triggers or UNGUIDED in known.details:
            return Advice()
        own = Past(lambda: _steps_before(step, moment, trace, known.task))
        past = Past(lambda: [*self._earlier_steps(known), *own.steps])
        call, fired, errors = Call(moment, step, past, datetime.now(UTC)), [], dict[str, str]()
        for lesson_id, trigger in triggers:
            fires, error = trigger.verdict(call)
            fired += [lesson_id] * fires
            errors |= {} if error is None else {lesson_id: error}
        if not fired and not errors:
            return Advice()
        with self._db.write(self._name, durable=False):
            rows = self._guidance.in_service(
                self._lessons.rows(list({*fired, *errors})), known.scope
            )
            due = [one for one in rows if one.id in fired]
            due = sorted(
                (one for one in due if one.status == "pinned" or not known.control), key=_rank
            )
            due = _within_limits(due, self._settings.max_pitfalls, self._settings.prompt_budget)
            if (row := self._episode_store.find(known.id)) is None:
                shown = _unrecorded(known, due, call, past.steps)
            else:
                for lesson in (one for one in rows if one.id in errors):
                    self._lessons.count_firing(lesson, errors=1, error=errors[lesson.id])
                shown = self._recorded(row, due, call, len(own.steps), is_retry)
        text = advice_text(
            moment, [one.text for one in shown], blocked=any(one.blocks for one in shown)
        )
        return Advice(bool(shown) and moment == "before", text, list(map(lesson_from, shown)))

    def _recorded(
        self, row: EpisodeRow, due: Sequence[LessonRow], call: Call, at: int, is_retry: bool
    ) -> list[LessonRow]:
        """The coin falls after the trigger has fired, and before the agent sees anything."""
        toss = Toss(row.id, row.kind, row.scope, row.conversation, row.nearest)
        withheld = self._trials.draw([one for one in due if one.status != "pinned"], toss)
        unit, is_before = unit_of(row.id, row.scope, row.conversation), call.moment == "before"
        place = _same_call(call.step) if is_before else f"{row.id} {at}"
        holds = Counter(
            one.lesson_id for one in self._firing_log.of([row.id]).get(row.id, ()) if one.held
        )
        shown = []
        for lesson in due:
            key, applied = digest(unit, lesson.trial, call.moment, place), lesson.id not in withheld
            if (earlier := self._firing_log.find(key)) is None:
                if holds[lesson.id] >= _MOST_HOLDS and not lesson.blocks:
                    continue
                held = applied and is_before
                self._firing_log.add(
                    key, row, Firing(lesson.id, at, call.step.name, call.moment, applied, held)
                )
                self._lessons.count_firing(lesson, fired=1, shown=applied, held=held)
            elif is_before and not (is_retry and not earlier.repeated):
                if applied and not earlier.repeated:
                    self._firing_log.mark_repeated(key)
                    self._lessons.count_firing(lesson, repeated=1)
                applied = applied and bool(lesson.blocks)
            shown += [lesson] * applied
        return shown

    def _earlier_steps(self, known: Episode | EpisodeRow) -> list[Step]:
        if isinstance(known, Episode):
            row = self._episode_store.find(known.id) if known.conversation else None
            if row is None:
                return steps_of(known.turns[: _last_task(known.turns)])
            known = row
        return self._runs.of(known._replace(trace=None), so_far=True).steps


def fails(step: Step, failed_when: str | None) -> bool:
    """By the owner's own test. Where that cannot tell, the step has not failed."""
    try:
        call = Call("after", step, Past(list), datetime.now(UTC))
        return bool(failed_when) and step.result is not None and call.meets(str(failed_when))
    except ConditionError:
        return False


def _unrecorded(
    episode: Episode | EpisodeRow, due: Sequence[LessonRow], call: Call, past: Sequence[Step]
) -> list[LessonRow]:
    """A frozen episode gets every lesson, and remembers its holds itself."""
    if call.moment == "after" or not due:
        return list(due)
    held, same = episode.details.setdefault("held", []), _same_call(call.step)
    is_repeat = same in held or any(one.held and _same_call(one) == same for one in past)
    held.append(same)
    return [one for one in due if one.blocks or not is_repeat]


def _steps_before(step: Step, moment: Moment, trace: Any, task: str) -> list[Step]:
    """A trace may end in this very call already."""
    is_plain = isinstance(trace, list) and all(type(one) is Step for one in trace)
    steps = list(map(as_read, trace)) if is_plain else steps_of(trace, task)
    waiting = [at for at, one in enumerate(steps) if one.result is None and not one.held]
    own = [at for at in waiting if _same_call(steps[at]) == _same_call(step)]
    if own and steps[-1].result is None:
        return steps[: own[-1]]
    return steps[:-1] if moment == "after" and steps[-1:] == [step] and not step.failed else steps


def _last_task(turns: Sequence[Message]) -> int:
    return max(
        (at for at, one in enumerate(turns) if messages.field(one, "role") == "user"), default=0
    )


def _within_limits(due: Sequence[LessonRow], most_pitfalls: int, tokens: int) -> list[LessonRow]:
    """A person's rule is never left out."""
    pitfalls = [one.id for one in due if one.is_pitfall and one.status != "pinned"][most_pitfalls:]
    others = [one for one in due if one.status != "pinned" and one.id not in pitfalls]
    pinned = [one for one in due if one.status == "pinned"]
    return pinned + Allowance(tokens).take(others, lambda one: one.text, len(others))


def _rank(lesson: LessonRow) -> tuple[int, float, str]:
    return ACTIVE.index(lesson.status), -lesson.confidence, lesson.id


def _same_call(step: Step) -> str:
    return digest(step.name, canonical(messages.as_text(step.arguments)))


def _arguments(given: Any) -> dict[str, Any]:
    """As an object, or as the JSON text that a chat API gives."""
    return {} if given is None else arguments_of(messages.as_text(given) or "{}")
