"""One numbering for a book, from what was read on its pages."""

from random import Random

import pytest

from scanner_agent.domain.page_labels import Printed, counted_on
from scanner_agent.domain.pagination import PageToNumber, paginate
from scanner_agent.imaging.ocr.page_number import labels_in


def numbered(book, **options):
    """`?` is print with no number read, `*` a plate, `a/b` two readings, and `=a` the operator's label."""
    pages = [
        PageToNumber(place, Printed(), word[1:])
        if word[0] == "="
        else PageToNumber(place, Printed(dict.fromkeys(word.split("/"), 0.9), is_text=word != "*"))
        if word not in "?*"
        else PageToNumber(place, Printed(is_text=word == "?"))
        for place, word in enumerate(book.split())
    ]
    found = paginate(pages, **options)
    breaks = [f"{jump.before}>{jump.after}" for one in found if (jump := one.break_before)]
    return " ".join(one.label or "-" for one in found), breaks


@pytest.mark.parametrize(
    ("book", "labels", "breaks"),
    [
        ("* ? ? iii iv ? 2 3 4 * *", "- i ii iii iv 1 2 3 4 - -", []),
        ("x xi xii 13 14 15", "x xi xii 13 14 15", []),
        ("21 22 23 * * 24 ? 26", "21 22 23 - - 24 25 26", []),
        ("21 22 23 * ? 25 26", "21 22 23 - 24 25 26", []),
        ("21 22 23/1776 74 25/IV 26", "21 22 23 24 25 26", []),
        ("107 108 109 10 11 12 113 114", "107 108 109 110 111 112 113 114", []),
        ("12 13 14 17", "12 13 14 -", []),
        ("12 13 14 17 18", "12 13 14 17 18", ["14>17"]),
        ("12 13 14 ? 18 19", "12 13 14 17 18 19", ["14>17"]),
        ("v vi vii viii ? 4 5 6", "v vi vii viii 3 4 5 6", ["viii>3"]),
        ("20 21 22 25 26 23 24 27 28", "20 21 22 25 26 23 24 27 28", ["22>25", "26>23"]),
        ("20 21 22 24 23 25 26", "20 21 22 24 23 25 26", ["22>24", "24>23"]),
        ("20 21 22 21 22 23 24 25", "20 21 22 21 22 23 24 25", ["22>21"]),
        ("30 31 32 33 ? 2 3 4", "30 31 32 33 1 2 3 4", []),
        ("1 * 2 * 3 * 4 *", "1 - 2 - 3 - 4 -", []),
        ("? 2 ? 1987 ? 2 14 ? 3", "- - - - - - - - -", []),
        ("12/13 14/15 16/17 18/19 20/21 22/23", "- - - - - -", []),
        ("11 12 13 =13a = 14 15", "11 12 13 13a - 14 15", []),
        ("=i =ii * *", "i ii - -", []),
    ],
)
def test_labels_and_breaks(book, labels, breaks):
    assert numbered(book) == (labels, breaks)


def test_numbers_that_count_up_by_chance_all_over_the_page_are_no_numbering():
    marks = zip("1234789", (0.1, 0.9, 0.2, 0.8, 0.1, 0.3, 0.9), strict=True)
    pages = [PageToNumber(int(mark), Printed({mark: 0.9}, rows={mark: row})) for mark, row in marks]
    assert not any(one.label or one.break_before for one in paginate(pages))


def test_a_plate_does_not_hide_a_swap():
    assert "24>23" in numbered("20 21 22 * * 24 23 25 26")[1]


def test_where_blanks_are_skipped_only_longer_gaps_are_breaks():
    book = "11 12 13 15 16 17 18 21 22 23"
    assert numbered(book)[1] == ["13>15", "18>21"]
    assert numbered(book, skips_blanks=True)[1] == ["18>21"]


@pytest.mark.parametrize("seed", range(20))
def test_a_missing_leaf_is_the_only_break_among_misreadings(seed):
    rng = Random(seed)
    lost = rng.randrange(21, 80, 2)
    numbers = [number for number in range(1, 101) if number not in (lost, lost + 1)]
    words = [
        rng.choice(["?", str(rng.randrange(200, 900)), f"{number}/{rng.randrange(1, 400)}"])
        if rng.random() < 0.25 and abs(number - lost) > 3 and number < 98
        else str(number)
        for number in numbers
    ]
    assert numbered(" ".join(words)) == (" ".join(map(str, numbers)), [f"{lost - 1}>{lost + 2}"])


def test_words_and_ranges():
    read = {
        word: [label for label, _ in labels_in(word)] for word in ("[14]", "-7-", "xii.", "IO4", "٣٤", "the")
    }
    assert read == {"[14]": ["14"], "-7-": ["7"], "xii.": ["xii"], "IO4": ["104"], "٣٤": ["34"], "the": []}
    assert [label for label, _ in labels_in("42")] == ["42", "12"]
    later = [counted_on(label, 2) for label in ("9", "viii", "XL", "Plate 9", "A01", "Cover")]
    assert later == ["11", "x", "XLII", "Plate 11", "A03", "Cover"]
