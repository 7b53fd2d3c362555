"""One proxied request from start to end. No failure of learning keeps it from its caller."""

import asyncio
import logging
from collections.abc import AsyncIterator, Awaitable, Callable
from dataclasses import replace
from functools import partial
from typing import TypeVar
from urllib.parse import quote

import httpx2
from anyio import CancelScope
from fastapi import Request, Response
from fastapi.responses import StreamingResponse
from starlette.requests import ClientDisconnect
from starlette.types import Receive, Scope, Send

from afterwit.errors import AfterwitError, InputError, ModelError, StoreError
from afterwit.learning.runtime import Space
from afterwit.proxy import relays
from afterwit.proxy.labels import Labels
from afterwit.proxy.outcomes import Outcome
from afterwit.proxy.wires.wire import Body, Extra, Wire
from afterwit.server.access import admission_of
from afterwit.server.errors import error_response, failure
from afterwit.server.proxy_upstream import BETA_HEADER, Call, Connection, passed_headers
from afterwit.text.tokens import clip, one_line

log = logging.getLogger("afterwit")

Result = TypeVar("Result")

EPISODE_HEADER, WARNING_HEADER = "X-Afterwit-Episode", "X-Afterwit-Warning"
PATIENCE_SECONDS = 4.0
_PRINTABLE = "".join(map(chr, range(32, 127)))
_INVALID = frozenset({400, 413, 422})
_CALLER_LEFT = 499
_FAILED = "Learning failed for this request. The server's log says why."


class Exchange:
    def __init__(
        self, request: Request, space: Space, connection: Connection, wire: Wire, call: Call
    ) -> None:
        self._request, self._connection, self._wire, self._call = request, connection, wire, call
        self._relays, self._outage = space.wired(relays.Relays), admission_of(request).outage
        provider, body = connection.endpoint.provider.name, call.body or {}
        owners = request.app.state.owners
        self._outcome = space.wired.new(Outcome, owners, provider, body, wire.reply(body))
        self._warning = ""
        self._is_understood = self._is_waiting = True

    async def learn(self, labels: Labels, *, is_aside: bool = False) -> Response:
        """Forward the call with guidance, as part of an episode."""
        own, wanted = self._outcome.request, self._check_wanted
        step = partial(self._relays.begin, self._wire, own, labels, wanted, is_aside=is_aside)
        begun = await self._trying(step) or relays.Begun(own)
        self._outcome.relay, self._is_waiting = begun.relay, False
        if begun.is_aside:
            self._warning = "Nothing is learned from this request. It asks for no answer."
        response = await self._answer(self._with_ways_out(own, begun))
        if begun.relay is not None and not begun.is_aside:
            response.headers[EPISODE_HEADER] = begun.relay.episode_id
        return response

    async def pass_on(self) -> Response:
        """Forward a call that costs tokens, and is no task."""
        return await self._answer(self._send(self._call.body))

    async def fetch(self, reply_id: str) -> Response:
        """Forward a call that reads a stored reply. Its episode may be waiting for it."""
        outcome = self._outcome
        outcome.relay = relay = await self._trying(partial(self._relays.resume, reply_id))
        outcome.is_fetched, outcome.is_booked = True, relay is None
        outcome.request = {"model": self._connection.model.model_id}
        response = await self.pass_on()
        if relay is not None:
            response.headers[EPISODE_HEADER] = relay.episode_id
        return response

    async def chunks(self, answer: httpx2.Response) -> AsyncIterator[bytes]:
        outcome, without_key = self._outcome, self._connection.without_key
        try:
            with self._connection.endpoint.failures():
                async for chunk in answer.aiter_bytes():
                    lines = outcome.reply.read_stream(chunk, without_key)
                    # Before the caller learns of it, so that its next request finds this.
                    if outcome.is_urgent():
                        await self.save(is_last=False)
                    if lines:
                        yield lines
            yield outcome.reply.end_stream(without_key)
        except (ModelError, httpx2.DecodingError) as error:
            # A stream that just ended would pass for a whole answer.
            yield self._wire.broken_off(str(error))

    async def save(self, *, is_last: bool) -> None:
        try:
            if write := self._outcome.next_write(is_last=is_last):
                await self._outage.write(write, admission_of(self._request).patience)
        except Exception as error:
            self._note(error)

    async def _with_ways_out(self, own: Body, begun: relays.Begun) -> Response:
        """Nothing that we changed may be why the caller is refused."""
        wire, outcome, sent = self._wire, self._outcome, begun.request
        provider, holds = self._connection.endpoint.provider, begun.prefix_holds
        is_turn = self._is_understood and not begun.is_aside
        extra = wire.extra(sent, provider, prefix_holds=holds) if is_turn else None
        response = await self._send(sent, extra)
        if extra and response.status_code in _INVALID and extra.name.encode() in response.body:
            response, extra = await self._send(sent), None
        is_ours = response.status_code in _INVALID and not holds
        if is_ours and (unsigned := wire.unsigned(sent, bytes(response.body))):
            response = await self._send(sent := unsigned)
        if response.status_code not in _INVALID or (sent == own and extra is None):
            return response
        plain = await self._send(own)
        if plain.status_code < 300 and begun.request != own:
            self._warning = "The provider refused this request with guidance, so it got none."
            outcome.relay = outcome.relay and replace(outcome.relay, is_unguided=True)
        if plain.status_code not in _INVALID or b"signature" not in bytes(plain.body).lower():
            return plain
        # Without its guidance a signature fails, which must not hide the real cause.
        unsigned = wire.unsigned(sent, bytes(response.body))
        return response if unsigned is None else await self._send(unsigned)

    async def _send(self, body: Body | None, extra: Extra | None = None) -> Response:
        connection, outcome = self._connection, self._outcome
        outcome.request = body or outcome.request
        outcome.reply = self._wire.reply(outcome.request, extra)
        answer = await connection.send(_with(replace(self._call, body=body), extra))
        if answer.is_success and "text/event-stream" in answer.headers.get("content-type", ""):
            return _Stream(self, answer)
        return await connection.read(answer)

    async def _answer(self, sending: Awaitable[Response]) -> Response:
        outcome = self._outcome
        try:
            response = await _while_wanted(self._request, sending)
        except ClientDisconnect:
            response = Response(status_code=_CALLER_LEFT)
        except ModelError as error:
            response = error_response(error)
        if not isinstance(response, _Stream):
            if response.status_code < 300:
                outcome.reply.read_whole(bytes(response.body))
            elif response.status_code != _CALLER_LEFT:
                outcome.is_booked = True  # an error costs nothing
            await self.save(is_last=True)
            response = self._explained(response) if self._lacks_the_wire(response) else response
        if self._warning:
            warning = quote(self._warning[:300], _PRINTABLE, errors="replace")
            response.headers[WARNING_HEADER] = warning
        return response

    def _lacks_the_wire(self, response: Response) -> bool:
        """Rather than the model, or a response that it has deleted."""
        if response.status_code not in {404, 405, 501} or self._call.path != self._wire.path:
            return False
        said, named = bytes(response.body).lower(), b"model previous conversation item thread file"
        return not any(word in said for word in named.split())

    def _explained(self, response: Response) -> Response:
        endpoint, status = self._connection.endpoint, response.status_code
        said = clip(one_line(bytes(response.body)[:2000].decode(errors="replace")), 200)
        return failure(
            status,
            f"{endpoint.provider.name} ({endpoint.host}) does not seem to offer {self._wire.name}, "
            "and Afterwit does not translate between APIs. Use one that it offers, or serve with "
            f"another --model. It answered {status}: {said}",
        )

    async def _trying(self, step: Callable[[], Result]) -> Result | None:
        learners: asyncio.Semaphore = self._request.app.state.learners
        try:
            async with asyncio.timeout(PATIENCE_SECONDS):
                await learners.acquire()
        except TimeoutError:
            self._warning = "Nothing is learned from this request. The server is too busy."
            return None
        try:
            if self._outage.is_on:
                raise StoreError("It is locked or down.")
            return await self._outage.attempt(step, PATIENCE_SECONDS)
        except InputError as error:
            self._warning = f"Nothing is learned from this request. {error}"
            self._is_understood = False
        except Exception as error:
            self._note(error)
        finally:
            learners.release()
        return None

    def _note(self, error: Exception) -> None:
        self._warning = _FAILED
        if not isinstance(error, StoreError):  # the outage has logged that
            unexpected = not isinstance(error, AfterwitError)
            log.warning("The proxy went on without learning. %s", error, exc_info=unexpected)

    def _check_wanted(self) -> None:
        if not self._is_waiting:
            raise TimeoutError


async def _while_wanted(request: Request, sending: Awaitable[Response]) -> Response:
    """When the caller gives up, the provider is stopped too, as it would be without us."""

    async def until_it_leaves() -> None:
        while (await request.receive())["type"] != "http.disconnect":
            pass

    answer, leaving = asyncio.ensure_future(sending), asyncio.create_task(until_it_leaves())
    try:
        await asyncio.wait([answer, leaving], return_when=asyncio.FIRST_COMPLETED)
        if not answer.done():
            raise ClientDisconnect
        return answer.result()
    finally:
        answer.cancel()
        leaving.cancel()


def _with(call: Call, extra: Extra | None) -> Call:
    if extra is None:
        return call
    betas = [beta.strip() for beta in call.headers.get(BETA_HEADER, "").split(",")]
    named = ",".join(filter(None, dict.fromkeys([*betas, extra.beta])))
    headers = {**call.headers, BETA_HEADER: named} if named else call.headers
    return replace(call, headers=headers, body=(call.body or {}) | extra.fields)


class _Stream(StreamingResponse):
    """However it ends, the provider stops writing, and what it wrote is booked."""

    def __init__(self, exchange: Exchange, answer: httpx2.Response) -> None:
        unbuffered = {"Cache-Control": "no-cache", "X-Accel-Buffering": "no"}
        headers = passed_headers(answer) | unbuffered
        super().__init__(exchange.chunks(answer), answer.status_code, headers)
        self._exchange, self._answer = exchange, answer

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        try:
            await super().__call__(scope, receive, send)
        finally:
            with CancelScope(shield=True):
                await self._answer.aclose()
                await self._exchange.save(is_last=True)
