"""A student's conversations about one book, and how their turns are stored."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

from afterwit.conversations.layout import Layout
from afterwit.conversations.listing import Conversations
from afterwit.conversations.turns import ANSWERING, Turns, episode_of, status_of
from afterwit.store.database import AnyRow
from afterwit.store.tables.tutor import book_conversations, book_turns
from afterwit.tutor.book import OpenBook
from afterwit.tutor.passages import Passage

KIND = "tutor"
Mode = Literal["ask", "explain", "outline"]
Status = Literal["answering", "answered", "passages", "not_covered", "stopped", "failed"]


def _taught(row: AnyRow) -> list[str]:
    return [row.details["learned"]["id"]] if row.details.get("learned") else []


_LAYOUT = Layout(
    kind=KIND,
    conversations=book_conversations,
    turns=book_turns,
    conversation=book_turns.c.conversation_id,
    message=book_turns.c.question,
    blank={"sources": [], "details": {}},
    title_characters=80,
    taught=_taught,
)


@dataclass(frozen=True)
class Source:
    """A passage that the model was given for an answer."""

    number: int
    """What stands for it in the answer, as in "[2]"."""
    passage_id: str
    chapter: str
    cited: bool
    passage: Passage | None
    """None where the book no longer has these words, since it was indexed anew."""


@dataclass(frozen=True)
class Turn:
    """A question about a book, with its answer and sources."""

    id: str
    conversation_id: str
    mode: Mode
    question: str
    answer: str
    """Markdown. Its citations and quotations were checked."""
    status: Status
    """`passages`: there is no model, so the sources are the answer."""
    sources: list[Source]
    episode_id: str | None
    keyword_only: bool = False
    rejected: int = 0
    """Citations of what the model was not given, which were left out."""
    misquotes: list[str] = field(default_factory=list)
    """Words that the model quoted and no passage has."""
    unsupported: bool = False
    """Nothing that the model wrote could be traced to a passage, so the book's own words follow."""
    cut_off: bool = False
    progress: float = 0.0
    """How much of a chapter an unfinished explanation or outline has covered."""
    error: str | None = None
    applied: list[str] = field(default_factory=list)
    """The lessons that shaped it."""
    learned: dict[str, str] | None = None
    """The `id`, `text` and `status` of the lesson that this turn taught, or offered."""
    score: float | None = None
    marks: list[int] | None = None
    """The offset in `answer` of each citation. Any other "[2]" is prose. None in the oldest stored
    answers, where each that is outside code is a citation."""
    unverified: list[str] = field(default_factory=list)
    """Chapters, pages and addresses that the model named, and that it was not given."""
    skipped: list[int] = field(default_factory=list)
    """The numbers of the sources that an explanation or outline has left out."""
    chapter_id: str | None = None
    """The chapter that it was asked about, if one was chosen."""
    elsewhere: bool = False
    """That chapter had no answer, so the whole book was searched."""
    interrupted: bool = False
    """It is `stopped` because its server was."""
    attempts: list["Turn"] = field(default_factory=list)
    """The answers that a retry replaced, the oldest first. Each has an id that takes feedback."""


class BookConversations(Conversations):
    _turns_of: Callable[[Layout, str], Turns]

    def _open(self, book: OpenBook) -> None:  # type: ignore[override]
        self.stored, self._book = self._turns_of(_LAYOUT, book.scope), book
        super()._open(self.stored)

    def turns(self, conversation_id: str) -> list[Turn]:
        return self.loaded(self.stored.of(self.get(conversation_id).id))

    def turn(self, turn_id: str) -> Turn:
        return self.loaded([self.stored.get(turn_id)])[0]

    def stop(self, turn_id: str) -> Turn:
        self.stored.stop(turn_id)
        return self.turn(turn_id)

    def note(self, turn: Turn) -> Turn:
        """Stores its `score` and what it has `learned`."""
        said = {"score": turn.score, "learned": _by_id(turn.learned)}
        with self._db.write(self._name):
            self.stored.rows.update(turn.id, details=self.stored.get(turn.id).details | said)
        return self.turn(turn.id)

    def loaded(self, rows: Sequence[AnyRow]) -> list[Turn]:
        attempts = self.stored.attempts(rows)
        every = [*rows, *(one for theirs in attempts.values() for one in theirs)]
        known = self._book.passages.with_ids([one[1] for row in every for one in row.sources])
        return [
            self._turn(row, known, [self._turn(one, known, []) for one in attempts[row.id]])
            for row in rows
        ]

    def _turn(self, row: AnyRow, known: dict[str, Passage], attempts: list[Turn]) -> Turn:
        """Lessons are read from where they live, so that an erased one leaves no words here."""
        status = status_of(row)
        episode = self._episode_store.find(episode_of(row) or "") if status != ANSWERING else None
        applied = self._lessons.rows(episode.recalled["lessons"]) if episode else []
        learned = [one for one in self._lessons.rows(_taught(row)) if one.status != "retired"]
        lessons = {
            "applied": [one.text for one in applied],
            "learned": next(
                ({"id": one.id, "text": one.text, "status": one.status} for one in learned), None
            ),
        }
        return Turn(
            row.id,
            row.conversation_id,
            row.mode,
            row.question,
            row.answer,
            "stopped" if status == "interrupted" else row.status,
            [Source(n, key, place, cited, known.get(key)) for n, key, place, cited in row.sources],
            episode_of(row),
            # The oldest rows have their error among the details.
            **{"error": row.error} | row.details | lessons,
            interrupted=status == "interrupted",
            attempts=attempts,
        )


def columns(turn: Turn) -> dict[str, Any]:
    """What a row stores of an answer as it grows."""
    apart = {*book_turns.c.keys(), "applied", "interrupted", "attempts"}
    details = {name: value for name, value in vars(turn).items() if name not in apart}
    return {
        "answer": turn.answer,
        "sources": [[one.number, one.passage_id, one.chapter, one.cited] for one in turn.sources],
        "details": details | {"learned": _by_id(turn.learned)},
    }


def _by_id(learned: dict[str, str] | None) -> dict[str, str] | None:
    return learned and {"id": learned["id"]}
