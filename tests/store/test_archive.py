import json
from contextlib import closing

import pytest
from hypothesis import given
from hypothesis import settings as hypothesis_settings
from hypothesis import strategies as st

from afterwit.errors import InputError
from afterwit.learning.learner import space_of
from afterwit.store import archive
from afterwit.store.database import Database
from afterwit.store.jobs import Jobs, lease_next
from afterwit.store.migrations import bring_up_to_date
from tests.support.rows import a_row


def fill(db, space, words="text"):
    with db.write():
        for table in archive.exported_tables().values():
            db.execute(table.insert(), a_row(table, words) | {"space": space})


def exported(db, space):
    with db.snapshot():
        return list(archive.export_lines(db, space, None))[1:]


def imported(db, space, lines):
    return archive.import_lines(db, space, lines, "file", keep_vectors=True)


def test_every_table_comes_back_once(db):
    fill(db, "a")
    lines = exported(db, "a")
    assert imported(db, "b", lines) == dict.fromkeys(archive.exported_tables(), 1)
    assert imported(db, "b", lines) == {}
    assert exported(db, "b") == lines


@hypothesis_settings(max_examples=15)
@given(st.text(st.characters(codec="utf-8", exclude_characters="\0")))
def test_any_text_comes_back(words):
    with closing(Database(":memory:")) as db:
        bring_up_to_date(db)
        fill(db, "a", words)
        lines = "".join(exported(db, "a")).splitlines(keepends=True)
        imported(db, "b", lines)
        assert exported(db, "b") == lines


def test_a_running_job_is_exported_as_waiting(db):
    Jobs(db, "a", lambda: None).add("work")
    lease_next(db, names=["work"], needs=["nothing"], space="a")
    imported(db, "b", exported(db, "a"))
    assert lease_next(db, names=["work"], needs=["nothing"], space="b")


@pytest.mark.parametrize(
    "values", [{"text": None}, {"text": 5}, {"text": "\ud800"}, {"uses": 10**30}]
)
def test_one_bad_row_imports_nothing(db, values):
    fill(db, "a")
    rows = [json.loads(line) for line in exported(db, "a")]
    next(row for row in rows if row.get("table") == "lessons")["row"].update(values)
    with pytest.raises(InputError, match="Nothing was imported"):
        imported(db, "b", map(json.dumps, rows))
    assert len(exported(db, "b")) == 1


def test_a_file_that_lacks_a_line_imports_nothing(db):
    fill(db, "a")
    lines = exported(db, "a")
    for broken in (lines[:-1], lines[1:], [*lines[:-1], "{"]):
        with pytest.raises(InputError, match="Nothing was imported"):
            imported(db, "b", broken)
    assert len(exported(db, "b")) == 1


def test_erasing_spares_other_spaces_and_scopes(db):
    fill(db, "a")
    fill(db, "b")
    whole = exported(db, "b")
    archive.erase_derived(db, "a", "scope", ["another"])
    assert exported(db, "a") == whole
    archive.erase_derived(db, "a", "scope", ["text"])
    assert 1 < len(exported(db, "a")) < len(whole)
    archive.erase_space(db, "a")
    assert (len(exported(db, "a")), exported(db, "b")) == (1, whole)


def test_erased_text_is_gone_from_the_files(open_learner, tmp_path):
    learner = open_learner()
    learner.teach("Mind the zebracrossing.")
    archive.erase_space(space_of(learner).db, "default")
    assert not any(b"zebracross" in file.read_bytes() for file in tmp_path.glob("store.db*"))
