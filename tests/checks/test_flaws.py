"""Too dark, washed out, streaked and cut off: each is caught and placed, and its look-alikes are not."""

import cv2
import numpy as np
import pytest

from scanner_agent.checks import cut_off, exposure, streak
from scanner_agent.checks.context import InspectionContext
from scanner_agent.domain import flaws
from scanner_agent.domain.findings import Findings
from scanner_agent.domain.states import Flag
from scanner_agent.features.page import PageFeatures
from scanner_drivers.files import PageImage
from scanner_drivers.simulator.flaws import darkened, shifted, streaked, washed_out
from tests.paper import page
from tools.benchmarks import flawed
from tools.benchmarks.captures import as_jpeg, line_art, noisy, on_bed, skewed

KINDS = ("print", "handwriting", "music", "letter", "invoice")


def found(pixels, before=(), rotation=0):
    features, findings = PageFeatures(lambda: PageImage(pixels, 150), rotation=rotation), Findings()
    for module in (exposure, streak, cut_off):
        module.check(features, findings, InspectionContext(tones_before=before))
    return findings


@pytest.mark.parametrize("kind", KINDS)
def test_each_flaw_gets_its_own_flag_and_no_other(kind):
    pixels = page(kind)
    assert not found(pixels).flags
    assert list(found(darkened(pixels, 0.5)).flags) == ["too-dark"]
    assert list(found(washed_out(pixels, 0.72)).flags) == ["washed-out"]
    assert list(found(as_jpeg(noisy(streaked(pixels, 0.25, 0.5, 2), 3), 75)).flags) == ["streak"]
    assert list(found(shifted(pixels, 0.2, "left")).flags) == ["cut-off"]


@pytest.mark.parametrize("kind", ["print", "handwriting", "letter"])
@pytest.mark.parametrize("look_alike", flawed.LOOK_ALIKES)
def test_what_is_on_the_paper_is_no_flaw(kind, look_alike):
    assert not found(look_alike(page(kind))).flags


def test_a_dark_bed_a_picture_that_bleeds_and_a_drawn_line_are_no_flaws():
    assert not found(on_bed(page("print"), 10, size=2)).flags
    assert not found(flawed.bleeding(page("map"))).flags
    grain = cv2.GaussianBlur(noisy(np.full((900, 700), 90, np.uint8), 200), (0, 0), 2)
    assert not found(cv2.normalize(grain, None, 0, 230, cv2.NORM_MINMAX)).flags
    ruled = page("letter").copy()
    ruled[60:-60, 100:102] = 0
    assert not found(ruled).flags
    assert not found(skewed(streaked(page("letter"), 1, 0.1, 2), 0.5, expand=False)).flags


@pytest.mark.parametrize("lid", [10, 255])
@pytest.mark.parametrize(("edge", "index"), [("left", 0), ("top", 1), ("right", 2), ("bottom", 3)])
def test_a_cut_is_marked_at_its_side(edge, index, lid):
    box = found(shifted(page("print"), 0.3, edge, lid)).flags[Flag.CUT_OFF]
    assert box[index] == pytest.approx(index // 2, abs=0.02)
    assert box[index] == pytest.approx(box[index - 2], abs=0.05)


def test_a_cut_is_caught_wherever_it_falls_among_the_lines():
    assert all(Flag.CUT_OFF in found(page("print")[:rows]).flags for rows in range(700, 730, 5))


def test_a_sliver_of_the_facing_page_is_no_cut():
    spread = page("print")[:, 300:].copy()
    depth = round(0.08 * len(spread))
    spread[:, depth // 10 : depth * 6 // 10] = np.median(spread, axis=(0, 1))
    assert Flag.CUT_OFF in found(page("print")[:, 300:]).flags and not found(spread).flags


def test_writing_up_to_the_edge_of_a_leaf_that_is_wholly_in_view_is_no_cut():
    assert not found(on_bed(page("print")[:, 300:], 10, size=1.2)).flags


def test_a_gutter_and_a_fore_edge_are_no_streaks_but_a_line_through_an_opening_is():
    opening = np.hstack([page("print"), page("print", 1)])
    assert not found(streaked(opening, 0.8, 0.5, 3)).flags
    assert not found(streaked(page("print"), 0.8, 0.95, 7)).flags
    assert list(found(streaked(opening, 0.8, 0.3, 3)).flags) == ["streak"]


def test_a_streak_is_placed_on_the_glass_and_marked_on_the_upright_page():
    lying = streaked(np.rot90(page("print")), 0.5, 0.25, 2)
    findings = found(lying, rotation=90)
    assert findings.streaks == pytest.approx([0.25], abs=0.003)
    assert findings.flags[Flag.STREAK] == pytest.approx((0, 0.25, 1, 0.25), abs=0.003)


def test_light_coloured_and_several_streaks_are_found_at_any_depth():
    pixels = page("handwriting").copy()
    pixels[:, 200:202], pixels[:, 400:402, 1], pixels[:, 600:606] = 255, 40, 30
    for scan in (pixels, pixels.astype(np.uint16) * 257):
        assert sorted(round(line.left * pixels.shape[1]) for line in streak.find_streaks(scan)) == [
            200,
            400,
            600,
        ]
    assert len(streak.find_streaks(line_art(streaked(page("print"), 1, 0.5, 2)) > 0)) == 1


def test_a_streak_on_a_ledger_is_told_from_its_rules():
    assert found(streaked(flawed.as_ledger(page("print")), 0.9, 0.4, 2)).streaks == pytest.approx(
        [0.4], abs=0.003
    )


def test_the_pages_before_reveal_a_milder_flaw_but_not_another_paper_or_pen():
    pixels = flawed.on_brown_paper(page("print"))
    brown, white = [found(pixels).tones] * 3, [found(page("letter")).tones] * 3
    dim, pale = darkened(page("letter"), 0.33), washed_out(pixels, 0.5)
    assert not found(dim).flags and not found(pale).flags
    assert list(found(dim, white).flags) == ["too-dark"]
    assert list(found(pale, brown).flags) == ["washed-out"]
    assert not found(dim, [*white, *brown]).flags
    assert not found(pixels, white).flags and not found(flawed.in_pencil(page("letter")), white).flags


@pytest.mark.parametrize(
    ("flag", "spoil", "kept", "like", "unlike"),
    [
        (Flag.TOO_DARK, darkened, 0.5, 0.55, 0.8),
        (Flag.WASHED_OUT, washed_out, 0.72, 0.75, 0.88),
        (Flag.STREAK, lambda pixels, at: streaked(pixels, 0.6, at, 2), 0.3, 0.301, 0.6),
        (Flag.CUT_OFF, lambda pixels, edge: shifted(pixels, 0.3, edge), "left", "left", "right"),
    ],
)
def test_a_kept_page_speaks_only_for_pages_with_much_the_same_flaw(flag, spoil, kept, like, unlike):
    kept, like, unlike = (found(spoil(page("print", n), how)) for n, how in enumerate((kept, like, unlike)))
    assert flag in unlike.flags
    assert flaws.is_like(flag, like, kept) and not flaws.is_like(flag, unlike, kept)


@pytest.mark.parametrize("shape", [(1, 1), (3, 900), (900, 2), (60, 60), (130, 4000)])
def test_no_size_of_image_is_an_error(shape):
    pixels = np.random.default_rng(0).integers(0, 256, shape, np.uint8)
    assert Flag.STREAK not in found(pixels).flags
