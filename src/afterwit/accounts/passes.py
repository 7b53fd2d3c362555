"""Browser sessions and one-time links: random strings, of which the store keeps a keyed digest."""

import hmac
import secrets
import time
from functools import cached_property
from typing import Literal

from pydantic import SecretStr
from sqlalchemy import bindparam, select

from afterwit.accounts.errors import ForbiddenError
from afterwit.accounts.people import Account, account_from
from afterwit.store.database import Database
from afterwit.store.tables.accounts import accounts, passes, server_secrets

Purpose = Literal["session", "setup", "reset"]

_IS_VALID = (
    passes.c.digest == bindparam("given"),
    passes.c.purpose == bindparam("wanted"),
    passes.c.expires_at > bindparam("now"),
)
_HOLDER = select(accounts).join(passes).where(*_IS_VALID)


class Passes:
    def __init__(self, db: Database, secret_key: SecretStr | None) -> None:
        self._db, self._given_key = db, secret_key

    def issue(self, purpose: Purpose, account: Account | None, seconds: float) -> str:
        secret = secrets.token_urlsafe(32)
        row = {
            "digest": self._digest(secret),
            "purpose": purpose,
            "account_id": account and account.id,
            "expires_at": time.time() + seconds,
        }
        self._db.execute(passes.insert(), row)
        return secret

    def signed_in(self, session: str) -> Account | None:
        row = self._db.first(_HOLDER, self._wanted("session", session))
        return None if row is None else account_from(row)

    def redeem(self, purpose: Purpose, secret: str) -> str:
        """Uses a link up, with the caller's transaction. Returns its account's id, if any."""
        used = passes.delete().where(*_IS_VALID).returning(passes.c.account_id)
        with self._db.write():
            if not (rows := self._db.rows(used, self._wanted(purpose, secret))):
                raise ForbiddenError("This link has expired or was used. Ask for a new one.")
        return rows[0].account_id or ""

    def revoke(self, secret: str) -> None:
        self._db.execute(passes.delete().where(passes.c.digest == self._digest(secret)))

    def revoke_all(self, account: Account | None, purpose: Purpose | None = None) -> None:
        held = passes.delete().where(passes.c.account_id == (account and account.id))
        self._db.execute(held.where(passes.c.purpose == purpose) if purpose else held)

    def sweep(self) -> None:
        self._db.execute(passes.delete().where(passes.c.expires_at <= time.time()))

    def _wanted(self, purpose: Purpose, secret: str) -> dict[str, object]:
        return {"given": self._digest(secret), "wanted": purpose, "now": time.time()}

    def _digest(self, secret: str) -> str:
        return hmac.digest(self._key, secret.encode(errors="replace"), "sha256").hex()

    @cached_property
    def _key(self) -> bytes:
        if self._given_key:
            return self._given_key.get_secret_value().encode()
        row = {"name": "passes", "value": secrets.token_hex(32)}
        kept = select(server_secrets.c.value).where(server_secrets.c.name == row["name"])
        with self._db.write():
            self._db.execute(self._db.insert(server_secrets).on_conflict_do_nothing(), row)
            self._db.after_rollback(lambda: self.__dict__.pop("_key", None))
            return str(self._db.scalar(kept)).encode()
