"""`FeedbackModule`: scores the outcomes of actions, and keeps what they teach."""

import logging
from collections.abc import Callable
from contextlib import suppress
from datetime import timedelta
from decimal import Decimal
from enum import Enum
from numbers import Real
from typing import Any, NamedTuple

from afterwit import inputs
from afterwit.actions.evaluation import Evaluation, evaluate
from afterwit.actions.history import History
from afterwit.actions.plans import Plan, output_text, task_text
from afterwit.actions.values import action_name, described, shown, storable
from afterwit.errors import InputError, ModelError, NotFoundError
from afterwit.learning.async_learner import AsyncLearner
from afterwit.learning.interface.records import Request
from afterwit.learning.learner import Learner, space_of
from afterwit.models.chat import ChatFunction, ChatModel

log = logging.getLogger("afterwit")

Scorer = Callable[[Any], float]


class ScorerError(InputError):
    """A score function failed. The outcome was kept."""


class _Grade(NamedTuple):
    reward: float
    by_model: bool
    insight: str | None


class FeedbackModule:
    """In memory, or in a learner's space. Safe to share between threads.

    `evaluate` has a model grade outcomes against `goal`: True for the learner's model, or another
    one. `kind` is that of the episodes and lessons. Pass `untrusted=True` if outcomes hold text
    from the web: a lesson from them then waits for a person.
    """

    def __init__(
        self,
        learner: Learner | AsyncLearner | None = None,
        *,
        evaluate: bool | str | ChatFunction = False,
        goal: str = "",
        kind: str = "action",
        untrusted: bool = False,
    ) -> None:
        self._goal = inputs.text(goal, "goal", inputs.MAX_NOTE_CHARACTERS, empty=True)
        self._kind, self._untrusted = inputs.name(kind, "kind"), untrusted
        space = space_of(_learner(learner))
        self._db, self._name = space.db, space.name
        self._settings, self._models, self._usage = space.settings, space.models, space.usage
        self._recalling, self._recording = space.recalling, space.recording
        self._history = space.wired(History)
        self._scorers: dict[str, Scorer] = {}
        self._evaluator = self._model_for(evaluate)

    def register_scorer(self, action: str | Enum, score_function: Scorer) -> None:
        """Score this action's outcomes with a function that gives -1 to 1."""
        if not callable(score_function):
            raise InputError("A scorer is a function from an outcome to a number from -1 to 1.")
        self._scorers[action_name(action)] = score_function

    def collect_feedback(
        self,
        action: str | Enum | Plan,
        outcome: Any,
        score_function: Scorer | None = None,
        state: Any = None,
    ) -> float:
        """Store an outcome and return its score: -1.0 for None, else 1.0, or the scorer's."""
        if not isinstance(action, Plan):
            plan = Plan(action_name(action), storable(state), "bandit")
        elif state is None:
            plan = action
        else:
            raise InputError("A plan holds its state already. Give the plan alone.")
        return self._collect(plan, outcome, score_function).reward

    def get_feedback_history(self, limit: int | None = 10) -> list[dict[str, Any]]:
        """The newest entries, the oldest of them first. None gives all that are kept."""
        if limit is not None and (not isinstance(limit, int) or limit < 0):
            raise InputError(f"A limit must be a whole number of 0 or more, not {limit!r}.")
        return self._history.newest(limit)

    def reset_feedback_history(self) -> None:
        """Clear the history, the metrics and what the bandit learned. Lessons stay."""
        self._history.clear()

    def get_action_performance_metrics(
        self, action: str | Enum, time_period: float | timedelta | None = None
    ) -> dict[str, float]:
        """`count`, `success_rate` and `average_score`: ever, or in the last so many seconds."""
        seconds = time_period.total_seconds() if isinstance(time_period, timedelta) else time_period
        if seconds is not None and not (isinstance(seconds, Real) and seconds >= 0):
            raise InputError(f"A time period must be 0 or more seconds, not {time_period!r}.")
        found = self._history.metrics.of(action_name(action), seconds)
        return {name: getattr(found, name) for name in ("count", "success_rate", "average_score")}

    def _collect(
        self, plan: Plan, outcome: Any, scorer: Scorer | None = None, error: str | None = None
    ) -> _Grade:
        """`error` says why the action gave no outcome."""
        kept = storable(outcome)
        if scorer is None and error is None:
            scorer = self._scorers.get(plan.action)
        try:
            reward = _score(plan.action, outcome, scorer)
        except ScorerError as problem:
            self._history.add(plan.action, plan.state, None, outcome=kept, error=str(problem))
            raise
        result = {"outcome": kept} if error is None else {"error": error}
        grade = _Grade(reward, by_model=False, insight=None)
        if opinion := self._evaluation(plan, kept if error is None else result):
            # What code has established outranks a model's opinion.
            by_model = scorer is None and outcome is not None
            grade = _Grade(opinion.score if by_model else reward, by_model, opinion.insight)
        episode_id = plan.episode_id or self._episode_for(plan, grade)
        with self._db.write(self._name):
            self._history.add(
                plan.action,
                plan.state,
                grade.reward,
                insight=grade.insight,
                episode_id=episode_id or plan.asked_in,
                **result,
            )
            # The episode may have been forgotten while the action ran.
            with suppress(NotFoundError):
                if episode_id is not None:
                    self._tell_core(episode_id, plan, grade, result)
        return grade

    def _evaluation(self, plan: Plan, outcome: Any) -> Evaluation | None:
        if self._evaluator is None:
            return None
        model = self._usage.chat("evaluating", self._evaluator)
        prompt, goal = self._settings.feedback_evaluation_prompt, plan.goal or self._goal
        try:
            return evaluate(model, prompt, goal, plan.state, plan.action, outcome)
        except (ModelError, InputError) as problem:
            log.warning("The plain score of '%s' stands. %s", plan.action, problem)
            return None

    def _episode_for(self, plan: Plan, grade: _Grade) -> str | None:
        """A step that no model chose needs an episode only to carry an insight to the curator."""
        if grade.insight is None:
            return None
        task = task_text(plan.goal or self._goal, plan.state)
        return self._recalling.recall(Request(task, kind=self._kind, personal=True)).id

    def _tell_core(self, episode_id: str, plan: Plan, grade: _Grade, result: Any) -> None:
        own_choice = grade.by_model and self._evaluator is self._models.chat
        self._recording.record(
            episode_id,
            output_text(plan.action),
            score=(grade.reward + 1) / 2,
            source="model" if grade.by_model else "check",
            # Nor is a step evidence about lessons that whoever chose it never read.
            self_rated=own_choice or plan.episode_id is None,
            trace=result,
            untrusted=self._untrusted,
        )
        if grade.insight is not None:
            self._recording.record(episode_id, comment=grade.insight, source="model")

    def _model_for(self, choice: bool | str | ChatFunction) -> ChatModel | None:
        if choice is True and self._models.chat is None:
            raise InputError("evaluate=True needs a learner with a model. Or name a model there.")
        if isinstance(choice, bool):
            return self._models.chat if choice else None
        return self._models.catalogue.chat(choice)


def _learner(given: object) -> Learner:
    if given is None:
        plain = {"curator_model": None}
        return Learner(":memory:", model="none", embedder="none", settings=plain, background=False)
    if isinstance(given, AsyncLearner):
        return given.sync
    if not isinstance(given, Learner):
        raise InputError(f"Give a Learner, or nothing to work in memory; not {given!r}.")
    return given


def _score(action: str, outcome: Any, scorer: Scorer | None) -> float:
    if scorer is None:
        return -1.0 if outcome is None else 1.0
    try:
        given: Any = scorer(outcome)
        # A numpy comparison gives a bool that is no Real.
        score = given.item() if hasattr(given, "item") else given
        if isinstance(score, Real | Decimal) and -1 <= float(score) <= 1:
            return float(score)
    except Exception as error:
        raise ScorerError(
            f"The scorer of '{action}' raised {described(error)}. The outcome was kept, unscored."
        ) from error
    raise ScorerError(
        f"The scorer of '{action}' must give a number from -1 to 1, "
        f"not {shown(storable(given), 40)}. The outcome was kept, unscored."
    )
