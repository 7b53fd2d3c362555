"""Puts findings into the inbox: each kind once, however often it happens."""

import secrets
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Any

from afterwit.inbox import files, layout
from afterwit.inbox.entries import PRIORITIES, Entry, parse
from afterwit.inbox.findings import Finding
from afterwit.inbox.workspace import Workspace

STATE = "scan"
_REMEMBERED_SECONDS = 30 * 86_400
_MOST_KEYS = 5000


@dataclass
class Intake:
    added: list[Entry] = field(default_factory=list)
    repeats: int = 0
    """Findings that an entry already stands for."""
    deferred: set[str] = field(default_factory=set)
    """The keys that were over the limit for one run."""


def take_in(
    workspace: Workspace,
    state: dict[str, Any],
    findings: Sequence[Finding],
    now: float,
    *,
    at_bootstrap: bool = False,
) -> Intake:
    """Call it under the inbox's lock, and save `state` afterwards."""
    options = workspace.options
    cooldown = options.dedup_cooldown_ms / 1000
    known = _remembered(state, now - max(cooldown, _REMEMBERED_SECONDS))
    groups: defaultdict[str, list[Finding]] = defaultdict(list)
    for finding in findings:
        groups[finding.key].append(finding)
    counts = {key: known.get(key, {}).get("count", 0) + len(groups[key]) for key in groups}
    priority = {key: group[0].priority(counts[key]) for key, group in groups.items()}
    intake = Intake()
    entered: dict[str, float] = {}

    def change(text: str) -> str:
        intake.added, intake.deferred = [], set()
        entered.clear()
        entered.update({key: known[key]["entered"] for key in groups if key in known})
        entries = parse(text)
        # The inbox counts too, in case the last run died before it saved its state.
        latest = {entry.field("pattern-key"): entry for entry in entries}
        for entry in reversed(entries):
            if (key := entry.field("pattern-key")) in groups and latest[key] is entry:
                entered[key] = max(entered.get(key, 0), min(entry.logged or 0, now))
                if entry.is_pending and now - entered[key] < cooldown:
                    raised = max(entry.priority, priority[key], key=PRIORITIES.index)
                    counted = entry.with_fields(priority=raised, recurrence_count=str(counts[key]))
                    text = text[: entry.start] + counted + text[entry.end :]
        due = [key for key in groups if key not in entered or now - entered[key] >= cooldown]
        urgent = sorted(due, key=lambda key: -PRIORITIES.index(priority[key]))
        intake.deferred = set(urgent[options.max_new_entries_per_run :])
        taken = {entry.id for entry in entries}
        for key in (key for key in due if key not in intake.deferred):
            block = _entry(groups[key], _new_id(now, taken), counts[key], now, at_bootstrap)
            text = files.appended(text if text.strip() else layout.ERRORS_HEADER, block)
            intake.added += parse(block)
            entered[key] = now
        return text

    if findings:
        files.edit(workspace.errors, change)
    for key in groups.keys() - intake.deferred:
        known[key] = {"count": counts[key], "entered": entered[key], "seen": now}
        intake.repeats += len(groups[key])
    intake.repeats -= len(intake.added)
    state["keys"] = known
    return intake


def end_cooldown(state: dict[str, Any], key: str) -> None:
    state["keys"] = _remembered(state, 0)
    state["keys"].get(key, {}).update(entered=0)


def last_seen(workspace: Workspace) -> dict[str, float]:
    """When each key last occurred, also where the cooldown kept it out of the inbox."""
    return {key: seen["seen"] for key, seen in _remembered(workspace.state(STATE), 0).items()}


def _remembered(state: dict[str, Any], since: float) -> dict[str, dict[str, Any]]:
    try:
        keys = {
            key: {"count": int(of["count"]), "entered": +of["entered"], "seen": +of["seen"]}
            for key, of in state["keys"].items()
            if of["seen"] >= since
        }
    except (AttributeError, KeyError, TypeError, ValueError):
        return {}
    return dict(sorted(keys.items(), key=lambda item: item[1]["seen"])[-_MOST_KEYS:])


def _new_id(now: float, taken: set[str]) -> str:
    while True:
        entry_id = (
            f"ERR-{datetime.fromtimestamp(now, UTC):%Y%m%d-%H%M%S}-{secrets.randbelow(1000):03}"
        )
        if entry_id not in taken:
            taken.add(entry_id)
            return entry_id
        now += 0.001


def _entry(
    group: Sequence[Finding], entry_id: str, count: int, now: float, at_bootstrap: bool
) -> str:
    finding = next((one for one in group if one.fix), group[0])
    detected = at_bootstrap and finding.source == "error"
    return layout.entry_text(
        entry_id,
        finding.category,
        {
            "Logged": layout.timestamp(now),
            "Priority": finding.priority(count),
            "Status": "pending",
            "Area": finding.area,
        },
        {
            "Summary": layout.paragraph(finding.message),
            "Details": layout.quoted(finding.details or finding.message),
            "Suggested Fix": layout.paragraph(finding.fix),
        },
        {
            "Source": "detected_at_bootstrap" if detected else finding.source,
            "Tags": f"[{finding.category}, {finding.area}]",
            "Found-In": finding.origin,
            "Pattern-Key": finding.key,
            "Recurrence-Count": str(count),
        },
    )
