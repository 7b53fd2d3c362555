"""The docs' examples run, their links resolve, and the generated pages are current."""

import importlib
import re
import subprocess
from pathlib import Path

import pytest

from tests.support.api_page import MISSING, api_page
from tests.support.provider import tool_loop
from tests.support.settings_page import settings_page

ROOT = Path(__file__).parents[1]
PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md"), *ROOT.glob("examples/*.md")])
LAST_RELEASE = "cf7d859"
WITH_THEIR_OWN_TEST = ("tutorial.md", "README.md", "README.zh-CN.md")


def examples(page):
    return examples_in(page.read_text("utf-8"))


def examples_in(text):
    blocks = re.findall(r"^(<!-- not run -->\n)?```python\n(.*?)^```", text, re.S | re.M)
    return [code for is_left_out, code in blocks if not is_left_out]


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text("utf-8"), re.M)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize(
    "page",
    [page for page in PAGES if examples(page) and page.name not in WITH_THEIR_OWN_TEST],
    ids=lambda page: page.name,
)
def test_the_examples_run(page):
    namespace = {"__name__": "__main__"}
    for code in examples(page):
        exec(compile(code, str(page), "exec"), namespace)


def test_the_examples_of_the_last_release_still_run(monkeypatch, provider, tmp_path):
    def git(*arguments):
        return subprocess.check_output(["git", "-C", ROOT, *arguments], encoding="utf-8")

    monkeypatch.setenv("OPENAI_BASE_URL", provider.url)
    monkeypatch.setenv("OPENAI_API_KEY", "test")
    pages, ran = git("ls-tree", "--name-only", LAST_RELEASE, "README.md", "docs/").split(), 0
    for name in (one for one in pages if one.endswith(".md") and "tutorial" not in one):
        (folder := tmp_path / Path(name).stem).mkdir()
        monkeypatch.chdir(folder)
        namespace = {"__name__": "__main__"}
        for code in examples_in(git("show", f"{LAST_RELEASE}:{name}")):
            exec(compile(code, name, "exec"), namespace)
            ran += 1
    assert ran >= 10


@pytest.mark.parametrize("name", ["README.md", "README.zh-CN.md"])
def test_the_readmes_agent_is_held_at_its_call(name, provider, monkeypatch):
    provider.replies = [tool_loop(("refund", {"order": "A7", "euros": 950}))]
    monkeypatch.setenv("OPENAI_BASE_URL", provider.url)
    monkeypatch.setenv("OPENAI_API_KEY", "test")
    importlib.import_module("agents").set_tracing_disabled(True)
    (code,) = examples(ROOT / name)
    exec(compile(code, name, "exec"), {"__name__": "__main__"})
    first, second = map(str, provider.requests[:2])
    assert "over 200" not in first and "over 200" in second and "Refunded." not in second


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_resolve(page):
    prose = re.sub(r"```.*?```|`[^`\n]*`", "", page.read_text("utf-8"), flags=re.S)
    for file, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose):
        target = page.parent / file if file else page
        assert target.exists(), file
        assert not anchor or anchor in anchors(target), f"{file}#{anchor}"


def test_the_settings_page_is_current():
    stored = (ROOT / "docs/settings.md").read_text("utf-8")
    assert stored == settings_page(), "Run: python -m tests.support.settings_page"


def test_the_api_reference_is_current_and_every_public_name_has_a_docstring():
    stored = (ROOT / "docs/api.md").read_text("utf-8")
    assert stored == api_page(), "Run: python -m tests.support.api_page"
    assert MISSING not in stored, f"Look for '{MISSING}' in docs/api.md."


@pytest.mark.long
@pytest.mark.real_model
def test_the_support_agent_learns_for_one_customer(spawn):
    process = spawn(ROOT / "examples/support_agent.py")
    printed, errors = process.communicate(timeout=300)
    assert process.returncode == 0, errors
    assert re.findall(r"^  \[(.*?)\]", printed, re.M)[-2:] == ["balance", "order_status"]
