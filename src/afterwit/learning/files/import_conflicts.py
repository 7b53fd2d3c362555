"""Checks what an import brought, and fits it in with what the space had. What was there stands."""

import json
import re
import warnings
from collections import Counter
from collections.abc import Iterable, Iterator
from operator import itemgetter

from afterwit.errors import AfterwitWarning, InputError
from afterwit.learning.embedding import Embedding
from afterwit.learning.episodes.chain import Chain
from afterwit.learning.episodes.episode_store import EpisodeStore
from afterwit.learning.evidence.checkpoints import Checkpoints
from afterwit.learning.files.playbook.lineage import lesson_print
from afterwit.learning.guidance.changes import Changes
from afterwit.learning.guidance.lessons.records import LessonRow
from afterwit.learning.guidance.lessons.table import ACTIVE, Lessons, text_key
from afterwit.learning.guidance.prompts import Prompt, Prompts
from afterwit.learning.loop.episodes import Episodes
from afterwit.learning.service import Service
from afterwit.store.rows import batches
from afterwit.text.language.signs import contradicts
from afterwit.text.tokens import counted

_LESSON_OR_PROMPT = re.compile(r'\{"table": ?"(?:lessons|prompts)"')


class Settling(Service):
    _lessons: Lessons
    _prompts: Prompts
    _episode_store: EpisodeStore
    _episodes: Episodes
    _chain: Chain
    _changes: Changes
    _checkpoints: Checkpoints
    _embedding: Embedding

    def expect(self) -> "Arrivals":
        """Call it before the import, and `settle` after, in one transaction."""
        return Arrivals(self._lessons.all_rows(), self._episode_store.ids(), self._prompts.newest())

    def settle(self, before: "Arrivals", name: str) -> None:
        try:
            lessons = [one for one in self._lessons.find() if one.id not in before.lessons]
            for batch in batches(sorted(set(self._episode_store.ids()) - before.episodes)):
                self._chain.adopt(batch)
                self._episodes.many(batch)
            self._changes.newest()
        except (AttributeError, IndexError, KeyError, TypeError, ValueError):
            cause = "a lesson, an episode or a change in it is damaged"
            raise InputError(f"{name}: {cause}. Nothing was imported.") from None
        self._checkpoints.drop_all()
        self._prompts.file_behind(before.prompts)
        for lesson in lessons if before.lessons else ():
            if lesson.status in ACTIVE:
                self._yield_to_older(before, lesson.id)

    def _yield_to_older(self, before: "Arrivals", lesson_id: str) -> None:
        lessons = self._lessons
        new = lessons.row(lesson_id)
        query = self._embedding.query(new.text)
        for old in lessons.related(query, new.kind, new.scope):
            is_rival = old.id in before.lessons and (old.kind, old.scope) == (new.kind, new.scope)
            opposed = old.status == "pinned" and contradicts(new.text, old.text)
            if is_rival and (opposed or text_key(old.text) == text_key(new.text)):
                reason = f"Imported, but it {'contradicts' if opposed else 'repeats'} {old.id}."
                lessons.retire_and_log(new, reason, "import")
                return


class Arrivals:
    """What the space had before."""

    def __init__(
        self, lessons: list[LessonRow], episode_ids: list[str], prompts: list[Prompt]
    ) -> None:
        self.lessons, self.episodes, self.prompts = (
            {row.id: row for row in lessons},
            set(episode_ids),
            prompts,
        )
        self._skipped: Counter[str] = Counter()

    def comparing(self, lines: Iterable[str]) -> Iterator[str]:
        """An export's lines, while noting the lessons and prompts that differ from those here."""
        active = {one.kind: one.text for one in self.prompts if one.status == "active"}
        for line in lines:
            yield line
            # The importer has taken it by now, so it is a sound row.
            if not _LESSON_OR_PROMPT.match(line):
                continue
            table, row = itemgetter("table", "row")(json.loads(line))
            if table == "prompts":
                is_other = active.get(row["kind"], row["text"]) != row["text"]
                self._skipped["base prompt"] += row["status"] == "active" and is_other
            elif (here := self.lessons.get(row["id"])) is not None:
                theirs = {"kind": None, "scope": None} | row
                self._skipped["lesson"] += lesson_print(theirs) != lesson_print(here._asdict())

    def warn_of_skipped(self, name: str) -> None:
        if told := [counted(count, noun) for noun, count in (+self._skipped).items()]:
            warning = (
                f"{name} has another wording, status, kind or scope for {' and '.join(told)}. An "
                "import changes nothing that is here; to carry such changes over, use "
                "`afterwit playbook export` there and `afterwit playbook apply` here."
            )
            warnings.warn(warning, AfterwitWarning, stacklevel=5)
