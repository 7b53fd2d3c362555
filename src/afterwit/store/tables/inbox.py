"""The error inbox's tables."""

from sqlalchemy import Boolean, Column, Index, Text

from afterwit.store.tables.base import space_table

# A row lets jobs write to that folder, so it is made only on this machine, and never imported.
inbox_workspaces = space_table(
    "inbox_workspaces",
    Column("path", Text, nullable=False),
    Column("token", Text, nullable=False),
    info={"exported": False},
)

# The entries that were learned, or became a rule.
inbox_entries = space_table(
    "inbox_entries",
    Column("scope", Text, nullable=False),
    Column("error_id", Text, nullable=False),
    Column("fingerprint", Text, nullable=False),
    Column("pattern", Text, nullable=False),
    Column("summary", Text, nullable=False),
    Column("learned", Boolean, nullable=False),
    Column("lesson_id", Text),
    Index("ix_inbox_entries_scope", "space", "scope"),
)
