"""The shift report."""

from typing import Annotated

from msgspec import Meta, Struct

from scanner_agent.domain.types import Name
from scanner_agent.wire.ops import Request, reads


class ReportPeriod(Struct):
    time: float
    """When it began."""
    pages: int
    alone: int


class Errors(Struct):
    audited: int
    audits_wrong: int
    measured: float | None
    """The share of the answered spot checks that were wrong."""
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
    edits: int = 0
    class_changes: int = 0
    delivered: int = 0


class Delivered(Struct):
    batch: str
    destination: str
    files: int
    pages: int
    size: int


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
    """The pages that needed nobody."""
    alone_share: float | None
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


@reads("slow", console=True)
class Report(Request[ShiftReport]):
    """Of one batch or all, and of all time or what happened `since`, in seconds since 1970."""

    batch: Name | None = None
    since: Annotated[float, Meta(ge=0, le=1e11)] | None = None
