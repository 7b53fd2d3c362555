"""Two servers and two workers on PostgreSQL, under load, while each of them and it are killed."""

import argparse
import os
import random
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, suppress
from tempfile import TemporaryDirectory

import httpx2

from afterwit import Settings
from afterwit.accounts.service import Accounts
from afterwit.learning.runtime import Runtime
from benchmarks import ledger
from benchmarks.common import machine, table
from tests.support import postgres
from tests.support.provider import Answer, Provider
from tests.support.waiting import eventually

CLIENTS = 6
SPACES = 3


class Process:
    def __init__(self, arguments, environment, folder):
        self._command = [sys.executable, "-m", "afterwit", *arguments]
        self._options = {"env": environment, "cwd": folder}
        self.start()

    def start(self):
        quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.PIPE}
        self._process = subprocess.Popen(self._command, **self._options, **quiet)
        self.ready = threading.Event()
        threading.Thread(target=self._follow, args=[self._process.stderr, self.ready]).start()

    def close(self):
        self._process.kill()
        self._process.wait()

    @property
    def is_alive(self):
        return self._process.poll() is None

    @staticmethod
    def _follow(log, ready):
        with log:
            for line in log:
                if b"startup complete" in line or b"Working for" in line:
                    ready.set()
                elif b"Traceback" in line or not line.startswith(b"{"):
                    print(line.decode().strip()[-500:], file=sys.stderr)


class Load:
    """Each task goes to one server, and its feedback to any, once: a retry would hide a loss."""

    def __init__(self, urls, tokens):
        self.urls, self.tokens = urls, tokens
        self.acknowledged, self.refused, self.stopping = {}, [], threading.Event()

    def run(self, seed):
        chance = random.Random(seed)
        headers = {"Authorization": f"Bearer {self.tokens[seed % SPACES]}"}
        with httpx2.Client(headers=headers, timeout=30, trust_env=False) as client:
            while not self.stopping.wait(chance.uniform(0, 0.2)):
                try:
                    self._one_task(client, chance)
                except httpx2.HTTPError as error:
                    self.refused.append(error)

    def _one_task(self, client, chance):
        task, kind, correction = ledger.new_case(chance)
        answer = client.post(
            f"{chance.choice(self.urls)}/v1/chat/completions",
            json={"model": "agent", "messages": [{"role": "user", "content": task}]},
            headers={"X-Afterwit-Kind": kind},
        ).raise_for_status()
        if episode := answer.headers.get("X-Afterwit-Episode"):
            feedback = {"id": episode, "correction": correction}
            client.post(f"{chance.choice(self.urls)}/v1/feedback", json=feedback).raise_for_status()
            self.acknowledged[episode] = correction


def reply(request):
    is_task = request["messages"][-1]["content"].startswith("word")
    return Answer("wrong") if is_task else Answer(ledger.advice(), delay=0.5)


def environment(store, provider):
    settings = ledger.SETTINGS | {
        "store": store,
        "model": "mock",
        "base_url": provider.url,
        "embedder": "mock",
        "embedder_base_url": provider.url,
        "rate_limit": 0,
    }
    return {f"AFTERWIT_{name.upper()}": str(value) for name, value in settings.items()}


def disturb(processes, database, load, rounds, pause):
    """Each fault lasts a while, and the load must get through again before the next."""
    faults = [(one.close, one.start) for one in processes] + [(database.stop, database.start)]
    for fail, recover in faults * rounds:
        assert all(one.ready.wait(120) and one.is_alive for one in processes), "A process ended."
        before = len(load.acknowledged)
        time.sleep(pause)
        eventually(lambda before=before: len(load.acknowledged) > before + 10, 60)
        fail()
        time.sleep(pause / 2)
        recover()
    time.sleep(pause)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=1, help="times that each part is killed")
    parser.add_argument("--pause", type=float, default=3, help="seconds between faults")
    options = parser.parse_args()
    with ExitStack() as stack:
        folder = stack.enter_context(TemporaryDirectory())
        database = stack.enter_context(postgres.Server(durable=True))
        provider = stack.enter_context(Provider())
        provider.replies, store = [reply], database.url("postgres")
        settings = Settings(store=store, model="none", embedder="none")
        runtime = stack.enter_context(closing(Runtime(settings)))
        ledger.watch(runtime.db)
        tokens = [Accounts(runtime).tokens.create(f"team{n}", "load")[1] for n in range(SPACES)]
        ports = [postgres.free_port() for _ in range(2)]
        variables = environment(store, provider) | {"HOME": folder, "PATH": os.environ["PATH"]}
        processes = [
            stack.enter_context(closing(Process(arguments, variables, folder)))
            for arguments in [
                *(["serve", "--port", str(port)] for port in ports),
                *[["worker"]] * 2,
            ]
        ]
        for process in processes:
            process.ready.wait(120)
        load = Load([f"http://127.0.0.1:{port}" for port in ports], tokens)
        with ThreadPoolExecutor(CLIENTS) as pool:
            clients = pool.map(load.run, range(CLIENTS))
            try:
                disturb(processes, database, load, options.rounds, options.pause)
            finally:
                load.stopping.set()
            list(clients)
        with suppress(AssertionError):  # the audit counts what is left
            eventually(lambda: time.sleep(0.5) or not ledger.waiting_jobs(runtime.db), 120)
        counts, sound = ledger.audit(runtime.db, load.acknowledged)
    faults = {
        "processes killed": 4 * options.rounds,
        "crashes of the database": options.rounds,
        "requests refused meanwhile": len(load.refused),
    }
    print(machine(), end="\n\n")
    table(["", "count"], (faults | counts).items())
    sys.exit(not sound)


if __name__ == "__main__":
    main()
