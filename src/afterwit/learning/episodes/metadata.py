"""The caller's own labels on an episode, such as a trace id. They never reach a prompt."""

import json
import math
from collections.abc import Mapping, Sequence
from uuid import UUID

from sqlalchemy import select

from afterwit import inputs
from afterwit.errors import InputError
from afterwit.learning.service import Service, owned_rows
from afterwit.store.rows import Condition
from afterwit.store.tables.episode_metadata import episode_metadata as table
from afterwit.store.tables.learning import episodes
from afterwit.text.redaction import UNSTORABLE, redact_data
from afterwit.text.tokens import clip

Label = str | int | float | bool
Metadata = Mapping[str, Label | UUID | None]
"""As a caller gives it. A UUID is kept as its text, and a None is left out."""

MAX_KEYS = 32
MAX_KEY_CHARACTERS = 64


def storable(metadata: Metadata | None) -> dict[str, Label]:
    """Checked, and without its secrets."""
    return {} if metadata is None else dict(redact_data(_checked(metadata)))


def having(space: str, wanted: Metadata | None) -> list[Condition]:
    """Conditions on episodes, one for each pair. Values compare as text, so "7" finds 7."""
    pairs = {} if wanted is None else _checked(wanted)
    if wanted and len(pairs) < len(wanted):
        raise InputError("Metadata to search by needs a value for each key, not None.")
    return [
        episodes.c.id.in_(
            select(table.c.episode_id).where(
                table.c.space == space, table.c.key == key, table.c.text == _text(value)
            )
        )
        for key, value in pairs.items()
    ]


class EpisodeMetadata(Service):
    _rows = owned_rows(table)

    def of(self, episode_ids: Sequence[str]) -> dict[str, dict[str, Label]]:
        """By episode, for those that have any."""
        found: dict[str, dict[str, Label]] = {}
        for row in self._rows.having(episode_id=episode_ids):
            found.setdefault(row.episode_id, {})[row.key] = json.loads(row.value)
        return found

    def add(self, episode_id: str, metadata: Mapping[str, Label]) -> None:
        """Sets these keys, which `storable` has checked, and leaves the episode's others."""
        self._rows.upsert(
            {"episode_id": episode_id, "key": key, "text": _text(value), "value": json.dumps(value)}
            for key, value in metadata.items()
        )

    def merge(self, episode_id: str, metadata: Mapping[str, Label]) -> dict[str, Label]:
        """The same for an episode that may have some already. Returns all that it then has."""
        merged = _checked(self.of([episode_id]).get(episode_id, {}) | dict(metadata))
        self.add(episode_id, metadata)
        return merged


def _checked(metadata: object) -> dict[str, Label]:
    if not isinstance(metadata, Mapping):
        raise InputError(f"Metadata must be a dict, not {type(metadata).__name__}.")
    if len(metadata) > MAX_KEYS:
        raise InputError(f"Metadata has {len(metadata):,} keys; the limit is {MAX_KEYS}.")
    return {_key(key): _value(key, value) for key, value in metadata.items() if value is not None}


def _key(key: object) -> str:
    if len(name := inputs.name(key, "key of metadata")) > MAX_KEY_CHARACTERS:
        raise InputError(f"A key of metadata has {MAX_KEY_CHARACTERS} characters at most.")
    return name


def _value(key: str, given: object) -> Label:
    value = str(given) if isinstance(given, UUID) else given
    limit = inputs.MAX_NAME_CHARACTERS
    if isinstance(value, str) and len(value) <= limit and not UNSTORABLE.search(value):
        return value
    if isinstance(value, int) and abs(value) < 10**limit:
        return value
    if isinstance(value, float) and math.isfinite(value):
        return value
    raise InputError(
        f"The metadata {clip(key, 40)!r} must be a number, a bool, or plain text of {limit} "
        "characters or less."
    )


def _text(value: Label) -> str:
    return value if isinstance(value, str) else json.dumps(value)
