"""A history, written as its difference from the history of the turn before.

A part is a message, a span `[start, end]` of that earlier history, or None where a message was
erased. The places of erased messages are kept, so that later spans stay true.
"""

from collections.abc import Callable, Collection, Sequence

from afterwit.learning.episodes.histories import Turn, gist_of, turns_in
from afterwit.models.chat import Message

HistoryPart = Message | list[int] | None


def length(parts: Sequence[HistoryPart]) -> int:
    return sum(part[1] - part[0] if isinstance(part, list) else 1 for part in parts)


def borrows(parts: Sequence[HistoryPart]) -> bool:
    return any(isinstance(part, list) for part in parts)


def difference(
    fingerprints: Sequence[str], earlier: Sequence[str | None], message: Callable[[int], Message]
) -> list[HistoryPart]:
    """For a history that a client has cut, or changed here and there."""
    first_place = {one: at for at, one in reversed(list(enumerate(earlier)))}
    parts: list[HistoryPart] = []
    for at, fingerprint in enumerate(fingerprints):
        last = parts[-1] if parts else None
        if isinstance(last, list) and fingerprint in earlier[last[1] : last[1] + 1]:
            last[1] += 1
        elif (place := first_place.get(fingerprint)) is not None:
            parts.append([place, place + 1])
        else:
            parts.append(message(at))
    return parts


def composed(parts: Sequence[HistoryPart], earlier: Sequence[HistoryPart]) -> list[HistoryPart]:
    """The same history, with the parts of the turn before in place of the spans."""
    return [
        piece
        for part in parts
        for piece in (_cut(earlier, *part) if isinstance(part, list) else [part])
    ]


def own_turns(parts: Sequence[HistoryPart]) -> list[Turn]:
    """The turns that these parts hold themselves, by their places among the parts."""
    blank = gist_of({})
    return turns_in([gist_of(part) if isinstance(part, dict) else blank for part in parts])


def blanked(parts: Sequence[HistoryPart], places: Collection[int]) -> list[HistoryPart]:
    return [
        None if at in places and isinstance(part, dict) else part for at, part in enumerate(parts)
    ]


def _cut(parts: Sequence[HistoryPart], start: int, end: int) -> list[HistoryPart]:
    taken: list[HistoryPart] = []
    at = 0
    for part in parts:
        size = part[1] - part[0] if isinstance(part, list) else 1
        low, high = max(start - at, 0), min(end - at, size)
        if low < high:
            taken.append([part[0] + low, part[0] + high] if isinstance(part, list) else part)
        at += size
    return taken + [None] * (end - max(at, start))
