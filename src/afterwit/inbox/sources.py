"""Reads the end of a note or a log, whatever its size."""

import json
import os
import re
from collections.abc import Iterator
from fnmatch import fnmatch
from pathlib import Path
from typing import Any, NamedTuple

from afterwit.errors import InputError
from afterwit.inbox.files import BOM, codec_of, lines_of, readable
from afterwit.inbox.layout import printable
from afterwit.store.ids import digest
from afterwit.text.decoding import MEGABYTE

_MOST_BYTES = 4 * MEGABYTE
_FIRST_BYTES = 128 * 1024
_LINE_CHARACTERS = 4000
_TIME = (
    r"(?:\d{4}[-/]\d\d[-/]\d\d[T ]|[A-Z][a-z]{2} +\d+ )?"
    r"\d\d?:\d\d(?::\d\d)?[\d.,]*(?:Z| ?[+-]\d\d:?\d\d)?"
)
_LEADING_TIME = re.compile(rf"(?:time=|ts=)?[\[(\"*]*{_TIME}[\])\"*]*[\s:|,—-]*")
_FULL_TIME = re.compile(r"\d{4}[-/]\d\d[-/]\d\d[T ]\d\d:\d\d:\d\d")
_NAMES = "TRACE|DEBUG|INFO|NOTICE|WARN(?:ING)?|ERROR|FATAL|CRITICAL|SEVERE"
_FIELD = r"\[[^\]]{1,60}\] ?|[\w./:-]{1,60}(?:\[\d+\])? +[-|] +|\w{1,30}\.(?=[A-Z]+:)"
# A logger, a pid or syslog's host and tag. With no time before them, these would be prose.
_BARE_FIELD = (
    r"(?!\S*(?i:error|exception|fatal|panic|failed):? )"
    r"(?:(?:[\w.-]{1,60} )?[\w./-]{1,60}(?:\[\d+\])?: +|\d+ +"
    r"|[\w./-]{1,60}(?:\[\d+\])? +(?=[A-Z\[\d]))"
)
_NAMED = (
    rf"(?:\[ ?(?i:({_NAMES})) *\]|level=(?i:({_NAMES}))\b|({_NAMES})\b"
    r"|(?i:(debug|info|warn|warning))(?=:))[\s:|-]*"
)
_LEVEL = re.compile(rf"(?:{_FIELD}){{0,3}}?{_NAMED}")
_LEVEL_AFTER_TIME = re.compile(rf"(?:{_FIELD}|{_BARE_FIELD}){{0,4}}?{_NAMED}")
_BULLET = re.compile(r"(?:[-*+>]|\d{1,3}\.) +(?:\[[ x]\] )?")
_LEVELS = {"warn": "warning", "warning": "warning"} | dict.fromkeys(
    ("error", "err", "fatal", "critical", "severe"), "error"
)


class Line(NamedTuple):
    text: str
    """As a person would read it."""
    message: str
    """Without its time, level or bullet."""
    level: str | None
    """`info`, `warning` or `error`."""
    mark: str
    """The same whenever this very line is read again."""


def newest(folder: Path, pattern: str, most: int) -> list[Path]:
    """The newest last. A fresh clone gives all files one time, so names break ties."""
    dated = []
    for path in folder.glob("*"):
        try:
            if fnmatch(path.name.lower(), pattern.lower()) and path.is_file():
                dated.append((path.stat().st_mtime_ns // 10**7, path.name, path))
        except OSError:  # rotated away meanwhile
            continue
    return [path for *_, path in sorted(dated)[-most:]] if most else []


def read_note(path: Path) -> list[Line]:
    """Notes are edited anywhere, so a line is known by its text and how many like it precede."""
    counts: dict[str, int] = {}
    lines = []
    for _, text in _tail(path, None):
        counts[text] = counts.get(text, 0) + 1
        bare = text.strip()
        bullet = _BULLET.match(bare)
        message, level = _split(bare[bullet.end() if bullet else 0 :].replace("**", ""))
        lines.append(Line(text, message, level, digest(text, str(counts[text]))[:12]))
    return lines


def read_log(path: Path, most: int) -> list[Line]:
    """A log only grows, so a line with no time of its own is known by its place."""
    lines = []
    for offset, text in _tail(path, most):
        mark = digest(text, None if _FULL_TIME.search(text) else str(offset))[:12]
        if (record := _record(text)) is None:
            text = text[:_LINE_CHARACTERS]
            lines.append(Line(text, *_split(text.strip()), mark))
        else:
            lines += _record_lines(record, mark)
    return lines


def _tail(path: Path, most: int | None) -> list[tuple[int, str]]:
    """The last lines, each with its offset."""
    try:
        with path.open("rb") as file:
            head = file.read(4096)
            codec = codec_of(head) if b"\0" in head.strip(b"\0") else "utf-8"
            size, span = os.fstat(file.fileno()).st_size, _FIRST_BYTES
            while True:
                start = max(size - span, 0) // 4 * 4
                file.seek(start)
                data = file.read(size - start)
                if not start or span >= _MOST_BYTES or (most and data.count(b"\n") > most + 1):
                    break
                span *= 2
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from None
    errors = "surrogateescape" if codec == "utf-8" else "replace"
    lines = lines_of(data.decode(codec, errors))[1 if start else 0 :]
    found, offset = [], size
    for line in reversed(lines[-most:] if most else lines):
        offset -= len(line.encode(codec, errors))
        found.append((offset, printable(readable(line.removeprefix(BOM))).rstrip()))
    return found[::-1]


def _split(text: str) -> tuple[str, str | None]:
    text = text[:_LINE_CHARACTERS]
    time = _LEADING_TIME.match(text)
    text = text[time.end() if time else 0 :]
    is_stamped = time and time[0].count(":") > 1
    if (level := (_LEVEL_AFTER_TIME if is_stamped else _LEVEL).match(text)) is None:
        return text, None
    return text[level.end() :], _LEVELS.get(level[level.lastindex or 0].lower(), "info")


def _record(text: str) -> dict[str, Any] | None:
    try:
        value = json.loads(text) if text.startswith("{") else None
    except (ValueError, RecursionError):
        return None
    return value if isinstance(value, dict) else None


def _record_lines(record: dict[str, Any], mark: str) -> Iterator[Line]:
    """Only the message is kept: the other fields may hold anything."""
    meta = record["_meta"] if isinstance(record.get("_meta"), dict) else {}
    named = meta.get("logLevelName") or _first(record, "level", "levelname", "severity")
    if isinstance(named, int):  # pino's numbers
        named = "error" if named >= 50 else "warn" if named >= 40 else "info"
    level = _LEVELS.get(str(named).lower(), "info") if named else None
    message = str(_first(record, "message", "msg", "event", "text", "content", "1", "0") or "")
    if record.get("role") == "user":
        message = f"user: {message}"
    cause = _first(record, "exc_info", "exception", "stack", "err", "error")
    if isinstance(cause, dict):
        cause = _first(cause, "stack", "message")
    if isinstance(cause, str) and cause not in message:
        joint = "\n" if "\n" in cause else ": "
        message, level = message + joint + cause if message else cause, level or "error"
    stamp = f"{_first(record, 'time', 'timestamp', 'ts') or ''} {named or ''}".strip()
    message = message[: 10 * _LINE_CHARACTERS].encode(errors="replace").decode()
    first, *rest = printable(readable(message)).strip().split("\n")
    yield Line(printable(f"{stamp} {first}").strip(), first[:_LINE_CHARACTERS], level, mark)
    for text in rest:
        # The record is one event, so its further lines are context, unless they are a traceback.
        yield Line(text, text.strip()[:_LINE_CHARACTERS], "continued", mark)


def _first(record: dict[str, Any], *names: str) -> Any:
    return next((record[name] for name in names if record.get(name)), None)
