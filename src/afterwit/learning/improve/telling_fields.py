"""The fields in which a run differs from good ones, as conditions that a curator can pick."""

import json
import re
from collections import defaultdict
from collections.abc import Sequence
from itertools import islice
from typing import Any, NamedTuple

from afterwit.learning.episodes.runs import Run
from afterwit.learning.episodes.steps import as_json
from afterwit.text.values import leaves

_MOST = 6
_READ_FIELDS = 200
_NAME = re.compile(r"[A-Za-z_]\w*", re.ASCII)
_CATEGORY = re.compile(r"[a-z]+(?:[_ -][a-z]+)?|[A-Z]+(?:_[A-Z]+)?")
_PERSONAL = re.compile(r"name|user|id\b|city|address|country|mail|note|text|origin|destination")


class RunField(NamedTuple):
    """A flag or a category among a call's arguments or in its result."""

    tool: str
    path: str
    value: str
    """As JSON."""

    @property
    def condition(self) -> str:
        name = json.dumps(self.tool)
        return f"steps.exists(s, s.name == {name} && s.{self.path} == {self.value})"


def telling_fields(run: Run, good_runs: Sequence[Run]) -> list[RunField]:
    """Those that good runs have too, but with other values."""
    usual: defaultdict[tuple[str, str], list[str]] = defaultdict(list)
    for good in good_runs:
        for tool, path, value in fields_of(good):
            usual[tool, path].append(value)
    odd = [
        (len(set(seen)) / len(seen), one)
        for one in fields_of(run)
        if (seen := usual.get((one.tool, one.path))) and one.value not in seen
    ]
    return [one for _, one in sorted(odd)[:_MOST]]


def fields_of(run: Run) -> set[RunField]:
    return {
        RunField(step.name, ".".join(map(str, path)), json.dumps(value))
        for step in run.steps
        if not step.failed
        for path, value in islice(
            leaves({"args": step.arguments, "result": as_json(step.result or "")}), _READ_FIELDS
        )
        if all(_NAME.fullmatch(str(part)) for part in path) and _is_telling(str(path), value)
    }


def _is_telling(name: str, value: Any) -> bool:
    is_category = isinstance(value, str) and _CATEGORY.fullmatch(value) is not None
    return isinstance(value, bool) or (is_category and not _PERSONAL.search(name.lower()))
