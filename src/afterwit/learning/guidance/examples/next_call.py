"""The next call of a good run, for an agent that has lost its way. A small model hardly heeds the
steps in its system prompt, but follows one that comes with a result."""

import fnmatch
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from afterwit.learning.episodes import marks
from afterwit.learning.episodes.steps import Step
from afterwit.learning.guidance.kind import Choice

WAYS = "ways"
"""In an episode's details: the tools of each procedure in its prompt, and whether that solved the
same job, or only a similar one."""


def ways_in(choice: Choice) -> dict[str, Any]:
    """What an episode with this guidance keeps in its details."""
    # Lessons for before a call are in a prompt only where nothing can hold that call.
    rules = [one.tool for one in choice.records("lessons") if one.tool and not one.cue]
    ways = [
        [way.tools, way.is_same_job]
        for way in choice.records("procedures")
        if not any(fnmatch.filter(way.tools, tool) for tool in rules)
    ]
    return {WAYS: ways} if ways else {}


def next_call(
    details: Mapping[str, Any], earlier: Callable[[], Sequence[Step]], own: Sequence[Step]
) -> str | None:
    """`own` are this turn's steps. An agent whose calls all go through is told nothing."""
    stumbled = [one for at, one in enumerate(own) if one.failed or one.held or one in own[:at]]
    if not stumbled:
        return None
    done = {one.name for one in (*earlier(), *own) if not (one.failed or one.held)}
    for tools, is_same_job in details.get(WAYS, ()):
        # What the agent tried says more of its task than a resemblance does.
        if is_same_job or stumbled[0].name == tools[-1]:
            return None if tools[-1] in done else next(one for one in tools if one not in done)
    return None


def with_next_call(advice: str, tool: str | None) -> str:
    hint = marks.tagged(marks.section(marks.NEXT, [tool] if tool else []))
    return "\n\n".join(filter(None, [advice, hint]))
