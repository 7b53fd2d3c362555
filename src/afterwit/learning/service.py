"""A service does one job for one space, and names the other services that it uses."""

import inspect
from collections.abc import Callable, Hashable, Mapping
from dataclasses import dataclass
from functools import cache, cached_property, partial
from typing import Any, TypeVar, cast, get_args

from sqlalchemy import Table

from afterwit.learning.meter import Meter
from afterwit.models.catalogue import Catalogue
from afterwit.models.chat import ChatFunction, ChatModel
from afterwit.models.embedders import Embedder
from afterwit.settings import Settings
from afterwit.store.database import Database
from afterwit.store.index.entries import Index
from afterwit.store.jobs import Jobs
from afterwit.store.rows import Record, Records, Rows, reader


@dataclass(frozen=True)
class ModelJudge:
    """A model that grades by a rubric. Without a `model` of its own, the learner's model rates
    itself, and such a score is no evidence for or against a lesson."""

    rubric: str
    model: str | ChatFunction | None = None


Judge = ModelJudge | Callable[..., Any]
"""A function takes `(task, output)` or `(task, output, expected)`. It returns a score from 0 to
1, a bool, or a pair of a score and a comment."""


@dataclass(frozen=True)
class Models:
    """The models of a runtime, and the caller's functions that stand in for one."""

    catalogue: Catalogue
    chat: ChatModel | None
    curator: ChatModel | None
    embedder: Embedder | None
    judge: Judge | None
    runner: Callable[..., str | float] | None


@dataclass(frozen=True)
class Context:
    db: Database
    name: str
    settings: Settings
    index: Index
    jobs: Jobs
    models: Models
    meter: Meter
    admit: Callable[[], None]
    """Raises `BudgetError` where the space may call no model now."""


class Service:
    """Declare each collaborator as an annotated attribute, such as `_lessons: Lessons`. One that is
    made for each use is declared by its maker, such as `_acts_on: Callable[[str], Acts]`."""

    def __init__(self, context: Context, collaborators: Mapping[str, object]) -> None:
        self._db, self._name, self._settings = context.db, context.name, context.settings
        self._index, self._jobs, self._models = context.index, context.jobs, context.models
        self._meter, self._admit = context.meter, context.admit
        vars(self).update(collaborators)

    def _open(self, *given: Any, **named: Any) -> None:
        """Set up the service's own state, from what its maker was given."""


def owned(
    table: Table, record: type[Record], noun: str = "row"
) -> cached_property[Records[Record]]:
    """Declares a service's table, whose rows it reads as a named tuple. Errors name the `noun`."""
    read = reader(table, record)
    return cached_property(lambda owner: Records(owner._db, owner._name, table, noun, read))


def owned_rows(table: Table, noun: str = "row") -> cached_property[Rows]:
    """The same with no record."""
    return cached_property(lambda owner: Rows(owner._db, owner._name, table, noun))


Wired = TypeVar("Wired", bound=Service)


class Wiring:
    """Makes each service of a space once, when it is first needed."""

    def __init__(self, context: Context) -> None:
        self._context = context
        self._made: dict[type[Service], Any] = {}

    def __call__(self, service: type[Wired]) -> Wired:
        if service not in self._made:
            # Of two threads that make it at once, the first one's stays.
            self._made.setdefault(service, self.new(service))
        made: Wired = self._made[service]
        return made

    def new(self, service: type[Wired], /, *given: Any, **named: Any) -> Wired:
        collaborators = {
            name: partial(self.new, needed) if is_maker else self(needed)
            for name, needed, is_maker in _declared(cast(Hashable, service))
        }
        made = service(self._context, collaborators)
        made._open(*given, **named)
        return made


@cache
def _declared(service: Any) -> list[tuple[str, type[Service], bool]]:
    """Each attribute with its service, and whether it is that one's maker."""
    found = []
    for owner in service.__mro__:
        for name, declared in inspect.get_annotations(owner).items():
            is_maker = getattr(declared, "__origin__", None) is Callable
            needed = get_args(declared)[-1] if is_maker else declared
            if isinstance(needed, type) and issubclass(needed, Service):
                found.append((name, needed, is_maker))
    return found
