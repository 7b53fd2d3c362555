from contextlib import closing

import pytest

from afterwit.store.database import Database
from afterwit.store.migrations import bring_up_to_date
from afterwit.store.rows import Rows
from afterwit.store.tables.chain import links

ODD = ['say "hi"', "a,b", "{x}", "back\\slash", "NULL", "名", "7", ""]


@pytest.fixture
def spaces(store):
    """Two spaces with the same rows."""
    with closing(Database(store)) as db:
        bring_up_to_date(db)
        both = [Rows(db, name, links, "link") for name in ("ours", "theirs")]
        for rows in both:
            rows.insert({"episode_id": one, "scope": "ann" if one else None} for one in ODD)
        yield both


def test_a_column_matches_a_value_a_list_or_no_value(spaces):
    ours, _ = spaces
    for _ in range(3):  # a statement's later runs take another path
        for one in ODD:
            assert ours.column("episode_id", episode_id=[one, "other"]) == [one]
            assert ours.one(episode_id=one).episode_id == one
        assert ours.column("episode_id", scope=None) == [""]
        assert ours.having(scope="ann", episode_id={""}) == []


def test_a_list_may_be_longer_than_a_statement_has_parameters(spaces):
    ours, _ = spaces
    assert ours.delete_having(episode_id=[f"e{n}" for n in range(70_000)] + ["7"]) == 1


def test_a_write_reaches_only_its_space_and_an_empty_list_nothing(spaces):
    ours, theirs = spaces
    assert ours.delete_having(episode_id=[]) == ours.update_having({"past": "p"}, scope=()) == 0
    assert ours.update_having({"scope": "bob"}, scope="ann") == len(ODD) - 1
    ours.insert_new([{"episode_id": "7", "scope": "cy", "space": "theirs"}])
    assert ours.one(episode_id="7").scope == "bob"
    assert ours.delete_having() == len(ODD)
    assert len(theirs.having(scope="ann")) == len(ODD) - 1


def test_taken_rows_are_returned_and_gone(spaces):
    ours, theirs = spaces
    assert ours.take(episode_id=[]) == []
    for one in ODD:
        assert [row.episode_id for row in ours.take(episode_id=[one, "other"])] == [one]
    assert ours.having() == []
    assert len(theirs.having()) == len(ODD)
