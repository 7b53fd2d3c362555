"""Separates a model's inline thinking from its answer."""

import re

_TAGS = ("think", "thinking", "reasoning")
_OPENING = re.compile(rf"\s*<({'|'.join(_TAGS)})>", re.IGNORECASE)
# Some chat templates write the opening tag themselves, so the reply holds only the closing one.
_LONE_CLOSING = re.compile(r"""(?<![`"'])</think>[ \t]*(?:\r?\n|(?=\{\s*["}]|\[|```))""")


def without_thinking(raw: str) -> tuple[str, bool]:
    """The answer, and whether the model was still thinking when the reply ended."""
    if (lone := _LONE_CLOSING.search(raw)) and "<think>" not in raw[: lone.start()].lower():
        raw = raw[lone.end() :]
    while opening := _OPENING.match(raw):
        closing = re.search(f"</{opening[1]}>", raw, re.IGNORECASE)
        if closing is None:
            return "", True
        raw = raw[closing.end() :]
    return raw.strip(), False


class ThinkingFilter:
    """Lets through the pieces of a stream that follow any thinking at its start."""

    def __init__(self) -> None:
        self._held: str | None = ""
        self._thinking = False

    def feed(self, piece: str) -> str:
        if self._held is None:
            return piece
        self._held += piece
        if self._thinking and ">" not in piece:
            return ""
        answer, self._thinking = without_thinking(self._held)
        if any(f"<{tag}>".startswith(answer.lower()) for tag in _TAGS):
            return ""
        trailing_space = self._held[len(self._held.rstrip()) :]
        self._held = None
        return answer + trailing_space

    def rest(self) -> str:
        return without_thinking(self._held)[0] if self._held else ""
