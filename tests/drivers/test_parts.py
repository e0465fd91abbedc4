"""A part of a file holds its own pages, and nothing of the others."""

import numpy as np
import pikepdf
import pytest
import tifffile
from PIL import Image

from scanner_drivers.files import page_count, read_page
from scanner_drivers.files.parts import is_bound, write_part
from tests.payslips import attach, everything_in, loosen, payslips, sign

NOISE = np.random.default_rng(0).integers(0, 256, (3, 61, 43, 3), np.uint8)


@pytest.mark.parametrize("locked", [False, True])
@pytest.mark.parametrize("frame, own, other", [(0, b"Anna", b"Bert"), (1, b"Bert", b"Anna")])
def test_a_pdfs_part_looks_the_same_and_has_no_trace_of_the_rest(tmp_path, frame, own, other, locked):
    whole, part = payslips(tmp_path / "whole.pdf", attach, loosen, sign, locked=locked), tmp_path / "part"
    assert write_part(whole, [frame], part)
    held = everything_in(part)
    assert other not in held and b"Whole" not in held
    for kind in (b"text", b"picture", b"stamp", b"pattern", b"pay", b"note", b"reply", b"url", b"layer"):
        assert own + b" " + kind in held
    np.testing.assert_array_equal(read_page(part).pixels, read_page(whole, frame).pixels)
    with pikepdf.open(part) as pdf:
        values = {one.fully_qualified_name: one.value_as_string for one in pdf.acroform.fields}
        assert values == {f"pay.{own.decode()}": f"{own.decode()} pay", "month": "May"}
        assert pdf.is_encrypted == locked != pdf.allow.modify_other and not pdf.check_pdf_syntax()


def test_odd_names_inline_images_and_broken_annotations_are_copied(tmp_path):
    pdf, parse = pikepdf.new(), pikepdf.Object.parse
    page = pdf.add_blank_page(page_size=(99, 99))
    font = b"/Font << /F#E9 << /Type /Font /Subtype /Type1 /BaseFont /Times-Bold /Caf#E9 /Caf#E9 >> >>"
    page.Resources = parse(b"<< %b /ColorSpace << /C [/Indexed /DeviceRGB 1 <ff000000ff00>] >> >>" % font)
    picture = b"50 0 0 50 0 0 cm BI /W 2 /H 1 /BPC 8 /CS /C ID \0\1 EI"
    page.Contents = pdf.make_stream(b"BT /F#E9 20 Tf 5 70 Td (Hi) Tj ET " + picture)
    page.Annots = parse(b"[null 3 << /Subtype /Square /Rect [60 0 90.5 30] /C [0 0 1] /Dest 4 >>]")
    pdf.save(tmp_path / "whole")
    write_part(tmp_path / "whole", [0], tmp_path / "part")
    np.testing.assert_array_equal(read_page(tmp_path / "part").pixels, read_page(tmp_path / "whole").pixels)


def test_links_within_a_part_still_lead_to_their_pages(tmp_path):
    write_part(payslips(tmp_path / "whole.pdf"), [1, 0], tmp_path / "part")
    with pikepdf.open(tmp_path / "part") as pdf:
        for page, other in zip(pdf.pages, reversed(pdf.pages), strict=True):
            assert [one.Dest[0].objgen for one in page.Annots if "/Dest" in one] == [other.objgen] * 2
        assert [len(one.Kids) for one in pdf.Root.AcroForm.Fields] == [2, 2]


@pytest.mark.parametrize("extra", [attach, loosen, sign])
def test_content_of_no_page_binds_a_pdf(tmp_path, extra):
    assert is_bound(payslips(tmp_path / "bound.pdf", extra))
    assert not is_bound(payslips(tmp_path / "free.pdf"))


def test_a_file_is_examined_once_for_all_its_parts_and_again_when_it_changes(tmp_path, monkeypatch):
    whole, opened, real = payslips(tmp_path / "whole.pdf"), [], pikepdf.open
    monkeypatch.setattr(pikepdf, "open", lambda path: opened.append(path) or real(path))
    (tmp_path / "link").hardlink_to(whole)
    write_part(whole, [0], tmp_path / "part")
    write_part(tmp_path / "link", [1], tmp_path / "part")
    assert len(opened) == 1
    whole.unlink()
    Image.fromarray(NOISE[0]).save(whole)
    assert not write_part(whole, [0], tmp_path / "part") and len(opened) == 2


def _by_pillow(mode, **options):
    def write(path):
        first, *others = (Image.fromarray(one).convert(mode) for one in NOISE)
        first.save(
            path, save_all=True, append_images=others, **{"format": "TIFF", "dpi": (200, 100)} | options
        )

    return write


def _by_tifffile(**options):
    return lambda path: tifffile.imwrite(path, NOISE * np.uint16(257), metadata=None, **options)


@pytest.mark.parametrize(
    "write, exact",
    [
        (_by_pillow("1", compression="group4"), True),
        (_by_pillow("RGB", compression="jpeg"), True),
        (_by_pillow("P", compression="tiff_lzw"), True),
        (_by_tifffile(bigtiff=True, tile=(16, 16), compression="zlib", predictor=True), True),
        (_by_tifffile(byteorder=">", rowsperstrip=7), True),
        (_by_pillow("L", description="Whole stack"), False),
        (_by_pillow("P", format="GIF"), False),
    ],
)
def test_an_image_files_part_has_the_same_pages(tmp_path, write, exact):
    whole, part = tmp_path / "whole", tmp_path / "part"
    write(whole)
    assert write_part(whole, [0, 2], part) != exact
    assert page_count(part) == 2 and b"Whole" not in part.read_bytes()
    for index, frame in enumerate([0, 2]):
        new, old = read_page(part, index), read_page(whole, frame)
        np.testing.assert_array_equal(new.pixels, old.pixels)
        assert new.dpi == old.dpi
    if exact:
        with tifffile.TiffFile(whole) as tiff:
            data = whole.read_bytes()
            strips = [data[page.dataoffsets[0] :][: page.databytecounts[0]] for page in tiff.pages]
        assert [strip in part.read_bytes() for strip in strips] == [True, False, True]
