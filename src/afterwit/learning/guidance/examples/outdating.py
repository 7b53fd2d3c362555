"""Examples that rest on a part of the system prompt, or on a tool, that has changed.

They are left out of each prompt that lacks it. They are also set aside, until it comes back: then
both are in use, as in a test of two prompts, and only the leaving out goes on."""

from collections import Counter, OrderedDict
from collections.abc import Sequence
from typing import Any

from afterwit.learning.guidance.changes import Change, Changes
from afterwit.learning.guidance.examples.records import Neighbour
from afterwit.learning.guidance.examples.revising import GROUNDS, Revising
from afterwit.learning.guidance.examples.table import Examples
from afterwit.learning.guidance.kind import Asked
from afterwit.learning.guidance.setups import Ground, Setup
from afterwit.learning.service import Service
from afterwit.store.ids import digest
from afterwit.text.tokens import clip

_REMEMBERED = 1000
# What one example alone rests on is more likely one customer's value than a policy.
_LEAST_EXAMPLES = 2
_NAMED = 3
_DEEPER = 200


class Outdating(Service):
    _examples: Examples
    _revising: Revising
    _changes: Changes

    def _open(self) -> None:
        self._followed: OrderedDict[tuple[str, str | None, int], set[Ground]] = OrderedDict()

    def nearest(self, asked: Asked, limit: int) -> list[Neighbour]:
        """Of the examples that still apply."""
        found = self._examples.nearest(asked, limit)
        kept = [one for one in found if asked.setup.bears(one.example.grounds)]
        if len(found) >= limit > 2 * len(kept):
            found = self._examples.nearest(asked, _DEEPER)
            kept = [one for one in found if asked.setup.bears(one.example.grounds)][:limit]
        return kept

    def follow(self, kind: str, scope: str | None, setup: Setup) -> None:
        """Before a task is served: bring back what rests on a part that is there again."""
        if (key := (kind, scope, setup.key)) in self._followed or setup.is_silent:
            return
        if len(self._followed) >= _REMEMBERED:
            self._followed.popitem(last=False)
        self._followed[key] = set()
        for change, grounds in self._logged(kind, scope):
            if not change.undone and any(map(setup.shows, grounds)):
                with self._db.write(self._name):
                    self._examples.revise(self._examples.rows(change.items), set_aside=None)
                    self._changes.mark_undone(change.id)

    def set_aside(self, asked: Asked) -> None:
        """All of the task's kind and scope that rest on a part that has been replaced."""
        kind, scope, setup = asked.kind, asked.scope, asked.setup
        if setup.replaced <= (met := self._followed.get((kind, scope, setup.key), set())):
            return
        met |= setup.replaced
        in_use = {one for change, own in self._logged(kind, scope) if change.undone for one in own}
        resting = {
            item: gone
            for item, grounds in self._examples.grounds(kind, scope).items()
            if (gone := {one for one in grounds if setup.presence(one) == "replaced"} - in_use)
        }
        counts = Counter(one[:2] for gone in resting.values() for one in gone)
        shared = {one for one, count in counts.items() if count >= _LEAST_EXAMPLES}
        resting = {
            item: own
            for item, gone in resting.items()
            if (own := {one for one in gone if one[:2] in shared})
        }
        if not resting:
            return
        grounds = sorted(set().union(*resting.values()))
        named = ", ".join(list(dict.fromkeys(one.described for one in grounds))[:_NAMED])
        reason = f"They rest on what the system prompt or the tools no longer have: {named}."
        cause: dict[str, Any] = {GROUNDS: grounds, "place": _place(kind, scope)}
        self._revising.log_aside(self._examples.rows(sorted(resting)), clip(reason, 400), **cause)
        self._followed = OrderedDict({(kind, scope, setup.key): met})

    def _logged(self, kind: str, scope: str | None) -> list[tuple[Change, Sequence[Ground]]]:
        return [
            (change, [Ground(*one) for one in steps[0]["after"][GROUNDS]])
            for change, steps in self._changes.about(_place(kind, scope))
        ]


def _place(kind: str, scope: str | None) -> str:
    return digest(GROUNDS, kind, scope)
