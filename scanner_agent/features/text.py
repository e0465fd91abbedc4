"""A page's text, for the last stage of the cascade."""

from scanner_agent.features.page import PageFeatures
from scanner_agent.imaging.ocr.engine import problem as problem

VERSION = 2


def extract(page: PageFeatures) -> str:
    return page.reading.text
