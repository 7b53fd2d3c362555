"""Searches inside PostgreSQL: BM25 over its full-text index, and vectors with pgvector.

Where the filters leave few entries, all of them are measured, so a small space is searched
exactly however large the table is. Only a large selection goes through the GIN and HNSW indexes.
"""

import math
import time
from collections.abc import Sequence
from typing import Any

import numpy as np

from afterwit.store.database import AnyRow, Database
from afterwit.store.index import keywords
from afterwit.store.index.postgres_schema import WIDTHS, tag_of, width_of
from afterwit.store.index.search import Candidate, Query, Searcher, State, Where

EXACT_ENTRIES = 2000
_KEYWORD_MATCHES = 150
_COMBINED_TERMS = 8
_CHEAP_COUNT = 500
_REMEMBER_SECONDS = 300.0
_MAX_REMEMBERED = 50_000

_IN_COLLECTION = "space = %(space)s AND collection = %(collection)s"
_BM25 = f"""(
    SELECT coalesce(sum(
        (%(weights)s::float8[])[array_position(%(words)s::text[], lexeme)]
        * cardinality(positions)
        / (cardinality(positions) + length * %(slope)s + {keywords.K1 * (1 - keywords.B)}::float8)
    ), 0) * {keywords.K1 + 1}::float8
    FROM unnest(ts_filter(setweight(words, 'A', %(words)s::text[]), '{{a}}'))
)"""
_COSINE = "CASE WHEN vector_dims(embedding) = %(width)s THEN -(embedding <#> %(vector)s) END"
_FOUND = f"SELECT item, part, length, {_BM25} AS bm25, {_COSINE} AS cosine"
# The planner's statistics cannot know how large one space is, so it is not left to choose.
_ONLY_INDEXES = (
    "SET LOCAL enable_seqscan = off; SET LOCAL enable_sort = off; "
    "SET LOCAL hnsw.ef_search = 100; "
    "SET LOCAL hnsw.iterative_scan = relaxed_order"
)


class PostgresSearcher(Searcher):
    def __init__(self, db: Database) -> None:
        self._db = db
        self._counts: dict[tuple[str, str], _Counts] = {}

    def candidates(
        self, space: str, state: State, collection: str, query: Query, where: Where, limit: int
    ) -> list[Candidate]:
        with self._db.read():
            search = _Search(self._db, space, collection, where, limit)
            if not (size := search.size()):
                return []
            search.weigh(query.terms, self._counts_of(space, collection, state))
            search.aim(query)
            rows = search.exactly() if size <= EXACT_ENTRIES else search.by_indexes()
        rows = list({(row.item, row.part): row for row in rows}.values())
        bm25 = np.array([row.bm25 for row in rows], np.float32)
        lengths = np.array([row.length for row in rows], np.float32)
        scaled = keywords.overlap(bm25, lengths, search.query_weight, len(set(query.terms)))
        return [
            Candidate(row.item, row.cosine, row.bm25, overlap)
            for row, overlap in zip(rows, scaled.tolist(), strict=True)
        ]

    def release(self, space: str, collection: str | None = None) -> None:
        for key in list(self._counts):
            if key[0] == space and collection in (None, key[1]):
                self._counts.pop(key, None)

    def _counts_of(self, space: str, collection: str, state: State) -> "_Counts":
        counts = self._counts.get((space, collection))
        if counts is None or counts.epoch != state.epoch or counts.until < time.monotonic():
            if sum(1 + len(one.of_terms) for one in list(self._counts.values())) > _MAX_REMEMBERED:
                self._counts.clear()
            counts = self._counts[space, collection] = _Counts(state.epoch)
        return counts


class _Counts:
    """A collection's large counts, which are slow to take and slow to change."""

    def __init__(self, epoch: str) -> None:
        self.epoch, self.until = epoch, time.monotonic() + _REMEMBER_SECONDS
        self.entries_and_length: tuple[int, float] | None = None
        self.of_terms: dict[str, int] = {}


class _Search:
    def __init__(self, db: Database, space: str, collection: str, where: Where, limit: int) -> None:
        self.query_weight = 0.0
        self._db, self._tag, self._limit = db, tag_of(space, collection), limit
        self._values: dict[str, Any] = {"space": space, "collection": collection, "limit": limit}
        self._allowed = _IN_COLLECTION
        labels = {"kind": where.kinds, "scope": where.scopes, "section": where.sections}
        for column, values in labels.items():
            if values is not None:
                self._allowed += f" AND {column} = ANY(%({column})s::text[])"
                self._values[column] = [value or "" for value in values]
        self._weights: dict[str, float] = {}
        self._entries = 0

    def size(self) -> int:
        """The number of entries that the filters allow, counted only as far as it matters."""
        # In this order, or the planner may read the whole table, hoping to fill the limit early.
        some = (
            f"SELECT FROM index_search WHERE {self._allowed} "
            f"ORDER BY kind, scope, section LIMIT {EXACT_ENTRIES + 1}"
        )
        return int(self._rows(f"SELECT count(*) FROM ({some}) allowed")[0][0])

    def weigh(self, terms: Sequence[str], counts: _Counts) -> None:
        self._entries, length = self._entries_and_length(counts)
        frequencies = keywords.asked_for(terms, lambda some: self._frequencies(some, counts))
        weights = {
            term: keywords.term_weight(term, frequency, self._entries)
            for term, frequency in frequencies.items()
        }
        self.query_weight = sum(sorted(weights.values())[-keywords.MAX_QUERY_TERMS :])
        present = sorted(filter(frequencies.get, weights), key=lambda term: -weights[term])
        self._weights = {
            self._tag + term: weights[term] for term in present[: keywords.MAX_QUERY_TERMS]
        }
        self._values |= {
            "words": list(self._weights),
            "weights": list(self._weights.values()),
            "slope": keywords.K1 * keywords.B / max(length, 1.0),
        }

    def aim(self, query: Query) -> None:
        self._values |= {"vector": None, "width": None}
        if query.vector is not None:
            width = width_of(len(query.vector))
            numbers = [f"{number:.5g}" for number in query.vector.tolist()]
            numbers += ["0"] * (width - len(numbers))
            self._values |= {"vector": f"[{','.join(numbers)}]", "width": width}

    def exactly(self) -> list[AnyRow]:
        return [*self._best_matches(self._allowed, _any_of(self._weights)), *self._nearest()]

    def by_indexes(self) -> list[AnyRow]:
        allowed = f"({self._allowed}) IS TRUE"  # which no index can serve
        # Weights are log odds, so about this many entries reach this weight with given words.
        enough = math.log(max(self._entries / _KEYWORD_MATCHES, 1))
        with self._db.snapshot(), self._db.read() as connection:
            connection.exec_driver_sql(_ONLY_INDEXES)
            matches = self._best_matches(allowed, _reaching(list(self._weights.items()), enough))
            if len(matches) < self._limit:
                matches += self._best_matches(allowed, _any_of(self._weights))
            nearest = self._nearest_by_graph(allowed)
        # The walk gives up where other spaces' entries crowd the query's neighbourhood.
        return matches + (nearest if len(nearest) == self._limit else self._nearest())

    def _best_matches(self, allowed: str, words: str) -> list[AnyRow]:
        if not words:
            return []
        matches = f"SELECT * FROM index_search WHERE {allowed} AND words @@ %(match)s::tsquery"
        return self._rows(
            f"{_FOUND} FROM ({matches} LIMIT {EXACT_ENTRIES}) matches "
            "ORDER BY bm25 DESC LIMIT %(limit)s",
            match=words,
        )

    def _nearest(self) -> list[AnyRow]:
        return self._nearest_by("embedding", self._allowed) if self._values["width"] else []

    def _nearest_by_graph(self, allowed: str) -> list[AnyRow]:
        width = self._values["width"]
        return self._nearest_by(f"embedding::halfvec({width})", allowed) if width in WIDTHS else []

    def _nearest_by(self, vectors: str, allowed: str) -> list[AnyRow]:
        return self._rows(
            f"{_FOUND} FROM (SELECT * FROM index_search "
            f"WHERE {allowed} AND vector_dims(embedding) = {self._values['width']} "
            f"ORDER BY {vectors} <#> %(vector)s LIMIT %(limit)s) nearest"
        )

    def _entries_and_length(self, counts: _Counts) -> tuple[int, float]:
        if remembered := counts.entries_and_length:
            return remembered
        entries, length = self._rows(
            "SELECT count(*), coalesce(avg(length), 0)::float8 "
            f"FROM index_search WHERE {_IN_COLLECTION}"
        )[0]
        if entries > EXACT_ENTRIES:
            counts.entries_and_length = entries, length
        return entries, length

    def _frequencies(self, terms: list[str], counts: _Counts) -> dict[str, int]:
        known = counts.of_terms if counts.entries_and_length else {}
        frequencies = {term: known.get(term, 0) for term in terms}
        unknown = [term for term, frequency in frequencies.items() if not frequency]
        rows = self._rows(
            f"SELECT (SELECT count(*) FROM index_search WHERE ({_IN_COLLECTION}) IS TRUE "
            "AND words @@ word::tsquery) FROM unnest(%(asked)s::text[]) word",
            asked=[_quoted(self._tag + term) for term in unknown],
        )
        for term, (frequency,) in zip(unknown, rows, strict=True):
            frequencies[term] = frequency
            if frequency > _CHEAP_COUNT:
                known[term] = frequency
        return frequencies

    def _rows(self, statement: str, **values: Any) -> list[AnyRow]:
        with self._db.read() as connection:
            return list(connection.exec_driver_sql(statement, self._values | values))


def _quoted(word: str) -> str:
    return "'" + word.replace("\\", "").replace("'", "''") + "'"


def _any_of(words: dict[str, float]) -> str:
    return " | ".join(map(_quoted, words))


def _reaching(words: list[tuple[str, float]], enough: float) -> str:
    """A query for entries whose words weigh `enough` together. The heaviest words come first."""
    ways = []
    for place, (word, weight) in enumerate(words):
        if weight >= enough:
            ways.append(_quoted(word))
        elif rest := _reaching(words[place + 1 : _COMBINED_TERMS], enough - weight):
            ways.append(f"{_quoted(word)} & ({rest})")
    return " | ".join(ways)
