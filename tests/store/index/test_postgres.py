import random

import numpy as np
import pytest
from sqlalchemy import event, text

from afterwit.learning.learner import space_of
from afterwit.store.index import postgres
from afterwit.store.index.entries import Entry
from afterwit.store.index.in_process import InProcessSearcher
from afterwit.store.index.search import Query, Where, pack
from afterwit.text.tokens import terms

pytestmark = pytest.mark.postgres

STAMP = "test"
WORDS = [f"w{number}" for number in range(300)] + ["汇率", "o'clock", "naïve", "the"]


@pytest.fixture
def runtime(open_learner, postgres_url):
    return space_of(open_learner(postgres_url, embedder="none")).runtime


@pytest.fixture
def indexes_early(monkeypatch):
    monkeypatch.setattr(postgres, "EXACT_ENTRIES", 100)


def vectors(count, dimensions=24, seed=0, around=0.0):
    matrix = np.random.default_rng(seed).normal(around, 1, (count, dimensions)).astype("f4")
    return matrix / np.linalg.norm(matrix, axis=1, keepdims=True)


def sentence(chance):
    weights = [1 / rank for rank in range(len(WORDS), 0, -1)]
    return " ".join(chance.choices(WORDS, weights, k=chance.randint(1, 25)))


def fill(space, matrix, **labels):
    chance = random.Random(space.name)
    space.index.adopt(STAMP)
    space.index.put(
        [
            Entry("c", str(number), sentence(chance), vector=pack(row), embedder=STAMP, **labels)
            for number, row in enumerate(matrix)
        ]
    )
    return space


def query(words, vector=None):
    return Query(words, terms(words), vector, STAMP, 1.0)


def nearest(space, vector):
    found = space.index.candidates("c", query("", vector), Where(), 20)
    return [one.item for one in sorted(found, key=lambda one: -one.cosine)[:5]]


def truly_nearest(matrix, vector):
    return [str(number) for number in np.argsort(-(matrix @ vector))[:5]]


def test_scores_equal_those_of_the_search_in_process(runtime):
    space, chance = fill(runtime.space("a"), vectors(120)), random.Random(1)
    fill(runtime.space("other"), vectors(50, seed=1))
    space.index.put([Entry("c", "unembedded", "汇率 the the"), Entry("c", "wordless", "?!")])
    space.index.remove("c", ["3", "4"])
    space.index.relabel("c", [str(number) for number in range(40)], kind="k", scope="s")
    filters = [Where(), Where(kinds=("k",)), Where(scopes=(None,)), Where(sections=())]
    for number, vector in enumerate(vectors(24, seed=2)):
        asked = query(sentence(chance) + " unseen", vector if number % 3 else None)
        arguments = (space.name, space.index.state(), "c", asked, filters[number % 4], 200)
        in_process = InProcessSearcher(runtime.db).candidates(*arguments)
        expected = sorted(one for one in in_process if one.bm25 or one.cosine is not None)
        found = sorted(runtime.searcher.candidates(*arguments))
        assert [one.item for one in found] == [one.item for one in expected]
        for one, twin in zip(found, expected, strict=True):
            assert one == pytest.approx(twin, abs=2e-3)


def test_every_finite_half_precision_number_is_decoded(runtime):
    numbers = np.arange(65536, dtype="<u2").view("<f2")
    for some in np.array_split(numbers[np.isfinite(numbers)], 8):
        decode = text("SELECT afterwit_embedding(:packed)::real[]")
        decoded = np.array(runtime.db.scalar(decode, {"packed": some.tobytes()}), "f4")
        assert np.array_equal(decoded, some.astype("f4"))


@pytest.mark.usefixtures("indexes_early")
def test_spaces_may_differ_in_dimensions(runtime):
    matrices = {f"d{size}": vectors(110, size) for size in (3, 384, 385, 4001)}
    for name, matrix in matrices.items():
        fill(runtime.space(name), matrix)
    for name, matrix in matrices.items():
        assert nearest(runtime.space(name), matrix[7])[0] == "7"


@pytest.mark.usefixtures("indexes_early")
def test_a_small_space_is_found_beside_a_large_one_that_crowds_the_query(runtime):
    fill(runtime.space("large"), vectors(1000, around=1))
    for size in (5, 100, 101):
        matrix = vectors(size, seed=size)
        space = fill(runtime.space(f"small{size}"), matrix)
        for vector in vectors(3, seed=9, around=1):
            assert nearest(space, vector) == truly_nearest(matrix, vector)


@pytest.mark.usefixtures("indexes_early")
def test_a_walk_that_gives_up_is_made_good(runtime, monkeypatch):
    impatient = postgres._ONLY_INDEXES + "; SET LOCAL hnsw.max_scan_tuples = 1"
    monkeypatch.setattr(postgres, "_ONLY_INDEXES", impatient)
    fill(runtime.space("large"), vectors(400, around=2))
    matrix, vector = vectors(120, seed=1), vectors(1, seed=9, around=2)[0]
    assert nearest(fill(runtime.space("small"), matrix), vector) == truly_nearest(matrix, vector)


@pytest.mark.usefixtures("indexes_early")
def test_a_large_collection_goes_through_both_indexes(runtime):
    matrix = vectors(400)
    space, plans = fill(runtime.space("a"), matrix), []
    space.index.put([Entry("c", "needle", "the zebra", scope="tiny")])

    @event.listens_for(runtime.db.engine, "before_cursor_execute")
    def explain(_connection, cursor, statement, values, *_):
        if "bm25" in statement:
            plans.extend(line for (line,) in cursor.execute(f"EXPLAIN {statement}", values))

    hits = space.index.search("c", query("the zebra", matrix[9]), limit=20)
    assert {"9", "needle"} <= {hit.item for hit in hits}
    assert "ix_index_search_256" in str(plans)
    assert "ix_index_search_words" in str(plans)
    assert [hit.item for hit in space.index.search("c", query("the"), Where(scopes=("tiny",)))] == [
        "needle"
    ]


@pytest.mark.usefixtures("indexes_early")
def test_a_search_leaves_the_callers_transaction_as_it_was(runtime):
    space = fill(runtime.space("a"), vectors(110))
    with runtime.db.write("a"):
        space.index.put([Entry("c", "new", "zebra")])
        assert space.index.search("c", query("zebra"))[0].item == "new"
        assert runtime.db.scalar(text("SHOW enable_seqscan")) == "on"
    assert space.index.search("c", query("zebra"))[0].item == "new"


def test_what_is_removed_leaves_no_words_behind(runtime):
    space = fill(runtime.space("a"), vectors(5))
    space.index.remove_collection("c")
    assert runtime.db.scalar(text("SELECT count(*) FROM index_search")) == 0
