"""The stored form of an action's name, a state or an outcome."""

import dataclasses
import json
from enum import Enum
from typing import Any

from pydantic import PydanticUserError, TypeAdapter, ValidationError

from afterwit import inputs
from afterwit.errors import InputError
from afterwit.text.redaction import redact, redact_data
from afterwit.text.tokens import clip
from afterwit.text.values import loaded

MAX_VALUE_CHARACTERS = 10_000


def action_name(action: object) -> str:
    if isinstance(action, Enum):
        action = action.value if isinstance(action.value, str) else action.name
    return redact(inputs.name(action, "name of an action"))


def storable(value: Any, limit: int = MAX_VALUE_CHARACTERS) -> Any:
    """A redacted copy. What JSON cannot hold, or is over the limit, becomes bounded text."""
    if isinstance(value, str) and not isinstance(value, Enum):
        return _bounded(value, limit)
    try:
        encoded = json.dumps(value, ensure_ascii=False, default=_plain)
        if len(encoded) > limit:
            return _bounded(encoded, limit)
        return redact_data(loaded(encoded, parse_constant=str))
    except Exception:  # any object's own code may run here, and the outcome must still be kept
        return _bounded(_text(value), limit)


def restored(stored: Any, like: Any) -> Any:
    """A stored value as the type of `like`, such as a dataclass."""
    if like is None or type(like) in {str, int, float, bool, list}:
        return stored
    try:
        return TypeAdapter(type(like)).validate_python(stored)
    except (ValidationError, PydanticUserError):
        raise InputError(
            f"The saved state is no {type(like).__name__}. Pass resume=False to start afresh."
        ) from None


def shown(stored: Any, characters: int) -> str:
    """On one line, and quoted, so that a model can tell where it ends."""
    return clip(json.dumps(stored, ensure_ascii=False), characters)


def described(error: BaseException) -> str:
    try:
        said = str(error)
    except Exception:
        said = ""
    return _bounded(f"{type(error).__name__}: {said}".removesuffix(": "))


def _bounded(text: str, limit: int = MAX_VALUE_CHARACTERS) -> str:
    # Cut after redacting: half of a key would no longer be recognised.
    return clip(redact(text[: 2 * limit]), limit)


def _plain(value: Any) -> Any:
    if isinstance(value, Enum):
        return value.value
    if isinstance(value, set | frozenset):
        return sorted(value, key=_text)
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        return {one.name: getattr(value, one.name) for one in dataclasses.fields(value) if one.repr}
    for method in ("model_dump", "tolist", "isoformat"):
        if callable(convert := getattr(value, method, None)):
            return convert()
    return _text(value)


def _text(value: Any) -> str:
    try:
        return repr(value)
    except Exception:
        return f"<{type(value).__name__}>"
