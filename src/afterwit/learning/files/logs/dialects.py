"""Messages, requests and replies as logs hold them, whichever SDK wrote them."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import replace
from itertools import pairwise
from typing import Any

from afterwit.errors import InputError
from afterwit.learning.episodes.marks import without_guidance
from afterwit.learning.episodes.messages import as_text, end_user, field, plain_messages
from afterwit.learning.files.logs.conversation import Conversation, Record, decoded, seconds_of
from afterwit.learning.files.logs.grading import grades_in
from afterwit.models.chat import Message

USER_FIELDS = ("end_user", "user_id", "user")
CONVERSATION_FIELDS = ("conversation_id", "session_id", "thread_id", "chat_id")
_ROLES = {"model": "assistant", "bot": "assistant", "agent": "assistant", "customer": "user"}
_INSIDE = ("body", "response", "choices", "generations", "candidates", "message", "output")
_NAME = ("toolName", "name")
_ID = ("toolCallId", "toolUseId", "id")
_LEFT_TO_THE_CORE = re.compile(r"tool_(?:use|result)$")


def conversation_of(messages: list[Any], record: Record | None = None) -> Conversation:
    """With all that the record's other fields say about it."""
    record = Record({}) if record is None else record
    opening = record.first("system", "system_prompt", "instructions", "system_instruction")
    plain = messages_of([{"role": "system", "content": field(opening, "parts") or opening or ""}])
    plain += messages_of(messages)
    system = "\n\n".join(one["content"] for one in plain if one["role"] == "system")
    tools = decoded(record.first("tools", "functions"))
    return Conversation(
        [one for one in plain if one["role"] != "system"],
        without_guidance(system.strip()),
        tools if isinstance(tools, list) else None,
        scope_of(record),
        correction=as_text(record.first("correction", "corrected_output")) or None,
        comment=record.text("comment"),
        grades=[*grades_in(Record(decoded(record.get("metadata")))), *grades_in(record)],
        name=record.text(*CONVERSATION_FIELDS),
        at=seconds_of(record.first("timestamp", "created_at")),
    )


def conversation_of_call(request: Any, reply: Any, record: Record | None = None) -> Conversation:
    """One call of a model. Its earlier turns are context."""
    asked = Record(field(request := decoded(request), "body") or request)
    given = decoded(asked.first("messages", "contents", "input", "prompt")) or request
    if not is_messages(given) and isinstance(given, list) and given and is_messages(given[0]):
        given = given[0]  # LangChain's batch of one
    given = given if is_messages(given) else [{"role": "user", "content": as_text(given)}]
    # What a user has typed as an input is no label of the log's.
    labels = {**(asked if given is not request and "messages" in asked else {}), **(record or {})}
    labels = {name: asked[name] for name in ("instructions", "tools") if name in asked} | labels
    prompt, whole = (conversation_of(one, Record(labels)) for one in (given, given + said(reply)))
    return replace(whole, context=len(prompt.messages), scope=whole.scope or end_user(asked.named))


def said(reply: Any) -> list[Any]:
    """The messages of a reply: a text, a message, or any API's whole response."""
    inner: Any = decoded(reply)
    while isinstance(inner, list | Mapping) and inner:
        found = inner if isinstance(inner, list) else [inner]
        if is_messages(found) and field(found[0], "role") in (None, "assistant", "model", "ai"):
            return found
        if isinstance(inner, list):
            inner = inner[0]
        elif is_messages(inner.get("messages")):
            return list(inner["messages"][-1:])
        elif "error" in inner and inner.keys() <= {"error", "type", "request_id"}:
            return []
        else:
            inner = field(inner, *_INSIDE) or ("finishReason" in inner and inner.get("content"))
    return [{"role": "assistant", "content": as_text(reply)}] if reply not in (None, "") else []


def scope_of(record: Record) -> str | None:
    """As in the proxy, a record that names its end user belongs to that user."""
    if (scope := record.text("scope")) is not None:
        return scope
    if record.get("scope") == "" and "messages" in record:
        raise InputError("its scope is empty.")
    labels = Record(decoded(record.get("metadata")))
    user = record.text("safety_identifier", *USER_FIELDS) or Record(record.get("user")).text("id")
    user = user or labels.text("end_user", "user") or end_user({"metadata": labels.named})
    return labels.text("scope") or user


def is_messages(value: Any) -> bool:
    def is_one(item: Any) -> bool:
        is_pair = isinstance(item, list) and len(item) == 2 and item[0] in ("user", "human")
        return is_pair or (
            isinstance(item, Mapping)
            and (
                ("role" in item and not item.keys().isdisjoint({"content", "parts", "tool_calls"}))
                or bool(plain_messages([item]))
            )
        )

    return isinstance(value, list) and any(map(is_one, value[:5]))


def messages_of(given: list[Any]) -> list[Message]:
    """Plain messages, each reply as one."""
    plain = plain_messages([one for message in given for one in _as_chat(message)])
    if strange := {one["role"] for one in plain} - {"system", "user", "assistant", "tool"}:
        raise InputError(f"a message has the unknown role '{min(strange)[:40]}'.")
    for one, following in pairwise(plain):
        if one["role"] == following["role"] == "assistant" and "tool_calls" not in one:
            following["content"] = f"{one.pop('content')}\n{following['content']}".strip()
    return [one for one in plain if "content" in one]


def call_of(call_id: Any, name: Any, arguments: Any, text: str = "") -> Message:
    call = {"id": call_id, "name": name, "args": arguments}
    return {"role": "assistant", "content": text, "tool_calls": [call]}


def result_of(call_id: Any, name: Any, content: Any, failed: bool = False) -> Message:
    labels = {"role": "tool", "tool_call_id": call_id, "name": name}
    return labels | {"content": content, "is_error": failed}


def _as_chat(message: Any) -> Iterator[Any]:
    """Out of the parts of OpenTelemetry, the Vercel AI SDK, Gemini and Bedrock."""
    if isinstance(message, list):
        message = tuple(message)
    if not isinstance(message, Mapping) or not isinstance(role := message.get("role"), str):
        yield message
        return
    role, parts = _ROLES.get(role.lower(), role), field(message, "parts", "content")
    if "parts" not in message and (used := message.get("toolInvocations")):
        parts = [*({"toolInvocation": one} for one in used), parts]
    content: list[Any] = []
    is_split = False
    for part in parts if isinstance(parts, list) else ():
        if steps := list(_steps(part)):
            yield from [{"role": role, "content": content}] * bool(content) + steps
            content, is_split = [], True
        elif field(part, "type") in ("text", None) and field(part, "text", "content") is not None:
            text = {"type": "text", "text": as_text(field(part, "text", "content"))}
            content += [] if field(part, "thought") else [text]
        elif field(part, "type") not in ("step-start", "reasoning"):
            content.append(part)
    if content or not is_split:
        yield {**message, "role": role, "content": content or (None if parts == [] else parts)}


def _steps(part: Any) -> Iterator[Message]:
    if not isinstance(part, Mapping):
        return
    kind = str(part.get("type") or "")
    if call := field(part, "functionCall", "function_call", "toolUse") or (
        kind in {"tool_call", "tool-call", "server_tool_call"} and part
    ):
        yield call_of(
            field(call, *_ID), field(call, *_NAME), field(call, "arguments", "args", "input")
        )
    elif result := field(part, "functionResponse", "function_response", "toolResult") or (
        kind in {"tool_call_response", "tool-result", "server_tool_call_response"} and part
    ):
        given = field(result, "response", "result", "output", "content")
        typed = kind == "tool-result" and isinstance(given, Mapping) and "type" in given
        state = str(given["type"] if typed else field(result, "status"))
        failed = state.startswith(("error", "execution-denied")) or bool(field(result, "isError"))
        content = field(given, "value", "reason") if typed else given
        yield result_of(field(result, *_ID), field(result, *_NAME), content, failed)
    elif "toolCallId" in (both := part.get("toolInvocation") or part):
        name = field(both, *_NAME) or kind.removeprefix("tool-")
        yield call_of(both["toolCallId"], name, field(both, "input", "args"))
        if (given := field(both, "errorText", "output", "result")) is not None:
            yield result_of(both["toolCallId"], name, given, "errorText" in both)
    elif "tool" in kind and "approval" not in kind and not _LEFT_TO_THE_CORE.search(kind):
        raise InputError(f"a message has a part of the unknown type '{kind[:40]}'.")
