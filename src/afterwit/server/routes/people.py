"""What the owner may know and do about the accounts. None of it shows what a space holds."""

from fastapi import APIRouter, Request
from pydantic import BaseModel

from afterwit.accounts.allowance import tokens_used
from afterwit.accounts.errors import ForbiddenError
from afterwit.accounts.people import Account
from afterwit.server.access import Owner, accounts_of, runtime_of
from afterwit.server.routes.common import Body

router = APIRouter(prefix="/api/people", tags=["owner"])


class Person(BaseModel):
    account: Account
    tokens_today: int
    tokens_in_30_days: int


class Cap(Body):
    daily_tokens: int | None


class ResetLink(BaseModel):
    path: str


@router.get("")
def list_people(_: Owner, request: Request) -> list[Person]:
    """Every account but the guests, with its use of model tokens."""
    people = []
    for account in accounts_of(request).people.registered():
        space = runtime_of(request).space(account.space)
        today, month = tokens_used(space), tokens_used(space, 30)
        people.append(Person(account=account, tokens_today=today, tokens_in_30_days=month))
    return people


@router.patch("/{account_id}")
def cap_tokens(_: Owner, account_id: str, body: Cap, request: Request) -> Account:
    """The model tokens that the account may use in a day (UTC). Null lifts the cap."""
    people = accounts_of(request).people
    people.cap(people.get(account_id), body.daily_tokens)
    return people.get(account_id)


@router.post("/{account_id}/reset", status_code=201)
def make_reset_link(owner: Owner, account_id: str, request: Request) -> ResetLink:
    """It works once, for a day."""
    secret = accounts_of(request).reset_secret(_other(owner, account_id, request))
    return ResetLink(path=f"/#/reset/{secret}")


@router.delete("/{account_id}", status_code=204)
def delete_person(owner: Owner, account_id: str, request: Request) -> None:
    """With their space."""
    accounts_of(request).delete(_other(owner, account_id, request))


def _other(owner: Account, account_id: str, request: Request) -> Account:
    if account_id == owner.id:
        raise ForbiddenError("For your own account, use Settings: it asks for your password.")
    return accounts_of(request).people.get(account_id)
