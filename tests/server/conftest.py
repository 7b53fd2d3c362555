from contextlib import ExitStack, closing

import pytest

from tests.support.browser import chromium, visiting
from tests.support.web import Web


@pytest.fixture
def open_web(tmp_path, set_up):
    """Opens apps that are closed with the test. See `Web` for the keywords."""
    with ExitStack() as stack:
        yield lambda store=None, **options: stack.enter_context(
            closing(Web(store or set_up(tmp_path / "store.db"), **options))
        )


@pytest.fixture
def web(open_web):
    return open_web()


@pytest.fixture
def client(web):
    """Signed in as the owner."""
    return web.client()


# Playwright keeps an event loop running in this thread, which would break other modules' tests.
@pytest.fixture(scope="module")
def browser():
    with chromium() as running:
        yield running


@pytest.fixture
def open_page(browser, open_web):
    """`open_page(web, "/#/lessons")` for a live app. It asks for `open_web` to close before it."""
    with ExitStack() as stack:
        yield lambda *place, **options: stack.enter_context(visiting(browser, *place, **options))
