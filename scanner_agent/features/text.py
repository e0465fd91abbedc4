"""A page's text, for the last stage of the cascade."""

from scanner_agent.features.page import PageFeatures

VERSION = 2


def extract(page: PageFeatures) -> str:
    return page.reading.text
