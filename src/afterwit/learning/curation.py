"""The curator: a model reads failures and some successes in batches, and writes lessons."""

import time
from collections.abc import Sequence
from typing import TYPE_CHECKING

from afterwit.errors import BudgetError
from afterwit.learning.curator_dialogue import Advice, Operation, consult
from afterwit.learning.examples import Task
from afterwit.learning.lessons import ACTIVE
from afterwit.learning.teaching import Draft
from afterwit.learning.usage import HOUR, MeteredChat
from afterwit.store.database import AnyRow
from afterwit.store.index.search import Query, unpack
from afterwit.store.jobs import Lease
from afterwit.text.tokens import counted, terms

if TYPE_CHECKING:
    from afterwit.learning.space import Space

CURATE_JOB = "curate"
PURPOSE = "curation"
# Feedback often comes in bursts, and a batch costs little more than one episode.
_GATHER_SECONDS = 3.0
_SHOWN_LESSONS = 8


class Curator:
    def __init__(self, space: "Space") -> None:
        self._space = space

    def request(self, kind: str, scope: str | None) -> None:
        self._space.jobs.add(
            CURATE_JOB, {"kind": kind}, key=kind, needs="chat", scope=scope, delay=_GATHER_SECONDS
        )

    def model(self) -> MeteredChat | None:
        """The curator's model, while this hour's budget lasts."""
        space, budget = self._space, self._space.settings.curation_budget
        if space.runtime.curator is None or not budget:
            return None
        if sum(spent.calls for spent in space.usage.totals(time.time(), PURPOSE)) >= budget:
            cause = f"The curator has made its {counted(budget, 'call')} for this hour."
            raise BudgetError(cause, retry_after=HOUR - time.time() % HOUR)
        return space.chat(PURPOSE, space.runtime.curator)

    def curate(self, lease: Lease) -> None:
        """One batch, the newest first, so that one bad batch cannot block all later ones."""
        space, kind = self._space, lease.payload["kind"]
        waiting = space.episodes.uncurated(kind, lease.scope, space.settings.curation_batch)
        if not waiting or (model := self.model()) is None:
            return
        # Read together, one untrusted episode would taint what the others teach.
        batch = [row for row in reversed(waiting) if row.untrusted == waiting[0].untrusted]
        advice = consult(model, batch, self._lessons_for(batch), facts=space.settings.extract_facts)
        drafts = [(operation, self._draft(operation, batch)) for operation in advice.operations]
        with lease.finishing():
            now = space.episodes.rows.many([row.id for row in batch])
            # Advice on an episode that was forgotten or graded anew meanwhile is out of date.
            if [row.feedback for row in now] == [row.feedback for row in batch]:
                self._apply(drafts, advice, batch)
                space.episodes.rows.update_each([row.id for row in batch], uncurated=None)
            if space.episodes.uncurated(kind, lease.scope, 1):
                self.request(kind, lease.scope)

    def _lessons_for(self, batch: Sequence[AnyRow]) -> list[AnyRow]:
        """Those that were applied, then related ones, retired too."""
        lessons, last = self._space.lessons, batch[-1]
        applied = lessons.rows.many(
            list({item: 0 for row in batch for item in row.recalled["lessons"]})
        )
        related = []
        for row in batch[-3:]:
            text = f"{Task.of(row).text[:1000]} {(row.correction or '')[:200]}"
            vector = unpack(row.vector) if row.vector else None
            query = Query(text, terms(text), vector, row.embedder, trust=1.0)
            related += lessons.related(query, last.kind, last.scope, 3)
        changeable_first = sorted(applied, key=lambda row: row.status == "pinned")[
            : _SHOWN_LESSONS - 3
        ]
        return list({row.id: row for row in changeable_first + related}.values())[:_SHOWN_LESSONS]

    def _draft(self, operation: Operation, batch: Sequence[AnyRow]) -> Draft:
        draft = Draft(
            operation.text,
            author="model",
            kind=batch[0].kind,
            scope=batch[0].scope,
            type=operation.type,
            confidence=operation.confidence,
            reason=f"Written from {counted(len(operation.sources), 'episode')}.",
            sources=operation.sources,
            untrusted=batch[0].untrusted,
        )
        return self._space.teaching.prepare(draft)

    def _apply(
        self, drafts: Sequence[tuple[Operation, Draft]], advice: Advice, batch: Sequence[AnyRow]
    ) -> None:
        space = self._space
        for operation, draft in drafts:
            target = space.lessons.rows.find(operation.lesson_id or "")
            if target is not None and target.status in ACTIVE:
                space.teaching.reword(target.id, draft)
            else:
                space.teaching.add(draft)
        proposed = batch[0].untrusted or space.settings.review
        for text, episode_id in advice.facts:
            source = f"episode {episode_id}"
            space.facts.add(
                text, scope=batch[0].scope, source=source, episode_id=episode_id, proposed=proposed
            )
