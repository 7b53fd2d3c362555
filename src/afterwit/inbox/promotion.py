"""Turns the inbox's pending entries into learnings and rules.

Every step can be repeated, and the inbox changes last. So a killed run is mended by the next.
"""

import re
import time
import warnings
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from datetime import UTC, datetime

from afterwit.errors import AfterwitWarning
from afterwit.inbox import files, intake, layout, learnings, schedule
from afterwit.inbox.entries import Entry, parse, without
from afterwit.inbox.files import TextFile
from afterwit.inbox.memory import Memory
from afterwit.inbox.report import Report, Rule
from afterwit.inbox.rules import Rules
from afterwit.inbox.upkeep import Upkeep
from afterwit.inbox.wording import own_wording
from afterwit.inbox.workspace import Workspace
from afterwit.learning.interface.records import Lesson
from afterwit.learning.interface.services import Lessons, Service
from afterwit.learning.runtime import Space
from afterwit.text.redaction import redact
from afterwit.text.tokens import one_line

_DISPOSITIONS = {
    "low": "skipped_low",
    "medium": "learned_medium",
    "high": "promoted_high",
    "critical": "promoted_high",
}
_PROCESSED_AT = re.compile(r"\*\*Processed-At\*\*: \S+")


def promote(
    space: Space, workspace: Workspace, *, dry_run: bool = False, now: float | None = None
) -> Report:
    promotion = space.wired.new(_Promotion, workspace, time.time() if now is None else now)
    if dry_run:
        return promotion.rehearse()
    with workspace.lock("promotion"):
        return promotion.run()


class _Promotion(Service):
    _lessons: Lessons
    _upkeep: Upkeep
    _rules_of: Callable[[Workspace], Rules]
    _memory_of: Callable[[Workspace], Memory]

    def _open(self, workspace: Workspace, now: float) -> None:
        self._workspace, self._now = workspace, now
        self._month = f"{datetime.fromtimestamp(now, UTC):%Y%m}"
        self._rules, self._memory = self._rules_of(workspace), self._memory_of(workspace)
        self._report = Report(str(workspace.root))

    def rehearse(self) -> Report:
        report = self._report
        _, to_learn, to_rule = self._plan()
        text = TextFile.read(self._workspace.learnings).text
        report.dry_run = True
        report.merged = learnings.with_learnings(text, to_learn, self._rules.likeness)[1]
        report.rules = [Rule(entry.id, own_wording(entry).text, "planned") for entry in to_rule]
        return self._measured()

    def run(self) -> Report:
        workspace, report, rules = self._workspace, self._report, self._rules
        self._upkeep.keep_up(workspace)
        pending, to_learn, to_rule = self._plan()
        self._memory.update()
        self._weigh(pending)

        def learn(text: str) -> str:
            text, report.merged = learnings.with_learnings(text, to_learn, rules.likeness)
            return text

        files.edit(workspace.learnings, learn)
        for entry in to_rule:
            lesson, is_new = rules.add(entry)
            if is_new:
                report.rules.append(_rule(lesson))
        with self._db.write(self._name):
            for entry in pending:
                if entry.priority != "low":
                    rules.ledger.note(entry, learned=True)
        report.rules_left_out = self._memory.update(register=True)
        report.learnings_archived = learnings.rotate(workspace, self._month)
        self._reset(pending)
        schedule.note_promotion(workspace, self._now)
        return self._measured()

    def _plan(self) -> tuple[list[Entry], list[Entry], list[Entry]]:
        """The pending entries, those of them to learn, and those to make a rule of."""
        entries = parse(TextFile.read(self._workspace.errors).text)
        pending = [entry for entry in entries if entry.is_pending]
        distinct = list({entry.fingerprint: entry for entry in pending}.values())
        indexed = {row.fingerprint: row for row in self._rules.ledger.entries()}
        learned, labelled = learnings.Learned(self._workspace), self._memory.foreign_labels()
        namesakes = Counter(entry.id for entry in distinct)
        report, to_learn, to_rule = self._report, [], []
        for entry in distinct:
            if entry.priority == "low":
                report.skipped_low += 1
                continue
            row = indexed.get(entry.fingerprint)
            if needs_learning := not (row and row.learned) and entry not in learned:
                to_learn.append(entry)
            is_alone = namesakes[entry.id] == 1 and not learned.has_namesake(entry)
            has_rule = (row and row.lesson_id) or (entry.id in labelled and is_alone)
            if entry.priority != "medium" and not has_rule:
                to_rule.append(entry)
            elif not needs_learning:
                report.already_done += 1
            elif row and row.lesson_id:  # a hook made its rule at once
                report.promoted += 1
        report.pending, report.learned = len(pending), len(to_learn)
        report.promoted += len(to_rule)
        report.already_done += len(pending) - len(distinct)
        return pending, to_learn, to_rule

    def _weigh(self, pending: Sequence[Entry]) -> None:
        """Find the errors that came back after their rule."""
        rules, seen = self._rules, intake.last_seen(self._workspace)
        times: defaultdict[str, list[float]] = defaultdict(list)
        for row in rules.ledger.entries():
            if row.lesson_id and row.pattern in seen:
                times[row.lesson_id].append(seen[row.pattern])
        for entry in pending:
            for lesson in rules.for_error(entry):
                times[lesson.id].append(entry.logged or self._now)
        for lesson in self._lessons.many(list(times)):
            if failed := rules.note_returns(lesson, times[lesson.id]):
                self._report.came_back.append(_rule(failed))

    def _reset(self, processed: Sequence[Entry]) -> None:
        """An entry that was appended or changed meanwhile stays for the next run."""
        workspace, report = self._workspace, self._report
        as_read = {entry.raw.strip() for entry in processed}

        def change(text: str) -> str:
            for entry in reversed(parse(text)):
                if entry.raw.strip() in as_read and entry.hides_an_entry:
                    text = text[: entry.start] + self._resolved(entry) + text[entry.end :]
            entries = parse(text)
            done = [one for one in entries if one.is_finished or one.raw.strip() in as_read]
            for entry in [one for one in done if one.hides_an_entry]:
                done.remove(entry)
                warnings.warn(
                    f"{entry.id} stays in the inbox: a pending entry is hidden in one of its "
                    "code fences. Close that fence, or indent the hidden text.",
                    AfterwitWarning,
                    stacklevel=2,
                )
            texts = [_without_secrets(self._resolved(entry)) for entry in done]
            learnings.archive(workspace, "ERRORS", self._month, texts, _apart_from_the_time)
            report.errors_archived, report.errors_kept = len(done), len(entries) - len(done)
            report.reset = bool(done)
            if not done:
                return text
            rest = without(text, done)
            if not rest.strip():
                return layout.ERRORS_HEADER.replace("\n", files.newline_of(text))
            return (
                rest.rstrip("\r\n") + files.newline_of(text) if done[-1].end == len(text) else rest
            )

        with workspace.inbox_lock():
            files.edit(workspace.errors, change)

    def _resolved(self, entry: Entry) -> str:
        if not entry.is_pending:
            return entry.raw
        return entry.with_fields(
            status=f"resolved\n**Processed-At**: {layout.timestamp(self._now)}\n"
            f"**Disposition**: {_DISPOSITIONS[entry.priority]}"
        )

    def _measured(self) -> Report:
        path = self._workspace.learnings
        self._report.learnings_entries = len(parse(TextFile.read(path).text))
        self._report.learnings_bytes = path.stat().st_size if path.exists() else 0
        return self._report


def _rule(lesson: Lesson) -> Rule:
    source, returns = lesson.details.get("source_err_id", ""), lesson.details.get("returns", ())
    return Rule(source, lesson.text, lesson.status, lesson.id, len(returns))


def _without_secrets(text: str) -> str:
    """An agent may have pasted one into its entry. Else the entry keeps its very bytes."""
    legible = files.readable(text)
    return text if (safe := redact(legible)) == legible else safe


def _apart_from_the_time(text: str) -> str:
    return one_line(_PROCESSED_AT.sub("", text))
