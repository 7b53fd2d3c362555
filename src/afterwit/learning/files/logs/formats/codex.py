"""Codex's rollouts: the items of the Responses API, among events that repeat them."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any

from afterwit.learning.episodes.messages import plain_messages
from afterwit.learning.files.logs.conversation import Conversation, Format, LogPiece, Record
from afterwit.learning.files.logs.dialects import conversation_of

_OWN_OPENINGS = ("<environment_context>", "<user_instructions>", "<turn_aborted>", "# AGENTS.md")


def _recognises(record: Record) -> bool:
    return record.get("type") in ("session_meta", "response_item") and "payload" in record


def _read(record: Record) -> Iterator[LogPiece]:
    payload = Record(record.get("payload"))
    if record.get("type") == "session_meta":
        system = Record(payload.get("base_instructions")).get("text") or payload.get("instructions")
        labels = {"session_id": payload.get("id"), "timestamp": record.get("timestamp")}
        yield LogPiece(record.file, labels | {"system": system})
    elif record.get("type") == "response_item":
        notes = Record(payload.get("internal_chat_message_metadata_passthrough"))
        for message in plain_messages([payload.given]):
            kinds = notes.get("content_item_kinds")
            is_typed = (
                any(str(kind).startswith("user.") for kind in kinds)
                if kinds
                else not message["content"].startswith(_OWN_OPENINGS)
            )
            if is_typed or message["role"] != "user":
                yield LogPiece(record.file, {"message": message})
    elif (item := Record(payload.get("item") or payload.given)).get("exit_code"):
        yield LogPiece(record.file, {"failed": item.first("call_id", "id")})


def _join(pieces: Iterable[Any]) -> Conversation | None:
    rows = list(pieces)
    failed = {row["failed"] for row in rows if row.get("failed")}
    messages = [
        one | {"is_error": True} if one.get("tool_call_id") in failed else one
        for row in rows
        if (one := row.get("message"))
    ]
    found = replace(conversation_of(messages, Record(rows[0])), is_session=True)
    return found if any(one["role"] == "assistant" for one in messages) else None


FORMAT = Format("codex", _recognises, _read, _join)
