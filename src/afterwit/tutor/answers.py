"""Answers a question, or explains or outlines a chapter, as a stream of ever longer turns."""

from collections import deque
from collections.abc import Callable, Container, Generator, Sequence
from contextlib import closing, suppress
from dataclasses import replace
from datetime import date
from functools import cache, cached_property

from afterwit import inputs
from afterwit.conversations.attempt import Attempt, in_background
from afterwit.errors import NotFoundError
from afterwit.learning.interface.records import Episode, Request, offered, taught
from afterwit.learning.interface.services import (
    EpisodeStore,
    Recalling,
    Recording,
    Service,
    Teaching,
    Usage,
    Withdrawing,
)
from afterwit.models.chat import CAPABLE, ChatModel, Message, estimate_prompt, exchange
from afterwit.store.database import AnyRow
from afterwit.text.language import wishes
from afterwit.text.language.follow_ups import has_no_subject, points_back
from afterwit.text.tokens import clip, estimate_tokens
from afterwit.tutor import prompts
from afterwit.tutor.book import Chapter, OpenBook
from afterwit.tutor.chapters import FRONT_MATTER
from afterwit.tutor.citations.marked import Marked, stored
from afterwit.tutor.conversations import KIND, BookConversations, Mode, Source, Turn, columns
from afterwit.tutor.coverage import cut_short, passed_over
from afterwit.tutor.replies import Replies, citing, longer
from afterwit.tutor.retrieval import subject_of, with_earlier
from afterwit.tutor.search import MAX_QUERY_CHARACTERS, Found, search
from afterwit.tutor.summaries import Numbered, batches_within, closest_sentence, key_sentences
from afterwit.tutor.wording import is_chinese, words

Stream = Generator[Turn, None, None]
"""The turn as it grows. The last is final; closing the stream stops the model."""

_PASSAGES, _TINY_PASSAGES = 6, 3
_HISTORY_TURNS = 3
# Given more at once, a model skims; and a tiny one keeps the student waiting.
_BATCH_TOKENS, _TINY_BATCH_TOKENS = 8000, 1000
_MARGIN_TOKENS = 60
# A model that can judge is asked even when the search found little.
_WORTH_ASKING = 0.4


class Answers(Service):
    _usage: Usage
    _withdrawing: Withdrawing
    _recording: Recording
    _episode_store: EpisodeStore
    _recalling: Recalling
    _teaching: Teaching
    _conversations_about: Callable[[OpenBook], BookConversations]

    def _open(self, book: OpenBook, model: ChatModel | None) -> None:
        self._book, self._model = book, model
        self._can = model.traits.can if model else CAPABLE
        self._conversations = self._conversations_about(book)

    @cached_property
    def _replies(self) -> Replies:
        return Replies(self._usage.chat(KIND, self._model), self._book.contents)

    def ask(
        self,
        question: str,
        conversation: str | None = None,
        chapter: str | int | None = None,
        *,
        in_order: bool = False,
    ) -> Stream:
        """`in_order` refuses it while the conversation's last answer is being written."""
        question = inputs.text(question, "question", MAX_QUERY_CHARACTERS).strip()
        details = {"chapter_id": None if chapter is None else self._book.chapter(chapter).id}
        row = self._conversations.add_turn(
            conversation, question, in_order=in_order, mode="ask", details=details
        )
        return self._attempt(row)

    def cover(
        self,
        mode: Mode,
        chapter: str | int,
        conversation: str | None = None,
        chinese: bool = False,
        *,
        in_order: bool = False,
    ) -> Stream:
        """Explain or outline the whole chapter, in as many calls as the model's context needs."""
        mode = inputs.one_of(mode, ("explain", "outline"), "chapter's mode")
        chosen = self._book.chapter(chapter)
        title = FRONT_MATTER[chinese] if chosen.title == FRONT_MATTER[0] else chosen.title
        request = prompts.REQUESTS[mode][chinese].format(title)
        row = self._conversations.add_turn(
            conversation, request, in_order=in_order, mode=mode, details={"chapter_id": chosen.id}
        )
        return self._attempt(row)

    def retry(self, turn_id: str) -> Stream:
        """Answers a conversation's last question anew. The earlier answers stay."""
        before = self._conversations.stored.get(turn_id).details
        details = {name: before.get(name) for name in ("chapter_id", "learned")}
        return self._attempt(self._conversations.retry_turn(turn_id, details=details))

    def give_feedback(self, turn_id: str, score: float | None, wish: str | None) -> Turn:
        """A `wish`, such as "shorter, with an example", holds for this book from now on."""
        turn = self._conversations.turn(turn_id)
        if score is not None:
            turn = replace(turn, score=inputs.share(score, "score"))
            with suppress(NotFoundError):  # retention may have removed the episode
                self._withdrawing.withdraw(turn.episode_id or "", parts=["score"])
                self._recording.record(turn.episode_id or "", score=score)
        if wish is not None:
            turn = self._learn(turn, wishes.Wishes([wish], []), turn.episode_id)
        return self._conversations.note(turn)

    def withdraw_score(self, turn_id: str) -> Turn:
        """With all that followed from it."""
        turn = self._conversations.turn(turn_id)
        with self._db.write(self._name):
            if episode := self._episode_store.find(turn.episode_id or ""):
                self._withdrawing.withdraw(episode.id, parts=["score"])
            return self._conversations.note(replace(turn, score=None))

    def _attempt(self, row: AnyRow) -> Stream:
        [turn] = self._conversations.loaded([row])
        attempt = Attempt(self._conversations.stored, row, turn, columns)
        growing = self._answer(turn, row) if turn.mode == "ask" else self._cover(turn)
        with attempt.running(), closing(growing):
            yield turn
            for turn in growing:
                if turn.episode_id and not attempt.draft.episode_id:
                    attempt.attach(turn.episode_id)
                attempt.grow(turn)
                if turn.status == "answering":
                    yield turn
            with self._db.write(self._name):
                attempt.save(status=turn.status)
                self._record(turn)
        yield replace(attempt.draft, status=attempt.unfinished or turn.status, error=attempt.error)

    def _answer(self, turn: Turn, row: AnyRow) -> Stream:
        earlier = self._conversations.loaded(
            self._conversations.stored.history(row, _HISTORY_TURNS)
        )
        asked = [one for one in earlier if one.status != "failed" and one.sources]
        wished, question = wishes.beside_a_question(turn.question)
        if wished.texts:
            if row.attempt == 1:  # in a retry, a wish that was taken back stays so
                turn = self._learn(turn, wished, asked[-1].episode_id if asked else None)
                yield turn
            if not asked and has_no_subject(question):
                yield replace(turn, status="answered")
                return
        query = question and self._in_the_books_language(question)
        # One episode, though the model may be asked twice.
        recalled = cache(lambda: self._recall(turn, self._history(asked)))
        found = self._passages_for(question, query, asked, turn.chapter_id)
        answered = yield from self._from_passages(turn, question, asked, found, recalled)
        if answered.status == "not_covered" and turn.chapter_id:
            found = self._passages_for(question, query, asked, None)
            if any(one.chapter_id != turn.chapter_id for one in found.passages):
                turn = replace(turn, episode_id=answered.episode_id, elsewhere=True)
                answered = yield from self._from_passages(turn, question, asked, found, recalled)
        yield answered

    def _from_passages(
        self,
        turn: Turn,
        question: str,
        asked: Sequence[Turn],
        found: Found,
        recalled: Callable[[], Episode],
    ) -> Generator[Turn, None, Turn]:
        """Returns the finished turn."""
        numbered: Numbered = list(enumerate(found.passages, 1))
        turn = replace(turn, keyword_only=found.keyword_only, sources=_sources(numbered))
        can_judge = self._model is not None and self._can.judge
        if not numbered or found.match < (_WORTH_ASKING if can_judge else 1):
            return replace(turn, status="not_covered")
        if self._model is None:
            return replace(turn, status="passages")
        episode, request = recalled(), turn.question
        # A tiny model would copy its earlier answer, so it gets only the earlier question.
        leans_back = has_no_subject(question) or points_back(question)
        if asked and leans_back and not self._can.follow_instructions:
            earlier_question = subject_of(asked)
            request = f"(Earlier: {earlier_question})\n{question}" if question else earlier_question
        numbered = batches_within(numbered, self._room(episode, request))[0]
        yield (turn := _recalled(turn, episode, numbered))
        turn, said = yield from self._replies.stream(turn, episode, numbered, request)
        if said.not_covered and not said.covered:
            return replace(
                turn, status="not_covered", answer=turn.answer if words(turn.answer) else ""
            )
        if not said.covered:
            number, sentence = closest_sentence(numbered, f"{request} {turn.answer}")
            quoted = Marked(f"\n\n> {sentence} ").citing([number])
            turn = replace(citing(longer(turn, quoted), [number]), unsupported=True)
        return replace(turn, status="answered", cut_off=said.cut_off)

    def _cover(self, turn: Turn) -> Stream:
        chapter, chinese = self._requested(turn)
        first = chapter.first_passage
        numbered = list(enumerate(self._book.passages.between(first, first + chapter.passages), 1))
        if self._model is None:
            text, cited = key_sentences(numbered, each=turn.mode == "explain")
            yield replace(longer(turn, text), sources=_sources(numbered, cited), status="passages")
            return
        episode = self._recall(turn, [])
        yield (turn := _recalled(turn, episode, numbered))
        task = f"{prompts.TASKS[turn.mode]} {prompts.IN_CHINESE if chinese else ''}".strip()
        room = self._room(episode, f"{task} {prompts.LATER_PART}")
        most = _BATCH_TOKENS if self._can.read_long_prompts else _TINY_BATCH_TOKENS
        # Each with whether it is asked for a second time.
        parts = deque((part, False) for part in batches_within(numbered, min(room, most)))
        heeds = self._can.follow_instructions
        while parts:
            part, is_retry = parts.popleft()
            request = (
                f"{task} {prompts.LATER_PART}" if heeds and len(part) < len(numbered) else task
            )
            turn = replace(turn, progress=max(turn.progress, (part[0][0] - 1) / len(numbered)))
            before = turn = longer(turn, "\n\n" if turn.answer[-1:].strip() else "")
            turn, said = yield from self._replies.stream(turn, episode, part, request)
            done, rest = cut_short(part, said.covered) if said.cut_off else (part, [])
            missed = passed_over(done, said.covered)
            if rest and done and heeds:
                parts.appendleft((rest, is_retry))
            elif said.cut_off:
                turn = replace(turn, cut_off=True, skipped=_with(turn.skipped, rest, said.covered))
            # An answer that cites nothing may have said it all, and would only say it again.
            if missed and heeds and not is_retry and (said.covered or turn.answer == before.answer):
                parts.appendleft((missed, True))
            else:
                turn = replace(turn, skipped=_with(turn.skipped, missed, said.covered))
        yield replace(turn, status="answered")

    def _requested(self, turn: Turn) -> tuple[Chapter, bool]:
        """The chapter, and whether it is wanted in Chinese. The oldest turns hold no id."""
        for chinese, request in enumerate(prompts.REQUESTS[turn.mode]):
            before, _, after = request.partition("{}")
            if turn.question.startswith(before):
                title = turn.question.removeprefix(before).removesuffix(after)
                return self._book.chapter(turn.chapter_id or title), bool(chinese)
        raise NotFoundError("That request names no chapter. Ask for it anew.")

    def _passages_for(
        self, question: str, query: str, asked: Sequence[Turn], chapter_id: str | None
    ) -> Found:
        most = _PASSAGES if self._can.read_long_prompts else _TINY_PASSAGES
        found = Found([], False, None, 0.0)
        if question:
            found = search(self._book, query, most, chapter_id)
        return (
            with_earlier(self._book, found, question, asked, chapter_id, most) if asked else found
        )

    def _in_the_books_language(self, question: str) -> str:
        """Keywords cannot cross from Chinese to English, or back."""
        if self._model is None or not self._can.write_any_language:
            return question
        middle = sum(one.passages for one in self._book.contents) // 2
        sample = "".join(one.text for one in self._book.passages.between(middle, middle + 8))
        chinese = is_chinese(sample[:: len(sample) // 2000 + 1])
        if chinese == is_chinese(question):
            return question
        language = "Chinese" if chinese else "English"
        content = prompts.SEARCH_WORDS.format(language=language, question=question)
        chat = self._usage.chat(KIND, self._model)
        reply = chat.complete([{"role": "user", "content": content}], max_tokens=60, temperature=0)
        return clip(reply.text.strip() or question, MAX_QUERY_CHARACTERS)

    def _history(self, asked: Sequence[Turn]) -> list[Message]:
        """The latest turns, within a fifth of the context."""
        assert self._model is not None
        left, history = self._model.traits.context_tokens // 5, list[Message]()
        for turn in reversed(asked if self._can.follow_instructions else []):
            answer = clip(stored(turn.answer, turn.marks).without_citations, 2 * left)
            left -= estimate_tokens(turn.question + answer)
            if answer and left > 0:
                history[:0] = exchange(turn.question, answer)
        return history

    def _recall(self, turn: Turn, history: list[Message]) -> Episode:
        system = prompts.SYSTEM if self._can.follow_instructions else prompts.TINY_SYSTEM
        learned = [one.learned for one in (*self._conversations.turns(turn.conversation_id), turn)]
        if offers := {one["text"]: 0 for one in learned if one and one["status"] == "proposed"}:
            system += f"\n\nIn this conversation the student has asked: {' '.join(offers)}"
        return self._recalling.recall(
            Request(
                turn.question,
                kind=KIND,
                scope=self._book.scope,
                system=system,
                history=history,
                conversation=turn.conversation_id,
            )
        )

    def _record(self, turn: Turn) -> None:
        if turn.episode_id and turn.answer:
            trace = [one.passage.place for one in turn.sources if one.cited and one.passage]
            output = stored(turn.answer, turn.marks).without_citations
            self._recording.record(turn.episode_id, output, trace={"cited": trace}, untrusted=True)

    def _learn(self, turn: Turn, wished: wishes.Wishes, episode_id: str | None) -> Turn:
        """What is only offered waits for a click, and meanwhile holds in its conversation."""
        known = [one.id for one in self._episode_store.many([episode_id or ""])]
        text = wishes.dated(" ".join(wished.pins or wished.offers), date.today())
        make = taught if wished.pins else offered
        lesson = self._teaching.add(make(text, kind=KIND, scope=self._book.scope, sources=known))
        learned = {"id": lesson.id, "text": lesson.text, "status": lesson.status}
        return turn if lesson.status == "retired" else replace(turn, learned=learned)

    def _room(self, episode: Episode, request: str) -> int:
        """The tokens that are left for passages."""
        assert self._model is not None
        used = estimate_prompt(episode.messages[:-1]) + estimate_tokens(request)
        used += 0 if self._can.follow_instructions else estimate_tokens(episode.context)
        return self._model.traits.context_tokens - self._replies.max_tokens - used - _MARGIN_TOKENS


def final(turns: Stream) -> Turn:
    return deque(turns, 1)[0]


def begun(turns: Stream) -> Turn:
    """The turn as it starts. The rest is written in the background, and can be followed."""
    first = next(turns)
    in_background(lambda: final(turns))
    return first


def _sources(numbered: Numbered, cited: Sequence[int] = ()) -> list[Source]:
    return [Source(number, one.id, one.chapter, number in cited, one) for number, one in numbered]


def _recalled(turn: Turn, episode: Episode, numbered: Numbered) -> Turn:
    applied = [lesson.text for lesson in episode.lessons]
    return replace(turn, episode_id=episode.id, applied=applied, sources=_sources(numbered))


def _with(numbers: Sequence[int], more: Numbered, but: Container[int]) -> list[int]:
    return sorted({*numbers, *(number for number, _ in more if number not in but)})
