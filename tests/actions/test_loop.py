import asyncio
import re
import sys
import threading
from dataclasses import dataclass
from pathlib import Path

import pytest

from afterwit import AfterwitError, AsyncLearner
from afterwit.actions import ActionLoop, FeedbackModule

EXAMPLE = Path(__file__).parents[2] / "examples/action_loop.py"


def run(loop, count):
    steps = []
    asyncio.run(loop.run(count, on_step=steps.append))
    return steps


def test_sync_and_async_actions_get_the_state_if_they_ask():
    async def doubled(number):
        return number * 2

    for action, outcome in [
        (doubled, 6),
        (lambda number: doubled(number), 6),
        (lambda state=None: state, 3),
        (lambda url="bound": url, "bound"),
        (lambda: "nothing", "nothing"),
    ]:
        [step] = run(ActionLoop({"act": action}, state=3), 1)
        assert (step.action, step.state, step.outcome, step.reward) == ("act", 3, outcome, 1.0)


def test_failures_are_recorded_and_the_loop_goes_on():
    release = threading.Event()

    async def cancelled():
        raise asyncio.CancelledError

    async def own_time_out():
        raise TimeoutError("the peer")

    for action, error in [
        (lambda: 1 / 0, "ZeroDivisionError: division by zero"),
        (lambda: sys.exit(2), "SystemExit: 2"),
        (lambda: next(iter([])), "StopIteration"),
        (cancelled, "CancelledError"),
        (own_time_out, "TimeoutError: the peer"),
        (lambda: release.wait(60), "Timed out after 0.05 s."),
        (lambda: asyncio.sleep(60), "Timed out after 0.05 s."),
    ]:
        loop = ActionLoop({"act": action}, rest=0, timeout=0.05 if "Timed" in error else 30)
        loop.feedback.register_scorer("act", lambda outcome: outcome["never asked"])
        assert [step.reward for step in run(loop, 2)] == [-1.0, -1.0]
        assert error in loop.feedback.get_feedback_history()[1]["error"]
    release.set()


def test_a_broken_scorer_is_logged_and_the_loop_goes_on(caplog):
    loop = ActionLoop({"act": lambda: "done"}, rest=0)
    loop.feedback.register_scorer("act", lambda _: 5)
    assert [(step.outcome, step.reward) for step in run(loop, 2)] == [("done", None)] * 2
    assert "must give a number from -1 to 1" in caplog.text


def test_it_rests_between_steps_only(monkeypatch):
    rests = []

    async def sleep(seconds):
        rests.append(seconds)

    monkeypatch.setenv("AGENT_REST_TIME", "300")
    monkeypatch.setattr(asyncio, "sleep", sleep)
    loop = ActionLoop({"act": lambda: 1})
    assert (len(run(loop, 0)), len(run(loop, 3)), rests) == (0, 3, [300, 300])


def test_the_state_can_be_observed_before_each_step():
    readings = iter([10, 20])
    loop = ActionLoop({"act": lambda state: state}, state=lambda: next(readings), rest=0)
    assert [step.outcome for step in run(loop, 2)] == [10, 20]


@dataclass
class Position:
    page: int


def test_it_resumes_from_the_store(store, open_learner):
    def loop(state, **options):
        return ActionLoop(
            {"turn": lambda state: state.page + 1},
            FeedbackModule(open_learner(store)),
            state=state,
            update_state=lambda step: Position(step.outcome),
            rest=0,
            **options,
        )

    run(loop(Position(0)), 3)
    again = loop(Position(0))
    assert [step.outcome for step in run(again, 2)] == [4, 5]
    assert again.feedback.get_action_performance_metrics("turn")["count"] == 5
    assert loop(Position(0), resume=False).state == Position(0)
    with pytest.raises(AfterwitError, match="resume=False"):
        loop(Path())


@pytest.mark.parametrize(("during", "kept"), [("action", 0), ("scoring", 1), ("rest", 1)])
def test_cancelling_stops_it_and_loses_no_finished_action(open_learner, during, kept):
    reached, go_on = threading.Event(), threading.Event()

    def at(point):
        if point == during:
            reached.set()
            go_on.wait(0 if point == "rest" else 30)
        return 1

    def new_loop():
        feedback = FeedbackModule(open_learner())
        feedback.register_scorer("act", lambda _: at("scoring"))
        actions = {"act": lambda: at("action")}
        return ActionLoop(actions, feedback, state=0, update_state=lambda s: s.state + 1, rest=60)

    async def main():
        task = asyncio.create_task(new_loop().run(on_step=lambda _: at("rest")))
        await asyncio.to_thread(reached.wait, 30)
        task.cancel()
        await asyncio.sleep(0)
        go_on.set()
        with pytest.raises(asyncio.CancelledError):
            await task

    asyncio.run(main())
    assert new_loop().state == len(new_loop().feedback.get_feedback_history()) == kept


def test_an_async_model_can_plan():
    async def model(messages):
        return '{"action": "two"}'

    async def main():
        async with AsyncLearner(":memory:", model=model, background=False) as learner:
            return await ActionLoop({"one": int, "two": str}, FeedbackModule(learner)).step()

    step = asyncio.run(main())
    assert (step.action, step.chosen_by, step.outcome) == ("two", "model", "")


@pytest.mark.parametrize(
    "options",
    [
        {"actions": [lambda: 1]},
        {"actions": [print, print]},
        {"actions": ["fetch"]},
        {"actions": print},
        {"actions": {"act": lambda one, two: 1}},
        {"actions": [print], "rest": -1},
        {"actions": [print], "timeout": "soon"},
        {"actions": [print], "state": dict, "update_state": str},
    ],
)
def test_misuse_is_a_clear_error(options):
    with pytest.raises(AfterwitError):
        ActionLoop(**options)


def test_the_example_learns_its_mirrors(spawn):
    output, errors = spawn(EXAMPLE, "--steps", 240).communicate(timeout=120)
    worked = re.findall(r"(\d+) of the last 60", output)
    assert len(worked) == 2 and all(int(count) >= 48 for count in worked), output + errors
