"""The fast search against a plain float scan and plain BM25."""

import math
from collections import Counter

import numpy as np
import pytest

from afterwit.store.index.keywords import K1, B
from afterwit.store.index.partition import Partition
from afterwit.store.index.search import Query, Where, pack, unpack

EVERYWHERE = Where()
SIZE = 6000


def unit(vectors):
    return (vectors / np.linalg.norm(vectors, axis=-1, keepdims=True)).astype(np.float32)


def row(item, terms="", vector=None, *, kind=None, scope=None, part="", removed=False):
    return (item, part, removed, kind, scope, None, terms, None if vector is None else pack(vector))


def plain_bm25(texts, query):
    counted = [Counter(text.split()) for text in texts]
    usual = sum(counts.total() for counts in counted) / len(texts)
    scores = np.zeros(len(texts))
    for term in set(query):
        having = [at for at, counts in enumerate(counted) if term in counts]
        rarity = math.log(1 + (len(texts) - len(having) + 0.5) / (len(having) + 0.5))
        for at in having:
            count, damping = counted[at][term], K1 * (1 - B + B * counted[at].total() / usual)
            scores[at] += rarity * count * (K1 + 1) / (count + damping)
    return scores


@pytest.fixture(scope="module")
def corpus():
    """Tight clusters, so that neighbours nearly tie, and words as unevenly used as real ones."""
    random = np.random.default_rng(0)
    centres = random.normal(size=(12, 384))
    vectors = unit(
        centres[random.integers(12, size=SIZE + 20)] + random.normal(size=(SIZE + 20, 384)) / 2
    )
    texts = [
        " ".join(f"w{word}" for word in random.zipf(1.3, random.integers(1, 20)) % 3000)
        for _ in vectors
    ]
    return texts, vectors


@pytest.fixture(scope="module", params=[SIZE, 1700, 37], ids="in batches of {}".format)
def partition(request, corpus):
    texts, vectors = corpus
    rows = [row(str(at), texts[at], vectors[at], kind=f"k{at % 10}") for at in range(SIZE)]
    filled = Partition("epoch")
    for start in range(0, SIZE, request.param):
        filled.apply(rows[start : start + request.param])
    return filled


@pytest.mark.parametrize("kinds", [None, ("k3",), tuple(f"k{n}" for n in range(7))])
def test_finds_what_a_float_scan_finds(partition, corpus, kinds):
    vectors = corpus[1]
    allowed = np.array([kinds is None or f"k{at % 10}" in kinds for at in range(SIZE)])
    for vector in vectors[SIZE:]:
        cosines = np.where(allowed, vectors[:SIZE] @ vector, -1)
        found = partition.candidates(Query("", [], vector), Where(kinds=kinds), 20)
        assert len(found) == 20
        assert {str(at) for at in np.argsort(-cosines)[:10]} <= {one.item for one in found}
        for one in found:
            assert one.cosine == pytest.approx(cosines[int(one.item)], abs=1e-3)


def test_scores_as_plain_bm25_does(partition, corpus):
    texts = corpus[0]
    for query in (text.split() for text in texts[SIZE : SIZE + 8]):
        scores = plain_bm25(texts[:SIZE], query)
        found = partition.candidates(Query("", query), EVERYWHERE, 20)
        best = np.sort(scores[scores > 0])[::-1][:20]
        assert sorted((one.bm25 for one in found), reverse=True) == pytest.approx(best, rel=1e-4)
        for one in found:
            assert one.bm25 == pytest.approx(scores[int(one.item)], rel=1e-4)
            assert 0 < one.overlap <= 1


def test_a_candidate_of_either_search_has_both_measures(partition, corpus):
    texts, vectors = corpus
    query = Query("", texts[SIZE].split(), vectors[SIZE])
    scores = plain_bm25(texts[:SIZE], query.terms)
    found = partition.candidates(query, EVERYWHERE, 20)
    assert len(found) > 20
    for one in found:
        at = int(one.item)
        assert one.bm25 == pytest.approx(scores[at], rel=1e-4)
        assert one.cosine == pytest.approx(vectors[at] @ query.vector, abs=1e-3)


def test_later_rows_replace_and_remove_earlier_ones():
    east, north = np.eye(2, dtype=np.float32)
    partition = Partition("epoch")
    partition.apply([row("a", "red", east), row("b", "red", east), row("c", "red", east)])
    assert len(partition.candidates(Query("", ["red"]), Where(scopes=(None,)), 5)) == 3
    partition.apply([row("a", "blue", north), row("b", removed=True), row("c", "red", scope="x")])
    partition.apply([row("d", "red"), row("e", "red", scope="y")])

    def found(query, where=EVERYWHERE):
        return {one.item: one.cosine for one in partition.candidates(query, where, 5)}

    assert found(Query("", ["red"])).keys() == {"c", "d", "e"}
    assert found(Query("", ["red"]), Where(scopes=(None,))).keys() == {"d"}
    assert found(Query("", ["red"]), Where(scopes=(None, "y"))).keys() == {"d", "e"}
    assert found(Query("", ["red"], north), Where(scopes=(None,))) == {"a": 1.0, "d": None}


def test_an_item_and_its_part_are_not_taken_for_another_item():
    partition = Partition("epoch")
    partition.apply([row("12", "red")])
    partition.apply([row("1", "red", part="2")])
    found = partition.candidates(Query("", ["red"]), EVERYWHERE, 5)
    assert {one.item for one in found} == {"1", "12"}


def test_texts_and_queries_without_words():
    partition = Partition("epoch")
    partition.apply([row("a", "")])
    assert not partition.candidates(Query("", ["red"]), EVERYWHERE, 5)
    partition.apply([row("b", ""), row("c", "red")])
    assert not partition.candidates(Query("", []), EVERYWHERE, 5)
    assert [one.item for one in partition.candidates(Query("", ["red"]), EVERYWHERE, 5)] == ["c"]


def test_a_stored_vector_is_right_to_three_places(corpus):
    assert unpack(pack(corpus[1][0])) == pytest.approx(corpus[1][0], abs=1e-3)
