import numpy as np
import pytest

from afterwit.errors import ModelError
from afterwit.testing import word_embedder
from tests.support.provider import Answer, Provider

TEXTS = [f"word{number}" for number in range(70)]


@pytest.fixture
def embedder(open_catalogue, provider):
    return open_catalogue(embedder_base_url=provider.url).embedder("mock")


def test_embeddings_have_their_own_url_and_key(open_learner, provider):
    with Provider() as other:
        learner = open_learner(
            model="chat",
            base_url=provider.url,
            api_key="chat-key",
            embedder="vectors",
            embedder_base_url=other.url,
            embedder_api_key="own",
        )
        assert learner.run("Hello").warnings == []
    for service, model, key in [(provider, "chat", "chat-key"), (other, "vectors", "own")]:
        assert {request["model"] for request in service.requests} == {model}
        assert {headers["Authorization"] for headers in service.headers} == {f"Bearer {key}"}


def test_texts_go_in_batches_and_none_is_empty(embedder, provider):
    assert np.allclose(embedder.embed([*TEXTS, ""])[:-1], word_embedder(TEXTS))
    assert [len(request["input"]) for request in provider.requests] == [64, 7]
    assert all(provider.requests[1]["input"])


def test_it_finds_a_services_smaller_batch(embedder, provider):
    answer, refusal = provider.answer, Answer("batch size is invalid", status=400)
    provider.answer = lambda path, body, headers: (
        refusal
        if len(body["input"]) > 10 or "bad" in body["input"]
        else answer(path, body, headers)
    )
    assert np.allclose(embedder.embed(TEXTS), word_embedder(TEXTS))
    with pytest.raises(ModelError, match="400"):
        embedder.embed(["good", "bad"])


def test_rows_are_ordered_by_their_index(embedder, provider):
    data = [{"index": 1, "embedding": [0, 2]}, {"embedding": [3, 0]}]
    provider.answer = lambda *_: Answer(body={"data": data})
    assert embedder.embed(["a", "b"]).tolist() == [[1, 0], [0, 1]]


@pytest.mark.parametrize(
    "rows", [[], [[1.0]], [[1.0], [1.0, 2.0]], [[1.0], None], [[1.0], [float("nan")]], ["a", "b"]]
)
def test_unusable_vectors_are_a_model_error(embedder, open_catalogue, provider, rows):
    provider.answer = lambda *_: Answer(body={"data": [{"embedding": row} for row in rows]})
    for one in (embedder, open_catalogue().embedder(lambda _: rows)):
        with pytest.raises(ModelError, match="one vector of finite numbers"):
            one.embed(["a", "b"])
