from contextlib import closing

import pytest

from scanner_agent.station import set_up
from scanner_agent.store.store import Store


@pytest.fixture
def store(tmp_path):
    with closing(Store(tmp_path / "state")) as store:
        set_up(store, None)
        yield store
