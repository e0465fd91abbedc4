"""The shift report."""

from typing import Annotated

from msgspec import Meta, Struct

from scanner_agent.domain.types import Name, Unit
from scanner_agent.wire.ops import Request, reads
from scanner_agent.wire.views import Figure, Review


class ReportPeriod(Struct):
    time: float
    """When it began."""
    pages: int = 0
    documents: int = 0
    judged: int = 0
    alone: int = 0


class Errors(Struct):
    audited: int
    audits_wrong: int
    measured: float | None
    """The error among the pages accepted alone, as estimated from the spot checks."""
    interval: tuple[float, float] | None
    known: int
    """Pages whose verdict was accepted and then corrected, in a spot check or not."""


class Work(Struct):
    """What one operator did."""

    operator: str
    scanned: int = 0
    validated: int = 0
    """Pages, however many answers each got."""
    withdrawn: int = 0
    """This operator's answers that were taken back since."""
    edits: int = 0
    class_changes: int = 0
    delivered: int = 0


class Delivered(Struct):
    batch: str
    destination: str
    files: int
    pages: int
    size: int
    folder: str | None = None
    """The ledger's id of a folder that the configuration does not name."""


class Waiting(Struct):
    batch: str
    state: str
    review: int
    audit: int
    refeed: int
    undelivered: int
    """Pages with content that no delivery holds."""


class ShiftReport(Struct):
    batch: str | None
    since: float | None
    time: float
    sheets: int
    pages: int
    discarded: int
    working_seconds: float
    """The time from each scan or answer to the next, without the breaks."""
    sheets_per_hour: float | None
    pages_per_hour: float | None
    alone: int
    """The pages, or in a mailroom the documents, that were accepted alone."""
    alone_share: float | None
    """Of those that were `judged`, which leaves out blanks, separators and pinned pages."""
    errors: Errors
    rescans: int
    flaws: dict[str, int]
    """How many pages have each flag, or were blurred at their first scan."""
    faults: dict[str, int]
    """How often each fault of the scanner, such as `jam`, stopped a run."""
    periods: list[ReportPeriod]
    period_seconds: int
    operators: list[Work]
    delivered: list[Delivered]
    waiting: list[Waiting]
    """As things stand now, whatever `since` is."""
    unit: Unit = "page"
    documents: int = 0
    judged: int = 0
    boundaries: Review | None = None
    figures: list[Figure] = []
    """The main numbers in words."""


@reads("slow", console=True)
class Report(Request[ShiftReport]):
    """The shift report, of one batch or all, and of all time or `since` a time in seconds since 1970."""

    batch: Name | None = None
    since: Annotated[float, Meta(ge=0, le=1e11)] | None = None
