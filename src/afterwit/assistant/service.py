"""What the page and the terminal ask of the assistant. It holds no state outside the store."""

from collections.abc import Collection, Iterator, Sequence
from functools import partial

from afterwit import inputs
from afterwit.assistant import live, prompting
from afterwit.assistant.answering import Answering
from afterwit.assistant.feedback import TurnFeedback
from afterwit.assistant.model_roles import ModelRoles
from afterwit.assistant.turns import KIND, ChatTurns
from afterwit.assistant.views import Turn, Views
from afterwit.conversations.attempt import in_background
from afterwit.conversations.following import follow
from afterwit.conversations.listing import Conversations
from afterwit.learning.runtime import Space
from afterwit.text.language import speech
from afterwit.text.redaction import MASK

MAX_MESSAGE_CHARACTERS = 50_000


class Assistant:
    """The research assistant of one space: its conversations, turns and feedback."""

    def __init__(self, space: Space) -> None:
        wired, self._settings, self._prompts = space.wired, space.settings, space.prompts
        self._turns, self._views, self._roles = wired(ChatTurns), wired(Views), wired(ModelRoles)
        self._answering = partial(wired.new, Answering)
        self._feedback_on = partial(wired.new, TurnFeedback)
        self.conversations = wired.new(Conversations, self._turns)

    def models(self) -> list[str]:
        """Those to choose from, the default first."""
        return self._roles.offered()

    def system_prompt(self) -> str:
        """The one that was set for this space, or else the default."""
        return prompting.own_prompt(self._prompts) or self._settings.default_system_prompt

    def set_system_prompt(self, text: str) -> str:
        """A new version in the prompt library. An empty text goes back to the default."""
        prompts = self._prompts
        if text.strip() and text.strip() != self._settings.default_system_prompt:
            prompts.add(text.strip(), KIND, reason="Set in the chat.")
        else:
            for prompt in prompts.newest(kind=KIND, status="active"):
                prompts.set_status(prompt.id, "retired")
        return self.system_prompt()

    def send(
        self,
        message: str,
        conversation: str | None = None,
        *,
        model: str | None = None,
        pasted: Sequence[str] = (),
    ) -> Turn:
        """Saves the message, and begins to answer it in the background. `pasted` are its parts
        that came from the clipboard."""
        typed, message = message, inputs.text(message, "message", MAX_MESSAGE_CHARACTERS).strip()
        answerer = self._roles.answerer(model)
        prompting.check_length(message, answerer.traits)
        own = speech.own_words(message, pasted)
        row = self.conversations.add_turn(
            conversation,
            message,
            model=answerer.traits.name,
            own_words=own.sentences,
            untrusted=own.has_material,
            changes={},
        )
        live.note(row.id, message=typed.strip() if MASK in message else None)
        in_background(self._answering(row, answerer).run)
        return live.as_written(self._views.view(row))

    def retry(self, turn_id: str, *, model: str | None = None) -> Turn:
        """Answers the last message of a conversation anew. The earlier answers stay, as the turn's
        `attempts`."""
        answerer = self._roles.answerer(model)
        prompting.check_length(self._turns.get(turn_id).message, answerer.traits)
        row = self.conversations.retry_turn(turn_id, model=answerer.traits.name)
        in_background(self._answering(row, answerer).run)
        return self._views.view(row)

    def stop(self, turn_id: str) -> Turn:
        """What was written so far stays."""
        self._turns.stop(turn_id)
        return self.turn(turn_id)

    def turn(self, turn_id: str) -> Turn:
        """A turn as it is stored now, finished or not."""
        return self._views.view(self._turns.get(turn_id))

    def watch(self, turn_id: str) -> Turn:
        """As `turn`, but while it is live, with the secrets that were left out of the store."""
        return live.as_written(self.turn(turn_id))

    def turns(self, conversation: str) -> list[Turn]:
        """A conversation's turns, the oldest first."""
        rows = self._turns.of(self.conversations.get(conversation).id)
        return [self._views.view(row) for row in rows]

    def follow(self, turn_id: str) -> Iterator[Turn]:
        """The turn, each time that it has changed, up to its end."""
        return follow(lambda: self.watch(turn_id))

    def give_feedback(
        self,
        turn_id: str,
        *,
        score: float | None = None,
        rule: str | None = None,
        comment: str | None = None,
        correction: str | None = None,
    ) -> Turn:
        """A `rule` is pinned, a `comment` comes back with similar questions, and a `correction`
        is the answer that would have been right."""
        self._feedback_on(turn_id).give(score, rule, comment, correction)
        return self.turn(turn_id)

    def withdraw(
        self, turn_id: str, parts: Collection[str] | None = None, *, comment: str | None = None
    ) -> Turn:
        """Takes feedback back, as `Learner.withdraw` does. With a comment go the score that came
        with it and the rules that were pinned from it."""
        self._feedback_on(turn_id).withdraw(parts, comment)
        return self.turn(turn_id)

    def keep(self, turn_id: str, change_id: str) -> Turn:
        """Says yes to what the turn offered."""
        self._feedback_on(turn_id).keep(change_id)
        return self.turn(turn_id)

    def undo(self, turn_id: str, change_id: str) -> Turn:
        """Takes back one thing that was learned from the turn, with the score that came with it,
        and restores what it replaced."""
        self._feedback_on(turn_id).undo(change_id)
        return self.turn(turn_id)
