"""Joins the evidence of vectors and keywords into one ranking."""

from collections.abc import Sequence

from afterwit.store.index.search import Candidate, Hit, Query

_VECTOR_WEIGHT = 0.85

# With the usual constant of 60, what is middling in both lists beats the best by keywords.
_RANK_CONSTANT = 2
_PHRASE_VOTE = 3.0
_VECTOR_VOTE = 0.6
# A vector is sure once it has closed this share of the tenth's distance to the query.
_SURE_LEAD = 0.4
_FIELD = 10
# Keywords are sure once the best entry has this share of the query.
_SURE_OVERLAP = 0.4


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

    A vector votes only as far as the embedder understands the query and the entry stands out from
    its neighbours. Where nothing stands out, the order is that of the keywords."""
    matched = sorted((one for one in candidates if one.bm25 > 0), key=lambda one: -one.bm25)
    place = {item: rank for rank, item in enumerate(dict.fromkeys(one.item for one in matched))}
    overlap = max((one.overlap for one in matched), default=0.0)
    rankings = (
        dict.fromkeys(sorted(phrases, key=lambda item: place.get(item, len(place))), _PHRASE_VOTE),
        dict.fromkeys(place, _sureness(overlap, _SURE_OVERLAP)),
        _vector_votes(candidates, query.trust),
    )
    scores: dict[str, float] = {}
    for votes in rankings:
        for rank, (item, vote) in enumerate(votes.items(), 1):
            scores[item] = scores.get(item, 0.0) + vote / (_RANK_CONSTANT + rank)
    return sorted(scores, key=lambda item: -scores[item])


def _vector_votes(candidates: Sequence[Candidate], trust: float) -> dict[str, float]:
    """The nearest first. A lead is a share of the distance, whatever an embedder's range."""
    cosines = ((one.cosine, one.item) for one in candidates if one.cosine is not None)
    near = sorted(cosines, key=lambda pair: -pair[0])
    field = near[:_FIELD][-1][0] if near else 0.0
    votes: dict[str, float] = {}
    for cosine, item in near:
        if cosine > 0 and trust > 0:
            lead = max(cosine - field, 0.0) / max(1 - field, 1e-6)
            votes.setdefault(item, _VECTOR_VOTE * trust * _sureness(lead, _SURE_LEAD))
    return votes


def _sureness(evidence: float, enough: float) -> float:
    return min(evidence / enough, 1.0) ** 2
