"""Writes entries. Text from a log stays text: it cannot become a heading, a field or a fence."""

import re
from collections.abc import Mapping
from datetime import UTC, datetime
from textwrap import dedent

from afterwit.text.redaction import MASK, redact
from afterwit.text.tokens import clip, one_line

ERRORS_HEADER = """\
# ERRORS
<!-- Auto-generated error inbox. New pending errors will be appended below. -->
<!-- Fields recommended: ERR-ID, Priority, Status, Area, Summary, Details, Logged -->
"""
_LINE_CHARACTERS = 500
_ESCAPES = re.compile(r"\x1b\[[0-9;?]*[A-Za-z]")
_CONTROLS = re.compile("[\x00-\x08\x0b-\x1f\x7f-\xa0\u202f\u2028\u2029\ufeff]")
# A window of context may begin inside a private key, after the line by which it is known.
_KEY_BODY = re.compile(
    r"^[ \t]*(?:(?=.*[A-Z])[A-Za-z0-9+/]{64,}=*$|[A-Za-z0-9+/=]+(?=\n\s*-----END .*PRIVATE))", re.M
)
_LOOKS_LIKE_MARKUP = re.compile(r"[#<>*+\\-]|```|~~~|=+$")


def timestamp(at: float) -> str:
    return datetime.fromtimestamp(at, UTC).isoformat("T", "milliseconds").replace("+00:00", "Z")


def printable(text: str) -> str:
    return _CONTROLS.sub(" ", _ESCAPES.sub("", text))


def inline(text: str, characters: int = 300) -> str:
    """One line without secrets, which opens no comment."""
    text = one_line(redact(printable(text))).replace("<!--", "<! --").replace("-->", "-- >")
    return clip(text, characters)


def paragraph(text: str, characters: int = 300) -> str:
    text = inline(text, characters)
    return f"\\{text}" if _LOOKS_LIKE_MARKUP.match(text) else text


def quoted(text: str) -> str:
    """An indented code block. Unlike a fence, nothing in it can end it."""
    lines = dedent(_KEY_BODY.sub(MASK, redact(printable(text)))).strip("\n").split("\n")
    return "\n".join(f"    {clip(line, _LINE_CHARACTERS)}".rstrip() for line in lines)


def entry_text(
    entry_id: str,
    title: str,
    fields: Mapping[str, str],
    sections: Mapping[str, str],
    metadata: Mapping[str, str],
) -> str:
    """The sections come from `paragraph` or `quoted`. Empty ones are left out."""
    bullets = "\n".join(f"- {name}: {inline(value)}" for name, value in metadata.items() if value)
    parts = [
        f"## [{entry_id}] {inline(title, 80)}".rstrip(),
        "\n".join(f"**{name}**: {inline(value)}" for name, value in fields.items()),
        *(f"### {name}\n{body}" for name, body in sections.items() if body),
        f"### Metadata\n{bullets}\n---\n",
    ]
    return "\n\n".join(parts)
