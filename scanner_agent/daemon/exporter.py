"""Exports and prunes by itself, as the configuration says, and runs the exports that clients ask for."""

import time
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from scanner_agent.domain.errors import AgentError
from scanner_agent.domain.records import Job
from scanner_agent.export.destinations import kind_of
from scanner_agent.export.destinations.base import ExportOrder
from scanner_agent.export.options import ExportOptions, Target
from scanner_agent.export.pruning import queue_prune
from scanner_agent.export.report import ExportReport
from scanner_agent.export.run import exporting
from scanner_agent.store import disk_space, events
from scanner_agent.store.store import Store
from scanner_agent.wire.client import Client
from scanner_agent.wire.exports import Plan, Prune
from scanner_agent.workers import JobWorker, warn

_OPERATOR = "automatic"
_LOOK_AGAIN_SECONDS = 30.0
"""How often batches are checked for what changes with no event: mail gets overdue, and a day's batch ends."""
_FOLLOW_UP_SECONDS = 1.0, 20.0
"""How often a destination is asked what became of its deliveries: while some are on their way, and else."""
_RETRY_SECONDS = 1.0, 60.0
_FAILED_FILE_SECONDS = 600.0
_PRUNE_SECONDS = 3600.0


@dataclass
class _DestinationState:
    """The exporter's state for one destination.

    A restart may forget it: the ledger holds all that matters.
    """

    target: Target
    due: dict[int, float]
    """Batches, and when to look at each."""
    failed: dict[int, list[str]] = field(default_factory=dict)
    problem: str | None = None
    pause: float = 0.5
    """Seconds before the next retry.

    It starts above 0, so an automatic destination is tried even with nothing due.
    """
    not_before: float = 0.0
    next_follow_up: float = 0.0
    follow_up_problem: str | None = None
    """Why the last follow-up failed."""


class ExportJobs(JobWorker):
    """Runs the exports that clients ask for."""

    name = "exporting"

    def __init__(self, store: Store, options: ExportOptions, sockets: Path) -> None:
        super().__init__(store, {"export": self._export})
        self.options = options
        self._connect = partial(Client, sockets, timeout=60)

    def _export(self, job: Job) -> None:
        target = self.options.destination(job.args["destination"])
        wishes = {name: job.args[name] for name in ("again", "afresh", "include_waiting")}
        order, report = (
            ExportOrder(**wishes, heartbeat=partial(self.pause_for_others, 0), store=self.store),
            ExportReport(),
        )
        try:
            with self._connect(operator=job.operator) as client, exporting(client, target, order) as export:
                for item in export.run(job.args["batch"]):
                    report.add(item)
                    if item.state == "delivered":
                        self.store.jobs.update(job.id, done=report.counts["delivered"])
        finally:
            self.store.jobs.update(job.id, result=dict(report.counts))
            warn(
                self.store, job.id, *report.sentences("waiting", "changed", "removed", "pruned", "delivered")
            )
        if failures := report.sentences("failed"):
            raise AgentError("failed", " ".join(failures[:5]))


class Exporter(ExportJobs):
    """Also delivers to the automatic destinations, follows all of them up, and prunes on schedule."""

    interval = 0.5

    def __init__(self, store: Store, options: ExportOptions, sockets: Path) -> None:
        super().__init__(store, options, sockets)
        self._events: set[events.Event] = set()
        self._destinations: dict[str, _DestinationState] = {}
        self._read: ExportOptions | None = None
        self._next_prune = 0.0

    def on_event(self, event: events.Event) -> None:
        super().on_event(event)
        if isinstance(event, events.PageChanged | events.BatchChanged | events.FileDelivered):
            self._events.add(event)

    def work(self) -> None:
        disk_space.keep_reserve(self.store.folder)
        super().work()
        if self._read is not self.options:
            self._read_options()
        self._follow_changes()
        for name, one in self._destinations.items():
            if one.target.automatic:
                self._deliver_due(name, one)
            self._follow_up(one)
        self._prune_if_due()
        problems = [
            f"{name}: {problem}"
            for name, one in self._destinations.items()
            for problem in [
                one.problem or one.follow_up_problem,
                *(line for lines in one.failed.values() for line in lines),
            ]
            if problem
        ]
        if problems and not self.stopping.is_set():
            raise AgentError("storage", " ".join(problems[:5]))

    def _read_options(self) -> None:
        """Take up the export options, at the start and after a reload.

        Every batch is checked again, and failures are retried.
        """
        self._read, self._next_prune = self.options, 0.0
        everything = self.store.batches.ids()
        self._destinations = {
            name: _DestinationState(target, dict.fromkeys(everything if target.automatic else (), 0.0))
            for name, target in self._read.destinations.items()
        }

    def _follow_changes(self) -> None:
        heard = [self._events.pop() for _ in range(len(self._events))]
        if not (heard and self._destinations):
            return
        changed = self.store.batches_changed_by(heard)
        for one in self._destinations.values():
            if one.target.automatic:
                one.due |= dict.fromkeys(changed, 0.0)
            if any(isinstance(event, events.FileDelivered) for event in heard) and not one.follow_up_problem:
                one.next_follow_up = min(one.next_follow_up, time.monotonic() + _FOLLOW_UP_SECONDS[0])

    def _follow_up(self, one: _DestinationState) -> None:
        """Ask a destination what became of its deliveries, if it is time to."""
        if time.monotonic() < one.next_follow_up:
            return
        is_urgent, heartbeat, began = False, partial(self.pause_for_others, 0), time.monotonic()
        try:
            is_urgent, one.follow_up_problem = (
                kind_of(one.target).follow_up(self.store, one.target, heartbeat),
                None,
            )
        except (AgentError, OSError) as error:
            one.follow_up_problem = f"{error} It is tried again, and nothing is lost."
        # A server that is slow to answer is asked less often.
        soon = min(_FOLLOW_UP_SECONDS[0] + 3 * (time.monotonic() - began), _FOLLOW_UP_SECONDS[1])
        one.next_follow_up = time.monotonic() + (soon if is_urgent else _FOLLOW_UP_SECONDS[1])

    def _deliver_due(self, name: str, one: _DestinationState) -> None:
        now = time.monotonic()
        due = sorted(batch for batch, when in one.due.items() if when <= now)
        if now < one.not_before or not (due or one.pause):
            return
        order = ExportOrder(automatic=True, heartbeat=partial(self.pause_for_others, 0), store=self.store)
        try:
            with self._connect(operator=_OPERATOR) as client, exporting(client, one.target, order) as export:
                for batch_id in due:
                    [batch] = client.batches(self.store.batches.get(batch_id).name).batches
                    plan, report = export.plan(batch), ExportReport()
                    for item in export.deliver(batch, plan):
                        report.add(item)
                    self._note(name, one, batch_id, plan, report)
        except AgentError as error:
            one.pause = min(max(2 * one.pause, _RETRY_SECONDS[0]), _RETRY_SECONDS[1])
            one.not_before = time.monotonic() + one.pause
            if error.code != "busy":
                one.problem = f"{error} It is tried again, and nothing is lost."
        else:
            one.next_follow_up = 0.0 if one.problem else one.next_follow_up
            one.problem, one.pause = None, 0.0

    def _note(self, name: str, one: _DestinationState, batch: int, plan: Plan, report: ExportReport) -> None:
        """Tell the operator what is new, and choose when to look at the batch again."""
        for sentence in report.sentences("delivered"):
            self.store.notify(f"Export to {name}: {sentence}")
        one.failed[batch] = report.sentences("failed")
        dues = [*(file.due for file in plan.parcels), *(file.due for file in plan.deliveries)]
        if times := list(filter(None, dues)):
            one.due[batch] = time.monotonic() + min(times) - time.time()
        elif report.counts["failed"]:
            one.due[batch] = time.monotonic() + _FAILED_FILE_SECONDS
        elif report.counts["waiting"] or not plan.over:
            soon = min(_LOOK_AGAIN_SECONDS, max(1, 60 * self.options.unsorted_after_minutes))
            one.due[batch] = time.monotonic() + soon
        else:
            del one.due[batch]

    def _prune_if_due(self) -> None:
        options = self.options
        if options.prune_after_days is None or time.monotonic() < self._next_prune:
            return
        self._next_prune = time.monotonic() + _PRUNE_SECONDS
        request = Prune(days=options.prune_after_days, left_out=options.prune_left_out)
        queue_prune(self.store, _OPERATOR, request, options)
