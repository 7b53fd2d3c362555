"""Checks a model's citations and quotations against what it was given, before they are shown."""

import re
from collections.abc import Mapping

from afterwit.tutor.notation import BRACKET, SUBSCRIPTED, Notation
from afterwit.tutor.wording import content_terms, letters, words

NOT_COVERED = "NOT_IN_BOOK"
"""What a model answers where the passages do not."""

_CODE = (
    r"```.*?(?:```|\Z)|`[^`\n]+`|\$\$.+?\$\$|\\\[.+?\\\]|\\\(.+?\\\)"
    r"|\$(?=\S)[^$\n]*?[^\s$]\$(?!\d)"
)
_NAME = r"(?:(?:passages?|sources?|ref\.?|p|s|段落|来源|片段)\s*[:#]?\s*|\^)"
_NUMBERS = rf"\d+(?:\s*(?:[,，、;–-]|and)\s*{_NAME}?\d+)*"
_CITATION = (
    rf"[\[【［]{{1,2}}\s*{_NAME}?(?P<numbers>{_NUMBERS})\s*(?:[,:†][^\]】\n]{{0,40}})?[\]】］]{{1,2}}"
    r"(?:\([^()\s]*\))?"
    rf"|[(（](?:see )?(?:passages?|sources?|段落|来源)\s*(?P<named>{_NUMBERS})[)）]"
)
_LINK = r"!?\[(?P<label>[^\[\]\n]*)\]\((?P<target>[^()\s]*)\)|(?P<address>https?://[^\s<>)\]]+)"
_QUOTATION = (
    r'"(?P<straight>[^"]+)"|“(?P<curly>[^”]+)”|「(?P<corner>[^」]+)」|^> ?(?P<block>[^\n]+)'
)
_FLAGS = re.DOTALL | re.IGNORECASE | re.MULTILINE
_REFERENCES = re.compile(rf"(?P<code>{_CODE})| ?(?:{_CITATION})|{_LINK}", _FLAGS)
_BRACKETS = re.compile(rf"(?P<code>{_CODE})|{SUBSCRIPTED}|{BRACKET}", _FLAGS)
_QUOTATIONS = re.compile(rf"{_CODE}|{_QUOTATION}", _FLAGS)
_MARKERS = re.compile(rf"{_CODE}| ?\[(?P<number>\d+)\]", _FLAGS)
# A sentence is held until the next begins, since its citation may follow its full stop. Nothing
# ends inside code, a quotation or a bracket, closed or not.
_PIECE_END = re.compile(
    rf"""{_CODE}|\$\$.*|\\[\[(].*|(?:`|\$(?!\d))[^\n]*\Z|"[^"]*(?:"|\Z)|“[^”]*(?:”|\Z)|「[^」]*(?:」|\Z)"""
    r"|^>[^\n]*|[\[【［][^\]】］]{0,80}(?:[\]】］]|\Z)"
    r"""|(?P<end>(?:(?<=[^\d\s][.!?])\s+|(?<=\]) +(?=(?-i:[A-Z]))|(?<=[。！？])|\n+)"""
    r"(?=[^\s\[【［(（]))",
    _FLAGS,
)
_ELLIPSIS = re.compile(r"\.{3}|…+|\[[^\]]*\]")
_SHORTEST_QUOTATION = 2
_LONGEST_RANGE = 30
_LONG_SENTENCE = 10
# A sentence with no citation gets one where a passage has this share of its words.
_SUPPORTED, _TELLING_TERMS = 0.6, 3


class CitationCheck:
    """Takes a reply in pieces of any size, and gives back what may be shown."""

    def __init__(self, supplied: Mapping[int, str]) -> None:
        self._supplied = supplied
        self._letters = {number: letters(text) for number, text in supplied.items()}
        self._terms = {number: content_terms(text) for number, text in supplied.items()}
        self._notation = Notation(supplied.values())
        self._held = ""
        self._said: set[str] = set()
        self.cited: set[int] = set()
        self.rejected = 0
        """Citations and links of what was not supplied. They were left out."""
        self.misquotes: list[str] = []
        """Quoted words that no passage has. They are shown without quotation marks."""
        self.not_covered = False

    def feed(self, piece: str) -> str:
        self._held += piece
        shown = ""
        while end := next(
            (
                one
                for one in _PIECE_END.finditer(self._held)
                if one["end"] is not None and one.end()
            ),
            None,
        ):
            shown += self._checked(self._held[: end.end()])
            self._held = self._held[end.end() :]
        return shown

    def finish(self) -> str:
        rest, self._held = self._held, ""
        return self._checked(rest)

    def _checked(self, text: str) -> str:
        if NOT_COVERED in (unescaped := text.replace("\\_", "_")):
            self.not_covered = True
            text = re.sub(rf"\W*{NOT_COVERED}\W*", " ", unescaped).lstrip()
        if len(words(text)) >= _LONG_SENTENCE and "```" not in text:
            if letters(text) in self._said:
                return ""  # small models go round in circles
            self._said.add(letters(text))
        text = _BRACKETS.sub(self._bracket, text)
        # Taking one out can bring another together, as in "[8[9] ]".
        while (cleaned := _REFERENCES.sub(self._reference, text)) != text:
            text = cleaned
        quoted_from: set[int] = set()
        text = _QUOTATIONS.sub(lambda found: self._quotation(found, quoted_from), text)
        cited = {int(found["number"]) for found in _MARKERS.finditer(text) if found["number"]}
        if not cited and not quoted_from:
            quoted_from = self._support_for(text)
        self.cited |= cited | quoted_from
        markers = "".join(f" [{number}]" for number in sorted(quoted_from - cited))
        body = text.rstrip()
        return (
            body + ("\n" if markers and body.endswith("```") else "") + markers + text[len(body) :]
        )

    def _bracket(self, found: re.Match[str]) -> str:
        """Notation is set as code, which nothing takes for a citation."""
        if found.string[: found.start()].rpartition("\n")[2].count("`") % 2:
            return found[0]  # a stray backtick would pair with ours, and hide what lies between
        if found["name"]:
            is_notation = self._notation.is_subscript(found)
        else:
            is_notation = not found["code"] and self._notation.has(found.string, found.start())
        return f"`{found[0]}`" if is_notation else found[0]

    def _reference(self, found: re.Match[str]) -> str:
        if found["code"]:
            return found[0]
        if (listed := found["numbers"] or found["named"]) is None:
            address = (found["address"] or found["target"]).rstrip(".,;")
            if address and any(address in text for text in self._supplied.values()):
                return found[0]
            self.rejected += 1
            return found["label"] or ""
        numbers = _numbers(listed)
        valid = [number for number in numbers if number in self._supplied]
        self.rejected += len(numbers) - len(valid)
        space = " " if valid and found[0].startswith(" ") else ""
        return space + "".join(f"[{number}]" for number in valid)

    def _quotation(self, found: re.Match[str], quoted_from: set[int]) -> str:
        quoted = found["straight"] or found["curly"] or found["corner"] or found["block"]
        if not quoted or len(words(without_citations(quoted))) < _SHORTEST_QUOTATION:
            return found[0]
        parts = [letters(part) for part in _ELLIPSIS.split(quoted) if words(part)]
        having = [n for n, text in self._letters.items() if all(part in text for part in parts)]
        if not having:
            self.misquotes.append(without_citations(quoted).strip())
            return quoted.strip('"“”')
        if not any(f"[{number}]" in found.string for number in having):
            quoted_from.add(having[0])
        return found[0]

    def _support_for(self, sentence: str) -> set[int]:
        own = content_terms(sentence)
        if len(own) < _TELLING_TERMS or sentence.lstrip().startswith(("#", "|", "```", "$$")):
            return set()
        best = max(self._terms, key=lambda number: len(own & self._terms[number]))
        return {best} if len(own & self._terms[best]) >= _SUPPORTED * len(own) else set()


def without_citations(text: str) -> str:
    """Numbers mean nothing outside their own answer."""
    return _MARKERS.sub(lambda found: "" if found["number"] else found[0], text)


def from_the_book(sentence: str) -> str:
    """The book's own words, with its brackets set as code, since none of them cites a passage."""
    return _BRACKETS.sub(lambda found: found[0] if found["code"] else f"`{found[0]}`", sentence)


def _numbers(listed: str) -> list[int]:
    numbers: list[int] = []
    for first, last in re.findall(r"(\d+)(?:\s*[–-]\s*(\d+))?", listed):
        start, end = int(first[:9]), int((last or first)[:9])
        numbers += range(start, end + 1) if 0 <= end - start < _LONGEST_RANGE else [start, end]
    return list(dict.fromkeys(numbers))
