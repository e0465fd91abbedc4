import os
import tempfile
from contextlib import closing
from pathlib import Path

import pytest

from tests import forked, harness
from tests.backend.escl import EsclScanner
from tests.harness import Daemon

ROOT = Path(__file__).parent.parent
MAY_SKIP_IN_CI = {
    "no corpus of real pages",
    "no option tables of real scanners",
    "only root gives files away",
    "root may read everything",
    "this machine runs a saned of its own",
    "this user may not mount a small disk",
}

# SANE's default configuration searches the network. So do net and escl, if they reach Avahi over D-Bus.
os.environ["SANE_CONFIG_DIR"] = str(ROOT / "tools" / "sane.d")
os.environ["DBUS_SYSTEM_BUS_ADDRESS"] = "unix:path=/dev/null"
# An export notes its folder for its user, who is not the one who runs the tests.
_user_state = tempfile.TemporaryDirectory(prefix="scanner-agent-tests-")
os.environ["XDG_STATE_HOME"] = _user_state.name
for pool in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "OPENCV_FOR_THREADS_NUM"):
    os.environ[pool] = "1"
harness.start = forked.Command


def pytest_sessionfinish():
    forked.kill_all()


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    """CI installs every tool, so a test that skips there fails, unless it lacks what cannot be installed."""
    report = yield
    if os.environ.get("CI") == "true" and report.skipped and not hasattr(report, "wasxfail"):
        reason = report.longrepr[2].removeprefix("Skipped: ")
        if reason not in MAY_SKIP_IN_CI:
            report.outcome, report.longrepr = "failed", f"A test may not skip in CI: {reason}"
    return report


@pytest.fixture(scope="session")
def corpus():
    """Real pages, which the project does not ship. Tests that need them skip without."""
    folder = Path(os.environ.get("SCANNER_AGENT_CORPUS", ROOT.parent / "shared" / "corpus"))
    if not folder.is_dir():
        pytest.skip("no corpus of real pages")
    return folder


@pytest.fixture
def escl(tmp_path, monkeypatch):
    """A network scanner on loopback, which is the only one that SANE finds, through airscan."""
    scanner = EsclScanner(tmp_path / "escl")
    monkeypatch.setenv("SANE_CONFIG_DIR", str(scanner.folder))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    yield scanner
    scanner.close()


@pytest.fixture
def serve(tmp_path):
    """Starts a daemon with the arguments of `harness.Daemon`. Its log must end with no traceback."""
    daemons = []

    def start(*devices, **options):
        daemons.append(Daemon(tmp_path / f"station-{len(daemons)}", *devices, **options))
        return daemons[-1].start()

    yield start
    for daemon in daemons:
        daemon.kill()
    for daemon in daemons:
        assert "Traceback" not in daemon.log.read_text(), daemon.log.read_text()


@pytest.fixture
def store(tmp_path):
    from scanner_agent.station import set_up  # NumPy must load after the thread pools are limited
    from scanner_agent.store.store import Store

    with closing(Store(tmp_path / "state")) as store:
        set_up(store, None)
        yield store
