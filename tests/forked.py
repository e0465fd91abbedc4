"""Runs commands in processes that are forked from one that has already done the imports.

The tests start hundreds of daemons and commands, and importing is most of what a short one costs.
"""

import atexit
import multiprocessing
import os
import random
import subprocess
import sys
import time

_SEED = 250
"""Audits are drawn by chance. With this seed, none of the first 500 is drawn at the lowest rate of 1%."""

_forks = multiprocessing.get_context("forkserver")
_forks.set_forkserver_preload(
    [
        "pytest",  # each fork imports the main module again
        "rich.progress",
        "rich.table",
        "scanner_agent.console.server",
        "scanner_agent.export.pdf.documents",
        "scanner_agent.daemon.service",
        "scanner_drivers.files.tiff",
        "scanner_drivers.sane",
        "scanner_drivers.simulator",
        "scipy.optimize",
        "typer",
    ]
)


def _main(args, env, stdout, stderr):
    os.environ.clear()
    os.environ.update(env)
    time.tzset()
    random.seed(_SEED)
    for number, path in enumerate((stdout, stderr), 1):
        os.dup2(os.open(path, os.O_WRONLY | os.O_APPEND | os.O_CREAT), number)
    sys.argv = ["scanner-agent", *args]
    from scanner_agent.cli import main

    try:
        main()
    finally:
        atexit._run_exitfuncs()  # multiprocessing leaves them out


class Command:
    """A running `scanner-agent`, with as much of Popen's interface as the tests use."""

    def __init__(self, args, env, stdout, stderr):
        self._process = _forks.Process(target=_main, args=(args, env, stdout, stderr))
        self._process.start()
        self.pid = self._process.pid

    @property
    def returncode(self):
        return self._process.exitcode

    def poll(self):
        return self.returncode

    def send_signal(self, number):
        if self.returncode is None:
            os.kill(self.pid, number)

    def wait(self, timeout=None):
        self._process.join(timeout)
        if self.returncode is None:
            raise subprocess.TimeoutExpired("scanner-agent", timeout)
        return self.returncode


def kill_all():
    """Multiprocessing would wait for ever for a daemon that a failed test left running."""
    for process in multiprocessing.active_children():
        process.kill()
