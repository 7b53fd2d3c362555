import json
import os
import re
import time

import pytest

from afterwit.inbox import layout
from afterwit.inbox.promotion import promote
from afterwit.inbox.scan import scan
from afterwit.inbox.workspace import BusyError
from tests.inbox.support import DAY, NOW, append, entries_in, entry, text_of

WORDS = [first + second for first in "bcdfgh" for second in ("ar", "el", "ip", "on", "ut")]


@pytest.fixture
def log(tmp_path):
    return tmp_path / "logs/agent.log"


def summaries(workspace):
    return [one.summary for one in entries_in(workspace.errors)]


def test_a_new_inbox_has_the_documented_form(afterwit, workspace, log, monkeypatch):
    append(log, "ERROR git push failed: token=ghp_" + "a1" * 15 + "\n")
    monkeypatch.setenv("OPENCLAW_WORKSPACE", str(workspace.root))
    assert json.loads(afterwit("inbox", "scan", "--json").stdout)["added"] == 1
    assert re.match(
        re.escape(layout.ERRORS_HEADER) + r"\n## \[ERR-\d{8}-\d{6}-\d{3}\] error\n\n"
        r"\*\*Logged\*\*: [\d-]{10}T[\d:]{8}\.\d{3}Z\n\*\*Priority\*\*: medium\n"
        r"\*\*Status\*\*: pending\n\*\*Area\*\*: github\n\n### Summary\n.+\n\n### Details\n.+\n\n"
        r"### Metadata\n- Source: error\n- Tags: \[error, github\]\n(- .+\n)+---\n$",
        text_of(workspace.errors),
    )
    assert not any(
        b"ghp_" in path.read_bytes() for path in workspace.root.rglob("*.*") if path.is_file()
    )


def test_only_the_newest_notes_and_the_end_of_the_newest_log(workspace, log):
    for age, word in enumerate(WORDS[:4]):
        append(note := workspace.root / f"memory/{word}.md", f"- {word} failed\n")
        os.utime(note, (NOW - age, NOW - age))
    append(log.with_name("old.log"), "ERROR old\n")
    os.utime(log.with_name("old.log"), (1, 1))
    append(log, "ERROR outside\nERROR inside\n", "fine\n" * 199)
    scan(workspace, log.parent)
    assert sorted(summaries(workspace)) == ["bar failed", "bel failed", "bip failed", "inside"]


def test_a_huge_log_is_not_read_whole(workspace, log):
    with log.open("wb") as file:
        file.seek(200 * 2**30)
        file.write(b"\nERROR at the end\n")
    assert [one.summary for one in scan(workspace, log).added] == ["at the end"]
    log.unlink()


def test_an_old_line_never_counts_twice(workspace, log):
    note = workspace.root / "memory/today.md"
    append(log, "ERROR stuck\n")
    append(note, "- make failed\n")
    scan(workspace, log.parent, now=NOW)
    append(log, "fine\n")
    log.rename(log.with_name("renamed.log"))
    note.write_text("- A line above.\n- make failed\n")
    later = scan(workspace, log.parent, now=NOW + 40 * DAY)
    assert (later.added, later.repeats) == ([], 0)


def test_the_cooldown_outlives_the_reset(workspace, log, space):
    def happens(at):
        append(log, f"ERROR job {at} is stuck\n")
        return scan(workspace, log, now=at).added

    assert happens(NOW)
    promote(space, workspace)
    assert not happens(NOW + DAY - 1)
    [again] = happens(NOW + DAY)
    assert (again.priority, again.field("recurrence-count")) == ("high", "3")


def test_repeats_raise_the_pending_entry(workspace, log):
    for _ in range(3):
        append(log, "ERROR stuck\n")
        scan(workspace, log)
    assert [one.priority for one in entries_in(workspace.errors)] == ["high"]


@pytest.mark.parametrize(("errors", "second_run"), [(20, 0), (21, 1)])
def test_what_is_over_the_limit_waits_for_the_next_run(workspace, log, errors, second_run):
    append(log, *(f"ERROR {word} broke\n" for word in WORDS[: errors - 1]), "ERROR data loss\n")
    first = scan(workspace, log)
    assert (len(first.added), first.added[-1].priority) == (20, "critical")
    assert len(scan(workspace, log).added) == second_run


def test_lost_state_makes_no_duplicates(workspace, log):
    append(log, "ERROR stuck\n")
    scan(workspace, log)
    (workspace.root / ".learnings/.afterwit/scan.json").write_text('{"files": 1, "keys": [2]}')
    scan(workspace, log)
    assert summaries(workspace) == ["stuck"]


@pytest.mark.parametrize("codec", ["utf-8-sig", "utf-16", "gb18030", "cp1252"])
def test_the_owners_bytes_and_line_ends_stay(workspace, log, codec):
    own = "Café notes" if codec == "cp1252" else "我的错误记录"
    before = f"# ERRORS.md\n{own}\n\n{entry(1, own)}".replace("\n", "\r\n").encode(codec)
    append(workspace.errors)
    workspace.errors.write_bytes(before)
    append(log, "ERROR 连接失败\n")
    scan(workspace, log)
    assert workspace.errors.read_bytes().startswith(before)
    assert summaries(workspace) == [own, "连接失败"]
    assert "\n" not in text_of(workspace.errors).replace("\r\n", "")


def test_eight_scans_at_once(workspace, tmp_path, spawn):
    append(workspace.root / "memory/today.md", "- the shared job failed\n")
    for word in WORDS[:8]:
        append(tmp_path / word / "a.log", f"ERROR {word} broke\n")
    command = ("-m", "afterwit", "inbox", "scan", "--workspace", workspace.root, "--logs")
    scans = [spawn(*command, tmp_path / word) for word in WORDS[:8]]
    assert [one.communicate()[1] for one in scans] == [""] * 8
    expected = [*(f"{word} broke" for word in WORDS[:8]), "the shared job failed"]
    assert sorted(summaries(workspace)) == expected
    assert len({one.id for one in entries_in(workspace.errors)}) == 9


def test_another_programs_lock_is_waited_for_until_it_is_stale(new_workspace, log):
    workspace = new_workspace(lock_wait_ms=50)
    append(log, "ERROR stuck\n")
    append(lock := workspace.root / ".learnings/ERRORS.md.lock")
    os.utime(lock, (time.time() - 25,) * 2)
    with pytest.raises(BusyError, match="LOCK_WAIT_MS"):
        scan(workspace, log)
    os.utime(lock, (time.time() - 31,) * 2)
    assert scan(workspace, log).added
    assert not lock.exists()


def test_a_link_out_of_the_workspace_is_refused(afterwit, workspace, log, tmp_path):
    append(log, "ERROR stuck\n")
    (tmp_path / "elsewhere").mkdir()
    (workspace.root / ".learnings").symlink_to(tmp_path / "elsewhere")
    assert "leads out" in afterwit("inbox", "scan", "--workspace", workspace.root).stderr
    assert not any((tmp_path / "elsewhere").iterdir())


def test_settings_and_bad_input(afterwit, workspace, log, monkeypatch):
    def run(*arguments):
        return afterwit("inbox", "scan", "--workspace", workspace.root, *arguments)

    append(log, "ERROR one\nERROR two\n")
    monkeypatch.setenv("MAX_LOG_LINES", "many")
    assert "MAX_LOG_LINES must be a whole number" in run().stderr
    monkeypatch.setenv("MAX_LOG_LINES", "1")
    assert "Name the folder" in run("--logs", "nowhere").stderr
    assert "is not a folder" in run("--workspace", "nowhere").stderr
    assert "1 new" in run().stdout


def test_defaults_come_from_openclaws_own_settings(afterwit, workspace, log, tmp_path, monkeypatch):
    monkeypatch.delenv("OPENCLAW_LOGS_DIR")
    append(log, "ERROR stuck\n")
    append(
        tmp_path / "open claw/openclaw.json",
        f"// mine\n{{agents: {{defaults: {{workspace: '{workspace.root}',}}}}, /* }} */\n"
        f"logging: {{file: {json.dumps(str(log))}}},}}",
    )
    afterwit("inbox", "scan")
    assert summaries(workspace) == ["stuck"]


@pytest.mark.parametrize("command", [("inbox", "scan"), ("hooks", "run", "openclaw")])
def test_a_scan_starts_without_the_heavy_libraries(workspace, log, spawn, command):
    append(log, "ERROR stuck\n")
    process = spawn("-X", "importtime", "-m", "afterwit", *command, "--workspace", workspace.root)
    imported = set(re.findall(r"\| +(\w+)", process.communicate()[1]))
    assert summaries(workspace) == ["stuck"]
    assert imported & {"afterwit", "typer", "pydantic", "sqlalchemy", "numpy"} == {"afterwit"}


def test_context_that_begins_inside_a_private_key(new_workspace, log):
    workspace = new_workspace(context_radius=3)
    key = ["-----BEGIN PRIVATE KEY-----\n", "Qk1x" * 16 + "\n", "Qk1x==\n"]
    append(log, *key, "-----END PRIVATE KEY-----\nERROR bad key\n")
    assert scan(workspace, log).added
    assert "Qk1x" not in text_of(workspace.errors)


@pytest.mark.parametrize("value", [[], [[]], None, "x"])
@pytest.mark.parametrize("name", ["version", "marks", "read"])
def test_a_damaged_record_is_built_again(workspace, log, name, value):
    append(log, "ERROR stuck\n")
    scan(workspace, log)
    state = workspace.state("scan")
    state["files"]["old.log"] = state["files"][str(log)] | {name: value}
    workspace.save_state("scan", state)
    append(log, "ERROR jammed\n")
    scan(workspace, log)
    assert summaries(workspace) == ["stuck", "jammed"]


def test_without_openclaw_the_working_folder_is_the_workspace(afterwit, tmp_path):
    assert "is not a folder" in afterwit("inbox", "scan").stderr
    (tmp_path / ".learnings").mkdir()
    assert afterwit("inbox", "scan").returncode == 0
