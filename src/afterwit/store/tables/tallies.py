"""The table of `learning.episodes.tallies`."""

from sqlalchemy import Column, Double, Table, Text

from afterwit.store.tables.base import Json, metadata

# Sums of the scores in `episodes`, made again from those wherever a row is missing.
tallies = Table(
    "tallies",
    metadata,
    Column("space", Text, primary_key=True),
    Column("kind", Text, primary_key=True),
    Column("last_id", Text, primary_key=True),
    Column("after_id", Text, nullable=False),
    Column("until", Double, nullable=False),
    Column("sums", Json, nullable=False),
    info={"exported": False},
)
