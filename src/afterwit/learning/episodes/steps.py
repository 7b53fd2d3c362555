"""Steps: the tool calls of an episode, read from its trace."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass, field, is_dataclass
from fnmatch import fnmatchcase
from functools import lru_cache
from typing import Any, TypeVar

from afterwit.learning.episodes import messages
from afterwit.learning.episodes.marks import HELD, is_hold, tagged, without_advice
from afterwit.models.chat import Message
from afterwit.text.language import failures
from afterwit.text.values import loaded

_LONGEST_JSON_ERROR = 1_000_000
_LONGEST_REMEMBERED = 10_000
_UNNAMED = "(unnamed)"
_NAME_FIELDS = ("tool", "tool_name", "name")
_ARGUMENT_FIELDS = ("arguments", "args", "kwargs", "input", "tool_input")
_RESULT_FIELDS = ("result", "output", "observation")

Read = TypeVar("Read")


@dataclass(frozen=True)
class Step:
    """One tool call of an episode."""

    name: str
    arguments: dict[str, Any] = field(default_factory=dict)
    """Arguments that are no JSON object are under `input`."""
    result: str | None = None
    """None where the trace holds none."""
    failed: bool = False
    held: bool = False
    """A lesson held the call, so it was not run."""


def steps_of(trace: Any, task: str | None = None) -> list[Step]:
    """From messages of any format, or from a list of steps; none from any other trace. Of a whole
    conversation, only those that follow `task` count."""
    return steps_in(transcript(trace, task))


def transcript(trace: Any, task: str | None = None) -> list[Message]:
    """The same as plain messages, with what the user and the agent said between the steps."""
    items = trace.get("messages", trace.get("steps")) if isinstance(trace, Mapping) else trace
    if not isinstance(items, list | tuple):
        return []
    plain = messages.plain_messages(
        [one for at, item in enumerate(items) for one in _as_messages(item, f"call_{at}")]
    )
    asked = {"role": "user", "content": task}
    return plain[max((at + 1 for at, one in enumerate(plain) if one == asked), default=0) :]


def steps_in(plain: Iterable[Message], *, only_called: bool = False) -> list[Step]:
    """A result whose call is missing is a step too, unless `only_called`."""
    steps: list[Step] = []
    waiting: dict[str, list[int]] = {}
    for message in plain:
        for call in message.get("tool_calls", ()):
            name = call["function"]["name"] or _UNNAMED
            # Ids may be missing, or used again.
            waiting.setdefault(call["id"] or name, []).append(len(steps))
            steps.append(Step(name, arguments_of(call["function"]["arguments"])))
        if message["role"] == "tool":
            name, outcome = (
                message["name"],
                _outcome(message["content"], message.get("is_error", False)),
            )
            if calls := waiting.get(message["tool_call_id"]) or waiting.get(name):
                at = calls.pop(0)
                steps[at] = Step(steps[at].name, steps[at].arguments, *outcome)
            elif not only_called:
                steps.append(Step(name or _UNNAMED, {}, *outcome))
    return steps


def remembering(read: Callable[[str], Read]) -> Callable[[str], Read]:
    """An agent's earlier results are read again at each of its calls."""
    cached = lru_cache(maxsize=512)(read)
    return lambda text: (cached if len(text) <= _LONGEST_REMEMBERED else read)(text)


def _outcome(result: str, flagged: bool) -> tuple[str | None, bool, bool]:
    plain, failed, held = _read(result)
    return plain, failed or (flagged and not held), held


@remembering
def _read(result: str) -> tuple[str | None, bool, bool]:
    if is_hold(result):
        return None, False, True
    result = without_advice(result)
    return result, reports_failure(result), False


def as_read(step: Step) -> Step:
    """One that a caller made, whose result may be any value."""
    if step.result is None:
        return step
    return Step(step.name, step.arguments, *_outcome(messages.as_text(step.result), step.failed))


def met_an_outage(step: Step) -> bool:
    return step.failed and failures.OUTAGE.search((step.result or "")[:500]) is not None


def spans_turns(trace: Any, task: str) -> bool:
    """Whether the user spoke again after the task, so that the output is no answer to it."""
    roles = [one["role"] for one in transcript(trace, task)]
    return "assistant" in roles and "user" in roles[roles.index("assistant") :]


def stored_trace(trace: Any) -> Any:
    """A trace as it was given, unless its objects would be stored as mere text."""
    items = trace.get("messages") if isinstance(trace, Mapping) else trace
    if not isinstance(items, list | tuple) or not any(map(_is_opaque, items)):
        return trace
    if all(isinstance(item, Step) for item in items):
        return [asdict(item) for item in items]
    return transcript(trace) or trace


def unadvised(stored: Any) -> Any:
    """A stored trace without the lessons that were given in it."""
    if isinstance(stored, dict):
        return {name: unadvised(value) for name, value in stored.items()}
    if isinstance(stored, list):
        return list(map(unadvised, stored))
    return without_advice(stored) if isinstance(stored, str) else stored


def are_trusted(steps: Sequence[Step], trusted_tools: Sequence[str]) -> bool:
    """Whether every result came from a tool that the owner has named."""
    return all(
        step.result is None or any(fnmatchcase(step.name, name) for name in trusted_tools)
        for step in steps
    )


def reports_failure(result: str) -> bool:
    found = as_json(result)
    if not isinstance(found, dict):
        opens_so = failures.OPENING.match(result[:200].lstrip())
        return _has_exited(found) or bool(opens_so or failures.EXIT.search(result[:300]))
    return (
        any(_is_error(found.get(name)) for name in failures.ERROR_FIELDS)
        or any(found.get(name) is True for name in failures.FAILED_FLAGS)
        or any(found.get(name) is False for name in failures.SUCCESS_FLAGS)
        or _has_exited(found)
        or any(found.get(name) in range(400, 600) for name in failures.HTTP_FIELDS)
        or found.get("type") == "error"
        or str(found.get("status")).lower() in failures.FAILED_STATUSES
    )


def _has_exited(found: Any, depth: int = 0) -> bool:
    """With a code other than 0, which a shell tool may put a level or two down."""
    if isinstance(found, list):
        return depth < 3 and any(_has_exited(one, depth + 1) for one in found[-1:])
    if not isinstance(found, dict) or depth > 3:
        return False
    return any(
        type(found.get(name)) is int and found[name] for name in failures.EXIT_FIELDS
    ) or any(
        _has_exited(found[name], depth + 1) for name in failures.OUTCOME_FIELDS if name in found
    )


def as_json(result: str) -> Any:
    """The object or list that a result holds, or None."""
    if len(result) > _LONGEST_JSON_ERROR or not result.lstrip().startswith(("{", "[")):
        return None
    try:
        return loaded(result)
    except ValueError:
        return None


def _is_error(value: Any) -> bool:
    """A number under such a name is a count or a measure."""
    return value is True or (isinstance(value, str | dict | list) and bool(value))


def _is_opaque(item: Any) -> bool:
    return is_dataclass(item) or not (isinstance(item, Mapping) or hasattr(item, "model_dump"))


def _as_messages(item: Any, call_id: str) -> list[Any]:
    """A step that is written out becomes its call and its result. A message stays as it is."""
    get = messages.field
    name, error = get(item, *_NAME_FIELDS), get(item, "error")
    arguments, result = get(item, *_ARGUMENT_FIELDS), get(item, *_RESULT_FIELDS)
    is_step = get(item, "tool", *_ARGUMENT_FIELDS, *_RESULT_FIELDS, "error") is not None
    if not isinstance(name, str) or not is_step or messages.plain_messages([item]):
        return [item]
    call = {"role": "assistant", "tool_calls": [{"id": call_id, "name": name, "args": arguments}]}
    failed = _is_error(error) or get(item, *failures.FAILED_FLAGS) is True
    result = tagged(HELD) if get(item, "held") is True else result
    if result is None and not failed:
        return [call]
    content = error if _is_error(error) and error is not True else result
    return [call, {"role": "tool", "tool_call_id": call_id, "content": content, "is_error": failed}]


def arguments_of(text: str) -> dict[str, Any]:
    try:
        given = loaded(text)
    except ValueError:
        given = text
    return given if isinstance(given, dict) else {"input": given}
