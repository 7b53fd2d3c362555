"""Triggers, for a hook that applies them with no episode. It imports nothing heavy."""

from afterwit.learning.episodes.steps import Step, as_read, steps_of
from afterwit.learning.guidance.lessons.triggers import (
    Call,
    Moment,
    Past,
    Trigger,
    advice_text,
)
