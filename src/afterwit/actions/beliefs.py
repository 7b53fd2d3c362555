"""What the bandit has learned in one space. A step reads and writes only its own cues."""

from collections.abc import Sequence
from typing import Any

from sqlalchemy import bindparam

from afterwit.actions import bandit
from afterwit.actions.bandit import Belief
from afterwit.actions.cues import cues_of
from afterwit.learning.interface.services import Service
from afterwit.store.among import among
from afterwit.store.tables.actions import action_beliefs as beliefs

# A cue that was seen once, such as an id, soon goes. A familiar one outlasts a long absence.
_STEPS_KEPT_PER_VISIT = 1000
_MOST_STEPS_KEPT = 1_000_000

_IN_SPACE = beliefs.c.space == bindparam("space")
_READ = beliefs.select().where(_IN_SPACE, among(beliefs.c.cue, bindparam("cues")))
_EXPIRE = beliefs.delete().where(_IN_SPACE, beliefs.c.expires < bindparam("step"))


class Beliefs(Service):
    def about(self, state: Any) -> list[Belief]:
        return self._read(cues_of(state))

    def learn(self, state: Any, action: str, reward: float, step: int) -> None:
        cues = cues_of(state)
        with self._db.write(self._name):
            present = self._read(cues)
            bandit.learn(present, action, reward, self._settings.action_memory)
            rows = [
                vars(belief) | {"space": self._name, "cue": cue, "expires": step + _life(belief)}
                for cue, belief in zip(cues, present, strict=True)
            ]
            self._db.upsert(beliefs, rows)
            self._db.execute(_EXPIRE, {"space": self._name, "step": step})

    def clear(self) -> None:
        self._db.execute(beliefs.delete().where(_IN_SPACE), {"space": self._name})

    def _read(self, cues: Sequence[str]) -> list[Belief]:
        rows = self._db.rows(_READ, {"space": self._name, "cues": cues})
        known = {row.cue: Belief(row.arms, row.trust, row.visits) for row in rows}
        return [known.get(cue) or Belief() for cue in cues]


def _life(belief: Belief) -> int:
    return min(_STEPS_KEPT_PER_VISIT * belief.visits, _MOST_STEPS_KEPT)
