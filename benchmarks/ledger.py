"""What the soak and the failover test share: an account, kept by the database, of what happened.

Each task gets one correction, so the curator must deal with each episode exactly once.
"""

import json
import random
import sys
from collections import Counter

from sqlalchemy import func, select, text

from afterwit.store.tables.learning import episodes, examples
from afterwit.store.tables.shared import index_entries, jobs

SETTINGS = {"curation_budget": 1_000_000, "curation_batch": 16, "reflect_at": "off"}
KINDS = 6

_WATCH = (
    "CREATE TRIGGER note_curated AFTER UPDATE OF uncurated ON episodes "
    "FOR EACH ROW WHEN (NEW.uncurated IS NULL) "
)
_NOTE = "INSERT INTO curated VALUES (NEW.id);"


def watch(db):
    """A trigger notes each time that a curation job commits its result for an episode."""
    statements = [f"{_WATCH} BEGIN {_NOTE} END"]
    if db.is_postgres:
        statements = [
            "CREATE FUNCTION note_curated() RETURNS trigger LANGUAGE plpgsql "
            f"AS $$ BEGIN {_NOTE} RETURN NULL; END $$",
            f"{_WATCH} EXECUTE FUNCTION note_curated()",
        ]
    for statement in ["CREATE TABLE curated (episode text)", *statements]:
        db.execute(text(statement))


def new_case(chance):
    """A task, its kind and its correction."""
    words = " ".join(f"word{chance.randrange(300)}" for _ in range(6))
    mark = f"{chance.getrandbits(48):x}"
    return f"{words} case{mark}", f"kind{chance.randrange(KINDS)}", f"answer{mark}"


def advice():
    """A reply that suits whatever the curator asks."""
    lesson = " ".join(f"topic{random.getrandbits(32):x}" for _ in range(4))
    return json.dumps({"operations": [{"text": lesson}], "contradicted": []})


def curated(db):
    return Counter(row.episode for row in db.rows(text("SELECT episode FROM curated")))


def waiting_jobs(db):
    return db.scalar(select(func.count()).select_from(jobs))


def audit(db, acknowledged):
    """`acknowledged` maps episodes to corrections. Every count after the second must be 0."""
    stored = dict(db.rows(select(*episodes.c["id", "correction"])))
    corrected = {episode for episode, correction in stored.items() if correction}
    learned = dict(db.rows(select(*examples.c["episode_id", "id"])))
    searchable = select(index_entries.c.item).where(~index_entries.c.removed)
    indexed = {row.item for row in db.rows(searchable)}
    times = curated(db)
    for job in db.rows(jobs.select()):
        print(f"Left: {job}", file=sys.stderr)
    counts = {
        "feedback acknowledged": len(acknowledged),
        "feedback stored": len(corrected),
    }
    faults = {
        "acknowledged, but lost": sum(stored.get(id) != said for id, said in acknowledged.items()),
        "stored without a searchable example": sum(
            learned.get(episode) not in indexed for episode in corrected
        ),
        "episodes never curated": len(corrected - times.keys()),
        "episodes curated twice": sum(count > 1 for count in times.values()),
        "jobs left": waiting_jobs(db),
    }
    return counts | faults, bool(acknowledged) and not any(faults.values())
