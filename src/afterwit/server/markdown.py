"""Markdown with tables, code and formulas, as HTML that is safe to put into a page."""

import html
import re
from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import Any
from xml.etree.ElementTree import tostring

import nh3
from latex2mathml.converter import convert_to_element
from markdown_it import MarkdownIt
from markdown_it.rules_block import StateBlock
from markdown_it.rules_inline import StateInline
from markdown_it.token import Token

Citations = Mapping[int, str | None]

_MAX_FORMULA = 4000
_DISPLAY_FENCES = {"$$": "$$", "\\[": "\\]"}
# Pandoc's rule for single dollars, so that "$5 and $10" stays money.
_FORMULA = re.compile(
    rf"\$\$(?P<display>[^$]{{1,{_MAX_FORMULA}}})\$\$"
    rf"|\\\[(?P<bracketed>(?!\d+\\\])(?:(?!\\\[).){{1,{_MAX_FORMULA}}}?)\\\]"
    rf"|\\\((?P<inline>(?:(?!\\\().){{1,{_MAX_FORMULA}}}?)\\\)"
    rf"|\$(?P<dollar>(?!\s)[^$\n`]{{1,{_MAX_FORMULA}}}(?<![\s\\]))\$(?!\d)",
    re.DOTALL,
)
# Macros that call each other can grow without end.
_DEFINITION = re.compile(r"\\(?:def|(?:re)?new(?:command|environment)|DeclareMathOperator)")
_MARKER = re.compile(r"\[(\d{1,3}(?:\s*[,，]\s*\d{1,3}){0,20})\](?!\()")

_TEXT_TAGS = "a blockquote br button code del div em h1 h2 h3 h4 h5 h6 hr li ol p pre s strong ul"
_TABLE_TAGS = "table tbody td th thead tr"
_MATH_TAGS = (
    "math menclose mfrac mi mn mo mover mpadded mphantom mroot mrow mspace msqrt mstyle msub "
    "msubsup msup mtable mtd mtext mtr munder munderover"
)
_MATH_ATTRIBUTES = (
    "accent columnalign display displaystyle fence form largeop linethickness mathvariant "
    "movablelimits scriptlevel stretchy"
)
_cleaner = nh3.Cleaner(
    tags=set(f"{_TEXT_TAGS} {_TABLE_TAGS} {_MATH_TAGS}".split()),
    attributes={
        **{tag: set(_MATH_ATTRIBUTES.split()) for tag in _MATH_TAGS.split()},
        "mspace": {"width"},
        "a": {"href", "title", "class", "data-cite"},
        "button": {"class", "type", "data-cite"},
        "code": {"class"},
        "div": {"class", "tabindex"},
        "ol": {"start"},
        "td": {"class"},
        "th": {"class"},
    },
    set_tag_attribute_values={"a": {"target": "_blank"}},
    link_rel="noopener noreferrer nofollow",
    url_schemes={"http", "https", "mailto"},
    url_relative="deny",
)


def render_markdown(text: str, citations: Citations | None = None) -> str:
    """A marker such as [1] whose number is in `citations` becomes a link to that URL, or with
    None a button. Both have the class `cite` and `data-cite`. Images become links."""
    return _cleaner.clean(_markdown.render(text, {"citations": citations or {}}))


@lru_cache(1000)
def _mathml(latex: str, display: bool) -> str:
    """Cached, since an answer is rendered again as it grows."""
    as_written = f"<code>{html.escape(latex)}</code>"
    if _DEFINITION.search(latex):
        return as_written
    try:
        math = convert_to_element(latex, display="block" if display else "inline")
    except Exception:  # the converter has many errors, and no base for them
        return as_written
    # The converter writes entities as text. Its own way out would unescape the user's tags too.
    for element in math.iter():
        element.text = element.text and html.unescape(element.text)
    return tostring(math, encoding="unicode", short_empty_elements=False)


def _inline_formula(state: StateInline, silent: bool) -> bool:
    if (found := _FORMULA.match(state.src, state.pos, state.posMax)) is None:
        return False
    if not silent:
        token = state.push("formula", "math", 0)
        token.content = found[found.lastgroup or 0]
        token.meta = {"display": found.lastgroup in {"display", "bracketed"}}
    state.pos = found.end()
    return True


def _block_formula(state: StateBlock, start: int, end: int, silent: bool) -> bool:
    """A formula on lines of its own, which may look like list items or headings."""

    def line(number: int) -> str:
        return state.src[state.bMarks[number] + state.tShift[number] : state.eMarks[number]].strip()

    if (closer := _DISPLAY_FENCES.get(line(start))) is None:
        return False
    last = next((n for n in range(start + 1, min(end, start + 60)) if line(n) == closer), None)
    latex = "\n".join(map(line, range(start + 1, last or 0)))
    if last is None or len(latex) > _MAX_FORMULA:
        return False
    if not silent:
        token = state.push("formula", "math", 0)
        token.content, token.meta, state.line = latex, {"display": True}, last + 1
    return True


def _citation(state: StateInline, silent: bool) -> bool:
    found = _MARKER.match(state.src, state.pos, state.posMax)
    if found is None or silent or state.linkLevel:
        return False
    numbers = [int(number) for number in re.findall(r"\d+", found[1])]
    if not all(number in state.env["citations"] for number in numbers):
        return False
    for number in numbers:
        state.push("citation", "", 0).meta = {"number": number}
    state.pos = found.end()
    return True


def _render(_: object, tokens: Sequence[Token], at: int, __: object, env: dict[str, Any]) -> str:
    token = tokens[at]
    match token.type:
        case "formula":
            return _mathml(token.content, token.meta["display"])
        case "citation":
            number = token.meta["number"]
            marks = f'class="cite" data-cite="{number}"'
            if url := env["citations"][number]:
                return f'<a {marks} href="{html.escape(url)}">{number}</a>'
            return f'<button {marks} type="button">{number}</button>'
        case "image":
            url = html.escape(str(token.attrs["src"]))
            return f'<a href="{url}">{html.escape(token.content) or url}</a>'
        case "table_open":
            return '<div class="scroll" tabindex="0"><table>'
        case "table_close":
            return "</table></div>"
    # A cell. The content security policy allows no style attribute.
    side = str(token.attrs.get("style", "")).removeprefix("text-align:")
    return f'<{token.tag} class="{side}">' if side else f"<{token.tag}>"


_markdown = MarkdownIt("js-default", {"breaks": True})
_markdown.inline.ruler.before("escape", "formula", _inline_formula)
_markdown.inline.ruler.before("link", "citation", _citation)
_markdown.block.ruler.before("fence", "formula", _block_formula, {"alt": ["paragraph"]})
for _type in ("formula", "citation", "image", "table_open", "table_close", "th_open", "td_open"):
    _markdown.add_render_rule(_type, _render)
