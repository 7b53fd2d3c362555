"""BM25 over an inverted index in memory.

SQLite's FTS5 would share its word statistics between spaces, keep deleted words in the file, and
take 150 ms for a query with common words at 100,000 entries.
"""

import math
from collections import Counter, defaultdict
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from afterwit.text.tokens import terms

Scores = NDArray[np.float32]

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
_MAX_QUERY_TERMS = 64
_LONG_POSTINGS = 2000
_BULK_ENTRIES = 2000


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


class Keywords:
    """Entries are numbered by the caller, in rising order."""

    def __init__(self) -> None:
        # Most postings lie in three sorted arrays; those added since lie in `_recent`.
        self._hashes = np.empty(0, np.int64)
        self._entries = np.empty(0, np.int32)
        self._counts = np.empty(0, np.float32)
        self._recent: defaultdict[int, list[tuple[int, int]]] = defaultdict(list)
        self._recent_entries = 0

    def add(self, first: int, texts: Sequence[str]) -> list[int]:
        """Index entries whose terms are joined by spaces. Returns their lengths."""
        lengths = [text.count(" ") + 1 if text else 0 for text in texts]
        if self._recent_entries + len(texts) < max(_BULK_ENTRIES, first // 10):
            for entry, text in enumerate(texts, first):
                for term, count in Counter(text.split()).items():
                    self._recent[hash(term)].append((entry, count))
            self._recent_entries += len(texts)
        else:
            self._merge(first, texts, lengths)
        return lengths

    def scores(self, query: Sequence[str], lengths: Scores, alive: int) -> tuple[Scores, float]:
        """BM25 for every entry, and the score of an entry of usual length with all the terms."""
        postings = self._postings(list(dict.fromkeys(query)))
        weights = {
            term: term_weight(term, len(found[0]), alive) for term, found in postings.items()
        }
        useful = [
            term
            for term, (entries, _) in postings.items()
            # The commonest words cost most of the time and barely change the order.
            if len(entries) and not (term in _FUNCTION_WORDS and len(entries) > _LONG_POSTINGS)
        ]
        useful = sorted(useful, key=lambda term: -weights[term])[:_MAX_QUERY_TERMS]
        total = np.zeros(len(lengths), np.float32)
        slope = K1 * B / max(float(lengths.mean()), 1.0)
        for term in useful:
            entries, counts = postings[term]
            damping = lengths[entries] * slope + K1 * (1 - B)
            total[entries] += weights[term] * (K1 + 1) * counts / (counts + damping)
        return total, sum(sorted(weights.values())[-_MAX_QUERY_TERMS:])

    def _postings(self, query: list[str]) -> dict[str, tuple[NDArray[np.int32], Scores]]:
        hashes = [hash(term) for term in query]
        starts = self._hashes.searchsorted(hashes).tolist()
        ends = self._hashes.searchsorted(hashes, "right").tolist()
        postings = {}
        for term, key, start, end in zip(query, hashes, starts, ends, strict=True):
            entries, counts = self._entries[start:end], self._counts[start:end]
            if recent := self._recent.get(key):
                more_entries, more_counts = zip(*recent, strict=True)
                entries = np.concatenate([entries, np.array(more_entries, np.int32)])
                counts = np.concatenate([counts, np.array(more_counts, np.float32)])
            postings[term] = entries, counts
        return postings

    def _merge(self, first: int, texts: Sequence[str], lengths: list[int]) -> None:
        words = (word for text in texts for word in text.split())
        hashes = np.fromiter(map(hash, words), np.int64, sum(lengths))
        entries = np.repeat(np.arange(first, first + len(texts), dtype=np.int32), lengths)
        recent = np.array(
            [(key, *posting) for key, postings in self._recent.items() for posting in postings],
            np.int64,
        ).reshape(-1, 3)
        counts = np.concatenate([self._counts, recent[:, 2], np.ones(len(hashes))], dtype="f4")
        hashes = np.concatenate([self._hashes, recent[:, 0], hashes])
        entries = np.concatenate([self._entries, recent[:, 1], entries], dtype="i4")
        self._recent, self._recent_entries = defaultdict(list), 0
        if not len(hashes):
            return
        order = hashes.argsort(kind="stable")
        hashes, entries = hashes[order], entries[order]
        is_new = np.r_[True, (hashes[1:] != hashes[:-1]) | (entries[1:] != entries[:-1])]
        starts = np.flatnonzero(is_new)
        self._hashes, self._entries = hashes[starts], entries[starts]
        self._counts = np.add.reduceat(counts[order], starts)
