"""Storing a capture: on disk, synced and recorded, before anything looks at it."""

from collections.abc import Callable, Iterable
from contextlib import nullcontext
from copy import deepcopy
from typing import BinaryIO

from msgspec.structs import replace

from scanner_agent.domain.page import Capture, ManualCrop, Page
from scanner_agent.domain.records import Batch
from scanner_agent.domain.states import Flag
from scanner_agent.editing import acts, batches, edits, patch_sheets
from scanner_agent.editing.changes import Change, changing
from scanner_agent.learning import validations
from scanner_agent.store import evidence, state_keys
from scanner_agent.store.captures import Arrival, CaptureTarget, Retake
from scanner_agent.store.files import checksum, partial_of, write_with_checksum
from scanner_agent.store.store import Store
from scanner_drivers.files import PageInfo

_RETAKER = "watched folder"
"""The operator in whose name a file's new state withdraws quality validations, or takes over a crop."""


def receive(
    store: Store,
    write: Callable[[BinaryIO], object],
    suffix: str,
    captures: list[Capture],
    place: CaptureTarget,
) -> list[Capture]:
    """Write a file, and record its captures: one, or one for each page of an imported file."""
    arrival = store.arrivals.announce(Arrival(suffix=suffix, captures=captures, place=place))
    return _complete(store, arrival, write_with_checksum(store.folder / arrival.path, write))


def finish_arrivals(store: Store, job: int | None = None) -> None:
    """Record the whole files that a failed daemon or job left unrecorded, and delete the partial ones."""
    for arrival in store.arrivals.where():
        if job not in (None, arrival.captures[0].job):
            continue
        if (path := store.folder / arrival.path).exists():
            _complete(store, arrival, checksum(path))
        else:
            partial_of(path).unlink(missing_ok=True)
            store.arrivals.delete(arrival.id)


def _complete(store: Store, arrival: Arrival, sha256: str) -> list[Capture]:
    job, is_inserted = arrival.captures[0].job, arrival.place.before or arrival.place.replace
    with store.transaction(), acts.inserting(store, job) if job and is_inserted else nullcontext():
        store.arrivals.delete(arrival.id)
        return record(store, arrival.path, sha256, arrival.captures, arrival.place)


def captures_of(pages: Iterable[PageInfo], unread: Capture) -> list[Capture]:
    """A capture like `unread` for each page of a file."""
    return [
        replace(unread, **page._asdict() | {"dpi": unread.dpi or (round(page.dpi) if page.dpi else None)})
        for page in pages
    ]


def record(
    store: Store, path: str, sha256: str, captures: list[Capture], place: CaptureTarget
) -> list[Capture]:
    """Record a file that lies among the captures, and give each of its captures a page."""
    file = {"path": path, "sha256": sha256, "size": (store.folder / path).stat().st_size}
    job, source = captures[0].job, captures[0].source
    if place.retakes:
        by_frame = {one.frame: replace(one, **file) for one in captures}
        with store.transaction():
            return [_retake(store, one, by_frame) for one in _with_other_halves(store, place.retakes)]
    recorded = []
    with changing(store, store.jobs.get(job).operator if job else None) as change:
        place = _final_place(change, place, captures)
        for index, capture in enumerate(captures):
            if index < len(place.supersedes):
                old = change.capture(place.supersedes[index])
                for one in old, *evidence.other_halves(store, old):
                    recorded.append(_supersede(change, one.id, replace(capture, **file)))
                page = change.page(recorded[-1].page)
                continue
            page = change.page(place.onto) if place.onto else _new_page(change, place, capture, index)
            recorded.append(store.captures.insert(replace(capture, page=page.id, **file)))
            if not place.onto:
                page.observed.basis = page.observed.master = recorded[-1].id
        assert page.batch is not None
        if job and not place.onto:
            store.set_state(
                state_keys.PAGE_ON_GLASS,
                page.id if source == "flatbed" and not page.observed.matching else None,
            )
        in_stack = source in ("feeder", "duplex") and not (place.before or place.replace)
        if in_stack and not (place.onto or page.observed.matching or store.batches.get(page.batch).mid_stack):
            store.batches.update(page.batch, mid_stack=True, stack_head=page.id)
        if place.awaits_back or place.front:
            batches.expect_back(change, page.batch, page.id if place.awaits_back else None)
    return recorded


def _with_other_halves(store: Store, retakes: list[Retake]) -> list[Retake]:
    """An opening is retaken whole, even if one half is discarded, or was made only a moment ago."""
    found = {one.earlier: one for one in retakes}
    for retake in retakes:
        for other in evidence.other_halves(store, store.captures.get(retake.earlier)):
            found.setdefault(other.id, retake._replace(earlier=other.id))
    return list(found.values())


def _retake(store: Store, retake: Retake, by_frame: dict[int, Capture]) -> Capture:
    """Make a new capture the one that its page is judged and delivered by. The earlier one is kept."""
    old = store.captures.get(retake.earlier)
    validations.withdraw(store, _RETAKER, store.log.validations_of(old.page, "quality"))
    with changing(store) as change:
        new = store.captures.insert(
            replace(by_frame[old.frame], page=old.page, manual_rotation=retake.rotation)
        )
        page, old = change.page(old.page), change.capture(old.id)
        old.doubtful = True  # nobody asked for this retake, so no prune takes the two for one
        old.notes.append("Its file was written over.")
        page.width, page.height, page.dpi = new.width, new.height, new.dpi
        observed = page.observed
        observed.basis, observed.master, observed.outdated, observed.trouble = new.id, new.id, True, None
        observed.flags = [flag for flag in observed.flags if flag not in (Flag.UNREADABLE, Flag.FILE_GONE)]
    return new


def _supersede(change: Change, old_id: int, new: Capture) -> Capture:
    """Put a capture with the same pixels in an old one's place, so that a document comes from one file."""
    old = change.capture(old_id)
    new.page, new.inspected, new.findings = old.page, old.inspected, old.findings
    new.manual_rotation, new.dpi, new.half = old.manual_rotation, old.dpi, old.half
    new, page = change.store.captures.insert(new), change.page(old.page)
    observed, crop = page.observed, page.manual.crop
    if crop and crop.capture == old.id:
        change.operator, page.manual.crop = _RETAKER, ManualCrop(new.id, crop.box)
    if observed.master == old.id:
        observed.master = new.id
    if observed.basis == old.id and (crop or not old.inspected):
        observed.basis = new.id
    return new


def _final_place(change: Change, place: CaptureTarget, captures: list[Capture]) -> CaptureTarget:
    """Settle a new page's batch and place at the moment of storing, since other paper may have come first."""
    if place.onto:
        return place
    store, page = change.store, deepcopy(place.page)
    anchor = place.before or place.replace or place.front or place.ahead_of
    page.batch = (
        store.pages.get(anchor).batch if anchor else patch_sheets.continued(store, page.batch or 0).id
    )
    assert page.batch is not None
    batch, place = store.batches.get(page.batch), replace(place, page=page)
    is_mail, is_file, is_refed = (
        store.setup.by_document,
        captures[0].source == "folder",
        page.observed.matching,
    )
    is_loose_back = page.observed.unpaired and page.side == "back"
    page.observed.adrift = is_mail and not is_file and (is_refed or is_loose_back)
    if anchor:
        return place
    # An unfinished stack stays in one piece at the batch's end, so other paper goes ahead of it.
    if batch.mid_stack and (is_file or (is_mail and is_refed)) and (head := _head(store, batch)):
        place.ahead_of = head
        if is_mail:
            page.starts, change.page(head).starts = is_file and not place.supersedes, True
    elif is_mail and not (place.supersedes or is_refed):
        page.starts = _starts_a_document(store, batch, page, captures)
    return place


def _starts_a_document(store: Store, batch: Batch, page: Page, captures: list[Capture]) -> bool:
    """Whether new mail at a batch's end is surely apart from the page before it."""
    if not (last := store.pages.last_in(batch.id)):
        return page.starts
    source, last_source = captures[0].source, evidence.basis(store, last).source
    if (source == "folder") != (last_source == "folder"):
        return True
    is_alone = len(captures) == 1 and source == last_source and not page.observed.unpaired
    comes_one_by_one = is_alone and (source == "flatbed" or (source == "folder" and last.number == 1))
    return page.starts and not (comes_one_by_one and batch.split == "auto")  # the model judges those


def _head(store: Store, batch: Batch) -> int | None:
    """The page that the unfinished stack begins with, or in a mailroom the first of that page's document."""
    head = store.pages.one(id=batch.stack_head, batch=batch.id) or store.pages.one(batch=batch.id)
    if head and store.setup.by_document:
        return head.derived.document or head.id
    return head.id if head else None


def _new_page(change: Change, place: CaptureTarget, capture: Capture, index: int) -> Page:
    """Add the page for a new capture to its batch, where `place` says."""
    page = replace(deepcopy(place.page), width=capture.width, height=capture.height, dpi=capture.dpi)
    page.time, page.file = capture.time, capture.file
    if index:
        page.number, page.starts = index + 1, False
        # A flag on a file's first page holds the whole file, except where that is split into documents.
        lasting = [Flag.CHANGED_FILE] if change.store.setup.by_document else []
        page.observed.flags = [flag for flag in page.observed.flags if flag in lasting]
    assert page.batch is not None
    following = place.before or place.ahead_of
    position = change.page(following).position if following else None
    if place.replace:
        old = change.page(place.replace)
        old.manual.discarded = True
        position, page.sheet, page.side = old.position + 1, old.sheet, old.side
        page.starts, page.observed.adrift = old.starts, old.observed.adrift
        page.manual.cut, page.manual.joined = old.manual.cut, old.manual.joined
        page.observed.reopened = "edit" if "content" in old.manual.labels else None
    elif place.front:
        front = change.page(place.front)
        position, page.sheet = change.position_behind(front), front.sheet
    elif not (page.observed.matching or (page.observed.unpaired and page.side == "back")):
        page.sheet = change.store.pages.next_sheet(page.batch)
    page = change.add(page, position)
    if place.before and not place.front:
        edits.lead_in(change, page, change.page(place.before))
    elif place.replace:
        edits.hand_on_joins(change, place.replace, page.id)
        for batch in change.store.batches.ids(id=page.batch, lone_front=place.replace):
            change.store.batches.update(batch, lone_front=page.id)
    if anchor := place.before or place.replace:
        beside = change.store.page_name(change.page(anchor))
        change.log(page, "inserted", f"{'before' if place.before else 'in place of'} {beside}")
    return page
