"""Finds the values in a task: a linear-chain conditional random field over its words.

It is written here because filling a template needs the several likeliest taggings, weights that
are plain numbers and safe to import, and training that lets other threads run."""

import base64
import zlib
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from afterwit.learning.guesses.word_features import OWN_FEATURES, features_of, frame_words
from afterwit.learning.guesses.words import Words, WordSpan

Floats = NDArray[np.float32]
Places = NDArray[np.intp]

_MAX_WEIGHTS = 16_000_000
_BATCH = 16
_PASSES = 8
_LEAST_STEPS = 120
_RATE = 0.4
_HIDE_WORD = 0.05
_HIDE_FEATURE = 0.25
_TAGGINGS = 24
_LEAST_CHANCE = 1e-4


class Tagging(NamedTuple):
    chance: float
    spans: tuple[WordSpan, ...]


@dataclass(frozen=True)
class Tagger:
    """Tag 0 is outside any value. Tag 2n+1 begins a value of the n-th name, and 2n+2 goes on."""

    names: list[str]
    frame: frozenset[str]
    features: NDArray[np.uint32]
    """Hashes, in order. Each has a row of `weights`."""
    weights: NDArray[np.int8]
    scale: float
    moves: Floats
    """From each tag to each."""

    def taggings(self, words: Words) -> list[Tagging]:
        """The likeliest first."""
        if not words.texts:
            return [Tagging(1.0, ())]
        hashes = features_of(words, self.frame)
        rows = np.minimum(np.searchsorted(self.features, hashes), len(self.features) - 1)
        known = self.weights[rows] * (self.features[rows] == hashes)[..., None]
        odds = _odds(known.sum(axis=1, dtype=np.float32) * self.scale)
        moves = np.exp(self.moves) * _possible(len(self.moves))
        ahead = _backward(odds[:, None], moves, np.ones((len(odds), 1), bool))[:, 0] * odds
        # A beam over exact chances of prefixes, so that it misses next to nothing.
        chances, paths = np.ones(1), np.zeros((1, 1), np.intp)
        for at in range(len(odds)):
            steps = moves[paths[:, -1]] * ahead[at]
            longer = (steps * (chances / steps.sum(axis=1))[:, None]).ravel()
            best = np.flatnonzero(longer >= _LEAST_CHANCE * longer.max())
            best = best[np.argsort(-longer[best], kind="stable")[:_TAGGINGS]]
            chances = longer[best]
            paths = np.column_stack([paths[best // len(moves)], best % len(moves)])
        found = zip(chances.tolist(), paths[:, 1:].tolist(), strict=True)
        return [Tagging(chance, self._spans(tags)) for chance, tags in found]

    def as_data(self) -> dict[str, Any]:
        arrays = {name: getattr(self, name) for name in ("features", "weights", "moves")}
        packed = {
            name: base64.b64encode(zlib.compress(array.tobytes(), 3)).decode()
            for name, array in arrays.items()
        }
        return {"names": self.names, "frame": sorted(self.frame), "scale": self.scale, **packed}

    @staticmethod
    def from_data(data: dict[str, Any]) -> "Tagger":
        def array(name: str, dtype: str) -> NDArray[Any]:
            packed = base64.b64decode(data[name])
            return np.frombuffer(zlib.decompressobj().decompress(packed, 2 * _MAX_WEIGHTS), dtype)

        features, tags = array("features", "<u4"), 2 * len(data["names"]) + 1
        weights = array("weights", "i1").reshape(len(features), tags)
        moves = array("moves", "<f4").reshape(tags, tags)
        names, frame = list(map(str, data["names"])), frozenset(data["frame"])
        return Tagger(names, frame, features, weights, float(data["scale"]), moves)

    def _spans(self, tags: Sequence[int]) -> tuple[WordSpan, ...]:
        spans: list[WordSpan] = []
        for at, tag in enumerate(tags):
            if tag % 2:
                spans.append(WordSpan(at, at + 1, self.names[tag // 2]))
            elif tag:
                spans[-1] = WordSpan(spans[-1].start, at + 1, spans[-1].name)
        return tuple(spans)


def train(tasks: Sequence[tuple[Words, Sequence[WordSpan]]]) -> Tagger:
    """The same tasks always give the same tagger."""
    names = sorted({span.name for _, spans in tasks for span in spans})
    count, rng = 2 * len(names) + 1, np.random.default_rng(0)
    frame = frame_words(tasks)
    hashes = np.concatenate([features_of(words, frame) for words, _ in tasks])
    features, rows = _commonest(hashes, _MAX_WEIGHTS // count)
    tags = np.concatenate([_tags(words, spans, names) for words, spans in tasks])
    lengths = np.array([len(words.texts) for words, _ in tasks])
    starts = np.cumsum(lengths) - lengths
    training = _Training(len(features), count)
    batches = -(-len(tasks) // _BATCH)
    for _ in range(max(_PASSES, -(-_LEAST_STEPS // batches))):
        # Tasks of a like length go together, so that little is padding.
        order = np.argsort(lengths * rng.uniform(0.8, 1.2, len(tasks)))
        for batch in rng.permutation(batches):
            chosen = order[batch * _BATCH : (batch + 1) * _BATCH]
            present = np.arange(lengths[chosen].max())[:, None] < lengths[chosen]
            places = (starts[chosen] + np.arange(len(present))[:, None])[present]
            # Most values of a new task were never seen, so it must learn to do without them.
            hidden = rng.random(rows[places].shape) < _HIDE_FEATURE
            hidden[rng.random(len(places)) < _HIDE_WORD, :OWN_FEATURES] = True
            training.step(np.where(hidden, len(features), rows[places]), tags[places], present)
    weights = training.weights[:-1]
    scale = max(float(weights.max()), -float(weights.min()), 1e-6) / 127
    weights /= scale
    return Tagger(
        names, frame, features, np.rint(weights, out=weights).astype(np.int8), scale, training.moves
    )


class _Training:
    """AdaGrad on the likelihood. The last row of `weights` stands for no feature, and stays 0."""

    def __init__(self, features: int, tags: int) -> None:
        self.weights = np.zeros((features + 1, tags), np.float32)
        self.moves = np.zeros((tags, tags), np.float32)
        self._spent = np.full(features + 1, 1.0, np.float32)
        self._spent_on_moves = np.full((tags, tags), 1.0, np.float32)
        self._possible = _possible(tags)
        # What is learned of a tag also counts for its name's other tag.
        name = (np.arange(tags) + 1) // 2
        self._kinship = ((np.eye(tags) + (name[:, None] == name)) / 2).astype(np.float32)

    def step(self, rows: Places, tags: Places, present: NDArray[np.bool_]) -> None:
        """`rows` and `tags` are those of the words that are `present`, a grid of place by task."""
        odds = np.ones((*present.shape, len(self.moves)), np.float32)
        odds[present] = _odds(self.weights[rows].sum(axis=1))
        moves = np.exp(self.moves) * self._possible
        ahead = _backward(odds, moves, present) * odds
        chances = np.zeros((len(odds) + 1, *odds.shape[1:]), np.float32)
        chances[0, :, 0] = 1
        shares = chances[:-1].copy()
        for at in range(len(odds)):
            shares[at] = chances[at] / np.maximum(ahead[at] @ moves.T, 1e-30)
            chances[at + 1] = (shares[at] @ moves) * ahead[at]

        grid = np.zeros((len(odds) + 1, present.shape[1]), np.intp)
        grid[1:][present] = tags
        slope = -moves * (shares[present].T @ ahead[present])
        np.add.at(slope, (grid[:-1][present], tags), 1)
        self._spent_on_moves += slope**2
        self.moves += _RATE * slope / np.sqrt(self._spent_on_moves)

        errors = -chances[1:][present]
        errors[np.arange(len(tags)), tags] += 1
        wrong = np.abs(errors).max(axis=1) > 0.002
        touched, where = np.unique(rows[wrong], return_inverse=True)
        uses = np.zeros((len(touched), int(wrong.sum())), np.float32)
        uses[where.reshape(-1, rows.shape[1]), np.arange(uses.shape[1])[:, None]] = 1
        slopes = uses @ (errors[wrong] @ self._kinship)
        self._spent[touched] += (slopes**2).sum(axis=1)
        self.weights[touched] += slopes * (_RATE / np.sqrt(self._spent[touched]))[:, None]
        self.weights[-1] = 0


def _odds(scores: Floats) -> Floats:
    return np.exp(np.maximum(scores - scores.max(axis=1, keepdims=True), -25))  # type: ignore[no-any-return]


def _possible(count: int) -> Floats:
    """A value goes on only after its own beginning."""
    tags = np.arange(count)
    name = (tags + 1) // 2
    return ((tags % 2 == 1) | (tags == 0) | (name[:, None] == name)).astype(np.float32)  # type: ignore[no-any-return]


def _backward(odds: Floats, moves: Floats, present: NDArray[np.bool_]) -> Floats:
    """For each place, task and tag: the odds of all that can follow, up to a factor."""
    after = np.ones_like(odds)
    for at in range(len(odds) - 1, 0, -1):
        sums = (after[at] * odds[at]) @ moves.T
        after[at - 1] = np.where(present[at, :, None], sums / sums.max(axis=1, keepdims=True), 1)
    return after


def _tags(words: Words, spans: Sequence[WordSpan], names: list[str]) -> Places:
    tags = np.zeros(len(words.texts), np.intp)
    for start, end, name in spans:
        tags[start:end] = 2 * names.index(name) + 2
        tags[start] -= 1
    return tags


def _commonest(hashes: NDArray[np.uint32], most: int) -> tuple[NDArray[np.uint32], Places]:
    """The features that are kept, and the row of each hash. One past the last stands for none."""
    features, rows, counts = np.unique(hashes, return_inverse=True, return_counts=True)
    kept = np.sort(np.argsort(-counts, kind="stable")[:most])
    renumbered = np.full(len(features), len(kept), np.int32)
    renumbered[kept] = np.arange(len(kept))
    return features[kept], renumbered[rows].reshape(hashes.shape)  # type: ignore[return-value]
