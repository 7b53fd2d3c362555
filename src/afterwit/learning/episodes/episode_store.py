"""The table of episodes. `episodes` shows its rows together with what they recalled."""

import time
from collections import Counter
from collections.abc import Callable, Collection, Iterator, Sequence
from functools import partial
from itertools import count
from typing import Any, Literal, NamedTuple, TypeVar
from zlib import crc32

from sqlalchemy import Text, bindparam, cast, func, select

from afterwit import inputs
from afterwit.learning.episodes.grades import CHOSEN, IMPORTED, SELF_RATED
from afterwit.learning.episodes.layout import messages_for
from afterwit.learning.episodes.metadata import Metadata, having
from afterwit.learning.episodes.quotes import QuoteLists, Stretch
from afterwit.learning.episodes.rows import OBJECTION_COLLECTION, EpisodeRow
from afterwit.learning.episodes.tallies import ScoreRun, Sums, Tallies
from afterwit.learning.service import Service, owned
from afterwit.models.chat import Message
from afterwit.store.among import among
from afterwit.store.rows import Condition, batches, ids_in, matching
from afterwit.store.tables.learning import SAVED_A_CALL, episodes

COLLECTION = "episodes"

# Statistics look this many times further back than they need, and no further, past ungraded rows.
_LOOK_BACK = 10
_RECENT_CALLS, _LEAST_GRADES = 300, 20
_SAME_TASKS = 50
_TALLIED_EVERY = 200
_STRETCH = 100
# Episodes from an import or an older release are caught up with at this pace.
_STRETCHES_AT_ONCE = 4
_COUNTS = (episodes.c.score_source != CHOSEN) & (episodes.c.score_source != IMPORTED)
"""It has a grade, and neither did the grading queue choose it, nor is it from a log."""
_IS_INDEPENDENT = _COUNTS & (episodes.c.score_source != SELF_RATED)
_IS_UNLISTED = episodes.c.quotes_listed.is_(None)
_GRADES = select(*episodes.c["id", "score", "score_source"]).where(
    episodes.c.space == bindparam("space"), _COUNTS
)
_GRADE_OF_EPISODE = _GRADES.where(episodes.c.id == bindparam("id"))
_GRADES_OF_CONVERSATION = _GRADES.where(
    episodes.c.conversation == bindparam("id"),
    episodes.c.scope.is_not_distinct_from(bindparam("scope")),
)
_AMONG = episodes.c.space == bindparam("space"), among(episodes.c.id, bindparam("ids"))
_TRACED = episodes.select().where(*_AMONG, episodes.c.trace.is_not(None))
_CONVERSATIONS = select(*episodes.c["id", "conversation"]).where(*_AMONG)
_NEWEST_OF_KIND = (
    select(episodes.c.id)
    .where(episodes.c.space == bindparam("space"), episodes.c.kind == bindparam("kind"))
    .order_by(episodes.c.id.desc())
    .limit(1)
)
_NEXT_KIND = select(func.min(episodes.c.kind)).where(
    episodes.c.space == bindparam("space"), episodes.c.kind > bindparam("kind")
)


class Grade(NamedTuple):
    episode_id: str
    score: float
    source: str


class Score(NamedTuple):
    kind: str
    created_at: float
    nearest: float
    score: float
    score_source: str
    control: bool


class GuessOutcome(NamedTuple):
    id: str
    guess: str
    reused: bool
    correction: str | None
    output: str | None
    guess_confidence: float
    guess_right: bool | None
    agreed: bool | None
    score: float | None
    score_source: str | None


class Savings(NamedTuple):
    calls: int
    graded: int
    """Of the latest."""
    right: int


Part = TypeVar("Part", Score, GuessOutcome)


class EpisodeStore(Service):
    _tallies: Tallies
    _quote_lists: QuoteLists
    _rows = owned(episodes, EpisodeRow, "episode")

    def _open(self) -> None:
        self._untallied = Counter[str]()
        self._added = count()

    def get(self, episode_id: str) -> EpisodeRow:
        return self._rows.get(episode_id)

    def find(self, episode_id: str) -> EpisodeRow | None:
        return self._rows.find(episode_id)

    def many(self, ids: Sequence[str]) -> list[EpisodeRow]:
        return self._rows.many(ids)

    def missing(self, ids: Collection[str]) -> set[str]:
        return set(ids).difference(self._rows.column("id", id=ids))

    def with_request_key(self, ids: Sequence[str], key: str) -> list[str]:
        has_key = episodes.c.request[key].as_string().is_not(None)
        return self._rows.ids(among(episodes.c.id, ids), has_key)

    def traced(self, ids: Sequence[str]) -> list[EpisodeRow]:
        """Those of them that have a trace."""
        return self._rows.fetch(_TRACED, {"space": self._name, "ids": ids}) if ids else []

    def with_traces(self, kind: str | None, scope: str | None) -> Iterator[EpisodeRow]:
        """The newest first."""
        wanted = [*matching(episodes, kind=kind, scope=scope), episodes.c.trace.is_not(None)]
        page = self._rows.newest(*wanted, limit=_STRETCH)
        while page:
            yield from page
            page = self._rows.newest(*wanted, episodes.c.id < page[-1].id, limit=_STRETCH)

    def count(self) -> int:
        return self._rows.count()

    def add(self, **columns: Any) -> str:
        episode_id = self._rows.add(**_blank() | columns, task_checksum=_checksum(columns["task"]))
        if columns.get("score") is not None:
            self._tallies.drop_runs_of([episode_id])
        if next(self._added) % _STRETCH == 0:
            self._list_quotes()
        return episode_id

    def update(self, episode_id: str, /, **columns: Any) -> None:
        self._rows.update(episode_id, **columns)
        if "score" in columns:
            self._tallies.drop_runs_of([episode_id])

    def mark_curated(self, ids: Sequence[str]) -> None:
        self._rows.update_each(ids, uncurated=None)

    def mark_exported(self, ids: Sequence[str]) -> None:
        self._rows.update_each(ids, exported_at=time.time())

    def newest(
        self,
        *,
        kind: str | None = None,
        scope: str | None = None,
        conversation: str | None = None,
        answered: bool = False,
        metadata: Metadata | None = None,
        limit: int | None = 50,
        offset: int = 0,
    ) -> list[EpisodeRow]:
        conditions = matching(episodes, kind=kind, scope=scope, conversation=conversation)
        conditions += [episodes.c.output.is_not(None)] if answered else []
        conditions += having(self._name, metadata)
        return self._rows.newest(*conditions, limit=limit, offset=offset)

    def ids(
        self, *, kind: str | None = None, scope: str | None = None, conversation: str | None = None
    ) -> list[str]:
        return self._rows.ids(
            *matching(episodes, kind=kind, scope=scope, conversation=conversation)
        )

    def with_metadata(self, ids: Sequence[str], metadata: Metadata) -> list[str]:
        """Those of `ids` that have it, in the same order."""
        kept = set(self._rows.ids(among(episodes.c.id, ids), *having(self._name, metadata)))
        return [episode_id for episode_id in ids if episode_id in kept]

    def latest_turn(
        self, scope: str | None, conversation: str, before_id: str | None = None
    ) -> EpisodeRow | None:
        conditions = [episodes.c.conversation == conversation, _in_scope(scope)]
        conditions += [episodes.c.id < before_id] if before_id else []
        return next(iter(self._rows.newest(*conditions, limit=1)), None)

    def with_external_id(self, external_id: str, scope: str | None = None) -> list[EpisodeRow]:
        """The two newest episodes that were recorded under another system's id."""
        named = matching(episodes, external_id=inputs.name(external_id, "id"), scope=scope or None)
        return self._rows.many(self._rows.ids(*named)[-2:])

    def grades(self, episode_id: str, scope: str | None, conversation: str | None) -> list[Grade]:
        """Of the episode, or of its whole conversation."""
        statement = _GRADE_OF_EPISODE if conversation is None else _GRADES_OF_CONVERSATION
        wanted = {"space": self._name, "id": conversation or episode_id, "scope": scope}
        return [Grade(*row) for row in self._db.rows(statement, wanted)]

    def recent_scores(self, kind: str, limit: int) -> list[Score]:
        """Of the episodes that the agent answered itself."""
        return self._recent(kind, limit, Score, _IS_INDEPENDENT & ~episodes.c.reused)

    def guesses(
        self,
        kind: str,
        predictor: str,
        which: Literal["audited", "answered", "heard", "disputed"],
        limit: int,
    ) -> list[GuessOutcome]:
        """The newest first. A guess is heard where the agent answered, with no known answer."""
        answered = episodes.c.agreed.is_not(None)
        wanted = {
            "audited": episodes.c.guess_right.is_not(None),
            "answered": answered,
            "disputed": ~episodes.c.agreed & episodes.c.guess_right.is_(None),
            "heard": answered & ~episodes.c.reused,
        }
        return self._recent(
            kind, limit, GuessOutcome, wanted[which] & (episodes.c.predictor == predictor)
        )

    def newest_predictor(self, kind: str) -> str | None:
        newest = self._rows.select(episodes.c.predictor).where(episodes.c.kind == kind)
        rows = self._db.rows(newest.order_by(episodes.c.id.desc()).limit(_LOOK_BACK))
        return next((row.predictor for row in rows if row.predictor), None)

    def savings(self, kind: str) -> Savings:
        """Of the known answers that were used."""
        saved, right = (episodes.c.kind == kind, SAVED_A_CALL), episodes.c.guess_right
        if not (calls := self._db.scalar(self._rows.select(func.count()).where(*saved))):
            return Savings(0, 0, 0)
        latest = self._rows.select(right).where(*saved).order_by(episodes.c.id.desc())
        grades = [
            row[0] for row in self._db.rows(latest.limit(_RECENT_CALLS)) if row[0] is not None
        ]
        if len(grades) < _LEAST_GRADES:
            graded = latest.where(right.is_not(None)).limit(_LEAST_GRADES)
            grades = [row[0] for row in self._db.rows(graded)]
        return Savings(calls, len(grades), sum(grades))

    def conversations(self, ids: Sequence[str]) -> dict[str, str | None]:
        wanted = {"space": self._name, "ids": ids}
        return {row[0]: row[1] for row in self._db.rows(_CONVERSATIONS, wanted)} if ids else {}

    def runs(self, kind: str) -> list[ScoreRun]:
        """Every grade of a kind that counts, summed over runs of episodes, the oldest first."""
        return self._tallies.runs(kind, self.newest_id(kind), partial(self._single_runs, kind))

    def newest_id(self, kind: str) -> str:
        return str(self._db.scalar(_NEWEST_OF_KIND, {"space": self._name, "kind": kind}) or "")

    def keep_tallied(self, kind: str) -> None:
        """Call it with each grade: now and then it sums them, so that no reader must sum many."""
        self._untallied[kind] += 1
        if self._untallied[kind] >= _TALLIED_EVERY:
            del self._untallied[kind]
            self.runs(kind)

    def imported(self) -> None:
        """Announce rows that were copied into the table from an export."""
        self._tallies.drop_all()

    def graded(self, kind: str | None, scope: str | None, limit: int) -> Sequence[EpisodeRow]:
        conditions = matching(episodes, kind=kind, scope=scope)
        return self._rows.newest(*conditions, _IS_INDEPENDENT, limit=limit)

    def logged_runs(self, kind: str | None, scope: str | None, limit: int) -> Sequence[EpisodeRow]:
        """The graded ones with steps that came from logs."""
        logged = episodes.c.score_source == IMPORTED, episodes.c.trace.is_not(None)
        return self._rows.newest(*matching(episodes, kind=kind, scope=scope), *logged, limit=limit)

    def graded_with_task(self, task: str, kind: str, scope: str | None) -> Sequence[EpisodeRow]:
        # With `=`, SQLite would work out the length itself, and so miss the index.
        same = episodes.c.kind == kind, _in_scope(scope), episodes.c.task.between(task, task)
        wanted = *same, episodes.c.score.is_not(None), func.length(episodes.c.task) == len(task)
        ids = self._rows.ids(*wanted, episodes.c.task_checksum == _checksum(task))
        return self._rows.many(ids[-_SAME_TASKS:])

    def corrected(self, *, only_new: bool, or_scored: float | None = None) -> Iterator[EpisodeRow]:
        wanted: Condition = episodes.c.correction.is_not(None)
        conditions = [wanted if or_scored is None else wanted | (episodes.c.score >= or_scored)]
        conditions += [episodes.c.exported_at.is_(None)] if only_new else []
        for batch in batches(self._rows.ids(*conditions)):
            yield from self._rows.many(batch)

    def uncurated(self, kind: str, scope: str | None, limit: int) -> Sequence[EpisodeRow]:
        waiting = (episodes.c.uncurated.is_not(None), episodes.c.uncurated)
        same = (episodes.c.kind == kind, _in_scope(scope))
        return self._rows.newest(*waiting, *same, limit=limit)

    def kinds(self) -> dict[str, int]:
        """With the number of episodes of each."""
        statement = self._rows.select(episodes.c.kind, func.count()).group_by(episodes.c.kind)
        return dict(sorted((row[0], row[1]) for row in self._db.rows(statement)))

    def kind_names(self) -> list[str]:
        """The same without the numbers, at a cost that does not grow with them."""
        names = [""]
        while name := self._db.scalar(_NEXT_KIND, {"space": self._name, "kind": names[-1]}):
            names.append(name)
        return sorted(names[1:])

    def id_before_last(self, count: int) -> str:
        """The newest episode that at least `count` others follow, or ""."""
        newest = self._rows.select(episodes.c.id).order_by(episodes.c.id.desc())
        return str(self._db.scalar(newest.offset(count).limit(1)) or "")

    def erase_quotes_of(self, item_ids: Sequence[str]) -> None:
        """Drop the stored guidance of every episode that was shown one of these items."""
        stretches = map(_within, self._quote_lists.stretches_with(item_ids))
        for stretch in (_IS_UNLISTED, *stretches):
            shown = self._rows.mentioning("recalled", item_ids, stretch)
            self._rows.update_each(shown, guidance=None)

    def erase(self, rows: Sequence[EpisodeRow]) -> None:
        self._tallies.drop_runs_of([row.id for row in rows if row.score is not None])
        self._rows.delete([row.id for row in rows])

    def erase_base_prompts(self, prompt_ids: Sequence[str]) -> None:
        for row in self._rows.many(self._rows.mentioning("request", prompt_ids)):
            if row.request.get("prompt") in prompt_ids:
                self._rows.update(row.id, request=row.request | {"system": ""}, guidance=None)

    def prune(self, days: float, before_removal: Callable[[Sequence[str]], None]) -> int:
        """Remove old episodes, but not what they taught. One with a comment is that comment."""
        removed = 0
        for batch in batches(self._rows.ids(episodes.c.created_at < time.time() - days * 86_400)):
            with self._db.write(self._name):
                ids = [row.id for row in self._rows.many(batch) if not _has_comment(row)]
                before_removal(ids)
                self._tallies.drop_runs_of(ids)
                removed += self._rows.delete(ids)
                self._index.remove(COLLECTION, ids)
                self._index.remove(OBJECTION_COLLECTION, ids)
        if removed:
            self._quote_lists.drop_where(lambda stretch: not self._rows.count(_within(stretch)))
        return removed

    def _list_quotes(self) -> None:
        recalled = cast(episodes.c.recalled, Text).label("recalled")
        unlisted = self._rows.select(episodes.c.id, recalled).where(_IS_UNLISTED)
        oldest = unlisted.order_by(episodes.c.id).limit(_STRETCH * _STRETCHES_AT_ONCE)
        with self._db.write(self._name):
            for rows in batches(self._db.rows(oldest), _STRETCH):
                if len(rows) == _STRETCH:
                    quoted = (item for row in rows for item in ids_in(row.recalled))
                    self._quote_lists.add((rows[0].id, rows[-1].id), quoted)
                    self._rows.update_each([row.id for row in rows], quotes_listed=True)

    def _single_runs(self, kind: str, after_id: str, last_id: str) -> list[ScoreRun]:
        graded = self._rows.select(*episodes.c["id", "created_at", "score", "control"]).where(
            episodes.c.kind == kind, episodes.c.id > after_id, episodes.c.id <= last_id, _COUNTS
        )
        runs, nothing = [], Sums()
        for item, at, score, control, counts in self._db.rows(graded.add_columns(_IS_INDEPENDENT)):
            one = Sums(1, score, score * score)
            arms = (nothing, one) if control else (one, nothing)
            runs.append(ScoreRun("", item, at, *arms, *(arms if counts else (nothing, nothing))))
        return runs

    def _recent(self, kind: str, limit: int, record: type[Part], wanted: Condition) -> list[Part]:
        of_kind, newest_first = episodes.c.kind == kind, episodes.c.id.desc()
        ids = self._rows.select(episodes.c.id).where(of_kind).order_by(newest_first)
        with self._db.read():
            oldest = self._db.scalar(ids.offset(limit * _LOOK_BACK).limit(1)) or ""
            recent = self._rows.select(*episodes.c[record._fields]).where(
                of_kind, episodes.c.id > oldest, wanted
            )
            return list(
                map(record._make, self._db.rows(recent.order_by(newest_first).limit(limit)))
            )


def sent_messages(row: EpisodeRow, history: Sequence[Message]) -> list[Message]:
    """The prompt as it was sent, but redacted, and without guidance that has been erased."""
    guidance = row.guidance or {"text": "", "turns": []}
    return messages_for(
        row.task, row.request["system"], history, guidance["text"], guidance["turns"]
    )


def _blank() -> dict[str, Any]:
    """An episode that got no guidance and no feedback."""
    recalled: dict[str, list[str]] = {
        name: [] for name in ("lessons", "withheld", "examples", "facts", "comments")
    }
    flags = dict.fromkeys(("control", "untrusted", "reused"), False)
    return {"nearest": 0.0, "recalled": recalled, "feedback": [], "details": {}, **flags}


def _checksum(task: str) -> int:
    return crc32(task.encode(errors="replace")) & 0xFFF


def _within(stretch: Stretch) -> Condition:
    return episodes.c.id.between(*stretch)


def _in_scope(scope: str | None) -> Condition:
    return episodes.c.scope.is_not_distinct_from(scope)


def _has_comment(row: EpisodeRow) -> bool:
    return any(entry["source"] == "person" and entry["comments"] for entry in row.feedback)
