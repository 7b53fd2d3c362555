"""What the benchmarks share."""

import os
import platform
from itertools import chain
from pathlib import Path

DATA = Path(os.environ.get("BENCHMARK_DATA") or Path(__file__).parents[2] / "shared/data")


def table(header, rows):
    """Print a Markdown table."""
    for cells in chain([header, ["---"] * len(header)], rows):
        print(f"| {' | '.join(map(str, cells))} |", flush=True)
    print(flush=True)


def machine():
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return f"{cores} cores, {platform.machine()}, Python {platform.python_version()}"
