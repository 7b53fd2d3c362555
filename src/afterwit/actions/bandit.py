"""A contextual bandit: discounted Thompson sampling, with a belief for each cue of the state.

Each belief predicts every reward that it is present for, and gains or loses trust against the
others (Bayesian "sleeping experts"). So the bandit finds out which part of a state matters, and
an id or a timestamp in it does no harm.
"""

import math
import random
from collections.abc import Sequence
from dataclasses import dataclass, field

_TRUST_LIMIT = 5.0
_FORGOTTEN = 0.01
# Plain Thompson sampling explores too much when it also forgets.
_SHARPNESS = 4.0
_PRIOR = 0.5


@dataclass
class Belief:
    """How each action did where one cue was present."""

    arms: dict[str, list[float]] = field(default_factory=dict)
    """By action: its discounted number of tries, and the sum of their scores from 0 to 1."""
    trust: float = 0.0
    """The logarithm of its weight among the beliefs."""
    visits: int = 0

    def counts(self, action: str) -> tuple[float, float]:
        tries, wins = self.arms.get(action, (0.0, 0.0))
        return wins, max(tries - wins, 0.0)

    def expected(self, action: str) -> float:
        wins, losses = self.counts(action)
        return (wins + _PRIOR) / (wins + losses + 2 * _PRIOR)


def choose(beliefs: Sequence[Belief], actions: Sequence[str], chance: random.Random) -> str:
    belief = most_trusted(beliefs)

    def draw(action: str) -> float:
        wins, losses = belief.counts(action)
        return chance.betavariate(1 + _SHARPNESS * wins, 1 + _SHARPNESS * losses)

    return max(actions, key=draw)


def most_trusted(beliefs: Sequence[Belief]) -> Belief:
    seen = (belief for belief in beliefs if belief.visits)
    return max(seen, key=lambda belief: belief.trust, default=Belief())


def learn(beliefs: Sequence[Belief], action: str, reward: float, memory: float) -> None:
    score = (reward + 1) / 2
    _shift_trust([belief for belief in beliefs if belief.visits], action, score)
    kept = 1 - 1 / memory
    for belief in beliefs:
        belief.arms = {
            name: [tries * kept, wins * kept]
            for name, (tries, wins) in belief.arms.items()
            if tries > _FORGOTTEN
        }
        tries, wins = belief.arms.get(action, (0.0, 0.0))
        belief.arms[action] = [tries + 1, wins + score]
        belief.visits += 1


def _shift_trust(beliefs: Sequence[Belief], action: str, score: float) -> None:
    expectations = [belief.expected(action) for belief in beliefs]
    fits = [expected**score * (1 - expected) ** (1 - score) for expected in expectations]
    weights = [math.exp(belief.trust) for belief in beliefs]
    together = sum(weight * fit for weight, fit in zip(weights, fits, strict=True))
    for belief, fit in zip(beliefs, fits, strict=True):
        trust = belief.trust + math.log(fit * sum(weights) / together)
        belief.trust = max(-_TRUST_LIMIT, min(trust, _TRUST_LIMIT))
