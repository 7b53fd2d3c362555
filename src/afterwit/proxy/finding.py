"""Finds a request's task and steps, and the episode or conversation that it continues."""

import json
import time
from collections.abc import Sequence
from dataclasses import dataclass, field

from afterwit import inputs
from afterwit.errors import InputError
from afterwit.learning.interface.messages import (
    History,
    plain_messages,
    readable,
    spoken,
    steps_of,
    task_places,
    words_of,
)
from afterwit.learning.interface.records import EpisodeRow, Place
from afterwit.learning.interface.services import Chain, EpisodeStore, Service
from afterwit.models.chat import Message, exchange
from afterwit.models.endpoint import items
from afterwit.proxy import reply_keys
from afterwit.proxy.labels import Labels
from afterwit.proxy.reply_keys import ReplyKeys
from afterwit.proxy.wires.wire import Asked
from afterwit.store.ids import digest
from afterwit.text.redaction import redact

_RETRY_SECONDS = 3600


@dataclass
class Found:
    tasks: list[int]
    """The places of the users' messages in the request."""
    steps: list[Message]
    """The episode's trace up to this request."""
    followed: EpisodeRow | None
    """The episode of the reply up to which the provider holds the conversation."""
    row: EpisodeRow | None = None
    """The episode that it continues, or tries again."""
    history: History = field(default_factory=lambda: History(()))
    task: str = ""
    turn: tuple[str | None, ...] = ()
    """As for `reply_keys.call_key`."""
    request_key: str | None = None
    """The same for every try of this request."""
    is_anothers: bool = False
    """The episode only looks like this request's."""


class Finding(Service):
    _episode_store: EpisodeStore
    _chain: Chain
    _keys: ReplyKeys

    def find(self, asked: Asked, labels: Labels) -> Found:
        messages, tasks = asked.messages, task_places(asked.messages)
        followed = self._in_scope(labels, reply_keys.id_key(asked.follows))
        found = Found(tasks, messages[tasks[-1] + 1 :] if tasks else messages, followed)
        steps, summary = found.steps, reply_keys.compaction_key(found.steps)
        if tasks:
            found.history = History([*self._held(followed), *messages[: tasks[-1]]])
            found.task = _task(messages[tasks[-1]])
            found.turn = turn_of(labels, found.history.past(), found.task)
            # Not by the earlier messages themselves: a client may try again without their thinking.
            whole = found.task, str(_results(steps)), asked.system, asked.follows
            found.request_key = digest(*found.turn, *whole, labels.metadata)
        # No result is awaited: the provider paused, or the client has a note for the model.
        is_paused = bool(steps) and not any(
            one["role"] == "tool" for one in plain_messages(steps[-1:])
        )
        found.row = self._in_scope(
            labels,
            reply_keys.token_key(asked.token),
            # A system prompt may name the user, but it may also change with every step.
            reply_keys.call_key(steps, *found.turn, asked.system) if tasks else None,
            reply_keys.call_key(steps, *found.turn) if tasks else None,
            summary,
            *(reply_keys.mark_keys(steps) if is_paused else ()),
            found.request_key if asked.token else None,
        ) or (None if tasks else followed)
        is_summed_up = not tasks and any(one.get("role") == "user" for one in messages)
        if found.row is None and is_summed_up and labels.conversation and not asked.follows:
            found.row = self._episode_store.latest_turn(labels.scope, labels.conversation, None)
        if found.row is None:
            if not tasks and not asked.is_aside:
                raise InputError("There is no user message to learn from.")
            found.row = None if asked.is_aside else self._failed_try(found.request_key)
        elif summary or not tasks:
            found.steps = _merged(found.row.trace or [], steps)
        else:
            found.is_anothers = _is_anothers(found.row, steps)
        return found

    def place_of(self, history: History, labels: Labels, after: EpisodeRow | None) -> Place:
        chain, scope, conversation = self._chain, labels.scope, labels.conversation
        place = chain.place(history, scope, conversation, after=after)
        if after is not None or place.is_sure or not history.messages:
            return place
        # The words do not tell. A summary may, or the reply's ids, also where it was a tool call.
        start = history.turns[-1].start if history.turns else -1
        last = history.messages[start + 1 :]
        found_by = [*reply_keys.mark_keys(last), reply_keys.compaction_key(last)]
        if place.lookalike is None and history.turns:
            turn = turn_of(
                labels, history.past(len(history.turns) - 1), _task(history.messages[start])
            )
            found_by.append(reply_keys.call_key(last, *turn))
        after = self._keys.episode_of(*found_by)
        return place if after is None else chain.place(history, scope, conversation, after=after)

    def _in_scope(self, labels: Labels, *keys: str | None) -> EpisodeRow | None:
        row = self._keys.episode_of(*keys)
        return row if row and row.scope == labels.scope else None

    def _failed_try(self, request_key: str | None) -> EpisodeRow | None:
        """Only one that got no answer: two people may well ask the same."""
        key = failed_key(request_key or "")
        row = self._keys.episode_of(key)
        is_recent = row is not None and time.time() - row.created_at < _RETRY_SECONDS
        return row if is_recent and self._keys.forget(key) else None

    def _held(self, followed: EpisodeRow | None) -> list[Message]:
        """The conversation so far, where the provider keeps it and the caller does not send it."""
        if followed is None:
            return []
        task, answer = exchange(followed.task, followed.output or "")
        return [*self._chain.history(followed), task, *(followed.trace or ()), answer]


def has_news(row: EpisodeRow, steps: Sequence[Message]) -> bool:
    return _results(steps) > _results(row.trace)


def turn_of(labels: Labels, past: str | None, task: str) -> tuple[str | None, ...]:
    return labels.kind, labels.scope, labels.conversation, past, words_of(redact(task))


def failed_key(request_key: str) -> str:
    return digest("failed", request_key)


def _results(trace: Sequence[Message] | None) -> int:
    return sum(step.result is not None for step in steps_of(trace))


def _merged(trace: Sequence[Message], more: Sequence[Message]) -> list[Message]:
    """For a request that lacks its earlier steps. One that is sent again replaces itself, and all
    that followed it."""

    def ids(message: Message) -> set[tuple[str, str]]:
        plain = plain_messages([message])
        calls = {("call", call["id"]) for one in plain for call in one.get("tool_calls", ())}
        return calls | {("result", one["tool_call_id"]) for one in plain if one["role"] == "tool"}

    sent = {key for one in more for key in ids(one)}
    again = (at for at, one in enumerate(trace) if ids(one) & sent)
    return [*trace[: next(again, len(trace))], *filter(ids, more)]


def _is_anothers(row: EpisodeRow, steps: Sequence[Message]) -> bool:
    """Two users may open alike and get calls with the same ids. Their tools' results then tell
    them apart."""
    stored = steps_of(row.trace)
    given = steps_of(inputs.data(readable(steps[: len(row.trace or ())]), "trace"))
    return any(
        None not in (ours.result, theirs.result) and ours.result != theirs.result
        for ours, theirs in zip(stored, given, strict=False)
    )


def _task(message: Message) -> str:
    """A picture or a file leaves a mark, so that one question on two pictures is two tasks."""
    if not isinstance(message.get("content"), list):
        return spoken(message)[1]
    texts = []
    for part in items(message, "content"):
        if isinstance(part.get("text"), str):
            texts.append(spoken({"role": "user", "content": [part]})[1])
        elif part.get("type") != "tool_result":
            unmarked = {name: one for name, one in part.items() if name != "cache_control"}
            texts.append(f"[{part.get('type')} {digest(json.dumps(unmarked))[:8]}]")
    return "\n".join(filter(None, texts))
