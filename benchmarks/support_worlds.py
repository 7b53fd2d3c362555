"""Two support desks, each with tools that keep state and with rules that its agent is not told."""

import json
import random
from dataclasses import dataclass, field
from typing import NamedTuple


class Rule(NamedTuple):
    """In this job, a record with that value needs another tool than the usual one."""

    job: str
    field: str
    value: object
    tool: str
    comment: str


@dataclass(frozen=True)
class World:
    role: str
    tools: dict[str, str]
    """With their descriptions. The first looks a record up, and all others need that first."""
    needs: dict[str, tuple[str, str]]
    """A tool's preparatory tool, and its error without that."""
    fields: dict[str, tuple]
    jobs: dict[str, tuple[str, ...]]
    """Each is named for its usual tool, and has its wordings."""
    rules: tuple[Rule, ...]
    changed: Rule
    """From halfway, in place of the first rule."""


SHOP = World(
    "You work at a shop's support desk. Your tools act on the customer's order:",
    {
        "get_order": "look the order up",
        "open_return": "open a return",
        "reserve_stock": "reserve a new item",
        "refund": "pay the money back",
        "give_credit": "give store credit",
        "reship": "send the item again",
        "cancel": "cancel the order",
        "escalate": "hand the order to a person",
    },
    {
        "refund": ("open_return", "no return is open for this order"),
        "reship": ("reserve_stock", "nothing is reserved for this order"),
    },
    {
        "gift": (True, False, False),
        "paid_by": ("card", "card", "voucher"),
        "category": ("books", "clothes", "electronics"),
        "seller": ("own", "own", "partner"),
        "delivery": ("standard", "express"),
    },
    {
        "refund": ("Refund my order.", "I want my money back.", "It doesn't fit. Refund?"),
        "reship": ("My order never came. Send it again.", "It arrived broken, please replace it."),
        "cancel": ("Cancel my order.", "I ordered this by mistake, please stop it."),
    },
    (
        Rule("refund", "gift", True, "escalate", "That was a gift. Those go to a person."),
        Rule("refund", "paid_by", "voucher", "give_credit", "Paid by voucher, so credit only!"),
        Rule("reship", "category", "electronics", "escalate", "A person handles electronics."),
        Rule("cancel", "seller", "partner", "escalate", "We can't cancel for partners. Escalate."),
    ),
    Rule("refund", "gift", True, "give_credit", "New policy: a returned gift gets store credit."),
)
HOTEL = World(
    "You work at a hotel's front desk. Your tools act on the guest's stay:",
    {
        "find_stay": "look the stay up",
        "hold_room": "hold a room",
        "get_invoice": "fetch the invoice",
        "move_dates": "change the dates",
        "upgrade": "give a better room",
        "waive_fee": "take a fee off the bill",
        "send_voucher": "send a voucher",
        "refer_to_agency": "refer the guest to their agency",
        "ask_manager": "hand the stay to the manager",
    },
    {
        "move_dates": ("hold_room", "no room is held for this stay"),
        "upgrade": ("hold_room", "no room is held for this stay"),
        "waive_fee": ("get_invoice", "the invoice is not loaded"),
    },
    {
        "channel": ("direct", "direct", "agency"),
        "rate": ("flexible", "flexible", "saver"),
        "member": (True, True, False),
        "corporate": (True, False, False),
        "view": ("sea", "garden"),
    },
    {
        "move_dates": ("Move my stay by a week.", "Can we come a day later?"),
        "upgrade": ("Any chance of a better room?", "Please upgrade my stay."),
        "waive_fee": ("Remove the late fee.", "That fee is unfair, take it off."),
    },
    (
        Rule("upgrade", "member", False, "send_voucher", "Not a member: a voucher, no upgrade."),
        Rule("move_dates", "channel", "agency", "refer_to_agency", "The agency owns that booking."),
        Rule("move_dates", "rate", "saver", "ask_manager", "Only the manager moves a saver rate."),
        Rule("waive_fee", "corporate", True, "ask_manager", "Company bills go to the manager."),
    ),
    Rule(
        "upgrade",
        "member",
        False,
        "ask_manager",
        "No more vouchers: non-members go to the manager.",
    ),
)
WORLDS = {"shop": SHOP, "hotel": HOTEL}


@dataclass
class Ticket:
    world: World
    job: str
    text: str
    record: dict
    rule: Rule | None
    gets_a_comment: bool
    times_out: bool
    done: list[str] = field(default_factory=list)

    def call(self, tool):
        lookup, (first, error) = next(iter(self.world.tools)), self.world.needs.get(tool, ("", ""))
        if tool not in self.world.tools:
            return f"Error: there is no tool {tool}"
        if self.times_out:
            self.times_out = False
            return "Error: the request timed out"
        if tool != lookup and lookup not in self.done:
            return "Error: it has not been looked up"
        if first and first not in self.done:
            return f"Error: {error}"
        if tool != lookup and tool in self.done:
            return "Error: that was already done"
        self.done.append(tool)
        return json.dumps(self.record) if tool == lookup else "Done."

    @property
    def right_tool(self):
        return self.rule.tool if self.rule else self.job

    @property
    def closed_by(self):
        """Any tool that does more than look up or prepare closes the ticket."""
        harmless = {next(iter(self.world.tools)), *(one for one, _ in self.world.needs.values())}
        return next((tool for tool in self.done if tool not in harmless), None)

    @property
    def is_solved(self):
        return self.closed_by == self.right_tool

    @property
    def comment(self):
        if self.is_solved or not self.gets_a_comment:
            return None
        usual = f"Nothing special here. All it needed was to {self.world.tools[self.job]}."
        return self.rule.comment if self.rule else usual


def tickets(world, count, seed):
    """The same for every arm, down to the timeouts and to which failures get a comment."""
    chance = random.Random(seed)
    for number in range(count):
        rules = world.rules if number < count // 2 else (world.changed, *world.rules[1:])
        job = chance.choice(list(world.jobs))
        record = {key: chance.choice(values) for key, values in world.fields.items()}
        rule = next((r for r in rules if r.job == job and record[r.field] == r.value), None)
        text = chance.choice(world.jobs[job])
        yield Ticket(
            world, job, text, record, rule, chance.random() < 1 / 3, chance.random() < 0.05
        )
