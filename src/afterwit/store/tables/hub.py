"""The table of Hugging Face dataset storage."""

from sqlalchemy import Column, Table, Text

from afterwit.store.tables.base import metadata

# The last version of the repo's file that this store holds all of. It is true of this store
# alone, so it never goes into a copy or a backup.
hub_versions = Table(
    "hub_versions",
    metadata,
    Column("repo", Text, primary_key=True),
    Column("commit_id", Text, nullable=False),
    Column("digest", Text, nullable=False),
)
