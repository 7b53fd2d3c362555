"""The start and the end of a long-running process: `afterwit serve` or `afterwit worker`."""

from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from importlib import import_module

from afterwit.learning.runtime import Runtime
from afterwit.settings import Settings


@contextmanager
def running(settings: Settings) -> Iterator[Runtime]:
    """A runtime with every product's job handlers. The caller starts its worker."""
    with closing(Runtime(settings)) as runtime:
        for product in ("assistant", "tutor", "inbox"):
            with suppress(ImportError, AttributeError):
                import_module(f"afterwit.{product}").install(runtime)
        yield runtime
