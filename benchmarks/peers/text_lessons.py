"""Lessons on text tasks beside GEPA: the same model, the same feedback, and as many calls.

Each task follows rules with thresholds and exceptions, which five similar examples seldom show.
A wrong answer gets the right one, and the rule that applied. Run it again to go on after a stop.
"""

import random
import re
import sys
from collections.abc import Callable
from itertools import cycle
from statistics import fmean
from types import SimpleNamespace
from typing import NamedTuple

import gepa
from gepa.adapters.default_adapter.default_adapter import EvaluationResult

from afterwit.models.chat import estimate_prompt
from afterwit.text.values import comparable
from benchmarks.common import machine, paired, table
from benchmarks.resuming import fresh_learner, parser_for

VALIDATION_TASKS = 10
TASKS_A_BATCH = 4


def expense(chance):
    what, euros = chance.choice(["meal", "taxi", "hotel", "software"]), chance.randrange(5, 240)
    days, limit = chance.randrange(1, 60), {"meal": 45, "taxi": 80, "hotel": 170}.get(what)
    task = f"A {what} bill of {euros} euros, handed in after {days} days."
    if days > 45:
        return task, "reject", "A bill that comes after more than 45 days is rejected."
    if limit is None:
        return task, "manager", "Software always goes to the manager."
    rule = f"A {what} bill is approved up to {limit} euros, and above that goes to the manager."
    return task, "approve" if euros <= limit else "manager", rule


def postage(chance):
    kilos, euros = chance.randrange(1, 30), chance.randrange(10, 160)
    place = chance.choice(["the city", "the coast", "an island"])
    task = f"A parcel of {kilos} kg, worth {euros} euros, to {place}."
    if place == "an island":
        return (
            task,
            str(kilos + 12),
            "To an island it costs 12 euros plus 1 a kg, and is never free.",
        )
    if euros >= 120:
        return task, "0", "On the mainland, a parcel worth 120 euros or more goes free."
    return task, str(2 * kilos), "On the mainland it costs 2 euros a kg."


def reference(chance):
    name = chance.choice(["Okafor", "Lindqvist", "Tanaka", "Moreau", "Haddad", "Novak", "Reyes"])
    room, nights = chance.randrange(100, 900), chance.randrange(1, 15)
    task = f"{name}, room {room}, {nights} nights."
    code = f"{name[:3].upper()}{room // 100}{'L' if nights > 9 else 'S'}"
    rule = "Write the name's first three letters in capitals, the room's first digit, and then"
    return task, code, f"{rule} L for more than 9 nights, or else S."


class Job(NamedTuple):
    make: Callable
    prompt: str
    form: dict
    """Every arm's answers are held to it, so that none wins by teaching the format alone."""


TASKS = {
    "expenses": Job(
        expense,
        "Decide on the expense. Reply with only approve, manager or reject.",
        {"enum": ["approve", "manager", "reject"]},
    ),
    "postage": Job(
        postage, "Reply with only the postage in euros, as a number.", {"pattern": "^[0-9]{1,3}$"}
    ),
    "references": Job(
        reference, "Reply with only the stay's reference code.", {"pattern": "^[A-Z0-9]{3,8}$"}
    ),
}


def cases_of(name, count, seed):
    """No two are alike, so that none that is held out was learned from."""
    chance, found = random.Random(seed), {}
    while len(found) < count:
        task, answer, rule = TASKS[name].make(chance)
        found[task] = {"input": task, "answer": answer, "rule": rule}
    return list(found.values())


def is_right(case, output):
    return comparable(output) == comparable(case["answer"])


def answer(model, job, messages):
    reply = model.complete(messages, schema={"type": "string"} | job.form, temperature=0)
    return reply.text.strip().strip('"')


def final_answer(model, job, messages):
    """The schema's quotes throw a small model off its examples, so it is first left free."""
    said = model.first_words(messages).strip().strip('".')
    if said.lower() in job.form.get("enum", ()) or re.match(job.form.get("pattern", "$."), said):
        return said
    return answer(model, job, messages)


def under(prompt):
    return lambda task: [{"role": "system", "content": prompt}, {"role": "user", "content": task}]


def no_learning(learner, model, job, cases, calls):
    return under(job.prompt)


def with_gepa(learner, model, job, cases, calls):
    def evaluate(case, output):
        if is_right(case, output):
            return EvaluationResult(1.0, "Right.")
        return EvaluationResult(0.0, f"The right answer is {case['answer']}. {case['rule']}")

    def reflect(asked):
        messages = [{"role": "user", "content": asked}] if isinstance(asked, str) else asked
        return model.complete(messages, max_tokens=900, temperature=0).text

    result = gepa.optimize(
        {"prompt": job.prompt},
        cases[VALIDATION_TASKS:],
        cases[:VALIDATION_TASKS],
        task_lm=lambda messages: answer(model, job, messages),
        evaluator=evaluate,
        reflection_lm=reflect,
        stop_callbacks=lambda state: model.spent["calls"] >= calls,
        logger=SimpleNamespace(log=lambda line: None),
    )
    return under(result.best_candidate["prompt"])


def with_afterwit(learner, model, job, cases, calls):
    for number, case in enumerate(cycle(cases), 1):
        if model.spent["calls"] >= calls:
            break
        episode = learner.recall(case["input"], system=job.prompt)
        output = answer(model, job, episode.messages)
        said = {"correction": case["answer"], "comment": case["rule"]}
        learner.record(episode, output, **{"score": 1} if is_right(case, output) else said)
        if number % TASKS_A_BATCH == 0 and model.spent["calls"] < calls:
            model.learn()
    return lambda task: learner.recall(task, system=job.prompt, frozen=True).messages


def examples_only(learner, model, job, cases, calls):
    """Every task's right answer is known after its feedback, so this needs no call."""
    for case in cases[:calls]:
        learner.record(learner.recall(case["input"], system=job.prompt), case["answer"], score=1)
    return lambda task: learner.recall(task, system=job.prompt, frozen=True).messages


def measure(arm, name, calls, options):
    """Which held-out tasks were right, what learning spent, and the size of their prompts."""
    cases = cases_of(name, options.held_out + options.tasks, options.seed)
    held_out, given = cases[: options.held_out], cases[options.held_out :]
    settings = {"curation_budget": 0} if arm is examples_only else {}
    print(f"{name}: {arm.__name__}", file=sys.stderr)
    with fresh_learner(options, **settings) as (learner, model):
        prompt_for = arm(learner, model, TASKS[name], given, calls)
        learning, prompts = model.spent.copy(), [prompt_for(case["input"]) for case in held_out]
        answers = [final_answer(model, TASKS[name], one) for one in prompts]
    return list(map(is_right, held_out, answers)), learning, fmean(map(estimate_prompt, prompts))


def rows_of(name, options):
    # GEPA ends its round before it stops, so the others get as many calls as it took.
    rival = measure(with_gepa, name, options.calls, options)
    arms = {"no learning": no_learning, "examples only": examples_only, "Afterwit": with_afterwit}
    results = {key: measure(arm, name, rival[1]["calls"], options) for key, arm in arms.items()}
    for key, (right, learning, size) in (results | {"GEPA": rival}).items():
        against = "" if key == "GEPA" else paired(right, rival[0])
        spent = learning["calls"], learning["prompt"] + learning["completion"]
        yield name, key, f"{fmean(right):.3f}", against, *spent, round(size)


def main(arguments=None):
    parser = parser_for(__doc__, "text_lessons")
    parser.add_argument("--only", nargs="+", choices=TASKS, default=list(TASKS))
    parser.add_argument("--calls", type=int, default=300, help="for learning, in each arm")
    parser.add_argument("--tasks", type=int, default=200, help="to learn from")
    parser.add_argument("--held-out", type=int, default=100)
    options = parser.parse_args(arguments)
    if not (VALIDATION_TASKS < options.tasks <= 5000 and 2 <= options.held_out <= 5000):
        parser.error(f"It takes over {VALIDATION_TASKS} tasks and 2 held out, each up to 5,000.")
    rows = [row for name in options.only for row in rows_of(name, options)]
    print(f"{options.model}; {machine()}")
    header = ("task", "arm", "held-out score", "against GEPA", "calls to learn", "tokens to learn")
    table((*header, "prompt tokens a task"), rows)
    return rows


if __name__ == "__main__":
    main()
