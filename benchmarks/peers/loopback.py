"""The one service that the systems can reach: the default embedder and a chat function."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from afterwit.errors import ModelError
from afterwit.models.embedders import LocalEmbedder


class Loopback(ThreadingHTTPServer):
    """`chat` turns a request's body into a completion."""

    def __init__(self, chat):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        self.chat, self.embedder = chat, LocalEmbedder(downloads=True)
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        try:
            status, answer = 200, self._answer(body)
        except ModelError as error:
            status, answer = 400, {"error": {"message": str(error)}}
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps(answer).encode())

    def _answer(self, body):
        if not self.path.endswith("/embeddings"):
            return self.server.chat(body)
        vectors = self.server.embedder.embed(body["input"]).tolist()
        return {"data": [{"embedding": vector} for vector in vectors]}
