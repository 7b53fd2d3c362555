"""Feedback that names an episode, or any reply in it."""

from typing import Any

from afterwit import inputs
from afterwit.errors import InputError, NotFoundError
from afterwit.learning.interface.records import Episode
from afterwit.learning.interface.services import EpisodeStore, Recording, Service
from afterwit.proxy.labels import EVERYONE
from afterwit.proxy.reply_keys import ReplyKeys
from afterwit.text.redaction import redact
from afterwit.text.tokens import clip


class ReplyFeedback(Service):
    _recording: Recording
    _episode_store: EpisodeStore
    _keys: ReplyKeys

    def give(self, either_id: str, scope: str | None, *, source: str, **feedback: Any) -> Episode:
        """With a `scope`, only within that."""
        if all(given is None for given in feedback.values()):
            raise InputError("Give a score, a correction or a comment.")
        return self._recording.record(self._episode_id(either_id, scope), source=source, **feedback)

    def _episode_id(self, either_id: str, scope: str | None) -> str:
        """Some providers give many replies the same id."""
        store, shown = self._episode_store, repr(clip(redact(either_id), 60))
        inputs.name(either_id, "completion's or episode's id")
        rows = store.many([either_id]) or [
            *self._keys.episodes_with_reply(either_id),
            *store.with_external_id(either_id, None if scope == EVERYONE else scope),
        ]
        wanted = None if scope == EVERYONE else scope
        found = {row.id for row in rows if not scope or row.scope == wanted}
        if len(found) > 1:
            raise InputError(
                f"Several replies have the id {shown}. "
                "Send the id from the header X-Afterwit-Episode."
            )
        if not found:
            within = " in that scope" * bool(scope)
            raise NotFoundError(f"There is no episode or completion {shown}{within}.")
        return found.pop()
