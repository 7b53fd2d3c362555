"""Finds the passages of one book, by exact phrases, keywords and vectors together."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

from afterwit import inputs
from afterwit.errors import InputError
from afterwit.store.index.fusion import by_rank
from afterwit.store.index.search import Candidate, Query, Where
from afterwit.text.tokens import terms
from afterwit.tutor.book import OpenBook
from afterwit.tutor.formats.scripts import typed
from afterwit.tutor.passages import Passage
from afterwit.tutor.wording import content_terms, is_chinese, letters, words

MAX_QUERY_CHARACTERS = 4000
MAX_RESULTS = 100
_CANDIDATES = 30
_QUOTED = re.compile(r'"([^"]+)"|“([^”]+)”|「([^」]+)」')
_ASKING = re.compile(
    r"^\s*(?:(?:what|who)(?: is| are| was| were|.s)|define|explain) (?:an? |the )?"
    "|^什么[是叫]|是什么",
    re.IGNORECASE,
)
# Textbooks seldom use these, so they would count as rare and telling.
_QUESTION_WORDS = re.compile(
    r"(?:^|[.?!] )(?:what|why|how|who|explain)\b(?=.*\?| (?:is|are|do|does|did) )|为?什么",
    re.IGNORECASE,
)
_DEFINITION = (
    r" (?:called|termed|known as|named|[称叫] [为做作之]) (?:an? |the )?{0}s? "
    r"|(?:^ | an? ){0}s? (?:is an?|is the|means|refers to) | {0} (?:是 指|是 一 [种个类]) "
)
_LONGEST_PHRASE = 300
# Under both of these, a book seldom answers the question. Chinese is indexed by every pair of
# characters too, and fewer of those match.
_WEAK_OVERLAP, _WEAK_CHINESE_OVERLAP, _WEAK_COSINE = 0.4, 0.16, 0.36


@dataclass(frozen=True)
class Found:
    passages: list[Passage]
    keyword_only: bool
    """No vectors took part: there is no embedder, or it cannot read this language."""
    notice: str | None
    """What is wrong with the embedder, or that a quoted phrase is not in the book."""
    match: float
    """How well the best passage matches. Under 1, the book probably does not cover the query."""


def search(book: OpenBook, text: str, limit: int = 5, chapter: str | int | None = None) -> Found:
    text = typed(inputs.text(text, "query", MAX_QUERY_CHARACTERS))
    if not isinstance(limit, int) or not 1 <= limit <= MAX_RESULTS:
        raise InputError(f"The limit must be a whole number from 1 to {MAX_RESULTS}.")
    chapter_id = None if chapter is None else book.chapter(chapter).id
    passages = book.passages
    query = passages.query(text)
    query = replace(query, terms=terms(_QUESTION_WORDS.sub(" ", text)) or query.terms)
    where = Where(sections=None if chapter_id is None else (chapter_id,))
    with passages.reading():
        found = passages.candidates(query, where, max(limit, _CANDIDATES))
        exact = _with_phrase(book, text, found, chapter_id)
        best = by_rank(found, query, exact)[:limit]
        chosen = passages.at([int(item) for item in best])
    keyword_only = all(one.cosine is None for one in found) or query.trust < 0.5
    if not found:
        keyword_only = query.vector is None or query.trust < 0.5
    no_phrase = "No passage has that phrase. These are the nearest."
    notice = query.notice or (no_phrase if chosen and not exact and _is_quoted(text) else None)
    return Found(chosen, keyword_only, notice, max(_match(found, query), float(bool(exact))))


def _with_phrase(
    book: OpenBook, text: str, found: Sequence[Candidate], chapter_id: str | None
) -> list[str]:
    """The passages that hold what the query quotes, or else all that it asks about, word for
    word. For "what is X?", those that define X."""
    quoted = ["".join(groups) for groups in _QUOTED.findall(text)]
    phrase = max(quoted, key=len, default=_ASKING.sub("", text))
    pieces = words(phrase)
    is_question = not quoted and text.rstrip().endswith(("?", "？"))
    asks_what_it_is = not quoted and phrase != text
    if len(pieces) < 2 - asks_what_it_is or len(phrase) > _LONGEST_PHRASE:
        return []
    best = sorted(found, key=lambda one: -one.bm25)[:_CANDIDATES]
    likely = book.passages.at([int(one.item) for one in best])
    exact = _holding(phrase, likely)
    if asks_what_it_is:
        defines = re.compile(_DEFINITION.format(re.escape(" ".join(pieces).removesuffix("s"))))
        defining = [one for one in exact or likely if defines.search(letters(one.text))]
        exact = defining or (exact if len(pieces) > 1 else [])
    elif not exact and not is_question and (quoted or _is_common(phrase, likely)):
        # It need not be among the best by keywords. The scan's time grows with the book.
        pattern = "%" + ("" if is_chinese(phrase) else "_%").join(pieces) + "%"
        scanned = book.passages.like(pattern, chapter_id, 10 * _CANDIDATES)
        exact = _holding(phrase, scanned)
    return [str(one.position) for one in exact]


def _is_common(phrase: str, best: Sequence[Passage]) -> bool:
    """Whether even the last of the best passages have all its words, so that more may."""
    wanted = content_terms(phrase)
    return any(wanted <= content_terms(one.text) for one in best[_CANDIDATES - 5 :])


def _is_quoted(text: str) -> bool:
    return bool(_QUOTED.fullmatch(text.strip())) and len(words(text)) > 1


def _holding(phrase: str, passages: Sequence[Passage]) -> list[Passage]:
    wanted = letters(phrase)
    return [one for one in passages if wanted in letters(one.text)]


def _match(found: Sequence[Candidate], query: Query) -> float:
    weak = _WEAK_CHINESE_OVERLAP if is_chinese(query.text) else _WEAK_OVERLAP
    by_keywords = max((one.overlap for one in found), default=0.0) / weak
    by_vectors = max((one.cosine or 0.0 for one in found), default=0.0) / _WEAK_COSINE
    return max(by_keywords, by_vectors * query.trust)
