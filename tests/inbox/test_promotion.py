import json
import os
import shutil
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import pytest

from afterwit.errors import AfterwitWarning, InputError
from afterwit.inbox import files, learnings
from afterwit.inbox.promotion import promote
from afterwit.learning.learner import space_of
from tests.inbox.support import NOW, append, entries_in, entry, text_of, tree

FOUR = [
    entry(1, "The registry timed out", "low"),
    entry(2, "jq is missing"),
    entry(3, "npm broke the lock file", "high", fix="Use pnpm in this project."),
    entry(4, "The uploads were wiped", "critical", fix="Back up before any migration."),
]


def counts(report):
    return report.pending, report.skipped_low, report.learned, report.promoted, report.already_done


def test_each_priority_goes_to_its_place(learner, workspace):
    append(workspace.errors, "# ERRORS.md\n\n", *FOUR)
    report = promote(space_of(learner), workspace, now=NOW)
    assert (counts(report), report.reset) == ((4, 1, 3, 2, 0), True)
    assert [one.field("source-err-id")[-1] for one in entries_in(workspace.learnings)] == list(
        "234"
    )
    assert text_of(workspace.memory).splitlines()[1] == (
        "- Use pnpm in this project. (Error: `npm broke the lock file`) "
        "<!-- Source-Err-ID: ERR-20260401-003 -->"
    )
    archived = entries_in(workspace.archive("ERRORS", "202701"))
    assert [one.field("disposition") for one in archived] == [
        *("skipped_low", "learned_medium", "promoted_high", "promoted_high")
    ]
    assert {(one.field("status"), one.field("processed-at")) for one in archived} == {
        ("resolved", "2027-01-15T08:00:00.000Z")
    }
    assert text_of(workspace.errors) == "# ERRORS.md\n"


def test_the_command_and_its_dry_run(afterwit, workspace):
    append(workspace.errors, *FOUR)
    before, command = tree(workspace.root), ("inbox", "promote", "--workspace", workspace.root)
    planned = json.loads(afterwit(*command, "--dry-run", "--json").stdout)
    assert [planned[name] for name in ("pending", "skipped_low", "learned", "promoted")] == [
        4,
        1,
        3,
        2,
    ]
    assert tree(workspace.root) == before
    assert json.loads(afterwit("lessons", "--json").stdout) == []
    done = afterwit(*command, "--model", "openai/gpt-4o-mini")
    assert "promoted       2" in done.stdout
    assert "Going on without a model" in done.stderr


@pytest.mark.parametrize("witness", ["files", "archive", "store"])
def test_nothing_is_written_twice(open_space, space, new_workspace, tmp_path, witness):
    workspace = new_workspace(learnings_max_entries=0 if witness == "archive" else 120)
    append(workspace.errors, *FOUR)
    promote(space, workspace)
    if witness == "store":
        workspace.learnings.unlink()
    else:
        space = open_space(tmp_path / "another.db")
    before = text_of(workspace.learnings), text_of(workspace.memory)
    append(workspace.errors, *FOUR)
    assert counts(promote(space, workspace)) == (4, 1, 0, 0, 3)
    assert (text_of(workspace.learnings), text_of(workspace.memory)) == before


def test_what_another_tool_wrote_counts_too(space, workspace):
    source = "Source-Err-ID: ERR-20260401-003\n"
    append(workspace.learnings, f"## [LRN-1] x\n### Summary\nnpm broke the lock file\n- {source}")
    append(workspace.memory, f"- Prefer pnpm.\n  {source}")
    append(workspace.errors, FOUR[2])
    assert counts(promote(space, workspace)) == (1, 0, 0, 0, 1)


@pytest.mark.parametrize("together", [True, False])
def test_two_entries_with_one_id_both_survive(space, workspace, together):
    append(workspace.errors, FOUR[2])
    if not together:
        promote(space, workspace)
    append(workspace.errors, entry(3, "The disk is full", "high", fix="Prune old images."))
    promote(space, workspace)
    assert len(entries_in(workspace.learnings)) == 2
    assert len(entries_in(*workspace.archives("ERRORS"))) == 2
    assert text_of(workspace.memory).count("ERR-20260401-003") == 2


def test_repeats_merge_and_near_misses_do_not(space, workspace):
    told = [
        "pool-watch command not found during cron",
        "pool-watch cron failed because the command was not found",
        "disk-watch command not found during cron",
        "The nightly deploy of the web shop to staging was refused by the cluster",
        "The nightly deploy of the web shop to production was refused by the cluster",
    ]
    append(workspace.errors, *(entry(number, text) for number, text in enumerate(told)))
    assert promote(space, workspace).merged == 1
    merged = entries_in(workspace.learnings)[0]
    assert merged.values("source-err-id") == ["ERR-20260401-000", "ERR-20260401-001"]
    assert merged.field("also-seen-as") == told[1]


@pytest.mark.real_model
def test_embeddings_merge_a_rewording(open_space, workspace):
    append(
        workspace.errors,
        entry(
            1, "Could not connect to the database server", "high", fix="Start the database first."
        ),
        entry(2, "Database connection refused by the server", "high", fix="Start the database."),
        entry(3, "Could not connect to the mail server", "high", fix="Open the firewall."),
    )
    report = promote(open_space(embedder="local"), workspace)
    assert (report.merged, len(report.rules)) == (1, 2)


@pytest.mark.parametrize(("learned", "kept"), [(120, 120), (121, 80)])
def test_old_learnings_move_to_the_archive(space, workspace, learned, kept):
    append(workspace.learnings, "# Mine\n\n")
    append(workspace.errors, *(entry(number, f"Job {number} broke") for number in range(learned)))
    promote(space, workspace, now=NOW)
    held = entries_in(workspace.archive("LEARNINGS", "202701"), workspace.learnings)
    assert [one.summary for one in held] == [f"Job {number} broke" for number in range(learned)]
    assert len(entries_in(workspace.learnings)) == kept
    assert text_of(workspace.learnings).startswith("# Mine\n")


@pytest.mark.parametrize(("over", "moved"), [(0, 0), (1, 1)])
def test_fewer_are_kept_if_still_too_large(space, workspace, over, moved):
    text = entry(1, "old", status="resolved") + entry(2, "new", details="x" * 200_000)
    append(workspace.learnings, "#" * (256 * 1024 - len(text) - 1 + over), "\n", text)
    assert promote(space, workspace).learnings_archived == moved


def test_the_reset_loses_nothing(space, workspace, monkeypatch):
    own, unfinished = "\ufeff# Errors\n\n## Format\nMine.\n\n", entry(7, "b", status="in_progress")
    text = own + FOUR[1] + "Between.\n\n" + unfinished + entry(8, "c", status="fixed")
    append(workspace.errors, text.replace("\n", "\r\n"))
    late = [entry(9, "during the promotion"), entry(10, "during the reset itself")]
    rotate, archive = learnings.rotate, learnings.archive

    def after_an_append(step):
        def run(*arguments):
            if late:
                append(workspace.errors, late.pop(0).replace("\n", "\r\n"))
            return step(*arguments)

        return run

    expected = own + "Between.\n\n" + unfinished + "".join(late)
    monkeypatch.setattr(learnings, "rotate", after_an_append(rotate))
    monkeypatch.setattr(learnings, "archive", after_an_append(archive))
    promote(space, workspace)
    assert workspace.errors.read_bytes().decode() == expected.replace("\n", "\r\n")
    assert [one.summary for one in entries_in(*workspace.archives("ERRORS"))] == [
        "jq is missing",
        "c",
    ]


def test_a_failed_write_leaves_the_inbox(space, workspace):
    append(workspace.errors, *FOUR)
    workspace.memory.mkdir()
    with pytest.raises(InputError, match=r"MEMORY\.md"):
        promote(space, workspace)
    assert text_of(workspace.errors) == "".join(FOUR)


def test_an_agents_secret_goes_no_further(space, workspace):
    secret = "sk-" + "a1B2" * 8
    append(workspace.errors, entry(1, f"{secret} refused", "high", fix=secret, details=secret))
    report = promote(space, workspace)
    assert secret not in f"{report} {tree(workspace.root)} {space.lessons.find()}"


@pytest.mark.skipif(not hasattr(os, "fork"), reason="It forks.")
def test_a_kill_at_any_write_and_a_rerun_give_the_files_of_a_clean_run(
    open_learner, new_workspace, tmp_path, spawn, monkeypatch
):
    (live := tmp_path / "live").mkdir()
    (results := tmp_path / "results").mkdir()
    workspace = new_workspace("live/workspace")
    append(workspace.memory, "# Mine\n")
    append(workspace.errors, "# Errors\n\n", entry(20, "make hangs", "high"), entry(21, "old"))
    with open_learner(live / "store.db", embedder="none") as learner:
        promote(space_of(learner), workspace, now=NOW - 1)
    append(workspace.errors, *FOUR, entry(5, "make hangs", "high", fix="Pass -j1."), "Mine.\n")
    live.rename(tmp_path / "before")
    monkeypatch.setenv("LEARNINGS_MAX_ENTRIES", "3")
    script = Path(__file__).with_name("killing.py")
    assert spawn(script, tmp_path / "before", live, results, NOW).communicate()[1] == ""
    clean, killed = tree(results / "clean/workspace"), list(results.glob("[0-9]*"))
    assert ".learnings/archive/LEARNINGS-202701.md" in clean
    assert clean["MEMORY.md"].count(b"Source-Err-ID") == 3
    assert len(killed) > 25
    for result in killed:
        assert tree(result / "workspace") == clean, result.name
    shutil.rmtree(results)


def test_an_edit_keeps_the_files_mode(workspace):
    append(workspace.memory, "private\n")
    workspace.memory.chmod(0o600)
    files.edit(workspace.memory, str.upper)
    assert (text_of(workspace.memory), workspace.memory.stat().st_mode & 0o777) == (
        "PRIVATE\n",
        0o600,
    )


def test_the_report_is_sent_and_a_failed_send_fails_nothing(afterwit, workspace, monkeypatch):
    received = []

    class Service(BaseHTTPRequestHandler):
        def do_POST(self):
            received.append(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
            self.send_response(500 if "s3cret" in self.path else 200)
            self.end_headers()

        def log_message(self, *_):
            pass

    with HTTPServer(("127.0.0.1", 0), Service) as service:
        threading.Thread(target=service.serve_forever, args=(0.01,), daemon=True).start()
        address = f"json://127.0.0.1:{service.server_port}"
        monkeypatch.setenv("AFTERWIT_INBOX_NOTIFY", f"{address}/s3cret,{address}/ok nonsense")
        append(workspace.errors, entry(1, "<!channel> broke", "high", fix="Use pnpm."))
        done = afterwit("inbox", "promote", "--workspace", workspace.root)
        service.shutdown()
    assert (done.returncode, done.stderr.count("was not sent")) == (0, 2)
    assert "s3cret" not in done.stderr
    assert "Use pnpm. (Error: `< !channel> broke`)" in received[-1]["message"]


@pytest.mark.parametrize("details", ["```text\nlog\n```", "```\ncut off too"])
def test_an_entry_that_hides_another_stays_until_its_fence_is_closed(space, workspace, details):
    hidden = entry(2, "beta exploded", details=details)
    append(workspace.errors, entry(1, "alpha broke", details="```\ncut off."), hidden)
    with pytest.warns(AfterwitWarning, match="ERR-20260401-001 stays"):
        promote(space, workspace)
    assert hidden in text_of(workspace.errors)
    workspace.errors.write_text(text_of(workspace.errors).replace("cut off.", "cut off.\n```"))
    assert promote(space, workspace).pending == 1
    assert [one.summary for one in entries_in(workspace.learnings)] == [
        "alpha broke",
        "beta exploded",
    ]
    assert entries_in(workspace.errors) == []


def test_a_heading_in_a_closed_fence_does_not_hold_up_the_reset(space, workspace):
    append(workspace.errors, entry(1, "a", details=f"```\n{entry(9, 'forged')}```"))
    assert (promote(space, workspace).errors_archived, entries_in(workspace.errors)) == (1, [])


@pytest.mark.parametrize(
    ("one", "other", "merged"),
    [
        ("copy from staging to production failed", "copy from production to staging failed", 0),
        ("copy from staging to production failed", "failed to copy from production to staging", 0),
        ("billing cannot reach search", "search cannot reach billing", 0),
        ("copy from staging to production failed", "failed to copy to production from staging", 1),
    ],
)
def test_the_other_way_round_is_another_error(space, workspace, one, other, merged):
    append(workspace.errors, entry(1, one), entry(2, other))
    assert promote(space, workspace).merged == merged
