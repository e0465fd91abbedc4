"""Long work that moves no paper, done one job at a time."""

from collections.abc import Callable
from functools import partial

from scanner_agent.station.learning.teacher import Teacher
from scanner_agent.station.pages import evidence
from scanner_agent.station.pages.analyst import give_verdict
from scanner_agent.station.pages.changes import changing, changing_page
from scanner_agent.station.worker import JobWorker, queue_job
from scanner_agent.store.records import Job
from scanner_agent.store.store import Store
from scanner_models.judge import Unavailable

Chore = Callable[["Chores", Job], None]

_CHORES: dict[str, Chore] = {}
_PAGES_AT_ONCE = 20


def chore(work: Chore) -> Chore:
    """Have this function do the jobs whose kind is its name."""
    _CHORES[work.__name__] = work
    return work


class Chores(JobWorker):
    name = "housekeeping"

    def __init__(self, teacher: Teacher) -> None:
        super().__init__(teacher.store, {kind: partial(work, self) for kind, work in _CHORES.items()})
        self.teacher = teacher


def queue_resettle(store: Store, operator: str) -> int:
    """Classes or protocols changed, and with them, perhaps, the re-feed list."""
    waiting = store.jobs.first("state = 'queued' AND kind = 'resettle'")
    return waiting.id if waiting else queue_job(store, "resettle", operator)


@chore
def resettle(chores: Chores, job: Job) -> None:
    """A finished batch was scanned to the protocols of its day, and is left alone."""
    sql = """SELECT pages.id FROM batches JOIN pages ON batch = batches.id
             WHERE batches.state != 'finished' AND NOT matching"""
    pages = chores.store.db.column(sql)
    for start in range(0, len(pages), _PAGES_AT_ONCE):
        chores.pause_for_others()
        with changing(chores.store) as page:
            for page_id in pages[start : start + _PAGES_AT_ONCE]:
                page(page_id)


@chore
def rejudge(chores: Chores, job: Job) -> None:
    store = chores.store
    while not chores.teacher.idle:
        chores.pause_for_others(0.05)
    where = "state = 'review' AND content IS NOT NULL AND label IS NULL AND NOT reopened AND learnable"
    waiting = store.pages.select(f"{where} AND (?1 IS NULL OR batch = ?1) ORDER BY id", job.args["batch"])
    accepted = 0
    for done, one in enumerate(waiting, 1):
        chores.pause_for_others()
        try:
            verdict = chores.teacher.judge("content", evidence.Stored(store, one.id))
        except Unavailable:
            continue
        with changing_page(store, one.id) as page:
            if not page.content_label:
                give_verdict(store, page, verdict)
                accepted += verdict.accepted
            store.jobs.update(job.id, done=done, result={"accepted": accepted})
