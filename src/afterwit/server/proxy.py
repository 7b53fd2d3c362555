"""The routes of the three wires, those that are only passed on, and feedback on any reply."""

import asyncio
from collections.abc import AsyncIterator, Sequence
from contextlib import aclosing, asynccontextmanager, suppress
from functools import partial
from typing import Annotated, Any
from urllib.parse import quote, unquote

from fastapi import APIRouter, Depends, FastAPI, Request, Response
from fastapi.responses import JSONResponse
from pydantic import AliasChoices, BaseModel, ConfigDict, Field

from afterwit.errors import NotFoundError, StoreError
from afterwit.learning.interface.records import DEFAULT_KIND, Source
from afterwit.learning.runtime import Space
from afterwit.models.endpoint import items
from afterwit.proxy.feedback import ReplyFeedback
from afterwit.proxy.labels import Labels
from afterwit.proxy.ownership import NotOwnedError, Owners
from afterwit.proxy.wires.chat import ChatWire
from afterwit.proxy.wires.messages import MessagesWire
from afterwit.proxy.wires.responses import ResponsesWire
from afterwit.proxy.wires.wire import Body, Wire, object_in, text_in
from afterwit.server.access import ProxySpace, SpendingSpace, TokenSpace, admission_of
from afterwit.server.errors import failure
from afterwit.server.proxy_bodies import MAX_REQUEST_BYTES, body_of
from afterwit.server.proxy_exchange import Exchange
from afterwit.server.proxy_upstream import Call, Connection, Upstream
from afterwit.threads import in_thread

CHAT, RESPONSES, MESSAGES = ChatWire(), ResponsesWire(), MessagesWire()

_LEARNERS = 8
"""More threads only slow each other, until the store looks as if it were down."""
_LABEL_HEADERS = [f"x-afterwit-{name}" for name in ("kind", "scope", "conversation", "metadata")]
_CLAUDE_CODE_HEADERS = ("x-claude-code-session-id", "x-claude-code-agent-id")
# The body and the labels are read by hand, which takes less time than FastAPI's way.
_JSON = {"requestBody": {"content": {"application/json": {"schema": {"type": "object"}}}}}
_PARAMETERS = [
    {"name": name, "in": "header", "required": False, "schema": {"type": "string"}}
    for name in _LABEL_HEADERS
]
_WITH_BODY: dict[str, Any] = {"max_body_size": MAX_REQUEST_BYTES, "openapi_extra": _JSON}
_LABELLED: dict[str, Any] = _WITH_BODY | {"openapi_extra": _JSON | {"parameters": _PARAMETERS}}


@asynccontextmanager
async def _lifespan(app: FastAPI) -> AsyncIterator[None]:
    app.state.owners = Owners(app.state.runtime.db)
    app.state.learners = asyncio.Semaphore(_LEARNERS)
    async with aclosing(Upstream(app.state.runtime)) as app.state.upstream:
        yield


router = APIRouter(prefix="/v1", tags=["proxy"], lifespan=_lifespan)


async def _connection(request: Request) -> Connection:
    upstream: Upstream = request.app.state.upstream
    return await upstream.connection()


def _labels(request: Request) -> Labels:
    # Some clients send UTF-8 as it is; those that refuse to can percent-encode it.
    kind, scope, conversation, metadata = (
        unquote(request.headers.get(name, "").encode("latin-1"), errors="surrogateescape")
        for name in _LABEL_HEADERS
    )
    is_labelled = "x-afterwit-scope" in request.headers
    session = filter(None, map(request.headers.get, _CLAUDE_CODE_HEADERS))
    conversation = conversation or "/".join(session)
    return Labels(
        kind or DEFAULT_KIND,
        scope.strip() if is_labelled else None,
        conversation or None,
        metadata or None,
    )


async def _exchange(request: Request, space: Space, wire: Wire, path: str) -> Exchange:
    connection, body = await _connection(request), await _checked_body(request, space, wire)
    # A stored prompt names its own model.
    if "model" in body or "prompt" not in body:
        body = body | {"model": connection.model_id(body.get("model"))}
    return Exchange(request, space, connection, wire, Call.like(request, path, body))


async def _learn(request: Request, space: Space, wire: Wire) -> Response:
    return await (await _exchange(request, space, wire, wire.path)).learn(_labels(request))


async def _fetch(request: Request, space: Space, path: str, response_id: str) -> Response:
    connection, call = await _connection(request), Call.like(request, path)
    return await Exchange(request, space, connection, RESPONSES, call).fetch(response_id)


async def _pass_on(request: Request, path: str, body: Body | None = None) -> Response:
    """What costs no tokens."""
    provider = await _connection(request)
    if body is not None and "model" in body:
        body = body | {"model": provider.model_id(body["model"])}
    return await provider.read(await provider.send(Call.like(request, path, body)))


async def _checked_body(request: Request, space: Space, wire: Wire) -> Body:
    body = await body_of(request)
    await _check_ids(request, space, *wire.named_ids(body))
    return body


async def _check_ids(
    request: Request, space: Space, own: Sequence[str], not_foreign: Sequence[str] = ()
) -> None:
    """Whatever else fails, this is never skipped."""
    owners: Owners = request.app.state.owners
    if not own and not not_foreign:
        return
    admission, check = admission_of(request), partial(owners.check, space.name, own, not_foreign)
    try:
        await admission.outage.attempt(check, admission.patience)
    except StoreError:
        if not owners.knows(space.name, own, not_foreign):
            await in_thread(check)


def _segment(given: str) -> str:
    """A caller's text must not lead to another route of the provider."""
    if {"", ".", ".."} & set(given.split("/")):
        raise NotFoundError("There is nothing of that name.")
    return quote(given, safe="/:")


async def _own_response(request: Request, space: ProxySpace, response_id: str) -> str:
    await _check_ids(request, space, [response_id])
    return f"responses/{_segment(response_id)}"


async def _own_conversation(request: Request, space: ProxySpace, stored_id: str) -> str:
    await _check_ids(request, space, [stored_id])
    return f"conversations/{_segment(stored_id)}"


ResponsePath = Annotated[str, Depends(_own_response)]
ConversationPath = Annotated[str, Depends(_own_conversation)]


@router.post("/chat/completions", **_LABELLED)
async def complete(request: Request, space: SpendingSpace) -> Response:
    """OpenAI's chat completions, with what was learned added. The episode's id comes back in the
    header X-Afterwit-Episode."""
    return await _learn(request, space, CHAT)


@router.post("/responses", **_LABELLED)
async def respond(request: Request, space: SpendingSpace) -> Response:
    """The same for OpenAI's Responses API."""
    return await _learn(request, space, RESPONSES)


@router.post("/messages", **_LABELLED)
async def message(request: Request, space: SpendingSpace) -> Response:
    """The same for Anthropic's Messages API."""
    try:
        return await _learn(request, space, MESSAGES)
    except NotOwnedError as error:
        # With this code the SDK sends its own history again, as a new thread.
        return failure(404, str(error), details={"error_code": "thread_not_found"})


@router.post("/embeddings", **_WITH_BODY)
async def embed(request: Request, space: SpendingSpace) -> Response:
    """Passed on and booked, with no episode."""
    call = Call.like(request, "embeddings", await body_of(request))
    return await Exchange(request, space, await _connection(request), CHAT, call).pass_on()


@router.post("/responses/compact", **_LABELLED)
async def compact(request: Request, space: SpendingSpace) -> Response:
    """Passed on and booked, with no episode. The conversation goes on from its summary."""
    exchange = await _exchange(request, space, RESPONSES, "responses/compact")
    return await exchange.learn(_labels(request), is_aside=True)


@router.post("/responses/input_tokens", **_WITH_BODY)
async def count_input(request: Request, space: ProxySpace) -> Response:
    """The provider's count of the request as you wrote it, without guidance."""
    body = await _checked_body(request, space, RESPONSES)
    return await _pass_on(request, "responses/input_tokens", body)


@router.post("/messages/count_tokens", **_WITH_BODY)
async def count_message(request: Request, space: ProxySpace) -> Response:
    """The provider's count of the request as you wrote it, without guidance."""
    body = await _checked_body(request, space, MESSAGES)
    return await _pass_on(request, "messages/count_tokens", body)


@router.get("/responses/{response_id}")
async def fetch_response(
    request: Request, space: ProxySpace, path: ResponsePath, response_id: str
) -> Response:
    """One of this space's responses. An answer from the background is recorded when it is read."""
    return await _fetch(request, space, path, response_id)


@router.post("/responses/{response_id}/cancel")
async def cancel_response(
    request: Request, space: ProxySpace, path: ResponsePath, response_id: str
) -> Response:
    """Stops one that runs in the background."""
    return await _fetch(request, space, f"{path}/cancel", response_id)


@router.delete("/responses/{response_id}")
async def delete_response(request: Request, path: ResponsePath) -> Response:
    """At the provider. Its episode stays."""
    return await _pass_on(request, path)


@router.get("/responses/{response_id}/input_items")
async def input_items(request: Request, path: ResponsePath) -> Response:
    """As the provider got them, with their guidance."""
    return await _pass_on(request, f"{path}/input_items")


@router.post("/conversations", **_WITH_BODY)
async def create_conversation(request: Request, space: ProxySpace) -> Response:
    """A conversation that the provider stores, for this space alone."""
    body, admission = await _checked_body(request, space, RESPONSES), admission_of(request)
    answer = await _pass_on(request, "conversations", body)
    made = text_in((object_in(bytes(answer.body)) or {}).get("id"))
    if made and answer.status_code < 300:
        with suppress(StoreError):
            claim = request.app.state.owners.claim(space.name, [made])
            await admission.outage.write(claim, admission.patience)
    return answer


@router.get("/conversations/{stored_id}")
@router.post("/conversations/{stored_id}", **_WITH_BODY)
@router.delete("/conversations/{stored_id}")
async def stored_conversation(
    request: Request, space: ProxySpace, path: ConversationPath
) -> Response:
    """At the provider."""
    body = await _checked_body(request, space, RESPONSES) if request.method == "POST" else None
    return await _pass_on(request, path, body)


@router.get("/conversations/{stored_id}/items")
@router.post("/conversations/{stored_id}/items", **_WITH_BODY)
async def conversation_items(
    request: Request, space: ProxySpace, path: ConversationPath
) -> Response:
    """As the provider has them, with their guidance. Adding some opens no episode."""
    return await stored_conversation(request, space, f"{path}/items")


@router.get("/conversations/{stored_id}/items/{item_id}")
@router.delete("/conversations/{stored_id}/items/{item_id}")
async def conversation_item(
    request: Request, space: ProxySpace, path: ConversationPath, item_id: str
) -> Response:
    """At the provider."""
    await _check_ids(request, space, [], [item_id])
    return await _pass_on(request, f"{path}/items/{_segment(item_id)}")


@router.get("/models")
async def models(request: Request, _space: ProxySpace) -> Response:
    """The provider's own list."""
    return await _pass_on(request, "models")


@router.get("/models/{model_id:path}")
async def model(request: Request, _space: ProxySpace, model_id: str) -> Response:
    """The provider's own entry. Where it has only the list, the entry is taken from that."""
    wanted = str((await _connection(request)).model_id(model_id))
    answer = await _pass_on(request, f"models/{_segment(wanted)}")
    if answer.status_code in {404, 405}:
        listed = object_in(bytes((await _pass_on(request, "models")).body)) or {}
        found = (JSONResponse(one) for one in items(listed, "data") if one.get("id") == wanted)
        return next(found, answer)
    return answer


class CompletionFeedback(BaseModel):
    # A misspelt field would be feedback that is acknowledged and lost.
    model_config = ConfigDict(extra="forbid")

    id: str = Field(validation_alias=AliasChoices("id", "episode_id", "completion_id"))
    """Of the episode, or of any reply in it."""
    score: float | None = None
    correction: str | None = None
    comment: str | None = None
    source: Source = "person"


class RecordedFeedback(BaseModel):
    episode_id: str
    score: float | None


@router.post("/feedback")
def feedback(request: Request, space: TokenSpace, given: CompletionFeedback) -> RecordedFeedback:
    """A score from 0 to 1, a correction or a comment. It is on the disk when this answers."""
    said = given.model_dump(exclude={"id"})
    episode = space.wired(ReplyFeedback).give(given.id, _labels(request).scope, **said)
    return RecordedFeedback(episode_id=episode.id, score=episode.score)
