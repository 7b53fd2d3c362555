"""Learning with the local model: on intents after 1,500 corrections, and from a cold start."""

import argparse
import json
import math
from functools import cache
from statistics import fmean, stdev
from tempfile import TemporaryDirectory

from afterwit import Learner, Settings
from afterwit.learning.learner import space_of
from afterwit.models.catalogue import Catalogue
from afterwit.practice.session import Practice, Task, read_tasks
from benchmarks import intents
from benchmarks.common import DATA, machine, table

PROMPT = "Classify the message. Reply with its label only."
ARMS = ("no learning", "examples only", "everything", "experience, no model")
COLD_PROMPTS = {
    "singular_to_plural": "Reply with the plural of the word, and nothing else.",
    "negation": "Reply with the negation of the sentence, and nothing else.",
    "larger_animal": "Reply with the larger of the two animals, and nothing else.",
}


def practise(learner, pairs, **options):
    tasks = [Task(*pair) for pair in pairs]
    space, options = space_of(learner), {"kind": "default", "baseline": False} | options
    session = space.wired.new(Practice, space.runtime.worker, tasks, **options)
    for _ in session.steps():
        pass
    return session.results


@cache
def answer(messages):
    """A prompt that two arms share is asked once, so that they differ only where prompts do."""
    model = Catalogue(Settings()).chat("local")
    return model.complete(json.loads(messages), max_tokens=24, temperature=0).text


def no_learning(labels, pairs):
    """It gets the list of labels, and can answer with nothing else."""
    system = {"role": "system", "content": f"{PROMPT} The labels are: {', '.join(labels)}."}
    with Learner(":memory:", model="local", embedder="none", background=False) as learner:
        model, schema = space_of(learner).chat("baseline"), {"type": "string", "enum": labels}
        asked = ([system, {"role": "user", "content": text}] for text, _ in pairs)
        replies = [model.complete(one, schema=schema, temperature=0).text for one in asked]
    return [json.loads(reply) == label for reply, (_, label) in zip(replies, pairs, strict=True)]


def arm(name, data, corrections, tasks):
    """Whether each task was answered rightly, and a note on what it cost."""
    stream = intents.load(data, shuffle=0)
    given, measured = stream[:corrections], stream[corrections : corrections + tasks]
    if name == "no learning":
        return no_learning(sorted({label for _, label in stream}), measured), ""
    settings = {"seed": 0} | ({} if name == "everything" else {"curation_budget": 0})
    options = {"embedder": intents.embedder(data), "settings": settings, "background": False}
    with TemporaryDirectory() as folder:
        with Learner(f"{folder}/store.db", model="none", **options) as learner:
            learner.set_prompt(PROMPT)
            wrong = practise(learner, given).right.count(False)
        model = (
            "none"
            if name == "experience, no model"
            else lambda messages: answer(json.dumps(messages))
        )
        settings["curator_model"] = "local" if name == "everything" else "none"
        with Learner(f"{folder}/store.db", model=model, **options) as learner:
            learner.learn()
            right = practise(learner, measured).right
            return right, cost(learner, wrong + right.count(False))


def cost(learner, corrections):
    spent = [one for one in learner.usage() if one.purpose == "curation"]
    calls, tokens = sum(one.calls for one in spent), sum(one.prompt_tokens for one in spent)
    each = f"{calls / corrections:.2f} calls and {tokens / corrections:.0f} prompt tokens"
    return f"{len(learner.lessons())} lessons; {each} a correction" if spent else ""


def paired(ours, theirs):
    """The mean difference on the same tasks, with a 95% interval."""
    differences = [one - other for one, other in zip(ours, theirs, strict=True)]
    mean, margin = fmean(differences), 1.96 * stdev(differences) / math.sqrt(len(differences))
    return f"{mean:+.3f} ({mean - margin:+.3f} to {mean + margin:+.3f})"


def intent_rows(options):
    for data in options.data:
        right = {}
        for name in options.arms:
            right[name], note = arm(name, data, options.corrections, options.tasks)
            against = [other if other in right and other != name else None for other in ARMS[:2]]
            gains = [paired(right[name], right[other]) if other else "" for other in against]
            yield [data, name, f"{fmean(right[name]):.3f}", *gains, note]


def cold_rows(tasks):
    for name, prompt in COLD_PROMPTS.items():
        pairs = read_tasks(DATA / f"tasks/{name}.jsonl", shuffle=0, limit=tasks)
        cells = []
        for feedback in ("correction", "score"):
            with Learner(
                ":memory:", model="local", settings={"seed": 0}, background=False
            ) as learner:
                learner.set_prompt(prompt)
                results = practise(learner, pairs, feedback=feedback, baseline=not cells).figures()
            cells = cells or [f"{results['baseline_accuracy']:.2f}"]
            cells.append(f"{results['accuracy']:.2f} ({results['last_fifth']:.2f})")
        yield [name, *cells]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", nargs="*", default=["banking77", "hwu64"])
    parser.add_argument("--arms", nargs="*", default=ARMS, choices=ARMS)
    parser.add_argument("--corrections", type=int, default=1500)
    parser.add_argument("--tasks", type=int, default=200)
    parser.add_argument("--cold-tasks", type=int, default=50)
    options = parser.parse_args()
    print(machine(), "\n")
    header = ["data", "arm", "accuracy", "against no learning", "against examples only", "curation"]
    table(header, intent_rows(options))
    if options.cold_tasks:
        header = ["task", "no learning", "corrections (last fifth)", "scores only (last fifth)"]
        table(header, cold_rows(options.cold_tasks))


if __name__ == "__main__":
    main()
