"""Stores logged conversations as episodes. They teach, but they are no evidence."""

import json
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import accumulate
from typing import Any, Literal, NamedTuple

from afterwit import inputs
from afterwit.learning.embedding import Embedding, packed
from afterwit.learning.episodes.chain import Chain
from afterwit.learning.episodes.episode_store import EpisodeStore
from afterwit.learning.episodes.grades import Feedback, merged, read_feedback
from afterwit.learning.episodes.histories import History
from afterwit.learning.episodes.marks import without_guidance
from afterwit.learning.episodes.rows import EpisodeRow
from afterwit.learning.episodes.tools.offered_tools import checked_tools
from afterwit.learning.files.logs.conversation import Conversation, LoggedTurn
from afterwit.learning.guidance.notes.objections import Objections
from afterwit.learning.loop.feedback import Recording
from afterwit.learning.loop.forgetting import Forgetting
from afterwit.learning.service import Service
from afterwit.models.chat import Message
from afterwit.store.ids import digest
from afterwit.text.language.objections import objects_to
from afterwit.text.tokens import clip

TRACE_ID = "trace_id"
"""The key in an episode's metadata."""
_ROOM = inputs.MAX_TEXT_CHARACTERS * 8 // 10
_REPEATED_MESSAGES = 100
_MARK = 6


class Stored(NamedTuple):
    outcome: Literal["added", "continued", "graded", "known"]
    episode_id: str


@dataclass
class Entry:
    """A turn that is ready to be stored."""

    turn: LoggedTurn
    keys: Sequence[str]
    """Its external ids. The first that is free, or holds the same beginning, is its own."""
    marks: str
    """A short digest after each of its messages, which tells whether another continues it."""
    feedback: Feedback
    columns: dict[str, Any]
    history: History


class LogStoring(Service):
    _episode_store: EpisodeStore
    _embedding: Embedding
    _chain: Chain
    _recording: Recording
    _objections: Objections
    _forgetting: Forgetting

    def prepared(self, given: Conversation, kind: str) -> list[Entry]:
        """Checks and embeds, so that nothing can fail or wait inside the transaction."""
        kind = inputs.name(given.kind or kind, "kind")
        inputs.optional_name(given.name, "conversation")
        inputs.optional_name(given.trace_id, "trace id")
        request: dict[str, Any] = {
            "system": inputs.text(given.system, "system prompt", empty=True),
            "imported": True,
        }
        if given.tools is not None:
            request["tools"] = checked_tools(given.tools)
        entries = list(_entries(given, kind))
        for entry in entries:
            task = inputs.value(entry.turn.task, "task")
            inputs.value(entry.turn.output or "", "output", empty=True)
            if _size(entry.turn.trace) > inputs.MAX_TEXT_CHARACTERS:
                inputs.data(entry.turn.trace, "trace")  # unless only its pictures are so large
            logged = {} if given.key and not given.trace_id else {"logged": entry.marks}
            entry.columns = {"kind": kind, "task": task, "request": request | logged}
            if self._slot(entry, given)[1] is None:
                query = self._embedding.query(without_guidance(task))
                entry.columns |= {"embedder": query.embedder, "vector": packed(query)}
        return entries

    def store(
        self, given: Conversation, entries: Sequence[Entry], *, trusted: bool
    ) -> list[Stored]:
        """In a transaction. What is here already gets only what is new: more steps, or a grade."""
        is_known = bool(given.key and self._slot(entries[-1], given)[1])
        stored: list[Stored] = []
        for entry in entries:
            key, row = self._slot(entry, given)
            if row is None and is_known:
                continue
            earlier = read_feedback(row.feedback) if row else []
            if row and given.trace_id and _was_misjudged(row, given, entry):
                self._forgetting.forget_episodes([row.id])
                row = None
            episode_id = row.id if row else self._add(given, entry, key, stored[-1:])
            outcome = Stored("known" if row else "added", episode_id)
            if row is None or _goes_on(entry, row):
                if row:
                    self._episode_store.update(
                        row.id, request=row.request | {"logged": entry.marks}
                    )
                    outcome = Stored("continued", episode_id)
                self._recording.record(
                    episode_id,
                    entry.turn.output,
                    trace=entry.turn.trace or None,
                    untrusted=False if trusted else None,
                    metadata={TRACE_ID: given.trace_id},
                )
            news = [entry.feedback] * _is_news(entry.feedback, earlier, given)
            for feedback in (earlier if row is None else []) + news:
                self.give(episode_id, feedback)
            is_graded = news and outcome.outcome == "known"
            stored.append(Stored("graded", episode_id) if is_graded else outcome)
        return stored

    def give(self, episode_id: str, feedback: Feedback) -> None:
        for comment in feedback.comments or [None]:
            self._recording.record(
                episode_id,
                score=feedback.score,
                correction=feedback.correction,
                comment=comment,
                source=feedback.source,
            )

    def _slot(self, entry: Entry, given: Conversation) -> tuple[str, EpisodeRow | None]:
        for key in entry.keys:
            row = next(iter(self._episode_store.with_external_id(key)), None)
            marks = row.request.get("logged", "") if row else ""
            if given.key or marks.startswith(entry.marks) or entry.marks.startswith(marks):
                break
        return key, row

    def _add(self, given: Conversation, entry: Entry, key: str, before: Sequence[Stored]) -> str:
        at = min(given.at or time.time(), time.time())
        after = self._episode_store.find(before[0].episode_id) if before else None
        place = self._chain.place(entry.history, given.scope, given.name, after=after)
        if place.previous and place.previous.created_at > at and not after:
            place = place._replace(previous=None)  # a later turn came first
        episode_id = self._episode_store.add(
            **entry.columns,
            created_at=at,
            scope=given.scope,
            conversation=place.conversation,
            external_id=key,
            guidance={"text": "", "turns": [], "comments": []},
        )
        self._chain.add(episode_id, given.scope, place)
        if place.previous and place.conversation and not place.missed:
            task = entry.columns["task"]
            self._objections.notice(place.previous.id, episode_id, task, place.conversation)
        return episode_id


def _entries(given: Conversation, kind: str) -> Iterator[Entry]:
    turns = list(given.turns())[-1 if given.trace_id else 0 :]
    said = (ascii([one["content"], one.get("tool_calls")]) for one in given.messages)
    start = digest(kind, given.scope, given.name, given.system * (not given.is_session))
    digests = (
        [] if given.key and not given.trace_id else list(accumulate(said, digest, initial=start))
    )
    for number, turn in enumerate(turns):
        begin, later = len(turn.history) + 1, len(turns) - 1 - number
        own = digests[begin + 1 : begin + 1 + len(turn.work)]
        keys = [f"log:{one}" for one in own]
        if given.key:
            key = "log:" + digest(kind, given.key, *[str(later)] * bool(later))
            keys = [given.key if given.trace_id else key]
        yield Entry(
            turn._replace(work=_fitted(turn.work)),
            keys,
            "".join(one[:_MARK] for one in own),
            _feedback(given, turn, is_last=not later),
            {},
            History(_latest(turn.history, _REPEATED_MESSAGES if number else len(turn.history))),
        )


def _feedback(given: Conversation, turn: LoggedTurn, *, is_last: bool) -> Feedback:
    following = given.messages[len(turn.history) + 1 + len(turn.work) :][:1]
    is_doubted = any(objects_to(turn.output or "", one["content"]) for one in following)
    score = given.score if (not is_doubted if given.is_all_good else is_last) else None
    correction, comment = (given.correction, given.comment) if is_last else (None, None)
    return Feedback(
        given.source,
        score,
        inputs.value(correction, "correction") if correction and correction.strip() else None,
        (inputs.text(comment, "comment").strip(),) if comment and comment.strip() else (),
    )


def _is_news(feedback: Feedback, earlier: list[Feedback], given: Conversation) -> bool:
    """A person's grade here stands, and so does any grade against the importer's mere word."""
    is_overruled = any(
        given.is_all_good or one.source == feedback.source == "person" for one in earlier
    )
    return feedback.says_anything and not is_overruled and merged(earlier, feedback) != earlier


def _was_misjudged(row: EpisodeRow, given: Conversation, entry: Entry) -> bool:
    """The span that names a trace's end user, or holds its real task, may come last of all."""
    pairs = (given.scope, row.scope), (given.name, row.conversation), (given.kind, row.kind)
    return row.task != entry.columns["task"] or any(new and new != old for new, old in pairs)


def _goes_on(entry: Entry, row: EpisodeRow) -> bool:
    """It has more messages than the episode, or knows of more failures."""

    def extent(marks: str, trace: Any) -> tuple[int, int]:
        return len(marks), sum(bool(one.get("is_error")) for one in trace or ())

    marks = row.request.get("logged", "")
    return bool(marks) and extent(entry.marks, entry.turn.trace) > extent(marks, row.trace)


def _latest(history: list[Message], most: int) -> list[Message]:
    """The turns that fit. Those before them are episodes of their own, or were only context."""
    latest = history[-most:]
    if len(latest) < len(history):
        latest = latest[next((at for at, one in enumerate(latest) if one["role"] == "user"), 0) :]
    latest = _fitted(latest)
    return _latest(latest, len(latest) // 2) if _size(latest) > _ROOM and latest[1:] else latest


def _fitted(messages: list[Message]) -> list[Message]:
    """A long run keeps every step, and loses the ends of its longest results."""
    longest = _ROOM
    while _size(messages) > _ROOM and (longest := longest // 4) > 100:
        messages = [
            one | {"content": clip(one["content"], longest)} if one["role"] == "tool" else one
            for one in messages
        ]
    return messages


def _size(messages: list[Message]) -> int:
    return len(json.dumps(messages, ensure_ascii=False))
