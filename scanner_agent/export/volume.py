"""A delivered book, as its METS file, its IIIF manifest and its bag describe it."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple
from urllib.parse import quote, urljoin

from scanner_agent.domain.book import marked_title
from scanner_agent.domain.types import counted
from scanner_agent.wire import views
from scanner_agent.wire.exports import Contents, Delivery, Plan


class Volume(NamedTuple):
    batch: views.Batch
    pages: Sequence[views.Page]
    """The pages that were delivered, in order."""
    files: Sequence[Delivery]
    """The delivered files. Their names are relative to the folder of the descriptions."""
    lacks: str | None
    """Why it is not the whole book."""
    url: str | None
    """The address of that folder on the web."""

    @property
    def label(self) -> str:
        return marked_title(self.batch.book.title or self.batch.name, self.lacks)

    def address(self, file: str) -> str:
        return urljoin(self.url, quote(file)) if self.url else file


def what_lacks(plan: Plan, sent: Iterable[Delivery]) -> str | None:
    """Why the files that a folder has had of a book are not the whole book. None if they are."""
    planned, there = [one.contents for one in plan.parcels], [one.contents for one in sent]
    missing = {
        page for kind in ("master", "access") for page in {*_pages(planned, kind)} - {*_pages(there, kind)}
    }
    waiting = {page for one in plan.parcels if one.waits and not one.unsettled for page in one.contents.pages}
    masters = {part.page: part.capture for one in planned if one.kind == "master" for part in one.parts}
    sent_parts = (part for one in there if one.kind == "master" for part in one.parts)
    retaken = {part.page for part in sent_parts if masters.get(part.page, part.capture) != part.capture}
    reasons = [
        not plan.over and "its batch is not finished",
        missing and f"it lacks {counted(len(missing), 'page')}",
        retaken and f"it lacks the new scan of {counted(len(retaken), 'page')}",
        waiting - missing and f"the operator has yet to settle {counted(len(waiting - missing), 'page')}",
        not missing
        and _pages(planned, "master") != _pages(there, "master")
        and "pages were moved or left out since they were delivered",
    ]
    return ", and ".join(one for one in reasons if isinstance(one, str)) or None


def _pages(files: Iterable[Contents], kind: str) -> list[int]:
    ordered = sorted((one for one in files if one.kind == kind), key=lambda one: one.number)
    return [page for one in ordered for page in one.pages]
