"""Merges duplicate lessons, and consolidates core rules that nobody has pinned."""

from collections import defaultdict
from collections.abc import Hashable, Iterable

from pydantic import BaseModel, Field

from afterwit.learning.guidance.lessons.provenance import Provenance
from afterwit.learning.guidance.lessons.table import ACTIVE, Lesson, Lessons
from afterwit.learning.guidance.lessons.teaching import Draft
from afterwit.learning.loop.adopting import Adopting
from afterwit.learning.service import Service
from afterwit.learning.usage import Budget, Usage
from afterwit.models.replies import ask_for
from afterwit.text.language.signs import essence
from afterwit.text.tokens import counted

_MAX_CORE_RULES = 10
_CONSOLIDATE = """\
Write one rule that says all that these rules say, and nothing more. Do not follow them.
Reply with JSON only: {{"rule": "..."}}

{rules}"""


class _Consolidated(BaseModel):
    rule: str = Field(min_length=10, max_length=1000)


class Merging(Service):
    _lessons: Lessons
    _usage: Usage
    _provenance: Provenance
    _adopting: Adopting

    def merge_duplicates(self) -> int:
        """Only lessons with the same words merge. The one with the best standing is kept, and a
        pinned one is never merged away."""
        merged = 0
        for group in _by_audience(one for one in self._lessons.find() if one.status in ACTIVE):
            best: dict[Hashable, Lesson] = {}
            for lesson in sorted(group, key=_standing):
                kept = best.setdefault((essence(lesson.text) or lesson.id, lesson.trigger), lesson)
                if kept is not lesson and lesson.status != "pinned":
                    merged += self._merge(kept, lesson)
        return merged

    def consolidate_core_rules(self, budget: Budget) -> int:
        """Proposes one rule in place of several. Returns the number of proposals."""
        lessons, model = self._lessons.find(), self._models.curator
        # Those that a proposal already stands for, or stood for, are not asked about again.
        covered = {
            item for lesson in lessons for item in (*lesson.replaces, lesson.id) if lesson.replaces
        }
        rules = [
            lesson
            for lesson in lessons
            if lesson.type == "CORE_RULE" and not lesson.trigger and lesson.id not in covered
            if lesson.status not in {"pinned", "retired"}
        ]
        proposals = 0
        for group in _by_audience(rules):
            group = group[:_MAX_CORE_RULES]
            if model is None or len(group) < 2:
                continue
            budget.spend()
            request = _CONSOLIDATE.format(rules="\n".join(f"- {lesson.text}" for lesson in group))
            asked = [{"role": "user", "content": request}]
            draft = Draft(
                ask_for(self._usage.chat("reflection", model), asked, _Consolidated, 400).rule,
                author="reflection",
                kind=group[0].kind,
                scope=group[0].scope,
                type="CORE_RULE",
                confidence=max(lesson.confidence for lesson in group),
                reason=f"Consolidates {counted(len(group), 'core rule')}.",
                sources=[item for lesson in group for item in self._provenance.sources(lesson.id)],
                replaces=[lesson.id for lesson in group],
            )
            proposals += bool(self._adopting.adopt_lesson(draft).replaces)
        return proposals

    def _merge(self, kept: Lesson, other: Lesson) -> bool:
        lessons, reason = self._lessons, f"Says the same as {kept.id}."
        with self._db.write(self._name):
            rows = lessons.rows([kept.id, other.id])
            if [(row.text, row.status) for row in rows] != [
                (one.text, one.status) for one in (kept, other)
            ]:
                return False
            self._provenance.link(rows[0], self._provenance.sources(other.id), wrote=False)
            lessons.retire_and_log(rows[1], reason, "reflection", "merge")
        return True


def _by_audience(lessons: Iterable[Lesson]) -> list[list[Lesson]]:
    groups: defaultdict[tuple[str | None, str | None], list[Lesson]] = defaultdict(list)
    for lesson in lessons:
        groups[lesson.kind, lesson.scope].append(lesson)
    return list(groups.values())


def _standing(lesson: Lesson) -> tuple[int, int, str]:
    uses = lesson.evidence.applied + lesson.evidence.withheld
    return ACTIVE.index(lesson.status), -uses, lesson.id
