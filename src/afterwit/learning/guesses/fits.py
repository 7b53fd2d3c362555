"""Keeps what was fitted on each kind's examples, and fits again in a job as they grow.

A scope's examples go only into a fit of its own, which it gets once they matter."""

import time
import zlib
from collections import OrderedDict
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from sqlalchemy import bindparam, select

from afterwit import forks
from afterwit.learning.guesses.slots import Slots, TaskAndOutput, fit
from afterwit.learning.guesses.templates import can_be_templated
from afterwit.learning.guidance.examples.records import Example
from afterwit.learning.guidance.examples.table import Examples
from afterwit.learning.service import Service, owned_rows
from afterwit.store.ids import digest, new_id
from afterwit.store.jobs import Lease
from afterwit.store.tables.learning import fits
from afterwit.text.values import may_hold_values

MAX_EXAMPLES = 10_000
_MAX_CHARACTERS = 1_000_000
_GROWTH = 0.1
_GROWTH_WITH_NO_TEMPLATES = 0.5
_LONGEST_WAIT = 500
_FEW = 20
_HELD = 8

_HEADS = select(*fits.c["id", "created_at", "version", "size"]).where(
    fits.c.space == bindparam("space"),
    (fits.c.id == bindparam("own")) | (fits.c.id == bindparam("general")),
    fits.c.version.is_not(None),
)


class _Head(NamedTuple):
    id: str
    created_at: float
    version: str
    size: int
    """The number of examples that there were."""


class Fits(Service):
    _examples: Examples
    _rows = owned_rows(fits, "fit")

    def _open(self) -> None:
        self._held: OrderedDict[str, tuple[str, Slots | None]] = OrderedDict()
        self._missed: set[tuple[str, str | None]] = set()
        self._lock = forks.Lock()

    def slots(self, kind: str, scope: str | None, nearest: Sequence[Example]) -> Slots | None:
        """What serves a task with these neighbours."""
        valued = (one for one in nearest[:5] if may_hold_values(one.input, one.output))
        if (example := next(valued, None)) is None:
            return None
        if (head := self._head(kind, scope)) is None:
            with self._lock:
                self._missed.add((kind, example.scope))
        return self._load(head) if head else None

    def request_missed(self) -> None:
        """Ask for the fits that `slots` missed, as it does after an upgrade or an import."""
        with self._lock:
            missed, self._missed = self._missed, set()
        for kind, scope in missed:
            self._examples.request_fit(kind, scope)

    def refit(self, lease: Lease) -> None:
        kind, scope = lease.payload["kind"], lease.scope
        size = self._examples.count_for(kind, scope)
        if not size or not (lease.payload.get("anew") or self._is_due(kind, scope, size)):
            return
        own, started = _id(kind, scope), time.time()
        with lease.step():
            # Forgetting deletes this row, so a fit that is under way then has nowhere to go.
            if (row := self._rows.find(own)) is None:
                self._rows.add(id=own, kind=kind, scope=scope, size=0, ticket=(ticket := new_id()))
            else:
                ticket = row.ticket
        slots = fit(self._pairs(kind, scope, MAX_EXAMPLES))
        result: dict[str, Any] = {"version": new_id(), "slots": slots and slots.as_data()}
        with lease.finishing():
            ours = fits.c.id == own, fits.c.ticket == ticket
            self._rows.update_where(*ours, created_at=started, size=size, **result)

    def erase(self, places: Iterable[tuple[str, str | None]]) -> None:
        """All that may have read examples of these kinds and scopes. Jobs fit them again."""
        for kind, scope in set(places):
            readers = [fits.c.kind == kind, *([fits.c.scope == scope] if scope else [])]
            for row in self._db.rows(self._rows.select(fits.c.scope).where(*readers)):
                self._examples.request_fit(kind, row.scope)
            self._rows.delete_where(*readers)
        self.release()

    def release(self) -> None:
        """Let go of what this process holds."""
        with self._lock:
            self._held.clear()
            self._missed.clear()

    def _is_due(self, kind: str, scope: str | None, size: int) -> bool:
        if (head := self._head(kind, scope)) is None:
            return True
        if head.id == _id(kind, scope):
            news = max(size - head.size, self._examples.count_for(kind, scope, head.created_at))
        else:
            news = size - self._examples.count_for(kind, None)
        if (slots := self._load(head)) is None:
            enough = min(_GROWTH_WITH_NO_TEMPLATES * head.size, _LONGEST_WAIT)
            return news >= (enough if head.size > _FEW else 1)
        enough = _GROWTH * min(head.size, MAX_EXAMPLES)
        return news >= enough or slots.is_surprised_by(self._pairs(kind, scope, min(news, _FEW)))

    def _pairs(self, kind: str, scope: str | None, limit: int) -> list[TaskAndOutput]:
        pairs, room = [], _MAX_CHARACTERS
        for task, output in self._examples.pairs_for(kind, scope, limit):
            if can_be_templated(task, output) and (room := room - len(task)) >= 0:
                pairs.append((task, output))
        return pairs

    def _head(self, kind: str, scope: str | None) -> _Head | None:
        wanted = {"space": self._name, "own": _id(kind, scope), "general": _id(kind, None)}
        heads = [_Head(*row) for row in self._db.rows(_HEADS, wanted)]
        return min(heads, key=lambda head: head.id != wanted["own"], default=None)

    def _load(self, head: _Head) -> Slots | None:
        with self._lock:
            version, slots = self._held.get(head.id, ("", None))
        if version != head.version:
            row = self._rows.find(head.id)
            try:
                slots = Slots.from_data(row.slots) if row and row.slots else None
            except (AttributeError, KeyError, TypeError, ValueError, zlib.error):
                slots = None  # from a damaged export; the next fit replaces it
        with self._lock:
            self._held[head.id] = head.version, slots
            self._held.move_to_end(head.id)
            while len(self._held) > _HELD:
                self._held.popitem(last=False)
        return slots


def _id(kind: str, scope: str | None) -> str:
    return digest(kind, scope)
