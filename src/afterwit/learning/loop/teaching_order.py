"""Which ungraded tasks teach most: those that come closest to many unsure ones."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from afterwit.learning.guesses.ridge import Matrix

_REACH = 3.0
"""A grade helps another task by exp(_REACH * (cosine - 1))."""
_KERNEL = 2.0
_RIDGE = 0.1
_MOST_ANSWERS = 200
GENERAL = 0


class Tasks(NamedTuple):
    vectors: Matrix
    """Of unit length, one a row."""
    scopes: NDArray[np.int64]
    """A number for each scope, and `GENERAL` for none."""

    def take(self, places: Sequence[int]) -> "Tasks":
        return Tasks(self.vectors[places], self.scopes[places])


def most_teaching(
    pool: Tasks, candidates: Sequence[int], examples: Tasks, answers: Sequence[str], count: int
) -> list[int]:
    """The best of `candidates`, which are places in `pool`. Each pick counts as graded for the
    next, so that like tasks do not follow each other."""
    unsure, helped = (np.full(len(pool.vectors), start, np.float32) for start in (1, 0))
    if answers:
        cosines = _cosines(examples, pool)
        unsure = (1 - _lead(examples, answers, cosines)) ** 2
        helped = _similar(cosines.max(axis=0), _REACH)
    gains = np.maximum(_similar(_cosines(pool.take(candidates), pool), _REACH) - helped, 0)
    picked: list[int] = []
    for _ in range(min(count, len(candidates))):
        worth = gains @ unsure
        worth[picked] = -1
        picked.append(best := int(worth.argmax()))
        np.maximum(gains - gains[best], 0, out=gains)
    return [candidates[place] for place in picked]


def _cosines(teachers: Tasks, pool: Tasks) -> Matrix:
    """What is learned in one scope is no help in another."""
    cosines: Matrix = teachers.vectors @ pool.vectors.T
    if teachers.scopes.any():
        own = teachers.scopes[:, None]
        cosines[(own != GENERAL) & (own != pool.scopes)] = -np.inf
    return cosines


def _similar(cosines: Matrix, sharpness: float) -> Matrix:
    scaled: Matrix = cosines - np.float32(1)
    scaled *= np.float32(sharpness)
    np.exp(scaled, out=scaled)
    return scaled


def _lead(examples: Tasks, answers: Sequence[str], cosines: Matrix) -> Matrix:
    """For each task, how far the best answer leads the second, by ridge regression."""
    common = [answer for answer, _ in Counter(answers).most_common(_MOST_ANSWERS)]
    column = {answer: place for place, answer in enumerate(common)}
    # The last column takes the rare answers, and is then emptied, as a floor for the second best.
    one_hot = np.eye(len(common) + 1, dtype=np.float32)[[column.get(one, -1) for one in answers]]
    one_hot[:, -1] = 0
    kernel = _similar(examples.vectors @ examples.vectors.T, _KERNEL)
    kernel[np.diag_indices_from(kernel)] += _RIDGE
    scores = _similar(cosines, _KERNEL).T @ np.linalg.solve(kernel, one_hot).astype(np.float32)
    second, best = np.partition(scores, -2, axis=1)[:, -2:].T
    lead: Matrix = np.clip(best - second, 0, 1)
    return lead
