"""Reads the entries of ERRORS.md and LEARNINGS.md, in the many forms that agents give them."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from itertools import takewhile
from typing import NamedTuple

from afterwit.inbox.files import lines_of, newline_of, readable
from afterwit.store.ids import digest
from afterwit.text.tokens import one_line

PRIORITIES = ("low", "medium", "high", "critical")


def _aliases(**meanings: str) -> dict[str, str]:
    return {word: name for name, words in meanings.items() for word in (name, *words.split("|"))}


_FIELDS = _aliases(
    status="状态", priority="severity|impact|优先级", logged="记录时间", area="领域", source="来源"
)
_SECTIONS = _aliases(
    summary="摘要|概要",
    details="error|context|reproduction|root cause|cause|详情|错误|上下文|根因",
    fix="suggested fix|suggested action|solution|workaround|prevention|learning|"
    "建议修复|建议操作|修复|解决方案",
    resolution="what worked|解决",
    metadata="元数据",
)
_PRIORITIES = _aliases(
    low="minor|p3|低", medium="med|p2|中", high="major|p1|高", critical="blocker|p0|严重|紧急"
)
_PENDING = re.compile(r"\W*(?:(?:pending|open|new)\b|待处理|未解决)", re.IGNORECASE)
_FINISHED = re.compile(
    r"\W*(?:resolved|fixed|promoted|closed|done|noted|superseded|won['’]?t[ _-]?fix"
    r"|已(?:解决|修复|应用|处理|关闭))",
    re.IGNORECASE,
)
_HEADING = re.compile(r" {0,3}(#{1,6})[ \t]+(.*)")
_TITLE = re.compile(r"[^\w\[]{0,4}\[?((?:ERR|LRN)-[\w.-]{1,80})\]?(.*)")
_DATED = re.compile(r"\[?(\d{4})-(\d\d)-(\d\d)")
_FIELD = re.compile(
    r" {0,3}(?:[-*] )?(?:\*\*)?([\w-]{1,30})(?:\*\*)? ?[:：](?:\*\*)?[ \t]*(?P<value>[^\r\n]*)"
)
_FENCE = re.compile(r" {0,3}(?:(`{3,})[^`]*$|(~{3,}))")
_COMMENT = re.compile(r" {0,3}<!--")
_RULE = re.compile(r" {0,3}-{3,}\s*$")


class _Line(NamedTuple):
    start: int
    text: str
    live: bool
    """Neither in a fence nor in a comment."""


class Field(NamedTuple):
    name: str
    value: str
    start: int
    end: int
    """Of the value, in the entry's text."""


@dataclass(frozen=True)
class Entry:
    raw: str
    """Exactly as in the file, with the blank lines after it."""
    start: int
    written_id: str | None
    title: str
    fields: Sequence[Field]
    """From its head and its Metadata."""
    sections: Sequence[tuple[str, str]]

    @property
    def end(self) -> int:
        return self.start + len(self.raw)

    @property
    def id(self) -> str:
        day = "".join(dated.groups()) if (dated := _DATED.match(self.title)) else "00000000"
        return self.written_id or f"ERR-{day}-{self.fingerprint[:6].upper()}"

    @cached_property
    def fingerprint(self) -> str:
        """Tells apart entries that share an ID. Status and priority may change under it."""
        told = (one_line(body) for name, body in self.sections if name != "metadata")
        return digest(self.written_id, self.title, self.field("logged"), *told)[:16]

    @cached_property
    def summary(self) -> str:
        paragraph = self.section("summary").partition("\n\n")[0].removeprefix("\\")
        lines = (line for line in self.body.splitlines() if not _FENCE.match(line))
        first = next((line for line in lines if line.strip()), "")
        undated = re.sub(r"^\[?[\d-]{10}\]?(?: \(\w+\))?\W*", "", self.title)
        return one_line(paragraph or (first if self.written_id else undated) or undated or first)

    @property
    def body(self) -> str:
        """All that is neither summary, fix nor bookkeeping."""
        known = {"summary", "fix", "resolution", "metadata"}
        return "\n\n".join(body for name, body in self.sections if name not in known).strip("\n")

    @property
    def priority(self) -> str:
        word = re.search(r"\w+", self.field("priority").lower())
        return _PRIORITIES.get(word[0] if word else "", "medium")

    @property
    def is_pending(self) -> bool:
        return bool(_PENDING.match(self.field("status")))

    @property
    def is_finished(self) -> bool:
        return bool(_FINISHED.match(self.field("status")))

    @property
    def is_correction(self) -> bool:
        words = f"{self.field('source')} {self.title}".lower().split()
        return not {"correction", "user_correction", "user_feedback"}.isdisjoint(words)

    @property
    def logged(self) -> float | None:
        try:
            return datetime.fromisoformat(self.field("logged")).timestamp()
        except (ValueError, OverflowError, OSError):
            return None

    @property
    def hides_an_entry(self) -> bool:
        """A fence that was left open seems to run on into a pending entry. Log text can look the
        same, so that entry is neither read nor archived."""
        lines = lines_of(self.raw)
        return any(
            any(entry.is_pending for entry in parse("".join(lines[at:]))[:1])
            for at in range(1, len(lines))
            if _names_an_entry(lines[at])
            if _RULE.match("".join(lines[:at]).rstrip().rpartition("\n")[2])
            or not _ends_in_a_fence(lines[at:])
        )

    def field(self, name: str) -> str:
        return next((field.value for field in self.fields if field.name == name), "")

    def values(self, name: str) -> list[str]:
        return [field.value for field in self.fields if field.name == name]

    def section(self, name: str) -> str:
        return "\n\n".join(body for kind, body in self.sections if kind == name).strip()

    def with_fields(self, **values: str) -> str:
        """Its text with other values in those of these fields that it has."""
        text, firsts = self.raw, {field.name: field for field in reversed(self.fields)}
        for field in sorted(firsts.values(), key=lambda field: -field.start):
            if (value := values.get(field.name.replace("-", "_"))) is not None:
                value = value.replace("\n", newline_of(self.raw))
                text = text[: field.start] + value + text[field.end :]
        return text


def parse(text: str) -> list[Entry]:
    """Templates are no entries: those in fences or comments, and those with placeholders."""
    lines = list(_lines(text))
    stops = [at for at, line in enumerate(lines) if _starts_a_part(line)]
    parts = zip(stops, [*stops[1:], len(lines)], strict=False)
    return [entry for start, stop in parts if (entry := _entry(lines[start:stop]))]


def without(text: str, entries: Sequence[Entry]) -> str:
    """`entries` are of that text, in its order."""
    starts, stops = [0, *(one.end for one in entries)], [*(one.start for one in entries), len(text)]
    return "".join(text[start:stop] for start, stop in zip(starts, stops, strict=True))


def _lines(text: str) -> Iterator[_Line]:
    lines, at, start = lines_of(text), 0, 0
    unclosed: set[str] = set()
    while at < len(lines):
        last = _end_of_block(lines, at, unclosed)
        for line in lines[at : (at if last is None else last) + 1]:
            yield _Line(start, line, last is None)
            start += len(line)
        at = (at if last is None else last) + 1


def _end_of_block(lines: list[str], at: int, unclosed: set[str]) -> int | None:
    """The last line of a fence or comment that opens here. One that never closes hides nothing."""
    if fence := _FENCE.match(lines[at]):
        opening, first = fence[1] or fence[2], at + 1
        closing = re.compile(rf"^\s*({opening}{opening[0]}*)\s*(?:$|(?=## ))")
    elif _COMMENT.match(lines[at]):
        opening, first, closing = "<!--", at, re.compile("(-->)")
    else:
        return None
    for last in () if opening in unclosed else range(first, len(lines)):
        line = lines[last]
        if (found := closing.search(line)) and (last == at or not line.startswith("    ")):
            if fence and _was_left_open(lines, at, last):
                return None
            if fence and found.end() < len(line):  # a heading is glued to the closing fence
                lines[last : last + 1] = line[: found.end()], line[found.end() :]
            return last
    unclosed.add(opening)
    return None


def _was_left_open(lines: list[str], at: int, last: int) -> bool:
    """Whether `last` opens a later entry's fence. Never so in a file whose fences all close."""
    if not any(map(_names_an_entry, lines[at:last])):
        return False
    rest = lines[last + 1 :]
    of_that_entry = takewhile(lambda line: not _names_an_entry(line), rest)
    return _ends_in_a_fence(of_that_entry) and _ends_in_a_fence(rest)


def _ends_in_a_fence(lines: Iterable[str]) -> bool:
    opening = ""
    for line in lines:
        if not (fence := _FENCE.match(line)):
            continue
        if not opening:
            opening = fence[1] or fence[2]
        elif line.strip().startswith(opening) and not line.strip().strip(opening[0]):
            opening = ""
    return bool(opening)


def _names_an_entry(text: str) -> bool:
    level, title = _heading(_Line(0, text, True))
    return level in {2, 3} and bool(_TITLE.match(title) or _DATED.match(title))


def _heading(line: _Line) -> tuple[int, str]:
    found = _HEADING.match(line.text) if line.live else None
    return (len(found[1]), readable(found[2]).strip()) if found else (0, "")


def _starts_a_part(line: _Line) -> bool:
    level, title = _heading(line)
    return level in {1, 2} or (level == 3 and bool(_TITLE.match(title)))


def _section_name(title: str) -> str:
    words = re.split(r"[^\w ]", re.sub(r"^\W+", "", title.lower()))[0].strip()
    return _SECTIONS.get(words, "other")


def _entry(lines: list[_Line]) -> Entry | None:
    level, title = _heading(lines[0])
    named = _TITLE.match(title)
    if level == 1 or (named and "YYYY" in named[1]) or not (named or _DATED.match(title)):
        return None
    lines = lines[: _length(lines)]
    fields: list[Field] = []
    sections: list[tuple[str, list[str]]] = [("head", [])]
    for line in lines[1:]:
        level, heading = _heading(line)
        if level >= 3:
            sections.append((_section_name(heading), []))
            continue
        name, body = sections[-1]
        found = _FIELD.match(line.text) if line.live and name in {"head", "metadata"} else None
        label = _FIELDS.get(found[1].lower(), found[1].lower()) if found else ""
        if found and (name == "metadata" or label in {*_FIELDS, "processed-at", "disposition"}):
            start, end = (line.start - lines[0].start + edge for edge in found.span("value"))
            fields.append(Field(label, readable(found["value"]).strip(" \t`*"), start, end))
        elif not (line.live and _RULE.match(line.text)):
            body.append(line.text)
    entry = Entry(
        "".join(line.text for line in lines),
        lines[0].start,
        named and named[1],
        named[2].strip(" :：-—") if named else title,
        fields,
        [(name, readable("".join(body)).strip("\n")) for name, body in sections],
    )
    status = entry.field("status")
    return None if "|" in status or not (named or status) else entry


def _length(lines: list[_Line]) -> int:
    """Up to the first `---` after its last section. What follows is the owner's own text."""
    headings = (_heading(line) for line in lines)
    known = [
        at
        for at, (level, title) in enumerate(headings)
        if level >= 3 and _section_name(title) != "other"
    ]
    for at in range(max(known, default=0), len(lines)):
        if lines[at].live and _RULE.match(lines[at].text):
            filled = (after for after in range(at + 1, len(lines)) if lines[after].text.strip())
            return next(filled, len(lines))
    return len(lines)
