"""The local model with Afterwit, against the same model with the five nearest examples."""

import argparse
import json
import shelve
from statistics import fmean

import numpy as np
from platformdirs import user_cache_path

from afterwit import Learner, Settings, exact_match
from afterwit.models.catalogue import Catalogue
from benchmarks import intents
from benchmarks.common import machine, paired, table

PROMPT = "Classify the message. Reply with its label only."
PROMPTS = {
    "banking77": PROMPT,
    "snips_calls": "Turn the request into a tool call. Reply with its JSON only.",
}
NONE, RIVAL, GUIDED, DRAFTED, ALONE, AUTO = ARMS = (
    "no learning",
    "five nearest examples",
    "Afterwit's guidance",
    "guidance and a draft",
    "experience alone",
    "auto",
)


class Model:
    """A prompt is asked once, in this run or an earlier one."""

    def __init__(self, answers):
        self._answers, self._chat = answers, Catalogue(Settings()).chat("local")

    def __call__(self, messages, schema=None):
        key = json.dumps([messages, schema])
        if key not in self._answers:
            reply = self._chat.complete(messages, schema=schema, max_tokens=80, temperature=0)
            self._answers[key] = reply.text
            self._answers.sync()
        return self._answers[key]


def said(role, content):
    return {"role": role, "content": content}


def without_learning(model, data, stream):
    """It is told the labels and can answer with nothing else; or the tools and their arguments."""
    if data == "banking77":
        labels = sorted({label for _, label in stream})
        system = said("system", f"{PROMPT} The labels are: {', '.join(labels)}.")
        schema = {"type": "string", "enum": labels}
        return lambda task: json.loads(model([system, said("user", task)], schema))
    tools = {}
    for _, call in stream:
        call = json.loads(call)
        tools.setdefault(call["name"], set()).update(call["arguments"])
    listed = "; ".join(f"{name}({', '.join(sorted(tools[name]))})" for name in sorted(tools))
    form = '{"name": "...", "arguments": {"...": "..."}}'
    system = said("system", f"{PROMPTS[data]} Its form is {form}. The tools are: {listed}.")
    return lambda task: model([system, said("user", task)])


def nearest_five(data, stream, vectors, at):
    """The ten lines that anyone would write with a vector store. The nearest stands last."""
    messages = [said("system", PROMPTS[data])]
    for other in np.argsort(vectors[:at] @ vectors[at], kind="stable")[-5:]:
        messages += [said("user", stream[other][0]), said("assistant", stream[other][1])]
    return [*messages, said("user", stream[at][0])]


def with_draft(episode):
    system, *rest = episode.messages
    if episode.best_guess is None:
        return episode.messages
    note = f"A draft of the answer to the last request, which may be wrong: {episode.best_guess}"
    return [said("system", f"{system['content']}\n\n{note}"), *rest]


def compare(model, data, options):
    """Each task is corrected after its answer. Yields the results so far, every 25 tasks."""
    stream = intents.load(data, shuffle=0 if data == "banking77" else None)
    stream = stream[: options.corrections + options.tasks]
    embed = intents.embedder(data)
    vectors, plain = (
        np.array(embed([task for task, _ in stream])),
        without_learning(model, data, stream),
    )
    settings = {"seed": 0, "reuse": "auto", "reuse_templates": True}
    right = {arm: [] for arm in ARMS if arm in {RIVAL, AUTO, *options.arms}}
    saved, unasked = 0, []
    with Learner(
        ":memory:", model="none", embedder=embed, settings=settings, background=False
    ) as learner:
        learner.set_prompt(PROMPTS[data])
        for task, expected in stream[: options.corrections - options.heard]:
            learner.add_example(task, expected)
        for at in range(options.corrections - options.heard, len(stream)):
            learner.learn()
            (task, expected), episode = stream[at], learner.recall(stream[at][0])
            output = episode.known_answer or model(episode.messages)
            score = exact_match(task, output, expected)
            learner.record(episode, output, score=score, correction=expected, source="check")
            if at < options.corrections:
                continue
            outputs = {ALONE: episode.best_guess or "", AUTO: output}
            prompts = {
                RIVAL: nearest_five(data, stream, vectors, at),
                GUIDED: episode.messages,
                DRAFTED: with_draft(episode),
            }
            for arm in [arm for arm in right if arm != NONE]:
                answer = outputs[arm] if arm in outputs else model(prompts[arm])
                right[arm].append(exact_match(task, answer, expected))
            saved += episode.known_answer is not None
            unasked.append(stream[at])
            if len(unasked) == 25 or at == len(stream) - 1:
                # Asked in a row, these share their long beginning.
                if NONE in right:
                    right[NONE] += [exact_match(one, plain(one), gold) for one, gold in unasked]
                unasked = []
                yield right, saved


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", nargs="*", default=list(PROMPTS), choices=PROMPTS)
    parser.add_argument("--arms", nargs="*", default=ARMS, choices=ARMS)
    parser.add_argument("--corrections", type=int, default=1500)
    parser.add_argument("--heard", type=int, default=100, help="of them, those that auto answers")
    parser.add_argument("--tasks", type=int, default=150)
    options = parser.parse_args()
    print(machine(), "\n")
    cache = user_cache_path("afterwit-benchmarks", ensure_exists=True) / "local-answers"
    with shelve.open(str(cache)) as answers:
        for data in options.data:
            for right, saved in compare(Model(answers), data, options):
                print(f"{data}: {len(right[AUTO])} tasks, of which auto reused {saved}")
                rows = [
                    [arm, f"{fmean(got):.3f}", paired(got, right[RIVAL]), paired(right[AUTO], got)]
                    for arm, got in right.items()
                ]
                table(["arm", "accuracy", "against the five nearest", "auto against it"], rows)


if __name__ == "__main__":
    main()
