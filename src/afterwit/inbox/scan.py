"""Looks through a workspace's newest notes and its log for what belongs in the inbox."""

import time
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from afterwit.errors import InputError
from afterwit.inbox import sources
from afterwit.inbox.entries import Entry
from afterwit.inbox.findings import Finding
from afterwit.inbox.intake import STATE, take_in
from afterwit.inbox.workspace import Workspace

_MOST_FILES = 400
_MOST_MARKS = 2000


@dataclass
class ScanReport:
    files: list[Path]
    added: list[Entry] = field(default_factory=list)
    repeats: int = 0
    deferred: int = 0
    """Left for the next run."""
    warnings: list[str] = field(default_factory=list)


def scan(
    workspace: Workspace, logs: Path | None, *, at_bootstrap: bool = False, now: float | None = None
) -> ScanReport:
    """`logs` is a log, or a folder whose newest `.log` is read."""
    options = workspace.options
    notes = sources.newest(workspace.root / "memory", "*.md", options.max_memory_files)
    log = []
    if logs is not None and options.max_log_lines:
        log = [logs.absolute()] if logs.is_file() else sources.newest(logs.absolute(), "*.log", 1)
    report = ScanReport([*notes, *log])
    # Most scans find no file changed, and then need neither the lock nor the patterns.
    if not _changed(workspace, report.files, _records(workspace.state(STATE))):
        return report
    from afterwit.inbox.detection import detect

    with workspace.inbox_lock():
        state = workspace.state(STATE)
        records = _records(state)
        fresh: dict[Path, list[tuple[str, Finding]]] = {}
        changed = _changed(workspace, report.files, records)
        for path, version in changed.items():
            is_log = path in log
            try:
                lines = (
                    sources.read_log(path, options.max_log_lines)
                    if is_log
                    else sources.read_note(path)
                )
            except InputError as error:
                report.warnings.append(str(error))
                continue
            seen = _marks(records, path, version)
            found = detect(
                lines, path.name if is_log else f"memory/{path.name}", options.context_radius
            )
            fresh[path] = [(mark, finding) for mark, finding in found if mark not in seen]
        findings = [finding for found in fresh.values() for _, finding in found]
        now = time.time() if now is None else now
        intake = take_in(workspace, state, findings, now, at_bootstrap=at_bootstrap)
        for path, found in fresh.items():
            done = [mark for mark, finding in found if finding.key not in intake.deferred]
            marks = [*_marks(records, path, changed[path]), *done]
            records[str(path)] = {
                "version": changed[path],
                "complete": len(done) == len(found),
                "marks": marks[-max(_MOST_MARKS, options.max_log_lines) :]
                if path in log
                else marks,
                "read": now,
            }
        latest = sorted(records.items(), key=lambda item: item[1]["read"])[-_MOST_FILES:]
        workspace.save_state(STATE, state | {"files": dict(latest)})
    report.added, report.repeats = intake.added, intake.repeats
    report.deferred = len(intake.deferred)
    return report


def _records(state: dict[str, Any]) -> dict[str, dict[str, Any]]:
    records = state.get("files")
    return {
        name: record
        for name, record in (records.items() if isinstance(records, dict) else ())
        if _is_sound(record)
    }


def _is_sound(record: object) -> bool:
    match record:
        case {
            "version": [int(), int(), int(), int()],
            "complete": bool(),
            "marks": list(marks),
            "read": int() | float(),
        }:
            return all(isinstance(mark, str) for mark in marks)
    return False


def _changed(
    workspace: Workspace, paths: list[Path], records: dict[str, dict[str, Any]]
) -> dict[Path, list[int]]:
    """Each with its version, which is taken before it is read."""
    changed = {}
    for path in paths:
        try:
            stat = path.stat()
        except OSError:  # rotated away meanwhile
            continue
        version = [stat.st_ino, stat.st_size, stat.st_mtime_ns, workspace.options.max_log_lines]
        record = records.get(str(path))
        if record is None or record["version"] != version or not record["complete"]:
            changed[path] = version
    return changed


def _marks(records: dict[str, dict[str, Any]], path: Path, version: list[int]) -> dict[str, None]:
    """The lines that were counted in this file, under this name or an earlier one."""
    return {
        mark: None
        for name, record in records.items()
        if name == str(path) or _was_renamed(record["version"], version)
        for mark in record["marks"]
    }


def _was_renamed(before: list[int], now: list[int]) -> bool:
    """A new file may get a deleted one's inode, so it must also be as it was, or have grown."""
    return before[0] == now[0] != 0 and (before[1:3] == now[1:3] or before[1] < now[1])
