import numpy as np
import pytest

from scanner_agent.features import page_pairs
from scanner_agent.features.numbering import parse
from scanner_drivers.simulator.drawing import draw_document
from tools.benchmarks.captures import on_bed, page_of, skewed


@pytest.mark.parametrize(
    ("text", "numbers"),
    [
        ("Invoice 1234 Page 2 of 3", (2, 3)),
        ("Page | of 2", (1, 2)),
        ("PAGE: 1/12", (1, 12)),
        ("Seite 3 von 4", (3, 4)),
        ("Acme Ltd\n2 / 2", (2, 2)),
        ("Mr Thornton\nPage 2", (2, 0)),
        ("- 4 -", (4, 0)),
        ("Continued on page 2", (0, 0)),
        ("3/4/2021", (0, 0)),
        ("Page 5 of 3", (0, 0)),
        ("Page 1 of 250", (1, 250)),
    ],
)
def test_page_numbers(text, numbers):
    assert parse(text) == numbers


@pytest.mark.parametrize("read_whole", [False, True])
def test_the_number_is_read_on_a_skewed_sheet(read_whole):
    first, second = (page_of(on_bed(skewed(one, 2), 255), 150) for one in draw_document("memo", 1, 2, 150))
    assert not read_whole or (first["text"] and second["text"])
    place = page_pairs.place(page_pairs.look(first), page_pairs.look(second))
    assert (place.numbers_before, place.numbers_after) == ((1, 2), (2, 2))


@pytest.mark.parametrize("shape", [(1, 1), (3, 900), (900, 3), (400, 300)])
def test_any_picture_has_a_look(shape):
    look = page_pairs.look(page_of(np.full(shape, 200, np.uint8)))
    assert np.isfinite(page_pairs.place(look, look).likenesses).all()
