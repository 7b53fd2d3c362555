"""What is stored of a reply: whose it is, its episode's outcome, and its tokens."""

import json
from collections.abc import Callable
from functools import partial
from typing import TypeGuard

from afterwit import inputs
from afterwit.learning.interface.messages import readable
from afterwit.learning.interface.services import Service, Usage
from afterwit.proxy.ownership import Owners
from afterwit.proxy.relays import Relay, Relays
from afterwit.proxy.wires.wire import Body, Reply
from afterwit.store.database import Database
from afterwit.text.redaction import redact
from afterwit.text.tokens import clip, estimate_tokens

PURPOSE = "proxy"
_MOST_TOKENS = 10**9
_PROMPT_FIELDS = ("system", "instructions", "messages", "input", "tools")

Write = Callable[[], None]


class Outcome(Service):
    _usage: Usage
    _relays: Relays

    def _open(self, owners: Owners, provider: str, request: Body, reply: Reply) -> None:
        self._owners, self._provider, self.reply = owners, provider, reply
        self.request = request
        """As it was forwarded."""
        self.relay: Relay | None = None
        self.is_booked = False
        self.is_fetched = False
        """An earlier request asked for it, and the prompt was booked then."""
        self._saved: tuple[object, ...] | None = None

    def is_urgent(self) -> bool:
        """Whether a stream has news on which the caller may act at once. Some providers go on
        after they give a finish reason."""
        reply = self.reply
        if reply.finished:
            return self._saved != self._news()
        return self._saved is None and bool(reply.stored_ids)

    def next_write(self, *, is_last: bool) -> Write | None:
        """For what has not been stored yet. It may have to wait long, so it holds little."""
        reply, news = self.reply, self._news()
        is_new, self._saved = news != self._saved, news
        learning: list[Write] = []
        accounts: list[Write] = []
        if self.relay is not None and is_new:
            learning.append(partial(self._relays.conclude, self.relay, reply))
        if self.relay is not None and is_last and not (reply.finished or reply.is_running):
            learning.append(partial(self._relays.note_failure, self.relay))
        if is_new and reply.stored_ids:
            accounts.append(self._owners.claim(self._name, reply.stored_ids))
        is_counted = reply.finished and bool(reply.usage)
        is_due = not (self.is_fetched and reply.is_running) if is_last else is_counted
        if is_due and not self.is_booked:
            self.is_booked = True
            accounts.append(partial(self._usage.add, PURPOSE, *self._spending()))
        return (
            partial(_write, self._db, self._name, learning, accounts)
            if learning or accounts
            else None
        )

    def _spending(self) -> tuple[str, int, int]:
        """By the provider's own count where it gave one, else by an estimate."""
        prompt, written = self.reply.counts()
        prompt = 0 if self.is_fetched else prompt
        if not _is_count(prompt):
            sent = readable([self.request[name] for name in _PROMPT_FIELDS if name in self.request])
            prompt = estimate_tokens(json.dumps(sent, ensure_ascii=False))
        if not _is_count(written):
            written = estimate_tokens(self.reply.written)
        model = redact(f"{self._provider}/{self.request.get('model')}")
        return clip(model, inputs.MAX_NAME_CHARACTERS), prompt, written

    def _news(self) -> tuple[object, ...]:
        return self.reply.id, self.reply.finished, self.reply.is_running, self.reply.output


def _write(db: Database, space: str, learning: list[Write], accounts: list[Write]) -> None:
    """The accounts are kept even where learning fails, and only once however often this runs."""
    is_begun = False
    try:
        with db.write(space, durable=False):
            is_begun = True
            _together(db, space, learning + accounts)
    except Exception:
        if is_begun:
            _together(db, space, accounts)
            learning.clear()
            accounts.clear()
        raise


def _together(db: Database, space: str, writes: list[Write]) -> None:
    with db.write(space, durable=False):
        for write in writes:
            write()


def _is_count(value: object) -> TypeGuard[int]:
    return isinstance(value, int) and 0 <= value < _MOST_TOKENS
