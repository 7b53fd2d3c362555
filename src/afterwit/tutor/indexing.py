"""The job that turns a stored file into chapters and passages."""

import logging
from collections.abc import Callable
from dataclasses import asdict
from hashlib import sha256

from afterwit.errors import InputError, StoreError
from afterwit.learning.interface.services import Service
from afterwit.store.database import AnyRow
from afterwit.store.ids import digest, new_id
from afterwit.store.jobs import Lease, LeaseLostError
from afterwit.store.rows import Rows, batches
from afterwit.store.tables.tutor import book_files, books
from afterwit.text.tokens import clip
from afterwit.tutor.book import Chapter
from afterwit.tutor.editions.edition import Edition, read_edition
from afterwit.tutor.editions.matching import following
from afterwit.tutor.passages import Passages, editions_of

READ_JOB = "read_book"
MAX_TITLE_CHARACTERS = 200
# Else a file that kills the process is tried after every restart. Below the failures that end a
# job, so that the book itself always gets its cause.
MAX_STARTS = 4
_BATCH = 1000

log = logging.getLogger("afterwit")


class Indexing(Service):
    _passages_of: Callable[..., Passages]

    def read_book(self, lease: Lease) -> None:
        rows = Rows(self._db, self._name, books, "book")
        files = Rows(self._db, self._name, book_files, "book's file")
        book = rows.find(lease.payload["book"])
        if book is None or book.next_file_id is None:
            return
        with lease.step():
            rows.update(book.id, starts=book.starts + 1, progress=0.0)
        file = files.get(book.next_file_id)
        try:
            if book.starts >= MAX_STARTS:
                raise InputError(f"Reading {file.name} was cut short {MAX_STARTS} times. Split it.")
            result = self._write_edition(lease, rows, book, file)
        except (LeaseLostError, StoreError):
            raise
        except InputError as error:
            result = {"cause": str(error)}
        except Exception as error:  # reading the same bytes again would end the same way
            log.exception("Reading the book %s failed", book.id)
            result = {"cause": f"{file.name} could not be read ({type(error).__name__})."}
        with lease.finishing():
            now = rows.get(book.id)
            if now.renamed:
                result.pop("title", None)
            # A failed first file is kept, so that it can be tried again under other limits.
            kept = {"edition": now.edition, "file_id": now.file_id or file.id} | result
            rows.update(book.id, next_file_id=None, **kept)
            files.delete_where(book_files.c.scope == book.scope, book_files.c.id != kept["file_id"])
            for edition in set(editions_of(self._db, self._name, book.scope)) - {kept["edition"]}:
                self._passages_of(edition).remove()

    def _write_edition(
        self, lease: Lease, rows: Rows, book: AnyRow, file: AnyRow
    ) -> dict[str, object]:
        """In several commits, so that other writers get a turn. Nobody reads before the last."""
        new = self.next_edition(book, file.name, file.content)
        passages = new.passages
        edition = new_id()
        for batch in batches(passages, _BATCH):
            with lease.step():
                self._passages_of(edition, new.spellings).add(batch, book.scope)
                rows.update(book.id, progress=(batch[-1].position + 1) / len(passages))
        return {
            "title": clip(new.title or book.title, MAX_TITLE_CHARACTERS),
            "file_id": file.id,
            "digest": digest_of(file.name, file.content),
            "edition": edition,
            "contents": [asdict(chapter) for chapter in new.contents],
            "images": new.images,
            "moved": new.moved or None,
            "cause": None,
        }

    def next_edition(self, book: AnyRow, name: str, content: bytes) -> Edition:
        """The file as the book's next edition. Nothing is stored."""
        new = read_edition(name, content, self._settings)
        if book.edition is None:
            return new
        contents = [Chapter(**one) for one in book.contents]
        passages = self._passages_of(book.edition).between(0, sum(one.passages for one in contents))
        old = Edition(contents, passages, book.moved or {})
        return following(old, new, same_file=digest_of(name, content) == book.digest)


def digest_of(name: str, content: bytes) -> str:
    return digest(name, sha256(content).hexdigest())
