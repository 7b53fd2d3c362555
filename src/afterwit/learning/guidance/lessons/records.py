"""A lesson as it is stored."""

from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

from afterwit.learning.guidance.lessons.triggers import Trigger

Verdict = Literal["undecided", "helps", "harms", "no effect"]
Status = Literal["pinned", "trial", "proven", "proposed", "retired"]
LessonType = Literal["CORE_RULE", "RESPONSE_PRINCIPLE", "BEHAVIORAL_ADJUSTMENT", "GENERAL_LEARNING"]

SIMILAR_TASKS = "task"
"""The `moment` of a lesson that is only for tasks like those that taught it."""

LESSON_COLLECTION = "lessons"
"""In the index, where a lesson is found by its text and by the tasks that it came from."""
UNDONE = "Adding it was undone."
"""The reason of a lesson that was taken back."""
_SUPERSEDED = "Superseded by "


@dataclass(frozen=True)
class Evidence:
    """What trials have measured of a lesson. `low` and `high` bound its `effect`."""

    effect: float | None = None
    """The change in score that the lesson causes."""
    low: float | None = None
    high: float | None = None
    applied: int = 0
    """Graded uses with the lesson."""
    withheld: int = 0
    """Graded uses without it."""
    model_scored: int = 0
    """How many of them only a model scored."""
    verdict: Verdict = "undecided"
    summary: str = "not enough evidence yet: 0 graded uses"
    replayed: int = 0
    """Past tasks that were run with and without the lesson."""


@dataclass(frozen=True)
class Firings:
    """What has come of a lesson's trigger since its wording or its trigger last changed."""

    fired: int = 0
    shown: int = 0
    """The rest were withheld for its trial."""
    held: int = 0
    repeated: int = 0
    """Held calls that the agent then made again."""
    errors: int = 0
    """Calls for which its condition failed, or cost too much."""
    last_error: str | None = None


class LessonRow(NamedTuple):
    space: str
    id: str
    created_at: float
    kind: str | None
    scope: str | None
    status: Status
    resumes_as: Status
    type: LessonType
    confidence: float
    author: str
    text: str
    text_key: str
    reason: str
    replaces: list[str]
    watcher: str | None
    details: dict[str, Any]
    trial: str
    judged_by_evidence: bool
    evidence: dict[str, Any]
    replay: dict[str, Any] | None
    uses: int
    chance: float
    stale: bool | None
    updated_at: float
    kept_verdict: dict[str, Any] | None
    held_until: float | None
    cue: str | None
    tool: str | None
    moment: str | None
    condition: str | None
    blocks: bool | None
    firings: dict[str, Any] | None

    @property
    def trigger(self) -> Trigger:
        before, after = (self.tool if self.moment == one else None for one in ("before", "after"))
        return Trigger(before, after, self.condition, bool(self.blocks))

    @property
    def is_pitfall(self) -> bool:
        return self.cue is not None and self.tool is not None

    @property
    def is_shared(self) -> bool:
        """Of one that came from scopes: whether a person has made it everyone's."""
        return self.scope is None and self.status != "proposed"

    @property
    def section(self) -> str:
        """Its place in the index. Those with a cue stand apart, so that they crowd nothing out."""
        return self.status if self.cue is None or self.status == "pinned" else cued(self.status)


def superseded_by(lesson_id: str) -> str:
    """The reason of a lesson that gave way to that one."""
    return f"{_SUPERSEDED}{lesson_id}."


def successor_in(reason: str) -> str | None:
    return reason.removeprefix(_SUPERSEDED).rstrip(".") if reason.startswith(_SUPERSEDED) else None


def cued(status: str) -> str:
    return f"cued {status}"


def trigger_columns(trigger: Trigger) -> dict[str, Any]:
    moment = trigger.moment if trigger else None
    return {
        "tool": trigger.tool,
        "moment": moment,
        "condition": trigger.when,
        "blocks": trigger.block or None,
    }
