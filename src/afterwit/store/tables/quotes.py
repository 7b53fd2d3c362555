"""The table of `learning.episodes.quotes`."""

from sqlalchemy import Column, LargeBinary, Text

from afterwit.store.tables.base import space_table

quote_lists = space_table(
    "quote_lists",
    Column("first_id", Text, nullable=False),
    Column("last_id", Text, nullable=False),
    # The CRC-32 of each id that the episodes from the first to the last recalled, little-endian.
    Column("checksums", LargeBinary, nullable=False),
)
