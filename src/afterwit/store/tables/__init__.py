"""Every table, in a module for each owner. Only its owner queries a table.

Export, deletion and copying walk the schema, by these conventions:
- A table with a `space` column belongs to that space, and is exported and deleted with it.
  `info={"exported": False}` keeps a table out of an export (sessions, secrets).
- Rows with a `scope` or an `episode_id` column are erased when that scope or episode is forgotten.
"""

import importlib
import pkgutil

from sqlalchemy import MetaData

from afterwit.store.tables.base import metadata


def schema() -> MetaData:
    """The metadata with every module of this package loaded."""
    for module in pkgutil.iter_modules(__path__):
        importlib.import_module(f"{__name__}.{module.name}")
    return metadata
