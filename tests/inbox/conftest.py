import dataclasses

import pytest

from afterwit.inbox.options import Options
from afterwit.inbox.workspace import Workspace
from afterwit.learning.learner import space_of


@pytest.fixture(autouse=True)
def no_host(clean_machine, monkeypatch, tmp_path):
    """No test sees this machine's OpenClaw or Claude Code."""
    for name in ("CLAUDE_PROJECT_DIR", *(one.name.upper() for one in dataclasses.fields(Options))):
        monkeypatch.delenv(name, raising=False)
    (tmp_path / "logs").mkdir()
    monkeypatch.setenv("OPENCLAW_STATE_DIR", str(tmp_path / "open claw"))
    monkeypatch.setenv("OPENCLAW_LOGS_DIR", str(tmp_path / "logs"))
    monkeypatch.setenv("CLAUDE_CONFIG_DIR", str(tmp_path / "claude"))
    monkeypatch.setenv("AFTERWIT_STORE", str(tmp_path / "store.db"))


@pytest.fixture
def new_workspace(tmp_path):
    def make(name="my project", **options):
        (tmp_path / name).mkdir(exist_ok=True)
        return Workspace(tmp_path / name, Options(**options))

    return make


@pytest.fixture
def workspace(new_workspace):
    return new_workspace()


@pytest.fixture
def open_space(open_learner):
    return lambda *store, **options: space_of(open_learner(*store, **options))


@pytest.fixture
def space(open_space):
    return open_space()
