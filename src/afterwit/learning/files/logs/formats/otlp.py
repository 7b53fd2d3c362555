"""OpenTelemetry's spans and events as OTLP JSON, in the GenAI conventions or in OpenInference."""

import re
from collections.abc import Iterator, Mapping
from typing import Any

from afterwit import inputs
from afterwit.errors import InputError
from afterwit.learning.episodes.grades import Source
from afterwit.learning.episodes.messages import as_text, end_user
from afterwit.learning.files.logs.conversation import (
    Format,
    LoggedGrade,
    LogPiece,
    Record,
    decoded,
    reporting,
)
from afterwit.learning.files.logs.dialects import conversation_of_call, is_messages, said
from afterwit.learning.files.logs.grading import verdict_of
from afterwit.learning.files.logs.spans import Span, content_of, joined

_SIGNALS = (("resourceSpans", "scopeSpans", "spans"), ("resourceLogs", "scopeLogs", "logRecords"))
_TYPES = ("gen_ai.operation.name", "openinference.span.kind", "langfuse.observation.type")
_MODELS = ("chat", "text_completion", "generate_content", "llm", "generation")
_RUNS = ("invoke_agent", "invoke_workflow", "agent", "chain", "span")
_USERS = ("afterwit.scope", "user.id", "enduser.id", "enduser.pseudo.id", "user.hash", "user.email")
_CONVERSATIONS = ("gen_ai.conversation.id", "session.id", "langfuse.session.id")
_INPUTS = ("input.value", "langfuse.observation.input")
_OUTPUTS = ("output.value", "langfuse.observation.output")
_SOURCES: dict[str, Source] = {"HUMAN": "person", "LLM": "model"}
_HAS_A_REMOTE_PARENT = 0x200
_NUMBERED = re.compile(r"\.(\d+)\.(.*)")


def spans_in(record: Record) -> Iterator[Span]:
    """A log record is a span too, since content and evaluations may travel as events."""
    for resources, scopes, entries in _SIGNALS:
        for resource in map(Record, record.get(resources) or ()):
            shared = _attributes(Record(resource.get("resource")))
            for scope in map(Record, resource.get(scopes) or ()):
                for entry in map(Record, scope.get(entries) or ()):
                    if entry.text("traceId"):
                        yield _span(entry, shared, is_event=entries != "spans")


def _span(entry: Record, shared: dict[str, Any], *, is_event: bool) -> Span:
    events = [_attributes(Record(one)) for one in entry.get("events") or ()]
    own = shared | _attributes(entry)
    named = Record({name: one for event in events for name, one in event.items()} | own)
    kind, parent = str(named.first(*_TYPES)).lower(), entry.text("parentSpanId") or ""
    is_asked = "gen_ai.request.model" in named or "gen_ai.input.messages" in named
    is_model = kind in _MODELS or (kind == "none" and is_asked)
    span_id = entry.text("spanId") or ""
    span = Span(
        trace=inputs.name(entry["traceId"], "trace id").lower(),
        id=f"event {entry.key}" if is_event else span_id,
        parent=span_id if is_event else parent,
        start=int(entry.first("startTimeUnixNano", "timeUnixNano", "observedTimeUnixNano") or 0)
        / 1e9,
        type="model"
        if is_model
        else "tool"
        if kind.endswith("tool")
        else None
        if kind == "none"
        else "other",
        scope=named.text(*_USERS, "langfuse.user.id", "traceloop.association.properties.user_id")
        or end_user(decoded(named.get("llm.invocation_parameters"))),
        conversation=named.text(*_CONVERSATIONS),
        kind=named.text("afterwit.kind"),
        grades=[grade for one in (own, *events) for grade in _grades(one)],
    )
    is_remote = bool(int(entry.get("flags") or 0) & _HAS_A_REMOTE_PARENT)
    span["is_root"] = not is_event and (not parent.strip("0") or is_remote)
    try:
        inputs.optional_name(span["scope"], "scope")
    except InputError as error:
        return span | Span(scope=None, problem=str(error))
    if span["type"] == "tool":
        status = Record(entry.get("status"))
        result = named.first("gen_ai.tool.call.result", *_OUTPUTS, "exception.message")
        return span | Span(
            tool=named.text("gen_ai.tool.name", "tool.name") or entry.text("name"),
            call_id=named.text("gen_ai.tool.call.id", "tool.id"),
            arguments=as_text(named.first("gen_ai.tool.call.arguments", *_INPUTS)),
            result=as_text(result or status.get("message")),
            failed=status.get("code") in (2, "STATUS_CODE_ERROR") or "error.type" in named,
        )
    is_a_run = (
        span["is_root"] and kind in _RUNS and named.first(*_OUTPUTS, "gen_ai.output.messages")
    )
    if is_model or is_a_run:
        with reporting(
            "", lambda _, error: span.update(Span(problem=str(error)) if is_model else Span())
        ):
            span |= _content(named, is_cut=bool(entry.get("droppedAttributesCount")))
    return span


def _content(named: Record, *, is_cut: bool) -> Span:
    """A span keeps only 128 attributes, so of a long conversation only the raw values are whole."""
    asked = decoded(named.get("gen_ai.input.messages")) or _flattened(named, "gen_ai.prompt")
    reply = decoded(named.get("gen_ai.output.messages")) or _flattened(named, "gen_ai.completion")
    if not is_cut or not named.first(*_INPUTS):
        asked = asked or _flattened(named, "llm.input_messages")
        reply = reply or _flattened(named, "llm.output_messages")
    if not (asked := asked or named.first(*_INPUTS, "gen_ai.prompt")):
        return Span()
    tools = [decoded(one.get("tool.json_schema")) for one in _listed(named.named, "llm.tools")]
    labels = {
        "system": decoded(named.get("gen_ai.system_instructions")),
        "tools": decoded(named.get("gen_ai.tool.definitions")) or list(filter(None, tools)),
    }
    # Several messages are several choices.
    reply = reply[:1] if is_messages(reply) and "parts" in reply[0] else reply
    reply = said(reply or named.first(*_OUTPUTS, "gen_ai.completion"))
    given = Record({name: one for name, one in labels.items() if one})
    return content_of(conversation_of_call(asked, reply, given))


def _flattened(named: Record, prefix: str) -> list[dict[str, Any]]:
    messages = []
    for given in _listed(named.named, prefix):
        one = {name.removeprefix("message."): value for name, value in given.items()}
        texts = [part.get("message_content.text", "") for part in _listed(one, "contents")]
        calls = [
            {name.rpartition(".")[2]: value for name, value in call.items()}
            for call in _listed(one, "tool_calls")
        ]
        content = one.get("content") or "\n".join(filter(None, texts))
        messages.append({"role": "assistant"} | one | {"content": content, "tool_calls": calls})
    return messages


def _listed(attributes: Mapping[str, Any], prefix: str) -> list[dict[str, Any]]:
    """The list that was written as `prefix.0.name`, `prefix.1.name` and so on."""
    items: dict[int, dict[str, Any]] = {}
    for name, value in attributes.items():
        if name.startswith(prefix) and (found := _NUMBERED.fullmatch(name, len(prefix))):
            items.setdefault(int(found[1]), {})[found[2]] = value
    return [items[at] for at in sorted(items)]


def _grades(attributes: dict[str, Any]) -> Iterator[LoggedGrade]:
    lists = (one for name in ("evaluations", "annotations") for one in _listed(attributes, name))
    own = {name: one for name, one in attributes.items() if name.startswith("gen_ai.evaluation.")}
    for given in (own, *lists):
        one = Record({name.rpartition(".")[2]: value for name, value in given.items()})
        if name := one.text("name"):
            value = one.first("value", "score")
            value = one.get("label") if verdict_of(one.get("label")) is not None else value
            source = _SOURCES.get(str(one.get("annotator_kind")), "check")
            yield LoggedGrade(name, value, one.text("explanation"), source)


def _attributes(entry: Record, name: str = "attributes") -> dict[str, Any]:
    return {str(one["key"]): _value(one.get("value")) for one in entry.get(name) or ()}


def _value(typed: Any) -> Any:
    kind = next(iter(typed or ()), "")
    value: Any = kind and typed[kind]
    if kind.startswith("array"):
        return list(map(_value, value.get("values") or ()))
    if kind.startswith("kvlist"):
        return _attributes(Record(value), "values")
    return int(value) if kind.startswith("int") else value


FORMAT = Format(
    "otlp",
    lambda record: any(signal[0] in record for signal in _SIGNALS),
    lambda record: (LogPiece(one["trace"], one, one["start"]) for one in spans_in(record)),
    joined,
)
