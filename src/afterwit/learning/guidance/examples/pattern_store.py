"""The table of patterns. `patterns` finds them."""

from collections.abc import Sequence
from typing import NamedTuple

from afterwit.learning.service import Service, owned
from afterwit.store.rows import matching
from afterwit.store.tables.learning import patterns


class PatternRow(NamedTuple):
    space: str
    id: str
    created_at: float
    kind: str
    scope: str | None
    description: str
    size: int
    representatives: list[str]


class PatternStore(Service):
    _rows = owned(patterns, PatternRow, "pattern")

    def largest_first(self, kind: str | None) -> list[PatternRow]:
        return sorted(self._rows.newest(*matching(patterns, kind=kind)), key=lambda row: -row.size)

    def add(
        self, kind: str, scope: str | None, description: str, size: int, shown: Sequence[str]
    ) -> None:
        self._rows.add(
            kind=kind, scope=scope, description=description, size=size, representatives=list(shown)
        )

    def erase_kind(self, kind: str) -> None:
        self._rows.delete_having(kind=kind)

    def erase_about(self, example_ids: Sequence[str]) -> None:
        self._rows.delete(self._rows.mentioning("representatives", example_ids))
