"""The proxy's own cost: the `openai` client through `afterwit serve`, beside a direct call.

The provider is on loopback and answers at once. All else is as shipped: the token check, the rate
limit, the check for a cap, the default embedder, recall, record and the booking of usage.
"""

import argparse
import tempfile
import time
from pathlib import Path
from statistics import quantiles

import httpx2
import openai

from afterwit import Learner
from afterwit.accounts.service import Accounts
from afterwit.learning.learner import space_of
from benchmarks import intents
from benchmarks.common import machine, table
from benchmarks.serving import serving
from tests.support.provider import Provider

TARGET_MS = 15
LESSONS = 20
WARM_UP = 10
SYSTEM = {"role": "system", "content": "Name the intent of the bank customer's message."}


def fill(store, pairs):
    """Returns an API token."""
    with Learner(store, embedder=intents.embedder("banking77"), background=False) as learner:
        for text, label in pairs:
            learner.add_example(text, label)
        for text, label in pairs[:LESSONS]:
            learner.teach(f'Answer {label} to a message like "{text}"', pinned=False)
        return Accounts(space_of(learner).runtime).tokens.create("default", "benchmark")[1]


def timed(client, messages, stream):
    """Milliseconds to the end of the answer, and the headers."""
    started = time.perf_counter()
    raw = client.chat.completions.with_raw_response.create(
        model="mock", messages=messages, stream=stream
    )
    list(raw.parse())
    return 1000 * (time.perf_counter() - started), raw.headers


def row(title, direct, proxied, tasks, history=(), stream=False):
    times = [], []
    for task in tasks:
        messages = [SYSTEM, *history, {"role": "user", "content": task}]
        for client, own in zip((direct, proxied), times, strict=True):
            milliseconds, headers = timed(client, messages, stream)
            own.append(milliseconds)
        # A proxy that failed to learn would be fast.
        assert "X-Afterwit-Episode" in headers and "X-Afterwit-Warning" not in headers, headers
    straight, through = (quantiles(own[WARM_UP:], n=20) for own in times)
    added, slowly = through[9] - straight[9], through[18] - straight[18]
    figures = (f"{value:.1f} ms" for value in (straight[9], through[9], added, slowly))
    return [title, *figures, "met" if added <= TARGET_MS else "**missed**"]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--examples", type=int, default=10_000)
    parser.add_argument("--requests", type=int, default=500)
    options = parser.parse_args()
    pairs, asked = (intents.load("banking77", split, 0) for split in ("train", "test"))
    tasks = [text for text, _ in asked[: WARM_UP + options.requests]]
    turns = [
        {"role": role, "content": " ".join(text for text, _ in pairs[8 * at : 8 * at + 8])}
        for at, role in enumerate(["user", "assistant"] * 20)
    ]
    size = sum(len(turn["content"]) for turn in turns)
    with tempfile.TemporaryDirectory() as folder, Provider() as provider:
        store = Path(folder, "store.db")
        token = fill(store, pairs[: options.examples])
        provider.replies = ["The intent of this message is card_arrival, as far as I can tell."]
        # Requests are counted as ever, but the limit is out of this benchmark's reach.
        with serving(store, provider, AFTERWIT_RATE_LIMIT="1000000") as url:
            clients = [
                openai.OpenAI(base_url=at, api_key=key, http_client=httpx2.Client(trust_env=False))
                for at, key in ((provider.url, "none"), (f"{url}/v1", token))
            ]
            rows = [
                row("one message", *clients, tasks),
                row("one message, streamed to its end", *clients, tasks, stream=True),
                row(f"after {len(turns)} turns, {size:,} characters", *clients, tasks, turns),
            ]
    print(f"{machine()}; {options.examples:,} examples, {LESSONS} lessons on trial\n")
    table(["", "direct p50", "proxied p50", "added", "added at p95", f"{TARGET_MS} ms"], rows)


if __name__ == "__main__":
    main()
