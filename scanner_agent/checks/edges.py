"""Whether a sheet runs off the scan."""

from scanner_agent.checks.context import InspectionContext
from scanner_agent.domain.findings import Findings
from scanner_agent.domain.states import Flag
from scanner_agent.features.page import PageFeatures


def check(page: PageFeatures, found: Findings, known: InspectionContext) -> None:
    if page.digest.touches_edge:
        found.flags[Flag.TOUCHES_EDGE] = None
