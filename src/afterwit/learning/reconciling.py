"""Asks a model whether a newly pinned lesson contradicts older ones, where wording cannot tell."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from pydantic import BaseModel

from afterwit.learning.lessons import ACTIVE
from afterwit.models.replies import ask_for
from afterwit.store.database import AnyRow
from afterwit.store.jobs import Lease

if TYPE_CHECKING:
    from afterwit.learning.space import Space

RECONCILE_JOB = "reconcile"
_COMPARED = 5
_QUESTION = """\
A person gave an assistant a new rule. Which of their older rules can no longer be followed \
together with it? A rule that only adds to it, or is about another case, is not one of them.
Reply with JSON only: {{"contradicted": [numbers of those older rules]}}

New rule: {new}

Older rules:
{older}"""


class _Answer(BaseModel):
    contradicted: list[int]


def request_reconciling(space: "Space", lesson: AnyRow, related: Sequence[AnyRow]) -> None:
    model, settings = space.runtime.curator, space.settings
    if model is None or model.traits.tiny or settings.review or not settings.curation_budget:
        return
    older = [
        row.id
        for row in related
        if row.status in ACTIVE and row.id != lesson.id
        if lesson.kind in {None, row.kind} and lesson.scope == row.scope
    ]
    if older:
        payload = {"lesson": lesson.id, "older": older[:_COMPARED]}
        space.jobs.add(RECONCILE_JOB, payload, key=lesson.id, needs="chat", scope=lesson.scope)


def reconcile(space: "Space", lease: Lease) -> None:
    lessons = space.lessons
    new = lessons.rows.find(lease.payload["lesson"])
    older = [row for row in lessons.rows.many(lease.payload["older"]) if row.status in ACTIVE]
    if (
        new is None
        or new.status != "pinned"
        or not older
        or (model := space.curator.model()) is None
    ):
        return
    listed = "\n".join(f"{number}. {row.text}" for number, row in enumerate(older, 1))
    question = _QUESTION.format(new=new.text, older=listed)
    answer = ask_for(model, [{"role": "user", "content": question}], _Answer, 60)
    with lease.finishing():
        for number, row in enumerate(older, 1):
            # A person may have changed either while the model was thinking.
            now = lessons.rows.many([new.id, row.id])
            unchanged = [one.updated_at for one in now] == [new.updated_at, row.updated_at]
            if number in answer.contradicted and unchanged and row.updated_at < new.updated_at:
                reason = f"Superseded by {new.id}."
                lessons.log(
                    "retire", row, [lessons.retire(row, reason)], author="model", reason=reason
                )
