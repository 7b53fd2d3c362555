"""A list of `messages` in the shape of any chat API, or a logged request with its response."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from afterwit.learning.episodes.messages import field
from afterwit.learning.files.logs.conversation import (
    Conversation,
    Format,
    LoggedGrade,
    Record,
    decoded,
)
from afterwit.learning.files.logs.dialects import conversation_of, conversation_of_call, is_messages
from afterwit.learning.files.logs.text_actions import with_text_actions

_MESSAGES = ("messages", "conversation", "conversations", "contents", "traj", "history")
_REQUESTS = ("request", "input", "inputs", "body")
_REPLIES = ("response", "output", "outputs", "reply", "answer", "completion")


def _messages(record: Record) -> Any:
    lists = (record.given, *(decoded(record.get(name)) for name in _MESSAGES))
    return next(filter(is_messages, lists), None)


def _request(record: Record) -> Any:
    for request in (decoded(record.get(name)) for name in _REQUESTS):
        inner = field(request, "body") or request
        is_of_responses = field(inner, "model") and field(inner, "input")
        if is_of_responses or is_messages(field(inner, "messages", "contents") or inner):
            return request
    return None


def _read(record: Record) -> Iterator[Conversation]:
    messages, reply = _messages(record), record.first(*_REPLIES)
    is_complete = messages and field(messages[-1], "role") == "assistant"
    if not messages or (any(name in record for name in _REPLIES) and not is_complete):
        given = conversation_of_call(messages or _request(record), reply, record)
        found = with_text_actions(given)
        is_a_step = any("tool_calls" in one for one in found.messages)
        yield found if is_a_step else replace(found, key=record.key)
        return
    found = with_text_actions(conversation_of(messages, record))
    # What a fine-tuning file does not train on is context. If that is its last answer, nobody
    # vouches for it.
    if end := max(
        (at + 1 for at, one in enumerate(messages) if field(one, "weight") == 0), default=0
    ):
        context = len(conversation_of(messages[:end]).messages)
        is_refused = all(one["role"] != "assistant" for one in found.messages[context:])
        grades = [LoggedGrade("score", None)] * is_refused + list(found.grades)
        found = replace(found, context=context, grades=grades)
    yield replace(found, key=record.key)


FORMAT = Format("messages", lambda record: bool(_messages(record) or _request(record)), _read)
