"""What a search asks for and finds, whichever backend runs it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

Vector = NDArray[np.float32]
Packed = NDArray[np.float16]
Labels = tuple[str | None, ...]


def pack(vector: Vector) -> bytes:
    """Half precision: half the size, and a cosine that is right to three places."""
    return vector.astype("<f2").tobytes()


def unpack(packed: bytes) -> Vector:
    return np.frombuffer(packed, dtype="<f2").astype(np.float32)


@dataclass(frozen=True)
class Query:
    text: str
    terms: list[str]
    vector: Vector | None = None
    embedder: str | None = None
    """The stamp of the embedder that made `vector`."""
    trust: float = 0.0
    """From 0 to 1: how well that embedder understands this text."""
    notice: str | None = None
    """Why there is no vector, although there is an embedder."""


@dataclass(frozen=True)
class Where:
    """Filters that apply before ranking. None allows every value."""

    kinds: Labels | None = None
    scopes: Labels | None = None
    sections: Labels | None = None


class State(NamedTuple):
    """Where a space's index stands in the store."""

    epoch: str
    sequence: int
    embedder: str | None
    """The stamp of its vectors: the embedder's name, their width, and an id."""

    @property
    def width(self) -> int | None:
        parts = (self.embedder or "").split()
        return int(parts[-2]) if len(parts) > 2 and parts[-2].isdecimal() else None

    def fits(self, packed: bytes | None) -> bool:
        """A store may hold a vector of another width, from an embedder that misbehaved once."""
        return packed is not None and self.width in {None, len(packed) // 2}


class Candidate(NamedTuple):
    item: str
    cosine: float | None
    """None where the entry or the query has no vector."""
    bm25: float
    overlap: float
    """`bm25` on a scale from 0 to 1, where 1 is a text with all the query's words."""


class Hit(NamedTuple):
    item: str
    similarity: float
    """From 0 to 1, comparable between searches."""


class Searcher(Protocol):
    def candidates(
        self, space: str, state: State, collection: str, query: Query, where: Where, limit: int
    ) -> list[Candidate]:
        """The best `limit` entries by vector and the best `limit` by keywords, each with both
        measures. An item appears once for each of its entries."""
        ...

    def held_vectors(self, space: str, collection: str, items: Sequence[str]) -> Packed | None:
        """A row for each item, if this process has them all at hand from its last search."""
        return None

    def held_records(self, space: str, collection: str, items: Sequence[str]) -> dict[str, Any]:
        """Of those that it was given to hold, the ones whose entries have not changed since."""
        return {}

    def hold_records(
        self, space: str, collection: str, state: State, records: dict[str, Any]
    ) -> None:
        """They were read in that `state`, or later."""
        return

    def release(self, space: str, collection: str | None = None) -> None:
        """Let go of whatever this process holds of a space or of one collection."""
        ...
