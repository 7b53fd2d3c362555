"""An OpenAI-compatible service on loopback."""

import json
import re
import threading
import time
from contextlib import suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler

from afterwit.testing import word_embedder
from tests.support.loopback import LoopbackServer

USAGE = {"prompt_tokens": 11, "completion_tokens": 7, "total_tokens": 18}


@dataclass
class Answer:
    text: str = ""
    finish: str = "stop"
    status: int = 200
    headers: dict = field(default_factory=dict)
    body: dict | None = None
    """The whole JSON reply, in place of one made from `text`."""
    events: list | None = None
    """The same for a stream."""
    delay: float = 0
    pause: float = 0
    """Seconds between the events of a stream."""
    dies_after: int | None = None
    """The number of events after which the connection drops."""


class Provider(LoopbackServer):
    """`replies` are given in turn, and the last one from then on. Each is a text, an `Answer`, or
    a function from the request's body to one of those."""

    request_queue_size = 200

    def __init__(self):
        super().__init__(_Handler)
        self.url += "/v1"
        self.replies = ["OK"]
        self.requests = []
        self.headers = []
        self._lock = threading.Lock()

    def answer(self, path, body, headers):
        with self._lock:
            self.requests.append(body)
            self.headers.append(headers)
            if path.endswith("/embeddings"):
                vectors = word_embedder(body["input"]).tolist()
                return Answer(
                    body={"data": [{"index": n, "embedding": v} for n, v in enumerate(vectors)]}
                )
            reply = self.replies.pop(0) if len(self.replies) > 1 else self.replies[0]
        reply = reply(body) if callable(reply) else reply
        return Answer(reply) if isinstance(reply, str) else reply


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def log_message(self, *_):
        pass

    def handle(self):
        with suppress(ConnectionError):
            super().handle()

    def do_GET(self):
        self._json(Answer(), {"object": "list", "data": [{"id": "mock", "object": "model"}]})

    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        answer = self.server.answer(self.path, body, self.headers)
        time.sleep(answer.delay)
        frame = {"id": f"chatcmpl-{time.time_ns()}", "created": 0, "model": body.get("model")}
        if answer.status != 200 or answer.body:
            self._json(answer, answer.body or {"error": {"message": answer.text}})
        elif body.get("stream"):
            self._stream(answer, frame | {"object": "chat.completion.chunk"})
        else:
            message = {"role": "assistant", "content": answer.text}
            choices = [{"index": 0, "message": message, "finish_reason": answer.finish}]
            self._json(
                answer, frame | {"object": "chat.completion", "choices": choices, "usage": USAGE}
            )

    def _begin(self, answer, headers):
        self.send_response(answer.status)
        for name, value in (headers | answer.headers).items():
            self.send_header(name, value)
        self.end_headers()

    def _json(self, answer, value):
        data = json.dumps(value).encode()
        self._begin(answer, {"Content-Type": "application/json", "Content-Length": len(data)})
        self.wfile.write(data)

    def _stream(self, answer, frame):
        pieces = [({"content": word}, None) for word in re.findall(r"\s*\S+|\s+", answer.text)]
        events = answer.events or [
            *(
                frame | {"choices": [{"index": 0, "delta": delta, "finish_reason": finish}]}
                for delta, finish in [*pieces, ({}, answer.finish)]
            ),
            frame | {"choices": [], "usage": USAGE},
        ]
        self._begin(answer, {"Content-Type": "text/event-stream", "Transfer-Encoding": "chunked"})
        for number, data in enumerate([*map(json.dumps, events), "[DONE]"]):
            if number == answer.dies_after:
                self.close_connection = True
                return
            chunk = f"data: {data}\n\n".encode()
            self.wfile.write(b"%x\r\n%s\r\n" % (len(chunk), chunk))
            time.sleep(answer.pause)
        self.wfile.write(b"0\r\n\r\n")
