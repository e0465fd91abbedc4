"""Two pages on one capture, and the operator's crops, from the watched folder to the delivered files."""

import json
from xml.etree import ElementTree

import numpy as np
import pikepdf
import pytest
from PIL import Image, ImageFilter

from scanner_agent import AgentError
from tests import cradle
from tests.harness import until


def arrive(daemon, path, picture, pages):
    """Save a file, and return all pages once there are so many."""
    picture.save(part := path.with_name(f".{path.name}"), "PNG", dpi=(200, 200), compress_level=1)
    part.rename(path)
    until(lambda: any(one.size == path.stat().st_size for page in daemon.pages() for one in page.captures))
    daemon.client.wait_idle()
    found = daemon.pages(batch="book")
    assert len(found) == pages
    return found


@pytest.fixture
def lab(serve, tmp_path):
    (inbox := tmp_path / "inbox").mkdir()
    daemon = serve(f"folder:{inbox}", config="folder.settle_seconds = 0.05")
    daemon.cli("protocols", "set", "plain", "--dpi", 75, "--mode", "gray")
    daemon.cli("batches", "open", "book", "--pin-class", "print", "--pin-protocol", "plain")
    return daemon, inbox


def ink_in_words(folder, name):
    """The share of an access copy's ink that lies within the words of its ALTO file."""
    ink = np.asarray(Image.open(folder / "access" / f"{name}.jpg").convert("L")) < 110
    alto, covered = ElementTree.parse(folder / "alto" / f"{name}.xml"), np.zeros_like(ink)
    assert alto.findtext(".//{*}fileName") == f"../access/{name}.jpg"
    assert ink.shape == tuple(int(alto.find(".//{*}Page").get(side)) for side in ("HEIGHT", "WIDTH"))
    for word in alto.iterfind(".//{*}String"):
        x, y, width, height = (int(word.get(key)) for key in ("HPOS", "VPOS", "WIDTH", "HEIGHT"))
        covered[y - 1 : y + height + 1, x - 1 : x + width + 1] = True
    return covered[20:-20, 20:-20][ink[20:-20, 20:-20]].mean()


def test_openings_are_parted_retaken_delivered_and_pruned(lab, tmp_path):
    daemon, inbox = lab
    daemon.cli("batches", "open", "book", "--spreads")
    arrive(daemon, inbox / "1.png", cradle.single(9)[0], 1)
    picture, gutter = cradle.opening(1, 2, shift=90, angle=1.5)
    soft = picture.copy()
    soft.paste(picture.crop((0, 0, 870, 1000)).filter(ImageFilter.GaussianBlur(1.5)))
    cover, left, right = arrive(daemon, inbox / "2.png", soft, 3)
    assert [page.half for page in (cover, left, right)] == [None, "left", "right"]
    assert (left.crop[2], right.crop[0]) == pytest.approx((gutter, gutter), abs=0.02)
    assert ["blurred" in page.reasons for page in (left, right)] == [True, False]

    _, left, right = arrive(daemon, inbox / "2.png", picture, 3)
    assert [(len(page.captures), page.reasons) for page in (left, right)] == [(2, [])] * 2
    assert (left.crop[2], right.crop[0]) == pytest.approx((gutter, gutter), abs=0.02)

    daemon.cli("batches", "finish")
    daemon.cli("export", tmp_path / "out", "--access", "--alto", "--mets")
    book = tmp_path / "out" / "book"
    assert [file.read_bytes() for file in sorted((book / "master").iterdir())] == [
        file.read_bytes() for file in sorted(inbox.iterdir())
    ]
    for name in "00000001", "00000002a", "00000002b":
        assert Image.open(book / "access" / f"{name}.jpg").size == pytest.approx(cradle.LEAF, rel=0.04)
        assert ink_in_words(book, name) > 0.85
    divs = ElementTree.parse(book / "mets.xml").findall(".//{*}div[@TYPE='page']")
    files = [[pointer.get("FILEID") for pointer in div] for div in divs]
    assert [len(ids) for ids in files] == [3] * 3
    assert [one == other for one, other in zip(*files[1:], strict=True)] == [True, False, False]
    rows = json.loads((book / "provenance.json").read_text())
    assert [(row["half"], tuple(row["crop"])) for row in rows] == [
        (one.half, one.crop) for one in daemon.pages()
    ]

    daemon.cli("export", tmp_path / "pdf", "--format", "pdf")
    with pikepdf.open(next((tmp_path / "pdf").rglob("*.pdf"))) as pdf:
        assert [float(page.MediaBox[2]) for page in pdf.pages] == pytest.approx([620 * 0.36] * 3, rel=0.04)

    daemon.cli("prune", "--days", 0, "--check", tmp_path / "out")
    assert all(one.pruned for page in daemon.pages() for one in page.captures if one.master)


def test_a_batch_of_openings_asks_once_and_can_be_parted_and_cropped_afterwards(lab):
    daemon, inbox = lab
    for number in range(3):
        pages = arrive(daemon, inbox / f"{number}.png", cradle.opening(number, number + 5)[0], number + 1)
    assert [page.reasons for page in pages] == [[], ["opening"], []]

    def halves(*options):
        daemon.cli("batches", "edit", "book", *options)
        daemon.client.wait_idle()
        return [(page.sheet, page.half, page.reasons) for page in daemon.pages(batch="book")]

    assert halves("--spreads") == [(n, side, []) for n in (1, 2, 3) for side in ("left", "right")]
    assert halves("--right-to-left") == [(n, side, []) for n in (1, 2, 3) for side in ("right", "left")]

    def crops():
        daemon.client.wait_idle()
        return [page.crop for page in daemon.pages(batch="book")]

    found, pages, box = crops(), daemon.pages(batch="book"), (0.52, 0.1, 0.87, 0.9)
    daemon.cli("page", "crop", pages[2].id, "--to", "0.52,0.1,0.87,0.9", "--onward", "all")
    assert crops() == [*found[:2], box, found[3], box, found[5]]
    daemon.cli("undo")
    assert crops() == found
    assert daemon.client.edit_pages([pages[0].id], crop="off").pages[0].crop == (found[0][0], 0, 1, 1)
    with pytest.raises(AgentError, match="left, top, right and bottom"):
        daemon.client.edit_pages([pages[0].id], crop=(0.9, 0.1, 0.2, 0.9))

    [whole] = daemon.cli("page", "whole", pages[5].id)
    assert (whole["half"], whole["crop"]) == (None, [0, 0, 1, 1])
    assert daemon.client.page(pages[4].id).state == "discarded"
    daemon.cli("undo")
    assert crops()[4:] == found[4:]

    rows = daemon.cli("classify", "--spreads", "--jobs", 1, inbox / "2.png")
    assert [(row["half"], tuple(row["crop"])) for row in rows] == [("left", found[5]), ("right", found[4])]


def without_gutter(left, right):
    picture = Image.new("RGB", (1600, 1000), (35, 35, 40))
    picture.paste(cradle.leaf(left), (180, 60))
    picture.paste(cradle.leaf(right), (800, 60))
    return picture


def sides(daemon):
    """Each kept page's half, and where its crop begins, to a tenth."""
    daemon.client.wait_idle()
    pages = daemon.pages(batch="book")
    return [(page.half, round(page.crop[0], 1)) for page in pages if page.state != "discarded"]


PARTED = [("left", 0.1), ("right", 0.5)]


def test_a_file_of_openings_that_grows_adds_only_its_new_pages_and_keeps_a_crop(lab):
    daemon, inbox = lab
    daemon.client.edit_batch("book", spreads=True)
    pictures, box = [cradle.opening(number, number + 5)[0] for number in range(3)], (0.52, 0.1, 0.87, 0.9)
    for count in 1, 2, 3:
        pictures[0].save(inbox / ".a", "TIFF", dpi=(200, 200), save_all=True, append_images=pictures[1:count])
        (inbox / ".a").rename(inbox / "a.tif")
        until(lambda count=count: len(daemon.pages()) >= 2 * count)
        assert sides(daemon) == PARTED * count
        if count == 1:
            daemon.client.edit_pages([daemon.pages()[1].id], crop=box)
    pages = daemon.pages(batch="book")
    assert ([page.reasons for page in pages], pages[1].crop) == ([[]] * 6, box)
    assert len({one.path for page in pages for one in page.captures if one.master}) == 1


def test_a_retake_reaches_a_discarded_half_and_asks_if_it_shows_no_gutter(lab):
    daemon, inbox = lab
    daemon.client.edit_batch("book", spreads=True)
    left, _ = arrive(daemon, inbox / "1.png", cradle.opening(1, 2)[0], 2)
    daemon.client.edit_pages([left.id], discarded=True)
    arrive(daemon, inbox / "1.png", without_gutter(1, 2), 2)
    daemon.client.edit_pages([left.id], discarded=False)
    daemon.client.wait_idle()
    assert ["no-gutter" in page.reasons for page in daemon.pages()] == [True, True]
    daemon.client.edit_pages([left.id], crop=(0.1, 0.05, 0.5, 0.95))
    assert "no-gutter" not in daemon.client.page(left.id).reasons


def test_the_operator_parts_an_opening_or_keeps_it_whole(lab):
    daemon, inbox = lab
    daemon.client.edit_batch("book", spreads=True, right_to_left=True)
    [page] = arrive(daemon, inbox / "1.png", without_gutter(1, 2), 1)
    daemon.cli("page", "part", page.id)
    assert sides(daemon) == PARTED[::-1]
    assert [one.reasons for one in daemon.pages()] == [[], []]
    daemon.cli("undo")
    assert sides(daemon) == [(None, 0.1)]

    page = arrive(daemon, inbox / "2.png", cradle.opening(3, 4)[0], 4)[-1]
    daemon.cli("page", "whole", page.id)
    daemon.cli("page", "crop", page.id, "--to", "auto")
    assert sides(daemon)[1:] == [(None, 0.1)]
    daemon.cli("page", "part", page.id)
    assert sides(daemon)[1:] == PARTED[::-1]


def test_halves_that_are_both_turned_over_change_places(lab):
    daemon, inbox = lab
    daemon.client.edit_batch("book", spreads=True)
    ids = [page.id for page in arrive(daemon, inbox / "1.png", cradle.opening(1, 2)[0], 2)]
    for page in ids:
        daemon.cli("page", "rotate", page, "--to", 180)
    assert (sides(daemon), [page.id for page in daemon.pages(batch="book")]) == (PARTED, ids[::-1])
    daemon.cli("undo")
    daemon.cli("undo")
    assert (sides(daemon), [page.id for page in daemon.pages(batch="book")]) == (PARTED, ids)


def test_a_half_is_turned_only_by_the_operator_and_keeps_its_leaf_in_a_retake(lab):
    daemon, inbox = lab
    daemon.client.edit_batch("book", spreads=True)
    picture = cradle.opening(1, 2)[0]
    picture.paste(cradle.leaf(1).rotate(180).crop((0, 0, 590, 300)), (180, 60))
    picture.paste(cradle.leaf(None).crop((0, 0, 590, 577)), (180, 360))
    left, right = arrive(daemon, inbox / "1.png", picture, 2)
    assert (left.rotation, right.rotation) == (0, 0)
    daemon.cli("page", "rotate", left.id, "--to", 180)
    before = sides(daemon)
    arrive(daemon, inbox / "1.png", picture.rotate(0.3, fillcolor=(35, 35, 40)), 2)
    assert sides(daemon) == before == [("left", 0.5), ("right", 0.5)]


def test_halves_are_delivered_under_new_names_once_the_book_is_read_the_other_way(lab, tmp_path):
    daemon, inbox = lab
    daemon.client.edit_batch("book", spreads=True)
    arrive(daemon, inbox / "1.png", cradle.opening(1, 2)[0], 2)

    def delivered():
        daemon.cli("export", tmp_path / "out", "--access", "--again")
        return [file.read_bytes() for file in sorted((tmp_path / "out/book/access").iterdir())]

    first = delivered()
    daemon.client.edit_batch("book", right_to_left=True)
    assert delivered() == first[::-1]


def test_an_opening_that_overwrites_another_page_asks(lab):
    daemon, inbox = lab
    daemon.client.edit_batch("book", spreads=True)
    arrive(daemon, inbox / "1.png", cradle.single(9)[0], 1)
    assert arrive(daemon, inbox / "1.png", cradle.opening(1, 2)[0], 3)[1].reasons == ["changed-file"]


def test_undoing_an_insertion_takes_out_both_halves(serve, tmp_path):
    (stack := tmp_path / "stack").mkdir()
    for number in range(2):
        cradle.opening(number, number + 5)[0].save(stack / f"{number}.tif", dpi=(150, 150))
    daemon = serve(f"sim:{stack}")
    daemon.cli("protocols", "set", "plain", "--dpi", 150, "--mode", "gray")
    daemon.cli("batches", "open", "book", "--pin-class", "print", "--pin-protocol", "plain", "--spreads")
    daemon.cli("scan", "--source", "flatbed", "--before", daemon.scan("flatbed")[0].id)
    assert sides(daemon) == PARTED * 2
    daemon.cli("undo")
    assert sides(daemon) == PARTED


def test_an_opening_that_is_scanned_again_gives_each_half_its_new_master(serve, tmp_path):
    (stack := tmp_path / "stack").mkdir()
    for number in range(2):
        cradle.opening(number, number + 5)[0].save(stack / f"{number}.tif", dpi=(150, 150))
    daemon = serve(f"sim:{stack}")
    for name, dpi in ("first", 150), ("better", 200):
        daemon.cli("protocols", "set", name, "--dpi", dpi, "--mode", "gray")
    daemon.client.assign_protocol("map", "better")
    daemon.client.open_batch("book")
    daemon.client.edit_batch("book", spreads=True)
    daemon.client.configure(default_protocol="first")

    def masters():
        daemon.client.wait_idle()
        pages = daemon.pages(batch="book")
        return [(page.half, one.dpi, one.path) for page in pages for one in page.captures if one.master]

    on_glass = daemon.scan("flatbed")
    daemon.validate(on_glass[0], "map")
    for page in daemon.scan("feeder"):
        daemon.validate(page, "map")
    assert [one[:2] for one in masters()] == [("left", 200), ("right", 200), ("left", 150), ("right", 150)]
    daemon.cli("refeed", "run")
    assert [one[:2] for one in masters()] == [("left", 200), ("right", 200)] * 2
    assert len({path for _, _, path in masters()}) == 2


@pytest.fixture
def feeder(serve, tmp_path):
    """Starts a station whose simulator holds these pictures, with a batch of openings."""

    def start(*pictures, config=""):
        (stack := tmp_path / "stack").mkdir()
        for number, picture in enumerate(pictures):
            picture.save(stack / f"{number}.tif", dpi=(150, 150))
        daemon = serve(f"sim:{stack}", config=config)
        daemon.cli("protocols", "set", "plain", "--dpi", 150, "--mode", "gray")
        daemon.cli("batches", "open", "book", "--pin-class", "print", "--pin-protocol", "plain", "--spreads")
        return daemon

    return start


def places(daemon):
    daemon.client.wait_idle()
    pages = daemon.pages(batch="book")
    return [(page.sheet, page.side, page.half) for page in pages if page.state != "discarded"]


def jam_at_the_back(daemon):
    assert daemon.client.wait(daemon.client.scan(source="duplex").job).state == "failed"
    daemon.client.wait_idle()


JAM = 'simulator.faults = [{ sheet = 1, side = "back" }]'
ONE_SHEET = [(1, side, half) for side in ("front", "back") for half in ("left", "right")]


def test_a_back_follows_both_halves_of_its_front(feeder):
    daemon = feeder(cradle.opening(1, None)[0], cradle.opening(3, 4)[0], config=JAM)
    jam_at_the_back(daemon)
    daemon.scan("duplex")
    assert places(daemon) == ONE_SHEET


@pytest.mark.parametrize("front", [(1, 2), (None, 2), (None, None)], ids=str)
def test_an_opening_that_comes_twice_in_a_jam_is_kept_once(feeder, front):
    daemon = feeder(cradle.opening(*front)[0], cradle.opening(3, 4)[0], config=JAM)
    jam_at_the_back(daemon)
    before = places(daemon)
    daemon.scan("duplex")
    assert places(daemon) == before + ONE_SHEET[2:]
    assert not any("back-missing" in page.reasons for page in daemon.pages())


def test_a_half_that_is_discarded_in_a_jam_stays_out(feeder):
    daemon = feeder(cradle.opening(None, 2)[0], cradle.opening(3, 4)[0], config=JAM)
    jam_at_the_back(daemon)
    daemon.client.edit_pages([daemon.pages()[0].id], discarded=True)
    daemon.scan("duplex")
    assert places(daemon) == ONE_SHEET[1:]
    assert not any("back-missing" in page.reasons for page in daemon.pages())


def test_manual_duplex_counts_an_opening_as_one_side(feeder):
    daemon = feeder(cradle.opening(1, 2)[0], cradle.opening(3, 4)[0])
    daemon.scan("fronts")
    daemon.client.wait_idle()
    daemon.scan("backs")
    sheet = [("front", "left"), ("front", "right"), ("back", None)]
    assert places(daemon) == [(number, *place) for number in (1, 2) for place in sheet]
    assert not any(page.state == "unpaired" or page.reasons for page in daemon.pages())


@pytest.mark.parametrize("half", [0, 1])
def test_an_opening_replaces_both_halves_and_undo_brings_both_back(feeder, half):
    daemon = feeder(cradle.opening(1, 2)[0], cradle.opening(1, 2, shift=20)[0])

    def kept():
        assert places(daemon) == ONE_SHEET[:2]
        return [page for page in daemon.pages(batch="book") if page.state != "discarded"]

    daemon.scan("flatbed")
    old = [page.id for page in kept()]
    daemon.cli("scan", "--source", "flatbed", "--replace", old[half])
    assert [(page.id in old, page.reasons) for page in kept()] == [(False, [])] * 2
    daemon.cli("undo")
    assert [page.id for page in kept()] == old


def test_a_single_leaf_replaces_only_its_half(feeder):
    daemon = feeder(cradle.opening(1, 2)[0], cradle.single(1)[0])
    daemon.scan("flatbed", replace=daemon.scan("flatbed")[0].id)
    assert places(daemon) == [(1, "front", None), (1, "front", "right")]


@pytest.mark.parametrize("name", ["a-backs", "other"])
def test_two_files_of_openings_are_paired_side_by_side(lab, name):
    daemon, inbox = lab
    daemon.client.edit_batch("book", spreads=True)
    (folder := inbox / "double-sided").mkdir()

    def save(name, first, second, pages):
        second = [cradle.opening(*second)[0]]
        cradle.opening(*first)[0].save(
            folder / ".a", "TIFF", dpi=(200, 200), save_all=True, append_images=second
        )
        (folder / ".a").rename(folder / f"{name}.tif")
        until(lambda: len(daemon.pages()) == pages)
        daemon.client.wait_idle()

    save("a-fronts", (1, 2), (5, 6), pages=4)
    save(name, (7, 8), (3, 4), pages=8)
    if name == "other":
        daemon.cli("page", "pair", 4, 8)
    assert places(daemon) == [(sheet, *place[1:]) for sheet in (1, 2) for place in ONE_SHEET]
    assert [page.page for page in daemon.pages(batch="book")] == [1, 1, 2, 2, 2, 2, 1, 1]
    assert "unpaired" not in {page.state for page in daemon.pages()}
    daemon.cli("page", "unpair", 1)
    daemon.cli("page", "pair", 1, 5)
    assert places(daemon) == [(sheet, *place[1:]) for sheet in (1, 2) for place in ONE_SHEET]
