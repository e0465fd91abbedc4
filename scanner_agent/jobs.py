"""Long work that moves no paper, done one job at a time."""

from collections.abc import Callable, Mapping
from functools import partial

from scanner_agent.domain.records import Job
from scanner_agent.learning.trainer import Trainer
from scanner_agent.store.store import Store
from scanner_agent.workers import JobWorker, queue_job

JobFunction = Callable[["JobRunner", Job], None]


class JobRunner(JobWorker):
    """Runs the jobs that the daemon lists, such as learning from files and backing up."""

    name = "jobs"

    def __init__(self, trainer: Trainer, jobs: Mapping[str, JobFunction]) -> None:
        super().__init__(trainer.store, {kind: partial(work, self) for kind, work in jobs.items()})
        self.trainer = trainer


def queue_resettle(store: Store, operator: str) -> int:
    """Have the pages settled again after a change to classes or protocols. The job ends when they are."""
    store.stale.note_class_change()
    waiting = store.jobs.one(state="queued", kind="resettle")
    return waiting.id if waiting else queue_job(store, "resettle", operator)
