"""Counts attempts in windows of time, in the store, so that every server sees the same count."""

import time

from sqlalchemy import bindparam, case

from afterwit.accounts.errors import RateLimitError
from afterwit.store.database import Database
from afterwit.store.ids import digest
from afterwit.store.tables.accounts import rate_counts


class Throttle:
    def __init__(self, db: Database) -> None:
        self._db = db
        insert = db.insert(rate_counts)
        over = rate_counts.c.until <= bindparam("now")
        self._count = insert.on_conflict_do_update(
            index_elements=[rate_counts.c.key],
            set_={
                "attempts": case((over, 1), else_=rate_counts.c.attempts + 1),
                "until": case((over, insert.excluded.until), else_=rate_counts.c.until),
            },
        ).returning(rate_counts.c.attempts, rate_counts.c.until)

    def admit(self, *key: str, limit: int, seconds: float) -> None:
        """Counts before the attempt is made, so that attempts made at once cannot slip by."""
        now = time.time()
        row = {"key": digest(*key), "attempts": 1, "until": now + seconds, "now": now}
        with self._db.write(durable=False):
            attempts, until = self._db.rows(self._count, row)[0]
        if attempts > limit:
            raise RateLimitError(until - now)

    def take_back(self, *key: str) -> None:
        """For a limit on failures: this attempt was none."""
        counted = rate_counts.update().where(rate_counts.c.key == digest(*key))
        self._db.execute(counted.values(attempts=rate_counts.c.attempts - 1))

    def sweep(self) -> None:
        self._db.execute(rate_counts.delete().where(rate_counts.c.until <= time.time()))
