from dataclasses import dataclass
from datetime import datetime
from typing import Annotated, Any

from fastapi import APIRouter, Depends, Query, UploadFile
from fastapi.responses import StreamingResponse
from pydantic import BaseModel, JsonValue

from afterwit.errors import InputError
from afterwit.learning.interface.files import MAX_MEMORIES_BYTES, parse_memories
from afterwit.learning.interface.messages import Step
from afterwit.learning.interface.records import (
    MAX_KEYS,
    Episode,
    EpisodeFilter,
    Feedback,
    FeedbackPart,
    Label,
    Lesson,
    Piece,
    PresentGuess,
    Source,
)
from afterwit.learning.interface.views import RunMoment
from afterwit.learning.runtime import Space
from afterwit.server.access import CurrentSpace, EditableSpace
from afterwit.server.markdown import render_markdown
from afterwit.server.routes import common
from afterwit.server.routes.common import Added, Body, Browsing, Confirm, Kind, Listing
from afterwit.text.tokens import clip

router = APIRouter(prefix="/api/memories", tags=["memories"])

_OPENING_CHARACTERS = 600

Score = Annotated[float | None, Query(ge=0, le=1)]


class Memory(BaseModel):
    id: str
    user_input: str
    bot_response: str | None
    timestamp: datetime
    metrics: dict[str, Any]
    kind: str
    scope: str | None
    score: float | None
    marked: float | None
    """The score that a person gave."""
    correction: str | None
    metadata: dict[str, Label]
    step_count: int
    failed_steps: int


class Conversation(Memory):
    """One of its episodes, with the steps and the score of all of them."""

    opening: str
    episodes: int
    turns: int
    """The user's messages, of which one episode may hold several."""


class Memories(Listing[Conversation]):
    kinds: list[str]
    tools: list[str]


@dataclass(frozen=True)
class ShownMoment(RunMoment):
    html: str | None = None


class MemoryInFull(BaseModel):
    memory: Conversation
    feedback: list[Feedback]
    recalled: list[Piece]
    learned: list[Lesson]
    timeline: list[ShownMoment]
    steps: list[Step]
    guess: PresentGuess | None
    labels: list[str]
    """The answers that its kind is known to have, the commonest first. Empty for free text."""


class Grade(Body):
    score: float | None = None
    correction: JsonValue = None
    comment: str | None = None
    chosen: bool = False


class Graded(BaseModel):
    memory: Memory
    feedback: list[Feedback]
    is_example: bool
    to_share: str | None
    """The id of its example, if only its own scope or conversation sees that."""


class Withdrawing(Body):
    source: Source = "person"
    parts: list[FeedbackPart] | None = None
    comment: str | None = None


class Withdrawn(BaseModel):
    memory: Memory
    changed: bool
    erased_lessons: list[str]


def memory_of(episode: Episode) -> Memory:
    steps = episode.steps
    return Memory(
        id=episode.id,
        user_input=episode.task,
        bot_response=episode.output,
        timestamp=episode.created_at,
        metrics=episode.details.get("metrics") or {},
        kind=episode.kind,
        scope=episode.scope,
        score=episode.score,
        marked=next((one.score for one in episode.feedback if one.source == "person"), None),
        correction=episode.correction,
        metadata=episode.metadata,
        step_count=len(steps),
        failed_steps=sum(step.failed for step in steps),
    )


def _conversation_of(space: Space, episode: Episode) -> Conversation:
    run = space.runs.of(space.episode_store.get(episode.id))
    asked = [one["content"] for one in run.messages if one["role"] == "user"]
    memory = memory_of(episode)
    memory.step_count, memory.failed_steps = len(run.steps), sum(one.failed for one in run.steps)
    memory.score = run.score if memory.score is None else memory.score
    return Conversation(
        **vars(memory),
        opening=clip(run.turns[0].task, _OPENING_CHARACTERS),
        episodes=len(run.turns),
        turns=len(asked),
    )


async def _filter(
    kind: Kind = None,
    scope: Kind = None,
    min_score: Score = None,
    max_score: Score = None,
    ungraded: Annotated[bool, Query(description="Or rated only by the model itself.")] = False,
    source: Annotated[Source | None, Query(description="Of the grade that counts.")] = None,
    since: Annotated[datetime | None, Query(description="UTC without a zone.")] = None,
    until: datetime | None = None,
    metadata: Annotated[
        list[str] | None, Query(max_length=MAX_KEYS, description="Each as key=value.")
    ] = None,
    tool: Kind = None,
    failed: Annotated[bool, Query(description="With a failed call, of `tool` if named.")] = False,
) -> EpisodeFilter:
    if any("=" not in pair for pair in metadata or ()):
        raise InputError("Write metadata as key=value.")
    split = (pair.partition("=") for pair in metadata or ())
    pairs = {key.strip(): value.strip() for key, _, value in split} or None
    return EpisodeFilter(
        kind, scope, min_score, max_score, ungraded, source, since, until, pairs, tool, failed
    )


Wanted = Annotated[EpisodeFilter, Depends(_filter)]


@router.get("")
def list_memories(space: CurrentSpace, browsing: Browsing, wanted: Wanted) -> Memories:
    """Conversations, the newest first. A search covers their calls and results too."""
    ids, more = browsing.page(
        lambda limit, offset: space.episode_lists.conversations(wanted, limit, offset),
        lambda text, limit: space.searching.find_conversations(text, wanted, limit),
    )
    with space.db.read():
        items = [_conversation_of(space, one) for one in space.episodes.many(ids)]
    kinds, tools = space.episode_store.kind_names(), space.tool_uses.names()
    return Memories(items=items, more=more, kinds=kinds, tools=tools)


@router.delete("", status_code=204)
def clear_memories(
    space: EditableSpace, kind: Kind = None, forget_lessons: bool = False, confirm: Confirm = False
) -> None:
    """Each as if it were deleted."""
    common.confirmed(confirm)
    space.forgetting.forget_episodes(
        space.episode_store.ids(kind=kind), keep_lessons=not forget_lessons
    )


@router.get("/file")
def download_memories(
    space: CurrentSpace, wanted: Wanted, scopes: common.Scopes = False
) -> StreamingResponse:
    """With their feedback, steps and metadata."""
    return common.download("memories.jsonl", space.memory_files.memory_lines(wanted, scopes=scopes))


@router.post("/file", max_body_size=MAX_MEMORIES_BYTES + common.FORM_BYTES)
def upload_memories(space: EditableSpace, file: UploadFile) -> Added:
    """JSON, JSON lines or CSV with `user_input` and `bot_response`, and what a download holds."""
    memories = parse_memories(*common.uploaded(file, MAX_MEMORIES_BYTES))
    added = space.memory_files.import_memories(memories)
    return Added(added=added, skipped=len(memories) - added)


@router.get("/{episode_id}")
def read_memory(space: CurrentSpace, episode_id: str) -> MemoryInFull:
    """With its whole conversation, what was recalled and withheld for it, what was learned
    from it, and what the examples would answer now."""
    found, row = space.explaining.explain(episode_id), space.episode_store.get(episode_id)
    return MemoryInFull(
        memory=_conversation_of(space, found.episode),
        feedback=found.episode.feedback,
        recalled=found.pieces,
        learned=space.lessons.many(space.provenance.lessons_from(episode_id)),
        timeline=[
            ShownMoment(
                **vars(one), html=render_markdown(one.text) if one.role == "assistant" else None
            )
            for one in space.timelines.of(row)
        ],
        steps=found.episode.steps,
        guess=space.grading.present_guess(row),
        labels=space.grading.known_labels(row.kind),
    )


@router.post("/{episode_id}/feedback")
def grade_memory(space: EditableSpace, episode_id: str, body: Grade) -> Graded:
    """A person's feedback. Pass on `chosen` as the grading queue gave it."""
    episode = space.grading.grade(episode_id, **body.model_dump())
    taught = space.examples.many(space.examples.derived_from([episode.id]))
    example = next((one for one in taught if one.quality), None)
    return Graded(
        memory=memory_of(episode),
        feedback=episode.feedback,
        is_example=example is not None,
        to_share=example.id if example and not example.is_for_all else None,
    )


@router.post("/{episode_id}/withdraw")
def withdraw_feedback(space: EditableSpace, episode_id: str, body: Withdrawing) -> Withdrawn:
    """All that a source said; or only some `parts`, or one `comment`."""
    episode, changed, erased = space.withdrawing.withdraw(episode_id, **body.model_dump())
    return Withdrawn(memory=memory_of(episode), changed=changed, erased_lessons=erased)


@router.delete("/{episode_id}", status_code=204)
def delete_memory(
    space: EditableSpace, episode_id: str, forget_lessons: bool = False, all_turns: bool = False
) -> None:
    """With its examples, facts and grades, and if asked `all_turns` of its conversation. Its
    lessons stay, unless `forget_lessons` is set."""
    row = space.episode_store.get(episode_id)
    rows = [row]
    if all_turns and row.conversation is not None:
        rows = space.episode_store.newest(conversation=row.conversation, limit=None)
    ids = [one.id for one in rows if one.scope == row.scope]
    space.forgetting.forget_episodes(ids, keep_lessons=not forget_lessons)
