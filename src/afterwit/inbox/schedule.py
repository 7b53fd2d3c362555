"""The nightly promotion: its entry for a scheduler, and its catching up after a sleep."""

import os
import shlex
import subprocess
from collections.abc import Sequence
from datetime import datetime, timedelta
from pathlib import Path

from afterwit.errors import InputError
from afterwit.inbox.entries import parse
from afterwit.inbox.files import TextFile
from afterwit.inbox.hosts import faults
from afterwit.inbox.hosts.command import afterwit_command
from afterwit.inbox.workspace import Workspace
from afterwit.store.ids import digest

HOUR, MINUTE = 3, 30
_STATE = "promotion"
_RETRY_SECONDS = 3600


def cron_entry(workspace: Workspace, choices: Sequence[str]) -> str:
    """It runs in this folder, so that it finds the same `.env`."""
    command = shlex.join(_promotion(workspace, choices))
    line = f"cd {shlex.quote(str(Path.cwd()))} && {command} >/dev/null"
    if "\n" in line:
        raise InputError("A cron entry cannot hold a path with a line break. Rename the folder.")
    return f"{MINUTE} {HOUR} * * * " + line.replace("%", "\\%")


def task_scheduler_entry(workspace: Workspace, choices: Sequence[str]) -> str:
    """For PowerShell. `schtasks` allows only 261 characters, and no working folder."""
    program, *arguments = _promotion(workspace, choices)
    name = f"Afterwit inbox {digest(workspace.scope)[:6]}"
    return (
        f"Register-ScheduledTask -Force -TaskName {_literal(name)} "
        f"-Trigger (New-ScheduledTaskTrigger -Daily -At '{HOUR:02}:{MINUTE:02}') "
        "-Settings (New-ScheduledTaskSettingsSet -StartWhenAvailable) "
        f"-Action (New-ScheduledTaskAction -Execute {_literal(program)} "
        f"-Argument {_literal(subprocess.list2cmdline(arguments))} "
        f"-WorkingDirectory {_literal(str(Path.cwd()))})"
    )


def note_promotion(workspace: Workspace, now: float) -> None:
    workspace.save_state(_STATE, {"at": now})


def is_overdue(workspace: Workspace, now: float) -> bool:
    """Whether an entry has waited through a 03:30 at which no promotion ran."""
    moment = datetime.fromtimestamp(now)
    due = moment.replace(hour=HOUR, minute=MINUTE, second=0, microsecond=0)
    last_due = (due if due <= moment else due - timedelta(days=1)).timestamp()
    if _time(workspace, _STATE) >= last_due or not workspace.errors.exists():
        return False
    entries = parse(TextFile.read(workspace.errors).text)
    return any(entry.is_pending and (entry.logged or 0) < last_due for entry in entries)


def start_if_overdue(workspace: Workspace, choices: Sequence[str], now: float) -> None:
    """In a process that outlives the hook, and that like the hook uses no chat model."""
    if now - _time(workspace, "started") < _RETRY_SECONDS or not is_overdue(workspace, now):
        return
    with workspace.lock("started"):
        if now - _time(workspace, "started") < _RETRY_SECONDS:
            return
        workspace.save_state("started", {"at": now})
    job = afterwit_command("hooks", "run", "promotion", "--workspace", str(workspace.root))
    quiet = subprocess.DEVNULL
    with faults.logged("promotion"):
        subprocess.Popen(
            [*job, *choices],
            stdin=quiet,
            stdout=quiet,
            stderr=quiet,
            start_new_session=os.name == "posix",
            creationflags=getattr(subprocess, "DETACHED_PROCESS", 0),
        )


def _time(workspace: Workspace, name: str) -> float:
    at = workspace.state(name).get("at")
    return at if isinstance(at, int | float) else 0


def _promotion(workspace: Workspace, choices: Sequence[str]) -> list[str]:
    return afterwit_command("inbox", "promote", "--workspace", str(workspace.root), *choices)


def _literal(text: str) -> str:
    return "'" + "".join(2 * mark if mark in "'‘’‚‛" else mark for mark in text) + "'"
