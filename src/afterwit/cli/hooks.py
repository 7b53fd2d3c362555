from pathlib import Path
from typing import Annotated, Literal

from typer import Option

from afterwit.cli import common
from afterwit.errors import InputError
from afterwit.inbox.hosts import claude_setup, openclaw_setup
from afterwit.inbox.hosts.command import choices
from afterwit.settings import Settings

app = common.App("Connect the error inbox to a coding agent.")

Host = Literal["openclaw", "claude-code"]
Project = Annotated[
    Path | None, Option(metavar="DIR", help="Claude Code: only for this project, not for all.")
]


@app.command()
@common.with_settings
def install(settings: Settings, host: Host, project: Project = None) -> None:
    """Add the hooks, with this store and space. Your other settings stay."""
    chosen = choices(settings.store, settings.space)
    if _is_openclaw(host, project):
        told = openclaw_setup.install(chosen)
    else:
        told = claude_setup.install(claude_setup.settings_path(project), chosen)
    common.show("\n".join(told))


@app.command()
@common.with_settings
def uninstall(_settings: Settings, host: Host, project: Project = None) -> None:
    """Remove the hooks. What was learned stays."""
    if _is_openclaw(host, project):
        told = openclaw_setup.uninstall()
    else:
        told = claude_setup.uninstall(claude_setup.settings_path(project))
    common.show("\n".join(told))


def _is_openclaw(host: Host, project: Path | None) -> bool:
    if host == "openclaw" and project is not None:
        raise InputError("OpenClaw's hook serves all its workspaces. Leave out --project.")
    return host == "openclaw"
