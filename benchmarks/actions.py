"""A simulation: how near the planner's bandit comes to an oracle, and what a step costs.

python -m benchmarks.actions success [--seeds 20] [--world plain]
python -m benchmarks.actions cost [--entries 100000]
"""

import argparse
import random
import shutil
import statistics
import tempfile
import time
from pathlib import Path

from afterwit import Learner
from afterwit.actions import FeedbackModule, Planner
from afterwit.learning.learner import space_of
from benchmarks.common import machine, table

ACTIONS = ["a", "b", "c", "d", "e"]
BEST, OTHER = 0.8, 0.3
STEPS, STEPS_AFTER_CHANGE = 2000, 1000
# Each gives the state that the agent sees in one of the four situations.
WORLDS = {
    "plain": lambda situation, chance: f"state-{situation}",
    "noisy": lambda situation, chance: {
        "site": f"site-{situation}",
        "request": f"{chance.getrandbits(64):x}",
        "weather": chance.choice(["sun", "rain", "snow"]),
        "load": chance.random(),
    },
}


def open_agent(store, seed):
    learner = Learner(
        store, model="none", embedder="none", settings={"seed": seed}, background=False
    )
    feedback = FeedbackModule(learner)
    return learner, feedback, Planner(feedback, ACTIONS)


def simulate(policy, world, seed):
    """Whether each step succeeded. Every policy meets the same situations and the same luck."""
    chance, own = random.Random(f"world {seed}"), random.Random(f"policy {seed}")
    learner, feedback, planner = open_agent(":memory:", seed)
    order, results = chance.sample(ACTIONS, len(ACTIONS)), []
    with learner:
        for step in range(STEPS + STEPS_AFTER_CHANGE):
            situation, luck = chance.randrange(4), chance.random()
            state, best = WORLDS[world](situation, chance), order[situation + (step >= STEPS)]
            plan = None
            if policy in {"random", "oracle"}:
                action = best if policy == "oracle" else own.choice(ACTIONS)
            else:
                plan = planner.plan(state if policy == "contextual bandit" else None)
                action = plan.action
            results.append(luck < (BEST if action == best else OTHER))
            if plan:
                feedback.collect_feedback(plan, results[-1] or None)
    return results


def success(options):
    windows = [slice(STEPS - 500, STEPS), slice(STEPS + 500, STEPS + 1000)]
    rates = {}
    for policy in ("random", "state-blind bandit", "contextual bandit", "oracle"):
        runs = [simulate(policy, options.world, seed) for seed in range(options.seeds)]
        rates[policy] = [[statistics.fmean(run[window]) for run in runs] for window in windows]

    def cell(own, oracle):
        share = statistics.fmean(own) / statistics.fmean(oracle)
        worst = min(one / other for one, other in zip(own, oracle, strict=True))
        return f"{statistics.fmean(own):.3f} ({share:.0%}; worst seed {worst:.0%})"

    print(f"Simulation, {options.world} states, {options.seeds} seeds: success (of the oracle's)\n")
    table(
        ["policy", "steps 1,501 to 2,000", "steps 501 to 1,000 after the change"],
        [[policy, *map(cell, own, rates["oracle"])] for policy, own in rates.items()],
    )


def cost(options):
    chance, folder = random.Random(0), Path(tempfile.mkdtemp())

    def step(feedback, planner):
        started = time.perf_counter()
        plan = planner.plan(WORLDS[options.world](chance.randrange(4), chance))
        feedback.collect_feedback(plan, chance.random() < 0.5 or None)
        feedback.get_action_performance_metrics(plan.action)
        return time.perf_counter() - started

    agents = {size: open_agent(folder / f"{size}.db", 0) for size in (1000, options.entries)}
    for size, (learner, *agent) in agents.items():
        # One commit for all the filling: only the timed steps wait for the disk.
        with space_of(learner).db.write():
            for _ in range(size):
                step(*agent)
    # In turns, so that other load on the machine falls on both alike.
    times = [[step(*agent) for _, *agent in agents.values()] for _ in range(300)]
    small, large = (statistics.median(column) * 1000 for column in zip(*times, strict=True))
    for learner, *_ in agents.values():
        learner.close()
    shutil.rmtree(folder)
    print(f"Median of 300 steps, {options.world} states, SQLite file; {machine()}\n")
    table(
        ["after 1,000 entries", f"after {options.entries:,}", "ratio"],
        [[f"{small:.2f} ms", f"{large:.2f} ms", f"{large / small:.2f}"]],
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=["success", "cost"])
    parser.add_argument("--world", choices=WORLDS, default="plain")
    parser.add_argument("--seeds", type=int, default=20)
    parser.add_argument("--entries", type=int, default=100_000)
    given = parser.parse_args()
    (success if given.part == "success" else cost)(given)
