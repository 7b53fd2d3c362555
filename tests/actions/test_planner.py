import random
from collections import defaultdict

import pytest

from afterwit import AfterwitError
from afterwit.actions import FeedbackModule, Planner, bandit, beliefs
from afterwit.actions.cues import cues_of
from afterwit.learning.learner import space_of
from afterwit.store.tables.actions import action_beliefs
from afterwit.testing import ScriptedModel

ACTIONS = ["a", "b", "c", "d", "e"]


def among_noise(chance):
    site = chance.randrange(4)
    return site, {"site": f"s{site}", "id": str(chance.random()), "sky": chance.choice("xyz")}


def in_words(chance):
    busy = chance.randrange(2)
    return busy, f"Request {chance.getrandbits(40)}: the server is {['idle', 'busy'][busy]}"


WORLDS = {
    "names": lambda chance: (site := chance.randrange(4), f"s{site}"),
    "among noise": among_noise,
    "in words": in_words,
    "a threshold": lambda chance: ((load := chance.uniform(0, 100)) > 64, {"load": load}),
    "two fields together": lambda chance: (
        (one := chance.randrange(2)) ^ (other := chance.randrange(2)),
        {"one": one, "other": other},
    ),
}


@pytest.mark.parametrize("world", WORLDS)
def test_the_bandit_finds_what_matters_and_follows_a_change(world):
    chance, known, best_picks = random.Random(1), defaultdict(bandit.Belief), []
    for step in range(2400):
        situation, state = WORLDS[world](chance)
        present = [known[cue] for cue in cues_of(state)]
        action = bandit.choose(present, ACTIONS, chance)
        best_picks.append(action == ACTIONS[situation + (step >= 1200)])
        worked = chance.random() < (0.8 if best_picks[-1] else 0.3)
        bandit.learn(present, action, 1 if worked else -1, 70)
    assert sum(best_picks[800:1200]) > 320 and sum(best_picks[2000:]) > 320


def test_what_was_learned_outlasts_history_and_process_until_a_reset(store, open_learner):
    first = FeedbackModule(open_learner(store, feedback_history_size=2))
    for _ in range(6):
        for state, best in {"day": "a", "night": "b"}.items():
            for action in "ab":
                first.collect_feedback(action, action == best or None, state=state)
    feedback = FeedbackModule(open_learner(store))
    planner = Planner(feedback, ["a", "b"])
    assert {planner.plan("day").action for _ in range(20)} == {"a"}
    assert {planner.plan("night").action for _ in range(20)} == {"b"}
    feedback.reset_feedback_history()
    assert {planner.plan("day").action for _ in range(20)} == {"a", "b"}


def test_cues_seen_once_do_not_pile_up(learner, monkeypatch):
    monkeypatch.setattr(beliefs, "_STEPS_KEPT_PER_VISIT", 5)
    feedback, sizes = FeedbackModule(learner), []
    for number in range(30):
        feedback.collect_feedback("a", "done", state={"id": f"r{number}", "site": "x"})
        sizes.append(len(space_of(learner).db.rows(action_beliefs.select())))
    assert sizes[0] < sizes[10] == sizes[29]


def test_the_model_sees_all_that_is_known(open_learner):
    def retry():
        """Ask the same server again."""

    model = ScriptedModel('<think>{"action": "wait"}</think>```json\n{"action": "retry"}\n```')
    learner = open_learner(model=model)
    learner.teach("Never wait twice in a row.", kind="action")
    feedback = FeedbackModule(learner)
    feedback.collect_feedback("wait", "slept well", state={"load": "high"})
    actions = {"retry": retry, "wait": "Sleep a minute."}
    planner = Planner(feedback, actions, goal="Get the report", personality="You are patient.")

    plan = planner.plan({"load": "high"})
    assert (plan.action, plan.chosen_by) == ("retry", "model")
    for part in (
        "Get the report",
        "You are patient.",
        'State: {"load": "high"}',
        "retry: Ask the same server again.",
        "wait: Sleep a minute.",
        "wait: 100% of 1 succeeded",
        "retry: not tried yet",
        "slept well",
        "Never wait twice in a row.",
    ):
        assert part in model.prompts[0]

    feedback.collect_feedback(plan, "the report")
    assert learner.episode(plan.episode_id).score == 1.0
    planner.plan({"load": "high"})
    assert {"role": "assistant", "content": '{"action": "retry"}'} in model.calls[1]


@pytest.mark.parametrize("reply", ["check_news", "`Check news`.", '{"action": "CHECK_NEWS"}'])
def test_a_loosely_written_name_counts(open_learner, reply):
    feedback = FeedbackModule(open_learner(model=ScriptedModel(reply)))
    plan = Planner(feedback, ["check_news", "idle"]).plan()
    assert (plan.action, plan.chosen_by) == ("check_news", "model")


@pytest.mark.parametrize(
    ("reply", "score"),
    [('{"action": "fly"}', 0), ("", 0), ("<think>a or", None), (ConnectionError(), None)],
)
def test_the_bandit_picks_when_the_model_does_not(open_learner, reply, score):
    learner = open_learner(model=ScriptedModel(reply))
    plan = Planner(FeedbackModule(learner), ACTIONS).plan("calm")
    assert plan.action in ACTIONS and plan.chosen_by == "bandit"
    assert [episode.score for episode in learner.episodes()] == [score]


def test_forgetting_an_episode_erases_its_step(open_learner):
    learner = open_learner(model=ScriptedModel("a"))
    feedback = FeedbackModule(learner)
    done, running = (Planner(feedback, ACTIONS).plan(state) for state in ("one", "two"))
    feedback.collect_feedback(done, "first")
    for plan in (done, running):
        learner.forget(episode=plan.episode_id)
    feedback.collect_feedback(running, "second")
    assert [entry["outcome"] for entry in feedback.get_feedback_history()] == ["second"]


@pytest.mark.parametrize("actions", [[], "abc", None, [""], [1]])
def test_unusable_actions_are_refused(actions):
    with pytest.raises(AfterwitError):
        Planner(FeedbackModule(), actions)
