"""Facts: reference knowledge, with its source and when it was last used."""

import time
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Literal, NamedTuple

from sqlalchemy import func

from afterwit import inputs
from afterwit.errors import InputError
from afterwit.learning.embedding import Embedding, packed
from afterwit.learning.episodes import marks
from afterwit.learning.episodes.rows import EpisodeRow
from afterwit.learning.guidance.changes import Changes, Patch
from afterwit.learning.guidance.kind import Asked, Choice, Guidance, Item
from afterwit.learning.guidance.lessons.provenance import Provenance
from afterwit.learning.guidance.likeness import Likeness
from afterwit.learning.service import Service, owned
from afterwit.store.ids import digest
from afterwit.store.index.entries import Entry
from afterwit.store.index.search import Where
from afterwit.store.rows import matching, moment
from afterwit.store.tables.learning import facts
from afterwit.text.tokens import clip, counted, normalise

COLLECTION = "facts"
FactStatus = Literal["active", "proposed", "archived"]
_USE_PRECISION_SECONDS = 3600
# By whether it was proposed, and whether it becomes active.
_VERBS = {
    (True, True): "approve",
    (True, False): "reject",
    (False, True): "restore",
    (False, False): "archive",
}


@dataclass(frozen=True)
class Fact:
    """A piece of reference knowledge, recalled for similar tasks."""

    id: str
    text: str
    source: str | None
    scope: str | None
    status: FactStatus
    episode_id: str | None
    """The episode that a model took it from."""
    created_at: datetime
    last_used_at: datetime | None


class _Row(NamedTuple):
    space: str
    id: str
    created_at: float
    scope: str | None
    status: FactStatus
    text: str
    text_key: str
    source: str | None
    episode_id: str | None
    last_used_at: float | None


class Facts(Service, Guidance):
    name, heading = "facts", marks.FACTS
    _provenance: Provenance
    _embedding: Embedding
    _changes: Changes
    _likeness: Likeness
    _rows = owned(facts, _Row, "fact")

    def add(
        self,
        text: str,
        *,
        scope: str | None = None,
        source: str | None = None,
        episode_id: str | None = None,
        proposed: bool = False,
    ) -> Fact:
        """With `episode_id`, the fact is a model's, and is logged as a change."""
        text = _checked(text)
        scope = inputs.optional_name(scope, "scope")
        source = source and inputs.text(source, "source", inputs.MAX_NOTE_CHARACTERS)
        key, query = _key(text, scope), self._embedding.query(text)
        status = "proposed" if proposed else "active"
        with self._db.write(self._name):
            if known := self._rows.ids(facts.c.text_key == key):
                return self.get(known[0]) if episode_id else self.set_status(known[0], "active")
            shared = {"scope": scope, "episode_id": episode_id}
            fact_id = self._rows.add(
                text=text, text_key=key, status=status, source=source, **shared
            )
            entry = Entry(
                COLLECTION,
                fact_id,
                text,
                scope=scope,
                section=status,
                episode_id=episode_id,
                vector=packed(query),
                embedder=query.embedder,
            )
            self._index.put([entry])
            if episode_id:
                step = Patch(subject="fact", ids=[fact_id], before=None, after={"status": status})
                reason = f"Noted from the episode {episode_id}."
                action = "propose fact" if proposed else "add fact"
                self._changes.log(
                    action, clip(text, 200), [step], author="model", reason=reason, scope=scope
                )
            return self.get(fact_id)

    def get(self, fact_id: str) -> Fact:
        return _fact(self._rows.get(fact_id))

    def many(self, ids: Sequence[str]) -> list[Fact]:
        return [_fact(row) for row in self._rows.many(ids)]

    def newest(
        self,
        *,
        scope: str | None = None,
        status: str | None = None,
        limit: int | None = None,
        offset: int = 0,
    ) -> list[Fact]:
        conditions = matching(facts, scope=scope, status=status)
        return [_fact(row) for row in self._rows.newest(*conditions, limit=limit, offset=offset)]

    def search(self, text: str, *, scopes: tuple[str | None, ...] | None, limit: int) -> list[Fact]:
        """Active facts, the most similar first. `scopes=None` searches them all."""
        query = self._embedding.query(inputs.text(text, "query"))
        where = Where(scopes=scopes, sections=("active",))
        return self.many([hit.item for hit in self._index.search(COLLECTION, query, where, limit)])

    def choose(self, asked: Asked, choice: Choice) -> list[Item]:
        if not (most := self._settings.max_facts):
            return []
        floor = self._settings.min_similarity
        where = Where(scopes=(None, asked.scope), sections=("active",))
        hits = self._index.search(COLLECTION, asked.query, where, 2 * most, asked.state)
        found = self.many([hit.item for hit in hits if hit.similarity >= floor])
        relevant = self._likeness.relevant_facts(asked, COLLECTION, {f.id: f.text for f in found})
        found = [fact for fact in found if fact.id in relevant]
        items = (
            Item(f.id, f.text, f.text, f, [f.episode_id] if f.episode_id else []) for f in found
        )
        return choice.take(items, most)

    def forget(self, episode_ids: Sequence[str], rows: Sequence[EpisodeRow]) -> list[str]:
        noted = self._rows.many(self._provenance.written_after_reading(episode_ids))
        self.erase(ids := list({*self.derived_from(episode_ids), *(row.id for row in noted)}))
        return ids

    def shown(self, items: Sequence[Item]) -> None:
        now = time.time()
        for fact in (item.record for item in items):
            if (
                not fact.last_used_at
                or now - fact.last_used_at.timestamp() > _USE_PRECISION_SECONDS
            ):
                self._rows.update(fact.id, last_used_at=now)

    def set_status(self, fact_id: str, status: str) -> Fact:
        status = inputs.one_of(status, ("active", "proposed", "archived"), "fact's status")
        with self._db.write(self._name):
            row = self._rows.get(fact_id)
            if row.status != status:
                # A fact that comes back gets its full time again.
                used_at = time.time() if status == "active" else row.last_used_at
                self._rows.update(fact_id, status=status, last_used_at=used_at)
                self._index.relabel(COLLECTION, [fact_id], section=status)
            return self.get(fact_id)

    def edit(self, fact_id: str, status: str, text: str | None = None) -> Fact:
        """A person approves, rejects, archives or restores it, perhaps in other words."""
        with self._db.write(self._name):
            row = self._rows.get(fact_id)
            worded = row.text if text is None else _checked(text)
            if (worded, status) != (row.text, row.status):
                self._reword(row, worded)
                self.set_status(fact_id, status)
                before = {"status": row.status, "text": row.text}
                after = {"status": status, "text": worded}
                step = Patch(subject="fact", ids=[fact_id], before=before, after=after)
                action = f"{_VERBS[row.status == 'proposed', status == 'active']} fact"
                self._changes.log(
                    action, clip(worded, 200), [step], author="person", scope=row.scope
                )
            return self.get(fact_id)

    def has(self, text: str, scope: str | None) -> bool:
        """With any status."""
        return bool(self._rows.having(text_key=_key(_checked(text), scope)))

    def archive_stale(self) -> int:
        """Only what a model noted: a person's fact may be needed once a year."""
        days = self._settings.fact_days
        unused = (
            func.coalesce(facts.c.last_used_at, facts.c.created_at) < time.time() - days * 86_400
        )
        with self._db.write(self._name):
            stale = self._rows.ids(
                unused, facts.c.status == "active", facts.c.episode_id.is_not(None)
            )
            for fact_id in stale:
                self.set_status(fact_id, "archived")
            if stale:
                before, after = {"status": "active"}, {"status": "archived"}
                self._changes.log(
                    "archive facts",
                    counted(len(stale), "fact"),
                    [Patch(subject="fact", ids=stale, before=before, after=after)],
                    author="reflection",
                    reason=f"Not recalled for {days:g} days.",
                )
        return len(stale)

    def revert(self, step: Patch) -> None:
        for row in self._rows.many(step["ids"]):
            before = step["before"] or {}
            self._reword(row, before.get("text", row.text))
            self.set_status(row.id, before.get("status", "archived"))

    def derived_from(self, episode_ids: Sequence[str]) -> list[str]:
        return self._rows.column("id", episode_id=episode_ids)

    def erase(self, ids: Sequence[str]) -> None:
        self._rows.delete(ids)
        self._index.remove(COLLECTION, ids)

    def _reword(self, row: _Row, text: str) -> None:
        if text == row.text:
            return
        key = _key(text, row.scope)
        if self._rows.ids(facts.c.text_key == key, facts.c.id != row.id):
            raise InputError("Another fact says that already. Nothing was changed.")
        self._rows.update(row.id, text=text, text_key=key)
        entry = Entry(
            COLLECTION, row.id, text, scope=row.scope, section=row.status, episode_id=row.episode_id
        )
        self._index.put([entry])


def _checked(text: str) -> str:
    return inputs.text(text, "fact", inputs.MAX_NOTE_CHARACTERS).strip()


def _key(text: str, scope: str | None) -> str:
    return digest(scope, normalise(text))


def _fact(row: _Row) -> Fact:
    return Fact(
        row.id,
        row.text,
        row.source,
        row.scope,
        row.status,
        row.episode_id,
        moment(row.created_at),
        moment(row.last_used_at) if row.last_used_at else None,
    )
