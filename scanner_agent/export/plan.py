"""The files that a batch calls for, and why some must wait."""

import re
import time
from collections import defaultdict
from collections.abc import Iterable
from itertools import groupby, islice

import msgspec

from scanner_agent.domain import names
from scanner_agent.domain.findings import Box, Findings, Outline
from scanner_agent.domain.states import Reason
from scanner_agent.export.formats import KINDS, Format
from scanner_agent.export.naming import class_folders
from scanner_agent.export.options import ExportOptions
from scanner_agent.imaging.barcodes import PATCH
from scanner_agent.store.ledger import CaptureRow, Ledger
from scanner_agent.store.page_numbers import PageNumberQueries
from scanner_agent.store.store import Store
from scanner_agent.wire.exports import BookContents, Contents, Part, PlannedFile

_CLASS_IS_MISSING = {
    Reason.UNTRAINED,
    Reason.WARMING_UP,
    Reason.NOVEL,
    Reason.UNFAMILIAR,
    Reason.AMBIGUOUS,
    Reason.UNSURE,
    Reason.PULLED_BACK,
    Reason.REOPENED,
    Reason.RETIRED,
}
"""The only reasons that time out. Any other may mean that a page is another person's, or is not all there."""
_DOUBTS_NAMED = 3
_AT_WORK_SECONDS = 300.0
"""For this long after an answer, its operator is taken to be working through the batch."""
_JUDGING_SECONDS = 1.0
"""How soon a file is looked at again if its pages are being judged again."""
_LARGEST_SERIAL = 2**32 - 1


class BatchPlanner:
    """Plans the files of a batch.

    It reads the batch in one short transaction, and works on that outside it.
    """

    def __init__(self, store: Store, batch_id: int) -> None:
        with store.transaction():
            self.batch = store.batches.get(batch_id)
            self._languages = self.batch.languages or store.setup.ocr_languages
            self.mail = store.setup.by_document
            self._separators = store.setup.separators
            self.classes = store.current_classes()
            self._folders = class_folders({one.id: one.name for one in store.classes.where(task="content")})
            self.held = Ledger(store).held(batch_id)
            self._labels = {} if self.mail else PageNumberQueries(store.db).labels(batch_id)
            self._answers = Ledger(store).answers(batch_id)
            shown = {page for page, until in store.open_until.items() if until > time.monotonic()}
        self._is_open = any(one.page in shown for one in self.held)
        """Whether a console is showing one of its pages."""
        self.rows = [one for one in self.held if one.capture == one.master and one.document]
        """The masters of the pages that are in a document."""
        gone = {one.page for one in self.held if one.pruned and one.capture == one.master}
        self.pruned = {one.capture for one in self.held if one.pruned and one.page in gone}
        """The captures of the pages that the station can no longer deliver."""
        self._answered = self._last_answers()

    def _last_answers(self) -> dict[int, float]:
        """When an operator last changed each page. A cut or a discard counts for its neighbours too."""
        pages = list({one.page: one for one in self.held}.values())
        places, found = {one.page: place for place, one in enumerate(pages)}, defaultdict[int, float](float)
        for page, is_cut, when in self._answers:
            if (place := places.get(page)) is None:
                continue
            sides = [-1] if is_cut else [] if pages[place].document else [-1, 1]
            touched = [page]
            for step in sides:
                beside = (pages[one] for one in range(place + step, -1 if step < 0 else len(pages), step))
                touched += islice((one.page for one in beside if one.document), 1)
            for one in touched:
                found[one] = max(found[one], when)
        return found

    def due(self, pages: Iterable[int], options: ExportOptions) -> float | None:
        """The time until which the last answer about these pages can be taken back, if that is to come."""
        due = max((self._answered.get(page, 0.0) for page in pages), default=0.0) + options.send_after_seconds
        return due if due > time.time() else None

    def files(
        self, form: Format, options: ExportOptions | None = None, *, automatic: bool = False
    ) -> list[PlannedFile]:
        """The files that the batch calls for in a format, each with why it waits, if it does.

        Holds time out only with `options`. `automatic` adds the holds that give the operator time.
        """
        return self._by_document(form, options, automatic) if form.by_document else self._by_master(form)

    def _by_master(self, form: Format) -> list[PlannedFile]:
        """A master for each file, and the other kinds for each page. One that waits keeps its number."""
        files: dict[str, list[CaptureRow]] = {}
        for row in self.rows:
            files.setdefault(row.path, []).append(row)
        # What comes after a sheet that may yet be a separator, or get its back, has no sure number.
        unsure = {row.sheet or -row.page for row in self.rows if not row.inspected or row.state == "unpaired"}
        planned_files, in_order = [], True
        for number, rows in enumerate(files.values(), 1):
            in_order = in_order and not any((row.sheet or -row.page) in unsure for row in rows)
            parts = tuple(Part(row.page, row.master, 0) for row in sorted(rows, key=lambda row: row.frame))
            group = [self._planned(Contents(form.kinds[0], number, parts), rows, rows)]
            for kind in form.kinds[1:]:
                pages = [row for row in rows if KINDS[kind].of_blanks or _has_content(row)]
                for row in pages:
                    contents = Contents(kind, number, _parts([row]), letter=self._letter(row))
                    group.append(self._planned(contents, [row], rows))
            for planned in group:
                planned.divided = len({row.frame for row in rows}) < rows[0].frames
                if not (in_order or planned.unsettled):
                    planned.waits, planned.unsettled = "its place in the batch is not known yet", True
            planned_files += group
        return planned_files

    def _letter(self, row: CaptureRow) -> str:
        return "" if not row.half else "a" if (row.half == "right") == self.batch.right_to_left else "b"

    def _by_document(self, form: Format, options: ExportOptions | None, automatic: bool) -> list[PlannedFile]:
        """A file for each document that has more than blanks."""
        documents = [list(rows) for _, rows in groupby(self.rows, lambda row: row.document)]
        planned_files = []
        asked: dict[int, list[CaptureRow]] = defaultdict(list)
        for row in self.rows:
            for side in (row.previous, row.page) if row.previous else ():
                asked[side].append(row)
        unread = {side for row in self.rows if row.provisional for side in (row.provisional, row.page)}
        for number, rows in enumerate(documents, 1):
            shown = list(filter(_has_content, rows))
            label = self.current(shown[0].label) if shown else None
            title = next((row.title for row in rows if row.title), None)
            contents = Contents(
                form.kinds[0], number, _parts(shown), label, title=title, document=rows[0].document
            )
            planned = self._planned(contents, shown or rows, rows)
            pdfs = {row.path for row in shown if row.path.endswith(".pdf")}
            planned.with_blanks = _parts(
                [row for row in rows if _has_content(row) or (row.path in pdfs and not row.called_blank)]
            )
            planned.title = title or (None if self.mail else self.batch.book.title or self.batch.name)
            planned.barcode, planned.serial = self._codes(rows)
            # One person's page in another's file is the worst mistake, so both neighbours wait.
            places = [place for row in rows for place in asked[row.page]]
            doubt = _doubt(rows, places)
            if not planned.unsettled and (first := next((row for row in rows if row.page in unread), None)):
                planned.waits, planned.unsettled = f"{name_of(first)} is not judged yet", True
            if not planned.unsettled:
                planned.waits = doubt or planned.waits or next(map(_boundary, places), None)
            scanned = max(row.time for row in rows)
            late = bool(self.mail and options and scanned <= options.overdue_before())
            planned.late = late
            planned.overdue = late and bool(planned.waits) and not (planned.unsettled or doubt)
            if number == len(documents) and (why := self._unfinished(rows, automatic and not late)):
                planned.waits, planned.overdue = planned.waits or why, False
            if not self.mail:
                is_open = number == len(documents) and not self.batch.is_over
                lacks = planned.waits or ("its batch is not finished" if is_open else None)
                labels = tuple((row.page, self._labels[row.page]) for row in rows if row.page in self._labels)
                whole = BookContents(self.batch.book, _parts(rows), lacks, labels)
                planned.contents = msgspec.structs.replace(planned.contents, whole=whole)
            elif automatic and options:
                self._hold_for_operator(planned, rows, options)
            if shown or planned.waits:
                planned_files.append(planned)
        return planned_files

    def _hold_for_operator(
        self, planned: PlannedFile, rows: list[CaptureRow], options: ExportOptions
    ) -> None:
        """Hold a document that is otherwise ready: for its spot check, and while somebody is
        working on it.
        """
        if not planned.waits and (audit := next((row for row in rows if row.state == "audit"), None)):
            planned.waits, planned.overdue = f"{name_of(audit)} waits for its spot check", planned.late
        if planned.overdue:
            at_work = min(_AT_WORK_SECONDS, 60 * options.unsorted_after_minutes)
            if self._is_open or time.time() < max(self._answered.values(), default=0.0) + at_work:
                planned.overdue = planned.late = False
        if (planned.overdue or not planned.waits) and (due := self.due((row.page for row in rows), options)):
            planned.waits = "the last answer about it can still be taken back"
            planned.due, planned.overdue, planned.late = due, False, False

    def _codes(self, rows: list[CaptureRow]) -> tuple[str | None, int | None]:
        """A document's barcode, and the number on its label."""
        found = [msgspec.json.decode(row.findings, type=Findings) for row in rows if row.findings]
        labels = [one.label for one in found if one.label]
        others = [code.text for one in found for code in one.barcodes if code.format != PATCH]
        numbers = [int(digits) for label in labels[:1] for digits in re.findall("[0-9]+", label[:100])[-1:]]
        return (
            next((text for text in labels + others if text not in self._separators), None),
            next((number for number in numbers if number <= _LARGEST_SERIAL), None),
        )

    def current(self, label: int | None) -> int | None:
        return self.classes[label].id if label in self.classes else None

    def _unfinished(self, rows: list[CaptureRow], cautious: bool) -> str | None:
        """Why the last document may get more pages. In a mailroom, the end of a stack or file ends it."""
        batch = self.batch
        if batch.state in ("scanning", "paused"):
            return f"the batch is {batch.state}, so more pages may follow"
        full = 0 < (batch.document_sheets or 0) <= len({row.sheet for row in rows})
        file_has_ended = rows[-1].frames > 1 and batch.document_sheets is None
        if cautious and not (
            batch.is_over or full or (self.mail and (batch.stacks_are_whole or file_has_ended))
        ):
            return "more pages may follow"
        return None

    def _planned(
        self, contents: Contents, shown: list[CaptureRow], judged_by: list[CaptureRow]
    ) -> PlannedFile:
        label = self.classes[contents.label].name if contents.label else None
        resolutions = None if contents.kind == "master" else tuple(row.dpi for row in shown)
        contents = msgspec.structs.replace(contents, languages=self._languages, resolutions=resolutions)
        planned = PlannedFile(contents, judged_by[0].document or 0, label, judged_by[0].time)
        planned.pruned = any(row.pruned for row in shown)
        planned.shared = shown[0].frames > 1
        planned.folder = self._folders.get(contents.label or 0)
        unsettled = next(filter(None, map(_unsettled, judged_by)), None)
        planned.unsettled = unsettled is not None
        planned.waits = unsettled or next(filter(None, map(_awaited, judged_by)), None)
        return planned


def hold_stale(planned_files: list[PlannedFile], stale: set[int]) -> None:
    """Hold the files that have a page which is about to be judged again."""
    for planned in planned_files:
        if not stale.isdisjoint(planned.contents.pages):
            planned.waits, planned.unsettled = "it is being judged again", True
            planned.due, planned.overdue = time.time() + _JUDGING_SECONDS, False


def name_of(row: CaptureRow) -> str:
    return names.in_batch(row.sheet, row.side, row.half)


def _has_content(row: CaptureRow) -> bool:
    return not row.blank or row.state == "validated"


def _parts(rows: list[CaptureRow]) -> tuple[Part, ...]:
    return tuple(Part(row.page, row.master, row.rotation, _leaf(row)) for row in rows)


def _leaf(row: CaptureRow) -> tuple[Box, float] | None:
    outline = msgspec.json.decode(row.outline, type=Outline) if row.outline else None
    return (outline.box, outline.angle) if outline and outline.is_final else None


def _unsettled(row: CaptureRow) -> str | None:
    """Why the station itself is not done with a page, if it is not."""
    if row.state in ("captured", "matching"):
        return f"{name_of(row)} is not judged yet"
    return f"{name_of(row)} waits for its other side" if row.state == "unpaired" else None


def _reasons(row: CaptureRow) -> list[str]:
    """Why a page waits for review. A spot check is not among the reasons."""
    return (row.reasons or "unreadable").split(",") if row.state == "review" else []


def _awaited(row: CaptureRow, reasons: list[str] | None = None) -> str | None:
    """What a page waits for: these reasons or all its own, or else a re-feed."""
    if reasons := _reasons(row) if reasons is None else reasons:
        return f"{name_of(row)} waits for review ({', '.join(reasons)})"
    return f"{name_of(row)} waits for a re-feed ({row.refeed_reason})" if row.refeed_reason else None


def _boundary(place: CaptureRow) -> str:
    return f"{name_of(place)} waits for review ({Reason.BOUNDARY})"


def _doubt(rows: list[CaptureRow], places: list[CaptureRow]) -> str | None:
    """The reasons to hold a document that never time out. A spot check of a cut is not one."""
    doubts = [_boundary(place) for place in dict.fromkeys(places) if place.doubtful]
    for row in rows:
        lasting = [one for one in _reasons(row) if one not in _CLASS_IS_MISSING and one != Reason.BOUNDARY]
        doubts += filter(None, [_awaited(row, lasting)])
    more = f", and {len(doubts) - _DOUBTS_NAMED} more" if len(doubts) > _DOUBTS_NAMED else ""
    return ", ".join(doubts[:_DOUBTS_NAMED]) + more or None
