"""What is fitted on a kind's examples: which parts of outputs take values, and what values."""

import unicodedata
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import asdict, dataclass
from functools import lru_cache
from typing import Any

from afterwit.learning.guesses.parts import NUMBER, Part
from afterwit.learning.guesses.tagger import Tagger, train
from afterwit.learning.guesses.templates import SlotUse, Template, parts_of, template_of
from afterwit.learning.guesses.words import Words, WordSpan
from afterwit.text.redaction import MASK

TaskAndOutput = tuple[str, str]

_MOST_SLOTS = 100
_ROUNDS = 3
_ALWAYS = 0.9
_LEAST_WORDS = 3
_LEAST_NEWS = 3
_LEAST_TEMPLATED = 0.1
_HELD_TEMPLATES = 2000
_PROBED = 300
_CASES: dict[str, Callable[[str], str]] = {
    "same": str,
    "lower": str.lower,
    "upper": str.upper,
    "title": str.title,
}
_PAUSES = tuple(".,?!。，？！、")


@dataclass(frozen=True)
class Habits:
    """Of the values of one slot."""

    case: str
    marks: list[str]
    cues: list[str]


class Slots:
    def __init__(
        self, habits: dict[str, Habits], tagger: Tagger, names: Iterable[str], met: Iterable[str]
    ) -> None:
        """`met` are the names of all parts that ever stood in a task, slots or not."""
        self._habits, self.tagger, self._met = habits, tagger, frozenset(met)
        self.names = slots = frozenset(names)
        self.template: Callable[[str, str], Template] = lru_cache(_HELD_TEMPLATES)(
            lambda task, output: template_of(task, output, slots)
        )

    def value(self, use: SlotUse, words: Words, span: WordSpan) -> str | None:
        """That span as the output would write it, unless it is unlike all that stood there."""
        habits = self._habits.get(_place(use.part))
        if habits is None or not _marks(words, span) <= set(habits.marks):
            return None
        if _cues(words, span).isdisjoint(habits.cues):
            return None  # the tagger wanted some value, and took a word that is none
        value = _CASES[habits.case](words.of(span))
        is_no_number = "number" in use.part.form and not NUMBER.fullmatch(value)
        return None if is_no_number or MASK.strip("[]") in value.upper() else value

    def is_surprised_by(self, examples: Sequence[TaskAndOutput]) -> bool:
        """Whether several take a value in a place that is new, such as a new tool's argument."""
        news = Counter(
            name
            for task, output in examples
            for name in {part.name for part in parts_of(Words(task), output) if _is_taken(part)}
            if name not in self._met
        )
        return any(count >= _LEAST_NEWS for count in news.values())

    def as_data(self) -> dict[str, Any]:
        habits = {place: asdict(one) for place, one in self._habits.items()}
        names = {"names": sorted(self.names), "met": sorted(self._met)}
        return names | {"habits": habits, "tagger": self.tagger.as_data()}

    @staticmethod
    def from_data(data: dict[str, Any]) -> "Slots":
        habits = {place: Habits(**one) for place, one in data["habits"].items()}
        if any(one.case not in _CASES for one in habits.values()):
            raise ValueError("case")
        return Slots(habits, Tagger.from_data(data["tagger"]), data["names"], data["met"])


def fit(examples: Sequence[TaskAndOutput]) -> Slots | None:
    """None where the first examples' outputs do not repeat apart from their values."""
    for some in [examples[:_PROBED]] + [examples] * (len(examples) > _PROBED):
        names, met = _slot_names(some)
        templates = [template_of(task, output, names) for task, output in some]
        recurring = Counter(template.key for template in templates if template.spans)
        if sum(n for n in recurring.values() if n > 1) <= _LEAST_TEMPLATED * len(templates):
            return None
    cases: defaultdict[str, Counter[str]] = defaultdict(Counter)
    marks: defaultdict[str, set[str]] = defaultdict(set)
    cues: defaultdict[str, set[str]] = defaultdict(set)
    for template in templates:
        for _, part, span in template.uses:
            said = template.words.of(span)
            cases[_place(part)].update(n for n, case in _CASES.items() if case(said) == part.value)
            marks[_place(part)] |= _marks(template.words, span)
            cues[_place(part)] |= _cues(template.words, span)
    habits = {
        place: Habits(
            max(_CASES, key=cases[place].__getitem__), sorted(marks[place]), sorted(cues[place])
        )
        for place in marks
    }
    tagger = train([(one.words, one.spans) for one in templates if one.words.texts])
    return Slots(habits, tagger, names, met)


def _slot_names(examples: Sequence[TaskAndOutput]) -> tuple[set[str], set[str]]:
    """With the names that were met. A plain word names the value after it until it proves to be a
    value itself, so this goes round until nothing changes."""
    names, met = set[str](), set[str]()
    for _ in range(_ROUNDS):
        by_name: defaultdict[str, list[Part]] = defaultdict(list)
        for task, output in examples:
            for part in parts_of(Words(task), output, names):
                by_name[part.name].append(part)
        met |= {name for name, found in by_name.items() if any(map(_is_taken, found))}
        slots = [name for name, found in by_name.items() if _takes_values(found)]
        slots.sort(key=lambda name: -sum(part.in_task for part in by_name[name]))
        news, names = set(slots[:_MOST_SLOTS]) - names, set(slots[:_MOST_SLOTS])
        if not any(part.form == "word" and part.in_task for n in news for part in by_name[n]):
            break
    return names, met


def _is_taken(part: Part) -> bool:
    return part.in_task and part.form != "word"


def _takes_values(parts: Sequence[Part]) -> bool:
    """A constant, such as a label or the 1 of a limit, stands in a task only now and then."""
    seen = Counter(part.value.casefold() for part in parts)
    taken = Counter(part.value.casefold() for part in parts if part.in_task)
    always = {value for value, count in taken.items() if count >= _ALWAYS * seen[value]}
    only_words = all(part.form == "word" for part in parts if part.in_task)
    if only_words:
        return len(always) >= _LEAST_WORDS and 2 * len(always) > len(seen)
    return 2 * len(always) >= max(len(taken), 1)


def _place(part: Part) -> str:
    """What is safe between one kind of quotes may not be between another."""
    return f"{part.name} {part.quote}"


def _cues(words: Words, span: WordSpan) -> set[str]:
    """The word before a value, and the sort of its first character, such as a capital."""
    before = words.folded[span.start - 1] if span.start else ""
    return {f"after {before}", unicodedata.category(words.texts[span.start][0])}


def _marks(words: Words, span: WordSpan) -> set[str]:
    """The kinds of character in a value, and the punctuation that clings to it in the task: the
    tagger may have cut "O'Brien" or "a;b" short."""
    value = words.of(span)
    marks = {
        "a" if c.isalpha() or unicodedata.category(c)[0] == "M" else "9" if c.isdigit() else c
        for c in value
    }
    if "a" in marks:
        marks.add("9")
    if not value[0].isalnum():
        marks.add(f"^{value[0]}")
    for at, outer, side in ((span.start, span.start - 1, "<"), (span.end, span.end, ">")):
        if words.is_attached(at) and not (mark := words.texts[outer])[0].isalnum():
            goes_on = side == ">" and words.is_attached(at + 1) and words.texts[at + 1].isalnum()
            if side == "<" or goes_on or mark not in _PAUSES:
                marks.add(side + mark)
    return marks
