"""A statement's later runs take another path than its first, and must do the same."""

import gc
import weakref
from contextlib import closing

import pytest
from sqlalchemy import Boolean, Column, LargeBinary, MetaData, Table, Text, bindparam, exc, select

from afterwit.store.among import among
from afterwit.store.database import Database
from afterwit.store.engines import MEMORY
from afterwit.store.tables.base import Json

things = Table(
    "things",
    MetaData(),
    Column("id", Text, primary_key=True),
    Column("data", Json),
    Column("flag", Boolean),
    Column("blob", LargeBinary),
)
ROWS = [
    {"id": "a", "data": {"名": [1, None]}, "flag": True, "blob": b"\0\xff"},
    {"id": "b", "data": None, "flag": False, "blob": None},
    {"id": "c'; --", "data": "text", "flag": None, "blob": b""},
]


@pytest.fixture
def db():
    with closing(Database(MEMORY)) as db:
        with db.write() as connection:
            things.create(connection)
        insert = things.insert()
        for row in ROWS:
            db.execute(insert, row)
        yield db


def test_values_come_back_with_their_types(db):
    by_id = things.select().where(things.c.id == bindparam("wanted"))
    for row in ROWS * 2:
        assert repr(db.first(by_id, {"wanted": row["id"]})._asdict()) == repr(row)
    assert db.first(by_id, {"wanted": "none"}) is None


@pytest.mark.parametrize("is_in", [among, lambda column, ids: column.in_(ids)])
def test_lists_of_any_length_beside_constants(db, is_in):
    some = select(things.c.id).where(
        is_in(things.c.id, bindparam("ids")), ~is_in(things.c.id, ["b", "z"])
    )
    repeated = (["a"] * size for size in range(1, 150))
    for ids in [["a"], ["b"], [], ["a", "b"], ["z"] * 9, ["z", "a", "y"], *repeated]:
        assert [row.id for row in db.rows(some, {"ids": ids})] == ["a"] * ("a" in ids)


def test_an_update_sets_only_the_columns_that_it_is_given(db):
    update = things.update().where(things.c.id == bindparam("wanted"))
    assert db.execute(update, {"wanted": "none", "flag": False}) == 0
    assert db.execute(update, {"wanted": "a", "data": [2]}) == 1
    assert db.execute(update, [{"wanted": one, "flag": True} for one in "ab"]) == 2
    found = db.rows(select(things.c.data, things.c.flag).order_by(things.c.id))
    assert found == [([2], True), (None, True), ("text", None)]


def test_errors_are_the_same_and_quote_no_value(db):
    insert = things.insert()
    for _ in range(3):
        with pytest.raises(exc.IntegrityError) as raised:
            db.execute(insert, {"id": "a", "data": "private"})
        assert "private" not in str(raised.value)


def test_a_statement_is_not_kept_alive(db):
    statement = things.select().where(things.c.id == bindparam("wanted"))
    db.rows(statement, {"wanted": "a"})
    db.rows(statement, {"wanted": "a"})
    db.engine.get_execution_options()["compiled_cache"].clear()
    statement = weakref.ref(statement)
    gc.collect()
    assert statement() is None
