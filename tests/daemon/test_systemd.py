"""The units, and the daemon's side of systemd's protocols. tools/boot-test runs the real thing."""

import logging
import os
import re
import shutil
import signal
import socket
import subprocess
import sys
import threading
import time
from concurrent.futures import Future
from pathlib import Path

import pytest

from scanner_agent import AgentError, Client
from scanner_agent.daemon import config, systemd
from scanner_agent.daemon.service import private
from scanner_agent.learning.trainer import Trainer
from scanner_agent.workers import Worker
from tests import paper
from tests.harness import until

ROOT = Path(__file__).parents[2]
UNITS = ["scanner-agent.service", "scanner-agent-console.service"]


class Manager:
    """Stands where systemd listens."""

    def __init__(self):
        name = f"scanner-agent-test-{os.urandom(8).hex()}"
        self.socket = socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM)
        self.socket.bind(f"\0{name}")
        self.socket.settimeout(60)
        self.env = {"NOTIFY_SOCKET": f"@{name}", "WATCHDOG_USEC": "60000000"}

    def on_event(self):
        return dict(line.split("=", 1) for line in self.socket.recv(4096).decode().splitlines())

    def status_with(self, text):
        return until(lambda: text in (status := self.on_event()["STATUS"]) and status)


@pytest.fixture
def manager():
    manager = Manager()
    with manager.socket:
        yield manager


@pytest.mark.skipif(not shutil.which("systemd-analyze"), reason="needs the Debian package systemd")
def test_the_units_verify_and_are_hardened(tmp_path):
    for unit in UNITS:
        text = (ROOT / "systemd" / unit).read_text()
        (tmp_path / unit).write_text(
            text.replace("/opt/scanner-agent/current/bin/scanner-agent", "/bin/true")
        )

    def analyze(*args):
        return subprocess.run(["systemd-analyze", *args], capture_output=True, text=True)

    verified = analyze("verify", "--recursive-errors=no", *(tmp_path / unit for unit in UNITS))
    assert (verified.returncode, verified.stdout + verified.stderr) == (0, "")
    for unit in UNITS:
        rated = analyze("security", "--offline=true", "--threshold=25", tmp_path / unit)
        assert rated.returncode == 0, rated.stdout


def test_the_sample_configuration_sets_nothing_until_uncommented(tmp_path):
    sample = ROOT / "systemd" / "config.toml"
    assert config.load(sample) == config.Config()
    full = tmp_path / "config.toml"
    full.write_text(re.sub(r"(?m)^#(?=\S)", "", sample.read_text()))
    assert config.load(full).sane.options == {"brightness": 10}
    with private(tmp_path) as sockets, Client(sockets) as client:
        assert {one.name: one.protocol for one in client.classes()}["plate"] == "plates-600"


def test_the_daemon_reports_reloads_and_finishes_its_sheet(serve, manager, tmp_path):
    slow = "[simulator]\npages_per_minute = 40\n"
    daemon = serve(paper.stack(tmp_path / "stack", paper.mixed(4)), config=slow, env=manager.env)
    assert manager.on_event() == {"READY": "1", "STATUS": "Ready.", "WATCHDOG": "1"}

    def reload(text):
        daemon.config.write_text(text)
        daemon.process.send_signal(signal.SIGHUP)

    reload(f'device = "sane:"\n{slow}[learning]\nmax_error = 0.05\n[wire]\ntcp = "127.0.0.1:1"')
    note = "The configuration was reloaded, but these need a restart: wire."
    manager.status_with(note)
    status = daemon.client.status()
    assert (status.settings.max_error, status.notices[0].message) == (0.05, note)
    with pytest.raises(AgentError, match="does not listen on tcp"):
        daemon.client.authorise("desk", "0" * 40)
    for mistake, named in [
        ("[learning]\nmax_error = 5", "max_error"),
        ('preset = "mailroom"', "library preset"),
    ]:
        reload(mistake)
        assert "was not reloaded" in manager.status_with(named)
    assert daemon.client.status().settings.max_error == 0.05
    reload(slow)
    until(lambda: manager.on_event()["STATUS"] == "Ready.")

    daemon.client.scan("feeder")
    until(lambda: daemon.client.status().scanner.progress > 0)
    assert daemon.stop() == 0
    until(lambda: "STOPPING" in manager.on_event())
    assert 1 <= len(list(daemon.state.glob("captures/*/*.tif"))) < 4
    assert not (daemon.state / "quarantine").exists()


def test_a_stuck_worker_ends_a_watched_daemon_with_an_error(manager, tmp_path):
    (tmp_path / "config.toml").write_text("[sane]\nscan_timeout = 0.1\ncall_timeout = 0.05")
    script = """
from scanner_agent import cli
from scanner_agent.daemon import systemd
from scanner_agent.analysis.analyser import Analyser

systemd.WORKER_TIMEOUT_SECONDS = 0.5
Analyser.work = lambda self: self.stopping.wait()
cli.main()
"""
    journal = tmp_path / "journal"
    with journal.open("w") as stream:
        env = manager.env | {"JOURNAL_STREAM": f"{journal.stat().st_dev}:{journal.stat().st_ino}"}
        command = [sys.executable, "-c", script, "serve", "--device=sim:", "--state", tmp_path]
        assert subprocess.run(command, env=os.environ | env, stderr=stream, timeout=60).returncode == 1
    assert journal.read_text().startswith("<6>Serving ")
    assert re.search("(?m)^<3>.*The analysis worker is stuck", journal.read_text())


class Scripted(Worker):
    def __init__(self, name, step):
        self.name, self._step = name, step
        Worker.__init__(self, None)

    def work(self):
        while not self.stopping.is_set():
            self._step(self)


class ScriptedTeacher(Scripted, Trainer):
    pass


@pytest.mark.filterwarnings("ignore::pytest.PytestUnhandledThreadExceptionWarning")
def test_only_what_a_restart_cures_is_an_ailment():
    def wait(worker):
        worker.stopping.wait()

    def compute(worker):
        time.sleep(0.001)

    def fail(worker):
        raise OSError("No space left on device")

    exempt = Scripted("mount", wait)
    workers = [
        Scripted("dead", lambda _: sys.exit()),
        Scripted("waiting", wait),
        Scripted("spinning", compute),
        ScriptedTeacher("deadlocked", wait),
        ScriptedTeacher("rebuilding", compute),
        Scripted("slow", lambda worker: (worker.heartbeat(), compute(worker))),
        Scripted("failing", fail),
        exempt,
    ]
    health = systemd.Health(workers, 0.5, [exempt])
    for worker in workers:
        worker.start()
    try:
        stuck = [f"The {name} worker is stuck." for name in ("waiting", "spinning", "deadlocked")]
        until(
            lambda: health.failures() == ["The dead worker has died.", *stuck] and exempt.silent_seconds > 1
        )
        assert health.warnings() == [
            "Failing failed: No space left on device",
            "The mount worker gets no answer from a folder.",
        ]
    finally:
        for worker in workers:
            worker.stop()


def test_a_name_cannot_pose_as_a_field_or_a_priority(manager, monkeypatch):
    systemd.Notifier(manager.env["NOTIFY_SOCKET"]).send(status="in\nSTOPPING=1")
    assert manager.on_event() == {"STATUS": "in STOPPING=1"}
    stream = os.fstat(sys.stderr.fileno())
    record = logging.makeLogRecord({"levelno": logging.WARNING, "msg": "a\n<0>b"})
    monkeypatch.setenv("JOURNAL_STREAM", f"{stream.st_dev}:{stream.st_ino}")
    assert systemd.log_formatter().format(record) == r"<4>a\n<0>b"
    monkeypatch.setenv("JOURNAL_STREAM", "1:1")
    assert re.match(r"\d\d:\d\d:\d\d a", systemd.log_formatter().format(record))


def test_another_users_station_is_left_untouched(tmp_path, monkeypatch):
    (tmp_path / "station.sqlite").touch()
    other = os.geteuid() + 1
    monkeypatch.setattr(os, "geteuid", lambda: other)
    with pytest.raises(AgentError, match="Only the user"), private(tmp_path):
        pass
    assert [path.name for path in tmp_path.iterdir()] == ["station.sqlite"]


def test_a_worker_that_outlasts_the_stop_keeps_its_database(tmp_path, monkeypatch):
    began, go_on, stored = threading.Event(), threading.Event(), Future()

    def work(worker):
        began.set()
        go_on.wait()
        stored.set_result(worker.store.db.value("SELECT 1"))

    monkeypatch.setattr("scanner_agent.station._STOP_SECONDS", 0)
    monkeypatch.setattr("scanner_agent.jobs.JobRunner.work", work)
    with private(tmp_path):
        assert began.wait(60)
    go_on.set()
    assert stored.result(60) == 1
