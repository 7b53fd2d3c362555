"""Finds, with no model, a condition under which a call is going to meet a known error."""

import json
import re
from collections.abc import Iterator, Sequence
from itertools import chain, pairwise
from typing import NamedTuple

from afterwit.learning.episodes.runs import Run
from afterwit.learning.episodes.steps import Step
from afterwit.learning.guidance.lessons.triggers import Trigger
from afterwit.learning.improve.backtest import calls_of, firing_places
from afterwit.text.values import leaves

_CONVERSATIONS = 2
_CAUGHT_FOR_EACH_STOPPED = 2
_MOST_CANDIDATES = 12
_FIELD = re.compile(r"[A-Za-z_]\w{0,40}", re.ASCII)


class Guard(NamedTuple):
    when: str
    text: str
    caught: int = 0
    stopped: int = 0
    """Calls that worked, and would have been held."""


def best_guard(
    error: Trigger, quote: str, first: Sequence[str], runs: Sequence[Run]
) -> Guard | None:
    """`error` fires after the error, and `first` are the tools that good runs then called."""
    tool = error.tool or ""
    met = [set(firing_places(error, run)[0]) for run in runs]
    failed = [[run.steps[at] for at in sorted(own)] for run, own in zip(runs, met, strict=True)]
    worked = [
        {at for at, call in calls_of(run, "after", tool) if not call.step.failed} for run in runs
    ]
    sound = []
    for guard in list(dict.fromkeys(_candidates(tool, quote, first, failed)))[:_MOST_CANDIDATES]:
        caught, stopped = [], 0
        for run, places, fine in zip(runs, met, worked, strict=True):
            fired = set(firing_places(Trigger(before=tool, when=guard.when), run)[0])
            caught.append(len(fired & places))
            stopped += len(fired & fine)
        is_common = sum(map(bool, caught)) >= _CONVERSATIONS
        if is_common and sum(caught) >= _CAUGHT_FOR_EACH_STOPPED * stopped:
            sound.append(guard._replace(caught=sum(caught), stopped=stopped))
    return max(sound, key=lambda guard: guard.caught - guard.stopped, default=None)


def _candidates(
    tool: str, quote: str, first: Sequence[str], failed: Sequence[Sequence[Step]]
) -> Iterator[Guard]:
    """`failed` are each run's calls that met the error. The texts hold only names of tools and
    arguments."""
    for name in first:
        when = f"!steps.exists(s, s.name == {json.dumps(name)})"
        yield Guard(when, f"Call {name} before {tool}, which has failed without it.")
    for step in chain(*failed):
        for path, value in leaves(step.arguments):
            names = [part for part in path if isinstance(part, str)]
            if not isinstance(value, str) or not all(map(_FIELD.fullmatch, names)):
                continue
            prefix = re.match(r"([A-Za-z]{3,})[_-]", value)
            # Only a word of the error itself is sure to be nobody's name.
            if prefix and prefix[1].lower() in re.findall(r"(?<![<\w])\w+", quote.lower()):
                when = _at(path, f"{{}}.startsWith({json.dumps(prefix[0])})")
                yield Guard(when, f"{tool} has refused this sort of {names[-1]}. Use another sort.")
            if f"<{names[-1]}>" in quote or names[-1].lower().endswith("id"):
                when = _at(path, "!steps.exists(s, s.text.contains({}))")
                text = f"No earlier result has this {names[-1]}, and {tool} has refused such ones."
                yield Guard(when, f"{text} Look it up first.")
    # After another error, the same call again is how an agent gets on.
    if any(one.arguments == other.arguments for own in failed for one, other in pairwise(own)):
        when = "failures.exists(f, f.name == name && f.args == args)"
        yield Guard(when, f"This very call of {tool} has failed already. Mend the cause first.")


def _at(path: Sequence[str | int], test: str, of: str = "args") -> str:
    """The `test` of the value at that path, in any item of its lists."""
    if not path:
        return test.replace("{}", of)
    if isinstance(path[0], int):
        item = f"item{len(path)}"
        return f"{of}.exists({item}, {_at(path[1:], test, item)})"
    return f"has({of}.{path[0]}) && {_at(path[1:], test, f'{of}.{path[0]}')}"
