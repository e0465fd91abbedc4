import itertools
import shutil
import subprocess
from io import BytesIO

import numpy as np
import pytest
from PIL import Image

from scanner_agent.features import quality
from scanner_agent.features.matching import likeness, same_page
from tests.features.inspected import drawn, drawn_page
from tools.benchmarks.captures import (
    CUT_CAPTURES,
    OTHER_CAPTURES,
    filled_form,
    line_art,
    on_bed,
    page_of,
    skewed,
)


def fingerprint(pixels):
    return page_of(pixels)["matching"]


@pytest.mark.parametrize("kind", ["print", "handwriting", "music", "map", "invoice"])
def test_a_page_matches_its_whole_captures_only(kind):
    first = drawn_page(kind)["matching"]
    assert first.dtype == np.float32
    assert first.size < 4000
    for name, capture in OTHER_CAPTURES.items():
        assert same_page(first, fingerprint(capture(drawn(kind)))), name
    for name, capture in CUT_CAPTURES.items():
        cut = fingerprint(capture(drawn(kind)))
        assert not same_page(first, cut), name
        assert not same_page(cut, first), name
    assert not same_page(first, drawn_page(kind, 1)["matching"])


def test_line_art_and_a_scan_of_just_the_sheet_match():
    glass = fingerprint(on_bed(drawn("print"), 30, corner=True, size=2.2))
    assert same_page(glass, fingerprint(on_bed(drawn("print", 0, 300), 30, corner=True, size=1.05)))
    assert same_page(glass, fingerprint(line_art(drawn("print", 0, 300))))


def test_a_form_filled_in_otherwise_is_another_page():
    forms = [fingerprint(filled_form(seed, 3)) for seed in range(3)] + [fingerprint(filled_form(0, 0))]
    assert not any(same_page(a, b) for a, b in itertools.combinations(forms, 2))
    assert same_page(forms[0], fingerprint(skewed(filled_form(0, 3), 2, 0)))


def test_featureless_pages_match_each_other_and_nothing_else():
    blank = drawn_page("blank")["matching"]
    assert likeness(blank, drawn_page("blank", 1)["matching"]) == 1
    assert likeness(blank, drawn_page("print")["matching"]) == 0


@pytest.mark.skipif(not shutil.which("scanimage"), reason="no scanimage")
@pytest.mark.parametrize("picture", ["Color pattern", "Grid", "Solid black"])
def test_sane_test_pictures_can_be_rescanned(picture):
    def scan(dpi):
        options = ["--mode=Color", f"--test-picture={picture}", f"--resolution={dpi}", "--format=pnm"]
        output = subprocess.run(["scanimage", "-d", "test", *options], capture_output=True, check=True).stdout
        return page_of(np.asarray(Image.open(BytesIO(output))), dpi)

    first, rescan = scan(300), scan(600)
    assert same_page(first["matching"], rescan["matching"])
    assert not quality.more_blurred(rescan.digest, first.digest)


def test_real_pages_match_themselves_only(corpus):
    pages = [np.asarray(Image.open(file)) for file in sorted((corpus / "content").glob("*/*.jpg"))[::22]]
    firsts = [fingerprint(pixels) for pixels in pages]
    refed = [fingerprint(on_bed(pixels[::-1, ::-1], 0)) for pixels in pages]
    assert np.array_equal([[same_page(a, b) for a in firsts] for b in refed], np.eye(len(pages)))
