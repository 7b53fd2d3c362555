"""The accounts themselves. Each has one space."""

import re
import time
from dataclasses import dataclass
from datetime import datetime
from typing import Literal

from sqlalchemy import ColumnElement, func, select

from afterwit.errors import InputError, NotFoundError
from afterwit.store.database import AnyRow, Database
from afterwit.store.ids import new_id
from afterwit.store.rows import moment
from afterwit.store.tables.accounts import accounts
from afterwit.text.tokens import clip, normalise, one_line

Role = Literal["owner", "member", "guest"]

OWNER_SPACE = "default"
MAX_DAILY_TOKENS = 10**12
LOCK = "afterwit:accounts"
"""Writers of accounts take turns under this name."""
_NAME = re.compile(r"\w[\w.@+ -]{0,63}")


@dataclass(frozen=True)
class Account:
    id: str
    name: str
    role: Role
    space: str
    daily_tokens: int | None
    created_at: datetime


def account_from(row: AnyRow) -> Account:
    created = moment(row.created_at)
    return Account(row.id, row.name, row.role, row.space_name, row.daily_tokens, created)


class People:
    def __init__(self, db: Database) -> None:
        self._db = db

    def add(
        self, name: str, role: Role, password_hash: str | None, daily_tokens: int | None = None
    ) -> Account:
        if not _NAME.fullmatch(name := one_line(name)):
            raise InputError("A name has 1 to 64 letters, digits, spaces or any of . @ + - _")
        account_id = new_id()
        row = {
            "id": account_id,
            "created_at": time.time(),
            "name": name,
            "folded_name": normalise(name),
            "role": role,
            "space_name": OWNER_SPACE if role == "owner" else f"{role}-{account_id}",
            "password_hash": password_hash,
            "daily_tokens": daily_tokens,
        }
        with self._db.write(LOCK):
            if role == "owner" and self.owner():
                raise InputError("This server has an owner already. Sign in.")
            if self.find(name):
                raise InputError("That name is taken. Choose another.")
            self._db.execute(accounts.insert(), row)
            return self.get(account_id)

    def get(self, account_id: str) -> Account:
        found = account_id.isprintable() and self._one(accounts.c.id == account_id)
        if not found:
            raise NotFoundError("There is no such account.")
        return found

    def find(self, name: str) -> Account | None:
        folded = normalise(name)
        return self._one(accounts.c.folded_name == folded) if folded.isprintable() else None

    def named(self, name: str) -> Account:
        if (account := self.find(name)) is None:
            raise NotFoundError(f"There is no account {clip(name, 64)!r}.")
        return account

    def owner(self) -> Account | None:
        return self._one(accounts.c.role == "owner")

    def registered(self) -> list[Account]:
        """The owner first."""
        return self._all(accounts.c.role != "guest")

    def guests_from_before(self, seconds: float) -> list[Account]:
        return self._all(accounts.c.role == "guest", accounts.c.created_at <= seconds)

    def count_guests(self) -> int:
        return int(self._db.scalar(select(func.count()).where(accounts.c.role == "guest")))

    def password_hash(self, account: Account) -> str | None:
        wanted = select(accounts.c.password_hash).where(accounts.c.id == account.id)
        stored: str | None = self._db.scalar(wanted)
        return stored

    def set_password_hash(self, account: Account, password_hash: str) -> None:
        self._set(account, password_hash=password_hash)

    def cap(self, account: Account, daily_tokens: int | None) -> None:
        if daily_tokens is not None and not 0 <= daily_tokens <= MAX_DAILY_TOKENS:
            raise InputError(f"A daily limit is from 0 to {MAX_DAILY_TOKENS:,} tokens.")
        self._set(account, daily_tokens=daily_tokens)

    def remove(self, account: Account) -> None:
        self._db.execute(accounts.delete().where(accounts.c.id == account.id))

    def _set(self, account: Account, **values: object) -> None:
        self._db.execute(accounts.update().where(accounts.c.id == account.id).values(values))

    def _one(self, condition: ColumnElement[bool]) -> Account | None:
        return next(iter(self._all(condition)), None)

    def _all(self, *conditions: ColumnElement[bool]) -> list[Account]:
        order = accounts.c.role != "owner", accounts.c.id
        rows = self._db.rows(accounts.select().where(*conditions).order_by(*order))
        return [account_from(row) for row in rows]
