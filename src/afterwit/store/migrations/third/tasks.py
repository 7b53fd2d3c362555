"""The first release's episodes get the checksum by which those of one task are found."""

from typing import Any
from zlib import crc32

import sqlalchemy as sa

from afterwit.store.migrations.third import table

_AT_ONCE = 500


def upgrade(op: Any) -> None:
    """Their schema stays."""


def repair(connection: sa.Connection) -> None:
    episodes = table("episodes", "id", "task", "task_checksum")
    key = episodes.c.space, episodes.c.id
    older = sa.select(*key, episodes.c.task).where(episodes.c.task_checksum.is_(None))
    page, after = older.order_by(*key).limit(_AT_ONCE), ("", "")
    update = episodes.update().where(*(one == sa.bindparam(f"_{one.name}") for one in key))
    while rows := connection.execute(page.where(sa.tuple_(*key) > after)).all():
        after = rows[-1].space, rows[-1].id
        connection.execute(
            update,
            [
                {"_space": space, "_id": item, "task_checksum": _checksum(task)}
                for space, item, task in rows
            ],
        )


def _checksum(task: str) -> int:
    return crc32(task.encode(errors="replace")) & 0xFFF
