import cv2
import numpy as np
import pytest
import zxingcpp

from scanner_agent.features.geometry import to_gray
from scanner_agent.features.separator import is_separator
from scanner_drivers.drawing import KINDS, MAIL_KINDS
from scanner_drivers.separator import separator_sheet
from tests.features.inspected import drawn, drawn_page
from tools.benchmarks.captures import blurred, noisy, on_bed, page_of, skewed


def with_barcode(text, symbology=zxingcpp.BarcodeFormat.Code39):
    """An A4 page at 300 dpi with a barcode 8 mm high, whose narrow bars are a quarter of a millimetre."""
    bars = np.asarray(zxingcpp.write_barcode_to_image(zxingcpp.create_barcode(text, symbology)))[0].repeat(3)
    page = np.full((3508, 2480), 255, np.uint8)
    page[400:495, 1500 : 1500 + len(bars)] = bars
    return page


@pytest.mark.parametrize("quarters", range(4))
def test_separators_are_found_at_any_quarter_turn(quarters):
    ours = noisy(blurred(skewed(on_bed(separator_sheet(100), 20), 3, 20), 0.6), 3)
    assert is_separator(page_of(np.rot90(ours, quarters)))
    assert is_separator(page_of(np.rot90(with_barcode("PATCHT"), quarters)))


def test_a_small_barcode_is_found_skewed_and_blurred():
    assert is_separator(page_of(blurred(skewed(with_barcode("PATCHT"), 3), 0.8)))


def test_other_barcodes_and_the_bare_word_are_no_separators():
    assert not is_separator(page_of(with_barcode("PATCHT2")))
    assert not is_separator(page_of(with_barcode("PATCHT", zxingcpp.BarcodeFormat.Code128)))
    letter = to_gray(drawn("letter"))
    cv2.putText(letter, "PATCHT", (300, 300), cv2.FONT_HERSHEY_SIMPLEX, 3, 0, 6)
    assert not is_separator(page_of(letter))
    assert not any(is_separator(drawn_page(kind)) for kind in KINDS + MAIL_KINDS)
