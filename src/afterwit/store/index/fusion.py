"""Joins the evidence of vectors and keywords into one ranking."""

from collections.abc import Sequence

from afterwit.store.index.search import Candidate, Hit, Query

_VECTOR_WEIGHT = 0.85

# With the usual constant of 60, what is middling in both lists beats the best by keywords.
_RANK_CONSTANT = 2
_PHRASE_VOTE = 3.0
_VECTOR_VOTE = 0.8
# The nearest vector is sure once it has closed this share of the tenth's distance to the query.
_SURE_LEAD = 0.35
_FIELD = 10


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


def by_rank(
    candidates: Sequence[Candidate], query: Query, phrases: Sequence[str] = ()
) -> list[str]:
    """Weighted reciprocal-rank fusion of exact phrases, keywords and vectors: the items, the best
    first. `phrases` are the items that hold the query word for word.

    Vectors vote only as far as the embedder understands the query and finds something that stands
    out. Where it cannot tell the entries apart, the order is that of the keywords."""
    matched = sorted((one for one in candidates if one.bm25 > 0), key=lambda one: -one.bm25)
    by_keywords = list(dict.fromkeys(one.item for one in matched))
    cosines = ((one.cosine, one.item) for one in candidates if one.cosine is not None)
    near = sorted(cosines, key=lambda pair: -pair[0])
    place = {item: rank for rank, item in enumerate(by_keywords)}
    sureness = _sureness([cosine for cosine, _ in near])
    rankings = (
        (_PHRASE_VOTE, sorted(phrases, key=lambda item: place.get(item, len(place)))),
        (1.0, by_keywords),
        (_VECTOR_VOTE * query.trust * sureness, [item for cosine, item in near if cosine > 0]),
    )
    scores: dict[str, float] = {}
    for vote, items in rankings:
        for rank, item in enumerate(dict.fromkeys(items), 1):
            scores[item] = scores.get(item, 0.0) + vote / (_RANK_CONSTANT + rank)
    return sorted(scores, key=lambda item: -scores[item])


def _sureness(cosines: Sequence[float]) -> float:
    """From 0 to 1. A share of the distance means the same whatever an embedder's range."""
    if not cosines:
        return 0.0
    field = cosines[:_FIELD][-1]
    lead = (cosines[0] - field) / max(1 - field, 1e-6)
    return min(lead / _SURE_LEAD, 1.0) ** 2
