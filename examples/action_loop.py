"""An agent fetches a report from three mirrors, and learns which one to ask when.

The mirrors are real HTTP servers on this machine. Each fails in its own conditions, and halfway
through the best one for small files goes down. No model and no key is needed:

    python examples/action_loop.py [--steps 400] [--store agent.db] [--model local]
"""

import argparse
import asyncio
import random
import threading
import time
from collections import Counter
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlencode, urlsplit
from urllib.request import ProxyHandler, build_opener

from afterwit import Learner
from afterwit.actions import ActionLoop, FeedbackModule

TIMEOUT = 0.3
FAULTS = {
    "edge": lambda request: "refuse" if request["size"] == "large" else None,
    "origin": lambda request: "refuse" if request["traffic"] == "peak" else None,
    "archive": lambda request: "hang" if request["size"] == "small" else None,
}


class Mirror(BaseHTTPRequestHandler):
    def do_GET(self):
        fault = self.server.fault(dict(parse_qsl(urlsplit(self.path).query)))
        if fault == "hang":
            time.sleep(2 * TIMEOUT)
        with suppress(ConnectionError):
            self.send_response(503 if fault else 200)
            self.end_headers()
            self.wfile.write(b"" if fault else b"quarterly report")

    def log_message(self, *_):
        pass


def start_mirror(fault):
    server = ThreadingHTTPServer(("127.0.0.1", 0), Mirror)
    server.fault = fault
    threading.Thread(target=server.serve_forever, daemon=True).start()
    return server


def fetch_from(server):
    opener = build_opener(ProxyHandler({}))

    def fetch(state):
        with opener.open(f"http://127.0.0.1:{server.server_port}/?{urlencode(state)}") as response:
            return response.read().decode()

    return fetch


def next_request():
    return {"size": random.choice(["small", "large"]), "traffic": random.choice(["calm", "peak"])}


async def run_and_report(loop, title, count):
    steps = []
    await loop.run(count, on_step=steps.append)
    late = steps[count // 2 :]
    print(
        f"{title}: {sum(step.reward > 0 for step in late)} of the last {len(late)} fetches worked"
    )
    for state in sorted({tuple(step.state.values()) for step in late}):
        asked = Counter(step.action for step in late if tuple(step.state.values()) == state)
        print(f"  {' file, '.join(state)}: {', '.join(f'{a} {n}' for a, n in asked.most_common())}")


async def main(options):
    mirrors = {name: start_mirror(fault) for name, fault in FAULTS.items()}
    with Learner(options.store, model=options.model, embedder="none") as learner:
        feedback = FeedbackModule(learner)
        loop = ActionLoop(
            {name: fetch_from(server) for name, server in mirrors.items()},
            feedback,
            goal="Fetch the report from a mirror that answers.",
            state=next_request,
            timeout=TIMEOUT,
            rest=0,
        )
        await run_and_report(loop, "All mirrors up", options.steps // 2)
        mirrors["edge"].fault = lambda request: "refuse"
        mirrors["origin"].fault = lambda request: None
        await run_and_report(loop, "Edge down, origin enlarged", options.steps // 2)
        for name in mirrors:
            metrics = feedback.get_action_performance_metrics(name)
            print(f"{name}: {metrics['success_rate']:.0%} of {metrics['count']} fetches worked")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--steps", type=int, default=400)
    parser.add_argument("--store", default=":memory:", help="a file, to go on learning next time")
    parser.add_argument("--model", default="none", help="a model that picks in the bandit's place")
    asyncio.run(main(parser.parse_args()))
