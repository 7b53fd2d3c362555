import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from afterwit.server.markdown import render_markdown
from afterwit.tutor.citations import CitationCheck, from_the_book, without_citations

SUPPLIED = {
    1: "A river builds a delta where it meets the sea.",
    2: "冰川在末端留下冰碛。Ice is slow.",
    3: "Take the vector [3, 4], the interval $[1,5]$, [0, 1], 区间[2, 9] and row[2].",
}


def checked(text, size=10_000):
    check = CitationCheck(SUPPLIED)
    pieces = [check.feed(text[at : at + size]) for at in range(0, len(text), size)]
    return "".join([*pieces, check.finish()]), check


@pytest.mark.parametrize("size", [1, 3, 10_000])
@pytest.mark.parametrize(
    ("reply", "shown"),
    [
        ("Yes [1]. No [7].", "Yes [1]. No."),
        ("Yes. [2, 9] No. [1-3]", "Yes. [2] No. [1][2][3]"),
        ("对【2】。错【8】。", "对[2]。错。"),
        ("See [Passage 9], (source 4) and [^1].", "See, and [1]."),
        ("A [8[9] ] B [1](https://example.com/x)", "A B [1]"),
        ("See [this](https://example.com/a).", "See this."),
        ("Use `a[7]`, $x[9]$ or [0, 1].", "Use `a[7]`, $x[9]$ or `[0, 1]`."),
        ("The vector [3, 4] has length 5 [3].", "The vector `[3, 4]` has length 5 [3]."),
        ("An Interval [1, 5] is closed [3].", "An Interval `[1, 5]` is closed [3]."),
        ("区间[2, 9]是闭的[3]。", "区间`[2, 9]`是闭的[3]。"),
        ("Add x[0], m[1][2], arr[7] and row[1].", "Add `x[0]`, `m[1][2]`, `arr[7]` and `row[1]`."),
        ("A ` so [9] x[8]", "A ` so x"),
        ("It is so [0, 7]. Yes [3, 4].", "It is so. Yes [3]."),
        ("A delta[9] grows[9]. Ice[2] rests[1].", "A delta grows. Ice[2] rests[1]."),
        ("```\nb = a[7]. C\n\nd[8]\n```\nEnd [9]", "```\nb = a[7]. C\n\nd[8]\n```\nEnd"),
        ("It costs $5 [9] or $6.", "It costs $5 or $6."),
        ('It "builds a Delta" [1].', 'It "builds a Delta" [1].'),
        ('It "builds a delta" [2].', 'It "builds a delta" [2]. [1]'),
        ('It "builds … the sea".', 'It "builds … the sea". [1]'),
        ('It "loves the sea. A lot" [1].', "It loves the sea. A lot [1]."),
        ("书中说“冰川很快”[2]。", "书中说冰川很快[2]。"),
        ("> Rivers never rest [1]", "Rivers never rest [1]"),
        (
            "The river builds its delta in the sea. Cats purr.",
            "The river builds its delta in the sea. [1] Cats purr.",
        ),
        ("NOT_IN_BOOK.", ""),
    ],
)
def test_what_is_shown(reply, shown, size):
    assert checked(reply, size)[0] == shown


def test_notation_is_no_link_and_stays_in_the_history():
    shown, check = checked("So x[1] is the vector [3, 4] [2].")
    assert (check.cited, check.rejected) == ({2}, 0)
    page = render_markdown(shown, dict.fromkeys(range(1, 5)))
    assert re.findall(r'data-cite="(\d)"', page) == ["2"]
    assert without_citations(shown) == "So `x[1]` is the vector `[3, 4]`."
    assert from_the_book("So x[1] is [3, 4] or $[2]$.") == "So `x[1]` is `[3, 4]` or $[2]$."


def test_what_was_wrong_is_reported():
    _, check = checked('So "ice is fast" [2][5].')
    assert (check.cited, check.rejected, check.misquotes) == ({2}, 1, ["ice is fast"])


def test_a_sentence_is_shown_as_soon_as_the_next_begins():
    assert CitationCheck(SUPPLIED).feed("It costs $5 [1]. Then") == "It costs $5 [1]. "


FRAGMENTS = [
    "[",
    "]",
    "1",
    "9",
    "[9]",
    "[1]",
    ", ",
    ". ",
    "A",
    '"',
    "“",
    "”",
    "。",
    "\n",
    " ",
    "> ",
]


@given(st.lists(st.sampled_from(FRAGMENTS), max_size=30).map("".join), st.integers(1, 5))
def test_no_stream_shows_a_citation_that_was_not_supplied(reply, size):
    outside_code = re.sub("`[^`]+`", "", checked(reply, size)[0])
    assert set(re.findall(r"\[(\d+)\]", outside_code)) <= {"1", "2", "3"}
