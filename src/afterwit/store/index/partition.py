"""One collection of one space, held in memory for searching."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import simsimd
from numpy.typing import NDArray

from afterwit.store.index.keywords import Keywords, Scores, overlap
from afterwit.store.index.search import Candidate, Packed, Query, Vector, Where

Positions = NDArray[np.intp]

# Eight-bit vectors are scanned, and this many times the wanted number are then measured exactly.
_RERANK = 3
_LABELS = 3  # kind, scope, section


class Partition:
    def __init__(self, epoch: str, width: int | None = None) -> None:
        """Vectors of another `width` are left out."""
        self.epoch, self._width = epoch, width
        self.sequence = 0
        self.records: dict[str, Any] = {}
        self._items: list[str] = []
        self._position: dict[str, int] = {}
        self._codes: dict[str | None, int] = {None: 0}
        self._keywords = Keywords()
        self._alive = np.zeros(0, bool)
        self._labels = np.zeros((0, _LABELS), np.int32)
        self._lengths = np.zeros(0, np.float32)
        self._scales = np.zeros(0, np.float32)  # 0 where an entry has no vector
        self._exact = np.zeros((0, 0), np.float16)
        self._coarse = np.zeros((0, 0), np.int8)
        self._masks: dict[Where, NDArray[np.bool_]] = {}

    def __len__(self) -> int:
        return len(self._items)

    @property
    def mostly_dead(self) -> bool:
        return len(self._items) > 2 * len(self._position) + 1000

    def apply(self, rows: Sequence[Sequence[Any]]) -> None:
        """Take in rows of (item, part, removed, kind, scope, section, terms, vector), each for
        another entry."""
        self._masks.clear()
        for row in rows:
            self.records.pop(row[0], None)
            if (old := self._position.pop(_key(row[0], row[1]), None)) is not None:
                self._alive[old] = False
        if not (added := [row for row in rows if not row[2]]):
            return
        items, parts, _, *labels, texts, vectors = zip(*added, strict=True)
        first, end = len(self._items), len(self._items) + len(added)
        self._reserve(end)
        self._items.extend(items)
        self._position.update(zip(map(_key, items, parts), range(first, end), strict=True))
        self._alive[first:end] = True
        for column, values in enumerate(labels):
            for value in set(values):
                self._codes.setdefault(value, len(self._codes))
            self._labels[first:end, column] = [self._codes[value] for value in values]
        self._lengths[first:end] = self._keywords.add(first, texts)
        self._add_vectors(first, vectors)

    def candidates(self, query: Query, where: Where, limit: int) -> list[Candidate]:
        size = len(self._items)
        if not self._position or not (allowed := self._allowed(where)).any():
            return []
        lengths = self._lengths[:size]
        bm25, query_weight = self._keywords.scores(query.terms, lengths, len(self._position))
        bm25 *= allowed
        matched = np.flatnonzero(bm25 > 0)
        chosen = matched[_top(bm25[matched], limit)]
        cosines: list[float | None] = [None] * len(chosen)
        if query.vector is not None and len(query.vector) == self._exact.shape[1]:
            chosen = np.union1d(chosen, self._nearest(query.vector, allowed, limit))
            embedded = (self._scales[chosen] > 0).tolist()
            exact = self._cosines(query.vector, chosen).tolist()
            cosines = [value if has else None for value, has in zip(exact, embedded, strict=True)]
        scaled = overlap(bm25[chosen], lengths[chosen], query_weight, len(set(query.terms)))
        items = [self._items[position] for position in chosen.tolist()]
        return list(map(Candidate, items, cosines, bm25[chosen].tolist(), scaled.tolist()))

    def vectors(self, items: Sequence[str]) -> Packed | None:
        rows = [self._position.get(item, -1) for item in items]
        return None if -1 in rows or not self._exact.size else self._exact[rows]

    def _nearest(self, vector: Vector, allowed: NDArray[np.bool_], limit: int) -> Positions:
        size, rows = len(self._items), np.flatnonzero(allowed)
        if len(rows) > limit * _RERANK:
            coarse_query = _quantise(vector[None])[0]
            if len(rows) < size // 4:
                rough = _dots(coarse_query, self._coarse[rows]) * self._scales[rows]
            else:
                rough = _dots(coarse_query, self._coarse[:size]) * self._scales[:size]
                rough = rough if len(rows) == size else rough[rows]
            rows = rows[_top(rough, limit * _RERANK)]
        return rows[_top(self._cosines(vector, rows), limit)]

    def _cosines(self, vector: Vector, rows: Positions) -> Scores:
        return _dots(vector[None].astype(np.float16), self._exact[rows])

    def _allowed(self, where: Where) -> NDArray[np.bool_]:
        if where not in self._masks:
            size = len(self._items)
            mask = self._alive[:size].copy()
            for column, values in enumerate((where.kinds, where.scopes, where.sections)):
                if values is not None:
                    matches = np.zeros(size, bool)
                    for code in {self._codes[value] for value in values if value in self._codes}:
                        matches |= self._labels[:size, column] == code
                    mask &= matches
            if len(self._masks) > 16:
                self._masks.clear()
            self._masks[where] = mask
        return self._masks[where]

    def _add_vectors(self, first: int, vectors: Sequence[bytes | None]) -> None:
        if width := self._width:
            vectors = [one if one and len(one) == 2 * width else None for one in vectors]
        at = [position for position, vector in enumerate(vectors, first) if vector]
        if not at:
            return
        matrix = np.frombuffer(b"".join(filter(None, vectors)), "<f2").reshape(len(at), -1)
        if not self._exact.shape[1]:
            shape = (len(self._alive), matrix.shape[1])
            self._exact, self._coarse = np.zeros(shape, np.float16), np.zeros(shape, np.int8)
        self._exact[at] = matrix
        self._coarse[at], self._scales[at] = _quantise(matrix.astype(np.float32))

    def _reserve(self, size: int) -> None:
        if size <= len(self._alive):
            return
        for name in ("_alive", "_labels", "_lengths", "_scales", "_exact", "_coarse"):
            old = getattr(self, name)
            # Pages of zeros take no memory until they are written, so room to grow is free.
            grown = np.zeros((2 * size, *old.shape[1:]), old.dtype)
            grown[: len(self._items)] = old[: len(self._items)]
            setattr(self, name, grown)


def _key(item: str, part: str) -> str:
    return f"{item}\0{part}" if part else item


def _quantise(matrix: NDArray[np.float32]) -> tuple[NDArray[np.int8], Scores]:
    scales = np.maximum(np.abs(matrix).max(axis=1), 1e-9) / 127
    scaled = matrix / scales[:, None]
    return np.rint(scaled, out=scaled).astype(np.int8), scales


def _dots(query: NDArray[Any], matrix: NDArray[Any]) -> Scores:
    return np.asarray(simsimd.cdist(query, matrix, metric="dot", out_dtype="float32"))[0]  # type: ignore[no-any-return]


def _top(scores: Scores, limit: int) -> Positions:
    """The places of the highest scores, in no order."""
    if len(scores) <= limit:
        return np.arange(len(scores))
    return scores.argpartition(len(scores) - limit)[-limit:]
