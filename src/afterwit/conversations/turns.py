"""Turns as they are stored. Any process can follow, stop or retry one that another began.

A retry keeps the turn's id. The attempt that it replaces becomes a row of its own, whose
`attempt_of` names the turn, so it takes feedback and is erased as a turn is.
"""

import time
from collections import defaultdict
from collections.abc import Sequence
from functools import cache
from typing import Any

from sqlalchemy import Executable, bindparam, func

from afterwit.conversations.layout import Layout
from afterwit.errors import InputError, NotFoundError
from afterwit.learning.interface.services import Forgetting, Service
from afterwit.store.database import AnyRow
from afterwit.store.rows import Rows

ANSWERING = "answering"
UNFINISHED = (ANSWERING, "stopped", "failed")
"""Any other stored status is a product's word for a whole answer."""
SILENCE_SECONDS = 12.0
"""A turn whose process gave no sign of life for this long is interrupted."""
MAX_ANSWERS_AT_ONCE = 64
MAX_ATTEMPTS = 50


def status_of(row: AnyRow) -> str:
    """The stored one, or "interrupted"."""
    is_silent = row.status == ANSWERING and time.time() - row.updated_at > SILENCE_SECONDS
    return "interrupted" if is_silent else str(row.status)


def episode_of(row: AnyRow) -> str | None:
    """An earlier attempt that was not finished has no episode of its own. It is stored with that
    of a later one, only to be erased with it."""
    return None if row.attempt_of and row.status in UNFINISHED else row.episode_id


# Building a statement costs more than running it.
@cache
def _latest(layout: Layout) -> Executable:
    turn = layout.turns.c
    theirs = turn.space == bindparam("_space"), layout.conversation == bindparam("_id")
    current = layout.turns.select().where(*theirs, turn.attempt_of.is_(None))
    return current.order_by(turn.id.desc()).limit(bindparam("most"))


class Turns(Service):
    """One product's turns in one space, or in one scope of it."""

    _forgetting: Forgetting

    def _open(self, layout: Layout, scope: str | None = None) -> None:
        self._columns = layout.turns.c
        self.layout, self.scope = layout, scope
        self.rows = Rows(self._db, self._name, layout.turns, "turn")

    def get(self, turn_id: str) -> AnyRow:
        """A turn, or an earlier attempt at one."""
        return self.in_scope(self.rows.get(turn_id))

    def in_scope(self, row: AnyRow) -> AnyRow:
        if self.scope is not None and row.scope != self.scope:
            raise NotFoundError("That conversation is about something else.")
        return row

    def conversation_of(self, row: AnyRow) -> str:
        return str(getattr(row, self.layout.conversation.name))

    def latest(self, conversation: str, most: int) -> Sequence[AnyRow]:
        """The oldest of them first."""
        wanted = {"_space": self._name, "_id": conversation, "most": most}
        return self._db.rows(_latest(self.layout), wanted)[::-1]

    def history(self, row: AnyRow, most: int) -> list[AnyRow]:
        """The turns before it. Where a retry came to nothing, the last whole answer stands."""
        conversation = self.conversation_of(row)
        before = self._columns.id < (row.attempt_of or row.id), self._columns.attempt_of.is_(None)
        rows = self.rows.newest(self.layout.conversation == conversation, *before, limit=most)[::-1]
        attempts = self.attempts([past for past in rows if past.status in UNFINISHED])
        return [
            next((one for one in attempts[past.id][::-1] if one.status not in UNFINISHED), past)
            for past in rows
        ]

    def of(self, conversation: str) -> list[AnyRow]:
        is_current = self._columns.attempt_of.is_(None)
        return self.rows.newest(self.layout.conversation == conversation, is_current)[::-1]

    def attempts(self, rows: Sequence[AnyRow]) -> defaultdict[str, list[AnyRow]]:
        """The earlier attempts at these turns, by the turn's id, the oldest first."""
        found = defaultdict[str, list[AnyRow]](list)
        retried = {row.id: self.conversation_of(row) for row in rows if (row.attempt or 1) > 1}
        conversations = {self.layout.conversation.name: set(retried.values())}
        theirs = self.rows.having(attempt_of=retried.keys(), **conversations)
        for one in sorted(theirs, key=lambda one: one.id):
            found[one.attempt_of].append(one)
        return found

    def first_messages(self, conversations: Sequence[str]) -> dict[str, str]:
        conversation, turn = self.layout.conversation, self._columns
        among = conversation.in_(conversations), turn.attempt_of.is_(None)
        first = self.rows.select(func.min(turn.id)).where(*among).group_by(conversation)
        openings = self.rows.select(conversation, func.substr(self.layout.message, 1, 200))
        ids = [row[0] for row in self._db.rows(first)]
        return {row[0]: row[1] for row in self._db.rows(openings.where(turn.id.in_(ids)))}

    def admit(self, conversation: str) -> AnyRow | None:
        """Refuses one more answer, where it must wait. Returns the conversation's last turn."""
        last = next(iter(self.latest(conversation, 1)), None)
        if last is not None and status_of(last) == ANSWERING:
            raise InputError("The last answer is still being written. Wait for it, or stop it.")
        alive = self._columns.updated_at > time.time() - SILENCE_SECONDS
        if self.rows.count(self._columns.status == ANSWERING, alive) >= MAX_ANSWERS_AT_ONCE:
            raise InputError(f"{MAX_ANSWERS_AT_ONCE} answers are being written. Wait for one.")
        return last

    def add(self, conversation: str, message: str, **values: Any) -> AnyRow:
        values |= {self.layout.conversation.name: conversation, self.layout.message.name: message}
        values |= {"scope": self.scope} if self.scope else {}
        return self.rows.get(self.rows.add(**self._blank(1) | values))

    def begin_again(self, row: AnyRow, **values: Any) -> AnyRow:
        """Keeps the present attempt, and starts the next."""
        earlier = {name: value for name, value in row._asdict().items() if name != "id"}
        attempt_id = self.rows.add(**earlier | {"attempt_of": row.id})
        if row.status == ANSWERING:
            self.rows.update(attempt_id, updated_at=0.0)  # interrupted, whatever the clocks say
        self.rows.update(row.id, **self._blank((row.attempt or 1) + 1) | values)
        if row.status in UNFINISHED:
            self.drop_episode(row.id, row.episode_id)
        return self.rows.get(row.id)

    def advance(self, row: AnyRow, **values: Any) -> bool:
        """Writes only while this attempt is still wanted, and says whether it is."""
        running = {"id": row.id, "attempt": row.attempt, "status": ANSWERING}
        with self._db.write(durable=False):
            return self.rows.update_having(values | {"updated_at": time.time()}, **running) > 0

    def attach(self, row: AnyRow, episode_id: str) -> bool:
        """Even an attempt that was stopped by now gets its episode, to be erased with it. If the
        turn is gone or was retried, the episode is erased at once."""
        turn = self._columns
        with self._db.write(self._name, durable=False):
            attempt = turn.id == row.id, turn.attempt == row.attempt
            if not self.rows.update_where(*attempt, episode_id=episode_id):
                self._forgetting.forget_episodes([episode_id])
                return False
            for one in self.attempts([row])[row.id]:
                if one.episode_id is None and one.status in UNFINISHED:
                    self.rows.update(one.id, episode_id=episode_id)
        return True

    def drop_episode(self, turn_id: str, episode_id: str | None) -> None:
        """For one that will get no answer: it is no memory, so nobody could see it or erase it."""
        if episode_id is not None:
            turn = self._columns
            with self._db.write(self._name):
                holders = (turn.id == turn_id) | (turn.attempt_of == turn_id)
                self.rows.update_where(holders, turn.episode_id == episode_id, episode_id=None)
                self._forgetting.forget_episodes([episode_id], keep_lessons=True)

    def stop(self, turn_id: str) -> None:
        """What was written so far stays."""
        turn = self._columns
        running = turn.id == self.get(turn_id).id, turn.status == ANSWERING
        self.rows.update_where(*running, status="stopped", updated_at=time.time())

    def erase(self, conversation: str) -> None:
        self.rows.delete_where(self.layout.conversation == conversation)

    def _blank(self, attempt: int) -> dict[str, Any]:
        common = {"status": ANSWERING, "answer": "", "error": None, "episode_id": None}
        return {**common, **self.layout.blank, "attempt": attempt, "updated_at": time.time()}
