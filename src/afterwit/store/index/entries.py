"""A space's index: writing its entries and searching them. It knows no embedder, only stamps."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
from sqlalchemy import bindparam, func, select, tuple_

from afterwit.store.among import among
from afterwit.store.database import AnyRow, Database
from afterwit.store.ids import new_id
from afterwit.store.index.fusion import by_similarity
from afterwit.store.index.keywords import keywords_of, renewed_keywords
from afterwit.store.index.search import (
    Candidate,
    Hit,
    Query,
    Searcher,
    State,
    Vector,
    Where,
    unpack,
)
from afterwit.store.jobs import Jobs
from afterwit.store.rows import Condition, Match, Rows
from afterwit.store.tables.shared import index_entries as table
from afterwit.store.tables.shared import spaces
from afterwit.text.tokens import terms

EMBED_JOB = "embed"
MAX_INDEXED_CHARACTERS = 8000
EVERYWHERE = Where()
_MIN_CANDIDATES = 20
_KEYWORDS = 2
"""Raise it when `terms` or `keywords_of` change, and every index catches up."""
_CAUGHT_UP_AT_ONCE = 2000

_STATE = select(*spaces.c["epoch", "sequence", "embedder"]).where(
    spaces.c.space == bindparam("space")
)
_NEXT = (
    spaces.update()
    .where(spaces.c.space == bindparam("name"))
    .values(sequence=spaces.c.sequence + 1)
    .returning(*spaces.c["epoch", "sequence", "embedder"])
)
_VECTORS = select(table.c.item, table.c.vector).where(
    table.c.space == bindparam("space"),
    table.c.collection == bindparam("collection"),
    table.c.part == "",
    among(table.c.item, bindparam("items")),
)
_OF_TWIN = select(table.c.vector).where(
    table.c.space == bindparam("space"),
    table.c.episode_id == bindparam("episode_id"),
    table.c.text == bindparam("text"),
    table.c.vector.is_not(None),
)
_EMPTIED = {"removed": True, "text": "", "terms": ""} | dict.fromkeys(
    ("vector", "kind", "scope", "section", "episode_id")
)


@dataclass(frozen=True)
class Entry:
    collection: str
    item: str
    text: str
    """What is embedded, and searched by keywords."""
    also: str = ""
    """More text, for keywords only."""
    part: str = ""
    """Tells apart several entries of one item."""
    kind: str | None = None
    scope: str | None = None
    section: str | None = None
    episode_id: str | None = None
    """The entry is erased with this episode."""
    vector: bytes | None = None
    embedder: str | None = None
    """The stamp that came with `vector`. Without the space's stamp, it is embedded later."""


class Index:
    def __init__(self, db: Database, space: str, searcher: Searcher, jobs: Jobs) -> None:
        self._db, self._space, self._searcher, self._jobs = db, space, searcher, jobs
        self._in_space = table.c.space == space
        self._rows = Rows(db, space, table, "entry")

    def state(self) -> State:
        row = self._db.first(_STATE, {"space": self._space})
        return State(*row) if row else State("", 0, None)

    def search(
        self,
        collection: str,
        query: Query,
        where: Where = EVERYWHERE,
        limit: int = 5,
        state: State | None = None,
    ) -> list[Hit]:
        """The most similar items. Several searches in a row may share one `state`."""
        found = self.candidates(collection, query, where, max(limit, _MIN_CANDIDATES), state)
        return by_similarity(found, query)[:limit]

    def candidates(
        self, collection: str, query: Query, where: Where, limit: int, state: State | None = None
    ) -> list[Candidate]:
        state = state or self.state()
        if query.vector is not None and (query.embedder != state.embedder or not query.trust):
            query = replace(query, vector=None)
        return self._searcher.candidates(self._space, state, collection, query, where, limit)

    def put(self, entries: Sequence[Entry]) -> None:
        """Add or replace entries. They are found by keywords at once; a job embeds those that
        come without a vector, unless another entry of their episode has the same text."""
        if not entries:
            return
        rows = [self._row(entry) for entry in entries]
        with self._db.write(self._space):
            state = self._advance()
            for row, entry in zip(rows, entries, strict=True):
                row["sequence"] = state.sequence
                is_ours = entry.embedder == state.embedder and state.fits(entry.vector)
                row["vector"] = entry.vector if is_ours else self._twins_vector(row, state)
            self._rows.upsert(rows)
            if any(row["vector"] is None for row in rows):
                self._jobs.add(EMBED_JOB, needs="embedder")

    def relabel(self, collection: str, items: Sequence[str], **labels: str | None) -> None:
        """Change the `kind`, `scope` or `section` of these items' entries."""
        if items:
            self._change(labels, collection=collection, item=items)

    def remove(self, collection: str, items: Sequence[str]) -> None:
        if items:
            self._change(_EMPTIED, collection=collection, item=items)

    def remove_collection(self, collection: str) -> None:
        self._change(_EMPTIED, collection=collection)
        self._db.after_commit(partial(self._searcher.release, self._space, collection))

    def remove_derived(self, *, scope: str | None = None, episodes: Sequence[str] = ()) -> None:
        if scope is not None:
            self._change(_EMPTIED, scope=scope)
        if episodes:
            self._change(_EMPTIED, episode_id=episodes)

    def loaded(
        self,
        collection: str,
        items: Sequence[str],
        state: State,
        load: Callable[[Sequence[str]], Sequence[Any]],
    ) -> list[Any]:
        """The records of what a search has just found, each with its `id`. This process may hold
        one until its entry changes, so every change of a record must rewrite its entry."""
        held = self._searcher.held_records(self._space, collection, items)
        if missing := [item for item in items if item not in held]:
            fresh = {record.id: record for record in load(missing)}
            self._searcher.hold_records(self._space, collection, state, fresh)
            held |= fresh
        return [held[item] for item in items if item in held]

    def vectors_of_hits(self, collection: str, items: Sequence[str], width: int) -> Vector:
        """A row for each item that a search has just found: zeros, if it has no such vector."""
        held = self._searcher.held_vectors(self._space, collection, items)
        if held is not None and held.shape[1] == width:
            return held.astype(np.float32)
        stored, none = self.vectors(collection, items), bytes(2 * width)
        rows = (stored[item] if len(stored.get(item, b"")) == len(none) else none for item in items)
        return unpack(b"".join(rows)).reshape(len(items), width)

    def vectors(self, collection: str, items: Sequence[str]) -> dict[str, bytes]:
        """The packed vector of each item's main entry, where it has one."""
        state, wanted = self.state(), {"space": self._space, "collection": collection}
        rows = self._db.rows(_VECTORS, wanted | {"items": items})
        return {row.item: row.vector for row in rows if row.vector and state.fits(row.vector)}

    def release(self, collection: str | None = None) -> None:
        """Let go of whatever this process holds of the space, or of one collection."""
        self._searcher.release(self._space, collection)

    def embedded_sample(self, limit: int) -> Sequence[AnyRow]:
        columns = table.c["collection", "item", "part", "text", "vector"]
        sample = select(*columns).where(self._in_space, self._has_vector())
        return self._db.rows(sample.limit(limit))

    def unembedded(self, limit: int, collection: str | None = None) -> Sequence[AnyRow]:
        columns = table.c["collection", "item", "part", "text"]
        return self._db.rows(select(*columns).where(*self._unembedded(collection)).limit(limit))

    def count_unembedded(self, collection: str | None = None) -> int:
        return int(self._db.scalar(select(func.count()).where(*self._unembedded(collection))))

    def set_vectors(self, rows: Sequence[AnyRow], vectors: Sequence[bytes], stamp: str) -> None:
        """Give vectors to rows of `unembedded`, unless their text or the embedder has changed."""
        names = ("collection", "item", "part", "text")
        same = [table.c[name] == bindparam(f"_{name}") for name in names]
        with self._db.write(self._space):
            state = self._advance()
            if rows and state.embedder == stamp:
                self._db.execute(
                    table.update().where(self._in_space, ~table.c.removed, *same),
                    [
                        {f"_{name}": getattr(row, name) for name in names}
                        | {"vector": vector, "sequence": state.sequence}
                        for row, vector in zip(rows, vectors, strict=True)
                    ],
                )

    def adopt(self, stamp: str) -> None:
        """Make this the space's embedder, and drop the vectors of any other."""
        with self._db.write(self._space):
            embedded = table.c.vector.is_not(None)
            self._rows.update_where(embedded, vector=None, sequence=self._advance().sequence)
            self._new_epoch(embedder=stamp)

    def imported(self) -> None:
        """Announce rows that were copied into the table from an export."""
        self._change({})
        self._new_epoch(keywords=None)
        self.catch_up_keywords()
        self._jobs.add(EMBED_JOB, needs="embedder")

    def catch_up_keywords(self) -> None:
        """Of entries that an earlier release wrote. What a killed process leaves is done by the
        next."""
        ours = spaces.c.space == self._space
        known = self._db.first(select(spaces.c.keywords).where(ours))
        if known is None or known.keywords == _KEYWORDS:
            return
        key = table.c["collection", "item", "part"]
        some = select(*key, table.c.text, table.c.terms).where(self._in_space, ~table.c.removed)
        some, after = some.order_by(*key).limit(_CAUGHT_UP_AT_ONCE), ("", "", "")
        same = [column == bindparam(f"_{column.name}") for column in (*key, table.c.terms)]
        while rows := self._db.rows(some.where(tuple_(*key) > after)):
            after = rows[-1].collection, rows[-1].item, rows[-1].part
            changed = [
                {f"_{name}": getattr(row, name) for name in ("collection", "item", "part", "terms")}
                | {"terms": renewed}
                for row in rows
                if (renewed := renewed_keywords(row.text, row.terms)) != row.terms
            ]
            if changed:
                with self._db.write(self._space):
                    update = table.update().where(self._in_space, *same)
                    sequence = {"sequence": self._advance().sequence}
                    self._db.execute(update, [values | sequence for values in changed])
        with self._db.write(self._space):
            self._db.execute(spaces.update().where(ours).values(keywords=_KEYWORDS))

    def compact(self) -> None:
        """Drop the traces of removed entries, if there are many. Every process then reloads."""
        removed = (self._in_space, table.c.removed)
        with self._db.write(self._space):
            if self._db.scalar(select(func.count()).where(*removed)) > 1000:
                self._db.execute(table.delete().where(*removed))
                self._new_epoch()

    def _row(self, entry: Entry) -> dict[str, Any]:
        text = entry.text[:MAX_INDEXED_CHARACTERS]
        return {
            "collection": entry.collection,
            "item": entry.item,
            "part": entry.part,
            "removed": False,
            "kind": entry.kind,
            "scope": entry.scope,
            "section": entry.section,
            "episode_id": entry.episode_id,
            "terms": keywords_of(terms(f"{text} {entry.also[:MAX_INDEXED_CHARACTERS]}")),
            "text": text,
        }

    def _twins_vector(self, row: dict[str, Any], state: State) -> bytes | None:
        twin = {"space": self._space, "episode_id": row["episode_id"], "text": row["text"]}
        vector: bytes | None = self._db.scalar(_OF_TWIN, twin) if row["episode_id"] else None
        return vector if vector and state.fits(vector) else None

    def _has_vector(self) -> Condition:
        width = self.state().width
        return func.length(table.c.vector) == 2 * width if width else table.c.vector.is_not(None)

    def _unembedded(self, collection: str | None) -> list[Condition]:
        conditions = [self._in_space, table.c.vector.is_(None), ~table.c.removed]
        return conditions if collection is None else [*conditions, table.c.collection == collection]

    def _change(self, values: Mapping[str, Any], /, **match: Match) -> None:
        with self._db.write(self._space):
            values = {**values, "sequence": self._advance().sequence}
            self._rows.update_having(values, removed=False, **match)

    def _advance(self) -> State:
        """Take the space's next number. Its row stays locked, so numbers commit in order."""
        if row := self._db.first(_NEXT, {"name": self._space}):
            return State(*row)
        state = State(new_id(), 1, None)
        self._db.execute(
            spaces.insert(), {"space": self._space, "keywords": _KEYWORDS, **state._asdict()}
        )
        return state

    def _new_epoch(self, **values: Any) -> None:
        self._db.execute(
            spaces.update().where(spaces.c.space == self._space).values(epoch=new_id(), **values)
        )


def space_names(db: Database) -> list[str]:
    """The spaces in which something was learned."""
    return [row.space for row in db.rows(select(spaces.c.space).order_by(spaces.c.space))]
