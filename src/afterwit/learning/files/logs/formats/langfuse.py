"""Langfuse's export and API: observations, traces and scores, in one file or in several."""

from collections.abc import Iterator

from afterwit.learning.episodes.grades import Source
from afterwit.learning.episodes.messages import as_text
from afterwit.learning.files.logs.conversation import (
    Format,
    LoggedGrade,
    LogPiece,
    Record,
    decoded,
    seconds_of,
)
from afterwit.learning.files.logs.dialects import conversation_of_call, scope_of
from afterwit.learning.files.logs.spans import Span, content_of, joined

_SOURCES: dict[str, Source] = {"ANNOTATION": "person", "EVAL": "model"}
_NO_RUNS = ("EMBEDDING", "RETRIEVER", "EVALUATOR", "GUARDRAIL")


def _is_score(record: Record) -> bool:
    return (
        "trace_id" in record and "name" in record and ("value" in record or "data_type" in record)
    )


def _is_trace(record: Record) -> bool:
    marks = ("observations", "html_path", "project_id", "bookmarked")
    return "id" in record and "input" in record and any(name in record for name in marks)


def _recognises(record: Record) -> bool:
    is_observation = all(name in record for name in ("trace_id", "type", "start_time"))
    return is_observation or _is_score(record) or _is_trace(record)


def _read(record: Record) -> Iterator[LogPiece]:
    span = _score(record) if _is_score(record) else _observation(record)
    # A score of a whole session names no trace.
    if span["trace"]:
        yield LogPiece(span["trace"], span, span["start"])
    for name in ("observations", "scores"):
        for inner in listed if isinstance(listed := decoded(record.get(name)), list) else ():
            if isinstance(inner, dict):
                yield from _read(Record({"trace_id": span["trace"]} | inner))


def _score(record: Record) -> Span:
    """The value of a correction or a text is 0, and that of a category only stands for it."""
    name, kind = record.text("name") or "", record.text("data_type")
    words = record.first("string_value", "long_string_value", "value")
    span = Span(trace=record.text("trace_id") or "", id=f"score {record.text('id') or record.key}")
    span["start"] = seconds_of(record.first("timestamp", "created_at")) or 0
    if kind == "CORRECTION":
        return span | Span(correction=words if isinstance(words, str) and words != "0" else None)
    value = words if kind == "CATEGORICAL" else record.get("value")
    value = {"1": True, "0": False}.get(str(value)[0], value) if kind == "BOOLEAN" else value
    source = _SOURCES.get(str(record.get("source")), "check")
    grade = LoggedGrade(name, value, record.text("comment"), source)
    return span | Span(
        grades=[LoggedGrade(name, None, str(words), source) if kind == "TEXT" else grade]
    )


def _observation(record: Record) -> Span:
    kind, given, output = (
        str(record.get("type")).upper(),
        record.first("input"),
        record.get("output"),
    )
    span = Span(
        trace=record.text("trace_id", "id") or "",
        id=record.text("id") or record.key,
        parent=record.text("parent_observation_id") or "",
        start=seconds_of(record.first("start_time", "timestamp")) or 0,
        type="model" if kind == "GENERATION" else "tool" if kind == "TOOL" else "other",
        scope=scope_of(record),
        conversation=record.text("session_id"),
    )
    span["is_root"] = not span["parent"]
    if kind == "TOOL":
        result = as_text(output or record.get("status_message"))
        span |= Span(tool=record.text("name"), arguments=as_text(given), result=result)
        span["failed"] = record.get("level") == "ERROR"
    elif given and (kind == "GENERATION" or (span["is_root"] and output and kind not in _NO_RUNS)):
        span |= content_of(call := conversation_of_call(given, output))
        span["scope"] = span["scope"] or call.scope
    return span


FORMAT = Format("langfuse", _recognises, _read, joined)
