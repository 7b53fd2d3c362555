"""Runs a hook. It downloads nothing, and starts no chat model."""

import json
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from datetime import date
from fnmatch import fnmatchcase
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from afterwit.errors import InputError
from afterwit.inbox.hosts import command, faults
from afterwit.inbox.hosts.sessions import HOOK, Session, forget_old_sessions
from afterwit.inbox.hosts.store_notes import KIND, Limits, StoreNotes
from afterwit.inbox.workspace import Workspace
from afterwit.learning.interface.hooks import Triggered, without_guidance

if TYPE_CHECKING:
    from afterwit.inbox.entries import Entry
    from afterwit.learning.runtime import Space

_LOCK_WAIT_MS = 2000
_CHANGE_THINGS = ("Bash", "Edit", "MultiEdit", "NotebookEdit", "Write")


@dataclass(frozen=True)
class Choices:
    store: str | None
    space: str | None

    @property
    def arguments(self) -> list[str]:
        return command.choices(self.store, self.space or "default")

    @contextmanager
    def opened(self, *, embedder: str | None) -> Iterator["Space"]:
        from afterwit.learning.runtime import Runtime
        from afterwit.settings import settings_from

        offline = {"model": "none", "curator_model": None, "downloads": False}
        runtime = Runtime(
            settings_from(offline, store=self.store, space=self.space, embedder=embedder)
        )
        try:
            yield runtime.space()
        finally:
            runtime.close()


def on_bootstrap(root: Path, choices: Choices) -> None:
    from afterwit.inbox import schedule
    from afterwit.inbox.hosts import openclaw
    from afterwit.inbox.scan import scan

    workspace = _impatient(Workspace(root))
    with faults.logged("openclaw"):
        for warning in scan(workspace, openclaw.logs(), at_bootstrap=True).warnings:
            faults.log("openclaw", warning)
    schedule.start_if_overdue(workspace, choices.arguments, time.time())


def promote_overdue(root: Path, choices: Choices) -> None:
    from afterwit.inbox import catch_up
    from afterwit.inbox.promotion import promote
    from afterwit.inbox.report import send

    with choices.opened(embedder=None) as space:
        report = promote(space, Workspace(root))
        catch_up(space)
    for failure in send(report):
        faults.log("promotion", failure)


def on_claude_event(data: bytes, choices: Choices) -> str:
    """Returns what to print."""
    event = json.loads(data.decode("utf-8-sig", "replace"))
    if not isinstance(event, dict):
        raise InputError("The event is not a JSON object.")
    name, session = event.get("hook_event_name"), Session(event)
    _impatient(session.workspace)
    context = message = ""
    if name == "PreToolUse":
        reason = _advice(session, event, "before", choices)
        denial = {"permissionDecision": "deny", "permissionDecisionReason": reason}
        return reason and json.dumps({"hookSpecificOutput": {"hookEventName": name, **denial}})
    if name in {"PostToolUse", "PostToolUseFailure"}:
        with faults.logged(HOOK):
            _note_outcome(session, event)
        context = _advice(session, event, "after", choices)
    elif name in {"SessionStart", "SubagentStart", "UserPromptSubmit"}:
        from afterwit.inbox import schedule

        with faults.logged(HOOK):
            context, message = _brief(session, event, choices)
        with faults.logged(HOOK):
            schedule.start_if_overdue(session.workspace, choices.arguments, time.time())
    output = {"hookSpecificOutput": {"hookEventName": name, "additionalContext": context}}
    return (
        json.dumps(output | ({"systemMessage": message} if message else {}))
        if context or message
        else ""
    )


def _note_outcome(session: Session, event: dict[str, Any]) -> None:
    has_failed = event["hook_event_name"] == "PostToolUseFailure"
    if has_failed or (event.get("tool_name") in _CHANGE_THINGS and session.has_notes("failures")):
        from afterwit.inbox.hosts import claude_code

        (claude_code.on_failure if has_failed else claude_code.on_success)(session, event)


def _advice(
    session: Session,
    event: dict[str, Any],
    moment: Literal["before", "after"],
    choices: Choices,
) -> str:
    """Every call waits for this, so the store is opened in full only where a trigger fires."""
    store_notes = StoreNotes(session.workspace, (choices.store, choices.space))
    if (lessons := store_notes.triggered()) is None:
        with choices.opened(embedder="none") as space:
            lessons = [
                Triggered._make(getattr(row, name) for name in Triggered._fields)
                for row in space.lessons.triggered(KIND, session.workspace.scope)
                if row.held_until is None
            ]
            if space.db.path is not None:
                store_notes.save_place(space.db.path, space.name)
    tool = str(event.get("tool_name"))
    own = [one for one in lessons if one.moment == moment and fnmatchcase(tool, one.tool or "")]
    if not own:
        return ""
    from afterwit.inbox.hosts.tool_calls import apply

    text, counts = apply(session, event, moment, own)
    if counts:
        with (
            faults.logged(HOOK),
            choices.opened(embedder="none") as space,
            space.db.write(space.name, durable=False),
        ):
            for row in space.lessons.rows(list(counts)):
                space.lessons.count_firing(row, **counts[row.id])
    return text


def _brief(session: Session, event: dict[str, Any], choices: Choices) -> tuple[str, str]:
    """The context for Claude, and the words for the user."""
    from afterwit.inbox.hosts.briefing import briefing
    from afterwit.inbox.hosts.claude_code import storable

    workspace, is_start = session.workspace, event["hook_event_name"] == "SessionStart"
    prompt = without_guidance(storable(event.get("prompt")))
    # The inbox comes first: it keeps a correction even if the store is down.
    pins, offers = _wishes(session, prompt) if prompt else ({}, [])
    store_notes, message = StoreNotes(workspace, (choices.store, choices.space)), ""
    if is_start or pins or offers or not (seen := store_notes.glance()):
        from afterwit.inbox.hosts.keeping import Keeping
        from afterwit.inbox.memory import Memory
        from afterwit.inbox.upkeep import Upkeep

        # Keywords only: loading an embedder would cost half a second.
        with choices.opened(embedder="none") as space:
            with faults.logged(HOOK):
                space.wired(Upkeep).keep_up(workspace)
                space.wired.new(Memory, workspace).update()
            if pins or offers:
                message = space.wired(Keeping).keep(workspace, pins, offers)
            limits = Limits._make(getattr(space.settings, name) for name in Limits._fields)
            seen = space.lessons.glance(KIND, workspace.scope), limits
            if space.db.path is not None:
                store_notes.save(space.db.path, space.name, *seen)
    if pins:  # it may overturn a rule, so its own prompt is told none
        return "", message
    with session.notes("told") as notes:
        if event["hook_event_name"] != "UserPromptSubmit":
            notes.clear()
        if is_start:
            forget_old_sessions()
        told = set(notes.get("told", ()))
        context = briefing(*seen, workspace, prompt, told)
        notes["told"] = sorted(told)
    return context, message


def _wishes(session: Session, prompt: str) -> tuple[dict[str, "Entry"], list[str]]:
    """The plain ones, each with its entry in the inbox, and those that are only offered."""
    from afterwit.inbox.findings import Finding
    from afterwit.inbox.hosts.claude_code import capture
    from afterwit.text.language import wishes

    found, pins = wishes.read(prompt), {}
    for words in (wishes.dated(text, date.today()) for text in found.pins):
        with faults.logged(HOOK):
            if entry := capture(session.workspace, Finding("user_correction", words, "", HOOK)):
                pins[words] = entry
    return pins, [wishes.dated(text, date.today()) for text in found.offers]


def _impatient(workspace: Workspace) -> Workspace:
    """A host does not wait as long as a command may."""
    wait = min(workspace.options.lock_wait_ms, _LOCK_WAIT_MS)
    workspace.options = replace(workspace.options, lock_wait_ms=wait)
    return workspace
