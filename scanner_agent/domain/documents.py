"""Dividing a batch into documents. Pages are apart, unless they are known to belong together.

Two pages share a document only if they came one after the other in one run or file with no start between
them, or if the operator joined those two. So a start stands when the page that bears it is left out, and a
join holds only for as long as its two pages are neighbours. A library's book counts as one run.
"""

from collections.abc import Iterator
from itertools import accumulate, groupby
from typing import NamedTuple

from scanner_agent.domain.page import Gap
from scanner_agent.domain.types import Split


class PageRow(NamedTuple):
    """As much of a page as it takes to divide a batch into documents."""

    id: int
    sheet: int | None
    position: int
    starts: bool = False
    adrift: bool = False
    manual_cut: bool | None = None
    joined: int | None = None
    separator: bool = False
    manual_separator: bool | None = None
    coded: bool = False
    divides: bool = False
    blank: bool = False
    printed: bool = False
    discarded: bool = False
    twin: int | None = None
    guess: str | None = None
    guessed_start: bool = False
    document: int | None = None
    lead: int | None = None
    previous: int | None = None
    gap: Gap = "plain"
    join_lapsed: bool = False
    counted: int = 0


class DocumentPosition(NamedTuple):
    """Where a page stands in its batch. The fields are those of Derived."""

    document: int | None = None
    lead: int | None = None
    previous: int | None = None
    gap: Gap = "plain"
    join_lapsed: bool = False
    counted: int = 0


class _Sheet(NamedTuple):
    sides: list[PageRow]
    kept: list[PageRow]
    """Those that are neither discarded nor left out with a separator."""

    @property
    def is_separator(self) -> bool:
        return any(side.separator for side in self.sides)

    @property
    def is_adrift(self) -> bool:
        return bool(self.kept) and all(side.adrift for side in self.kept)

    @property
    def opener(self) -> PageRow | None:
        """The back of a sheet that lay face down, if the operator cut there. Its blank front goes with it."""
        front, back = self.kept if len(self.kept) == 2 else (None, None)
        is_face_down = front and back and front.blank and not back.blank and not front.joined
        return back if is_face_down and back and back.manual_cut else None

    @property
    def counts(self) -> bool:
        """Whether the sheet counts in a batch divided every N sheets.

        A discarded one does, unless it was a second scan of another.
        """
        return bool(self.kept) or not any(side.separator or side.twin or side.adrift for side in self.sides)


def _sheets(rows: list[PageRow]) -> Iterator[_Sheet]:
    """Group pages into sheets.

    A separator's other side is left out with it, unless that side is printed and only the station called the
    sheet a separator.
    """
    for _, group in groupby(rows, key=lambda row: row.sheet or -row.id):
        sides = list(group)
        kept = [side for side in sides if not side.discarded]
        if any(side.separator and side.manual_separator for side in kept):
            kept = []
        elif any(side.separator for side in sides):
            kept = [side for side in kept if side.printed and not side.separator]
        yield _Sheet(sides, kept)


class _Division(NamedTuple):
    documents: list[list[PageRow]]
    joined: set[int]
    """The pages whose joins hold."""
    counted: dict[int, int]
    """For each page, how many sheets came before its own since the last start."""


def _divide(sheets: list[_Sheet], every: int | None, anchor: int) -> _Division:
    """Divide sheets into documents, with a new one after `every` sheets if that is given."""
    documents, joined, counted = found = _Division([], set(), {})
    ends: set[int] = set()  # the pages by which the last document can be joined
    count = held = 0  # the sheets since the last start, and those up to the last document's end
    starts, was_adrift = True, False
    for sheet in sheets:
        is_marked = any(_marks_a_start(side, side in sheet.kept, ends) for side in sheet.sides)
        opener = sheet.opener
        if (
            sheet.is_separator
            or is_marked
            or opener
            or sheet.is_adrift
            or was_adrift
            or (every and count >= every)
        ):
            starts, count = True, 0
        for side in sheet.sides:
            if side.starts or (side.manual_cut and side is not opener):
                starts, count = True, 0
            if side not in sheet.kept:
                continue
            if documents and (side.joined in ends or side.position <= anchor):
                joined.add(side.id)
                count = held if starts else count
            elif starts:
                documents.append([])
                ends = {side.id}
            documents[-1].append(side)
            count = counted[side.id] = side.counted if side.position <= anchor else count
            starts, held = False, count
            if not side.blank:
                ends = {side.id}
            elif side.joined in ends:
                ends.add(side.id)
        was_adrift = sheet.is_adrift
        count, held = count + sheet.counts, held + bool(sheet.kept)
    return found


def _marks_a_start(side: PageRow, is_kept: bool, ends: set[int]) -> bool:
    """Whether a code or the station's guess starts a document at this side's sheet."""
    if not is_kept:
        return side.coded
    return side.joined not in ends and (side.coded or (side.guessed_start and not side.manual_cut))


def _divided_by_codes(rows: list[PageRow], anchor: int, code_before: bool) -> set[int]:
    """The pages of the stacks and files that have separators or labels."""
    rows = [row for row in rows if row.position >= anchor]
    runs = accumulate(int(row.starts) for row in rows)
    run_of = {row.id: run for row, run in zip(rows, runs, strict=True)}
    coded = {run_of[row.id] for row in rows if row.divides or (code_before and row is rows[0])}
    return {page for page, run in run_of.items() if run in coded}


def _gaps(sheets: list[_Sheet], judged: set[int], joined: set[int]) -> dict[int, tuple[int | None, Gap]]:
    """For each sheet's first side with content, the page with content before it and what lies between."""
    found: dict[int, tuple[int | None, Gap]] = {}
    previous, coded, decided, was_adrift = None, False, False, False
    for sheet in sheets:
        (sides, kept), is_adrift = sheet, sheet.is_adrift
        coded = coded or any(side.coded or side.separator for side in sides)
        decided, was_adrift, is_first = decided or is_adrift or was_adrift, is_adrift, True
        for side in sides:
            if side.blank or side not in kept:
                decided = decided or (side.id not in joined and bool(side.starts or side.manual_cut))
                continue
            if any(other.separator and not other.discarded for other in sides):
                found[side.id] = previous, "separator-back"
            elif is_first:
                is_open = side.id in judged and not decided
                found[side.id] = previous, "code" if coded else "open" if is_open else "plain"
            previous, is_first, coded, decided = side.id, False, False, False
    return found


def places(
    rows: list[PageRow],
    every: int | None = None,
    split: Split = "manual",
    *,
    with_leads: bool = False,
    anchor: int = -1,
    code_before: bool = False,
) -> dict[int, DocumentPosition]:
    """The place of each page that is in a document. A lead is a document's first page that is not blank.

    The rows may be only the end of a batch. Those up to the position `anchor` are then known to be of one
    document, and `code_before` says whether a separator or label came earlier in the anchor's run.
    """
    sheets = list(_sheets(rows))
    documents, joined, counted = _divide(sheets, every, anchor)
    trusted = _divided_by_codes(rows, anchor, code_before) if split == "stacks" else set()
    # A start that the station was sure of stands, even if a separator comes later in the stack.
    judged = {row.id for row in rows if row.id not in trusted or (row.guessed_start and row.guess == "sure")}
    gaps = _gaps(sheets, set() if split == "manual" else judged, joined)
    found: dict[int, DocumentPosition] = {}
    for pages in documents:
        lead = next((row for row in pages if not row.blank), pages[0]).id if with_leads else None
        for row in pages:
            previous, gap = gaps.get(row.id, (None, "plain"))
            # Only mail and answers teach where documents start, so the pages of a book need no `previous`.
            previous = previous if with_leads or split != "manual" else None
            lapsed = row.joined is not None and row.id not in joined
            found[row.id] = DocumentPosition(
                pages[0].id, lead, previous, gap, lapsed, counted[row.id] if every else 0
            )
            if row.position <= anchor:  # what lies before it is unchanged, and was not read
                found[row.id] = DocumentPosition(
                    pages[0].id, lead, row.previous, row.gap, row.join_lapsed, row.counted
                )
    return found
