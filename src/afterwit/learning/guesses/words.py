"""A task as a row of words, in which a value is a span."""

import re
import zlib
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from afterwit.text.language.scripts import HAN_CHARACTERS

PLACEHOLDER = "_"
"""How the word begins that stands for a value."""

_SIGNS = f"{HAN_CHARACTERS}\u3040-\u30ff"
_LETTER = rf"(?:[^\W_{_SIGNS}]|[\u0300-\u036f\u0900-\u0e7f])"
# A number ends before a short unit, as in "5kg", and a character of Chinese is a word.
_WORD = re.compile(rf"\d++(?:[.,:]\d++)*+(?=[A-Za-z]{{0,3}}(?!{_LETTER}))|{_LETTER}+|\S")


class WordSpan(NamedTuple):
    start: int
    end: int
    name: str


class Words:
    def __init__(self, text: str) -> None:
        self.text = text
        self._bounds = [found.span() for found in _WORD.finditer(text)]
        self.texts = [text[start:end] for start, end in self._bounds]
        self.folded = [word.casefold() for word in self.texts]
        self._whole = text.casefold()

    def of(self, span: WordSpan) -> str:
        return self.text[self._bounds[span.start][0] : self._bounds[span.end - 1][1]]

    def is_attached(self, at: int) -> bool:
        """Whether this word follows another with no space between."""
        return 0 < at < len(self.texts) and self._bounds[at][0] == self._bounds[at - 1][1]

    def places(self, value: str) -> Iterator[tuple[int, int]]:
        """Where the value stands as whole words, whatever its case."""
        folded = value.casefold()
        if folded in self._whole and (wanted := _WORD.findall(value)):
            first = wanted[0].casefold()
            for at in range(len(self.texts) - len(wanted) + 1):
                if self.folded[at] == first:
                    span = WordSpan(at, at + len(wanted), "")
                    if self.of(span).casefold() == folded:
                        yield span.start, span.end

    def holds(self, value: str) -> bool:
        return next(self.places(value), None) is not None

    def masked(self, spans: Sequence[WordSpan]) -> str:
        """With a word in place of each value, which is the same for all values of a name."""
        texts = list(self.folded)
        for start, end, name in sorted(spans, reverse=True):
            texts[start:end] = [_placeholder(name)]
        return " ".join(texts)


def _placeholder(name: str) -> str:
    letters = zlib.crc32(name.encode(errors="replace")).to_bytes(4)[:3]
    return PLACEHOLDER + "".join(chr(ord("a") + byte % 26) for byte in letters)
