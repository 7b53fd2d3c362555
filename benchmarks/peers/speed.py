"""Speed and cost of Afterwit, mem0 and LangMem, on the same texts and vectors. Linux only."""

import argparse
import json
import resource
import shutil
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from contextlib import contextmanager
from pathlib import Path
from statistics import mean, median

import numpy as np
from tokenizers import Tokenizer

from afterwit.models import hub
from afterwit.models.local import DEFAULT_REPO
from benchmarks import intents
from benchmarks.common import machine, table
from benchmarks.peers.corpus import WORDLESS, Corpus
from benchmarks.peers.environments import FOLDER, NAMES, PeerError, Process, python, variables
from benchmarks.peers.loopback import Loopback
from benchmarks.peers.speed_report import rows
from benchmarks.peers.systems import SHOWN

LESSONS = 20
IMPORTS = {
    "afterwit": "from afterwit import Learner",
    "mem0": "from mem0 import Memory",
    "langmem": "from langmem import create_memory_store_manager",
}


class Run:
    def __init__(self, options, scratch, loopback):
        self.options, self.scratch, self.loopback = options, scratch, loopback
        self.figures = defaultdict(dict)
        stored, asked = (intents.load("banking77", split, 0) for split in ("train", "test"))
        Corpus.write(scratch, stored, asked, intents.embedder("banking77"))
        self.corpus = Corpus(scratch)
        self.queries = [text for text, _ in self.corpus.asked[: options.queries]]

    @contextmanager
    def process(self, system):
        with Process(system, self.scratch, self.loopback.url) as process:
            process.prepare(self.scratch, self.options.cpu)
            yield process

    def filled(self, system, size):
        """A fresh copy of a store with that many items, each added through the public API."""
        kept, copy = FOLDER / f"stores/{system}-{size}", self.scratch / f"{system}-{size}"
        if not (self.options.reuse and (kept / "whole").exists()):
            print(f"Filling {NAMES[system]} with {size:,} items", file=sys.stderr)
            shutil.rmtree(kept, ignore_errors=True)
            kept.mkdir(parents=True)
            with self.process(system) as process:
                process.open(kept)
                process.fill(0, size)
                process.close()
            (kept / "whole").touch()
        return shutil.copytree(kept, copy)

    def measure(self, system, size):
        figures, in_memory = self.figures[system, size], system == "langmem"
        folder = self.scratch if in_memory else self.filled(system, size)
        starts = range(self.options.starts)
        figures["open"] = (
            None if in_memory else median(self.opening(system, folder) for _ in starts)
        )
        with self.process(system) as process:
            process.open(folder)
            if in_memory:
                process.fill(0, size)
            process.time_searches(self.queries[:1])
            figures["recall"] = median(process.time_searches(self.queries))
            figures["memory"] = process.peak_megabytes()
            if system == "afterwit":
                figures |= self.beside_a_scan(process, size)
            figures["record"], figures["after own"] = self.in_turns(process, process, 1)
            if not in_memory:
                figures["after other"] = self.after_another_process(system, folder, process)
            if system == "afterwit":
                self.teach(process, LESSONS)
                figures["with lessons"] = median(process.time_searches(self.queries))
            process.close()

    def opening(self, system, folder):
        """The time to the end of a new process's first search."""
        with self.process(system) as process:
            seconds = process.open(folder) + process.time_searches(self.queries[:1])[0]
            process.close()
        return seconds

    def teach(self, process, count):
        for text, label in self.corpus.stored[:count]:
            process.teach(f'Answer {label} to a message like "{text}"')

    def in_turns(self, writer, reader, batch):
        """The median times of a write, and of the search right after it."""
        count, writes, searches = len(self.queries), [], []
        for query, new in zip(self.queries, self.corpus.asked[batch * count :], strict=False):
            writes.append(writer.time_write(*new))
            searches += reader.time_searches([query])
        return median(writes), median(searches)

    def after_another_process(self, system, folder, reader):
        with self.process(system) as writer:
            try:
                writer.open(folder)
            except PeerError as error:
                return f"a second process raises {str(error).partition(':')[0]}"
            searching = self.in_turns(writer, reader, 2)[1]
            writer.close()
        return searching

    def beside_a_scan(self, process, size):
        texts = [self.corpus.item(number)[0] for number in range(size)]
        matrix, times, shares = self.corpus.embed(texts), [], defaultdict(list)
        clock = time.process_time if self.options.cpu else time.perf_counter
        tops = []
        for vector in self.corpus.embed(self.queries):
            started = clock()
            top = (matrix @ vector).argpartition(-SHOWN)[-SHOWN:]
            times.append(clock() - started)
            tops.append({texts[row] for row in top})
        for number, top in enumerate(tops):
            # A text with the query's vector and none of its words leaves keywords no say.
            asked = {"by vector": f"{WORDLESS}{number}", "with words": self.queries[number]}
            for name, query in asked.items():
                shares[name].append(len(top & {text for text, _ in process.search(query)}) / SHOWN)
        return {"scan": median(times)} | {name: np.mean(share) for name, share in shares.items()}

    def start_up(self, system, *arguments):
        def seconds():
            used = resource.getrusage(resource.RUSAGE_CHILDREN)
            return used.ru_utime + used.ru_stime if self.options.cpu else time.perf_counter()

        times, env = [], variables(self.scratch, self.loopback.url)
        for _ in range(1 + self.options.starts):
            started = seconds()
            command = [python(system), *arguments]
            subprocess.run(command, env=env, cwd=self.scratch, check=True, capture_output=True)
            times.append(seconds() - started)
        return median(times[1:])  # the first start writes the bytecode

    def tokens_to_learn(self, system, lessons):
        """One correction at a time, each into a new store, with a model that adds nothing."""
        vocabulary = hub.fetch(DEFAULT_REPO, ["tokenizer.json"], allowed=True)[0]
        tokenizer, counts = Tokenizer.from_file(str(vocabulary)).compile(), []

        def chat(body):
            extras = [
                json.dumps(body[name]) for name in ("tools", "response_format") if name in body
            ]
            prompt = "\n".join([*(message["content"] for message in body["messages"]), *extras])
            counts[-1] += len(tokenizer.encode(prompt).ids)
            message = {"role": "assistant", "content": '{"memory": [], "operations": []}'}
            return {"choices": [{"index": 0, "message": message, "finish_reason": "stop"}]}

        self.loopback.chat = chat
        with self.process(system) as process:
            for text, label in self.corpus.asked[:3]:
                counts.append(0)
                process.open(tempfile.mkdtemp(dir=self.scratch), with_model=True)
                self.teach(process, lessons)
                process.learn(text, "unknown", label)
                process.close()
        return mean(counts)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--small", type=int, default=10_000, help="items for all three")
    parser.add_argument("--large", type=int, default=100_000, help="items for Afterwit alone")
    parser.add_argument("--queries", type=int, default=100, help="at most 1,000")
    parser.add_argument("--starts", type=int, default=5, help="runs of each import and opening")
    parser.add_argument("--reuse", action="store_true", help="keep the last run's filled stores")
    parser.add_argument("--cpu", action="store_true", help="CPU time, for a busy machine")
    options = parser.parse_args()
    FOLDER.mkdir(parents=True, exist_ok=True)
    # Beside the environments, since the system's temporary folder may be no real disk.
    with tempfile.TemporaryDirectory(dir=FOLDER) as scratch, Loopback(None) as loopback:
        run = Run(options, Path(scratch), loopback)
        run.measure("afterwit", options.large)
        for system in NAMES:
            run.measure(system, options.small)
            figures = run.figures[system, options.small]
            figures["import"] = run.start_up(system, "-c", f"import {system}")
            figures["import class"] = run.start_up(system, "-c", IMPORTS[system])
            figures["first tokens"] = run.tokens_to_learn(system, 0)
            figures["tokens"] = run.tokens_to_learn(system, LESSONS)
        own = run.figures["afterwit", options.small]
        own["help"] = run.start_up("afterwit", "-m", "afterwit", "--help")
    print(f"{machine()}; {'CPU' if options.cpu else 'wall'} time; {options.queries} queries\n")
    header = ["", *NAMES.values(), "target", "result"]
    table(header, rows(run.figures, options.small, options.large, LESSONS))


if __name__ == "__main__":
    main()
