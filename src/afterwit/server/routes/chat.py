from collections.abc import AsyncIterable
from dataclasses import dataclass, field
from typing import Annotated, Any

from fastapi import APIRouter, Depends
from fastapi.sse import EventSourceResponse
from pydantic import Field

from afterwit.assistant import Assistant, Conversation, Turn
from afterwit.conversations.listing import Erasure
from afterwit.learning.interface.records import FeedbackPart
from afterwit.server.access import CurrentSpace, EditableSpace
from afterwit.server.markdown import render_markdown
from afterwit.server.routes.common import Body, Limit, Listing, Offset
from afterwit.server.routes.following import events

router = APIRouter(prefix="/api/chat", tags=["chat"])


@dataclass(frozen=True, kw_only=True)
class ShownTurn(Turn):
    html: str
    """The answer, rendered and sanitised."""
    attempts: list["ShownTurn"] = field(default_factory=list)  # type: ignore[assignment]


@dataclass(frozen=True)
class Transcript(Conversation):
    turns: list[ShownTurn]


@dataclass(frozen=True)
class Options:
    models: list[str]
    """The default first."""
    system_prompt: str
    web_search: bool


class SystemPrompt(Body):
    text: str


class Title(Body):
    title: str


class Retry(Body):
    model: str | None = None


class NewTurn(Retry):
    message: str
    conversation: str | None = None
    pasted: list[str] = Field([], max_length=100)
    """Parts of the message that came from the clipboard. No lesson is pinned from them."""


class TurnFeedback(Body):
    score: float | None = None
    rule: str | None = None
    comment: str | None = None
    correction: str | None = None


class TurnWithdrawal(Body):
    parts: list[FeedbackPart] | None = None
    comment: str | None = None


@router.get("/options")
def get_chat_options(space: CurrentSpace) -> Options:
    assistant = Assistant(space)
    return Options(assistant.models(), assistant.system_prompt(), space.settings.web_search_enabled)


@router.put("/system-prompt")
def set_system_prompt(space: EditableSpace, body: SystemPrompt) -> Options:
    """An empty text goes back to the default."""
    Assistant(space).set_system_prompt(body.text)
    return get_chat_options(space)


@router.get("/conversations")
def list_conversations(
    space: CurrentSpace,
    limit: Limit = 50,
    offset: Offset = 0,
) -> Listing[Conversation]:
    """The one last used first."""
    found = Assistant(space).conversations.newest(limit + 1, offset)
    return Listing(items=found[:limit], more=len(found) > limit)


@router.get("/conversations/{conversation_id}")
def get_conversation(space: CurrentSpace, conversation_id: str) -> Transcript:
    assistant = Assistant(space)
    turns = [_shown(turn) for turn in assistant.turns(conversation_id)]
    return Transcript(**vars(assistant.conversations.get(conversation_id)), turns=turns)


@router.patch("/conversations/{conversation_id}")
def rename_conversation(space: EditableSpace, conversation_id: str, body: Title) -> Conversation:
    return Assistant(space).conversations.rename(conversation_id, body.title)


@router.get("/conversations/{conversation_id}/erasure")
def preview_deletion(space: CurrentSpace, conversation_id: str) -> Erasure:
    """What would go with it."""
    return Assistant(space).conversations.erasure(conversation_id)


@router.delete("/conversations/{conversation_id}", status_code=204)
def delete_conversation(
    space: EditableSpace, conversation_id: str, forget_lessons: bool = False
) -> None:
    """With its memories. The lessons that it taught stay, unless `forget_lessons` is set."""
    Assistant(space).conversations.delete(conversation_id, forget_lessons=forget_lessons)


@router.post("/turns", status_code=201)
def send_message(space: CurrentSpace, body: NewTurn) -> ShownTurn:
    """Saves the message and returns at once. The answer is written whether or not anyone follows
    it. Without a `conversation`, a new one begins."""
    turn = Assistant(space).send(
        body.message, body.conversation, model=body.model, pasted=body.pasted
    )
    return _shown(turn)


@router.get("/turns/{turn_id}")
def get_turn(space: CurrentSpace, turn_id: str) -> ShownTurn:
    return _shown(Assistant(space).turn(turn_id))


@router.get("/turns/{turn_id}/events", response_class=EventSourceResponse)
async def follow_turn(
    space: CurrentSpace, turn: Annotated[ShownTurn, Depends(get_turn)]
) -> AsyncIterable[ShownTurn]:
    """Server-sent events. Each is the whole turn, and the last has another status than
    `answering`. If the stream ends before that, ask again, of any server."""
    assistant = Assistant(space)
    async for shown in events(lambda: assistant.watch(turn.id), _shown):
        yield shown


@router.post("/turns/{turn_id}/stop")
def stop_turn(space: CurrentSpace, turn_id: str) -> ShownTurn:
    """What was written so far stays."""
    return _shown(Assistant(space).stop(turn_id))


@router.post("/turns/{turn_id}/retry")
def retry_turn(space: CurrentSpace, turn_id: str, body: Retry | None = None) -> ShownTurn:
    """Answers a conversation's last message anew. The earlier answers stay, as `attempts`."""
    return _shown(Assistant(space).retry(turn_id, model=body.model if body else None))


@router.post("/turns/{turn_id}/feedback")
def give_turn_feedback(space: CurrentSpace, turn_id: str, body: TurnFeedback) -> ShownTurn:
    """A `score` is from 0 to 1. A `rule` is pinned, a `comment` comes back with similar
    questions, and a `correction` is the answer that would have been right."""
    return _shown(Assistant(space).give_feedback(turn_id, **body.model_dump()))


@router.post("/turns/{turn_id}/withdraw")
def withdraw_turn_feedback(space: CurrentSpace, turn_id: str, body: TurnWithdrawal) -> ShownTurn:
    """Takes back these `parts` of your feedback, or one `comment`, or with neither all of it."""
    return _shown(Assistant(space).withdraw(turn_id, body.parts, comment=body.comment))


@router.post("/turns/{turn_id}/learned/{change_id}/keep")
def keep_learned(space: CurrentSpace, turn_id: str, change_id: str) -> ShownTurn:
    """Says yes to a lesson that the turn offered. To say no, undo it."""
    return _shown(Assistant(space).keep(turn_id, change_id))


@router.post("/turns/{turn_id}/learned/{change_id}/undo")
def undo_learned(space: CurrentSpace, turn_id: str, change_id: str) -> ShownTurn:
    return _shown(Assistant(space).undo(turn_id, change_id))


def _shown(turn: Turn) -> ShownTurn:
    links = {source.number: source.url for source in turn.sources or turn.earlier_sources}
    fields: dict[str, Any] = vars(turn) | {"attempts": [_shown(one) for one in turn.attempts]}
    return ShownTurn(**fields, html=render_markdown(turn.answer, links))
