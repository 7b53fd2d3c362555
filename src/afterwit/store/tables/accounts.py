"""Who may use the server. These rows name a space as `space_name`, since they are not its data:
erasing or exporting a space must neither delete an account nor give away a password."""

from sqlalchemy import BigInteger, Column, Double, ForeignKey, Index, Integer, Table, Text

from afterwit.store.tables.base import metadata

accounts = Table(
    "accounts",
    metadata,
    Column("id", Text, primary_key=True),
    Column("created_at", Double, nullable=False),
    Column("name", Text, nullable=False),
    Column("folded_name", Text, nullable=False, unique=True),
    Column("role", Text, nullable=False),
    Column("space_name", Text, nullable=False, unique=True),
    Column("password_hash", Text),
    Column("daily_tokens", BigInteger),
)

# Browser sessions and one-time links.
passes = Table(
    "passes",
    metadata,
    Column("digest", Text, primary_key=True),
    Column("purpose", Text, nullable=False),
    Column("account_id", Text, ForeignKey("accounts.id", ondelete="CASCADE")),
    Column("expires_at", Double, nullable=False),
    Index("ix_passes_account", "account_id"),
)

api_tokens = Table(
    "api_tokens",
    metadata,
    Column("id", Text, primary_key=True),
    Column("created_at", Double, nullable=False),
    Column("digest", Text, nullable=False, unique=True),
    Column("name", Text, nullable=False),
    Column("space_name", Text, nullable=False),
    Column("used_at", Double),
)

rate_counts = Table(
    "rate_counts",
    metadata,
    Column("key", Text, primary_key=True),
    Column("until", Double, nullable=False),
    Column("attempts", Integer, nullable=False),
)

server_secrets = Table(
    "server_secrets",
    metadata,
    Column("name", Text, primary_key=True),
    Column("value", Text, nullable=False),
)
