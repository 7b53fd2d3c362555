"""Rows of an input and an output, Alpaca's among them. They are examples, unless a column
grades them, or shows that they were logged."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace

from afterwit.errors import InputError
from afterwit.learning.episodes.messages import as_text
from afterwit.learning.files.logs.conversation import (
    Conversation,
    Format,
    LoggedGrade,
    Record,
    decoded,
)
from afterwit.learning.files.logs.dialects import CONVERSATION_FIELDS, conversation_of, scope_of
from afterwit.learning.files.logs.grading import GOOD, Grading, is_plain, verdict_of
from afterwit.models.chat import exchange
from afterwit.text.records import Record as Row
from afterwit.text.records import plain_name

INPUTS = ("input", "task", "text", "question", "prompt", "user_input", "instruction", "query")
_GIVEN = ("output", "response", "bot_response", "completion", "prediction")
_EXPECTED = ("expected", "expected_output", "expected_answer")
OUTPUTS = (
    *("output", "expected", "answer", "response", "bot_response", "completion"),
    *("expected_output", "label", "category", "prediction"),
)
COLUMNS = {"input": INPUTS, "output": OUTPUTS}
_PLAIN_GIVEN = frozenset(map(plain_name, _GIVEN))
_LABELS = frozenset(map(plain_name, (*_EXPECTED, "label", "category")))
_OF_A_LOG = (
    "trace_id",
    "request_id",
    "timestamp",
    "model",
    "latency",
    "usage",
    *CONVERSATION_FIELDS,
)
_NO_GRADE = re.compile(r"^$|id$|idx$|index$|^unnamed|^row|^no?$")
_CURE = "`afterwit import` reads graded answers on any scale."


def task_of(record: Record, given: str) -> str:
    """Alpaca's instruction is part of the task, and so is Dolly's context."""
    if not (instruction := record.text("instruction")):
        return given
    parts = (instruction.strip(), given, (record.text("context") or "").strip())
    return "\n\n".join(dict.fromkeys(filter(None, parts)))


def task_and_scope(row: Row) -> tuple[str, str | None]:
    """A column that holds the task, or its answer, names no user."""
    others = Record(
        {name: one for name, one in row.row.items() if name not in row.columns.values()}
    )
    return task_of(Record(row.row), row.fields["input"]), row.fields.get("scope") or scope_of(
        others
    )


def good_pairs(rows: Iterable[Row], output: str, *, all_good: bool = False) -> Iterator[Row]:
    """For those who take a table as tasks with their right answers, in the fields `input` and
    `output`. Where a column grades the answers, only good ones and corrections are."""
    has_good = False
    for row in rows:
        if row.row.keys() <= {row.columns["input"], row.columns[output]}:
            has_good = True  # nothing else in it could grade it, or name a user
            yield row
            continue
        record, fields = Record(row.row), dict(row.fields)
        fields["input"], scope = task_and_scope(row)
        try:
            found = pair_of(record, fields["input"], fields[output], row.columns[output])
            if not all_good and (found.grades or found.correction):
                is_good = (Grading().graded(found).score or 0) >= GOOD
                if not found.correction and not is_good:
                    continue
                fields[output] = found.correction or fields[output]
        except InputError as error:
            raise InputError(f"{row.place}: {error} {_CURE}") from None
        has_good = True
        yield row._replace(fields=fields | ({"scope": scope} if scope else {}))
    if not has_good:
        raise InputError(f"A column grades these answers, and none is plainly good. {_CURE}")


def is_pair(record: Record) -> bool:
    return any(name in record for name in INPUTS) and any(name in record for name in OUTPUTS)


def pair_of(record: Record, task: str, output: str, column: str) -> Conversation:
    """`column` held the output, and so is no grade."""
    past = decoded(record.get("history"))
    turns = [one for one in past if isinstance(one, list)] if isinstance(past, list) else []
    history = [message for turn in turns for message in exchange(*map(as_text, turn))]
    others = {name: one for name, one in record.items() if plain_name(name) != plain_name(column)}
    found = conversation_of([*history, *exchange(task, output)], Record(others))
    expected = as_text(record.first(*_EXPECTED)) if plain_name(column) in _PLAIN_GIVEN else None
    return replace(
        found,
        correction=found.correction or expected or None,
        # Beside a label, a rating is only more of the data.
        grades=[one for one in found.grades if is_plain(one) or plain_name(column) not in _LABELS],
        context=len(history),
        kind=record.text("kind"),
        key=record.key,
    )


def _column(record: Record) -> str:
    has_both = any(name in record for name in _EXPECTED)
    return next(name for name in (*_GIVEN * has_both, *OUTPUTS) if name in record)


def _recognises(record: Record) -> bool:
    is_a_memory = "bot_response" in record and isinstance(record.get("metrics"), dict)
    if not is_pair(record) or is_a_memory:
        return False
    column = _column(record)
    if column in _GIVEN and any(name in record for name in (*_EXPECTED, *_OF_A_LOG)):
        return True
    found = pair_of(record, "", "", column)
    return bool(found.grades or found.context or "correction" in record) or (
        column in _GIVEN and bool(_doubts(record, column))
    )


def _doubts(record: Record, column: str) -> list[LoggedGrade]:
    """Beside what a model said, a 0 or a "no" may be its grade under any name."""
    return [
        LoggedGrade(name, value)
        for name, value in record.items()
        if (str(value) in ("0", "0.0", "-1") or verdict_of(value) == 0)
        and not _NO_GRADE.search(plain_name(name))
        and plain_name(name) not in map(plain_name, (column, *INPUTS))
    ]


def _read(record: Record) -> Iterator[Conversation]:
    column = _column(record) if is_pair(record) else "output"
    task = task_of(record, as_text(record.first(*INPUTS)).strip())
    found = pair_of(record, task, as_text(record.get(column)).strip(), column)
    yield replace(found, grades=found.grades or _doubts(record, column))


FORMAT = Format("table", _recognises, _read)
