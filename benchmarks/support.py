"""The whole loop for an agent with tools: one model works and learns, from scores and comments.

Four arms get the same tickets, in the same order. Run it again to go on after a stop.
"""

import json
import sys
from statistics import fmean

import numpy as np

from afterwit import Step
from afterwit.learning.learner import space_of
from afterwit.learning.loop.calls import Advice
from afterwit.text.values import structure
from benchmarks.common import machine, paired, table
from benchmarks.resuming import fresh_learner, parser_for
from benchmarks.support_worlds import WORLDS, tickets

MOST_CALLS = 8


def system_of(world):
    tools = "\n".join(f"- {name}: {purpose}" for name, purpose in world.tools.items())
    return f'{world.role}\n{tools}\nReply with one call at a time, as JSON: {{"tool": "..."}}'


def schema_of(world):
    tool = {"type": "string", "enum": list(world.tools)}
    closed = {"required": ["tool"], "additionalProperties": False}
    return {"type": "object", "properties": {"tool": tool}, **closed}


def user(text):
    return {"role": "user", "content": text}


def turns_of(step, advice=""):
    call = {"role": "assistant", "content": json.dumps({"tool": step.name})}
    return [call, user(f"Result: {step.result}\n\n{advice}".strip())]


class NoLearning:
    def __init__(self, world, learner, model):
        self.system, self.learner, self.model = system_of(world), learner, model

    def opening(self, ticket):
        return [{"role": "system", "content": self.system}, user(ticket.text)]

    def before(self, call, steps):
        return Advice()

    after = before

    def can_learn_from(self, ticket):
        return False

    def learn(self, ticket, steps):
        pass


class PastedComments(NoLearning):
    """Each wording once, the latest last."""

    comments = ()

    def opening(self, ticket):
        system, task = super().opening(ticket)
        if self.comments:
            system["content"] += "\n- ".join(
                ["\n\nFeedback so far, the latest last:", *self.comments]
            )
        return [system, task]

    def can_learn_from(self, ticket):
        return ticket.gets_a_comment

    def learn(self, ticket, steps):
        if said := ticket.comment:
            self.comments = (*(one for one in self.comments if one != said), said)


class NearestTraces(NoLearning):
    """As earlier turns, without their failed calls. Of equally near ones, the latest."""

    good = ()

    def opening(self, ticket):
        system, task = super().opening(ticket)
        self.vector = space_of(self.learner).runtime.models.embedder.embed([ticket.text])[0]
        order = np.argsort([self.vector @ vector for vector, _ in self.good], kind="stable")
        return [system, *(turn for at in order[-5:] for turn in self.good[at][1]), task]

    def can_learn_from(self, ticket):
        return True

    def learn(self, ticket, steps):
        if ticket.is_solved:
            worked = (step for step in steps if not step.result.startswith("Error"))
            shown = [turn for step in worked for turn in turns_of(step)]
            self.good = (*self.good, (self.vector, [user(ticket.text), *shown]))


class WithAfterwit(NoLearning):
    """Nobody teaches, approves or edits a lesson."""

    def opening(self, ticket):
        tools = [{"name": name, "description": said} for name, said in ticket.world.tools.items()]
        self.episode = self.learner.recall(ticket.text, system=self.system, tools=tools)
        return self.episode.messages

    def before(self, call, steps):
        return self.learner.before_call(self.episode, call.name, call.arguments, trace=steps)

    def after(self, step, steps):
        return self.learner.after_call(self.episode, step, trace=steps)

    def can_learn_from(self, ticket):
        return True

    def learn(self, ticket, steps):
        feedback = {"score": ticket.is_solved, "comment": ticket.comment}
        self.learner.record(self.episode, "Finished.", trace=steps, untrusted=False, **feedback)
        self.model.learn()


RIVALS = {
    "no learning": NoLearning,
    "every comment in the prompt": PastedComments,
    "the five nearest good traces": NearestTraces,
}
ARMS = RIVALS | {"Afterwit": WithAfterwit}


def work(arm, ticket):
    opening, turns, steps = arm.opening(ticket), [], []
    for _ in range(MOST_CALLS):
        asked = {"schema": schema_of(ticket.world), "max_tokens": 20, "temperature": 0}
        reply = arm.model.complete([*opening, *turns], **asked)
        given = structure(reply.text)
        call = Step(str(given.get("tool")) if isinstance(given, dict) else "none", {})
        advice = arm.before(call, steps)
        result = advice.text if advice.hold else ticket.call(call.name)
        step = Step(call.name, call.arguments, result)
        turns += turns_of(step, arm.after(step, steps).text)
        steps.append(step)
        if ticket.closed_by:
            break
    arm.learn(ticket, steps)


def measure(name, options):
    """Each outcome and its prompt tokens in the last quarter, with the curator's among them.
    An earlier ticket that can teach the arm nothing is skipped, which changes no result."""
    world, results, late = WORLDS[options.world], [], options.tasks - options.tasks // 4
    with fresh_learner(options) as (learner, model):
        arm = ARMS[name](world, learner, model)
        for at, ticket in enumerate(tickets(world, options.tasks, options.seed)):
            if at >= late or arm.can_learn_from(ticket):
                before = model.spent["prompt"]
                work(arm, ticket)
                results += [(ticket.is_solved, model.spent["prompt"] - before)] * (at >= late)
            print(f"\r{name}: {at + 1} of {options.tasks}", end="", file=sys.stderr)
    print(file=sys.stderr)
    return tuple(zip(*results, strict=True))


def main(arguments=None):
    parser = parser_for(__doc__, "support")
    parser.add_argument("--world", choices=WORLDS, default="shop")
    parser.add_argument("--tasks", type=int, default=400)
    options = parser.parse_args(arguments)
    if options.tasks < 8 or options.embedder == "none":
        parser.error("It takes 8 tasks or more, and an embedder.")
    results = {name: measure(name, options) for name in ARMS}
    best = max(RIVALS, key=lambda name: sum(results[name][0]))
    print(f"{options.world}, {options.tasks} tasks, {options.model}; {machine()}")
    rows = [
        (
            name,
            f"{fmean(solved):.3f}",
            "" if name == best else paired(solved, results[best][0]),
            round(fmean(tokens)),
        )
        for name, (solved, tokens) in results.items()
    ]
    table(("arm", "solved in the last quarter", f"against {best}", "prompt tokens a task"), rows)
    return results


if __name__ == "__main__":
    main()
