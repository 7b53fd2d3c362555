"""Lessons as they are stored. The rules for adding and changing them are in `teaching`."""

import time
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from datetime import datetime
from typing import Any, Literal, get_args

from sqlalchemy import bindparam, func, select, union_all

from afterwit import inputs
from afterwit.learning.embedding import Embedding, packed
from afterwit.learning.guidance.changes import Changes, OvertakenError, Patch
from afterwit.learning.guidance.lessons.glance import MOST, SAID_AT, Glance
from afterwit.learning.guidance.lessons.provenance import Provenance
from afterwit.learning.guidance.lessons.records import (
    LESSON_COLLECTION,
    SIMILAR_TASKS,
    UNDONE,
    Evidence,
    Firings,
    LessonRow,
    LessonType,
    Status,
    cued,
)
from afterwit.learning.guidance.lessons.triggers import Moment, Trigger
from afterwit.learning.job_names import GATE_JOB, SHARE_LESSON_JOB
from afterwit.learning.service import Service, owned
from afterwit.store.among import among
from afterwit.store.ids import digest, new_id
from afterwit.store.index.entries import Entry
from afterwit.store.index.search import Query, Where
from afterwit.store.jobs import Needs
from afterwit.store.rows import Condition, matching, moment
from afterwit.store.tables.learning import lessons
from afterwit.text.tokens import clip, normalise

COLLECTION = LESSON_COLLECTION
STATUSES: tuple[Status, ...] = get_args(Status)
TYPES: tuple[LessonType, ...] = get_args(LessonType)
ACTIVE = ("pinned", "proven", "trial")

FIRST_CHANCE = 0.8
"""Most lessons help, so a new one is applied four times in five."""
_FRESH_TRIAL = {
    "evidence": asdict(Evidence()),
    "replay": None,
    "kept_verdict": None,
    "uses": 0,
    "chance": FIRST_CHANCE,
    "firings": None,
}
_EDITED = ("text", "kind", "scope", "type", "confidence", "tool", "moment", "condition", "blocks")
_HELD = "It waits for its replay."
_HELD_SECONDS = 86_400
# The lessons of one batch arrive together, and can share their runs.
_GATHER_SECONDS = 3.0
_APPLIES = (
    lessons.c.space == bindparam("_space"),
    lessons.c.kind.is_(None) | (lessons.c.kind == bindparam("kind")),
    lessons.c.scope.is_(None) | (lessons.c.scope == bindparam("scope")),
)
_IN_USE = *_APPLIES, lessons.c.status != "retired", lessons.c.status != "proposed"
_FOR_EVERY_TASK = (
    *_APPLIES,
    lessons.c.cue.is_(None) | (lessons.c.status == "pinned"),
    lessons.c.moment.is_(None),
)
_TRIGGERS = select(*lessons.c["id", "tool", "condition", "blocks"]).where(
    *_IN_USE,
    lessons.c.moment == bindparam("moment"),
    (lessons.c.tool == bindparam("tool"))
    | lessons.c.tool.contains("*")
    | lessons.c.tool.contains("?")
    | lessons.c.tool.contains("["),
)
_MOST_CONFIDENT = union_all(
    *(
        lessons.select()
        .where(*_FOR_EVERY_TASK, lessons.c.status == status)
        .order_by(lessons.c.confidence.desc(), lessons.c.id.desc())
        .limit(bindparam("pinned" if status == "pinned" else "others"))
        .subquery()
        .select()
        for status in ACTIVE
    ),
    # One of each is enough to tell whether a search for them is worth its time.
    *(
        lessons.select().where(*_IN_USE, sort).limit(1).subquery().select()
        for sort in (
            lessons.c.moment == SIMILAR_TASKS,
            lessons.c.cue.is_not(None) & lessons.c.tool.is_(None),
        )
    ),
)
_PITFALLS = select(lessons.c.id).where(
    lessons.c.space == bindparam("_space"),
    among(lessons.c.id, bindparam("ids")),
    lessons.c.cue.is_not(None),
    lessons.c.tool.is_not(None),
)
_NEWEST = (
    select(lessons.c.id)
    .where(*_FOR_EVERY_TASK, lessons.c.status == "trial")
    .order_by(lessons.c.id.desc())
    .limit(bindparam("most"))
)
_COUNT_USE = (
    lessons.update()
    .where(lessons.c.space == bindparam("_space"), among(lessons.c.id, bindparam("_ids")))
    .values(uses=lessons.c.uses + bindparam("_by"))
)


@dataclass(frozen=True)
class Notice:
    """What teaching did besides, or instead of, adding a lesson."""

    code: Literal["retired", "merged", "stays_retired", "may_clash", "redacted"]
    lesson_id: str
    text: str
    """Of the lesson that it is about."""
    message: str


@dataclass(frozen=True)
class Lesson:
    """One short instruction for prompts, with its status and its evidence."""

    id: str
    text: str
    status: Status
    type: LessonType
    confidence: float
    kind: str | None
    scope: str | None
    author: str
    """`person`, `model`, or the product that wrote it."""
    evidence: Evidence
    """From replayed pairs and live uses together."""
    replay: Evidence | None = field(repr=False)
    """From replayed pairs alone."""
    reason: str = field(repr=False)
    """Why it has its status."""
    replaces: list[str] = field(repr=False)
    """The lessons that are retired if this proposal is approved."""
    details: dict[str, Any] = field(repr=False)
    """What a product keeps with the lesson."""
    created_at: datetime = field(repr=False)
    updated_at: datetime = field(repr=False)
    tool: str | None = None
    """The tool that its trigger names."""
    before: str | None = None
    """It holds a call of this tool, so that the agent decides again. `*` is a wildcard."""
    after: str | None = None
    """It is appended to this tool's result."""
    when: str | None = None
    """The condition, in CEL."""
    block: bool = False
    """The call is held every time."""
    trigger: str = ""
    """Those four in words. Empty for a lesson that goes into the opening prompt."""
    firings: Firings = field(default_factory=Firings, repr=False)
    notices: list[Notice] = field(default_factory=list, compare=False)
    """Only on the lesson that teaching or editing returns: what was retired or merged."""


def lesson_from(row: LessonRow) -> Lesson:
    trigger = row.trigger
    return Lesson(
        row.id,
        row.text,
        row.status,
        row.type,
        row.confidence,
        row.kind,
        row.scope,
        row.author,
        Evidence(**row.evidence),
        Evidence(**row.replay) if row.replay else None,
        row.reason,
        row.replaces,
        row.details,
        moment(row.created_at),
        moment(row.updated_at),
        tool=row.tool,
        **vars(trigger),
        trigger=str(trigger),
        firings=Firings(**row.firings or {}),
    )


def said_at(lesson: Lesson | LessonRow) -> tuple[float, str]:
    """For sorting, by when a person last said it. Of two pinned lessons, the later wins."""
    made, said = lesson.created_at, lesson.details.get(SAID_AT)
    first = made.timestamp() if isinstance(made, datetime) else made
    return said if isinstance(said, float) else first, lesson.id


def kept_verdict(evidence: Evidence) -> dict[str, Any]:
    """For a verdict whose episodes are not in this space."""
    return {"evidence": asdict(evidence), "since": new_id()}


def on_trial_again(row: LessonRow) -> dict[str, Any]:
    """What changes when a person puts a lesson on trial. It goes on with its evidence, unless
    they thereby overrule its verdict."""
    evidence = Evidence(**row.evidence)
    if evidence.verdict == "helps" and row.status != "proven":
        return {"status": "proven", "reason": evidence.summary}
    if evidence.verdict == "undecided":
        return {}
    return {"trial": new_id(), "reason": f"A fresh trial. The last one found: {evidence.summary}."}


def text_key(text: str) -> str:
    return digest(normalise(text).rstrip(".!。！ "))


class Lessons(Service):
    _embedding: Embedding
    _changes: Changes
    _provenance: Provenance
    _rows = owned(lessons, LessonRow, "lesson")

    def get(self, lesson_id: str) -> Lesson:
        return lesson_from(self._rows.get(lesson_id))

    def many(self, ids: Sequence[str]) -> list[Lesson]:
        return [lesson_from(row) for row in self._rows.many(ids)]

    def row(self, lesson_id: str) -> LessonRow:
        return self._rows.get(lesson_id)

    def find_row(self, lesson_id: str) -> LessonRow | None:
        return self._rows.find(lesson_id)

    def rows(self, ids: Sequence[str]) -> list[LessonRow]:
        return self._rows.many(ids)

    def all_rows(self) -> list[LessonRow]:
        """The oldest first."""
        return self._rows.newest()[::-1]

    def ids(self) -> list[str]:
        return self._rows.ids()

    def count(self) -> int:
        return self._rows.count()

    def find(
        self,
        *,
        kind: str | None = None,
        status: str | None = None,
        scope: str | None = None,
        query: str | None = None,
        limit: int | None = None,
        offset: int = 0,
        newest_first: bool = False,
    ) -> list[Lesson]:
        """The oldest first, or with a query the most similar. A kind's lessons include those for
        every kind."""
        status = status and inputs.one_of(status, STATUSES, "lesson's status")
        if query:
            kinds, scopes = kind and (kind, None), scope and (scope,)
            where = Where(kinds or None, scopes or None, (status, cued(status)) if status else None)
            asked = self._embedding.query(inputs.text(query, "query"))
            hits = self._index.search(COLLECTION, asked, where, offset + (limit or 20))
            return self.many([hit.item for hit in hits[offset:]])
        wanted = *matching(lessons, status=status, scope=scope), *_for_kind(kind)
        statement = self._rows.select().where(*wanted)
        order = lessons.c.id.desc() if newest_first else lessons.c.id
        rows = self._rows.fetch(statement.order_by(order).limit(limit).offset(offset))
        return [lesson_from(row) for row in rows]

    def glance(self, kind: str, scope: str) -> list[Glance]:
        """As `glance.glance`, on any store."""
        statement = self._rows.select().where(
            lessons.c.status != "retired",
            lessons.c.tool.is_(None) | lessons.c.moment.is_(None),
            *_for_kind(kind),
            lessons.c.scope.is_(None) | (lessons.c.scope == scope),
            (lessons.c.status == "pinned")
            | (lessons.c.cue.is_(None) & lessons.c.held_until.is_(None)),
        )
        order = lessons.c.status != "pinned", lessons.c.id.desc()
        return [
            Glance(
                row.id, row.text, row.status, row.scope, row.author, row.confidence, said_at(row)[0]
            )
            for row in self._rows.fetch(statement.order_by(*order).limit(MOST))
        ]

    def counts(self, kind: str | None = None) -> dict[str, int]:
        """By status. A kind's include those for every kind."""
        statement = self._rows.select(lessons.c.status, func.count()).group_by(lessons.c.status)
        rows = self._db.rows(statement.where(*_for_kind(kind)))
        return dict.fromkeys(STATUSES, 0) | {row[0]: row[1] for row in rows}

    def most_confident(
        self, kind: str, scope: str | None, pinned: int, others: int
    ) -> list[LessonRow]:
        """Of those in use: so many pinned ones, and so many of each other status."""
        wanted = {"_space": self._name, "kind": kind, "scope": scope}
        rows = self._rows.fetch(_MOST_CONFIDENT, wanted | {"pinned": pinned, "others": others})
        return sorted(rows, key=lambda row: (row.confidence, row.id), reverse=True)

    def triggers(
        self, moment: Moment, tool: str, kind: str, scope: str | None
    ) -> list[tuple[str, Trigger]]:
        """Of the lessons in use that may be about that tool, each with its id."""
        wanted = {"_space": self._name, "kind": kind, "scope": scope}
        rows = self._db.rows(_TRIGGERS, wanted | {"moment": moment, "tool": tool})
        is_before = moment == "before"
        return [
            (
                item,
                Trigger(name, None, when, bool(blocks)) if is_before else Trigger(None, name, when),
            )
            for item, name, when, blocks in rows
        ]

    def triggered(self, kind: str, scope: str | None) -> list[LessonRow]:
        statement = lessons.select().where(*_IN_USE, lessons.c.moment.in_(get_args(Moment)))
        return self._rows.fetch(statement, {"_space": self._name, "kind": kind, "scope": scope})

    def count_firing(self, row: LessonRow, *, error: str | None = None, **counts: int) -> None:
        known = asdict(Firings(**self._rows.get(row.id).firings or {}))
        known |= {name: known[name] + count for name, count in counts.items()}
        self._rows.update(row.id, firings=known | ({"last_error": error} if error else {}))

    def with_cue(self, cue: str, scope: str | None) -> LessonRow | None:
        """The newest."""
        same = lessons.c.cue == cue, lessons.c.scope.is_not_distinct_from(scope)
        return next(iter(self._rows.newest(*same, limit=1)), None)

    def copies_of(self, cue: str) -> list[LessonRow]:
        """The scopes' own lessons with that cue."""
        theirs = lessons.c.cue == cue, lessons.c.scope.is_not(None), lessons.c.status != "retired"
        return self._rows.newest(*theirs)

    def with_detail(self, key: str, kind: str) -> list[LessonRow]:
        """Of those with no scope."""
        has_key = lessons.c.details[key].as_string().is_not(None)
        return self._rows.newest(lessons.c.scope.is_(None), lessons.c.kind == kind, has_key)

    def pitfalls_among(self, ids: Sequence[str]) -> list[str]:
        return [row.id for row in self._db.rows(_PITFALLS, {"_space": self._name, "ids": ids})]

    def note_confidence(self, lesson_id: str, confidence: float) -> None:
        self._rows.update(lesson_id, confidence=confidence)

    def newest_on_trial(self, kind: str, scope: str | None, most: int) -> list[str]:
        wanted = {"_space": self._name, "kind": kind, "scope": scope}
        return [row.id for row in self._db.rows(_NEWEST, wanted | {"most": most})]

    def related(
        self, query: Query, kind: str | None, scope: str | None, most: int = 12
    ) -> list[LessonRow]:
        """Of any status, among those that would share a prompt with a lesson of that kind."""
        where = Where(None if kind is None else (None, kind), (None, scope), STATUSES)
        hits = self._index.search(COLLECTION, query, where, most)
        return self._rows.many([hit.item for hit in hits])

    def with_text(self, text: str) -> Sequence[LessonRow]:
        return self._rows.having(text_key=text_key(text))

    def stale(self) -> list[str]:
        return self._rows.ids(lessons.c.stale.is_not(None))

    def mark_stale(self, ids: Sequence[str]) -> None:
        self._rows.update_each(ids, stale=True)

    def note_evidence(
        self,
        lesson_id: str,
        evidence: Evidence,
        *,
        chance: float,
        waits: bool,
        kept: dict[str, Any] | None,
    ) -> None:
        """One that `waits` stays on the stale list: time alone will let more grades count."""
        stale = False if waits else None
        self._rows.update(
            lesson_id, evidence=asdict(evidence), chance=chance, stale=stale, kept_verdict=kept
        )

    def keep_verdict(self, lesson_id: str, kept: dict[str, Any]) -> None:
        self._rows.update(lesson_id, kept_verdict=kept, evidence=kept["evidence"])

    def held(self) -> list[LessonRow]:
        """Those that wait for their replay, the oldest first."""
        return self._rows.newest(lessons.c.held_until.is_not(None))[::-1]

    def release(self, held: LessonRow, cause: str) -> None:
        """To a live trial, unless it has been decided or reworded meanwhile."""
        row = self._rows.find(held.id)
        if row is not None and row.held_until is not None and row.trial == held.trial:
            self._go_live(row, cause)

    def note_replay(self, lesson_id: str, evidence: Evidence) -> None:
        self._rows.update(lesson_id, replay=asdict(evidence), stale=True)

    def note_details(self, row: LessonRow, details: dict[str, Any]) -> None:
        self._rows.update(row.id, details=row.details | details)

    def count_use(self, ids: Sequence[str], by: int = 1) -> None:
        if ids:
            self._db.execute(_COUNT_USE, {"_space": self._name, "_ids": ids, "_by": by})

    def insert(self, query: Query, **values: Any) -> tuple[LessonRow, Patch]:
        lesson_id = self._rows.add(
            **values,
            **_FRESH_TRIAL,
            text_key=text_key(values["text"]),
            trial=new_id(),
            judged_by_evidence=values["status"] in {"trial", "proven"},
            updated_at=time.time(),
        )
        row = self._rows.get(lesson_id)
        self._put_in_index(row, query)
        self._notify(row)
        if row.scope is not None and row.cue is None and row.watcher is None:
            self._jobs.add(SHARE_LESSON_JOB, {"lesson": row.id}, key=row.id, scope=row.scope)
        row = self._hold(row)
        return row, Patch(subject="lesson", ids=[row.id], before=None, after={"text": row.text})

    def update(self, row: LessonRow, query: Query | None = None, **values: Any) -> Patch:
        """A new `trial` starts new evidence; an earlier one brings its evidence back."""
        after = {name: value for name, value in values.items() if value != getattr(row, name)}
        derived: dict[str, Any] = {"updated_at": time.time()}
        if "text" in after:
            derived["text_key"] = text_key(after["text"])
        if "trial" in after:
            derived |= _FRESH_TRIAL | {"stale": True}
        if row.held_until is not None and after.keys() & {"status", "trial"}:
            derived |= {"held_until": None, "reason": row.reason.removesuffix(_HELD).strip()}
        self._rows.update(row.id, **derived | after)
        changed = self._rows.get(row.id)
        if row.status == "proposed" or after.keys() >= {"text", "trial"}:
            self._hold(changed)
        if "scope" in after:
            self._provenance.detach(row.id)
        if after.keys() & {"text", "scope"}:
            self._put_in_index(changed, query or self._embedding.query(changed.text))
        if after.keys() & {"kind", "status"}:
            self._index.relabel(COLLECTION, [row.id], kind=changed.kind, section=changed.section)
        self._notify(row)
        before = {name: getattr(row, name) for name in after}
        if "trial" in after:
            before |= {
                "replay": row.replay,
                "firings": row.firings,
                "kept_verdict": row.kept_verdict,
            }
        return Patch(subject="lesson", ids=[row.id], before=before, after=after)

    def retire(self, row: LessonRow, reason: str) -> Patch:
        return self.update(row, status="retired", judged_by_evidence=False, reason=reason)

    def retire_and_log(
        self, row: LessonRow, reason: str, author: str, verb: str = "retire"
    ) -> None:
        self.log(verb, row, [self.retire(row, reason)], author=author, reason=reason)

    def follow_evidence(self, row: LessonRow, status: str, evidence: Evidence) -> None:
        step = self.update(row, status=status, reason=evidence.summary)
        # Undone, the same evidence would only decide the same again.
        step["before"] = {**(step["before"] or {}), "status": "trial", "trial": new_id()}
        verb = {"proven": "prove", "retired": "retire", "trial": "retry"}[status]
        self.log(verb, row, [step], author="evidence", reason=evidence.summary, evidence=evidence)

    def log(
        self,
        verb: str,
        row: LessonRow,
        steps: Sequence[Patch],
        *,
        author: str,
        reason: str,
        evidence: Evidence | None = None,
    ) -> None:
        self._changes.log(
            f"{verb} lesson",
            clip(row.text, 200),
            steps,
            author=author,
            reason=reason,
            evidence=asdict(evidence) if evidence else None,
            scope=row.scope,
        )

    def revert(self, step: Patch, *, strict: bool) -> None:
        for row in self._rows.many(step["ids"]):
            if step["before"] is None:
                self.retire(row, UNDONE)
                continue
            if strict and _has_moved_on(row, step["after"]):
                raise OvertakenError(row.id)
            self.update(row, **step["before"])

    def erase(self, ids: Sequence[str]) -> None:
        for row in self._rows.many(ids):
            self._notify(row)
        self._rows.delete(ids)
        self._index.remove(COLLECTION, ids)

    def _hold(self, row: LessonRow) -> LessonRow:
        """With a replay budget, a model's lesson is not recalled until the gate has tried it."""
        if row.status != "trial" or row.author == "person" or not self._settings.replay_budget:
            return row
        if not (self._models.chat or self._models.runner):
            self._go_live(row, "there is no model or runner to replay it")
        else:
            until, reason = time.time() + _HELD_SECONDS, row.reason.removesuffix(_HELD).strip()
            self._rows.update(row.id, held_until=until, reason=f"{reason} {_HELD}".strip())
            needs: Needs = "chat" if self._models.chat else "nothing"
            self._jobs.add(GATE_JOB, needs=needs, delay=_GATHER_SECONDS)
        return self._rows.get(row.id)

    def _go_live(self, row: LessonRow, cause: str) -> None:
        reason = f"{row.reason.removesuffix(_HELD).strip()} It is on a live trial, as {cause}."
        self._rows.update(row.id, held_until=None, reason=reason.strip())

    def _put_in_index(self, row: LessonRow, query: Query) -> None:
        entry = Entry(
            COLLECTION,
            row.id,
            row.text,
            vector=packed(query),
            embedder=query.embedder,
            kind=row.kind,
            scope=row.scope,
            section=row.section,
        )
        self._index.put([entry])

    def _notify(self, row: LessonRow) -> None:
        if row.watcher:
            self._jobs.add(row.watcher, {"scope": row.scope}, key=row.scope or "")


def _for_kind(kind: str | None) -> list[Condition]:
    return [] if kind is None else [lessons.c.kind.is_(None) | (lessons.c.kind == kind)]


def _has_moved_on(row: LessonRow, after: dict[str, Any]) -> bool:
    """Whether more than evidence has changed what a step set."""
    status = after.get("status", row.status)
    was_left_to_evidence = status == "trial" or after.get("judged_by_evidence")
    return any(after.get(name, getattr(row, name)) != getattr(row, name) for name in _EDITED) or (
        status != row.status and not (was_left_to_evidence and row.judged_by_evidence)
    )
