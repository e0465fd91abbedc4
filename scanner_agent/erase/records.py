"""The first half of an erasure, which is one transaction: it empties the pages' records.

An erased page stays as a discarded one with nothing on it, which holds its place between its neighbours.
"""

from pathlib import Path

from msgspec.structs import replace

from scanner_agent.domain.acts import Act, FieldEdit, PageChanges
from scanner_agent.domain.findings import Findings
from scanner_agent.domain.page import Capture, Observed, OperatorInput, Page
from scanner_agent.domain.search_text import squeezed
from scanner_agent.domain.types import counted
from scanner_agent.editing.changes import changing
from scanner_agent.erase import reach
from scanner_agent.imaging.barcodes import PATCH
from scanner_agent.store import state_keys
from scanner_agent.store.erasure import Erasures, checksum_of_name
from scanner_agent.store.ledger import Ledger
from scanner_agent.store.store import Store

_TELLING_LETTERS = 25
"""How many letters of a title or barcode are looked for in a file's name, which may hold only its start."""


def erase(store: Store, operator: str, pages: list[Page]) -> None:
    """Empty these pages, and note what `files.finish` has still to do. Call it in a transaction."""
    ids, erasures = [page.id for page in pages], Erasures(store.db)
    captures = store.captures.where(page=ids)
    files = {file for file in [one.file for one in pages] + [one.file for one in captures] if file}
    files -= set(erasures.files_of_other_pages(files, ids))
    words = _titles(store, pages)
    words |= {code.text for one in captures for code in one.findings.barcodes if code.format != PATCH}
    words -= set(store.setup.separators)
    words |= _redact_deliveries(store, pages, words) | {Path(file).name for file in files}

    erasures.bar_sources(one.sha256 for one in captures if one.source == "folder")
    erasures.bar_sources(checksum_of_name(one.origin) for one in captures if one.origin)
    for file in files:
        erasures.forget_watched_file(file)
    for capture in captures:
        store.captures.save(_emptied(capture))
    _empty_pages(store, operator, pages)
    erasures.delete_traces(ids)
    store.search.update(ids)
    _redact_acts(store, operator, pages)
    if store.get_state(state_keys.PAGE_ON_GLASS) in ids:
        store.set_state(state_keys.PAGE_ON_GLASS, None)
    if any(page.taught for page in pages):
        store.set_state(state_keys.LAST_TAUGHT_PAGE, None)

    pending = store.get_state(state_keys.BEING_ERASED) or state_keys.Erasure()
    paths = {*pending.paths, *(one.path for one in captures)}
    store.set_state(state_keys.BEING_ERASED, state_keys.Erasure(paths, pending.words | words | files))


def _titles(store: Store, pages: list[Page]) -> set[str]:
    """All the titles that these pages have ever had."""
    logged = (one.detail for one in store.log.where(page=[page.id for page in pages], kind="title"))
    return set(filter(None, (*logged, *(page.manual.title for page in pages)))) - {"withdrawn"}


def _empty_pages(store: Store, operator: str, pages: list[Page]) -> None:
    ids = {page.id for page in pages}
    before = {batch: store.pages.documents(batch) for batch in store.pages.batches_of(ids)}
    with changing(store, operator) as change:
        for page in map(change.page, ids):
            observed, manual = page.observed, page.manual
            page.starts = page.starts or page.derived.document == page.id
            page.file, page.taught, page.width, page.height, page.dpi = None, None, 0, 0, None
            page.observed = Observed(
                basis=observed.basis,
                master=page.derived.master,
                revision=observed.revision + 1,
                adrift=observed.adrift,
                twin=observed.twin,
                began_batch=True,
            )
            page.manual = OperatorInput(
                erased=True,
                discarded=True,
                blank=manual.blank,
                separator=manual.separator,
                cut=manual.cut or None,
            )
    # A guess or a code may have been all that parted two documents, and it went with its page.
    with changing(store, operator) as change:
        for batch, members in before.items():
            was_in, last = {one.id: one.document for one in members}, None
            for one in store.pages.documents(batch):
                if last and last.document == one.document and was_in.get(last.id) != was_in.get(one.id):
                    change.page(one.id).manual.cut, change.page(one.id).manual.joined = True, None
                last = one


def _emptied(capture: Capture) -> Capture:
    """The empty record of an erased capture.

    It keeps its place in its file, so that an export never takes that file to hold only the other pages.
    """
    found = capture.findings
    return Capture(
        id=capture.id,
        page=capture.page,
        job=capture.job,
        time=capture.time,
        path=capture.path,
        frame=capture.frame,
        device=capture.device,
        source=capture.source,
        pruned=True,
        inspected=True,
        findings=Findings(blank=found.blank, separator=found.separator, starts=found.starts),
    )


def _redact_deliveries(store: Store, pages: list[Page], words: set[str]) -> set[str]:
    """Take titles and barcodes out of the ledger. Returns the names of the files that were named after one.

    Those files are forgotten. Any other stays on record as outdated, so that an export can replace it.
    """
    starts = {squeezed(word[:_TELLING_LETTERS]) for word in words} - {""}
    ledger, names = Ledger(store), set()

    def tells(text: object) -> bool:
        return isinstance(text, str) and any(start in squeezed(text) for start in starts)

    for delivery in reach.deliveries_of(store, pages):
        if tells(delivery.file):
            names.add(Path(delivery.file).name)
            delivery.file, delivery.retired, delivery.staged, delivery.untaken = "erased", True, None, False
        if tells(delivery.contents.title):
            delivery.contents = replace(delivery.contents, title=None)
        if receipt := delivery.receipt:
            receipt.details = {name: one for name, one in receipt.details.items() if not tells(one)}
            receipt.details.pop("archive_serial_number", None)
        if delivery.refusal:
            delivery.refusal = "One of its pages was erased."
        ledger.save(delivery)
    return names


def _redact_acts(store: Store, operator: str, pages: list[Page]) -> None:
    """Empty the earlier acts on these pages, and record this one, so that `undo` can say why it stops."""
    marks = {page.id: FieldEdit(page.id, "manual.erased", True, True) for page in pages}
    for act in store.acts.where(id=Erasures(store.db).acts_on(list(marks))):
        act.changes.edits = [marks.get(edit.page, edit) for edit in act.changes.edits]
        if not act.of_classes:
            act.summary = "A change to a page that was erased since"
        store.acts.save(act)
    if pages:
        summary, changes = f"{counted(len(pages), 'page')} erased", PageChanges(edits=list(marks.values()))
        store.acts.insert(
            Act(operator=operator, kind="erase", summary=summary, batch=pages[0].batch, changes=changes)
        )
