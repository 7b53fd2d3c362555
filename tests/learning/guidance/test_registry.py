"""The extensions in docs/extending.md work once they are listed where the page says."""

from afterwit.learning import service
from afterwit.learning.guesses import guesses
from afterwit.learning.guidance.registry import Kinds
from tests.test_docs import ROOT, examples


def test_a_new_predictor_and_a_new_kind_of_guidance(open_learner, monkeypatch):
    written = {}
    for code in examples(ROOT / "docs/extending.md")[-2:]:
        exec(code, written)
    monkeypatch.setattr(guesses, "PREDICTORS", (written["Unanimous"](), *guesses.PREDICTORS))
    monkeypatch.setitem(Kinds.__annotations__, "glossary", written["Glossary"])
    monkeypatch.setattr(service, "_declared", service._declared.__wrapped__)  # it is cached
    learner = open_learner()
    learner.add_example("I need an RMA for my bike", "returns")
    episode = learner.recall("Can I get an RMA?")
    assert episode.best_guess == "returns"
    assert "Our words:\n- RMA means" in episode.system == learner.episode(episode).system
