import cv2
import numpy as np
import pytest
from PIL import Image

from scanner_agent.imaging.geometry import to_gray
from scanner_drivers.simulator.drawing import KINDS, MAIL_KINDS
from tests.checks.inspected import drawn, drawn_page
from tools.benchmarks.blanks import CONTENTS, DIRT, FLAWS, STRONG_SHOW_THROUGH, answer, front, sheet_with
from tools.benchmarks.captures import blurred, noisy, on_bed, page_of, skewed


def blank(pixels, dpi=None, page_before=None):
    return answer(page_of(pixels, dpi), page_before)


@pytest.mark.parametrize("seed", [0, 2, 4])
def test_a_sheet_with_every_flaw_is_blank(seed):
    assert blank(sheet_with(list(FLAWS.values()), seed)) == "yes"


@pytest.mark.parametrize(("seed", "content"), list(enumerate(CONTENTS)))
def test_the_least_content_is_kept_or_asked_about(seed, content):
    folds_and_holes = [FLAWS["folds"], FLAWS["punch holes"]]
    assert blank(sheet_with(folds_and_holes, seed)) == "yes"
    assert blank(sheet_with([*folds_and_holes, CONTENTS[content]], seed)) != "yes"


@pytest.mark.parametrize("seed", [100, 101])
@pytest.mark.parametrize("dirt", DIRT)
def test_a_dirty_back_is_blank_or_asked_about(dirt, seed):
    assert blank(sheet_with([DIRT[dirt]], seed)) != "no"


@pytest.mark.parametrize("quarters", range(4))
def test_a_folded_corner_is_no_content_and_excuses_none(quarters):
    assert blank(np.rot90(sheet_with([DIRT["a folded corner"]], quarters), quarters).copy()) == "yes"
    page = sheet_with([DIRT["a folded corner"]], quarters)
    cv2.putText(page, "17", (260, 260), cv2.FONT_HERSHEY_SIMPLEX, 1.2, (40, 40, 40), 2)
    assert blank(np.rot90(page, quarters).copy()) != "yes"


def test_a_veiled_plate_is_seen_by_its_colour_alone():
    page = np.full((1754, 1240, 3), (232, 222, 200), np.uint8)
    cv2.circle(page, (600, 800), 120, (246, 215, 200), cv2.FILLED)
    assert blank(cv2.GaussianBlur(page, (0, 0), 6)) == "ask"


def test_strong_show_through_is_excused_only_by_its_own_front():
    back = sheet_with([STRONG_SHOW_THROUGH], 0)
    assert blank(back) == "ask"
    assert blank(back, page_before=np.roll(front(), 30, axis=0)) == "yes"
    assert blank(back, page_before=drawn("letter", 1, 300)) == "ask"
    assert blank(sheet_with([STRONG_SHOW_THROUGH, CONTENTS["page number"]], 0), page_before=front()) == "ask"
    assert blank(sheet_with([CONTENTS["a faded letter"]], 0), page_before=front()) != "yes"


@pytest.mark.parametrize(
    ("shape", "dpi"), [((15_000, 600), 200), ((600, 15_000), None), ((120, 300), 300), ((5000, 3500), None)]
)
def test_a_small_word_is_seen_on_a_sheet_of_any_shape(shape, dpi):
    pixels = np.full(shape, 245, np.uint8)
    assert blank(pixels, dpi) == "yes"
    cv2.putText(pixels, "Total 4.50", (shape[1] // 3, shape[0] // 2), cv2.FONT_HERSHEY_SIMPLEX, 0.6, 30, 1)
    assert blank(pixels, dpi) != "yes"


@pytest.mark.parametrize(
    ("place", "colour"),
    [((12, 24), (20, 20, 20)), ((500, 1746), (20, 20, 20)), ((300, 800), (250, 246, 185))],
)
def test_a_word_at_the_very_edge_or_in_pale_yellow_is_seen(place, colour):
    pixels = np.full((1754, 1240, 3), 250, np.uint8)
    cv2.putText(pixels, "Copy 2 of 3", place, cv2.FONT_HERSHEY_SIMPLEX, 0.6, colour, 2)
    assert blank(pixels, 150) != "yes"


def test_drawn_pages():
    assert answer(drawn_page("blank")) == "yes"
    assert {answer(drawn_page(kind)) for kind in KINDS + MAIL_KINDS} == {"no"}


@pytest.mark.parametrize("tone", [0, 128, 255])
def test_a_blank_sheet_is_blank_on_any_bed(tone):
    assert blank(skewed(on_bed(drawn("blank"), tone), 3, tone)) == "yes"


def test_a_page_of_faded_writing_is_not_blank():
    assert blank(cv2.convertScaleAbs(to_gray(drawn("handwriting")), alpha=0.15, beta=205)) != "yes"


def test_an_old_leaf_is_asked_about_until_it_bears_a_few_words():
    leaf = noisy(np.full((1280, 900, 3), (222, 205, 170), np.uint8), 5)
    behind = blurred(cv2.resize(to_gray(drawn("print")), (900, 1280))[:, ::-1], 1.5) / 255
    leaf = (leaf * (0.7 + 0.3 * behind[:, :, None])).astype(np.uint8)
    cv2.circle(leaf, (500, 700), 14, (90, 60, 30), cv2.FILLED)
    cv2.fillConvexPoly(leaf, np.array([(200, 1280), (330, 1190), (420, 1280)]), (10, 10, 10))
    assert blank(on_bed(leaf, 10, size=1.1)) == "ask"
    cv2.putText(leaf, "Second part", (300, 400), cv2.FONT_HERSHEY_SIMPLEX, 1.2, (50, 40, 30), 2)
    assert blank(on_bed(leaf, 10, size=1.1)) == "no"


def test_a_last_line_at_the_top_of_a_white_sheet_is_content():
    pixels = np.full((1754, 1240), 255, np.uint8)
    cv2.putText(pixels, "and these terms bind both parties.", (60, 70), cv2.FONT_HERSHEY_SIMPLEX, 0.7, 0, 2)
    assert blank(pixels, 150) == "no"


def test_white_is_blank_but_black_and_large_shapes_are_not():
    assert blank(np.full((800, 600), 255, np.uint8)) == "yes"
    assert blank(np.zeros((800, 600), np.uint8)) == "no"
    squares = (np.indices((10, 8)).sum(axis=0) % 2 * 255).astype(np.uint8)
    assert blank(cv2.resize(squares, (1889, 2362), interpolation=cv2.INTER_NEAREST)) == "no"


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
    assert blank(pixels) != "yes"


def test_no_real_page_is_blank(corpus):
    files = sorted((corpus / "content").glob("*/*.jpg"))[::6]
    assert files
    assert not [file for file in files if blank(np.asarray(Image.open(file))) != "no"]
