from collections import Counter
from pathlib import Path

import pytest

from afterwit.learning.interface.messages import plain_messages

SAMPLES = Path(__file__).parent / "samples/rewordings.txt"


def shares(learner, way):
    """Of the unrelated questions and of the rewordings: those that get the feedback."""
    cases = [line.split(" | ")[1:] for line in SAMPLES.read_text("utf-8").splitlines()[1:]]
    for question, answer, *_ in cases:
        learner.record(learner.recall(question), "I am not sure.", **{way: answer})
    reached = Counter()
    for _, answer, *sides in cases:
        for is_same, side in zip((True, False), sides, strict=True):
            contexts = (learner.recall(one, frozen=True).context for one in side.split("; "))
            reached[is_same] += sum(answer in context for context in contexts)
    return reached[False] / len(cases) / 2, reached[True] / len(cases) / 2


@pytest.mark.parametrize("way", ["correction", "comment"])
def test_without_an_embedder_feedback_reaches_its_own_words_and_no_other_question(
    open_learner, way
):
    unrelated, reworded = shares(open_learner(":memory:", embedder="none"), way)
    assert unrelated < 0.05 and reworded > 0.5


@pytest.mark.real_model
def test_the_default_embedder_also_finds_synonyms(open_learner):
    unrelated, reworded = shares(open_learner(":memory:", embedder="local"), "correction")
    assert unrelated < 0.05 and reworded > 0.85


def test_a_fact_needs_more_than_function_words_or_a_shared_frame(open_learner):
    learner = open_learner(embedder="none")
    facts = {
        "Wann ist die Kantine geöffnet?": "Die Kantine ist von 11 bis 14 Uhr geöffnet.",
        "¿Dónde está el aparcamiento?": "El aparcamiento está detrás de la oficina.",
        "What is the dose of ibuprofen?": "The dose of ibuprofen is 400 mg.",
    }
    for fact in facts.values():
        learner.add_fact(fact)
    for task, fact in facts.items():
        assert [one.text for one in learner.recall(task).facts] == [fact]
    others = "Wie ist die Adresse von dem Drucker?", "¿Dónde está la impresora?"
    assert not any(learner.recall(one).facts for one in (*others, "What is the dose of warfarin?"))


@pytest.mark.parametrize(
    "pairs",
    [
        [("Where is my card?", "card_arrival")],
        [("Where is my card?", {"queue": "cards"})],
        [("The card is here.", "The card is not here.")],
        [("The card is on the table.", "Die Karte liegt auf dem Tisch.")],
        [(f"Is {one} a card?", f"Verdict: no.\nReason: it is {one}.") for one in ("x", "y", "z")],
    ],
)
def test_a_label_or_a_format_is_shown_for_any_task(open_learner, pairs):
    learner = open_learner(embedder="none")
    for pair in pairs:
        learner.add_example(*pair)
    assert len(learner.recall("The weather is like a birthday card.").examples) == len(pairs)


def test_one_question_about_another_picture_is_another_task(open_learner):
    def about(picture):
        parts = [{"type": "text", "text": "Total?"}, {"type": "image", "url": f"file:{picture}"}]
        return plain_messages({"role": "user", "content": parts})[0]["content"]

    learner = open_learner(embedder="none")
    for picture, total in enumerate(("41.20", "7.99", "3.10")):
        learner.record(learner.recall(about(picture)), correction=total)
    assert [one.output for one in learner.recall(about(1)).examples] == ["7.99"]
    assert (learner.recall(about(9)).examples, learner.recall(about(9)).best_guess) == ([], None)


def test_a_comment_on_a_job_holds_for_the_same_job_on_another_thing(open_learner):
    learner = open_learner(embedder="none")
    learner.record(learner.recall("Summarise the March sales report"), comment="Use euros.")
    assert learner.recall("Summarise the April sales report").comments == ["Use euros."]
    assert learner.recall("Delete the March sales meeting").comments == []
