"""The ungraded episodes in the order in which a person should grade them, and that grading."""

import random
import re
import zlib
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from afterwit.errors import InputError
from afterwit.learning.episodes import episode_store
from afterwit.learning.episodes.episode_lists import EpisodeLists, Ungraded
from afterwit.learning.episodes.episode_store import EpisodeStore
from afterwit.learning.episodes.grades import Feedback, read_feedback, same_output
from afterwit.learning.episodes.rows import EpisodeRow
from afterwit.learning.guesses.ridge import Matrix
from afterwit.learning.guidance.examples import table as examples
from afterwit.learning.guidance.examples.table import Examples
from afterwit.learning.guidance.notes.objections import Objections
from afterwit.learning.loop.episodes import Episode
from afterwit.learning.loop.feedback import Recording
from afterwit.learning.loop.recall import Recalling
from afterwit.learning.loop.request import Request
from afterwit.learning.loop.teaching_order import GENERAL, Tasks, most_teaching
from afterwit.learning.loop.withdrawal import Withdrawing
from afterwit.learning.service import Service
from afterwit.store.ids import digest
from afterwit.text.tokens import terms
from afterwit.text.values import Value, structure

RANDOM_SHARE = 0.1
_WINDOW = 5000
_POOL = 2000
_CANDIDATES = 500
_EXAMPLES = 700
_WORD_COLUMNS = 512
_WORDED_CHARACTERS = 300
_TRUST_SAMPLE = 50
_LABELS_FROM = 2000
_LABEL_CHARACTERS = 80
_MOST_LABELS = 500
_ONE_WORD = re.compile(r"[\w./:-]+")
_SENTENCE = re.compile(r".*(?: \S+[.!?]|[。！？])")


class Queued(NamedTuple):
    episode_id: str
    chosen: bool
    """As a hard case. One that was drawn at random counts in the figures."""


@dataclass(frozen=True)
class PresentGuess:
    answer: str
    agrees: bool
    """With the episode's output."""


class GradingQueue(Service):
    _episode_lists: EpisodeLists
    _objections: Objections
    _episode_store: EpisodeStore
    _withdrawing: Withdrawing
    _recording: Recording
    _examples: Examples
    _recalling: Recalling

    def next_to_grade(
        self,
        kind: str,
        *,
        count: int = 10,
        skipped: Collection[str] = (),
        at_random: bool = False,
    ) -> list[Queued]:
        """Among the kind's newest ungraded conversations. Each has a lot, and those with a low one
        are never chosen: the random draws come from them, and so miss no hard case."""
        turns = [
            one for one in self._episode_lists.ungraded(kind, _WINDOW) if one.id not in skipped
        ]
        waiting = [one for one in turns if one.is_last]
        lots = {one.id: _lot(one.id) for one in waiting}
        drawn = sorted(
            (one for one in lots if at_random or lots[one] < RANDOM_SHARE), key=lots.__getitem__
        )
        if at_random:
            return [Queued(one, chosen=False) for one in drawn[:count]]
        # A user's objection is the surest sign of a mistake, so it comes first, whatever its lot.
        objected = self._objections.among([one.id for one in turns])
        if not waiting:
            return [Queued(one, chosen=True) for one in objected[:count]]
        # The same episodes give the same queue, also after a reload.
        chance = random.Random(digest(kind, str(len(waiting)), waiting[0].id, waiting[-1].id))
        pool = chance.sample(waiting, min(len(waiting), _POOL))
        candidates = [at for at, one in enumerate(pool) if lots[one.id] >= RANDOM_SHARE]
        chosen = self._chosen(kind, pool, candidates[:_CANDIDATES], count)
        chosen = list(dict.fromkeys(objected + chosen))
        drawn = [one for one in drawn if one not in objected]
        queue: list[Queued] = []
        while len(queue) < count and (chosen or drawn):
            is_chosen = bool(chosen) and not (drawn and chance.random() < RANDOM_SHARE)
            queue.append(Queued((chosen if is_chosen else drawn).pop(0), is_chosen))
        return queue

    def grade(
        self,
        episode_id: str,
        *,
        score: float | None = None,
        correction: Value = None,
        comment: str | None = None,
        chosen: bool = False,
    ) -> Episode:
        """A person's feedback. A changed grade takes back all that the earlier one caused, and
        calling an answer right their correction of it."""
        if score is None and correction is None and not (comment or "").strip():
            raise InputError("Give a score, a correction or a comment.")
        with self._db.write(self._name):
            known = read_feedback(self._episode_store.get(episode_id).feedback)
            chosen = chosen or any(one.chosen for one in known)
            own = next((one for one in known if one.source == "person"), Feedback("person"))
            is_right = score is not None and score >= self._settings.example_score
            is_changed = {
                "score": score not in {None, own.score},
                "correction": is_right if correction is None else correction != own.correction,
            }
            self._withdrawing.withdraw(episode_id, parts=[*filter(is_changed.get, is_changed)])
            return self._recording.record(
                episode_id, score=score, correction=correction, comment=comment, chosen=chosen
            )

    def present_guess(self, row: EpisodeRow) -> PresentGuess | None:
        """What the examples answer now, unless the episode is one of them."""
        if self._examples.derived_from([row.id]):
            return None
        place: dict[str, Any] = {
            "kind": row.kind,
            "scope": row.scope,
            "conversation": row.conversation,
        }
        guess = self._recalling.choose(Request(row.task, frozen=True, **place)).guess
        return guess and PresentGuess(guess.answer, same_output(guess.answer, row.output))

    def known_labels(self, kind: str) -> list[str]:
        """The commonest first; none where the kind's answers are no labels."""
        taught = [
            one.output.strip() for one in self._examples.newest(kind=kind, limit=_LABELS_FROM)
        ]
        answers = taught + [one.strip() for one in self._episode_lists.outputs(kind, _LABELS_FROM)]
        seen = Counter(filter(_may_be_a_label, answers))
        labels = [one for one, times in seen.most_common() if times > 1 or _ONE_WORD.fullmatch(one)]
        # Free text may repeat one answer, such as a refusal, so the others decide.
        aside = seen[labels[0]] if labels and len(set(answers)) > 1 else 0
        if 2 * (sum(seen[one] for one in labels) - aside) <= len(answers) - aside:
            return []
        return list(dict.fromkeys([*labels, *filter(_may_be_a_label, taught)]))[:_MOST_LABELS]

    def _chosen(
        self, kind: str, pool: Sequence[Ungraded], candidates: list[int], count: int
    ) -> list[str]:
        if not candidates:
            return []
        known = self._examples.newest(kind=kind, limit=_EXAMPLES)
        ids = [one.id for one in pool]
        stored = self._index.vectors(episode_store.COLLECTION, ids) if self._reads(ids) else {}
        if 2 * len(stored) > len(pool):
            stored |= self._index.vectors(examples.COLLECTION, [one.id for one in known])
            vectors = _unpacked([*ids, *(one.id for one in known)], stored)
        else:
            tasks = self._episode_lists.tasks(ids, _WORDED_CHARACTERS)
            vectors = _of_words(
                [*(tasks.get(one, "") for one in ids), *(one.input for one in known)]
            )
        numbers: dict[str | None, int] = {None: GENERAL}
        scopes = [one.scope for one in pool] + [one.scope for one in known]
        numbered = np.array([numbers.setdefault(scope, len(numbers)) for scope in scopes])
        ungraded = Tasks(vectors[: len(pool)], numbered[: len(pool)])
        taught = Tasks(vectors[len(pool) :], numbered[len(pool) :])
        answers = [one.output.strip().casefold() for one in known]
        return [ids[at] for at in most_teaching(ungraded, candidates, taught, answers, count)]

    def _reads(self, ids: Sequence[str]) -> bool:
        """Whether the embedder understands the language of these tasks."""
        if (embedder := self._models.embedder) is None:
            return False
        sample = self._episode_lists.tasks(ids[:_TRUST_SAMPLE], _WORDED_CHARACTERS).values()
        return 2 * sum(map(embedder.understands, sample)) > len(sample)


def _may_be_a_label(answer: str) -> bool:
    is_short = 0 < len(answer) <= _LABEL_CHARACTERS and "\n" not in answer
    return is_short and not _SENTENCE.fullmatch(answer) and structure(answer) is None


def _lot(episode_id: str) -> float:
    return zlib.crc32(episode_id.encode()) / 2**32


def _unpacked(ids: Sequence[str], stored: Mapping[str, bytes]) -> Matrix:
    """One that is not embedded yet is like no other."""
    nothing = bytes(Counter(map(len, stored.values())).most_common(1)[0][0])
    rows = (stored.get(one, nothing) for one in ids)
    joined = b"".join(row if len(row) == len(nothing) else nothing for row in rows)
    return np.frombuffer(joined, "<f2").astype(np.float32).reshape(len(ids), -1)


def _of_words(texts: Sequence[str]) -> Matrix:
    """Hashed words, the rare ones weighted up."""
    counts = np.zeros((len(texts), _WORD_COLUMNS), np.float32)
    for row, text in zip(counts, texts, strict=True):
        words = terms(text[:_WORDED_CHARACTERS])
        row[[zlib.crc32(word.encode()) % _WORD_COLUMNS for word in words]] = 1
    counts *= np.log1p(len(texts) / (1 + counts.sum(axis=0)))
    counts /= np.maximum(np.linalg.norm(counts, axis=1, keepdims=True), 1e-6)
    return counts
