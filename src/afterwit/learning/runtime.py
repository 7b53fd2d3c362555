"""What one process holds for one store: the database, the models, the index and the worker."""

from collections.abc import Callable
from contextlib import suppress
from functools import lru_cache

from afterwit.errors import ModelError
from afterwit.learning import inputs
from afterwit.learning.curation import CURATE_JOB
from afterwit.learning.judges import Judge
from afterwit.learning.reconciling import RECONCILE_JOB, reconcile
from afterwit.learning.reflection import REFLECT_JOB, reflect_on_schedule
from afterwit.learning.replay import Runner
from afterwit.learning.space import Space
from afterwit.learning.trials import WEIGH_JOB
from afterwit.learning.worker import Worker
from afterwit.models.catalogue import Catalogue
from afterwit.models.chat import ChatFunction
from afterwit.models.embedders import EmbedFunction, LocalEmbedder
from afterwit.models.remote import RemoteChat
from afterwit.settings import Settings
from afterwit.store.database import Database
from afterwit.store.index.entries import EMBED_JOB
from afterwit.store.index.in_process import InProcessSearcher
from afterwit.store.index.postgres import PostgresSearcher
from afterwit.store.index.search import Searcher
from afterwit.store.jobs import Lease
from afterwit.store.migrations import bring_up_to_date

Handler = Callable[[Space, Lease], None]
"""Does one job. It writes its result inside `lease.finishing()`, so that it applies once."""

_HELD_SPACES = 1000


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
        self.settings, self.judge, self.runner = settings, judge, runner
        self.catalogue = Catalogue(settings)
        self.model = self.catalogue.chat(settings.model if model is None else model)
        own_curator = settings.curator_model
        self.curator = self.catalogue.chat(own_curator) if own_curator else self.model
        self.embedder = self.catalogue.embedder(settings.embedder if embedder is None else embedder)
        self.db = Database(settings.store)
        try:
            bring_up_to_date(self.db)
        except BaseException:
            self.db.close()
            raise
        self.searcher: Searcher = (
            PostgresSearcher(self.db) if self.db.is_postgres else InProcessSearcher(self.db)
        )
        self.handlers: dict[str, Handler] = {
            EMBED_JOB: lambda space, lease: space.embedding.catch_up(lease),
            WEIGH_JOB: lambda space, _: space.trials.weigh(),
            CURATE_JOB: lambda space, lease: space.curator.curate(lease),
            RECONCILE_JOB: reconcile,
            REFLECT_JOB: reflect_on_schedule,
        }
        """By job name. A product adds its own; a worker leases only jobs that it has one for."""
        self.before_model_call: list[Callable[[Space], None]] = []
        """Each may refuse a call by raising `BudgetError`."""
        self.worker = Worker(self)
        self._space = lru_cache(_HELD_SPACES)(lambda name: Space(self, name))

    def space(self, name: str | None = None) -> Space:
        return self._space(inputs.name(self.settings.space if name is None else name, "space"))

    def warm_up(self) -> None:
        """Fetch and load the local models now, so that their progress is shown on its own."""
        if isinstance(self.embedder, LocalEmbedder):
            with suppress(ModelError):  # the first recall says so, and goes on with keywords
                self.embedder.embed([""])
        if isinstance(self.model, RemoteChat):
            self.model.endpoint()

    def close(self) -> None:
        self.worker.stop()
        self.catalogue.close()
        self.db.close()
