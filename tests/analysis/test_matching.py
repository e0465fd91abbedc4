"""Whether two captures show one page: the fingerprint that names candidates, and the close look."""

import itertools
import shutil
import subprocess
from functools import partial
from io import BytesIO

import cv2
import numpy as np
import pytest
from PIL import Image

from scanner_agent.analysis.matching.sameness import InspectedCapture, same_page
from scanner_agent.domain.findings import Answer, Findings
from scanner_agent.domain.states import Flag
from scanner_agent.features import quality, sketch
from scanner_agent.features.matching import ALIKE, likeness
from scanner_agent.features.page import PageFeatures
from scanner_agent.imaging.geometry import to_gray
from scanner_drivers.files import image_of
from scanner_drivers.scanner import Run, ScanSettings
from scanner_drivers.simulator import Simulator, SimulatorOptions
from scanner_drivers.simulator.drawing import draw_page
from scanner_drivers.simulator.stacks import on_cradle
from tests.checks.inspected import drawn, drawn_page
from tools.benchmarks.captures import (
    CUT_CAPTURES,
    OTHER_CAPTURES,
    blurred,
    cut,
    fed_again,
    filled_form,
    invoice,
    line_art,
    on_bed,
    page_of,
    scaled,
)


def shot(pixels, *flags):
    return InspectedCapture(page_of(pixels), Findings(flags=dict.fromkeys(flags)))


def same(old, new, expected=False):
    return same_page(old, shot(new), expected=expected).same


KINDS = itertools.cycle(["print", "handwriting", "music", "map", "invoice"])


@pytest.mark.parametrize(("way", "kind"), list(zip(OTHER_CAPTURES, KINDS, strict=False)))
def test_another_capture_is_a_candidate_and_the_same_page(way, kind):
    again = OTHER_CAPTURES[way](drawn(kind))
    assert likeness(drawn_page(kind)["matching"], page_of(again)["matching"]) >= ALIKE
    may_hide_a_digit = again.size < drawn(kind).size / 2
    assert same(shot(drawn(kind)), again) in (("yes", "ask") if may_hide_a_digit else ("yes",))


def test_a_simulated_sheet_is_the_same_page_at_a_finer_resolution():
    simulator = Simulator(None, SimulatorOptions(kinds=("print",)), lambda origin: False)
    [first] = simulator.scan(Run(ScanSettings(150, "gray", 8), "flatbed"), lambda share: None)
    [again] = simulator.scan(
        Run(ScanSettings(200, "gray", 8), "flatbed", again=(first.origin,)), lambda share: None
    )
    old, new = (InspectedCapture.inspected(PageFeatures(partial(image_of, one))) for one in (first, again))
    assert same_page(old, new, expected=True).same == "yes"


@pytest.mark.parametrize("kind", ["print", "music", "invoice"])
def test_another_page_of_its_kind_is_neither(kind):
    assert likeness(drawn_page(kind)["matching"], drawn_page(kind, 1)["matching"]) < ALIKE
    assert same(shot(drawn(kind)), drawn(kind, 1), expected=True) == "no"


@pytest.mark.parametrize("quarters", range(4))
def test_a_sheet_is_found_in_any_turn_and_the_match_says_which(quarters):
    first, again = drawn_page("print"), shot(fed_again(drawn("print"), quarters))
    assert (sketch.in_every_turn(again.page["sketch"]) @ first["sketch"]).max() > 0.9
    seen = same_page(InspectedCapture(first, Findings()), again, expected=False)
    assert (seen.same, seen.turn) == ("yes", 90 * quarters)


@pytest.mark.parametrize(
    ("points", "sigma"),
    [(7, 0), (8, 0), (8, 1), (8, 2), (8, 4), (9, 1.2), (9, 1.5), (10, 1.5), (10, 3), (10, 5)],
)
def test_invoices_that_differ_in_one_digit_are_never_surely_the_same(points, sigma):
    first = shot(blurred(invoice(20463, points=points), sigma))
    assert same(first, invoice(20453, points=points), expected=True) != "yes"
    assert same(first, invoice(20483, points=points), expected=True) != "yes"


@pytest.mark.parametrize(("dpi", "factor"), [(300, 0.25), (200, 0.5)])
def test_a_coarse_scan_hides_no_digit_either(dpi, factor):
    first = shot(scaled(invoice(20463, dpi=dpi, points=8), factor))
    assert same(first, invoice(20483, dpi=dpi, points=8), expected=True) != "yes"


@pytest.mark.parametrize("sigma", [0, 1.2])
def test_small_print_is_known_again_through_a_blur_that_hides_no_digit(sigma):
    bill = invoice(20463, points=8)
    assert same(shot(blurred(bill, sigma)), fed_again(bill)) == "yes"


def test_invoices_with_other_numbers_and_sums_are_other_pages():
    assert same(shot(invoice(20483)), fed_again(invoice(20517, "2,941.00"))) == "no"


def test_a_pencil_note_beside_black_print_is_seen():
    noted = invoice(20483).copy()
    cv2.putText(noted, "paid 3 May", (300, 1800), cv2.FONT_HERSHEY_SCRIPT_SIMPLEX, 1.2, 205, 2, cv2.LINE_AA)
    assert same(shot(invoice(20483)), fed_again(noted)) == "ask"


def test_a_form_filled_in_otherwise_is_another_page():
    assert same(shot(filled_form(0, 3)), filled_form(1, 3)) == "no"
    assert same(shot(filled_form(0, 0)), filled_form(0, 1)) == "ask"


@pytest.mark.parametrize("way", CUT_CAPTURES)
def test_a_capture_that_leaves_ink_out_is_not_sure(way):
    assert same(shot(drawn("print")), CUT_CAPTURES[way](drawn("print")), expected=True) != "yes"


def test_a_capture_shows_the_page_whose_flaw_it_cures():
    page = to_gray(drawn("handwriting"))
    streaked = page.copy()
    streaked[:, 400:402] = 60
    assert same(shot(streaked, Flag.STREAK), page) == "yes"
    assert same(shot(cut(page, 0.3), Flag.CUT_OFF), page) == "yes"
    assert same(shot(cut(page, 0.3)), page) == "ask"
    assert same(shot(page // 3, Flag.TOO_DARK), page) == "yes"
    washed_out = cv2.convertScaleAbs(page, alpha=0.6, beta=170)
    assert same(shot(washed_out, Flag.WASHED_OUT), page, expected=True) == "yes"
    assert same(shot(line_art(page)), page, expected=True) == "yes"


def test_a_map_whose_border_passes_for_its_edge_is_still_known():
    first, again = shot(drawn("map", 24, 300)), drawn("map", 24, 400).copy()
    assert same(first, again, expected=True) == "yes"
    again[1000:1300, 1000:1300] = 230
    assert same(first, again, expected=True) != "yes"


def test_blank_pages_are_the_same_only_where_that_sheet_was_asked_for():
    one, other = (
        InspectedCapture(drawn_page("blank", seed), Findings(blank=Answer.YES)) for seed in range(2)
    )
    assert same_page(one, other, expected=True).same == "yes"
    assert same_page(one, other, expected=False).same == "no"
    assert same_page(shot(drawn("print")), other, expected=True).same == "no"
    assert same(one, drawn("print"), expected=True) == "no"


@pytest.mark.parametrize("shape", [(1, 1), (2, 3), (3, 40_000), (21, 700), (40, 40), (300, 451)])
def test_any_two_images_get_an_answer(shape):
    noise = np.random.default_rng(0).integers(0, 256, shape, np.uint8)
    noise[:, : shape[1] // 2] //= 4
    assert same(shot(noise), noise) in Answer
    assert same(shot(noise), drawn("print")) == same(shot(drawn("print")), noise) == "no"


@pytest.mark.skipif(not shutil.which("scanimage"), reason="no scanimage")
@pytest.mark.parametrize("picture", ["Color pattern", "Grid", "Solid black"])
def test_sane_test_pictures_can_be_rescanned(picture):
    def scan(dpi):
        options = ["--mode=Color", f"--test-picture={picture}", f"--resolution={dpi}", "--format=pnm"]
        output = subprocess.run(["scanimage", "-d", "test", *options], capture_output=True, check=True).stdout
        return InspectedCapture.inspected(page_of(np.asarray(Image.open(BytesIO(output))), dpi))

    first, rescan = scan(300), scan(600)
    assert same_page(first, rescan, expected=True).same == "yes"
    assert not quality.more_blurred(rescan.page.digest, first.page.digest)


def test_real_pages_match_themselves_only(corpus):
    pages = [np.asarray(Image.open(file)) for file in sorted((corpus / "content").glob("*/*.jpg"))[::44]]
    firsts, refed = [shot(pixels) for pixels in pages], [on_bed(pixels[::-1, ::-1], 0) for pixels in pages]
    answers = [same(*pair) for pair in zip(firsts, refed, strict=True)]
    assert "no" not in answers and answers.count("yes") >= 4  # fine strokes at this size may hide a digit
    assert {same(*pair) for pair in zip(firsts, refed[1:], strict=False)} == {"no"}


@pytest.mark.parametrize(("kind", "seed"), [("handwriting", 26), ("handwriting", 42), ("map", 32)])
def test_the_simulators_rescan_shows_the_same_page(kind, seed):
    scans = ((on_cradle(draw_page(kind, seed, dpi, number=seed), seed, dpi), dpi) for dpi in (300, 400))
    old, new = (InspectedCapture.inspected(page_of(*scan)) for scan in scans)
    assert same_page(old, new, expected=True).same is Answer.YES
