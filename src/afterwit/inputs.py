"""Checks of what callers pass in, and the form in which it is stored."""

import json
import math
import re
from collections.abc import Collection
from decimal import Decimal
from numbers import Integral, Real
from os import PathLike
from pathlib import Path
from typing import Any, TypeVar

from afterwit.errors import InputError
from afterwit.models.chat import as_data
from afterwit.text.redaction import UNSTORABLE, redact, redact_data
from afterwit.text.tokens import clip
from afterwit.text.values import Value, as_text, dumped, loaded, structure

MAX_TEXT_CHARACTERS = 1_000_000
MAX_NOTE_CHARACTERS = 4000
"""For a lesson or a fact."""
MAX_NAME_CHARACTERS = 300

Choice = TypeVar("Choice", bound=str)

_DIGITS_BY_BYTES = {2: 3, 4: 6}
_INLINE_FILE = re.compile(r"data:[\w/+.-]+;base64,[A-Za-z0-9+/=]+")


def text(value: object, what: str, limit: int = MAX_TEXT_CHARACTERS, *, empty: bool = False) -> str:
    """The copy of a text that may be stored: without its secrets."""
    if not isinstance(value, str):
        raise InputError(f"The {what} must be text, not {type(value).__name__}.")
    if len(value) > limit:
        raise InputError(f"The {what} has {len(value):,} characters; the limit is {limit:,}.")
    if not empty and not value.strip():
        raise InputError(f"The {what} is empty.")
    return redact(value)


def value(given: Value, what: str, *, empty: bool = False) -> str:
    """The same for a task or an output, which may be structured."""
    written = as_text(given, what)
    stored = text(written, what, empty=empty)
    if stored != written and (held := structure(written)) and structure(stored) is None:
        return redact(dumped(redact_data(held)))  # a mask had broken the JSON
    return stored


def data(value: object, what: str) -> Any:
    """The same for anything that JSON can hold. Other objects are kept as their text."""
    try:
        encoded = json.dumps(value, ensure_ascii=False, default=as_data, skipkeys=True)
    except (ValueError, RecursionError):
        raise InputError(f"The {what} refers to itself, or is nested too deep.") from None
    encoded = _INLINE_FILE.sub("data:,", encoded)
    if len(encoded) > MAX_TEXT_CHARACTERS:
        raise InputError(f"The {what} is over the limit of {MAX_TEXT_CHARACTERS:,} characters.")
    try:
        return redact_data(loaded(encoded, parse_constant=str))
    except ValueError:
        raise InputError(f"The {what} is nested too deep.") from None


def name(value: object, what: str) -> str:
    if not isinstance(value, str) or not value.strip():
        raise InputError(f"A {what} must be a text that is not empty, not {value!r}.")
    if len(value) > MAX_NAME_CHARACTERS or UNSTORABLE.search(value):
        raise InputError(
            f"A {what} must be plain text of {MAX_NAME_CHARACTERS} characters or less."
        )
    return value


def optional_name(value: object, what: str) -> str | None:
    return None if value is None else name(value, what)


def share(value: Any, what: str) -> float:
    # A numpy comparison gives a bool that is no Real.
    number = value.item() if getattr(value, "ndim", None) == 0 else value
    if isinstance(number, Decimal) and number.is_finite():
        number = float(number)
    elif isinstance(number, float) and number is not value:
        # In fewer bits, 0.9 is a little less than 0.9, and would miss a bar that it meets.
        digits = _DIGITS_BY_BYTES.get(getattr(value.dtype, "itemsize", 8))
        number = float(f"{number:.{digits}g}") if digits else number
    if not isinstance(number, Real) or math.isnan(number) or not 0 <= float(number) <= 1:
        raise InputError(f"A {what} must be a number from 0 to 1, not {clip(repr(value), 40)}.")
    return float(number)


def count(value: object, what: str) -> int:
    if not isinstance(value, Integral) or int(value) < 0:
        raise InputError(
            f"A {what} must be a whole number, 0 or more, not {clip(repr(value), 40)}."
        )
    return int(value)


def path(value: object) -> Path:
    if not isinstance(value, str | PathLike) or "\0" in str(value):
        raise InputError(f"Name a file by its path, not by {clip(repr(value), 40)}.")
    return Path(value)


def one_of(value: object, choices: Collection[Choice], what: str) -> Choice:
    for choice in choices:
        if value == choice:
            return choice
    raise InputError(f"A {what} is one of {', '.join(choices)}; not {clip(repr(value), 40)}.")
