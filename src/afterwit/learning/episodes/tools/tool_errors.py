"""The errors that tools gave, each with what then worked. Those that recur become pitfalls."""

from collections.abc import Sequence
from typing import NamedTuple, TypedDict

from sqlalchemy import func, select

from afterwit.learning.episodes.rows import PITFALL, EpisodeRow
from afterwit.learning.episodes.steps import Step, met_an_outage
from afterwit.learning.episodes.tools.error_quotes import is_name, quote_of
from afterwit.learning.episodes.tools.offered_tools import names_of
from afterwit.learning.service import Service, owned
from afterwit.store.ids import digest
from afterwit.store.tables.steps import tool_errors as errors

_MOST_OF_AN_EPISODE = 20
_STEPS_TO_A_REMEDY = 12


class Remedy(TypedDict, total=False):
    first: list[str]
    """The tools that were called before the same one worked."""
    changed: list[str]
    """The arguments in which that call differed."""
    instead: str
    """The tool that took its place, in an episode that succeeded."""


class ToolError(NamedTuple):
    space: str
    id: str
    created_at: float
    episode_id: str
    kind: str
    scope: str | None
    unit: str
    """Its conversation, or its episode."""
    cue: str
    untrusted: bool
    tool: str
    quote: list[str]
    remedy: Remedy | None


class ToolErrors(Service):
    _rows = owned(errors, ToolError, "error")

    def note(
        self,
        episode: EpisodeRow,
        unit: str,
        steps: Sequence[Step],
        said: str,
        good_run: Sequence[Step] = (),
    ) -> list[str]:
        """Keep each different error once, in place of those noted before. Returns their cues.
        `said` is all that the user wrote. Only a `good_run`, from these steps on, shows what
        worked."""
        self._rows.delete_having(episode_id=episode.id)
        failed = [at for at, step in enumerate(steps) if step.failed and is_name(step.name)]
        failed = [at for at in failed if not _was_passing(steps, at)]
        vocabulary = _vocabulary(episode, steps) if failed else ""
        found: dict[str, dict[str, object]] = {}
        for at in failed[: 5 * _MOST_OF_AN_EPISODE]:
            quote = quote_of(step := steps[at], said, vocabulary, steps[:at])
            if any(map(str.isalnum, quote.form)):
                cue = PITFALL + digest(episode.kind, step.name, quote.form)
                remedy = (_remedy(good_run, at) if good_run else None) or found.get(cue, {}).get(
                    "remedy"
                )
                found[cue] = {"tool": step.name, "quote": quote.pieces, "remedy": remedy}
        cues = list(found)[:_MOST_OF_AN_EPISODE]
        for cue in cues:
            self._rows.add(
                **found[cue],
                episode_id=episode.id,
                kind=episode.kind,
                scope=episode.scope,
                unit=unit,
                cue=cue,
                untrusted=episode.untrusted,
            )
        return cues

    def latest(self, cue: str, scope: str | None, most: int) -> list[ToolError]:
        """The last time in each conversation, the oldest first. Trusted ones are never crowded
        out by others."""
        same = errors.c.cue == cue, errors.c.scope.is_not_distinct_from(scope)
        found = [
            row
            for trust in (errors.c.untrusted, ~errors.c.untrusted)
            for row in self._rows.newest(*same, trust, limit=most)
        ]
        return list({(row.unit, row.untrusted): row for row in sorted(found)}.values())

    def one_of_each_scope(self, cue: str, most: int) -> list[ToolError]:
        same = errors.c.space == self._name, errors.c.cue == cue, errors.c.scope.is_not(None)
        newest = select(func.max(errors.c.id)).where(*same).group_by(errors.c.scope).limit(most)
        return self._rows.many(sorted(row[0] for row in self._db.rows(newest)))


def _vocabulary(episode: EpisodeRow, steps: Sequence[Step]) -> str:
    """A system prompt may name the customer, so its capitalised words do not count."""
    prompt = [word for word in (episode.request["system"] or "").split() if word.islower()]
    offered = names_of(episode.request) or []
    called = {name for step in steps for name in (step.name, *step.arguments)}
    return " ".join([*prompt, *offered, *called])


def _was_passing(steps: Sequence[Step], at: int) -> bool:
    """An outage, or an error that the very same call then did not meet, is not the agent's."""
    step = steps[at]
    then = next((one for one in steps[at + 1 :] if one != step), None)
    is_same = then is not None and (then.name, then.arguments) == (step.name, step.arguments)
    return met_an_outage(step) or bool(is_same and then and then.result and not then.failed)


def _remedy(steps: Sequence[Step], at: int) -> Remedy | None:
    failed, later = steps[at], steps[at + 1 : at + 1 + _STEPS_TO_A_REMEDY]
    between: list[Step] = []
    for step in (step for step in later if not (step.failed or step.held) and is_name(step.name)):
        if step.name != failed.name:
            between.append(step)
        elif step.result is not None:
            old, new = failed.arguments, step.arguments
            changed = [name for name in old | new if old.get(name) != new.get(name)]
            # A call that gave nothing back cannot have told which arguments to change.
            first = dict.fromkeys(one.name for one in between if one.result or not changed)
            return Remedy(first=list(first), changed=sorted(filter(is_name, changed)))
    used = {step.name for step in steps[:at]}
    others = [step.name for step in between if step.result and step.name not in used]
    return Remedy(instead=others[0]) if others else None
