"""Long work that moves no paper, done one job at a time."""

from collections.abc import Callable, Mapping
from functools import partial

from scanner_agent.analysis.reclassify import PAGES_AT_ONCE, Holds, judge_again
from scanner_agent.domain.records import Job
from scanner_agent.editing.changes import changing
from scanner_agent.learning.trainer import Trainer
from scanner_agent.store.store import Store
from scanner_agent.workers import JobWorker, queue_job

JobFunction = Callable[["JobRunner", Job], None]


class JobRunner(JobWorker):
    name = "jobs"

    def __init__(self, trainer: Trainer, holds: Holds, jobs: Mapping[str, JobFunction]) -> None:
        super().__init__(trainer.store, {kind: partial(work, self) for kind, work in jobs.items()})
        self.trainer, self.holds = trainer, holds


def queue_resettle(store: Store, operator: str) -> int:
    """Classes or protocols changed, and with them, perhaps, the re-feed list."""
    waiting = store.jobs.one(state="queued", kind="resettle")
    return waiting.id if waiting else queue_job(store, "resettle", operator)


def resettle(runner: JobRunner, job: Job) -> None:
    pages = runner.store.pages.open_to_class_changes()
    for start in range(0, len(pages), PAGES_AT_ONCE):
        runner.pause_for_others()
        with changing(runner.store) as change:
            for page in runner.store.pages.ids(id=pages[start : start + PAGES_AT_ONCE], matching=False):
                change.page(page)


def rejudge(runner: JobRunner, job: Job) -> None:
    store = runner.store
    while not runner.trainer.idle:
        runner.pause_for_others(0.05)
    waiting, accepted = store.questions.to_judge_again(job.args["batch"]), 0
    for start in range(0, len(waiting), PAGES_AT_ONCE):
        runner.pause_for_others()
        some = waiting[start : start + PAGES_AT_ONCE]
        accepted += judge_again(runner.trainer.models, some, runner.holds, runner.heartbeat)[0]
        store.jobs.update(job.id, done=start + len(some), result={"accepted": accepted})
