"""Keeps a customer's values out of what is for everyone, and proposes for everyone what several
scopes have learned."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

from afterwit.learning.embedding import Embedding
from afterwit.learning.episodes.chain import Chain
from afterwit.learning.episodes.episode_store import EpisodeStore
from afterwit.learning.episodes.grades import read_feedback
from afterwit.learning.episodes.privacy import HIDDEN, OwnWords, without_words
from afterwit.learning.episodes.rows import EpisodeRow
from afterwit.learning.episodes.steps import steps_of
from afterwit.learning.episodes.tools.error_quotes import error_line
from afterwit.learning.guidance.lessons.provenance import Provenance
from afterwit.learning.guidance.lessons.records import LESSON_COLLECTION, SIMILAR_TASKS, LessonRow
from afterwit.learning.guidance.lessons.table import ACTIVE, Lessons
from afterwit.learning.guidance.lessons.teaching import PERSON, Draft
from afterwit.learning.loop.adopting import Proposal, Round
from afterwit.learning.service import Service
from afterwit.store.index.search import Where
from afterwit.store.jobs import Lease
from afterwit.text.language.likeness import seems_opposed
from afterwit.text.language.signs import contradicts, essence
from afterwit.text.tokens import counted, terms

SCOPES = 3
"""From so many scopes, or conversations, a thing is nobody's own."""
SHARED = "shared"
"""In the details of a lesson that several scopes taught."""
_CANDIDATES = 200
_ALIKE = 0.6
_SAME_MEANING = 0.85
_MOST_HIDDEN = 0.25
_READ_SOURCES = 10


class Sharing(Service):
    _lessons: Lessons
    _provenance: Provenance
    _episode_store: EpisodeStore
    _embedding: Embedding
    _chain: Chain

    def propose_shared(self, lease: Lease) -> Round:
        """For one scope's lesson, once other scopes have the same."""
        new = self._lessons.find_row(lease.payload["lesson"])
        if new is None or new.status == "retired":
            return Round()
        alike = self._alike(new)
        copies = [row for row in alike if row.scope is not None and row.status != "retired"]
        if general := next((row for row in alike if row.scope is None), None):
            return Round(finish=lambda held: self._join(general.id, copies))
        if len({row.scope for row in copies}) < SCOPES:
            return Round()
        sources = {row.id: self._provenance.sources(row.id)[:_READ_SOURCES] for row in copies}
        versions = [(self._in_general(row, copies, sources[row.id]), row) for row in copies]
        text, best = min(versions, key=lambda one: (one[0].count("["), -one[1].confidence))
        if text.count(HIDDEN) > _MOST_HIDDEN * len(text.split()):
            return Round()
        # A condition cannot be masked, so most scopes must have written the same.
        if sum(row.condition == best.condition for row in copies) < SCOPES:
            return Round()
        known = [one for ids in sources.values() for one in ids]
        draft = Draft(
            text,
            "reflection",
            kind=best.kind,
            type=best.type,
            confidence=best.confidence,
            trigger=best.trigger,
            is_general=best.moment != SIMILAR_TASKS,
            sources=sorted(set(known) - self._episode_store.missing(known)),
        )
        return Round([Proposal(to_share(draft, len({row.scope for row in copies}), copies))])

    def already_explained(self, episodes: Sequence[EpisodeRow]) -> dict[str, LessonRow]:
        """Those that went wrong as the sources of a shared lesson did, and were not shown it. The
        curator would only write it again."""
        explained = {}
        for lesson in self._lessons.with_detail(SHARED, episodes[0].kind):
            if lesson.status == "retired" or lesson.cue is not None:
                continue
            sources = self._episode_store.many(self._provenance.sources(lesson.id)[:_READ_SOURCES])
            faults = [_fault(row) for row in sources]
            for row in episodes:
                is_same = any(_overlap(_fault(row), fault) >= _ALIKE for fault in faults)
                if is_same and not lesson.trigger and lesson.id not in row.recalled["lessons"]:
                    explained[row.id] = lesson
        return explained

    def _alike(self, new: LessonRow) -> list[LessonRow]:
        """Itself too. A person's words count only for the very same words."""
        query = self._embedding.query(new.text)
        found = self._index.candidates(LESSON_COLLECTION, query, Where((new.kind,)), _CANDIDATES)
        close = {one.item for one in found if (one.cosine or 0) * query.trust >= _SAME_MEANING}
        words = _words(new.text)

        def is_same(row: LessonRow) -> bool:
            if row.cue is not None or row.watcher is not None:
                return False
            if (row.trigger.before, row.trigger.after) != (new.trigger.before, new.trigger.after):
                return False
            if essence(row.text) == essence(new.text):
                return True
            if PERSON in {row.author, new.author} or contradicts(new.text, row.text):
                return False
            overlap = _overlap(words, _words(row.text))
            is_close = overlap >= _ALIKE or (row.id in close and overlap >= _ALIKE / 2)
            return is_close and not seems_opposed(new.text, row.text)

        return list(filter(is_same, self._lessons.rows(sorted({new.id, *(o.item for o in found)}))))

    def _in_general(
        self, lesson: LessonRow, copies: Sequence[LessonRow], sources: Sequence[str]
    ) -> str:
        """Without the words of its own episodes, unless most scopes' lessons have them too."""
        by_scope = {row.scope: set(terms(row.text)) for row in copies}
        seen = Counter(term for words in by_scope.values() for term in words)
        rows = self._episode_store.many(sources)
        histories = self._chain.histories(rows)
        own = [OwnWords(row, histories[row.id], all_of_it=True) for row in rows]
        # Where its episodes are gone, any word that only this scope has may be a value.
        words = [word for one in own for word in one.found_in(lesson.text)]
        words += re.findall(r"\w+(?:[.'’-]\w+)*", lesson.text) if not rows else []
        words += re.findall(r"(?<=\w )[A-Z]\w+|\w*\d\w*", lesson.text)
        hidden = [word for word in words if any(seen[term] < SCOPES for term in terms(word))]
        return without_words(lesson.text, hidden)

    def _join(self, general_id: str, copies: Sequence[LessonRow]) -> None:
        """Later copies give way to a shared lesson too, now or once it is approved."""
        general = self._lessons.find_row(general_id)
        if general is None or SHARED not in general.details:
            return
        for copy in self._lessons.rows(
            [row.id for row in copies if row.id not in general.replaces]
        ):
            if copy.status == "pinned" and general.resumes_as != "pinned":
                continue
            self._provenance.link(general, self._provenance.sources(copy.id), wrote=False)
            if general.status == "proposed":
                self._lessons.update(general, replaces=[*general.replaces, copy.id])
                general = self._lessons.row(general_id)
            elif general.status in ACTIVE and copy.author != PERSON and copy.status != "retired":
                reason = f"Says the same as {general.id}."
                self._lessons.retire_and_log(copy, reason, "reflection", "merge")


def to_share(draft: Draft, scopes: int, copies: Sequence[LessonRow] = ()) -> Draft:
    return replace(
        draft,
        status="proposed",
        reason=f"It arose in {counted(scopes, 'scope')}. Approve it to share it with all.",
        copies=[row.id for row in copies],
        details=draft.details | {SHARED: True},
    )


def _fault(row: EpisodeRow) -> set[str]:
    """What was said to be wrong, or else what happened."""
    told = [text for one in read_feedback(row.feedback) for text in one.comments]
    errors = [
        f"{step.name} {error_line(step.result or '')}"
        for step in steps_of(row.trace, row.task)
        if step.failed
    ]
    return _words(" ".join(told or errors or [row.task, row.output or "", row.correction or ""]))


def _words(text: str) -> set[str]:
    return {term for term in terms(text[:2000]) if not any(map(str.isdigit, term))}


def _overlap(one: set[str], other: set[str]) -> float:
    return len(one & other) / max(len(one | other), 1)
