"""Each tool's calls and failures, for a person to see and to filter runs by."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime

from sqlalchemy import func, select

from afterwit.learning.episodes.episode_store import EpisodeStore
from afterwit.learning.episodes.rows import EpisodeRow
from afterwit.learning.episodes.steps import Step, steps_of
from afterwit.learning.service import Service, owned_rows
from afterwit.store.rows import Condition, batches, matching, moment
from afterwit.store.tables.learning import episodes
from afterwit.store.tables.tool_uses import tool_uses as uses

_LONGEST_NAME = 300
_MOST_TOOLS = 200
_PERIODS = 30
_SHORTEST_PERIOD = 3600


@dataclass(frozen=True)
class Period:
    until: datetime
    calls: int
    failures: int


@dataclass(frozen=True)
class ToolUse:
    tool: str
    calls: int
    failures: int
    periods: list[Period]


class ToolUses(Service):
    _episode_store: EpisodeStore
    _rows = owned_rows(uses, "use of a tool")

    def _open(self) -> None:
        self._counted_to = ""

    def note(self, row: EpisodeRow, steps: Sequence[Step]) -> None:
        """In place of what was noted of the episode before. A held call was never made."""
        made = [(step.name[:_LONGEST_NAME], step.failed) for step in steps if not step.held]
        failures = Counter(name for name, failed in made if failed)
        self._rows.delete_having(episode_id=row.id)
        for tool, calls in (Counter(name for name, _ in made) or {"": 0}).items():
            self._rows.add(
                created_at=row.created_at,
                episode_id=row.id,
                scope=row.scope,
                kind=row.kind,
                imported=bool(row.request.get("imported")),
                tool=tool,
                calls=calls,
                failures=failures[tool],
            )

    def names(self) -> list[str]:
        self._catch_up()
        names = self._rows.select(uses.c.tool).where(uses.c.calls > 0).distinct()
        return [row[0] for row in self._db.rows(names.order_by(uses.c.tool).limit(_MOST_TOOLS))]

    def having(self, tool: str | None, *, failed: bool) -> Condition:
        """For episodes with a call of that tool or of any, or with a failed one."""
        self._catch_up()
        theirs = uses.c.space == self._name, uses.c.episode_id == episodes.c.id
        counted = uses.c.failures if failed else uses.c.calls
        return select(uses.c.id).where(*theirs, *matching(uses, tool=tool), counted > 0).exists()

    def over_time(self, kind: str | None, *, imported: bool, since: float = 0) -> list[ToolUse]:
        """Those that failed most first. All share the same periods."""
        self._catch_up()
        at = uses.c.created_at
        wanted = *matching(uses, kind=kind, imported=imported), at >= since, uses.c.calls > 0
        [(first, last)] = self._db.rows(
            self._rows.select(func.min(at), func.max(at)).where(*wanted)
        )
        if first is None:
            return []
        length = max(math.ceil((last - first + 1) / _PERIODS), _SHORTEST_PERIOD)
        age = func.floor((last - at) / length).label("age")
        sums = self._rows.select(
            uses.c.tool, age, func.sum(uses.c.calls), func.sum(uses.c.failures)
        )
        rows = self._db.rows(sums.where(*wanted).group_by(uses.c.tool, "age"))
        counts = {(row[0], int(row[1])): (row[2], row[3]) for row in rows}
        ages = range(int((last - first) // length), -1, -1)
        found = []
        for tool in {tool for tool, _ in counts}:
            periods = [
                Period(moment(last - one * length), *counts.get((tool, one), (0, 0)))
                for one in ages
            ]
            calls, failures = sum(p.calls for p in periods), sum(p.failures for p in periods)
            found.append(ToolUse(tool, calls, failures, periods))
        return sorted(found, key=lambda one: (-one.failures, -one.calls, one.tool))[:_MOST_TOOLS]

    def _catch_up(self) -> None:
        """With traces that were stored whole: by an upload, or by an earlier release."""
        newest = self._episode_store.id_before_last(0)
        noted = select(uses.c.id).where(
            uses.c.space == self._name, uses.c.episode_id == episodes.c.id
        )
        unnoted = select(episodes.c.id).where(
            episodes.c.space == self._name,
            episodes.c.id > self._counted_to,
            episodes.c.trace.is_not(None),
            ~noted.exists(),
        )
        for batch in batches([row[0] for row in self._db.rows(unnoted)], 100):
            with self._db.write(self._name, durable=False):
                for row in self._episode_store.many(batch):
                    self.note(row, steps_of(row.trace, row.task))
        self._counted_to = newest
