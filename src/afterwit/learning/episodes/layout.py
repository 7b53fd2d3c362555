"""Lays out what was recalled as a prompt, within a token budget. Stable parts come first."""

from collections.abc import Callable, Iterable, Sequence
from itertools import takewhile
from typing import TypeVar

from afterwit.learning.episodes import marks
from afterwit.learning.episodes.messages import field
from afterwit.models.chat import Message, exchange, message_text
from afterwit.text.tokens import estimate_tokens

Taken = TypeVar("Taken")
ShownExample = Sequence[str]
"""An example's input and output, then its steps if it took any."""

_TAG_TOKENS = 12
_ITEM_TOKENS = 2
_HEADING_TOKENS = 16


class Allowance:
    def __init__(self, tokens: int) -> None:
        self._left = tokens - _TAG_TOKENS

    @property
    def for_items(self) -> int:
        """The tokens that are left for the items under one more heading."""
        return self._left - _HEADING_TOKENS

    def reserve(self, text: str) -> None:
        self._left -= estimate_tokens(text)

    def take(self, items: Iterable[Taken], text: Callable[[Taken], str], most: int) -> list[Taken]:
        """The first items that fit. One that is too long is skipped, never cut."""
        taken: list[Taken] = []
        for item in items:
            if len(taken) == most:
                break
            shown = text(item)
            # Counting a huge text would take long, and it cannot fit.
            if len(shown) <= 8 * self._left:
                cost = estimate_tokens(shown) + _ITEM_TOKENS + (0 if taken else _HEADING_TOKENS)
                if cost <= self._left:
                    self._left -= cost
                    taken.append(item)
        return taken


def example_text(pair: ShownExample) -> str:
    steps = "".join(f"\nSteps: {taken}" for taken in pair[2:])
    return f"Task: {pair[0]}{steps}\nAnswer: {pair[1]}"


def with_examples(text: str, pairs: Sequence[ShownExample]) -> str:
    return _joined(
        text,
        marks.section(marks.EXAMPLES, [example_text(pair) for pair in pairs]),
    )


def context_for(text: str, turns: Sequence[ShownExample]) -> str:
    return marks.tagged(with_examples(text, turns))


def messages_for(
    task: str, system: str, history: Sequence[Message], text: str, turns: Sequence[ShownExample]
) -> list[Message]:
    """Small models follow examples given as turns far better than the same ones in a text."""
    instructions = _joined(system, text)
    messages: list[Message] = [{"role": "system", "content": instructions}] if instructions else []
    for example_input, output in turns:
        messages += exchange(example_input, output)
    return [*messages, *history, {"role": "user", "content": task}]


def system_apart(messages: Sequence[Message]) -> tuple[str, list[Message]]:
    """The text of the system messages that open a prompt, and the messages after them."""
    opening = list(takewhile(lambda one: field(one, "role") in {"system", "developer"}, messages))
    return _joined(*map(message_text, opening)), list(messages[len(opening) :])


def _joined(*parts: str) -> str:
    return "\n\n".join(filter(None, parts))
