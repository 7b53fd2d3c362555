"""The tables that the store itself owns."""

from sqlalchemy import (
    BigInteger,
    Boolean,
    Column,
    Double,
    Index,
    Integer,
    LargeBinary,
    Table,
    Text,
    text,
)

from afterwit.store.tables.base import Json, metadata, partial_index, space_table

spaces = Table(
    "spaces",
    metadata,
    Column("space", Text, primary_key=True),
    # A new epoch tells every process to drop what it holds of this space's index.
    Column("epoch", Text, nullable=False),
    Column("sequence", BigInteger, nullable=False),
    Column("embedder", Text),
    # The version of the rules by which its entries' keywords were made.
    Column("keywords", Integer),
    info={"exported": False},
)

index_entries = Table(
    "index_entries",
    metadata,
    Column("space", Text, primary_key=True),
    Column("collection", Text, primary_key=True),
    Column("item", Text, primary_key=True),
    Column("part", Text, primary_key=True),
    Column("sequence", BigInteger, nullable=False),
    # A removed entry stays, emptied, so that other processes learn of its removal.
    Column("removed", Boolean, nullable=False),
    Column("kind", Text),
    Column("scope", Text),
    Column("section", Text),
    Column("episode_id", Text),
    Column("terms", Text, nullable=False),
    Column("vector", LargeBinary),
    Column("text", Text, nullable=False),
    Index("ix_index_entries_sequence", "space", "collection", "sequence"),
    partial_index("ix_index_entries_unembedded", "space", "removed", where=text("vector IS NULL")),
)

jobs = space_table(
    "jobs",
    Column("name", Text, nullable=False),
    Column("payload", Json, nullable=False),
    Column("scope", Text),
    Column("needs", Text, nullable=False),
    Column("scheduled", Boolean, nullable=False),
    Column("run_at", Double, nullable=False),
    # Counts the requests for this job, so that one made while it runs is not lost.
    Column("requests", BigInteger, nullable=False),
    Column("failures", Integer, nullable=False),
    Column("cause", Text),
    Column("holder", Text),
    Column("lease_until", Double, nullable=False),
)
