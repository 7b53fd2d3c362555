"""Marks the guidance that Afterwit puts into a prompt, so that it is never learned again as new.

Guidance is a list under one of our headings. Text that is handed to someone else's prompt is in
tags too; a system message has none, since small models echo them. A picture or a file stands in a
task's text as a mark too, which tells it from any other.
"""

import re
from collections.abc import Sequence

from afterwit.store.ids import digest

OPEN, CLOSE = "<afterwit>", "</afterwit>"
LESSONS = "Follow these rules, learned from feedback:"
LATER_WINS = "Where two of the rules above conflict, the later one wins."
COMMENTS = "What people said about answers to similar tasks:"
FACTS = "Stored facts that may help:"
PROCEDURES = "Steps that worked for similar tasks:"
EXAMPLES = "Good answers to similar past tasks:"
HELD = "This call was not run. Decide again with these rules in mind:"
BLOCKED = "This call was not run, and will not be. These rules forbid it:"
AFTER = "Given this result, follow these rules, learned from feedback:"
NEXT = "Next, good runs of similar tasks called:"

_ADVICE = re.compile(rf"(?:\n\n)?{OPEN}\n({HELD}|{BLOCKED}|{AFTER}|{NEXT})(?s:.*?){CLOSE}")
_TAG = re.compile(r"<(/?afterwit)>", re.IGNORECASE)
_HEADING = "|".join(map(re.escape, (LESSONS, COMMENTS, FACTS, PROCEDURES, EXAMPLES)))
# As it was written, or inside a JSON string.
_SECTION = re.compile(
    rf"""(?:{_HEADING})(?:(?:\n(?:- |  ).*+)++|(?:\\n(?:- |  )(?:[^"\\\n]|\\[^n])*+)++)"""
)


def section(heading: str, items: Sequence[str]) -> str:
    """An item's further lines are indented, so that its text cannot pose as structure."""
    lines = (item.replace("\n", "\n  ") for item in items)
    return "\n- ".join([heading, *lines]) if items else ""


def tagged(guidance: str) -> str:
    inert = _TAG.sub(r"[\1]", guidance)
    return f"{OPEN}\n{inert}\n{CLOSE}" if guidance else ""


def without_advice(result: str) -> str:
    """A tool's result as it is stored. Only a mark stays of a hold, so no lesson is quoted."""
    if OPEN not in result:
        return result
    return _ADVICE.sub(lambda found: "" if found[1] in {AFTER, NEXT} else tagged(HELD), result)


def is_hold(result: str) -> bool:
    return f"{OPEN}\n{HELD}" in result or f"{OPEN}\n{BLOCKED}" in result


def without_guidance(text: str) -> str:
    kept, position = [], 0
    while (start := text.find(OPEN, position)) >= 0 and (end := text.find(CLOSE, start)) >= 0:
        kept.append(text[position:start])
        position = end + len(CLOSE)
    rest = _SECTION.sub("", "".join([*kept, text[position:]]))
    return text if rest == text else rest.strip()


_ATTACHMENT = re.compile(r"\[[a-z_-]+ [0-9a-f]{8}\]|data:[\w/.+-]+;base64,[\w+/=]+")


def mark_of(sort: str, content: str) -> str:
    return f"[{sort} {digest(content)[:8]}]"


def attachments_in(task: str) -> frozenset[str]:
    return frozenset(map(digest, _ATTACHMENT.findall(task)))
