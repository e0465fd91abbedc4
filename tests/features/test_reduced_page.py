import tracemalloc

import cv2
import msgspec
import numpy as np
import pytest

from scanner_agent.checks import separator
from scanner_agent.checks.context import InspectionContext
from scanner_agent.domain.findings import Answer, Findings
from scanner_agent.features import matching, quality
from scanner_agent.features.page import PageFeatures
from scanner_agent.imaging.geometry import label_type, to_gray, to_rgb
from scanner_agent.imaging.reduced_page import LONG_SIDE, ReducedPage
from tests.checks.inspected import drawn, drawn_page
from tools.benchmarks import blanks
from tools.benchmarks.captures import line_art, on_bed, page_of, scaled, skewed


def correlation(a, b):
    small = [cv2.resize(digest.gray, (24, 24), interpolation=cv2.INTER_AREA).ravel() for digest in (a, b)]
    return np.corrcoef(small)[0, 1]


@pytest.mark.parametrize("kind", ["print", "music", "map", "invoice"])
def test_the_sheet_is_the_same_on_any_bed_skewed_or_at_another_dpi(kind):
    pixels, original = drawn(kind), drawn_page(kind).digest
    paper = int(np.median(pixels))
    for capture in (
        on_bed(pixels, 255),
        on_bed(pixels, paper),
        on_bed(pixels, 0, corner=True),
        skewed(pixels, 3),
        skewed(on_bed(pixels, 128), -3, 128),
        scaled(pixels, 1.7),
    ):
        digest = page_of(capture).digest
        assert max(digest.sheet.shape) == LONG_SIDE
        assert digest.sheet.shape == pytest.approx(original.sheet.shape, abs=25)
        assert digest.gray.mean() == pytest.approx(original.gray.mean(), abs=3)
        assert correlation(digest, original) > 0.85


@pytest.mark.parametrize("tone", [0, 128, 255])
def test_the_box_is_the_sheet_on_its_bed(tone):
    middle = page_of(on_bed(drawn("print"), tone, size=2)).digest
    assert middle.box == pytest.approx((0.25, 0.25, 0.75, 0.75), abs=0.01)
    assert not middle.touches_edge
    corner = page_of(on_bed(drawn("print"), tone, size=2, corner=True)).digest
    assert corner.box == pytest.approx((0, 0, 0.5, 0.5), abs=0.01)
    assert corner.touches_edge


@pytest.mark.parametrize("odd", range(8))
@pytest.mark.parametrize(("gap", "touches"), [(0, True), (30, False)])
def test_a_sheet_that_runs_off_any_side_touches_the_edge_whatever_the_size(odd, gap, touches):
    scan = np.full((1800 + odd, 1200 + odd), 20, np.uint8)
    scan[300:1500, 500 : scan.shape[1] - gap] = 240
    assert [page_of(np.rot90(scan, turns)).digest.touches_edge for turns in range(4)] == [touches] * 4


def test_an_image_that_is_the_sheet_touches_no_edge():
    assert drawn_page("letter").digest.box == (0, 0, 1, 1)
    assert not drawn_page("letter").digest.touches_edge
    assert not page_of(on_bed(drawn("print"), 0, size=1.05, corner=True)).digest.touches_edge


@pytest.mark.parametrize(("paper", "picture"), [(255, 120), (170, 255)])
def test_a_picture_or_label_on_the_paper_is_not_taken_for_the_sheet(paper, picture):
    pixels = np.full((1754, 1240), paper, np.uint8)
    pixels[300:900, 200:1000] = picture
    cv2.putText(pixels, "17", (600, 1650), cv2.FONT_HERSHEY_SIMPLEX, 0.7, 0, 2)
    assert page_of(pixels).digest.box == (0, 0, 1, 1)


@pytest.mark.parametrize("degrees", [-5, -1.5, 3])
@pytest.mark.parametrize("bed", [0, 250])
def test_skew_is_anticlockwise(degrees, bed):
    assert page_of(skewed(drawn("letter"), degrees, bed)).digest.skew == pytest.approx(degrees, abs=0.5)


def test_bilevel_is_told_from_the_pixels():
    assert page_of(to_rgb(line_art(drawn("print"))), 600).digest.bilevel
    assert not drawn_page("print").digest.bilevel


@pytest.mark.parametrize("dpi", [0, 1, -300, 1e9, float("nan")])
def test_an_absurd_dpi_counts_as_300(dpi):
    digest = page_of(drawn("print"), dpi).digest
    assert digest.dpi is None
    assert np.array_equal(digest.crops, page_of(drawn("print"), 300).digest.crops)


def test_grey_and_the_same_pixels_as_rgb_give_one_digest():
    gray = skewed(on_bed(to_gray(drawn("music")), 20), 2, 20)
    assert page_of(gray, 400).digest.to_bytes() == page_of(to_rgb(gray), 400).digest.to_bytes()


@pytest.mark.parametrize("kind", ["map", "blank"])
def test_a_stored_digest_gives_identical_features(kind):
    page = drawn_page(kind)
    data = page.digest.to_bytes()
    stored = PageFeatures(pytest.fail, read_reduced=lambda: ReducedPage.from_bytes(data))
    for name, value in vars(page.digest).items():
        assert np.array_equal(getattr(stored.digest, name), value), name
    for group in ("quality", "matching"):
        assert np.array_equal(stored[group], page[group])


def test_a_digest_that_holds_its_bare_sheet_still_opens():
    stored = msgspec.msgpack.decode(drawn_page("blank").digest.to_bytes())
    del stored["is_sparse"]
    assert ReducedPage.from_bytes(msgspec.msgpack.encode(stored | {"bare": stored["sheet"]})).is_sparse
    assert not ReducedPage.from_bytes(msgspec.msgpack.encode(stored)).is_sparse


def test_damaged_and_later_digests_are_refused():
    data = drawn_page("print").digest.to_bytes()
    for damaged in (b"", data[:-100], data[:5000] + bytes(100) + data[5100:]):
        with pytest.raises(ValueError, match="damaged"):
            ReducedPage.from_bytes(damaged)
    with pytest.raises(ValueError, match="format 2"):
        ReducedPage.from_bytes(msgspec.msgpack.encode({"format": 2}))


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("shape", [(1, 1), (2, 3), (1, 40_000), (5000, 2), (21, 700), (17, 17), (300, 451)])
def test_any_image_gives_finite_features(shape):
    rng = np.random.default_rng(0)
    noise = rng.integers(0, 256, shape, np.uint8)
    for pixels, dpi in (
        (np.zeros(shape, np.uint8), None),
        (np.full(shape, 255, np.uint8), 72),
        (noise, 1200),
    ):
        page = page_of(pixels, dpi)
        assert page.digest.to_bytes() == page_of(to_rgb(pixels), dpi).digest.to_bytes()
        assert np.isfinite([*page["quality"], quality.sharpness(page.digest), page.digest.skew]).all()
        assert matching.likeness(page["matching"], page["matching"]) >= matching.ALIKE
        assert blanks.answer(page) in Answer
        separator.check(page, found := Findings(), InspectionContext())
        assert found == Findings()


def test_a_large_page_is_never_copied():
    pixels = np.full((7000, 5000, 3), 240, np.uint8)
    pixels[1000:2240, 1000:1874] = 120
    tracemalloc.start()
    try:
        page_of(pixels, 400)["quality"]
        assert tracemalloc.get_traced_memory()[1] < 0.6 * pixels.nbytes
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize("dots", [255, 256])
def test_every_dot_of_a_halftone_gets_a_label_of_its_own(dots):
    mask = np.zeros((2 * dots, 2 * dots), np.uint8)
    mask[::2, ::2] = 1
    assert cv2.connectedComponentsWithStats(mask, ltype=label_type(mask))[0] == 1 + dots**2


def test_much_ink_in_few_marks_needs_only_short_labels():
    mask = np.zeros((1000, 1000), np.uint8)
    mask[::2] = 1
    assert label_type(mask) == cv2.CV_16U
