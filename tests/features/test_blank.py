import cv2
import numpy as np
import pytest
from PIL import Image

from scanner_agent.features.blank import is_blank
from scanner_agent.features.geometry import to_gray
from scanner_drivers.drawing import KINDS, MAIL_KINDS
from tests.features.inspected import drawn, drawn_page
from tools.benchmarks.blanks import CONTENTS, FLAWS, sheet_with
from tools.benchmarks.captures import on_bed, page_of, skewed


def blank(pixels):
    return is_blank(page_of(pixels).digest)


@pytest.mark.parametrize("seed", range(3))
def test_a_sheet_with_every_flaw_is_blank(seed):
    assert blank(sheet_with(list(FLAWS.values()), seed))


@pytest.mark.parametrize(("seed", "content"), list(enumerate(CONTENTS)))
def test_the_least_content_among_the_flaws_is_not(seed, content):
    assert not blank(sheet_with([*FLAWS.values(), CONTENTS[content]], seed))


def test_drawn_pages():
    assert is_blank(drawn_page("blank").digest)
    assert not any(is_blank(drawn_page(kind).digest) for kind in KINDS + MAIL_KINDS)


@pytest.mark.parametrize("tone", [0, 128, 255])
def test_a_blank_sheet_is_blank_on_any_bed(tone):
    assert blank(skewed(on_bed(drawn("blank"), tone), 3, tone))


def test_a_page_of_faded_writing_is_not_blank():
    assert not blank(cv2.convertScaleAbs(to_gray(drawn("handwriting")), alpha=0.15, beta=205))


def test_white_is_blank_but_black_and_large_shapes_are_not():
    assert blank(np.full((800, 600), 255, np.uint8))
    assert not blank(np.zeros((800, 600), np.uint8))
    squares = (np.indices((10, 8)).sum(axis=0) % 2 * 255).astype(np.uint8)
    assert not blank(cv2.resize(squares, (1889, 2362), interpolation=cv2.INTER_NEAREST))


@pytest.mark.parametrize(
    ("lines", "color"),
    [
        ([((200, 1400), (1000, 1400))], (0, 0, 0)),
        ([((0, y), (1240, y)) for y in range(100, 1700, 60)], (190, 190, 220)),
        ([((300, 500), (500, 540))], (255, 255, 90)),
    ],
    ids=["a line to sign on", "ruled paper", "yellow ink"],
)
def test_lines_that_are_no_folds(lines, color):
    pixels = np.full((1754, 1240, 3), 250, np.uint8)
    for start, end in lines:
        cv2.line(pixels, start, end, color, 2)
    assert not blank(pixels)


def test_no_real_page_is_blank(corpus):
    files = sorted((corpus / "content").glob("*/*.jpg"))[::6]
    assert files
    assert not [file for file in files if blank(np.asarray(Image.open(file)))]
