"""A small model is asked closed questions about one comment, and never an open one."""

import json
from dataclasses import replace

import pytest

from afterwit import Step
from afterwit.learning.learner import space_of
from afterwit.models.chat import TINY
from tests.support.curating import fail

TOOLS = ["find", "refund", {"name": "escalate", "description": "Hand it to a person"}, "credit"]
GIFT = 'steps.exists(s, s.name == "find" && s.result.gift == true)'


class Small:
    __name__ = "smollm3_3b"

    def __init__(self):
        self.replies, self.asked = [], []

    def __call__(self, messages):
        self.asked.append(messages[-1]["content"])
        return json.dumps(self.replies.pop(0))


@pytest.fixture
def model():
    return Small()


@pytest.fixture
def learner(open_learner, model):
    return open_learner(model=model, trials=False, trusted_tools=("*",))


@pytest.fixture
def work(learner, model):
    def work(*picks, gift=False, plan="basic", instead="escalate", **feedback):
        """It refunds, unless that call is held."""
        model.replies += [{"choice": one} for one in picks]
        episode = learner.recall("Refund my order", tools=TOOLS)
        steps = [Step("find", {}, json.dumps({"gift": gift, "plan": plan}))]
        if (advice := learner.before_call(episode, "refund", trace=steps)).hold:
            steps.append(Step("refund", {}, advice.text))
        steps.append(Step(instead if advice.hold else "refund", {}, "Done."))
        learner.record(
            episode, "Done.", trace=steps, **{"score": "comment" not in feedback} | feedback
        )
        assert not learner.learn().failed and not model.replies
        return episode, advice

    return work


def test_a_comment_comes_to_hold_its_call_and_a_later_one_takes_its_place(learner, work):
    work()
    work("escalate", gift=True, comment="Gifts go to a person")
    (lesson,) = learner.lessons()
    assert (lesson.status, lesson.before, lesson.when) == ("trial", "refund", GIFT)
    assert lesson.text == "Gifts go to a person. Call escalate instead."
    assert work(gift=True)[1].hold
    episode, advice = work()
    assert not advice.hold and "escalate" not in episode.context and not episode.comments

    work("credit", gift=True, comment="From today a gift gets credit.")
    (changed,) = learner.lessons()
    assert (changed.id, changed.before) == (lesson.id, "refund")
    assert changed.text == "From today a gift gets credit. Call credit instead."
    assert not work()[0].comments


def test_a_comment_stays_in_the_prompt_of_an_agent_that_never_asks_at_a_call(learner, work):
    work("escalate", gift=True, comment="Gifts go to a person.")
    assert learner.recall("Refund my order", tools=TOOLS).comments == ["Gifts go to a person."]


def test_a_reason_that_the_comment_does_not_name_is_picked_among_the_odd_fields(
    learner, model, work
):
    work()
    work("plan is pro", gift=True, plan="pro", comment="Ask paying users first.")
    assert "- gift is true\n- plan is pro\n- none" in model.asked[0]
    (lesson,) = learner.lessons()
    assert lesson.text == "Ask paying users first." and '.plan == "pro"' in lesson.when


def test_the_lesson_holds_the_usual_call_though_the_agent_went_on_to_others(learner, model, work):
    work()
    found = Step("find", {}, '{"gift": true}')
    steps = [Step("refund", {}, "Error: find it first"), found, Step("credit", {}, "Done."), found]
    episode = learner.recall("Refund my order", tools=TOOLS)
    learner.record(episode, "Done.", trace=steps, score=0, comment="Not for a gift!")
    learner.learn()
    assert [(one.text, one.before) for one in learner.lessons()] == [("Not for a gift!", "refund")]
    assert not model.asked


def test_what_the_wrong_call_itself_gave_is_no_reason(learner):
    steps = [Step("find", {}, '{"gift": true}'), Step("refund", {}, '{"status": "refunded"}')]
    for comment in ("That should not be refunded.", "A gift is not refunded."):
        learner.record(learner.recall("Refund it"), "Done.", trace=steps, score=0, comment=comment)
        learner.learn()
    assert [(one.text, one.when) for one in learner.lessons()] == [(comment, GIFT)]


def test_a_comment_with_no_reason_among_the_fields_stays_a_comment(learner, work):
    work()
    work(comment="Be quicker.")
    work("none", gift=True, comment="Be polite.")
    assert not learner.lessons() and len(learner.recall("Refund my order").comments) == 2


def test_a_trigger_that_would_have_held_a_good_run_waits(learner, work):
    work(gift=True)
    work("escalate", gift=True, comment="Gifts go to a person.")
    (lesson,) = learner.lessons()
    assert lesson.status == "proposed" and "1 of 1 good run" in lesson.reason


@pytest.mark.parametrize(
    ("rule", "status"),
    [
        ("Ask for the tracking number after 5 days.", "trial"),
        ("Ask for the tracking number after 3 days.", "proposed"),
        ("Be proactive and verify all details.", "proposed"),
    ],
)
def test_a_rule_that_strays_from_its_comment_waits(learner, model, rule, status):
    model.replies.append({"rule": rule})
    fail(learner, comment="After 5 days, ask for the tracking number!")
    learner.learn()
    assert [(one.text, one.status) for one in learner.lessons()] == [(rule, status)]


def test_each_comment_of_a_batch_is_read_and_a_bare_failure_costs_no_call(learner, model):
    rules = ["Ask for the tracking number.", "Give the depot's opening hours."]
    model.replies += [{"rule": rule} for rule in rules]
    for number, comment in enumerate([rules[0], None, rules[1]]):
        fail(learner, f"Where is parcel {number}?", comment=comment)
    learner.learn()
    assert [one.text for one in learner.lessons()] == rules and len(model.asked) == 2


def test_the_same_comment_is_asked_about_once_and_not_shown_beside_its_lesson(learner, model):
    model.replies.append({"rule": (rule := "Ask for the tracking number.")})
    for number in range(3):
        fail(learner, f"Where is parcel {number}?", comment=rule)
        assert not learner.learn().failed
    assert len(model.asked) == 1 and learner.recall("Where is parcel 9?").context.count(rule) == 1


def test_the_tiny_model_writes_no_lesson(learner, model):
    chat = space_of(learner).models.curator
    chat.traits = replace(chat.traits, can=TINY)
    fail(learner, comment="Ask for the tracking number.")
    assert not learner.learn().failed and not model.asked and not learner.lessons()
