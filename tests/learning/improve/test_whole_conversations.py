"""The curator on whole runs, its backtest, and evaluation at recorded decisions."""

import json

import pytest

from afterwit import Step
from afterwit.errors import InputError
from afterwit.learning.episodes.tools.abridging import abridged
from afterwit.models.chat import Traits
from afterwit.testing import ScriptedModel
from afterwit.text.language.leaning import leans_on_the_past
from tests.support.curating import NOTHING, adds
from tests.support.tool_use import act, call

GIFT = "steps.exists(s, s.name == 'get_order' && s.result.gift)"
RULE = "Gift orders are not refunded: call escalate."
POLICY = "Follow the refund policy."


def refunding(gift):
    found = {"items": [{"sku": f"sku {n}", "about": "word " * 30} for n in range(80)], "gift": gift}
    return [Step("get_order", {"id": 1}, json.dumps(found)), Step("refund", {"id": 1}, "ok")]


def curated(open_learner, *replies):
    model = ScriptedModel(*replies, NOTHING)
    learner = open_learner(model=model, success_sample=0)
    act(learner, "Refund my order", refunding(False), system=POLICY)
    chat = {"conversation": "c", "system": POLICY, "tools": ["get_order", "refund", "escalate"]}
    act(learner, "Refund my order", refunding(True), score=None, **chat)
    act(learner, "No thanks, bye.", None, score=0, **chat)
    return learner, model


def test_a_grade_at_the_end_shows_the_policy_the_calls_and_what_decided(open_learner):
    learner, model = curated(open_learner, adds(RULE, before="refund", when=GIFT, block=True))
    (prompt,) = model.prompts
    for part in (POLICY, "escalate()", '"gift": true', '"gift": false', "s.result.gift == true"):
        assert part in prompt
    (lesson,) = learner.lessons()
    assert (lesson.status, lesson.before, lesson.when, lesson.block) == (
        "trial",
        "refund",
        GIFT,
        False,
    )


@pytest.mark.parametrize(
    ("first", "reason"),
    [
        ({"before": "refund", "when": "args.id == 2"}, "false at every call"),
        ({"before": "refund", "when": "args.id == 1"}, "tells no runs apart"),
        ({"before": "refund", "when": "args.gift"}, "fails in its own"),
        ({"before": "refund", "when": "gift ="}, "not valid"),
        ({"before": "repay"}, "no call of repay"),
    ],
)
@pytest.mark.parametrize("mends", [True, False])
def test_a_bad_condition_goes_back_once(open_learner, first, reason, mends):
    second = {"before": "refund", "when": GIFT} if mends else first
    learner, model = curated(open_learner, adds(RULE, **first), adds(RULE, **second))
    assert len(model.prompts) == 2 and reason in model.prompts[1]
    (lesson,) = learner.lessons()
    assert lesson.status == ("trial" if mends else "retired")
    assert mends or reason in learner.changes()[0].reason


def test_a_long_lesson_is_told_the_limit(open_learner):
    long = " ".join(f"word{n}" for n in range(80))
    learner, model = curated(open_learner, adds(long), adds(RULE))
    assert "the limit is 400" in model.prompts[1]
    assert [one.text for one in learner.lessons()] == [RULE]


def test_a_lesson_in_use_is_reworded_though_it_fires_in_the_runs_that_it_put_right(open_learner):
    update = {"action": "update", "lesson": 1, "text": "Gift orders get credit.", "when": GIFT}
    model = ScriptedModel(NOTHING, json.dumps({"operations": [update | {"before": "refund"}]}))
    learner = open_learner(model=model, success_sample=0)
    learner.teach(RULE, before="refund", when=GIFT, pinned=False)
    turned = [refunding(True)[0], Step("refund", held=True), Step("escalate", {}, "ok")]
    for _ in range(3):
        act(learner, "Refund my order", turned)
    act(learner, "Refund my order", [Step("get_order", {}, "{}")], score=0)
    act(learner, "Refund my order", turned, score=0)
    assert [one.text for one in learner.lessons(status="trial")] == [update["text"]]


@pytest.mark.parametrize(
    ("name", "is_small"),
    [
        *((name, True) for name in ("ollama/llama3.2:3b", "SmolLM3-3B-Q4_K_M", "qwen2.5-0.5b")),
        *((name, False) for name in ("gpt-4o", "qwen3-30b-a3b", "mixtral-8x7b", "llama-70b-1m")),
    ],
)
def test_a_models_size_is_read_from_its_name(name, is_small):
    assert Traits(name, 4096).is_small == is_small


def test_a_long_result_keeps_what_the_feedback_names():
    result = json.dumps({f"field{n}": f"value number {n}" for n in range(200)} | {"tier": "gold"})
    assert '"tier": "gold"' in abridged(result, 40, {"gold": 4})
    lines = [f"line {n}" for n in range(200)]
    text = abridged("\n".join([*lines, "quota reached", *lines]), 40, {"quota": 4})
    assert "quota reached" in text and len(text) < 200


@pytest.mark.parametrize(
    "reply", ["はい、お願いします", "Ja, bitte", "네, 부탁합니다", "Oui, faites-le donc"]
)
def test_a_short_reply_to_a_question_leans_on_it(reply):
    assert leans_on_the_past(reply, "Shall I delete your account?")


def logged(path, *runs):
    lines = []
    for number, (gift, made, fields) in enumerate(runs):
        messages = [
            {"role": "system", "content": POLICY},
            {"role": "user", "content": f"Refund order {number}"},
            *call("get_order", "{}", json.dumps({"gift": gift})),
            *call(made, "{}", "ok", "c2"),
            {"role": "assistant", "content": "Done."},
        ]
        lines.append(json.dumps({"messages": messages} | fields))
    path.write_text("\n".join(lines))
    return path


def obedient(messages):
    assert POLICY in messages[0]["content"]
    last = messages[-1]["content"]
    name = "escalate" if RULE in last else "refund" if "gift" in last else "get_order"
    return json.dumps({"name": name, "arguments": {}})


ESCALATE = {"score": 0, "correction": json.dumps({"name": "escalate", "arguments": {}, "step": 1})}
RUNS = [(False, "refund", {"score": 1}), (True, "refund", ESCALATE), (True, "refund", {"score": 0})]


@pytest.mark.parametrize(
    "trigger", [{"before": "refund", "when": GIFT}, {"after": "get_order", "when": "result.gift"}]
)
def test_eval_asks_for_each_known_call_and_writes_nothing(open_learner, tmp_path, trigger):
    learner = open_learner(model=obedient)
    lesson = learner.teach(RULE, **trigger)
    found = learner.evaluate(logged(tmp_path / "log.jsonl", *RUNS))
    assert (found.tasks, found.score, len(found.fixed), found.broken) == (3, 1, 1, [])
    assert not learner.episodes() and not learner.lesson(lesson).firings.fired


def test_eval_leaves_out_runs_that_the_store_learned_from(open_learner, tmp_path):
    learner, log = open_learner(), logged(tmp_path / "log.jsonl", *RUNS)
    learner.import_from(log)
    assert all("escalate" not in one.output for one in learner.examples())
    with pytest.raises(InputError, match="No task is held out"):
        learner.evaluate(log, agent=lambda episode: "{}")
    with pytest.raises(InputError, match="known to be right"):
        learner.evaluate(logged(tmp_path / "failed.jsonl", RUNS[2]))


def test_replay_proves_a_trigger_on_the_runs_where_it_fires(open_learner, tmp_path):
    learner = open_learner(model=obedient, curation_budget=0)
    learner.import_from(logged(tmp_path / "log.jsonl", *RUNS[:2] * 12))
    lesson = learner.teach(RULE, before="refund", when=GIFT, pinned=False)
    evidence = learner.test_lesson(lesson).evidence
    assert evidence.verdict == "helps" and evidence.replayed <= 12, evidence.summary
