"""The ways in and out. These are the only routes of the API that need no sign-in."""

from typing import Annotated

from fastapi import APIRouter, Request, Response
from pydantic import BaseModel, Field

from afterwit import __version__
from afterwit.accounts.people import Account
from afterwit.server.access import (
    COOKIE,
    SessionCookie,
    accounts_of,
    address_of,
    identify,
    runtime_of,
)

router = APIRouter(prefix="/api/session", tags=["session"], max_body_size=16_384)

Short = Annotated[str, Field(max_length=1000)]


class Session(BaseModel):
    account: Account | None
    demo: bool
    has_owner: bool
    can_register: bool
    version: str


class SignIn(BaseModel):
    name: Short
    password: Short


class Registration(SignIn):
    invite_code: Short


class SetUp(SignIn):
    secret: Short


class Reset(BaseModel):
    secret: Short
    password: Short


@router.get("")
def read_session(request: Request) -> Session:
    """Who is signed in, and which ways in are open."""
    caller, settings = identify(request), runtime_of(request).settings
    return Session(
        account=caller.account if caller else None,
        demo=settings.demo_mode,
        has_owner=accounts_of(request).people.owner() is not None,
        can_register=settings.invite_code is not None,
        version=__version__,
    )


@router.post("")
def sign_in(body: SignIn, request: Request, response: Response) -> Account:
    account = accounts_of(request).sign_in(body.name, body.password, address_of(request))
    return open_session(account, request, response)


@router.delete("", status_code=204)
def sign_out(session: SessionCookie, request: Request, response: Response) -> None:
    if session:
        accounts_of(request).passes.revoke(session)
    response.delete_cookie(COOKIE, httponly=True)


@router.post("/setup", status_code=201)
def create_the_owner(body: SetUp, request: Request, response: Response) -> Account:
    """With the secret of the link that the server printed."""
    service, address = accounts_of(request), address_of(request)
    account = service.set_up(body.secret, body.name, body.password, address)
    return open_session(account, request, response)


@router.post("/register", status_code=201)
def register(body: Registration, request: Request, response: Response) -> Account:
    service, address = accounts_of(request), address_of(request)
    account = service.register(body.invite_code, body.name, body.password, address)
    return open_session(account, request, response)


@router.post("/reset")
def reset_password(body: Reset, request: Request, response: Response) -> Account:
    """With the secret of a reset link."""
    account = accounts_of(request).reset(body.secret, body.password, address_of(request))
    return open_session(account, request, response)


@router.post("/guest", status_code=201)
def enter_as_guest(request: Request, response: Response) -> Account:
    """In a demo: a throw-away space, with the rules and memories that the server loads."""
    account = accounts_of(request).admit_guest(address_of(request))
    return open_session(account, request, response)


def open_session(account: Account, request: Request, response: Response) -> Account:
    service, settings = accounts_of(request), runtime_of(request).settings
    by_https = request.url.scheme == "https" or request.headers.get("origin", "").startswith(
        "https"
    )
    if earlier := request.cookies.get(COOKIE):
        service.passes.revoke(earlier)
    response.set_cookie(
        COOKIE,
        service.open_session(account),
        max_age=service.session_seconds(account),
        httponly=True,
        samesite="lax",
        secure=by_https if settings.cookie_secure is None else settings.cookie_secure,
    )
    return account
