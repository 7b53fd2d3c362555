"""The steps of one space. A step, its metrics and what it teaches the bandit commit together."""

import time
from typing import Any

from sqlalchemy import bindparam, func, select

from afterwit.actions.beliefs import Beliefs
from afterwit.actions.metrics import Metrics
from afterwit.actions.values import restored, storable
from afterwit.inputs import MAX_TEXT_CHARACTERS
from afterwit.learning.interface.services import Service, owned_rows
from afterwit.store.database import AnyRow
from afterwit.store.rows import moment
from afterwit.store.tables.actions import action_states, action_steps

_IN_SPACE = action_steps.c.space == bindparam("space")
_LAST_NUMBER = select(func.max(action_steps.c.number)).where(_IN_SPACE)
_DROP = (
    action_steps.delete()
    .where(_IN_SPACE, action_steps.c.number <= bindparam("last"))
    .returning(*action_steps.c["action", "reward", "created_at"])
)


class History(Service):
    beliefs: Beliefs
    metrics: Metrics
    _rows = owned_rows(action_steps, "step")

    def _open(self) -> None:
        self._size = self._settings.feedback_history_size

    def add(self, action: str, state: Any, reward: float | None, **more: Any) -> None:
        in_space = {"space": self._name}
        with self._db.write(self._name):
            number, now = (self._db.scalar(_LAST_NUMBER, in_space) or 0) + 1, time.time()
            self._rows.add(
                created_at=now, number=number, action=action, state=state, reward=reward, **more
            )
            if reward is not None:
                self.metrics.count_step(action, reward, now)
                self.beliefs.learn(state, action, reward, number)
            if number > self._size:
                dropped = self._db.rows(_DROP, in_space | {"last": number - self._size})
                self.metrics.count_dropped(sorted(dropped, key=lambda row: row.created_at))

    def newest(self, limit: int | None) -> list[dict[str, Any]]:
        """The oldest of them first."""
        most = self._size if limit is None else min(limit, self._size)
        statement = self._rows.select().order_by(action_steps.c.number.desc()).limit(most)
        return [_entry(row) for row in reversed(self._db.rows(statement))]

    def clear(self) -> None:
        with self._db.write(self._name):
            self._rows.delete_where()
            self.metrics.clear()
            self.beliefs.clear()
            self._db.scrub()

    def saved_state(self, kind: str, first: Any) -> Any:
        own = (action_states.c.space == self._name, action_states.c.kind == kind)
        row = self._db.first(action_states.select().where(*own))
        return first if row is None else restored(row.state, first)

    def save_state(self, kind: str, state: Any) -> None:
        stored = storable(state, MAX_TEXT_CHARACTERS)
        self._db.upsert(action_states, {"space": self._name, "kind": kind, "state": stored})


def _entry(row: AnyRow) -> dict[str, Any]:
    status = "unscored" if row.reward is None else "success" if row.reward > 0 else "failure"
    optional = {"state": row.state, "insight": row.insight, "error": row.error}
    return {
        "action": row.action,
        "outcome": row.outcome,
        "score": row.reward,
        "status": status,
        "timestamp": moment(row.created_at),
    } | {name: value for name, value in optional.items() if value is not None}
