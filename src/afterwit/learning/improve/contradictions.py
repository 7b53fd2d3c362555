"""Asks a model whether a newly pinned lesson contradicts older ones, where wording cannot tell."""

from pydantic import BaseModel

from afterwit.learning.guidance.lessons.records import superseded_by
from afterwit.learning.guidance.lessons.table import ACTIVE, Lessons
from afterwit.learning.improve.curator import Curator
from afterwit.learning.service import Service
from afterwit.models.replies import ask_for
from afterwit.store.jobs import Lease

_QUESTION = """\
A person gave an assistant a new rule. Which of their older rules can no longer be followed \
together with it? A rule that only adds to it, or is about another case, is not one of them.
Reply with JSON only: {{"contradicted": [numbers of those older rules]}}

New rule: {new}

Older rules:
{older}"""


class _Answer(BaseModel):
    contradicted: list[int]


class Contradictions(Service):
    _lessons: Lessons
    _curator: Curator

    def reconcile(self, lease: Lease) -> None:
        lessons = self._lessons
        new = lessons.find_row(lease.payload["lesson"])
        older = [row for row in lessons.rows(lease.payload["older"]) if row.status in ACTIVE]
        if (
            new is None
            or new.status != "pinned"
            or not older
            or (model := self._curator.curator_model()) is None
        ):
            return
        listed = "\n".join(f"{number}. {row.text}" for number, row in enumerate(older, 1))
        question = _QUESTION.format(new=new.text, older=listed)
        answer = ask_for(model, [{"role": "user", "content": question}], _Answer, 60)
        with lease.finishing():
            for number, row in enumerate(older, 1):
                # A person may have changed either while the model was thinking.
                now = lessons.rows([new.id, row.id])
                unchanged = [one.updated_at for one in now] == [new.updated_at, row.updated_at]
                if number in answer.contradicted and unchanged and row.updated_at < new.updated_at:
                    lessons.retire_and_log(row, superseded_by(new.id), "model")
