"""Two proposers that need no model: of pitfalls, and of sharing what several scopes have found."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from itertools import islice

from afterwit.learning.episodes.episode_store import EpisodeStore
from afterwit.learning.episodes.runs import Runs
from afterwit.learning.episodes.tools.error_quotes import (
    LONGEST_QUOTE,
    UNSURE,
    agreed,
    error_condition,
    without_names,
)
from afterwit.learning.episodes.tools.tool_errors import Remedy, ToolError, ToolErrors
from afterwit.learning.guidance.examples.procedures import Procedures, written
from afterwit.learning.guidance.lessons.records import LessonRow
from afterwit.learning.guidance.lessons.table import ACTIVE, Lessons
from afterwit.learning.guidance.lessons.teaching import Draft
from afterwit.learning.guidance.lessons.triggers import Trigger
from afterwit.learning.improve.guards import best_guard
from afterwit.learning.improve.sharing import SCOPES, to_share
from afterwit.learning.loop.adopting import Proposal, Round
from afterwit.learning.service import Service
from afterwit.store.jobs import Lease
from afterwit.text.tokens import clip, counted

AUTHOR = "steps"
_CONVERSATIONS = 2
_READ = 20
_MOST_NAMES = 3
_WORKED = "What then worked:"
_BACKTESTED_RUNS = 200
_GUARD = " before"
"""Ends the cue of the lesson that comes before an error's call."""


class Pitfalls(Service):
    _tool_errors: ToolErrors
    _lessons: Lessons
    _procedures: Procedures
    _episode_store: EpisodeStore
    _runs: Runs

    def propose_pitfall(self, lease: Lease) -> Round:
        """For one error in one scope, once two conversations have met it."""
        cue, scope = lease.payload["cue"], lease.scope
        errors = self._standing(self._tool_errors.latest(cue, scope, _READ))
        own, general = self._lessons.with_cue(cue, scope), self._lessons.with_cue(cue, None)
        if own is None and general is not None and general.status in ACTIVE:
            return Round()
        proposals = []
        if len({one.unit for one in errors}) >= _CONVERSATIONS:
            draft = _pitfall(errors, scope)
            proposals += _news(draft, own) + self._guard(draft, errors)
        if scope is not None and general is None:
            everywhere = self._standing(self._tool_errors.one_of_each_scope(cue, _READ))
            if len(everywhere) >= SCOPES:
                copies = self._lessons.copies_of(cue)
                proposals.append(
                    Proposal(to_share(_pitfall(everywhere, None), len(everywhere), copies))
                )

        def keep_count(held: bool) -> None:
            if own is not None and own.author == AUTHOR:
                self._lessons.note_confidence(own.id, _confidence(errors))

        return Round(proposals, finish=keep_count)

    def propose_procedure(self, lease: Lease) -> Round:
        """For one procedure, once it has worked in three scopes."""
        cue = lease.payload["cue"]
        if self._lessons.with_cue(cue, None) is not None:
            return Round()
        found = self._procedures.one_of_each_scope(cue, _READ)
        gone = self._episode_store.missing([one.id for one in found])
        if len(attempts := [one for one in found if one.id not in gone]) < SCOPES:
            return Round()
        # Only the names that every scope used can be nobody's own.
        calls = [
            [
                same[0][0],
                [name for name in same[0][1] if all(name in one[1] for one in same)],
                False,
            ]
            for same in zip(*(one.calls for one in attempts), strict=True)
        ]
        text = f"These steps have worked for similar tasks: {written(calls)}."
        sources = [one.id for one in attempts]
        draft = Draft(text, AUTHOR, kind=found[0].kind, sources=sources, cue=cue)
        return Round([Proposal(to_share(draft, len(sources)))])

    def _guard(self, pitfall: Draft, errors: Sequence[ToolError]) -> list[Proposal]:
        """A lesson for before the call, where past runs show when it is going to fail."""
        cue = f"{pitfall.cue}{_GUARD}"
        # It reads many runs, so it looks again only when the errors have doubled.
        is_due = len(errors).bit_count() == 1 or len(errors) >= _READ
        if not is_due or self._lessons.with_cue(cue, pitfall.scope) is not None:
            return []
        runs = list(islice(self._runs.with_steps(pitfall.kind, pitfall.scope), _BACKTESTED_RUNS))
        first = [name for one in errors if one.remedy for name in one.remedy.get("first", ())]
        if (guard := best_guard(pitfall.trigger, _quote(errors), first, runs)) is None:
            return []
        reason = (
            f"It would have caught {counted(guard.caught, 'error')}, and held "
            f"{counted(guard.stopped, 'call')} that worked."
        )
        trigger = Trigger(before=errors[0].tool, when=guard.when)
        # Several errors of one tool can have the same cause.
        place, same = (trigger, pitfall.scope, pitfall.kind), self._lessons.with_text(guard.text)
        if any((row.trigger, row.scope, row.kind) == place for row in same):
            return []
        return [
            Proposal(replace(pitfall, text=guard.text, reason=reason, cue=cue, trigger=trigger))
        ]

    def _standing(self, errors: Sequence[ToolError]) -> list[ToolError]:
        """A lesson can be erased only through sources that are there when it is written."""
        gone = self._episode_store.missing([one.episode_id for one in errors])
        return [one for one in errors if one.episode_id not in gone]


def _quote(errors: Sequence[ToolError]) -> str:
    quote = agreed([one.quote for one in errors])
    # With no scopes, all these conversations may be one customer's.
    return clip(without_names(quote) if errors[0].scope is None else quote, LONGEST_QUOTE)


def _pitfall(errors: Sequence[ToolError], scope: str | None) -> Draft:
    """The agent has just read the error, so the text holds only names, and needs no approval."""
    first, quote = errors[0], _quote(errors)
    remedy = _commonest([one.remedy for one in errors if one.remedy])
    return Draft(
        f"This error of {first.tool} has come before. {_advice(remedy)}",
        AUTHOR,
        kind=first.kind,
        scope=scope,
        confidence=_confidence(errors),
        reason=f"The error came in {counted(len(errors), 'conversation')}.",
        sources=[one.episode_id for one in errors],
        cue=first.cue,
        trigger=Trigger(after=first.tool, when=error_condition(quote)),
        details={"gaps": quote.count(UNSURE) + (remedy is None)},
    )


def _news(draft: Draft, known: LessonRow | None) -> list[Proposal]:
    """New wording starts a new trial, so a pitfall gets it only to say more, or to take back what
    no good run shows any longer."""
    if known is None:
        return [Proposal(draft)]
    says_more = draft.details["gaps"] < known.details.get("gaps", 0)
    is_due = says_more or (_WORKED in known.text and _WORKED not in draft.text)
    if known.author == AUTHOR and known.status == "proposed":
        if is_due or known.details.get("untrusted"):
            return [Proposal(replace(draft, replaces=[known.id]))]
    elif known.author == AUTHOR and known.status == "trial" and is_due:
        return [Proposal(draft, known.id)]
    return [Proposal(replace(draft, text=known.text))] if known.status != "retired" else []


def _confidence(errors: Sequence[ToolError]) -> float:
    return round(len(errors) / (len(errors) + 2), 2)


def _commonest(remedies: Sequence[Remedy]) -> Remedy | None:
    """What most of them have in common. The same tool's success says more than another's."""
    if retried := [one for one in remedies if "instead" not in one]:

        def usual(names: list[list[str]]) -> list[str]:
            counts = Counter(name for some in names for name in some)
            return [name for name, count in counts.items() if 2 * count > len(names)]

        first = usual([one["first"] for one in retried])
        changed = usual([one["changed"] for one in retried])
        return Remedy(first=first, changed=changed) if first or changed else retried[-1]
    return max(remedies, key=list(remedies).count, default=None)


def _advice(remedy: Remedy | None) -> str:
    if remedy is None:
        return "Mend its cause, and only then call it again."
    if "instead" in remedy:
        return f"{_WORKED} {remedy['instead']} instead."
    ways = []
    if remedy["first"]:
        ways.append(f"calling {_listed(remedy['first'][-_MOST_NAMES:])} first")
    if remedy["changed"]:
        ways.append(f"changing {_listed(remedy['changed'][:_MOST_NAMES])}")
    return f"{_WORKED} {', and '.join(ways) or 'the same call again'}."


def _listed(names: Sequence[str]) -> str:
    return " and ".join([", ".join(names[:-1]), names[-1]] if len(names) > 1 else names)
