"""Keeps what was learned on one task from a task that only looks like it."""

import time
from collections import Counter, defaultdict
from collections.abc import Callable, Mapping, Sequence

from afterwit.errors import ModelError
from afterwit.learning.episodes.marks import attachments_in
from afterwit.learning.guidance.examples.forms import (
    is_label,
    is_made_from,
    is_question,
    is_short,
    layout_of,
)
from afterwit.learning.guidance.examples.records import Example, Neighbour
from afterwit.learning.guidance.examples.table import COLLECTION, NEIGHBOURS
from afterwit.learning.guidance.kind import Asked
from afterwit.learning.service import Service
from afterwit.models.scales import Scales, scales_of
from afterwit.store.index.search import Query
from afterwit.text.language.reversals import numbers_in
from afterwit.text.language.sameness import bears_on, has_all, is_same_job, is_same_task
from afterwit.text.language.subjects import figures_in, language_of, subject_words
from afterwit.text.values import comparable

_SEVERAL = 3
_MOST = 0.8
_RETRY_SECONDS = 600


class Likeness(Service):
    def _open(self) -> None:
        self._scales, self._due = Scales(), 0.0

    def prepare(self, query: Query) -> None:
        """Outside a transaction, since it may call the embedder."""
        if query.vector is not None and self._models.embedder and time.monotonic() >= self._due:
            try:
                self._scales, self._due = scales_of(self._models.embedder), float("inf")
            except ModelError:
                self._due = time.monotonic() + _RETRY_SECONDS

    def same_tasks(self, asked: Asked, collection: str, tasks: Mapping[str, str]) -> set[str]:
        """Of the items that a search has just found, each with its task."""
        task = asked.query.text

        def is_same(other: str, closeness: float | None) -> bool:
            if attachments_in(task) != attachments_in(other):
                return False
            return is_same_task(task, other, closeness) or comparable(task) == comparable(other)

        return self._passing(asked, collection, tasks, is_same)

    def same_jobs(self, asked: Asked, collection: str, tasks: Mapping[str, str]) -> set[str]:
        """Those too that give the same job for another thing. What was said of one report holds
        for the next, but what was said of one drug's dose does not."""
        task = asked.query.text
        jobs = {} if is_question(task) else {i: t for i, t in tasks.items() if not is_question(t)}
        same = {
            item
            for item, other in jobs.items()
            if is_same_job(task, other) and attachments_in(task) == attachments_in(other)
        }
        return same | self.same_tasks(asked, collection, tasks)

    def relevant_facts(self, asked: Asked, collection: str, facts: Mapping[str, str]) -> set[str]:
        task = asked.query.text
        return self._passing(asked, collection, facts, lambda one, near: bears_on(one, task, near))

    def fitting(
        self, asked: Asked, neighbours: list[Neighbour], is_template: Callable[[Example], bool]
    ) -> list[Neighbour]:
        """An example of a closed set of answers, or of a format, teaches any task. Any other is an
        answer to its own task, and to its own pictures and files."""
        if _is_closed(examples := [one.example for one in neighbours]):
            return neighbours
        nearest, ours = examples[:NEIGHBOURS], attachments_in(asked.query.text)
        examples = [one for one in examples if one.attachments == ours or is_label(one.output)]
        if (free := [one for one in examples if one.is_free_text]) and _share_a_format(nearest):
            free = []
        free = [one for one in free if not is_template(one)]
        kept = {one.id for one in examples}.difference(one.id for one in free)
        kept |= self.same_tasks(asked, COLLECTION, {one.id: one.input for one in free})
        kept |= _with_any_value(asked.query.text, free)
        return [one for one in neighbours if one.example.id in kept]

    def _passing(
        self,
        asked: Asked,
        collection: str,
        texts: Mapping[str, str],
        test: Callable[[str, float | None], bool],
    ) -> set[str]:
        if not texts or not self._settings.min_similarity:
            return set(texts)
        query, (english, others) = asked.query, self._scales
        is_english = language_of(query.text) == "en"
        cosines: dict[str, float] = {}
        is_ours = query.trust > 0.5 and query.embedder == asked.state.embedder
        if query.vector is not None and is_ours and (english if is_english else others):
            rows = self._index.vectors_of_hits(collection, list(texts), len(query.vector))
            found = zip(texts, rows, strict=True)
            cosines = {item: float(row @ query.vector) for item, row in found if row.any()}

        def closeness(item: str) -> float | None:
            if item not in cosines:
                return None
            scale = english if is_english and language_of(texts[item]) == "en" else others
            return scale and scale.closeness(cosines[item])

        return {item for item, text in texts.items() if test(text, closeness(item))}


def _is_closed(examples: Sequence[Example]) -> bool:
    """A few answers recur, whatever their form."""
    counts = Counter(one.sameness[1] for one in examples)
    recurring = [count for count in counts.values() if count > 1]
    if len(recurring) > 1 and all(map(is_short, counts)):
        return True
    return len(recurring) > 1 and sum(recurring) >= max(_MOST * len(examples), 2 * _SEVERAL)


def _share_a_format(examples: Sequence[Example]) -> bool:
    """Nearly all outputs are a few words, or laid out alike, or made from their inputs."""
    enough = max(_MOST * len(examples), _SEVERAL)
    layouts = Counter(layout for one in examples if (layout := layout_of(one.output)))
    return (
        max(layouts.values(), default=0) >= enough
        or sum(is_short(o.output) and not numbers_in(o.sameness[1]) for o in examples) >= enough
        or sum(is_made_from(one.input, one.output, loosely=True) for one in examples) >= enough
    )


def _with_any_value(task: str, examples: Sequence[Example]) -> set[str]:
    """Where several tasks got one answer, the words in which they differ do not matter to it."""
    if len(examples) < _SEVERAL:
        return set()
    groups: defaultdict[object, list[Example]] = defaultdict(list)
    for one in examples:
        said = subject_words(one.output) - subject_words(one.input), figures_in(one.output)
        groups[said].append(one)
    fitting: set[str] = set()
    for group in groups.values():
        subjects = {subject_words(one.input) for one in group}
        common = frozenset.intersection(*subjects)
        if len(subjects) >= _SEVERAL and common and has_all(task, common):
            fitting.update(one.id for one in group)
    return fitting
