"""How sharp a page is."""

from scanner_agent.checks.context import InspectionContext
from scanner_agent.domain.findings import Findings
from scanner_agent.features import quality
from scanner_agent.features.page import PageFeatures


def check(page: PageFeatures, found: Findings, known: InspectionContext) -> None:
    if found.has_content and quality.applies(page.digest):
        found.sharpness = known.judge_sharpness(page)
