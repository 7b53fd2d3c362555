"""What went wrong, how much it matters, and the key under which its repeats count as one."""

import re
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

from afterwit.inbox.entries import PRIORITIES
from afterwit.store.ids import digest
from afterwit.text.redaction import redact
from afterwit.text.tokens import normalise

Category = Literal[
    "user_correction",
    "knowledge_gap",
    "traceback",
    "parse_error",
    "tool_error",
    "command_failure",
    "error",
]

_RECURRING = 3
_VOLATILE = re.compile(
    r"\b(?:mon|tue|wed|thu|fri|sat|sun|jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)\b"
    r"(?=,? +\w*\s?\d)"
    r"|\b\d{4}-\d\d-\d\d(?:[t ]\d\d:[\d:.,]+(?:z|[+-]\d\d:?\d\d)?)?"
    r"|\b[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}\b|\b0x[0-9a-f]+"
    r"|(?<![\w:])(?=[0-9a-f:]*\d)(?:[0-9a-f]{0,4}:){2,7}[0-9a-f]{1,4}\b"
    r"|[\w.+-]{1,64}@[\w-]+\.[a-z][\w.]*|\btmp[\w.]{6,}"
    r"|(?<=id[=:])\s?\S+|\b(?:req|call|toolu|msg|run|job|sess|session|task)[_-](?=[a-z]*\d)\w+"
    r"|(?<![a-z0-9])(?:(?=[a-f]*\d)[0-9a-f]{6,}|(?=(?:[a-z]*\d){2})[a-z0-9]{10,})(?![a-z0-9])"
    # What names a kind of failure is kept: 404 and 500 are different errors, as are py2 and py3.
    r"|(?P<kept>\b(?:https?(?:/[\d.]+)?|status|code|errno|exit(?:ed)?)[ :=]{1,3}\d{1,3}\b"
    r"|\b[a-z]+\d{1,5}\b)"
    r"|\d+(?:[.,:]\d+)*(?: ?(?:ms|s|[kmg]i?b)\b)?",
    re.ASCII,
)
_CREDENTIAL = r"(?:credential|secret|token|password|(?<!public )key)s?"
_SURE_CREDENTIAL = (
    r"(?:credential|secret|password|(?:api|access|auth|private|ssh|aws|github|bearer|session)"
    r"[ _-](?:key|token))s?"
)
# "Token stream" and "data loss prevention" name other things.
_NOUN_ENDS = r"(?=\s*(?:$|[^\w\s-]|-\s|(?:in|into|to|on|at|via|from|by|and|after|during|when)\b))"
_INCIDENT = rf"(?:data[ -]loss|{_CREDENTIAL} (?:leak(?:age)?|exposure))"
_CRITICAL = re.compile(
    r"(?:^\W*|[:;,.\]] |\b(?:caus(?:ed|ing)|result(?:ed|ing) in|led to|suffered|had|detected"
    rf"|found|failed with) )(?:(?:an?|some|possible|partial|permanent|silent) ){{0,2}}"
    rf"{_INCIDENT}{_NOUN_ENDS}"
    rf"|{_INCIDENT} (?:was |has )?(?:occurred|happened|detected|confirmed|found)"
    r"|\blost (?:\w+ ){0,3}(?:data|records|rows|commits)\b"
    r"|\b(?:data|records|rows|files|commits) (?:\w+ ){0,2}(?:lost|wiped|destroyed)"
    r"|(?:accidentally|irreversibly|mistakenly) (?:deleted|dropped|overw|removed|wiped)"
    r"|(?:deleted|dropped|wiped) (?:the )?(?:production|prod|entire) (?:\w+ )?"
    r"(?:data\w*|db|table|bucket|volume|disk|cluster|server|repo\w*|directory|folder|backup)s?\b"
    rf"|\bleak(?:ed|s|ing) (?:\S+ ){{0,3}}\w*{_CREDENTIAL}(?:{_NOUN_ENDS}| \S*\d| \w+ly\b)"
    rf"|\bexposed (?:\S+ ){{0,3}}\w*{_SURE_CREDENTIAL}{_NOUN_ENDS}"
    rf"|{_CREDENTIAL} (?:\S+ ){{0,3}}leak(?:ed|ing)\b"
    rf"|{_SURE_CREDENTIAL} (?:is |are )?exposed\b|{_CREDENTIAL} exposed in\b"
    rf"|{_CREDENTIAL} (?:\S+ )?(?:was|were|got|been) (?:\w+ly )?exposed\b"
    r"|(?:数据.{0,4}丢失|丢失.{0,4}数据|误删|(?:密钥|密码|凭[证据]|令牌|token|key).{0,6}泄[露漏]"
    r"|泄[露漏].{0,6}(?:密钥|密码|凭[证据]|令牌|token|key))(?!的?(?:预防|防护|风险|策略|方案|演练))",
    re.IGNORECASE,
)
_AVERTED = re.compile(
    r"\b(?:no|not|without|avoid|prevent|never|if|whether|could|would|might)\b[^.,;:]{0,25}$"
    r"|(?:没有|未|无|避免|防止|预防|讨论|如果).{0,4}$",
    re.IGNORECASE,
)
_DID_NOT_HAPPEN = re.compile(r"\b(?:no|not|never|be)\b|没有|未|可能", re.IGNORECASE)
_TIME_OUT = re.compile(r"timed[ -]?out|time[ -]?out|deadline exceeded|超时", re.IGNORECASE)
_AREAS = {
    "github": r"github|\bgit\b|\bgh ",
    "llm": r"\bllm\b|\bmodel\b|openai|anthropic|context length|rate.?limit|模型",
    "config": r"config|setting|\.env\b|\.ya?ml\b|\.toml\b|配置",
    "network": r"\bhttps?\b|connection|\bdns\b|econn|socket|网络|连接",
    "exec": r"command|\bexec\b|exit|\bnpm\b|\bbash\b|命令",
}


@dataclass(frozen=True)
class Finding:
    category: Category
    message: str
    """One line."""
    details: str = ""
    origin: str = ""
    """The file or the hook that it came from."""
    fix: str = ""

    @cached_property
    def key(self) -> str:
        if self.category == "user_correction":
            # "Use port 80" and "use port 8080" are different corrections.
            return digest(normalise(redact(self.message)))[:16]
        return canonical_key(self.message)

    @property
    def source(self) -> str:
        sources = {"user_correction": "correction", "knowledge_gap": "knowledge_gap"}
        return sources.get(self.category, "error")

    @property
    def area(self) -> str:
        found = (area for area, signs in _AREAS.items() if re.search(signs, self.message, re.I))
        return next(found, "exec" if self.category == "command_failure" else "system")

    def priority(self, occurrences: int) -> str:
        if is_critical(self.message):
            return "critical"
        if self.category == "user_correction":
            return "high"
        if _TIME_OUT.search(self.message):
            return PRIORITIES[(occurrences > 1) + (occurrences >= 2 * _RECURRING)]
        return "high" if occurrences >= _RECURRING else "medium"


def canonical_key(message: str) -> str:
    """The same for messages that differ only in times, ids, addresses and counts."""
    masked = _VOLATILE.sub(lambda found: found["kept"] or "#", normalise(redact(message)))
    return digest(re.sub(r"#[\W_]*#(?:[\W_]*#)*", "#", masked))[:16]


def is_critical(text: str) -> bool:
    return any(
        not _AVERTED.search(text[max(found.start() - 40, 0) : found.start()])
        and not _DID_NOT_HAPPEN.search(found[0])
        for found in _CRITICAL.finditer(text)
    )
