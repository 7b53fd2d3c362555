"""The part of a page that fits into a prompt."""

import re
from collections import Counter
from math import log

from afterwit.text.tokens import clip, estimate_tokens, terms

_READ_CHARACTERS = 200_000
_PIECE = re.compile(r"\S(?:.{0,400}$|.{100,400}(?:[.!?](?=\s)|[。！？])|.{0,400})", re.MULTILINE)


def excerpt(text: str, query: str, tokens: int) -> str:
    """The passages that share the rarest words with the query, and then the earliest, in the
    page's order. A gap is marked."""
    pieces = _PIECE.findall(text[:_READ_CHARACTERS])
    wanted = set(terms(query[:2000]))
    shared = [wanted.intersection(terms(piece)) for piece in pieces]
    spread = Counter(term for found in shared for term in found)
    # A word that is in half of the passages, or more, says nothing about any.
    weight = {term: max(log(len(pieces) / count / 2), 0) for term, count in spread.items()}
    chosen = set()
    for at in sorted(range(len(pieces)), key=lambda at: -sum(weight[term] for term in shared[at])):
        if (cost := estimate_tokens(pieces[at]) + 3) <= tokens:
            tokens -= cost
            chosen.add(at)
        elif chosen:
            break
    if pieces and not chosen:
        return clip(pieces[0], max(tokens // 2, 1))
    return "\n".join(
        pieces[at] if at == 0 or at - 1 in chosen else f"… {pieces[at]}" for at in sorted(chosen)
    )
