"""The outbox: how each file stands with each destination. It is derived from the pages and the ledger."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import get_args

from scanner_agent.export import deliveries
from scanner_agent.export.destinations import kind_of
from scanner_agent.export.formats import FORMATS, Format, format_of
from scanner_agent.export.options import ExportOptions
from scanner_agent.export.plan import BatchPlanner
from scanner_agent.reports.places import unnamed
from scanner_agent.store.ledger import Ledger
from scanner_agent.store.store import Store
from scanner_agent.wire.exports import Delivery, PlannedFile
from scanner_agent.wire.views import OutboxKind, Outstanding, OutstandingFile

_LISTED = 100


class Survey:
    """Lists how a batch's files stand with the automatic destinations, and with any other that has had one of
    them.
    """

    def __init__(self, store: Store, options: ExportOptions) -> None:
        self._store, self._options, preset = store, options, store.setup.preset
        self._targets = {
            name: (one.id, FORMATS[one.format_for(preset)], one) for name, one in options.destinations.items()
        }
        self._names = {key: name for name, (key, _, _) in self._targets.items()}
        self._automatic = {(key, form): one for key, form, one in self._targets.values() if one.automatic}

    def of_batch(self, batch_id: int) -> Iterator[OutstandingFile]:
        batch = self._store.batches.get(batch_id)
        places = {(key, form) for key, form in self._automatic if form.by_document or batch.is_over}
        places |= {(key, format_of(kind)) for key, kind in Ledger(self._store).kinds_sent(batch_id)}
        for_documents = [one for _, form, one in self._targets.values() if form.by_document]
        is_routed = for_documents and all(one.classes is not None for one in for_documents)
        if not (places or is_routed):
            return
        planner, sent = BatchPlanner(self._store, batch_id), set[int]()
        for key, form in sorted(places, key=lambda place: (place[0], place[1].kinds)):
            place = self._names.get(key) or unnamed(self._store, batch_id, key)
            for entry in self._of_destination(planner, key, form):
                entry.place = place
                sent.update(entry.pages if entry.kind in ("sent", "untaken") else ())
                yield entry
        for planned in planner.files(FORMATS["pdf"]) if is_routed else ():
            is_open = planned.label and not (planned.pruned or sent.issuperset(planned.contents.pages))
            if is_open and not any(one.takes(planned.label) for one in for_documents):
                yield _unsent(
                    "unrouted", planner, "", planned, f"no destination takes the class {planned.label}"
                )

    def _of_destination(self, planner: BatchPlanner, key: str, form: Format) -> Iterator[OutstandingFile]:
        automatic, name = self._automatic.get((key, form)), self._names.get(key, key[:8])
        files = planner.files(form, self._options, automatic=bool(automatic))
        plan = deliveries.plan(self._store, planner, key, form, files, self._options)
        corrects_itself = automatic and kind_of(automatic).takes_corrections
        listed = set[int]()
        for planned in plan.parcels:
            if planned.contents.kind != form.kinds[0] or planned.state == "delivered":
                continue
            upload, is_late = planned.upload, planned.late if planner.mail and form.by_document else plan.over
            if upload and upload.refusal:
                yield _unsent("refused", planner, name, planned, upload.refusal)
            elif why := "the server has not confirmed it yet" if upload else planned.waits:
                is_late = upload.time < self._options.overdue_before() if upload else is_late
                yield _unsent("overdue" if is_late else "held", planner, name, planned, why)
            elif automatic and form.by_document and planned.state == "new" and not planned.pruned:
                yield _unsent("held", planner, name, planned, "it is next to go")
            else:
                continue
            listed.update(planned.replaces if corrects_itself or upload else ())
        for one in plan.deliveries:
            if one.id in listed and not one.refusal:
                continue
            if one.changed and corrects_itself and not one.refusal:
                yield _sent("held", planner, name, one, f"{one.changed}, and is about to be corrected")
            elif one.changed:
                yield _sent(
                    "outdated", planner, name, one, "; ".join(filter(None, (one.changed, one.refusal)))
                )
            elif one.untaken:
                yield _sent("untaken", planner, name, one, "it still lies in the folder")
            elif one.contents.kind == form.kinds[0]:
                yield _sent("sent", planner, name, one, "")


def _unsent(
    kind: OutboxKind, planner: BatchPlanner, to: str, planned: PlannedFile, why: str
) -> OutstandingFile:
    pages, title = planned.contents.pages or [planned.document], planned.contents.title
    return OutstandingFile(
        kind, planner.batch.name, to, None, pages, why, planned.time, planned.document, planned.label, title
    )


def _sent(kind: OutboxKind, planner: BatchPlanner, to: str, one: Delivery, why: str) -> OutstandingFile:
    contents = one.contents
    entry = OutstandingFile(kind, planner.batch.name, to, one.file, contents.pages, why, one.time)
    entry.document, entry.title = contents.document or contents.pages[0], contents.title
    entry.label = planner.classes[contents.label].name if contents.label else None
    entry.delivery, entry.remote_id = one.id, one.remote_id
    return entry


def in_order(files: Sequence[OutstandingFile]) -> list[OutstandingFile]:
    """The most urgent kinds first. Of each kind the oldest come first, but of those sent the newest."""
    urgency = get_args(OutboxKind)
    return sorted(
        files, key=lambda one: (urgency.index(one.kind), -one.since if one.kind == "sent" else one.since)
    )


def summary(files: Sequence[OutstandingFile]) -> Outstanding:
    """Count the files by kind, and list the most urgent.

    They must not include those that were simply sent.
    """
    counts: dict[str, int] = Counter(one.kind for one in files)
    return Outstanding(**counts, files=in_order(files)[:_LISTED])
