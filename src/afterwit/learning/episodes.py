"""Episodes: one task each, with what was recalled, the prompt, the output and the feedback."""

import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime
from typing import TYPE_CHECKING, Any, NamedTuple

from sqlalchemy import bindparam, func, select

from afterwit.learning import inputs
from afterwit.learning.examples import Example
from afterwit.learning.facts import Fact
from afterwit.learning.grades import SELF_RATED, Feedback, correction_of, read_feedback
from afterwit.learning.guidance import context_for, messages_for
from afterwit.learning.lessons import Lesson
from afterwit.models.chat import Message
from afterwit.store.database import AnyRow
from afterwit.store.index.search import Where
from afterwit.store.rows import Condition, Rows, batches, matching, moment
from afterwit.store.tables.learning import episodes

if TYPE_CHECKING:
    from afterwit.learning.space import Space

COLLECTION = "episodes"

# Statistics look this many times further back than they need, and no further, past ungraded rows.
_LOOK_BACK = 10
_SAME_TASKS = 50
_IS_INDEPENDENT = episodes.c.score_source != SELF_RATED
_GRADES = select(*episodes.c["id", "score", "score_source"]).where(
    episodes.c.space == bindparam("space"), episodes.c.score.is_not(None)
)
_GRADE_OF_EPISODE = _GRADES.where(episodes.c.id == bindparam("id"))
_GRADES_OF_CONVERSATION = _GRADES.where(
    episodes.c.conversation == bindparam("id"),
    episodes.c.scope.is_not_distinct_from(bindparam("scope")),
)


@dataclass(frozen=True, kw_only=True)
class Episode:
    id: str
    task: str
    kind: str
    scope: str | None
    conversation: str | None
    created_at: datetime
    messages: list[Message] = field(repr=False)
    """The whole prompt, ready for a chat API."""
    context: str = field(repr=False)
    """The same guidance as one text, for a prompt that you build yourself."""
    lessons: list[Lesson] = field(repr=False)
    """Those applied."""
    withheld: list[Lesson] = field(repr=False)
    """Those left out by their coin."""
    examples: list[Example] = field(repr=False)
    comments: list[str] = field(repr=False)
    facts: list[Fact] = field(repr=False)
    control: bool = False
    """It got only pinned lessons, to measure what learning as a whole is worth."""
    best_guess: str | None = None
    """The vote of the nearest examples, however unsure. Only from `recall`."""
    known_answer: str | None = None
    """That vote, where such votes have met the `reuse` setting. Only from `recall`."""
    warnings: list[str] = field(default_factory=list)
    output: str | None = None
    score: float | None = None
    correction: str | None = None
    feedback: list[Feedback] = field(default_factory=list, repr=False)
    trace: Any = field(default=None, repr=False)
    details: dict[str, Any] = field(default_factory=dict, repr=False)
    """What a product keeps with the episode."""


class Grade(NamedTuple):
    episode_id: str
    score: float
    source: str


class Episodes:
    def __init__(self, space: "Space") -> None:
        self._space, self._db = space, space.db
        self.rows = Rows(space.db, space.name, episodes, "episode")

    def get(self, episode_id: str) -> Episode:
        return self.load([self.rows.get(episode_id)])[0]

    def many(self, ids: Sequence[str]) -> list[Episode]:
        return self.load(self.rows.many(ids))

    def newest(
        self,
        *,
        kind: str | None = None,
        scope: str | None = None,
        conversation: str | None = None,
        answered: bool = False,
        limit: int | None = 50,
        offset: int = 0,
    ) -> list[Episode]:
        conditions = matching(episodes, kind=kind, scope=scope, conversation=conversation)
        conditions += [episodes.c.output.is_not(None)] if answered else []
        return self.load(self.rows.newest(*conditions, limit=limit, offset=offset))

    def ids(
        self, *, kind: str | None = None, scope: str | None = None, conversation: str | None = None
    ) -> list[str]:
        return self.rows.ids(*matching(episodes, kind=kind, scope=scope, conversation=conversation))

    def with_external_id(self, external_id: str) -> str | None:
        """The id of the newest episode that was recorded under another system's id."""
        found = self.rows.ids(episodes.c.external_id == inputs.name(external_id, "id"))
        return found[-1] if found else None

    def search(
        self,
        text: str,
        *,
        kind: str | None = None,
        scopes: tuple[str | None, ...] | None = None,
        limit: int = 20,
    ) -> list[Episode]:
        """Episodes with an output, the most similar first. `scopes=None` searches them all."""
        query = self._space.embedding.query(inputs.text(text, "query"))
        where = Where(kinds=None if kind is None else (kind,), scopes=scopes)
        return self.many(
            [hit.item for hit in self._space.index.search(COLLECTION, query, where, limit)]
        )

    def load(self, rows: Sequence[AnyRow]) -> list[Episode]:
        """With their lessons, examples and facts as those are today."""
        space = self._space

        def recalled(*names: str) -> list[str]:
            return list({item for row in rows for name in names for item in row.recalled[name]})

        with self._db.read():
            known: dict[str, Any] = {
                item.id: item
                for items in (
                    space.lessons.many(recalled("lessons", "withheld")),
                    space.examples.many(recalled("examples")),
                    space.facts.many(recalled("facts")),
                )
                for item in items
            }
        return [_episode(row, known) for row in rows]

    def grades(self, episode_id: str, scope: str | None, conversation: str | None) -> list[Grade]:
        """Of the episode, or of its whole conversation."""
        statement = _GRADE_OF_EPISODE if conversation is None else _GRADES_OF_CONVERSATION
        wanted = {"space": self._space.name, "id": conversation or episode_id, "scope": scope}
        return [Grade(*row) for row in self._db.rows(statement, wanted)]

    def recent_scores(self, kind: str, limit: int) -> Sequence[AnyRow]:
        """Of the episodes that the agent answered itself."""
        columns = episodes.c["id", "created_at", "nearest", "score", "control"]
        return self._recent(kind, limit, columns, _IS_INDEPENDENT & ~episodes.c.reused)

    def audited_guesses(self, kind: str, limit: int) -> Sequence[AnyRow]:
        columns = episodes.c["guess_confidence", "guess_right"]
        return self._recent(kind, limit, columns, episodes.c.guess_right.is_not(None))

    def scores(self, kind: str | None = None) -> Sequence[AnyRow]:
        """Every grade, the oldest first."""
        columns = episodes.c["kind", "created_at", "score", "score_source", "control"]
        graded = self.rows.select(*columns).where(episodes.c.score.is_not(None))
        return self._db.rows(graded.where(*matching(episodes, kind=kind)).order_by(episodes.c.id))

    def graded(self, kind: str | None, scope: str | None, limit: int) -> Sequence[AnyRow]:
        conditions = matching(episodes, kind=kind, scope=scope)
        return self.rows.newest(*conditions, _IS_INDEPENDENT, limit=limit)

    def graded_with_task(self, task: str, kind: str, scope: str | None) -> Sequence[AnyRow]:
        same = episodes.c.kind == kind, _in_scope(scope), episodes.c.task == task
        return self.rows.newest(*same, episodes.c.score.is_not(None), limit=_SAME_TASKS)[::-1]

    def corrected(self, *, only_new: bool) -> Iterator[AnyRow]:
        conditions: list[Condition] = [episodes.c.correction.is_not(None)]
        conditions += [episodes.c.exported_at.is_(None)] if only_new else []
        for batch in batches(self.rows.ids(*conditions)):
            yield from self.rows.many(batch)

    def uncurated(self, kind: str, scope: str | None, limit: int) -> Sequence[AnyRow]:
        waiting = (episodes.c.uncurated.is_not(None), episodes.c.uncurated)
        same = (episodes.c.kind == kind, _in_scope(scope))
        return self.rows.newest(*waiting, *same, limit=limit)

    def kinds(self) -> dict[str, int]:
        """With the number of episodes of each."""
        statement = self.rows.select(episodes.c.kind, func.count()).group_by(episodes.c.kind)
        return dict(sorted((row[0], row[1]) for row in self._db.rows(statement)))

    def id_before_last(self, count: int) -> str:
        """The newest episode that at least `count` others follow, or ""."""
        newest = self.rows.select(episodes.c.id).order_by(episodes.c.id.desc())
        return str(self._db.scalar(newest.offset(count).limit(1)) or "")

    def erase_quotes_of(self, item_ids: Sequence[str]) -> None:
        """Drop the stored guidance of every episode that was shown one of these items."""
        self.rows.update_each(self.rows.mentioning("recalled", item_ids), guidance=None)

    def erase(self, rows: Sequence[AnyRow]) -> None:
        """Later turns of a conversation repeat these in their history, so that goes too."""
        self.rows.delete([row.id for row in rows])
        newest_first = sorted(rows, key=lambda row: row.id, reverse=True)
        first = {(row.scope, row.conversation): row.id for row in newest_first if row.conversation}
        for (scope, conversation), first_id in first.items():
            same = episodes.c.conversation == conversation, _in_scope(scope)
            for row in self.rows.newest(*same, episodes.c.id > first_id):
                self.rows.update(row.id, request=row.request | {"history": []}, guidance=None)

    def erase_base_prompts(self, prompt_ids: Sequence[str]) -> None:
        for row in self.rows.many(self.rows.mentioning("request", prompt_ids)):
            if row.request.get("prompt") in prompt_ids:
                self.rows.update(row.id, request=row.request | {"system": ""}, guidance=None)

    def prune(self, days: float) -> int:
        """Remove old episodes, but not what they taught. One with a comment is that comment."""
        removed = 0
        for batch in batches(self.rows.ids(episodes.c.created_at < time.time() - days * 86_400)):
            with self._db.write(self._space.name):
                ids = [row.id for row in self.rows.many(batch) if not _has_comment(row)]
                removed += self.rows.delete(ids)
                self._space.index.remove(COLLECTION, ids)
        return removed

    def _recent(self, kind: str, limit: int, columns: Any, wanted: Condition) -> Sequence[AnyRow]:
        of_kind, newest_first = episodes.c.kind == kind, episodes.c.id.desc()
        ids = self.rows.select(episodes.c.id).where(of_kind).order_by(newest_first)
        with self._db.read():
            oldest = self._db.scalar(ids.offset(limit * _LOOK_BACK).limit(1)) or ""
            recent = self.rows.select(*columns).where(of_kind, episodes.c.id > oldest, wanted)
            return self._db.rows(recent.order_by(newest_first).limit(limit))


def sent_messages(row: AnyRow) -> list[Message]:
    """The prompt as it was sent, but redacted, and without guidance that has been erased."""
    guidance = row.guidance or {"text": "", "turns": []}
    system, history = row.request["system"], row.request["history"]
    return messages_for(row.task, system, history, guidance["text"], guidance["turns"])


def with_outcome(episode: Episode, outcome: Any) -> Episode:
    """`outcome` is a row, or anything with its columns."""
    feedback = read_feedback(outcome.feedback)
    return replace(
        episode,
        output=outcome.output,
        score=outcome.score,
        correction=correction_of(feedback),
        feedback=feedback,
        trace=outcome.trace,
        details=outcome.details,
    )


def _in_scope(scope: str | None) -> Condition:
    return episodes.c.scope.is_not_distinct_from(scope)


def _has_comment(row: AnyRow) -> bool:
    return any(entry["source"] == "person" and entry["comments"] for entry in row.feedback)


def _episode(row: AnyRow, known: dict[str, Any]) -> Episode:
    recalled = {
        name: [known[item] for item in row.recalled[name] if item in known]
        for name in ("lessons", "withheld", "examples", "facts")
    }
    guidance = row.guidance or {"text": "", "turns": [], "comments": []}
    episode = Episode(
        id=row.id,
        task=row.task,
        kind=row.kind,
        scope=row.scope,
        conversation=row.conversation,
        created_at=moment(row.created_at),
        messages=sent_messages(row),
        context=context_for(guidance["text"], guidance["turns"]),
        lessons=recalled["lessons"],
        withheld=recalled["withheld"],
        examples=recalled["examples"],
        comments=guidance["comments"],
        facts=recalled["facts"],
        control=row.control,
    )
    return with_outcome(episode, row)
