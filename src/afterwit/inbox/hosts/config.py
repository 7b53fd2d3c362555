"""Reads and writes a host's settings file, which is JSON or, for OpenClaw, JSON5."""

import json
import re
from pathlib import Path
from typing import Any

from afterwit.errors import InputError
from afterwit.inbox import files

_TOKEN = re.compile(
    r"""(?P<blank>\s+|//[^\r\n]*|/\*.*?\*/)|(?P<text>"(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*')"""
    r"|(?P<word>[\w$.+-]+)|(?P<mark>.)",
    re.DOTALL,
)
_ESCAPE = re.compile(r'\\(?:x([0-9a-fA-F]{2})|(\r\n|.))|"', re.DOTALL)


def strict(text: str, path: Path) -> dict[str, Any]:
    try:
        value = json.loads(text) if text.strip() else {}
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path} is not valid JSON ({error}). Mend it; it is unchanged.") from None
    if not isinstance(value, dict):
        raise InputError(f"{path} must hold a JSON object. Mend it; it is unchanged.")
    return value


def lenient(text: str, path: Path) -> dict[str, Any]:
    """With comments, bare keys, single quotes and trailing commas. Not for writing back."""
    tokens = [token for token in _TOKEN.finditer(text) if not token["blank"]]
    parts = []
    for token, following in zip(tokens, [*(one[0] for one in tokens[1:]), ""], strict=False):
        if token["text"]:
            parts.append(f'"{_ESCAPE.sub(_as_json_escape, token[0][1:-1])}"')
        elif token["word"] and (following == ":" or not _is_json(token[0])):
            parts.append(f'"{token[0]}"')
        elif token[0] != "," or following not in {"}", "]"}:
            parts.append(token[0])
    return strict("".join(parts), path)


def opening_brace(text: str) -> int:
    """The place after it."""
    return next(token.end() for token in _TOKEN.finditer(text) if not token["blank"])


def written(value: dict[str, Any], before: str) -> str:
    """With the indentation and the line ends that the file had."""
    indent = re.search(r"\n([ \t]+)", before)
    text = json.dumps(value, ensure_ascii=False, indent=indent[1] if indent else 2) + "\n"
    return text.replace("\n", files.newline_of(before))


def dig(value: Any, *keys: str) -> Any:
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value


def _is_json(word: str) -> bool:
    return bool(re.fullmatch(r"true|false|null|-?(?:0|[1-9]\d*)(?:\.\d+)?(?:[eE][+-]?\d+)?", word))


def _as_json_escape(found: re.Match[str]) -> str:
    code, escaped = found.groups()
    if code or escaped is None:
        return f"\\u00{code}" if code else '\\"'
    if escaped in {"\n", "\r", "\r\n"}:
        return ""
    return found[0] if escaped in '"\\/bfnrtu' else escaped
