"""The answer that experience gives with no chat model."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from afterwit.learning.episodes.episode_store import EpisodeStore
from afterwit.learning.episodes.pasts import Pasts
from afterwit.learning.guesses.filling import TemplateFiller
from afterwit.learning.guesses.fits import Fits
from afterwit.learning.guesses.labels import Labels, Nearest, outputs_recur
from afterwit.learning.guesses.predictor import Guess, Neighbourhood, Predictor
from afterwit.learning.guesses.ridge import Matrix
from afterwit.learning.guidance.examples.outdating import Outdating
from afterwit.learning.guidance.examples.records import Example, Neighbour, as_seen
from afterwit.learning.guidance.examples.table import COLLECTION, NEIGHBOURS
from afterwit.learning.guidance.kind import Asked
from afterwit.learning.guidance.likeness import Likeness
from afterwit.learning.service import Service
from afterwit.store.index.search import Query, State, pack, unpack
from afterwit.text.personal_data import keys_in
from afterwit.text.redaction import MASK

PREDICTORS: tuple[Predictor, ...] = (TemplateFiller(), Labels(), Nearest())
"""The first that applies has the last word."""

_WIDE = 50
_LEAST_EMBEDDED = 0.8


class Guesses(Service):
    _outdating: Outdating
    _likeness: Likeness
    _episode_store: EpisodeStore
    _fits: Fits
    _pasts: Pasts

    def _open(self) -> None:
        self._recurring: set[str] = set()

    def consult(self, asked: Asked) -> tuple[list[Neighbour], Guess | None]:
        """The nearest examples, and what they say: both as this conversation may see them."""
        neighbours, guess = self._unmasked(asked)
        reader = asked.reader
        general = [one for one, _ in neighbours if reader.is_outside(one.scope, one.origin)]
        pairs = [(one.input, one.output) for one in general if one.has_personal_data]
        theirs: set[str] = set()
        if pairs:
            open_values = reader.may_see(pairs)
            theirs = {key for pair in pairs for text in pair for key in keys_in(text)} - open_values
            neighbours = [
                Neighbour(as_seen(one, reader, open_values), near) for one, near in neighbours
            ]
        # With a mask in it, it is not the answer that was right.
        is_spoilt = guess and (MASK in guess.answer or not theirs.isdisjoint(keys_in(guess.answer)))
        return neighbours, None if is_spoilt else guess

    def _unmasked(self, asked: Asked) -> tuple[list[Neighbour], Guess | None]:
        query, kind, nearest = asked.query, asked.kind, partial(self._outdating.nearest, asked)
        # Only outputs that recur are worth many neighbours. The kind's last task tells how many.
        is_wide = kind in self._recurring
        if not (neighbours := nearest(_WIDE if is_wide else NEIGHBOURS)):
            return [], None
        slots = self._fits.slots(kind, asked.scope, [one.example for one in neighbours])
        if slots or outputs_recur(neighbours):
            self._recurring.add(kind)
            neighbours = neighbours if is_wide else nearest(_WIDE)
        else:
            self._recurring.discard(kind)
        tasks = {one.episode_id: one.input for one, _ in neighbours if one.episode_id}
        left_out = self._pasts.out_of_place(asked.history, tasks)
        neighbours = [one for one in neighbours if one.example.episode_id not in left_out]

        def is_template(example: Example) -> bool:
            return slots is not None and bool(slots.template(example.input, example.output).spans)

        if not (neighbours := self._likeness.fitting(asked, neighbours, is_template)):
            return [], None
        vectors = partial(self._vectors, query, asked.state, neighbours)
        near = Neighbourhood(
            query.text, neighbours, query.trust, vectors, self._conversations, slots
        )
        return neighbours, next((one.guess(near) for one in PREDICTORS if one.applies(near)), None)

    def _vectors(
        self, query: Query, state: State, neighbours: Sequence[Neighbour]
    ) -> Matrix | None:
        if query.vector is None or not query.trust or query.embedder != state.embedder:
            return None
        ids, own = [one.example.id for one in neighbours], unpack(pack(query.vector))
        theirs = self._index.vectors_of_hits(COLLECTION, ids, len(own))
        if np.count_nonzero(theirs.any(axis=1)) < _LEAST_EMBEDDED * len(ids):
            return None
        return np.concatenate([own[None], theirs])

    def _conversations(self, examples: Sequence[Example]) -> int:
        """An example from no conversation is one of its own."""
        of = self._episode_store.conversations(
            [one.episode_id for one in examples if one.episode_id]
        )
        return len({of.get(one.episode_id or "") or one.id for one in examples})
