"""Each kind of station sees its own work, with figures that agree with what its operator did."""

import re

import numpy as np
from PIL import Image, ImageFilter
from playwright.sync_api import expect

from scanner_drivers.simulator.drawing import draw_page
from tests import paper
from tests.analysis.test_splitting import QUICK, feeder
from tests.harness import run, until


def view_buttons(tab):
    return tab.page.get_by_role("group", name="View").get_by_role("button")


def test_a_library_reviews_in_steady_groups_and_its_figures_follow_the_answers(
    serve, console, visit, tmp_path
):
    pages = [(kind, seed) for seed in range(5) for kind in ("print", "map")]
    daemon = serve(paper.stack(tmp_path / "paper", pages), config="learning.max_error = 0")
    client = daemon.client
    daemon.scan("feeder", batch="Box")
    tab = visit(console("--state", daemon.state).url)
    tab.go("Batch")
    expect(view_buttons(tab)).to_have_text(["All10", "To review10", "To re-feed0", "Blank0"])
    expect(tab.page.locator("main")).not_to_contain_text("Document")

    tab.press("v")
    proposals = []
    for page, (kind, _) in zip(daemon.pages()[:6], pages, strict=False):
        shown = client.page(page.id).content
        proposals += [shown.best == kind] if shown.best and not shown.novel else []
        daemon.validate(page, kind)
    expect(tab.page.locator(".band.starts", has_text="map").first).to_be_visible()
    expect(tab.tiles.locator("b")).to_have_text(["7", "8", "9", "10"])
    tab.press("Shift+V")
    expect(tab.tiles.locator("b")).to_have_text(["7", "9", "8", "10"])

    tab.go("Learning")
    assert any(proposals)
    expect(tab.region("Accuracy")).to_contain_text(f"you agreed with {sum(proposals)} of {len(proposals)}")
    expect(tab.region("Where the cascade stops")).to_be_hidden()
    tab.press("Shift+D")
    expect(tab.region("Where the cascade stops")).to_be_visible()

    maps = [page.id for page in daemon.pages() if page.validated.content == "map"]
    split = client.split_class("map", ["town", "land"], sorted={"town": maps[:1], "land": maps[1:]})
    client.undo_class_change(split.change)
    client.withdraw([1])
    [work] = [one for one in client.report().operators if one.operator == "tester"]
    assert (work.validated, work.withdrawn) == (5, 1)


def test_a_mailroom_counts_documents_and_is_asked_once_about_poor_originals(serve, console, visit, tmp_path):
    letter = draw_page("letter", 1, 150)
    faxes = [
        Image.fromarray(draw_page("memo", seed, 150)).filter(ImageFilter.GaussianBlur(3)) for seed in (2, 3)
    ]
    fronts = [np.rot90(letter, 2), *map(np.asarray, faxes)]
    sides = [side for front in fronts for side in (front, np.full_like(front, 250))]
    daemon = serve(feeder(tmp_path / "in", sides), preset="mailroom", config=QUICK)
    client = daemon.client
    client.add_class("letter", protocol="mail-300")
    client.open_batch("post", document_sheets=1)
    first, _, fax, _, other_fax, _ = daemon.scan("duplex")
    daemon.validate(first, "letter")
    for page in fax, other_fax:
        assert daemon.validate(page, "memo").reasons == ["blurred"]
    assert client.status().warnings == []
    client.edit_pages([fax.id], waived=True)
    assert [(page.state, page.refeed) for page in daemon.pages()[2::2]] == [("validated", None)] * 2
    client.undo()
    assert [page.reasons for page in daemon.pages()[2::2]] == [["blurred"]] * 2

    tab = visit(console("--state", daemon.state).url)
    expect(tab.page.get_by_label("Source").locator("option:checked")).to_have_text("Feeder, both sides")
    expect(tab.page.locator(".strip button")).to_have_count(3)
    expect(tab.verdicts).not_to_contain_text("Protocol")
    expect(tab.verdicts.locator("header")).to_contain_text(f"Document {fax.id}page 1 of 1")
    tab.go("Batch")
    expect(tab.tiles.locator("b")).to_have_text(["1", "2", "3"])
    expect(tab.tiles.filter(has_text="turned")).to_have_count(1)
    tab.press("End", "Delete")  # which takes the hidden back along
    tab.wait(lambda: [page.state for page in daemon.pages()[4:]] == ["discarded"] * 2)
    expect(tab.page.get_by_text("2 documents, 2 sheets")).to_be_visible()

    figures = client.status().figures
    assert client.report().figures[2:] == figures
    assert figures[0].note.startswith("0 of 2 documents")
    tab.go("Report")
    expect(tab.region("Documents").locator(".figure")).to_have_text("2")
    expect(tab.region("Accepted alone")).to_contain_text(figures[0].note)
    assert figures[0].note in run("status", "--state", daemon.state).stdout


def test_a_station_with_only_a_folder_speaks_of_files_and_retakes(serve, console, visit, tmp_path):
    paper.save(tmp_path / "in" / "IMG_7.tif", "music", dpi=(300, 300))
    daemon = serve(f"folder:{tmp_path / 'in'}")
    [page] = until(daemon.pages)
    daemon.validate(page, "music")
    tab = visit(console("--state", daemon.state).url)
    expect(tab.verdicts.locator("h2")).to_have_text("IMG_7.tif")
    tab.answer("r")
    expect(tab.messages).to_contain_text("IMG_7.tif: rotated")
    of_scanners = re.compile("sheet|feed|glass|jam", re.IGNORECASE)
    for screen, text in ("Scan", "To retake"), ("Report", "Retakes and flaws"), ("Batch", "IMG_7"):
        tab.go(screen)
        expect(tab.page.locator("main")).to_contain_text(text)
        expect(tab.page.locator("main")).not_to_contain_text(of_scanners)
    tab.press("g")
    expect(tab.dialog.get_by_role("listitem")).to_have_text("IMG_7.tifneeds 600 dpi colour")
    daemon.client.edit_pages([page.id], waived=True)
    expect(tab.dialog).to_contain_text("No page needs another scan")

    tab.page.evaluate("sessionStorage.clear()")
    tab.page.reload()
    tab.sees_dialog("Who is scanning?")
    tab.answer("Escape", "Escape")
    tab.look()
    expect(tab.dialog).to_be_visible()
