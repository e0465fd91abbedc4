import csv

import cv2
import numpy as np
import pytest
from PIL import Image

from scanner_agent.features import content
from scanner_agent.features.page import PageFeatures
from scanner_agent.imaging.reduced_page import ReducedPage
from scanner_drivers.files import PageImage, read_page
from scanner_drivers.simulator.drawing import draw_page
from scanner_models import MOCISVM
from scanner_models.judge import Unavailable

KINDS = ("print", "handwriting", "music", "map")


def describe(pixels):
    return PageFeatures(lambda: PageImage(np.asarray(pixels)))["content"]


def named(vector, prefix):
    return vector[[name.startswith(prefix) for name in content.NAMES]]


@pytest.fixture(scope="module")
def unseen():
    return {kind: Image.fromarray(draw_page(kind, 50, 120)) for kind in KINDS}


@pytest.fixture(scope="module")
def learner():
    vectors = [describe(draw_page(kind, seed, 120)) for kind in KINDS for seed in range(4)]
    return MOCISVM().partial_fit(vectors, np.repeat(KINDS, 4))


def test_the_pool_is_named_and_has_the_papers_families():
    families = {"blobs", "luminance", "density", "complexity", "texture", "direction", "colour"}
    assert {name.split(".")[0] for name in content.NAMES} > families
    assert len(set(content.NAMES)) == len(content.NAMES) >= 41


@pytest.mark.parametrize("shape", [(1, 1), (2, 3000, 3), (3000, 2), (70, 90, 3)], ids=str)
@pytest.mark.parametrize("fill", ["white", "black", "noise", "stripes"])
def test_any_image_gives_a_finite_vector(shape, fill):
    pixels = {
        "white": np.full(shape, 255),
        "black": np.zeros(shape),
        "noise": np.random.default_rng(0).integers(256, size=shape),
        "stripes": 255 * (np.indices(shape)[0] % 2),
    }[fill]
    vector = describe(pixels.astype(np.uint8))
    assert (vector.dtype, vector.shape) == (np.float32, (len(content.NAMES),))
    assert np.abs(vector).max() < 3


def test_a_stored_digest_is_enough(unseen):
    def gone():
        raise Unavailable("the captures are gone")

    page = PageFeatures(lambda: PageImage(np.asarray(unseen["map"])))
    later = PageFeatures(gone, read_reduced=lambda: ReducedPage.from_bytes(page.digest.to_bytes()))
    assert np.array_equal(later["content"], page["content"])


def on_bed(page, tone):
    bed = Image.new("RGB", (page.width + 400, page.height + 300), tone)
    bed.paste(page, (90, 60))
    return bed


CHANGES = {
    "none": lambda page: page,
    "white bed": lambda page: on_bed(page, "white"),
    "black bed": lambda page: on_bed(page, "black"),
    "skew": lambda page: page.rotate(3, Image.Resampling.BILINEAR, expand=True, fillcolor="white"),
    "resolution": lambda page: page.resize((page.width * 3 // 2, page.height * 3 // 2)),
    "grey": lambda page: page.convert("L"),
    "dim": lambda page: page.point(lambda value: int(0.7 * value)),
}


@pytest.mark.parametrize("change", CHANGES)
def test_the_verdict_holds(learner, unseen, change):
    vectors = [describe(CHANGES[change](page)) for page in unseen.values()]
    assert tuple(learner.predict(vectors)) == KINDS


def test_staves_are_told_from_ruled_paper():
    staves, ruled = np.full((2, 1000, 750), 240, np.uint8)
    for page, rows in (
        (staves, np.add.outer(np.arange(60, 900, 90), np.arange(0, 40, 8))),
        (ruled, np.arange(60, 900, 16)),
    ):
        page[rows.ravel(), 50:700] = 60
    assert named(describe(staves), "staves.found").min() == 1
    assert named(describe(ruled), "staves.found").max() == 0


@pytest.mark.parametrize("thickness", [2, cv2.FILLED], ids=["outline", "solid"])
def test_a_figure_in_print_is_told_from_a_frame_around_it(unseen, thickness):
    plain, illustrated, framed = (np.array(unseen["print"].convert("L")) for _ in range(3))
    height, width = plain.shape
    illustrated[height // 3 : 2 * height // 3, width // 4 : 3 * width // 4] = 255
    cv2.circle(illustrated, (width // 2, height // 2), height // 7, 0, thickness)
    cv2.rectangle(framed, (width // 20, height // 20), (19 * width // 20, 19 * height // 20), 0, 3)
    sizes = [named(describe(page), "figures.size").mean() for page in (plain, illustrated, framed)]
    assert sizes == pytest.approx([0, 1, 0], abs=0.05)


def test_type_repeats_itself_more_than_a_hand(unseen):
    twins = {kind: named(describe(unseen[kind]), "blobs.twins").mean() for kind in ("print", "handwriting")}
    assert twins["print"] > twins["handwriting"] + 0.2


def test_real_books_that_were_never_seen(corpus):
    with (corpus / "content" / "index.csv").open(encoding="utf-8") as index:
        rows = list(csv.DictReader(index))[::6]
    vectors = np.array([describe(read_page(corpus / "content" / row["file"]).pixels) for row in rows])
    materials = np.array([row["label"].split("-")[0] for row in rows])
    books = np.array([row["source"] for row in rows])
    right = 0
    for book in set(books):
        learner = MOCISVM().partial_fit(vectors[books != book], materials[books != book])
        right += np.sum(learner.predict(vectors[books == book]) == materials[books == book])
    assert right / len(rows) > 0.85
