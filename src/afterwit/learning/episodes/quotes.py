"""What each stretch of episodes recalled, so that erasing an item need not read every episode.

An index with a row for each quote would cost every `recall` a dozen writes."""

from collections.abc import Callable, Iterable, Sequence
from zlib import crc32

import numpy as np
from numpy.typing import NDArray

from afterwit.learning.service import Service, owned_rows
from afterwit.store.tables.quotes import quote_lists

Stretch = tuple[str, str]
"""The ids of its first episode and its last."""

_CHECKSUM = "<u4"


class QuoteLists(Service):
    _rows = owned_rows(quote_lists, "list of quotes")

    def add(self, stretch: Stretch, item_ids: Iterable[str]) -> None:
        checksums = _checksums(item_ids).tobytes()
        self._rows.add(first_id=stretch[0], last_id=stretch[1], checksums=checksums)

    def stretches_with(self, item_ids: Sequence[str]) -> list[Stretch]:
        """Every stretch that recalled one of them, and rarely one that did not."""
        rows = self._db.rows(self._rows.select(*quote_lists.c["first_id", "last_id", "checksums"]))
        lists = [np.frombuffer(row.checksums, _CHECKSUM) for row in rows]
        if not lists:
            return []
        hits = np.flatnonzero(np.isin(np.concatenate(lists), _checksums(item_ids)))
        places = np.searchsorted(np.cumsum([len(one) for one in lists]), hits, side="right")
        return [(rows[at].first_id, rows[at].last_id) for at in np.unique(places)]

    def drop_where(self, is_empty: Callable[[Stretch], bool]) -> None:
        with self._db.write(self._name):
            rows = self._db.rows(self._rows.select(*quote_lists.c["id", "first_id", "last_id"]))
            self._rows.delete([row.id for row in rows if is_empty((row.first_id, row.last_id))])


def _checksums(item_ids: Iterable[str]) -> NDArray[np.uint32]:
    return np.array(sorted({crc32(ascii(item).encode()) for item in item_ids}), _CHECKSUM)
