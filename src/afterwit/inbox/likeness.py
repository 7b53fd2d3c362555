"""Whether two entries tell of the same error. A wrong yes hides one, so these rules are strict."""

import re
from functools import cache, lru_cache
from typing import TYPE_CHECKING, NamedTuple

from afterwit.inbox.entries import Entry
from afterwit.inbox.layout import inline
from afterwit.store.ids import digest
from afterwit.text.language import stop_words
from afterwit.text.language.likeness import seems_opposed
from afterwit.text.language.signs import says_the_same
from afterwit.text.tokens import normalise, terms

if TYPE_CHECKING:
    from afterwit.learning.interface.services import Embedding

_SAME_ERROR_COSINE = 0.8
_SAME_ADVICE_COSINE = 0.7
_SAME_WORDS = 0.8
_NAME = re.compile(r"\w+(?:[-./_:]\w+)+|\w*\d\w*|\b\w+[a-z][A-Z]\w*", re.ASCII)
_SOURCE = re.compile(r"\bfrom (?:the )?([\w./-]*\w)|从 ?([\w./-]+|\S\S)", re.ASCII)
_TARGET = re.compile(r"\b(?:in)?to (?:the )?([\w./-]*\w)|[到至] ?([\w./-]+|\S\S)", re.ASCII)


class Told(NamedTuple):
    summary: str
    pattern: str

    @classmethod
    def by(cls, entry: Entry) -> "Told":
        return cls(inline(entry.summary), pattern_of(entry))


def pattern_of(entry: Entry) -> str:
    return inline(entry.field("pattern-key"), 100) or digest(normalise(inline(entry.summary)))[:16]


class Likeness:
    def __init__(self, embedding: "Embedding") -> None:
        self._query = cache(embedding.query)

    def same_error(self, one: Told, other: Told, *, is_correction: bool = False) -> bool:
        if one.pattern == other.pattern:
            return True
        first, second = one.summary, other.summary
        names = _names(first)
        if names != _names(second):
            return False
        if is_correction:
            return says_the_same(first, second)
        if _differ_in_one_word(first, second):
            return False
        # A shared name, such as a command's, already says much.
        is_alike = (
            _overlap(first, second) >= (0.65 if names else _SAME_WORDS)
            or (self._cosine(first, second) or 0) >= _SAME_ERROR_COSINE
        )
        return is_alike and not _is_the_other_way_round(first, second)

    def same_advice(self, one: str, other: str) -> bool:
        """For two rules about one error."""
        if seems_opposed(one, other) or seems_opposed(other, one):
            return False
        return _overlap(one, other) >= 0.6 or (self._cosine(one, other) or 0) >= _SAME_ADVICE_COSINE

    def _cosine(self, one: str, other: str) -> float | None:
        first, second = self._query(one), self._query(other)
        if first.vector is None or second.vector is None or min(first.trust, second.trust) < 0.75:
            return None
        return float(first.vector @ second.vector)


@lru_cache(maxsize=8192)
def _names(text: str) -> frozenset[str]:
    """Files, commands and numbers: an error that differs in these is another error."""
    return frozenset(name.casefold() for name in _NAME.findall(text))


@lru_cache(maxsize=8192)
def telling_words(text: str) -> frozenset[str]:
    return frozenset(terms(text)) - stop_words.IN_ERRORS


def _overlap(one: str, other: str) -> float:
    first, second = telling_words(one), telling_words(other)
    return len(first & second) / max(len(first | second), 1)


def _is_the_other_way_round(one: str, other: str) -> bool:
    """A rewording may move words about, but no two of them trade their roles."""
    (source, target), (other_source, other_target) = _ends(one), _ends(other)
    if (source - target) & other_target and (target - source) & other_source:
        return True
    shared = set(terms(one)) & set(terms(other))
    first, second = ([word for word in terms(text) if word in shared] for text in (one, other))
    moved = [at for at, pair in enumerate(zip(first, second, strict=False)) if pair[0] != pair[1]]
    if len(first) != len(second) or len(moved) != 2 or moved[1] - moved[0] == 1:
        return False
    return stop_words.IN_ERRORS.isdisjoint(first[at] for at in moved)


@lru_cache(maxsize=8192)
def _ends(text: str) -> tuple[frozenset[str], ...]:
    """Where from, and where to."""
    return tuple(frozenset(map("".join, end.findall(text.lower()))) for end in (_SOURCE, _TARGET))


def _differ_in_one_word(one: str, other: str) -> bool:
    """As "staging" for "production", which embeddings take for a rewording."""
    first, second = telling_words(one), telling_words(other)
    return len(first - second) == len(second - first) == 1
