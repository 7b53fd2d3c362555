"""How each action has done, over all time or lately."""

import time
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from sqlalchemy import Table, bindparam, case, func, select

from afterwit.learning.interface.services import Service
from afterwit.store.tables.actions import action_minutes, action_steps, action_totals

_AMOUNTS = ("scored", "successes", "reward")
_TOTALS = action_totals.select().where(action_totals.c.space == bindparam("space"))


@dataclass(frozen=True)
class ActionMetrics:
    name: str
    count: int
    success_rate: float
    """From 0 to 1. A score above 0 is a success."""
    average_score: float
    """From -1 to 1."""


class Metrics(Service):
    def all(self) -> list[ActionMetrics]:
        """Of every action that was ever scored, by name."""
        rows = self._db.rows(_TOTALS, {"space": self._name})
        found = [_metrics(row.action, row.scored, row.successes, row.reward) for row in rows]
        return sorted(found, key=lambda metrics: metrics.name)

    def of(self, action: str, seconds: float | None = None) -> ActionMetrics:
        """A period is exact as far as the history reaches, and to the minute before that."""

        def sums(table: Table, *amounts: Any) -> Any:
            own = (table.c.space == self._name, table.c.action == action)
            return select(*(amounts or [func.sum(table.c[name]) for name in _AMOUNTS])).where(*own)

        if seconds is None:
            parts = [sums(action_totals)]
        else:
            since, reward = max(time.time() - seconds, 0), action_steps.c.reward
            kept = sums(
                action_steps,
                func.count(reward),
                func.count(case((reward > 0, 1))),
                func.sum(reward),
            )
            lately = (
                action_minutes.c.minute >= int(since // 60),
                action_minutes.c.last_at >= since,
            )
            parts = [
                kept.where(action_steps.c.created_at >= since),
                sums(action_minutes).where(*lately),
            ]
        rows = self._db.rows(parts[0].union_all(*parts[1:]))
        return _metrics(action, *(sum(float(row[at] or 0) for row in rows) for at in range(3)))

    def count_step(self, action: str, reward: float, at: float) -> None:
        self._db.upsert(action_totals, self._tally(action, reward, at), adding=_AMOUNTS)

    def count_dropped(self, steps: Iterable[Any]) -> None:
        """Keep the sums of steps that leave the history."""
        rows = [
            self._tally(step.action, step.reward, step.created_at)
            | {"minute": int(step.created_at // 60)}
            for step in steps
            if step.reward is not None
        ]
        for row in rows:
            self._db.upsert(action_minutes, row, adding=_AMOUNTS)

    def clear(self) -> None:
        for table in (action_totals, action_minutes):
            self._db.execute(table.delete().where(table.c.space == self._name))

    def _tally(self, action: str, reward: float, at: float) -> dict[str, Any]:
        amounts = {"scored": 1, "successes": int(reward > 0), "reward": reward}
        return {"space": self._name, "action": action, "last_at": at, **amounts}


def _metrics(action: str, count: float, successes: float, reward: float) -> ActionMetrics:
    return ActionMetrics(action, int(count), successes / (count or 1), reward / (count or 1))
