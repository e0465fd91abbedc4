"""The leaf is found among a book's surroundings, an opening's gutter is found, and all else is left alone."""

import numpy as np
import pytest
from PIL import Image, ImageDraw

from scanner_agent.imaging.leaf import Leaf
from tests import cradle, paper
from tools.benchmarks.captures import on_bed, page_of


def found(picture):
    return page_of(np.asarray(picture))


@pytest.mark.parametrize("tone", [(10, 10, 10), (90, 90, 90), (40, 70, 130), (110, 70, 35), (170, 170, 175)])
@pytest.mark.parametrize("quarters", [0, 1])
def test_the_leaf_is_found_without_fore_edge_facing_strip_or_ruler(tone, quarters):
    picture, box = cradle.single(1, tone)
    page = found(picture.rotate(90 * quarters, expand=True))
    assert page.outline.crop(90 * quarters) == pytest.approx(box, abs=0.015)
    assert not page.digest.touches_edge


@pytest.mark.parametrize("angle", [-3, 1.5])
def test_a_leaf_that_lies_askew_is_found_with_its_angle(angle):
    leaf = found(cradle.single(2, angle=angle)[0]).leaf
    assert leaf.angle == pytest.approx(angle, abs=0.5)
    assert (leaf.width, leaf.height) == pytest.approx(cradle.LEAF, rel=0.03)


@pytest.mark.parametrize("seed", range(6))
def test_a_note_beyond_a_crease_or_on_a_tinted_margin_is_never_cut(seed):
    random = np.random.default_rng(seed)
    picture, (_, top, right, bottom) = cradle.single(seed)
    draw, edge = ImageDraw.Draw(picture), round(900 * right)
    start = edge - 55 if seed % 2 else edge - 52
    draw.rectangle((start - 3, 1100 * top, edge if seed % 2 else start, 1100 * bottom), (205, 190, 160))
    draw.text((edge - 42, random.uniform(120, 880)), "114", (50, 40, 30), font_size=18)
    assert found(picture).outline.crop(0)[2] > right - 0.012


def test_a_note_between_a_ruled_margin_and_the_gutter_is_kept():
    picture, (left, top, _, bottom) = cradle.single(1)
    draw, gutter = ImageDraw.Draw(picture), round(900 * left)
    draw.line((gutter + 58, 1100 * top, gutter + 58, 1100 * bottom), (120, 90, 70), 2)
    draw.text((gutter + 18, 400), "N.B.", (50, 40, 30), font_size=18)
    assert found(picture).outline.crop(0)[0] == pytest.approx(left, abs=0.015)


@pytest.mark.parametrize("margin", [(225, 213, 192), (200, 185, 150), (210, 210, 210)])
@pytest.mark.parametrize("mode", ["RGB", "L"])
def test_the_margin_of_a_tinted_plate_is_no_cradle_and_keeps_its_caption(margin, mode):
    sheet = Image.new("RGB", cradle.LEAF, margin)
    picture = np.asarray(Image.fromarray(paper.page("map", 0)).convert("RGB").resize(cradle.LEAF))
    sheet.paste(Image.fromarray((0.75 * picture[70:800, 60:560]).astype(np.uint8)), (60, 60))
    ImageDraw.Draw(sheet).text((170, 820), "Plate XII. Engraved by J. Smith", (30, 30, 30), font_size=18)
    leaf = found(sheet.convert(mode)).leaf
    assert leaf.y + leaf.height / 2 > 840


def brochure(white=250):
    sheet = Image.new("RGB", (620, 877), (white,) * 3)
    sheet.paste(Image.fromarray(paper.page("print", 0)).convert("RGB").resize((420, 600)), (100, 140))
    draw = ImageDraw.Draw(sheet)
    for top in 0, 777:
        draw.rectangle((0, top, 620, top + 100), (20, 50, 110))
        draw.text((60, top + 35), "Harbour Insurance, since 1904", "white", font_size=24)
    return np.asarray(sheet)


def two_receipts():
    bed = Image.new("RGB", (900, 1100), (20, 20, 20))
    bed.paste(cradle.leaf(1).resize((480, 800)), (40, 150))
    bed.paste(cradle.leaf(2).resize((280, 400)), (580, 300))
    return np.asarray(bed)


@pytest.mark.parametrize(
    ("pixels", "width", "height"),
    [
        (brochure, 600, 860),
        (lambda: brochure(225), 600, 860),
        (lambda: on_bed(brochure(), 15), 600, 860),
        (two_receipts, 810, 790),
    ],
)
def test_writing_on_a_dark_band_or_on_a_second_sheet_is_kept(pixels, width, height):
    page = page_of(pixels())
    assert page.leaf.width > width
    assert page.leaf.height > height


@pytest.mark.parametrize("kind", paper.KINDS)
def test_a_loose_sheet_is_no_leaf_and_no_opening(kind):
    sheet = paper.page(kind, 3)
    for pixels in sheet, on_bed(sheet, 20), on_bed(sheet, 20, corner=True), np.rot90(sheet).copy():
        page = page_of(pixels)
        assert not isinstance(page.leaf, Leaf)
        assert page.halves is None


@pytest.mark.parametrize(("right", "shift", "angle"), [(2, 0, 0), (None, 150, 0), (3, -120, 2.5)])
def test_an_opening_is_parted_at_its_gutter_and_each_half_straightened(right, shift, angle):
    picture, gutter = cradle.opening(1, right, shift, angle)
    halves = found(picture).halves
    slack = 0.008 + 0.006 * angle
    assert halves["left"].box[::2] == pytest.approx((gutter - 620 / 1600, gutter), abs=slack)
    assert halves["right"].box[::2] == pytest.approx((gutter, gutter + 620 / 1600), abs=slack)
    assert [half.angle for half in halves.values()] == pytest.approx([angle] * 2, abs=0.6)


def test_a_fold_out_whose_picture_crosses_the_fold_stays_whole():
    picture, _ = cradle.opening(None, None)
    chart = cradle.leaf(1, "map").rotate(90, expand=True).resize((1100, 780))
    picture.paste(Image.blend(picture.crop((250, 110, 1350, 890)), chart, 0.8), (250, 110))
    assert found(picture).halves is None
    assert found(cradle.single(1)[0]).halves is None
