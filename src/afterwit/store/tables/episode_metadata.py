"""The table of `learning.episodes.metadata`."""

from sqlalchemy import Column, ForeignKeyConstraint, Index, Table, Text

from afterwit.store.tables.base import metadata

episode_metadata = Table(
    "episode_metadata",
    metadata,
    Column("space", Text, primary_key=True),
    Column("episode_id", Text, primary_key=True),
    Column("key", Text, primary_key=True),
    # What a search compares; `value` is JSON, and keeps the type.
    Column("text", Text, nullable=False),
    Column("value", Text, nullable=False),
    ForeignKeyConstraint(
        ["space", "episode_id"], ["episodes.space", "episodes.id"], ondelete="CASCADE"
    ),
    Index("ix_episode_metadata_pair", "space", "key", "text", "episode_id"),
)
