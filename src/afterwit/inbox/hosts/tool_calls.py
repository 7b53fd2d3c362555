"""Applies lessons with triggers to the calls of Claude Code's tools."""

import json
from collections import deque
from collections.abc import Sequence
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, NamedTuple

from afterwit.inbox.hosts.sessions import Session
from afterwit.learning.interface.hooks import Triggered
from afterwit.learning.interface.triggers import (
    Call,
    Moment,
    Past,
    Step,
    Trigger,
    advice_text,
    as_read,
    steps_of,
)
from afterwit.store.ids import digest

_READ_LINES = 2000


class Applied(NamedTuple):
    text: str
    counts: dict[str, dict[str, Any]]
    """For each lesson, what to add to its firings."""


def apply(
    session: Session, event: dict[str, Any], moment: Moment, lessons: Sequence[Triggered]
) -> Applied:
    step = _step(event, moment)
    call = Call(moment, step, Past(lambda: _earlier(event)), datetime.now(UTC))
    due, counts = [], dict[str, dict[str, Any]]()
    for lesson in lessons:
        before, after = (lesson.tool, None) if moment == "before" else (None, lesson.tool)
        fires, error = Trigger(before, after, lesson.condition, bool(lesson.blocks)).verdict(call)
        due += [lesson] * fires
        if error is not None:
            counts[lesson.id] = {"errors": 1, "error": error}
    repeated = _held_before(session, step, due) if moment == "before" and due else []
    for lesson in due:
        first = {"fired": 1, "shown": 1, "held": int(moment == "before")}
        counts.setdefault(lesson.id, {}).update({"repeated": 1} if lesson in repeated else first)
    shown = [lesson for lesson in due if lesson.blocks or lesson not in repeated]
    blocked = any(lesson.blocks for lesson in shown)
    return Applied(advice_text(moment, [one.text for one in shown], blocked=blocked), counts)


def _held_before(session: Session, step: Step, due: Sequence[Triggered]) -> list[Triggered]:
    # Claude words a command's description anew each time.
    arguments = {name: one for name, one in step.arguments.items() if name != "description"}
    keys = {one: digest(one.id, step.name, json.dumps(arguments, sort_keys=True)) for one in due}
    with session.notes("held") as held:
        repeated = [lesson for lesson, key in keys.items() if key in held]
        held.update(dict.fromkeys(keys.values(), True))
    return repeated


def _step(event: dict[str, Any], moment: Moment) -> Step:
    name, given = str(event.get("tool_name")), event.get("tool_input")
    arguments = given if isinstance(given, dict) else {}
    if moment == "before":
        return Step(name, arguments)
    failed = event.get("hook_event_name") == "PostToolUseFailure"
    result = event.get("error" if failed else "tool_response")
    return as_read(Step(name, arguments, "" if result is None else result, failed))


def _earlier(event: dict[str, Any]) -> list[Step]:
    """From the session's transcript, without the calls that are still running."""
    messages = []
    with suppress(OSError), Path(str(event.get("transcript_path"))).open("rb") as file:
        for line in deque(file, _READ_LINES):
            with suppress(ValueError, KeyError, TypeError):
                messages.append(json.loads(line)["message"])
    return [one for one in steps_of(messages) if one.result is not None]
