"""The rule that divides a batch into documents, as a pure function."""

from itertools import pairwise

from hypothesis import given, settings
from hypothesis import strategies as st

from scanner_agent.domain.documents import PageRow, places

SIDES = {
    "p": {},
    "b": {"blank": True},
    "s": {"separator": True, "coded": True, "divides": True},
    "l": {"coded": True, "divides": True},
    "r": {"starts": True},
    "c": {"manual_cut": True},
    "j": {"manual_cut": False, "starts": True},
    "a": {"adrift": True},
}


def rows(text):
    """A word a sheet, and a letter a side, which is a capital if the side is discarded.

    p page, b blank, s separator, l label, r first of a run, c cut, a adrift, and j first of a run but joined
    to the last page before it that has content.
    """
    found, last = [], None
    sides = [(sheet, side) for sheet, word in enumerate(text.split(), 1) for side in word]
    for number, (sheet, side) in enumerate(sides, 1):
        joined = last if side in "jJ" else None
        found.append(
            PageRow(number, sheet, number, discarded=side.isupper(), joined=joined, **SIDES[side.lower()])
        )
        last = last if side in "bBsS" else number
    return found


def grouped(stack, every=None):
    documents = {}
    for page, place in places(stack, every).items():
        documents.setdefault(place.document, []).append(page)
    return list(documents.values())


def divided(text, every=None):
    return grouped(rows(text), every)


def test_leading_doubled_and_trailing_separators_make_no_empty_document():
    assert divided("s p s s p p s") == [[2], [5, 6]]
    assert divided("sp pp ps ss pp sp") == [[3, 4], [9, 10]]


def test_sheets_are_counted_from_the_last_cut_and_only_a_discarded_copy_gives_up_its_place():
    assert divided("pp pp pp", every=2) == [[1, 2, 3, 4], [5, 6]]
    stack = rows("p c p p P p p")
    assert grouped(stack, every=2) == [[1], [2, 3], [4], [6, 7]]
    stack[4] = stack[4]._replace(twin=4)
    assert grouped(stack, every=2) == [[1], [2, 3], [4, 6], [7]]


def test_a_start_stands_when_its_page_is_discarded():
    for start in "SLRC":
        assert divided(f"p {start} p") == [[1], [3]]


def test_a_join_crosses_a_separator_and_holds_only_between_its_two_pages():
    assert divided("p s j c") == [[1, 3], [4]]
    assert divided("p J p") == [[1], [3]]
    assert divided("p R j") == [[1], [3]]


def test_a_sheet_of_unknown_place_joins_nothing():
    assert divided("p aa p") == [[1], [2, 3], [4]]
    assert divided("p A p") == [[1, 3]]


STACKS = st.lists(st.text("pppbslrcjaPBSLRCJ", min_size=1, max_size=2), max_size=12).map(" ".join).map(rows)


@settings(derandomize=True, max_examples=300, deadline=None)
@given(STACKS, st.none() | st.integers(0, 3))
def test_neighbours_share_a_document_only_with_no_start_between_them_or_by_a_join(stack, every):
    documents = grouped(stack, every)
    separators = {row.sheet for row in stack if row.separator}
    kept = [row.id for row in stack if not row.discarded and row.sheet not in separators]
    assert [page for document in documents for page in document] == kept
    for document in documents:
        for one, other in pairwise(document):
            between, page = stack[one:other], stack[other - 1]
            new_sheets = {row.sheet for row in between} - {stack[one - 1].sheet}
            coded = any(row.coded and row.joined is None for row in stack if row.sheet in new_sheets)
            front = stack[one - 1]
            face_down = front.sheet == page.sheet and front.blank  # a cut at its back takes the front along
            if coded or any(row.starts or (row.manual_cut and not face_down) for row in between):
                assert page.joined in document


@settings(derandomize=True, max_examples=300, deadline=None)
@given(STACKS, st.integers(0, 30), st.sampled_from(["discarded", "blank", "separator"]))
def test_leaving_a_page_out_joins_no_others(stack, index, how):
    stack = [row._replace(adrift=False) for row in stack]
    before = places(stack)
    after = places([row._replace(**{how: True}) if row.id == index else row for row in stack])
    for one, other in pairwise(page for page in after if page in before):
        if after[one].document == after[other].document and before[one].document != before[other].document:
            assert any(row.joined for row in stack[one:other])  # a join that it had stood in the way of


def test_the_station_judges_only_the_places_between_sheets_that_nothing_else_decides():
    stack = rows("pp bp bb sp pp pl pp")
    found = places(stack, split="auto", with_leads=True)
    gaps = {page: (place.previous, place.gap) for page, place in found.items() if place.previous}
    assert gaps == {4: (2, "open"), 9: (4, "code"), 11: (10, "code"), 13: (12, "open")}
    # A guess about a back, whose front is blank, starts the document at the front.
    stack[3] = stack[3]._replace(guessed_start=True)
    assert [document[0] for document in grouped(stack)] == [1, 3, 9, 11]


def test_a_stack_with_a_separator_or_label_is_not_judged_but_a_sure_start_stands():
    def judged(stack):
        found = places(stack, split="stacks")
        return [page for page, place in found.items() if place.gap == "open" and not stack[page - 1].starts]

    stack = rows("r p p s p p r p r l p")
    assert judged(stack) == [8]
    stack[2] = stack[2]._replace(guess="sure", guessed_start=True)
    assert judged(stack) == [3, 8]
