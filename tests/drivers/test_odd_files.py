"""Files as copiers, phones and forms make them: odd, but with their whole picture."""

import io
import re
import struct

import cv2
import numpy as np
import pikepdf
import pillow_heif
import pytest
import tifffile
from pikepdf import Array, Dictionary, Name
from PIL import Image

from scanner_drivers.files import ImageError, isolated, page_count, page_frames, read_frame, read_page

NOISE = np.random.default_rng(0).integers(0, 256, (61, 43, 3), np.uint8)
JPEGS = {
    "plain": {},
    "optimised": {"optimize": True},
    "progressive": {"progressive": True},
    "restarts": {"restart_marker_blocks": 2},
}


def saved(pixels, format, **options):
    file = io.BytesIO()
    Image.fromarray(pixels).save(file, format, **options)
    return file.getvalue()


def letter(seed):
    page, random = np.full((840, 600), 240, np.uint8), np.random.default_rng(seed)
    for top in range(80, 760, 40):
        cv2.putText(page, "".join(random.choice(list("abcde  "), 26)), (50, top), 0, 1, 20, 2)
    return page


@pytest.fixture
def put(tmp_path):
    def write(data):
        (tmp_path / "file").write_bytes(data)
        return tmp_path / "file"

    return write


@pytest.mark.parametrize("claimed", [0, 100, 65535])
@pytest.mark.parametrize("form", ["plain", "restarts"])
def test_a_jpeg_may_give_its_height_after_its_data(claimed, form, put):
    data = saved(NOISE, "JPEG", **JPEGS[form])
    expected, at = read_page(put(data)).pixels, data.index(b"\xff\xc0") + 5
    late = data[:at] + struct.pack(">H", claimed) + data[at + 2 : -2] + b"\xff\xdc\0\4\0\x3d\xff\xd9"
    np.testing.assert_array_equal(read_page(put(late)).pixels, expected)
    with pytest.raises(ImageError, match="The file is truncated: "):
        read_page(put(late[:-200]))


@pytest.mark.parametrize("form", JPEGS)
def test_a_jpeg_may_lack_its_end_marker_but_nothing_more(form, put):
    data = saved(NOISE, "JPEG", **JPEGS[form])
    expected = read_page(put(data)).pixels
    for missing in (1, 2):
        np.testing.assert_array_equal(read_page(put(data[:-missing])).pixels, expected)
    at_markers = [found.start() for found in re.finditer(rb"\xff[\xc4\xd0-\xd7\xda]", data)]
    for length in [*at_markers, *range(len(data) - 40, len(data) - 4)]:
        with pytest.raises(ImageError, match="truncated"):
            read_page(put(data[:length]))
    with pytest.raises(ImageError, match="truncated"):
        read_page(put(data[:-200] + bytes(9000)))


@pytest.mark.parametrize("form", JPEGS)
@pytest.mark.parametrize("channels", [slice(None), 0])
def test_an_end_marker_does_not_make_a_short_jpeg_whole(form, channels, put):
    data = saved(NOISE[:, :, channels], "JPEG", **JPEGS[form])
    for percent in (25, 66, 88):
        with pytest.raises(ImageError, match="truncated"):
            read_page(put(data[: len(data) * percent // 100] + b"\xff\xd9"))
    grey = np.full_like(NOISE[:, :, channels], 128)
    assert (read_page(put(saved(grey, "JPEG", **JPEGS[form]))).pixels == 128).all()


def test_a_wrong_checksum_costs_a_png_only_that_chunk(put):
    data = saved(NOISE, "PNG", dpi=(300, 300))

    def spoilt(kind):
        at = data.index(kind)
        at += 4 + int.from_bytes(data[at - 4 : at])
        return put(data[:at] + b"oops" + data[at + 4 :])

    page = read_page(spoilt(b"pHYs"))
    np.testing.assert_array_equal(page.pixels, NOISE)
    assert page.dpi is None
    with pytest.raises(ImageError, match="damaged"):
        read_page(spoilt(b"IHDR"))


@pytest.mark.parametrize("format", ["JPEG", "PNG"])
@pytest.mark.parametrize(
    ("header", "tag", "dpi"), [(72, 300, 300), (96, 200, 200), (1, 300, 300), (400, 72, 400)]
)
def test_a_real_resolution_beats_a_placeholder(format, header, tag, dpi, put):
    exif = Image.Exif()
    exif.update({282: tag, 283: tag, 296: 2})
    assert read_page(put(saved(NOISE, format, dpi=(header, header), exif=exif))).dpi == dpi


@pytest.mark.parametrize("way", [cv2.INTER_AREA, cv2.INTER_LINEAR, cv2.INTER_NEAREST])
def test_an_unmarked_preview_is_no_page_but_a_small_page_is(way, tmp_path):
    def small(seed):
        return cv2.resize(letter(seed), (114, 160), interpolation=way)

    with tifffile.TiffWriter(tmp_path / "a.tif") as writer:
        for pixels in (small(0), letter(0), letter(1), small(1), letter(2), small(3)):
            writer.write(pixels, metadata=None)
    assert page_frames(tmp_path / "a.tif") == [1, 2, 4, 5]
    np.testing.assert_array_equal(read_page(tmp_path / "a.tif", 2).pixels, letter(2))
    np.testing.assert_array_equal(read_frame(tmp_path / "a.tif", 2).pixels, letter(1))


def test_an_empty_last_directory_ends_a_tiff_but_unwritten_space_does_not(put):
    data = bytearray(saved(NOISE, "TIFF"))
    data += bytes(len(data) % 2)
    (first,) = struct.unpack_from("<I", data, 4)
    struct.pack_into("<I", data, first + 2 + 12 * data[first], len(data))
    assert page_count(put(data + bytes(6))) == 1
    with pytest.raises(ImageError, match="breaks off at page 2"):
        read_page(put(data + bytes(5000)), 1)


def test_heic_is_read_upright_with_all_its_pictures(put):
    exif, file = Image.Exif(), io.BytesIO()
    exif[274] = 6
    pictures = pillow_heif.from_pillow(Image.fromarray(letter(0)[:128, :192]))
    pictures.info["exif"] = exif.tobytes()
    pictures.add_from_pillow(Image.fromarray(letter(1)[:128, :128]))
    pictures.save(file, quality=90, enc_params={"preset": "ultrafast"})
    path = put(file.getvalue())
    assert page_count(path) == 2
    for index, expected in enumerate([np.rot90(letter(0)[:128, :192], -1), letter(1)[:128, :128]]):
        assert np.abs(read_page(path, index).pixels.astype(int) - expected).mean() < 2
    with pytest.raises(ImageError, match="truncated"):
        read_page(put(file.getvalue()[:-300]), 1)


@pytest.mark.parametrize("format", ["GIF", "PNG", "WEBP", "AVIF"])
def test_every_picture_of_a_file_is_a_page(put, format):
    pages = [letter(seed)[:128, :192] for seed in (0, 1)]
    path = put(saved(pages[0], format, save_all=True, append_images=[Image.fromarray(pages[1])], quality=95))
    assert page_count(path) == 2
    for index, expected in enumerate(pages):
        assert np.abs(np.atleast_3d(read_page(path, index).pixels)[:, :, 0].astype(int) - expected).mean() < 2


def test_the_further_pictures_of_a_jpeg_are_pages_only_if_they_say_so(put):
    data = saved(NOISE, "MPO", save_all=True, append_images=[Image.fromarray(NOISE[:30])])
    assert page_count(put(data)) == 1
    tables = data.index(b"\xff\xdb")
    second = data.rindex(struct.pack("<L", 0x030000), 0, tables) + 16
    panorama = put(data[:second] + struct.pack("<L", 0x020001) + data[second + 4 :])
    assert page_count(panorama) == 2 and len(read_page(panorama, 1).pixels) == 30


@pytest.mark.parametrize("pixels", [NOISE, NOISE[:, :, 0], NOISE[:, :, 0] > 127])
def test_pnm_pictures_that_are_strung_together_are_refused(put, pixels):
    with pytest.raises(ImageError, match="several pictures"):
        read_page(put(saved(pixels, "PPM") * 2))


def test_avif_is_read(put):
    assert np.abs(read_page(put(saved(letter(0)[:128, :96], "AVIF"))).pixels - 240.0).max() > 200


def test_forms_that_no_library_reads_are_refused_by_name(put):
    jpeg, tiff = saved(NOISE, "JPEG"), saved(NOISE, "TIFF")
    compression = struct.pack("<HHI", 259, 3, 1)
    for data, name in [
        (b"AT&TFORM\0\0\0\0DJVU", "DjVu"),
        (b"\xff\x0a\0\0", "JPEG XL"),
        (jpeg.replace(b"\xff\xc0\0\x11\x08", b"\xff\xc1\0\x11\x0c"), "12-bit JPEG"),
        (tiff.replace(compression + b"\1\0", compression + struct.pack("<H", 34661)), "JBIG"),
    ]:
        with pytest.raises(ImageError, match=f"{name}, which is not read"):
            read_page(put(data))


def inch_pdf(path, content, make_objects=lambda document: {}):
    document = pikepdf.new()
    page = document.add_blank_page(page_size=(72, 72))
    font = Dictionary(Type=Name.Font, Subtype=Name.Type1, BaseFont=Name.Helvetica)
    page.Resources = Dictionary(XObject=make_objects(document), Font={"/F": document.make_indirect(font)})
    page.Contents = document.make_stream(content)
    document.save(path)
    return document


def image_object(document, pixels, **entries):
    bilevel = pixels.dtype == bool
    if "ImageMask" not in entries:
        entries["ColorSpace"] = Name.DeviceGray
    return document.make_stream(
        (np.packbits(pixels, axis=1) if bilevel else pixels).tobytes(),
        Subtype=Name.Image,
        Width=pixels.shape[1],
        Height=pixels.shape[0],
        BitsPerComponent=1 if bilevel else 8,
        **entries,
    )


@pytest.mark.parametrize("way", ["Mask", "SMask", "patch", "nested"])
def test_a_layered_pdf_is_rendered_at_its_finest_layer(way, tmp_path):
    ink = np.zeros((400, 400), bool)
    ink[320:, :80] = NOISE[:40, :40, 0].repeat(2, 0).repeat(2, 1) > 127

    def layers(document):
        black = np.zeros((50, 50), np.uint8)
        if way == "patch":
            text = image_object(document, ~ink[300:, :100], ImageMask=True)
        elif way == "Mask":
            text = image_object(document, black, Mask=image_object(document, ~ink, ImageMask=True))
        else:
            text = image_object(document, black, SMask=image_object(document, ink))
        if way == "nested":
            resources = Dictionary(XObject={"/I": text})
            text = document.make_stream(b"/I Do", Subtype=Name.Form, BBox=[0, 0, 1, 1], Resources=resources)
        return {"/Paper": image_object(document, np.full((100, 100), 250, np.uint8)), "/Text": text}

    side = 18 if way == "patch" else 72
    inch_pdf(
        tmp_path / "a.pdf", b"q 72 0 0 72 0 0 cm /Paper Do Q %d 0 0 %d 0 0 cm /Text Do" % (side, side), layers
    )
    page = read_page(tmp_path / "a.pdf")
    assert page.dpi == 400
    shown = page.pixels < 128
    assert shown.sum() == pytest.approx(ink.sum(), rel=0.1)
    assert way == "patch" or (shown == ink).all(), "a patch may lie between two pixels"


@pytest.mark.parametrize(("mode", "dpi"), [(0, 300), (3, 100)])
def test_type_over_a_coarse_background_is_not_coarse_but_an_ocr_layer_changes_nothing(mode, dpi, tmp_path):
    content = b"q 72 0 0 72 0 0 cm /Paper Do Q BT /F 9 Tf %d Tr 9 9 Td (Dear) Tj ET" % mode
    paper = np.full((100, 100), 250, np.uint8)
    inch_pdf(tmp_path / "a.pdf", content, lambda document: {"/Paper": image_object(document, paper)})
    assert read_page(tmp_path / "a.pdf").dpi == dpi


@pytest.mark.parametrize("way", ["appearance", "need appearances", "value alone"])
@pytest.mark.parametrize("kind", ["Tx", "Ch", "Btn"])
def test_a_filled_form_shows_its_entries(way, kind, tmp_path):
    def ink(filled):
        document = inch_pdf(tmp_path / "a.pdf", b"")
        page = document.pages[0]
        field = Dictionary(Subtype=Name.Widget, FT=Name(f"/{kind}"), T="item", Rect=[4, 20, 68, 50], F=4)
        field.DA, field.Ff = "/F 14 Tf 0 g", (kind == "Ch") << 17
        if filled:
            field.V = field.AS = Name.Yes if kind == "Btn" else "Cedar"
            if kind != "Btn":
                del field.AS
        if filled and way == "appearance":
            drawn = document.make_stream(b"BT /F 14 Tf 2 9 Td (Cedar) Tj ET", BBox=[0, 0, 64, 30])
            drawn.Resources = page.Resources
            field.AP = Dictionary(N=Dictionary(Yes=drawn) if kind == "Btn" else drawn)
        page.Annots = Array([document.make_indirect(field)])
        document.Root.AcroForm = Dictionary(
            Fields=page.Annots, DR=page.Resources, NeedAppearances=way == "need appearances"
        )
        document.save(tmp_path / "a.pdf")
        return (read_page(tmp_path / "a.pdf").pixels < 128).sum()

    assert ink(True) > ink(False) + 300


def test_a_child_gives_the_same_page_and_the_same_error(put):
    path = put(saved(NOISE, "PNG", dpi=(300, 300)))
    page = isolated.read_frame(path)
    np.testing.assert_array_equal(page.pixels, NOISE, strict=True)
    assert isolated.survey(path) == [(0, 43, 61, page.dpi, page.mode, page.depth, False, None, None)]
    with pytest.raises(ImageError, match="The file is empty"):
        isolated.survey(put(b""))


def test_a_file_that_never_ends_costs_one_child(tmp_path, put, monkeypatch):
    """A thousand million fills of the page, in a few hundred bytes."""

    def forms(document):
        form = document.make_stream(b"0 0 72 72 re f", Subtype=Name.Form, BBox=[0, 0, 72, 72])
        for _ in range(9):
            resources = Dictionary(XObject={"/X": form})
            form = document.make_stream(
                b"/X Do " * 10, Subtype=Name.Form, BBox=form.BBox, Resources=resources
            )
        return {"/X": form}

    inch_pdf(tmp_path / "a.pdf", b"/X Do", forms)
    with monkeypatch.context() as patch, pytest.raises(ImageError, match=r"limit of 0\.5 seconds"):
        patch.setattr(isolated, "SECONDS", 0.5)
        isolated.survey(tmp_path / "a.pdf")
    assert isolated.page_frames(put(saved(NOISE, "PNG"))) == [0]
