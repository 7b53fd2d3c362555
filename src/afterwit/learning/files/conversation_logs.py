"""Reads the conversations of a file or a folder, one at a time."""

import json
import re
import sqlite3
from collections.abc import Iterator
from contextlib import closing, suppress
from dataclasses import replace
from itertools import islice
from pathlib import Path

from afterwit import inputs
from afterwit.errors import InputError
from afterwit.learning.files.logs.conversation import (
    Complain,
    Conversation,
    Format,
    LogPiece,
    Record,
    reporting,
)
from afterwit.learning.files.logs.formats import FORMATS, pairs
from afterwit.learning.files.logs.grading import GOOD, Grading, OffScaleError
from afterwit.learning.files.logs.records import SUFFIXES, records_in
from afterwit.text.tokens import clip

READ_FORMATS = f"The formats that are read: {', '.join(FORMATS)}."
_SNIFFED_RECORDS = 200
_NO_TEXT = re.compile("[\udc80-\udcff]")


def conversations_in(path: Path, grading: Grading | None = None) -> Iterator[Conversation]:
    """Whole and graded. The first one that cannot be read is an error."""

    def refuse(place: str, error: InputError) -> None:
        raise InputError(f"{place}: {error}")

    return (one for _, one in read_log(path, grading or Grading(), None, refuse))


def holds_conversations(path: Path) -> bool:
    """Not so a pipe, which can be read only once."""
    return path.is_dir() or (path.is_file() and _format_of(path) is not None)


def read_log(
    path: Path, grading: Grading, format: str | None, complain: Complain
) -> Iterator[tuple[str, Conversation]]:
    """Each with its place. Pieces wait in a temporary database, so memory stays flat."""
    named = FORMATS[inputs.one_of(format, FORMATS, "format")] if format else None
    with closing(sqlite3.connect("")) as waiting:
        waiting.execute("CREATE TABLE pieces (format, grouped, turn, place, data)")
        for place, record, reader in _records(path, named, complain):
            with reporting(place, complain):
                for found in reader.read(record):
                    if isinstance(found, LogPiece):
                        row = reader.name, ascii(found.group), found.order, ascii(place)
                        data = json.dumps(found.data, default=str)
                        waiting.execute("INSERT INTO pieces VALUES (?, ?, ?, ?, ?)", (*row, data))
                    else:
                        grades = [*found.grades, *grading.named_in(record)]
                        yield place, _checked(replace(found, grades=grades), grading)
        waiting.execute("CREATE INDEX grouped ON pieces (format, grouped, turn)")
        same = "FROM pieces WHERE format = ? AND grouped = ? ORDER BY turn, rowid"
        groups = "SELECT format, grouped, place, min(turn) AS at FROM pieces GROUP BY 1, 2"
        for name, group, place, _ in waiting.execute(f"{groups} ORDER BY at, min(rowid)"):
            with reporting(place[1:-1], complain):
                rows, join = (
                    waiting.execute(f"SELECT data {same}", (name, group)),
                    FORMATS[name].join,
                )
                if join and (whole := join(json.loads(data) for (data,) in rows)):
                    yield place[1:-1], _checked(whole, grading)


def survey(path: Path, grading: Grading, format: str | None) -> int:
    """Counts the conversations before any is stored. Where one score is off the scale, another's
    1 may be the worst grade and not the best, so the file is refused."""
    off_scale: list[str] = []

    def note(place: str, error: InputError) -> None:
        if isinstance(error, OffScaleError) and not off_scale:
            off_scale.append(f"{place}: {error} Nothing was imported.")

    count, has_scores, has_field = 0, False, False
    for _, one in read_log(path, grading, format, note):
        count, has_scores = count + 1, has_scores or bool(one.score and not one.is_all_good)
        has_field = has_field or (one.score is not None and not one.is_all_good)
    if off_scale and has_scores:
        raise InputError(off_scale[0])
    if count and grading.field and not has_field:
        raise InputError(f"No conversation has a score in '{grading.field}'. {fields_in(path)}")
    return count


def fields_in(path: Path) -> str:
    """For a message on what could not be read."""
    names: dict[str, None] = {}
    with suppress(InputError):
        for _, record in islice(records_in(_files(path)[0]), _SNIFFED_RECORDS):
            names |= dict.fromkeys(record if isinstance(record, Record) else ())
    return f"Its fields are: {', '.join(clip(one, 30) for one in islice(names, 20)) or 'none'}."


def good_exchanges(path: Path) -> Iterator[tuple[str, str, str | None]]:
    """The task of each conversation that has a good answer, that answer, and its scope. With no
    scope, an answer that rests on tools or earlier turns gets a scope of its own."""
    for one in conversations_in(path):
        *_, turn = one.turns()
        is_answer = all(message["role"] != "user" for message in turn.work)
        good = one.correction or (turn.output if (one.score or 0) >= GOOD else None)
        if good and is_answer:
            own = (
                f"log {one.key or one.trace_id or one.name}" if turn.trace or turn.history else None
            )
            yield turn.task, good, one.scope or own


def _files(path: Path) -> list[Path]:
    if not path.is_dir():
        return [path]
    files = (one for one in sorted(path.rglob("*")) if one.is_file())
    named = (one for one in files if one.name.lower().removesuffix(".gz").endswith(SUFFIXES))
    if not (found := list(filter(_format_of, named))):
        raise InputError(f"{path} holds no log. {READ_FORMATS}")
    return found


def _recognised(record: Record) -> Format | None:
    with suppress(InputError, RecursionError):
        return next((one for one in FORMATS.values() if one.recognises(record)), None)
    return None


def _format_of(path: Path) -> Format | None:
    with suppress(InputError):
        head = (one for _, one in islice(records_in(path), _SNIFFED_RECORDS))
        return next(filter(None, (_recognised(o) for o in head if isinstance(o, Record))), None)
    return None


def _records(
    path: Path, named: Format | None, complain: Complain
) -> Iterator[tuple[str, Record, Format]]:
    """In a transcript, the file's format holds for every record."""
    for file in _files(path):
        usual = named or _format_of(file)
        for place, record in records_in(file):
            if isinstance(record, InputError):
                complain(place, record)
            elif usual and usual.join:
                yield place, record, usual
            elif reader := _reader_of(record, named):
                yield place, record, reader
            else:
                found = ", ".join(clip(one, 30) for one in islice(record, 12)) or "none"
                problem = f"it holds no conversation. Its fields are: {found}."
                complain(place, InputError(problem if usual else f"{problem} {READ_FORMATS}"))


def _reader_of(record: Record, named: Format | None) -> Format | None:
    """In a log, a row that has no grade is a conversation like its neighbours."""
    if named and named is not pairs.FORMAT:
        return named if named.recognises(record) else None
    found = None if named else _recognised(record)
    return found or (pairs.FORMAT if pairs.is_pair(record) else None)


def _checked(given: Conversation, grading: Grading) -> Conversation:
    next(given.turns())
    if any(_NO_TEXT.search(one["content"]) for one in given.messages):
        raise InputError("these bytes are not text. Save the file as UTF-8.")
    inputs.optional_name(given.scope, "scope")
    return grading.graded(given)
