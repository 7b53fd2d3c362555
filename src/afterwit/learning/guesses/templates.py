"""A template is an output with the values that came from its task taken out."""

import copy
import json
from collections import Counter, defaultdict
from collections.abc import Container, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from afterwit.learning.guesses.parts import NUMBER, Part, parts
from afterwit.learning.guesses.words import Words, WordSpan
from afterwit.learning.guidance.examples.records import Example
from afterwit.text.values import Path, canonical, dumped, may_hold_values, structure

MAX_TASK_CHARACTERS = 1000
MAX_OUTPUT_CHARACTERS = 8000

_LEAST_FOR_A_LABEL = 3


class Slot(NamedTuple):
    name: str
    nth: int
    """Among the task's values of that name."""


class SlotUse(NamedTuple):
    """One place of a slot in an output."""

    slot: Slot
    part: Part
    span: WordSpan


@dataclass(frozen=True)
class Template:
    words: Words
    output: Any
    """The text, or the object or array."""
    spans: tuple[WordSpan, ...]
    """The task's values, in its order."""
    uses: tuple[SlotUse, ...]
    arguments: dict[Slot, SlotUse]
    """The slots that are whole fields of an object. Like outputs may have more, or fewer."""
    fixed: frozenset[Slot]
    """The other slots."""
    key: str
    """The same for outputs that differ only in their values and arguments."""
    masked: str

    def filled(self, values: Mapping[SlotUse, str]) -> str:
        """`values` has this template's fixed uses, and arguments of any with the same key."""
        output = _written(self.output, values, self.arguments.values())
        return output if isinstance(output, str) else dumped(output)


def can_be_templated(task: str, output: str = "") -> bool:
    return len(task) <= MAX_TASK_CHARACTERS and len(output) <= MAX_OUTPUT_CHARACTERS


def parts_of(task: Words, output: str, slots: Container[str] = ()) -> list[Part]:
    if not can_be_templated(task.text, output):
        return []
    return list(parts(task, structure(output) or output, slots))


def template_of(task: str, output: str, slots: Container[str]) -> Template:
    """`slots` are the names of the parts that take values."""
    words = Words(task if can_be_templated(task) else task[:MAX_TASK_CHARACTERS])
    taken = parts_of(words, output, slots) if can_be_templated(task) else []
    places = _placed(words, [part for part in taken if part.in_task and part.name in slots])
    spans = tuple(sorted(set(places.values())))
    slot_of = dict(zip(spans, slots_of(spans), strict=True))
    uses = tuple(SlotUse(slot_of[span], part, span) for part, span in places.items())
    names = Counter(use.slot.name for use in uses)
    arguments = {
        use.slot: use
        for use in uses
        if use.part.form.endswith("field")
        and isinstance(use.part.path[-1], str)
        and names[use.slot.name] == 1
    }
    value = structure(output) or output
    marks = {use: "\0{} {}\0".format(*use.slot) for use in uses if use.slot not in arguments}
    frame = _written(value, marks, list(arguments.values()))
    key = " ".join(frame.split()) if isinstance(frame, str) else canonical(json.dumps(frame))
    fixed = frozenset(use.slot for use in marks)
    return Template(words, value, spans, uses, arguments, fixed, key, words.masked(spans))


def has_borrowed(task: str, support: Sequence[Example], slots: Container[str] = ()) -> bool:
    """Whether each of these outputs took a value from its own task that this task lacks, other
    than in `slots`. One output that did without shows it to be a constant."""

    def borrowed(example: Example) -> bool:
        if not may_hold_values(example.input, example.output):
            return False
        words = Words(task)
        output = structure(example.output) or example.output[:MAX_OUTPUT_CHARACTERS]
        return any(
            part.in_task
            and part.form != "word"
            and part.name not in slots
            and not (part.value == example.output and len(support) >= _LEAST_FOR_A_LABEL)
            and not words.holds(part.value)
            for part in parts(Words(example.input[:MAX_OUTPUT_CHARACTERS]), output, slots)
        )

    return all(map(borrowed, support))


def slots_of(spans: Sequence[WordSpan]) -> list[Slot]:
    names = [span.name for span in spans]
    return [Slot(name, names[:at].count(name)) for at, name in enumerate(names)]


def _placed(words: Words, taken: Sequence[Part]) -> dict[Part, WordSpan]:
    """Long values choose first, since a short one may also stand inside them."""
    free, spans, by_value = [True] * len(words.texts), {}, dict[str, WordSpan]()
    for part in sorted(taken, key=lambda part: -len(part.value)):
        places = [WordSpan(*place, part.name) for place in words.places(part.value)]
        places = [span for span in places if all(free[span.start : span.end])]
        earlier = by_value.get(part.value.casefold())
        if earlier and (earlier.name == part.name or not places):
            spans[part] = earlier
        elif places:
            span = min(places, key=lambda span: words.of(span) != part.value)
            free[span.start : span.end] = [False] * (span.end - span.start)
            spans[part] = by_value[part.value.casefold()] = span
    return {part: spans[part] for part in taken if part in spans}


def _written(output: Any, values: Mapping[SlotUse, str], without: Iterable[SlotUse]) -> Any:
    """A copy without those fields, and with these values."""
    holder = [copy.deepcopy(output)]

    def place(path: Path) -> tuple[Any, str | int]:
        parent, keys = holder, (0, *path)
        for key in keys[:-1]:
            parent = parent[key]  # type: ignore[index]
        return parent, keys[-1]

    kept = {use.part.path for use in values}
    for use in without:
        if use.part.path not in kept:
            parent, key = place(use.part.path)
            del parent[key]
    by_path: defaultdict[Path, list[tuple[Part, str]]] = defaultdict(list)
    for use, value in values.items():
        by_path[use.part.path].append((use.part, value))
    for path, written in by_path.items():
        parent, key = place(path)
        for part, value in sorted(written, key=lambda pair: -pair[0].start):
            if part.form == "number field" and NUMBER.fullmatch(value):
                parent[key] = json.loads(value)
            elif part.form.endswith("field"):
                parent[key] = value
            else:
                parent[key] = parent[key][: part.start] + value + parent[key][part.end :]
    return holder[0]
