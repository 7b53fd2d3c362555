"""The forms of TRL, and OpenAI's preference pairs: a prompt, then a completion or a chosen one."""

import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import takewhile

from afterwit.learning.files.logs.conversation import (
    Conversation,
    Format,
    LoggedGrade,
    Record,
    decoded,
)
from afterwit.learning.files.logs.dialects import conversation_of, conversation_of_call, is_messages
from afterwit.models.chat import Message, exchange

_CHOSEN = ("chosen", "preferred_output")


def _recognises(record: Record) -> bool:
    is_pair = record.first(*_CHOSEN) and record.first("rejected", "non_preferred_output")
    return bool(is_pair) or all(
        is_messages(decoded(record.get(o))) for o in ("prompt", "completion")
    )


def _read(record: Record) -> Iterator[Conversation]:
    chosen, prompt = record.first(*_CHOSEN), record.first("prompt", "input", "question")
    whole = decoded(chosen) if prompt or not isinstance(chosen, str) else _split(chosen, record)
    if is_messages(whole) and conversation_of(whole).messages[0]["role"] == "user":
        found = conversation_of(whole, record)
        found = replace(found, context=len(found.messages) - 1)
    else:
        found = conversation_of_call(prompt, chosen or record.get("completion"), record)
    grades = [LoggedGrade("score", True)] if chosen else found.grades
    yield replace(found, grades=grades, key=record.key)


def _split(chosen: str, record: Record) -> list[Message]:
    """A text with its prompt inside: turns that name their speakers, or what both texts share."""
    if parts := re.split(r"\n\n(Human|Assistant): ", chosen)[1:]:
        return [
            {"role": who, "content": text}
            for who, text in zip(parts[::2], parts[1::2], strict=True)
        ]
    shared = takewhile(
        lambda pair: pair[0] == pair[1], zip(chosen, record["rejected"], strict=False)
    )
    prompt = chosen[: len(list(shared))].rpartition(" ")[0]
    return exchange(prompt, chosen[len(prompt) :].strip())


FORMAT = Format("trl", _recognises, _read)
