"""The tables of the action loop."""

from typing import Any

from sqlalchemy import BigInteger, Column, Double, Index, Table, Text

from afterwit.store.tables.base import Json, metadata, space_table


def _tally_table(name: str, *keys: Column[Any]) -> Table:
    return Table(
        name,
        metadata,
        Column("space", Text, primary_key=True),
        Column("action", Text, primary_key=True),
        *keys,
        Column("scored", BigInteger, nullable=False),
        Column("successes", BigInteger, nullable=False),
        Column("reward", Double, nullable=False),
        Column("last_at", Double, nullable=False),
    )


action_steps = space_table(
    "action_steps",
    Column("number", BigInteger, nullable=False),
    Column("action", Text, nullable=False),
    Column("state", Json),
    Column("outcome", Json),
    # Null where the scorer failed.
    Column("reward", Double),
    Column("insight", Text),
    Column("error", Text),
    Column("episode_id", Text),
    Index("ix_action_steps_number", "space", "number"),
)

action_totals = _tally_table("action_totals")

# Steps that have left the history, so that a period can reach further back than it.
action_minutes = _tally_table("action_minutes", Column("minute", BigInteger, primary_key=True))

action_beliefs = Table(
    "action_beliefs",
    metadata,
    Column("space", Text, primary_key=True),
    Column("cue", Text, primary_key=True),
    Column("arms", Json, nullable=False),
    Column("trust", Double, nullable=False),
    Column("visits", BigInteger, nullable=False),
    # The number of the step at which it is dropped, unless its cue is seen again.
    Column("expires", BigInteger, nullable=False),
    Index("ix_action_beliefs_expires", "space", "expires"),
)

action_states = Table(
    "action_states",
    metadata,
    Column("space", Text, primary_key=True),
    Column("kind", Text, primary_key=True),
    Column("state", Json),
)
