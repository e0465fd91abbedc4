"""Sheets and files that come again: re-feeds, re-shoots, look-alikes and duplicates."""

import cv2
import numpy as np
import pytest
from PIL import Image

from scanner_agent import AgentError
from scanner_agent.imaging.geometry import to_rgb
from scanner_agent.wire.requests import Label
from scanner_drivers.simulator.drawing import draw_page
from tests import paper
from tests.backend.scripted import ScriptedScanner
from tests.harness import until
from tests.paper import master
from tools.benchmarks.blanks import STRONG_SHOW_THROUGH, front, sheet_with
from tools.benchmarks.captures import blurred, fed_again, invoice, scaled


def feeder(serve, tmp_path):
    device = ScriptedScanner(tmp_path / "device")
    daemon = serve("sane:scripted", env=device.environment)
    daemon.client.open_batch("Box", pinned_class="print")

    def feed(*images, source="feeder"):
        device.load([image if image.ndim == 3 else np.dstack([image] * 3) for image in images])
        return daemon.scan(source)

    return device, daemon, feed


def test_a_sheet_that_is_fed_twice_is_flagged_with_its_twin(serve, tmp_path):
    _, daemon, feed = feeder(serve, tmp_path)
    sheets = [paper.page("print", seed) for seed in range(7)]
    firsts = feed(*sheets, invoice(20483, dpi=150), paper.page("blank"), paper.page("separator"))
    agains = feed(
        fed_again(sheets[0], 1), invoice(20488, dpi=150), paper.page("blank"), paper.page("separator")
    )
    assert [page.twin for page in firsts + agains] == [None] * 10 + [firsts[0].id, None, None, None]
    copy = agains[0]
    assert (copy.state, copy.reasons) == ("review", ["duplicate"])

    daemon.client.edit_pages([firsts[0].id], discarded=True)
    assert (daemon.client.page(copy.id).reasons, daemon.client.page(copy.id).twin) == ([], None)
    daemon.client.edit_pages([firsts[0].id], discarded=False)
    assert daemon.client.page(copy.id).reasons == ["duplicate"]

    daemon.client.edit_pages([copy.id], checked=True)
    third, other = feed(sheets[0], sheets[1])
    assert (third.reasons, other.reasons, other.twin) == ([], ["duplicate"], firsts[1].id)


def test_backs_that_bear_the_same_terms_or_show_their_front_need_nobody(serve, tmp_path):
    _, _, feed = feeder(serve, tmp_path)
    one, other, terms = (paper.page("print", seed) for seed in range(3))
    pages = feed(one, terms, other, terms, one, terms, source="duplex")
    assert ["duplicate" in page.flags for page in pages] == [False] * 4 + [True] * 2
    back = cv2.resize(
        sheet_with([STRONG_SHOW_THROUGH], 0), None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA
    )
    assert feed(scaled(front(), 0.5), back, source="duplex")[1].state == "blank"


def test_documents_may_share_their_terms_but_a_file_that_comes_again_is_flagged(serve, tmp_path):
    one, other, terms = (Image.fromarray(paper.page("print", seed)) for seed in range(3))
    (tmp_path / "paper").mkdir()
    for name, first in (("a", one), ("b", other), ("c", one)):
        first.save(tmp_path / "paper" / f"{name}.tif", save_all=True, append_images=[terms])
    pages = serve(f"sim:{tmp_path / 'paper'}").scan("feeder")
    assert ["duplicate" in page.flags for page in pages] == [False] * 4 + [True] * 2


def test_sheets_that_are_re_fed_in_any_turn_and_order_join_their_pages_upright(serve, tmp_path):
    device, daemon, feed = feeder(serve, tmp_path)
    sheets = [np.dstack([invoice(20481 + number, dpi=300)] * 3) for number in range(4)]
    upside_down, *_ = pages = feed(sheets[0][::-1, ::-1], *sheets[1:])
    daemon.client.edit_pages([upside_down.id], rotation=180)
    daemon.client.validate_many([Label(page.id, "map") for page in pages])
    device.load([np.rot90(sheets[number], number) for number in (2, 0, 3, 1)])
    assert not daemon.wait(daemon.client.refeed(source="feeder")).warnings
    daemon.client.wait_idle()

    now = daemon.pages()
    assert [page.id for page in now] == [page.id for page in pages]
    # Each sheet came in a turn of its own, so this also shows that none went to a look-alike's page.
    assert [(page.rotation, master(page).dpi) for page in now] == [(90 * turns, 400) for turns in range(4)]


@pytest.mark.parametrize("flaw", ["blur", "cut"])
def test_a_re_fed_bill_never_takes_the_place_of_another_on_its_template(serve, tmp_path, flaw):
    device, daemon, feed = feeder(serve, tmp_path)
    if flaw == "blur":
        bills = [invoice(20453, dpi=150, points=9), invoice(20463, dpi=150, points=9)]
        pages = feed(blurred(bills[0], 1.2))
    else:  # all that tells them apart is cut off
        bills = [paper.page("print").copy() for _ in range(2)]
        bills[1][-500:-400] = paper.page("print", 1)[-500:-400]
        pages = feed(*(bill[:-600] for bill in bills))
        assert all("cut-off" in page.flags for page in pages)
    daemon.client.validate_many([Label(page.id, "map") for page in pages])
    device.load([to_rgb(bills[1])])
    daemon.wait(daemon.client.refeed(source="feeder"))
    daemon.client.wait_idle()
    *olds, new = daemon.pages()
    assert [(page.id, len(page.captures)) for page in olds] == [(page.id, 1) for page in pages]
    assert "maybe-same" in new.reasons


def test_a_watched_file_joins_a_listed_page_only_on_the_operators_word(serve, tmp_path):
    folder = tmp_path / "in"
    folder.mkdir()
    daemon = serve(f"folder:{folder}", config="[folder]\nsettle_seconds = 0.05\n")
    daemon.client.open_batch("Post", pinned_class="print")

    def put(image, dpi):
        count = len(list(folder.iterdir())) + 1
        Image.fromarray(to_rgb(image)).save(tmp_path / "new.png", dpi=(dpi, dpi), compress_level=1)
        (tmp_path / "new.png").rename(folder / f"{count}.png")
        until(lambda: len(daemon.pages()) >= count)
        daemon.client.wait_idle()
        return daemon.pages()

    put(scaled(invoice(20483, dpi=300), 0.5), 150)
    put(paper.page("print"), 150)
    put(invoice(20517, "2,941.00", dpi=300), 300)
    put(invoice(20488, dpi=300), 300)
    noted = draw_page("print", 0, 300)
    cv2.putText(noted, "seen", (700, 100), cv2.FONT_HERSHEY_SIMPLEX, 2, (0, 0, 0), 4)
    put(noted, 300)
    listed, book, other, alike, doubtful, better = put(np.rot90(invoice(20483, dpi=300)), 300)
    assert (len(listed.captures), better.reasons, better.twin) == (1, ["maybe-same"], listed.id)
    listed = daemon.client.same_page(better.id)
    assert (master(listed).file, listed.rotation, listed.refeed) == (str(folder / "6.png"), 90, None)
    assert (other.flags, other.twin) == ([], None)
    assert (alike.reasons, alike.twin) == (["maybe-same"], listed.id)
    assert (doubtful.reasons, doubtful.twin) == (["maybe-same"], book.id)

    *_, copy = put(fed_again(paper.page("print")), 150)
    assert (copy.reasons, copy.twin) == (["duplicate"], book.id)

    with pytest.raises(AgentError, match="has no twin"):
        daemon.client.same_page(other.id)
    with pytest.raises(AgentError, match="another page"):
        daemon.client.same_page(other.id, other.id)
    daemon.client.same_page(doubtful.id)
    [joined] = daemon.cli("page", "same", doubtful.id, "--as", book.id)  # to say it twice changes nothing
    assert [(one["dpi"], one["master"]) for one in joined["captures"]] == [(150, False), (300, True)]
    assert (joined["id"], joined["refeed"]) == (book.id, None)
    assert daemon.client.page(doubtful.id).state == "discarded"
    assert {entry.kind for entry in daemon.client.log(page=doubtful.id).entries} == {"same", "discarded"}
