"""How sharp a page is. A page that is partly out of focus is judged by that part."""

from scanner_agent.checks.context import InspectionContext
from scanner_agent.domain.findings import Findings
from scanner_agent.features import quality
from scanner_agent.features.page import PageFeatures


def check(page: PageFeatures, found: Findings, known: InspectionContext) -> None:
    if found.has_content and quality.applies(page.digest):
        found.sharpness = known.judge_sharpness(page)
        found.soft_part = page.digest.soft_part
