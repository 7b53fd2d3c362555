"""Lessons that follow a tool's result. Each is chosen once, and then stays where it was put."""

from bisect import bisect_left
from collections.abc import Iterator

from afterwit.learning.interface.messages import plain_messages, steps_of
from afterwit.learning.interface.records import Episode, Laid
from afterwit.learning.interface.services import Calls
from afterwit.proxy.finding import Found
from afterwit.proxy.wires.wire import Asked, Wire
from afterwit.store.ids import digest


def advise(
    calls: Calls, wire: Wire, episode: Episode | str, asked: Asked, found: Found, laid: Laid
) -> None:
    """For the results that the model has not read yet."""
    start = len(asked.messages)
    while start > max(found.tasks, default=-1) + 1 and not _is_reply(asked, start - 1):
        start -= 1
    if not (unread := list(_results(wire, asked, found, laid, start))):
        return
    plain, steps = plain_messages(found.steps), steps_of(found.steps)
    ids = [call["id"] for one in plain for call in one.get("tool_calls", ())]
    places = {call_id: at for at, call_id in enumerate(ids)}
    for _, call_id, key in unread:
        if key not in laid.advice and (at := places.get(call_id)) is not None:
            advice = calls.after_call(episode, steps[at], trace=steps[:at])
            if advice.text:
                laid.add_advice(key, advice)


def placed(wire: Wire, asked: Asked, found: Found, laid: Laid) -> dict[tuple[int, str], str]:
    """As in `Guidance`."""
    results = _results(wire, asked, found, laid, 0) if laid.advice else ()
    return {(at, call_id): laid.advice[key] for at, call_id, key in results if key in laid.advice}


def _results(
    wire: Wire, asked: Asked, found: Found, laid: Laid, start: int
) -> Iterator[tuple[int, str, str]]:
    """Each with its place, its call's id and its key. Some providers use an id again and again."""
    for at, message in enumerate(asked.messages[start:], start):
        turn = laid.layout.turn - len(found.tasks) + bisect_left(found.tasks, at)
        for one in plain_messages([message]) if wire.takes_advice(message) else ():
            if one["role"] == "tool":
                call_id = one["tool_call_id"]
                yield at, call_id, digest(str(turn), call_id, one["content"])


def _is_reply(asked: Asked, at: int) -> bool:
    return any(one["role"] == "assistant" for one in plain_messages([asked.messages[at]]))
