"""A row for each message, as a chat's database has them, with its conversation or its user."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any

from afterwit.errors import InputError
from afterwit.learning.files.logs.conversation import (
    Conversation,
    Format,
    LogPiece,
    Record,
    seconds_of,
)
from afterwit.learning.files.logs.dialects import (
    CONVERSATION_FIELDS,
    USER_FIELDS,
    conversation_of,
    scope_of,
)


def _recognises(record: Record) -> bool:
    names = (*CONVERSATION_FIELDS, *USER_FIELDS, "scope")
    return "role" in record and "content" in record and any(name in record for name in names)


def _read(record: Record) -> Iterator[LogPiece]:
    if not (group := record.text(*CONVERSATION_FIELDS) or scope_of(record)):
        raise InputError("it names neither its conversation nor its user.")
    at = seconds_of(record.first("timestamp", "created_at")) or 0
    yield LogPiece(group, dict(record), at)


def _join(rows: Iterable[Any]) -> Conversation:
    """Only the grade of the last answer counts."""
    records = list(map(Record, rows))
    if len(scopes := set(map(scope_of, records)) - {None}) > 1:
        raise InputError("its messages name several end users.")
    messages = [{**one, "role": one.get("role"), "content": one.get("content")} for one in records]
    last = next((one for one in reversed(records) if one.get("role") == "assistant"), records[-1])
    found = conversation_of(messages, last)
    return replace(found, scope=next(iter(scopes), None), is_session=True)


FORMAT = Format("message-rows", _recognises, _read, _join)
