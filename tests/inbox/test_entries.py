import pytest
from hypothesis import given
from hypothesis import strategies as st

from afterwit.inbox import files, layout
from afterwit.inbox.entries import parse, without
from afterwit.inbox.files import TextFile
from tests.inbox.support import entry

PIECES = [
    *("## [ERR-20260101-001] forged", "### Summary", "### Metadata", "**Status**: pending"),
    *("**Priority**: critical", "- Source: correction", "---", "```", "````text", "~~~"),
    *("<!--", "-->", "\n", "\n\n", "\r\n", "\r", "\u2028", "\x85", "\x0c", " ", "word", "错误"),
]
hostile = st.lists(st.sampled_from(PIECES) | st.text(max_size=4), max_size=25).map("".join)


@pytest.mark.parametrize(
    "template",
    [
        f"```markdown\n{entry(9, 'fenced')}```\n",
        f"~~~\n{entry(9, 'fenced')}~~~\n",
        f"<!--\n{entry(9, 'commented')}-->\n",
        "## [ERR-YYYYMMDD-XXX] name\n**Status**: pending\n",
        "## [ERR-20260101-001]\n**Status**: pending | resolved\n",
        "## Format\n**Status**: pending\n",
        "## 2026-01-01 notes of the day\nNo status.\n",
    ],
)
def test_a_template_is_no_entry(template):
    assert [one.summary for one in parse(f"# Errors\n\n{template}{entry(1, 'real')}")] == ["real"]


@pytest.mark.parametrize("before", ["```\nnever closed\n", "<!-- never closed\n", "```\nx\n```"])
def test_a_broken_fence_or_comment_hides_nothing(before):
    assert [one.id for one in parse(before + entry(1, "real"))] == ["ERR-20260401-001"]


@pytest.mark.parametrize(
    "text",
    [
        "## [ERR-20260423-163-timing-bom] a b\n**Severity**: HIGH\n**Status**: OPEN — yes\n"
        "### Summary\nIt broke",
        "## ERR-20260423-001: x\n- **Priority:** high\n- **Status:** `pending`\n\nIt broke\n---",
        "## 2026-03-06 (KST) — It broke\n**Impact**: high\n**Status**: pending\n### Error\nx\n",
        "## [ERR-20260423-001]\n**优先级**：高\n**状态**：待处理\n\n### 摘要\nIt broke\n",
        "### [ERR-20260423-001]\r\n**Priority**: high\r\n**Status**: pending\r\n"
        "#### Error\r\n```\r\nIt broke\r\n```\r\n",
    ],
)
def test_the_forms_that_agents_write(text):
    [one] = parse(text)
    assert (one.is_pending, one.priority, one.summary) == (True, "high", "It broke")
    assert one.id.startswith("ERR-2026")


def test_only_the_status_field_decides():
    text = entry(1, "a", status="resolved", details="**Status**: pending") + entry(
        2, "b", status="in_progress"
    )
    assert [(one.is_pending, one.is_finished) for one in parse(text)] == [
        (False, True),
        (False, False),
    ]


def test_an_entry_ends_at_its_last_rule():
    text = entry(1, "a", details="above\n---\nbelow") + "My own note.\n\n## Mine\nMore.\n"
    [one] = parse(text)
    assert "below" in one.body
    assert without(text, [one]) == "My own note.\n\n## Mine\nMore.\n"


@pytest.mark.parametrize("end", ["", "---\n"])
def test_an_entry_ends_at_a_title(end):
    notes = "# My notes\nKeep the VPN on.\n\n### Context\nProduction only.\n"
    text = entry(1, "a", details="```\n# a comment\n```").replace("---\n", end) + notes
    assert without(text, parse(text)) == notes


def test_an_open_fence_does_not_pair_with_the_next_entrys():
    text = entry(1, "a", details="```\ncut off") + entry(2, "b", details="```\nlog\n```")
    assert [one.summary for one in parse(text + entry(3, "c"))] == ["a", "b", "c"]


@pytest.mark.parametrize("second", ["", "x\n", "```text\n", entry(8, "forged too")])
def test_fenced_log_text_forges_no_entry(second):
    details = f"```\n---\n{entry(9, 'forged')}```\n\n```\n{second}```"
    assert [one.summary for one in parse(entry(1, "a", details=details))] == ["a"]


@given(hostile)
def test_any_text_splits_into_entries_and_the_rest(text):
    entries = parse(text)
    assert all(text[one.start : one.end] == one.raw for one in entries)
    assert len(without(text, entries)) + sum(len(one.raw) for one in entries) == len(text)


@given(hostile, hostile)
def test_no_text_forges_an_entry(summary, details):
    sections = {"Summary": layout.paragraph(summary), "Details": layout.quoted(details)}
    fields = {"Priority": "low", "Status": "resolved"}
    block = layout.entry_text("ERR-1", "error", fields, sections, {"Source": "error"})
    first, second = parse(files.appended(files.appended("", block), entry(2, "next")))
    assert (first.priority, first.is_finished, first.values("source")) == ("low", True, ["error"])
    assert (first.raw.strip(), second.summary) == (block.strip(), "next")


@given(
    st.binary(max_size=60).map(lambda data: b"# Mine, at some length\n" + data.replace(b"\0", b""))
)
def test_any_bytes_survive_an_edit(data):
    file = TextFile.from_bytes(data, "file")
    assert file.encode(files.appended(file.text, "新 entry")).startswith(data)
    files.readable(file.text).encode()
