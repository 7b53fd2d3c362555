"""What every release stored still opens, whole."""

import sqlite3
from contextlib import closing

import pytest
from alembic import command
from alembic.autogenerate import compare_metadata
from alembic.runtime.migration import MigrationContext
from sqlalchemy import text

from afterwit.store.database import Database
from afterwit.store.migrations import REVISION, alembic_config, bring_up_to_date, is_ours
from afterwit.store.tables import schema
from tests.support.releases import EXPORTS, STORES, assert_it_all_works, unpacked
from tests.support.web import PASSWORD, Web


def row_counts(file):
    with closing(sqlite3.connect(file)) as db:
        names = [
            name for (name,) in db.execute("SELECT name FROM sqlite_schema WHERE type='table'")
        ]
        return {name: db.execute(f"SELECT count(*) FROM {name}").fetchone()[0] for name in names}


def test_this_revision_has_its_fixtures():
    assert REVISION in STORES[-1].name and REVISION in EXPORTS[-1].name


@pytest.mark.parametrize("fixture", STORES, ids=lambda file: file.name)
def test_a_store_opens(fixture, open_learner, tmp_path):
    before = row_counts(file := unpacked(fixture, tmp_path))
    learner = open_learner(file)
    assert all(before.values()) and before.items() <= row_counts(file).items()
    assert_it_all_works(learner)
    with closing(Web(file)) as web:
        client = web.client(None)
        client.post("/api/session", json={"name": "owner", "password": PASSWORD}).raise_for_status()
        assert "be brief" in client.get("/api/chat/conversations").text


@pytest.mark.parametrize("fixture", EXPORTS, ids=lambda file: file.name)
def test_an_export_imports(fixture, learner, tmp_path):
    learner.import_from(unpacked(fixture, tmp_path))
    assert_it_all_works(learner)


def test_the_migrations_build_todays_schema(blank_store, open_learner):
    with closing(Database(blank_store)) as db, db.write() as connection:
        command.upgrade(alembic_config(connection), "head")
        context = MigrationContext.configure(connection, opts={"include_name": is_ours})
        assert compare_metadata(context, schema()) == []
    learner = open_learner(blank_store)
    learner.add_fact("It works")
    assert learner.facts("works")


@pytest.mark.postgres
def test_a_new_postgres_store_has_the_indexes_of_an_upgraded_one(postgres_server):
    def indexes(build):
        with postgres_server.database() as url, closing(Database(url)) as db:
            build(db)
            return dict(db.rows(text("SELECT indexname, indexdef FROM pg_indexes")))

    def upgrade(db):
        with db.write() as connection:
            command.upgrade(alembic_config(connection), "head")

    new, upgraded = indexes(bring_up_to_date), indexes(upgrade)
    ours = [name for name in upgraded if name.startswith("ix_")]
    assert "WHERE" in new["ix_index_entries_unembedded"]
    assert [new[name] for name in ours] == [upgraded[name] for name in ours]
