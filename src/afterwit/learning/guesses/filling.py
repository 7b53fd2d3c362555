"""Guesses a structured output: the likeliest template, filled with this task's values."""

import math
from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from afterwit.learning.guesses.predictor import CLOSE, Guess, Neighbourhood
from afterwit.learning.guesses.slots import Slots
from afterwit.learning.guesses.tagger import Tagging
from afterwit.learning.guesses.templates import (
    Slot,
    SlotUse,
    Template,
    can_be_templated,
    has_borrowed,
    slots_of,
)
from afterwit.learning.guesses.words import Words
from afterwit.learning.guidance.examples.table import NEIGHBOURS

FILLED = "filled templates"
_UNFILLED = "templates without values"

_CONSIDERED = 6
_LEAST_CHANCE = 0.1
_LEAST_OF_THE_BEST = 0.3
_LIKE_TASKS = 5
# Vectors are of the tasks with their values, which say little about a template.
_VECTOR_WEIGHT = 0.3


class _Reading(NamedTuple):
    """A template, and the likeliest tagging of the task that has values for it."""

    score: float
    places: list[int]
    tagging: Tagging
    chance: float
    """Of all taggings that have."""


class TemplateFiller:
    def applies(self, near: Neighbourhood) -> bool:
        nearest = (one.example for one in near.neighbours[:NEIGHBOURS])
        slots = near.slots
        has_slots = slots is not None and any(
            slots.template(o.input, o.output).spans for o in nearest
        )
        return has_slots and near.repeated is None

    def guess(self, near: Neighbourhood) -> Guess | None:
        if (slots := near.slots) is None or not can_be_templated(near.task):
            return None
        words = Words(near.task)
        taggings = slots.tagger.taggings(words)
        templates = [slots.template(one.input, one.output) for one, _ in near.neighbours]
        masked = words.masked(taggings[0].spans)
        ranked = near.weighed(
            [masked, *(one.masked for one in templates)],
            [one.key for one in templates],
            _VECTOR_WEIGHT,
        )
        readings = [
            reading
            for _, score, places in ranked[:_CONSIDERED]
            if score > 0 and (reading := _reading(score, places, templates, taggings))
        ]
        readings.sort(key=lambda reading: -reading.score)
        best, rival = [*readings, None, None][:2]
        if best is None or best.chance < _LEAST_CHANCE:
            return None
        if best.score < _LEAST_OF_THE_BEST * ranked[0][1]:
            return None  # the template that fits lacks a value, and this one is a stopgap
        support, examples = [templates[at] for at in best.places], near.examples(best.places)
        masked = words.masked(best.tagging.spans)
        if (
            _constants_vary(masked, support, templates, near)
            or near.conversations(examples) < 2
            or has_borrowed(near.task, examples, slots.names)
            or (answer := self._filled(slots, support, words, best.tagging)) is None
        ):
            return None
        lead = best.score - (rival.score if rival else 0)
        return Guess(
            answer,
            min(lead, 1) * best.tagging.chance / best.chance,
            FILLED if best.tagging.spans else _UNFILLED,
            examples,
            near.examples(rival.places) if rival and rival.score > CLOSE * best.score else (),
            [masked, *(one.masked for one in support)],
        )

    def _filled(
        self, slots: Slots, support: Sequence[Template], words: Words, tagging: Tagging
    ) -> str | None:
        spans = dict(zip(slots_of(tagging.spans), tagging.spans, strict=True))
        # The example that has most of these arguments lends its layout.
        model = max(support, key=lambda one: len(spans.keys() & one.arguments.keys()))
        uses = [use for use in model.uses if use.slot in model.fixed]
        arguments = _arguments(support) | model.arguments
        uses += [arguments[slot] for slot in spans if slot not in model.fixed]
        values: dict[SlotUse, str] = {}
        for use in uses:
            if (value := slots.value(use, words, spans[use.slot])) is None:
                return None
            values[use] = value
        return model.filled(values)


def _arguments(support: Sequence[Template]) -> dict[Slot, SlotUse]:
    return {slot: use for one in reversed(support) for slot, use in one.arguments.items()}


def _reading(
    score: float, places: list[int], templates: Sequence[Template], taggings: Sequence[Tagging]
) -> _Reading | None:
    support = [templates[at] for at in places]
    needed = support[0].fixed | set.intersection(*(set(one.arguments) for one in support))
    allowed = needed | _arguments(support).keys()
    needs_some = all(one.spans for one in support)
    fitting = [
        one
        for one in taggings
        if needed <= set(slots_of(one.spans)) <= allowed and (one.spans or not needs_some)
    ]
    chance = sum(one.chance for one in fitting)
    return _Reading(score * math.sqrt(chance), places, fitting[0], chance) if fitting else None


def _constants_vary(
    masked: str, support: Sequence[Template], templates: Sequence[Template], near: Neighbourhood
) -> bool:
    """Whether tasks that are the same but for their values got different templates. Something
    that the task does not say then decides, such as who asks."""
    newest_first = sorted(
        zip(near.neighbours, templates, strict=True),
        key=lambda pair: pair[0].example.created_at,
        reverse=True,
    )
    like: defaultdict[str, list[str]] = defaultdict(list)
    for _, template in newest_first:
        like[template.masked].append(template.key)
    varied = {text: len(set(keys[:_LIKE_TASKS])) > 1 for text, keys in like.items() if keys[1:]}
    if masked in varied:
        return varied[masked]
    verdicts = Counter(varied[text] for text in {one.masked for one in support} if text in varied)
    return verdicts[True] > verdicts[False]
