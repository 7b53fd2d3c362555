"""Which labels may not be reused for now, since what is right may have changed.

Few answers are graded, so a change is met long before all that it touched has been corrected. From
the first sign of one, each label waits until a grade or the agent's own answer has confirmed it."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Sequence
from typing import NamedTuple

from afterwit.learning.episodes.episode_store import GuessOutcome
from afterwit.learning.guesses.bars import drifted
from afterwit.learning.guesses.predictor import fingerprint

# A sign of change counts for this many grades.
_WATCHED = 150
# New labels have become rare after this many outcomes without one.
_CALM = 50
_SIGN_OF_DRIFT = 0.01
# An agent may only be repeating the examples, so it takes this many to outweigh a grade.
_AGREEMENTS = 3


class Watch(NamedTuple):
    doubted: Collection[str] = ()
    confirmed: Collection[str] | None = None
    """Since the sign of change. None where there has been none."""
    since: str = ""
    """The episode that gave the sign."""

    def allows(self, guess: str) -> bool:
        return guess not in self.doubted and (self.confirmed is None or guess in self.confirmed)


def first_sign(
    audits: Sequence[GuessOutcome],
    disputed: Sequence[GuessOutcome],
    confidence: float,
    precision: float,
    was_known: Callable[[str], bool],
) -> str:
    """A label that came up when new ones had become rare, or a sure guess that ended a run of too
    many mistakes. `disputed` are ungraded, and the agent answered otherwise. `was_known` tells
    whether examples had a label before these outcomes began."""
    sure = [one for one in audits if one.guess_confidence >= confidence]
    right = [bool(one.guess_right) for one in sure]
    signs = [
        one.id
        for at, one in enumerate(sure[:_WATCHED])
        if not right[at] and drifted(right[at:], precision, _SIGN_OF_DRIFT)
    ]
    watched = audits[:_WATCHED][-1].id
    novel = {*_novelties(audits), *_novelties(sorted([*audits, *disputed], reverse=True))}
    signs += [sign for sign, label in novel if sign >= watched and not was_known(label)]
    return min((sign for sign in signs if sign >= watched), default="")


def _novelties(outcomes: Sequence[GuessOutcome]) -> Iterator[tuple[str, str]]:
    known, calm = set[str](), 0
    for one in reversed(outcomes):
        known.add(one.guess)
        calm += 1
        said = None if one.guess_right else one.correction or one.output
        if said and (label := fingerprint(said)) not in known:
            if calm >= _CALM:
                yield one.id, said
            known.add(label)
            calm = 0


def watch_of(outcomes: Sequence[GuessOutcome], confidence: float, since: str) -> Watch:
    """`outcomes` have the newest first. An unsure guess that was wrong says nothing of a change."""
    graded: defaultdict[str, list[bool]] = defaultdict(list)
    heard: defaultdict[str, list[bool]] = defaultdict(list)
    for one in outcomes:
        is_sure = one.guess_confidence >= confidence
        if one.id < since:
            break
        if one.guess_right is not None and (is_sure or one.guess_right):
            graded[one.guess].append(one.guess_right)
        elif not one.reused and (is_sure or one.agreed) and one.guess not in graded:
            heard[one.guess].append(bool(one.agreed))
    if not since:
        return Watch({guess for guess, right in graded.items() if right[:2] == [False, False]})

    def is_confirmed(guess: str) -> bool:
        needed = _AGREEMENTS if graded[guess][:1] == [False] else 1
        latest = heard[guess][:needed]
        return len(latest) == needed and all(latest) if latest else graded[guess][0]

    met = {*graded, *heard}
    confirmed = set(filter(is_confirmed, met))
    return Watch(met - confirmed, confirmed, since)
