"""The stores and exports that each release wrote, and what must hold once one is opened."""

import gzip

from afterwit.actions import FeedbackModule
from afterwit.learning.learner import space_of
from afterwit.store.migrations import repair_imported
from afterwit.tutor import Library
from tests.support.full_store import FIXTURES

STORES = sorted(FIXTURES.glob("store-*.db.gz"))
EXPORTS = sorted(FIXTURES.glob("space-*.jsonl.gz"))


def unpacked(fixture, folder):
    (file := folder / fixture.stem).write_bytes(gzip.decompress(fixture.read_bytes()))
    return file


def assert_it_all_works(learner):
    stored = space_of(learner).episode_store
    graded = [row for row in stored.newest(limit=None) if row.score is not None]
    assert graded and all(o in stored.graded_with_task(o.task, o.kind, o.scope) for o in graded)
    episode = learner.recall("Where is parcel 9? Is the depot in Leeds?", kind="triage")
    assert episode.messages[0]["content"].startswith("Route the ticket.")
    assert (episode.best_guess, episode.warnings) == ("post", [])
    assert "queue name only" in episode.context and "Leeds" in episode.facts[0].text
    assert learner.recall("Ship it", scope="acme").comments == ["Acme ships by air."]
    (retired,) = learner.lessons(status="retired")
    assert (retired.text, retired.evidence.applied + retired.evidence.withheld) == (
        "先确认汇率。",
        4,
    )
    learner.undo(next(one for one in learner.changes() if one.action == "retire lesson"))
    assert learner.lesson(retired).status == "trial"
    assert FeedbackModule(learner).get_action_performance_metrics("fetch")["count"] == 4
    (book,) = Library(learner).books()
    assert "moraine" in Library(learner).search(book.id, "glacier rubble")[0].text


def migrated(space):
    """For rows that a test has written as the first release would."""
    with space.db.write() as connection:
        repair_imported(connection, "0001")
