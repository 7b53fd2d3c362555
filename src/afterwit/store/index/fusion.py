"""Joins the evidence of vectors and keywords into one ranking."""

from collections.abc import Sequence

from afterwit.store.index.search import Candidate, Hit, Query

_VECTOR_WEIGHT = 0.85


def by_similarity(candidates: Sequence[Candidate], query: Query) -> list[Hit]:
    """Each item once, the most similar first. A vector counts only as far as its embedder
    understands the query, so keywords alone carry a language that it cannot read."""
    weight = _VECTOR_WEIGHT * query.trust
    best: dict[str, float] = {}
    for item, cosine, _, overlap in candidates:
        similarity = overlap
        if cosine is not None:
            similarity = weight * min(max(cosine, 0.0), 1.0) + (1 - weight) * overlap
        if similarity > best.get(item, 0.0):
            best[item] = similarity
    return [Hit(*pair) for pair in sorted(best.items(), key=lambda pair: -pair[1])]
