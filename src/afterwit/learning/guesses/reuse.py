"""The answer that experience already gives, offered only where such answers have been right."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial

from afterwit.learning.episodes.coins import Coins
from afterwit.learning.episodes.episode_store import EpisodeStore, GuessOutcome
from afterwit.learning.episodes.grades import Feedback, deciding, good_output
from afterwit.learning.guesses.bars import Bar, bar_against_agent, bar_for_precision, drifted
from afterwit.learning.guesses.filling import FILLED
from afterwit.learning.guesses.labels import LABELS
from afterwit.learning.guesses.near_misses import is_near_miss
from afterwit.learning.guesses.predictor import Guess, fingerprint
from afterwit.learning.guesses.watch import Watch, first_sign, watch_of
from afterwit.learning.guidance.examples.table import Examples
from afterwit.learning.service import Service
from afterwit.settings import Settings

ONE_SIDED = (
    "Reuse is off: good answers are marked, but hardly any wrong ones, so its precision is "
    "unknown. Grade wrong answers too."
)
PAUSED = (
    "Reuse has paused: the latest graded answers have more mistakes than chance explains. It "
    "resumes when guesses are right again."
)
PARTLY_PAUSED = (
    "Reuse has paused for some labels, since recent grades suggest that right answers have "
    "changed. Each resumes when a grade or the agent confirms it."
)

_HISTORY = 1000
_WATCHED_HISTORY = 2000
_SETBACKS = (0, 30, 150)
# With "auto", the guesses that are watched for a change are those that reach this.
_WATCHED_PRECISION = 0.9
_HEARD_HISTORY = 500
_REFRESH_USES = 10
_LEAST_MISTAKES = 3
_LEAST_SHARE_OF_MISTAKES = 0.005


def audit(
    guess: str, feedback: list[Feedback], output: str | None, settings: Settings
) -> bool | None:
    """Whether a guess was right, as far as people and checks have said."""
    trusted = [entry for entry in feedback if entry.source != "model"]
    if good := good_output(trusted, output, settings.example_score):
        return fingerprint(good.text) == guess
    failed = deciding(trusted, output) is not None
    return False if failed and output is not None and fingerprint(output) == guess else None


@dataclass
class _Standing:
    bar: Bar
    note: str | None = None
    watch: Watch = field(default_factory=Watch)
    uses_left: int = _REFRESH_USES
    """Other processes grade too, so it ages with every use."""


class Reuse(Service):
    _episode_store: EpisodeStore
    _examples: Examples
    _coins: Coins

    def _open(self) -> None:
        self._standings: dict[tuple[str, str], _Standing] = {}

    def known_answer(self, guess: Guess | None, kind: str) -> tuple[str | None, str | None]:
        """With the reason, where reuse is off for one that people could mend."""
        settings = self._settings
        if guess is None or settings.reuse is None:
            return None, None
        if guess.predictor == FILLED and not settings.reuse_templates:
            return None, None
        standing = self._standings.get((kind, guess.predictor))
        if standing is None or standing.uses_left <= 0:
            standing = self._standings[kind, guess.predictor] = self._stand(kind, guess.predictor)
        standing.uses_left -= 1
        if (
            guess.confidence < standing.bar.confidence
            or not standing.watch.allows(fingerprint(guess.answer))
            or is_near_miss(guess)
            or self._coins.random.random() < max(settings.reuse_audit, standing.bar.heard)
        ):
            return None, ONE_SIDED if standing.note == ONE_SIDED else None
        return guess.answer, None

    def note(self, kind: str) -> str | None:
        """Why reuse is off or has paused, for the newest predictor or else for labels."""
        predictor = self._episode_store.newest_predictor(kind) if self._settings.reuse else None
        predictors = dict.fromkeys([predictor, LABELS] if predictor else [])
        return next(filter(None, (self._stand(kind, one).note for one in predictors)), None)

    def start_over(self) -> None:
        self._standings = {}

    def _stand(self, kind: str, predictor: str) -> _Standing:
        store, settings = self._episode_store, self._settings
        audits = store.guesses(kind, predictor, "audited", _HISTORY)
        if not isinstance(precision := settings.reuse, float):
            heard = store.guesses(kind, predictor, "heard", _HEARD_HISTORY)
            bar = bar_against_agent(heard, settings.example_score)
            watch = self._watch(kind, predictor, audits, _WATCHED_PRECISION)
            note = _note(watch, audits) if bar.confidence < math.inf else None
            # While there are few, each one more can change the bar, and reading them is cheap.
            return _Standing(bar, note, watch, min(len(heard) // 20 + 1, _REFRESH_USES))
        watch = self._watch(kind, predictor, audits, precision)
        # The labels that have paused are no reason to distrust the others.
        bar = bar_for_precision([o for o in audits if o.guess not in watch.doubted], precision)
        mistakes = sum((one.score or 0) < settings.example_score for one in audits)
        enough = max(_LEAST_MISTAKES, _LEAST_SHARE_OF_MISTAKES * len(audits))
        if mistakes < enough and bar.confidence < math.inf:
            # Where nobody reports mistakes, any ungraded answer may be one.
            audits = store.guesses(kind, predictor, "answered", _HISTORY)
            if (bar := bar_for_precision(audits, precision)).confidence == math.inf:
                return _Standing(bar, ONE_SIDED)
        watched = [
            bool(one.guess_right)
            for one in audits
            if (one.reused if watch.since else one.guess_confidence >= bar.confidence)
            and one.id > watch.since
        ]
        if bar.confidence < math.inf and not drifted(watched, precision):
            # A bar that rests on many grades moves slowly, and costs more to work out.
            uses = _REFRESH_USES * (1 if watch.since or len(audits) < _HISTORY else 3)
            return _Standing(bar, _note(watch, audits), watch, uses)
        return _Standing(Bar(), PAUSED if any(one.reused for one in audits) else None)

    def _watch(
        self, kind: str, predictor: str, audits: Sequence[GuessOutcome], precision: float
    ) -> Watch:
        if predictor != LABELS:
            return Watch()
        # The mistakes of a change may have put the bar out of reach.
        confidence = min(bar_for_precision(audits[n:], precision).confidence for n in _SETBACKS)
        if confidence == math.inf:
            return Watch()
        disputed = self._episode_store.guesses(kind, predictor, "disputed", _HEARD_HISTORY)
        was_known = partial(self._examples.had_output, kind, before=audits[-1].id)
        if since := first_sign(audits, disputed, confidence, precision, was_known):
            audits = self._episode_store.guesses(kind, predictor, "answered", _WATCHED_HISTORY)
        return watch_of(audits, confidence, since)


def _note(watch: Watch, audits: Sequence[GuessOutcome]) -> str | None:
    return None if all(watch.allows(one.guess) for one in audits if one.reused) else PARTLY_PAUSED
