"""A trigger says at which call of a tool a lesson applies. Its condition is CEL.

A hook loads this for every call, so it imports nothing heavy.
"""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import datetime
from fnmatch import fnmatchcase
from functools import cache, cached_property, lru_cache
from typing import Any, Literal

from afterwit.errors import InputError
from afterwit.learning.episodes import marks
from afterwit.learning.episodes.steps import Step, as_json, remembering

Moment = Literal["before", "after"]
MAX_CONDITION_CHARACTERS = 2000
_MAX_TOOL_CHARACTERS = 300
_DEEPEST = 30
_PLACE = re.compile(r"<input>:(\d+):(\d+): (.*)")
_STATUS = re.compile(r"^[A-Z_]+: | \[[A-Z_]+\]$")
_VARIABLE = re.compile(r"\b(?:args|result|failed|error|steps|failures|name|now)\b")


class ConditionError(Exception):
    """A condition could not be evaluated for one call. The message holds none of its values."""


@dataclass(frozen=True)
class Trigger:
    """Before or after the calls of a tool, `when` a condition holds."""

    before: str | None = None
    after: str | None = None
    when: str | None = None
    block: bool = False

    def __bool__(self) -> bool:
        return self.tool is not None

    def __str__(self) -> str:
        if not self:
            return ""
        when = f", when {self.when}" if self.when else ""
        return f"{'blocks' if self.block else self.moment} {self.tool}{when}"

    @property
    def tool(self) -> str | None:
        return self.before if self.after is None else self.after

    @property
    def moment(self) -> Moment:
        return "before" if self.after is None else "after"

    def checked(self) -> "Trigger":
        if self.before is not None and self.after is not None:
            raise InputError("A lesson comes before a tool or after it. Teach two for both.")
        if self.block and self.before is None:
            raise InputError("Only a lesson that comes before a tool can block it.")
        if self.tool is None and self.when is not None:
            raise InputError("A condition needs a tool. Name it with before or after; * is any.")
        for text, most, what in (
            (self.tool, _MAX_TOOL_CHARACTERS, "tool's name"),
            (self.when, MAX_CONDITION_CHARACTERS, "condition"),
        ):
            is_plain = isinstance(text, str) and " ".join(text.split()).isprintable()
            if text is not None and not (is_plain and text.strip() and len(text) <= most):
                raise InputError(f"A {what} must be plain text of 1 to {most:,} characters.")
        if self.when is not None:
            _compiled(self.when, self.moment)
        before, after, when = (one and one.strip() for one in (self.before, self.after, self.when))
        return Trigger(before, after, when, bool(self.block))

    def fires(self, call: "Call") -> bool:
        """Raises `ConditionError`."""
        if self.moment != call.moment or not fnmatchcase(call.step.name, self.tool or ""):
            return False
        return self.when is None or call.meets(self.when)

    def verdict(self, call: "Call") -> tuple[bool, str | None]:
        """Whether it fires, and why its condition failed. In doubt, a rule that blocks holds."""
        try:
            return self.fires(call), None
        except ConditionError as error:
            return self.block, str(error)


class Past:
    """A conversation's calls, as conditions see them. They are read only once one needs them."""

    def __init__(self, read: Callable[[], Sequence[Step]]) -> None:
        self._read = read

    @cached_property
    def steps(self) -> Sequence[Step]:
        return self._read()

    @cached_property
    def entries(self) -> list[dict[str, Any]]:
        return [
            {
                "name": _plain(step.name),
                "args": _plain(step.arguments),
                **_result(step.result or ""),
            }
            for step in self.steps
        ]


class Call:
    """One call, before it runs or after. It follows the first `at` steps of the `past`, or all."""

    def __init__(
        self, moment: Moment, step: Step, past: Past, now: datetime, at: int | None = None
    ) -> None:
        self.moment, self.step, self._past, self._now, self._at = moment, step, past, now, at
        self._values: dict[str, Any] = {}
        self._activation: Any = None

    def meets(self, condition: str) -> bool:
        try:
            program, names = _compiled(condition, self.moment)
            if self._activation is None or not names <= self._values.keys():
                self._values |= {name: self._value(name) for name in names - self._values.keys()}
                self._activation = _environment(self.moment).Activation(self._values)
            verdict = program.eval(self._activation).value()
        except (RuntimeError, InputError) as error:
            verdict = str(error)
        if not isinstance(verdict, bool):
            raise ConditionError(_cause(verdict, condition))
        return verdict

    def _value(self, name: str) -> Any:
        step = self.step
        if name in {"steps", "failures"}:
            earlier = zip(self._past.steps[: self._at], self._past.entries, strict=False)
            return [
                one for was, one in earlier if not was.held and was.failed == (name == "failures")
            ]
        if name == "error":
            from afterwit.learning.episodes.tools.error_quotes import error_line

            return _plain(error_line(step.result or "")) if step.failed else ""
        if name == "result":
            return _result(step.result or "")["result"]
        return (
            self._now
            if name == "now"
            else _plain({"args": step.arguments, "failed": step.failed, "name": step.name}[name])
        )


def advice_text(moment: Moment, texts: Sequence[str], *, blocked: bool = False) -> str:
    """What the agent reads in place of a result, or after it."""
    heading = marks.AFTER if moment == "after" else marks.BLOCKED if blocked else marks.HELD
    section = marks.section(heading, list(dict.fromkeys(texts)))
    if section and heading == marks.HELD:
        section += "\nIf the call is right all the same, make it again."
    return marks.tagged(section)


@cache
def _environment(moment: Moment) -> Any:
    from cel_expr_python import cel
    from cel_expr_python.ext import ext_strings

    types = cel.Type
    variables = {"args": types.Map(types.STRING, types.DYN), "name": types.STRING}
    variables |= {"steps": types.List(types.DYN), "failures": types.List(types.DYN)}
    variables |= {"now": types.TIMESTAMP}
    if moment == "after":
        variables |= {"result": types.DYN, "failed": types.BOOL, "error": types.STRING}
    return cel.NewEnv(variables=variables, extensions=[ext_strings.ExtStrings()])


@lru_cache(maxsize=2048)
def _compiled(condition: str, moment: Moment) -> tuple[Any, frozenset[str]]:
    """With the variables that it may use. The library bounds the steps of its loops."""
    try:
        program = _environment(moment).compile(condition)
    except RuntimeError as error:
        found = _PLACE.search(str(error))
        place = f" at line {found[1]}, column {found[2]}" if found else ""
        cause = (found[3] if found else _STATUS.sub("", str(error))).replace(
            " (in container '')", ""
        )
        known = "args, steps, failures, name and now" + ", result, failed and error" * (
            moment == "after"
        )
        hint = f" {moment.title()} a call it sees {known}." * ("undeclared" in cause)
        raise InputError(f"The condition is not valid{place}: {cause}.{hint}") from None
    if str(program.return_type()) not in {"BOOL", "DYN"}:
        raise InputError("The condition must be true or false, as `args.amount > 500` is.")
    names = set(_VARIABLE.findall(condition))
    return program, frozenset(names if moment == "after" else names - {"result", "failed", "error"})


def _cause(verdict: object, condition: str) -> str:
    if not isinstance(verdict, str) or not _STATUS.match(verdict):
        return "It gave neither true nor false."
    # What the condition itself does not say may be a customer's value.
    said = _STATUS.sub("", verdict.partition("\n")[0])
    return re.sub(
        r"""["']([^"']*)["']""", lambda one: one[0] if one[1] in condition else "…", said
    )[:200]


@remembering
def _result(text: str) -> dict[str, Any]:
    text = _plain(text)
    parsed = as_json(text)
    if parsed is None and re.fullmatch(r"true|false|-?\d{1,15}(?:\.\d+)?", text):
        parsed = as_json(f"[{text}]")
        return {"result": parsed[0] if parsed else text, "text": text}
    return {"result": text if parsed is None else _plain(parsed), "text": text}


def _plain(value: Any, depth: int = 0) -> Any:
    """CEL has no larger whole numbers, and no half characters."""
    if isinstance(value, str):
        return value if value.isascii() else value.encode(errors="replace").decode()
    if isinstance(value, int):
        return value if abs(value) < 2**63 else str(value)
    if isinstance(value, dict) and depth < _DEEPEST:
        return {_plain(str(key)): _plain(one, depth + 1) for key, one in value.items()}
    if isinstance(value, list | tuple) and depth < _DEEPEST:
        return [_plain(one, depth + 1) for one in value]
    return value if value is None or isinstance(value, float) else _plain(str(value))
