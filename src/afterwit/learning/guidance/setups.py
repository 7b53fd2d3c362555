"""The system prompt and the tools of a task, and which parts of them an answer rests on."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cached_property, lru_cache
from typing import Any, Literal, NamedTuple
from zlib import crc32

from afterwit.learning.episodes.messages import plain_messages
from afterwit.text.language.reversals import is_negated
from afterwit.text.language.subjects import (
    Figure,
    addressed_in,
    figures_in,
    introduces_the_user,
    subject_words,
    without_dates,
)
from afterwit.text.tokens import terms

Presence = Literal["holds", "absent", "replaced"]
"""What is merely absent may be back with the next task, as a retrieved passage is."""

_SENTENCE = re.compile(r"\n|(?<=[.!?])\s|(?<=[。！？])")
_NAME = re.compile(r"\w+(?:[_@./-]+\w+)*")
_IDENTIFIER = re.compile(r"[a-z\d][_@./]+[a-z]")
_READ_CHARACTERS = 8000
_MOST_GROUNDS, _CONTEXT_WORDS = 24, 16
_RESTATED_WORDS = 2
_SAME_SENTENCE = 0.5


class Ground(NamedTuple):
    sort: Literal["tool", "argument", "figure", "name", "word", "negation"]
    part: str
    within: str = ""
    """An argument's tool; or checksums of the sentence's other words, by which it is found."""

    @property
    def described(self) -> str:
        if self.sort in {"tool", "argument"}:
            return f"the {self.sort} {self.part}" + (f" of {self.within}" if self.within else "")
        return f'"{self.part}"' if self.sort in {"figure", "name"} else "a sentence"


class _Sentence(NamedTuple):
    words: frozenset[str]
    checksums: frozenset[str]
    figures: frozenset[Figure]
    names: frozenset[str]
    capitals: frozenset[str]
    is_negated: bool
    is_personal: bool

    def has(self, ground: Ground) -> bool:
        if ground.sort == "negation":
            return str(self.is_negated) == ground.part
        if ground.sort == "figure":
            return any(number == ground.part for number, _ in self.figures)
        return ground.part in (self.names if ground.sort == "name" else self.words)

    def ground(self, sort: Any, part: str) -> Ground:
        others = sorted(map(_checksum, self.words.difference(terms(part), [part])))
        return Ground(sort, part, " ".join(others[:_CONTEXT_WORDS]))


class Setup:
    def __init__(self, system: str = "", tools: Sequence[Mapping[str, Any]] | None = None) -> None:
        """An empty prompt and no list of tools say nothing, so nothing is out of date there."""
        self._system, self._offered = system, tools
        self.replaced: set[Ground] = set()
        """Of the grounds that it was asked to bear."""

    @cached_property
    def key(self) -> int:
        """Within one process."""
        return hash((self._system, tuple((self._tools or {}).items())))

    @property
    def text(self) -> str:
        return f"{self._system} {self._offered or ''}"

    @property
    def tool_names(self) -> list[str]:
        return list(self._tools or ())

    @property
    def is_silent(self) -> bool:
        return not self._system and self._offered is None

    def allows(self, calls: Iterable[Sequence[Any]]) -> bool:
        """Each call begins with a tool's name and the names of its arguments."""
        return all(self.presence(ground) == "holds" for ground in _of_calls(calls))

    def bears(self, grounds: Sequence[Ground]) -> bool:
        if not grounds:
            return True
        lacking = [ground for ground in grounds if self.presence(ground) != "holds"]
        self.replaced.update(ground for ground in lacking if self.presence(ground) == "replaced")
        return not lacking

    def presence(self, ground: Ground) -> Presence:
        if ground.sort not in {"tool", "argument"}:
            return _presence(self._system, ground) if self._system else "holds"
        if (tools := self._tools) is None:
            return "holds"
        if ground.sort == "tool":
            return "holds" if ground.part in tools else "replaced"
        arguments = tools.get(ground.within)
        return "holds" if arguments is None or ground.part in arguments else "replaced"

    def shows(self, ground: Ground) -> bool:
        """Whether it has that part, and does not merely say nothing."""
        says = self._tools is not None if ground.sort in {"tool", "argument"} else self._system
        return bool(says) and self.presence(ground) == "holds"

    def grounds(self, task: str, answer: str, calls: Iterable[Sequence[Any]] = ()) -> list[Ground]:
        """What an answer that was given here took from the prompt and not from its task, and the
        tools that it called. A date and the user's name are no such parts."""
        called = [ground for ground in _of_calls(calls) if self.presence(ground) == "holds"]
        said = _of_text(_sentences(self._system), task, answer) if self._system else ()
        return list(dict.fromkeys(called)) + list(dict.fromkeys(said))[:_MOST_GROUNDS]

    @cached_property
    def _tools(self) -> dict[str, frozenset[str] | None] | None:
        """With the names of each one's arguments, where its schema lists them all."""
        if self._offered is None:
            return None
        schemas = {tool["name"]: tool.get("parameters", {}) for tool in self._offered}
        return {
            name: frozenset(listed)
            if isinstance(listed := schema.get("properties"), Mapping)
            and not schema.get("additionalProperties")
            else None
            for name, schema in schemas.items()
        }


def setup_of(request: Mapping[str, Any], history: Sequence[Any] = ()) -> Setup:
    """Of an episode's stored request. Our own built-in prompt says nothing."""
    system = "" if request.get("prompt", True) is None else request["system"]
    if not request["system"]:
        opening = plain_messages(list(history[:1]))
        system = "".join(one["content"] for one in opening if one["role"] == "system")
    return Setup(system, request.get("tools"))


def _of_calls(calls: Iterable[Sequence[Any]]) -> Iterator[Ground]:
    for tool, arguments, *_ in calls:
        yield Ground("tool", tool)
        yield from (Ground("argument", name, tool) for name in arguments)


def _of_text(sentences: Sequence[_Sentence], task: str, answer: str) -> Iterator[Ground]:
    asked, said = _sentence(task[:_READ_CHARACTERS]), _sentence(answer[:_READ_CHARACTERS])
    user = addressed_in(answer[:_READ_CHARACTERS])
    both = asked.words | said.words
    nearest = sorted(sentences, key=lambda one: -len(one.words & both))
    for number, unit in sorted(said.figures - asked.figures):
        for one in nearest:
            if any(n == number and ((unit and u == unit) or len(n) > 1) for n, u in one.figures):
                yield one.ground("figure", number)
                break
    nearest = [one for one in nearest if not one.is_personal]
    for name in sorted(said.names):
        is_plain = not _IDENTIFIER.search(name)
        is_label = name == answer.strip().casefold()
        if not is_label and (name in asked.names or name in user):
            continue
        for one in (one for one in nearest if name in one.names):
            is_about = name in one.capitals and len(one.words & both) >= _RESTATED_WORDS
            if is_label or is_about or not is_plain:
                yield one.ground("name", name)
                break
    for one in nearest[:1]:
        restated = (one.words & said.words).difference(terms(" ".join(user)))
        if len(restated) >= max(_RESTATED_WORDS, _SAME_SENTENCE * len(one.words)):
            yield one.ground("negation", str(one.is_negated))
            yield from (one.ground("word", word) for word in sorted(restated - asked.words))


@lru_cache(maxsize=4096)
def _presence(system: str, ground: Ground) -> Presence:
    sentences, context = _sentences(system), set(ground.within.split())
    shared = [len(context & one.checksums) for one in sentences]
    most = max(shared, default=0)
    is_anywhere = ground.sort != "negation" and any(one.has(ground) for one in sentences)
    if not most or most < _SAME_SENTENCE * len(context):
        # A prompt that was written anew may say the same in other words.
        return "holds" if is_anywhere or ground.sort in {"word", "negation"} else "absent"
    same = (one for one, count in zip(sentences, shared, strict=True) if count == most)
    is_there = any(one.has(ground) for one in same) or (is_anywhere and ground.sort != "figure")
    return "holds" if is_there else "replaced"


@lru_cache(maxsize=16)
def _sentences(system: str) -> list[_Sentence]:
    return [_sentence(text) for text in _SENTENCE.split(system) if text.strip()]


# Prompts that differ from task to task still share most of their sentences.
@lru_cache(maxsize=4096)
def _sentence(text: str) -> _Sentence:
    undated = without_dates(text)
    words, names = subject_words(undated), frozenset(_NAME.findall(undated))
    return _Sentence(
        words,
        frozenset(map(_checksum, words)),
        figures_in(text),
        names,
        names & {word.casefold() for word in _NAME.findall(text)[1:] if word[0].isupper()},
        is_negated(undated),
        introduces_the_user(undated),
    )


def _checksum(word: str) -> str:
    """Too short to give the word away."""
    return f"{crc32(word.encode(errors='replace')) & 0xFFFF:x}"
