"""Saved totals of each trial, so that a new grade costs the same however many came before.

They can always be made again from the pairs and draws.
"""

import json
import math
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from sqlalchemy import bindparam, select

from afterwit.learning.evidence.bets import Bets
from afterwit.learning.evidence.bounds import Bounds
from afterwit.learning.evidence.effects import Totals
from afterwit.learning.service import Service, owned_rows
from afterwit.store.tables.evidence import trial_checkpoints as saved

SPACING = 512
"""Draws between two checkpoints that stay. A late grade goes back to the one before it."""

_FORMAT = 2
_OF_TRIAL = saved.c.space == bindparam("_space"), saved.c.trial == bindparam("_trial")
_NEWEST = select(saved.c.totals).where(*_OF_TRIAL).order_by(saved.c.until.desc()).limit(1)
_DROP = saved.delete().where(*_OF_TRIAL, saved.c.until >= bindparam("_from"))


class Checkpoints(Service):
    _rows = owned_rows(saved)

    def newest(self, trial: str) -> Totals | None:
        row = self._db.first(_NEWEST, {"_space": self._name, "_trial": trial})
        return None if row is None else _unpacked(bytes(row[0]))

    def save(self, lesson_id: str, trial: str, totals: Totals, *, replacing: str) -> None:
        """In place of those from the episode `replacing` on."""
        self.drop({trial: replacing})
        key = {"trial": trial, "until": totals.until}
        self._rows.insert([key | {"lesson_id": lesson_id, "totals": _packed(totals)}])

    def drop(self, changed: Mapping[str, str]) -> None:
        """For each trial, those that cover an episode whose draw has changed. "" drops all."""
        rows = [{"_space": self._name, "_trial": one, "_from": at} for one, at in changed.items()]
        if rows:
            self._db.execute(_DROP, rows)

    def drop_all(self) -> None:
        self._rows.delete_having()

    def erase_lessons(self, lesson_ids: Sequence[str]) -> None:
        self._rows.delete_having(lesson_id=lesson_ids)


def _packed(totals: Totals) -> bytes:
    """A line of JSON, then the numbers of its arrays."""
    arrays: list[bytes] = []

    def plain(value: Any) -> Any:
        if not isinstance(value, np.ndarray):
            return vars(value)
        arrays.append(value.astype("<f8").tobytes())
        return {"shape": value.shape}

    return json.dumps([_FORMAT, totals], default=plain).encode() + b"\n" + b"".join(arrays)


def _unpacked(data: bytes) -> Totals | None:
    head, _, body = data.partition(b"\n")
    numbers = np.frombuffer(body, "<f8")

    def array(value: dict[str, Any]) -> Any:
        nonlocal numbers
        if value.keys() != {"shape"}:
            return value
        size = math.prod(value["shape"])
        own, numbers = numbers[:size], numbers[size:]
        return own.reshape(value["shape"])

    written_as, fields = json.loads(head, object_hook=array)
    if written_as != _FORMAT:
        return None
    bets = Bets(**fields["bets"] | {"bounds": Bounds(**fields["bets"]["bounds"])})
    counters = {name: Counter(fields[name]) for name in ("counts", "grading")}
    return Totals(**fields | counters | {"bets": bets})
