from typing import Annotated

from pydantic import Field

from afterwit.settings.section import Section, variable


class ActionSettings(Section):
    """Settings of the action loop."""

    feedback_history_size: Annotated[int, Field(ge=1, le=10**9)] = Field(
        default=1000, validation_alias=variable("FEEDBACK_HISTORY_SIZE")
    )
    """Steps that the history keeps. Metrics and what was learned outlast it."""
    feedback_evaluation_prompt: str | None = Field(
        default=None, validation_alias=variable("FEEDBACK_EVALUATION_PROMPT")
    )
    """Replaces the instructions of the model that evaluates outcomes. It may hold `{goal}`,
    `{state}`, `{action}` and `{outcome}`."""
    agent_rest_time: Annotated[float, Field(ge=0, allow_inf_nan=False)] = Field(
        default=5, validation_alias=variable("AGENT_REST_TIME")
    )
    """Seconds between two steps of the loop."""
    action_timeout: Annotated[float, Field(gt=0)] = 60
    """Seconds after which an action counts as failed."""
    action_memory: Annotated[float, Field(ge=2, allow_inf_nan=False)] = 70
    """About how many visits to a state the bandit remembers. More tells close actions apart;
    fewer follows a change sooner."""
