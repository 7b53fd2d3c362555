"""All spaces share the server's key, so the provider cannot tell whose a stored response is."""

import time
from collections import OrderedDict
from collections.abc import Callable, Iterable, Sequence
from functools import partial

from sqlalchemy import bindparam

from afterwit import forks
from afterwit.errors import NotFoundError
from afterwit.store.among import among
from afterwit.store.database import Database
from afterwit.store.ids import digest
from afterwit.store.tables.proxy import provider_ids
from afterwit.text.redaction import redact
from afterwit.text.tokens import clip

_OWNERS = provider_ids.select().where(among(provider_ids.c.key, bindparam("keys")))
_REMEMBERED = 50_000


class NotOwnedError(NotFoundError):
    def __init__(self, named: str) -> None:
        super().__init__(
            f"{clip(redact(named), 80)!r} was not made through this proxy with this space's "
            "tokens, so it cannot be used here."
        )


class Owners:
    """It remembers the latest ids, so that a conversation can go on while the store is down."""

    def __init__(self, db: Database) -> None:
        self._db = db
        self._latest: OrderedDict[str, str | None] = OrderedDict()
        """The space by an id's digest. None for an id that has no owner."""
        self._lock = forks.Lock()

    def claim(self, space: str, ids: Iterable[str]) -> Callable[[], None]:
        """For ids that the provider has just given to this space. Returns what stores that."""
        keys = {digest(one) for one in ids}
        self._remember(dict.fromkeys(keys, space))
        rows = [{"space": space, "created_at": time.time(), "key": key} for key in keys]
        return partial(self._db.upsert, provider_ids, rows)

    def check(self, space: str, own: Sequence[str], not_foreign: Sequence[str]) -> None:
        """Raises unless the first are this space's, and the others are no other space's."""
        named = {digest(one): one for one in (*own, *not_foreign)}
        owners = {key: self._latest.get(key) for key in named}
        if unsure := [key for key, owner in owners.items() if owner != space]:
            for row in self._db.rows(_OWNERS, {"keys": unsure}):
                owners[row.key] = space if owners[row.key] == space else row.space
        self._remember(owners)
        for key, one in named.items():
            if owners[key] != space and (owners[key] or one in own):
                raise NotOwnedError(one)

    def knows(self, space: str, own: Sequence[str], not_foreign: Sequence[str]) -> bool:
        """Whether `check` would pass by what is remembered alone."""
        return all(self._latest.get(digest(one)) == space for one in own) and all(
            self._latest.get(digest(one), "") in (space, None) for one in not_foreign
        )

    def _remember(self, owners: dict[str, str | None]) -> None:
        with self._lock:
            for key, owner in owners.items():
                self._latest[key] = self._latest.pop(key, None) if owner is None else owner
            while len(self._latest) > _REMEMBERED:
                self._latest.popitem(last=False)
