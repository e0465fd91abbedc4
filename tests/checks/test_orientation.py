"""Which way is up, from the drawn pages alone and after lessons."""

import cv2
import numpy as np
import pytest
from PIL import Image, ImageDraw

from scanner_agent.checks import orientation
from scanner_agent.checks.context import InspectionContext
from scanner_agent.domain.findings import Findings
from scanner_drivers.files import read_page
from tests.export.hard_print import LETTERS, font, letter
from tests.paper import page
from tools.benchmarks.books import real_pages
from tools.benchmarks.captures import line_art, on_bed, page_of, skewed


def checked(pixels, turns=0, **known):
    features = page_of(np.ascontiguousarray(np.rot90(pixels, turns)))
    orientation.check(features, Findings(), InspectionContext(**known))
    return features


@pytest.mark.parametrize("kind", ["print", "handwriting", "music", "letter", "invoice"])
def test_a_turned_page_is_put_right_and_has_the_features_of_its_upright_self(kind):
    turned = [checked(page(kind), turns) for turns in range(4)]
    assert [one.rotation for one in turned] == [0, 90, 180, 270]
    assert all(np.array_equal(one.digest.sheet, turned[0].digest.sheet) for one in turned)


def test_a_bed_a_skew_and_line_art_do_not_mislead():
    for pixels in (on_bed(page("print"), 10), skewed(page("print"), 4), line_art(page("print"))):
        assert checked(pixels, 2).rotation == 180


@pytest.mark.parametrize("turns", [0, 1, 2])
def test_a_till_roll_and_a_negative_are_read_too(turns):
    assert checked(np.tile(page("print")[200:1000, 100:500], (14, 1, 1)), turns).rotation == 90 * turns
    assert checked(255 - page("print"), turns).rotation == 90 * turns


def test_scores_of_every_layout_are_put_right():
    scores = [page("music", seed) for seed in range(1, 5)]
    assert [checked(score, turns).rotation for turns, score in enumerate(scores)] == [0, 90, 180, 270]


def test_a_line_down_the_margin_is_not_taken_for_clefs():
    score = page("music").copy()
    score[:, -60:-56] = 40
    upright, _, upside_down, _ = orientation.signs_of(page_of(score))[:, 0]
    plain = orientation.signs_of(page_of(page("music")))[:, 0]
    assert upright - upside_down > 0.7 * (plain[0] - plain[2])


def test_a_score_on_its_side_needs_less_evidence_than_one_that_may_be_upright():
    level, sideways = (orientation.signs_of(page_of(np.rot90(page("music"), n).copy()))[:, 0] for n in (0, 1))
    assert sideways[1] - sideways[3] > 2 * (level[0] - level[2]) > 0


def test_what_has_no_way_up_stays_as_it_lies():
    rng = np.random.default_rng(0)
    blots = [cv2.resize(rng.integers(0, 256, (cells, cells), np.uint8), (600, 800)) for cells in (8, 40, 200)]
    bars = np.tile(np.repeat(rng.choice(np.uint8([0, 255]), 150), 4), (800, 1))
    for pixels in (*blots, bars, np.zeros((1, 1), np.uint8), np.full((4, 900), 200, np.uint8)):
        assert [checked(pixels, turns).rotation for turns in range(2)] == [0, 0]


@pytest.mark.parametrize("turns", [0, 1])
def test_hebrew_is_not_turned_as_if_it_were_latin(turns):
    upright = np.asarray(letter("heb", 6))
    assert orientation.signs_of(page_of(upright))[:, 0].argmax() == 2
    assert checked(upright, turns).rotation == 0


@pytest.mark.parametrize("face", ["DejaVuSans", "DejaVuSans-Bold"])
def test_hebrew_that_is_bold_or_full_of_figures_is_not_turned_either(face):
    sheet = Image.new("L", (1654, 2339), 248)
    for row, line in enumerate(LETTERS["heb"] * 5):
        text = f"{line} {1234 + 377 * row} {8000 - 411 * row} {row * 613}"
        ImageDraw.Draw(sheet).text((1480, 250 + 56 * row), text, 20, font(face, 200, 12), "ra")
    assert checked(np.asarray(sheet)).rotation == 0


def test_real_pages_in_other_scripts_stay_upright(corpus):
    assert {checked(read_page(path).pixels).rotation for path in (corpus / "raw/script").iterdir()} == {0}


def test_a_page_whose_way_up_is_known_is_left_alone():
    assert checked(page("print"), 2, may_turn=False).rotation == 0


def test_the_operators_turns_teach_a_script_that_the_drawn_pages_get_wrong():
    def foreign(seed):
        return np.ascontiguousarray(page("handwriting", seed)[::-1])

    assert checked(foreign(9), 2).rotation == 0
    lessons = [orientation.signs_of(page_of(foreign(seed))) for seed in range(4)]
    usual = [orientation.signs_of(page_of(page("print", seed))) for seed in range(2)]
    learnt = orientation.learn(lessons, usual)
    assert [checked(foreign(9), turns, upright=learnt).rotation for turns in range(4)] == [0, 90, 180, 270]
    assert checked(page("print", 9), 2, upright=learnt).rotation == 180


@pytest.mark.parametrize("turns", [1, 2])
def test_one_page_that_was_turned_wrongly_turns_no_other(turns):
    learnt = orientation.learn([orientation.signs_of(page_of(np.rot90(page("letter"), turns).copy()))], [])
    assert [checked(page("letter", seed), upright=learnt).rotation for seed in range(3)] == [0, 0, 0]


def test_a_page_that_was_validated_while_it_lay_upside_down_teaches_nothing():
    assert orientation.learn([], [orientation.signs_of(page_of(np.rot90(page("print"), 2)))]) is None


def test_real_print_and_handwriting_are_put_right(corpus):
    pages = [one for one in real_pages(corpus) if one.collection == "content" and one.scores]
    pages = [one for one in pages if one.material in ("print", "handwriting")][::8]
    assert [checked(one.read().pixels, n).rotation for n, one in enumerate(pages)] == [
        90 * (n % 4) for n in range(len(pages))
    ]
