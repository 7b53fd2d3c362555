"""`ActionLoop`: plan, act, collect feedback, update the state, rest."""

import asyncio
import inspect
import logging
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from itertools import count
from numbers import Real
from typing import Any

from afterwit.actions.calling import call, in_own_thread, to_the_end
from afterwit.actions.feedback import FeedbackModule, ScorerError
from afterwit.actions.planner import Planner
from afterwit.actions.plans import Plan
from afterwit.actions.values import action_name, described
from afterwit.errors import InputError

log = logging.getLogger("afterwit")

Action = Callable[..., Any]


@dataclass(frozen=True)
class Step:
    """One action of the loop, with its outcome and its reward."""

    action: str
    state: Any
    """The state in which the action was taken."""
    outcome: Any
    reward: float | None
    """From -1 to 1. None where the scorer failed."""
    chosen_by: str
    error: str | None = None
    insight: str | None = None


class ActionLoop:
    """`actions` are sync or async functions that take the state, or nothing: a list, or a dict by
    name. `state` is the first state, or a function that observes it before each step.
    `update_state` gives the next state from a `Step`. `timeout` and `rest` are seconds."""

    def __init__(
        self,
        actions: Iterable[Action] | Mapping[Any, Action],
        feedback: FeedbackModule | None = None,
        *,
        goal: str = "",
        personality: str = "",
        state: Any = None,
        update_state: Callable[[Step], Any] | None = None,
        resume: bool = True,
        use_model: bool = True,
        timeout: float | None = None,
        rest: float | None = None,
    ) -> None:
        self._actions = _by_name(actions)
        self.feedback = FeedbackModule() if feedback is None else feedback
        self._planner = Planner(
            self.feedback, self._actions, goal=goal, personality=personality, use_model=use_model
        )
        settings = self.feedback._settings
        self._timeout = _seconds(timeout, settings.action_timeout, "time-out")
        self._rest = _seconds(rest, settings.agent_rest_time, "rest")
        if update_state is not None and callable(state):
            raise InputError("Give a function as `state`, or give `update_state`; not both.")
        self._observe, self._update = state if callable(state) else None, update_state
        self.state = None if self._observe else state
        """The present state. With `update_state`, a new loop takes it up from the store."""
        if update_state is not None and resume:
            self.state = self.feedback._history.saved_state(self.feedback._kind, state)

    async def run(
        self, steps: int | None = None, *, on_step: Callable[[Step], Any] | None = None
    ) -> None:
        """Take that many steps, or go on until cancelled."""
        if steps is not None and (not isinstance(steps, int) or steps < 0):
            raise InputError(f"The steps must be a whole number of 0 or more, not {steps!r}.")
        for number in count() if steps is None else range(steps):
            if number:
                await asyncio.sleep(self._rest)
            step = await self.step()
            if on_step is not None and inspect.isawaitable(told := on_step(step)):
                await told

    async def step(self) -> Step:
        """One step, with no rest. Once its action has ended, cancelling loses nothing of it."""
        if self._observe is not None:
            self.state = await call(self._observe)
        plan = await in_own_thread(self._planner.plan, self.state)
        outcome, error = await self._act(self._actions[plan.action])
        return await to_the_end(self._conclude(plan, outcome, error))

    async def _act(self, action: Action) -> tuple[Any, str | None]:
        limit = asyncio.timeout(self._timeout)
        arguments = [self.state] if _takes_state(action) else []
        try:
            async with limit:
                return await call(action, *arguments), None
        except (Exception, SystemExit, asyncio.CancelledError) as error:
            # An action may end in a cancellation of its own, or turn ours into another error.
            if (task := asyncio.current_task()) and task.cancelling():
                raise asyncio.CancelledError from error
            timed_out = f"Timed out after {self._timeout:g} s."
            return None, timed_out if limit.expired() else described(error)

    async def _conclude(self, plan: Plan, outcome: Any, error: str | None) -> Step:
        feedback, reward, insight = self.feedback, None, None
        try:
            reward, _, insight = await in_own_thread(feedback._collect, plan, outcome, None, error)
        except ScorerError as problem:
            error = str(problem)
            log.warning("%s", error)
        step = Step(plan.action, self.state, outcome, reward, plan.chosen_by, error, insight)
        if self._update is not None:
            self.state = await call(self._update, step)
            await in_own_thread(feedback._history.save_state, feedback._kind, self.state)
        return step


def _by_name(actions: Iterable[Action] | Mapping[Any, Action]) -> dict[str, Action]:
    if isinstance(actions, Mapping):
        pairs = list(actions.items())
    elif isinstance(actions, Iterable):
        pairs = [(getattr(action, "__name__", "<lambda>"), action) for action in actions]
    else:
        raise InputError("Give the actions as a list of functions, or a dict of them by name.")
    named: dict[str, Action] = {}
    for key, action in pairs:
        if not callable(action):
            raise InputError(f"An action must be a function, not {type(action).__name__}.")
        if (name := action_name(key)) == "<lambda>" or name in named:
            raise InputError("Each action needs a name of its own. Give them as a dict by name.")
        if not (_accepts(action, 0) or _accepts(action, 1)):
            raise InputError(f"The action '{name}' must take the state, or nothing.")
        named[name] = action
    return named


def _takes_state(action: Action) -> bool:
    """Any other parameter with a default keeps it, as in `lambda url=url: fetch(url)`."""
    with suppress(ValueError):
        if list(inspect.signature(action).parameters)[:1] == ["state"]:
            return _accepts(action, 1)
    return not _accepts(action, 0)


def _accepts(function: Action, arguments: int) -> bool:
    try:
        inspect.signature(function).bind(*range(arguments))
    except TypeError:
        return False
    except ValueError:  # a built-in with no signature
        return arguments == 0
    return True


def _seconds(given: float | None, default: float, what: str) -> float:
    if given is not None and not (isinstance(given, Real) and given >= 0):
        raise InputError(f"A {what} must be 0 or more seconds, not {given!r}.")
    return default if given is None else float(given)
