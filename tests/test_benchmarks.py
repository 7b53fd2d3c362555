"""The benchmarks that need a real model, with scripts in its place: this proves only plumbing."""

import json

import pytest

from afterwit.errors import ModelError
from benchmarks import support
from benchmarks.peers import text_lessons
from benchmarks.support_worlds import WORLDS, tickets
from tests.support.provider import Answer

MODELS = ["--model", "openai/any", "--embedder", "openai/any"]
LESSON = {
    "text": "For a gift order, use escalate instead.",
    "before": "refund",
    "when": "steps.exists(s, s.name == 'get_order' && s.result.gift)",
}


@pytest.fixture
def provider(provider, monkeypatch):
    monkeypatch.setenv("OPENAI_BASE_URL", provider.url)
    monkeypatch.setenv("OPENAI_API_KEY", "test")
    return provider


def chats(provider):
    return [one for one in provider.requests if "messages" in one]


def clerk(body):
    """It refunds whatever is asked, unless a held call tells it to escalate."""
    said = [one["content"] for one in body["messages"]]
    if "You keep the lessons" in said[0]:
        return json.dumps({"operations": [LESSON]})
    start = max(at for at, one in enumerate(body["messages"]) if is_a_task(one))
    calls = ["get_order", "open_return", "refund", *["escalate"] * (LESSON["text"] in said[-1])]
    name = [*calls, *["refund"] * 8][(len(said) - start) // 2]
    return json.dumps({"tool": name})


def is_a_task(message):
    return message["role"] == "user" and not message["content"].startswith("Result")


@pytest.mark.parametrize("world", WORLDS.values(), ids=WORLDS)
def test_a_ticket_is_solved_by_its_rule_and_by_nothing_else(world):
    given = list(tickets(world, 400, 0))
    assert {one.rule for one in given[:200]} == {None, *world.rules}
    assert {one.rule for one in given[200:]} == {None, world.changed, *world.rules[1:]}
    for one in given:
        lookup = next(iter(world.tools))
        assert one.call(one.right_tool).startswith("Error") and not one.is_solved
        for tool in (lookup, *(first for first, _ in world.needs.values()), one.right_tool):
            one.call(tool)
        assert one.is_solved and one.comment is None
        one.done[-1] = one.job
        assert one.is_solved == (one.rule is None)


def test_the_support_benchmark_carries_a_lesson_to_its_call_and_resumes(provider):
    arguments = [*MODELS, "--tasks", "24", "--seed", "19"]
    provider.replies = [*[clerk] * 20, Answer(status=401), clerk]
    with pytest.raises(ModelError):
        support.main(arguments)
    results = support.main(arguments)
    assert sum(results["Afterwit"][0]) > sum(results["no learning"][0]) > 0
    asked = [json.dumps(one["messages"]) for one in chats(provider)]
    assert any("Feedback so far" in one for one in asked)
    assert any(sum(map(is_a_task, one["messages"])) > 1 for one in chats(provider))
    assert len(asked) - len(set(asked)) == 1
    assert support.main(arguments) == results and len(chats(provider)) == len(asked)


def test_gepa_and_afterwit_get_the_same_feedback_and_as_many_calls(provider):
    rule = "Software always goes to the manager."

    def model(body):
        first, whole = body["messages"][0], str(body["messages"])
        if "You keep the lessons" in first["content"]:
            return json.dumps({"operations": [{"text": rule, "general": True}] * (rule in whole)})
        if first["role"] == "user":
            return f"```\nDecide. {rule * (rule in whole)}\n```"
        is_software = "software" in body["messages"][-1]["content"]
        return "manager" if is_software and rule in whole else "approve"

    provider.replies = [model]
    sizes = [
        "--only",
        "expenses",
        "--calls",
        "40",
        "--tasks",
        "40",
        "--held-out",
        "20",
        "--seed",
        "1",
    ]
    rows = {row[1]: row for row in text_lessons.main([*MODELS, *sizes])}
    scores = {arm: float(row[2]) for arm, row in rows.items()}
    assert min(scores["GEPA"], scores["Afterwit"]) > scores["no learning"]
    assert rows["GEPA"][4] == rows["Afterwit"][4] >= 40
