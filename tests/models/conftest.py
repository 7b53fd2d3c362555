from contextlib import ExitStack, closing

import pytest

from afterwit import Settings
from afterwit.models.catalogue import Catalogue


@pytest.fixture
def open_catalogue():
    with ExitStack() as stack:
        yield lambda **settings: stack.enter_context(
            closing(Catalogue(Settings(**{"model_retries": 0} | settings)))
        )


@pytest.fixture
def open_chat(open_catalogue, provider, monkeypatch):
    """A provider's model, with that provider's address pointed at the mock."""

    def open_one(name="openai", **settings):
        monkeypatch.setenv(f"{name.upper()}_BASE_URL", provider.url)
        catalogue = open_catalogue(**settings)
        for variable in catalogue.providers[name].keys[:1]:
            monkeypatch.setenv(variable, f"key-of-{name}")
        return catalogue.chat(f"{name}/some/model")

    return open_one
