"""Tells a bracket of the subject, such as x[0] or the vector [3, 4], from a citation."""

import re
from collections.abc import Collection

from afterwit.tutor.wording import content_terms, words

BRACKET = r"\[\d+(?:\s*[,，]\s*\d+)*\]"
SUBSCRIPTED = rf"(?<![A-Za-z0-9_'’])(?P<name>[A-Za-z_][A-Za-z0-9_]*)(?:{BRACKET})+"

_BRACKET = re.compile(BRACKET)
_SUBSCRIPTED = re.compile(SUBSCRIPTED)
_CODE_NAME = re.compile(r"^.$|_|^[a-z]+[A-Z][a-z]")
_CLAUSE_END = re.compile(r"\s*(?:[,;:!?。，；]|\.(?!\w)|$)", re.MULTILINE)
_REACH = 60


class Notation:
    """The brackets of some passages."""

    def __init__(self, passages: Collection[str]) -> None:
        text = "\n".join(passages)
        self._terms = content_terms(text)
        self._names = {found["name"] for found in _SUBSCRIPTED.finditer(text)}
        self._placed = {_placed(found) for one in passages for found in _BRACKET.finditer(one)}

    def is_subscript(self, found: re.Match[str]) -> bool:
        """For a match of `SUBSCRIPTED`. Models also cite with no space, as in "the sea[1]."."""
        name = found["name"]
        if name in self._names or _CODE_NAME.search(name) or "[0]" in found[0]:
            return True
        is_prose = content_terms(name) <= self._terms
        return not is_prose and not _CLAUSE_END.match(found.string, found.end())

    def has(self, text: str, start: int) -> bool:
        """Whether a passage has the bracket at `start`, after the same word. No passage is
        numbered 0, so an interval such as [0, 1] may follow any word."""
        if (found := _BRACKET.match(text, start)) is None:
            return False
        word, numbers = _placed(found)
        if numbers[0] == "0":
            return any(numbers == other for _, other in self._placed)
        return bool(word) and (word, numbers) in self._placed


def _placed(found: re.Match[str]) -> tuple[str, tuple[str, ...]]:
    before = words(found.string[max(found.start() - _REACH, 0) : found.start()])
    return "".join(before[-1:]), tuple(re.findall(r"\d+", found[0]))
