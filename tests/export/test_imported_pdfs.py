"""An imported PDF keeps what it holds through an export, or else its capture is kept."""

import json
import sqlite3
from contextlib import closing
from pathlib import Path

import numpy as np
import pikepdf
import pytest
from pikepdf import Array, Dictionary, Name
from PIL import Image

from scanner_agent.export.pdf.imported import examine
from scanner_agent.features.page import PageFeatures
from scanner_agent.wire.endpoints import DATABASE
from scanner_drivers.files import page_count, read_page
from tests.export.checkers import needs_ocr
from tests.export.support import export, import_file, kept, new_batch, prune, states
from tests.export.typeset import places, two_columns, words_of
from tests.payslips import attach, everything_in, loosen, payslips, sign

TEXT = "Größe: 2 × 3 m, Ærø cedar"


def invoice(path, *, signed=False, pages=1):
    """Typeset pages, the first with a filled field, then a blank page, and an attachment."""
    pdf = pikepdf.new()
    font = Dictionary(
        Type=Name.Font, Subtype=Name.Type1, BaseFont=Name.Helvetica, Encoding=Name.WinAnsiEncoding
    )
    for number in range(pages):
        page = pdf.add_blank_page(page_size=(200, 280))
        page.Resources = Dictionary(Font=Dictionary(F=font))
        lines = "".join(f"({TEXT} {path.stem} {number * line}) '" for line in range(8))
        page.Contents = pdf.make_stream(f"BT /F 8 Tf 20 TL 15 260 Td {lines} ET".encode("cp1252"))
    pdf.add_blank_page(page_size=(200, 280))
    field = Dictionary(
        Subtype=Name.Widget, FT=Name.Tx, T=path.stem, V="Cedar gate", Rect=[20, 20, 180, 40], F=4
    )
    if signed:
        field.FT, field.V = Name.Sig, Dictionary(ByteRange=[0, 1, 2, 3], Contents=b"seal")
    pdf.pages[0].Annots = Array([pdf.make_indirect(field)])
    pdf.Root.AcroForm = Dictionary(Fields=list(pdf.pages[0].Annots), NeedAppearances=True, DA="/F 9 Tf")
    pdf.attachments["invoice.xml"] = f"<{path.stem}/>".encode()
    pdf.save(path)
    return path


def holdings(path):
    with pikepdf.open(path) as pdf:
        entries = {one.fully_qualified_name: one.value_as_string for one in pdf.acroform.fields}
        attached = sorted(one.get_file().read_bytes() for one in pdf.attachments.values())
        return len(pdf.pages), entries, attached, pdf.acroform.needs_appearances


@pytest.fixture
def send(mailroom, tmp_path):
    batch = new_batch(mailroom, pinned_class="invoice")

    def exported(**options):
        mailroom.client.wait_idle()
        items = export(mailroom.client, tmp_path / "out", batch, include_waiting=True, again=True, **options)
        return [(tmp_path / "out" / item.file, item.why) for item in items]

    exported.batch = batch
    return exported


def test_text_fields_and_attachments_outlast_a_blank_page_a_turn_and_a_join(mailroom, send, tmp_path):
    first, _ = import_file(mailroom, invoice(tmp_path / "one.pdf"))
    [(path, why)] = send(text=True)
    assert holdings(path) == (1, {"one": "Cedar gate"}, [b"<one/>"], True) and "not made PDF/A" in why
    assert " ".join(word.text for word in words_of(path)).count(TEXT) == 8

    second, _ = import_file(mailroom, invoice(tmp_path / "two.pdf"))
    mailroom.client.edit_pages([second.id], cut=False, rotation=90)
    [(path, _)] = send(text=True)
    assert holdings(path) == (2, dict.fromkeys(["one", "two"], "Cedar gate"), [b"<one/>", b"<two/>"], True)
    with pikepdf.open(path) as pdf:
        assert [page.get(Name.Rotate, 0) for page in pdf.pages] == [first.rotation, 90]


@pytest.mark.parametrize("unseen", ["attachment", "text"])
def test_a_page_that_only_looks_blank_stays_unless_it_is_discarded(mailroom, send, tmp_path, unseen):
    with pikepdf.open(invoice(tmp_path / "one.pdf"), allow_overwriting_input=True) as pdf:
        if unseen == "text":
            pdf.pages[1].Resources = pdf.pages[0].Resources
            pdf.pages[1].Contents = pdf.make_stream(b"1 g " + pdf.pages[0].Contents.read_bytes())
        else:
            file = pikepdf.AttachedFileSpec(pdf, b"<terms/>").obj
            pdf.pages[1].Annots = Array([Dictionary(Subtype=Name.FileAttachment, Rect=[0] * 4, FS=file)])
        pdf.add_blank_page(page_size=(200, 280))
        pdf.save()
    pages = import_file(mailroom, tmp_path / "one.pdf")
    assert [page.blank for page in pages] == [False, True, True]
    [(path, _)] = send()
    assert holdings(path)[0] == 2
    mailroom.client.edit_pages([pages[1].id], discarded=True)
    [(path, _)] = send(afresh=True)
    assert holdings(path)[0] == 1


def test_a_pdf_that_is_locked_against_changes_is_delivered_and_stays_locked(mailroom, send, tmp_path):
    with pikepdf.open(invoice(tmp_path / "one.pdf"), allow_overwriting_input=True) as pdf:
        pdf.save(encryption=pikepdf.Encryption(owner="maker", user=""))
    import_file(mailroom, tmp_path / "one.pdf")
    [(path, _)] = send(text=True)
    assert holdings(path) == (1, {"one": "Cedar gate"}, [b"<one/>"], True)
    with pikepdf.open(path) as pdf:
        assert pdf.is_encrypted


def test_a_signature_that_is_on_no_page_seals_a_pdf_too(tmp_path):
    with pikepdf.open(invoice(tmp_path / "one.pdf", signed=True), allow_overwriting_input=True) as pdf:
        del pdf.pages[0].Annots, pdf.Root.AcroForm.Fields[0].Subtype, pdf.Root.AcroForm.Fields[0].Rect
        pdf.save()
    assert examine(str(tmp_path / "one.pdf")).sealed
    assert not examine(str(invoice(tmp_path / "two.pdf"))).sealed


def test_a_signed_pdf_goes_untouched_and_is_attached_if_it_is_joined(mailroom, send, tmp_path):
    signed = invoice(tmp_path / "signed.pdf", signed=True, pages=2)
    pages = import_file(mailroom, signed)
    mailroom.client.edit_pages([pages[1].id], rotation=180)
    [(path, why)] = send(text=True)
    assert path.read_bytes() == signed.read_bytes() and "signed" in why

    other, _ = import_file(mailroom, invoice(tmp_path / "other.pdf"))
    mailroom.client.edit_pages([other.id], cut=False, force=True)
    [(path, _)] = send()
    assert signed.read_bytes() in holdings(path)[2]


def asked(daemon, batch):
    return ["parted" in page.reasons for page in daemon.pages(batch=batch)]


@pytest.mark.parametrize("edit", ["cut", "discarded", "blank"])
@pytest.mark.parametrize("extra", [sign, attach, loosen])
def test_a_pdf_with_content_of_no_page_is_parted_only_on_request(mailroom, send, tmp_path, edit, extra):
    client, parts = mailroom.client, 2 if edit == "cut" else 1
    anna, bert = import_file(mailroom, payslips(tmp_path / "pay.pdf", extra))
    client.edit_pages([anna.id, bert.id], checked=True)
    for parted in (True, False, True):
        client.edit_pages([bert.id], force=True, **{edit: parted})
        assert asked(mailroom, send.batch) == [parted, parted and edit == "cut"]
    client.finish_batch()
    assert states(export(client, tmp_path / "out", send.batch)) == ["waiting"] * parts

    client.edit_pages([anna.id], checked=True)
    assert asked(mailroom, send.batch) == [False, False]
    held = [everything_in(path) for path, _ in send()]
    found = [[who in one for who in (b"Anna", b"Bert", b"Whole")] for one in held]
    assert found == [[True, False, False], [False, True, False]][:parts]
    assert prune(mailroom, send.batch)[0] == 0 and len(kept(mailroom, send.batch)) == 2


def test_a_printed_page_that_is_marked_as_blank_is_left_out_and_kept(mailroom, send, tmp_path):
    anna, bert = import_file(mailroom, payslips(tmp_path / "pay.pdf"))
    mailroom.client.edit_pages([anna.id, bert.id], checked=True)
    mailroom.client.edit_pages([anna.id], blank=True, force=True)
    mailroom.client.finish_batch()
    [held] = [everything_in(path) for path, _ in send()]
    assert b"Bert" in held and b"Anna" not in held
    assert prune(mailroom, send.batch)[0] == 0


def test_a_pdf_with_bookmarks_is_cut_unasked_and_kept(mailroom, send, tmp_path):
    pages = import_file(mailroom, payslips(tmp_path / "pay.pdf"))
    mailroom.client.edit_pages([page.id for page in pages], checked=True, cut=True)
    mailroom.client.finish_batch()
    items = export(mailroom.client, tmp_path / "out", send.batch)
    held = [everything_in(tmp_path / "out" / item.file) for item in items]
    assert [(b"Anna" in one, b"Bert" in one) for one in held] == [(True, False), (False, True)]
    assert prune(mailroom, send.batch)[0] == 0 and prune(mailroom, send.batch, left_out=True)[0] == 1


def test_both_pictures_of_a_gif_are_delivered(mailroom, send, tmp_path):
    first, second = (two_columns(seed, 75, 4)[0] for seed in (1, 2))
    first.save(tmp_path / "two.gif", save_all=True, append_images=[second])
    import_file(mailroom, tmp_path / "two.gif")
    assert [holdings(path)[0] for path, _ in send()] == [2]


def test_a_gif_of_which_an_older_release_took_one_picture_is_not_pruned(mailroom, send, tmp_path):
    first, second = (two_columns(seed, 75, 4)[0] for seed in (3, 4))
    first.save(tmp_path / "one.gif")
    second.save(tmp_path / "plain.gif")
    [page], _ = (import_file(mailroom, tmp_path / name) for name in ("one.gif", "plain.gif"))
    send()
    mailroom.client.finish_batch(force=True)
    stored = Path(page.captures[0].path)
    stored.unlink()
    first.save(stored, save_all=True, append_images=[second])
    count, said = prune(mailroom, send.batch, left_out=True)
    assert count == 1 and stored.exists() and "never imported" in said, said


@pytest.mark.parametrize("suffix, delivered", [(".tif", ".tif"), (".gif", ".tif"), (".pdf", ".pdf")])
def test_a_master_goes_without_its_discarded_page(lab, tmp_path, suffix, delivered):
    batch, whole = new_batch(lab, pinned_class="print"), tmp_path / f"two{suffix}"
    first, second = (two_columns(seed, 75, 4)[0] for seed in (1, 2))
    first.save(whole, save_all=True, append_images=[second])
    lab.client.edit_pages([import_file(lab, whole)[0].id], discarded=True, force=True)
    [item] = export(lab.client, tmp_path / "out", batch, include_waiting=True)
    path = tmp_path / "out" / item.file
    assert path.suffix == delivered and page_count(path) == 1
    np.testing.assert_array_equal(read_page(path).pixels, read_page(whole, 1).pixels)
    assert '"page_in_file": 1' in (tmp_path / "out" / batch / "provenance.json").read_text()


@pytest.mark.parametrize("fault", [None, "huge", "tiny", "intent", "operator", "nesting"])
def test_a_scan_that_would_fail_as_pdfa_is_not_declared_so(tmp_path, fault):
    Image.new("L", (40, 40)).save(tmp_path / "scan.pdf")
    with pikepdf.open(tmp_path / "scan.pdf", allow_overwriting_input=True) as pdf:
        page = pdf.pages[0]
        page.CropBox = [0, 0, {"huge": 14_401, "tiny": 2}.get(fault, 40), 40]
        page.Resources.XObject.image.Intent = Name.Vivid if fault == "intent" else Name.Perceptual
        page.contents_add({"operator": b" /Vivid ri", "nesting": b" q" * 29 + b" Q" * 29}.get(fault, b""))
        pdf.save()
    assert examine(str(tmp_path / "scan.pdf")).bare == (fault is None)


@needs_ocr
def test_a_scanned_pdf_keeps_its_picture_and_its_stamp_and_gains_its_words(mailroom, send, tmp_path):
    page, words = two_columns(4, 150, 4)
    page.rotate(180).save(tmp_path / "scan.pdf", resolution=150)
    with pikepdf.open(tmp_path / "scan.pdf", allow_overwriting_input=True) as pdf:
        pdf.pages[0].Rotate = 90
        pdf.pages[0].Resources.Font = Dictionary(F=Dictionary(Subtype=Name.Type1, BaseFont=Name.Helvetica))
        pdf.pages[0].contents_add(b" BT /F 12 Tf -1 0 0 -1 300 500 Tm (Received) Tj ET")
        picture = pdf.pages[0].Resources.XObject.image.read_raw_bytes()
        pdf.save()
    [imported] = import_file(mailroom, tmp_path / "scan.pdf")
    mailroom.client.edit_pages([imported.id], rotation=90)
    [(path, _)] = send(text=True)
    found = words_of(path)
    assert picture in path.read_bytes() and [one.text for one in found].count("Received") == 1
    assert len(places(words, found)) >= 0.95 * len(words)


def test_a_pdf_of_which_an_earlier_release_sent_a_picture_is_not_pruned(mailroom, send, tmp_path):
    pages = import_file(mailroom, invoice(tmp_path / "old.pdf"))
    mailroom.client.edit_pages([page.id for page in pages], checked=True)
    send()
    mailroom.client.finish_batch()
    [delivery] = mailroom.client.deliveries(send.batch)
    contents = {"kind": "pdf", "number": 1, "parts": [[pages[0].id, pages[0].captures[0].id, 0]]}
    with closing(sqlite3.connect(mailroom.state / DATABASE)) as database, database:
        old = json.dumps(contents | {"label": delivery.contents.label})
        database.execute("UPDATE deliveries SET contents = ? WHERE id = ?", (old, delivery.id))
    assert "only a picture" in prune(mailroom, send.batch, left_out=True)[1]
    assert len(kept(mailroom, send.batch)) == 2
    send(afresh=True)
    assert prune(mailroom, send.batch, left_out=True) == (1, "")


@needs_ocr
@pytest.mark.parametrize("own_text", ["stamp", "ocr"])
def test_a_long_stamp_is_no_text_layer_but_a_copiers_ocr_is(mailroom, send, tmp_path, own_text):
    page, words = two_columns(5, 150, 4)
    page.save(tmp_path / "scan.pdf", resolution=150)
    with pikepdf.open(tmp_path / "scan.pdf", allow_overwriting_input=True) as pdf:
        _, _, width, height = map(float, pdf.pages[0].MediaBox)
        stamp = [f"1 0 0 1 9 {y} Tm ({'Filed with the registry ' * 5}) Tj" for y in (10, 20)]
        ocr = [
            f"3 Tr 1 0 0 1 {box[0] * width} {(1 - box[3]) * height} Tm ({text}) Tj" for text, box in words[2:]
        ]
        pdf.pages[0].Resources.Font = Dictionary(F=Dictionary(Subtype=Name.Type1, BaseFont=Name.Helvetica))
        size, steps = (6, stamp) if own_text == "stamp" else (11, ocr)
        pdf.pages[0].contents_add(f" BT /F {size} Tf {' '.join(steps)} ET".encode())
        pdf.save()
    import_file(mailroom, tmp_path / "scan.pdf")
    [(path, _)] = send(text=True)
    if own_text == "stamp":
        assert len(places(words, words_of(path))) >= 0.95 * len(words)
    else:
        assert path.read_bytes() == (tmp_path / "scan.pdf").read_bytes()


@pytest.mark.parametrize(("angle", "signed"), [(4, False), (4, True), (0, False)])
def test_a_copiers_crooked_scan_is_straightened_unless_it_is_signed(mailroom, send, tmp_path, angle, signed):
    page = two_columns(6, 100)[0].rotate(angle, Image.Resampling.BICUBIC, fillcolor=250)
    page.save(scan := tmp_path / "scan.pdf", resolution=100)
    if signed:
        with pikepdf.open(scan, allow_overwriting_input=True) as pdf:
            seal = Dictionary(FT=Name.Sig, T="seal", V=Dictionary(ByteRange=[0, 1, 2, 3], Contents=b"seal"))
            pdf.Root.AcroForm = Dictionary(Fields=[pdf.make_indirect(seal)])
            pdf.save()
    import_file(mailroom, scan)
    [(path, _)] = send()
    assert (path.read_bytes() == scan.read_bytes()) == (signed or not angle)
    assert PageFeatures(lambda: read_page(path)).digest.skew == pytest.approx(angle if signed else 0, abs=0.3)
