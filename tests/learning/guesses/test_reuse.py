import random

import pytest

from afterwit import AfterwitWarning
from afterwit.testing import ScriptedModel

TOPICS = {"card lost stolen": "cards", "refund money back": "refunds", "login password": "login"}


def stream(learner, tasks, label=TOPICS.get, source="check"):
    rng, known = random.Random(0), []
    for _ in range(tasks):
        topic = rng.choice(list(TOPICS))
        episode = learner.recall(f"{topic} n{rng.randrange(10**6)}")
        known.append(episode.known_answer and episode.known_answer == label(topic))
        learner.record(episode, episode.known_answer or "?", correction=label(topic), source=source)
    return known


def test_a_known_answer_is_offered_once_earned_and_withdrawn_when_answers_drift(open_learner):
    learner = open_learner(":memory:", reuse=0.97)
    known = stream(learner, 200)
    assert known[:30] == [None] * 30
    assert known[-50:].count(True) >= 45 and False not in known

    drifted = stream(learner, 30, lambda topic: f"new {TOPICS[topic]}")
    assert drifted.count(False) <= 4


def test_no_reuse_when_off_unaudited_or_where_outputs_never_recur(open_learner):
    assert set(stream(open_learner(":memory:"), 120)) == {None}
    assert set(stream(open_learner(":memory:", reuse=0.9), 120, source="model")) == {None}
    unique = stream(open_learner(":memory:", reuse=0.5), 120, lambda _: str(random.random()))
    assert set(unique) == {None}


def test_run_skips_the_model_for_a_known_answer(open_learner):
    model = ScriptedModel("asked")
    learner = open_learner(":memory:", model=model, reuse=0.9, reuse_audit=0, curation_budget=0)
    stream(learner, 120)
    assert learner.run("card lost stolen n1").output == "cards"
    assert learner.run("something else entirely").output == "asked"
    assert len(model.calls) == 1


def test_an_answer_from_experience_is_no_evidence_about_a_lesson(open_learner):
    learner = open_learner(":memory:", reuse=0.9)
    lesson = learner.teach("Maybe.", pinned=False)
    asked = stream(learner, 120).count(None)
    evidence = learner.lesson(lesson).evidence
    assert evidence.applied + evidence.withheld == asked < 80


def work(learner, tasks, agent_right, grade="all", seed=0):
    """A fifth of the labels cannot be told from the task. Returns (was reused, was right)."""
    rng, done = random.Random(seed), []
    for _ in range(tasks):
        topic = rng.choice(list(TOPICS)[:2])
        label = TOPICS[topic] if rng.random() < 0.8 else f"odd{rng.randrange(50)}"
        episode = learner.recall(f"{topic} n{rng.randrange(10**6)}")
        output = episode.known_answer or (label if rng.random() < agent_right else "wrong")
        right = output == label
        feedback = {
            "all": {"correction": label},
            "mistakes": {} if right else {"correction": label},
            "praise": {"score": 1} if right else {},
        }
        learner.record(episode, output, **feedback[grade])
        done.append((episode.known_answer is not None, right))
    return done


def test_auto_takes_over_from_a_worse_agent_and_hands_back_to_a_better_one(open_learner):
    learner = open_learner(":memory:", reuse="auto", seed=1, curation_budget=0)
    early = work(learner, 100, agent_right=0.2)
    assert sum(reused for reused, _ in early[-50:]) >= 35
    (progress,) = learner.progress()
    rights = [right for reused, right in early if reused]
    assert progress.saved_calls == len(rights)
    assert progress.reuse_precision == pytest.approx(sum(rights) / len(rights))

    late = work(learner, 200, agent_right=1, seed=1)
    assert not any(reused for reused, _ in late[-50:])


def test_auto_is_not_fooled_where_only_mistakes_are_reported(open_learner):
    learner = open_learner(":memory:", reuse="auto", seed=1, curation_budget=0)
    assert not any(reused for reused, _ in work(learner, 150, 0.85, grade="mistakes"))


def test_reuse_stays_off_and_says_why_where_only_good_answers_are_marked(open_learner):
    learner = open_learner(":memory:", reuse=0.9, seed=1)
    for topic, label in TOPICS.items():
        for n in range(3):
            learner.add_example(f"{topic} {n}", label)
    rng = random.Random(0)
    with pytest.warns(AfterwitWarning, match="Grade wrong answers too"):
        for n in range(80):
            episode = learner.recall(f"{rng.choice(list(TOPICS))} n{n}")
            assert episode.known_answer is None
            learner.record(episode, episode.best_guess, score=1 if n % 3 else None)
    assert "Grade wrong answers too" in learner.progress()[0].reuse_note


def test_audits_count_only_for_the_predictor_that_made_them(open_learner):
    learner = open_learner(":memory:", reuse=0.8, reuse_audit=0, reuse_templates=True)
    assert stream(learner, 50)[-1]
    for n in range(20):
        learner.add_example(f"track parcel {n + 100}", {"parcel": n + 100})
    learner.learn()
    episode = learner.recall("track parcel 7")
    assert (episode.parsed.best_guess, episode.known_answer) == ({"parcel": 7}, None)


NEAR_MISSES = {
    "move money from savings to checking": "move money from checking to savings",
    "turn on two-step login": "turn off two-step login",
    "order 12 chairs": "order 21 chairs",
    "book two rooms": "book three rooms",
    "lock the front door": "unlock the front door",
    "send me the newsletter": "don't send me the newsletter",
    "把美元换成欧元": "把欧元换成美元",
}


def test_an_ungraded_swap_number_or_opposite_gets_no_known_answer(open_learner):
    learner = open_learner(":memory:", embedder="none", reuse=0.6, reuse_audit=0)
    for form in ("{}", "{} please", "hi, {}", "{} today", "{} for me", "can you {}", "{} now"):
        for number, asked in enumerate(NEAR_MISSES):
            learner.record(learner.recall(form.format(asked)), "abcdefg"[number], score=1)
    for asked, reverse in NEAR_MISSES.items():
        assert learner.recall(f"so {asked}").known_answer
        assert learner.recall(f"so {reverse}").known_answer is None
    learner.record(learner.recall("order 21 chairs"), "c", score=1)
    assert learner.recall("so order 21 chairs").known_answer == "c"


def test_a_word_that_no_example_accounts_for_gets_no_known_answer(open_learner):
    learner = open_learner(
        ":memory:", embedder="none", reuse=0.8, reuse_audit=0, reuse_templates=True
    )
    for n in range(40):
        task = f"{('please ', '')[n % 2]}send {n + 5} dollars to {('Kim', 'Ito', 'Berg')[n % 3]}"
        learner.record(
            learner.recall(task), correction={"usd": n + 5, "to": task.split()[-1]}, output="?"
        )
        learner.record(
            learner.recall(f"book table n{n} for tomorrow", kind="book"), "friday", score=1
        )
        learner.record(learner.recall(f"cancel n{n}", kind="book"), "?", correction="none")
        learner.learn()
    assert learner.recall("send 50 dollars to Kim").known_answer
    assert learner.recall("book table n50 for tomorrow", kind="book").known_answer
    others = (
        "send 50 cents to Kim",
        "did I send 50 dollars to Kim",
        "send 5 thousand dollars to Kim",
    )
    assert not any(learner.recall(task).known_answer for task in others)
    assert not learner.recall("book table for the day after tomorrow", kind="book").known_answer


def test_after_a_sign_of_change_each_label_waits_until_it_is_confirmed(open_learner):
    learner = open_learner(":memory:", embedder="none", reuse=0.9, reuse_audit=0)
    stream(learner, 100)
    learner.record(learner.recall("card lost stolen n1"), "cards", correction="new cards")

    def agent(topic, answer):
        episodes = []
        for n in range(25):
            episodes.append(learner.recall(f"{topic} n{n * 7919}"))
            learner.record(episodes[-1], episodes[-1].known_answer or answer)
        return [episode.known_answer for episode in episodes]

    assert set(agent("card lost stolen", "new cards")) == {None}
    known = agent("refund money back", "refunds")
    assert (known[0], known[-1]) == (None, "refunds")
    (progress,) = learner.progress()
    low, high = progress.reuse_interval
    assert "paused for some labels" in progress.reuse_note and low < progress.reuse_precision < high


@pytest.mark.parametrize("is_old", [True, False])
def test_only_a_label_that_no_older_example_has_is_a_sign_of_change(open_learner, is_old):
    learner = open_learner(":memory:", reuse=0.9, reuse_audit=0, curation_budget=0)
    if is_old:
        learner.add_example("where is the nearest branch", "branches")
    stream(learner, 100)
    learner.record(learner.recall("card offices"), "?", correction="branches")
    known = [learner.recall(f"refund money back n{n}").known_answer for n in range(12)]
    assert known[-1] == ("refunds" if is_old else None)
