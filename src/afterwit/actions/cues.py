"""Breaks a state into cues. Two states are similar as far as they share cues."""

import math
from collections.abc import Iterator
from itertools import chain, combinations, islice
from typing import Any

from afterwit.store.ids import digest
from afterwit.text.tokens import terms

_MOST_FIELDS = 32
_MOST_PAIRED_FIELDS = 6
_MOST_WORDS = 32
_BAND_BITS = (0, 2, 4)


def cues_of(state: Any) -> list[str]:
    """Any state, this very state, each field, pairs of fields, words and bands of numbers.
    They are digests, so the state's text does not outlast the history."""
    every_field = list(_fields(state, ""))
    labels = [(path, _label(value)) for path, value in every_field]
    fields = every_field[:_MOST_FIELDS]
    words = ((path, word) for path, value in fields for word in _words(value))
    groups = chain(
        [[], labels],
        ([label] for label in labels[:_MOST_FIELDS]),
        combinations(labels[:_MOST_PAIRED_FIELDS], 2),
        ([(path, band)] for path, value in fields for band in _bands(value)),
        ([word] for word in islice(words, _MOST_WORDS)),
    )
    return list(dict.fromkeys(digest(*chain.from_iterable(group)) for group in groups))


def _fields(value: Any, path: str) -> Iterator[tuple[str, Any]]:
    if isinstance(value, dict) and value:
        for name in sorted(value):
            yield from _fields(value[name], f"{path}.{name}")
    elif isinstance(value, list) and value:
        for position, item in enumerate(value):
            # Texts in a list are tags, which mean the same wherever they stand.
            yield from _fields(item, path if isinstance(item, str) else f"{path}[{position}]")
    else:
        yield path, value


def _label(value: Any) -> str:
    if isinstance(value, float):
        return str(int(value)) if value.is_integer() else _band(value, 1)
    return repr(value)


def _words(value: Any) -> list[str]:
    words = list(dict.fromkeys(terms(value))) if isinstance(value, str) else []
    return words if len(words) > 1 else []


def _bands(value: Any) -> list[str]:
    is_number = isinstance(value, int | float) and not isinstance(value, bool)
    return [_band(value, bits) for bits in _BAND_BITS] if is_number and abs(value) < 1e300 else []


def _band(number: float, bits: int) -> str:
    """One of 2**bits equal parts between two powers of two, so any unit will do."""
    fraction, exponent = math.frexp(number)
    return f"~{bits}:{exponent}:{int(fraction * 2 ** (bits + 1))}"
