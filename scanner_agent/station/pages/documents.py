"""Dividing a batch into documents, by separator sheets, a count of sheets and the operator's cuts."""

from itertools import groupby
from typing import NamedTuple

from scanner_agent.station.pages.states import settle
from scanner_agent.store.store import Store


class Row(NamedTuple):
    id: int
    sheet: int | None
    cut: bool | None
    separator: bool
    blank: bool
    discarded: bool
    document: int | None
    lead: int | None
    label: int | None


def divide(rows: list[Row], every: int | None) -> list[list[Row]]:
    """Both sides of a separator sheet are left out, and so are discarded pages. No document is empty."""
    documents: list[list[Row]] = []
    sheets: set[int] = set()
    starts = True
    for sheet, group in groupby(rows, key=lambda row: row.sheet or -row.id):
        sides = list(group)
        if any(side.separator and not side.discarded for side in sides):
            starts = True
            continue
        if every and len(sheets) >= every:
            starts = True
        for side in sides:
            if side.discarded:
                starts = starts or bool(side.cut)
                continue
            if (starts if side.cut is None else side.cut) or not documents:
                documents.append([])
                sheets.clear()
            documents[-1].append(side)
            sheets.add(sheet)
            starts = False
    return documents


def _lead(pages: list[Row]) -> Row:
    return next((row for row in pages if not row.blank), pages[0])


def _loses_its_validation(store: Store, pages: list[Row], leads: set[int]) -> bool:
    """Whether a validated page led these, and leads no more. The models must not overrule it unseen."""
    deposed = {row.lead for row in pages if row.lead} - leads
    return any(store.pages.get(page).content_label for page in deposed)


def regroup(store: Store, batch_id: int) -> None:
    """Give each page of a batch its document, and its document's lead page and class."""
    sql = f"SELECT {', '.join(Row._fields)} FROM pages WHERE batch = ? AND NOT matching ORDER BY position"
    rows = [Row(*row) for row in store.db.execute(sql, batch_id)]
    batch = store.batches.update(
        batch_id, sheets=len({row.sheet for row in rows if not row.discarded} - {None})
    )
    by_document = store.setup.by_document

    def put(row: Row, document: int | None, lead: int | None, stale: bool = False) -> int | None:
        if (row.document, row.lead) == (document, lead) and not stale:
            return row.label
        page = store.pages.get(row.id)
        page.document, page.lead = document, lead
        settle(store, page)
        return page.label

    outside, documents = {row.id: row for row in rows}, divide(rows, batch.document_sheets)
    leads = {_lead(pages).id for pages in documents} if by_document else set()
    for pages in documents:
        document, lead = pages[0].id, _lead(pages) if by_document else None
        if lead and lead.lead != lead.id and _loses_its_validation(store, pages, leads):
            store.pages.update(lead.id, reopened=True)
        label = put(lead, document, lead.id) if lead else None
        for row in pages:
            del outside[row.id]
            if lead is None:
                put(row, document, None)
            elif row is not lead:
                put(row, document, lead.id, stale=row.label != label)
    for row in outside.values():
        put(row, None, None)
