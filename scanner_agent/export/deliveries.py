"""What was delivered, against what would be sent today.

Files are matched by the pages in them. A document's id, number and name can all change.
"""

from collections import defaultdict
from itertools import groupby

from scanner_agent.domain.book import Book
from scanner_agent.export.formats import Format, format_of
from scanner_agent.export.options import ExportOptions
from scanner_agent.export.plan import BatchPlanner
from scanner_agent.store import ledger
from scanner_agent.store.store import Store
from scanner_agent.wire.exports import Contents, Delivery, Plan, PlannedFile


def view(record: ledger.Delivery) -> Delivery:
    shared = set(Delivery.__struct_fields__) & set(record.__struct_fields__)
    remote_id = record.receipt.document if record.receipt else None
    return Delivery(**{name: getattr(record, name) for name in shared}, remote_id=remote_id)


def plan(
    store: Store,
    planner: BatchPlanner,
    destination: str,
    form: Format,
    files: list[PlannedFile],
    options: ExportOptions,
) -> Plan:
    """Plan an export: the files of a batch that a destination takes, each compared with what it has had."""
    with store.transaction():
        records = ledger.Ledger(store).standing(planner.batch.id, destination)
        uploads = ledger.Ledger(store).uploads(planner.batch.id, destination)
    deliveries = [view(record) for record in records if format_of(record.contents.kind) is form]
    _compare(planner, files, deliveries)
    for delivery in deliveries:
        delivery.due = planner.due(delivery.contents.pages, options) if delivery.changed else None
    for upload in uploads:
        _hold_for(planner, upload, files, deliveries)
    if form.by_document:
        taken = {label for label in {one.label for one in files} if options.takes(destination, label)}
        files = [one for one in files if one.label in taken or not one.label or one.state == "delivered"]
        for planned in files:
            if planned.label not in taken:  # it may yet get a class that is taken
                planned.waits, planned.unsettled = planned.waits or "it has no class", True
    return Plan(planner.batch.is_over, files, deliveries, uploads=list(map(view, uploads)))


def _hold_for(
    planner: BatchPlanner, upload: ledger.Delivery, files: list[PlannedFile], deliveries: list[Delivery]
) -> None:
    """Hold the files that share pages with an unconfirmed upload. A refusal holds only the same file."""
    replaced = set(upload.receipt.replaces if upload.receipt else ())
    for planned in files:
        overlaps = set(planned.contents.pages) & set(upload.contents.pages) or replaced & set(
            planned.inherits
        )
        if overlaps and not (upload.refusal and _difference(planner, upload.contents, planned)):
            planned.upload = view(upload)
    for delivery in deliveries:
        if delivery.id in replaced and not upload.refusal:
            delivery.changed = None


def listing(store: Store, batch: int, destination: str | None) -> list[Delivery]:
    """A batch's deliveries, each with how it has changed since."""
    planner = BatchPlanner(store, batch)
    deliveries = list(map(view, ledger.Ledger(store).standing(batch, destination)))
    in_groups = sorted(deliveries, key=lambda one: one.destination)
    forms = {format_of(one.contents.kind) for one in deliveries}
    for _, group in groupby(in_groups, lambda one: one.destination):
        _compare(planner, [one for form in forms for one in planner.files(form)], list(group))
    return deliveries


def _claims(contents: Contents) -> list[tuple[str, str, int]]:
    """The keys by which a file is matched with earlier ones: its pages, and a master's number."""
    claims = [(contents.kind, "page", part.page) for part in contents.parts]
    numbered = contents.kind != "sidecar" and not format_of(contents.kind).by_document
    return [*claims, *([(contents.kind, "number", contents.number)] if numbered else [])]


def _compare(planner: BatchPlanner, files: list[PlannedFile], deliveries: list[Delivery]) -> None:
    """Set how each delivery has changed, and which deliveries each planned file takes the place of."""
    holders = defaultdict(list)
    for delivery in deliveries:
        delivery.only_copy = any(part.capture in planner.pruned for part in delivery.contents.parts)
        if delivery.contents.kind != "sidecar":
            delivery.changed = "its pages are now left out"
        for claim in _claims(delivery.contents):
            holders[claim].append(delivery)

    for planned in files:
        for claim in _claims(planned.contents):
            for delivery in holders[claim] if claim[1] == "page" else ():
                delivery.changed = _difference(planner, delivery.contents, planned)

    for planned in files:
        rivals = {one.id: one for claim in _claims(planned.contents) for one in holders[claim]}.values()
        same = [one for one in rivals if not one.changed and one.contents.parts == planned.contents.parts]
        stale = [one for one in rivals if one.changed]
        planned.state = "delivered" if same else "changed" if stale else "new"
        planned.replaces = [one.id for one in same or stale]

    by_page = {page: planned for planned in files for page in planned.contents.pages}
    for delivery in (one for one in deliveries if format_of(one.contents.kind).by_document):
        first = next((page for page in delivery.contents.pages if page in by_page), None)
        if first and delivery.id in by_page[first].replaces:
            by_page[first].inherits.append(delivery.id)
    ours = {one.id: one.contents.pages for one in deliveries}
    for planned in (one for one in files if len(one.inherits) > 1):
        order = planned.contents.pages
        planned.inherits.sort(key=lambda one: min(order.index(page) for page in ours[one] if page in order))


def page_difference(old: Contents, planned: PlannedFile) -> str | None:
    """How the pages of a delivered file differ from those that it would have now."""
    new = planned.contents
    if old.pages != new.pages:
        return "it has other pages, or another order"
    if [part.capture for part in old.parts] != [part.capture for part in new.parts]:
        return "a page has a new master"
    if [part.leaf for part in old.parts] != [part.leaf for part in new.parts]:
        return "a page was cropped anew"
    if old.parts != new.parts:
        return "a page was turned"
    if old.whole and new.whole and old.whole.parts != new.whole.parts:
        return "its blank pages have changed"
    if old.resolutions not in (None, new.resolutions):
        return "a page has another resolution"
    if old.languages not in (None, new.languages) and not planned.pruned:
        return "its text is now read in other languages"
    return None


def _difference(planner: BatchPlanner, old: Contents, planned: PlannedFile) -> str | None:
    """How a delivered file differs from what would be sent now: in its pages, number, class or title."""
    new = planned.contents
    if why := page_difference(old, planned):
        return why
    if not format_of(old.kind).by_document:
        is_renamed = (old.number, old.letter) != (new.number, new.letter)
        return f"its number is now {new.number}{new.letter}" if is_renamed else None
    if new.whole and new.whole.book != (old.whole.book if old.whole else Book()):
        return "its catalogue data have changed"
    if new.whole and old.whole and old.whole.page_labels != new.whole.page_labels:
        return "its pages have other labels"
    if new.whole and old.whole and old.whole.lacks and not (new.whole.lacks or planned.pruned):
        return "it is marked as incomplete, and is now whole"
    # A class that is merely in doubt again is no change yet.
    if new.label and planner.current(old.label) != new.label:
        return f"its class is now {planned.label}"
    return "it has another title" if old.title != new.title else None
