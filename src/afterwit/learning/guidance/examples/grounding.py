"""Finds the parts of its system prompt, and the tools, that an example rests on."""

import re
from collections.abc import Iterator, Sequence

from afterwit.learning.episodes.chain import Chain
from afterwit.learning.episodes.episode_store import EpisodeStore
from afterwit.learning.episodes.messages import field
from afterwit.learning.episodes.rows import EpisodeRow
from afterwit.learning.episodes.steps import steps_of
from afterwit.learning.guidance.examples.records import ExampleRow
from afterwit.learning.guidance.setups import Ground, Setup, setup_of
from afterwit.learning.service import Service
from afterwit.text.values import structure

_WRITTEN_CALL = re.compile(r"([\w.-]+)\(([^()]*)\)")
_Call = tuple[str, list[str]]


class Grounding(Service):
    _chain: Chain
    _episode_store: EpisodeStore

    def of(self, episode: EpisodeRow, output: str) -> list[Ground]:
        history = () if episode.request["system"] else self._chain.history(episode)
        steps = steps_of(episode.trace, episode.task)
        calls = [(step.name, list(step.arguments)) for step in steps if not step.failed]
        setup = setup_of(episode.request, history)
        return setup.grounds(episode.task, output, [*calls, *_calls_in(output)])

    def completed(self, rows: Sequence[ExampleRow]) -> list[ExampleRow]:
        """With the grounds of those that were given outright, or stored by an earlier release."""
        unknown = [row.episode_id for row in rows if row.grounds is None and row.episode_id]
        episodes = {one.id: one for one in self._episode_store.many(unknown)}

        def grounds(row: ExampleRow) -> list[Ground]:
            if row.episode_id in episodes:
                return self.of(episodes[row.episode_id], row.output)
            if not row.given_steps and '"name"' not in row.output:
                return []
            written = _WRITTEN_CALL.findall(row.given_steps or "")
            calls = [(tool, re.findall(r"[^,\s]+", names)) for tool, names in written]
            return Setup().grounds("", "", [*calls, *_calls_in(row.output)])

        return [row._replace(grounds=grounds(row)) if row.grounds is None else row for row in rows]


def _calls_in(output: str) -> Iterator[_Call]:
    """Where the output is itself a call, or a list of them."""
    value = structure(output) if '"name"' in output else None
    for call in value if isinstance(value, list) else [value]:
        name, arguments = field(call, "name"), field(call, "arguments", "args", "input")
        if isinstance(name, str) and isinstance(arguments, dict):
            yield name, list(arguments)
