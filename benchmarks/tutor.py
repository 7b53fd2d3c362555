"""How long a book takes to index and to search, at one size and at ten times that."""

import argparse
import multiprocessing
import random
import resource
import statistics
import tempfile
import time
from pathlib import Path

from afterwit import Learner
from afterwit.text.decoding import MEGABYTE
from afterwit.tutor import Library
from benchmarks.common import DATA, machine, table


def measure(source, megabytes, embedder):
    """In a process of its own, so that its peak memory is its own."""
    text, size = source.read_bytes(), int(megabytes * MEGABYTE)
    text = (text[:MEGABYTE] * (size // min(len(text), MEGABYTE) + 1))[:size].decode(errors="ignore")
    chance, words = random.Random(0), text[:MEGABYTE].split()
    starts = [chance.randrange(len(words) - 8) for _ in range(200)]
    # Half are runs of the book's words, and half are in no order, so no passage has the phrase.
    queries = [" ".join(words[at : at + 8])[:80] for at in starts[:100]]
    queries += [" ".join(chance.sample(words[at : at + 8], 6))[:80] for at in starts[100:]]
    with tempfile.TemporaryDirectory() as folder:
        (path := Path(folder, source.name)).write_text(text, "utf-8")
        store = Path(folder, "store.db")
        with Learner(store, model="none", embedder=embedder, background=False) as learner:
            library, started = Library(learner), time.perf_counter()
            book = library.add(path)
            assert library.search(book.id, queries[0])
            keywords = time.perf_counter() - started
            learner.learn()
            fully = time.perf_counter() - started
            assert library.books()[0].status == "ready"
            times = []
            for query in queries:
                started = time.perf_counter()
                library.search(book.id, query)
                times.append(1000 * (time.perf_counter() - started))
    memory = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    return book.passages, keywords, fully, statistics.quantiles(times, n=20)[-1], memory


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--book", default="rust-book.md", help="It is repeated to reach the size.")
    parser.add_argument("--megabytes", type=float, nargs="+", default=[1, 10])
    parser.add_argument("--embedder", default="local")
    options = parser.parse_args()
    rows, first = [], None
    for megabytes in options.megabytes:
        with multiprocessing.get_context("spawn").Pool(1) as pool:
            arguments = (DATA / "books" / options.book, megabytes, options.embedder)
            passages, keywords, fully, search, memory = pool.apply(measure, arguments)
        first = first or (keywords, fully)
        rows.append(
            [
                f"{megabytes:g} MB",
                f"{passages:,}",
                f"{keywords:.1f} s ({keywords / first[0]:.1f}×)",
                f"{fully:.1f} s ({fully / first[1]:.1f}×)",
                f"{search:.0f} ms",
                f"{memory:.0f} MB",
            ]
        )
    print(f"{machine()}\n")
    table(["text", "passages", "by keywords", "fully", "search (p95)", "peak memory"], rows)


if __name__ == "__main__":
    main()
