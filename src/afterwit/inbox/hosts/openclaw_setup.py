"""Installs and removes OpenClaw's `self-improvement` hook."""

import json
import shutil
from collections.abc import Sequence
from importlib.resources import files as package_files
from pathlib import Path
from typing import Any

from afterwit.errors import InputError
from afterwit.inbox import files
from afterwit.inbox.hosts import config, faults, openclaw
from afterwit.inbox.hosts.command import afterwit_command

NAME = "self-improvement"
_OUR_FILE = "afterwit.json"
_TIME_OUT_MS = 5000
_ENABLED = {"enabled": True, "entries": {NAME: {"enabled": True}}}
_JSON5_LINE = f"  hooks: {json.dumps({'internal': _ENABLED})}, // added by Afterwit"


def install(choices: Sequence[str]) -> list[str]:
    """Returns what to tell the user."""
    folder, aside = _places()
    path = openclaw.config_path()
    config.lenient(files.TextFile.read(path).text, path)
    told = []
    if folder.exists() and not (folder / _OUR_FILE).exists():
        if aside.exists():
            raise InputError(f"Another hook is in {folder}, and {aside} is taken. Move one.")
        with files.explained(folder):
            folder.rename(aside)
        told.append(f"Moved another hook of this name to {aside}. Uninstalling brings it back.")
    own = {
        "command": afterwit_command("hooks", "run", "openclaw", *choices),
        "timeoutMs": _TIME_OUT_MS,
        "faultLog": str(faults.log_path()),
    }
    files.replace(folder / _OUR_FILE, json.dumps(own, indent=2).encode() + b"\n")
    for source in (package_files(__package__) / NAME).iterdir():
        files.replace(folder / source.name, source.read_bytes())
    files.edit(path, lambda text: _switched(text, path, on=True))
    told.append(f"Installed the hook in {folder}.")
    if not _loads(config.dig(config.lenient(files.TextFile.read(path).text, path), "hooks")):
        told.append(f"It is not on yet in {path}. Run: openclaw hooks enable {NAME}")
    return [*told, "Restart OpenClaw's gateway to load it."]


def uninstall() -> list[str]:
    folder, aside = _places()
    if not (folder / _OUR_FILE).exists():
        return [f"Afterwit has no hook in {folder}."]
    if not aside.exists():
        files.edit(
            openclaw.config_path(), lambda text: _switched(text, openclaw.config_path(), on=False)
        )
    with files.explained(folder):
        shutil.rmtree(folder)
        if aside.exists():
            aside.rename(folder)
    return [f"Removed the hook from {folder}. Restart OpenClaw's gateway."]


def _places() -> tuple[Path, Path]:
    """Ours, and that of a hook which it displaced: outside `hooks`, or it would still load."""
    state = openclaw.state_folder()
    return state / "hooks" / NAME, state / f"{NAME}.before-afterwit"


def _loads(hooks: Any) -> bool:
    """OpenClaw loads the hooks that are named, or with none named and the switch on, all."""
    internal = config.dig(hooks, "internal")
    switch, entries = config.dig(internal, "enabled"), config.dig(internal, "entries") or {}
    if switch is False or NAME in entries:
        return switch is not False and config.dig(entries, NAME, "enabled") is not False
    return (switch is True and not entries) or bool(config.dig(internal, "load", "extraDirs"))


def _switched(text: str, path: Path, *, on: bool) -> str:
    try:
        settings = config.strict(text, path)
    except InputError:
        return _switched_json5(text, path, on=on)
    before = json.dumps(settings)
    (_enable if on else _disable)(settings)
    return text if json.dumps(settings) == before else config.written(settings, text)


def _switched_json5(text: str, path: Path, *, on: bool) -> str:
    """Rewriting it would lose the user's comments, so we add one line, or nothing."""
    newline = files.newline_of(text)
    line = newline + _JSON5_LINE + newline
    if not on:
        return text.replace(line, "")
    if "hooks" in config.lenient(text, path):
        return text
    at = config.opening_brace(text)
    return text[:at] + line + text[at:]


def _enable(settings: dict[str, Any]) -> None:
    # A first named hook would switch off those that load without being named.
    if _loads(settings.get("hooks")):
        return
    place: Any = settings
    for key in ("hooks", "internal", "entries", NAME):
        place = place.setdefault(key, {}) if isinstance(place, dict) else None
    if isinstance(place, dict):
        place["enabled"] = True


def _disable(settings: dict[str, Any]) -> None:
    internal = config.dig(settings, "hooks", "internal")
    entries = config.dig(internal, "entries")
    if not isinstance(entries, dict) or entries.pop(NAME, None) is None or entries:
        return
    # With the switch on and no hook named, every hook would load.
    del internal["entries"]
    if internal.get("enabled") is True and not config.dig(internal, "load", "extraDirs"):
        del internal["enabled"]
    for parent, key in ((settings["hooks"], "internal"), (settings, "hooks")):
        if not parent[key]:
            del parent[key]
