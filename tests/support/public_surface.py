"""Lists what programs may rely on, one line each. `python -m` writes tests/fixtures/surface.txt."""

import dataclasses
import inspect
from importlib import import_module
from pathlib import Path

import typer.main

from afterwit import Settings
from afterwit.cli import COMMANDS

FILE = Path(__file__).parents[1] / "fixtures/surface.txt"
PACKAGES = ("afterwit", "afterwit.actions", "afterwit.testing", "afterwit.tutor")


def surface():
    lines = [line for package in PACKAGES for line in _package(package)]
    for name, field in Settings.model_fields.items():
        lines += [f"setting {name}"]
        lines += [f"variable {one}" for one in getattr(field.validation_alias, "choices", ())]
    for name, (module, _) in COMMANDS.items():
        app = import_module(f"afterwit.cli.{module}").app
        lines += _command(f"afterwit {name}", typer.main.get_command(app))
    return sorted(set(lines))


def _package(package):
    module = import_module(package)
    for name in module.__all__:
        value, path = getattr(module, name), f"{package}.{name}"
        yield path
        if value is Settings or (inspect.isclass(value) and issubclass(value, Exception)):
            continue
        if dataclasses.is_dataclass(value):
            yield from (f"{path}.{field.name}" for field in dataclasses.fields(value))
        elif inspect.isclass(value):
            for method, function in inspect.getmembers(value, inspect.isfunction):
                if method == "__init__" or not method.startswith("_"):
                    yield from _function(f"{path}.{method}", function)
        elif callable(value):
            yield from _function(path, value)


def _function(path, function):
    yield path
    for place, parameter in enumerate(inspect.signature(function).parameters.values()):
        position = "keyword" if parameter.kind >= parameter.KEYWORD_ONLY else f"place {place}"
        default = "" if parameter.default is parameter.empty else f"={parameter.default!r}"
        if parameter.name != "self":
            yield f"{path}({parameter.name}{default}) {position}"


def _command(path, command):
    yield path
    for parameter in command.params:
        yield from (f"{path} {flag}" for flag in (*parameter.opts, *parameter.secondary_opts))
    for name, inner in getattr(command, "commands", {}).items():
        yield from _command(f"{path} {name}", inner)


if __name__ == "__main__":
    FILE.write_text("\n".join(surface()) + "\n", "utf-8")
