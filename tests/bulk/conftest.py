import shutil

import pytest

from tests.bulk.pages import Commands, labelled
from tests.harness import run


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    """The folder of the journals."""
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    return tmp_path / "cache" / "scanner-agent" / "classify"


@pytest.fixture
def command(capfd):
    return Commands(capfd)


@pytest.fixture(scope="session")
def source(tmp_path_factory):
    return labelled(tmp_path_factory.mktemp("source"), range(3))


@pytest.fixture(scope="session")
def _taught(source, tmp_path_factory):
    state = tmp_path_factory.mktemp("taught")
    run("learn", source, "--every", 2, "--state", state)
    return state


@pytest.fixture
def state(_taught, tmp_path):
    """A station of this test's own, which has learnt `source`."""
    return shutil.copytree(_taught, tmp_path / "state")
