"""Four processes on one store, killed at random moments, with a model that fails and stalls."""

import argparse
import logging
import multiprocessing
import random
import sys
import time
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from afterwit import Learner
from afterwit.learning.learner import space_of
from afterwit.testing import word_embedder
from benchmarks import ledger
from benchmarks.common import machine, table
from tests.support import postgres

PROCESSES = 4
FAILS, STALLS = 0.2, 0.1


def unreliable_model(_messages):
    fate = random.random()
    if fate < FAILS / 2:
        raise ConnectionError("The model is down.")
    if fate < FAILS:
        return '{"operations": [{"te'
    time.sleep(3600 if fate < FAILS + STALLS else 0.1)
    return ledger.advice()


def open_learner(store, model, **options):
    return Learner(store, model=model, embedder=word_embedder, settings=ledger.SETTINGS, **options)


def work(store, receipts, seed):
    logging.getLogger("afterwit").setLevel(logging.ERROR)  # the model fails on purpose
    chance = random.Random(seed)
    with open_learner(store, unreliable_model) as learner, receipts.open("ab", 0) as file:
        while True:
            task, kind, correction = ledger.new_case(chance)
            episode = learner.recall(task, kind=kind)
            learner.record(episode, "wrong", correction=correction)
            file.write(f"{episode.id} {correction}\n".encode())
            time.sleep(chance.uniform(0, 0.05))


def kill_at_random(store, receipts, kills, pause):
    """Returns the number of processes that ended by themselves."""
    # Forked from a server that has done the imports, a process reaches the store at once.
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload(["afterwit.learning.learner", "tests.support.postgres"])
    chance, processes, crashes = random.Random(0), [], 0
    try:
        for _ in range(kills):
            while len(processes) < PROCESSES:
                arguments = (store, receipts, chance.random())
                processes.append(context.Process(target=work, args=arguments))
                processes[-1].start()
            time.sleep(chance.uniform(0, 2 * pause))
            victim = processes.pop(chance.randrange(PROCESSES))
            crashes += not victim.is_alive()
            victim.kill()
            victim.join()
    finally:
        for process in processes:
            process.kill()
            process.join()
    return crashes


def soak(store, receipts, kills, pause):
    healthy = partial(open_learner, store, lambda _: ledger.advice(), background=False)
    with healthy() as learner:
        ledger.watch(space_of(learner).db)
    crashes = kill_at_random(store, receipts, kills, pause)
    with healthy() as learner:
        space = space_of(learner)
        space.db.check_integrity()
        curated = len(ledger.curated(space.db))
        given_up = [job for job in space.jobs.list() if job.status == "failed"]
        for job in given_up:
            space.jobs.retry(job.id)
        learner.learn()
        acknowledged = dict(line.split() for line in receipts.read_text().splitlines())
        counts, sound = ledger.audit(space.db, acknowledged)
    meanwhile = {
        "kills": kills,
        "processes that crashed by themselves": crashes,
        "episodes curated amid the kills": curated,
        "jobs shown as failed, then retried": len(given_up),
    }
    return meanwhile | counts, sound and not crashes


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=200)
    parser.add_argument("--pause", type=float, default=0.4, help="mean seconds between kills")
    parser.add_argument("--postgres", action="store_true", help="in place of SQLite")
    options = parser.parse_args()
    with ExitStack() as stack:
        folder = Path(stack.enter_context(TemporaryDirectory()))
        store = str(folder / "store.db")
        if options.postgres:
            store = stack.enter_context(postgres.Server(durable=True)).url("postgres")
        counts, sound = soak(store, folder / "receipts", options.kills, options.pause)
    print(machine(), end="\n\n")
    table(["", "PostgreSQL" if options.postgres else "SQLite"], counts.items())
    sys.exit(not sound)


if __name__ == "__main__":
    main()
