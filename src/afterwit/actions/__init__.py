"""For agents that plan, act and repeat: learns which action works when."""

from afterwit.actions.feedback import FeedbackModule
from afterwit.actions.loop import ActionLoop, Step
from afterwit.actions.planner import Planner
from afterwit.actions.plans import Plan

__all__ = ["ActionLoop", "FeedbackModule", "Plan", "Planner", "Step"]
