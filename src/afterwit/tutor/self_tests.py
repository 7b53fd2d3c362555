"""Self-tests on a chapter. A missed question becomes a review card, scheduled with FSRS."""

import time
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from itertools import pairwise
from typing import Any, Literal

from fsrs import Card, Rating, Scheduler

from afterwit import inputs
from afterwit.errors import InputError, ModelError, ModelUnavailableError, NotFoundError
from afterwit.learning.interface.services import Service, Usage, owned_rows
from afterwit.models.chat import ChatModel
from afterwit.store.database import AnyRow
from afterwit.store.ids import new_id
from afterwit.store.rows import moment
from afterwit.store.tables.tutor import book_questions as table
from afterwit.tutor.book import OpenBook
from afterwit.tutor.grading import SCORES, Grade, Grader, Verdict, grade
from afterwit.tutor.grading.outcomes import (
    WITH_HELP,
    as_card,
    closed,
    grading_of,
    is_to_judge,
    was_helped,
)
from afterwit.tutor.passages import Passage
from afterwit.tutor.questions import Gaps, Written, key_of, written_by

Recall = Literal["again", "hard", "good", "easy"]
RATINGS: dict[Recall, Rating] = dict(zip(("again", "hard", "good", "easy"), Rating, strict=True))
MAX_QUESTIONS = 20
MAX_RESPONSE_CHARACTERS = 2000

_PURPOSE = "self-test"
_SAMPLE = 300
# Whole days only, so that what is due today can be finished today.
_SCHEDULER = Scheduler(learning_steps=(), relearning_steps=(), enable_fuzzing=False)


@dataclass(frozen=True)
class Question:
    id: str
    test_id: str
    chapter_id: str
    chapter: str
    question: str
    cloze: bool
    """A sentence of the book with a gap."""
    tries: int
    response: str | None
    hint: str | None
    """Once it was asked for, or after a miss."""
    score: float | None
    """None while it is open: so are the fields below. 0.5 is partly right, or right with help."""
    answer: str | None
    feedback: str | None
    """An open question has it after a response that was partly right."""
    passage: Passage | None
    """None too where the book no longer has it."""
    due_at: datetime | None
    """For a review card."""
    intervals: dict[Recall, int] | None
    """For a review card: the days until it would be due again."""
    verdict: Verdict | None
    graded_by: Grader | None
    with_hint: bool
    """The response came after the hint."""
    to_judge: bool
    """The student is shown the answer and its passage, to say whether the response was right."""


class SelfTests(Service):
    _usage: Usage
    _rows = owned_rows(table, "question")

    def _open(self, book: OpenBook, model: ChatModel | None) -> None:
        self._book = book
        self._in_book = table.c.scope == book.scope
        can_judge = model is not None and model.traits.can.judge
        self._model = self._usage.chat(_PURPOSE, model) if can_judge else None

    def start(self, chapter: str | int, count: int = 5) -> list[Question]:
        """Questions from all through the chapter, new ones where it has any left."""
        if not isinstance(count, int) or not 1 <= count <= MAX_QUESTIONS:
            raise InputError(f"A self-test has from 1 to {MAX_QUESTIONS} questions.")
        chosen = self._book.chapter(chapter)
        passages = self._book.passages.between(
            chosen.first_passage, chosen.first_passage + chosen.passages
        )
        passages = [one for one in passages if set(one.unread) <= {"figure"}]
        asked = self._rows.newest(self._in_book, table.c.chapter_id == chosen.id)
        written = self._write(passages, count, asked) or self._write(passages, count, [])
        if not written:
            raise InputError(
                f"{chosen.title} has too little prose for a self-test. Choose another."
            )
        shared = {"scope": self._book.scope, "test_id": new_id(), "chapter_id": chosen.id}
        with self._db.write(self._name):
            for passage, one in written:
                source = {"passage": passage.id, "chapter": passage.chapter}
                self._rows.add(**shared, **one._asdict(), source=source, hinted=False, tries=0)
        return self.test(shared["test_id"])

    def test(self, test_id: str) -> list[Question]:
        rows = self._rows.newest(
            self._in_book, table.c.test_id == inputs.name(test_id, "test's id")
        )
        if not rows:
            raise NotFoundError(f"There is no such self-test on {self._book.title}.")
        return self._shown(rows[::-1])

    def unfinished(self) -> list[Question]:
        """The latest test, if it has an open question."""
        latest = self._rows.newest(self._in_book, limit=1)
        questions = self.test(latest[0].test_id) if latest else []
        return questions if any(one.score is None for one in questions) else []

    def hint(self, question_id: str) -> Question:
        self._rows.update_where(
            table.c.id == self._row(question_id).id, table.c.score.is_(None), hinted=True
        )
        return self._get(question_id)

    def answer(self, question_id: str, response: str) -> Question:
        """A miss earns the hint and another try; a miss with the hint shows the answer. An empty
        response is "I don't know". One that is neither plainly right nor plainly wrong goes to a
        capable model, or else waits for `judge`."""
        row = self._row(question_id)
        response = inputs.text(response, "answer", MAX_RESPONSE_CHARACTERS, empty=True).strip()
        if row.score is not None:
            return self._get(row.id)
        passage = self._passages([row]).get(row.source["passage"])
        written = Written(row.question, row.answer, row.hint, row.cloze)
        got, helped = (
            grade(self._model, written, response, passage),
            row.hinted or is_to_judge(row),
        )
        values: dict[str, Any] = {"tries": row.tries + 1, "response": response}
        was_partly = bool(row.grading) and row.grading["verdict"] == "partly"
        if row.response and (not response or (was_partly and got.verdict == "wrong")):
            # The earlier response stands, with what it earned.
            got = Grade("partly", row.grading["by"], row.feedback) if was_partly else got
            values |= closed(row, got, was_helped(row)) | {"response": row.response}
        elif got.verdict is None and not is_to_judge(row):
            values["grading"] = grading_of(got, helped)
        elif got.verdict == "right" or helped:
            values |= closed(row, got._replace(verdict=got.verdict or "wrong"), helped)
        else:
            values |= {"hinted": True, "grading": grading_of(got, helped), **as_card(row)}
            values["feedback"] = got.feedback if got.verdict == "partly" else None
        self._rows.update_where(table.c.id == row.id, table.c.tries == row.tries, **values)
        return self._get(row.id)

    def dispute(self, question_id: str) -> Question:
        """Set the grade aside, and show the answer for the student to `judge` by."""
        with self._db.write(self._name):
            row = self._answered(question_id)
            grading = grading_of(Grade(None, "student"), was_helped(row))
            self._rows.update(row.id, score=None, feedback=None, grading=grading)
        return self._get(row.id)

    def judge(self, question_id: str, verdict: Verdict) -> Question:
        """The student's own verdict on their response, which replaces any other."""
        got = Grade(inputs.one_of(verdict, SCORES, "verdict"), "student")
        with self._db.write(self._name):
            row = self._answered(question_id)
            self._rows.update(row.id, **closed(row, got, was_helped(row)))
        return self._get(row.id)

    def due(self, until: datetime) -> list[Question]:
        rows = self._rows.newest(self._in_book, table.c.due_at <= until.timestamp())
        return self._shown(sorted(rows, key=lambda row: (row.due_at, row.id)), reveal=True)

    def review(self, question_id: str, recalled: Recall, at: datetime | None = None) -> Question:
        with self._db.write(self._name):
            row = self._row(question_id)
            rating = RATINGS[inputs.one_of(recalled, RATINGS, "rating")]
            if row.card is None:
                raise InputError("That question was not missed, so it is no review card.")
            card = _reviewed(row, rating, at or moment(time.time()))
            score = {Rating.Again: 0.0, Rating.Hard: WITH_HELP}.get(rating, 1.0)
            self._rows.update(row.id, card=card.to_dict(), due_at=card.due.timestamp(), score=score)
        return self._get(row.id)

    def mastery(self) -> dict[str, tuple[float, int]]:
        """By chapter: the mean of its questions' last scores, and their number. A card's score
        fades as FSRS expects the memory to."""
        scores: dict[str, list[float]] = {}
        rows = self._rows.newest(self._in_book, table.c.tries > 0)
        known = self._passages(rows)
        for row in rows:
            if row.score is None and is_to_judge(row):
                continue
            score = row.score or 0.0
            if row.card and row.card["last_review"]:
                score *= _SCHEDULER.get_card_retrievability(Card.from_dict(row.card))
            passage = known.get(row.source["passage"])
            scores.setdefault(passage.chapter_id if passage else row.chapter_id, []).append(score)
        return {key: (sum(own) / len(own), len(own)) for key, own in scores.items()}

    def tried(self) -> list[Question]:
        return self._shown(self._rows.newest(self._in_book, table.c.tries > 0), reveal=True)

    def left_behind(self) -> list[str]:
        """The titles of chapters that were tested, and that a new edition has dropped."""
        gone = table.c.chapter_id.not_in([one.id for one in self._book.contents])
        rows = self._rows.newest(self._in_book, table.c.tries > 0, gone)
        known = self._passages(rows)
        return sorted({row.source["chapter"] for row in rows if row.source["passage"] not in known})

    def _write(
        self, passages: Sequence[Passage], count: int, asked: Sequence[AnyRow]
    ) -> list[tuple[Passage, Written]]:
        if not passages:
            return []
        total = sum(one.passages for one in self._book.contents)
        gaps = Gaps(passages, self._book.passages.at(range(0, total, total // _SAMPLE + 1)))
        used = {row.question for row in asked}
        seen = {row.source["passage"] for row in asked}
        edges = [len(passages) * place // count for place in range(count + 1)]
        written: list[tuple[Passage, Written]] = []
        for start, stop in pairwise(edges):
            stretch = passages[start : max(stop, start + 1)]
            options = [(best, one) for one in stretch if (best := gaps.best(one, used))]
            options.sort(key=lambda pair: (pair[1].id in seen, -pair[0][0]))
            passage = options[0][1] if options else max(stretch, key=lambda one: len(one.text))
            question = self._by_model(passage)
            if question is None or question.question in used:
                question = options[0][0][1] if options else None
            if question is not None:
                written.append((passage, question))
                used |= {question.question, key_of(question)}
                seen.add(passage.id)
        return written

    def _by_model(self, passage: Passage) -> Written | None:
        """An unusable reply costs the student only a plainer question."""
        if self._model is None:
            return None
        try:
            return written_by(self._model, passage)
        except ModelUnavailableError:
            raise
        except ModelError:
            return None

    def _row(self, question_id: str) -> AnyRow:
        if (row := self._rows.get(question_id)).scope != self._book.scope:
            raise NotFoundError(f"That question is not about {self._book.title}.")
        return row

    def _answered(self, question_id: str) -> AnyRow:
        if not (row := self._row(question_id)).response:
            raise InputError("That question has no answer of yours to judge.")
        if row.card and row.card["last_review"]:
            raise InputError("That question was reviewed as a card since, so its grade is past.")
        return row

    def _get(self, question_id: str) -> Question:
        return self._shown([self._row(question_id)])[0]

    def _passages(self, rows: Sequence[AnyRow]) -> dict[str, Passage]:
        return self._book.passages.with_ids([row.source["passage"] for row in rows])

    def _shown(self, rows: Sequence[AnyRow], *, reveal: bool = False) -> list[Question]:
        known = self._passages(rows)
        return [
            _question(row, known, reveal or row.score is not None or is_to_judge(row))
            for row in rows
        ]


def _reviewed(row: AnyRow, rating: Rating, at: datetime) -> Card:
    return _SCHEDULER.review_card(Card.from_dict(row.card), rating, at)[0]


def _question(row: AnyRow, known: dict[str, Passage], revealed: bool) -> Question:
    now, intervals = moment(time.time()), None
    if row.card:
        intervals = {
            name: (_reviewed(row, one, now).due - now).days for name, one in RATINGS.items()
        }
    passage = known.get(row.source["passage"])
    return Question(
        id=row.id,
        test_id=row.test_id,
        chapter_id=passage.chapter_id if passage else row.chapter_id,
        chapter=passage.chapter if passage else row.source["chapter"],
        question=row.question,
        cloze=row.cloze,
        tries=row.tries,
        response=row.response,
        hint=row.hint if row.hinted else None,
        score=row.score,
        answer=row.answer if revealed else None,
        feedback=row.feedback,
        passage=passage if revealed else None,
        due_at=row.due_at and moment(row.due_at),
        intervals=intervals,
        verdict=(row.grading or {}).get("verdict"),
        graded_by=(row.grading or {}).get("by"),
        with_hint=was_helped(row),
        to_judge=is_to_judge(row),
    )
