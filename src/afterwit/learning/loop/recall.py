"""The first half of the loop: choose the guidance, toss the coins, render the prompt, save it."""

import time
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from afterwit import inputs
from afterwit.learning.embedding import Embedding, packed
from afterwit.learning.episodes import layout, messages
from afterwit.learning.episodes.chain import Chain, Place
from afterwit.learning.episodes.episode_store import EpisodeStore
from afterwit.learning.episodes.histories import History
from afterwit.learning.episodes.layout import Allowance
from afterwit.learning.episodes.marks import without_guidance
from afterwit.learning.episodes.metadata import EpisodeMetadata, storable
from afterwit.learning.episodes.privacy import PERSONAL, Reader, origin_of
from afterwit.learning.evidence.trials import Toss, Trials, unit_of
from afterwit.learning.guesses.fits import Fits
from afterwit.learning.guesses.guesses import Guesses
from afterwit.learning.guesses.overruling import SUPPORT
from afterwit.learning.guesses.predictor import Guess, fingerprint
from afterwit.learning.guesses.reuse import Reuse
from afterwit.learning.guidance.examples.next_call import ways_in
from afterwit.learning.guidance.examples.outdating import Outdating
from afterwit.learning.guidance.kind import Asked, Choice
from afterwit.learning.guidance.lessons.records import LessonRow
from afterwit.learning.guidance.lessons.table import lesson_from
from afterwit.learning.guidance.likeness import Likeness
from afterwit.learning.guidance.notes.objections import Objections
from afterwit.learning.guidance.prompts import BUILT_IN_PROMPT, Prompts
from afterwit.learning.guidance.registry import Kinds
from afterwit.learning.guidance.setups import Setup, setup_of
from afterwit.learning.loop.episodes import Episode
from afterwit.learning.loop.request import Request
from afterwit.learning.service import Service
from afterwit.store.ids import new_id
from afterwit.store.index.search import Query
from afterwit.store.rows import moment
from afterwit.text.redaction import warnings_about


@dataclass
class Opening:
    """An episode on its way through the stages."""

    request: Request
    task: str
    """As it is stored: without its secrets."""
    stored: dict[str, Any]
    """The same of the system prompt and the tools."""
    place: Place
    asked: Asked
    choice: Choice
    guess: Guess | None
    id: str = field(default_factory=new_id)
    created_at: float = field(default_factory=time.time)
    control: bool = False
    known_answer: str | None = None
    is_reusable: bool = False
    """The guess is for a task that needs neither earlier turns nor tools."""
    withheld: list[LessonRow] = field(default_factory=list)
    guidance: dict[str, Any] = field(default_factory=dict)
    """As it was rendered."""

    @property
    def nearest(self) -> float:
        return self.choice.neighbours[0].similarity if self.choice.neighbours else 0.0

    def keep_lessons(self, is_kept: Callable[[LessonRow], bool]) -> None:
        items = self.choice.items
        items["lessons"] = [item for item in items["lessons"] if is_kept(item.record)]


class Recalling(Service):
    _kinds: Kinds
    _prompts: Prompts
    _guesses: Guesses
    _reuse: Reuse
    _fits: Fits
    _trials: Trials
    _embedding: Embedding
    _episode_store: EpisodeStore
    _chain: Chain
    _metadata: EpisodeMetadata
    _objections: Objections
    _outdating: Outdating
    _likeness: Likeness

    def recall(self, request: Request) -> Episode:
        opening = self.choose(request)
        if request.frozen:
            return self.render(opening)
        # Nothing is lost with this write that `record`, which waits for the disk, would not save.
        with self._db.write(self._name, durable=False):
            self._draw(opening)
            episode = self.render(opening)
            self._save(opening, episode)
        self._meter.count_episode(reused=opening.known_answer is not None)
        return episode

    def choose(self, request: Request) -> Opening:
        """All that fits into the prompt, before any coin is tossed."""
        request = request.checked()
        task, history = inputs.value(request.task, "task"), History(list(request.history))
        query = self._embedding.query(without_guidance(task), frozen=request.frozen)
        self._likeness.prepare(query)
        with self._db.read():
            stored = self._stored(request, history)
            setup = setup_of(stored, history.messages)
            if not request.frozen:
                self._outdating.follow(request.kind, request.scope, setup)
            place = request.place or self._chain.place(history, request.scope, request.conversation)
            asked = self._asked(request, query, place, stored, setup)
            neighbours, guess = self._guesses.consult(asked)
            choice = Choice(Allowance(self._settings.prompt_budget), neighbours)
            if guess:
                choice.support, choice.rivals = guess.support, guess.rivals
            for kind in self._kinds:
                choice.items[kind.name] = kind.choose(asked, choice)
        return Opening(request, task, stored, place, asked, choice, guess)

    def _draw(self, opening: Opening) -> None:
        """The coins: for the control share, for a known answer, and for each lesson on trial."""
        asked, request, choice = opening.asked, opening.request, opening.choice
        opening.control = self._trials.is_control(
            asked.kind, asked.scope, asked.conversation, opening.place.previous
        )
        if opening.control or request.only_pinned:
            opening.keep_lessons(lambda lesson: lesson.status == "pinned")
            choice.items, choice.neighbours = {"lessons": choice.items["lessons"]}, ()
            opening.guess = None
        if opening.guess and not request.history:
            opening.is_reusable = not choice.needed_tools
        if opening.is_reusable and request.may_reuse:
            opening.known_answer, why_not = self._reuse.known_answer(opening.guess, asked.kind)
            choice.warnings += [why_not] if why_not else []
        if opening.known_answer is not None:
            # No lesson can change an answer that skips the model, so it must not dilute a trial.
            opening.keep_lessons(lambda lesson: lesson.status != "trial")
            return
        tried = [
            one for one in choice.records("lessons") if one.status != "pinned" and not one.trigger
        ]
        toss = Toss(opening.id, asked.kind, asked.scope, asked.conversation, opening.nearest)
        withheld = self._trials.draw(tried, toss)
        opening.withheld = [lesson for lesson in tried if lesson.id in withheld]
        opening.keep_lessons(lambda lesson: lesson.id not in withheld)

    def render(self, opening: Opening) -> Episode:
        request, choice = opening.request, opening.choice
        text, turns = self._kinds.lay_out(choice.items)
        listed = {name: choice.texts(name) for name in ("comments", "procedures")}
        opening.guidance = {"text": text, "turns": turns, **listed}
        system = opening.stored["system"] if request.system is None else request.system
        for warning in choice.warnings:
            self._embedding.warn(warning)
        notices = [notice] if (notice := opening.asked.query.notice) else []
        return Episode(
            id=opening.id,
            task=request.task,
            kind=request.kind,
            scope=request.scope,
            conversation=opening.asked.conversation,
            created_at=moment(opening.created_at),
            messages=layout.messages_for(request.task, system, list(request.history), text, turns),
            context=layout.context_for(text, turns),
            lessons=list(map(lesson_from, choice.records("lessons"))),
            withheld=list(map(lesson_from, opening.withheld)),
            examples=choice.records("examples"),
            comments=choice.texts("comments"),
            procedures=choice.texts("procedures"),
            facts=choice.records("facts"),
            control=opening.control,
            best_guess=opening.guess.answer if opening.guess else None,
            known_answer=opening.known_answer,
            warnings=notices + choice.warnings + warnings_about(task=(request.task, opening.task)),
            metadata=storable(request.metadata),
            details=ways_in(choice),
        )

    def _save(self, opening: Opening, episode: Episode) -> None:
        asked, choice, guess, place = opening.asked, opening.choice, opening.guess, opening.place
        if opening.request.sign is not None:
            opening.request.sign(opening.id)
        self._episode_store.add(
            id=opening.id,
            created_at=opening.created_at,
            kind=asked.kind,
            scope=asked.scope,
            conversation=asked.conversation,
            task=opening.task,
            request=opening.stored,
            embedder=asked.query.embedder,
            vector=packed(asked.query),
            control=opening.control,
            nearest=opening.nearest,
            guess=guess and fingerprint(guess.answer),
            guess_confidence=guess and guess.confidence,
            predictor=guess.predictor if guess and opening.is_reusable else None,
            reused=opening.known_answer is not None,
            guidance=opening.guidance,
            recalled=self._recalled(opening),
            details=episode.details,
        )
        self._chain.add(opening.id, asked.scope, place)
        if place.previous and asked.conversation and not place.missed:
            self._objections.notice(place.previous.id, opening.id, opening.task, asked.conversation)
        if episode.metadata:
            self._metadata.add(opening.id, episode.metadata)
        for kind in self._kinds:
            kind.shown(choice.items.get(kind.name, ()))
        self._outdating.set_aside(asked)
        self._fits.request_missed()

    def _stored(self, request: Request, history: History) -> dict[str, Any]:
        stored: dict[str, Any] = {PERSONAL: True} if request.personal else {}
        stored |= {} if request.tools is None else {"tools": request.tools}
        if request.system is not None:
            return stored | {"system": inputs.text(request.system, "system prompt", empty=True)}
        if history.messages and messages.field(history.messages[0], "role") in (
            "system",
            "developer",
        ):
            return stored | {"system": ""}
        base = self._prompts.active(request.kind)
        return stored | {
            "system": base.text if base else BUILT_IN_PROMPT,
            "prompt": base and base.id,
        }

    def _asked(
        self, request: Request, query: Query, place: Place, stored: dict[str, Any], setup: Setup
    ) -> Asked:
        scope, conversation = request.scope, place.conversation
        origin = origin_of("", conversation, personal=request.personal)
        drawn = self._trials.drawn(unit_of("", scope, conversation)) if conversation else ()
        return Asked(
            query,
            self._index.state(),
            request.kind,
            scope,
            conversation,
            Reader(origin, f"{stored['system']} {query.text}"),
            place.history.messages,
            live=request.live or bool(request.history) or conversation is not None,
            drawn={draw.lesson_id for draw in drawn},
            setup=setup,
            lists_before=request.lists_before,
        )

    def _recalled(self, opening: Opening) -> dict[str, list[str]]:
        """The ids of all that the prompt quotes, so that erasing one can find its quotes."""
        items = opening.choice.items
        return {
            **{kind.name: [item.id for item in items.get(kind.name, ())] for kind in self._kinds},
            SUPPORT: [one.id for one in opening.choice.support[:5]] if opening.guess else [],
            "withheld": sorted(lesson.id for lesson in opening.withheld),
            "sources": [one for own in items.values() for item in own for one in item.sources],
        }
