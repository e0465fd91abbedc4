"""The one thread that drives the scanner, and the requests that queue its jobs."""

import logging
from concurrent.futures import Future
from contextlib import suppress
from queue import SimpleQueue
from typing import Any

import msgspec

from scanner_agent.analysis.matching import refeeds
from scanner_agent.domain import protocols
from scanner_agent.domain.errors import AgentError
from scanner_agent.domain.records import Job, ScannerFault
from scanner_agent.editing import batches, edits
from scanner_agent.learning.serving import ServingModels
from scanner_agent.scanning import buttons, flatbed_rescan, intake, stacks
from scanner_agent.scanning.runs import ScanOrder, ScanRun
from scanner_agent.scanning.scanner_session import ScannerSession, ScanOptions
from scanner_agent.store import events
from scanner_agent.wire import requests
from scanner_agent.workers import JobWorker, queue_job
from scanner_drivers.scanner import Fault, Scanner

log = logging.getLogger(__name__)

KINDS = ("scan", "refeed", "rescan")
FAULTS_REPORTED = 20
_TABLE_SECONDS = 100.0
"""How long a bug report waits for the option table. Its client waits a little longer."""


class ScanWorker(JobWorker):
    name = "scanning"
    interval = 15.0  # to notice a scanner that is switched on later

    def __init__(self, models: ServingModels, device: str, scanner: Scanner, options: ScanOptions) -> None:
        super().__init__(models.store, dict.fromkeys(KINDS, self._move_paper))
        self._models = models
        self.session = ScannerSession(self, device, scanner, options)
        self._trigger = buttons.Trigger(options)
        self._tables_wanted: SimpleQueue[Future[dict[str, Any]]] = SimpleQueue()
        if options.start_on_button or options.start_on_paper:
            self.interval = 3.0  # the operator is at the scanner, and expects its button to work

    def work(self) -> None:
        if not self.jobs("queued"):
            self._look_for_scanner()
        super().work()
        self._read_tables()
        if self.session.known and self._trigger.can_watch(self.session.known):
            self._watch_panel()

    def _watch_panel(self) -> None:
        """Poll the button and the paper sensor, and queue a run when they ask. It ends on other work."""
        while not self._woken.is_set() and (reading := self.session.read_panel()):
            self.heartbeat()
            if self._trigger.fires(reading):
                try:
                    with self.store.transaction():
                        self.scan("scanner", requests.Scan(source=buttons.source_for(self.session, reading)))
                except AgentError as error:
                    log.warning("The scanner asked for a run, which was refused: %s", error)
            self._woken.wait(buttons.POLL_SECONDS)

    def option_table(self) -> dict[str, Any] | None:
        """A SANE device's options. Any thread may ask, and this one reads them."""
        if not self.session.sane:
            return None
        if self.jobs("queued", "running"):
            raise Fault("busy", "The scanner is in a run. Ask again when that has ended.")
        table: Future[dict[str, Any]] = Future()
        self._tables_wanted.put(table)
        self.wake()
        try:
            return table.result(_TABLE_SECONDS)
        except TimeoutError:
            raise Fault("hang", "The scanner did not give its options in time.") from None

    def _read_tables(self) -> None:
        while self.session.sane and not self._tables_wanted.empty():
            table = self._tables_wanted.get()
            try:
                table.set_result(self.session.sane.option_table())
            except Fault as fault:
                table.set_exception(fault)

    def on_event(self, event: events.Event) -> None:
        if isinstance(event, events.JobChanged) and self.jobs("queued"):
            self.wake()

    def _look_for_scanner(self) -> None:
        before = str(self.session.fault)
        with suppress(Fault):
            self.session.device()
        if self.session.fault and str(self.session.fault) != before:
            log.warning("%s", self.session.fault)

    def _move_paper(self, job: Job) -> None:
        try:
            if job.kind == "rescan":
                flatbed_rescan.improve(
                    self.session, self._models, job, job.args["page"], job.args.get("asked", False)
                )
                return
            run = ScanRun(self.session, job, msgspec.convert(job.args, ScanOrder))
            try:
                run.scan()
            finally:
                self._trigger.after_run(run.emptied_feeder)
            if run.last and run.last.page == flatbed_rescan.on_glass(self.store):
                flatbed_rescan.improve(self.session, self._models, job, run.last.page)
        except Fault as fault:
            self._record_fault(job, fault)
            raise AgentError("scanner", str(fault)) from fault
        except AgentError as error:
            self._record_fault(job, error.__cause__)
            raise
        finally:
            self.session.show("ready")

    def _record_fault(self, job: Job, cause: BaseException | None) -> None:
        """Keep a record of a jam or the like, for the shift report."""
        if isinstance(cause, Fault) and cause.kind != "cancelled":
            batch = job.args.get("batch") or self.store.pages.get(job.args["page"]).batch
            self.store.faults.insert(ScannerFault(batch=batch, kind=cause.kind))

    def end(self, job: Job, failure: str | None) -> None:
        """Record how a job ended. After a failure, keep every whole side and pause the batch."""
        intake.finish_arrivals(self.store, job.id)
        super().end(job, failure and stacks.after_failure(self.store, failure))

    def _queue(self, kind: str, operator: str, **args: object) -> int:
        if self.stopping.is_set():
            raise AgentError("conflict", "The daemon is stopping.")
        if not self.jobs("queued", "running"):
            self.session.cancelled.clear()
            self.session.pausing.clear()
        return queue_job(self.store, kind, operator, **args)

    def _order(self, kind: str, operator: str, order: ScanOrder) -> int:
        if any(job.kind != "rescan" for job in self.jobs("queued", "running")):
            raise AgentError("conflict", "The scanner is in a run. Let it end, or cancel it.")
        return self._queue(kind, operator, **msgspec.to_builtins(order))

    def scan(self, operator: str, request: requests.Scan) -> int:
        store = self.store
        if request.before and request.replace:
            raise AgentError("invalid", "A scan goes before a page or replaces one, not both.")
        source = request.source
        if anchor := request.before or request.replace:
            if source in ("fronts", "backs") or (request.replace and source == "duplex"):
                raise AgentError("invalid", f"Pages cannot be put in place from the source {source}.")
            batch = store.batches.get(edits.batch_of(store.pages.get(anchor)))
        else:
            batch = batches.select(store, request.batch) if request.batch else batches.for_new_pages(store)
        if source == "backs" and not edits.waiting_sides(store, batch.id)[0]:
            raise AgentError("conflict", "No fronts wait for their backs. Scan the fronts first.")
        order = ScanOrder(batch=batch.id, source=source, before=request.before, replace=request.replace)
        return self._order("scan", operator, order)

    def refeed(self, operator: str, request: requests.Refeed) -> int:
        store = self.store
        groups = store.pages.to_refeed(batches.find(store, request.batch).id if request.batch else None)
        if request.protocol is None and len(groups) > 1:
            raise AgentError("invalid", f"A run has one protocol. Name one of: {', '.join(groups)}.")
        protocol = (
            protocols.find(store.setup, request.protocol) if request.protocol else next(iter(groups), None)
        )
        if protocol not in groups:
            raise AgentError("conflict", "No such pages are on the re-feed list.")
        pages = groups[protocol][: refeeds.MAX_RUN]
        batch = edits.batch_of(store.pages.get(pages[0]))
        return self._order(
            "refeed", operator, ScanOrder(batch=batch, source=request.source, protocol=protocol, pages=pages)
        )

    def rescan(self, operator: str) -> int:
        page = self.store.pages.one(id=flatbed_rescan.on_glass(self.store))
        if not (page and (page.derived.refeed or page.derived.to_analyse or flatbed_rescan.is_spoilt(page))):
            raise AgentError("conflict", "No page on the glass needs a better scan.")
        return self._queue("rescan", operator, page=page.id, asked=True)

    def rescan_if_due(self, operator: str, validated: set[int]) -> int | None:
        page = self.store.pages.one(id=flatbed_rescan.on_glass(self.store))
        if (
            page
            and validated & {page.id, page.derived.lead}
            and (page.derived.refeed or page.derived.to_analyse)
        ):
            return self._queue("rescan", operator, page=page.id)
        return None

    def pause(self) -> int | None:
        """Stop as soon as that loses no sheet. Returns the job that is stopping, if any."""
        self.abandon("The scan was stopped before it began.", "queued")
        self.session.pausing.set()
        return next((job.id for job in self.jobs("running")), None)

    def cancel(self) -> int | None:
        if job := self.pause():
            self.session.cancel()
        return job

    def stop(self) -> None:
        super().stop()
        self.session.pausing.set()
