"""Removes API keys, tokens and passwords from text before it is stored or sent on."""

import re
import string
from collections.abc import Mapping
from hashlib import blake2b
from typing import Any

MASK = "[REDACTED]"

_KNOWN_SHAPES = re.compile(
    r"-----BEGIN [A-Z ]{0,30}PRIVATE KEY[A-Z ]{0,10}-----"
    r"(?:(?:(?!-----).)*+-----END [A-Z ]{0,40}-----|[\s\\A-Za-z0-9+/=]*+)"
    # At the start of a word, or after an escape such as the \n of JSON or the %3D of a URL.
    r"|(?:(?<![A-Za-z0-9])|(?<=\\[nrt])|(?<=%[0-9][0-9A-F]))(?:"
    r"(?:sk|xai|pplx|tgp_v1)[-_](?=[\w-]{0,200}[0-9A-Z]|[a-z]{20})[A-Za-z0-9_-]{16,}"
    r"|[sr]k_(?:live|test)_[A-Za-z0-9]{10,}"
    r"|(?:aw|gsk|hf|npm|whsec|r8|gh[pousr])_[A-Za-z0-9]{20,}"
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
# Each shape or name holds one of its hints, which are far quicker to look for than the patterns.
_SHAPE_HINTS = ("-", "_", "AKIA", "ASIA", "LTAI", "AIza", "ya29.", "SG.", "eyJ", ":AA")
_NAME_HINTS = ("pass", "pwd", "secret", "credential", "token", "key", "密", "令")
_SECRET_NAME = (
    r"(?:pass(?:word|wd|phrase)|(?<![a-z])pwd|_pass|secret|credentials?"
    r"|(?<!page)(?<!page_)(?<!next)(?<!next_)(?<![be]os_)(?<!pad_)token"
    r"|(?:api|access|private|secret|account|signing|encryption)[ _-]?key|密码|密钥|口令|令牌)"
)
_CHARACTER = r"[!#-%(-+\--:<-~À-ɏ]"
# A value goes on past "&", "," or ";", unless another field begins there.
_VALUE = (
    r"""(?P<value>"[^"\n]++"|'[^'\n]++'|"""
    rf"{_CHARACTER}(?:{_CHARACTER}|[&,;](?={_CHARACTER})(?![\w ]{{1,40}}[=:])){{0,200}}+)"
)
_REST_OF_VALUE = re.compile(f"{_CHARACTER}*+")
_AFTER_A_LABEL = tuple(
    (hint, re.compile(pattern, re.IGNORECASE))
    for hint, pattern in (
        ("://", r"://[^\s/:@]{0,200}:(?P<value>[^\s/]{1,200})@"),
        (
            "authorization",
            r"authorization[\"']?\s{0,3}[:=]\s{0,3}[\"']?(?:\w{1,10} )?"
            r"(?P<value>(?!(?-i:[A-Z]?[a-z]+)\b)[\w.~+/=-]{8,})",
        ),
        ("bearer", r"\bbearer (?P<value>(?=[a-z]*+(?:[0-9_]|[.-][\w.-]*[0-9]))[\w.~+/=-]{12,})"),
        ("cookie", r"\bcookie[\"']?: ?[\"']?(?P<value>[\w.-]{1,100}=[^\n\"']{8,})"),
        (
            "hook",
            r"(?:hooks\.slack\.com/services|/bot/v2/hook|/api/webhooks)/(?P<value>[\w/-]{10,})",
        ),
        ("=", r"[?&](?:key|sig|(?:x-amz-)?signature)=(?P<value>[\w%+/=-]{20,})"),
        ("_key", r"_key[\"']? ?[=:] ?[\"']?(?P<value>(?=[a-z]*+[0-9])[a-z0-9]{24}[\w/+=-]*)"),
        ("curl", r"\bcurl\b[^\n]{0,300}? (?:-u|--user) [\"']?[^\s:]{1,100}:(?P<value>[^\s\"']+)"),
        ("mysql", r"\bmysql(?:dump)?\b[^\n]{0,200}? -p(?P<value>\S+)"),
    )
)
_NAMED = re.compile(
    rf"(?P<name>{_SECRET_NAME})\\?[\"'*`]{{0,2}}"
    r"(?P<link>[ \t]{0,3}(?:=>|:=|=(?!=)|:(?:\*\*(?= ))?|：)[ \t]{0,3}"
    r"| (?:(?:for|of|on) (?:\S{1,60} ){1,3}?)?(?:is|was)(?: now)?:? | to |是[:：]?|为| )"
    rf"\\?{_VALUE}",
    re.IGNORECASE,
)
_SECRET_FIELD = re.compile(rf"(?:{_SECRET_NAME}|authorization|cookie)$", re.IGNORECASE)
_PASSWORD = re.compile("pass|pwd|密码|口令", re.IGNORECASE)
UNSTORABLE = re.compile("[\x00\ud800-\udfff]")
_NOT_A_VALUE = re.compile(
    r"(?i:none|null|true|false|required|missing|invalid|expired|incorrect|undefined|str(?:ing)?)"
    r"|\*+|\.+|\$[A-Z_][A-Z0-9_]*|\$[a-z][A-Za-z_]*|(?:\$[{(]|[<{]|%[s(]|\[REDACTED).*"
)
_CALL_OR_ATTRIBUTE = re.compile(
    r"[A-Za-z_][A-Za-z_.]*+(?:[(\[][^()\[\]]*+[)\]][\w.]*+)*(?:[(\[][a-z_.,(]*+|(?<=[)\]]))"
    r"|(?:self|cls|this|args|os|process|config|settings|request|req)\.[\w.]+"
)
_VARIABLE = re.compile(r"[A-Za-z_][A-Za-z_.]*")
_NAME_CHARACTERS = string.ascii_letters + string.digits + "_.-"
# A conversation's turns come again with each request. Only hashes are held, never a text.
_found_clean: set[bytes] = set()
_MOST_REMEMBERED = 20_000


def redact(text: str) -> str:
    """`text` with secrets masked, and without the characters that a database cannot hold."""
    key = blake2b(text.encode(errors="surrogatepass"), digest_size=16).digest()
    if key in _found_clean:
        return text
    if (redacted := _redacted(text)) == text:
        if len(_found_clean) >= _MOST_REMEMBERED:
            _found_clean.clear()
        _found_clean.add(key)
    return redacted


def _redacted(text: str) -> str:
    text = UNSTORABLE.sub("\ufffd", text)
    if any(hint in text for hint in _SHAPE_HINTS):
        text = _KNOWN_SHAPES.sub(MASK, text)
    lowered = text.lower()
    for hint, pattern in _AFTER_A_LABEL:
        if hint in lowered:
            text = pattern.sub(_mask_value, text)
    return _mask_named(text) if any(hint in lowered for hint in _NAME_HINTS) else text


def _mask_named(text: str) -> str:
    kept, copied, position = [], 0, 0
    while match := _NAMED.search(text, position):
        if _is_secret(match):
            kept += [text[copied : match.start()], _mask_value(match)]
            # Only the start of a long value was looked at.
            rest = None if match["value"][0] in "\"'" else _REST_OF_VALUE.match(text, match.end())
            copied = position = (rest or match).end()
        else:
            # What was taken for a value may itself be the next label.
            position = match.end("name")
    return "".join(kept) + text[copied:]


def redact_data(value: Any) -> Any:
    """A copy of nested data that JSON can hold, with every text in it redacted."""
    if isinstance(value, str):
        return redact(value)
    if isinstance(value, Mapping):
        return {
            redact(str(name)): MASK if _is_secret_field(str(name), item) else redact_data(item)
            for name, item in value.items()
        }
    if isinstance(value, list | tuple):
        return [redact_data(item) for item in value]
    if value is None or isinstance(value, int) or (isinstance(value, float) and value - value == 0):
        return value
    if hasattr(value, "model_dump"):
        return redact_data(value.model_dump(exclude_none=True))
    return redact(str(value))


def _is_secret_field(name: str, value: Any) -> bool:
    field = _SECRET_FIELD.search(name[-40:])
    if field is None or isinstance(value, bool):
        return False
    # A number under "token" is an index or a count; one under "password" is a password.
    if isinstance(value, int):
        return bool(_PASSWORD.search(field[0]))
    return isinstance(value, str) and value != ""


def _mask_value(match: re.Match[str]) -> str:
    value = match["value"]
    if MASK in value:
        return match[0]
    quote = value[0] if value[0] in "\"'`" and value[0] == value[-1] else ""
    closing = "" if quote else value[len(_without_closing(value)) :]
    escape = "\\" if quote and value[-2:-1] == "\\" else ""
    before = match.string[match.start() : match.start("value")]
    after = match.string[match.end("value") : match.end()]
    return before + quote + MASK + escape + quote + closing + after


def _without_closing(value: str) -> str:
    """Without the full stop or the bracket of the text around it."""
    value = value.rstrip(".:")
    for opening, closing in ("()", "[]", "{}", "``"):
        if opening not in value.rstrip(closing):
            value = value.rstrip(closing)
    return value


def _is_secret(match: re.Match[str]) -> bool:
    """Tells "password: hunter2" from "my password is wrong" and "unexpected token: }"."""
    name, link = match["name"].lower(), match["link"].strip(" \t*")
    quoted = match["value"][0] in "\"'"
    value = match["value"].strip("\"'") if quoted else _without_closing(match["value"]).rstrip("!?")
    if len(value) < 3 or _NOT_A_VALUE.fullmatch(value) or (name == "pwd" and value[0] == "/"):
        return False
    is_password = bool(_PASSWORD.search(name))
    label = _label(match)
    if not quoted and _is_code(match, label, value):
        return False
    if link in {"=", "=>", ":="}:
        return True
    if not link and label.startswith("--"):
        return value[0] != "-" and (is_password or not value.isalpha() or len(value) >= 16)
    if not link or link.count(" ") > 1:
        mixed = re.search(r"\d", value) and re.search(r"[A-Za-z]", value)
        return bool(mixed) and len(value) >= (6 if is_password else 16)
    stands_alone = match.string[match.end() : match.end() + 1] in {"", "\n", "\r", ",", ";"}
    if is_password and link in {":", "："} and stands_alone:
        return True
    is_word = not quoted and re.fullmatch(r"\(?[A-Za-z][a-z]*(?:['/-][a-z]+)*|[A-Z]+", value)
    if is_word and len(value) >= 20 and value.isalpha():
        return True
    return not is_word and len(value) >= (4 if is_password else 8)


def _label(match: re.Match[str]) -> str:
    """The whole name, such as "self.db_password" or "--api-key"."""
    before = match.string[max(match.start() - 40, 0) : match.start()]
    return before[len(before.rstrip(_NAME_CHARACTERS)) :] + match["name"]


def _is_code(match: re.Match[str], label: str, value: str) -> bool:
    """`token = next(tokens)` and `f(api_key=api_key)` name a secret without holding it."""
    spaced = match["link"][0] in " \t"
    if label.isupper() and not spaced:  # as in a shell or an .env file
        return False
    if _CALL_OR_ATTRIBUTE.fullmatch(value):
        return True
    if "=" not in match["link"] or not _VARIABLE.fullmatch(value):
        return False
    if spaced:
        # "token" is an everyday name in code. Elsewhere, this may be a line of an INI file.
        is_plain = label.lower().endswith("token") and not (len(value) >= 16 and value.isalpha())
        return is_plain or label.startswith(("self.", "this.")) or label.endswith(value)
    end = match.start("value") + len(value)
    after = match.string[end : end + 1]
    return after in {",", ")"} and value.rpartition(".")[2].strip("_") == label.strip("_")
