"""What every reader makes of a file: a row of blocks, and marks between them."""

from dataclasses import dataclass, field
from typing import NamedTuple

from afterwit.errors import InputError
from afterwit.text.decoding import MEGABYTE


class Block(NamedTuple):
    text: str
    page: int | None = None
    whole: bool = False
    """Code, a formula or a table, which is split only when it is very long."""


class Mark(NamedTuple):
    """A heading, a bookmark or an entry of the contents."""

    at: int
    """The block that it stands before."""
    level: int
    title: str
    lines: int = 0
    """How many blocks from there on only spell out the title."""


@dataclass
class Document:
    blocks: list[Block] = field(default_factory=list)
    marks: list[Mark] = field(default_factory=list)
    title: str | None = None
    markdown: bool = False
    """Whether the blocks are Markdown, or else plain text."""
    images: int = 0

    def mark(self, level: int, title: str) -> None:
        if title := " ".join(title.split()):
            self.marks.append(Mark(len(self.blocks), level, title))


def check_text_size(name: str, size: int, limit: int) -> None:
    if size > limit:
        raise InputError(f"{name} holds over {limit / MEGABYTE:g} MB of text. Split it.")
