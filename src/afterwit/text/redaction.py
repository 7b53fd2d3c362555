"""Removes API keys, tokens and passwords from text before it is stored or sent on."""

import re
from collections.abc import Mapping
from typing import Any

MASK = "[REDACTED]"

_KNOWN_SHAPES = re.compile(
    r"-----BEGIN [A-Z ]{0,30}PRIVATE KEY[A-Z ]{0,10}-----"
    r"(?:.*?-----END [A-Z ]{0,40}-----|[\sA-Za-z0-9+/=]*+|.*)"
    r"|(?<![A-Za-z0-9])(?:"
    r"(?:sk|xai|pplx|tgp_v1|afw)[-_](?=[\w-]{0,200}[0-9A-Z]|[a-z]{20})[A-Za-z0-9_-]{16,}"
    r"|[sr]k_(?:live|test)_[A-Za-z0-9]{10,}"
    r"|(?:gsk|hf|npm|whsec|r8|gh[pousr])_[A-Za-z0-9]{20,}"
    r"|github_pat_[A-Za-z0-9_]{20,}|glpat-[A-Za-z0-9_-]{16,}|pypi-AgE[A-Za-z0-9_-]{20,}"
    r"|x(?:ox[abeprs]|app)-[A-Za-z0-9-]{10,}"
    r"|(?:AKIA|ASIA)[A-Z0-9]{16}|LTAI[A-Za-z0-9]{12,}"
    r"|AIza[A-Za-z0-9_-]{30,}|ya29\.[A-Za-z0-9_-]{20,}"
    r"|SG\.[A-Za-z0-9_-]{16,}\.[A-Za-z0-9_-]{16,}"
    r"|(?<![_-])eyJ[A-Za-z0-9_-]{8,}+\.[A-Za-z0-9_-]{8,}+\.[A-Za-z0-9_-]*"
    r"|\d{8,10}:AA[A-Za-z0-9_-]{30,}"
    r")",
    re.DOTALL,
)
_SECRET_NAME = (
    r"(?:pass(?:word|wd|phrase)|(?<![a-z])pwd|_pass|secret|token|credentials?"
    r"|(?:api|access|private|secret|account|signing|encryption)[ _-]?key|密码|密钥|口令|令牌)"
)
_VALUE = r"""(?P<value>"[^"\n]{1,500}"|'[^'\n]{1,500}'|[!#-%(-+\--:<-~][!#-%(-+\--:<-~]{0,2000})"""
_AFTER_A_LABEL = tuple(
    re.compile(pattern, re.IGNORECASE)
    for pattern in (
        r"://[^\s/:@]{0,200}:(?P<value>[^\s/]{1,200})@",
        r"authorization[\"']?\s{0,3}[:=]\s{0,3}[\"']?(?:\w{1,10} )?(?P<value>[\w.~+/=-]{8,})",
        r"\bbearer (?P<value>(?=[a-z]*+[0-9._-])[\w.~+/=-]{12,})",
        r"(?:hooks\.slack\.com/services|/bot/v2/hook|/api/webhooks)/(?P<value>[\w/-]{10,})",
        r"\bcurl\b[^\n]{0,300}? (?:-u|--user) [\"']?[^\s:]{1,100}:(?P<value>[^\s\"']+)",
        r"\bmysql(?:dump)?\b[^\n]{0,200}? -p(?P<value>\S+)",
        rf"--[\w-]{{0,30}}?{_SECRET_NAME} (?!-){_VALUE}",
    )
)
_NAMED = re.compile(
    rf"(?P<name>{_SECRET_NAME})\\?[\"']?"
    r"(?P<link>[ \t]{0,3}(?:=>|=(?!=)|:|：)[ \t]{0,3}| (?:is|was|to):? |是|为| )"
    rf"\\?{_VALUE}",
    re.IGNORECASE,
)
_SECRET_FIELD = re.compile(rf"(?:{_SECRET_NAME}|authorization)$", re.IGNORECASE)
_UNSTORABLE = re.compile("[\x00\ud800-\udfff]")
_NOT_A_VALUE = re.compile(
    r"none|null|true|false|required|missing|invalid|expired|incorrect|undefined|str|\*+|[$<{].*",
    re.IGNORECASE,
)


def redact(text: str) -> str:
    """`text` with secrets masked, and without the characters that a database cannot hold."""
    text = _KNOWN_SHAPES.sub(MASK, _UNSTORABLE.sub("\ufffd", text))
    lowered = text.lower()
    if any(hint in lowered for hint in ("/", "-", "authorization", "bearer")):
        for pattern in _AFTER_A_LABEL:
            text = pattern.sub(_mask_value, text)
    kept, copied, position = [], 0, 0
    while match := _NAMED.search(text, position):
        if _is_secret(match):
            kept += [text[copied : match.start()], _mask_value(match)]
            copied = position = match.end()
        else:
            # What was taken for a value may itself be the next label.
            position = match.start("value")
    return "".join(kept) + text[copied:]


def redact_data(value: Any) -> Any:
    """A copy of nested data that JSON can hold, with every text in it redacted."""
    if isinstance(value, str):
        return redact(value)
    if isinstance(value, Mapping):
        return {
            redact(str(name)): MASK
            if isinstance(item, str) and _SECRET_FIELD.search(str(name))
            else redact_data(item)
            for name, item in value.items()
        }
    if isinstance(value, list | tuple):
        return [redact_data(item) for item in value]
    if value is None or isinstance(value, int) or (isinstance(value, float) and value - value == 0):
        return value
    if hasattr(value, "model_dump"):
        return redact_data(value.model_dump(exclude_none=True))
    return redact(str(value))


def _mask_value(match: re.Match[str]) -> str:
    value = match["value"]
    if MASK in value:
        return match[0]
    quote = value[0] if value[0] in "\"'" else ""
    before = match.string[match.start() : match.start("value")]
    return before + quote + MASK + quote + match.string[match.end("value") : match.end()]


def _is_secret(match: re.Match[str]) -> bool:
    """Tells "password: hunter2" from "my password is wrong" and "unexpected token: }"."""
    name, link = match["name"].lower(), match["link"].strip()
    quoted = match["value"][0] in "\"'"
    value = match["value"].strip("\"'") if quoted else match["value"].rstrip(".!?:)")
    if len(value) < 3 or _NOT_A_VALUE.fullmatch(value) or (name == "pwd" and value[0] == "/"):
        return False
    if link in {"=", "=>"}:
        return True
    is_password = any(part in name for part in ("pass", "pwd", "密码", "口令"))
    if not link:
        mixed = re.search(r"\d", value) and re.search(r"[A-Za-z]", value)
        return bool(mixed) and len(value) >= (6 if is_password else 16)
    stands_alone = match.string[match.end() : match.end() + 1] in {"", "\n", "\r", ",", ";"}
    if is_password and link in {":", "："} and stands_alone:
        return True
    is_word = not quoted and re.fullmatch(r"\(?[A-Za-z][a-z]*(?:['/-][a-z]+)*|[A-Z]+", value)
    return not is_word and len(value) >= (4 if is_password else 8)
