"""A forgiving reader of HTML and XML, which expands no entities of the file's own."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from html.parser import HTMLParser

from afterwit.text.tokens import one_line
from afterwit.tutor.formats.document import Block, Document

_MAX_DEPTH = 120
_EMPTY = {"br", "hr", "img", "meta", "link", "input", "col", "wbr", "source"}
_UNSEEN = {"head", "script", "style", "template", "rt", "rp", "noscript"}
_HEADINGS = {f"h{level}": level for level in range(1, 7)}
_BLOCKS = re.compile(
    "p|div|section|article|aside|header|footer|body|blockquote|[uod]l|li|d[td]|fig\\w+|hr|nav|tr"
)
_MARKUP = re.compile(r"[\\`*$]|<(?=[A-Za-z/])|(?<!\w)_|_(?!\w)|\](?=\()")
_LINE_MARKUP = re.compile(r"^(?=[#>])")


@dataclass
class Element:
    tag: str
    attributes: dict[str, str] = field(default_factory=dict)
    children: list["Element | str"] = field(default_factory=list)

    def all(self, *tags: str) -> Iterator["Element"]:
        for child in self.children:
            if isinstance(child, Element):
                if not tags or child.tag in tags:
                    yield child
                yield from child.all(*tags)

    def get(self, attribute: str) -> str:
        return self.attributes.get(attribute, "")

    def text(self) -> str:
        if self.tag == "br" or self.tag in _UNSEEN:
            return "\n" if self.tag == "br" else ""
        return "".join(one if isinstance(one, str) else one.text() for one in self.children)


class _TreeBuilder(HTMLParser):
    def __init__(self) -> None:
        super().__init__()
        self.open = [Element("")]

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        tag = tag.rpartition(":")[2]
        if tag in {"p", "li"} and self.open[-1].tag == tag:
            self.open.pop()
        element = Element(tag, {name: value or "" for name, value in attrs})
        self.open[-1].children.append(element)
        if tag not in _EMPTY and len(self.open) < _MAX_DEPTH:
            self.open.append(element)

    def handle_endtag(self, tag: str) -> None:
        tag = tag.rpartition(":")[2]
        for depth in range(len(self.open) - 1, 0, -1):
            if self.open[depth].tag == tag:
                del self.open[depth:]
                return

    def handle_data(self, data: str) -> None:
        self.open[-1].children.append(data)


def parse(markup: str) -> Element:
    builder = _TreeBuilder()
    builder.feed(markup.replace("<![CDATA[", "").replace("]]>", "").replace("<![", "<!"))
    builder.close()
    return builder.open[0]


class BlockWriter:
    """Adds HTML to a document as Markdown blocks."""

    def __init__(self, document: Document, first_level: int = 1) -> None:
        self._document, self._first_level = document, first_level
        self._line: list[str] = []
        self._page: int | None = None
        self._anchors: dict[str, int] = {}

    def write(self, markup: str) -> dict[str, int]:
        """Returns the block at which each `id` of the markup stands."""
        self._anchors = {}
        self._visit(parse(markup))
        self._end_paragraph()
        return self._anchors

    def _visit(self, element: Element) -> None:
        tag = element.tag
        if tag in _UNSEEN:
            return
        is_block = tag in _HEADINGS or tag in {"pre", "table"} or _BLOCKS.fullmatch(tag)
        if is_block:
            self._end_paragraph()
        self._note_anchor(element)
        if "pagebreak" in element.get("epub:type") + element.get("role"):
            label = element.get("title") or element.get("aria-label") or element.text()
            self._page = int(label) if re.fullmatch(r"[0-9]{1,6}", label) else self._page
        elif tag in {"img", "svg"}:
            self._document.images += 1
        elif not self._write_whole(element):
            self._line.append({"li": "- ", "br": " ", "sup": "^", "td": " "}.get(tag, ""))
            for child in element.children:
                if isinstance(child, str):
                    self._line.append(_escaped(child))
                else:
                    self._visit(child)
            if is_block:
                self._end_paragraph()

    def _write_whole(self, element: Element) -> bool:
        tag = element.tag
        if tag in _HEADINGS:
            self._document.mark(self._first_level + _HEADINGS[tag] - 1, element.text())
        elif tag == "pre":
            code = element.text().strip("\n")
            fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", code))])
            self._add(f"{fence}\n{code}\n{fence}", whole=True)
        elif tag == "code":
            self._line.append(f"`{element.text().replace('`', chr(39))}`")
        elif tag == "math":
            self._write_formula(element)
        elif tag == "table" and not any(element.all("p", "pre", "table", *_HEADINGS)):
            self._add(_table(element), whole=True)
        else:
            return False
        for inner in element.all():
            self._note_anchor(inner)
        return True

    def _write_formula(self, element: Element) -> None:
        notes = (one.text() for one in element.all("annotation") if "tex" in one.get("encoding"))
        tex = one_line(next(notes, element.get("alttext")))
        if not tex:
            self._line.append(_escaped(element.text()))
        elif element.get("display") == "block":
            self._end_paragraph()
            self._add(f"$${tex}$$", whole=True)
        else:
            self._line.append(f"${tex}$")

    def _note_anchor(self, element: Element) -> None:
        if name := element.get("id") or element.get("name"):
            self._anchors.setdefault(name, len(self._document.blocks))

    def _end_paragraph(self) -> None:
        text = one_line("".join(self._line))
        if text != "-":  # a list item's paragraph is still to come
            self._line.clear()
            self._add(_LINE_MARKUP.sub(r"\\", text))

    def _add(self, text: str, *, whole: bool = False) -> None:
        if text:
            self._document.blocks.append(Block(text, self._page, whole))


def _escaped(text: str) -> str:
    return _MARKUP.sub(r"\\\g<0>", text)


def _table(table: Element) -> str:
    rows = [
        [_escaped(one_line(cell.text())).replace("|", "\\|") for cell in row.all("td", "th")]
        for row in table.all("tr")
    ]
    if not (width := max(map(len, rows), default=0)):
        return ""
    lines = [rows[0] + [""] * (width - len(rows[0])), ["---"] * width, *rows[1:]]
    return "\n".join(f"| {' | '.join(cells)} |" for cells in lines)
