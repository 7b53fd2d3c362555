"""Where OpenClaw keeps its workspace and its log."""

import os
import re
from pathlib import Path
from typing import Any

from afterwit.errors import InputError
from afterwit.inbox.files import TextFile
from afterwit.inbox.hosts import config
from afterwit.inbox.sources import newest


def state_folder() -> Path:
    name = f".openclaw-{_profile()}" if _profile() else ".openclaw"
    return _variable("OPENCLAW_STATE_DIR") or _home() / name


def config_path() -> Path:
    return _variable("OPENCLAW_CONFIG_PATH") or state_folder() / "openclaw.json"


def default_workspace() -> Path:
    if named := _variable("OPENCLAW_WORKSPACE"):
        return named
    agents = _settings().get("agents")
    theirs = (
        _path(config.dig(agents, "entries", "main", "workspace"))
        or _path(config.dig(agents, "defaults", "workspace"))
        or _variable("OPENCLAW_WORKSPACE_DIR")
        or state_folder() / "workspace"
    )
    # Without OpenClaw, it is the project in which another host's hook has started an inbox.
    return (
        Path.cwd() if not theirs.expanduser().is_dir() and Path(".learnings").is_dir() else theirs
    )


def logs(named: Path | None = None) -> Path | None:
    """A log, or a folder of them. Only one that the user named has to exist."""
    if named := named or _variable("OPENCLAW_LOGS_DIR"):
        if not (named := named.expanduser()).exists():
            raise InputError(f"There is no {named}. Name the folder of the logs: --logs.")
        return named
    if configured := _path(config.dig(_settings(), "logging", "file")):
        return configured if configured.is_file() else None
    from tempfile import gettempdir

    user = f"-{os.getuid()}" if hasattr(os, "getuid") else ""
    pattern = f"openclaw-{_profile()}-*.log" if _profile() else "openclaw-[0-9]*.log"
    for folder in (Path("/tmp/openclaw"), Path(gettempdir(), f"openclaw{user}")):
        # Anyone can make a folder there, and what we read may become a rule.
        if folder.is_dir() and (not user or folder.stat().st_uid == os.getuid()):
            return next(iter(newest(folder, pattern, 1)), None)
    return None


def _settings() -> dict[str, Any]:
    return config.lenient(TextFile.read(config_path()).text, config_path())


def _profile() -> str:
    profile = os.environ.get("OPENCLAW_PROFILE", "").strip()
    return "" if profile.lower() == "default" else profile


def _home() -> Path:
    return Path(os.environ.get("OPENCLAW_HOME", "").strip() or "~").expanduser()


def _variable(name: str) -> Path | None:
    return _path(os.environ.get(name))


def _path(value: object) -> Path | None:
    if not isinstance(value, str) or not value.strip():
        return None
    text = re.sub(r"\$\{(\w+)\}", lambda name: os.environ.get(name[1], name[0]), value.strip())
    return _home() / text[2:] if text[:2] in {"~", "~/", "~\\"} else Path(text)
