"""Trials in a simulated world, where each lesson's true effect is known.

8 kinds with a base success of 0.35 to 0.75. In each, 5 lessons are recalled together. Afterwit is
driven through its public API; the other policies are computed beside it on the same tasks.
"""

import argparse
import random
from collections import deque
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass, replace
from functools import partial
from statistics import fmean, median

from afterwit import Learner
from benchmarks.common import table

KINDS = {f"kind{number}": 0.35 + 0.4 * number / 7 for number in range(8)}
MEASURED = 1000


@dataclass(frozen=True)
class World:
    tasks: int = 4000
    seeds: int = 5
    learn_every: int = 80
    effect: float = 0.2
    wrong: float = 0
    graded: float = 1
    only_failures: bool = False
    late: bool = False
    """Failures are reported 100 episodes late, successes at once."""


WORLDS = {
    "design": World(seeds=20),
    "10% wrong grades": World(8000, wrong=0.1),
    "30% graded": World(16_000, learn_every=500, graded=0.3),
    "effects of 0.1": World(20_000, learn_every=500, effect=0.1),
    "only failures graded": World(8000, learn_every=500, only_failures=True),
}
NULL_WORLDS = {
    "no effects": World(effect=0),
    "no effects, late complaints": World(effect=0, late=True),
}


def open_learner(seed):
    settings = {"seed": seed, "curation_budget": 0}
    return Learner(":memory:", model="none", embedder="none", settings=settings, background=False)


def chance(kind, effects):
    return min(max(KINDS[kind] + sum(effects), 0), 1)


def simulate(world, seed):
    """Each policy's chance of success over the last tasks, and each lesson's fate."""
    rng, truths = random.Random(seed), (world.effect, -world.effect, 0, 0, 0)
    counters = {kind: [[0, 0] for _ in truths] for kind in KINDS}
    success = {policy: deque(maxlen=MEASURED) for policy in ("ours", "keep", "counter", "oracle")}
    with open_learner(seed) as learner:
        effects = {
            learner.teach(f"Rule {number} of {kind}.", kind=kind, pinned=False).id: effect
            for kind in KINDS
            for number, effect in enumerate(truths)
        }
        waiting = deque()
        for step in range(world.tasks):
            kind, luck = rng.choice(list(KINDS)), rng.random()
            is_wrong, is_graded = rng.random() < world.wrong, rng.random() < world.graded
            episode = learner.recall(f"Task {step}", kind=kind)
            kept = [
                at
                for at, (won, lost) in enumerate(counters[kind])
                if won + lost < 20 or won >= lost
            ]
            success["ours"].append(chance(kind, (effects[one.id] for one in episode.lessons)))
            success["keep"].append(chance(kind, truths))
            success["counter"].append(chance(kind, (truths[at] for at in kept)))
            success["oracle"].append(chance(kind, [world.effect]))

            score, theirs = ((luck < success[name][-1]) != is_wrong for name in ("ours", "counter"))
            if is_graded and not (world.only_failures and theirs):
                for at in kept:
                    counters[kind][at][not theirs] += 1
            if is_graded and world.late and not score:
                waiting.append((step + 100, episode))
            elif is_graded and not (world.only_failures and score):
                learner.record(episode, score=score, source="check")
            while waiting and waiting[0][0] <= step:
                learner.record(waiting.popleft()[1], score=0, source="check")
            if (step + 1) % world.learn_every == 0:
                learner.learn()
        ever = {(change.items[0], change.action) for change in learner.changes()}
        fates = [
            {
                "effect": effects[lesson.id],
                "retired": lesson.status == "retired",
                "ever proven": (lesson.id, "prove lesson") in ever,
                "ever retired": (lesson.id, "retire lesson") in ever,
                "uses": lesson.evidence.applied + lesson.evidence.withheld,
            }
            for lesson in learner.lessons()
        ]
    return {policy: fmean(chances) for policy, chances in success.items()}, fates


def flip(seed):
    """The uses between a proven lesson's turn from +0.2 to -0.2 and its retirement."""
    rng, effect, turned = random.Random(seed), 0.2, None
    with open_learner(seed) as learner:
        lesson = learner.teach("The one rule.", pinned=False)
        for step in range(6000):
            episode = learner.recall(f"Task {step}")
            learner.record(episode, score=rng.random() < 0.5 + effect * len(episode.lessons))
            if step % 25 == 0:
                status = learner.lesson(lesson).status
                if step >= 1000 and turned is None and status == "proven":
                    effect, turned = -0.2, step
                if status == "retired" and turned is not None:
                    return step - turned
    return float("inf")


def run(pool, world):
    results = list(pool.map(partial(simulate, world), range(world.seeds)))
    success = {policy: fmean(one[policy] for one, _ in results) for policy in results[0][0]}
    return success, [fate for _, fates in results for fate in fates]


def share(fates, name):
    return f"{fmean(fate[name] for fate in fates):.1%}"


def world_row(pool, name, world):
    success, fates = run(pool, world)
    harmful, helpful = ([f for f in fates if sign * f["effect"] > 0] for sign in (-1, 1))
    gap = (success["ours"] - success["keep"]) / (success["oracle"] - success["keep"])
    return [
        f"{name} ({world.tasks:,} tasks, {world.seeds} seeds)",
        share(harmful, "retired"),
        share(helpful, "retired"),
        f"{median(fate['uses'] for fate in harmful):.0f}",
        *(f"{success[policy]:.3f}" for policy in ("keep", "counter", "ours", "oracle")),
        f"{gap:.0%}",
    ]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="*", choices=[*WORLDS, *NULL_WORLDS, "flip"])
    parser.add_argument("--seeds", type=int, help="fewer, for a quick look")
    parser.add_argument("--processes", type=int)
    options = parser.parse_args()

    def chosen(worlds):
        for name, world in worlds.items():
            if not options.only or name in options.only:
                yield name, replace(world, seeds=options.seeds or world.seeds)

    with ProcessPoolExecutor(options.processes) as pool:
        header = ["world (simulation)", "harmful retired", "helpful retired", "uses to retire"]
        header += ["keep all", "counter", "Afterwit", "oracle", "gap closed"]
        table(header, (world_row(pool, *pair) for pair in chosen(WORLDS)))
        null = ((name, run(pool, world)[1]) for name, world in chosen(NULL_WORLDS))
        table(
            ["world (simulation)", "lessons", "ever called proven", "ever called harmful"],
            ([name, len(f), share(f, "ever proven"), share(f, "ever retired")] for name, f in null),
        )
        if not options.only or "flip" in options.only:
            uses = sorted(pool.map(flip, range(options.seeds or 10)))
            print(f"A proven lesson that turns harmful is retired after {uses} uses.")


if __name__ == "__main__":
    main()
