import warnings
from concurrent.futures import ThreadPoolExecutor

import pytest

from afterwit import AfterwitError, AfterwitWarning
from afterwit.testing import word_embedder

WRITER = """
import sys
from afterwit import Learner
from afterwit.testing import word_embedder

store, name, count = sys.argv[1:]
lesson = '{"operations": [{"action": "add", "text": "Ask for the number."}]}'
with Learner(store, embedder=word_embedder, model=lambda messages: lesson) as learner:
    for number in range(int(count)):
        episode = learner.recall(f"task {name} n{number}", kind=name[0])
        learner.record(episode, "wrong", correction=f"{name} {number}")
        print(episode.id, flush=True)
        if number % 5 == 0:
            learner.learn()
"""


def test_with_the_embedder_down_keywords_serve_and_vectors_catch_up(store, open_learner):
    up = []

    def flaky(texts):
        if not up:
            raise ConnectionError("refused")
        return word_embedder([text.replace("automobile", "car") for text in texts])

    learner = open_learner(store, embedder=flaky)
    with pytest.warns(AfterwitWarning, match="keywords only"):
        learner.record(learner.recall("car"), "x", correction="garage")
    episode = learner.recall("my car")
    assert episode.examples and "refused" in episode.warnings[0]
    assert learner.learn().waiting

    up.append(True)
    learner.learn()
    episode = learner.recall("automobile")
    assert episode.examples and not episode.warnings


def test_another_embedder_of_the_same_name_and_size_is_noticed_until_a_reindex(store, open_learner):
    def shifted(by):
        return lambda texts: word_embedder(
            [f"{by}{text}".replace("automobile", "car") for text in texts]
        )

    old = open_learner(store, embedder=shifted("a"))
    old.add_example("car", "garage")
    early = old.recall("bike")
    new = open_learner(store, embedder=shifted("b"))
    with pytest.warns(AfterwitWarning, match="doctor --reindex"):
        assert new.recall("car").examples
    assert not new.recall("automobile").examples

    assert new.reindex() == 1
    assert new.recall("automobile").examples
    old.record(early, "x", correction="shed")
    assert [job.name for job in new.jobs() if job.needs == "embedder"] == ["embed"]
    with pytest.warns(AfterwitWarning, match="another embedder"):
        old.recall("car")


def test_processes_share_a_store_without_a_lost_write_or_a_second_lesson(
    store, open_learner, spawn
):
    writers = [spawn("-c", WRITER, store, f"k{number}", 20) for number in range(3)]
    for writer in writers:
        assert writer.wait(120) == 0, writer.stderr.read()
    learner = open_learner(store)
    assert len(learner.examples()) == 60
    assert [lesson.text for lesson in learner.lessons()] == ["Ask for the number."]
    assert learner.recall("task k2 n7", kind="k").examples[0].output == "k2 7"


def test_all_that_record_returned_from_survives_a_kill(store, open_learner, spawn):
    writer = spawn("-c", WRITER, store, "k", 10**6)
    acknowledged = [writer.stdout.readline().strip() for _ in range(13)]
    writer.kill()
    acknowledged += writer.stdout.read().split()
    learner = open_learner(store)
    assert {example.episode_id for example in learner.examples()} >= set(acknowledged)


@pytest.mark.parametrize("in_memory", [False, True])
def test_threads_share_a_learner(open_learner, tmp_path, in_memory):
    learner = open_learner(":memory:" if in_memory else tmp_path / "s.db", background=True)
    lesson = learner.teach("Maybe.", pinned=False)

    def work(number):
        learner.record(learner.recall(f"task n{number}"), "x", correction=str(number))

    with ThreadPoolExecutor(8) as pool, warnings.catch_warnings():
        warnings.simplefilter("error")
        list(pool.map(work, range(80)))
    evidence = learner.lesson(lesson).evidence
    assert len(learner.examples()) == evidence.applied + evidence.withheld == 80


def test_odd_text_is_stored_and_a_task_has_a_limit(learner):
    learner.record(learner.recall("nul \0 lone \ud800 '; --"), "\0", correction="%_\\ ok")
    assert learner.recall("lone").examples[0].output == "%_\\ ok"
    assert learner.recall("x " * 500_000).id
    with pytest.raises(AfterwitError, match="limit is 1,000,000"):
        learner.recall("x" * 1_000_001)


def test_a_closed_learner_says_so(open_learner):
    learner = open_learner()
    learner.close()
    with pytest.raises(AfterwitError, match="closed"):
        learner.lessons()
