"""Calls a user's function, sync or async, without holding up the event loop."""

import asyncio
import contextvars
import inspect
import threading
from collections.abc import Awaitable, Callable
from concurrent.futures import Future
from contextlib import suppress
from typing import Any, TypeVar

Result = TypeVar("Result")


async def call(function: Callable[..., Any], *arguments: Any) -> Any:
    if inspect.iscoroutinefunction(function):
        return await function(*arguments)
    result = await in_own_thread(function, *arguments)
    return await result if inspect.isawaitable(result) else result


async def in_own_thread(function: Callable[..., Result], *arguments: Any) -> Result:
    """Not in asyncio's pool: a call that hangs would fill it, and keep the program from ending."""
    done: Future[tuple[Any, BaseException | None]] = Future()
    done.set_running_or_notify_cancel()
    context = contextvars.copy_context()

    def run() -> None:
        try:
            done.set_result((context.run(function, *arguments), None))
        except BaseException as error:  # raised again in the caller's task
            done.set_result((None, error))

    threading.Thread(target=run, name="afterwit-action", daemon=True).start()
    result: Result
    result, error = await asyncio.wrap_future(done)
    if error is not None:
        raise error
    return result


async def to_the_end(work: Awaitable[Result]) -> Result:
    """A cancellation takes effect once the work is done. A second one does not wait."""
    task = asyncio.ensure_future(work)
    try:
        return await asyncio.shield(task)
    except asyncio.CancelledError:
        with suppress(Exception):
            await task
        raise
