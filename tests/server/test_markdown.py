from html.parser import HTMLParser

import pytest
from hypothesis import given
from hypothesis import strategies as st

from afterwit.server.markdown import render_markdown

CITATIONS = {1: "https://example.org/?a=1&b=2", 2: None, 4: "javascript:alert(1)"}


def elements(text):
    found, parser = [], HTMLParser()
    parser.handle_starttag = lambda tag, attributes: found.append((tag, dict(attributes)))
    parser.feed(render_markdown(text, CITATIONS))
    return found


def tags(text):
    return [tag for tag, _ in elements(text)]


def test_tables_and_code():
    assert ("td", {"class": "right"}) in elements("|a|b|\n|-|-:|\n|1|2|")
    code = render_markdown("```python\nif a[1] < $x$: pass\n```", CITATIONS)
    assert '<code class="language-python">if a[1] &lt; $x$: pass' in code


@pytest.mark.parametrize(
    ("text", "display"),
    [
        ("so $a_1 * b_2 * c$ holds", "inline"),
        ("其中$x^2$是平方", "inline"),
        (r"so \(\frac{a}{b}\) holds", "inline"),
        (r"so $$\sum_i x_i$$", "block"),
        (r"\[ E = mc^2 \]", "block"),
        ("So:\n$$\na\n- b\n=\nc\n$$\nholds", "block"),
        ("1. So:\n   \\[\n   \\begin{pmatrix}a & b \\\\ c & d\\end{pmatrix}\n   \\]", "block"),
    ],
)
def test_formulas(text, display):
    assert [found for tag, found in elements(text) if tag == "math"] == [{"display": display}]
    assert "em" not in tags(text)


@pytest.mark.parametrize(
    "text", ["It costs $5 or $10.", "From $5-$10", r"\$x\$", "`$x$`", "$HOME and `$PATH`", "$$\nx"]
)
def test_dollars_that_are_no_formula(text):
    assert "math" not in tags(text)
    assert "$" in render_markdown(text)


def test_a_formula_that_cannot_be_read_is_shown_as_written():
    assert "<code>x^2^3</code>" in render_markdown("$x^2^3$")
    assert tags(r"$\newcommand{\a}{xx}\a$") == ["p", "code"]


def test_only_known_markers_become_citations():
    cited = [(tag, found.get("href")) for tag, found in elements("A [1][2], b [1, 2], c [3] `[1]`")]
    link, button = ("a", CITATIONS[1]), ("button", None)
    assert cited == [("p", None), link, button, link, button, ("code", None)]


def test_a_text_cannot_point_a_marker_elsewhere():
    links = [found for tag, found in elements("A [1].\n\n[1]: https://other.test") if tag == "a"]
    assert [link["href"] for link in links] == [CITATIONS[1]]
    assert "data-cite" not in render_markdown("[1](https://other.test)", CITATIONS)


def test_an_image_becomes_a_link():
    assert tags("![chart](https://example.org/a.png)") == ["p", "a"]


PIECES = [
    *("<script>", "<img src=x onerror=y>", "<style>", '"', "&lt;", "&#x3C;b&#x3E;", "\n", " "),
    *("![a](//x.test/i)", "[a](javascript:y)", "[a](/api/account/export)", "<https://x.test>"),
    *("$", "$$", "\\(", "\\)", "\\[", "\\]", "\\text{", "\\href{javascript:y}{", "\\style{", "}"),
    *("[1]", "[2]", "[4]", "[", "]", "```", "|a|\n|-|\n", "> ", "- ", "\\frac{", "^", "\x00"),
]


@given(st.lists(st.sampled_from(PIECES) | st.text(max_size=3), max_size=25).map("".join))
def test_nothing_that_runs_or_loads_gets_through(text):
    for tag, attributes in elements(text):
        assert tag not in {"script", "img", "style", "iframe", "svg", "form", "b"}
        assert not [name for name in attributes if name in {"src", "style"} or name[:2] == "on"]
        assert attributes.get("href", "http:").startswith(("http:", "https:", "mailto:"))
