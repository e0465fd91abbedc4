"""The threads that do a station's work, so that whoever answers the wire never waits for it."""

import logging
import os
import sqlite3
import threading
import time
from collections.abc import Callable

from scanner_agent.domain.errors import AgentError
from scanner_agent.domain.records import Job
from scanner_agent.store import events
from scanner_agent.store.store import Store

log = logging.getLogger(__name__)

MAX_QUEUED_JOBS = 100
STOPPED = "The daemon stopped before this was done."
EXPECTED = (AgentError, OSError, sqlite3.OperationalError)
"""Failures that are no bugs, and need no traceback in the log."""
_RETRY_SECONDS = 3.0, 60.0
"""The first wait after a failure, which doubles up to the longest."""


def is_store_failure(error: Exception) -> bool:
    """Whether the database or the disk has failed, rather than the page or file in hand."""
    return isinstance(error, sqlite3.OperationalError) or (
        isinstance(error, AgentError) and error.code == "storage"
    )


class Worker:
    """A thread that calls `work` whenever it is woken, and tries again after a failure."""

    name: str
    interval: float | None = None
    """Seconds after which it works without being woken."""
    niceness = 0
    """Its `nice` value, by which it gives way to scanning and to requests when the cores are full."""
    is_repeatable = False
    """Whether it would redo writes that a power cut undid. Its commits then skip the sync to disk."""

    def __init__(self, store: Store) -> None:
        self.store = store
        self.stopping = threading.Event()
        self.failure: str | None = None
        self._woken = threading.Event()
        self._woken.set()
        self._last_heartbeat: float | None = None
        self._thread = threading.Thread(target=self._loop, name=self.name, daemon=True)
        if self.is_repeatable:
            store.db.skip_syncs(self._thread)

    def work(self) -> None:
        raise NotImplementedError

    def on_event(self, event: events.Event) -> None:
        """Called for each change to the store, in the changing thread and under the store's lock."""

    def on_idle(self) -> None:
        """Called after each round of `work`, when the worker no longer counts as busy."""

    def start(self) -> None:
        self._thread.start()

    def wake(self) -> None:
        self._woken.set()

    def heartbeat(self) -> None:
        """Note that long work is making progress, so that the watchdog does not take it for stuck."""
        self._last_heartbeat = time.monotonic()

    @property
    def silent_seconds(self) -> float:
        """How long it has been at work without a heartbeat."""
        last = self._last_heartbeat
        return 0.0 if last is None else time.monotonic() - last

    @property
    def idle(self) -> bool:
        return not self._woken.is_set() and self._last_heartbeat is None

    def stop(self) -> None:
        self.stopping.set()
        self.wake()

    def join(self, seconds: float) -> bool:
        if self._thread.is_alive():
            self._thread.join(max(seconds, 0))
        return not self._thread.is_alive()

    def _loop(self) -> None:
        if self.niceness:
            os.nice(self.niceness)  # on Linux, of this thread and the processes that it starts
        wait, retry = self.interval, 0.0
        while not self.stopping.is_set():
            self._woken.wait(wait)
            self.heartbeat()
            self._woken.clear()
            try:
                if not self.stopping.is_set():
                    self.work()
                self.failure, wait, retry = None, self.interval, 0.0
            except Exception as error:
                failure = f"{self.name.capitalize()} failed: {error}"
                if failure != self.failure and not self.stopping.is_set():
                    log.error("%s", failure, exc_info=not isinstance(error, EXPECTED))
                self.failure = failure
                retry = min(2 * retry or _RETRY_SECONDS[0], _RETRY_SECONDS[1])
                wait = min(self.interval or retry, retry)
            self._last_heartbeat = None
            if not self.stopping.is_set():
                self.on_idle()


class JobWorker(Worker):
    """Runs the queued jobs of its kinds, oldest first."""

    def __init__(self, store: Store, kinds: dict[str, Callable[[Job], None]]) -> None:
        super().__init__(store)
        self.kinds = kinds
        self._ended: tuple[Job, str | None] | None = None

    def on_event(self, event: events.Event) -> None:
        if isinstance(event, events.JobChanged):
            self.wake()

    def jobs(self, *states: str) -> list[Job]:
        return self.store.jobs.where(state=states, kind=list(self.kinds))

    def abandon(self, message: str, *states: str) -> None:
        for job in self.jobs(*states):
            self.store.jobs.update(job.id, state="failed", message=message)

    def pause_for_others(self, seconds: float = 0.001) -> None:
        """Let other threads at the store between the steps of a long job, and end the job if the worker is
        stopping.
        """
        self.heartbeat()
        if self.stopping.wait(seconds):
            raise AgentError("failed", STOPPED)

    def end(self, job: Job, failure: str | None) -> None:
        self.store.jobs.update(job.id, state="failed" if failure else "done", message=failure)

    def work(self) -> None:
        self._record_end()
        while not self.stopping.is_set() and (job := self._take()):
            self.heartbeat()
            try:
                self.kinds[job.kind](job)
                self._ended = job, None
            except Exception as error:
                if not isinstance(error, EXPECTED):
                    log.exception("Job %d (%s) failed", job.id, job.kind)
                self._ended = job, str(error) or repr(error)
            self._record_end()

    def _record_end(self) -> None:
        """Store how the last job ended. If that fails, as on a full disk, the next round tries again."""
        if self._ended:
            with self.store.transaction():
                self.end(*self._ended)
            self._ended = None

    def _take(self) -> Job | None:
        with self.store.transaction():
            queued = self.jobs("queued")
            return self.store.jobs.update(queued[0].id, state="running") if queued else None


def queue_job(store: Store, kind: str, operator: str, **args: object) -> int:
    if len(store.jobs.ids(state="queued")) >= MAX_QUEUED_JOBS:
        raise AgentError("busy", f"{MAX_QUEUED_JOBS} jobs are waiting already. Try again shortly.")
    return store.jobs.insert(Job(kind=kind, operator=operator, args=args)).id


def warn(store: Store, job: int, *warnings: str) -> None:
    """Add to a job's warnings, each once."""
    with store.transaction():
        store.jobs.update(job, warnings=list(dict.fromkeys([*store.jobs.get(job).warnings, *warnings]))[:50])
