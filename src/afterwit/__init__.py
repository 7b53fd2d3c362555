"""Afterwit makes LLM agents learn from feedback, and shows which of their lessons help."""

from importlib import import_module

TYPE_CHECKING = False
if TYPE_CHECKING:
    from afterwit.errors import AfterwitError, AfterwitWarning
    from afterwit.learning.async_learner import AsyncLearner
    from afterwit.learning.episodes import Episode
    from afterwit.learning.evidence import Evidence
    from afterwit.learning.examples import Example
    from afterwit.learning.facts import Fact
    from afterwit.learning.judges import ModelJudge, exact_match
    from afterwit.learning.learner import Learner
    from afterwit.learning.lessons import Lesson
    from afterwit.settings import Settings

__version__ = "0.1.0"
__all__ = [
    "AfterwitError",
    "AfterwitWarning",
    "AsyncLearner",
    "Episode",
    "Evidence",
    "Example",
    "Fact",
    "Learner",
    "Lesson",
    "ModelJudge",
    "Settings",
    "exact_match",
]

# Each is imported on first use, so that importing the package loads nothing heavy.
_HOMES = {
    "AfterwitError": "errors",
    "AfterwitWarning": "errors",
    "AsyncLearner": "learning.async_learner",
    "Episode": "learning.episodes",
    "Evidence": "learning.evidence",
    "Example": "learning.examples",
    "Fact": "learning.facts",
    "Learner": "learning.learner",
    "Lesson": "learning.lessons",
    "ModelJudge": "learning.judges",
    "Settings": "settings",
    "exact_match": "learning.judges",
}


def __getattr__(name: str) -> object:
    if name not in _HOMES:
        raise AttributeError(f"module 'afterwit' has no attribute {name!r}")
    return getattr(import_module(f"afterwit.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
