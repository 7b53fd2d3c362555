"""Which examples go into a prompt, and how long ones are made to fit."""

import math
from collections.abc import Sequence
from dataclasses import replace

from afterwit.learning.episodes import marks
from afterwit.learning.episodes.layout import example_text
from afterwit.learning.episodes.rows import EpisodeRow
from afterwit.learning.guidance.examples.procedures import Procedures
from afterwit.learning.guidance.examples.records import Example, Neighbour
from afterwit.learning.guidance.examples.table import Examples
from afterwit.learning.guidance.kind import Asked, Choice, Guidance, Item
from afterwit.learning.service import Service
from afterwit.text.tokens import estimate_tokens

CUT = "\n[… shortened …]\n"

_LEAST_INPUT_TOKENS = 30
_FRAME_TOKENS = 8
# No text has more characters than this in a token, so a longer one need not be counted.
_CHARACTERS_IN_A_TOKEN = 8
_DECIDING = 10
# Each example that is learned again reads all episodes of its task.
_RELEARNED = 200


class ExampleGuidance(Service, Guidance):
    name, heading = "examples", marks.EXAMPLES
    _examples: Examples
    _procedures: Procedures

    def choose(self, asked: Asked, choice: Choice) -> list[Item]:
        settings, most = self._settings, self._settings.max_examples
        # Even a far example shows a single task its format; in a conversation it only distracts.
        floor = settings.min_similarity if asked.live else 0.0
        ranked = [one for one, near in self.ranked(choice.neighbours) if near >= floor]
        examples = telling_first(ranked, choice.support, choice.rivals, most)[: 2 * most]
        deciding = [*(one.example for one in choice.neighbours[:1]), *choice.support[:_DECIDING]]
        steps = self._procedures.behind_examples([*examples, *deciding])
        choice.needed_tools = any(one.id in steps for one in deciding)
        examples = shortened(examples, most, choice.allowance.for_items)
        taken = choice.take((_item(one, steps.get(one.id), asked.live) for one in examples), most)
        if examples and not taken:
            choice.warnings.append(
                f"No example fits the prompt budget of {settings.prompt_budget:,} tokens, even "
                "with its input shortened. Raise prompt_budget."
            )
        return taken

    def lines(self, items: Sequence[Item]) -> list[str]:
        return [item.line for item in reversed(items)]

    def forget(self, episode_ids: Sequence[str], rows: Sequence[EpisodeRow]) -> list[str]:
        """Other episodes may have taught the same."""
        replaced = self._examples.erase_replaced(episode_ids)
        taught = self._examples.derived_from(episode_ids)
        self._examples.take_back(taught, relearn=len(episode_ids) <= _RELEARNED)
        return [*taught, *replaced]

    def ranked(self, neighbours: Sequence[Neighbour]) -> list[Neighbour]:
        """By similarity, recency and quality. They age from the newest of them, so that the clock
        changes no prompt."""
        settings = self._settings
        newest = max((one.example.created_at.timestamp() for one in neighbours), default=0)

        def rank(neighbour: Neighbour) -> float:
            days = (newest - neighbour.example.created_at.timestamp()) / 86_400
            return (
                settings.similarity_weight * neighbour.similarity
                + settings.recency_weight * math.exp(-days / settings.recency_days)
                + settings.quality_weight * neighbour.example.quality
            )

        return sorted(neighbours, key=rank, reverse=True)


def _item(example: Example, steps: str | None, live: bool) -> Item:
    pair = (example.input, example.output, *([steps] if steps else []))
    sources = [example.episode_id] if example.episode_id else []
    # As a turn, an answer would lose its steps, and teach claiming what was never done.
    turn = None if live or steps else pair
    return Item(
        example.id, example_text(pair), example.output, example, sources, example.input, turn
    )


def telling_first(
    ranked: Sequence[Example], supporting: Sequence[Example], close: Sequence[Example], most: int
) -> list[Example]:
    """Most places go to the guess's examples, and one to a close runner-up's, for contrast. The
    rest go by rank, since the guess may be wrong."""
    if len(supporting) < 2 and not close:
        return list(ranked)
    support, rivals = ({one.id for one in side} for side in (supporting, close))
    first = [one for one in ranked if one.id in support][: most // 2 + 1]
    rival = [one for one in ranked if one.id in rivals][:1]
    placed = {one.id for one in first + rival}
    rest = [one for one in ranked if one.id not in placed]
    # The best stands next to the task, and the contrast farthest from it.
    free = max(most - len(placed), 0)
    return first + rest[:free] + rival + rest[free:]


def shortened(examples: Sequence[Example], most: int, tokens: int) -> list[Example]:
    """With the longest inputs of the first `most` cut in the middle, until those fit together. An
    output is never cut, since that would teach broken answers."""
    first = list(examples[:most])
    if sum(len(one.input.encode()) + len(one.output.encode()) + 30 for one in first) <= tokens:
        return list(examples)
    costs = [_tokens(example_text((one.input, one.output)), tokens) for one in first]
    for left, at in zip(
        range(len(first), 0, -1), sorted(range(len(first)), key=costs.__getitem__), strict=True
    ):
        share, example = tokens // left - _FRAME_TOKENS, first[at]
        room = share - _tokens(example_text(("", example.output)), share)
        if costs[at] > share and room >= _LEAST_INPUT_TOKENS:
            first[at] = replace(example, input=_cut(example.input, room))
        tokens -= min(costs[at], share) + _FRAME_TOKENS
    return [*first, *examples[most:]]


def _tokens(text: str, enough: int) -> int:
    return estimate_tokens(text) if len(text) <= _CHARACTERS_IN_A_TOKEN * enough else enough + 1


def _cut(text: str, tokens: int) -> str:
    kept = min(len(text), _CHARACTERS_IN_A_TOKEN * tokens)
    while True:
        cut = text[: kept * 2 // 3] + CUT + text[len(text) - kept // 3 :]
        if (size := estimate_tokens(cut)) <= tokens:
            return cut
        kept = kept * tokens // size - 1
