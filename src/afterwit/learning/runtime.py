"""What one process holds for one store: the database, the models, the index and the worker."""

from collections.abc import Callable
from contextlib import suppress
from functools import lru_cache

from afterwit import inputs
from afterwit.errors import ModelError
from afterwit.learning.guidance.lessons.triggers import Trigger
from afterwit.learning.job_names import (
    CURATE_JOB,
    FIT_JOB,
    GATE_JOB,
    PITFALL_JOB,
    RECONCILE_JOB,
    REFLECT_JOB,
    SHARE_JOB,
    SHARE_LESSON_JOB,
    SPANS_JOB,
    TRACES_JOB,
    WEIGH_JOB,
)
from afterwit.learning.loop.adopting import Adopting
from afterwit.learning.loop.episodes import Runner
from afterwit.learning.meter import Meter
from afterwit.learning.parts import Parts, service_of
from afterwit.learning.service import Context, Judge, Models
from afterwit.learning.worker import Worker
from afterwit.models.catalogue import Catalogue
from afterwit.models.chat import ChatFunction
from afterwit.models.embedders import EmbedFunction, LocalEmbedder
from afterwit.models.remote import RemoteChat
from afterwit.settings import Settings
from afterwit.store.database import Database
from afterwit.store.index.entries import EMBED_JOB, Index, space_names
from afterwit.store.index.in_process import InProcessSearcher
from afterwit.store.index.postgres import PostgresSearcher
from afterwit.store.index.search import Searcher
from afterwit.store.jobs import Jobs, Lease, Needs
from afterwit.store.migrations import bring_up_to_date
from afterwit.text.redaction import add_patterns


class Space(Parts):
    """Where an entry point finds the services of one space. No service is handed it."""

    def __init__(self, runtime: "Runtime", name: str) -> None:
        db, worker = runtime.db, runtime.worker
        jobs = Jobs(db, name, worker.wake, worker.resume)
        index = Index(db, name, runtime.searcher, jobs)
        context = Context(
            db,
            name,
            runtime.settings,
            index,
            jobs,
            runtime.models,
            runtime.meter,
            self._check_allowance,
        )
        super().__init__(context)
        self.runtime, self.record = runtime, self.recording.record
        self.chain.catch_up()
        index.catch_up_keywords()

    def _check_allowance(self) -> None:
        for check in self.runtime.before_model_call:
            check(self)


Handler = Callable[[Space, Lease], None]
"""Does one job. It writes its result inside `lease.finishing()`, so that it applies once."""

_HELD_SPACES = 1000
_JOBS = {
    EMBED_JOB: "embedding:Embedding.catch_up",
    FIT_JOB: "guesses.fits:Fits.refit",
    WEIGH_JOB: "evidence.trials:Trials.weigh_as_job",
    CURATE_JOB: "improve.curator:Curator.propose_lessons",
    PITFALL_JOB: "improve.pitfalls:Pitfalls.propose_pitfall",
    SHARE_JOB: "improve.pitfalls:Pitfalls.propose_procedure",
    SHARE_LESSON_JOB: "improve.sharing:Sharing.propose_shared",
    GATE_JOB: "improve.gate:Gate.try_held_lessons",
    RECONCILE_JOB: "improve.contradictions:Contradictions.reconcile",
    TRACES_JOB: "files.logs.live:Traces.settle_due",
    SPANS_JOB: "files.logs.live:Traces.drop_old",
    REFLECT_JOB: "improve.nightly_pass:NightlyPass.reflect_on_schedule",
}
"""The method that does each job. A proposer's returns a `Round`, which is then adopted."""


def _handler(path: str) -> Handler:
    service, _, method = path.rpartition(".")

    def handle(space: Space, lease: Lease) -> None:
        if proposed := getattr(space.wired(service_of(service)), method)(lease):
            space.wired(Adopting).adopt_round(proposed, lease)

    return handle


class Runtime:
    def __init__(
        self,
        settings: Settings,
        *,
        model: str | ChatFunction | None = None,
        embedder: str | EmbedFunction | None = None,
        judge: Judge | None = None,
        runner: Runner | None = None,
    ) -> None:
        self.settings, self.meter = settings, Meter()
        Trigger(after="*", when=settings.failed_when).checked()
        catalogue = Catalogue(settings)
        chat = catalogue.chat(settings.model if model is None else model)
        self.models = Models(
            catalogue,
            chat,
            curator=catalogue.chat(settings.curator_model) if settings.curator_model else chat,
            embedder=catalogue.embedder(settings.embedder if embedder is None else embedder),
            judge=judge,
            runner=runner,
        )
        self.db = Database(settings.store)
        try:
            bring_up_to_date(self.db)
        except BaseException:
            self.db.close()
            raise
        self._remove_patterns = add_patterns(settings.redact, settings.redact_allow)
        self.searcher: Searcher = (
            PostgresSearcher(self.db) if self.db.is_postgres else InProcessSearcher(self.db)
        )
        self.handlers: dict[str, Handler] = {name: _handler(path) for name, path in _JOBS.items()}
        """By job name. A product adds its own; a worker leases only jobs that it has one for."""
        self.before_model_call: list[Callable[[Space], None]] = []
        """Each may refuse a call by raising `BudgetError`."""
        self.worker = Worker(
            self.db, self._needs(), self.handlers.keys(), self._run_job, self._schedule
        )
        self._space = lru_cache(_HELD_SPACES)(lambda name: Space(self, name))

    def space(self, name: str | None = None) -> Space:
        return self._space(inputs.name(self.settings.space if name is None else name, "space"))

    def warm_up(self) -> None:
        """Fetch and load the local models now, so that their progress is shown on its own."""
        if isinstance(self.models.embedder, LocalEmbedder):
            with suppress(ModelError):  # the first recall says so, and goes on with keywords
                self.models.embedder.embed([""])
        if isinstance(self.models.chat, RemoteChat):
            self.models.chat.endpoint()

    def close(self) -> None:
        self.worker.stop()
        self.models.catalogue.close()
        self.db.close()
        self._remove_patterns()

    def _needs(self) -> list[Needs]:
        has: dict[Needs, object] = {
            "nothing": True,
            "embedder": self.models.embedder,
            "chat": self.models.chat or self.models.curator,
        }
        return [need for need, have in has.items() if have]

    def _run_job(self, lease: Lease) -> None:
        self.handlers[lease.name](self.space(lease.space), lease)

    def _schedule(self, space: str | None) -> None:
        for name in space_names(self.db) if space is None else [space]:
            self.space(name).nightly_pass.schedule_reflection()
