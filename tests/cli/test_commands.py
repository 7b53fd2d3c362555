import json

import pytest

from afterwit.cli import COMMANDS
from afterwit.testing import word_embedder


@pytest.fixture
def ask(afterwit):
    def run(*arguments):
        done = afterwit(*arguments, "--store", "store.db", "--json")
        assert done.returncode == 0, done.stderr
        return json.loads(done.stdout)

    return run


def test_a_lessons_whole_life(ask, afterwit):
    lesson = ask("lessons", "add", "Be brief.", "--trial", "--kind", "chat")["id"]
    assert ask("lessons", "edit", lesson, "Be short.")["text"] == "Be short."
    for command, status in (("pin", "pinned"), ("retire", "retired"), ("restore", "pinned")):
        assert ask("lessons", command, lesson)["status"] == status
    assert ask("lessons", "show", lesson)["kind"] == "chat"
    assert [change["action"].split()[0] for change in ask("log")] == [
        "restore",
        "retire",
        "pin",
        "edit",
        "add",
    ]
    assert len(ask("log", "undo", "--since", "1h")) == 5
    assert ask("lessons")[0]["text"] == "Be brief."
    assert afterwit("lessons", "delete", lesson, "--store", "store.db").returncode == 0
    assert ask("lessons", "list") == ask("log") == []


def test_stored_text_cannot_steer_the_terminal(afterwit):
    afterwit("lessons", "add", "[red]Be \x1b[2Jbrief.[/]")
    listed = afterwit("lessons").stdout
    assert "[red]Be" in listed and "\x1b" not in listed


def test_why_names_each_piece_and_its_origin(open_learner, ask, afterwit):
    learner = open_learner()
    first = learner.record(learner.recall("ship it"), "x", correction="by air", comment="No boats")
    learner.teach("Maybe.", pinned=False)
    episode = next(one for one in iter(lambda: learner.recall("ship it"), None) if one.withheld)
    pieces = {piece["type"]: piece for piece in ask("log", "why", episode.id)["pieces"]}
    assert not pieces["lesson"]["applied"]
    assert pieces["example"]["episodes"] == pieces["comment"]["episodes"] == [first.id]
    assert "lesson, withheld" in afterwit("log", "why", episode.id, "--store", "store.db").stdout


def test_export_then_import_into_another_space(ask, afterwit):
    ask("lessons", "add", "Be brief.")
    afterwit("export", "space.jsonl", "--store", "store.db")
    assert ask("import", "space.jsonl", "--space", "b")["lessons"] == 1
    assert ask("lessons", "--space", "b") == ask("lessons")
    assert "store itself" in afterwit("export", "store.db", "--store", "store.db").stderr
    assert "--yes" in afterwit("forget", "--everything", "--store", "store.db").stderr
    afterwit("forget", "--everything", "--yes", "--store", "store.db")
    assert ask("lessons") == [] and ask("lessons", "--space", "b")


def test_replay_with_a_runner_of_ones_own(open_learner, ask, tmp_path):
    learner = open_learner()
    for number in range(20):
        learner.record(learner.recall(f"task {number}"), "x", score=0, trace=["tool"])
    lesson = learner.teach("Try harder.", pinned=False)
    (tmp_path / "own_runner.py").write_text("def run(episode): return len(episode.lessons)")
    assert ask("lessons", "test", lesson.id, "--runner", "own_runner:run")["status"] == "proven"
    assert "falling" in ask("reflect")["summary"]


def test_doctor_notices_another_embedder_and_reindexes(
    open_learner, afterwit, provider, monkeypatch
):
    open_learner(embedder=lambda texts: -word_embedder(texts)).add_fact("The sky is blue")
    monkeypatch.setenv("AFTERWIT_EMBEDDER_BASE_URL", provider.url)
    command = ("doctor", "--store", "store.db", "--embedder", "mock")
    done = afterwit(*command)
    assert done.returncode == 1 and "--reindex" in done.stdout
    assert afterwit(*command, "--reindex").returncode == 0


def test_a_dot_env_file_gives_settings(spawn, tmp_path):
    (tmp_path / ".env").write_text("AFTERWIT_STORE=mine.db\r\n", "utf-8-sig")
    assert spawn("-m", "afterwit", "lessons", "add", "Be brief.").wait(60) == 0
    assert (tmp_path / "mine.db").exists()


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["lesons"], "Did you mean 'lessons'"),
        (["lessons", "show", "nothing"], "no lesson 'nothing'"),
        (["lessons", "list", "--status", "good"], "--status"),
        (["log", "undo", "--since", "soon"], "no time"),
        (["import", "absent.txt"], "Cannot read"),
        (["reflect", "--model", "openai/x"], "OPENAI_API_KEY"),
    ],
)
def test_a_users_error_is_one_line(afterwit, arguments, cause):
    done = afterwit(*arguments)
    assert done.returncode != 0 and cause in done.stderr and done.stderr.count("\n") == 1


@pytest.mark.parametrize("command", COMMANDS)
def test_every_command_has_help(spawn, command):
    process = spawn("-m", "afterwit", command, "--help")
    assert f"afterwit {command}" in process.stdout.read()
    assert process.wait() == 0


def test_importing_and_help_load_nothing_heavy(spawn):
    process = spawn("-X", "importtime", "-m", "afterwit", "--help")
    shown, imported = process.communicate()
    assert "practice" in shown
    assert not [name for name in ("numpy", "sqlalchemy", "pydantic", "typer") if name in imported]


def test_forgetting_a_mistyped_scope_says_that_nothing_was_erased(afterwit, open_learner, store):
    open_learner(store).teach("Be brief.", scope="bob")
    said = [afterwit("forget", "--scope", name, "-y", "--store", store) for name in ("Bob", "bob")]
    assert "Nothing was erased" in said[0].stdout and said[1].stdout == "Erased.\n"
