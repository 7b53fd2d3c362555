"""The web app for tests: in this process, or on a loopback port."""

import socket
import threading
from contextlib import ExitStack

import httpx2
import uvicorn
from fastapi.testclient import TestClient

from afterwit import Settings, assistant, tutor
from afterwit.learning.runtime import Runtime
from afterwit.server.access import COOKIE
from afterwit.server.app import create_app
from afterwit.testing import word_embedder
from tests.support.waiting import eventually

PASSWORD = "correct horse battery"


class Web:
    """One app with its runtime. Keywords other than those named are settings."""

    def __init__(
        self, store, *, model=None, embedder=word_embedder, live=False, background=False, **settings
    ):
        self._stack = ExitStack()
        named = {"model": model} if isinstance(model, str) else {}
        self.settings = Settings(**{"store": str(store), "seed": 0} | named | settings)
        self.runtime = Runtime(self.settings, model=model, embedder=embedder)
        self._stack.callback(self.runtime.close)
        assistant.install(self.runtime)
        tutor.install(self.runtime)
        self.app = create_app(self.runtime)
        self.accounts = self.app.state.accounts
        self.live = live
        if background:
            self.runtime.worker.start()
        if live:
            self.url = self._listen()
        else:
            self.url = "http://localhost"
            self._portal = self._stack.enter_context(TestClient(self.app)).portal

    def account(self, name="owner"):
        """Made at its first mention. "owner" is the owner, whose space is `default`."""
        role = "owner" if name == "owner" else "member"
        return self.accounts.people.find(name) or self.accounts.people.add(name, role, None)

    def with_password(self, name="owner"):
        self.accounts.set_password(self.account(name), PASSWORD)
        return self.account(name)

    def space(self, name="owner"):
        return self.runtime.space(self.account(name).space)

    def session(self, name="owner"):
        return self.accounts.open_session(self.account(name))

    def token(self, name="owner"):
        return self.accounts.tokens.create(self.account(name).space, "test")[1]

    def client(self, name="owner"):
        """Signed in as that account; with None, as no one."""
        if self.live:
            client = httpx2.Client(base_url=self.url, timeout=60, trust_env=False)
        else:
            client = TestClient(self.app, base_url=self.url)
            client.portal = self._portal
        self._stack.callback(client.close)
        if name is not None:
            domain = "127.0.0.1" if self.live else "localhost.local"
            client.cookies.set(COOKIE, self.session(name), domain=domain)
        return client

    def drain(self):
        return self.runtime.worker.drain(None)

    def close(self):
        self._stack.close()

    def _listen(self):
        listener = self._stack.enter_context(socket.create_server(("127.0.0.1", 0), backlog=200))
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        config = uvicorn.Config(self.app, log_config=None, timeout_graceful_shutdown=1)
        server = uvicorn.Server(config)
        thread = threading.Thread(target=server.run, args=([listener],), daemon=True)
        thread.start()
        self._stack.callback(thread.join, 10)
        self._stack.callback(setattr, server, "should_exit", True)
        eventually(lambda: server.started or not thread.is_alive())
        assert server.started
        return f"http://127.0.0.1:{listener.getsockname()[1]}"
