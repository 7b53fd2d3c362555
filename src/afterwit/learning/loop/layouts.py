"""Append only: each request of a conversation starts with exactly what was forwarded before.

The first turn's guidance goes into the system prompt. A later turn's goes behind its own task, less
what the conversation was told already. A layout says which lines of which episode's guidance stand
where. It holds none of their text, so what is erased from an episode leaves the next request too.
"""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from typing import Any, NamedTuple

from afterwit.learning.episodes.chain import Chain, Place
from afterwit.learning.episodes.episode_store import EpisodeStore
from afterwit.learning.episodes.histories import History, is_given
from afterwit.learning.episodes.layout import with_examples
from afterwit.learning.episodes.lines import Line, lines_of, note
from afterwit.learning.episodes.rows import EpisodeRow
from afterwit.learning.evidence.trials import Trials, unit_of
from afterwit.learning.guidance.examples.next_call import with_next_call
from afterwit.learning.guidance.lessons.firings import FiringLog
from afterwit.learning.guidance.lessons.table import ACTIVE, Lessons
from afterwit.learning.guidance.lessons.triggers import advice_text
from afterwit.learning.loop.calls import Advice
from afterwit.learning.service import Service, owned_rows
from afterwit.settings import Settings
from afterwit.store.ids import digest
from afterwit.store.tables.proxy import layouts
from afterwit.text.tokens import estimate_tokens


@dataclass(frozen=True)
class Placement:
    """All guidance that a conversation has been given, and where each part stands."""

    system: str = ""
    """To append to the system prompt."""
    notes: dict[int, str] = field(default_factory=dict)
    """To append to users' messages, by their number among those in the request, from 0."""


class Shape(NamedTuple):
    """Of the request that opens a turn."""

    tasks: int
    """How many users' messages it holds. The last is this turn's."""
    provider_holds: bool = False
    """The provider has the earlier turns, so we cannot change those."""
    system_stays: bool = False
    """It would hold an addition to the system prompt in the same way."""
    system_is_closed: bool = False
    """An addition would be dropped, or take the place of a system prompt that we cannot see."""


@dataclass(frozen=True)
class Insertion:
    episode_id: str
    turn: int | None
    """The number of the turn whose task it follows, or None in the system prompt."""
    lines: list[int]
    """By their places in the episode's guidance."""
    lessons: dict[str, int] = field(default_factory=dict)
    """The line of each lesson among them that has not been retracted."""
    retracts: list[tuple[str, int]] = field(default_factory=list)
    """Lines of earlier episodes."""
    starts_over: bool = False
    is_moved: bool = False
    """To the system prompt, from a task that a summary has replaced."""


@dataclass(frozen=True)
class Layout:
    turn: int = 0
    insertions: list[Insertion] = field(default_factory=list)
    base: str | None = None
    """The episode that has the base prompt, where the caller has no system prompt."""
    system_stays: bool = False
    """As in `Shape`, at the first turn."""
    prefix_holds: bool = True
    """False from the first request that did not extend the one before."""
    tokens: int = 0
    """Of all guidance that the conversation was given."""
    tasks: int = 0
    """As in `Shape`, at this turn."""
    advice: dict[str, dict[str, str]] = field(default_factory=dict)
    """By a key of a tool's result, the lessons that follow it, each with a digest of its text."""
    next_calls: dict[str, str] = field(default_factory=dict)
    """By the same keys, the tool that was named after them."""


class Laid:
    """A layout with the texts that it points to. What has been erased since is taken out."""

    def __init__(
        self,
        store: EpisodeStore,
        lessons: Lessons,
        settings: Settings,
        layout: Layout,
        at_hand: Sequence[EpisodeRow],
    ) -> None:
        self._lessons, self._settings = lessons, settings
        self.is_late = True
        """This turn's guidance follows its task."""
        rows = {row.id: row for row in at_hand}
        wanted = {layout.base or "", *(one.episode_id for one in layout.insertions)} - {"", *rows}
        rows |= {row.id: row for row in store.many(sorted(wanted))}
        self._texts = {row.id: _text(row) for row in rows.values() if row.guidance}
        self._lines = {episode_id: lines_of(text) for episode_id, text in self._texts.items()}
        self._base = rows[layout.base].request["system"] if layout.base in rows else ""
        kept = [one for one in layout.insertions if one.episode_id in self._texts]
        self._lost = [one for one in layout.insertions if one.episode_id not in self._texts]
        self.advice = self._advice(layout)
        """By the same keys as the layout's."""
        advice = {key: layout.advice[key] for key in self.advice}
        is_whole = (kept, advice) == (layout.insertions, layout.advice)
        holds = layout.prefix_holds and is_whole and bool(self._base) == bool(layout.base)
        self.layout = replace(layout, insertions=kept, advice=advice, prefix_holds=holds)

    @property
    def is_full(self) -> bool:
        """One more turn's guidance might not fit. No coin may be tossed for a lesson that would
        then be left out, so from here on only pinned lessons are recalled."""
        settings, spent = self._settings, self.layout.tokens
        return bool(spent) and spent + settings.prompt_budget > settings.conversation_budget

    def forget_before(self, turn: int) -> None:
        """The caller has cut the earlier turns from its history, and their notes with them."""
        insertions = self.layout.insertions
        kept = [one for one in insertions if one.turn is None or one.turn >= turn]
        if gone := [one for one in insertions if one not in kept]:
            freed = sum(estimate_tokens(self._note(one)) for one in gone)
            # A retraction must stay as long as the lesson does.
            undone = [line for one in gone for line in one.retracts]
            kept = [_holding(one, undone) for one in kept]
            self.layout = replace(self.layout, insertions=kept, tokens=self.layout.tokens - freed)

    def move_to_system(self, *, is_signed: bool) -> None:
        """A summary has replaced all tasks in the middle of a turn, and the prompt starts anew."""
        insertions = self.layout.insertions
        moved = [
            one if one.turn is None else replace(one, turn=None, is_moved=True)
            for one in insertions
        ]
        holds = self.layout.prefix_holds and not (is_signed and moved != insertions)
        self.layout = replace(self.layout, insertions=moved, prefix_holds=holds)

    def add(self, row: EpisodeRow, lessons: Mapping[str, str], shape: Shape) -> None:
        """This turn's guidance, with the texts of its lessons by their ids."""
        self._texts[row.id] = text = _text(row)
        self._lines[row.id] = lines = lines_of(text)
        if (
            row.request.get("prompt")
            and not self._base
            and (self.layout.base or not self.layout.turn)
        ):
            self._base, self.layout = row.request["system"], replace(self.layout, base=row.id)
        earlier = self.layout.insertions
        is_held = [one.turn is not None or self.layout.system_stays for one in self._lost]
        if starts_over := shape.provider_holds and any(is_held):
            earlier = [one for one in earlier if one.turn is None and not self.layout.system_stays]
        earlier, retracts = self._without_retired(earlier)
        standing = self._standing(earlier, retracts)
        fresh = [at for at, line in enumerate(lines) if line not in standing]
        told = {key: at for key, said in lessons.items() for at in fresh if _says(lines[at], said)}
        if self.is_full:
            # A lesson that counts as shown must be sent.
            fresh = sorted(set(told.values()))
        turn = self.layout.turn if self.is_late else None
        new = Insertion(row.id, turn, fresh, told, retracts, starts_over)
        if fresh or retracts or starts_over:
            earlier = [*earlier, new]
            tokens = estimate_tokens(self._note(new) if self.is_late else text)
            self.layout = replace(self.layout, tokens=self.layout.tokens + tokens)
        self.layout = replace(self.layout, insertions=earlier)

    def add_advice(self, key: str, advice: Advice) -> None:
        self.advice[key], told = advice.text, {one.id: digest(one.text) for one in advice.lessons}
        named = self.layout.next_calls | ({key: advice.next_call} if advice.next_call else {})
        self.layout = replace(
            self.layout, advice=self.layout.advice | {key: told}, next_calls=named
        )

    def placement(self, shape: Shape) -> Placement:
        layout = self.layout
        first = layout.turn - shape.tasks + 1
        notes = {
            one.turn - first: text
            for one in layout.insertions
            if one.turn is not None and 0 <= one.turn - first < shape.tasks
            if (text := self._note(one))
        }
        if shape.provider_holds and layout.system_stays and (layout.turn or not shape.tasks):
            return Placement("", notes)
        opening = [
            self._note(one) if one.is_moved else self._texts[one.episode_id]
            for one in layout.insertions
            if one.turn is None
        ]
        return Placement("\n\n".join(filter(None, [self._base, *opening])), notes)

    def _advice(self, layout: Layout) -> dict[str, str]:
        ids = sorted({lesson_id for told in layout.advice.values() for lesson_id in told})
        texts = {row.id: row.text for row in self._lessons.rows(ids)}
        return {
            key: with_next_call(
                advice_text("after", [texts[one] for one in told]), layout.next_calls.get(key)
            )
            for key, told in layout.advice.items()
            if all(digest(texts.get(one)) == was for one, was in told.items())
        }

    def _standing(
        self, insertions: Sequence[Insertion], retracts: list[tuple[str, int]]
    ) -> set[Line]:
        gone = {*retracts, *(line for one in insertions for line in one.retracts)}
        return {
            self._lines[one.episode_id][at]
            for one in insertions
            for at in one.lines
            if (one.episode_id, at) not in gone
        }

    def _without_retired(
        self, insertions: Sequence[Insertion]
    ) -> tuple[list[Insertion], list[tuple[str, int]]]:
        """And the lines of those lessons. One that was reworded counts too."""
        told = [lesson_id for one in insertions for lesson_id in one.lessons]
        now = {row.id: row.text for row in self._lessons.rows(told) if row.status in ACTIVE}
        kept, retracts = [], []
        for one in insertions:
            lines = self._lines[one.episode_id]
            stay = {key: at for key, at in one.lessons.items() if _says(lines[at], now.get(key))}
            retracts += [(one.episode_id, at) for key, at in one.lessons.items() if key not in stay]
            kept.append(replace(one, lessons=stay))
        return kept, retracts

    def _note(self, insertion: Insertion) -> str:
        lines = self._lines
        retracted = [lines[source][at] for source, at in insertion.retracts if source in lines]
        new = [lines[insertion.episode_id][at] for at in insertion.lines]
        return note(new, retracted, starts_over=insertion.starts_over)


class Layouts(Service):
    _episode_store: EpisodeStore
    _lessons: Lessons
    _chain: Chain
    _trials: Trials
    _firing_log: FiringLog
    _rows = owned_rows(layouts)

    def placement(self, episode_id: str, shape: Shape, after: str | None = None) -> Placement:
        """For an episode from `recall`. `after` is the turn before, where the caller knows it."""
        with self._db.write(self._name, durable=False):
            row = self._episode_store.get(episode_id)
            if (laid := self.of(row)) is None:
                place = self._chain.place(
                    History(self._chain.history(row)),
                    row.scope,
                    row.conversation if is_given(row.conversation) else None,
                    after=self._episode_store.find(after) if after else None,
                    stored_as=row.id,
                )
                lessons = self._lessons.rows(row.recalled["lessons"])
                laid = self.up_to(place, shape)
                laid.add(row, {one.id: one.text for one in lessons}, shape)
                self.save(row.id, laid.layout)
        # A run that is resumed may have gained messages since its task.
        return laid.placement(
            shape._replace(tasks=min(shape.tasks, laid.layout.tasks or shape.tasks))
        )

    def of(self, row: EpisodeRow) -> Laid | None:
        layout = self._load(row.id)
        return None if layout is None else self.laid(layout, row)

    def laid(self, layout: Layout, *at_hand: EpisodeRow) -> Laid:
        return Laid(self._episode_store, self._lessons, self._settings, layout, at_hand)

    def up_to(self, place: Place, shape: Shape) -> Laid:
        """What a new turn's conversation was given before it."""
        turns = place.history.turns
        is_continued = turns or place.is_sure or shape.provider_holds
        before = (place.previous or place.lookalike) if is_continued else None
        if before is None or (layout := self._load(before.id)) is None:
            # Nobody knows what an unknown conversation was sent with, but its start may be cached.
            is_under_way = any(turn.end - turn.start > 1 for turn in turns)
            new = Layout(system_stays=shape.system_stays, prefix_holds=not is_under_way)
            laid = self.laid(replace(new, tasks=shape.tasks))
            laid.is_late = is_under_way or shape.system_is_closed
            return laid
        # A user's message in the middle of a run is no turn, but it does take a number.
        added = shape.tasks - layout.tasks if layout.tasks and not shape.provider_holds else 0
        turn = layout.turn + max(1 + place.between, added)
        holds = layout.prefix_holds and not place.missed
        tasks = 0 if shape.provider_holds else shape.tasks
        laid = self.laid(replace(layout, turn=turn, tasks=tasks, prefix_holds=holds), before)
        if not shape.provider_holds:
            laid.forget_before(turn - shape.tasks + 1)
        return laid

    def save(self, episode_id: str, layout: Layout) -> None:
        self._rows.upsert([{"episode_id": episode_id, "layout": asdict(layout)}])

    def unsent(self, episode_id: str, layout: Layout, *, provider_holds: bool) -> Layout:
        """The request went out without guidance after all, so its episode was shown nothing."""
        row = self._episode_store.get(episode_id)
        nothing: dict[str, list[str]] = {name: [] for name in row.recalled}
        self._episode_store.update(row.id, guidance=None, recalled=nothing)
        drawn = self._trials.drawn(unit_of(row.id, row.scope, row.conversation))
        if tried := [one.lesson_id for one in drawn if one.episode_id == row.id]:
            self._lessons.count_use(tried, by=-1)
            self._trials.erase_episodes([row.id])
        self._firing_log.erase_episode(row.id)
        if provider_holds:
            held = [one for one in layout.insertions if one.episode_id != row.id]
            return replace(layout, insertions=held)
        return Layout(layout.turn, system_stays=layout.system_stays, tasks=layout.tasks)

    def _load(self, episode_id: str) -> Layout | None:
        if (row := self._rows.one(episode_id=episode_id)) is None:
            return None
        insertions = [_insertion(one) for one in row.layout.get("insertions", ())]
        return Layout(**row.layout | {"insertions": insertions})


def _text(row: EpisodeRow) -> str:
    return with_examples(row.guidance["text"], row.guidance["turns"]) if row.guidance else ""


def _says(line: Line, lesson: str | None) -> bool:
    """A trigger may stand before the lesson."""
    return lesson is not None and (line.text == lesson or line.text.endswith(f": {lesson}"))


def _insertion(stored: Mapping[str, Any]) -> Insertion:
    retracts = [(episode_id, at) for episode_id, at in stored["retracts"]]
    return Insertion(**{**stored, "retracts": retracts})


def _holding(insertion: Insertion, lines: Sequence[tuple[str, int]]) -> Insertion:
    """With these lines as lessons that no longer exist, so that they are retracted again."""
    again = {f"retracted {at}": at for source, at in lines if source == insertion.episode_id}
    return replace(insertion, lessons=insertion.lessons | again)
