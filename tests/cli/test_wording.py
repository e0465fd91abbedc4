"""Ranges, verdicts and times as the command line and the report read and print them."""

import pytest

from scanner_agent import AgentError
from scanner_agent.cli import output, ranges
from scanner_agent.reports import shift
from scanner_agent.store.shift import ScannedPage
from scanner_agent.wire.views import Verdict


def test_ranges_are_read_as_people_type_them():
    assert ranges.parse(["3", "10-12,", "20–21,7"]) == [
        range(3, 4),
        range(10, 13),
        range(20, 22),
        range(7, 8),
    ]


@pytest.mark.parametrize("text", ["", "a", "3-", "5-4", "1-2-3", "1-99999", "٣"])
def test_a_wrong_range_is_a_mistake_in_the_command(text):
    with pytest.raises(AgentError) as mistake:
        ranges.parse([text])
    assert mistake.value.code == "invalid"


def test_a_novel_page_is_given_no_class_and_no_confidence():
    assert output.verdict_text(Verdict("print", None, 1.0, True, "content", {})) == "unknown"


def test_a_listing_explains_why_its_pages_wait():
    lines = output.explanations({"streak", "warming-up", "audit", "accepted"})
    assert [line.partition(":")[0] for line in lines] == ["audit", "warming-up", "streak"]
    assert lines[1].endswith("Give its class.")


def test_breaks_are_no_working_time():
    assert shift.working_seconds([0, 30, 90, 4000, 4010]) == 100


@pytest.mark.parametrize("length", [0, 59, 8 * 3600, 90 * 86400])
def test_the_periods_hold_every_page_and_fit_a_plot(length):
    pages = [ScannedPage(1.7e9 + length * step / 9, True, True, step % 3 == 0) for step in range(10)]
    periods, seconds = shift.periods(pages)
    assert (sum(one.pages for one in periods), sum(one.alone for one in periods)) == (10, 4)
    assert len(periods) <= 41 and periods[0].time <= pages[0][0] < periods[0].time + seconds


def test_columns_line_up_under_wide_characters(capsys):
    output.table([("楽譜", 1), ("print", 2)], False, ("CLASS", "N"), tuple, "None.")
    assert capsys.readouterr().out.splitlines() == ["CLASS  N", "楽譜   1", "print  2"]
