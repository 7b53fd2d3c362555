"""Runs blocking calls for async callers."""

import asyncio
import contextvars
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import ParamSpec, TypeVar

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")

# Threads are made as needed. In the loop's own small pool, calls that wait for a slow model would
# hold up every recall, and an async model that needs that pool too would never get to run.
_POOL = ThreadPoolExecutor(max_workers=2000, thread_name_prefix="afterwit-async")


async def in_thread(
    function: Callable[Arguments, Result], /, *args: Arguments.args, **kwargs: Arguments.kwargs
) -> Result:
    call = partial(function, *args, **kwargs)
    return await asyncio.get_running_loop().run_in_executor(
        _POOL, contextvars.copy_context().run, call
    )
