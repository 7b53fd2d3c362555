"""What the tagger knows of each word of a task."""

import re
import zlib
from collections import Counter
from collections.abc import Container, Sequence

import numpy as np
from numpy.typing import NDArray

from afterwit.learning.guesses.words import Words, WordSpan

OWN_FEATURES = 6
"""The first features of a word, which give away the word itself."""
_LEAST_OUTSIDE = 3
_REPEATS = re.compile(r"(.)\1+")


def frame_words(tasks: Sequence[tuple[Words, Sequence[WordSpan]]]) -> frozenset[str]:
    """Those that recur, mostly outside values. They mark where a value may begin and end."""
    everywhere, inside = Counter[str](), Counter[str]()
    for words, spans in tasks:
        everywhere.update(words.folded)
        inside.update(word for start, end, _ in spans for word in words.folded[start:end])
    outside = everywhere - inside
    return frozenset(
        word for word, count in outside.items() if count >= max(_LEAST_OUTSIDE, inside[word] / 2)
    )


def features_of(words: Words, frame: Container[str]) -> NDArray[np.uint32]:
    """A row of hashes for each word."""
    low = ["<", "<", *words.folded, ">", ">"]
    shapes = ["<", "<", *map(_shape, words.texts), ">", ">"]
    framing = [word in frame or not 2 <= at < len(low) - 2 for at, word in enumerate(low)]
    sorts = [word if framing[at] else shapes[at] for at, word in enumerate(low)]
    features, last_word, left, right = [], "<", 1, 2
    for at in range(2, len(low) - 2):
        word, before, after, shape = low[at], low[at - 1], low[at + 1], shapes[at]
        if right <= at:
            right = framing.index(True, at + 1)
        run = f"{framing[at]}{min(at - left, 3)}{min(right - at, 3)}"
        features += [
            f"w{word}",
            f"p{word[:3]}",
            f"s{word[-3:]}",
            f"e{word[-2:]}",
            f"b{before} {word}",
            f"a{word} {after}",
            f"h{shape}{framing[at]}",
            f"n{shape}{min(len(word), 7)}{words.is_attached(at - 2)}",
            f"H{shapes[at - 1]} {shape} {shapes[at + 1]}",
            f"S{sorts[at - 1]} {sorts[at]}",
            f"T{sorts[at]} {sorts[at + 1]}",
            f"1{before}",
            f"2{low[at - 2]}",
            f"3{after}",
            f"4{low[at + 2]}",
            f"5{sorts[at - 2]} {sorts[at - 1]}",
            f"6{sorts[at + 1]} {sorts[at + 2]}",
            f"7{last_word} {shape}",
            f"9{low[2]}",
            f"L{low[left]}{framing[at]}",
            f"R{low[right]}{framing[at]}",
            f"B{low[left]} {low[right]}{framing[at]}",
            f"K{sorts[left - 1]} {low[left]}{framing[at]}",
            f"U{run}{shape}",
        ]
        last_word = word if word[0].isalnum() else last_word
        left = at if framing[at] else left
    hashes = [zlib.crc32(feature.encode(errors="replace")) for feature in features]
    return np.array(hashes, np.uint32).reshape(len(words.texts), -1)


def _shape(word: str) -> str:
    kinds = (
        "9" if c.isdigit() else "X" if c.isupper() else "x" if c.isalpha() else c for c in word
    )
    return _REPEATS.sub(r"\1", "".join(kinds))[:6]
