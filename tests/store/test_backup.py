import sqlite3
import stat
from contextlib import closing
from pathlib import Path

import pytest

from afterwit.store import copying
from afterwit.store.copying import copied_tables, copy_store
from afterwit.store.database import Database
from afterwit.store.migrations import VERSION_TABLE
from tests.support.rows import a_row


def fill(db, words="naïve 汇率"):
    with db.write():
        for table in copied_tables():
            db.execute(table.insert(), a_row(table, words))


def contents(store):
    with closing(Database(str(store))) as db:
        return {
            table.name: [row._asdict() | {"epoch": None} for row in db.rows(table.select())]
            for table in copied_tables()
        }


def texts(learner):
    return [lesson.text for lesson in learner.lessons()]


def test_every_table_is_copied_there_and_back(db, store, afterwit):
    fill(db)
    assert afterwit("store", "copy", "one.db", "--store", store).returncode == 0
    assert contents("one.db") == contents(store)
    with db.write():
        for table in reversed(copied_tables()):
            db.execute(table.delete())
    result = afterwit("store", "copy", store, "--store", "one.db")
    assert f"Copied {len(copied_tables())} rows" in result.stderr
    assert contents(store) == contents("one.db")


def test_a_copy_is_searched_and_written_like_the_original(store, open_learner, afterwit):
    original = open_learner("original.db")
    original.record(original.recall("The ATM kept my card"), "fee", correction="swallowed")
    assert afterwit("store", "copy", store, "--store", "original.db").returncode == 0
    copy = open_learner(store)
    copy.record(copy.recall("Where is my refund"), "fee", correction="refund")
    assert [one.output for one in copy.recall("my card was kept").examples] == [
        "swallowed",
        "refund",
    ]


def test_a_store_with_data_is_not_copied_over(db, store, afterwit, open_learner):
    fill(db)
    before = contents(store)
    open_learner("other.db").teach("Be brief.")
    for source in ("other.db", store):
        assert "holds data already" in afterwit("store", "copy", store, "--store", source).stderr
    assert contents(store) == before


def test_a_copy_that_breaks_off_leaves_the_target_as_it_was(db, store, open_learner, monkeypatch):
    fill(db)
    before = contents(store)
    open_learner("other.db").teach("Be brief.")
    monkeypatch.setattr(copying, "new_id", lambda: 1 / 0)
    with closing(Database("other.db")) as source, pytest.raises(ZeroDivisionError):
        copy_store(source, db, replace=True)
    assert contents(store) == before


def test_a_backup_is_one_private_file_that_restores_every_table(db, store, afterwit):
    fill(db)
    before = contents(store)
    assert afterwit("store", "backup", "backup.db", "--store", store).returncode == 0
    assert [file.name for file in Path().glob("*backup*")] == ["backup.db"]
    assert stat.S_IMODE(Path("backup.db").stat().st_mode) == 0o600
    written = Path("backup.db").read_bytes()
    fill(db, "later")
    assert "--yes" in afterwit("store", "restore", "backup.db", "--store", store).stderr
    assert contents(store) != before
    assert afterwit("store", "restore", "backup.db", "--store", store, "--yes").returncode == 0
    assert afterwit("store", "restore", "backup.db", "--store", "new.db").returncode == 0
    assert contents(store) == contents("new.db") == before
    assert Path("backup.db").read_bytes() == written


def test_a_process_that_runs_on_sees_the_restored_store(learner, store, afterwit):
    learner.record(learner.recall("lost card"), "a", correction="before")
    afterwit("store", "backup", "backup.db", "--store", store)
    learner.record(learner.recall("lost card"), "a", correction="after")
    learner.record(learner.recall("stolen card"), "a", correction="after")
    assert len(learner.recall("card").examples) == 2
    afterwit("store", "restore", "backup.db", "--store", store, "--yes")
    learner.record(learner.recall("new card"), "a", correction="since")
    assert [one.output for one in learner.recall("new card").examples] == ["since", "before"]


@pytest.mark.parametrize("fault", ["missing", "empty", "text", "cut off", "newer"])
def test_a_bad_backup_changes_nothing(fault, open_learner, afterwit):
    learner = open_learner("store.db")
    afterwit("store", "backup", "backup.db", "--store", "store.db")
    learner.teach("Be brief.")
    with closing(sqlite3.connect("backup.db")) as plain, plain:
        plain.execute(f"UPDATE {VERSION_TABLE} SET version_num = '9999'")
    newer = Path("backup.db").read_bytes()
    files = {"empty": b"", "text": b"words " * 999, "cut off": newer[:-5000], "newer": newer}
    if fault in files:
        Path("bad.db").write_bytes(files[fault])
    result = afterwit("store", "restore", "bad.db", "--store", "store.db", "--yes")
    assert (result.returncode, len(result.stderr.splitlines())) == (1, 1)
    assert "bad.db" in result.stderr
    assert texts(learner) == ["Be brief."]


def test_a_damaged_store_is_set_aside_by_a_restore(open_learner, afterwit):
    open_learner("good.db").teach("Be brief.")
    afterwit("store", "backup", "backup.db", "--store", "good.db")
    Path("store.db").write_bytes(b"damage" * 999)
    assert afterwit("store", "restore", "backup.db", "--store", "store.db", "-y").returncode == 0
    assert [file.read_bytes() for file in Path().glob("store.db.damaged-*")] == [b"damage" * 999]
    assert texts(open_learner("store.db")) == ["Be brief."]


@pytest.mark.parametrize(
    ("file", "source", "complaint"),
    [
        ("backup.db", "mistyped.db", "There is no store"),
        ("store.db", "store.db", "in use"),
        (".", "store.db", "not a file"),
        ("nowhere/backup.db", "store.db", "Cannot write"),
    ],
)
def test_a_backup_that_cannot_be_made_says_why(file, source, complaint, open_learner, afterwit):
    learner = open_learner("store.db")
    learner.teach("Be brief.")
    assert complaint in afterwit("store", "backup", file, "--store", source).stderr
    assert {file.name for file in Path().glob("*.db")} == {"store.db"}
    assert texts(learner) == ["Be brief."]
