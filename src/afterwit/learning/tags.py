"""Marks the guidance that Afterwit puts into a prompt, so that it is never learned again as new."""

import re

OPEN, CLOSE = "<afterwit>", "</afterwit>"
_TAG = re.compile(r"<(/?afterwit)>", re.IGNORECASE)


def tagged(guidance: str) -> str:
    inert = _TAG.sub(r"[\1]", guidance)
    return f"{OPEN}\n{inert}\n{CLOSE}" if guidance else ""


def without_guidance(text: str) -> str:
    kept, position = [], 0
    while (start := text.find(OPEN, position)) >= 0 and (end := text.find(CLOSE, start)) >= 0:
        kept.append(text[position:start])
        position = end + len(CLOSE)
    return "".join([*kept, text[position:]]).strip() if kept else text
