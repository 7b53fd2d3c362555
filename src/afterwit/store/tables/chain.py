"""The table of `learning.episodes.chain`."""

from sqlalchemy import Column, Index, Table, Text, text

from afterwit.store.tables.base import Json, metadata, partial_index

_HAS_PREVIOUS = text("previous_id IS NOT NULL")

links = Table(
    "links",
    metadata,
    Column("space", Text, primary_key=True),
    Column("episode_id", Text, primary_key=True),
    Column("scope", Text),
    Column("previous_id", Text),
    # Digests: of the task and its answer, of all that was said before, and of the exact history.
    Column("exchange", Text),
    Column("past", Text),
    Column("seal", Text),
    Column("parts", Json),
    Index("ix_links_exchange", "space", "exchange"),
    partial_index(
        "ix_links_with_parts", "space", "scope", "episode_id", where=text("parts IS NOT NULL")
    ),
    partial_index("ix_links_previous", "space", "previous_id", where=_HAS_PREVIOUS),
)
