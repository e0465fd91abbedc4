"""Codes and `--split auto`, through a real daemon."""

import json

import numpy as np
import pytest
from PIL import Image

from scanner_agent import AgentError
from scanner_agent.backup import pack_format
from scanner_drivers.separator import separator_sheet
from scanner_drivers.simulator.drawing import MAIL_KINDS, draw_document
from tests.checks.coded import sheet, with_code, with_patch
from tests.harness import run, until

QUICK = '[learning]\nstages = ["content"]\naudit_rate = 0.01\n'


def feeder(folder, pages):
    folder.mkdir(exist_ok=True)
    for number, pixels in enumerate(pages, len(list(folder.iterdir()))):
        Image.fromarray(pixels).save(folder / f"{number:03}.tif")
    return f"sim:{folder}"


def length(seed):
    return 1 + (seed + 1) // 2 % 3


def mail(seeds):
    return [draw_document(MAIL_KINDS[seed % 3], seed, length(seed), 110) for seed in seeds]


def documents(daemon, batch):
    return [one.pages for one in daemon.client.all_documents(batch)]


def asked(daemon):
    daemon.client.wait_idle()
    return [page for page in daemon.pages() if "boundary" in page.reasons]


def test_a_sticker_keeps_its_sheet_and_a_separator_only_its_empty_back(serve, tmp_path):
    separator, letter, blank = separator_sheet(200), sheet("letter"), sheet()
    behind = (244 - (255 - separator[:, ::-1]) * 0.08).astype(np.uint8)
    label = with_code(sheet("memo"), "ASN/../42", "QRCode", (180, 10), 4)
    sides = [letter, blank, separator, behind, with_code(sheet("invoice"), "PATCHT"), letter]
    sides += [sheet("invoice"), label, separator, sheet("memo")]
    config = QUICK + "[documents]\nlabel_pattern = 'ASN.+'"
    daemon = serve(feeder(tmp_path / "in", sides), preset="mailroom", config=config)
    daemon.client.open_batch("post", pinned_class="letter")
    pages = daemon.scan("duplex")
    assert documents(daemon, "post") == [[1, 2], [5, 6], [7, 8], [10]]
    assert [page.id for page in pages if "maybe-separator" in page.reasons] == [10]
    assert [(one.format, one.text) for one in pages[7].barcodes] == [("QRCode", "ASN/../42")]
    daemon.client.edit_pages([10], separator=True)
    assert documents(daemon, "post") == [[1, 2], [5, 6], [7, 8]]
    daemon.client.edit_pages([page.id for page in pages], checked=True, waived=True)
    daemon.cli("export", tmp_path / "out", "--template", "{barcode}")
    names = {path.name for path in (tmp_path / "out").glob("*.pdf")}
    assert names == {"00000001.pdf", "00000005.pdf", "ASN_.._42.pdf"}
    daemon.cli("export", tmp_path / "masters", "--format", "tiff")
    rows = json.loads(next((tmp_path / "masters").rglob("provenance.json")).read_text())
    assert rows[-1]["barcodes"] == [{"format": "QRCode", "text": "ASN/../42"}]


def test_a_doubtful_separator_that_is_discarded_still_parts_its_documents(serve, tmp_path):
    faded = np.maximum(with_code(sheet(), "PATCHT"), 180)
    daemon = serve(feeder(tmp_path / "in", [sheet("letter"), faded, sheet("memo")]), preset="mailroom")
    daemon.client.open_batch("post", split="manual")
    assert "maybe-separator" in daemon.scan("feeder")[1].reasons
    daemon.client.edit_pages([2], discarded=True)
    assert documents(daemon, "post") == [[1], [3]]
    assert "maybe-separator" in daemon.client.edit_pages([2], discarded=False, force=True).pages[0].reasons


def test_patch_3_starts_a_batch_in_the_middle_of_a_run(serve, tmp_path):
    [[first], [second, third]] = mail([0, 1])
    sheets = [first, with_patch(sheet(), "2"), second, with_patch(sheet(), "3"), third]
    daemon = serve(feeder(tmp_path / "in", sheets), preset="mailroom", config=QUICK)
    daemon.client.open_batch("post", expected_sheets=5)
    daemon.scan("feeder")
    assert (documents(daemon, "post"), documents(daemon, "post (2)")) == ([[1], [2, 3]], [[5]])
    batches = [(one.name, one.state, one.sheets) for one in daemon.client.all_batches()]
    assert batches == [("post (2)", "open", 2), ("post", "finished", 3)]
    assert daemon.client.status().batch.name == "post (2)"


def test_the_book_after_patch_3_has_none_of_the_details_of_the_one_before(serve, tmp_path):
    daemon = serve(feeder(tmp_path / "in", [sheet("letter"), with_patch(sheet(), "3"), sheet("memo")]))
    daemon.client.open_batch("box", pinned_class="print")
    daemon.client.edit_batch("box", identifier="PPN111", title="Faust")
    daemon.scan("feeder")
    assert [
        (one.name, one.book.identifier, one.book.title, one.pinned_class)
        for one in daemon.client.all_batches()
    ] == [("box (2)", None, None, "print"), ("box", "PPN111", "Faust", "print")]


def test_patch_3_leaves_a_book_scanners_subfolder_one_batch(serve, tmp_path):
    (inbox := tmp_path / "inbox").mkdir()
    daemon = serve(f"folder:{inbox}", config="[folder]\nsettle_seconds = 0")
    for count, pages in (
        (3, [sheet("letter"), with_patch(sheet(), "3"), sheet("memo")]),
        (4, [sheet("invoice")]),
    ):
        feeder(inbox / "box", pages)
        until(lambda count=count: daemon.client.status().pages == count)
        daemon.client.wait_idle()
    assert [one.name for one in daemon.client.all_batches()] == ["box"]
    assert documents(daemon, "box") == [[1], [3, 4]]


def test_patch_3_starts_a_batch_inside_a_file_and_each_batch_delivers_its_own_pages(serve, tmp_path):
    [[first], [second, third]], inbox = mail([0, 1]), tmp_path / "inbox"
    inbox.mkdir()
    config = QUICK + "[folder]\nsettle_seconds = 0"
    daemon = serve(f"folder:{inbox}", preset="mailroom", config=config)
    daemon.client.open_batch("post", pinned_class="letter")
    first, *rest = map(Image.fromarray, [first, with_patch(sheet(), "3"), second, third])
    first.save(tmp_path / "stack.tif", save_all=True, append_images=rest, dpi=(200, 200))
    (tmp_path / "stack.tif").rename(inbox / "stack.tif")
    until(lambda: daemon.client.status().pages == 4)
    daemon.client.wait_idle()
    assert (documents(daemon, "post"), documents(daemon, "post (2)")) == ([[1]], [[3, 4]])
    daemon.cli("export", tmp_path / "out", "--batch", "post", "--format", "tiff", "--include-waiting")
    with Image.open(next((tmp_path / "out").rglob("*.tif"))) as master:
        assert master.n_frames == 1
    daemon.cli("prune", "--left-out")
    assert not daemon.client.page(3).captures[0].pruned


def test_an_empty_station_asks_at_each_sheet_and_holds_both_neighbours(serve, tmp_path):
    [[first], [second, third]], blank = mail([0, 1]), np.full((1286, 909), 244, np.uint8)
    sides = [first, second, third, blank, blank, blank, first, blank]
    config = QUICK + '[documents]\nsplit = "auto"'
    daemon = serve(feeder(tmp_path / "in", sides), preset="mailroom", config=config)
    daemon.client.open_batch("post", pinned_class="letter")
    daemon.scan("duplex")
    assert [(page.id, page.boundary.previous) for page in asked(daemon)] == [(3, 2), (7, 3)]
    daemon.client.edit_pages([3], cut=True)
    assert [one.sure for one in daemon.client.all_documents("post")][:2] == [True, False]
    daemon.client.finish_batch("post")
    daemon.cli("export", tmp_path / "out")
    assert len(list((tmp_path / "out").rglob("*.pdf"))) == 1
    daemon.client.edit_pages([7], cut=False)
    assert not asked(daemon) and documents(daemon, "post") == [[1, 2], [3, 4, 5, 6, 7, 8]]
    with pytest.raises(AgentError, match="not both"):
        daemon.client.open_batch("post", split="auto", document_sheets=2)


def test_files_and_separators_teach_it_and_a_pack_carries_that(serve, tmp_path):
    for number, pages in enumerate(mail(range(14))):
        path = tmp_path / "taught" / MAIL_KINDS[number % 3] / f"{number}.pdf"
        path.parent.mkdir(parents=True, exist_ok=True)
        first, *rest = map(Image.fromarray, pages)
        first.save(path, save_all=True, append_images=rest, resolution=110)
    divided = [page for pages in mail(range(14, 20)) for page in (separator_sheet(100), *pages)]
    trainer = serve(feeder(tmp_path / "first", divided), preset="mailroom", config=QUICK)
    trainer.cli("learn", tmp_path / "taught")
    trainer.scan("feeder")
    trainer.client.finish_batch()
    trainer.cli("export", tmp_path / "out", "--include-waiting")
    trainer.cli("prune")
    run("pack", tmp_path / "pack", "--state", trainer.state)
    carried = [
        one for one in pack_format.Reader(tmp_path / "pack").items() if isinstance(one, pack_format.Boundary)
    ]
    # Neither first page has one before it, and no separator shows that the last document is whole.
    assert len(carried) == sum(map(length, range(19))) + 1 - 2

    stack = mail(range(20, 26))
    daemon = serve(
        feeder(tmp_path / "in", [page for pages in stack for page in pages]), preset="mailroom", config=QUICK
    )
    daemon.client.open_batch("post", split="auto")
    daemon.scan("feeder")
    assert len(asked(daemon)) == 11
    run("unpack", tmp_path / "pack", "--state", daemon.state)
    assert len(asked(daemon)) <= 4
    assert list(map(len, documents(daemon, "post"))) == list(map(len, stack))

    # To correct a place that the station was sure of is a known error, and takes back no other delivered cut.
    daemon.cli("export", tmp_path / "post", "--include-waiting")
    waiting = {page.id for page in asked(daemon)}
    sure = next(page for page in daemon.pages() if page.boundary and "boundary" not in page.reasons)
    daemon.client.edit_pages([sure.id], cut=not sure.boundary.starts, force=True)
    assert len({page.id for page in asked(daemon)} - waiting) <= 1
    status = daemon.client.status()
    assert status.boundaries.errors_known == 1
    assert {one.name: one.value for one in status.figures}["Known errors"] == "1"
    daemon.client.undo()
    assert {page.id for page in asked(daemon)} <= waiting
    assert daemon.client.status().boundaries.errors_known == 0


def test_validated_documents_teach_it_to_split_the_files_of_a_watched_folder(serve, tmp_path):
    (inbox := tmp_path / "inbox").mkdir()
    daemon = serve(f"folder:{inbox}", preset="mailroom", config=QUICK + "[folder]\nsettle_seconds = 0")

    def send(batch, files):
        count = daemon.client.status().pages + sum(map(len, files))
        for number, pages in enumerate(files):
            first, *rest = map(Image.fromarray, pages)
            first.save(tmp_path / "part.tif", save_all=True, append_images=rest, dpi=(110, 110))
            (tmp_path / "part.tif").rename(inbox / f"{batch}-{number}.tif")
        until(lambda: daemon.client.status().pages == count)

    daemon.client.open_batch("known")
    send("known", mail(range(7)))
    daemon.client.open_batch("post", split="auto")
    stack = mail([7, 8])
    send("post", [[page] for pages in stack for page in pages])
    assert [page.boundary.doubt for page in asked(daemon)] == ["untrained"] * 3
    for one in daemon.client.all_documents("known"):
        daemon.client.validate(one.id, "letter")
    assert "untrained" not in [page.boundary.doubt for page in asked(daemon)]
    assert list(map(len, documents(daemon, "post"))) == list(map(len, stack))
