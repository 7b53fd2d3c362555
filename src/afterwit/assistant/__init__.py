"""The research assistant: conversations that use tools, and learn from every turn."""

from afterwit.assistant.rating import RATE_JOB, Rating
from afterwit.assistant.service import Assistant
from afterwit.assistant.views import Turn
from afterwit.conversations.listing import Conversation
from afterwit.learning.runtime import Runtime

__all__ = ["Assistant", "Conversation", "Turn"]


def install(runtime: Runtime) -> None:
    """Lets a runtime's worker run the assistant's background jobs."""
    runtime.handlers[RATE_JOB] = lambda space, lease: space.wired(Rating).rate(lease)
