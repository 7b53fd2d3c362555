"""`afterwit hooks run HOST`: what a host calls. Whatever happens, it ends soon, with status 0.

Status 2, which argparse gives for a bad argument, would make Claude Code erase the user's prompt.
A project's `.env` is not read: it is not ours, and a cloned one could choose our store.
"""

import os
import sys
import threading
import warnings
from argparse import ArgumentParser
from pathlib import Path
from typing import NoReturn

from afterwit.errors import InputError
from afterwit.inbox.hosts import faults

_MOST_SECONDS = 8.0


class _Parser(ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise InputError(f"{message}. Run `afterwit hooks install` again.")


def main(arguments: list[str]) -> int:
    hook = arguments[0] if arguments else "hook"
    watchdog = threading.Timer(_MOST_SECONDS, _give_up, [hook])
    if hook != "promotion":  # no host waits for that
        watchdog.start()
    try:
        with faults.logged(hook), warnings.catch_warnings(action="ignore"):
            _run(arguments)
    finally:
        watchdog.cancel()
    return 0


def _run(arguments: list[str]) -> None:
    from afterwit.inbox.hosts import running

    parser = _Parser("afterwit hooks run", description="Called by a host, not by you.")
    parser.add_argument("hook", choices=["openclaw", "claude-code", "promotion"])
    parser.add_argument("--workspace", type=Path, default=Path())
    parser.add_argument("--store")
    parser.add_argument("--space")
    given = parser.parse_args(arguments)
    choices = running.Choices(given.store, given.space)
    if given.hook == "openclaw":
        running.on_bootstrap(given.workspace, choices)
    elif given.hook == "promotion":
        running.promote_overdue(given.workspace, choices)
    elif output := running.on_claude_event(sys.stdin.buffer.read(), choices):
        print(output, flush=True)


def _give_up(hook: str) -> None:
    """Safe at any moment, as a kill is: every write is a rename or a transaction."""
    faults.log(hook, f"It took over {_MOST_SECONDS:g} s, and was stopped. Is the store reachable?")
    os._exit(0)
