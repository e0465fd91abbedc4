"""The analysis of one page, from its pixels to its verdict. Nothing here reads or writes the store.

A scanned page, a file of `classify` and a file of `learn` all go through `analyse`. Each caller says in a
`Plan` which steps it needs, and keeps what it wants of the result.
"""

from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass

from scanner_agent.analysis.matching.duplicates import Twin
from scanner_agent.analysis.matching.sameness import InspectedCapture
from scanner_agent.checks.context import InspectionContext
from scanner_agent.checks.inspection import inspect
from scanner_agent.domain.findings import Answer, Findings, Halves
from scanner_agent.domain.page_labels import Printed
from scanner_agent.features.page import PageFeatures
from scanner_models.judge import Evidence, Unavailable, Verdict

_NARROWEST_OPENING = 0.85
"""The least width of an opening, as a share of its height.

A narrower page is searched for a gutter only if its batch asks.
"""


@dataclass(frozen=True)
class Plan:
    """What to find out about a page. A step that is not given finds nothing."""

    context: InspectionContext
    groups: Sequence[str] = ()
    """The feature groups to compute now, because they will be needed when the pixels are not at hand."""
    read_number: Callable[[PageFeatures], Printed | None] = lambda page: None
    find_twin: Callable[[InspectedCapture], Twin | None] = lambda capture: None
    classify: Callable[[Evidence], Verdict | None] = lambda page: None
    spreads: bool = False
    """If it shows an opening, the analysis ends with its halves, for each to be analysed by itself."""
    notes_openings: bool = False
    """Whether to note that a page shows an opening, even when it is not to be parted."""


@dataclass(frozen=True)
class Analysis:
    findings: Findings
    twin: Twin | None = None
    """The earlier page that this one shows again."""
    verdict: Verdict | None = None
    """Its content class."""
    halves: Halves | None = None


def analyse(page: PageFeatures, plan: Plan) -> Analysis:
    """Inspect a page and, if it has content, measure, match and classify it. `page` is upright afterwards."""
    findings = inspect(page, plan.context)
    is_wide = plan.notes_openings and page.leaf.width > _NARROWEST_OPENING * page.leaf.height
    halves = page.halves if (plan.spreads or is_wide) and findings.separator is Answer.NO else None
    if halves and plan.spreads:
        return Analysis(findings, halves=halves)
    findings.is_opening = halves is not None
    if not findings.has_content:
        return Analysis(findings)
    measure(page, plan.groups)
    findings.printed = plan.read_number(page)
    twin = plan.find_twin(InspectedCapture(page, findings))
    return Analysis(findings, twin, plan.classify(page))


def measure(page: Evidence, groups: Iterable[str]) -> None:
    """Compute these feature groups. One that needs a missing tool is skipped, and `status` warns of that."""
    for group in groups:
        with suppress(Unavailable):
            page[group]
