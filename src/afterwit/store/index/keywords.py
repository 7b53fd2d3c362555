"""BM25 over an inverted index in memory.

SQLite's FTS5 would share its word statistics between spaces, keep deleted words in the file, and
take 150 ms for a query with common words at 100,000 entries.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from afterwit.text.tokens import terms

Scores = NDArray[np.float32]
Keys = NDArray[np.int64]

K1, B = 1.2, 0.75
# A small collection has no statistics to show that these say little.
_FUNCTION_WORDS = frozenset(
    terms(
        "a an the and or of to in on at for with by from as is are was were be been am do does did "
        "have has had i me my you your we our it its this that these those s t can could would "
        "will please 的 了 是 在 我 你 吗 呢"
    )
)
_FUNCTION_WORD_WEIGHT = 0.2
MAX_QUERY_TERMS = 64
_LONG_POSTINGS = 2000
_RECENT_POSTINGS = 20_000
# A posting is one number: a term's hash above these bits, and an entry's number in them.
_ENTRY_BITS = (1 << 25) - 1


def term_weight(term: str, entries_with_it: int, entries: int) -> float:
    # An unseen word weighs as much as the rarest, and no more.
    frequency = max(entries_with_it, 1)
    rarity = math.log(1 + (max(entries, frequency) - frequency + 0.5) / (frequency + 0.5))
    return rarity * (_FUNCTION_WORD_WEIGHT if term in _FUNCTION_WORDS else 1.0)


def overlap(bm25: Scores, lengths: Scores, query_weight: float, query_terms: int) -> Scores:
    """Scales BM25 to 0..1. A text shorter than the query is not blamed for all that it lacks."""
    reachable = np.clip(lengths / max(query_terms, 1), 0.05, 1.0)
    scaled: Scores = np.minimum(bm25 / (max(query_weight, 1e-9) * np.sqrt(reachable)), 1.0)
    return scaled


class _Postings(NamedTuple):
    keys: Keys = np.empty(0, np.int64)
    """In order, so that a term's postings lie together."""
    counts: Scores = np.empty(0, np.float32)

    def joined(self, other: "_Postings") -> "_Postings":
        if not len(self.keys):
            return other
        at = self.keys.searchsorted(other.keys)
        return _Postings(
            np.insert(self.keys, at, other.keys), np.insert(self.counts, at, other.counts)
        )

    def spans(self, hashes: Keys) -> list[slice]:
        starts, ends = (self.keys.searchsorted(hashes | edge) for edge in (0, _ENTRY_BITS))
        return list(map(slice, starts.tolist(), ends.tolist()))


class Keywords:
    """Entries are numbered by the caller, in rising order."""

    def __init__(self) -> None:
        # A write costs a copy of the few recent postings, and only now and then of them all.
        self._settled, self._recent = _Postings(), _Postings()
        self._unsorted: list[Keys] = []

    def add(self, first: int, texts: Sequence[str]) -> list[int]:
        """Index entries whose terms are joined by spaces. Returns their lengths."""
        lengths = [text.count(" ") + 1 if text else 0 for text in texts]
        entries = np.arange(first, first + len(texts)).repeat(lengths)
        self._unsorted.append(_hashes(" ".join(texts).split()) | entries)
        return lengths

    def scores(self, query: Sequence[str], lengths: Scores, alive: int) -> tuple[Scores, float]:
        """BM25 for every entry, and the score of an entry of usual length with all the terms."""
        self._sort()
        weighted, query_weight = self._weighted(list(dict.fromkeys(query)), alive)
        total = np.zeros(len(lengths), np.float32)
        if weighted:
            weights, found = zip(*weighted, strict=True)
            entries = np.concatenate([postings.keys for postings in found]) & _ENTRY_BITS
            counts = np.concatenate([postings.counts for postings in found])
            weight = np.array(weights, np.float32).repeat([len(one.keys) for one in found])
            slope = K1 * B / max(float(lengths.sum()) / len(lengths), 1.0)
            damping = lengths[entries] * slope + K1 * (1 - B)
            np.add.at(total, entries, weight * (K1 + 1) * counts / (counts + damping))
        return total, query_weight

    def _weighted(
        self, query: list[str], alive: int
    ) -> tuple[list[tuple[float, _Postings]], float]:
        """The postings of the weightiest terms, and the weight of the whole query."""
        hashes, parts = _hashes(query), (self._settled, self._recent)
        weights, useful = [], []
        for term, *spans in zip(query, *(part.spans(hashes) for part in parts), strict=True):
            frequency = sum(span.stop - span.start for span in spans)
            weights.append(term_weight(term, frequency, alive))
            # The commonest words cost most of the time and barely change the order.
            if frequency and not (term in _FUNCTION_WORDS and frequency > _LONG_POSTINGS):
                useful.append((weights[-1], spans))
        weighted = [
            (weight, _Postings(part.keys[span], part.counts[span]))
            for weight, spans in sorted(useful, key=lambda pair: -pair[0])[:MAX_QUERY_TERMS]
            for part, span in zip(parts, spans, strict=True)
            if span.stop > span.start
        ]
        return weighted, sum(sorted(weights)[-MAX_QUERY_TERMS:])

    def _sort(self) -> None:
        if not self._unsorted:
            return
        added, self._unsorted = np.concatenate(self._unsorted), []
        keys, counts = np.unique(added, return_counts=True)
        self._recent = self._recent.joined(_Postings(keys, counts.astype(np.float32)))
        if len(self._recent.keys) > _RECENT_POSTINGS:
            self._settled, self._recent = self._settled.joined(self._recent), _Postings()


def _hashes(words: Sequence[str]) -> Keys:
    return np.fromiter(map(hash, words), np.int64, len(words)) & ~_ENTRY_BITS
