"""`afterwit serve` in a process of its own, against a mock model."""

import os
import subprocess
import sys
from contextlib import contextmanager

_KEPT = ("PATH", "HOME", "HF_HOME", "XDG_CACHE_HOME", "SYSTEMROOT")


@contextmanager
def serving(store, provider, **variables):
    """Gives the server's address. No key of the caller's environment reaches it."""
    command = [sys.executable, "-m", "afterwit", "serve", "--port", "0", "--store", str(store)]
    environment = {name: os.environ[name] for name in _KEPT if name in os.environ}
    environment |= {"AFTERWIT_MODEL": "mock", "AFTERWIT_BASE_URL": provider.url, **variables}
    log = store.with_name("server.log")
    with (
        log.open("w") as errors,
        subprocess.Popen(
            command,
            env=environment,
            cwd=store.parent,
            stdout=subprocess.PIPE,
            stderr=errors,
            text=True,
        ) as server,
    ):
        try:
            url = next((line.split()[-1] for line in server.stdout if " is at " in line), None)
            assert url, log.read_text()
            yield url
        finally:
            server.kill()
