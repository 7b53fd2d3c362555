"""Claude Code's transcripts. A sub-agent's work shows as the result of the call that began it."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import pairwise
from typing import Any

from afterwit.learning.episodes.histories import spoken
from afterwit.learning.episodes.messages import plain_messages
from afterwit.learning.files.logs.conversation import Conversation, Format, LogPiece, Record
from afterwit.learning.files.logs.dialects import conversation_of

_NOT_SAID = ("isSidechain", "isMeta", "isCompactSummary", "isApiErrorMessage")
_NOT_TYPED = re.compile(r"<(?:bash|user-prompt-submit)-[\w-]+>|\[Request interrupted by user")
_COMMAND = re.compile(r"<command-(?:name|args)>([^<]*)")


def _recognises(record: Record) -> bool:
    return record.get("type") in ("user", "assistant") and {"sessionId", "message"} <= record.keys()


def _read(record: Record) -> Iterator[LogPiece]:
    is_said = _recognises(record) and not record.first(*(o for o in _NOT_SAID if record.get(o)))
    if is_said and Record(record["message"]).get("model") != "<synthetic>":
        labels = {name: record.get(name) for name in ("uuid", "sessionId", "timestamp")}
        messages = plain_messages([record["message"]])
        yield LogPiece(f"{record.file} {record['sessionId']}", labels | {"messages": messages})


def _join(pieces: Iterable[Any]) -> Conversation | None:
    rows = list({one["uuid"] or at: one for at, one in enumerate(pieces)}.values())
    given = [one for row in rows for one in row["messages"]]
    messages = []
    for message, following in pairwise([*given, {"role": ""}]):
        text = spoken(message)[1] if message["role"] == "user" else message["content"]
        if message["role"] == "user" and (not text.strip() or _NOT_TYPED.match(text)):
            # A command is a task where the model answers it.
            if following["role"] != "assistant" or not (
                words := _COMMAND.findall(message["content"])
            ):
                continue
            text = " ".join(words).strip()
        messages.append(message | {"content": text})
    found = replace(conversation_of(messages, Record(rows[0])), is_session=True)
    return found if any(one["role"] == "assistant" for one in messages) else None


FORMAT = Format("claude-code", _recognises, _read, _join)
