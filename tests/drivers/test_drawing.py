import os
import shutil
import subprocess

import cv2
import numpy as np
import pytest
import zxingcpp

from scanner_drivers.separator import separator_sheet
from scanner_drivers.simulator.drawing import KINDS, MAIL_KINDS, draw_page


def thumbnail(pixels):
    return cv2.resize(pixels, (74, 105), interpolation=cv2.INTER_AREA).astype(float).ravel()


@pytest.mark.parametrize("kind", KINDS + MAIL_KINDS)
def test_a_seed_is_one_page_at_any_resolution(kind):
    page = draw_page(kind, 1, 150)
    assert page.dtype == np.uint8
    assert page.shape == ((1754, 1240, 3) if kind in MAIL_KINDS else (1240, 874, 3))
    np.testing.assert_array_equal(draw_page(kind, 1, 150), page)
    assert np.corrcoef(thumbnail(page), thumbnail(draw_page(kind, 1, 300)))[0, 1] > 0.95
    assert np.corrcoef(thumbnail(page), thumbnail(draw_page(kind, 2, 150)))[0, 1] < 0.9


@pytest.mark.parametrize("kind", KINDS + MAIL_KINDS)
def test_every_seed_gives_ink_on_light_paper(kind):
    for seed in range(-1, 4):
        grey = draw_page(kind, seed, 100).mean(axis=2)
        assert np.median(grey) > 160
        assert 0.002 < (grey < 140).mean() < 0.3


def test_a_blank_page_is_paper_alone():
    page = draw_page("blank", 0)
    assert page.min() > 150
    assert page.std(axis=(0, 1)).min() > 1


def test_an_unknown_kind_lists_the_known():
    with pytest.raises(ValueError, match="print, handwriting"):
        draw_page("poster", 0)


@pytest.mark.skipif(not shutil.which("tesseract"), reason="no Tesseract")
@pytest.mark.parametrize(
    ("kind", "phrase"), [("letter", "Dear"), ("invoice", "Total due"), ("memo", "Subject")]
)
def test_mail_can_be_read(kind, phrase):
    image = cv2.imencode(".pgm", draw_page(kind, 0, 150)[:, :, 1])[1].tobytes()
    result = subprocess.run(
        ["tesseract", "-", "-"], input=image, capture_output=True, env=os.environ | {"OMP_THREAD_LIMIT": "1"}
    )
    assert phrase in result.stdout.decode()


@pytest.mark.parametrize("dpi", [75, 100, 300])
def test_the_separator_reads_either_way_up(dpi):
    sheet = separator_sheet(dpi)
    assert sheet.shape == (round(297 / 25.4 * dpi), round(210 / 25.4 * dpi))
    for turns in range(4):
        [barcode] = zxingcpp.read_barcodes(np.ascontiguousarray(np.rot90(sheet, turns)))
        assert (barcode.text, barcode.format) == ("PATCHT", zxingcpp.BarcodeFormat.Code39)
