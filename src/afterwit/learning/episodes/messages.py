"""Reads the messages of any API or framework as plain ones, in the shape of OpenAI's chat API.

They are told apart by their fields, as objects or as dumps, so no framework is imported.
"""

import json
import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import asdict, is_dataclass
from typing import Any

from afterwit.errors import InputError
from afterwit.learning.episodes.marks import mark_of
from afterwit.models.chat import Message, as_data
from afterwit.text.language.failures import OPENING

_ROLES = {"human": "user", "ai": "assistant", "developer": "system", "function": "tool"}
_LANGCHAIN_TYPES = {"human", "ai", "system", "tool", "function"}
_CLAUDE_CODE_USER = re.compile(
    r'user_\w*_account_[\w-]*_session_|\{(?=.*"device_id").*"session_id"'
)
_FAILED_OUTCOMES = ("failed", "denied", "retried")
_TEXTS = {"text", "input_text", "output_text", "refusal"}
_ATTACHMENTS = ("image", "audio", "video", "file", "document", "binary")
_DATA = ("source", "data", "base64", "url", "image_url", "file_id", "file_data", "file_url")


def plain_messages(messages: Any) -> list[Message]:
    """Each has a `role` (system, user, assistant or tool) and a text `content`. An assistant's may
    have `tool_calls`; a tool's has `tool_call_id` and `name`, and `is_error` where it was flagged.
    Reasoning, and whatever is no message, is left out."""
    plain: list[Message] = []
    names: dict[str, str] = {}
    for item in messages if isinstance(messages, list | tuple) else [messages]:
        for message in _read(item) or ():
            names |= {one["id"]: one["function"]["name"] for one in message.get("tool_calls", ())}
            if message["role"] == "tool":
                message["name"] = message["name"] or names.get(message["tool_call_id"], "")
            # The Responses API lists one by one the calls that a chat message holds together.
            is_more = message.get("tool_calls") and not message["content"]
            if is_more and plain and plain[-1].get("tool_calls"):
                plain[-1]["tool_calls"] += message["tool_calls"]
            else:
                plain.append(message)
    return plain


def checked_history(history: Iterable[Any]) -> list[Message]:
    """The caller's own messages where an API takes them, and plain ones for a framework's."""
    problem = "The history must be a list of chat messages, each with a 'role'."
    if isinstance(history, str | Mapping) or not isinstance(history or (), Iterable):
        raise InputError(problem)
    messages = list(history or ())
    if all(_word(one, "role") or _is_responses_item(one) for one in messages):
        return messages
    if any(_read(one) is None for one in messages):
        raise InputError(problem)
    plain = plain_messages(messages)
    for message in plain:
        # A chat API has no such flag, and may refuse it.
        if message.pop("is_error", False) and not OPENING.match(message["content"]):
            message["content"] = f"Error: {message['content']}"
    return plain


def end_user(request: Any) -> str | None:
    """The person for whom a request was made. Claude Code names a device and a session there."""
    named = field(field(request, "metadata"), "user_id")
    if isinstance(named, str) and _CLAUDE_CODE_USER.match(named):
        named = None
    given = (field(request, "safety_identifier"), field(request, "user"), named)
    users = (str(one) for one in given if isinstance(one, str | int))
    return next((one for one in users if one.strip()), None)


def field(item: Any, *names: str) -> Any:
    """The first of these keys or attributes that is set."""
    if item is None or isinstance(item, str | bytes | list | tuple):
        return None
    is_mapping = isinstance(item, Mapping)
    for name in names:
        value = item.get(name) if is_mapping else getattr(item, name, None)
        if value is not None:
            return value
    return None


def as_text(value: Any) -> str:
    """A result or arguments: a text as it is, blocks by their text, and anything else as JSON."""
    if value is None or isinstance(value, str):
        return value or ""
    blocks = value if isinstance(value, list) else []
    if blocks and all(_is_content(block) and not isinstance(block, str) for block in blocks):
        return _content(blocks)
    try:
        return json.dumps(value, ensure_ascii=False, default=_as_data, skipkeys=True)
    except (ValueError, RecursionError):
        raise InputError("A tool's call or result refers to itself, or is too deep.") from None


def _read(item: Any) -> list[Message] | None:
    item, kind = _unwrapped(item)
    if isinstance(parts := field(item, "parts"), list | tuple) and field(item, "role") is None:
        return list(_from_parts(parts))
    if role := _word(item, "role").strip().lower() or (kind if kind in _LANGCHAIN_TYPES else ""):
        is_message = field(item, "role", "content", "tool_calls") is not None
        return list(_from_chat(item, _ROLES.get(role, role))) if is_message else None
    return list(_from_responses(item, kind)) if _is_responses_item(item) else None


def _unwrapped(item: Any) -> tuple[Any, str]:
    """Out of the Agents SDK's run items, and LangChain's pairs and its two forms of dump."""
    if isinstance(item, tuple) and len(item) == 2 and isinstance(item[0], str):
        return {"role": item[0], "content": item[1]}, ""
    item = field(item, "raw_item") or item
    kind = _word(item, "type")
    if isinstance(item, Mapping):
        inner = item.get("kwargs" if kind == "constructor" else "data")
        if isinstance(inner, Mapping) and "content" in inner:
            item, kind = inner, _word(inner, "type") or kind
    return item, kind.removesuffix("MessageChunk").lower()


def _is_responses_item(item: Any) -> bool:
    kind = _word(item, "type")
    return kind in {"reasoning", "item_reference", "compaction"} or (
        kind.endswith(("_call", "_output")) or kind.startswith("mcp_")
    )


def _from_chat(item: Any, role: str) -> Iterator[Message]:
    """OpenAI's and LangChain's messages, and Anthropic's, whose calls and results are blocks."""
    content = field(item, "content")
    if role == "tool":
        failed = field(item, "is_error") is True or field(item, "status") == "error"
        yield _result(field(item, "tool_call_id"), field(item, "name"), content, failed)
        return
    listed = field(item, "tool_calls") or []
    calls = [
        _call(field(call, "id"), field(call, "function", "custom") or call)
        for call in (listed if isinstance(listed, list | tuple) else ())
    ]
    if legacy := field(item, "function_call"):
        calls.append(_call(None, legacy))
    blocks = content if isinstance(content, list | tuple) else []
    results = []
    for block in blocks:
        kind = _word(block, "type")
        # LangChain repeats in `tool_calls` the calls of the provider's blocks.
        if kind.endswith("tool_use") and not listed:
            calls.append(_call(field(block, "id"), block))
        elif kind.endswith("tool_result"):
            given = field(block, "content")
            failed = field(block, "is_error") is True or _word(given, "type").endswith("_error")
            results.append(_result(field(block, "tool_use_id"), None, given, failed))
    text = _content(blocks) if blocks else as_text(content or field(item, "refusal"))
    own = [_message(role, text, calls)] if text or calls or not results else []
    yield from own + results if role == "assistant" else results + own


def _from_responses(item: Any, kind: str) -> Iterator[Message]:
    call_id = field(item, "call_id", "id")
    failed = bool(field(item, "error")) or field(item, "status") == "failed"
    if kind.endswith("_output"):
        yield _result(call_id, None, field(item, "output"), failed)
    elif kind.endswith("_call"):
        yield _message("assistant", "", [_call(call_id, item, kind.removesuffix("_call"))])
        # A tool that the provider ran has no `call_id`, and no item for its output.
        if field(item, "call_id") is None:
            yield _result(call_id, None, field(item, "error", "output", "results"), failed)


def _from_parts(parts: Iterable[Any]) -> Iterator[Message]:
    """pydantic-ai's requests and responses."""
    for part in parts:
        kind, content = _word(part, "part_kind"), field(part, "content")
        call_id, name = field(part, "tool_call_id"), field(part, "tool_name")
        if kind.endswith("tool-call"):
            yield _message("assistant", "", [_call(call_id, part)])
        elif kind.endswith("tool-return") or (kind == "retry-prompt" and name):
            failed = kind == "retry-prompt" or field(part, "outcome") in _FAILED_OUTCOMES
            yield _result(call_id, name, content, failed)
        elif kind in {"system-prompt", "user-prompt", "text"}:
            role = "assistant" if kind == "text" else kind.removesuffix("-prompt")
            text = _content(content) if isinstance(content, list | tuple) else as_text(content)
            yield _message(role, text, [])


def _message(role: str, text: str, calls: list[Message]) -> Message:
    return {"role": role, "content": text} | ({"tool_calls": calls} if calls else {})


def _call(call_id: Any, call: Any, built_in: str = "") -> Message:
    name = _word(call, "name") or _word(call, "tool_name") or built_in
    arguments = as_text(field(call, "arguments", "args", "input", "action")) or "{}"
    function = {"name": name, "arguments": arguments}
    return {"id": str(call_id or ""), "type": "function", "function": function}


def _result(call_id: Any, name: Any, content: Any, failed: bool) -> Message:
    message = {"role": "tool", "tool_call_id": str(call_id or ""), "name": str(name or "")}
    return message | {"content": as_text(content)} | ({"is_error": True} if failed else {})


def _content(blocks: Iterable[Any]) -> str:
    """A cited sentence comes as several blocks, with its own spaces."""
    content = [block for block in blocks if _is_content(block)]
    is_cited = any(field(one, "text") and field(one, "citations") for one in content)
    return ("" if is_cited else "\n").join(filter(None, map(_block, content)))


def _is_content(block: Any) -> bool:
    kind = _word(block, "type") or _word(block, "kind")
    if kind in _TEXTS:
        return isinstance(field(block, "text", "refusal"), str)
    has_data = field(block, *_DATA, kind) is not None
    return isinstance(block, str) or (has_data and any(name in kind for name in _ATTACHMENTS))


def _block(block: Any) -> str:
    if isinstance(block, str):
        return block
    kind = _word(block, "type") or _word(block, "kind")
    if kind in _TEXTS:
        return str(field(block, "text", "refusal"))
    return mark_of(kind, as_text(field(block, *_DATA, kind)))


def _word(item: Any, name: str) -> str:
    return value if isinstance(value := field(item, name), str) else ""


def _as_data(value: Any) -> Any:
    return asdict(value) if is_dataclass(value) and not isinstance(value, type) else as_data(value)
