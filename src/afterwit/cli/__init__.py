"""The `afterwit` command. Only the module of the command that was asked for is imported."""

import atexit
import gc
import io
import os
import sys
import warnings
from importlib import import_module

from afterwit import __version__
from afterwit.errors import AfterwitError, AfterwitWarning

COMMANDS = {
    "practice": ("practice", "Work through a file of tasks, and show the learning curve."),
    "eval": ("proving.evaluate", "Score a store on held-out tasks, without changing it."),
    "audit": ("proving.audit", "Find which lines of a prompt help, and which harm."),
    "playbook": ("proving.playbook", "Export, compare and apply lessons and prompts as a file."),
    "serve": ("serve", "Start the web app, the proxy and the MCP endpoint."),
    "chat": ("chat", "Talk to the research assistant in the terminal."),
    "lessons": ("lessons", "List, add, edit, test and retire lessons."),
    "examples": ("examples", "List, add and delete examples, and ask what they answer."),
    "log": ("log", "See what changed and why, and undo it."),
    "reflect": ("reflect", "Run the nightly pass now."),
    "import": ("import_", "Learn from logs and traces, or add examples, rules or a space."),
    "export": ("export", "Write a space, its rules, or fine-tuning data."),
    "forget": ("forget", "Erase an episode, a scope or a whole space."),
    "book": ("book", "Add textbooks, search them and ask about them."),
    "inbox": ("inbox", "Turn a coding agent's errors into rules."),
    "hooks": ("hooks", "Connect the error inbox to a coding agent."),
    "mcp": ("mcp", "Serve the Model Context Protocol over stdio."),
    "worker": ("worker", "Run background jobs for every space."),
    "account": ("account", "Manage the web app's accounts and API tokens."),
    "store": ("store", "Back up, restore or copy the whole store."),
    "doctor": ("doctor", "Check the set-up, and say how to mend it."),
}
"""Each command's module, which has an `app`, and its line of help."""

QUICK: dict[tuple[str, ...], str] = {("inbox", "scan"): "inbox_scan", ("hooks", "run"): "hooks_run"}
"""Commands that run on an agent's every step. Their module has `main(arguments) -> int`, and
they start without typer, pydantic and SQLAlchemy."""


def main(arguments: list[str] | None = None) -> None:
    if arguments is None:
        arguments = sys.argv[1:]
        # Or Python would end by searching all imported objects for cycles, for up to a second.
        atexit.register(gc.freeze)
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper) and stream.encoding.lower() != "utf-8":
            # A pipe gets whole text; a terminal gets what it can show.
            stream.reconfigure(encoding=None if stream.isatty() else "utf-8", errors="replace")
    try:
        with warnings.catch_warnings():
            warnings.showwarning = _show_warning
            sys.exit(_dispatch(arguments))
    except AfterwitError as error:
        print(f"afterwit: {' '.join(str(error).splitlines())}", file=sys.stderr)
        sys.exit(1)
    except KeyboardInterrupt:
        sys.exit(130)
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        sys.exit(141)


def _dispatch(arguments: list[str]) -> int:
    for words, module in QUICK.items():
        if tuple(arguments[: len(words)]) == words:
            return int(import_module(f"{__name__}.{module}").main(arguments[len(words) :]))
    name = arguments[0] if arguments else "--help"
    if name in COMMANDS:
        from afterwit.cli.env_file import load_env_file

        load_env_file()
        app = import_module(f"{__name__}.{COMMANDS[name][0]}").app
        return int(app.run(name, arguments[1:]))
    if name in {"--help", "-h", "help", "--version"}:
        print(f"afterwit {__version__}" if name == "--version" else _help())
        return 0
    from difflib import get_close_matches

    guess = "".join(f" Did you mean '{word}'?" for word in get_close_matches(name, COMMANDS, 1))
    print(f"afterwit: there is no command '{name}'.{guess} See `afterwit --help`.", file=sys.stderr)
    return 2


def _help() -> str:
    commands = "\n".join(f"  {name:10}{text}" for name, (_, text) in COMMANDS.items())
    return (
        "Usage: afterwit COMMAND [OPTIONS]\n\n"
        "Make LLM agents learn from feedback, and see which of their lessons help.\n\n"
        f"Commands:\n{commands}\n\n"
        "After a command, --store, --space, --model and --embedder set the main choices, and\n"
        "--help lists the rest."
    )


def _show_warning(
    message: Warning | str, category: type[Warning], *_: object, **__: object
) -> None:
    origin = "" if issubclass(category, AfterwitWarning) else f"{category.__name__}: "
    print(f"afterwit: warning: {origin}{message}", file=sys.stderr)
