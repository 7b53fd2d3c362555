"""Turns the user's own words into lessons: pinned ones, which the very next recall applies, and
offered ones, which wait for a click and meanwhile hold in their conversation alone."""

from datetime import date
from typing import Any

from afterwit.assistant.turns import KIND, ChatTurns
from afterwit.learning.interface.records import ACTIVE, PERSON, Draft, offered, taught
from afterwit.learning.interface.services import (
    Changes,
    EpisodeStore,
    Lessons,
    Provenance,
    Service,
    Teaching,
)
from afterwit.store.database import AnyRow
from afterwit.text.language.wishes import Wishes, dated
from afterwit.text.tokens import clip, one_line

NOTE_ON = "note_on"
"""In the details of an offer that, if kept, becomes a note: the episode that it is about."""


class Pinning(Service):
    _teaching: Teaching
    _episode_store: EpisodeStore
    _lessons: Lessons
    _provenance: Provenance
    _changes: Changes
    _turns: ChatTurns

    def drafts_of(self, episode_id: str, found: Wishes, day: date) -> list[Draft]:
        """Embeds, so call it outside a transaction."""
        fields: dict[str, Any] = {
            "kind": KIND,
            "type": "BEHAVIORAL_ADJUSTMENT",
            "reason": "Said in a conversation.",
        }
        return [
            self._teaching.prepare(
                (taught if text in found.pins else offered)(
                    dated(text, day), sources=[episode_id], **fields
                )
            )
            for text in found.texts
        ]

    def offer_of_a_note(self, episode_id: str, said: str, answered: AnyRow) -> Draft:
        """Its text names the question, since it can also be approved where nobody sees that."""
        text = f'On "{clip(one_line(answered.message), 120)}": {said}'
        details = {NOTE_ON: answered.episode_id}
        sources = [episode_id, answered.episode_id]
        return self._teaching.prepare(offered(text, kind=KIND, sources=sources, details=details))

    def keep(self, turn_id: str, draft: Draft, *, is_feedback: bool = False) -> str | None:
        """The lesson's id, if this changed anything."""
        with self._db.write(self._name):
            turn = self._turns.rows.find(turn_id)
            if turn is None or self._episode_store.missing(draft.sources):
                return None
            known = [
                row
                for row in self._lessons.with_text(draft.text)
                if row.kind in {None, KIND} and row.scope is None
            ]
            # In a retry, words that the user has undone stay undone.
            if not is_feedback and (earlier := [row for row in known if row.id in turn.changes]):
                self._provenance.link(earlier[0], draft.sources, wrote=True)
                return None
            if draft.status == "proposed":
                if any(row.status in (*ACTIVE, "retired") for row in known):
                    return None
            elif any(row.status == "pinned" and row.kind is None for row in known):
                return None
            last = self._changes.newest(limit=1)
            lesson = self._teaching.add(draft)
            change = self._changes.newest(about=lesson.id, limit=1)[0]
            if lesson.status == "pinned" and self._changes.newest(limit=1) == last:
                return None
            self._turns.rows.update(turn_id, changes=turn.changes | {lesson.id: change.id})
            return lesson.id

    def open_offers(self, conversation: str) -> list[str]:
        ids = [item for turn in self._turns.of(conversation) for item in turn.changes]
        return [
            row.text
            for row in self._lessons.rows(list(dict.fromkeys(ids)))
            if (row.status, row.author) == ("proposed", PERSON) and NOTE_ON not in row.details
        ]
