"""A real daemon in a process of its own, and the real command line."""

import json
import os
import signal
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from scanner_agent import AgentError, Client
from scanner_agent.wire import requests

COMMAND = [sys.executable, "-m", "scanner_agent"]


def start_afresh(args, env, stdout, stderr):
    """Start a command as a user would, with its output appended to these files."""
    with stdout.open("a") as out, stderr.open("a") as errors:
        return subprocess.Popen([*COMMAND, *args], env=env, stdout=out, stderr=errors)


start = start_afresh
"""The tests put a quicker way in its place. Benchmarks keep this one, since forks share their memory."""


def run(*args, env=None, status=0, afresh=False):
    """Run a command. None may end in a traceback. `afresh` is for an `env` that Python reads at its start."""
    with tempfile.TemporaryDirectory() as folder:
        outputs = Path(folder, "stdout"), Path(folder, "stderr")
        process = (start_afresh if afresh else start)(
            list(map(str, args)), os.environ | (env or {}), *outputs
        )
        try:
            process.wait(240)
        finally:
            process.send_signal(signal.SIGKILL)
        done = subprocess.CompletedProcess(args, process.returncode, *(path.read_text() for path in outputs))
    assert "Traceback" not in done.stderr, done.stderr
    assert done.returncode == status, done.stderr
    return done


def lines(done):
    return [json.loads(line) for line in done.stdout.splitlines()]


def until(condition, seconds=60, failure="the condition never came true"):
    """Wait for a condition, and return its value."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, failure
        time.sleep(0.03)
    return value


class Daemon:
    def __init__(self, folder, *devices, preset=None, config="", env=None, split="manual"):
        """Most tests of mail have each stack stay whole. With `split=None`, the preset divides it."""
        if preset == "mailroom" and split and "documents" not in config:
            config = f'documents.split = "{split}"\n{config}'
        if "ocr" not in config:  # most tests need no page read in the background, and no page numbers
            config = f"ocr.background = false\nocr.page_numbers = false\n{config}"
        self.state = Path(folder) / "state"
        self.state.mkdir(parents=True, exist_ok=True)
        self.config = self.state / "config.toml"
        self.config.write_text(config)
        self.log = Path(folder) / "daemon.log"
        self.env = env or {}
        self._args = [f"--device={device}" for device in devices or ["sim:"]]
        self._args += ["--preset", preset] if preset else []
        self.client = Client(self.state, operator="tester", timeout=60)
        self.process = None

    def start(self):
        args = ["serve", "--state", str(self.state), *self._args]
        self.process = start(args, os.environ | self.env, self.log, self.log)
        until(self._answers)
        return self

    def _answers(self):
        assert self.process.poll() is None, self.log.read_text()
        try:
            return self.client.status()
        except AgentError:
            return None

    def stop(self, how=signal.SIGTERM):
        self.process.send_signal(how)
        self.client.close()
        return self.process.wait(60)

    def kill(self):
        self.stop(signal.SIGKILL)

    def cli(self, *args, status=0):
        """The JSON lines of a command on this daemon's state folder."""
        return lines(run(*args, "--state", self.state, "--json", env=self.env, status=status))

    def wait(self, outcome, state="done"):
        """The job that follows from a request, once it has ended as expected."""
        assert outcome.job, f"no job was made: {outcome}"
        job = self.client.wait(outcome.job)
        assert job.state == state, job
        return job

    def scan(self, *args, state="done", **kwargs):
        """The pages of a run."""
        job = self.wait(self.client.scan(*args, **kwargs), state)
        return self.pages(job=job.id)

    def validate(self, page, content=None, quality=None):
        """The page, once it is rescanned and learnt."""
        outcome = self.client.validate(page.id, content, quality)
        if outcome.job:  # only a rescan makes one
            self.wait(outcome)
        self.client.wait_idle()
        return self.client.page(page.id)

    def pages(self, **filters):
        return list(self.client.all_pages(requests.Pages(**filters)))
