"""Finds one numbering for a run of pages from the numbers that were read on them, and the breaks in it.

OCR misses some page numbers, and reads dates, signatures and chapter numbers too. So no single reading is
believed. `_best_chain` picks the readings that best count up together, and these anchor the numbering. The
pages between anchors are counted, or are plates. Nothing here reads or writes the store.
"""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

from scanner_agent.domain.page_labels import Number, Pagination, Printed, SequenceBreak, parse

REACH = 40
"""How far a page bears on the numbering, in pages. A change needs only the pages this near to be numbered."""

# A reading in the chain earns from 0.6 to 1, by its confidence. These are the prices of stepping out of line.
_PLATES, _GAP, _LONG_GAP, _WRONG_DIGIT, _RESTART = 0.8, 1.3, 2.3, 3.3, 1.5
_GIVEN = 100.0
"""What a number earns that the operator gave."""
_NEAR = 10
"""A jump of fewer pages is a slip of the hand. A longer one is more often a misreading."""
_LOOK_BACK = 24
"""How many earlier readings are tried as the one before a reading in the chain."""
_SURE = 0.5
"""The confidence of a clear reading."""
_SAME_ROW = 0.04
"""As a share of the leaf's height."""
_STEPS = (1, 1), (2, 2), (2, 1)
"""Pages and numbers from one reading to the next: in turn, with one unread, and with only fronts numbered."""
_COUNTED_AT_ENDS = 2
"""So many pages of print beyond the first and last anchors get numbers. Covers and endpapers must not."""


class PageToNumber(NamedTuple):
    """A page, as its numbering needs it."""

    id: int
    printed: Printed
    given: str | None = None
    """The operator's label. Empty if the page has no number."""


class _Anchor(NamedTuple):
    place: int
    number: Number
    worth: float
    row: float = 0.0

    def at(self, place: int) -> Number:
        """The number of another page, counted from this one."""
        return self.number.plus(place - self.place)


def paginate(pages: Sequence[PageToNumber], *, skips_blanks: bool = False) -> list[Pagination]:
    """Each page's label, and the break before it if any. With `skips_blanks`, one missing page is none."""
    readings = [_readings(place, page) for place, page in enumerate(pages)]
    chain = [one for run in _runs(_best_chain(readings)) if _is_steady(run) for one in run]
    anchors = sorted([*chain, *_misplaced(chain, readings)])
    numbers = _count(anchors, pages)
    breaks = dict(_breaks(numbers, {one.place for one in anchors}, pages))
    return [
        Pagination(
            page.given or (str(numbers[place]) if place in numbers else None),
            jump if (jump := breaks.get(place)) and not (skips_blanks and jump.missing == 1) else None,
        )
        for place, page in enumerate(pages)
    ]


def _readings(place: int, page: PageToNumber) -> list[_Anchor]:
    if page.given is not None:
        return [_Anchor(place, number, _GIVEN)] if (number := parse(page.given)) else []
    return [
        _Anchor(place, number, _reading_score(confidence), page.printed.rows.get(label, 0.0))
        for label, confidence in page.printed.numbers.items()
        if (number := parse(label))
    ]


def _reading_score(confidence: float) -> float:
    return 0.6 + 0.4 * min(1.0, confidence / 0.8)


def _left_out(first: _Anchor, second: _Anchor) -> int:
    """How many more numbers than pages lie between two anchors. It is negative where there are plates."""
    return second.number.value - first.at(second.place).value


def _goes_on(first: _Anchor, second: _Anchor) -> bool:
    return first.number.is_roman == second.number.is_roman and first.number.value < second.number.value


def _jump_penalty(first: _Anchor, second: _Anchor) -> float:
    jump = _left_out(first, second)
    if jump and jump % 10 == 0:
        return _WRONG_DIGIT
    if not _goes_on(first, second):
        starts_anew = second.at(first.place).value <= 1
        return _RESTART if starts_anew else _LONG_GAP
    return 0.0 if jump == 0 else _PLATES if jump < 0 else _GAP if jump < _NEAR else _LONG_GAP


def _best_chain(readings: list[list[_Anchor]]) -> list[_Anchor]:
    """At most one reading a page, chosen so that their worth less the prices of their jumps is greatest."""
    scores: dict[_Anchor, float] = {}
    before: dict[_Anchor, _Anchor | None] = {}
    recent: list[_Anchor] = []
    best: list[_Anchor] = []
    for on_page in filter(None, readings):
        for one in on_page:
            ways = [(scores[last] - _jump_penalty(last, one), last) for last in (*best, *recent)]
            score, before[one] = max([(0.0, None), *ways], key=lambda way: way[0])
            scores[one] = score + one.worth
        recent = [*on_page, *recent][:_LOOK_BACK]
        best = [max([*best, *on_page], key=scores.__getitem__)]
    while best and (last := before[best[-1]]):
        best.append(last)
    return best[::-1]


def _runs(chain: list[_Anchor]) -> Iterator[list[_Anchor]]:
    """The chain, cut wherever the numbers go back or leap."""
    start = 0
    for end, (first, second) in enumerate(pairwise(chain), 1):
        if not _goes_on(first, second) or _left_out(first, second) >= _NEAR:
            yield chain[start:end]
            start = end
    yield chain[start:]


def _is_steady(run: list[_Anchor]) -> bool:
    """Whether a run is a numbering: three readings in a row are in step, or two Roman ones, and many overall.

    Music, maps and handwriting yield small numbers by chance, and some of those always count up.
    """
    in_step = [_is_in_step(first, second) for first, second in pairwise(run)]
    has_start = any(map(all, pairwise(in_step))) or (any(in_step) and run[0].number.style == "roman")
    return any(one.worth == _GIVEN for one in run) or (has_start and 3 * sum(in_step) >= len(in_step))


def _is_in_step(first: _Anchor, second: _Anchor) -> bool:
    """Whether two clear readings stand at one height, and count pages, or leaves as a manuscript does."""
    pages, numbers = second.place - first.place, second.number.value - first.number.value
    is_clear = min(first.worth, second.worth) >= _reading_score(_SURE)
    return is_clear and abs(first.row - second.row) <= _SAME_ROW and (pages, numbers) in _STEPS


def _misplaced(chain: list[_Anchor], readings: list[list[_Anchor]]) -> Iterator[_Anchor]:
    """The readings of pages that are out of order, which are too few to pay for their jumps in the chain.

    One is taken if another page bears it out, or if it is sure and is a number that the chain lacks nearby.
    """
    for index, last in enumerate(chain):
        following = chain[index + 1 : index + 2]
        end = following[0].place if following else len(readings)
        places = range(last.place + 1, min(end, last.place + REACH))
        free = [one for place in places for one in readings[place]]
        shifts = {one: _left_out(last, one) for one in free if one.number.is_roman == last.number.is_roman}
        lacking = _lacking(chain[max(0, index - 3) : index + 5]) if following and free else set()
        found: dict[int, _Anchor] = {}
        for one, shift in shifts.items():
            is_lacking = one.worth == 1 and one.number in lacking
            if shift and abs(shift) < _NEAR and (is_lacking or _is_corroborated(one, shifts)):
                found.setdefault(one.place, one)
                lacking.discard(one.number)
        yield from found.values()


def _lacking(anchors: list[_Anchor]) -> set[Number]:
    """The few numbers between these anchors that none of them has."""
    steps = ((a.number, b.number.value - a.number.value) for a, b in pairwise(anchors) if _goes_on(a, b))
    return {number.plus(more) for number, step in steps if step < _NEAR for more in range(1, step)}


def _is_corroborated(one: _Anchor, shifts: dict[_Anchor, int]) -> bool:
    """Whether another page is as far out of place: its leaf's other side, or one that it changed with."""
    shift = shifts[one]
    return any(
        (by == shift and abs(other.place - one.place) == 1)
        or (by == -shift and 0 < (other.place - one.place) / shift < 2)
        for other, by in shifts.items()
    )


def _count(anchors: list[_Anchor], pages: Sequence[PageToNumber]) -> dict[int, Number]:
    """The number of each page that has one, by its place."""
    numbers = {one.place: one.number for one in anchors}
    if anchors:
        first, last = anchors[0], anchors[-1]
        starts_here = first.at(0).value <= _NEAR
        numbers |= _back_to_one(first, 0) if starts_here else _beyond(first, range(first.place)[::-1], pages)
        numbers |= _beyond(last, range(last.place + 1, len(pages)), pages)
    for first, second in pairwise(anchors):
        numbers |= _between(first, second, pages)
    given = {place for place, page in enumerate(pages) if page.given is not None and not parse(page.given)}
    return {place: numbers[place] for place in sorted(numbers.keys() - given)}


def _back_to_one(anchor: _Anchor, start: int) -> dict[int, Number]:
    places = range(max(start, anchor.place - anchor.number.value + 1), anchor.place)
    return {place: anchor.at(place) for place in places}


def _beyond(anchor: _Anchor, places: range, pages: Sequence[PageToNumber]) -> dict[int, Number]:
    """Count on from the end of a numbering, while the pages are print and show no number of their own."""
    numbers = {}
    for place in places[:_COUNTED_AT_ENDS]:
        printed = pages[place].printed
        if not printed.is_text or max(printed.numbers.values(), default=0) >= _SURE:
            break
        numbers[place] = anchor.at(place)
    return numbers


def _between(first: _Anchor, second: _Anchor, pages: Sequence[PageToNumber]) -> dict[int, Number]:
    """The numbers of the pages between two anchors."""
    places = range(first.place + 1, second.place)
    if not _goes_on(first, second):
        is_new_start = second.at(first.place).value < _NEAR
        after = _back_to_one(second, places.start) if is_new_start else _beyond(second, places[::-1], pages)
        return _beyond(first, places, pages) | after
    if _left_out(first, second) <= 0:
        # Where there are more pages than numbers, those with the least claim to one are plates.
        ranked = sorted(places, key=lambda place: _numbering_rank(pages[place], first.at(place)))
        counted = sorted(ranked[-_left_out(first, second) :])
        return {place: first.number.plus(step) for step, place in enumerate(counted, 1)}
    # What is missing is a leaf or a blank back, so the page after the gap is a front, with an odd number.
    gap = next((place for place in (*places, second.place) if second.at(place).value % 2), places.start)
    return {place: (first if place < gap else second).at(place) for place in places}


def _numbering_rank(page: PageToNumber, number: Number) -> tuple[bool, bool, bool]:
    """How likely a page is to be counted. What was misread of its number mostly has the right length."""
    has_its_like = any(len(label) == len(str(number)) for label in page.printed.numbers)
    return page.given is None, page.printed.is_text, has_its_like


def _breaks(
    numbers: dict[int, Number], read: set[int], pages: Sequence[PageToNumber]
) -> Iterator[tuple[int, SequenceBreak]]:
    """Find the breaks: each place whose number does not follow.

    A new start at 1 is none, nor is a return after a swap.
    """
    highest = 0
    for (last, before), (place, after) in pairwise(numbers.items()):
        is_same_style = before.is_roman == after.is_roman
        highest = max(highest, before.value)
        unnumbered = sum(pages[between].given is not None for between in range(last + 1, place))
        missing = after.value - 1 - (highest if is_same_style or after.value > highest else 0)
        follows = after.value in (1, before.value + 1) or 0 <= missing <= unnumbered
        if not follows:
            is_exact = {last, place} <= read
            yield place, SequenceBreak(pages[last].id, str(before), str(after), max(missing, 0), is_exact)
        if after.value == 1 or not is_same_style or after.value <= highest - _NEAR:
            highest = 0
