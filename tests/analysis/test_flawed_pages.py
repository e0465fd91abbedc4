"""Turned and flawed pages on their way through a real daemon."""

import json

import numpy as np
import pytest
from PIL import Image

from scanner_drivers.simulator.flaws import washed_out
from tests import paper
from tests.harness import run
from tools.benchmarks.captures import partly_blurred

PRINT = [("print", seed) for seed in range(9)]


def flaws(*tables):
    return f"[simulator]\nflaws = [{', '.join(tables)}]\n"


def test_a_turned_page_is_judged_upright_and_the_operator_has_the_last_word(serve, tmp_path):
    device = paper.stack(tmp_path / "paper", [("handwriting", 5)])
    daemon = serve(device, config=flaws('{ sheet = 1, kind = "turned", degrees = 90 }'))
    daemon.cli("learn", paper.labelled(tmp_path / "labelled", paper.mixed(8)))
    [page] = daemon.scan("feeder")
    assert (page.rotation, page.height, page.flags) == (270, paper.page("handwriting", 5).shape[0], [])
    assert np.array_equal(paper.pixels(paper.master(page)), np.rot90(paper.page("handwriting", 5), -1))

    upright, turned = daemon.cli("classify", tmp_path / "paper", paper.master(page).path)
    assert (upright["rotation"], turned["rotation"]) == (0, 270)
    assert upright["content"]["scores"] == turned["content"]["scores"]
    assert page.content.best == upright["content"]["best"] == "handwriting"

    daemon.client.edit_pages([page.id], rotation=0)
    daemon.client.wait_idle()
    assert daemon.client.page(page.id).rotation == 0


def test_the_operators_turns_teach_the_station_and_classify_and_outlast_a_restart(serve, tmp_path):
    folder = tmp_path / "paper"
    folder.mkdir()
    for seed in range(6):  # a script whose letters stand as ours do upside down
        Image.fromarray(paper.page("print", seed)[::-1]).save(folder / f"{seed}.tif")
    daemon = serve(f"sim:{folder}")
    wrong = [page for _ in range(4) for page in daemon.scan()]
    assert [page.rotation for page in wrong] == [180] * 4
    daemon.client.edit_pages([page.id for page in wrong], rotation=0)
    daemon.client.wait_idle()
    assert daemon.scan()[0].rotation == 0
    daemon.stop()
    assert daemon.cli("classify", folder / "5.tif")[0]["rotation"] == 0


def test_bad_exposure_gets_one_retry_on_the_glass_and_a_cut_gets_none(serve, tmp_path):
    config = flaws(
        '{ sheet = 1, kind = "too-dark" }',
        '{ sheet = 2, kind = "washed-out", always = true }',
        '{ sheet = 3, kind = "cut-off" }',
    )
    daemon = serve(paper.stack(tmp_path / "paper", PRINT[:3]), config=config)
    daemon.client.open_batch("book", pinned_class="print")
    [cured], [pale], [cut] = (daemon.scan() for _ in range(3))
    assert (cured.state, [(one.flags, one.master) for one in cured.captures]) == (
        "pinned",
        [(["too-dark"], False), ([], True)],
    )
    assert (pale.reasons, pale.refeed, len(pale.captures)) == (["washed-out"], "washed-out", 2)
    assert (cut.reasons, cut.refeed, len(cut.captures)) == (["cut-off"], "cut-off", 1)
    assert "Lay the whole sheet within" in run("refeed", "list", "--state", daemon.state).stdout

    [mark] = cut.captures[0].marks
    assert (mark.flag, mark.box[2]) == ("cut-off", pytest.approx(1, abs=0.01))
    daemon.client.edit_pages([pale.id], waived=True)
    daemon.wait(daemon.client.refeed())
    assert [(page.state, page.refeed) for page in daemon.pages()] == [("pinned", None)] * 3
    assert daemon.client.page(cut.id).flags == []
    report = daemon.client.report()
    assert report.flaws == {"too-dark": 1, "washed-out": 1, "cut-off": 1, "touches-edge": 1}
    assert (report.pages, report.rescans) == (3, 3)


def test_a_dismissed_flag_silences_like_pages_of_its_batch_only(serve, tmp_path):
    config = flaws(
        '{ sheet = 1, until = 2, kind = "cut-off", always = true }',
        '{ sheet = 3, kind = "cut-off", edge = "left", always = true }',
        '{ sheet = 4, until = 5, kind = "cut-off", always = true }',
    )
    daemon = serve(paper.stack(tmp_path / "paper", PRINT[:5]), config=config)

    def waiting():
        return [page.sheet for page in daemon.pages() if page.state == "review" or page.refeed]

    daemon.client.open_batch("book", pinned_class="print")
    [first], _, _ = (daemon.scan() for _ in range(3))
    daemon.client.edit_pages([first.id], checked=True)
    [later] = daemon.scan()
    assert (waiting(), later.flags) == ([3], ["cut-off", "touches-edge"])

    daemon.cli("export", tmp_path / "out", "--batch", "book")
    [provenance] = (tmp_path / "out").rglob("*provenance.json")
    rows = json.loads(provenance.read_text())
    assert [(mark["flag"], round(mark["box"][2], 1)) for row in rows for mark in row["marks"]] == [
        ("cut-off", 1)
    ] * 3

    daemon.client.open_batch("another", pinned_class="print")
    assert daemon.scan()[0].reasons == ["cut-off"]
    daemon.client.edit_pages([first.id], checked=False)
    assert waiting() == [1, 2, 3, 4, 1]


def test_a_page_is_held_against_the_exposure_of_those_before_it(serve, tmp_path):
    config = flaws('{ sheet = 4, until = 5, kind = "too-dark", strength = 0.33 }')
    daemon = serve(paper.stack(tmp_path / "paper", [("letter", seed) for seed in range(6)]), config=config)
    assert [page.flags for page in daemon.scan("feeder")] == [[]] * 3 + [["too-dark"]] * 2 + [[]]


def test_a_streak_that_stays_pauses_the_run_once_and_its_sheets_are_fed_again(serve, tmp_path):
    config = flaws(
        '{ sheet = 1, kind = "streak", at = 0.7 }', '{ sheet = 2, until = 7, kind = "streak", at = 0.25 }'
    )
    daemon = serve(paper.stack(tmp_path / "paper", PRINT[:8]), config=config)
    daemon.client.open_batch("book", pinned_class="print")
    job = daemon.wait(daemon.client.scan("feeder"))
    [batch] = daemon.client.batches().batches
    assert (batch.state, batch.reload_sheet, job.warnings) == ("paused", 5, [batch.note])
    assert "over sheets 2, 3 and 4, on the fronts 19 mm from the left: clean the glass" in batch.note

    assert len(daemon.scan("feeder")) == 4
    assert daemon.client.batches().batches[0].state == "open"
    assert [page.refeed for page in daemon.pages()] == ["streak"] * 7 + [None]
    daemon.wait(daemon.client.refeed())
    assert [(page.state, page.flags, page.refeed) for page in daemon.pages()] == [("pinned", [], None)] * 8


def test_a_soft_half_is_marked_and_a_doubtful_blank_has_no_flaw_until_it_is_kept(serve, tmp_path):
    folder = tmp_path / "paper"
    folder.mkdir()
    Image.fromarray(partly_blurred(paper.page("print"), 2)).save(folder / "1.tif", dpi=(300, 300))
    Image.fromarray(washed_out(paper.page("print", 1), 0.945)).save(folder / "2.tif", dpi=(300, 300))
    daemon = serve(f"sim:{folder}")
    daemon.client.open_batch("book", pinned_class="print")
    soft, faint = daemon.scan("feeder")
    [mark] = soft.captures[0].marks
    assert (soft.reasons, mark.flag) == (["blurred"], "blurred") and mark.box[2] < 0.6
    assert (faint.reasons, faint.flags, faint.refeed) == (["maybe-blank"], [], None)

    daemon.cli("page", "keep", faint.id)
    assert daemon.client.page(faint.id).reasons == ["washed-out"]
