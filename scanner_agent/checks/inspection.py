"""The one inspection of a capture."""

from scanner_agent.checks import blank, blur, cut_off, edges, exposure, orientation, separator, streak
from scanner_agent.checks.context import InspectionContext
from scanner_agent.domain.findings import Findings
from scanner_agent.features.page import PageFeatures

CHECKS = (
    blank.check,
    separator.check,
    orientation.check,
    exposure.check,
    streak.check,
    cut_off.check,
    edges.check,
    blur.check,
)
"""They run in this order, and each may use what those before it found."""


def inspect(page: PageFeatures, known: InspectionContext) -> Findings:
    """Afterwards `page` is upright, so that its features are those of the page as it is read."""
    found = Findings()
    for check in CHECKS:
        check(page, found, known)
    found.rotation, found.outline = page.rotation, page.outline
    return found
