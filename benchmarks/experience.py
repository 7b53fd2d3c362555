"""What experience achieves, with no chat model: guesses, reuse, fitting and culling."""

import argparse
import random
import time
import tracemalloc
import warnings
from dataclasses import replace
from datetime import timedelta
from statistics import fmean

from afterwit import Learner
from afterwit.learning.guidance.examples.choosing import ExampleGuidance
from afterwit.learning.learner import space_of
from afterwit.learning.loop.request import Request
from afterwit.practice.session import Practice, Task
from afterwit.text.tokens import estimate_tokens
from benchmarks import intents
from benchmarks.common import table

WEIGHTS = [(0.6, 0.2, 0.2), (0.8, 0.1, 0.1), (0.9, 0.05, 0.05), (1, 0, 0)]


def practise(learner, pairs, **options):
    tasks = [Task(*pair) for pair in pairs]
    space, options = space_of(learner), {"kind": "default", "baseline": False} | options
    session = space.wired.new(Practice, space.runtime.worker, tasks, **options)
    for _ in session.steps():
        pass
    return session.results


def open_learner(data, **settings):
    embedder, settings = intents.embedder(data), {"seed": 0} | settings
    return Learner(":memory:", model="none", embedder=embedder, settings=settings, background=False)


def stream_row(data, shuffles):
    """As `afterwit practice FILE --model none --reuse 0.97 --shuffle N`."""
    runs = []
    for shuffle in range(shuffles):
        with open_learner(data, reuse=0.97, seed=shuffle) as learner:
            runs.append(practise(learner, intents.load(data, shuffle=shuffle)).figures())
    names = ("accuracy", "last_fifth", "reused", "reuse_precision")
    return [data, *(f"{fmean(run[name] for run in runs):.4f}" for name in names)]


def structured_row(data):
    """As `afterwit practice FILE --model none --reuse 0.95 --limit 2000`."""
    with open_learner(data, reuse=0.95, reuse_templates=True) as learner:
        figures = practise(learner, intents.load(data)[: intents.STRUCTURED_TASKS]).figures()
    names = ("accuracy", "last_fifth", "reused_last_fifth", "reuse_precision_last_fifth")
    return [data, *(f"{figures[name] or 0:.4f}" for name in names)]


def auto_row(before, after, tasks):
    """A scripted agent is right by chance on HWU64, at one rate and from halfway at another."""
    rng, stream = random.Random(0), intents.load("hwu64", shuffle=0)[:tasks]
    agent, right, reused = [], [], []
    with open_learner("hwu64", reuse="auto", curation_budget=0) as learner:
        for at, (text, label) in enumerate(stream):
            agent.append(rng.random() < (before if 2 * at < tasks else after))
            episode = learner.recall(text)
            output = episode.known_answer or (label if agent[-1] else "wrong")
            learner.record(episode, output, correction=label)
            right.append(output == label)
            reused.append(episode.known_answer is not None)
    parts = slice(tasks // 4, tasks // 2), slice(3 * tasks // 4, tasks)
    cells = [
        " / ".join(f"{fmean(one[part]):.3f}" for one in (agent, right, reused)) for part in parts
    ]
    return [f"{before}, then {after}", f"{fmean(agent):.3f} / {fmean(right):.3f}", *cells]


def fitting_row(examples):
    options = {"model": "none", "embedder": "none", "background": False}
    with Learner(":memory:", **options) as learner:
        for task, call in intents.load("snips_calls")[:examples]:
            last = learner.add_example(task, call)
        started = time.process_time()
        learner.learn()
        seconds = time.process_time() - started
        learner.delete_example(last)
        tracemalloc.start()
        learner.learn()
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
    return [examples, f"{seconds:.1f}", f"{peak / 1e6:.0f}"]


def culling_row(data):
    def accuracy():
        tests = intents.load(data, "test")
        return f"{fmean(learner.recall(text).best_guess == label for text, label in tests):.4f}"

    with open_learner(data) as learner:
        for text, label in intents.load(data, shuffle=0):
            learner.add_example(text, label)
        examples, before = len(learner.examples()), accuracy()
        archived = learner.reflect().archived_examples
        return [data, f"{archived:,} of {examples:,}", before, accuracy()]


def ranking_rows(data):
    """How often the best-ranked example has the right output. The examples are given ages of up
    to 60 days; a model scored 3 in 10, and was wrong about 15% of those. With drift, a fifth of
    the labels changed 20 days ago."""
    rng, stream = random.Random(0), intents.load(data, shuffle=0)
    labels = sorted({label for _, label in stream})
    renamed, simulated = set(rng.sample(labels, len(labels) // 5)), {}
    with open_learner(data) as learner:
        space = space_of(learner)
        for text, label in stream[:3000]:
            example, by_model = learner.add_example(text, label), rng.random() < 0.3
            simulated[example.id] = replace(
                example,
                created_at=example.created_at - timedelta(days=rng.uniform(0, 60)),
                quality=0.5 if by_model else 1,
                output=rng.choice(labels) if by_model and rng.random() < 0.15 else label,
            )
        changed_at = example.created_at - timedelta(days=20)
        tests = [
            (label, space.recalling.choose(Request(text)).choice.neighbours)
            for text, label in stream[3000:5000]
        ]
    for weights in WEIGHTS:
        names = ("similarity_weight", "recency_weight", "quality_weight")
        with open_learner(data, **dict(zip(names, weights, strict=True))) as learner:
            rank, steady, drifting = space_of(learner).wired(ExampleGuidance).ranked, [], []
            for label, near in tests:
                best = rank([one._replace(example=simulated[one.example.id]) for one in near])[
                    0
                ].example
                steady.append(best.output == label)
                drifting.append(
                    steady[-1] and (label not in renamed or best.created_at > changed_at)
                )
        yield [data, ", ".join(map(str, weights)), f"{fmean(steady):.3f}", f"{fmean(drifting):.3f}"]


def budget_row(pinned):
    """The largest guidance over 200 recalls, with 10,000 lessons stored."""
    stream = intents.load("banking77", shuffle=0)
    settings = {"seed": 0}
    with Learner(":memory:", embedder="none", settings=settings, background=False) as learner:
        for number, (text, label) in enumerate(stream[:10_000]):
            learner.teach(f'Case {number}: for "{text}", answer {label}.', pinned=pinned)
        with warnings.catch_warnings(action="ignore"):
            episodes = [
                learner.recall(text) for text, _ in intents.load("banking77", "test", 0)[:200]
            ]
    largest = max(estimate_tokens(episode.context) for episode in episodes)
    return ["pinned" if pinned else "on trial", largest, bool(episodes[0].warnings)]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", nargs="*", default=["banking77", "hwu64"])
    parser.add_argument("--shuffles", type=int, default=5)
    parser.add_argument("--structured", nargs="*", default=intents.STRUCTURED)
    parser.add_argument("--auto-tasks", type=int, default=2000)
    parts = ["stream", "structured", "auto", "fitting", "culling", "ranking", "budget"]
    parser.add_argument("--only", choices=parts)
    options = parser.parse_args()
    if options.only in (None, "stream"):
        rows = (stream_row(data, options.shuffles) for data in options.data)
        table(["data", "accuracy", "last fifth", "reused at 0.97", "precision of those"], rows)
    if options.only in (None, "structured"):
        header = ["data", "accuracy", "last fifth", "of that, reused at 0.95", "precision"]
        table(header, map(structured_row, options.structured))
    if options.only in (None, "auto"):
        rows = (auto_row(*rates, options.auto_tasks) for rates in ((0.95, 0.95), (0.5, 0.97)))
        table(["agent", "agent / auto", "second quarter, and reused", "last quarter"], rows)
    if options.only in (None, "fitting"):
        table(["examples", "CPU seconds", "peak MB"], map(fitting_row, (500, 5000)))
    if options.only in (None, "culling"):
        table(["data", "archived", "test accuracy before", "after"], map(culling_row, options.data))
    if options.only in (None, "ranking"):
        rows = (row for data in options.data for row in ranking_rows(data))
        table(["data", "similarity, recency, quality", "steady", "with drift"], rows)
    if options.only in (None, "budget"):
        table(
            ["10,000 lessons", "most tokens of guidance", "warned"], map(budget_row, (False, True))
        )


if __name__ == "__main__":
    main()
