"""A conversation is a chain: each turn links to the one before, and stores only what is new.

A turn is found again by a digest of its task and answer, and of all that was said before them. So
a conversation needs no name, and any process that shares the store recognises it.
"""

import json
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from sqlalchemy import bindparam

from afterwit import inputs
from afterwit.errors import InputError
from afterwit.learning.episodes import history_parts
from afterwit.learning.episodes.episode_store import EpisodeStore
from afterwit.learning.episodes.histories import (
    RECOGNISED,
    UNTRIED,
    History,
    gist_of,
    is_given,
    stored_message,
    words_of,
)
from afterwit.learning.episodes.history_parts import HistoryPart
from afterwit.learning.episodes.rows import EpisodeRow
from afterwit.learning.service import Service, owned
from afterwit.models.chat import Message
from afterwit.store.among import among
from afterwit.store.ids import digest, new_id
from afterwit.store.rows import batches
from afterwit.store.tables.chain import links

_UNLINKED = "unlinked"
"""In `exchange`: the migration's mark on an episode that still holds its whole history."""
_CANDIDATES = 8
_MISSED_TURNS = 3

_SAID_LAST = (
    links.select()
    .where(links.c.space == bindparam("_space"), links.c.exchange == bindparam("_exchange"))
    .order_by(links.c.episode_id.desc())
    .limit(_CANDIDATES)
)
_SAID_AFTER = _SAID_LAST.where(links.c.past.is_not_distinct_from(bindparam("_past")))
_WITH_A_PAST = links.select().where(
    links.c.space == bindparam("_space"),
    among(links.c.episode_id, bindparam("_ids")),
    links.c.past.is_not(None),
)


class Link(NamedTuple):
    space: str
    episode_id: str
    scope: str | None
    previous_id: str | None
    exchange: str | None
    past: str | None
    seal: str | None
    parts: list[HistoryPart] | None


class Place(NamedTuple):
    """Where a new turn stands."""

    history: History
    conversation: str | None
    previous: EpisodeRow | None = None
    """The latest turn of it that is stored."""
    between: int = 0
    """How many of the history's turns come after that one."""
    lookalike: EpisodeRow | None = None
    """Where the history fits several conversations, the likeliest one's last turn."""
    is_sure: bool = False
    """The history ends in `previous`, rather than only sharing its conversation's name."""

    @property
    def missed(self) -> int:
        """The answered turns since `previous`, which were forgotten or never recorded."""
        since = self.history.turns[len(self.history.turns) - self.between :]
        return sum(turn.end - turn.start > 1 for turn in since)


class Chain(Service):
    _episode_store: EpisodeStore
    _links = owned(links, Link)

    def history(self, row: EpisodeRow) -> list[Message]:
        """The messages before the episode's task: redacted, and without those that were erased."""
        return self.histories([row])[row.id]

    def histories(self, rows: Sequence[EpisodeRow]) -> dict[str, list[Message]]:
        whole: dict[str, list[HistoryPart]] = {}
        with self._db.read():
            for link in sorted(self._links.having(episode_id=[row.id for row in rows])):
                whole[link.episode_id] = self._resolved(link, whole)
        return {
            row.id: row.request.get("history")
            or [part for part in whole.get(row.id, ()) if isinstance(part, dict)]
            for row in rows
        }

    def previous(self, row: EpisodeRow) -> EpisodeRow | None:
        """The latest stored turn before this one in its conversation."""
        link = self.link(row.id)
        return self._episode_store.find(link.previous_id) if link and link.previous_id else None

    def previous_ids(self, episode_ids: Sequence[str]) -> dict[str, str | None]:
        return {
            link.episode_id: link.previous_id for link in self._links.having(episode_id=episode_ids)
        }

    def has_a_past(self, episode_id: str) -> bool:
        link = self.link(episode_id)
        return link is not None and bool(link.past or link.previous_id)

    def with_a_past(self, episode_ids: Sequence[str]) -> list[Link]:
        wanted = {"_space": self._name, "_ids": episode_ids}
        return self._links.fetch(_WITH_A_PAST, wanted) if episode_ids else []

    def place(
        self,
        history: History,
        scope: str | None,
        conversation: str | None,
        *,
        after: EpisodeRow | None = None,
        stored_as: str | None = None,
    ) -> Place:
        """`after` is the turn before, where the caller knows it. `stored_as` is the id of a turn
        that has its episode already."""
        if after is not None and after.scope == scope and conversation in _names(after):
            return Place(history, conversation or _name(after), after, is_sure=True)
        for between in range(min(len(history.turns), _MISSED_TURNS + 1)):
            found = self._said(history, len(history.turns) - 1 - between, scope, conversation)
            if len(found) == 1 or (found and conversation is not None):
                if conversation in _names(last := found[0]):
                    name = conversation or _name(last)
                    return Place(history, name, last, between, is_sure=not between)
            elif found:
                open_ends = (row for row in found if not self.next(row.id))
                return Place(history, UNTRIED + new_id(), None, between, next(open_ends, found[0]))
        if conversation is None:
            return Place(history, None)
        return Place(history, conversation, self._latest(history, scope, conversation, stored_as))

    def second_try(self, first: EpisodeRow, place: Place) -> Place:
        """For a turn that takes over the prompt of its first try, and so must share its coins."""
        if first.conversation is None:
            self._episode_store.update(first.id, conversation=_name(first))
        return place._replace(conversation=_name(first))

    def add(self, episode_id: str, scope: str | None, place: Place) -> None:
        """In the transaction that stores the episode."""
        # It may have been forgotten since it was found.
        previous = place.previous and self._episode_store.find(place.previous.id)
        if previous and previous.conversation is None:
            self._episode_store.update(previous.id, conversation=place.conversation)
        if previous or place.history.messages:
            self._put(episode_id, scope, place.history, previous and previous.id, None)

    def answered(self, row: EpisodeRow, output: str) -> None:
        """From now on, a history that ends in this task and output leads to the episode."""
        exchange = exchange_of(row, output)
        if not self.update(row.id, exchange=exchange):
            self._put(row.id, row.scope, History(()), None, exchange)

    def adopt(self, episode_ids: Iterable[str]) -> None:
        """Link episodes that hold their whole history in `request`, as those of the first release
        do. Their conversations keep their names, since their lessons were drawn by those."""
        for batch in batches(sorted(episode_ids), 20):
            with self._db.write(self._name):
                for row in self._episode_store.many(batch):
                    if "history" in row.request:
                        self._adopt(row)

    def catch_up(self) -> None:
        """Finish the migration. What a killed process leaves is done by the next."""
        self.adopt(self._links.column("episode_id", exchange=_UNLINKED))

    def link(self, episode_id: str) -> Link | None:
        return self._links.one(episode_id=episode_id)

    def next(self, episode_id: str) -> list[Link]:
        return self._links.having(previous_id=episode_id)

    def saying(self, exchange: str) -> list[Link]:
        """The newest turns with that task and answer."""
        return self._links.fetch(_SAID_LAST, {"_space": self._name, "_exchange": exchange})

    def holding_messages(self, scope: str | None, after_id: str) -> Iterator[Link]:
        """In a transaction."""
        wanted = links.c.scope.is_not_distinct_from(scope), links.c.parts.is_not(None)
        page = self._links.select().where(*wanted).order_by(links.c.episode_id).limit(200)
        while rows := self._links.fetch(page.where(links.c.episode_id > after_id)):
            yield from rows
            after_id = rows[-1].episode_id

    def update(self, episode_id: str, /, **columns: object) -> bool:
        return self._links.update_having(columns, episode_id=episode_id) > 0

    def remove(self, episode_ids: Sequence[str]) -> None:
        """The turns that follow take over the messages that they borrowed."""
        for gone in filter(None, map(self.link, sorted(episode_ids, reverse=True))):
            for link in self.next(gone.episode_id):
                parts = history_parts.composed(link.parts or (), gone.parts or ())
                self.update(link.episode_id, previous_id=gone.previous_id, parts=parts or None)
        self._links.delete_having(episode_id=episode_ids)

    def prune(self, days: float) -> int:
        """Remove old episodes. The turns that follow them keep their whole history."""
        return self._episode_store.prune(days, self.remove)

    def _said(
        self, history: History, number: int, scope: str | None, conversation: str | None
    ) -> list[EpisodeRow]:
        """The episodes that could be that turn of the history, the newest first."""
        turn = history.turns[number]
        exchange = exchange_key(scope, conversation, turn.task, turn.answer)
        wanted = {"_space": self._name, "_exchange": exchange, "_past": history.past(number)}
        found = self._links.fetch(_SAID_AFTER, wanted)
        if not found and number:
            # A client that sends only the latest turns.
            before = history.turns[number - 1]
            said = exchange_key(scope, conversation, before.task, before.answer)
            found = [
                link
                for link in self.saying(exchange)
                if (earlier := self.link(link.previous_id or "")) and earlier.exchange == said
            ]
        return self._episode_store.many([link.episode_id for link in found])

    def _latest(
        self, history: History, scope: str | None, conversation: str, before_id: str | None
    ) -> EpisodeRow | None:
        latest = self._episode_store.latest_turn(scope, conversation, before_id)
        link = latest and self.link(latest.id)
        is_second_try = link and link.past and link.past == history.past()
        return self.previous(latest) if latest and is_second_try else latest

    def _adopt(self, row: EpisodeRow) -> None:
        request = dict(row.request)
        history = History(request.pop("history"))
        previous = self.place(history, row.scope, row.conversation, stored_as=row.id).previous
        exchange = None if row.output is None else exchange_of(row, row.output)
        self._put(row.id, row.scope, history, previous and previous.id, exchange)
        self._episode_store.update(row.id, request=request)

    def _put(
        self,
        episode_id: str,
        scope: str | None,
        history: History,
        previous_id: str | None,
        exchange: str | None,
    ) -> None:
        parts = self._parts(history, self.link(previous_id) if previous_id else None)
        if len(json.dumps(parts, ensure_ascii=False)) > (most := inputs.MAX_TEXT_CHARACTERS):
            raise InputError(f"The history is over the limit of {most:,} new characters.")
        digests = exchange, history.past(), history.seal()
        link = Link(self._name, episode_id, scope, previous_id, *digests, parts or None)
        self._links.upsert([link._asdict()])

    def _parts(self, history: History, before: Link | None) -> list[HistoryPart]:
        def message(at: int) -> Message:
            return stored_message(history.messages[at])

        size = history_parts.length(before.parts or ()) if before else 0
        if before and size and before.seal != history.seal(size):
            earlier = [
                gist_of(part).fingerprint if isinstance(part, dict) else None
                for part in self._resolved(before, {})
            ]
            fingerprints = [gist.fingerprint for gist in history.gists]
            return history_parts.difference(fingerprints, earlier, message)
        borrowed: list[HistoryPart] = [[0, size]] if size else []
        return borrowed + [message(at) for at in range(size, len(history.messages))]

    def _resolved(self, link: Link, whole: dict[str, list[HistoryPart]]) -> list[HistoryPart]:
        """`whole` has those that were resolved before."""
        parts, previous_id, seen = link.parts or [], link.previous_id, set()
        while history_parts.borrows(parts):
            if previous_id in whole:
                return history_parts.composed(parts, whole[previous_id])
            before = self.link(previous_id) if previous_id and previous_id not in seen else None
            seen.add(previous_id)
            parts = history_parts.composed(parts, (before and before.parts) or ())
            previous_id = before and before.previous_id
        return parts


def exchange_of(row: EpisodeRow, output: str) -> str:
    answer = words_of(output) if output.strip() else ""
    return exchange_key(row.scope, row.conversation, words_of(row.task), answer)


def exchange_key(scope: str | None, conversation: str | None, task: str, answer: str) -> str:
    return digest(scope, conversation if is_given(conversation) else None, task, answer)


def _name(row: EpisodeRow) -> str:
    return row.conversation or RECOGNISED + row.id


def _names(row: EpisodeRow) -> tuple[str | None, ...]:
    """What a later turn of its conversation may be called."""
    return None, _name(row)
