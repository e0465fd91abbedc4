"""The requests that answer for pages, and that undo."""

from scanner_agent.daemon.dispatch import Call
from scanner_agent.domain.errors import AgentError
from scanner_agent.editing import batches
from scanner_agent.editing.questions import Questions
from scanner_agent.jobs import queue_resettle
from scanner_agent.learning import undo
from scanner_agent.learning.answers import Answering
from scanner_agent.wire import requests, views


def answer(call: Call, request: requests.Answer) -> views.Answered:
    store, scanner = call.store, call.station.scan_worker
    answering = Answering(store, call.operator, request)
    answering.give()
    labelled = {label.page for label in answering.labels}
    job = scanner.rescan_if_due(call.operator, labelled) if scanner and labelled else None
    questions = Questions(store)
    revisions = {page.id: str(questions.revision(page)) for page in store.pages.where(id=list(request.seen))}
    return views.Answered(job, answering.warnings, revisions=revisions)


def undo_latest(call: Call, request: requests.Undo) -> views.Undone:
    store = call.store
    runs = store.jobs.where(state=["queued", "running"], kind="scan")
    if any(job.args.get("before") or job.args.get("replace") for job in runs):
        raise AgentError("conflict", "A page is being inserted. Undo once it has come.")
    batch = batches.find(store, request.batch) if request.batch else None
    if not (act := store.acts.latest_of(call.operator, batch.id if batch else None)):
        where = f" in batch {batch.name}" if batch else ""
        raise AgentError("not-found", f"{call.operator} has nothing to undo{where}.")
    name = store.batches.get(act.batch).name if act.batch else None
    result = views.Undone(act=act.summary, batch=name, page=act.page, obstacle=undo.obstacle(store, act))
    if result.obstacle:
        store.acts.update(act.id, passed=True)
        return result
    result.warnings = undo.take_back(store, call.operator, act)
    if act.of_classes:
        result.job = queue_resettle(store, call.operator)
    return result
