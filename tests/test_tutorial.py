"""The tutorial's files and commands, run as a reader would, print what the page shows."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.provider import tool_loop
from tests.test_docs import ROOT

PAGE = (ROOT / "docs/tutorial.md").read_text("utf-8")
AUTHOR = {
    f"GIT_{role}_{part}": "a" for role in ("AUTHOR", "COMMITTER") for part in ("NAME", "EMAIL")
}


@pytest.fixture
def shell(tmp_path):
    """Runs a command in the reader's folder."""
    folder = shutil.copytree(ROOT / "examples/desk", tmp_path / "desk")
    for code, name in re.findall(r"^```python\n(# (\w+\.py)\n.*?)^```", PAGE, re.S | re.M):
        (folder / name).write_text(code, "utf-8")

    def run(command, status=0):
        path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
        env = os.environ | AUTHOR | {"PATH": path, "GIT_CONFIG_GLOBAL": os.devnull}
        done = subprocess.run(
            command, shell=True, cwd=folder, env=env, capture_output=True, encoding="utf-8"
        )
        assert done.returncode == status, f"{command}\n{done.stderr}"
        return done.stdout

    return run


def words(text):
    return " ".join(text.split())


@pytest.mark.long
@pytest.mark.real_model
def test_each_command_prints_what_the_page_shows(shell):
    consoles = "".join(re.findall(r"^```console\n(.*?)^```", PAGE, re.S | re.M))
    steps = re.findall(r"^\$ (.*)\n((?:[^$].*\n)*)", consoles, re.M)
    assert len(steps) == PAGE.count("\n$ ")
    for command, shown in steps:
        pattern = ".*".join(re.escape(words(part)) for part in shown.split("..."))
        printed = shell(command)
        assert re.fullmatch(pattern, words(printed)), f"{command}\n{printed}"
    shell("sed -i s/s.result.group/false/ playbook.toml && " + steps[-2][0])
    shell(steps[-1][0], status=1)


def test_a_chat_model_reads_the_lesson_as_its_calls_result(shell, provider, monkeypatch):
    calls = [(name, {"booking": "B300"}) for name in ("get_booking", "cancel", "escalate")]
    provider.replies = [tool_loop(*calls)]
    monkeypatch.setenv("OPENAI_BASE_URL", provider.url)
    monkeypatch.setenv("OPENAI_API_KEY", "test")
    monkeypatch.setenv("DESK_MODEL", "any")
    assert "cancel was held" in shell("python teach.py && python one.py")
    assert ["never cancelled" in str(one) for one in provider.prompts] == [False, False, True, True]
