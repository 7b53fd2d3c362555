"""The spans of one trace as a conversation, whichever convention they were written in."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any, Literal, TypedDict

from afterwit.errors import InputError
from afterwit.learning.episodes.steps import arguments_of
from afterwit.learning.files.logs.conversation import Conversation, LoggedGrade
from afterwit.learning.files.logs.dialects import messages_of, result_of
from afterwit.models.chat import Message
from afterwit.store.ids import digest

_HIDDEN = "__REDACTED__"


class Span(TypedDict, total=False):
    """All that is kept of one. A score or an event is a span that has no place in the tree."""

    trace: str
    id: str
    parent: str
    is_root: bool
    start: float
    type: Literal["model", "tool", "other"] | None
    """None for one that has nothing to do with agents."""
    scope: str | None
    conversation: str | None
    kind: str | None
    messages: list[Message]
    context: int
    system: str
    tools: list[Any] | None
    tool: str | None
    call_id: str | None
    arguments: str
    result: str
    failed: bool
    grades: list[Any]
    correction: str | None
    problem: str
    """Why its content could not be read."""
    grading: list[Any]
    feedback: list[Any]
    """Of a live trace: how its sender grades, and what was said of it before it came."""


def content_of(call: Conversation) -> Span:
    return Span(messages=call.messages, context=call.context, system=call.system, tools=call.tools)


def joined(spans: Iterable[Span]) -> Conversation | None:
    """`spans` come in the order of their starts. Each call of a model repeats the history, so only
    the longest of each thread is held. None for a trace in which no model was called."""
    tree: dict[str, Span] = {}
    threads: dict[str, Span] = {}
    for given in spans:
        span = tree[given["id"]] = given.copy()
        if (messages := span.pop("messages", None)) and messages[0]["content"] != _HIDDEN:
            opening = digest(span.get("type"), span.get("system"), messages[0]["content"])
            before = threads.setdefault(opening, given)
            if len(messages) >= len(before["messages"]):
                threads[opening] = given | Span(context=min(before["context"], given["context"]))
        span.pop("tools", None)
        span.pop("system", None)
    own = [one for one in tree.values() if not _is_inside_a_tool(one, tree)]
    if problem := _last(own, "problem"):
        raise InputError(problem)
    calls = [one for one in threads.values() if not _is_inside_a_tool(one, tree)]
    if not calls:
        if any(one.get("type") == "model" for one in own):
            raise InputError("its spans hold no messages. Let the instrumentor capture content.")
        return None
    main = _main(calls)
    if len(scopes := {one.get("scope") for one in own} - {None}) > 1:
        raise InputError("its spans name several end users.")
    messages, context = main["messages"], main["context"]
    used = [one for one in own if one.get("type") == "tool"]
    found = Conversation(
        _with_outcomes(messages, context, used),
        main["system"],
        main["tools"],
        next(iter(scopes), None),
        correction=_last(tree.values(), "correction"),
        grades=[LoggedGrade(*grade) for one in tree.values() for grade in one.get("grades", ())],
        context=context,
        kind=_last(own, "kind"),
        name=main.get("conversation") or _last(own, "conversation"),
        at=main["start"] or None,
        trace_id=main["trace"],
    )
    # Where only the client is instrumented, each request of a tool loop is a trace of its own.
    is_in_a_loop = "tool_calls" in messages[-1] or messages[context - 1]["role"] == "tool"
    is_a_fragment = is_in_a_loop and any(o.get("is_root") and o.get("type") == "model" for o in own)
    return found if is_a_fragment else replace(found, key=main["trace"])


def _main(calls: Sequence[Span]) -> Span:
    """The model's call that gave the root its output, else the longest, else the last."""
    outputs = {one["messages"][-1]["content"] for one in calls if one["type"] != "model"}

    def rank(one: Span) -> tuple[bool, bool, int, float]:
        is_output = one["messages"][-1]["content"] in outputs
        return one["type"] == "model", is_output, len(one["messages"]), one["start"]

    return max(calls, key=rank)


def _last(spans: Iterable[Any], name: str) -> str | None:
    return next(filter(None, (one.get(name) for one in reversed(list(spans)))), None)


def _is_inside_a_tool(span: Span, tree: dict[str, Span]) -> bool:
    """Such is the work of a sub-agent."""
    seen = set()
    while (parent := tree.get(span.get("parent", ""))) and parent["id"] not in seen:
        if parent.get("type") == "tool":
            return True
        seen.add((span := parent)["id"])
    return False


def _with_outcomes(messages: list[Message], context: int, used: Sequence[Span]) -> list[Message]:
    """Only a tool's own span says that it failed, or what it gave if the run ended there."""
    start = max(
        (at for at, one in enumerate(messages[:context]) if one["role"] == "user"), default=0
    )
    calls = [call for one in messages[start:] for call in one.get("tool_calls", ())]
    results = [dict(one) if one["role"] == "tool" else one for one in messages]
    open_results = [one for one in results[start:] if one["role"] == "tool"]
    for span in used:
        named = [one for one in calls if one["function"]["name"] == span.get("tool")]
        likely = [one for one in calls if one["id"] == span.get("call_id")]
        likely += [one for one in named if _has_arguments(one, span.get("arguments", ""))]
        if call := next(iter(likely + named * (not span.get("call_id"))), None):
            calls.remove(call)
            result = next((one for one in open_results if one["tool_call_id"] == call["id"]), None)
            if result is not None:
                open_results.remove(result)
                result |= {"is_error": True} if span["failed"] else {}
            elif "tool_calls" in messages[-1]:
                results.append(result_of(call["id"], span["tool"], span["result"], span["failed"]))
    return messages_of(results)


def _has_arguments(call: Message, given: str) -> bool:
    """LangChain logs the bare value of a single argument."""
    arguments = arguments_of(call["function"]["arguments"])
    return arguments == arguments_of(given) or list(map(str, arguments.values())) == [given]
