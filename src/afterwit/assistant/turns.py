"""How the assistant's turns are stored."""

from typing import Any, Literal

from afterwit.conversations.layout import Layout
from afterwit.conversations.turns import Turns
from afterwit.learning.interface.records import EpisodeRow, Feedback, read_feedback
from afterwit.store.tables.assistant import conversations, turns

KIND = "chat"

Status = Literal["answering", "done", "stopped", "failed", "interrupted"]
Stage = Literal["thinking", "searching", "reading", "remembering", "loading", "writing"]

_LAYOUT = Layout(
    kind=KIND,
    conversations=conversations,
    turns=turns,
    conversation=turns.c.conversation,
    message=turns.c.message,
    blank={
        "stage": "thinking",
        **dict.fromkeys(("tool", "query")),
        **{name: [] for name in ("sources", "memories", "notices")},
    },
    title_characters=60,
    taught=lambda row: row.changes,
)


class ChatTurns(Turns):
    def _open(self, *_: Any, **__: Any) -> None:
        super()._open(_LAYOUT)


def said_of(episode: EpisodeRow) -> Feedback:
    """The user's own feedback on an answer."""
    feedback = read_feedback(episode.feedback)
    return next((one for one in feedback if one.source == "person"), Feedback("person"))
