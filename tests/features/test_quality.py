import cv2
import numpy as np
import pytest
from PIL import Image

from scanner_agent.features import quality
from scanner_agent.features.quality import starter_examples
from scanner_drivers.simulator.drawing import KINDS
from scanner_models.judge import Example, Policy
from scanner_models.metrics import gba
from scanner_models.single import SingleJudge
from tests.checks.inspected import drawn, drawn_page
from tools import make_starter
from tools.benchmarks.captures import blurred, line_art, noisy, page_of, partly_blurred, scaled

LABELS = list(make_starter.SIGMAS)


@pytest.fixture(scope="module")
def verdict():
    judge = SingleJudge("quality")
    for id, (label, vector) in enumerate(starter_examples()):
        judge.learn([[Example(id, LABELS.index(label), {"quality": vector})]])
    return lambda pixels, dpi=300: LABELS[judge.judge(page_of(pixels, dpi), Policy()).best]


def part_of(kind):
    return drawn(kind, 1000, 300)[600:1500, 300:1200]


def test_the_starter_examples_are_up_to_date():
    stored = starter_examples()
    assert len(stored) == len(LABELS) * make_starter.PAGES
    for label, vector in make_starter.examples_of(0) + make_starter.examples_of(2):
        nearest = min(np.abs(vector - other).max() for name, other in stored if name == label)
        assert nearest < 0.005, "run python -m tools.make_starter"


@pytest.mark.parametrize("kind", KINDS)
def test_the_starter_tells_the_levels_of_blur(verdict, kind):
    scan = blurred(part_of(kind), 0.45)
    assert verdict(part_of(kind)) == "distinct"
    for label, sigma in make_starter.SIGMAS.items():
        assert verdict(noisy(blurred(scan, sigma), 1)) == label
    assert verdict(noisy(blurred(scan, 4), 2)) == "very-blurred"


def test_blur_is_judged_at_300_dpi(verdict):
    assert verdict(scaled(part_of("print"), 2), 600) == "distinct"
    assert verdict(blurred(scaled(part_of("print"), 2), 2.8), 600) == "very-blurred"
    assert verdict(drawn("print", 0, 200), 200) == "distinct"


@pytest.mark.parametrize(("quarter", "kind"), list(enumerate(["print", "handwriting", "music", "print"])))
def test_a_page_that_is_half_out_of_focus_is_judged_by_that_half(verdict, quarter, kind):
    sharp = drawn(kind, 1000, 200)
    soft = partly_blurred(sharp, 2, quarter)
    assert page_of(sharp, 300).digest.soft_part is None
    assert verdict(soft) == "very-blurred"
    assert quality.more_blurred(page_of(soft, 300).digest, page_of(sharp, 300).digest)
    left, top, right, bottom = page_of(soft, 300).digest.soft_part
    assert (right, bottom, 1 - left, 1 - top)[quarter] < 0.6


def test_show_through_below_the_last_line_is_no_blur(verdict):
    pixels = drawn("print", 1000, 200).copy()
    lower = pixels[len(pixels) // 2 :]
    lower[:] = 0.85 * np.median(pixels, axis=(0, 1)) + 0.15 * blurred(lower[:, ::-1], 2)
    assert verdict(pixels) == "distinct"


def test_a_fine_scan_with_no_dpi_is_not_blurred(verdict):
    assert verdict(scaled(blurred(drawn("print", 1000, 300), 0.5), 1.6), None) == "distinct"


def test_contrast_is_not_blur():
    scan = blurred(part_of("print"), 0.6)
    faded = cv2.convertScaleAbs(scan, alpha=0.3, beta=170)
    assert page_of(faded)["quality"] == pytest.approx(page_of(scan)["quality"], rel=0.1)


def test_bilevel_and_coarse_pages_get_no_verdict():
    pixels = part_of("print")
    assert [quality.applies(page_of(pixels, dpi).digest) for dpi in (None, 199.99, 150)] == [
        True,
        True,
        False,
    ]
    assert not quality.applies(page_of(line_art(pixels), 300).digest)


def assert_only_blur_is_more_blurred(pixels):
    first = page_of(pixels, 300).digest
    for dpi, way in ((400, cv2.INTER_CUBIC), (600, cv2.INTER_LANCZOS4)):
        assert not quality.more_blurred(page_of(scaled(pixels, dpi / 300, way), dpi).digest, first)
    soft = page_of(scaled(blurred(pixels, 0.8), 2), 600).digest
    assert quality.more_blurred(soft, first)
    assert not quality.more_blurred(first, soft)


@pytest.mark.parametrize("kind", KINDS)
def test_an_honest_rescan_is_not_more_blurred(kind):
    assert_only_blur_is_more_blurred(part_of(kind))


def test_a_rescan_is_not_more_blurred_than_a_coarse_or_bilevel_capture():
    rescan = page_of(blurred(drawn("print", 0, 300), 0.5), 300).digest
    assert not quality.more_blurred(rescan, drawn_page("print").digest)
    assert not quality.more_blurred(rescan, page_of(line_art(drawn("print", 0, 300)), 300).digest)


def test_rescans_of_real_pages(corpus):
    for file in sorted((corpus / "content").glob("*/*.jpg"))[::44]:
        assert_only_blur_is_more_blurred(np.asarray(Image.open(file)))


def test_the_starter_on_real_crops(corpus, verdict):
    crops = [np.asarray(Image.open(file)) for file in sorted((corpus / "sharp").glob("*.jpg"))[::3]]
    answers = [verdict(blurred(crop, sigma)) for crop in crops for sigma in make_starter.SIGMAS.values()]
    assert gba(LABELS * len(crops), answers) >= 0.9
