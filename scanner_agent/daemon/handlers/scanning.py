"""Requests that move paper, and those about batches."""

from scanner_agent.analysis.matching import refeeds
from scanner_agent.daemon.dispatch import Call
from scanner_agent.domain.errors import AgentError
from scanner_agent.editing import batches, books
from scanner_agent.reports.serializers import Presenter, device_view
from scanner_agent.scanning import stacks
from scanner_agent.scanning.watched import two_passes
from scanner_agent.wire import requests, views
from scanner_agent.wire.views import Outcome


def device(call: Call, request: requests.Device) -> views.Device:
    runner = call.station.scanner()
    if runner.session.known:
        return device_view(runner.session.known)
    runner.wake()
    if runner.session.fault:
        raise AgentError("scanner", str(runner.session.fault))
    raise AgentError("busy", "The scanner has not answered yet.")


def scan(call: Call, request: requests.Scan) -> Outcome:
    return Outcome(call.station.scanner().scan(call.operator, request))


def rescan(call: Call, request: requests.Rescan) -> Outcome:
    return Outcome(call.station.scanner().rescan(call.operator))


def cancel(call: Call, request: requests.Cancel) -> Outcome:
    return Outcome(call.station.scanner().cancel())


def pause(call: Call, request: requests.Pause) -> Outcome:
    return Outcome(call.station.scanner().pause())


def end_stack(call: Call, request: requests.EndStack) -> views.Batch:
    batch = batches.named_or_current(call.store, request.batch)
    if call.station.scan_worker and call.station.scan_worker.jobs("queued", "running"):
        raise AgentError("conflict", "The scanner is in a run. Let it end, or cancel it.")
    ended = Presenter(call.store).batch(stacks.end_by_hand(call.store, call.operator, batch))
    ended.warnings = list(filter(None, [batches.miscount(call.store, batch)]))
    return ended


def refeed_list(call: Call, request: requests.RefeedList) -> list[views.RefeedGroup]:
    groups = call.store.pages.to_refeed(batches.find(call.store, request.batch).id if request.batch else None)
    return [views.RefeedGroup(name, len(pages), pages[: refeeds.MAX_RUN]) for name, pages in groups.items()]


def refeed(call: Call, request: requests.Refeed) -> Outcome:
    return Outcome(call.station.scanner().refeed(call.operator, request))


def open_batch(call: Call, request: requests.OpenBatch) -> views.Batch:
    batch = batches.open_batch(call.store, call.operator, request)  # first, since it may add a class
    return Presenter(call.store).batch(batch)


def edit_batch(call: Call, request: requests.EditBatch) -> views.Batch:
    return Presenter(call.store).batch(books.edit(call.store, call.operator, request))


def finish_batch(call: Call, request: requests.FinishBatch) -> views.Batch:
    batch = batches.named_or_current(call.store, request.name)
    watcher = call.station.watcher
    if watcher and not request.force and (file := watcher.still_to_take(batch)):
        advice = "Finish once that is done, or take the file out of the folder."
        raise AgentError("conflict", f"{file} is not taken into batch {batch.name} yet. {advice}")
    finished = Presenter(call.store).batch(batches.finish(call.store, call.operator, batch))
    untaken = watcher.problems if watcher else []
    finished.warnings = [*batches.what_waits(call.store, batch), *untaken]
    return finished


def pair_files(call: Call, request: requests.PairFiles) -> views.Pages:
    return _pages(call, two_passes.pair(call.store, call.operator, request.fronts, request.backs))


def keep_apart(call: Call, request: requests.KeepApart) -> views.Pages:
    return _pages(call, two_passes.keep_apart(call.store, call.operator, request.page))


def unpair_file(call: Call, request: requests.UnpairFile) -> views.Pages:
    return _pages(call, two_passes.unpair(call.store, call.operator, request.page))


def _pages(call: Call, ids: list[int]) -> views.Pages:
    return views.Pages(list(map(Presenter(call.store).page, call.store.pages.where(id=ids))))
