from contextlib import closing

import pytest

from afterwit.store.database import Database
from afterwit.store.migrations import bring_up_to_date


@pytest.fixture
def db(store):
    with closing(Database(store)) as opened:
        bring_up_to_date(opened)
        yield opened
