"""One attempt at one turn: recall, pick a tool, run it, stream the answer, hand it to learning."""

from collections.abc import Callable, Sequence
from contextlib import closing
from datetime import date
from functools import partial
from typing import Any

from afterwit.assistant import live, prompting, routing
from afterwit.assistant.acts import Acts, of_note
from afterwit.assistant.model_roles import ModelRoles
from afterwit.assistant.notices import Code
from afterwit.assistant.pinning import Pinning
from afterwit.assistant.rating import Rating
from afterwit.assistant.tools import Findings, Tools
from afterwit.assistant.turns import KIND, ChatTurns
from afterwit.conversations.attempt import Attempt
from afterwit.errors import BudgetError, InputError, ModelError
from afterwit.learning.interface.records import Episode, Request
from afterwit.learning.interface.services import (
    EpisodeStore,
    Prompts,
    Recalling,
    Recording,
    Service,
    Usage,
)
from afterwit.models.chat import ChatModel, Message, Reply
from afterwit.store.database import AnyRow
from afterwit.text.language import wishes
from afterwit.text.language.languages import needs_another_language
from afterwit.text.language.objections import objects_to
from afterwit.text.redaction import MASK, redact, was_redacted


class Answering(Service):
    _recalling: Recalling
    _prompts: Prompts
    _episode_store: EpisodeStore
    _usage: Usage
    _recording: Recording
    _turns: ChatTurns
    _pinning: Pinning
    _roles: ModelRoles
    _tools: Tools
    _rating: Rating
    _acts_on: Callable[[str], Acts]

    def _open(self, turn: AnyRow, model: ChatModel) -> None:
        self._turn, self._model = turn, model
        self._earlier = earlier = self._turns.history(turn, self._settings.max_history_turns)
        self._notices: list[tuple[Code, str]] = []
        self._untrusted: bool = turn.untrusted or any(past.untrusted for past in earlier)
        self._wishes = wishes.among(turn.own_words)
        self._attempt = Attempt(self._turns, turn, "", self._columns)

    def run(self) -> None:
        with self._attempt.running():
            self._answer()

    def _answer(self) -> None:
        episode = self._recall()
        try:
            decision = self._decide(episode)
            self._wishes = decision.wishes or self._wishes
        finally:
            episode = self._keep_wishes(episode)
            self._take_an_objection(episode)
        self._check(episode)
        save = partial(self._attempt.save, tool=decision.tool, query=decision.query or None)
        in_prompt = [past.episode_id for past in self._earlier if past.answer]
        findings = self._tools.run(
            decision, self._turn.message, in_prompt, lambda stage: save(stage=stage)
        )
        self._notices += findings.notices
        self._untrusted |= bool(findings.pages) or any(row.untrusted for row in findings.memories)
        offers = self._pinning.open_offers(self._turn.conversation)
        messages = prompting.messages_for(episode, decision, findings, self._model.traits, offers)
        save(
            stage="loading" if self._roles.must_be_fetched(self._model) else "writing",
            sources=[
                {"title": redact(page.title), "url": redact(page.url)} for page in findings.pages
            ],
            memories=[row.id for row in findings.memories],
        )
        answer = self._stream(messages)
        self._attempt.grow(answer)
        if MASK in self._turn.message or was_redacted(answer, redact(answer)):
            self._notices.append(("redacted", ""))
        with self._db.write(self._name):
            self._attempt.save(status="done")
            self._hand_to_learning(episode, answer, decision, findings)

    def _recall(self) -> Episode:
        turn = self._turn
        episode = self._recalling.recall(
            Request(
                turn.message,
                kind=KIND,
                system=None
                if prompting.own_prompt(self._prompts)
                else self._settings.default_system_prompt,
                history=prompting.history_of(self._earlier, turn.message, self._model.traits),
                conversation=turn.conversation,
                personal=True,
            )
        )
        self._attempt.attach(episode.id)
        return episode

    def _keep_wishes(self, episode: Episode) -> Episode:
        """A new rule holds for this very answer, and one that it replaces does not: so the lessons
        are recalled again."""
        if self._keep(episode, wishes.Wishes(self._wishes.pins, [])):
            self._turns.drop_episode(self._turn.id, episode.id)
            episode = self._recall()
        self._keep(episode, self._wishes)
        return episode

    def _keep(self, episode: Episode, found: wishes.Wishes) -> bool:
        turn = self._turn
        drafts = self._pinning.drafts_of(episode.id, found, date.fromtimestamp(turn.created_at))
        kept = [self._pinning.keep(turn.id, draft) for draft in drafts]
        return any(kept)

    def _check(self, episode: Episode) -> None:
        turn = self._turn
        self._notices += [("recall", warning) for warning in episode.warnings]
        lessons = [lesson.text for lesson in episode.lessons]
        if not self._model.traits.can.write_any_language and needs_another_language(
            turn.message, lessons
        ):
            self._notices.append(("english_only", ""))
        quoted = [example.episode_id for example in episode.examples if example.episode_id]
        self._untrusted |= any(row.untrusted for row in self._episode_store.many(quoted))

    def _take_an_objection(self, episode: Episode) -> None:
        """A plain one is a note on the last answer, and a likely one is offered as that. In a
        retry, one that was withdrawn stays so."""
        turn = self._turn
        last = self._earlier[-1] if self._earlier and turn.attempt == 1 else None
        if last is None or last.status != "done" or not self._episode_store.find(last.episode_id):
            return
        if said := wishes.objection(turn.own_words):
            with self._db.write(self._name):
                curate = False if self._wishes.texts else None
                self._acts_on(last.episode_id).add(of_note(said), 0, comment=said, curate=curate)
        elif not self._wishes.texts and objects_to(last.answer, own := " ".join(turn.own_words)):
            self._pinning.keep(turn.id, self._pinning.offer_of_a_note(episode.id, own, last))

    def _decide(self, episode: Episode) -> routing.Decision:
        turn = self._turn
        try:
            picker = self._roles.tool_picker(turn.model)
            if picker is None or not picker.traits.can.judge:
                return routing.by_rule(turn.message)
            return routing.by_model(
                self._usage.chat("tool choice", picker),
                turn,
                self._earlier,
                [lesson.text for lesson in episode.lessons],
                web=self._settings.web_search_enabled,
            )
        except BudgetError:
            raise
        except (ModelError, InputError) as error:
            self._notices.append(("chose_by_rule", str(error)))
            return routing.by_rule(turn.message)

    def _stream(self, messages: Sequence[Message]) -> str:
        reply = None
        pieces = self._usage.chat("chat", self._model).stream(
            messages, temperature=prompting.temperature(self._model.traits, self._turn.attempt)
        )
        with closing(pieces):
            for piece in pieces:
                if isinstance(piece, Reply):
                    reply = piece
                else:
                    self._attempt.grow(self._attempt.draft + piece)
        if reply is None or not reply.text.strip():
            raise ModelError(f"{self._model.traits.name} gave an empty answer.")
        if reply.cut_off:
            self._notices.append(("cut_off", ""))
        return reply.text

    def _hand_to_learning(
        self, episode: Episode, answer: str, decision: routing.Decision, findings: Findings
    ) -> None:
        is_rated = self._settings.metrics_model != "none"
        trace = {
            "tool": decision.tool,
            "query": decision.query,
            "pages": [page.url for page in findings.pages],
            "problems": [code for code, _ in findings.notices],
        }
        curator = self._models.curator
        can_curate = self._settings.curation_budget and curator and curator.traits.can.judge
        # The curator would say a wish again, even one that was ignored or taken back.
        turns = self._turns.of(self._turn.conversation)
        has_wishes = self._wishes.texts or any(turn.changes for turn in turns)
        self._recording.record(
            episode,
            answer,
            trace=None if decision.tool == routing.QUICK else trace,
            untrusted=self._untrusted,
            curate=bool(can_curate) and not has_wishes,
            details={"metrics": {}} if is_rated else None,
        )
        if is_rated:
            self._rating.request(episode.id, self._turn.model)

    def _columns(self, text: str) -> dict[str, Any]:
        live.note(self._turn.id, answer=text)
        notices = [(code, redact(detail)) for code, detail in self._notices]
        return {"answer": redact(text), "notices": notices, "untrusted": self._untrusted}
