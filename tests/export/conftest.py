import pytest

from tests.export.support import UNTAUGHT
from tests.harness import Daemon


def _shared(folders, preset, config):
    folder = folders.mktemp(preset)
    inbox = folder / "inbox"
    inbox.mkdir()
    daemon = Daemon(folder, "sim:", f"folder:{inbox}", preset=preset, config=UNTAUGHT + config).start()
    daemon.inbox = inbox
    yield daemon
    daemon.kill()
    assert "Traceback" not in daemon.log.read_text(), daemon.log.read_text()


@pytest.fixture(scope="package")
def lab(tmp_path_factory):
    """A run is four sheets. Each test opens a batch of its own."""
    yield from _shared(tmp_path_factory, "library", 'simulator = { stack = 4, kinds = ["print"] }')


@pytest.fixture(scope="package")
def mailroom(tmp_path_factory):
    """A run is two documents, of two sheets and of one, with separators before, between and after."""
    kinds = '["separator", "letter", "invoice", "separator", "separator", "memo", "separator"]'
    yield from _shared(tmp_path_factory, "mailroom", f"simulator = {{ stack = 7, kinds = {kinds} }}")
