"""The proxy's table, queried by `learning.relaying`."""

from sqlalchemy import Column, ForeignKeyConstraint, Index, Table, Text

from afterwit.store.tables.base import metadata

# Leads from a completion's id, or from the tool calls that it made, to its episode. Keys are
# digests, and a row goes with its episode.
completion_keys = Table(
    "completion_keys",
    metadata,
    Column("space", Text, primary_key=True),
    Column("key", Text, primary_key=True),
    Column("episode_id", Text, nullable=False),
    ForeignKeyConstraint(
        ["space", "episode_id"], ["episodes.space", "episodes.id"], ondelete="CASCADE"
    ),
    Index("ix_completion_keys_episode", "space", "episode_id"),
    info={"exported": False},
)
