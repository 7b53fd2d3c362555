"""`afterwit inbox scan`, which starts without typer."""

import json
import sys
from argparse import SUPPRESS, ArgumentParser
from pathlib import Path

from afterwit.cli.env_file import load_env_file
from afterwit.inbox.hosts import openclaw
from afterwit.inbox.layout import printable
from afterwit.inbox.scan import ScanReport, scan
from afterwit.inbox.workspace import Workspace
from afterwit.text.tokens import counted

ABOUT = "Find errors and corrections in the newest notes and the log."
WORKSPACE = "The agent's folder. Unset: OPENCLAW_WORKSPACE, then OpenClaw's own."
LOGS = "A folder of logs, or one log. Unset: OPENCLAW_LOGS_DIR, then OpenClaw's own."


def main(arguments: list[str]) -> int:
    parser = ArgumentParser("afterwit inbox scan", description=ABOUT, allow_abbrev=False)
    parser.add_argument("--workspace", type=Path, metavar="DIR", help=WORKSPACE)
    parser.add_argument("--logs", type=Path, metavar="DIR", help=LOGS)
    parser.add_argument("--json", action="store_true", help="Print JSON.")
    for name in ("--store", "--space", "--model", "--embedder"):  # every command takes these
        parser.add_argument(name, help=SUPPRESS)
    given = parser.parse_args(arguments)
    load_env_file()
    run(given.workspace, given.logs, as_json=given.json)
    return 0


def run(folder: Path | None, logs: Path | None, *, as_json: bool) -> None:
    workspace = Workspace(folder or openclaw.default_workspace())
    report = scan(workspace, openclaw.logs(logs))
    for warning in report.warnings:
        print(f"afterwit: warning: {printable(warning)}", file=sys.stderr)
    print(_as_json(report) if as_json else printable(_as_text(report, workspace)))


def _as_json(report: ScanReport) -> str:
    entries = [
        {"id": one.id, "category": one.title, "priority": one.priority, "summary": one.summary}
        for one in report.added
    ]
    counts = {"added": len(entries), "repeats": report.repeats, "deferred": report.deferred}
    files = [str(path) for path in report.files]
    return json.dumps(counts | {"entries": entries, "files": files}, ensure_ascii=False, indent=2)


def _as_text(report: ScanReport, workspace: Workspace) -> str:
    if not report.files:
        return f"There is nothing to scan: no {workspace.root / 'memory/*.md'}, and no log."
    lines = [f"{one.id}  {one.priority:8}  {one.summary}" for one in report.added]
    total = f"Read {counted(len(report.files), 'file')}: {len(report.added)} new"
    total += f", {counted(report.repeats, 'repeat')}" if report.repeats else ""
    total += f", {report.deferred} left for the next scan" if report.deferred else ""
    return "\n".join([*lines, f"{total}."])
