"""The error inbox: real ERRORS.md files against their known counts, and whole-process times."""

import json
import os
import re
import statistics
import subprocess
import sys
import tempfile
import time
from argparse import ArgumentParser
from pathlib import Path

from afterwit import Learner
from afterwit.inbox.entries import parse
from afterwit.inbox.files import TextFile
from afterwit.inbox.hosts.command import afterwit_command
from afterwit.inbox.workspace import Workspace
from benchmarks.common import DATA, machine, table

LOG_LINE = '{"time":"2026-12-24T10:00:00.000Z","message":"heartbeat ok","level":"info"}\n'
COUNTS = re.compile(r"^\| (\S+\.md) \|(?:[^|]*\|){3} (\d+) \| (\d+) \|", re.MULTILINE)


def real_files():
    folder, rows = DATA / "learnings", []
    for name, entries, pending in COUNTS.findall((folder / "SOURCES.md").read_text("utf-8")):
        found = parse(TextFile.read(folder / name).text)
        read = f"{len(found)}, {sum(entry.is_pending for entry in found)}"
        rows.append((name, f"{entries}, {pending}", read))
    table(["file", "entries, pending: labelled", "read"], rows)


def write_log(folder, megabytes):
    folder.mkdir()
    with (folder / "agent.log").open("w") as log:
        for _ in range(megabytes):
            log.write(LOG_LINE * (2**20 // len(LOG_LINE) + 1))
        log.write(LOG_LINE * 300 + "ERROR the queue is stuck\n")
    return folder


def new_workspace(root):
    (root / "memory").mkdir(parents=True)
    for day in (1, 2, 3):
        (root / f"memory/2026-12-0{day}.md").write_text("- Reviewed the importer.\n" * 100)
    return root


def cases(folder, megabytes, rules):
    """By name: a command, its input, and what to do before each run."""
    found = {"Python alone": ([sys.executable, "-c", "pass"], "", None)}
    for name, size in (("23 KB", 0), (f"{megabytes:,} MB", megabytes)):
        logs, root = write_log(folder / name, size), new_workspace(folder / f"for {name}")
        scan = afterwit_command("inbox", "scan", "--workspace", str(root), "--logs", str(logs))

        def grow(logs=logs):
            with (logs / "agent.log").open("a") as log:
                log.write(LOG_LINE)

        found[f"scan, {name} log, unchanged"] = scan, "", None
        found[f"scan, {name} log, grown by a harmless line"] = scan, "", grow
    root = new_workspace(folder / "project")
    with Learner(folder / "store.db", embedder="none", background=False) as learner:
        for number in range(rules):
            text = f"Restart unit {number} before deploying service {number}."
            learner.teach(text, scope=Workspace(root).scope)
    hook = afterwit_command("hooks", "run", "claude-code", f"--store={folder / 'store.db'}")
    events = {
        f"hook on a prompt, {rules} rules": {"prompt": "Deploy service 7"},
        "hook on a prompt that corrects": {"prompt": "No, always use pnpm."},
        "hook after a command": {"hook_event_name": "PostToolUse", "tool_input": {"command": "ls"}},
    }
    for name, event in events.items():
        shared = {"hook_event_name": "UserPromptSubmit", "cwd": str(root), "session_id": "one"}
        found[name] = hook, json.dumps(shared | event), None
    return found


def processor_seconds():
    spent = os.times()
    return spent.children_user + spent.children_system


def timings(runs, megabytes, rules):
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        # As in an installed copy, bytecode is compiled once: in the first round, which is dropped.
        own = {"XDG_STATE_HOME": name, "PYTHONPYCACHEPREFIX": str(folder / "bytecode")}
        environment = os.environ | own | {"PYTHONDONTWRITEBYTECODE": ""}
        measured = cases(folder, megabytes, rules)
        times = {case: [] for case in measured}
        for _ in range(runs + 1):
            for case, (command, event, prepare) in measured.items():
                if prepare:
                    prepare()
                started, used = time.perf_counter(), processor_seconds()
                options = {"env": environment, "capture_output": True, "text": True}
                done = subprocess.run(command, input=event, check=True, **options)
                times[case].append((time.perf_counter() - started, processor_seconds() - used))
                assert "Deploy" not in event or "service 7" in done.stdout
        assert not list(folder.rglob("hooks.log")), "A hook failed."
    rows = []
    for case, spent in times.items():
        clock, processor = zip(*spent[1:], strict=True)
        figures = statistics.median(clock), max(clock), statistics.median(processor)
        rows.append((case, *(f"{1000 * seconds:,.0f}" for seconds in figures)))
    table(["whole process", "median ms", "worst ms", "processor ms"], rows)


if __name__ == "__main__":
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=9)
    parser.add_argument("--megabytes", type=int, default=1024)
    parser.add_argument("--rules", type=int, default=200)
    given = parser.parse_args()
    print(f"{machine()}\n")
    real_files()
    timings(given.runs, given.megabytes, given.rules)
