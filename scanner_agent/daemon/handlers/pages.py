"""Requests that read, edit and answer for stored pages, and that undo."""

from collections.abc import Iterator

from scanner_agent.analysis.matching import refeeds
from scanner_agent.daemon.dispatch import Call
from scanner_agent.domain.errors import AgentError
from scanner_agent.domain.reading import Reading
from scanner_agent.editing import batches, edits
from scanner_agent.editing.questions import Questions
from scanner_agent.erase import reach, records
from scanner_agent.jobs import queue_resettle
from scanner_agent.learning import undo
from scanner_agent.learning.answers import Answering
from scanner_agent.reports.serializers import Presenter
from scanner_agent.store import evidence, previews
from scanner_agent.wire import requests, views
from scanner_agent.wire.envelope import CHUNK
from scanner_agent.workers import queue_job
from scanner_models.judge import Unavailable


def page(call: Call, request: requests.Page) -> views.Page:
    return Presenter(call.store).page(call.store.pages.get(request.page))


def text(call: Call, request: requests.Text) -> str | None:
    return evidence.stored_text(call.store, call.store.pages.get(request.page))


def words(call: Call, request: requests.Words) -> Reading | None:
    try:
        return call.station.reader.request(call.store.captures.get(request.capture))
    except Unavailable as error:
        raise AgentError("failed", str(error)) from None


def thumbnail(call: Call, request: requests.Thumbnail) -> bytes:
    return previews.thumbnail(call.store, call.store.pages.get(request.page))


def download(call: Call, request: requests.Download) -> bytes:
    capture = call.store.captures.get(request.capture)
    if capture.pruned:
        raise AgentError("not-found", f"Capture {capture.id} was pruned.")
    with (call.store.folder / capture.path).open("rb") as file:
        file.seek(min(request.offset, capture.size))
        return file.read(CHUNK)


def edit_pages(call: Call, request: requests.EditPages) -> views.Pages:
    edits.edit(call.store, call.operator, request)
    return views.Pages(list(map(Presenter(call.store).page, map(call.store.pages.get, request.pages))))


def same_page(call: Call, request: requests.SamePage) -> Iterator[views.Page | None]:
    call.models.ready.wait()
    take_as_same = refeeds.prepare_same(call.models, call.operator, request.page, request.same_as)
    yield None
    other = take_as_same()
    yield Presenter(call.store).page(other)


def move_page(call: Call, request: requests.MovePage) -> views.Page:
    edits.move(call.store, call.operator, request)
    return page(call, requests.Page(request.page))


def erase(call: Call, request: requests.Erase) -> views.Outcome:
    store, scanner = call.store, call.station.scan_worker
    if scanner and scanner.jobs("queued", "running"):  # a rescan may be on its way to one of the pages
        raise AgentError("busy", "The scanner is at work. Erase once it has stopped.")
    pages = reach.chosen_pages(store, request)
    names = {one.id: name for name, one in call.config.export.destinations.items()}
    warnings = reach.out_of_reach(store, pages, names)
    records.erase(store, call.operator, pages)
    call.station.analyser.forget_pages()
    return views.Outcome(queue_job(store, "erase", call.operator), warnings)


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
