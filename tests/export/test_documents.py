from pathlib import Path

import numpy as np
import pikepdf
import pypdfium2 as pdfium
import pytest
from PIL import Image

from scanner_agent.export import cropping
from scanner_drivers.files import read_page
from scanner_drivers.simulator.drawing import draw_page
from tests.export.support import export, files, import_file, master, new_batch, states

A4 = 595.3, 841.9


def sizes(path):
    with pikepdf.open(path) as document:
        assert document.check_pdf_syntax() == []
        return [tuple(map(float, page.MediaBox))[2:] for page in document.pages]


def written(path, index=0):
    return pdfium.PdfDocument(path)[index].get_textpage().get_text_range()


def differs(path, index, pixels):
    """The mean difference in grey levels between a page as it is rendered and these pixels."""
    shown, wanted = (Image.fromarray(one).convert("L") for one in (read_page(path, index).pixels, pixels))
    assert shown.size == wanted.size
    return np.abs(np.asarray(shown, float) - np.asarray(wanted)).mean()


@pytest.fixture
def stack(mailroom):
    """The batch, and the three pages that are neither blank nor of a separator."""
    batch = new_batch(mailroom)
    pages = [page for page in mailroom.scan("duplex") if page.document and not page.blank]
    assert len(pages) == 3
    return batch, pages


def test_one_pdf_a_document_in_its_class_without_blanks_or_separators(mailroom, stack, tmp_path):
    batch, (letter, enclosure, memo) = stack
    out = tmp_path / "out"
    mailroom.validate(letter, "../../Tax: VAT")
    mailroom.client.edit_pages([enclosure.id], rotation=90)

    sent, waiting = mailroom.cli("export", out, "--batch", batch)
    assert (sent["pages"], waiting["pages"]) == ([letter.id, enclosure.id], [memo.id])
    assert waiting["state"] == "waiting"
    assert files(tmp_path) == [f"out/{sent['file']}"] and sent["file"].startswith("_._.._Tax_ VAT/")
    assert sizes(out / sent["file"]) == [pytest.approx(size, rel=0.005) for size in (A4, A4[::-1])]
    scanned = [read_page(Path(master(page).path)).pixels for page in (letter, enclosure)]
    straight = [cropping.cut(one, cropping.sheet_area(one, 75, fed=True)) for one in scanned]
    assert differs(out / sent["file"], 0, straight[0]) < 2
    assert differs(out / sent["file"], 1, np.rot90(straight[1], -1)) < 2


def test_cuts_joins_and_corrections_are_listed_and_sent_again(mailroom, stack, tmp_path):
    batch, (letter, enclosure, memo) = stack
    client = mailroom.client

    def send(**order):
        items = export(client, tmp_path, batch, template="{class}/{number}", **order)
        return states(items), {name: len(sizes(tmp_path / name)) for name in files(tmp_path)}

    mailroom.validate(letter, "letter")
    first = {"letter/0001.pdf": 2, "unsorted/0002.pdf": 1}
    assert send(include_waiting=True) == (["delivered"] * 2, first)
    client.rename_class("letter", "post")
    assert send() == (["earlier"] * 2, first)

    mailroom.validate(memo, "memo")
    assert [one.changed for one in client.deliveries(batch)] == [None, "its class is now memo"]
    assert send() == (["earlier", "changed"], first)
    assert send(again=True) == (["earlier", "delivered"], {"letter/0001.pdf": 2, "memo/0002.pdf": 1})

    client.edit_pages([enclosure.id], cut=True)
    client.wait_idle()
    assert send()[0] == ["changed", "changed", "earlier"]
    assert send(again=True) == (["delivered", "waiting", "earlier"], {"memo/0002.pdf": 1, "post/0001.pdf": 1})
    mailroom.validate(enclosure, "memo")
    assert send()[1] == {"memo/0002-2.pdf": 1, "memo/0002.pdf": 1, "post/0001.pdf": 1}

    client.edit_pages([enclosure.id, memo.document], cut=False, force=True)
    assert send(again=True) == (["delivered"], {"post/0001.pdf": 3})


def test_a_link_does_not_lead_out_and_a_foreign_file_is_passed_by(mailroom, stack, tmp_path):
    batch, (letter, _, memo) = stack
    out, elsewhere = tmp_path / "out", tmp_path / "elsewhere"
    for folder in out / "memo", elsewhere:
        folder.mkdir(parents=True)
    (out / "linked").symlink_to(elsewhere)
    (out / "memo" / "0002.pdf").write_bytes(b"theirs")
    mailroom.validate(letter, "linked")
    mailroom.validate(memo, "memo")
    items = export(mailroom.client, out, batch, template="{class}/{number}.pdf")
    assert [(item.state, item.file) for item in items] == [("failed", None), ("delivered", "memo/0002-2.pdf")]
    assert files(elsewhere) == [] and (out / "memo" / "0002.pdf").read_bytes() == b"theirs"


def test_imported_files_as_pdfs(mailroom, tmp_path):
    batch, out = new_batch(mailroom, pinned_class="memo"), tmp_path / "out"
    first, second = (Image.fromarray(draw_page("letter", seed, 100)) for seed in (1, 2))
    first.save(tmp_path / "two.pdf", save_all=True, append_images=[second], resolution=100)
    fax = first.convert("L").point(lambda level: 255 * (level > 160)).convert("1")
    fax.save(tmp_path / "fax.tif", dpi=(100, 100), compression="group4")
    second.save(tmp_path / "unmeasured.png")
    pages = [import_file(mailroom, tmp_path / name) for name in ("two.pdf", "fax.tif", "unmeasured.png")]

    whole, bilevel, unmeasured = export(mailroom.client, out, batch, include_waiting=True, max_dpi=50)
    assert (out / whole.file).read_bytes() == (tmp_path / "two.pdf").read_bytes()
    assert differs(out / bilevel.file, 0, np.asarray(fax.convert("L"))) == 0
    assert "no known resolution" in unmeasured.why

    mailroom.client.edit_pages([pages[0][0].id], discarded=True)
    rest = export(mailroom.client, out, batch, again=True, max_dpi=60)[0]
    assert sizes(out / rest.file) == [pytest.approx(A4, rel=0.005)]
    assert differs(out / rest.file, 0, read_page(tmp_path / "two.pdf", 1).pixels) == 0
