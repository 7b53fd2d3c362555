"""Works through a file of tasks: recall, answer, grade, record."""

import random
import re
from collections import Counter
from collections.abc import Generator, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, Literal, NamedTuple

from afterwit import inputs
from afterwit.errors import InputError
from afterwit.learning.interface.files import good_exchanges
from afterwit.learning.interface.logs import good_pairs, holds_conversations
from afterwit.learning.interface.proving import (
    Agent,
    Attempt,
    Attempts,
    Case,
    Comparing,
    Match,
    bare_episode,
    exact_match,
)
from afterwit.learning.interface.records import (
    BUILT_IN_PROMPT,
    FIT_JOB,
    Episode,
    Judge,
    ModelJudge,
    Request,
)
from afterwit.learning.interface.services import (
    Prompts,
    Recalling,
    Recording,
    Service,
    Usage,
    Worker,
)
from afterwit.models.outages import is_outage
from afterwit.practice.results import Mistake, Results
from afterwit.text.decoding import MEGABYTE, read_text
from afterwit.text.records import MissingColumnsError, read_records
from afterwit.text.redaction import redact
from afterwit.text.tokens import clip, normalise
from afterwit.text.values import compare_fields, structure

FeedbackMode = Literal["correction", "score"]

INPUT_COLUMNS = (
    *("input", "text", "question", "task", "prompt", "query", "ticket", "message", "utterance"),
    *("sentence", "request", "description", "body", "content", "instruction"),
    *("输入", "问题", "文本", "内容"),
)
EXPECTED_COLUMNS = (
    *("expected", "label", "answer", "expected output", "expected answer", "output", "target"),
    *("category", "intent", "queue", "class", "response", "completion", "gold"),
    *("输出", "答案", "标签", "类别", "意图"),
)
SAMPLE = Path(__file__).parent / "sample/tickets.csv"

_ASSERTION = re.compile(r"[a-z-]+(?:\([\d.]+\))?:|(?:not-)?(?:is|contains)-[a-z-]+$")
_LONGEST_LABEL = 60
_FITTED_EVERY = 10


class Task(NamedTuple):
    input: str
    expected: str
    scope: str | None = None


def read_tasks(
    path: Path,
    *,
    input_column: str | None = None,
    expected_column: str | None = None,
    shuffle: int | None = None,
    limit: int | None = None,
) -> list[Task]:
    wanted = {
        "input": (input_column,) if input_column else INPUT_COLUMNS,
        "expected": (expected_column,) if expected_column else EXPECTED_COLUMNS,
    }
    tasks = []
    is_log = not (input_column or expected_column) and holds_conversations(path)
    if is_log and not (tasks := [Task(*one) for one in good_exchanges(path)]):
        raise InputError(
            f"{path.name} holds no answer that is graded good, or corrected. If a column holds "
            "the right answers, name it with --expected-column."
        )
    try:
        rows = [] if is_log else read_records(path, wanted, ["scope"])
    except MissingColumnsError as error:
        raise InputError(f"{error} Name yours with --input-column and --expected-column.") from None
    # A column that was named as the expected one holds right answers, whatever else is graded.
    for row in good_pairs(rows, "expected", all_good=bool(expected_column)) if rows else ():
        if _ASSERTION.match(row.fields["expected"]) and row.columns["expected"].startswith("__"):
            row.fields["expected"] = _asserted(row.place, row.fields["expected"])
        for name, value in row.fields.items():
            if not value:
                raise InputError(
                    f"{row.place}: the {name} is empty. Fill it in, or delete the row."
                )
            if len(value) > inputs.MAX_TEXT_CHARACTERS:
                limit_text = f"{inputs.MAX_TEXT_CHARACTERS:,} characters"
                raise InputError(f"{row.place}: the {name} is over the limit of {limit_text}.")
        inputs.optional_name(row.fields.get("scope"), f"scope, as in {row.place},")
        tasks.append(Task(**row.fields))
    if shuffle is not None:
        random.Random(shuffle).shuffle(tasks)
    return tasks[:limit]


def _asserted(place: str, cell: str) -> str:
    """Under promptfoo's `__expected`, a cell may hold a check instead of an answer."""
    check, _, value = cell.partition(":")
    if check != "equals":
        raise InputError(
            f"{place}: '{clip(check, 30)}' is a check of promptfoo's, and no answer. Write the "
            "answer, or name a column of your own and a --judge."
        )
    return value.strip()


def prompt_beside(path: Path) -> str | None:
    """`tickets.prompt.txt` holds the prompt for `tickets.csv`."""
    beside = path.with_suffix(".prompt.txt")
    return read_text(beside, MEGABYTE).strip() if beside.is_file() else None


class Grader:
    """Exact match, of JSON by value. Where the answers are a set of labels, a sentence that names
    the right label and no other counts too: a wordy model is not marked down for its manners."""

    def __init__(self, answers: Sequence[str]) -> None:
        labels = {_words(answer) for answer in answers}
        is_a_set = 3 * len(labels) <= len(answers) and max(map(len, labels)) <= _LONGEST_LABEL
        distinct = len(labels) == len(set(map(normalise, answers))) and "" not in labels
        plain = not any(map(structure, answers))
        longest_first = sorted(labels, key=len, reverse=True)
        pattern = rf"\b(?:{'|'.join(map(re.escape, longest_first))})\b"
        self._label = re.compile(pattern) if is_a_set and distinct and plain else None

    def is_right(self, output: str, expected: str) -> bool:
        named = set(self._label.findall(_words(output))) if self._label else None
        return exact_match("", output, expected) or named == {_words(expected)}


def default_judge(cases: Sequence[Case | Task]) -> Judge:
    return Match(Grader([case.expected or "" for case in cases]).is_right)


class Practice(Service):
    """With a `concurrency`, that many tasks are recalled before the first of them is recorded."""

    _comparing: Comparing
    _recalling: Recalling
    _recording: Recording
    _prompts: Prompts
    _usage: Usage

    def _open(
        self,
        worker: Worker,
        tasks: Sequence[Task],
        *,
        kind: str,
        feedback: FeedbackMode = "correction",
        baseline: bool = True,
        agent: Agent | None = None,
        judge: Judge | None = None,
        concurrency: int = 1,
        budget: int | None = None,
    ) -> None:
        self._worker, self._tasks, self._kind, self._feedback = worker, tasks, kind, feedback
        self._has_agent = agent is not None
        self._has_answerer = self._has_agent or self._models.chat is not None
        self._baseline = baseline and self._has_answerer
        self._guided = self._baseline and self._settings.reuse is not None
        self._match = default_judge(tasks)
        self._judge = judge or self._match
        self._options: dict[str, Any] = {
            "agent": agent,
            "concurrency": concurrency,
            "budget": budget,
        }
        self._calls_before = self._calls()
        self.results = Results()

    def steps(self) -> Generator[None, None, None]:
        """One for each task. `results` hold whatever was done when it is left."""
        cases, mistakes = [Case(*task) for task in self._tasks], 0
        attempts = self._comparing.attempts(cases, judge=self._judge, **self._options)
        try:
            with attempts:
                for done, right in enumerate(self._answered(attempts), 1):
                    mistakes += not right
                    if mistakes == self._settings.curation_batch:
                        mistakes = 0
                        self._learn()
                    elif done % _FITTED_EVERY == 0 or done < _FITTED_EVERY**2:
                        self._learn(FIT_JOB)
                    yield
            self._learn()
        finally:
            agents = Counter(agent=attempts.answers * self._has_agent)
            self.results.calls = self._calls() - self._calls_before + agents

    def _answered(self, attempts: Attempts) -> Iterator[bool]:
        """Whether each task went right, while the budget lasts."""
        results, each = self.results, 1 + self._baseline + self._guided
        while size := attempts.affordable(attempts.concurrency, each):
            if not (tasks := self._tasks[len(results.right) : len(results.right) + size]):
                return
            jobs = [
                (
                    self._recalling.recall(Request(one.input, kind=self._kind, scope=one.scope)),
                    one.expected,
                )
                for one in tasks
            ]
            given = []
            for (episode, expected), attempt in zip(jobs, attempts.run(jobs), strict=True):
                self._record(episode, expected, attempt)
                given.append(attempt)
            others = self._other_arms(attempts, jobs, given)
            for at, (episode, expected) in enumerate(jobs):
                for arm, scores in others:
                    arm.append(scores[at])
                yield self._count(episode, expected, given[at])

    def _record(self, episode: Episode, expected: str, attempt: Attempt) -> None:
        judgement = attempt.judgement
        if judgement is None:
            is_mistake = attempt.output is None and not is_outage(attempt.raised)
            score, comment = (0, attempt.error) if is_mistake else (None, None)
            self._recording.record(
                episode, attempt.output, score=score, comment=comment, source="check"
            )
            return
        # The model that grades is not the one that answered, if the user's agent did.
        grade = judgement._replace(
            self_rated=judgement.self_rated and not self._has_agent
        )._asdict()
        if self._feedback == "correction":
            if grade["source"] != "check":
                self._recording.record(episode, attempt.output, **grade)
            grade |= {"correction": expected, "source": "check"}
        self._recording.record(episode, attempt.output, **grade)

    def _count(self, episode: Episode, expected: str, attempt: Attempt) -> bool:
        results, score, output = self.results, attempt.score or 0.0, attempt.output or ""
        if episode.known_answer is not None:
            results.reused[len(results.right)] = score
        results.right.append(score)
        if score < 1:
            task, shown, good = map(redact, (episode.task, output or attempt.error or "", expected))
            fields = compare_fields(output, expected)[1] if output else None
            results.mistakes.append(Mistake(len(results.right), task, shown, good, fields))
        results.errors += [attempt.error] if attempt.error else []
        return score == 1

    def _other_arms(
        self, attempts: Attempts, jobs: Sequence[tuple[Episode, str]], given: Sequence[Attempt]
    ) -> list[tuple[list[float], list[float]]]:
        """For comparison only: nothing is learned from them."""
        results, arms = self.results, []
        if self._has_answerer:
            guesses = [
                (replace(one, known_answer=one.best_guess or ""), good) for one, good in jobs
            ]
            # A guess is not worth a model judge's call.
            judge = self._match if isinstance(self._judge, ModelJudge) else None
            arms.append((results.experience, list(attempts.run(guesses, judge=judge))))
        if self._baseline:
            prompt = self._prompts.active(self._kind)
            system = prompt.text if prompt else BUILT_IN_PROMPT
            plain = [(bare_episode(one.task, system, self._kind), good) for one, good in jobs]
            arms.append((results.baseline, list(attempts.run(plain, "baseline"))))
        if self._guided:
            reused = [at for at, (one, _) in enumerate(jobs) if one.known_answer is not None]
            again = [(replace(jobs[at][0], known_answer=None), jobs[at][1]) for at in reused]
            asked = dict(zip(reused, attempts.run(again, "baseline"), strict=True))
            arms.append((results.guided, [asked.get(at, one) for at, one in enumerate(given)]))
        return [(arm, [attempt.score or 0.0 for attempt in done]) for arm, done in arms]

    def _learn(self, *only: str) -> None:
        """It waits for the jobs, so that a seeded run repeats."""
        report = self._worker.drain(self._name, only or None)
        problems = self.results.problems
        problems[:] = list(dict.fromkeys(problems + report.failed + report.waiting))[:5]

    def _calls(self) -> Counter[str]:
        calls: Counter[str] = Counter()
        for spent in self._usage.totals():
            calls[spent.purpose] += spent.calls
        return calls


def _words(text: str) -> str:
    return " ".join(re.findall(r"[^\W_]+", normalise(text)))
