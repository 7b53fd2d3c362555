"""`recall`, `record` and the start, beside another checkout of Afterwit.

A shared machine's speed drifts within seconds, so both run at once and take short turns.
"""

import argparse
import json
import os
import subprocess
import sys
from collections import defaultdict
from contextlib import ExitStack
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

from benchmarks.common import machine, table

CALLS_A_TURN = 20

START = """
import json, time
started = time.process_time()
from afterwit import Learner
imported = time.process_time()
with Learner(":memory:", embedder="none", background=False) as learner:
    learner.record(learner.recall("a task"), "wrong", correction="right")
print(json.dumps({
    "import, CPU ms": 1000 * (imported - started),
    "import, open, recall and record, CPU ms": 1000 * (time.process_time() - started),
}))
"""

LOOP = """
import json, random, sys, time
from afterwit import Learner
from afterwit.testing import word_embedder

chance, free_text = random.Random(0), sys.argv[2] == "free text"

def case():
    label = chance.randrange(50)
    words = [f"w{label * 4 + chance.randrange(20)}" for _ in range(38)]
    return " ".join(words[:8]), " ".join(words[8:]) if free_text else f"label{label}"

def timed(name, call):
    started = time.process_time()
    result = call()
    figures.append((f"{name}, CPU ms", 1000 * (time.process_time() - started)))
    return result

def traced(name, call):
    files = set()
    sys.setprofile(lambda frame, *_: files.add(frame.f_code.co_filename))
    result = call()
    sys.setprofile(None)
    figures.append((f"{name}, files entered", sum("/afterwit/" in file for file in files)))
    return result

with Learner(sys.argv[1], embedder=word_embedder, background=False) as learner:
    given = [case() for _ in range(int(sys.argv[3]))]
    if not learner.lessons():
        for pair in given:
            learner.add_example(*pair)
        learner.teach("Be brief.")
        learner.teach("Name one label.", pinned=False)
    learner.learn()
    for line in sys.stdin:
        (way, calls), figures, guesses = line.split(), [], []
        measure = traced if way == "traced" else timed
        for _ in range(int(calls)):
            task, answer = case()
            name = "recall with no record between" if way == "alone" else "recall"
            episode = measure(name, lambda: learner.recall(task))
            guesses.append(episode.best_guess)
            if way != "alone":
                measure("record", lambda: learner.record(episode, "wrong", correction=answer))
        print(json.dumps([figures, guesses]), flush=True)
"""


def python(checkout, program, *arguments):
    return subprocess.Popen(
        [sys.executable, "-c", program, *map(str, arguments)],
        env=os.environ | {"PYTHONPATH": str(checkout.resolve() / "src")},
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        text=True,
        bufsize=1,
    )


def compared(sides, prefix=""):
    rows = []
    for name in sides[0]:
        other, this = (median(side[name]) for side in sides)
        rows.append((prefix + name, f"{other:.2f}", f"{this:.2f}", f"{this / other:.2f}"))
    return rows


def starts(checkouts, turns):
    sides = [defaultdict(list) for _ in checkouts]
    for _ in range(turns):
        for checkout, side in zip(checkouts, sides, strict=True):
            for name, value in json.loads(python(checkout, START).communicate()[0]).items():
                side[name].append(value)
    return compared(sides)


def loops(checkouts, folder, outputs, examples, turns):
    sides, guesses = [defaultdict(list) for _ in checkouts], [[] for _ in checkouts]
    with ExitStack() as stack:
        running = [
            stack.enter_context(python(checkout, LOOP, f"{folder}/{at}.db", outputs, examples))
            for at, checkout in enumerate(checkouts)
        ]
        timed = [f"{way} {CALLS_A_TURN}" for way in ("both", "alone") for _ in range(turns)]
        for order in ["both 0", *timed, "traced 9"]:
            for process, side, own in zip(running, sides, guesses, strict=True):
                print(order, file=process.stdin)
                figures, guessed = json.loads(process.stdout.readline())
                own += guessed
                for name, value in figures:
                    side[name].append(value)
    same = (f"{outputs}: the same guesses", "", "", guesses[0] == guesses[1])
    return [*compared(sides, f"{outputs}: "), same]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("other", type=Path)
    parser.add_argument("--turns", type=int, default=30)
    parser.add_argument("--examples", type=int, default=10_000)
    parser.add_argument("--outputs", nargs="*", default=["labels", "free text"])
    options = parser.parse_args()
    checkouts = options.other, Path(__file__).parents[1]
    rows = starts(checkouts, options.turns)
    for outputs in options.outputs:
        with TemporaryDirectory() as folder:
            rows += loops(checkouts, folder, outputs, options.examples, options.turns)
    print(machine(), end="\n\n")
    table(["median", "other", "this", "ratio"], rows)


if __name__ == "__main__":
    main()
