"""Episodes as memories: JSON with `user_input`, `bot_response`, `timestamp` and `metrics`."""

import json
import time
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import asdict
from datetime import datetime
from typing import Any, NamedTuple

from afterwit import inputs
from afterwit.errors import InputError
from afterwit.learning.episodes.episode_lists import EpisodeFilter, EpisodeLists
from afterwit.learning.episodes.episode_store import COLLECTION, EpisodeStore
from afterwit.learning.episodes.grades import SOURCES, Feedback, read_feedback
from afterwit.learning.episodes.metadata import EpisodeMetadata, Label, storable
from afterwit.learning.episodes.rows import EpisodeRow
from afterwit.learning.episodes.steps import Step, steps_of
from afterwit.learning.episodes.tasks import Task
from afterwit.learning.files.logs.conversation import Record, seconds_of
from afterwit.learning.files.logs.formats import pairs
from afterwit.learning.files.logs.grading import Grading
from afterwit.learning.loop.feedback import Recording
from afterwit.learning.service import Service
from afterwit.store.ids import digest
from afterwit.store.rows import batches, moment
from afterwit.text.decoding import MEGABYTE
from afterwit.text.json_stream import json_values
from afterwit.text.records import is_json, parse_records
from afterwit.text.tokens import clip
from afterwit.text.values import loaded

MAX_MEMORIES_BYTES = 20 * MEGABYTE
CHAT = "chat"
_ROWS_PER_COMMIT = 200
_MOST_ENTRIES = 100


class Memory(NamedTuple):
    user_input: str
    bot_response: str
    timestamp: datetime | None
    metrics: dict[str, Any]
    kind: str = CHAT
    scope: str | None = None
    feedback: Sequence[Feedback] = ()
    steps: Sequence[Step] = ()
    metadata: Mapping[str, Label] | None = None


def parse_memories(text: str, name: str) -> list[Memory]:
    """A JSON array, JSON lines, or a table of inputs and outputs."""
    memories = []
    for place, value in json_values(text, name) if is_json(text, name) else _rows(text, name):
        try:
            memories.append(parse_memory(value))
        except InputError as error:
            raise InputError(f"{place}: {error} Nothing was imported.") from None
    if not memories:
        raise InputError(f"{name} holds no memories.")
    return memories


def parse_memory(value: Any) -> Memory:
    """An object; or its JSON text, bare or under `memory_json`, as in iLearn's datasets."""
    if isinstance(value, dict):
        value = value.get("memory_json", value)
    if isinstance(value, str):
        with suppress(ValueError):
            value = loaded(value, strict=False)
    if not isinstance(value, dict) or not {"user_input", "bot_response"} <= value.keys():
        raise InputError("A memory is an object with 'user_input' and 'bot_response'.")
    if not isinstance(metrics := value.get("metrics") or {}, dict):
        raise InputError("A memory's 'metrics' must be an object.")
    return Memory(
        inputs.text(value["user_input"], "user_input"),
        inputs.text(value["bot_response"], "bot_response", empty=True),
        _timestamp(value.get("timestamp")),
        inputs.data(metrics, "metrics"),
        inputs.name(value.get("kind") or CHAT, "kind"),
        inputs.optional_name(value.get("scope"), "scope"),
        _feedback(value.get("feedback") or []),
        steps_of(inputs.data(value.get("steps"), "trace")),
        storable(value.get("metadata")) or None,
    )


class MemoryFiles(Service):
    _episode_store: EpisodeStore
    _episode_lists: EpisodeLists
    _metadata: EpisodeMetadata
    _recording: Recording

    def import_memories(self, memories: Sequence[Memory]) -> int:
        """Returns how many were new. Their feedback teaches, but is no evidence, and the curator
        does not read them."""
        now = moment(time.time())
        ordered = sorted(memories, key=lambda memory: memory.timestamp or now)
        known: defaultdict[str, set[datetime | None]] = defaultdict(set)
        read, added = set[str](), 0

        def catch_up() -> None:
            unread = [item for item in self._episode_store.ids() if item not in read]
            read.update(unread)
            for memory in (_memory(row) for row in self._answered(unread)):
                known[_key(memory)].add(memory.timestamp)

        def is_new(memory: Memory) -> bool:
            times = known[_key(memory)]
            return not times or (memory.timestamp is not None and memory.timestamp not in times)

        catch_up()
        for batch in batches(list(filter(is_new, ordered)), _ROWS_PER_COMMIT):
            with self._db.write(self._name):
                # Another server may be loading the same file.
                catch_up()
                for memory in filter(is_new, batch):
                    read.add(self._add(memory))
                    known[_key(memory)].add(memory.timestamp)
                    added += 1
        return added

    def memory_lines(self, wanted: EpisodeFilter, *, scopes: bool) -> Iterator[str]:
        """JSON lines, the oldest first, without the fields that are at their defaults."""
        for batch in batches(self._episode_lists.ids(wanted)[::-1]):
            metadata = self._metadata.of(batch)
            for row in self._answered(batch):
                if row.scope is not None and not (scopes or wanted.scope):
                    continue
                fields = _memory(row)._asdict() | {
                    "timestamp": moment(row.created_at).isoformat(),
                    "feedback": tuple(map(asdict, read_feedback(row.feedback))),
                    "steps": tuple(map(asdict, steps_of(row.trace, row.task))),
                    "metadata": metadata.get(row.id),
                }
                for name, default in Memory._field_defaults.items():
                    if fields[name] == default:
                        del fields[name]
                yield json.dumps(fields, ensure_ascii=False) + "\n"

    def _answered(self, ids: Sequence[str]) -> Iterable[EpisodeRow]:
        rows = (row for batch in batches(ids) for row in self._episode_store.many(batch))
        return (row for row in rows if row.output is not None)

    def _add(self, memory: Memory) -> str:
        """Not through `recall`, which would draw coins for lessons that this turn never saw."""
        episode_id = self._episode_store.add(
            created_at=memory.timestamp.timestamp() if memory.timestamp else time.time(),
            kind=memory.kind,
            scope=memory.scope,
            task=memory.user_input,
            output=memory.bot_response,
            details={"metrics": memory.metrics} if memory.metrics else {},
            request={"imported": True, "system": None},
            trace=[asdict(step) for step in memory.steps] or None,
            untrusted=True,
        )
        task = Task(memory.user_input, memory.kind, memory.scope, episode_id, None, None)
        self._index.put([task.entry(COLLECTION, episode_id, also=memory.bot_response)])
        self._metadata.add(episode_id, memory.metadata or {})
        # An end user's objection must not come back as the owner's comment.
        for entry in (one for one in memory.feedback if not one.inferred):
            for comment in entry.comments or [None]:
                self._recording.record(
                    episode_id,
                    score=entry.score,
                    correction=entry.correction,
                    comment=comment,
                    source=entry.source,
                    self_rated=entry.self_rated,
                    chosen=entry.chosen,
                    curate=False,
                )
        return episode_id


def _rows(text: str, name: str) -> Iterator[tuple[str, dict[str, Any]]]:
    for row in parse_records(text, name, pairs.COLUMNS):
        record, task, output = Record(row.row), row.fields["input"], row.fields["output"]
        try:
            one = Grading().graded(pairs.pair_of(record, task, output, row.columns["output"]))
        except InputError as error:
            raise InputError(f"{row.place}: {error} Nothing was imported.") from None
        said = {"score": one.score, "correction": one.correction}
        feedback = [said | {"comments": one.comment and [one.comment], "source": one.source}]
        labels = {"timestamp": record.get("timestamp"), "kind": one.kind, "scope": one.scope}
        exchange = {"user_input": pairs.task_of(record, task), "bot_response": output}
        yield row.place, exchange | labels | {"feedback": feedback}


def _feedback(entries: Any) -> list[Feedback]:
    problem = "A memory's 'feedback' must be a list of objects, as in a download."
    if not isinstance(entries, list) or len(entries) > _MOST_ENTRIES:
        raise InputError(problem)
    found = []
    for entry in entries:
        comments = entry.get("comments") or [] if isinstance(entry, dict) else None
        if not isinstance(comments, list) or len(comments) > _MOST_ENTRIES:
            raise InputError(problem)
        score, correction = entry.get("score"), entry.get("correction")
        found.append(
            Feedback(
                inputs.one_of(entry.get("source", "person"), SOURCES, "source"),
                None if score is None else inputs.share(score, "score"),
                None if correction is None else inputs.value(correction, "correction"),
                tuple(inputs.text(comment, "comment") for comment in comments),
                self_rated=entry.get("self_rated") is True,
                chosen=entry.get("chosen") is True,
            )
        )
    return found


def _memory(row: EpisodeRow) -> Memory:
    metrics = row.details.get("metrics") or {}
    return Memory(row.task, row.output or "", moment(row.created_at), metrics, row.kind, row.scope)


def _key(memory: Memory) -> str:
    return digest(memory.user_input, memory.bot_response, memory.kind, memory.scope)


def _timestamp(value: Any) -> datetime | None:
    if value is None or value == "":
        return None
    if (seconds := seconds_of(value)) is not None:
        return moment(seconds)
    raise InputError(f"{clip(repr(value), 40)} is no timestamp. Write 2027-01-31T14:00:00Z.")
