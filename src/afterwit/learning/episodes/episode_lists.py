"""Lists and counts of episodes and conversations, for a person to browse and to grade."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from itertools import count, islice
from typing import Any, NamedTuple

from sqlalchemy import Select, Text, cast, func, select

from afterwit.learning.episodes.grades import CHOSEN, IMPORTED, SELF_RATED, Source
from afterwit.learning.episodes.metadata import Metadata, having
from afterwit.learning.episodes.tool_uses import ToolUses
from afterwit.learning.service import Service
from afterwit.store.among import among
from afterwit.store.database import AnyRow
from afterwit.store.rows import Condition
from afterwit.store.tables.learning import AWAITS_A_GRADE, episodes

_STORED_AS = {
    "person": ("person", CHOSEN),
    "check": ("check", IMPORTED),
    "model": ("model", SELF_RATED),
}
_IS_UNGRADED = episodes.c.score.is_(None) | (episodes.c.score_source == SELF_RATED)
_NEWEST_FIRST = episodes.c.created_at.desc(), episodes.c.id.desc()
# As an expression it cannot use the index of kinds, which would have every whole row read.
_KIND = episodes.c.kind.concat("")
_SHOWN_CHARACTERS = 200
_PAGE = 500
_PLACE = episodes.c["id", "scope", "conversation"]
_SEARCHED_RUNS = 10_000
_later = episodes.alias("later")
_IS_LAST = episodes.c.conversation.is_(None) | ~(
    select(_later.c.id)
    .where(
        _later.c.space == episodes.c.space,
        _later.c.conversation == episodes.c.conversation,
        _later.c.id > episodes.c.id,
        _later.c.scope.is_not_distinct_from(episodes.c.scope),
        _later.c.output.is_not(None) | _later.c.trace.is_not(None),
    )
    .exists()
)
"""The grade of a conversation's last turn counts for all of it."""


@dataclass(frozen=True)
class EpisodeFilter:
    kind: str | None = None
    scope: str | None = None
    min_score: float | None = None
    max_score: float | None = None
    ungraded: bool = False
    """No one has graded it, except perhaps the model that answered."""
    source: Source | None = None
    """Of the grade that counts."""
    since: datetime | None = None
    until: datetime | None = None
    metadata: Metadata | None = None
    tool: str | None = None
    failed: bool = False
    """A call failed: one of the `tool`, if that is named."""


@dataclass(frozen=True)
class Imported:
    kind: str
    graded: int
    failed: int
    score: float


class Ungraded(NamedTuple):
    id: str
    scope: str | None
    is_last: bool


class Failure(NamedTuple):
    id: str
    task: str
    trace: Any
    output: str | None
    correction: str | None
    feedback: list[dict[str, Any]]


class EpisodeLists(Service):
    """It only reads: `EpisodeStore` writes the table."""

    _tool_uses: ToolUses

    def ids(self, wanted: EpisodeFilter) -> list[str]:
        """The newest first, by their own time: an upload may be older than its id."""
        listed = self._listed(wanted, episodes.c.id).order_by(*_NEWEST_FIRST)
        return [row[0] for row in self._db.rows(listed)]

    def conversations(self, wanted: EpisodeFilter, limit: int, offset: int) -> list[str]:
        """Each by its newest episode that passes the filter."""
        listed = self._listed(wanted, *_PLACE).order_by(*_NEWEST_FIRST)

        def rows() -> Iterator[AnyRow]:
            for start in count(0, size := max(limit + offset, _PAGE)):
                yield from (page := self._db.rows(listed.limit(size).offset(start)))
                if len(page) < size:
                    return

        return list(islice(_one_of_each(rows()), offset, offset + limit))

    def among(self, ids: Sequence[str], wanted: EpisodeFilter, *, once: bool = False) -> list[str]:
        """Those that pass the filter, in the same order; with `once`, one of each conversation."""
        passing = self._listed(wanted, *_PLACE).where(among(episodes.c.id, ids))
        kept = {row.id: row for row in self._db.rows(passing)}
        rows = [kept[one] for one in ids if one in kept]
        return list(_one_of_each(rows)) if once else [row.id for row in rows]

    def with_words(self, text: str, wanted: EpisodeFilter, limit: int) -> list[str]:
        """Among the latest, those whose trace holds this very text, or with no answer their task.
        The index knows neither."""
        # How a quote or a line break is escaped depends on how deep in JSON it lies.
        pieces = [re.sub("[%_/]", r"/\g<0>", one) for one in re.split(r'["\\\n\t]+', text)]
        pattern = f"%{'%'.join(pieces)}%"
        holds = cast(episodes.c.trace, Text).ilike(pattern, escape="/") | (
            episodes.c.output.is_(None) & episodes.c.task.ilike(pattern, escape="/")
        )
        latest = self._listed(wanted, episodes.c.id).order_by(*_NEWEST_FIRST).limit(_SEARCHED_RUNS)
        recent = episodes.c.space == self._name, episodes.c.id.in_(latest.correlate(None))
        found = select(episodes.c.id).where(*recent, holds).order_by(episodes.c.id.desc())
        return [row[0] for row in self._db.rows(found.limit(limit))]

    def ungraded(self, kind: str, limit: int) -> list[Ungraded]:
        """The newest first."""
        waiting = self._waiting(episodes.c.id, episodes.c.scope, _IS_LAST)
        newest = waiting.where(episodes.c.kind == kind).order_by(*_NEWEST_FIRST)
        return list(map(Ungraded._make, self._db.rows(newest.limit(limit))))

    def count_grades(self) -> tuple[int, int]:
        """All of them, and those that the queue chose, which count for no figure."""
        chosen = func.count().filter(episodes.c.score_source == CHOSEN)
        [row] = self._db.rows(self._listed(EpisodeFilter(), func.count(episodes.c.score), chosen))
        return row[0], row[1]

    def imported(self, kind: str | None) -> list[Imported]:
        """The grades of episodes from logs."""
        score = episodes.c.score
        failed = func.count().filter(score < self._settings.failure_score)
        sums = self._listed(
            EpisodeFilter(kind), _KIND.label("of"), func.count(), failed, func.avg(score)
        )
        rows = self._db.rows(sums.where(episodes.c.score_source == IMPORTED).group_by("of"))
        return [Imported(*row) for row in sorted(map(tuple, rows))]

    def tasks(self, ids: Sequence[str], characters: int) -> dict[str, str]:
        """The start of each one's task."""
        starts = select(episodes.c.id, func.substr(episodes.c.task, 1, characters))
        theirs = starts.where(episodes.c.space == self._name, among(episodes.c.id, ids))
        return {row[0]: row[1] for row in self._db.rows(theirs)}

    def ungraded_by_kind(self) -> dict[str, int]:
        """The kind with the newest such episode first."""
        counted = (
            self._waiting(episodes.c.kind, func.count()).where(_IS_LAST).group_by(episodes.c.kind)
        )
        rows = self._db.rows(counted.order_by(func.max(episodes.c.created_at).desc()))
        return {row[0]: row[1] for row in rows}

    def outputs(self, kind: str, limit: int) -> list[str]:
        """The starts of the newest."""
        start = func.substr(episodes.c.output, 1, _SHOWN_CHARACTERS)
        newest = self._of_kind(kind, start).where(episodes.c.output.is_not(None))
        return [row[0] for row in self._db.rows(newest.limit(limit))]

    def failures(self, kind: str, among_latest: int) -> list[Failure]:
        """The newest first, without those that the grading queue chose."""
        latest = self._of_kind(kind, episodes.c.id)
        failed = select(*episodes.c[Failure._fields]).where(
            episodes.c.space == self._name,
            episodes.c.id.in_(latest.where(~_IS_UNGRADED).limit(among_latest).correlate(None)),
            episodes.c.score < self._settings.failure_score,
            episodes.c.score_source != CHOSEN,
        )
        return list(map(Failure._make, self._db.rows(failed.order_by(episodes.c.id.desc()))))

    def _waiting(self, *columns: Any) -> Select[*tuple[Any, ...]]:
        return select(*columns).where(episodes.c.space == self._name, AWAITS_A_GRADE)

    def _of_kind(self, kind: str, column: Any) -> Select[*tuple[Any, ...]]:
        """The newest first, at a cost that other kinds do not add to."""
        ours = episodes.c.space == self._name, episodes.c.kind == kind
        return select(column).where(*ours).order_by(episodes.c.id.desc())

    def _listed(self, wanted: EpisodeFilter, *columns: Any) -> Select[*tuple[Any, ...]]:
        conditions = [*_conditions(wanted), *having(self._name, wanted.metadata)]
        if wanted.tool is not None or wanted.failed:
            conditions.append(self._tool_uses.having(wanted.tool, failed=wanted.failed))
        return select(*columns).where(episodes.c.space == self._name, *conditions)


def _one_of_each(rows: Iterable[AnyRow]) -> Iterator[str]:
    seen = set()
    for row in rows:
        if (key := (row.scope, row.conversation or row.id)) not in seen:
            seen.add(key)
            yield row.id


def _conditions(wanted: EpisodeFilter) -> list[Condition]:
    score, at = episodes.c.score, episodes.c.created_at
    conditions: list[Condition | None] = [
        None if wanted.kind is None else _KIND.in_([wanted.kind]),
        None if wanted.scope is None else episodes.c.scope == wanted.scope,
        None if wanted.min_score is None else score >= wanted.min_score,
        None if wanted.max_score is None else score <= wanted.max_score,
        _IS_UNGRADED & _IS_LAST if wanted.ungraded else None,
        None if wanted.source is None else _graded_by(wanted.source),
        None if wanted.since is None else at >= _seconds(wanted.since),
        None if wanted.until is None else at < _seconds(wanted.until),
    ]
    return [condition for condition in conditions if condition is not None]


def _graded_by(source: Source) -> Condition:
    # Feedback is stored in order of rank.
    in_a_log: Condition = episodes.c.feedback[0]["source"].as_string() == source
    stored: Condition = episodes.c.score_source.in_(_STORED_AS[source])
    return stored | ((episodes.c.score_source == IMPORTED) & in_a_log)


def _seconds(at: datetime) -> float:
    return (at if at.tzinfo else at.replace(tzinfo=UTC)).timestamp()
