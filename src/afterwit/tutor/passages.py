"""The passages of one edition of a book."""

import re
import time
from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import Any

from afterwit.learning.interface.services import Embedding, Service, owned_rows
from afterwit.store.among import among
from afterwit.store.database import AnyRow, Database
from afterwit.store.index.entries import Entry
from afterwit.store.index.search import Candidate, Query, Where
from afterwit.store.rows import Condition, Rows
from afterwit.store.tables.tutor import book_passages as table
from afterwit.tutor.formats.document import Unread
from afterwit.tutor.formats.scripts import typed

_WORD = re.compile(r"\w+(?:-\w+)*")


@dataclass(frozen=True)
class Passage:
    """A stretch of a book that can be found and cited."""

    id: str
    """It follows these words through new editions, and never comes to mean others."""
    text: str
    chapter: str
    chapter_id: str
    section: str | None
    page: int | None
    position: int
    """Its place in the book, from 0."""
    markdown: bool
    """Whether `text` is Markdown, or else plain."""
    unread: tuple[Unread, ...] = ()
    """What `text` lacks here, or may have wrong: "code", "figure", "formula", "table"."""

    @property
    def place(self) -> str:
        """Its chapter, section and page, as a citation shows them."""
        return ", ".join(
            filter(None, [self.chapter, self.section, f"p. {self.page}" if self.page else None])
        )


class Passages(Service):
    """A word that is added is also found by its other spelling in `spellings`, and the id of an
    earlier edition's passage finds the one that `moved` names."""

    _embedding: Embedding
    _rows = owned_rows(table, "passage")

    def _open(
        self,
        edition: str,
        spellings: Mapping[str, str] | None = None,
        moved: Mapping[str, str] | None = None,
    ) -> None:
        self._edition, self._spellings = edition, spellings or {}
        self._moved = moved or {}
        self.collection = f"book:{edition}"
        self._in_edition = table.c.edition == edition

    def add(self, passages: Sequence[Passage], scope: str) -> None:
        shared = {"space": self._name, "created_at": time.time(), "scope": scope}
        rows: list[dict[str, Any]] = [
            vars(one) | shared | {"id": self._row_id(one.position), "key": one.id}
            for one in passages
        ]
        with self._db.write(self._name):
            self._db.execute(table.insert().values(edition=self._edition), rows)
            self._index.put([self._entry(one, scope) for one in passages])

    def remove(self) -> None:
        with self._db.write(self._name):
            self._rows.delete_where(self._in_edition)
            self._index.remove_collection(self.collection)

    def reading(self) -> AbstractContextManager[object]:
        """Holds one connection for a search's statements."""
        return self._db.read()

    def query(self, text: str) -> Query:
        return self._embedding.query(text)

    def candidates(self, query: Query, where: Where, limit: int) -> list[Candidate]:
        return self._index.candidates(self.collection, query, where, limit)

    def at(self, positions: Sequence[int]) -> list[Passage]:
        return [_passage(row) for row in self._rows.many(list(map(self._row_id, positions)))]

    def with_ids(self, ids: Sequence[str]) -> dict[str, Passage]:
        keys = {one: self._moved.get(one, one) for one in ids if one.isalnum()}
        found = {passage.id: passage for passage in self._where(among(table.c.key, keys.values()))}
        return {one: found[key] for one, key in keys.items() if key in found}

    def between(self, start: int, stop: int) -> list[Passage]:
        return self._where(table.c.position >= start, table.c.position < stop)

    def like(self, pattern: str, chapter_id: str | None, limit: int) -> list[Passage]:
        """A scan of the text with a LIKE pattern, in which case does not count."""
        text = table.c.text
        matches = text.ilike if self._db.is_postgres else text.like
        conditions: list[Condition] = [matches(pattern)]
        conditions += [table.c.chapter_id == chapter_id] if chapter_id else []
        return self._where(*conditions, limit=limit)

    def _where(self, *conditions: Condition, limit: int | None = None) -> list[Passage]:
        found = self._rows.select().where(self._in_edition, *conditions)
        rows = self._db.rows(found.order_by(table.c.position).limit(limit))
        return [_passage(row) for row in rows]

    def _row_id(self, position: int) -> str:
        return f"{self._edition}-{position}"

    def _entry(self, passage: Passage, scope: str) -> Entry:
        words = _WORD.findall(passage.text.casefold()) if self._spellings else []
        also = " ".join(filter(None, map(self._spellings.get, words)))
        text = typed(
            "\n".join(filter(None, [passage.chapter, passage.section, passage.text, also]))
        )
        item = str(passage.position)
        return Entry(self.collection, item, text, scope=scope, section=passage.chapter_id)


def editions_of(db: Database, space: str, scope: str) -> list[str]:
    rows = Rows(db, space, table, "passage")
    found = rows.select(table.c.edition).where(table.c.scope == scope).distinct()
    return [row.edition for row in db.rows(found)]


def _passage(row: AnyRow) -> Passage:
    return Passage(
        row.key,
        row.text,
        row.chapter,
        row.chapter_id,
        row.section,
        row.page,
        row.position,
        row.markdown,
        tuple(row.unread or ()),
    )
