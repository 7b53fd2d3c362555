"""A student's books: their own, and those that were shared with them."""

import re
import secrets
import time
import unicodedata
from collections.abc import Callable, Sequence
from typing import NamedTuple

from afterwit import inputs
from afterwit.errors import InputError, NotFoundError
from afterwit.learning.interface.services import Forgetting, Service, owned_rows
from afterwit.store.database import AnyRow
from afterwit.store.ids import new_id
from afterwit.store.index.entries import EMBED_JOB
from afterwit.store.jobs import Jobs
from afterwit.store.tables.tutor import book_files, book_shares, book_shelf, books
from afterwit.text.tokens import clip, normalise, one_line
from afterwit.tutor.book import Book, Chapter, OpenBook, Status, scope_of
from afterwit.tutor.editions.edition import Edition
from afterwit.tutor.formats import check_file
from afterwit.tutor.formats.pdf import picture_of
from afterwit.tutor.indexing import MAX_TITLE_CHARACTERS, READ_JOB, Indexing, digest_of
from afterwit.tutor.passages import Passages

_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\ud800-\udfff]")


class _Held(NamedTuple):
    owner: "Books"
    row: AnyRow


class Books(Service):
    """Wherever a `book` is asked for, its id or its title will do."""

    _forgetting: Forgetting
    _indexing: Indexing
    _passages_of: Callable[..., Passages]
    shelf = owned_rows(book_shelf, "book")
    _own = owned_rows(books, "book")
    _files = owned_rows(book_files, "book's file")
    _shares = owned_rows(book_shares, "shared book")

    def _open(self, books_of: Callable[[str], "Books"]) -> None:
        """`books_of` gives another student's."""
        self._books_of = books_of

    def list(self) -> list[Book]:
        """The active book, which is the one opened last, comes first."""
        return [self._book(held) for held in self._all()]

    def get(self, book: str) -> Book:
        return self._book(self._held(book))

    def open(self, book: str) -> OpenBook:
        owner, row = self._held(book)
        if row.edition is None:
            raise InputError(row.cause or f"{row.title} is still being read. Try again shortly.")
        contents = [Chapter(**one) for one in row.contents]
        return OpenBook(
            row.id, row.title, contents, owner._passages_of(row.edition, None, row.moved)
        )

    def activate(self, book: str) -> None:
        self.shelf.update(self._held(book).row.id, opened_at=time.time())

    def upload(self, name: str, content: bytes) -> Book:
        """Store the file, and have a job read it. The same file again gives the same book."""
        (name, content), settings = self._checked(name, content), self._settings
        digest = digest_of(name, content)
        with self._db.write(self._name):
            if same := self._own.newest(books.c.digest == digest):
                self.activate(same[0].id)
                known = self.get(same[0].id)
                return self.reindex(known.id) if known.status == "failed" else known
            if self._own.count() >= settings.max_books:
                raise InputError(
                    f"You have the most books allowed, {settings.max_books}. Delete one."
                )
            book_id = new_id()
            ids = {"id": book_id, "scope": scope_of(book_id)}
            title = clip(name.rsplit(".", 1)[0].strip() or name, MAX_TITLE_CHARACTERS)
            unread = {"starts": 0, "progress": 0.0, "contents": [], "images": 0}
            self._own.add(**ids, title=title, renamed=False, digest=digest, **unread)
            self.shelf.add(**ids, opened_at=time.time(), done=[])
            self._read(book_id, self._files.add(scope=ids["scope"], name=name, content=content))
        return self.get(book_id)

    def reindex(self, book: str, file: tuple[str, bytes] | None = None) -> Book:
        """Read the book again, or the name and content of its next edition."""
        file = file and self._checked(*file)
        with self._db.write(self._name):
            row = self._owned(book)
            if self.get(row.id).status == "reading":
                raise InputError(f"{row.title} is being read. Try again when that has ended.")
            file_id = row.file_id
            if file is not None:
                file_id = self._files.add(scope=row.scope, name=file[0], content=file[1])
            self._read(row.id, file_id)
        return self.get(row.id)

    def next_edition(self, book: str, file: tuple[str, bytes] | None = None) -> Edition:
        """What `reindex` would make of it. Nothing changes."""
        row = self._owned(book)
        name, content = self._checked(*file) if file else self._file(row)
        return self._indexing.next_edition(row, name, content)

    def page_picture(self, book: str, page: int) -> bytes:
        """A page of a PDF, from 1, as a PNG."""
        owner, row = self._held(book)
        name, content = owner._file(row)
        if b"%PDF-" not in content[:1024]:
            raise NotFoundError(f"{row.title} is no PDF, so it has no pictures of its pages.")
        return picture_of(name, content, page)

    def rename(self, book: str, title: str) -> Book:
        title = one_line(inputs.text(title, "title", MAX_TITLE_CHARACTERS))
        self._own.update(book_id := self._owned(book).id, title=title, renamed=True)
        return self.get(book_id)

    def delete(self, book: str) -> None:
        """With all that was said and learned about it. One that was shared with this student only
        leaves their shelf; one of their own leaves every reader's."""
        owner, row = self._held(book)
        self._forgetting.forget_scope(row.scope)
        if owner._name == self._name:
            if row.edition:
                self._index.release(self._passages_of(row.edition).collection)
            readers = book_shelf.select().where(
                book_shelf.c.owner == owner._name, book_shelf.c.id == row.id
            )
            for reader in self._db.rows(readers):
                self._books_of(reader.space)._forgetting.forget_scope(row.scope)

    def share(self, book: str) -> Book:
        """Give the book a code, with which other students can read it."""
        with self._db.write(self._name):
            row = self._owned(book)
            if self._shares.find(row.id) is None:
                self._shares.add(id=row.id, scope=row.scope, code=secrets.token_hex(12))
        return self.get(row.id)

    def unshare(self, book: str) -> Book:
        """Its readers lose the book at once, and find their work again if they join anew."""
        self._shares.delete([book_id := self._owned(book).id])
        return self.get(book_id)

    def join(self, code: str) -> Book:
        code = inputs.name(code, "code").strip()
        share = self._db.first(book_shares.select().where(book_shares.c.code == code))
        if share is None:
            raise NotFoundError("No book is shared with that code. Ask its owner for a new link.")
        place = {"owner": share.space, "code": code, "opened_at": time.time()}
        with self._db.write(self._name):
            if self._own.find(share.id) is None and not self.shelf.update(share.id, **place):
                self.shelf.add(id=share.id, scope=share.scope, done=[], **place)
        return self.get(share.id)

    def _checked(self, name: str, content: bytes) -> tuple[str, bytes]:
        check_file(name := _file_name(name), content, self._settings)
        return name, content

    def _file(self, row: AnyRow) -> tuple[str, bytes]:
        file = self._files.get(row.file_id or row.next_file_id)
        return file.name, bytes(file.content)

    def _read(self, book_id: str, file_id: str) -> None:
        self._own.update(book_id, next_file_id=file_id, starts=0, progress=0.0, cause=None)
        self._jobs.add(READ_JOB, {"book": book_id}, scope=scope_of(book_id))

    def _all(self) -> Sequence[_Held]:
        places = sorted(self.shelf.newest(), key=lambda place: -place.opened_at)
        return [held for place in places if (held := self._behind(place))]

    def _held(self, book: str) -> _Held:
        if (place := self.shelf.find(book)) and (held := self._behind(place)):
            return held
        wanted = normalise(str(book))
        titled = [(normalise(one.row.title), one) for one in self._all()]
        named = [one for title, one in titled if title == wanted]
        named = named or [one for title, one in titled if len(wanted) > 2 and wanted in title]
        if len(named) > 1:
            raise InputError(
                f"Several books are called {clip(str(book), 60)!r}. Give the id of one."
            )
        if not named:
            raise NotFoundError(
                f"There is no book {clip(str(book), 60)!r} on this shelf. See its list."
            )
        return named[0]

    def _behind(self, place: AnyRow) -> _Held | None:
        """The one place where a student's right to another's book is checked."""
        owner = self if place.owner is None else self._books_of(place.owner)
        if place.owner is not None:
            share = owner._shares.find(place.id)
            if share is None or share.code != place.code:
                return None
        row = owner._own.find(place.id)
        return None if row is None else _Held(owner, row)

    def _owned(self, book: str) -> AnyRow:
        owner, row = self._held(book)
        if owner._name != self._name:
            raise InputError(
                f"{row.title} was shared with you to read. Only its owner can do that."
            )
        return row

    def _book(self, held: _Held) -> Book:
        owner, row = held
        contents = [Chapter(**one) for one in row.contents]
        count = sum(one.passages for one in contents)
        has_embedder, own = self._models.embedder is not None, owner._name == self._name
        waiting = 0
        if has_embedder and row.edition:
            waiting = owner._index.count_unembedded(owner._passages_of(row.edition).collection)
        notice = _embedding_trouble(owner._jobs) if waiting else None
        status: Status = "ready" if row.edition else "failed"
        progress = 1.0
        if row.next_file_id:
            status, progress = "reading", row.progress
        elif waiting and not notice:
            status, progress = "embedding", 1 - waiting / count
        share = self._shares.find(row.id) if own else None
        return Book(
            id=row.id,
            title=row.title,
            status=status,
            progress=progress,
            cause=row.cause,
            keyword_only=not has_embedder or waiting == count,
            notice=notice,
            passages=count,
            images=row.images,
            own=own,
            share_code=share.code if share else None,
            chapters=[one for one in contents if one.number],
            contents=contents,
        )


def _embedding_trouble(jobs: Jobs) -> str | None:
    stuck = (job for job in jobs.list() if job.name == EMBED_JOB and job.status != "running")
    return next((job.cause for job in stuck), None)


def _file_name(name: str) -> str:
    """Browsers may send a whole path, and macOS sends accents apart from their letters."""
    last = re.split(r"[/\\]", _UNPRINTABLE.sub("", name))[-1]
    return one_line(unicodedata.normalize("NFC", last))[-255:] or "book"
