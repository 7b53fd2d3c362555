"""Finds chapters in text that has no headings, from lines such as "CHAPTER IV" or 第三回."""

import re
from bisect import bisect_left
from collections.abc import Sequence
from itertools import pairwise
from statistics import median_low
from typing import NamedTuple

from afterwit.tutor.formats.document import Block, Mark
from afterwit.tutor.headings import KINDS, Label, is_introduction, is_matter, numbered

# A list of chapters has far less text between its lines than the chapters themselves.
_LIST_SHARE = 0.15
_BARE_NUMBER_CHAPTER = 1000
_SHORTEST_MATTER = 200
_LONGEST_TITLE = 100
_PROSE = re.compile(r"^[a-z]|。|^(?:[中里的将是我]|介绍|讲)|[,，;；]$")
_LEADER = re.compile(r"(?:\. ?|…|·){3,}\s*\d+$")
_SECTION = re.compile(r"\d+(?:\.\d+)+\.?\s+[^\W\d_a-z].*[^.。\d]|第\S{1,4}[节節](?:\s.*)?")


class _Line(NamedTuple):
    at: int
    label: Label


def chapter_lines(blocks: Sequence[Block], offsets: Sequence[int]) -> list[Mark]:
    """`offsets` holds the length of the text before each block."""
    lines = [
        _Line(at, label)
        for at, block in enumerate(blocks)
        if not block.whole and (label := numbered(block.text))
        if not _PROSE.search(label.rest) and not _LEADER.search(label.rest)
    ]
    for kind in (*range(1, len(KINDS) + 1), None):
        runs = _without_lists(_runs([one for one in lines if one.label.kind == kind]), offsets)
        if kind is None:  # any list has bare numbers, so these must look like nothing else
            runs = [run for run in runs if _reads_as_chapters(run, offsets)]
            runs = runs if len(runs) == 1 else []
        chosen = [line for run in runs for line in run]
        is_lone_first = kind == 1 and [line.label.number for line in chosen] == [1]
        if len(chosen) > 1 or is_lone_first:
            return [_mark(line, blocks) for line in chosen]
    return []


def matter_lines(blocks: Sequence[Block], offsets: Sequence[int], body: range) -> list[Mark]:
    """A preface before the chapters in `body`, or an appendix or index after them."""
    outside = [*range(body.start), *range(body.stop, len(blocks))]
    places = [
        at
        for at in outside
        if len(text := blocks[at].text) < 40 and (is_matter(text) or is_introduction(text))
    ]
    return [
        Mark(at, 0, blocks[at].text, 1)
        for at, following in pairwise([*places, len(blocks)])
        if at > body.start or offsets[min(following, body.start)] - offsets[at] > _SHORTEST_MATTER
    ]


def section_lines(blocks: Sequence[Block], level: int) -> list[Mark]:
    """Short lines in capitals, or numbered as "2.3 Title". They stay in the text, too."""
    return [
        Mark(at, level, text)
        for at, (text, _, whole) in enumerate(blocks[:-1])
        if not whole and len(text) < 70 and len(blocks[at + 1].text) > _LONGEST_TITLE
        if _SECTION.fullmatch(text) or re.fullmatch(r"[A-Z][A-Z ,'-]{4,}", text)
        if not numbered(text, named=True)
    ]


def _runs(lines: Sequence[_Line]) -> list[list[_Line]]:
    """Numbering starts again after a contents list, and in each volume of some books."""
    runs: list[list[_Line]] = []
    for place, line in enumerate(lines):
        number = line.label.number
        following = next(
            (
                one.label.number
                for one in lines[place + 1 : place + 99]
                if one.label.number != number
            ),
            None,
        )
        again = runs and number <= runs[-1][0].label.number < runs[-1][-1].label.number
        if not runs or (again and following == number + 1):
            runs.append([])
        runs[-1].append(line)
    return [_rising(run) for run in runs]


def _rising(run: Sequence[_Line]) -> list[_Line]:
    """The longest choice of rising numbers, which leaves out references and running heads."""
    ends: list[_Line] = []
    before: dict[_Line, _Line | None] = {}
    for line in run:
        length = bisect_left(ends, line.label.number, key=lambda one: one.label.number)
        if length == len(ends) or ends[length].label.number > line.label.number:
            before[line] = ends[length - 1] if length else None
            ends[length : length + 1] = [line]
    chosen = [ends[-1]]
    while earlier := before[chosen[-1]]:
        chosen.append(earlier)
    return chosen[::-1]


def _usual_length(run: Sequence[_Line], offsets: Sequence[int]) -> int:
    lengths = [offsets[end.at] - offsets[start.at + 1] for start, end in pairwise(run)]
    return median_low(lengths or [offsets[-1] - offsets[run[0].at + 1]])


def _without_lists(runs: list[list[_Line]], offsets: Sequence[int]) -> list[list[_Line]]:
    lengths = [_usual_length(run, offsets) for run in runs]
    floor = _LIST_SHARE * max(lengths, default=0)
    return [run for run, length in zip(runs, lengths, strict=True) if length > floor]


def _reads_as_chapters(run: Sequence[_Line], offsets: Sequence[int]) -> bool:
    counts_from_one = [line.label.number for line in run] == list(range(1, len(run) + 1))
    spans_the_book = offsets[run[-1].at] - offsets[run[0].at] > 0.4 * offsets[-1]
    is_long = _usual_length(run, offsets) > _BARE_NUMBER_CHAPTER
    return len(run) > 2 and counts_from_one and spans_the_book and is_long


def _mark(line: _Line, blocks: Sequence[Block]) -> Mark:
    """A label that stands alone takes its title from the next line."""
    title = " ".join(blocks[line.at].text.strip("*_=# ").split())
    below = blocks[line.at + 1].text if line.at + 2 < len(blocks) else ""
    is_title = below.isupper() or not re.search(r"""[.,;:!。，；：！"”`]$""", below)
    if not line.label.rest and 0 < len(below) < _LONGEST_TITLE and is_title and not numbered(below):
        return Mark(line.at, 0, f"{title.rstrip('.')}{'.' * title.isascii()} {below}", 2)
    return Mark(line.at, 0, title, 1)
