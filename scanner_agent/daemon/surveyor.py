"""Keeps the list of files that need the operator current, so that a status need not work it out."""

import time

from scanner_agent.export.options import ExportOptions
from scanner_agent.export.outbox import Survey, summary
from scanner_agent.station import Station
from scanner_agent.store import events
from scanner_agent.wire.views import OutstandingFile
from scanner_agent.workers import Worker

_LOOK_AGAIN_SECONDS = 30.0
"""How often batches are checked for what changes with no event: mail gets overdue, and a day's batch ends."""
_REST = 3.0
"""After a round it rests this many times as long, which bounds its share of a core while pages pour in."""
_LONGEST_REST_SECONDS = 5.0


class Surveyor(Worker):
    """The worker that keeps the outbox's summary current.

    That is derived from the store, so each start makes it afresh.
    """

    name = "surveying"
    niceness = 5

    def __init__(self, station: Station, options: ExportOptions) -> None:
        super().__init__(station.store)
        self._station = station
        self._events: set[events.Event] = set()
        self._reconfigured = False
        self._found: dict[int, list[OutstandingFile]] = {}
        self.batches: list[int] = []
        """The batches that have files that need the operator."""
        self._due: set[int] = set()
        self._timed: set[int] = set()
        """The batches in which the passing of time may change something."""
        self._next_look = self._next_round = 0.0
        self._has_news = False
        self.configure(options)

    def configure(self, options: ExportOptions) -> None:
        self._survey = Survey(self.store, options)
        self.interval = min(_LOOK_AGAIN_SECONDS, max(1, 60 * options.unsorted_after_minutes))
        self._reconfigured = True
        self.wake()

    def on_event(self, event: events.Event) -> None:
        if isinstance(
            event, events.PageChanged | events.BatchChanged | events.FileDelivered | events.ClassesChanged
        ):
            self._events.add(event)
            self.wake()

    def work(self) -> None:
        if self.stopping.wait(max(0, self._next_round - time.monotonic())):
            return
        began = time.thread_time()
        self._note_changes()
        self._has_news = bool(self._due)
        for batch in sorted(self._due, reverse=True):
            if self.stopping.is_set():
                return
            self.heartbeat()
            self._look_at(batch)
            self._due.remove(batch)
        self._station.outstanding = summary([one for files in self._found.values() for one in files])
        self.batches = list(self._found)
        rest = min(_REST * (time.thread_time() - began), _LONGEST_REST_SECONDS)
        self._next_round = time.monotonic() + rest

    def on_idle(self) -> None:
        if self._has_news:
            self.store.db.changed(events.StatusChanged())

    def _note_changes(self) -> None:
        heard = [self._events.pop() for _ in range(len(self._events))]
        self._due |= self.store.batches_changed_by(heard)
        if self._reconfigured:
            self._reconfigured = False
            self._due |= set(self.store.batches.ids())
        # A merge of classes may bring a file up to date, and a new name alters how it is described.
        if any(isinstance(event, events.ClassesChanged) for event in heard):
            self._due |= self._found.keys()
        if time.monotonic() >= self._next_look:
            self._due |= self._timed
            self._next_look = time.monotonic() + (self.interval or 0)

    def _look_at(self, batch_id: int) -> None:
        batch = self.store.batches.one(id=batch_id)
        files = [one for one in self._survey.of_batch(batch_id) if one.kind != "sent"] if batch else []
        self._found.pop(batch_id, None)
        self._timed.discard(batch_id)
        if files:
            self._found[batch_id] = files
        if batch and ((batch.daily and not batch.is_over) or any(one.kind == "held" for one in files)):
            self._timed.add(batch_id)
