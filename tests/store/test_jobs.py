import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from afterwit.store.jobs import MAX_FAILURES, Jobs, LeaseLostError, lease_next
from afterwit.store.tables.shared import jobs as table
from afterwit.store.tables.shared import spaces

HOLD_A_JOB = """
import sys, time
from afterwit.store.database import Database
from afterwit.store.jobs import lease_next
print(lease_next(Database(sys.argv[1]), names=["work"], needs=["nothing"], space=None).name)
sys.stdout.flush()
time.sleep(60)
"""


@pytest.fixture
def jobs(db):
    return Jobs(db, "a", lambda: None)


def take(db, **options):
    return lease_next(db, **{"names": ["work"], "needs": ["nothing"], "space": None} | options)


def finish(db, lease, result=None):
    with lease.finishing():
        if result:
            db.execute(spaces.insert(), {"space": result, "epoch": "", "sequence": 0})


def results(db):
    return sorted(row.space for row in db.rows(spaces.select()))


def expire(db):
    db.execute(table.update().values(lease_until=time.time() - 1))


def test_a_request_shares_the_fate_of_its_transaction(db):
    woken = []
    jobs = Jobs(db, "a", lambda: woken.append(True))
    with pytest.raises(KeyError), db.write():
        jobs.add("work")
        raise KeyError
    assert (jobs.list(), woken) == ([], [])
    jobs.add("work")
    assert (len(jobs.list()), woken) == (1, [True])


def test_like_requests_are_one_job_that_runs_again_if_asked_for_meanwhile(db, jobs):
    jobs.add("work", {"n": 1})
    jobs.add("work", {"n": 2})
    first = take(db)
    jobs.add("work", {"n": 3})
    assert take(db) is None
    finish(db, first)
    finish(db, second := take(db))
    assert (first.payload, second.payload, jobs.list()) == ({"n": 2}, {"n": 3}, [])


def test_a_worker_takes_only_what_it_can_serve_and_what_is_due(db, jobs):
    jobs.add("work", key="chat", needs="chat")
    jobs.add("other")
    jobs.schedule("work", time.time() + 100)
    jobs.add("work", {"delayed": True}, key="later", delay=100)
    assert take(db) is None
    assert take(db, needs=["chat"], space="b") is None
    assert take(db, at_once=True).payload == {"delayed": True}
    assert take(db, at_once=True) is None


def test_an_earlier_schedule_stands(db, jobs):
    for at in (time.time() + 100, time.time() - 1, time.time() + 200):
        jobs.schedule("work", at)
    assert take(db) is not None


def test_skipping_a_job_does_not_skip_its_like_in_another_space(db, jobs):
    jobs.add("work")
    Jobs(db, "b", lambda: None).add("work")
    (first := take(db)).wait(0)
    db.execute(table.update().where(table.c.space == "a").values(run_at=0))
    assert take(db, skip=[first.id]).space == "b"


def test_of_two_holders_only_the_later_commits(db, jobs):
    jobs.add("work")
    stalled = take(db)
    expire(db)
    later = take(db)
    with pytest.raises(LeaseLostError):
        finish(db, stalled, "stalled")
    stalled.fail("too late to count")
    assert jobs.list()[0].status == "running"
    finish(db, later, "later")
    assert (results(db), jobs.list()) == (["later"], [])


def test_many_workers_apply_each_job_once(db, jobs):
    def work(_):
        while lease := take(db):
            finish(db, lease, lease.payload["name"])

    wanted = sorted(map(str, range(40)))
    for name in wanted:
        jobs.add("work", {"name": name}, key=name)
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(work, range(4)))
    assert (results(db), jobs.list()) == (wanted, [])


def test_a_killed_workers_job_is_taken_at_once(db, jobs, store, spawn):
    jobs.add("work")
    holder = spawn("-c", HOLD_A_JOB, store)
    assert holder.stdout.readline() == "work\n"
    assert take(db) is None
    holder.kill()
    holder.wait()
    assert jobs.list()[0].status == "waiting"
    assert take(db) is not None


def test_a_job_that_keeps_ending_its_worker_is_given_up(db, jobs):
    jobs.add("work")
    for _ in range(MAX_FAILURES + 1):
        assert take(db) is not None
        expire(db)
    assert take(db) is None
    assert [(job.status, job.cause) for job in jobs.list()] == [
        ("failed", "Its worker ended while it ran.")
    ]


def test_failures_back_off_and_end_in_view_but_waiting_is_no_failure(db, jobs):
    jobs.add("work")
    take(db).wait(100, "The model is down.")
    for _ in range(MAX_FAILURES):
        assert take(db) is None
        lease = take(db, at_once=True)
        lease.fail("Refused: password=hunter2")
    [job] = jobs.list()
    assert (job.status, job.cause) == ("failed", "Refused: password=[REDACTED]")
    assert take(db, at_once=True) is None
    jobs.add("work")
    take(db, at_once=True).fail("Again.")
    assert take(db, at_once=True) is None
    jobs.retry(job.id)
    take(db).fail("Once more.")
    assert take(db, at_once=True)
