"""Finds the grade of a logged conversation. What is not plainly a grade from 0 to 1 is none."""

import math
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any
from unicodedata import normalize

from afterwit.errors import InputError
from afterwit.learning.episodes.grades import SOURCES
from afterwit.learning.files.logs.conversation import Conversation, LoggedGrade, Record, decoded
from afterwit.text.records import plain_name
from afterwit.text.tokens import clip

GOOD = 0.9
_OURS = frozenset({"score", "reward"})
_PLAIN = _OURS | {
    *("correct", "iscorrect", "correctness", "accuracy", "success", "passed", "pass", "resolved"),
    *("ok", "helpful", "feedback", "userfeedback", "thumbs", "thumbsup", "verdict", "accepted"),
    *("good", "isgood", "ktotag"),
}
"""More is better, and 1 is the most."""
_DOUBTFUL = re.compile(
    r"(?:score|reward|rating|(?<!up)grade|stars|votes?|thumbsdown|quality|helpfulness|csat|liked|"
    r"wrong|incorrect|approved|评分|得分|分数)s?$"
)
"""These may be grades, but only the importer knows their scale."""
_LISTS = ("scores", "evaluations", "annotations", "feedback")
_VERDICTS = {
    **dict.fromkeys(("true", "yes", "good", "pass", "passed", "correct", "up", "thumbsup"), 1.0),
    **dict.fromkeys(("false", "no", "bad", "fail", "failed", "incorrect", "down"), 0.0),
    "right": 1.0,
    "positive": 1.0,
    "wrong": 0.0,
    "negative": 0.0,
    "thumbsdown": 0.0,
}
_NO_GRADE = ("", "-", "nan", "n/a", "#n/a", "na", "null", "none")
_NUMBER = r"(-?\d+(?:\.\d+)?)"


class OffScaleError(InputError):
    """A score lies outside the scale."""


@dataclass(frozen=True)
class Grading:
    field: str | None = None
    """A field, a path such as `result.reward`, or the name of a score."""
    scale: str | None = None
    """The worst score and the best, as in `1-5`."""
    good: bool = False
    is_live: bool = False
    """Scores come one by one, so no later one can show that a 1 was the worst of five."""

    def __post_init__(self) -> None:
        self._ends()

    def graded(self, given: Conversation) -> Conversation:
        """Of several grades, the highest source's count, and of those the lowest."""
        latest = {(plain_name(one.name), one.source): one for one in given.grades}
        wanted = [plain_name(self.field)] if self.field else ["score", "reward"]
        counted = [one for (name, _), one in latest.items() if name in wanted]
        if not counted and not self.field:
            counted = [one for (name, _), one in latest.items() if name in _PLAIN]
        scores = [(one.source, s) for one in counted if (s := self._score(one)) is not None]
        if not scores and not counted and self.good and given.correction is None:
            return replace(given, score=1.0, is_all_good=True)
        source, score = min(
            scores, key=lambda one: (SOURCES.index(one[0]), one[1]), default=(given.source, None)
        )
        comments = dict.fromkeys(filter(None, [given.comment, *(one.comment for one in counted)]))
        return replace(given, score=score, source=source, comment="\n".join(comments) or None)

    def named_in(self, record: Record) -> list[LoggedGrade]:
        """The field that the importer has named, where the record has it."""
        value: Any = record
        for part in [self.field] if self.field in record.named else (self.field or "").split("."):
            if not part or part not in (fields := Record(decoded(value))):
                return []
            value = fields[part]
        return [LoggedGrade(self.field or "", value)]

    def _score(self, grade: LoggedGrade) -> float | None:
        value, (worst, best) = grade.value, self._ends()
        if isinstance(value, bool | str) and (verdict := verdict_of(value)) is not None:
            return float(verdict if worst < best else not verdict)
        if value is None or str(value).strip().lower() in _NO_GRADE:
            return None
        with suppress(ValueError):
            value = (
                float(normalize("NFKC", value).replace(",", "."))
                if isinstance(value, str)
                else value
            )
        if not isinstance(value, int | float) or value in (math.inf, -math.inf):
            raise InputError(f"its '{grade.name}' is no grade: {clip(repr(value), 40)}.")
        if self.is_live and not self.scale and value and plain_name(grade.name) not in _OURS:
            return None
        if not min(worst, best) <= value <= max(worst, best):
            raise OffScaleError(
                f"its '{grade.name}' is {clip(str(grade.value), 20)}, outside {worst:g} to "
                f"{best:g}. Name the worst and the best score, as in --scale 1-5."
            )
        return abs((value - worst) / (best - worst))

    def _ends(self) -> tuple[float, float]:
        found = re.fullmatch(rf"{_NUMBER} ?(?:-|\.\.|:|,|to) ?{_NUMBER}", self.scale or "0-1")
        if not found or math.isclose(float(found[1]), float(found[2])):
            raise InputError("A scale is the worst score and the best, as in 1-5 or -1..1.")
        return float(found[1]), float(found[2])


def is_plain(grade: LoggedGrade) -> bool:
    return plain_name(grade.name) in _PLAIN


def verdict_of(value: Any) -> float | None:
    return _VERDICTS.get(plain_name(clip(str(value), 20)))


def grades_in(record: Record) -> Iterator[LoggedGrade]:
    """All that may be one, whether or not it will count."""
    for name, given in record.named.items():
        plain = plain_name(name)
        if plain in _LISTS and isinstance(value := decoded(given), list | Mapping):
            yield from _listed(value)
        elif plain == "label" and (isinstance(given, bool) or str(given).lower() in _VERDICTS):
            yield LoggedGrade("verdict", given)
        elif plain in {"feedback", "userfeedback"} and _is_prose(given):
            yield LoggedGrade(name, None, given)
        elif plain in _PLAIN or _DOUBTFUL.search(plain) or (plain == "label" and _is_bit(given)):
            yield LoggedGrade(name, given)


def _is_bit(value: Any) -> bool:
    return value in (0, 1, "0", "1")


def _is_prose(value: Any) -> bool:
    return isinstance(value, str) and verdict_of(value) is None and any(map(str.isalpha, value))


def _listed(given: list[Any] | Mapping[str, Any]) -> Iterator[LoggedGrade]:
    if isinstance(given, Mapping) and given.keys().isdisjoint({"name", "key", "score"}):
        yield from (LoggedGrade(name, value) for name, value in given.items())
        return
    for one in map(Record, given if isinstance(given, list) else [given]):
        if one:
            name = one.text("name", "key") or "score"
            yield LoggedGrade(name, one.first("value", "score"), one.text("comment"))
