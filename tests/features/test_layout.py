from functools import cache

import cv2
import numpy as np
import pytest

from scanner_agent.features import detectors, layout
from scanner_agent.features.page import PageFeatures
from scanner_agent.features.zones import HEIGHT, LEFT, TOP, WIDTH, find_zones
from scanner_drivers.files import PageImage
from scanner_drivers.simulator.drawing import draw_page
from scanner_models.judge import Unavailable

GROUPS = ("thumbnail", "layout", "detectors")


def features(pixels):
    return PageFeatures(lambda: PageImage(pixels))


@cache
def drawn(kind, seed):
    return features(draw_page(kind, seed, 150))


def table():
    page = np.full((1024, 760), 235, np.uint8)
    for top in range(100, 900, 100):
        cv2.line(page, (60, top), (700, top), 0, 2)
    for left in (60, 300, 500, 700):
        cv2.line(page, (left, 100), (left, 800), 0, 2)
    return page


def test_finds_rules_crossings_and_pictures():
    page = table()
    page[850:1000, 100:400] = 30
    zones = find_zones(page)
    assert (len(zones.across), len(zones.down), zones.crossings) == (8, 4, 32)
    assert (len(zones.printed), len(zones.handwritten)) == (0, 0)
    np.testing.assert_allclose(zones.pictures[:, [LEFT, TOP, WIDTH, HEIGHT]], [[100, 850, 300, 150]], atol=8)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(
    ("kind", "name"), [("letter", "printed letter"), ("handwriting", "handwritten letter")]
)
def test_each_letter_detector_fires_on_its_own_type(kind, name, seed):
    scores = dict(zip(detectors.NAMES, drawn(kind, seed)["detectors"], strict=True))
    assert scores.pop(name) > 0.4 > max(scores.values())


def test_the_form_detector_fires_on_a_table():
    assert features(table())["detectors"].tolist() == [0, 0, 1]


def test_the_thumbnail_has_six_columns_and_eight_rows():
    page = table()
    page[110:190, 70:290] = 0
    cells = features(page)["thumbnail"].reshape(8, 6)
    assert cells[:2, :2].mean() < cells[:2, 4:].mean() - 0.1


@pytest.mark.parametrize("shape", [(1, 1), (2, 3000), (3000, 2), (300, 200)])
@pytest.mark.parametrize("levels", [(0, 1), (255, 256), (0, 256)])
def test_any_image_gives_finite_vectors_of_one_width(shape, levels):
    page = features(np.random.default_rng(0).integers(*levels, shape).astype(np.uint8))
    assert [len(page[group]) for group in GROUPS] == [48, len(set(layout.names())), 3]
    assert all(np.isfinite(page[group]).all() for group in GROUPS)


def test_the_digest_is_enough_once_the_capture_is_gone():
    def gone():
        raise Unavailable("The capture was deleted.")

    page = drawn("letter", 0)
    kept = PageFeatures(gone, read_reduced=lambda: page.digest)
    for group in GROUPS:
        np.testing.assert_array_equal(kept[group], page[group])
