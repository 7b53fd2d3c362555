import json

import pytest

from afterwit.actions import FeedbackModule, Planner
from afterwit.testing import ScriptedModel

INSIGHT = "The cache was stale; fetch from the origin after a release."
OPINION = json.dumps({"score": -0.5, "insight": INSIGHT})
LESSON = json.dumps({"operations": [{"text": "After a release, ask the origin server."}]})


def test_the_grade_is_the_score_and_the_insight_becomes_a_lesson(store, open_learner):
    model = ScriptedModel(OPINION, LESSON, '{"action": "origin"}')
    learner = open_learner(store, model=model, trials=False)
    feedback = FeedbackModule(learner, evaluate=True, goal="Serve fresh pages")

    assert feedback.collect_feedback("cache", "old page", state={"release": True}) == -0.5
    assert all(part in model.prompts[0] for part in ("Serve fresh pages", "release", "old page"))
    assert feedback.get_feedback_history()[0]["insight"] == INSIGHT
    [episode] = learner.episodes(kind="action")
    assert episode.score == 0.25

    learner.learn()
    assert INSIGHT in model.prompts[1]
    assert [lesson.status for lesson in learner.lessons()] == ["trial"]
    Planner(feedback, ["cache", "origin"]).plan({"release": True})
    assert "After a release, ask the origin server." in model.prompts[2]


def test_a_lesson_from_untrusted_outcomes_waits_for_a_person(open_learner):
    learner = open_learner(model=ScriptedModel(OPINION, LESSON))
    FeedbackModule(learner, evaluate=True, untrusted=True).collect_feedback("cache", "old page")
    learner.learn()
    assert [lesson.status for lesson in learner.lessons()] == ["proposed"]


@pytest.mark.parametrize(
    "reply",
    [ConnectionError(), "Fine!", '{"score": 7}', '{"score": NaN}', '{"score": 0.1, "insight": "cu'],
)
def test_the_plain_score_stands_when_the_model_fails(reply, caplog):
    feedback = FeedbackModule(evaluate=ScriptedModel(reply))
    assert feedback.collect_feedback("cache", "page") == 1.0
    assert "insight" not in feedback.get_feedback_history()[0]
    assert "plain score" in caplog.text


def test_what_code_established_outranks_the_model():
    feedback = FeedbackModule(evaluate=ScriptedModel(OPINION))
    assert feedback.collect_feedback("cache", "page", lambda _: 0.9) == 0.9
    assert feedback.collect_feedback("cache", None) == -1.0
    assert [entry["insight"] for entry in feedback.get_feedback_history()] == [INSIGHT] * 2


def test_the_prompt_can_be_replaced(monkeypatch):
    monkeypatch.setenv("FEEDBACK_EVALUATION_PROMPT", 'Be harsh on {action} for {goal}: {"a": 1}')
    model = ScriptedModel(OPINION)
    FeedbackModule(evaluate=model, goal="speed").collect_feedback("cache", "{goal}")
    assert model.prompts[0].startswith('Be harsh on cache for speed: {"a": 1}\n')
    assert 'Outcome: "{goal}"' in model.prompts[0] and "An agent took" not in model.prompts[0]


@pytest.mark.parametrize(
    ("own_judge", "use_model", "no_evidence"),
    [(True, True, True), (False, True, False), (False, False, True)],
)
def test_only_another_models_grade_of_a_models_choice_is_evidence(
    open_learner, own_judge, use_model, no_evidence
):
    learner = open_learner(model=ScriptedModel('{"action": "cache"}', OPINION))
    feedback = FeedbackModule(learner, evaluate=own_judge or ScriptedModel(OPINION))
    feedback.collect_feedback(Planner(feedback, ["cache"], use_model=use_model).plan(), "page")
    [given] = learner.episodes()[0].feedback
    assert (given.source, given.self_rated, given.comments) == ("model", no_evidence, (INSIGHT,))


@pytest.mark.long
@pytest.mark.real_model
def test_the_local_model_plans_and_tells_a_good_outcome_from_a_bad_one(open_learner):
    learner = open_learner(model="local")
    feedback = FeedbackModule(learner, evaluate=True, goal="Send the newsletter")
    plan = Planner(feedback, ["send", "wait"]).plan()
    assert plan.chosen_by == "model"
    good = feedback.collect_feedback("send", "Delivered to 120 readers")
    assert good > 0 >= feedback.collect_feedback("send", "SMTP connection refused")
