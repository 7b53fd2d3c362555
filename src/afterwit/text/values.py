"""Structured tasks and outputs. They are stored as JSON text, and compared as values."""

import dataclasses
import json
import re
from collections.abc import Iterator, Mapping
from datetime import date, time
from decimal import Decimal
from enum import Enum
from pathlib import PurePath
from typing import Any
from uuid import UUID

from afterwit.errors import InputError
from afterwit.text.tokens import clip, normalise

Value = Any
"""A text, anything else that JSON can hold, a dataclass or a pydantic model."""
Path = tuple[str | int, ...]

MAX_DEPTH = 50
# Traces and requests wrap values in a few levels of their own.
_MAX_DATA_DEPTH = 2 * MAX_DEPTH
_NAMED_FIELDS = 8
_COMMAND_WORDS = 30
_GLANCED_CHARACTERS = 8000
_SENTENCE_ENDS = tuple(".!?。！？")
_SIGN_OF_A_VALUE = re.compile(r"""[\d"“/_@]|(?<!\w)'|[.-]\w""")
_WORD = re.compile(r"\w+")
_FENCED = re.compile(r"```\w*[ \t]*\n(.*)```", re.DOTALL)


def as_text(value: Value, what: str) -> str:
    """A text as it is, and any other value as JSON."""
    if isinstance(value, str):
        return value
    if value is None:
        raise InputError(f"The {what} must be text or a JSON value, not None.")
    plain = _plain(value, what, MAX_DEPTH)
    try:
        return plain if isinstance(plain, str) else dumped(plain)
    except ValueError:
        raise InputError(f"The {what} holds a number that JSON cannot, such as NaN.") from None


def dumped(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False, allow_nan=False)


def loaded(text: str, depth: int = _MAX_DATA_DEPTH, **options: Any) -> Any:
    """As `json.loads`, with a `ValueError` too for what is nested deeper. Python's own limit
    differs between its versions, and may be more than our code can walk."""
    try:
        value = json.loads(text, **options)
    except RecursionError:
        raise ValueError(f"nested over {depth} deep") from None
    level = [value] if text.count("{") + text.count("[") > depth else []
    for _ in range(depth + 1):
        holders = [one for one in level if isinstance(one, dict | list)]
        if not holders:
            return value
        level = [x for one in holders for x in (one.values() if isinstance(one, dict) else one)]
    raise ValueError(f"nested over {depth} deep")


def parsed(text: str | None) -> Any:
    """The JSON value that a text holds, in a code fence too; otherwise the text itself."""
    if text is None:
        return None
    body = text.strip()
    if fenced := _FENCED.fullmatch(body):
        body = fenced[1]
    try:
        return loaded(body, MAX_DEPTH, parse_constant=_refuse, parse_float=_finite)
    except ValueError:
        return text


def structure(text: str | None) -> dict[str, Any] | list[Any] | None:
    """The object or array that a text holds."""
    if text is None or not text.lstrip().startswith(("{", "[", "```")):
        return None
    return value if isinstance(value := parsed(text), dict | list) else None


def canonical(text: str) -> str:
    """One spelling for all texts that hold the same object or array."""
    if (value := structure(text)) is None:
        return text.strip()
    return json.dumps(_with_whole_numbers(value), ensure_ascii=False, sort_keys=True)


def comparable(text: str) -> str:
    """The form in which two texts count as the same: case, spacing and key order aside."""
    return normalise(canonical(text))


def is_command(text: str) -> bool:
    """Whether its plain words could be values. Prose shares words with any task, and one word
    alone is a label."""
    is_short = 1 < len(text.split(maxsplit=_COMMAND_WORDS)) <= _COMMAND_WORDS
    return is_short and not text.rstrip().endswith(_SENTENCE_ENDS)


def may_hold_values(task: str, output: str) -> bool:
    """A quick test of whether the output could have taken a value from the task."""
    output = output[:_GLANCED_CHARACTERS]
    if not _SIGN_OF_A_VALUE.search(output) and not is_command(output):
        return False
    task = task[:_GLANCED_CHARACTERS].casefold()
    return any(word in task for word in _WORD.findall(output.casefold()))


def leaves(value: Any, path: Path = ()) -> Iterator[tuple[Path, Any]]:
    """Each field with its path. An empty object or array is a field too."""
    if isinstance(value, dict | list) and value:
        for key, inner in value.items() if isinstance(value, dict) else enumerate(value):
            yield from leaves(inner, (*path, key))
    else:
        yield path, value


def compare_fields(output: str, expected: str) -> tuple[float, str | None]:
    """The share of fields that agree, among those that either has, and words for the rest."""
    wanted, given = structure(expected), structure(output)
    if wanted is None:
        return float(comparable(output) == comparable(expected)), None
    if given is None:
        return 0.0, "The output is not a JSON object or array."
    theirs, ours = _fields(wanted), _fields(given)
    faults = {
        "Wrong": [path for path in theirs if path in ours and ours[path] != theirs[path]],
        "Missing": [path for path in theirs if path not in ours],
        "Unexpected": [path for path in ours if path not in theirs],
    }
    told = [f"{fault} fields: {_named(paths)}." for fault, paths in faults.items() if paths]
    fields = len(theirs.keys() | ours.keys())
    return (fields - sum(map(len, faults.values()))) / fields, " ".join(told) or None


def _fields(value: Any) -> dict[Path, str]:
    return {path: normalise(dumped(leaf)) for path, leaf in leaves(_with_whole_numbers(value))}


def _named(paths: list[Path]) -> str:
    names = [clip(".".join(map(str, path)), 80) or "the whole" for path in paths[:_NAMED_FIELDS]]
    more = len(paths) - len(names)
    return ", ".join(names) + (f" and {more:,} more" if more else "")


def _plain(value: Any, what: str, depth: int) -> Any:
    if depth < 0:
        raise InputError(f"The {what} refers to itself, or is nested over {MAX_DEPTH} deep.")
    if isinstance(value, Enum):
        return _plain(value.value, what, depth - 1)
    if value is None or isinstance(value, str | int | float):
        return value
    if isinstance(value, Mapping):
        return {str(_plain(k, what, 2)): _plain(v, what, depth - 1) for k, v in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(inner, what, depth - 1) for inner in value]
    if isinstance(value, date | time):
        return value.isoformat()
    if isinstance(value, Decimal | UUID | PurePath):
        return str(value)
    if not isinstance(value, type):
        if hasattr(value, "model_dump"):
            return _plain(value.model_dump(mode="json", by_alias=True), what, depth)
        if dataclasses.is_dataclass(value):
            fields = {one.name: getattr(value, one.name) for one in dataclasses.fields(value)}
            return _plain(fields, what, depth)
        if hasattr(value, "tolist"):
            return _plain(value.tolist(), what, depth - 1)
    raise InputError(
        f"The {what} must be text, a JSON value, a dataclass or a pydantic model; "
        f"not {type(value).__name__}."
    )


def _with_whole_numbers(value: Any) -> Any:
    """JSON has one type of number, so 2.0 is 2."""
    if isinstance(value, dict):
        return {key: _with_whole_numbers(inner) for key, inner in value.items()}
    if isinstance(value, list):
        return [_with_whole_numbers(inner) for inner in value]
    return int(value) if isinstance(value, float) and value.is_integer() else value


def _finite(digits: str) -> float:
    return number if abs(number := float(digits)) != float("inf") else _refuse(digits)


def _refuse(constant: str) -> float:
    raise ValueError(constant)
