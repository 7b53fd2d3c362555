"""`AsyncLearner`: the same methods, each run in a thread so that the event loop stays free."""

import asyncio
import functools
import inspect
from collections.abc import Callable, Coroutine, Mapping
from contextlib import suppress
from typing import Any, Concatenate, ParamSpec, Self, TypeVar

from afterwit.errors import ModelUnavailableError
from afterwit.learning.judges import Judge
from afterwit.learning.learner import File, Learner
from afterwit.learning.lessons import Lesson
from afterwit.learning.prompts import DEFAULT_KIND
from afterwit.learning.replay import Replay
from afterwit.learning.wrapping import Decorator
from afterwit.settings import Settings

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")
Function = Callable[..., Any]


def _in_thread(
    method: Callable[Concatenate[Learner, Arguments], Result],
) -> Callable[Concatenate["AsyncLearner", Arguments], Coroutine[Any, Any, Result]]:
    @functools.wraps(method)
    async def twin(
        self: "AsyncLearner", /, *args: Arguments.args, **kwargs: Arguments.kwargs
    ) -> Result:
        self._loop = asyncio.get_running_loop()
        return await asyncio.to_thread(method, self.sync, *args, **kwargs)

    return twin


class AsyncLearner:
    """The twin of `Learner`. Its model, embedder, judge and runner may be async functions."""

    def __init__(
        self,
        store: File | None = None,
        *,
        space: str = "default",
        model: str | Function | None = None,
        embedder: str | Function | None = None,
        judge: Judge | str | None = None,
        settings: Settings | Mapping[str, Any] | None = None,
        background: bool = True,
        runner: Function | None = None,
    ) -> None:
        self._loop: asyncio.AbstractEventLoop | None = None
        with suppress(RuntimeError):
            self._loop = asyncio.get_running_loop()
        self.sync = Learner(
            store,
            space=space,
            model=self._blocking(model),
            embedder=self._blocking(embedder),
            judge=self._blocking(judge),
            settings=settings,
            background=background,
            runner=self._blocking(runner),
        )
        """The `Learner` behind it, for code that takes one."""

    async def __aenter__(self) -> Self:
        self._loop = asyncio.get_running_loop()
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    def agent(self, *, kind: str = DEFAULT_KIND, system: str | None = None) -> Decorator:
        return self.sync.agent(kind=kind, system=system)

    async def test_lesson(
        self, lesson: Lesson | str, *, budget: int = 100, runner: Function | None = None
    ) -> Replay:
        return await _in_thread(Learner.test_lesson)(
            self, lesson, budget=budget, runner=self._blocking(runner)
        )

    close = _in_thread(Learner.close)
    recall = _in_thread(Learner.recall)
    record = _in_thread(Learner.record)
    run = _in_thread(Learner.run)
    learn = _in_thread(Learner.learn)
    reflect = _in_thread(Learner.reflect)
    forget = _in_thread(Learner.forget)
    delete_space = _in_thread(Learner.delete_space)
    teach = _in_thread(Learner.teach)
    lessons = _in_thread(Learner.lessons)
    lesson = _in_thread(Learner.lesson)
    edit_lesson = _in_thread(Learner.edit_lesson)
    restore_lesson = _in_thread(Learner.restore_lesson)
    delete_lesson = _in_thread(Learner.delete_lesson)
    episode = _in_thread(Learner.episode)
    episodes = _in_thread(Learner.episodes)
    sources = _in_thread(Learner.sources)
    add_example = _in_thread(Learner.add_example)
    examples = _in_thread(Learner.examples)
    delete_example = _in_thread(Learner.delete_example)
    patterns = _in_thread(Learner.patterns)
    add_fact = _in_thread(Learner.add_fact)
    facts = _in_thread(Learner.facts)
    delete_fact = _in_thread(Learner.delete_fact)
    set_prompt = _in_thread(Learner.set_prompt)
    prompts = _in_thread(Learner.prompts)
    restore_prompt = _in_thread(Learner.restore_prompt)
    changes = _in_thread(Learner.changes)
    undo = _in_thread(Learner.undo)
    progress = _in_thread(Learner.progress)
    usage = _in_thread(Learner.usage)
    jobs = _in_thread(Learner.jobs)
    retry_job = _in_thread(Learner.retry_job)
    reindex = _in_thread(Learner.reindex)
    export_to = _in_thread(Learner.export_to)
    import_from = _in_thread(Learner.import_from)

    def _blocking(self, given: Any) -> Any:
        """An async function as one that a thread can call, run on the caller's own loop."""
        if not inspect.iscoroutinefunction(given):
            return given

        @functools.wraps(given)
        def call(*args: Any) -> Any:
            if self._loop is None or not self._loop.is_running():
                raise ModelUnavailableError("The event loop of this AsyncLearner is not running.")
            return asyncio.run_coroutine_threadsafe(given(*args), self._loop).result()

        return call
