"""Reads the text and the bookmarks of a PDF. Pages count from the first sheet, blank or not."""

import re
import threading
from collections import Counter
from contextlib import closing
from typing import Any

from afterwit.errors import InputError
from afterwit.text.tokens import one_line
from afterwit.tutor.formats.document import Block, Document, Mark, check_text_size
from afterwit.tutor.formats.plain import SENTENCE_END, joined, paragraphs, wrap_of
from afterwit.tutor.headings import numbered

_lock = threading.Lock()  # PDFium is not thread-safe
_UNPRINTED = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\xad\ud800-\udfff\ufffe\uffff]")
_PAGE_NUMBER = re.compile(r"^\W*(?:\d+|[ivxlc]+\b)\W*|\W*(?:\d+|\b[ivxlc]+)\W*$")
_REST_OF_SENTENCE = re.compile(r".{0,400}?(?:[.!?](?= |$)|[。！？])")
_SCAN_LETTERS_A_PAGE = 25


def read_pdf(name: str, content: bytes, text_limit: int) -> Document:
    import pypdfium2

    try:
        with _lock, closing(pypdfium2.PdfDocument(content)) as pdf:
            pages, images = _pages(name, pdf, text_limit)
            bookmarks = [
                (target.get_index(), one.level + 1, one_line(_UNPRINTED.sub("", one.get_title())))
                for one in pdf.get_toc()
                if (target := one.get_dest())
            ]
    except pypdfium2.PdfiumError as error:
        if re.search("password|security", str(error), re.IGNORECASE):
            raise InputError(f"{name} is encrypted. Save a copy without a password.") from None
        raise InputError(f"{name} is not a readable PDF. Is the file whole?") from None
    letters = [sum(map(len, lines)) for lines in pages]
    bare = sum(count < _SCAN_LETTERS_A_PAGE for count in letters)
    if not any(letters) or (images >= bare > 0.9 * len(pages)):
        raise InputError(f"{name} has no text: it looks scanned. Run OCR on it, then add it again.")

    document, starts = Document(images=images), []
    wrap = wrap_of([line for lines in pages for line in lines])
    for number, lines in enumerate(_without_running_heads(pages), 1):
        starts.append(len(document.blocks))
        _add_page(document.blocks, list(paragraphs(lines, wrap)), number)
    starts.append(len(document.blocks))
    for page, level, title in bookmarks:
        if title and page is not None and page < len(pages):
            at, count = _place_of(title, document.blocks, range(starts[page], starts[page + 1]))
            document.marks.append(Mark(at, level, title.removesuffix("."), count))
    return document


def _pages(name: str, pdf: Any, text_limit: int) -> tuple[list[list[str]], int]:
    from pypdfium2.raw import FPDF_PAGEOBJ_IMAGE

    pages, images, size = [], 0, 0
    for page in pdf:
        with closing(page), closing(page.get_textpage()) as text_page:
            text = _UNPRINTED.sub("", text_page.get_text_range())
            images += sum(1 for _ in page.get_objects([FPDF_PAGEOBJ_IMAGE]))
        size += len(text.encode())
        check_text_size(name, size, text_limit)
        pages.append([line for line in text.splitlines() if line.strip()])
    return pages, images


def _without_running_heads(pages: list[list[str]]) -> list[list[str]]:
    """Drops a first or last line that is a page number, or that many pages share."""

    def stem(line: str) -> str:
        return _PAGE_NUMBER.sub("", line) if len(line) < 100 else line

    seen = Counter(stem(line) for lines in pages for line in {*lines[:1], *lines[-1:]})

    def is_running(line: str) -> bool:
        if numbered(line, named=True) or SENTENCE_END.search(line):
            return False
        return not stem(line) or seen[stem(line)] > 2

    return [
        lines[is_running(lines[0]) : len(lines) - is_running(lines[-1])] if lines[1:] else lines
        for lines in pages
    ]


def _add_page(blocks: list[Block], texts: list[str], page: int) -> None:
    """A sentence that runs over the page's end is finished on the page where it began."""
    broken = blocks and len(blocks[-1].text) > 60 and not SENTENCE_END.search(blocks[-1].text)
    goes_on = texts and not texts[0][0].isupper() and not numbered(texts[0])
    if broken and goes_on and (rest := _REST_OF_SENTENCE.match(texts[0])):
        blocks[-1] = blocks[-1]._replace(text=joined([blocks[-1].text, rest[0]]))
        texts[0] = texts[0][rest.end() :].strip()
    blocks += [Block(text, page) for text in texts if text]


def _place_of(title: str, blocks: list[Block], on_page: range) -> tuple[int, int]:
    """Where on its page a bookmark's title stands, and in how many blocks; else the page's top."""
    label = numbered(title)
    wanted = _letters(label.rest if label and label.rest else title)
    for at in on_page:
        own = numbered(blocks[at].text)
        if label and own and own.kind and own.number == label.number:
            below = blocks[at + 1].text if at + 1 in on_page and not own.rest else ""
            return at, 1 + (0 < len(below) < 100 and (below.isupper() or _letters(below) == wanted))
        if wanted and _letters(own.rest if own else blocks[at].text) == wanted:
            return at, 1
    return on_page.start, 0


def _letters(text: str) -> str:
    return re.sub(r"[\W\d_]", "", text[:200].casefold())
