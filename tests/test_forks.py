"""A Learner that is open at a fork works in the parent and in the child."""

import asyncio
import multiprocessing
import threading
from pathlib import Path

import pytest

from afterwit import AsyncLearner, Learner, forks
from afterwit.errors import StoreError
from tests.support.waiting import eventually

forking = multiprocessing.get_context("fork")
pytestmark = pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")


def started(work, *arguments):
    child = forking.Process(target=work, args=arguments, daemon=True)
    child.start()
    return child


def ends_well(child):
    child.join(60)
    child.kill()
    return child.exitcode == 0


@pytest.mark.parametrize("inherited", [True, False])
def test_what_a_child_records_outlives_the_parents_learner(store, inherited):
    ready, closed = forking.Event(), forking.Event()

    def record():
        own = learner if inherited else Learner(store, embedder="none")
        own.lessons()
        ready.set()
        closed.wait()
        for number in range(20):
            own.record(own.recall(f"task {number}"), "x", correction=f"y{number}")

    with Learner(store, embedder="none") as learner:
        learner.teach("Be brief.")
        child = started(record)
        assert ready.wait(60)
    closed.set()
    assert ends_well(child)
    with Learner(store, embedder="none") as reopened:
        assert len(reopened.examples()) == 20


def test_a_connection_that_outlives_its_learner_is_not_inherited(tmp_path):
    def open_files():
        assert not [fd for fd in Path("/proc/self/fd").iterdir() if "a.db" in str(fd.resolve())]

    learner = Learner(str(tmp_path / "a.db"), embedder="none")
    with learner._space.db.read():
        learner.close()
    assert ends_well(started(open_files))


def test_children_forked_from_a_busy_parent_see_only_their_own_scope(store):
    def read(scope):
        for _ in range(30):
            assert [fact.text for fact in learner.facts(scope=scope)] == [f"Owned by {scope}."]
        learner.record(learner.recall("mine", scope=scope), "x", correction=scope)

    def keep_busy():
        while not done.is_set():
            learner.record(learner.recall("busy"), "x")

    done = threading.Event()
    with Learner(store, embedder="none") as learner:
        for scope in "abcd":
            learner.add_fact(f"Owned by {scope}.", scope=scope)
        (busy := threading.Thread(target=keep_busy)).start()
        children = [started(read, scope) for scope in "abcd"]
        done.set()
        busy.join()
        assert all([ends_well(child) for child in children])  # noqa: C419
        assert sorted(example.output for example in learner.examples()) == list("abcd")


def test_a_child_learns_in_the_background_while_the_parent_waits_for_its_model(store):
    asked, answer = threading.Event(), threading.Event()
    parent = multiprocessing.current_process()
    asked_in_child = []

    def model(messages):
        if multiprocessing.current_process() is parent:
            asked.set()
            answer.wait(60)
        asked_in_child.append(messages)
        return '{"operations": []}'

    def learn():
        learner.record(learner.recall("child", kind="other"), "x", correction="z")
        eventually(lambda: asked_in_child)
        learner.learn()

    with Learner(store, embedder="none", model=model) as learner:
        learner.record(learner.recall("task"), "x", correction="y")
        assert asked.wait(60)
        child = started(learn)
        assert ends_well(child)
        answer.set()


def test_an_async_learner_works_in_a_child(tmp_path):
    learner = AsyncLearner(str(tmp_path / "a.db"), embedder="none")
    asyncio.run(learner.teach("Be brief."))
    assert ends_well(started(lambda: asyncio.run(learner.teach("Cite sources."))))
    assert len(asyncio.run(learner.lessons())) == 2
    asyncio.run(learner.close())


def test_a_child_forked_inside_a_transaction_refuses_the_file(tmp_path):
    def refuse():
        with pytest.raises(StoreError, match="forked in the middle"):
            Learner(str(tmp_path / "a.db"), embedder="none")

    learner = Learner(str(tmp_path / "a.db"), embedder="none", background=False)
    with learner, learner._space.db.write():
        assert ends_well(started(refuse))


FORKS_AMID_GARBAGE = """
import gc, os, threading
from afterwit import forks

for threshold in range(1, 40):
    gc.collect()
    gc.set_threshold(threshold)
    circle = [threading.local()]
    circle.append(circle)
    del circle
    if not os.fork():
        os._exit(0)
    os.wait()
"""


def test_a_collection_during_a_fork_does_not_hang_the_parent(spawn):
    assert spawn("-c", FORKS_AMID_GARBAGE).wait(60) == 0


def test_a_lock_that_is_held_too_long_is_free_in_the_child(monkeypatch):
    monkeypatch.setattr(forks, "_LONGEST_WAIT_SECONDS", 0.01)
    lock, held, done = forks.Lock(), threading.Event(), threading.Event()

    def hold():
        with lock:
            held.set()
            done.wait(60)

    threading.Thread(target=hold).start()
    held.wait()
    assert ends_well(started(lock.__enter__))
    done.set()


@pytest.mark.long
@pytest.mark.real_model
def test_the_local_embedder_and_model_work_in_a_child(tmp_path):
    def recall():
        assert learner.recall("my payment card has gone missing").best_guess == "lost_card"
        assert learner.run("Say hello.").output

    with Learner(str(tmp_path / "a.db"), model="local") as learner:
        learner.record(learner.recall("I lost my card"), "x", correction="lost_card")
        learner._space.runtime.warm_up()
        assert ends_well(started(recall))
