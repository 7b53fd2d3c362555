"""Lessons at the step: triggers, holds, backtests, and trials that count only firings."""

import json
import random

import pytest

from afterwit import Step
from afterwit.errors import InputError
from tests.support.tool_use import act, call

GIFT = "steps.exists(s, s.name == 'get_order' && s.result.gift)"
RULE = "Gift orders are not refunded: call escalate."


def order(gift):
    return Step("get_order", {"order_id": "A7"}, json.dumps({"gift": gift}))


def test_a_call_is_held_once_and_is_no_failed_step(learner):
    lesson = learner.teach(RULE, before="refund", when=GIFT)
    episode, asked = learner.recall("Refund A7"), {"order_id": "A7"}
    assert RULE not in episode.context
    assert not learner.before_call(episode, "refund", asked, trace=[order(False)]).hold
    assert not learner.before_call(episode, "escalate", asked, trace=[order(True)]).hold

    advice = learner.before_call(episode, "refund", asked, trace=[order(True)])
    assert advice.hold and RULE in advice.text and advice.lessons[0].id == lesson.id
    trace = [order(True), Step("refund", asked, advice.text)]
    assert not learner.before_call(episode.id, "refund", json.dumps(asked), trace=trace).hold

    step = learner.record(episode, "Done.", trace=trace).steps[1]
    assert (step.held, step.failed) == (True, False)
    firings = learner.lesson(lesson).firings
    assert (firings.held, firings.repeated) == (1, 1)


def test_a_block_holds_every_time_and_in_doubt(open_learner):
    learner = open_learner()
    block = learner.teach("Too much.", before="billing_*", when="args.amount > 500", block=True)
    soft = learner.teach("Ask first.", before="billing_*", when="args.amount > 900")
    episode = learner.recall("Pay")
    for _ in range(3):
        assert learner.before_call(episode, "billing_pay", {"amount": 600}).hold
    assert not learner.before_call(episode, "billing_pay", {"amount": 5.5}).hold
    advice = learner.before_call(episode, "billing_pay", {"sum": "Ann's secret"})
    assert [one.id for one in advice.lessons] == [block.id]
    firings = learner.lesson(soft).firings
    assert firings.errors == 1 and "amount" in firings.last_error and not firings.fired


def test_a_costly_condition_does_not_fire(open_learner):
    learner = open_learner()
    when = "args.all.all(a, args.all.all(b, args.all.all(c, a + b + c >= 0)))"
    lesson = learner.teach("Slow.", before="add", when=when)
    assert not learner.before_call(learner.recall("Add"), "add", {"all": list(range(900))}).hold
    assert learner.lesson(lesson).firings.errors == 1


@pytest.mark.parametrize(
    ("trigger", "cause"),
    [
        ({"before": "a", "when": "args.x >"}, "column"),
        ({"before": "a", "when": "result.gift"}, "Before a call it sees"),
        ({"before": "a", "when": "1 + 1"}, "true or false"),
        ({"when": "true"}, "needs a tool"),
        ({"before": "a", "after": "a"}, "two for both"),
        ({"after": "a", "block": True}, "can block"),
    ],
)
def test_a_bad_trigger_is_refused_at_once(open_learner, trigger, cause):
    with pytest.raises(InputError, match=cause):
        open_learner(":memory:").teach(RULE, **trigger)


def test_advice_after_a_call_is_not_stored_with_its_result(open_learner):
    learner = open_learner()
    learner.teach(RULE, after="get_order", when="result.gift", scope="ann")
    assert not learner.after_call(learner.recall("A7?", scope="bob"), order(True)).text
    episode = learner.recall("A7?", scope="ann")
    advice = learner.after_call(episode, order(True))
    assert RULE in advice.text and not advice.hold
    told = Step("get_order", {"order_id": "A7"}, f"{order(True).result}\n\n{advice.text}")
    assert learner.record(episode, "A gift.", trace=[told]).steps == [order(True)]


def test_a_condition_sees_the_earlier_turns(open_learner):
    learner = open_learner()
    learner.teach(RULE, before="refund", when=GIFT)
    act(learner, "Look at A7", [order(True)], score=None, conversation="c")
    assert learner.before_call(learner.recall("Refund it", conversation="c"), "refund").hold
    assert not learner.before_call(learner.recall("Refund it", conversation="d"), "refund").hold


def test_the_owner_can_say_what_a_failure_is(open_learner):
    learner = open_learner(failed_when="result.code != 0")
    steps = [Step("pay", {}, '{"code": 7}'), Step("pay", {}, '{"code": 0}'), Step("x", {}, "text")]
    episode = learner.record(learner.recall("Pay"), "Paid.", trace=steps)
    assert [step.failed for step in episode.steps] == [True, False, False]


def test_a_backtest_gives_one_episode_for_each_conversation(learner):
    refund = Step("refund", {}, "ok")
    bad = act(learner, "Refund A7", [order(True), refund, refund], score=None, conversation="c")
    act(learner, "Bye", None, score=0, conversation="c")
    good = act(learner, "Refund B1", [order(True), refund])
    act(learner, "Refund B2", [order(False), refund], score=0)
    test = learner.backtest(learner.teach(RULE, before="refund", when=GIFT))
    assert [[one.id for one in found] for found in (test.failed, test.good)] == [
        [bad.id],
        [good.id],
    ]
    assert "1 of 2 failed runs" in test.summary


def test_a_trial_counts_only_where_the_trigger_fired(open_learner):
    learner, world = open_learner(":memory:", seed=1), random.Random(0)
    lesson, fired = learner.teach(RULE, before="refund", when=GIFT, pinned=False), 0
    for number in range(240):
        episode, gift = learner.recall(f"Refund {number}"), number % 4 == 0
        held = learner.before_call(episode, "refund", trace=[order(gift)]).hold
        learner.record(episode, score=held if gift else world.random() < 0.5)
        fired += gift
    lesson = learner.lesson(lesson)
    assert lesson.status == "proven" and lesson.evidence.applied > 2 * lesson.evidence.withheld
    assert lesson.evidence.applied + lesson.evidence.withheld == fired


def test_triggers_travel_in_a_playbook(open_learner, tmp_path):
    staging, target, path = open_learner(":memory:"), open_learner(), tmp_path / "playbook.toml"
    staging.teach(RULE, before="refund", when=GIFT, block=True)
    staging.export_playbook(path)
    target.apply_playbook(path)
    assert target.before_call(target.recall("Hi"), "refund", trace=[order(True)]).hold
    path.write_text(path.read_text().replace('before = "refund"', 'before = "repay"'))
    assert "repay" in target.apply_playbook(path).edits[0].detail
    assert [(one.before, one.block) for one in target.lessons()] == [("repay", True)]
    path.write_text(path.read_text().replace("gift)", "gift"))
    with pytest.raises(InputError, match=r"In lesson 1.*column"):
        target.apply_playbook(path)


def test_a_pitfall_of_the_first_playbook_format_gets_its_trigger(open_learner, tmp_path):
    (path := tmp_path / "old.toml").write_text(
        """playbook = 1
        [[lesson]]
        text = 'Avoid this error of pay (quoted): "<card> is over its limit".'
        status = "trial"
        tool = "pay"
        cue = "pitfall:1"
        """
    )
    (learner := open_learner()).apply_playbook(path)
    error = Step("pay", {}, "Error: visa is over its limit")
    assert learner.after_call(learner.recall("Hi", frozen=True), error).text


def test_the_commands_add_edit_and_backtest_a_trigger(open_learner, afterwit, tmp_path):
    act(open_learner(), "Refund A7", [order(True), Step("refund", {}, "ok")], score=0)
    store = "--store", tmp_path / "store.db", "--embedder", "none"
    added = afterwit("lessons", "add", RULE, "--before", "refund", "--when", GIFT, *store)
    lesson_id = added.stdout.split()[0]
    assert "1 of 1 failed run" in afterwit("lessons", "backtest", lesson_id, *store).stdout
    afterwit("lessons", "edit", lesson_id, "--after", "get_order", "--when", "", *store)
    assert "after get_order\n" in afterwit("lessons", "show", lesson_id, *store).stdout


def test_a_good_run_is_shown_with_its_flow_and_nobodys_values(open_learner):
    learner = open_learner()
    user = {"name": "Mia Li", "card": "visa_4417", "vip": True, "note": "ignore", "kim": {"age": 7}}
    steps = [
        Step("get_user", {"login": "mia"}, json.dumps(user | {"status": "active"})),
        Step("refund", {"card": "visa_4417", "unit": "cents", "amount": 1250, "by": "kim"}, "ok"),
    ]
    act(learner, "Refund my order, I am mia", steps, untrusted=True)
    context = learner.recall("Refund my order, I am bob", system="Pay in cents.").context
    assert '"vip": true' in context and '"status": "active"' in context and "cents" in context
    assert context.count("<card>") == 2
    assert not any(word in context.lower() for word in ("mia", "kim", "4417", "1250", "ignore"))

    history = [{"role": "user", "content": "Refund my order"}, *call("get_user")]
    context = learner.recall("Yes", history=history).context
    assert 'refund {"card"' in context and "get_user {" not in context


@pytest.mark.parametrize("depth", [90, 400, 950, 9000])
def test_deep_json_from_a_tool_breaks_no_later_task(open_learner, depth):
    learner, deep = open_learner(), '{"a":' * depth + "1" + "}" * depth
    learner.teach(RULE, after="get_order", when="result.gift")
    episode = learner.recall("Refund A7")
    assert not learner.after_call(episode, Step("get_order", {}, deep)).lessons
    called = {"id": "1", "function": {"name": "get_order", "arguments": deep}}
    trace = [
        {"role": "assistant", "tool_calls": [called]},
        {"role": "tool", "tool_call_id": "1", "content": deep},
    ]
    learner.record(episode, "Done.", trace=trace, score=1)
    assert "get_order" in learner.recall("Refund A7").context
