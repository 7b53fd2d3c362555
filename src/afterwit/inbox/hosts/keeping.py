"""Keeps what a prompt wants to last, and says what was done."""

from collections.abc import Callable, Mapping, Sequence

from afterwit.inbox.entries import Entry
from afterwit.inbox.memory import Memory
from afterwit.inbox.rules import Rules
from afterwit.inbox.wording import spoken_wording
from afterwit.inbox.workspace import Workspace
from afterwit.learning.interface.records import offered
from afterwit.learning.interface.services import Lessons, Service, Teaching
from afterwit.text.tokens import clip


class Keeping(Service):
    _lessons: Lessons
    _teaching: Teaching
    _rules_of: Callable[[Workspace], Rules]
    _memory_of: Callable[[Workspace], Memory]

    def keep(self, workspace: Workspace, pins: Mapping[str, Entry], offers: Sequence[str]) -> str:
        """A plain wish becomes a rule now, and what only looks like one a proposal. Returns
        the words for the user."""
        before = {one.id: one for one in self._lessons.find(scope=workspace.scope)}
        rules = self._rules_of(workspace)
        kept = [rules.add(entry, spoken_wording(words))[0] for words, entry in pins.items()]
        for words in offers:
            text, reason = spoken_wording(words).text, "Said to Claude Code."
            kept.append(self._teaching.add(offered(text, scope=workspace.scope, reason=reason)))
        self._memory_of(workspace).update(register=True)
        said = []
        for lesson in kept:
            text = clip(lesson.text, 200)
            if lesson.status == "proposed":
                said.append(f'Keep "{text}"? Run `afterwit lessons approve {lesson.id}`.')
            elif lesson.status == "pinned":
                said.append(f'Pinned "{text}" Undo it with `afterwit lessons retire {lesson.id}`.')
        said += [
            f'Retired "{clip(lesson.text, 200)}"'
            for lesson in self._lessons.find(scope=workspace.scope, status="retired")
            if lesson.id in before and before[lesson.id].status != "retired"
        ]
        return "\n".join(f"Afterwit: {line}" for line in said)
