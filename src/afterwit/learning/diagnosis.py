"""Checks a set-up. A hosted model is asked only when the user says so."""

from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass
from importlib.util import find_spec

from afterwit.errors import AfterwitError
from afterwit.learning.embedding import Embedding
from afterwit.learning.episodes.episode_store import EpisodeStore
from afterwit.learning.guidance.examples.table import Examples
from afterwit.learning.guidance.lessons.table import Lessons
from afterwit.learning.loop.reviewing import notice_of_waiting
from afterwit.learning.service import Service
from afterwit.learning.usage import Usage
from afterwit.models.catalogue import Catalogue
from afterwit.models.local import default_path, is_installed
from afterwit.text.tokens import counted

_EXTRAS = {
    "local": "xllamacpp",
    "server": "fastapi",
    "tutor": "fsrs",
    "notify": "apprise",
    "postgres": "psycopg",
    "datasets": "pyarrow",
}


@dataclass(frozen=True)
class Diagnosis:
    name: str
    ok: bool
    detail: str


class Diagnosing(Service):
    _lessons: Lessons
    _episode_store: EpisodeStore
    _examples: Examples
    _embedding: Embedding
    _usage: Usage

    def diagnose(
        self, model: str | None, *, ping: bool, **more: Callable[[], str]
    ) -> list[Diagnosis]:
        """Each check returns what it found, or raises."""
        checks: dict[str, Callable[[], str]] = {
            "store": self._store,
            "embedder": self._embedder,
            "model": lambda: self._model(model, ping),
            "jobs": self._waiting_jobs,
            "approval": lambda: (
                notice_of_waiting(self._lessons.counts()["proposed"]) or "none waits"
            ),
            "extras": lambda: (
                ", ".join(name for name in _EXTRAS if find_spec(_EXTRAS[name])) or "none"
            ),
        }
        results = []
        for name, check in (checks | more).items():
            try:
                results.append(Diagnosis(name, True, check()))
            except AfterwitError as error:
                results.append(Diagnosis(name, False, str(error)))
        return results

    def _store(self) -> str:
        self._db.check_integrity()
        held = {
            "episode": self._episode_store.count(),
            "lesson": self._lessons.count(),
            "example": self._examples.count(),
        }
        amounts = ", ".join(counted(number, noun) for noun, number in held.items())
        return f"{self._db.location}, space '{self._name}': {amounts}"

    def _embedder(self) -> str:
        if (embedder := self._models.embedder) is None:
            return "none: searching by keywords only"
        if self._index.state().embedder is None:
            return f"{embedder.name}; nothing is embedded yet"
        self._embedding.check()
        waiting = self._index.count_unembedded()
        return embedder.name + (f"; {counted(waiting, 'text')} to embed" if waiting else "")

    def _model(self, name: str | None, ping: bool) -> str:
        with closing(Catalogue(self._settings)) as catalogue:
            chosen = name or catalogue.automatic()
            if name is None and chosen == "local" and not is_installed():
                return "none named, and the local one is not installed"
            if (model := catalogue.chat(chosen)) is None:
                return "none: examples and comments are learned, but no lessons are written"
            notes = [chosen if name else f"none named: commands use {chosen}, the library none"]
            if ping:
                asked = [{"role": "user", "content": "Say OK."}]
                self._usage.chat("doctor", model).complete(asked, max_tokens=5)
                notes.append("it answers")
            elif chosen == "local" and not default_path(self._settings).exists():
                notes.append("it is downloaded on first use")
            if model.traits.host:
                notes.append(f"prompts go to {model.traits.host}")
            return "; ".join(notes)

    def _waiting_jobs(self) -> str:
        jobs = [job for job in self._jobs.list() if not job.scheduled]
        if failed := [job for job in jobs if job.status == "failed"]:
            causes = " ".join(dict.fromkeys(f"{job.name}: {job.cause}" for job in failed))
            raise AfterwitError(f"{len(failed)} failed. {causes} Run `afterwit doctor --retry`.")
        causes = "".join(dict.fromkeys(f"; {job.name}: {job.cause}" for job in jobs if job.cause))
        return f"{len(jobs)} waiting{causes}"
