from contextlib import ExitStack

import pytest

from afterwit.assistant import Assistant, install
from afterwit.learning.runtime import Runtime
from afterwit.settings import Settings
from afterwit.testing import word_embedder
from tests.support.chatting import Cast
from tests.support.site import Site


class Chat(Assistant):
    def __init__(self, space):
        super().__init__(space)
        self.space = space

    def ask(self, message, conversation=None, **options):
        return self.finish(self.send(message, conversation, **options))

    def finish(self, turn):
        return list(self.follow(turn.id))[-1]

    def learn(self):
        return self.space.runtime.worker.drain(self.space.name)

    def lessons(self):
        return [(lesson.text, lesson.status) for lesson in self.space.lessons.find()]


@pytest.fixture(autouse=True)
def quick_polls(monkeypatch):
    monkeypatch.setattr("afterwit.conversations.following.SHORTEST_PAUSE_SECONDS", 0.005)


@pytest.fixture
def cast(provider):
    provider.replies = [Cast()]
    return provider.replies[0]


@pytest.fixture
def site():
    with Site() as running:
        yield running


@pytest.fixture
def open_chat(tmp_path, provider, cast, site, set_up):
    """Each call is another server on the same store."""
    with ExitStack() as stack:

        def open_one(store=None, embedder=word_embedder, **settings):
            store = store or set_up(tmp_path / "store.db")
            defaults = {
                "model": "mock",
                "base_url": provider.url,
                "model_retries": 0,
                "web_search_enabled": True,
                "searxng_url": site.url,
                "reader_allowed_networks": "127.0.0.1",
            }
            runtime = Runtime(Settings(store=str(store), **defaults | settings), embedder=embedder)
            stack.callback(runtime.close)
            install(runtime)
            return Chat(runtime.space())

        yield open_one


@pytest.fixture
def chat(store, open_chat):
    return open_chat(store)
