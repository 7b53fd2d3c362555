"""Skipping the model: Afterwit's reuse beside TRACER, on the same vectors.

Both learn from the first four fifths of a set, and are asked for a precision of 0.97 on the last
fifth, with no more feedback.
"""

import json
import subprocess
import tempfile
from pathlib import Path
from statistics import fmean

import numpy as np

from benchmarks import intents
from benchmarks.common import machine, table
from benchmarks.experience import open_learner, practise
from benchmarks.peers.environments import python, variables

PRECISION = 0.97
# Its two boosted models are skipped: with this many labels they take hours.
ROUTE = f"""
import json, numpy, tracer
config = tracer.FitConfig({PRECISION}, ({PRECISION},), skip_candidates=("gbt", "xgb"))
tracer.fit("traces.jsonl", "policy", numpy.load("learned.npy"), config)
routed = tracer.load_router("policy").predict_batch(numpy.load("asked.npy"))
answers = [label if got else None for label, got in zip(routed["labels"], routed["handled"])]
print(json.dumps(answers))
"""


def by_tracer(data, learned, asked):
    with tempfile.TemporaryDirectory() as name:
        folder, embed = Path(name), intents.embedder(data)
        lines = (json.dumps({"input": text, "teacher": label}) for text, label in learned)
        (folder / "traces.jsonl").write_text("\n".join(lines))
        for file, pairs in (("learned", learned), ("asked", asked)):
            np.save(folder / file, embed([text for text, _ in pairs]))
        command = [python("tracer"), "-c", ROUTE]
        printed = subprocess.check_output(command, cwd=folder, env=variables(folder, ""))
    return json.loads(printed.splitlines()[-1])


def by_afterwit(data, learned, asked):
    with open_learner(data, reuse=PRECISION) as learner:
        practise(learner, learned)
        return [learner.recall(text).known_answer for text, _ in asked]


def rows():
    for data in ("banking77", "hwu64"):
        pairs = intents.load(data, shuffle=0)
        learned, asked = pairs[: len(pairs) * 4 // 5], pairs[len(pairs) * 4 // 5 :]
        for name, system in (("Afterwit", by_afterwit), ("TRACER 0.3.3", by_tracer)):
            answers = zip(system(data, learned, asked), asked, strict=True)
            right = [answer == label for answer, (_, label) in answers if answer is not None]
            yield [data, name, f"{len(right) / len(asked):.1%}", f"{fmean(right or [0]):.3f}"]


if __name__ == "__main__":
    print(machine(), end="\n\n")
    table(["data", "system", "answered", "precision"], rows())
