"""Sums of scores over runs of episodes, so that progress costs the same however many there are."""

from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

from sqlalchemy import bindparam, select

from afterwit.learning.service import Service, owned_rows
from afterwit.store.tables.learning import episodes
from afterwit.store.tables.tallies import tallies

_RUNS = 100
"""A kind has about this many."""

_DROP_RUN = tallies.delete().where(
    tallies.c.space == bindparam("_space"),
    tallies.c.kind
    == select(episodes.c.kind)
    .where(episodes.c.space == bindparam("_space"), episodes.c.id == bindparam("_id"))
    .scalar_subquery(),
    tallies.c.last_id >= bindparam("_id"),
    tallies.c.after_id < bindparam("_id"),
)


class Sums(NamedTuple):
    size: int = 0
    total: float = 0.0
    squares: float = 0.0

    @property
    def mean(self) -> float:
        return self.total / self.size


class ScoreRun(NamedTuple):
    """The grades of a kind's episodes after one id, up to another."""

    after_id: str
    last_id: str
    until: float
    learning: Sums
    """Outside the control share."""
    control: Sums
    independent_learning: Sums
    """The same two, without a model's ratings of itself."""
    independent_control: Sums

    @property
    def size(self) -> int:
        return self.learning.size + self.control.size


def added(sums: Iterable[Sums]) -> Sums:
    return Sums(*map(sum, zip(*sums, strict=True)))


class Tallies(Service):
    _rows = owned_rows(tallies)

    def runs(
        self, kind: str, newest_id: str, read: Callable[[str, str], Sequence[ScoreRun]]
    ) -> list[ScoreRun]:
        """The oldest first. `read(after_id, last_id)` gives a run for each grade in a gap."""
        kept = self._stored(kind)
        if not _gaps(kept, newest_id):
            return kept
        # No grade may change between reading it and storing its sum.
        with self._db.write(self._name, durable=False):
            kept = self._stored(kind)
            fresh = [run for gap in _gaps(kept, newest_id) for run in read(*gap)]
            runs = _joined(sorted(kept + fresh, key=lambda run: run.last_id), newest_id)
            self._store(kind, kept, runs)
        return runs

    def drop_runs_of(self, episode_ids: Sequence[str]) -> None:
        """Call it when their scores change, and before they are deleted."""
        if episode_ids:
            self._db.execute(_DROP_RUN, [{"_space": self._name, "_id": one} for one in episode_ids])

    def drop_all(self) -> None:
        self._rows.delete_having()

    def _stored(self, kind: str) -> list[ScoreRun]:
        rows = sorted(self._rows.having(kind=kind), key=lambda row: row.last_id)
        return [ScoreRun(r.after_id, r.last_id, r.until, *map(Sums._make, r.sums)) for r in rows]

    def _store(self, kind: str, before: Sequence[ScoreRun], after: Sequence[ScoreRun]) -> None:
        self._rows.delete_having(kind=kind, last_id=[run.last_id for run in {*before} - {*after}])
        self._rows.insert(
            dict(zip(ScoreRun._fields, run[:3], strict=False), kind=kind, sums=run[3:])
            for run in {*after} - {*before}
        )


def _gaps(runs: Sequence[ScoreRun], newest_id: str) -> list[tuple[str, str]]:
    starts, ends = ["", *(run.last_id for run in runs)], [*(r.after_id for r in runs), newest_id]
    return [(start, end) for start, end in zip(starts, ends, strict=True) if start < end]


def _joined(parts: Sequence[ScoreRun], newest_id: str) -> list[ScoreRun]:
    """Neighbours as runs of like size, which leave no gap."""
    most = max(sum(part.size for part in parts) * 3 // (2 * _RUNS), 1)
    groups: list[list[ScoreRun]] = []
    size = 0
    for part in parts:
        if not groups or (size and part.size and size + part.size > most):
            groups.append([])
            size = 0
        groups[-1].append(part)
        size += part.size
    if not groups:
        return [ScoreRun("", newest_id, 0.0, Sums(), Sums(), Sums(), Sums())]
    ends = [group[-1].last_id for group in groups]
    ends[-1] = max(ends[-1], newest_id)
    return [
        ScoreRun(start, end, max(part.until for part in group), *_sums_of(group))
        for start, end, group in zip(["", *ends], ends, groups, strict=False)
    ]


def _sums_of(group: Sequence[ScoreRun]) -> Iterable[Sums]:
    if len(group) == 1:
        return group[0][3:]
    return map(added, zip(*(part[3:] for part in group), strict=True))
