"""What every format of log is read as."""

import json
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any, NamedTuple

from afterwit.errors import InputError
from afterwit.learning.episodes.grades import Source
from afterwit.models.chat import Message
from afterwit.store.ids import digest
from afterwit.text.records import plain_name
from afterwit.text.values import loaded


class LoggedGrade(NamedTuple):
    """As the log has it, on any scale."""

    name: str
    value: Any
    comment: str | None = None
    source: Source = "check"


class LoggedTurn(NamedTuple):
    """What becomes one episode."""

    history: list[Message]
    task: str
    work: list[Message]
    """All that follows the task."""

    @property
    def output(self) -> str | None:
        is_answer = self.work and self.work[-1].keys() == {"role", "content"}
        return self.work[-1]["content"] if is_answer else None

    @property
    def trace(self) -> list[Message]:
        return self.work if self.output is None else self.work[:-1]


@dataclass(frozen=True)
class Conversation:
    messages: list[Message]
    """Plain ones, without the system prompt."""
    system: str = ""
    tools: list[Any] | None = None
    scope: str | None = None
    score: float | None = None
    """From 0 to 1, for the last answer. None where the log does not say how it went."""
    correction: str | None = None
    comment: str | None = None
    source: Source = "check"
    is_all_good: bool = False
    """The score is the importer's word, and so holds for the earlier answers too."""
    grades: Sequence[LoggedGrade] = ()
    context: int = 0
    """How many of the messages were only given to the model, and are not its work here."""
    is_session: bool = False
    """Each message of the user sets a task of its own, even where tools are used."""
    kind: str | None = None
    name: str | None = None
    at: float | None = None
    trace_id: str | None = None
    key: str | None = None
    """The same whenever the same is read. None where a later record may continue this one."""

    @property
    def is_continued(self) -> bool:
        """A request that was answered by a call, so that another request follows it."""
        return not self.key and not self.is_session and "tool_calls" in self.messages[-1]

    def turns(self) -> Iterator[LoggedTurn]:
        """A run with tools is one piece of work from its first message on, since its steps and its
        grade belong together. A closing remark that got no answer is no turn."""
        messages = self.messages
        asked = [
            at
            for at, one in enumerate(messages)
            if one["role"] == "user" and one["content"].strip()
        ]
        replies = [at for at, one in enumerate(messages) if one["role"] == "assistant"]
        if not asked or not replies or asked[0] > replies[-1]:
            raise InputError("it needs a message of the user, and an answer or a call after it.")
        first = next((at for at in replies if at >= max(self.context, asked[0])), replies[-1])
        end = next((at for at in asked if at > replies[-1]), len(messages))
        if end < self.context:
            raise InputError("its request got no answer.")
        starts = [max(at for at in asked if at < first)]
        if self.is_session or not any("tool_calls" in one for one in messages[starts[0] :]):
            starts += [
                at for at in asked if first < at < end and messages[at + 1]["role"] != "user"
            ]
        for start, stop in zip(starts, [*starts[1:], end], strict=True):
            while messages[stop - 1]["role"] == "user":
                stop -= 1
            yield LoggedTurn(
                messages[:start], messages[start]["content"], messages[start + 1 : stop]
            )


class Record(Mapping[str, Any]):
    """A line or a row of a log. Its names count in any spelling: `User ID`, `user_id`, `userId`."""

    def __init__(self, given: Any, file: str = "") -> None:
        self.given, self.file = given, file
        self.named: Mapping[str, Any] = given if isinstance(given, Mapping) else {}
        self._plain = {plain_name(name): value for name, value in self.named.items()}

    def __getitem__(self, name: str) -> Any:
        return self._plain[plain_name(name)]

    def __iter__(self) -> Iterator[str]:
        return iter(self.named)

    def __len__(self) -> int:
        return len(self.named)

    def first(self, *names: str) -> Any:
        for name in names:
            if (one := self._plain.get(plain_name(name))) is not None and one != "":
                return one
        return None

    def text(self, *names: str) -> str | None:
        found = self.first(*names)
        return str(found) if isinstance(found, str | int | float) else None

    @property
    def key(self) -> str:
        text = json.dumps(self.given, sort_keys=True, ensure_ascii=False, default=str)
        return digest(text.encode(errors="replace").decode())


class LogPiece(NamedTuple):
    """A part of a conversation that is spread over records, or over files."""

    group: str
    data: Any
    """Anything that JSON can hold."""
    order: float = 0


class Format(NamedTuple):
    name: str
    recognises: Callable[[Record], bool]
    read: Callable[[Record], Iterable[Conversation | LogPiece]]
    join: Callable[[Iterable[Any]], Conversation | None] | None = None
    """Makes a conversation of the data of one group's pieces."""


Complain = Callable[[str, InputError], None]


@contextmanager
def reporting(place: str, complain: Complain) -> Iterator[None]:
    """What cannot be read costs only itself."""
    try:
        yield
    except InputError as error:
        complain(place, error)
    except (RecursionError, LookupError, TypeError, ValueError, AttributeError, OverflowError):
        complain(place, InputError("a field has another shape than its format allows."))


def decoded(value: Any) -> Any:
    """Logs and tables hold JSON inside texts."""
    if isinstance(value, str) and value.lstrip().startswith(("{", "[")):
        with suppress(ValueError):
            return loaded(value, strict=False)
    return value


def seconds_of(value: Any) -> float | None:
    """ISO 8601, in UTC where it names no zone; or seconds since 1970."""
    with suppress(ValueError, TypeError, OverflowError, OSError):
        at = datetime.fromisoformat(value.strip()) if isinstance(value, str) else value
        at = at if isinstance(at, datetime) else datetime.fromtimestamp(at, UTC)
        if 1970 <= at.year < 2200:
            return float((at if at.tzinfo else at.replace(tzinfo=UTC)).timestamp())
    return None
