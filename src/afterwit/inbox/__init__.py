"""The error inbox: a coding agent's failures and corrections become learnings and rules.

Hooks import this package on an agent's every step, so it loads the store only on demand.
"""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from afterwit.learning.runtime import Runtime, Space
    from afterwit.store.jobs import Lease

__all__ = ["catch_up", "install"]

MEMORY_JOB = "inbox-memory"


def install(runtime: "Runtime") -> None:
    """Let this runtime's worker keep each workspace's MEMORY.md in step with its rules."""
    runtime.handlers[MEMORY_JOB] = _update_memories


def catch_up(space: "Space") -> None:
    """Do that now, for a command that has no worker."""
    install(space.runtime)
    space.runtime.worker.drain(space.name, [MEMORY_JOB])


def _update_memories(space: "Space", _lease: "Lease") -> None:
    from afterwit.inbox.upkeep import Upkeep

    space.wired(Upkeep).update_every_memory()
