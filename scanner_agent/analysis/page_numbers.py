"""Reads the printed number of a stored page, if its station reads them."""

from dataclasses import replace

from scanner_agent.domain.page_labels import Printed
from scanner_agent.features.page import PageFeatures
from scanner_agent.imaging.ocr.page_number import read_page_number
from scanner_agent.store import evidence, state_keys
from scanner_agent.store.store import Store
from scanner_models.judge import Unavailable


def read(store: Store, batch: int | None, page: PageFeatures) -> Printed | None:
    """Read a page's printed number.

    None in a mailroom, or if OCR fails; the operator is told of each cause once.
    """
    setup = store.setup
    if setup.by_document or not (setup.page_numbers and batch):
        return None
    languages = store.batches.get(batch).languages or setup.ocr_languages
    try:
        return read_page_number(
            page.pyramid, page.sheet, replace(evidence.ocr_options(setup), languages=languages)
        )
    except Unavailable as error:
        if store.get_state(state_keys.PAGE_NUMBER_PROBLEM) != str(error):
            store.set_state(state_keys.PAGE_NUMBER_PROBLEM, str(error))
            store.notify(f"Page numbers cannot be read, so a missing leaf goes unnoticed. {error}")
        return None
