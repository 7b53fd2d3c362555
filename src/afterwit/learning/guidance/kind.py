"""What a kind of guidance is asked, and what it gives. `registry` lists the kinds."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar, NamedTuple, Protocol

from afterwit.learning.episodes.layout import Allowance, ShownExample
from afterwit.learning.episodes.privacy import Reader
from afterwit.learning.episodes.rows import EpisodeRow
from afterwit.learning.guidance.examples.records import Example, Neighbour
from afterwit.learning.guidance.setups import Setup
from afterwit.store.index.search import Query, State


@dataclass(frozen=True)
class Asked:
    """A task, checked and placed in its conversation."""

    query: Query
    state: State
    kind: str
    scope: str | None
    conversation: str | None
    reader: Reader
    history: Sequence[Any]
    live: bool
    """It is a turn of a conversation, into which no made-up turns may go."""
    drawn: Collection[str]
    """The lessons whose coins its conversation has tossed."""
    setup: Setup
    lists_before: bool
    """Its caller can hold no call, so the lessons for before one go into the prompt."""


class Item(NamedTuple):
    id: str
    """Erasing it, or one of the `sources`, erases the stored prompts that quote it."""
    line: str
    """As the prompt shows it."""
    text: str
    """As the episode lists it."""
    record: Any
    sources: Sequence[str] = ()
    """The episodes that it comes from."""
    task: str = ""
    """The task that it is about."""
    turn: ShownExample | None = None
    """As a user's and an assistant's message, if it may be shown so."""


@dataclass
class Choice:
    """What the kinds have taken so far."""

    allowance: Allowance
    neighbours: Sequence[Neighbour] = ()
    support: Sequence[Example] = ()
    """Those of the neighbours that speak for the guess, and below those of a close runner-up."""
    rivals: Sequence[Example] = ()
    needed_tools: bool = False
    """The nearest example did, or one behind the guess."""
    items: dict[str, list[Item]] = field(default_factory=dict)
    """By the name of each kind."""
    warnings: list[str] = field(default_factory=list)

    def take(self, found: Iterable[Item], most: int) -> list[Item]:
        return self.allowance.take(found, lambda item: item.line, most)

    def records(self, name: str) -> list[Any]:
        return [item.record for item in self.items.get(name, ())]

    def texts(self, name: str) -> list[str]:
        return [item.text for item in self.items.get(name, ())]


class Guidance(Protocol):
    """Subclass it, and write `choose` and whichever of the others the kind needs."""

    name: ClassVar[str]
    """Its key in what an episode stores of its prompt."""
    heading: ClassVar[str]
    """One of `episodes.marks`, by which our own text is never learned again."""

    def choose(self, asked: Asked, choice: Choice) -> list[Item]:
        """Take what fits from the allowance, the best first."""
        ...

    def lines(self, items: Sequence[Item]) -> list[str]:
        """What stands under the heading."""
        return [item.line for item in items]

    def shown(self, items: Sequence[Item]) -> None:
        """In the transaction that stores a prompt with these."""

    def forget(self, episode_ids: Sequence[str], rows: Sequence[EpisodeRow]) -> list[str]:
        """Erase what these episodes taught, and return its ids. `rows` are those that were still
        stored. Rows and index entries with an `episode_id` go without this."""
        return []
