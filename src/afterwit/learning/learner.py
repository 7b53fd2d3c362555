"""`Learner`, the library's front."""

from __future__ import annotations

import inspect
import math
import os
import time
import warnings
from collections.abc import Collection, Iterable, Mapping
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, Self

from afterwit import inputs
from afterwit.errors import AfterwitWarning, InputError
from afterwit.learning.episodes.grades import Source
from afterwit.learning.episodes.metadata import Metadata
from afterwit.learning.episodes.steps import Step
from afterwit.learning.evidence.progress import Progress
from afterwit.learning.guidance.changes import Change
from afterwit.learning.guidance.examples.patterns import Pattern
from afterwit.learning.guidance.examples.records import Example, ExampleFilter
from afterwit.learning.guidance.lessons.records import LessonType, Status
from afterwit.learning.guidance.lessons.table import Lesson
from afterwit.learning.guidance.lessons.teaching import taught
from afterwit.learning.guidance.notes.facts import Fact
from afterwit.learning.guidance.prompts import DEFAULT_KIND, Prompt
from afterwit.learning.loop.agent_decorator import Decorator
from afterwit.learning.loop.calls import Advice
from afterwit.learning.loop.episodes import Episode, Runner
from afterwit.learning.loop.judges import checked_judge
from afterwit.learning.loop.layouts import Placement, Shape
from afterwit.learning.loop.request import Request
from afterwit.learning.loop.reviewing import notice_of_waiting
from afterwit.learning.loop.withdrawal import FeedbackPart
from afterwit.learning.runtime import Runtime, Space
from afterwit.learning.service import Judge
from afterwit.learning.usage import Spending
from afterwit.learning.worker import LearnReport
from afterwit.models.chat import ChatFunction, Message
from afterwit.models.embedders import EmbedFunction
from afterwit.settings import Settings, library_settings
from afterwit.store.jobs import Job
from afterwit.text.values import Value

if TYPE_CHECKING:
    from afterwit.learning.files import playbook, transfer
    from afterwit.learning.files.log_import import Options
    from afterwit.learning.improve.attempts import Agent, OnProgress
    from afterwit.learning.improve.audit import Audit
    from afterwit.learning.improve.backtest import Backtest
    from afterwit.learning.improve.evaluation import Evaluation
    from afterwit.learning.improve.nightly_pass import Reflection
    from afterwit.learning.improve.replay import Replay

File = str | os.PathLike[str]


class _Unnamed(str):
    """Tells a caller who named no space from one who named "default"."""


UNNAMED_SPACE = _Unnamed("default")


class _Reminder:
    """Says once in a process that lessons wait. A program may never call `learn`."""

    _LOOK_SECONDS = 1.0

    def __init__(self) -> None:
        self.next_look = 0.0

    def look(self, space: Space, *, now: bool = False) -> None:
        if self.next_look < math.inf and (now or time.monotonic() >= self.next_look):
            notice = notice_of_waiting(space.lessons.counts()["proposed"])
            self.next_look = math.inf if notice else time.monotonic() + self._LOOK_SECONDS
            if notice:
                warnings.warn(notice, AfterwitWarning, stacklevel=3)


_REMINDER = _Reminder()


class Learner:
    """Learns from feedback, in one space of one store. Safe to share between threads.

    `store` is a file, `":memory:"` or a `postgresql://` URL. `model` is `"provider/name"`,
    `"local"`, `"none"`, or a function from chat messages to text. `embedder` is a name, `"none"`,
    or a function from texts to vectors. None means: from the settings.
    """

    def __init__(
        self,
        store: File | None = None,
        *,
        space: str = UNNAMED_SPACE,
        model: str | ChatFunction | None = None,
        embedder: str | EmbedFunction | None = None,
        judge: Judge | str | None = None,
        settings: Settings | Mapping[str, Any] | None = None,
        background: bool = True,
        runner: Runner | None = None,
    ) -> None:
        if not isinstance(store, str | os.PathLike | None) or store == "":
            raise InputError("A store is a file, ':memory:' or a postgresql:// URL.")
        if any(inspect.iscoroutinefunction(given) for given in (model, embedder, judge, runner)):
            raise InputError("Give async functions to AsyncLearner, not to Learner.")
        chosen = library_settings(
            settings,
            store=store and os.fspath(store),
            space=None if space is UNNAMED_SPACE else space,
        )
        runtime = Runtime(
            chosen, model=model, embedder=embedder, judge=checked_judge(judge), runner=runner
        )
        try:
            self._space = runtime.space()
        except InputError:
            runtime.close()
            raise
        if background:
            runtime.worker.start(self._space.name)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Stop the background work and close the store. Waiting jobs run the next time."""
        self._space.runtime.close()

    def recall(
        self,
        task: Value,
        *,
        kind: str = DEFAULT_KIND,
        scope: str | None = None,
        system: str | None = None,
        history: Iterable[Any] = (),
        conversation: str | None = None,
        tools: Iterable[Any] | None = None,
        metadata: Metadata | None = None,
        frozen: bool = False,
        may_reuse: bool = True,
    ) -> Episode:
        """Open an episode, with what was learned laid out as `messages` and as `context`.

        `tools` are those on offer, as names or definitions: their pitfalls are recalled.
        `metadata` holds your own labels, such as a trace id, by which `episodes` finds it.
        A `frozen` recall withholds and stores nothing, so it repeats, and takes no feedback.
        Pass `may_reuse=False` if the agent will answer even where there is a `known_answer`.
        """
        _REMINDER.look(self._space)
        request = Request(
            task,
            kind=kind,
            scope=scope,
            system=system,
            history=history,
            conversation=conversation,
            tools=tools,
            metadata=metadata,
            frozen=frozen,
            may_reuse=may_reuse,
        )
        return self._space.recalling.recall(request)

    def record(
        self,
        episode_or_id: Episode | str,
        output: Value = None,
        *,
        score: float | None = None,
        correction: Value = None,
        comment: str | None = None,
        source: Source = "person",
        trace: Any = None,
        untrusted: bool | None = None,
        metadata: Metadata | None = None,
    ) -> Episode:
        """Store the output, or feedback on it: at any time, from any process, in several calls.

        `trace` holds tool calls and results. A lesson from an untrusted episode waits for a person.
        It is untrusted if a tool answered that the setting `trusted_tools` does not name. Pass
        `untrusted=True` if the agent read the web or a document, or `False` to vouch for it.
        """
        return self._space.record(
            episode_or_id,
            output,
            score=score,
            correction=correction,
            comment=comment,
            source=source,
            trace=trace,
            untrusted=untrusted,
            metadata=metadata,
        )

    def placement(
        self,
        episode: Episode | str,
        tasks: int,
        *,
        after: str | None = None,
        provider_holds: bool = False,
        system_is_closed: bool = False,
    ) -> Placement:
        """All guidance of an episode's conversation, laid out so that each prompt starts with the
        one before. Call it at every turn, with the number of users' messages that you send.

        `after` is the id of the turn before, if you know it. `provider_holds` says that you send
        only what is new, and `system_is_closed` that you cannot add to the system prompt.
        """
        shape = Shape(
            inputs.count(tasks, "number of tasks"), provider_holds, False, system_is_closed
        )
        return self._space.layouts.placement(getattr(episode, "id", str(episode)), shape, after)

    def before_call(
        self, episode: Episode | str, name: str, arguments: Any = None, *, trace: Any = None
    ) -> Advice:
        """Ask once before each call of a tool. If the advice is to `hold`, do not run the call, and
        give the agent its `text` as the result. `trace` holds the episode's calls so far."""
        return self._space.calls.before_call(episode, name, arguments, trace=trace)

    def after_call(self, episode: Episode | str, step: Step, *, trace: Any = None) -> Advice:
        """The lessons for a call's result. Append the advice's `text` to that."""
        return self._space.calls.after_call(episode, step, trace=trace)

    def withdraw(
        self,
        episode: Episode | str,
        *,
        source: Source = "person",
        parts: Collection[FeedbackPart] | None = None,
        comment: str | None = None,
    ) -> Episode:
        """Take back all that a source said, or only some `parts` (score, correction, comments),
        or one `comment`. Its example and evidence go too, and so do the lessons that a model
        wrote from the episode, unless they are pinned, proven or retired."""
        asked = _id(episode)
        return self._space.withdrawing.withdraw(
            asked, source=source, parts=parts, comment=comment
        ).episode

    def run(
        self,
        task: Value,
        *,
        kind: str = DEFAULT_KIND,
        scope: str | None = None,
        system: str | None = None,
        history: Iterable[Message] = (),
        conversation: str | None = None,
        expected: Value = None,
        metadata: Metadata | None = None,
    ) -> Episode:
        """Recall, ask the model, judge and record. Only the judge sees `expected`, which becomes
        the correction of a wrong answer."""
        asked = {"system": system, "history": history, "conversation": conversation}
        return self._space.running.run(
            task, expected=expected, kind=kind, scope=scope, metadata=metadata, **asked
        )

    def agent(
        self,
        *,
        kind: str = DEFAULT_KIND,
        system: str | None = None,
        tools: Iterable[Any] | None = None,
    ) -> Decorator:
        """Decorate a function from an episode to its output, sync or async. It is then called
        with a task, and returns the recorded episode."""
        return self._space.decorating.decorator(kind, system, tools)

    def learn(self) -> LearnReport:
        """Run the waiting jobs now. A job that fails is reported and kept; nothing is raised."""
        report = learn_now(self._space)
        _REMINDER.look(self._space, now=True)
        return report

    def reflect(self) -> Reflection:
        """The nightly pass, now."""
        self.learn()
        return self._space.nightly_pass.reflect()

    def forget(self, *, scope: str | None = None, episode: Episode | str | None = None) -> None:
        """Erase a scope or an episode, with all that was derived from it."""
        self._space.forgetting.forget_either(scope, None if episode is None else _id(episode))

    def delete_space(self) -> None:
        """Erase everything in this space."""
        self._space.forgetting.forget_space()

    def teach(
        self,
        text: str,
        *,
        kind: str | None = None,
        scope: str | None = None,
        pinned: bool = True,
        type: LessonType = "GENERAL_LEARNING",
        before: str | None = None,
        after: str | None = None,
        when: str | None = None,
        block: bool = False,
    ) -> Lesson:
        """Add a lesson in your own words. `pinned=False` puts it on trial.

        With `before` or `after` a tool, it is shown at that call, and only `when` a condition in
        CEL holds. `block` holds the call every time, rather than once.
        """
        trigger = {"before": before, "after": after, "when": when, "block": block}
        draft = taught(text, pinned=pinned, kind=kind, scope=scope, type=type, **trigger)
        return self._space.teaching.add(draft)

    def lessons(
        self,
        *,
        kind: str | None = None,
        status: Status | None = None,
        scope: str | None = None,
        query: str | None = None,
    ) -> list[Lesson]:
        """The oldest first, or those most like `query`. A kind's include those for every kind."""
        return self._space.overview.lessons(
            **_filters(kind=kind, scope=scope), status=status, query=query
        )

    def lesson(self, lesson: Lesson | str) -> Lesson:
        """One lesson as it is now, with its latest evidence."""
        return self._space.overview.lesson(_id(lesson))

    def edit_lesson(self, /, lesson: Lesson | str, **changes: Any) -> Lesson:
        """Set `text`, `status` (pinned, trial or retired), `type`, `confidence`, `kind`, `scope`,
        `before`, `after`, `when` or `block`. A new text, trigger, kind or scope starts new
        evidence; `scope=None` shares it with all."""
        return self._space.teaching.edit(_id(lesson), **changes)

    def restore_lesson(self, lesson: Lesson | str) -> Lesson:
        """Bring back a retired lesson, or approve a proposed one."""
        return self._space.teaching.activate(_id(lesson))

    def delete_lesson(self, lesson: Lesson | str) -> None:
        """Erase a lesson and its evidence for good. Retiring it can be undone; this cannot."""
        self._space.forgetting.forget_lessons([self._space.lessons.get(_id(lesson)).id])

    def backtest(self, lesson: Lesson | str) -> Backtest:
        """The past conversations in which a lesson's trigger would have fired. It asks no model."""
        return self._space.backtesting.of_lesson(_id(lesson))

    def test_lesson(
        self, lesson: Lesson | str, *, budget: int = 100, runner: Runner | None = None
    ) -> Replay:
        """Replay held-out past tasks with and without it, in at most `budget` calls."""
        return self._space.replaying.replay_lesson(_id(lesson), budget, runner)

    def evaluate(
        self,
        tasks: Iterable[Any] | File,
        *,
        kind: str = DEFAULT_KIND,
        scope: str | None = None,
        system: str | None = None,
        agent: Agent | None = None,
        judge: Judge | str | None = None,
        concurrency: int = 1,
        budget: int | None = None,
        on_progress: OnProgress | None = None,
    ) -> Evaluation:
        """Score held-out `(input, expected)` pairs with and without what was learned, in at most
        `budget` calls; or the recorded calls of a log, given as its path. Nothing is written to
        the store."""
        if isinstance(tasks, str | os.PathLike):
            from afterwit.learning.files.logged_cases import logged_cases

            tasks = logged_cases(Path(tasks)) or str(tasks)
        return self._space.evaluating.evaluate(
            tasks,
            kind=kind,
            scope=scope,
            system=system,
            agent=agent,
            judge=judge,
            concurrency=concurrency,
            budget=budget,
            on_progress=on_progress,
        )

    def audit(
        self,
        prompt: str,
        tasks: Iterable[Any],
        *,
        agent: Agent | None = None,
        judge: Judge | str | None = None,
        keep: Iterable[str] = (),
        sentences: bool = False,
        check: bool = False,
        concurrency: int = 1,
        budget: int = 1000,
        seed: int = 0,
        on_progress: OnProgress | None = None,
    ) -> Audit:
        """Measure each rule of a prompt on `(input, expected)` pairs. One that holds a text of
        `keep` is never withheld. `check` sets tasks aside to try the trimmed prompt on."""
        return self._space.auditing.audit(
            prompt,
            tasks,
            agent=agent,
            judge=judge,
            keep=keep,
            sentences=sentences,
            check=check,
            concurrency=concurrency,
            budget=budget,
            seed=seed,
            on_progress=on_progress,
        )

    def episode(self, episode: Episode | str) -> Episode:
        """One episode as it is now, with its feedback."""
        return self._space.episodes.get(_id(episode))

    def episodes(
        self,
        *,
        kind: str | None = None,
        scope: str | None = None,
        query: str | None = None,
        metadata: Metadata | None = None,
        limit: int = 50,
    ) -> list[Episode]:
        """The newest first, or those most like `query`. Each has every pair of `metadata`."""
        _filters(kind=kind, scope=scope, limit=limit)
        return self._space.overview.episodes(
            kind=kind, scope=scope, query=query, metadata=metadata, limit=limit
        )

    def sources(self, lesson: Lesson | str) -> list[Episode]:
        """The episodes that a lesson came from."""
        return self._space.overview.sources(_id(lesson))

    def add_example(
        self, input: Value, output: Value, *, kind: str = DEFAULT_KIND, scope: str | None = None
    ) -> Example:
        """Store an input with its right output. It replaces an older example of that input."""
        return self._space.examples.add(input, output, kind=kind, scope=scope)

    def examples(
        self,
        *,
        kind: str | None = None,
        scope: str | None = None,
        search: str | None = None,
        output: Value = None,
        since: datetime | None = None,
        before: datetime | None = None,
        archived: bool | None = None,
        set_aside: bool = False,
    ) -> list[Example]:
        """The examples in use, or those `archived` as redundant or `set_aside`, the newest first.
        `search` has words that must all stand in the input or the output. With that, an `output`
        or a date, archived examples are listed too, so that a revision reaches them."""
        is_narrowed = set_aside or any(one is not None for one in (search, output, since, before))
        archived = None if archived is None and is_narrowed else bool(archived)
        wanted = ExampleFilter(kind, scope, search, output, since, before, archived, set_aside)
        return self._space.examples.matching(wanted)

    def set_aside_examples(self, examples: Iterable[Example | str], *, reason: str = "") -> Change:
        """Stop showing them and guessing from them, as one change that can be undone."""
        return self._space.revising.set_aside(_ids(examples), reason)

    def relabel_examples(
        self, examples: Iterable[Example | str], output: Value, *, reason: str = ""
    ) -> Change:
        """Give them all this output, as one change that can be undone."""
        return self._space.revising.relabel(_ids(examples), output, reason)

    def restore_examples(self, examples: Iterable[Example | str]) -> Change:
        """Use examples again that were set aside."""
        return self._space.revising.restore(_ids(examples))

    def share_example(self, example: Example | str) -> Example:
        """Show a scope's or a conversation's example to all, with its personal data masked."""
        return self._space.examples.share(_id(example))

    def delete_example(self, example: Example | str) -> None:
        """Erase an example for good."""
        self._space.forgetting.forget_examples([self._space.examples.get(_id(example)).id])

    def patterns(self, *, kind: str | None = None) -> list[Pattern]:
        """The groups of examples that the last reflection found."""
        return self._space.patterns.find(**_filters(kind=kind))

    def add_fact(self, text: str, *, scope: str | None = None, source: str | None = None) -> Fact:
        """Store a piece of reference knowledge, to be recalled for similar tasks."""
        return self._space.facts.add(text, scope=scope, source=source)

    def facts(
        self, query: str | None = None, *, scope: str | None = None, limit: int = 50
    ) -> list[Fact]:
        """The newest first; or those most like `query`, among the facts that apply in `scope`."""
        _filters(scope=scope, limit=limit)
        if query is None:
            return self._space.facts.newest(scope=scope, limit=limit)
        return self._space.facts.search(query, scopes=(None, scope), limit=limit)

    def delete_fact(self, fact: Fact | str) -> None:
        """Erase a fact for good."""
        self._space.forgetting.forget_facts([self._space.facts.get(_id(fact)).id])

    def set_prompt(self, text: str, *, kind: str = DEFAULT_KIND) -> Prompt:
        """A new version of a kind's base prompt. That of `default` serves kinds without one."""
        return self._space.prompts.add(text, kind)

    def prompts(self, *, kind: str | None = None) -> list[Prompt]:
        """Every version, the newest first."""
        return self._space.prompts.newest(**_filters(kind=kind))

    def restore_prompt(self, prompt: Prompt | str) -> Prompt:
        """Go back to an earlier version, or approve a proposed one."""
        return self._space.prompts.set_status(_id(prompt), "active")

    def changes(self, *, since: datetime | None = None, limit: int | None = None) -> list[Change]:
        """The improvement log, the newest first."""
        return self._space.overview.changes(**_filters(since=since, limit=limit))

    def undo(
        self, change: Change | str | None = None, *, since: datetime | None = None
    ) -> list[Change]:
        """Revert one change, or all after a moment. Returns those that were undone."""
        return self._space.undoing.undo_either(None if change is None else _id(change), since)

    def progress(self, *, kind: str | None = None) -> list[Progress]:
        """Each kind's scores over time, and its gain over the control share."""
        return self._space.overview.progress(**_filters(kind=kind))

    def usage(self) -> list[Spending]:
        """Model calls and tokens, by purpose and model."""
        return self._space.usage.totals()

    def jobs(self) -> list[Job]:
        """The background jobs that wait, run or have failed, with the cause of a failure."""
        return self._space.jobs.list()

    def retry_job(self, job: Job | str) -> None:
        """Give a failed job new tries."""
        self._space.jobs.retry(_id(job))

    def reindex(self) -> int:
        """Embed everything again with this learner's embedder. Returns the number of entries."""
        return self._space.embedding.reindex()

    def export_to(
        self,
        path: File,
        *,
        format: transfer.ExportFormat = "space",
        only_new: bool = False,
        successes: bool = False,
        scopes: bool = False,
    ) -> int:
        """Write the whole `space`, its `rules`, or its corrections for fine-tuning: as `sft` or
        `dpo` for OpenAI, or `trl-sft` or `trl-dpo`. `successes` adds the outputs graded good,
        and `scopes` the episodes that belong to a scope."""
        return self._space.transfer.export_file(
            inputs.path(path),
            format,
            only_new=only_new,
            successes=successes,
            scopes=scopes,
        )

    def export_playbook(
        self,
        path: File,
        *,
        examples: bool = False,
        scopes: bool = False,
        format: Literal["toml", "agents", "skill"] = "toml",
        trial: bool = False,
    ) -> None:
        """Write the lessons and base prompts as one file that a person can edit. `agents` puts
        the pinned and proven lessons into a section of an AGENTS.md instead, and `skill` into a
        folder of Agent Skills; `trial=True` adds those on trial. `scopes=True` adds to a playbook
        what belongs to one scope or one conversation."""
        self._space.playbook_export.export_playbook(
            inputs.path(path), format, examples=examples, scopes=scopes, trial=trial
        )

    def apply_playbook(
        self, path: File, *, dry_run: bool = False, force: bool = False, prune: bool = False
    ) -> playbook.PlaybookReport:
        """Add, reword and retire as one change. In a conflict what is here stands, unless you
        `force` it. `prune` also retires what this space alone has."""
        from afterwit.learning.files.playbook import read_playbook_file

        wanted = read_playbook_file(inputs.path(path))
        return self._space.playbook_applying.apply_playbook(
            wanted, dry_run=dry_run, force=force, prune=prune
        )

    def import_from(
        self,
        path: File,
        *,
        kind: str = DEFAULT_KIND,
        score_field: str | None = None,
        trusted: bool = False,
        scale: str | None = None,
        good: bool = False,
        scope: str | None = None,
        format: str | None = None,
    ) -> dict[str, int]:
        """Add logs and traces, examples, an exported space or rules. Returns how much was new.

        Conversations are learned from at once, and a bad line is skipped with a warning. One with
        no grade stays ungraded, unless all are `good`. `scale` names the worst score and the best,
        as in "1-5". Tools' results are untrusted, unless `trusted` or `trusted_tools` says so.
        """
        from afterwit.learning.files.log_import import Options

        options = Options(kind, score_field, trusted, scale, good, scope, format)
        return import_and_learn(self._space, inputs.path(path), options)


def import_and_learn(space: Space, path: Path, options: Options) -> dict[str, int]:
    """For conversations, the counts include what was learned from them."""
    from afterwit.learning.files.conversation_logs import holds_conversations

    if not options.names_a_log and not holds_conversations(path):
        return space.transfer.import_file(path, options.kind, options.scope)
    before = space.log_import.learned_so_far()
    counts = space.log_import.import_log(path, options)
    report = learn_now(space)
    counts["proposed"] = report.proposed
    return dict(counts + (space.log_import.learned_so_far() - before))


def learn_now(space: Space) -> LearnReport:
    """Run a space's waiting jobs in this thread."""
    report = space.runtime.worker.drain(space.name)
    space.trials.weigh()
    report.proposed = space.lessons.counts()["proposed"]
    report.notice = notice_of_waiting(report.proposed)
    return report


def space_of(learner: Learner) -> Space:
    """The services behind a learner, for the products."""
    return learner._space


def _filters(**given: Any) -> dict[str, Any]:
    """The same, once checked."""
    for name, value in given.items():
        if name == "since" and not isinstance(value, datetime | None):
            raise InputError(f"'since' must be a datetime, not {type(value).__name__}.")
        if name != "since" and value is not None:
            (inputs.count if name == "limit" else inputs.name)(value, name)
    return given


def _ids(examples: Iterable[Example | str]) -> list[str]:
    is_one = isinstance(examples, str) or not isinstance(examples, Iterable)
    return [_id(examples)] if is_one else list(map(_id, examples))


def _id(item: Any) -> str:
    return item if isinstance(item, str) else str(getattr(item, "id", item))
