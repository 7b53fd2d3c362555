"""The tutor's services for one student."""

import time
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cached_property, partial
from pathlib import Path
from weakref import WeakKeyDictionary

from afterwit.errors import InputError, NotFoundError, StoreError
from afterwit.learning.runtime import Runtime, Space
from afterwit.models.chat import ChatModel
from afterwit.text.decoding import MEGABYTE, read_bytes
from afterwit.tutor.answers import Answers
from afterwit.tutor.book import Book, Chapter
from afterwit.tutor.books import Books
from afterwit.tutor.conversations import BookConversations
from afterwit.tutor.editions.carryover import Carryover, carryover
from afterwit.tutor.indexing import READ_JOB, Indexing
from afterwit.tutor.passages import Passage
from afterwit.tutor.plans import Plans
from afterwit.tutor.search import Found, search
from afterwit.tutor.self_tests import SelfTests

_PAGE_PASSAGES = 60
_POLL_SECONDS = 0.02

_own_models: WeakKeyDictionary[Runtime, ChatModel | None] = WeakKeyDictionary()


def install(runtime: Runtime) -> None:
    """Lets this runtime's worker read books."""
    runtime.handlers[READ_JOB] = lambda space, lease: space.wired(Indexing).read_book(lease)


def _books_of(runtime: Runtime, space: str) -> Books:
    return runtime.space(space).wired.new(Books, partial(_books_of, runtime))


@dataclass(frozen=True)
class Setup:
    model: str | None
    tiny: bool
    """The model is the small built-in one: English only, and it writes no self-test questions."""
    embedder: str | None
    keyword_only: bool
    model_host: str | None
    """The outside service that receives the passages of each answer, if any."""
    embedder_host: str | None
    """The outside service that receives each whole book, if any."""
    max_megabytes: float


@dataclass(frozen=True)
class Reading:
    """A stretch of one chapter."""

    chapter: Chapter
    passages: list[Passage]


class Study:
    def __init__(self, space: Space) -> None:
        self._space = space
        self.books = _books_of(space.runtime, space.name)

    @cached_property
    def model(self) -> ChatModel | None:
        runtime, settings = self._space.runtime, self._space.settings
        name, base_url = settings.study_llm_model, settings.study_llm_base_url
        if base_url and not name:
            raise InputError("With STUDY_LLM_BASE_URL, name the model too: set STUDY_LLM_MODEL.")
        if not name:
            return runtime.models.chat
        if runtime not in _own_models:
            catalogue, key = runtime.models.catalogue, settings.study_llm_api_key
            if key and not base_url:
                raise InputError("With STUDY_LLM_API_KEY, set STUDY_LLM_BASE_URL too.")
            own = catalogue.chat_at(base_url, key, name) if base_url else catalogue.chat(name)
            _own_models[runtime] = own
        return _own_models[runtime]

    def setup(self) -> Setup:
        traits, embedder = self.model and self.model.traits, self._space.models.embedder
        return Setup(
            model=traits.name if traits else None,
            tiny=bool(traits and not traits.can.judge),
            embedder=embedder.name if embedder else None,
            keyword_only=embedder is None,
            model_host=traits.host if traits else None,
            embedder_host=embedder.host if embedder else None,
            max_megabytes=self._space.settings.book_megabytes,
        )

    def add(self, path: Path) -> Book:
        """Upload a file and wait until keywords find it. One that cannot be read is not kept."""
        book = self._read_now(self.books.upload(*self.file_at(path)))
        if book.status == "failed":
            self.books.delete(book.id)
            raise InputError(book.cause)
        return book

    def file_at(self, path: Path) -> tuple[str, bytes]:
        return path.name, read_bytes(path, int(self._space.settings.book_megabytes * MEGABYTE))

    def carryover(self, book: str, file: tuple[str, bytes] | None = None) -> Carryover:
        """What `reindex` would lose, with the stored file or with a next edition."""
        edition, known = self.books.next_edition(book, file), self.books.get(book)
        shared = known.share_code is not None
        if not known.passages:
            return carryover(edition, [], [], [], shared)
        conversations = self.conversations(book)
        turns = [turn for one in conversations.newest(None) for turn in conversations.turns(one.id)]
        progress = self.plans(book).progress(datetime.now(UTC)).chapters
        return carryover(edition, progress, turns, self.self_tests(book).tried(), shared)

    def reindex(self, book: str, file: tuple[str, bytes] | None = None) -> Book:
        """Read it anew, and wait for that. If it fails, the old text stays."""
        read = self._read_now(self.books.reindex(book, file))
        if read.cause:
            raise InputError(read.cause)
        return read

    def search(
        self, book: str, query: str, limit: int = 5, chapter: str | int | None = None
    ) -> Found:
        return search(self.books.open(book), query, limit, chapter)

    def read(self, book: str, chapter: str | int, start: int | None = None) -> Reading:
        """From the chapter's first passage, or from the position `start`."""
        opened = self.books.open(book)
        chosen = opened.chapter(chapter)
        end = chosen.first_passage + chosen.passages
        start = min(max(start or 0, chosen.first_passage), end)
        passages = opened.passages.between(start, min(start + _PAGE_PASSAGES, end))
        return Reading(chosen, passages)

    def read_around(self, book: str, passage_id: str) -> Reading:
        opened = self.books.open(book)
        if (passage := opened.passages.with_ids([passage_id]).get(passage_id)) is None:
            raise NotFoundError("The book no longer has this passage: it was indexed anew.")
        return self.read(book, passage.chapter_id, passage.position - _PAGE_PASSAGES // 2)

    def answers(self, book: str) -> Answers:
        return self._space.wired.new(Answers, self.books.open(book), self.model)

    def conversations(self, book: str) -> BookConversations:
        return self._space.wired.new(BookConversations, self.books.open(book))

    def self_tests(self, book: str) -> SelfTests:
        return self._space.wired.new(SelfTests, self.books.open(book), self.model)

    def plans(self, book: str) -> Plans:
        return Plans(self.books.shelf, self.books.open(book), self.self_tests(book))

    def _read_now(self, book: Book) -> Book:
        install(runtime := self._space.runtime)
        while book.status == "reading":
            if failed := runtime.worker.drain(self._space.name, [READ_JOB]).failed:
                raise StoreError(failed[0])
            if (book := self.books.get(book.id)).status == "reading":
                time.sleep(_POLL_SECONDS)  # another worker has it
        return book
