"""The job queue. Jobs survive a crash, are leased to one worker, and apply their result once."""

import os
import socket
import time
from collections import Counter
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import datetime
from functools import cache
from pathlib import Path
from typing import Any, Literal

from sqlalchemy import ColumnElement, Double, Executable, bindparam, case

from afterwit import forks
from afterwit.store.among import among
from afterwit.store.database import AnyRow, Database, insert_for
from afterwit.store.ids import digest, new_id
from afterwit.store.rows import Condition, Rows, matching, moment
from afterwit.store.tables.shared import jobs
from afterwit.text.redaction import redact
from afterwit.text.tokens import clip

Needs = Literal["nothing", "chat", "embedder"]

MAX_FAILURES = 5
LEASE_SECONDS = 20.0
UNLEASED = {"holder": None, "lease_until": 0}
_FIRST_BACK_OFF_SECONDS = 5.0
# No wait is longer, so a job that is due later was put off by a clock that ran ahead.
_LONGEST_WAIT_SECONDS = 3600.0
_CLOCK_SLACK_SECONDS = 120.0
_IDENTIFY_A_HOLD = ("space", "id", "lease_until")
"""With the holder, which may be null."""


class LeaseLostError(Exception):
    """The job was erased or another worker took it, so this worker's result is dropped."""


@dataclass(frozen=True)
class Job:
    """A piece of background work that is waiting, running or has failed."""

    id: str
    name: str
    status: Literal["waiting", "running", "failed"]
    needs: Needs
    scheduled: bool
    failures: int
    cause: str | None
    run_at: datetime


@cache
def _request(is_postgres: bool) -> Executable:
    insert = insert_for(jobs, is_postgres)
    is_put_off = jobs.c.cause.is_not(None) | (jobs.c.run_at < insert.excluded.run_at)
    gave_up = jobs.c.failures >= MAX_FAILURES
    return insert.on_conflict_do_update(
        index_elements=["space", "id"],
        set_={
            "payload": insert.excluded.payload,
            "requests": jobs.c.requests + 1,
            "run_at": case((is_put_off, jobs.c.run_at), else_=insert.excluded.run_at),
            # New work earns a failed job one more try.
            "failures": case((gave_up, MAX_FAILURES - 1), else_=jobs.c.failures),
        },
    )


class Jobs:
    """The jobs of one space."""

    def __init__(
        self,
        db: Database,
        space: str,
        wake: Callable[[], None],
        expect: Callable[[], None] = lambda: None,
    ) -> None:
        """`wake` is called when a job is due at once, and `expect` when one is due later."""
        self._db, self._space, self._wake, self._expect = db, space, wake, expect
        self._rows = Rows(db, space, jobs, "job")

    def add(
        self,
        name: str,
        payload: dict[str, Any] | None = None,
        *,
        key: str = "",
        needs: Needs = "nothing",
        scope: str | None = None,
        delay: float = 0,
    ) -> None:
        """Ask for a job, in the caller's transaction. Requests with one name, key and scope
        become one job, which runs again if it is asked for while it runs."""
        row = self._row(name, key, scope, time.time() + delay)
        row |= {"payload": payload or {}, "needs": needs}
        self._db.execute(_request(self._db.is_postgres), row)
        self._db.after_commit(self._expect if delay else self._wake)

    def schedule(self, name: str, at: float) -> None:
        """Have a job run at a time and no sooner. One that is due earlier stands."""
        row: dict[str, Any] = self._row(name, "", None, at) | {"scheduled": True}
        stored = self._rows.find(row["id"])
        if stored is None:
            self._db.execute(self._db.insert(jobs).on_conflict_do_nothing(), row)
        elif stored.run_at > at:
            self._rows.update(stored.id, run_at=at)

    def list(self) -> list[Job]:
        return [_job(row) for row in self._rows.newest()]

    def retry(self, job_id: str) -> None:
        self._rows.update(self._rows.get(job_id).id, failures=0, run_at=time.time())
        self._db.after_commit(self._wake)

    def erase_causes(self) -> None:
        """A cause may quote a model's reply, and so any text that the model was shown."""
        erased = f"Its cause was erased with other data at {moment(time.time()):%H:%M:%S.%f} UTC."
        self._rows.update_where(
            jobs.c.cause.is_not(None) | jobs.c.holder.is_not(None), cause=erased
        )

    def _row(self, name: str, key: str, scope: str | None, run_at: float) -> dict[str, Any]:
        return {
            "space": self._space,
            "id": f"{name}-{digest(key, scope)[:16]}",
            "created_at": time.time(),
            "name": name,
            "payload": {},
            "scope": scope,
            "needs": "nothing",
            "scheduled": False,
            "run_at": run_at,
            "requests": 1,
            "failures": 0,
            "lease_until": 0,
        }


def jobs_of_all_spaces(db: Database) -> Counter[tuple[str, str]]:
    """How many there are of each name and status. One whose set time has not come is left out."""
    rows = db.rows(
        jobs.select().where(
            ~jobs.c.scheduled | (jobs.c.run_at <= time.time()) | (jobs.c.failures > 0)
        )
    )
    return Counter((job.name, job.status) for job in map(_job, rows))


def _job(row: AnyRow) -> Job:
    return Job(
        row.id,
        row.name,
        "running" if _is_held(row) else "failed" if row.failures >= MAX_FAILURES else "waiting",
        row.needs,
        row.scheduled,
        row.failures,
        row.cause,
        moment(row.run_at),
    )


class Lease:
    """One worker's hold on one job."""

    def __init__(self, db: Database, row: AnyRow, holder: str) -> None:
        self.space: str = row.space
        self.id: str = f"{row.space} {row.id}"
        """Unlike the job's own id, this tells it from the same job of another space."""
        self.name: str = row.name
        self.payload: dict[str, Any] = row.payload
        self.scope: str | None = row.scope
        self.finished = self.put_off = False
        self._db, self._row = db, row
        self._rows = Rows(db, row.space, jobs, "job")
        self._held = {"id": row.id, "holder": holder}

    @contextmanager
    def step(self) -> Iterator[None]:
        """A transaction that commits only while the lease holds."""
        with self._db.write(self.space):
            if not self.renew():
                raise LeaseLostError
            yield

    @contextmanager
    def finishing(self) -> Iterator[None]:
        """The last step: its result and the end of the job commit together."""
        with self.step():
            yield
            if not self._rows.delete_having(requests=self._row.requests, **self._held):
                self._release(failures=0, cause=None, run_at=time.time())
        self.finished = True

    def renew(self) -> bool:
        renewed = {"lease_until": time.time() + LEASE_SECONDS}
        return self._rows.update_having(renewed, **self._held) > 0

    def wait(self, seconds: float, cause: str | None = None) -> None:
        """Give the job back for later. Waiting is not failing."""
        seconds = seconds if self._row.scheduled else min(seconds, _LONGEST_WAIT_SECONDS)
        self._release(run_at=time.time() + seconds, cause=cause and self._unless_erased(cause))
        self.finished = self.put_off = True

    def fail(self, cause: str) -> None:
        back_off = _FIRST_BACK_OFF_SECONDS * 4**self._row.failures
        self._release(
            failures=self._row.failures + 1,
            cause=self._unless_erased(clip(redact(cause), 500)),
            run_at=time.time() + back_off,
        )

    def _unless_erased(self, cause: str) -> ColumnElement[str]:
        """It may quote what was erased while the job ran."""
        return case((jobs.c.cause.is_not_distinct_from(self._row.cause), cause), else_=jobs.c.cause)

    def _release(self, **values: Any) -> None:
        self._rows.update_where(*matching(jobs, **self._held), **UNLEASED, **values)


def lease_next(
    db: Database,
    *,
    names: Collection[str],
    needs: Collection[Needs],
    space: str | None,
    at_once: bool = False,
    skip: Collection[str] = (),
) -> Lease | None:
    """Take the job that has waited longest among those that this worker can serve.

    `at_once` also takes jobs that are only delayed or backing off.
    """
    find, take = _leasing(at_once, in_one_space=space is not None)
    wanted: dict[str, Any] = {"_names": list(names), "_needs": list(needs), "_skip": list(skip)}
    wanted |= {"_now": time.time()} | ({} if space is None else {"_only": space})
    for row in db.rows(find, wanted):
        if _is_held(row):
            continue
        holder = f"{_machine()} {os.getpid()} {new_id()}"
        as_seen = {f"_{name}": getattr(row, name) for name in (*_IDENTIFY_A_HOLD, "holder")}
        values = {"holder": holder, "lease_until": time.time() + LEASE_SECONDS}
        if row.holder:
            # Or a job that crashes its process would go on to crash every worker, for ever.
            values |= {"failures": row.failures + 1, "cause": "Its worker ended while it ran."}
        with db.write(durable=False):
            if (taken := db.first(take, wanted | as_seen | values)) is not None:
                return Lease(db, taken, holder)
    return None


# Each idle thread of a worker asks once a second.
@cache
def _leasing(at_once: bool, *, in_one_space: bool) -> tuple[Executable, Executable]:
    """The statements that find jobs, and that take one."""
    now = bindparam("_now", type_=Double)
    too_far = jobs.c.run_at > now + (_LONGEST_WAIT_SECONDS + _CLOCK_SLACK_SECONDS)
    due: Condition = (jobs.c.run_at <= now) | (too_far & ~jobs.c.scheduled)
    servable = [
        among(jobs.c.name, bindparam("_names")),
        among(jobs.c.needs, bindparam("_needs")),
        jobs.c.failures < MAX_FAILURES,
        ~among(jobs.c.space + " " + jobs.c.id, bindparam("_skip")),
        due | ~jobs.c.scheduled if at_once else due,
        *([jobs.c.space == bindparam("_only")] if in_one_space else []),
    ]
    as_seen = [jobs.c[name] == bindparam(f"_{name}") for name in _IDENTIFY_A_HOLD]
    as_seen.append(jobs.c.holder.is_not_distinct_from(bindparam("_holder")))
    find = jobs.select().where(*servable).order_by(jobs.c.run_at).limit(50)
    return find, jobs.update().where(*as_seen, *servable).returning(jobs)


def _is_held(row: AnyRow) -> bool:
    is_running = 0 < row.lease_until - time.time() < LEASE_SECONDS + _CLOCK_SLACK_SECONDS
    return row.holder is not None and is_running and not _has_died(row.holder)


def _machine() -> str:
    """Where a process id has one meaning. Containers may share a host name, but not their ids."""
    namespace = Path("/proc/self/ns/pid")
    return f"{socket.gethostname()}/{namespace.stat().st_ino if namespace.exists() else 0}"


def _has_died(holder: str) -> bool:
    """Spares the wait for a lease to run out. A wrong guess is safe: only one holder commits."""
    host, process, _ = holder.rsplit(" ", 2)
    return host == _machine() and forks.has_ended(int(process))
