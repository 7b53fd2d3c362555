import dataclasses
import enum
import json
import threading
import time
from datetime import UTC, datetime, timedelta

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from afterwit import AfterwitError, AsyncLearner
from afterwit.actions import FeedbackModule
from afterwit.actions.cues import cues_of
from afterwit.actions.metrics import ActionMetrics, Metrics
from afterwit.actions.values import MAX_VALUE_CHARACTERS, storable
from afterwit.learning.learner import space_of

NOTHING = {"count": 0, "success_rate": 0.0, "average_score": 0.0}
KEY = "sk-proj-" + "a1B2" * 10


@pytest.fixture
def feedback():
    return FeedbackModule()


@pytest.mark.parametrize("outcome", [False, 0, "", [], "done", None])
def test_only_none_is_a_failure(feedback, outcome):
    score, status = (-1.0, "failure") if outcome is None else (1.0, "success")
    assert feedback.collect_feedback("fetch", outcome) == score
    [entry] = feedback.get_feedback_history()
    assert abs(entry.pop("timestamp") - datetime.now(UTC)) < timedelta(minutes=1)
    assert entry == {"action": "fetch", "outcome": outcome, "score": score, "status": status}


def test_with_no_argument_it_touches_no_file_and_no_model(monkeypatch, tmp_path, provider):
    for name, value in {
        "STORE": tmp_path / "named.db",
        "BASE_URL": provider.url,
        "MODEL": "mock",
        "CURATOR_MODEL": "mock",
        "EMBEDDER_BASE_URL": provider.url,
        "EMBEDDER": "mock",
    }.items():
        monkeypatch.setenv(f"AFTERWIT_{name}", str(value))
    threads = set(threading.enumerate())
    FeedbackModule().collect_feedback("fetch", "done", state="calm")
    assert FeedbackModule().get_feedback_history() == []
    assert not list(tmp_path.iterdir()) and not provider.requests
    assert set(threading.enumerate()) <= threads


def test_a_given_scorer_outranks_a_registered_one(feedback):
    feedback.register_scorer("post", lambda outcome: outcome["likes"] / 10)
    assert feedback.collect_feedback("post", {"likes": 5}) == 0.5
    assert feedback.collect_feedback("post", None, lambda _: np.float32(-0.25)) == -0.25
    assert feedback.collect_feedback("other", {"likes": 5}) == 1.0


@pytest.mark.parametrize("score", [-1, 1, 0, True, np.bool_(False)])
def test_scores_at_the_limits_pass(feedback, score):
    assert feedback.collect_feedback("post", "x", lambda _: score) == float(score)


@pytest.mark.parametrize(
    "result", [float("nan"), float("inf"), 1.001, -1.001, "1", None, 10**400, np.ones(2), KeyError]
)
def test_a_bad_scorer_is_an_error_and_the_outcome_is_kept(feedback, result):
    def scorer(outcome):
        return outcome["absent"] if result is KeyError else result

    with pytest.raises(AfterwitError, match=r"scorer of 'post'.*outcome was kept"):
        feedback.collect_feedback("post", {"likes": 5}, scorer)
    [entry] = feedback.get_feedback_history()
    assert (entry["outcome"], entry["score"], entry["status"]) == ({"likes": 5}, None, "unscored")
    assert feedback.get_action_performance_metrics("post") == NOTHING
    assert feedback.get_action_performance_metrics("post", 60) == NOTHING


class Unprintable:
    def __repr__(self):
        raise RuntimeError


@dataclasses.dataclass
class Page:
    status: int
    day: datetime


def test_odd_outcomes_are_kept(learner):
    feedback, cycle = FeedbackModule(learner), []
    cycle.append(cycle)
    cases = [
        (b"\xff", "b'\\xff'"),
        (cycle, "[[...]]"),
        (Unprintable(), "<Unprintable>"),
        ({(1, 2): 3}, "{(1, 2): 3}"),
        (float("nan"), "NaN"),
        ("a\x00\ud800", "a\ufffd\ufffd"),
        (np.arange(2), [0, 1]),
        (Page(200, datetime(2026, 1, 2)), {"status": 200, "day": "2026-01-02T00:00:00"}),
    ]
    for outcome, kept in cases:
        assert feedback.collect_feedback("fetch", outcome, state=outcome) == 1.0
        assert feedback.get_feedback_history(1)[0]["outcome"] == kept


def test_huge_outcomes_are_bounded():
    assert storable("x" * MAX_VALUE_CHARACTERS) == "x" * MAX_VALUE_CHARACTERS
    for huge in ("x" * (MAX_VALUE_CHARACTERS + 1), list(range(100_000)), b"x" * 10**6):
        kept = storable(huge)
        assert len(kept) == MAX_VALUE_CHARACTERS and kept.endswith("…")


def test_secrets_do_not_reach_the_file(open_learner, tmp_path):
    feedback = FeedbackModule(learner := open_learner())
    at_the_cut = " " * (MAX_VALUE_CHARACTERS - 20) + KEY
    for outcome in ({"password": "hunter2"}, at_the_cut):
        feedback.collect_feedback(f"call {KEY}", outcome, state={"note": KEY})
    learner.close()
    stored = (tmp_path / "store.db").read_bytes()
    assert b"hunter2" not in stored and KEY[:16].encode() not in stored


@given(
    st.recursive(
        st.none() | st.integers() | st.floats() | st.text(st.characters()) | st.binary(),
        lambda inner: st.lists(inner) | st.dictionaries(st.text() | st.integers(), inner),
    )
)
def test_any_value_can_be_stored_and_has_cues(value):
    kept = storable(value)
    stored = json.dumps(kept, allow_nan=False, ensure_ascii=False).encode()
    assert cues_of(json.loads(stored)) == cues_of(kept)
    assert 1 <= len(cues_of(kept)) < 200


def test_history_gives_the_newest_with_the_oldest_first(feedback):
    for number in range(12):
        feedback.collect_feedback("count", number)
    for limit, outcomes in {0: [], 2: [10, 11], 10**30: range(12), None: range(12)}.items():
        assert [e["outcome"] for e in feedback.get_feedback_history(limit)] == list(outcomes)
    assert len(feedback.get_feedback_history()) == 10


def test_metrics_outlast_the_history(store, open_learner, monkeypatch):
    monkeypatch.setenv("FEEDBACK_HISTORY_SIZE", "3")
    feedback = FeedbackModule(learner := open_learner(store))
    now = time.time()
    for age, score in [(7200, -1), (1800, 1), (1800, 0), (30, 0.5), (20, 1), (10, -1)]:
        monkeypatch.setattr(time, "time", lambda age=age: now - age)
        feedback.collect_feedback("post", score, float)
    monkeypatch.setattr(time, "time", lambda: now)

    def metrics(period):
        return tuple(feedback.get_action_performance_metrics("post", period).values())

    assert [entry["score"] for entry in feedback.get_feedback_history()] == [0.5, 1, -1]
    assert metrics(None) == metrics(float("inf")) == (6, 0.5, 0.5 / 6)
    assert metrics(timedelta(hours=1)) == (5, 0.6, 0.3)
    assert metrics(25) == (2, 0.5, 0)
    assert metrics(0) == (0, 0, 0)
    assert space_of(learner).wired(Metrics).all() == [ActionMetrics("post", 6, 0.5, 0.5 / 6)]
    feedback.reset_feedback_history()
    assert metrics(None) == metrics(10_000) == (0, 0, 0)
    assert feedback.get_feedback_history() == []


def test_it_persists_in_its_own_space(store, open_learner):
    for space in ("one", "two"):
        FeedbackModule(open_learner(store, space=space)).collect_feedback(space, "done")
    FeedbackModule(open_learner(store, space="two")).reset_feedback_history()
    again = FeedbackModule(open_learner(store, space="one"))
    assert [entry["action"] for entry in again.get_feedback_history()] == ["one"]
    assert again.get_action_performance_metrics("two") == NOTHING


def test_it_goes_into_an_export(open_learner, tmp_path):
    source, target = open_learner(), open_learner(":memory:")
    FeedbackModule(source).collect_feedback("fetch", {"rows": 3}, state="calm")
    source.export_to(tmp_path / "space.jsonl")
    target.import_from(tmp_path / "space.jsonl")
    history = FeedbackModule(target).get_feedback_history()
    assert history == FeedbackModule(source).get_feedback_history() != []
    assert space_of(target).wired(Metrics).all() == space_of(source).wired(Metrics).all()


def test_writers_at_once_lose_nothing(store, open_learner):
    modules = [FeedbackModule(open_learner(store, feedback_history_size=7)) for _ in range(3)]

    def write(feedback):
        for _ in range(15):
            feedback.collect_feedback("fetch", "done", state="calm")

    threads = [threading.Thread(target=write, args=(module,)) for module in modules]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    for period in (None, 600):
        assert modules[0].get_action_performance_metrics("fetch", period)["count"] == 45


def test_an_enum_names_an_action_and_an_async_learner_will_do():
    learner = AsyncLearner(":memory:", background=False)
    feedback = FeedbackModule(learner)
    feedback.collect_feedback(enum.Enum("Action", {"POST": "post"}).POST, "done")
    assert FeedbackModule(learner.sync).get_action_performance_metrics("post")["count"] == 1


@pytest.mark.parametrize(
    "misuse",
    [
        lambda feedback: feedback.collect_feedback("", 1),
        lambda feedback: feedback.collect_feedback(None, 1),
        lambda feedback: feedback.register_scorer("post", 0.5),
        lambda feedback: feedback.get_feedback_history(-1),
        lambda feedback: feedback.get_action_performance_metrics("post", -1),
        lambda feedback: feedback.get_action_performance_metrics("post", float("nan")),
        lambda feedback: feedback.get_action_performance_metrics("post", "1h"),
        lambda _: FeedbackModule("agent.db"),
        lambda _: FeedbackModule(evaluate=True),
    ],
)
def test_misuse_is_a_clear_error(feedback, misuse):
    with pytest.raises(AfterwitError):
        misuse(feedback)
