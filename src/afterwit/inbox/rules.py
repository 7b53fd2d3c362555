"""A workspace's rules: lessons in the store, made from its entries."""

import time
from collections.abc import Callable, Sequence

from afterwit.inbox import MEMORY_JOB
from afterwit.inbox.entries import Entry
from afterwit.inbox.layout import timestamp
from afterwit.inbox.ledger import Ledger
from afterwit.inbox.likeness import Likeness, Told
from afterwit.inbox.wording import Wording, model_wording, own_wording
from afterwit.inbox.workspace import Workspace
from afterwit.learning.interface.hooks import SAID_AT
from afterwit.learning.interface.records import (
    ACTIVE,
    Budget,
    Draft,
    Lesson,
    successor_in,
    superseded_by,
)
from afterwit.learning.interface.services import Embedding, Lessons, Service, Teaching, Usage
from afterwit.text.language import wishes
from afterwit.text.language.signs import contradicts
from afterwit.text.tokens import counted

AUTHOR = "inbox"
_CONFIDENCE = {"correction": 0.9, "fix": 0.7, "model": 0.6, "general": 0.4}
_MOST_RETURNS = 100
_MODEL_CALLS = 40


class Rules(Service):
    _embedding: Embedding
    _lessons: Lessons
    _usage: Usage
    _teaching: Teaching
    _ledger_of: Callable[[Workspace], Ledger]

    def _open(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self.ledger, self.likeness = self._ledger_of(workspace), Likeness(self._embedding)
        self._budget = Budget(_MODEL_CALLS)

    def for_error(self, entry: Entry) -> list[Lesson]:
        """The rules that were made for earlier entries about this error, the newest first."""
        told = Told.by(entry)
        ids = [
            row.lesson_id
            for row in reversed(self.ledger.entries())
            if row.lesson_id and row.fingerprint != entry.fingerprint
            if self.likeness.same_error(
                told, Told(row.summary, row.pattern), is_correction=entry.is_correction
            )
        ]
        return self._lessons.many(list(dict.fromkeys(ids)))

    def add(self, entry: Entry, spoken: Wording | None = None) -> tuple[Lesson, bool]:
        """The entry's rule, and whether it is new. `spoken` is what the user plainly asked for."""
        wording, earlier = spoken or own_wording(entry), self.for_error(entry)
        is_a_guess = spoken is None and _is_overheard(entry)
        for lesson in earlier:
            if self._covers(lesson, wording):
                self.ledger.note(entry, lesson_id=lesson.id)
                return lesson, False
        if wording.basis == "general" and (curator := self._models.curator):
            wording = (
                model_wording(self._usage.chat("inbox", curator), entry, self._budget) or wording
            )
        draft = Draft(
            wording.text,
            AUTHOR,
            "pinned",
            scope=self._workspace.scope,
            confidence=1.0 if entry.priority == "critical" else _CONFIDENCE[wording.basis],
            reason=f"From {entry.id}.",
            untrusted=is_a_guess,
            replaces=[one.id for one in earlier if _is_stopgap(one)],
            watcher=MEMORY_JOB,
            details={"source_err_id": entry.id, "basis": wording.basis},
        )
        draft = self._teaching.prepare(draft)
        with self._db.write(self._name):
            before = {one.id for one in self._lessons.find(scope=draft.scope)}
            lesson = self._teaching.add(draft)
            is_new = lesson.scope == draft.scope and lesson.id not in before
            if not is_a_guess and (is_new or (spoken and lesson.status == "proposed")):
                self._apply(lesson, wording)
            elif not is_a_guess and entry.is_correction:
                self._reinstate(lesson, wording)
            self.ledger.note(entry, lesson_id=lesson.id)
        return self._lessons.get(lesson.id), is_new

    def note_returns(self, lesson: Lesson, times: Sequence[float]) -> Lesson | None:
        """A rule's evidence is whether its error came back. None if that is no news."""
        lessons = self._lessons
        later = {timestamp(at) for at in times if at > lesson.created_at.timestamp()}
        with self._db.write(self._name):
            row = lessons.find_row(lesson.id)
            if row is None or row.status not in ACTIVE:
                return None
            known = set(row.details.get("returns", ()))
            if later <= known:
                return None
            returns = sorted(known | later)[-_MOST_RETURNS:]
            reason = (
                f"Its error came back {counted(len(returns), 'time')}, last {returns[-1][:10]}."
            )
            lessons.update(row, details=row.details | {"returns": returns}, reason=reason)
        return lessons.get(lesson.id)

    def _covers(self, lesson: Lesson, wording: Wording) -> bool:
        """Whether a rule for the same error makes a new one needless."""
        if wording.basis == "general":
            return True
        if wording.basis == "correction":  # the core merges these, and knows their opposites
            return False
        advice = [text.rpartition(" (")[0] or text for text in (lesson.text, wording.text)]
        return not _is_stopgap(lesson) and self.likeness.same_advice(*advice)

    def _apply(self, lesson: Lesson, wording: Wording) -> None:
        """The host always applies MEMORY.md, so a trial would be a lie: the rule is pinned."""
        lessons, rivals = self._lessons, self._lessons.rows(lesson.replaces)
        outranks = all(
            rival.author == AUTHOR
            and (wording.basis == "correction" or rival.details.get("basis") == "general")
            for rival in rivals
        )
        if self._settings.review or not outranks:
            return
        row = lessons.row(lesson.id)
        step = lessons.update(row, status="pinned", judged_by_evidence=False, replaces=[])
        if lesson.status == "proposed":
            steps = [step, *(lessons.retire(rival, superseded_by(row.id)) for rival in rivals)]
            lessons.log("pin", row, steps, author=AUTHOR, reason="It supersedes an older rule.")

    def _reinstate(self, lesson: Lesson, wording: Wording) -> None:
        """A user may change their mind back. A rule that a person retired stays retired."""
        lessons = self._lessons
        if self._settings.review or lesson.author != AUTHOR:
            return
        row, latest = lessons.row(lesson.id), lesson.details | {SAID_AT: time.time()}
        if lesson.status == "pinned":
            lessons.note_details(row, latest)
        elif lesson.status == "retired" and successor_in(lesson.reason):
            steps = [lessons.update(row, status="pinned", reason="", details=latest)] + [
                lessons.retire(lessons.row(rival.id), superseded_by(row.id))
                for rival in lessons.find(scope=lesson.scope, status="pinned")
                if rival.author == AUTHOR and contradicts(wording.text, rival.text)
            ]
            lessons.log("restore", row, steps, author=AUTHOR, reason="The user said so again.")


def _is_overheard(entry: Entry) -> bool:
    """Only wording says that this line of a log was meant to last. A note is the agent's word."""
    origin = entry.field("found-in").lower()
    is_from_a_log = entry.is_correction and origin and not origin.endswith(".md")
    return bool(is_from_a_log and not wishes.read(entry.summary).pins)


def _is_stopgap(lesson: Lesson) -> bool:
    """General advice gives way to a real fix."""
    is_general = lesson.details.get("basis") == "general" and lesson.author == AUTHOR
    return is_general and lesson.status != "retired"
