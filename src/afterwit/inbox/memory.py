"""Keeps a workspace's MEMORY.md and its rules in step, both ways."""

from collections.abc import Callable
from typing import Any

from afterwit.inbox import files, memory_file
from afterwit.inbox.layout import inline
from afterwit.inbox.ledger import Ledger
from afterwit.inbox.memory_file import Shown
from afterwit.inbox.workspace import Workspace
from afterwit.inputs import MAX_NOTE_CHARACTERS
from afterwit.learning.interface.records import ACTIVE
from afterwit.learning.interface.services import Lessons, Service, Teaching
from afterwit.text.language.signs import contradicts

STATE = "rules"


class Memory(Service):
    _lessons: Lessons
    _teaching: Teaching
    _ledger_of: Callable[[Workspace], Ledger]

    def _open(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._ledger = self._ledger_of(workspace)

    def foreign_labels(self) -> set[str]:
        """The entries for which another tool, or another store, wrote a rule into MEMORY.md."""
        state = _Shown(self._workspace.state(STATE).get(self._ledger.token() or ""))
        return memory_file.labels(files.TextFile.read(self._workspace.memory).text, state.texts())

    def update(self, *, register: bool = False) -> int:
        """Take over what was changed in MEMORY.md by hand, then write the rules there. Returns
        how many did not fit. Without `register`, both the store and the folder must already say
        that they belong together: a path in a lesson is never enough."""
        workspace = self._workspace
        token = self._ledger.register() if register else self._ledger.token()
        if token is None or not (register or token in workspace.state(STATE)):
            return 0
        left_out = 0

        def save(state: _Shown) -> None:
            if (states := workspace.state(STATE)).get(token) != state.as_json():
                workspace.save_state(STATE, states | {token: state.as_json()})

        def change(memory: str) -> str:
            nonlocal left_out
            self._follow_the_owner(memory, state)
            wanted = self._wanted(state.hidden, memory_file.texts(memory) - state.texts())
            fitting = _fitting(wanted, workspace.options.max_rules_characters)
            left_out = len(wanted) - len(fitting)
            # Saved first: should we die after the write, our own removals must not pass for theirs.
            state.intend(fitting)
            save(state)
            return memory_file.with_rules(memory, list(fitting.values()), state.texts())

        with workspace.lock("memory"):
            state = _Shown(workspace.state(STATE).get(token))
            files.edit(workspace.memory, change)
            state.confirm()
            save(state)
        return left_out

    def _follow_the_owner(self, memory: str, state: "_Shown") -> None:
        for lesson_id, text in memory_file.by_hand(memory, state.certain(), state.texts()).items():
            row = self._lessons.find_row(lesson_id)
            if row is None or row.status not in ACTIVE:
                continue
            if row.scope is None:  # other workspaces still want it
                state.hidden.add(lesson_id)
            elif text and len(text) <= MAX_NOTE_CHARACTERS:
                self._teaching.edit(lesson_id, text=text)
                state.written[lesson_id] = Shown(text, state.written[lesson_id].error_id)
            else:
                with self._db.write(self._name):
                    self._lessons.retire_and_log(row, "It was deleted from MEMORY.md.", "person")

    def _wanted(self, hidden: set[str], said: set[str]) -> dict[str, Shown]:
        """The most important first. None repeats what the owner's own lines have `said`."""
        lessons = self._lessons
        sources = {row.lesson_id: row.error_id for row in self._ledger.entries() if row.lesson_id}
        rules = [
            lesson
            for status in ACTIVE
            for lesson in lessons.find(status=status)
            if lesson.scope in {None, self._workspace.scope} and lesson.id not in hidden
            if "source_err_id" in lesson.details or lesson.id in sources
        ]
        own = [rule.text for rule in rules if rule.scope]
        wanted = {}
        for rule in sorted(rules, key=lambda rule: (rule.confidence, rule.id), reverse=True):
            text = inline(rule.text, MAX_NOTE_CHARACTERS).lstrip("-*+ ")
            is_overruled = not rule.scope and any(contradicts(mine, text) for mine in own)
            if text not in said and not is_overruled:
                source = str(rule.details.get("source_err_id") or sources.get(rule.id))
                wanted[rule.id], said = Shown(text, inline(source).replace(" ", "")), {*said, text}
        return wanted


class _Shown:
    """The rules that we last wrote to MEMORY.md, and those that we were about to write."""

    def __init__(self, stored: Any) -> None:
        try:
            self.written = {key: Shown(*line) for key, line in stored["written"].items()}
            self._intended = {key: Shown(*line) for key, line in stored["intended"].items()}
            self._earlier, self.hidden = set(stored["earlier"]), set(stored["hidden"])
        except (AttributeError, KeyError, TypeError):
            self.written, self._intended, self._earlier, self.hidden = {}, {}, set(), set()

    def certain(self) -> dict[str, Shown]:
        """Those that are in the file unless someone else took them out."""
        return {key: line for key, line in self.written.items() if self._intended.get(key) == line}

    def texts(self) -> set[str]:
        lines = (*self.written.values(), *self._intended.values())
        return self._earlier | {line.text for line in lines}

    def intend(self, rules: dict[str, Shown]) -> None:
        self._earlier = self.texts() - {line.text for line in rules.values()}
        self.written, self._intended = self.certain(), rules

    def confirm(self) -> None:
        self.written, self._earlier = dict(self._intended), set()

    def as_json(self) -> dict[str, Any]:
        return {
            "written": {key: list(line) for key, line in self.written.items()},
            "intended": {key: list(line) for key, line in self._intended.items()},
            "earlier": sorted(self._earlier),
            "hidden": sorted(self.hidden),
        }


def _fitting(rules: dict[str, Shown], room: int) -> dict[str, Shown]:
    """In the order in which they were made."""
    taken, room = {}, room - len(memory_file.HEADING) - 2
    for lesson_id, rule in rules.items():
        if (cost := len(rule.line) + 2) <= room:
            taken[lesson_id], room = rule, room - cost
    return dict(sorted(taken.items()))
