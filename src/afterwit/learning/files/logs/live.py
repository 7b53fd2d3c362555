"""Traces as an exporter sends them. Spans wait in the store until their root has come, or nothing
more comes. The episode then holds their messages, and a later span is joined with that."""

import logging
import re
import time
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import asdict, replace
from itertools import groupby
from typing import Any, NamedTuple

from sqlalchemy import func

from afterwit import inputs
from afterwit.errors import InputError, NotFoundError
from afterwit.learning.episodes.chain import Chain
from afterwit.learning.episodes.episode_store import EpisodeStore
from afterwit.learning.episodes.grades import Feedback, Source, read_feedback
from afterwit.learning.episodes.histories import is_given
from afterwit.learning.episodes.rows import EpisodeRow
from afterwit.learning.files.logs.conversation import Record, reporting
from afterwit.learning.files.logs.formats.otlp import spans_in
from afterwit.learning.files.logs.grading import Grading
from afterwit.learning.files.logs.spans import Span, joined
from afterwit.learning.files.logs.storing import TRACE_ID, LogStoring
from afterwit.learning.guidance.prompts import DEFAULT_KIND
from afterwit.learning.job_names import SPANS_JOB, TRACES_JOB
from afterwit.learning.service import Service, owned_rows
from afterwit.store.ids import digest, new_id
from afterwit.store.jobs import Lease
from afterwit.store.rows import batches
from afterwit.store.tables.spans import spans
from afterwit.text.redaction import redact_data

log = logging.getLogger("afterwit")

QUIET_SECONDS = 20.0
KEPT_SECONDS = 3600.0
_MOST_SPANS = 5000
_HELD_AT_ONCE = 10
_SETTLED_AT_ONCE = 200
_TRACE_ID = re.compile(r"[0-9a-f]{32}")
_CONTENT = ("messages", "system", "tools", "grades", "feedback")
_TEXTS = (*_CONTENT, "arguments", "result")
_WORTH_KEEPING = ("type", "is_root", "scope", "conversation", "kind", "grades")


class Sender(NamedTuple):
    """What an exporter says of all that it sends."""

    kind: str | None = None
    scope: str | None = None
    score_field: str | None = None
    scale: str | None = None


class _Reading:
    """What else one pass over a trace's rows finds."""

    def __init__(self) -> None:
        self.feedback: list[Feedback] = []
        self.grading = Grading()
        self.husks: dict[str, Any] = {}
        """Each new span without what the episode will hold."""

    def spans(self, rows: Iterable[Any], stored: Span | None) -> Iterator[Span]:
        """`stored` stands for the episode that the trace has already."""
        for row in rows:
            self.feedback += read_feedback(row.span.get("feedback", []))
            if row.span.get("grades"):
                self.grading = replace(Grading(*row.span["grading"]), is_live=True)
            if row.episode_id is None:
                self.husks[row.id] = {k: v for k, v in row.span.items() if k not in _CONTENT}
            elif stored and row.start == stored["start"]:
                stored["parent"] = row.span.get("parent", "")
            yield row.span
        if stored:
            yield stored


class Traces(Service):
    _storing: LogStoring
    _episode_store: EpisodeStore
    _chain: Chain
    _rows = owned_rows(spans, "span")

    def _open(self) -> None:
        self._warned = set[str]()

    def receive(self, request: Any, sender: Sender) -> list[str]:
        """Stores the spans of a request in OTLP's JSON. Returns why each of the rejected was."""

        def refuse(_: str, error: InputError) -> None:
            raise InputError(f"That is no OTLP request: {error}")

        Grading(sender.score_field, sender.scale)
        labels = Span(grading=[sender.score_field, sender.scale])
        labels |= Span(kind=inputs.name(sender.kind, "kind")) if sender.kind is not None else {}
        if sender.scope is not None:
            labels["scope"] = None if sender.scope == "*" else inputs.name(sender.scope, "scope")
        with reporting("", refuse):
            given = [one for one in spans_in(Record(request)) if any(map(one.get, _WORTH_KEEPING))]
        self._hold([one | labels for one in given])
        return [one["problem"] for one in given if "problem" in one]

    def episode_of(self, trace_id: str) -> str | None:
        """Once all that has ended of the trace is settled."""
        trace = trace_id.lower()
        if self._rows.ids(
            spans.c.trace == inputs.name(trace, "trace id"), spans.c.due <= time.time()
        ):
            self._settle(trace)
        return row.id if (row := self._stored(trace) or self._labelled(trace_id)) else None

    def hold_feedback(
        self,
        trace_id: str,
        *,
        source: Source,
        score: Any,
        correction: Any,
        comment: Any,
        **more: Any,
    ) -> None:
        """Exporters send in batches, so a check's grade often comes before its trace."""
        if not _TRACE_ID.fullmatch(trace := trace_id.lower()) or any(more.values()):
            raise NotFoundError(
                "No episode has that trace_id. Only a score, a correction or a comment can wait "
                "for a trace, and only for an id of 32 hexadecimal digits."
            )
        feedback = Feedback(
            source,
            None if score is None else inputs.share(score, "score"),
            None if correction is None else inputs.value(correction, "correction"),
            (inputs.text(comment, "comment").strip(),) if comment else (),
        )
        self._hold([Span(trace=trace, id=new_id(), start=time.time(), feedback=[asdict(feedback)])])

    def settle_due(self, lease: Lease) -> None:
        due = self._rows.select(spans.c.trace).where(spans.c.due <= time.time())
        first = due.group_by(spans.c.trace).order_by(func.min(spans.c.start))
        for (trace,) in (found := self._db.rows(first.limit(_SETTLED_AT_ONCE))):
            self._settle(trace)
        if len(found) == _SETTLED_AT_ONCE:
            self._jobs.add(TRACES_JOB)
        elif self._rows.count(spans.c.due.is_not(None)):
            lease.wait(1)

    def drop_old(self, lease: Lease) -> None:
        with lease.step():
            is_old = spans.c.created_at < time.time() - KEPT_SECONDS
            self._rows.delete_where(is_old, spans.c.due.is_(None))
        if self._rows.count():
            lease.wait(KEPT_SECONDS / 6)

    def _hold(self, given: Sequence[Span]) -> None:
        """A span that comes again changes nothing."""
        now, insert = time.time(), self._db.insert(spans).on_conflict_do_nothing()
        rows = [
            {"space": self._name, "id": digest(one["trace"], one["id"]), "created_at": now}
            | {"trace": one["trace"], "start": one["start"], "due": now, "scope": one.get("scope")}
            | {
                "span": {
                    name: redact_data(part) if name in _TEXTS else part
                    for name, part in one.items()
                }
            }
            for one in sorted(given, key=lambda one: one["trace"])
        ]
        if not rows:
            return
        ended = {one["trace"] for one in given if one.get("is_root")}
        with self._db.write(self._name):
            for trace, own in groupby(rows, lambda row: row["trace"]):
                self._db.execute(insert, list(own))
                same = spans.c.trace == trace
                due = now if trace in ended or self._stored(str(trace)) else now + QUIET_SECONDS
                # Spans that await their root must go with its scope, if that is forgotten.
                scope = self._db.scalar(self._rows.select(func.max(spans.c.scope)).where(same))
                self._rows.update_where(same, spans.c.due.is_not(None), due=due, scope=scope)
            self._jobs.add(TRACES_JOB)
            self._jobs.schedule(SPANS_JOB, now + KEPT_SECONDS)

    def _settle(self, trace: str) -> None:
        """A trace that cannot be stored waits for more spans, and holds up no other."""
        wanted = self._rows.select(spans.c.id).where(spans.c.trace == trace)
        latest = self._db.rows(wanted.order_by(spans.c.start.desc()).limit(_MOST_SPANS))
        ids = [one.id for one in reversed(latest)]
        with reporting(f"The trace {trace} was not stored", self._warn):
            self._store(trace, ids)
        with self._db.write(self._name):
            self._rows.update_each(ids, due=None)
            if len(ids) == _MOST_SPANS:
                self._rows.delete_where(spans.c.trace == trace, spans.c.due.is_not(None))

    def _store(self, trace: str, ids: Sequence[str]) -> None:
        row, reading = self._stored(trace), _Reading()
        rows = (one for batch in batches(ids, _HELD_AT_ONCE) for one in self._rows.many(batch))
        if not (found := joined(reading.spans(rows, self._as_span(row, trace) if row else None))):
            return
        found = replace(found, key=row.external_id) if row else found
        with reporting(f"A grade of the trace {trace} was left out", self._warn):
            found = reading.grading.graded(found)
        entries = self._storing.prepared(found, row.kind if row else DEFAULT_KIND)
        with self._db.write(self._name):
            if len(self._rows.column("id", id=ids)) < len(ids):
                return  # it was erased meanwhile
            self._rows.update_each(ids, episode_id=None)  # or they would go with a replaced one
            episode_id = self._storing.store(found, entries, trusted=False)[-1].episode_id
            self._rows.update_each(ids, episode_id=episode_id, scope=found.scope)
            for feedback in reading.feedback:
                self._storing.give(episode_id, feedback)
            for item, husk in reading.husks.items():
                self._rows.update(item, span=husk)

    def _stored(self, trace: str) -> EpisodeRow | None:
        """A request in a tool loop shares its episode with the loop's others."""
        own = self._rows.select(func.max(spans.c.episode_id)).where(spans.c.trace == trace)
        found = self._episode_store.with_external_id(trace)
        return found[-1] if found else self._episode_store.find(self._db.scalar(own) or "")

    def _labelled(self, trace_id: str) -> EpisodeRow | None:
        found = self._episode_store.newest(metadata={TRACE_ID: trace_id}, limit=2)
        if len(found) > 1:
            raise InputError("Several episodes have that trace_id. Name one by its episode_id.")
        return next(iter(found), None)

    def _as_span(self, row: EpisodeRow, trace: str) -> Span:
        asked = [*self._chain.history(row), {"role": "user", "content": row.task}]
        answer = [] if row.output is None else [{"role": "assistant", "content": row.output}]
        return Span(
            trace=trace,
            id=row.id,
            type="model",
            start=row.created_at,
            scope=row.scope,
            conversation=row.conversation if is_given(row.conversation) else None,
            messages=[*asked, *(row.trace or ()), *answer],
            context=len(asked),
            system=row.request["system"],
            tools=row.request.get("tools"),
        )

    def _warn(self, what: str, error: InputError) -> None:
        """Once for each cause."""
        if str(error) not in self._warned and len(self._warned) < 100:
            self._warned.add(str(error))
            log.warning("%s: %s", what, error)
