"""A turn as the page and the terminal show it: with what was applied, and what was learned."""

import time
from dataclasses import dataclass, field, replace
from datetime import datetime
from typing import Any, Literal, cast

from afterwit.assistant.notices import Notice, notice
from afterwit.assistant.pinning import NOTE_ON
from afterwit.assistant.turns import KIND, ChatTurns, Stage, Status, said_of
from afterwit.conversations.turns import episode_of, status_of
from afterwit.learning.interface.records import PERSON, Change, EpisodeRow
from afterwit.learning.interface.services import (
    Changes,
    Clashes,
    EpisodeStore,
    Examples,
    Facts,
    Lessons,
    Provenance,
    Service,
)
from afterwit.store.database import AnyRow
from afterwit.store.rows import moment
from afterwit.text.tokens import clip, one_line

# Later than this, jobs are waiting for a model or have failed, and nobody should watch for them.
_LEARNING_SECONDS = 180
_BY_THE_CURATOR = {"add lesson", "propose lesson", "update lesson"}


@dataclass(frozen=True)
class Source:
    number: int
    title: str
    url: str


@dataclass(frozen=True)
class Memory:
    text: str
    conversation: str | None
    created_at: datetime
    score: float | None = None
    """The user's, of that answer."""
    comments: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Recalled:
    type: Literal["example", "comment", "fact", "procedure"]
    text: str


@dataclass(frozen=True)
class Applied:
    id: str
    text: str
    status: str


@dataclass(frozen=True)
class Learned:
    change: str
    """The entry of the improvement log."""
    lesson: str
    text: str
    status: str
    undone: bool
    offered: bool = False
    """The user's own words, which wait for them to say "keep this"."""
    retired: list[str] = field(default_factory=list)
    """The texts of the lessons whose place it took."""
    clashes: list[Applied] = field(default_factory=list)
    """Older lessons that stay in use, and may say otherwise."""


@dataclass(frozen=True)
class Turn:
    """A message, its answer, and what was applied to it and learned from it."""

    id: str
    conversation: str
    created_at: datetime
    message: str
    answer: str
    status: Status
    stage: Stage
    """How far it has come."""
    error: str | None
    model: str
    tool: str | None
    query: str | None
    sources: list[Source]
    """The pages that were read and shown to the model."""
    notices: list[Notice]
    episode: str | None
    memories: list[Memory] = field(default_factory=list)
    applied: list[Applied] = field(default_factory=list)
    learned: list[Learned] = field(default_factory=list)
    learning: bool = False
    """More may yet be learned from it."""
    score: float | None = None
    """The person's."""
    comments: list[str] = field(default_factory=list)
    correction: str | None = None
    metrics: dict[str, Any] | None = None
    recalled: list[Recalled] = field(default_factory=list)
    """All that the model was given besides the `applied` lessons."""
    earlier_sources: list[Source] = field(default_factory=list)
    """What "[2]" means in a follow-up that read no page of its own."""
    attempts: list["Turn"] = field(default_factory=list)
    """The answers that a retry replaced, the oldest first. Each has an id that takes feedback."""


class Views(Service):
    _episode_store: EpisodeStore
    _lessons: Lessons
    _provenance: Provenance
    _changes: Changes
    _examples: Examples
    _facts: Facts
    _clashes: Clashes
    _turns: ChatTurns

    def view(self, row: AnyRow) -> Turn:
        turn = Turn(
            row.id,
            row.conversation,
            moment(row.created_at),
            row.message,
            row.answer,
            cast(Status, status_of(row)),
            row.stage,
            row.error,
            row.model,
            row.tool,
            row.query,
            _sources(row),
            [notice(*stored) for stored in row.notices],
            episode_of(row),
            attempts=[self.view(one) for one in self._turns.attempts([row])[row.id]],
        )
        # An answer on its way is read many times a second, and needs none of the rest yet.
        if turn.status == "answering":
            return turn
        with self._db.read():
            episode = self._episode_store.find(turn.episode or "")
            turn = replace(
                turn,
                learned=self.learned_from(row),
                memories=self._memories(row),
                earlier_sources=self._earlier_sources(row),
            )
            if episode is None:
                return turn
            applied = self._lessons.rows(episode.recalled["lessons"])
            recalled = self._recalled(episode)
        said = said_of(episode)
        is_waiting = episode.uncurated or episode.details.get("metrics") == {}
        return replace(
            turn,
            applied=[Applied(lesson.id, lesson.text, lesson.status) for lesson in applied],
            recalled=recalled,
            learning=bool(is_waiting) and time.time() - row.updated_at < _LEARNING_SECONDS,
            score=said.score,
            comments=list(said.comments),
            correction=said.correction,
            metrics=episode.details.get("metrics") or None,
        )

    def learned_from(self, row: AnyRow) -> list[Learned]:
        written = self._provenance.written_from([episode]) if (episode := episode_of(row)) else []
        # What was said before a retry is shown once, with the turn.
        shown = self._turns.rows.find(row.attempt_of) if row.attempt_of else None
        ids = [one for one in (*row.changes, *written) if shown is None or one not in shown.changes]
        found = []
        for lesson in self._lessons.rows(list(dict.fromkeys(ids))):
            if (
                lesson.author == PERSON
                and NOTE_ON in lesson.details
                and lesson.id not in row.changes
            ):
                continue
            since = None if lesson.id in row.changes else moment(row.created_at)
            changes = self._changes.newest(about=lesson.id, since=since)[::-1]
            for change in [one for one in changes if _is_from(one, row, lesson.id)][:1]:
                undone = change.undone or lesson.status == "retired"
                text = change.summary if change.undone else lesson.text
                offered = not undone and (lesson.status, lesson.author) == ("proposed", PERSON)
                learned = Learned(change.id, lesson.id, text, lesson.status, undone, offered)
                found.append(learned if undone or offered else self._with_rivals(learned))
        return found

    def _earlier_sources(self, row: AnyRow) -> list[Source]:
        if row.sources or "[" not in row.answer:
            return []
        history = self._turns.history(row, self._settings.max_history_turns)
        return next((_sources(past) for past in reversed(history) if past.sources), [])

    def _recalled(self, episode: EpisodeRow) -> list[Recalled]:
        guidance, ids = episode.guidance or {}, episode.recalled
        examples = [
            f"{clip(one_line(one.input), 100)} → {clip(one_line(one.output), 300)}"
            for one in self._examples.many(ids["examples"])
        ]
        return [
            *(Recalled("comment", text) for text in guidance.get("comments", ())),
            *(Recalled("example", text) for text in examples),
            *(Recalled("fact", fact.text) for fact in self._facts.many(ids["facts"])),
            *(Recalled("procedure", text) for text in guidance.get("procedures", ())),
        ]

    def _memories(self, row: AnyRow) -> list[Memory]:
        return [
            Memory(
                clip(one_line(past.task[:400]), 100),
                past.conversation,
                moment(past.created_at),
                said_of(past).grade(past.output),
                list(said_of(past).comments),
            )
            for past in self._episode_store.many(row.memories)
        ]

    def _with_rivals(self, learned: Learned) -> Learned:
        retired = self._lessons.find(status="retired", kind=KIND, limit=200, newest_first=True)
        pairs = self._clashes.find() if learned.status == "pinned" else []
        older = [pair.older for pair in pairs if pair.newer.id == learned.lesson]
        return replace(
            learned,
            retired=[one.text for one in retired if learned.lesson in one.reason],
            clashes=[Applied(one.id, one.text, one.status) for one in older],
        )


def _sources(row: AnyRow) -> list[Source]:
    return [Source(number, **source) for number, source in enumerate(row.sources, 1)]


def _is_from(change: Change, row: AnyRow, lesson_id: str) -> bool:
    if lesson_id in row.changes:
        return bool(change.id == row.changes[lesson_id])
    return change.action in _BY_THE_CURATOR and change.items[0] == lesson_id
