"""Conversations: begun, continued, listed, renamed and deleted."""

import time
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from sqlalchemy import exists

from afterwit import inputs
from afterwit.conversations.turns import MAX_ATTEMPTS, Turns
from afterwit.errors import InputError
from afterwit.learning.interface.records import read_feedback
from afterwit.learning.interface.services import (
    EpisodeStore,
    Examples,
    Facts,
    Forgetting,
    Lessons,
    Provenance,
    Service,
)
from afterwit.store.database import AnyRow
from afterwit.store.rows import Rows, matching, moment
from afterwit.text.tokens import clip, one_line

MAX_TITLE_CHARACTERS = 120


@dataclass(frozen=True)
class Conversation:
    """An entry in the list of conversations."""

    id: str
    title: str
    """The one that was given, or else the start of the first message."""
    updated_at: datetime


@dataclass(frozen=True)
class Erasure:
    """What goes with a conversation."""

    turns: int
    notes: list[str]
    """The user's comments and corrections."""
    examples: int
    facts: int
    lessons: list[str]
    """The texts of those in use or waiting, which go only with `forget_lessons`."""


class Conversations(Service):
    _episode_store: EpisodeStore
    _provenance: Provenance
    _lessons: Lessons
    _examples: Examples
    _facts: Facts
    _forgetting: Forgetting

    def _open(self, turns: Turns) -> None:
        self._turns, self._layout = turns, turns.layout
        self._rows = Rows(self._db, self._name, self._layout.conversations, "conversation")

    def get(self, conversation: str) -> Conversation:
        return self._titled([self._row(conversation)])[0]

    def newest(self, limit: int | None = 50, offset: int = 0) -> list[Conversation]:
        """One whose memories were all erased has no turns left, and is not listed."""
        table, turn = self._layout.conversations, self._layout.turns.c
        has_turns = exists().where(
            turn.space == table.c.space,
            self._layout.conversation == table.c.id,
            turn.attempt_of.is_(None),
        )
        listed = self._rows.select().where(has_turns, *matching(table, scope=self._turns.scope))
        ordered = listed.order_by(table.c.updated_at.desc())
        return self._titled(self._db.rows(ordered.limit(limit).offset(offset)))

    def add_turn(
        self, conversation: str | None, message: str, *, in_order: bool = True, **values: Any
    ) -> AnyRow:
        """Saves the message, before any model is asked. None begins a new conversation.
        `in_order` refuses it while the last answer is being written."""
        with self._db.write(self._name):
            conversation = self._touch(conversation)
            if in_order:
                self._turns.admit(conversation)
            return self._turns.add(conversation, message, **values)

    def retry_turn(self, turn_id: str, **values: Any) -> AnyRow:
        """Begins another attempt at a conversation's last turn."""
        with self._db.write(self._name):
            row = self._turns.get(turn_id)
            last = self._turns.admit(self._touch(self._turns.conversation_of(row)))
            if last is None or last.id != row.id:
                raise InputError("Only a conversation's last message can be answered again.")
            if (row.attempt or 1) >= MAX_ATTEMPTS:
                raise InputError(
                    f"A message is answered {MAX_ATTEMPTS} times at most. Send it anew."
                )
            return self._turns.begin_again(row, **values)

    def rename(self, conversation: str, title: str) -> Conversation:
        title = one_line(inputs.text(title, "title", MAX_TITLE_CHARACTERS))
        self._rows.update(self._row(conversation).id, title=title)
        return self.get(conversation)

    def erasure(self, conversation: str) -> Erasure:
        """What `delete` would take."""
        with self._db.read():
            turns, episodes = self._contents(conversation)
            said = [
                entry
                for row in self._episode_store.many(episodes)
                for entry in read_feedback(row.feedback)
                if entry.source == "person"
            ]
            read = self._provenance.written_after_reading(episodes)
            lessons = self._lessons.rows(self._taught(turns, episodes))
            return Erasure(
                len(turns),
                [text for one in said for text in (*one.comments, one.correction) if text],
                len(self._examples.derived_from(episodes)),
                len(self._facts.many(list({*self._facts.derived_from(episodes), *read}))),
                [lesson.text for lesson in lessons if lesson.status != "retired"],
            )

    def delete(self, conversation: str, *, forget_lessons: bool = False) -> None:
        """With its memories. The lessons that it taught stay, unless they are to be forgotten."""
        with self._db.write(self._name):
            turns, episodes = self._contents(conversation)
            if forget_lessons:
                self._forgetting.forget_lessons(self._taught(turns, episodes))
            self._rows.delete([conversation])
            self._turns.erase(conversation)
            self._forgetting.forget_episodes(episodes, keep_lessons=not forget_lessons)

    def _row(self, conversation: str) -> AnyRow:
        return self._turns.in_scope(self._rows.get(conversation))

    def _touch(self, conversation: str | None) -> str:
        """Moves it to the top of the list."""
        if conversation is None:
            # No copy of the first message is its title, as that would outlive the turn's erasure.
            scope = {"scope": self._turns.scope} if self._turns.scope else {}
            return self._rows.add(title="", updated_at=time.time(), **scope)
        self._rows.update(self._row(conversation).id, updated_at=time.time())
        return conversation

    def _contents(self, conversation: str) -> tuple[list[AnyRow], list[str]]:
        """Its turns, and the episodes of all their attempts."""
        turns = self._turns.of(self._row(conversation).id)
        store, kind = self._episode_store, self._layout.kind
        # Retention may have removed an episode and kept what it taught.
        named = [row.episode_id for row in turns if row.episode_id]
        return turns, sorted({*named, *store.ids(kind=kind, conversation=conversation)})

    def _taught(self, turns: Sequence[AnyRow], episodes: Sequence[str]) -> list[str]:
        provenance = self._provenance
        ids = {lesson for row in turns for lesson in self._layout.taught(row)}
        ids |= {*provenance.written_from(episodes), *provenance.written_after_reading(episodes)}
        return [lesson.id for lesson in self._lessons.rows(sorted(ids))]

    def _titled(self, rows: Sequence[AnyRow]) -> list[Conversation]:
        openings = self._turns.first_messages([row.id for row in rows if not row.title])
        most = self._layout.title_characters
        return [
            Conversation(
                row.id,
                row.title or clip(one_line(openings.get(row.id, "")), most),
                moment(row.updated_at),
            )
            for row in rows
        ]
