"""Alembic runs this file, inside the transaction that `bring_up_to_date` holds."""

from alembic import context

from afterwit.store.migrations import VERSION_TABLE, is_ours
from afterwit.store.tables import schema

context.configure(
    connection=context.config.attributes["connection"],
    target_metadata=schema(),
    version_table=VERSION_TABLE,
    include_name=is_ours,
    render_as_batch=True,
)
context.run_migrations()
