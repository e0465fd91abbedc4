"""The files that need the operator: those that are held back, and those that changed after they went."""

from collections import Counter
from collections.abc import Iterator, Sequence

from scanner_agent.export import deliveries
from scanner_agent.export.formats import FORMATS, format_of
from scanner_agent.export.options import ExportOptions
from scanner_agent.export.plan import BatchPlanner
from scanner_agent.store.ledger import Ledger
from scanner_agent.store.store import Store
from scanner_agent.wire.views import Outstanding, OutstandingFile

_LISTED = 100
_URGENCY = ("overdue", "outdated", "held")


class Survey:
    """Looks at the automatic destinations, and at any other that has had a file of the batch."""

    def __init__(self, store: Store, options: ExportOptions) -> None:
        self._store, self._options = store, options
        targets = {name: (one.id, one) for name, one in options.destinations.items()}
        self._names = {key: name for name, (key, _) in targets.items()}
        self._automatic = [(key, one) for key, one in targets.values() if one.automatic]

    def of_batch(self, batch_id: int) -> Iterator[OutstandingFile]:
        store, batch = self._store, self._store.batches.get(batch_id)
        automatic = {(key, FORMATS[one.format_for(store.setup.preset)]) for key, one in self._automatic}
        places = {(key, form) for key, form in automatic if form.by_document or batch.is_over}
        places |= {(key, format_of(kind)) for key, kind in Ledger(store).kinds_sent(batch_id)}
        if not places:
            return
        reading = BatchPlanner(store, batch_id)
        for key, form in sorted(places, key=lambda place: (place[0], place[1].kinds)):
            parcels = reading.parcels(form, self._options, automatic=(key, form) in automatic)
            plan = deliveries.plan(store, reading, key, form, parcels, self._options)
            where = batch.name, self._names.get(key, key[:8])
            for one in plan.deliveries:
                if one.changed:
                    pages = [part.page for part in one.contents.parts]
                    yield OutstandingFile("outdated", *where, one.file, pages, one.changed, one.time)
            for planned in parcels:
                is_unsent = planned.contents.kind == form.kinds[0] and planned.state != "delivered"
                if is_unsent and planned.waits:
                    pages = [part.page for part in planned.contents.parts] or [planned.document]
                    is_late = planned.late if reading.mail and form.by_document else batch.is_over
                    yield OutstandingFile(
                        "overdue" if is_late else "held", *where, None, pages, planned.waits, planned.time
                    )


def summary(files: Sequence[OutstandingFile]) -> Outstanding:
    counts = Counter(one.kind for one in files)
    urgent = sorted(files, key=lambda one: (_URGENCY.index(one.kind), one.since))
    return Outstanding(counts["held"], counts["overdue"], counts["outdated"], urgent[:_LISTED])
