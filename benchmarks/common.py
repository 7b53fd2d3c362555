"""What the benchmarks share."""

import math
import os
import platform
from itertools import chain
from pathlib import Path
from statistics import fmean, stdev

DATA = Path(os.environ.get("BENCHMARK_DATA") or Path(__file__).parents[2] / "shared/data")


def table(header, rows):
    """Print a Markdown table."""
    for cells in chain([header, ["---"] * len(header)], rows):
        print(f"| {' | '.join(map(str, cells))} |", flush=True)
    print(flush=True)


def machine():
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return f"{cores} cores, {platform.machine()}, Python {platform.python_version()}"


def paired(ours, theirs):
    """The mean difference on the same tasks, with a 95% interval."""
    differences = [one - other for one, other in zip(ours, theirs, strict=True)]
    mean, margin = fmean(differences), 1.96 * stdev(differences) / math.sqrt(len(differences))
    return f"{mean:+.3f} ({mean - margin:+.3f} to {mean + margin:+.3f})"
