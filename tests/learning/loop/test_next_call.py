"""An agent that has stumbled is told, with each result, what good runs called next."""

import pytest

from afterwit import Step
from afterwit.learning.learner import space_of
from tests.support.tool_use import REFUND, act, failing

TASK = "Refund my order"
LOOKUP, CHECK, PAY = REFUND
TOO_SOON = failing("issue_refund", "Error: look the order up first")


@pytest.fixture
def learner(open_learner):
    learner = open_learner(trials=False)
    act(learner, TASK, REFUND)
    return learner


def named(learner, *steps, task=TASK, **asked):
    episode = learner.recall(task, **asked)
    given = episode if asked.get("frozen") else episode.id
    return [
        learner.after_call(given, one, trace=steps[:at]).next_call for at, one in enumerate(steps)
    ]


@pytest.mark.parametrize("frozen", [False, True])
def test_it_is_led_from_its_error_to_the_end(learner, frozen):
    expected = [*(one.name for one in REFUND), None]
    assert named(learner, TOO_SOON, *REFUND, frozen=frozen) == expected


def test_a_repeated_call_is_a_stumble_and_another_way_is_none(learner):
    assert named(learner, LOOKUP, CHECK, LOOKUP) == [None, None, "issue_refund"]
    assert named(learner, LOOKUP, Step("ask_customer", {}, "yes"), PAY) == [None] * 3


def test_the_way_of_another_job_is_named_only_to_an_agent_that_tried_its_last_call(learner):
    task = "Where is my order?"
    assert learner.recall(task, frozen=True).procedures
    assert named(learner, failing("track", "Error: no parcel"), task=task) == [None]
    assert named(learner, TOO_SOON, task=task) == ["lookup_order"]


def test_it_is_not_led_back_to_a_call_that_a_rule_has_held(learner):
    learner.teach("Ask a person instead.", before="issue_refund", when="args.amount > 20")
    held = Step(PAY.name, PAY.arguments, held=True)
    assert named(learner, LOOKUP, held, Step("ask_person", {}, "ok")) == [None] * 3


def test_a_rule_that_the_agent_has_not_met_yet_lies_on_the_way(learner):
    learner.teach("Ask a person.", before="issue_refund", when="size(steps) > 0")
    assert named(learner, Step(PAY.name, held=True), LOOKUP) == [None, "check_policy"]


def test_a_caller_that_can_hold_no_call_is_not_led_to_one_that_has_a_rule(learner):
    learner.teach("Ask a person.", before="issue_*", when="args.amount > 20")
    tools = [one.name for one in REFUND]
    episode = space_of(learner).recall(TASK, tools=tools, lists_before=True)
    assert episode.procedures and not learner.after_call(episode, TOO_SOON).next_call


def test_the_hint_is_no_part_of_the_stored_result(learner):
    episode = learner.recall(TASK)
    told = learner.after_call(episode, TOO_SOON).text
    assert "called:\n- lookup_order" in told
    learner.record(episode, trace=[failing(TOO_SOON.name, f"{TOO_SOON.result}\n\n{told}")])
    assert learner.episode(episode).steps == [TOO_SOON]


def test_an_episode_that_stands_for_no_learning_is_told_nothing(open_learner):
    learner = open_learner(control_share=1.0)
    act(learner, TASK, REFUND)
    assert named(learner, TOO_SOON) == [None]
