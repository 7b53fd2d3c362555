"""How lessons come in and change: who may do what, what merges, and what supersedes."""

import time
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from afterwit import inputs
from afterwit.errors import InputError
from afterwit.learning.embedding import Embedding
from afterwit.learning.guidance.changes import Patch
from afterwit.learning.guidance.lessons.clashes import is_open
from afterwit.learning.guidance.lessons.glance import SAID_AT
from afterwit.learning.guidance.lessons.provenance import Provenance
from afterwit.learning.guidance.lessons.records import (
    SIMILAR_TASKS,
    LessonRow,
    Status,
    superseded_by,
    trigger_columns,
)
from afterwit.learning.guidance.lessons.table import (
    ACTIVE,
    COLLECTION,
    TYPES,
    Lesson,
    Lessons,
    Notice,
    on_trial_again,
    said_at,
)
from afterwit.learning.guidance.lessons.triggers import Trigger
from afterwit.learning.job_names import RECONCILE_JOB
from afterwit.learning.service import Service
from afterwit.store.ids import new_id
from afterwit.store.index.search import Query, unpack
from afterwit.text.language.likeness import resembles, seems_opposed
from afterwit.text.language.signs import contradicts, essence, says_the_same
from afterwit.text.redaction import MASK
from afterwit.text.tokens import clip

PERSON = "person"
_COMPARED = 5
_TRIGGER = ("before", "after", "when", "block")
_NOTICES = {
    "retired": 'The lesson "{}" was retired: this one takes its place.',
    "merged": 'Nothing was added: the lesson "{}" says that already.',
    "stays_retired": 'Nothing was added: the lesson "{}" says that, and it stays retired.',
    "redacted": 'What looks like a secret was left out: "{}"',
    "may_clash": 'It may clash with the lesson "{}". Both stay; retire one if they do.',
}
_SETTABLE: tuple[Status, ...] = ("pinned", "trial", "retired")


@dataclass(frozen=True)
class Draft:
    """A lesson to be. Only a person's own words may be pinned."""

    text: str
    author: str = PERSON
    status: Status = "trial"
    kind: str | None = None
    scope: str | None = None
    type: str = "GENERAL_LEARNING"
    confidence: float = 0.5
    reason: str = ""
    sources: Sequence[str] = ()
    """The episodes that it comes from. Forgetting one of them erases it."""
    untrusted: bool = False
    """It may hold words from a web page or a book."""
    replaces: Sequence[str] = ()
    copies: Sequence[str] = ()
    """The scopes' own lessons that give way to it, once it is shared with all."""
    watcher: str | None = None
    """The name of a job to run, with the lesson's scope as payload, whenever it changes."""
    details: dict[str, Any] = field(default_factory=dict)
    query: Query | None = None
    cue: str | None = None
    """For a pitfall or a shared procedure: the error or the steps that it stands for."""
    trigger: Trigger = field(default_factory=Trigger)
    is_general: bool = True
    """With no trigger: for every task of its kind, rather than those like its sources."""


def taught(text: str, *, pinned: bool = True, **fields: Any) -> Draft:
    """A lesson in a person's own words. `fields` may hold those of its trigger."""
    fields["trigger"] = Trigger(**{name: fields.pop(name) for name in _TRIGGER if name in fields})
    return Draft(
        text, PERSON, "pinned" if pinned else "trial", confidence=1.0 if pinned else 0.7, **fields
    )


def offered(text: str, **fields: Any) -> Draft:
    """A person's words that only look like a wish. They are pinned once somebody says so."""
    return Draft(text, PERSON, "proposed", confidence=1.0, **fields)


class Teaching(Service):
    _embedding: Embedding
    _lessons: Lessons
    _provenance: Provenance

    def prepare(self, draft: Draft) -> Draft:
        """Checks and embeds. Call it first where `add` is to run inside a transaction."""
        if draft.query is not None:
            return draft
        text = inputs.text(draft.text, "lesson", inputs.MAX_NOTE_CHARACTERS).strip()
        return replace(
            draft,
            text=text,
            kind=inputs.optional_name(draft.kind, "kind"),
            scope=inputs.optional_name(draft.scope, "scope"),
            type=inputs.one_of(str(draft.type).upper(), TYPES, "lesson's type"),
            confidence=inputs.share(draft.confidence, "confidence"),
            reason=inputs.text(draft.reason, "reason", empty=True),
            details=inputs.data(draft.details, "details"),
            query=self._embedding.query(text),
            trigger=storable_trigger(
                replace(draft.trigger, block=draft.trigger.block and draft.author == PERSON)
            ),
        )

    def add(self, draft: Draft) -> Lesson:
        """Returns the new lesson, or the one that says it already, which may be retired."""
        draft = self.prepare(draft)
        assert draft.query is not None
        with self._db.write(self._name):
            # Two errors of one tool read alike, yet neither repeats nor opposes the other.
            related = [] if draft.cue else self._related(draft, draft.query)
            same = self._same(draft, related)
            if same is None:
                return self._insert(draft, draft.query, related)
            self._provenance.link(same, draft.sources, wrote=False)
            # A start-up script that teaches it again must not wipe its verdict.
            is_settled = same.status in {"proven", "retired"} and draft.status == "trial"
            if draft.author == PERSON and not is_settled and draft.status != "proposed":
                if same.status == draft.status == "pinned":
                    self._say_again(same, related)
                lesson = self.edit(same.id, status=draft.status, block=draft.trigger.block)
            else:
                lesson = self._lessons.get(same.id)
            code = "stays_retired" if lesson.status == "retired" else "merged"
            is_back = same.status not in ACTIVE and lesson.status in ACTIVE
            return (
                lesson
                if is_back
                else replace(lesson, notices=[_notice(code, same), *lesson.notices])
            )

    def reword(self, lesson_id: str, draft: Draft) -> Lesson:
        """A model's update of one lesson. Only one on trial changes in place."""
        draft = self.prepare(draft)
        assert draft.query is not None
        with self._db.write(self._name):
            row = self._lessons.row(lesson_id)
            if row.status not in {"trial", "proven"} or row.scope != draft.scope or row.blocks:
                return self.add(draft)
            # New words keep their place, unless they name one.
            draft = replace(draft, kind=row.kind, trigger=draft.trigger or row.trigger)
            if self._same(draft, [row]) is not None:
                return self.add(draft)
            if self._status_for(draft, [row]) != "trial":
                return self.add(replace(draft, replaces=[row.id]))
            new = {"text": draft.text, "type": draft.type, "confidence": draft.confidence}
            new |= {"details": row.details | draft.details}
            new |= trigger_columns(draft.trigger) if draft.trigger else {}
            step = self._lessons.update(
                row, draft.query, **new, author=draft.author, trial=new_id()
            )
            step["sources"] = list(draft.sources)
            row = self._lessons.row(row.id)
            self._provenance.link(row, draft.sources, wrote=True)
            self._lessons.log("update", row, [step], author=draft.author, reason=draft.reason)
            return self._lessons.get(row.id)

    def edit(self, lesson_id: str, **changes: Any) -> Lesson:
        """A person changes `text`, `status`, `type`, `confidence`, `kind`, `scope`, or a part of
        its trigger."""
        parts = {name: changes.pop(name) for name in _TRIGGER if name in changes}
        values = _checked(changes)
        query = self._embedding.query(values["text"]) if "text" in values else None
        with self._db.write(self._name):
            row = self._lessons.row(lesson_id)
            if (trigger := _edited(row.trigger, parts)) != row.trigger:
                values |= trigger_columns(trigger)
            values = {name: value for name, value in values.items() if value != getattr(row, name)}
            if not values:
                return self._lessons.get(lesson_id)
            status = values.get("status", row.status)
            if "text" in values:
                values["author"] = PERSON
            # Evidence is for one wording, on the tasks where it was tried.
            if is_untried := bool(
                values.keys() & {"text", "kind", "scope", "tool", "moment", "condition"}
            ):
                values["trial"] = new_id()
                values["status"] = status = "trial" if status == "proven" else status
            if status != row.status:
                values |= _on_becoming(status, row)
                values |= on_trial_again(row) if status == "trial" and not is_untried else {}
            if status == "pinned" and values.keys() & {"text", "status"}:
                values["details"] = row.details | {SAID_AT: time.time()}
            steps = [self._lessons.update(row, query, **values)]
            changed = self._lessons.row(lesson_id)
            replaced = row.replaces if row.status == "proposed" else []
            retiring, notices = self._make_room_once(changed, replaced)
            notices += [_notice("redacted", changed)] if MASK in values.get("text", "") else []
            verb = _verb(row, changed)
            self._lessons.log(verb, changed, steps + retiring, author=PERSON, reason="")
            return replace(self._lessons.get(lesson_id), notices=notices)

    def activate(self, lesson_id: str) -> Lesson:
        """Approve a proposed lesson, or restore a retired one."""
        row = self._lessons.row(lesson_id)
        return self.edit(lesson_id, **({} if row.status in ACTIVE else {"status": row.resumes_as}))

    def _insert(self, draft: Draft, query: Query, related: Sequence[LessonRow]) -> Lesson:
        rivals, doubt = self._lessons.rows([*draft.replaces, *draft.copies]), None
        if draft.author != PERSON:
            rivals += _opposed(draft, related)
            doubt = self._doubt(draft, query, [row for row in related if row not in rivals])
        status = (
            "proposed" if doubt and draft.status != "retired" else self._status_for(draft, rivals)
        )
        waits_for_a_pin = status == "proposed" and (
            draft.type == "CORE_RULE"
            or draft.author == PERSON
            or any(row.status == "pinned" and row.id in draft.copies for row in rivals)
        )
        is_pinned = draft.status == "pinned" or waits_for_a_pin
        replaces = [row.id for row in rivals if _covers(draft, row) or row.id in draft.copies]
        row, step = self._lessons.insert(
            query,
            text=draft.text,
            status=status,
            resumes_as="pinned" if is_pinned else "trial",
            kind=draft.kind,
            scope=draft.scope,
            type=draft.type,
            confidence=draft.confidence,
            author=draft.author,
            reason=f"{draft.reason} {doubt}".strip() if doubt else draft.reason,
            replaces=replaces if status == "proposed" else [],
            watcher=draft.watcher,
            details=draft.details,
            cue=draft.cue,
            **trigger_columns(draft.trigger)
            | ({} if draft.trigger or draft.is_general else {"moment": SIMILAR_TASKS}),
        )
        self._provenance.link(row, draft.sources, wrote=True)
        retiring, notices = self._make_room(row, replaces, related)
        notices += [_notice("redacted", row)] if MASK in row.text else []
        verb = {"proposed": "propose", "retired": "drop"}.get(status, "add")
        self._lessons.log(verb, row, [step, *retiring], author=draft.author, reason=draft.reason)
        return replace(self._lessons.get(row.id), notices=notices)

    def _related(self, lesson: Draft | LessonRow, query: Query) -> list[LessonRow]:
        """Lessons for other calls neither repeat nor oppose it."""
        found = self._lessons.related(query, lesson.kind, lesson.scope)
        return [row for row in found if _same_place(row, lesson)]

    def _status_for(self, draft: Draft, rivals: Sequence[LessonRow]) -> Status:
        if draft.author == PERSON or draft.status == "retired":
            return draft.status
        waits = (
            draft.status == "proposed"
            or draft.untrusted
            or draft.type == "CORE_RULE"
            or self._settings.review
            or any(row.status in {"pinned", "proven"} for row in rivals)
        )
        return "proposed" if waits else "trial"

    def _same(self, draft: Draft, related: Sequence[LessonRow]) -> LessonRow | None:
        """A person's words are kept as given; a model's may differ in emphasis or politeness."""
        if draft.cue is not None:
            known = self._lessons.with_cue(draft.cue, draft.scope)
            is_same = known and known.text == draft.text and known.id not in draft.replaces
            return known if is_same else None
        exact = [
            row
            for row in self._lessons.with_text(draft.text)
            if essence(row.text) == essence(draft.text) and _same_place(row, draft)
        ]
        if draft.author == PERSON:
            return next((r for r in exact if (r.kind, r.scope) == (draft.kind, draft.scope)), None)
        alike = [
            row
            for row in related
            if row.id not in draft.replaces and says_the_same(draft.text, row.text)
        ]
        return next((row for row in exact + alike if _reaches(row, draft)), None)

    def _doubt(self, draft: Draft, query: Query, related: Sequence[LessonRow]) -> str | None:
        """Why a model's lesson should wait for a person, where its wording only hints at it."""
        vector = query.vector if query.trust > 0.9 else None
        vectors = self._index.vectors(COLLECTION, [row.id for row in related])
        for row in related:
            if row.status in {"pinned", "proven"} and seems_opposed(draft.text, row.text):
                return f"It may clash with {row.id}."
            known = vector is not None and row.id in vectors
            cosine = (
                float(unpack(vectors[row.id]) @ vector) if known and vector is not None else None
            )
            if _reaches(row, draft) and resembles(draft.text, row.text, cosine):
                return f"It may repeat {row.id}."
        return None

    def _say_again(self, row: LessonRow, related: Sequence[LessonRow]) -> None:
        """ "Call me Sam", after "Call me Alex", is the later one once more."""
        later = (one for one in related if one.status == "pinned" and said_at(one) > said_at(row))
        if any(is_open(row, one) for one in later):
            step = self._lessons.update(row, details=row.details | {SAID_AT: time.time()})
            self._lessons.log("pin", row, [step], author=PERSON, reason="It was said again.")
            self._ask_about_contradictions(row, related)

    def _make_room_once(
        self, row: LessonRow, replaced: Sequence[str]
    ) -> tuple[list[Patch], list[Notice]]:
        """Of two lessons in use that now have the same words, the firmer or wider one stays."""
        twins = [
            one
            for one in self._lessons.with_text(row.text)
            if one.id != row.id and {one.status, row.status} <= {*ACTIVE} and _same_place(one, row)
        ]
        for twin in twins:
            is_firmer = ACTIVE.index(twin.status) <= ACTIVE.index(row.status)
            if _covers(twin, row) and is_firmer and (twin.blocks or not row.blocks):
                step = self._lessons.retire(row, superseded_by(twin.id))
                return [step], [_notice("merged", twin)]
        weaker = [one for one in twins if ACTIVE.index(one.status) >= ACTIVE.index(row.status)]
        return self._make_room(row, [*replaced, *(one.id for one in weaker if _covers(row, one))])

    def _make_room(
        self, row: LessonRow, replaced: Sequence[str], related: Sequence[LessonRow] | None = None
    ) -> tuple[list[Patch], list[Notice]]:
        """Retire what an active lesson replaces, and what a pinned one negates."""
        if row.status not in ACTIVE:
            return [], []
        rivals = self._lessons.rows(replaced)
        if row.status == "pinned":
            if related is None:
                query = self._embedding.query(row.text)
                related = self._related(row, query)
            rivals += [rival for rival in _opposed(row, related) if _covers(row, rival)]
            self._ask_about_contradictions(row, related)
        standing = {rival.id: rival for rival in rivals if rival.status != "retired"}
        steps = [self._lessons.retire(one, superseded_by(row.id)) for one in standing.values()]
        return steps, [_notice("retired", one) for one in standing.values()] + [
            _notice("may_clash", one)
            for one in related or ()
            if one.status in ACTIVE and one.id not in {row.id, *standing} and is_open(one, row)
        ]

    def _ask_about_contradictions(self, lesson: LessonRow, related: Sequence[LessonRow]) -> None:
        """A model may see those that the wording does not show."""
        model, settings = self._models.curator, self._settings
        if (
            model is None
            or not model.traits.can.judge
            or settings.review
            or not settings.curation_budget
        ):
            return
        older = [
            row.id
            for row in related
            if row.status in ACTIVE and row.id != lesson.id
            if lesson.kind in {None, row.kind} and lesson.scope == row.scope
        ]
        if older:
            payload = {"lesson": lesson.id, "older": older[:_COMPARED]}
            self._jobs.add(RECONCILE_JOB, payload, key=lesson.id, needs="chat", scope=lesson.scope)


def storable_trigger(trigger: Trigger) -> Trigger:
    trigger = trigger.checked()
    if trigger.when is not None and inputs.text(trigger.when, "condition") != trigger.when:
        raise InputError("The condition holds what looks like a secret. Test something else.")
    return trigger


def _edited(trigger: Trigger, parts: dict[str, Any]) -> Trigger:
    """Naming the other moment moves it there, and with no tool the rest goes too."""
    if parts.get("before") or parts.get("after"):
        parts = (
            {"before": None, "after": None}
            | ({"block": False} if parts.get("after") else {})
            | parts
        )
    edited = replace(trigger, **parts)
    is_cleared = not edited and not (parts.get("when") or parts.get("block"))
    return Trigger() if is_cleared else storable_trigger(edited)


def _same_place(row: LessonRow, other: Draft | LessonRow) -> bool:
    return replace(row.trigger, block=False) == replace(other.trigger, block=False)


def _covers(newer: Draft | LessonRow, older: LessonRow) -> bool:
    return bool(newer.kind in {None, older.kind} and newer.scope == older.scope)


def _reaches(row: LessonRow, draft: Draft) -> bool:
    return row.kind in {None, draft.kind} and row.scope in {None, draft.scope}


def _notice(code: Any, about: LessonRow) -> Notice:
    return Notice(code, about.id, about.text, _NOTICES[code].format(clip(about.text, 200)))


def _opposed(newer: Draft | LessonRow, related: Sequence[LessonRow]) -> list[LessonRow]:
    return [row for row in related if row.status in ACTIVE and contradicts(newer.text, row.text)]


def _checked(changes: dict[str, Any]) -> dict[str, Any]:
    checks: dict[str, Any] = {
        "text": lambda text: inputs.text(text, "lesson", inputs.MAX_NOTE_CHARACTERS).strip(),
        "status": lambda status: inputs.one_of(status, _SETTABLE, "status that a person sets"),
        "type": lambda name: inputs.one_of(str(name).upper(), TYPES, "lesson's type"),
        "confidence": lambda confidence: inputs.share(confidence, "confidence"),
        "kind": lambda kind: inputs.optional_name(kind, "kind"),
        "scope": lambda scope: inputs.optional_name(scope, "scope"),
    }
    if unknown := changes.keys() - checks.keys():
        raise InputError(
            f"A lesson has no '{min(unknown)}' to edit; only {', '.join([*checks, *_TRIGGER])}."
        )
    return {name: checks[name](value) for name, value in changes.items()}


def _on_becoming(status: str, row: LessonRow) -> dict[str, Any]:
    values: dict[str, Any] = {"judged_by_evidence": status == "trial", "reason": ""}
    if status == "pinned" and row.moment == SIMILAR_TASKS:
        values["moment"] = None
    return values | {"resumes_as": row.resumes_as if status == "retired" else status}


def _verb(before: LessonRow, after: LessonRow) -> str:
    is_reworded = before.text != after.text and before.status != "proposed"
    if before.status == after.status or is_reworded:
        return "edit"
    if after.status == "retired":
        return "reject" if before.status == "proposed" else "retire"
    by_origin = {"proposed": "approve", "retired": "restore", "pinned": "unpin"}
    return by_origin.get(before.status, "pin" if after.status == "pinned" else "retry")
