"""Searches in this process, catching up with the store by its sequence numbers."""

from collections import OrderedDict
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from sqlalchemy import bindparam, select

from afterwit import forks
from afterwit.store.database import Database
from afterwit.store.index.partition import Partition
from afterwit.store.index.search import Candidate, Packed, Query, State, Where
from afterwit.store.tables.shared import index_entries as entries

_CHANGES = select(
    *entries.c["item", "part", "removed", "kind", "scope", "section", "terms", "vector"]
).where(
    entries.c.space == bindparam("space"),
    entries.c.collection == bindparam("collection"),
    entries.c.sequence > bindparam("after"),
)
# Small batches stay in the processor's cache, and keep the peak of memory low.
_LOAD_ROWS = 500
_FEW_WRITES = 10
_MAX_HELD_ENTRIES = 500_000
_MAX_HELD_COLLECTIONS = 2000
_MAX_HELD_RECORDS = 20_000


@dataclass
class _Slot:
    lock: forks.Lock = field(default_factory=forks.Lock)
    partition: Partition = field(default_factory=lambda: Partition(""))


class InProcessSearcher:
    def __init__(self, db: Database) -> None:
        self._db = db
        self._slots: OrderedDict[tuple[str, str], _Slot] = OrderedDict()
        self._lock = forks.Lock()

    def candidates(
        self, space: str, state: State, collection: str, query: Query, where: Where, limit: int
    ) -> list[Candidate]:
        slot = self._slot(space, collection)
        # The connection first, then the lock: the same order as in a transaction.
        with self._db.read() as connection, slot.lock:
            if slot.partition.epoch != state.epoch or slot.partition.mostly_dead:
                slot.partition = Partition(state.epoch, state.width)
            partition = slot.partition
            if partition.sequence < state.sequence:
                self._db.after_rollback(partial(self.release, space, collection))
                wanted = {"space": space, "collection": collection, "after": partition.sequence}
                if not partition.sequence or state.sequence - partition.sequence > _FEW_WRITES:
                    for rows in connection.execute(_CHANGES, wanted).partitions(_LOAD_ROWS):
                        partition.apply(rows)
                elif rows := self._db.rows(_CHANGES, wanted):
                    partition.apply(rows)
                partition.sequence = state.sequence
            return partition.candidates(query, where, limit)

    def held_vectors(self, space: str, collection: str, items: Sequence[str]) -> Packed | None:
        slot = self._slot(space, collection)
        with slot.lock:
            return slot.partition.vectors(items)

    def held_records(self, space: str, collection: str, items: Sequence[str]) -> dict[str, Any]:
        slot = self._slot(space, collection)
        with slot.lock:
            records = slot.partition.records
            return {item: records[item] for item in items if item in records}

    def hold_records(
        self, space: str, collection: str, state: State, records: dict[str, Any]
    ) -> None:
        slot = self._slot(space, collection)
        with slot.lock:
            partition = slot.partition
            if len(partition.records) > _MAX_HELD_RECORDS:
                partition.records.clear()
            # Otherwise it may have taken in a change already that these do not show.
            if (partition.epoch, partition.sequence) == state[:2]:
                partition.records |= records

    def release(self, space: str, collection: str | None = None) -> None:
        with self._lock:
            for key in [key for key in self._slots if key[0] == space]:
                if collection in (None, key[1]):
                    del self._slots[key]

    def _slot(self, space: str, collection: str) -> _Slot:
        key = (space, collection)
        with self._lock:
            if key in self._slots:
                self._slots.move_to_end(key)
                return self._slots[key]
            held = sum(len(slot.partition) for slot in self._slots.values())
            while len(self._slots) > 8 and (
                held > _MAX_HELD_ENTRIES or len(self._slots) >= _MAX_HELD_COLLECTIONS
            ):
                held -= len(self._slots.popitem(last=False)[1].partition)
            return self._slots.setdefault(key, _Slot())
