"""Our part of MEMORY.md, as text. The owner and the host edit that file too, and may move lines,
so a line is ours by what it says, not by where it stands."""

import re
from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

from afterwit.inbox import files

HEADING = "## Rules from the error inbox"
# OpenClaw cuts a longer file to its first 75% and last 25%. The margins are for its notice.
_HOST_CHARACTERS = 20_000
_KEPT_HEAD, _KEPT_TAIL = 14_000, 4600
_BULLET = re.compile(r"\s*(?:[-*+] +)?")
_LABEL = re.compile(r"<!-- Source-Err-ID: (\S+) -->")


class Shown(NamedTuple):
    text: str
    error_id: str

    @property
    def line(self) -> str:
        return f"- {self.text} <!-- Source-Err-ID: {self.error_id} -->"


def by_hand(memory: str, shown: Mapping[str, Shown], ours: Collection[str]) -> dict[str, str]:
    """Each of the rules `shown` that is no longer there: its new wording, or "" if it was deleted.
    `ours` are all the texts that we may have written."""
    lines = [_read(line) for line in files.lines_of(memory)]
    present = {line.text for line in lines}
    others = [line for line in lines if line.text not in ours]
    changes = {}
    for lesson_id, rule in shown.items():
        if rule.text not in present:
            edited = next((line for line in others if line.error_id == rule.error_id), None)
            changes[lesson_id] = edited.text if edited else ""
            others = [line for line in others if line is not edited]
    return changes


def texts(memory: str) -> set[str]:
    return {_read(line).text for line in files.lines_of(memory)}


def labels(memory: str, ours: Collection[str]) -> set[str]:
    """The IDs that lines other than ours name as their source."""
    theirs = "".join(line for line in files.lines_of(memory) if _read(line).text not in ours)
    return set(re.findall(r"Source-Err-ID\W+(ERR-[\w.-]*\w)", theirs))


def with_rules(memory: str, rules: Sequence[Shown], ours: Collection[str]) -> str:
    """`ours` are the texts of the lines to replace."""
    newline, replaced = files.newline_of(memory), {*ours, *(rule.text for rule in rules)}
    lines = [line for line in files.lines_of(memory) if _read(line).text not in replaced]
    at = next((at for at, line in enumerate(lines) if line.strip() == HEADING), len(lines))
    before, after = "".join(lines[:at]), "".join(lines[at + 1 :])
    section = "".join(line + newline for line in (HEADING, *(rule.line for rule in rules)))
    is_cut = (
        len(before + section + after) > _HOST_CHARACTERS
        and len(before + section) > _KEPT_HEAD
        and len(section + after) > _KEPT_TAIL
    )
    if at < len(lines):
        if not is_cut and (rules or after.startswith("- ")):
            return before + section + after
        before = before.removesuffix(newline) if before.endswith(2 * newline) else before
    return files.appended(before + after, section) if rules else before + after


def _read(line: str) -> Shown:
    line = files.readable(line)
    label = _LABEL.search(line)
    bare = _LABEL.sub("", line)
    bullet = _BULLET.match(bare)
    return Shown(" ".join(bare[bullet.end() if bullet else 0 :].split()), label[1] if label else "")
