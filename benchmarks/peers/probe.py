"""Runs in a system's own environment, and answers the calls of `environments.Process`."""

import json
import re
import sys
import time
from pathlib import Path

from benchmarks.peers.corpus import Corpus, ask_for_vectors
from benchmarks.peers.systems import SYSTEMS


class Probe:
    """Times are in seconds. Any other method is the system's own."""

    def __init__(self, name):
        self._kind, self._system = SYSTEMS[name], None
        self._clock, self._corpus = time.perf_counter, None

    def __getattr__(self, method):
        return getattr(self._system, method)

    def prepare(self, corpus, cpu=False):
        self._corpus = Corpus(corpus)
        self._clock = time.process_time if cpu else time.perf_counter

    def open(self, folder, with_model=False):
        """The time from after the import."""
        self._kind.load()
        started = self._clock()
        embed = self._corpus.embed if self._corpus else ask_for_vectors
        self._system = self._kind(folder, embed, with_model)
        return self._clock() - started

    def fill(self, start, stop):
        for number in range(start, stop):
            self._system.store(*self._corpus.item(number))

    def time_searches(self, texts):
        return [self._timed(self._system.search, text) for text in texts]

    def time_write(self, text, label):
        return self._timed(self._system.writer(text, label))

    def peak_megabytes(self):
        # Not ru_maxrss, which a process inherits from the one that started it.
        return int(re.search(r"VmHWM:\s+(\d+)", Path("/proc/self/status").read_text())[1]) / 1024

    def _timed(self, call, *arguments):
        started = self._clock()
        call(*arguments)
        return self._clock() - started


def main():
    probe, answers = Probe(sys.argv[1]), sys.stdout
    sys.stdout = sys.stderr
    for line in sys.stdin:
        method, arguments, options = json.loads(line)
        try:
            answer = getattr(probe, method)(*arguments, **options), None
        except Exception as error:
            answer = None, f"{type(error).__name__}: {error}"
        print(json.dumps(answer), file=answers, flush=True)


if __name__ == "__main__":
    main()
