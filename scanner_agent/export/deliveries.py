"""What was delivered, against what would be sent today.

Files are matched by the pages in them. A document's id, number and name can all change.
"""

from collections import defaultdict
from itertools import groupby

from scanner_agent.export.formats import Format, format_of
from scanner_agent.export.plan import BatchPlanner
from scanner_agent.store import ledger
from scanner_agent.store.store import Store
from scanner_agent.wire.exports import Contents, Delivery, Plan, PlannedFile


def view(record: ledger.Delivery) -> Delivery:
    shared = set(Delivery.__struct_fields__) & set(record.__struct_fields__)
    return Delivery(**{name: getattr(record, name) for name in shared})


def plan(
    store: Store, reading: BatchPlanner, destination: str, form: Format, parcels: list[PlannedFile]
) -> Plan:
    records = ledger.Ledger(store).standing(reading.batch.id, destination)
    deliveries = [view(record) for record in records if format_of(record.contents.kind) is form]
    _compare(reading, parcels, deliveries)
    return Plan(reading.batch.is_over, parcels, deliveries)


def listing(store: Store, batch: int, destination: str | None) -> list[Delivery]:
    reading = BatchPlanner(store, batch)
    deliveries = list(map(view, ledger.Ledger(store).standing(batch, destination)))
    in_groups = sorted(deliveries, key=lambda one: one.destination)
    forms = {format_of(one.contents.kind) for one in deliveries}
    for _, group in groupby(in_groups, lambda one: one.destination):
        _compare(reading, [one for form in forms for one in reading.parcels(form)], list(group))
    return deliveries


def _claims(contents: Contents) -> list[tuple[str, str, int]]:
    """What no two files of a kind can both have: a page, or a master's number."""
    claims = [(contents.kind, "page", part.page) for part in contents.parts]
    numbered = contents.kind != "sidecar" and not format_of(contents.kind).by_document
    return [*claims, *([(contents.kind, "number", contents.number)] if numbered else [])]


def _compare(reading: BatchPlanner, parcels: list[PlannedFile], deliveries: list[Delivery]) -> None:
    """Say of each delivery how it has changed, and of each parcel which deliveries it stands for."""
    holders = defaultdict(list)
    for delivery in deliveries:
        delivery.only_copy = any(part.capture in reading.pruned for part in delivery.contents.parts)
        if delivery.contents.kind != "sidecar":
            delivery.changed = "its pages are now left out"
        for claim in _claims(delivery.contents):
            holders[claim].append(delivery)

    for planned in parcels:
        for claim in _claims(planned.contents):
            for delivery in holders[claim] if claim[1] == "page" else ():
                delivery.changed = _difference(reading, delivery.contents, planned)

    for planned in parcels:
        rivals = {one.id: one for claim in _claims(planned.contents) for one in holders[claim]}.values()
        same = [one for one in rivals if not one.changed and one.contents.parts == planned.contents.parts]
        stale = [one for one in rivals if one.changed]
        planned.state = "delivered" if same else "changed" if stale else "new"
        planned.replaces = [one.id for one in same or stale]


def _difference(reading: BatchPlanner, old: Contents, planned: PlannedFile) -> str | None:
    new = planned.contents
    if [part.page for part in old.parts] != [part.page for part in new.parts]:
        return "it has other pages, or another order"
    if [part.capture for part in old.parts] != [part.capture for part in new.parts]:
        return "a page has a new master"
    if old.parts != new.parts:
        return "a page was turned"
    if not format_of(old.kind).by_document:
        return f"its number is now {new.number}" if old.number != new.number else None
    # A class that is merely in doubt again is no change yet.
    if new.label and reading.current(old.label) != new.label:
        return f"its class is now {planned.label}"
    return None
