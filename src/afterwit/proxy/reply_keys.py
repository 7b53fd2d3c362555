"""Leads from what a caller sends back of a reply to the episode that the reply belongs to."""

from collections.abc import Iterable, Sequence

from afterwit.learning.interface.messages import plain_messages
from afterwit.learning.interface.records import EpisodeRow
from afterwit.learning.interface.services import EpisodeStore, Service, owned_rows
from afterwit.models.chat import Message
from afterwit.models.endpoint import items
from afterwit.store.ids import digest
from afterwit.store.tables.proxy import completion_keys as keys

_RANDOM_ID_CHARACTERS = 20
_MARKS = 4


class ReplyKeys(Service):
    _episode_store: EpisodeStore
    _rows = owned_rows(keys)

    def remember(self, episode_id: str, found_by: Iterable[str | None]) -> None:
        self._rows.upsert({"episode_id": episode_id, "key": key} for key in set(found_by) if key)

    def forget(self, key: str) -> bool:
        """Whether it was there. Of two who forget it at once, one is told so."""
        return self._rows.delete_having(key=key) > 0

    def episode_of(self, *found_by: str | None) -> EpisodeRow | None:
        """By the first key that is known."""
        for key in filter(None, found_by):
            if row := self._rows.one(key=key):
                return self._episode_store.find(row.episode_id)
        return None

    def note_repeat(self, episode_id: str, reply_id: str) -> None:
        """Before a reply's id leads to this episode: another one may have had it."""
        if (earlier := self.episode_of(id_key(reply_id))) and earlier.id != episode_id:
            self.remember(earlier.id, [digest("repeated", reply_id)])

    def episodes_with_reply(self, reply_id: str) -> list[EpisodeRow]:
        """The last two."""
        found = (self.episode_of(key) for key in (id_key(reply_id), digest("repeated", reply_id)))
        return [row for row in found if row is not None]


def id_key(reply_id: str | None) -> str | None:
    return digest(reply_id) if reply_id else None


def token_key(token: str | None) -> str | None:
    return token and digest("token", token)


def compaction_key(messages: Sequence[Message]) -> str | None:
    """Of their last summary, which stands for the conversation before it."""
    parts = (one for message in messages for one in [message, *items(message, "content")])
    summaries = [
        one.get("content") or one.get("encrypted_content")
        for one in parts
        if one.get("type") == "compaction"
    ]
    return digest("compaction", str(summaries[-1])) if summaries and summaries[-1] else None


def call_key(messages: Sequence[Message], *turn: str | None) -> str | None:
    """Of their last tool call. With what tells the `turn` from others, as some providers call
    every call `call_0`; without the arguments, as clients write those out in their own way."""
    calls = [call for one in plain_messages(messages) for call in one.get("tool_calls", ())]
    return digest(*turn, calls[-1]["id"], calls[-1]["function"]["name"]) if calls else None


def mark_keys(messages: Sequence[Message]) -> list[str]:
    """Of their last signatures and random ids, which tell two replies with the same words apart."""
    marks = [
        holder.get(name)
        for one in messages
        if one.get("role") in (None, "assistant")
        for holder in [one, *items(one, "content"), *items(one, "tool_calls")]
        for name in ("id", "call_id", "signature")
    ]
    long = [mark for mark in marks if isinstance(mark, str) and len(mark) >= _RANDOM_ID_CHARACTERS]
    return [digest("mark", mark) for mark in reversed(long[-_MARKS:])]
