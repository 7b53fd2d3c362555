"""What a user says of a turn, and how each part of it is taken back."""

import time
from collections.abc import Callable, Collection
from datetime import date

from afterwit import inputs
from afterwit.assistant import pinning
from afterwit.assistant.acts import CORRECTION, THUMB, Acts, of_note
from afterwit.assistant.pinning import Pinning
from afterwit.assistant.turns import ChatTurns, said_of
from afterwit.assistant.views import Learned, Views
from afterwit.conversations.turns import episode_of
from afterwit.errors import InputError, NotFoundError
from afterwit.learning.interface.services import (
    Changes,
    EpisodeStore,
    Forgetting,
    Lessons,
    Service,
    Teaching,
    Undoing,
)
from afterwit.text.language import wishes

_PARTS = ("score", "correction", "comments")


class TurnFeedback(Service):
    _episode_store: EpisodeStore
    _lessons: Lessons
    _forgetting: Forgetting
    _teaching: Teaching
    _changes: Changes
    _undoing: Undoing
    _turns: ChatTurns
    _pinning: Pinning
    _views: Views
    _acts_on: Callable[[str], Acts]

    def _open(self, turn_id: str) -> None:
        self._row = self._turns.get(turn_id)

    def give(
        self, score: float | None, rule: str | None, comment: str | None, correction: str | None
    ) -> None:
        row, limit = self._row, inputs.MAX_NOTE_CHARACTERS
        if row.status != "done":
            raise InputError("Only a finished answer takes feedback. Retry it first.")
        if score is None and rule is None and comment is None and correction is None:
            raise InputError("Give a score, a rule, a comment or a correction.")
        score = None if score is None else inputs.share(score, "score")
        found = wishes.Wishes([] if rule is None else [inputs.text(rule, "rule", limit)], [])
        if comment is not None:
            said = wishes.read(comment := inputs.text(comment, "comment", limit))
            found = wishes.Wishes(found.pins + said.pins, said.offers)
        drafts = self._pinning.drafts_of(row.episode_id, found, date.today())
        with self._db.write(self._name):
            acts, holder = self._acts_on(row.episode_id), row.attempt_of or row.id
            kept = [self._pinning.keep(holder, draft, is_feedback=True) for draft in drafts]
            curate = False if drafts else None
            if correction is not None:
                acts.add(CORRECTION, score, correction=correction, curate=curate)
            if comment is not None:
                acts.add(of_note(comment), score, comment=comment, curate=curate)
            elif correction is None and score is not None:
                acts.add(next(filter(None, kept), THUMB), score, curate=curate)
            self._turns.rows.update(row.id, updated_at=time.time())

    def withdraw(self, parts: Collection[str] | None, comment: str | None) -> None:
        row = self._row
        if parts is None:
            parts = _PARTS if comment is None else ()
        parts = [inputs.one_of(part, _PARTS, "part of feedback") for part in parts]
        with self._db.write(self._name):
            if (episode := self._episode_store.find(episode_of(row) or "")) is None:
                return
            acts = self._acts_on(episode.id)
            if "score" in parts:
                acts.withdraw_score()
            if "correction" in parts:
                acts.withdraw_correction()
            for said in said_of(episode).comments:
                if "comments" in parts or said == (comment or "").strip():
                    acts.withdraw_note(said)
                    self._take_back_rules_in(said)

    def keep(self, change_id: str) -> None:
        with self._db.write(self._name):
            learned = self._learned(change_id)
            if not learned.offered:
                raise NotFoundError("Nothing like that is offered by this turn.")
            if about := self._lessons.row(learned.lesson).details.get(pinning.NOTE_ON):
                self._forgetting.forget_lessons([learned.lesson])
                said = " ".join(self._row.own_words)
                self._acts_on(about).add(of_note(said), 0, comment=said)
            else:
                self._teaching.activate(learned.lesson)
                self._show(
                    self._row.id, learned.lesson, self._changes.newest(about=learned.lesson)[0].id
                )

    def undo(self, change_id: str) -> None:
        row = self._row
        with self._db.write(self._name):
            learned = self._learned(change_id)
            if self._take_back(learned, row.id):
                return
            near = [*self._turns.history(row, 1), *self._turns.attempts([row])[row.id], row]
            for episode in self._episode_store.many([episode_of(one) or "" for one in near]):
                acts = self._acts_on(episode.id)
                if acts.has(learned.lesson):
                    acts.take_back(lambda act: act.cause == learned.lesson)
                for said in said_of(episode).comments:
                    # Its words must not live on as a comment.
                    if (rest := wishes.without(said, learned.text)) != said:
                        acts.withdraw_note(said, but=rest)

    def _take_back(self, learned: Learned, turn_id: str) -> bool:
        """Whether it is on offer again, as it is where its Keep was undone."""
        self._undoing.take_back(learned.change)
        if self._lessons.row(learned.lesson).status != "proposed":
            return False
        log = self._changes.newest(about=learned.lesson)
        self._show(
            turn_id, learned.lesson, next(one.id for one in log if one.action == "propose lesson")
        )
        return True

    def _take_back_rules_in(self, said: str) -> None:
        """An objection is a comment on one turn, and its rule is shown with the next."""
        own = self._row.attempt_of or self._row.id
        later = [one.id for one in self._turns.of(self._row.conversation) if one.id > own]
        for holder in (own, *later[:1]):
            for one in self._views.learned_from(self._turns.get(holder)):
                if wishes.without(said, one.text) != said and self._take_back(one, holder):
                    self._undoing.take_back(self._turns.get(holder).changes[one.lesson])

    def _learned(self, change_id: str) -> Learned:
        for one in self._views.learned_from(self._row):
            if one.change == change_id:
                return one
        raise NotFoundError("Nothing like that was learned from this turn.")

    def _show(self, turn_id: str, lesson_id: str, change_id: str) -> None:
        changes = self._turns.get(turn_id).changes | {lesson_id: change_id}
        self._turns.rows.update(turn_id, changes=changes)
        self._row = self._turns.get(self._row.id)
