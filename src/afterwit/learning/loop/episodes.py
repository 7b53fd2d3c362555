"""Episodes: one task each, with what was recalled, the prompt, the output and the feedback."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime
from typing import Any, NamedTuple

from afterwit import inputs
from afterwit.learning.embedding import Embedding
from afterwit.learning.episodes.chain import Chain
from afterwit.learning.episodes.episode_store import COLLECTION, EpisodeStore, sent_messages
from afterwit.learning.episodes.grades import Feedback, correction_of, read_feedback
from afterwit.learning.episodes.layout import context_for, system_apart
from afterwit.learning.episodes.marks import without_guidance
from afterwit.learning.episodes.metadata import EpisodeMetadata, Label, Metadata
from afterwit.learning.episodes.rows import EpisodeRow
from afterwit.learning.episodes.steps import Step, steps_of
from afterwit.learning.guidance.examples.records import Example
from afterwit.learning.guidance.examples.table import Examples
from afterwit.learning.guidance.lessons.firings import Firing, FiringLog
from afterwit.learning.guidance.lessons.table import Lesson, Lessons
from afterwit.learning.guidance.notes.facts import Fact, Facts
from afterwit.learning.guidance.notes.objections import Objections
from afterwit.learning.service import Service
from afterwit.models.chat import Message
from afterwit.store.index.search import Where
from afterwit.store.rows import moment
from afterwit.text.redaction import redact
from afterwit.text.values import parsed

_FILTERED_MATCHES = 1000
"""The index holds no metadata, so a search by both filters this many of the best matches."""


class ParsedEpisode(NamedTuple):
    task: Any
    output: Any
    correction: Any
    best_guess: Any
    known_answer: Any


@dataclass(frozen=True, kw_only=True)
class Episode:
    """One task: what was recalled for it, the prompt, the output and the feedback."""

    id: str
    task: str
    kind: str
    scope: str | None
    conversation: str | None
    created_at: datetime
    messages: list[Message] = field(repr=False)
    """The whole prompt, ready for a chat API."""
    context: str = field(repr=False)
    """The same guidance as one text, for a prompt that you build yourself."""
    lessons: list[Lesson] = field(repr=False)
    """Those applied."""
    withheld: list[Lesson] = field(repr=False)
    """Those left out at random, for their trials."""
    examples: list[Example] = field(repr=False)
    comments: list[str] = field(repr=False)
    facts: list[Fact] = field(repr=False)
    procedures: list[str] = field(default_factory=list, repr=False)
    """The steps by which similar tasks succeeded, the best way first."""
    advice: list[Firing] = field(default_factory=list, repr=False)
    """Where lessons fired at its calls. Only on an episode that was read from the store."""
    control: bool = False
    """It got only pinned lessons, to measure what learning as a whole is worth."""
    best_guess: str | None = None
    """The answer that experience gives, however unsure. Only from `recall`."""
    known_answer: str | None = None
    """That guess, where such guesses have met the `reuse` setting. Only from `recall`."""
    warnings: list[str] = field(default_factory=list)
    output: str | None = None
    score: float | None = None
    correction: str | None = None
    feedback: list[Feedback] = field(default_factory=list, repr=False)
    trace: Any = field(default=None, repr=False)
    details: dict[str, Any] = field(default_factory=dict, repr=False)
    """What a product keeps with the episode."""
    metadata: dict[str, Label] = field(default_factory=dict, repr=False)
    """Your own labels, such as a trace id."""

    @property
    def system(self) -> str:
        """The system text of `messages`, for an API that takes it apart, such as Anthropic's."""
        return system_apart(self.messages)[0]

    @property
    def turns(self) -> list[Message]:
        """The rest of `messages`, to go with `system`."""
        return system_apart(self.messages)[1]

    @property
    def steps(self) -> list[Step]:
        """The tool calls in `trace`, in order. Empty where it is in no known form."""
        return steps_of(self.trace, redact(self.task))

    @property
    def parsed(self) -> ParsedEpisode:
        """The task and the answers as JSON values. A text that is not JSON stays a text."""
        return ParsedEpisode._make(parsed(getattr(self, name)) for name in ParsedEpisode._fields)


Runner = Callable[[Episode], str | float]
"""Runs a past task again from `messages` or `context`. Returns the output, or its score."""


class Episodes(Service):
    _objections: Objections
    _firing_log: FiringLog
    _store: EpisodeStore
    _embedding: Embedding
    _metadata: EpisodeMetadata
    _chain: Chain
    _lessons: Lessons
    _examples: Examples
    _facts: Facts

    def get(self, episode_id: str) -> Episode:
        return self.load([self._store.get(episode_id)])[0]

    def many(self, ids: Sequence[str]) -> list[Episode]:
        return self.load(self._store.many(ids))

    def newest(self, **filters: Any) -> list[Episode]:
        """With the filters of `EpisodeStore.newest`."""
        return self.load(self._store.newest(**filters))

    def search(
        self,
        text: str,
        *,
        kind: str | None = None,
        scopes: tuple[str | None, ...] | None = None,
        metadata: Metadata | None = None,
        limit: int = 20,
    ) -> list[Episode]:
        """Episodes with an output, the most similar first. `scopes=None` searches them all."""
        query = self._embedding.query(inputs.text(text, "query"))
        where = Where(kinds=None if kind is None else (kind,), scopes=scopes)
        depth = max(limit, _FILTERED_MATCHES) if metadata else limit
        ids = [hit.item for hit in self._index.search(COLLECTION, query, where, depth)]
        return self.many(self._store.with_metadata(ids, metadata)[:limit] if metadata else ids)

    def load(self, rows: Sequence[EpisodeRow]) -> list[Episode]:
        """With their lessons, examples and facts as those are today."""

        def recalled(*names: str) -> list[str]:
            return list({item for row in rows for name in names for item in row.recalled[name]})

        with self._db.read():
            known: dict[str, Any] = {
                item.id: item
                for items in (
                    self._lessons.many(recalled("lessons", "withheld")),
                    self._examples.many(recalled("examples")),
                    self._facts.many(recalled("facts")),
                )
                for item in items
            }
            metadata = self._metadata.of([row.id for row in rows])
            histories = self._chain.histories(rows)
            objections = self._objections.to(rows)
            firings = self._firing_log.of([row.id for row in rows])
        found = [_episode(row, known, metadata.get(row.id, {}), histories[row.id]) for row in rows]
        for episode in found:
            episode.advice.extend(firings.get(episode.id, ()))
            if (reply := objections.get(episode.id)) is not None:
                said = (without_guidance(reply.task),)
                episode.feedback.append(Feedback("person", comments=said, inferred=True))
        return found


def with_outcome(episode: Episode, outcome: EpisodeRow) -> Episode:
    feedback = read_feedback(outcome.feedback)
    return replace(
        episode,
        output=outcome.output,
        score=outcome.score,
        correction=correction_of(feedback),
        feedback=feedback + [entry for entry in episode.feedback if entry.inferred],
        trace=outcome.trace,
        details=outcome.details,
    )


def _episode(
    row: EpisodeRow, known: dict[str, Any], metadata: dict[str, Label], history: list[Message]
) -> Episode:
    recalled = {
        name: [known[item] for item in row.recalled[name] if item in known]
        for name in ("lessons", "withheld", "examples", "facts")
    }
    guidance = row.guidance or {"text": "", "turns": [], "comments": []}
    episode = Episode(
        id=row.id,
        task=row.task,
        kind=row.kind,
        scope=row.scope,
        conversation=row.conversation,
        created_at=moment(row.created_at),
        messages=sent_messages(row, history),
        context=context_for(guidance["text"], guidance["turns"]),
        lessons=recalled["lessons"],
        withheld=recalled["withheld"],
        examples=recalled["examples"],
        comments=guidance["comments"],
        facts=recalled["facts"],
        procedures=guidance.get("procedures", []),
        control=row.control,
        metadata=metadata,
    )
    return with_outcome(episode, row)
