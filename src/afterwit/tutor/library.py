"""The tutor as a Python library."""

from os import PathLike
from pathlib import Path

from afterwit.learning.learner import Learner, space_of
from afterwit.tutor.answers import final
from afterwit.tutor.book import Book
from afterwit.tutor.conversations import Turn
from afterwit.tutor.passages import Passage
from afterwit.tutor.study import Study, install


class Library:
    """The books in a learner's space. A book's title will do in place of its id."""

    def __init__(self, learner: Learner) -> None:
        space = space_of(learner)
        install(space.runtime)
        self._study = Study(space)

    def add(self, path: str | PathLike[str]) -> Book:
        """Add a Markdown, TXT, PDF or EPUB file. Keywords find it at once; its vectors follow in
        the background, or with `learner.learn()`."""
        return self._study.add(Path(path).expanduser())

    def books(self) -> list[Book]:
        return self._study.books.list()

    def search(
        self, book_id: str, query: str, limit: int = 5, *, chapter: str | int | None = None
    ) -> list[Passage]:
        """The best passages first. `chapter` is a number or a title."""
        return self._study.search(book_id, query, limit, chapter).passages

    def ask(
        self,
        book_id: str,
        question: str,
        *,
        chapter: str | int | None = None,
        conversation: str | None = None,
    ) -> Turn:
        """An answer with checked citations. Pass its `conversation_id` to follow up."""
        return final(self._study.answers(book_id).ask(question, conversation, chapter))

    def delete(self, book_id: str) -> None:
        """Erase the book, with its conversations, cards and lessons."""
        self._study.books.delete(book_id)
