"""A thumb, a note, a rule or a correction is one act, and may bring a score with it.

An episode keeps the acts that stand. So one that is taken back takes its score along, and the score
before it returns.
"""

import time
from collections.abc import Callable
from typing import Any, NamedTuple

from afterwit.assistant.turns import said_of
from afterwit.learning.interface.services import EpisodeStore, Recording, Service, Withdrawing
from afterwit.store.ids import digest

THUMB, CORRECTION = "thumb", "correction"


class Act(NamedTuple):
    cause: str
    """`THUMB`, `CORRECTION`, a lesson's id, or `of_note`."""
    score: float | None


def of_note(text: str) -> str:
    return digest(text.strip())


class Acts(Service):
    """Use it inside a transaction."""

    _episode_store: EpisodeStore
    _recording: Recording
    _withdrawing: Withdrawing

    def _open(self, episode_id: str) -> None:
        self._id = episode_id
        episode = self._episode_store.get(episode_id)
        details, score = episode.details, said_of(episode).score
        self._standing = [Act(*one) for one in details.get("acts", ())]
        if score != self._score():  # it was graded elsewhere since
            self._standing = [Act(THUMB, score)]
        # What the curator had written before the first act is not the acts' doing.
        self._since: float = details.get("acts_since", 0.0)

    def has(self, cause: str) -> bool:
        return any(one.cause == cause for one in self._standing)

    def add(self, cause: str, score: float | None, **feedback: Any) -> None:
        """It replaces an earlier act of the same cause."""
        if self.has(cause):
            self.take_back(lambda one: one.cause == cause)
        if not said_of(self._episode_store.get(self._id)).says_anything:
            self._since = time.time()
        self._standing.append(Act(cause, score))
        self._recording.record(self._id, score=self._score(), details=self._details(), **feedback)

    def withdraw_score(self) -> None:
        """The notes and rules that gave it stay, without it."""
        self._standing = [
            one if one.cause == THUMB else one._replace(score=None) for one in self._standing
        ]
        self.take_back(lambda one: one.cause == THUMB)

    def withdraw_correction(self) -> None:
        self.take_back(lambda one: one.cause == CORRECTION, parts=["correction"])

    def withdraw_note(self, text: str, *, but: str = "") -> None:
        """`but` is the part of it that stays."""
        act = next((one for one in self._standing if one.cause == of_note(text)), None)
        self.take_back(lambda one: one is act, comment=text)
        if but:
            self.add(of_note(but), act.score if act else None, comment=but, curate=False)

    def take_back(self, is_gone: Callable[[Act], bool], **feedback: Any) -> None:
        self._standing = [one for one in self._standing if not is_gone(one)]
        score, parts = self._score(), feedback.pop("parts", [])
        if score != said_of(self._episode_store.get(self._id)).score:
            parts = [*parts, "score"]
        self._withdrawing.withdraw(self._id, parts=parts, since=self._since, **feedback)
        self._recording.record(self._id, score=score, details=self._details())

    def _score(self) -> float | None:
        score = None
        for act in self._standing:
            if act.score is not None or (act.cause == CORRECTION and score):
                score = act.score
        return score

    def _details(self) -> dict[str, Any]:
        return {"acts": [list(one) for one in self._standing], "acts_since": self._since}
