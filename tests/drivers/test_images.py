import csv
import errno
import io
import os
import re
import struct
import subprocess
import sys
import zlib
from concurrent.futures import ThreadPoolExecutor

import imagecodecs
import img2pdf
import numpy as np
import pikepdf
import pytest
import tifffile
from PIL import Image

from scanner_drivers.files import (
    MAX_PIXELS,
    ImageError,
    find_images,
    image_of,
    page_count,
    pillow,
    read_page,
    suffix_of,
    write_tiff,
)
from scanner_drivers.scanner import Frame, ScanSettings

COLOUR = np.random.default_rng(0).integers(0, 256, (61, 43, 3), np.uint8)
GREY = COLOUR[:, :, 0].copy()
BILEVEL = np.where(GREY > 127, 255, 0).astype(np.uint8)


def saved(pixels, format, convert=None, **options):
    image, file = Image.fromarray(pixels), io.BytesIO()
    (image.convert(convert) if convert else image).save(file, format, **options)
    return file.getvalue()


def tiff(pixels, **options):
    file = io.BytesIO()
    tifffile.imwrite(file, pixels, **options)
    return file.getvalue()


def pdf(*images, dpi=(300, 300), **options):
    return img2pdf.convert(list(images), layout_fun=img2pdf.get_fixed_dpi_layout_fun(dpi), **options)


def wide(pixels):
    return pixels.astype(np.uint16) * 257


def opaque(pixels):
    return np.dstack([pixels, np.full(pixels.shape[:2], 255, np.uint8)])


def rgb(pixels):
    return pixels if pixels.ndim == 3 else np.dstack([pixels] * 3)


def turned(orientation):
    exif = Image.Exif()
    exif[274] = orientation
    return exif


@pytest.fixture
def upload(tmp_path):
    """Write bytes to a file with no extension."""

    def write(data):
        (tmp_path / "upload").write_bytes(data)
        return tmp_path / "upload"

    return write


FORMS = {
    "png": lambda p: saved(p, "PNG"),
    "png rgb": lambda p: saved(p, "PNG", "RGB"),
    "png alpha": lambda p: saved(opaque(p), "PNG"),
    "png 16": lambda p: imagecodecs.png_encode(wide(p)),
    "png turned": lambda p: saved(np.rot90(p), "PNG", exif=turned(6)),
    "bmp": lambda p: saved(p, "BMP"),
    "pnm": lambda p: saved(p, "PPM"),
    "ppm 16": lambda p: b"P6 43 61 65535\n" + wide(rgb(p)).tobytes(),
    "webp": lambda p: saved(p, "WEBP", lossless=True),
    "jp2": lambda p: saved(p, "JPEG2000"),
    "jp2 16": lambda p: imagecodecs.jpeg2k_encode(wide(p), reversible=True, codecformat="jp2"),
    "tiff": lambda p: saved(p, "TIFF"),
    "tiff lzw": lambda p: saved(p, "TIFF", compression="tiff_lzw"),
    "tiff cmyk": lambda p: saved(rgb(p), "TIFF", "CMYK"),
    "tiff cmyk turned": lambda p: saved(np.rot90(rgb(p)), "TIFF", "CMYK", exif=turned(6)),
    "tiff alpha": lambda p: saved(opaque(p), "TIFF"),
    "tiff 16": lambda p: tiff(wide(p), byteorder=">", bigtiff=True),
    "tiff 12 in 16": lambda p: tiff(wide(p) >> 4),
    "tiff float": lambda p: tiff((rgb(p) / 255).astype("f4"), photometric="rgb"),
    "tiff tiled": lambda p: tiff(p, tile=(16, 16), compression="zstd"),
    "tiff planar": lambda p: tiff(np.moveaxis(rgb(p), 2, 0), photometric="rgb", planarconfig="separate"),
    "pdf": lambda p: pdf(saved(p, "PNG")),
    "pdf odd dpi": lambda p: pdf(saved(p, "PNG"), dpi=(217, 217)),
    "pdf turned": lambda p: pdf(saved(np.rot90(p), "PNG"), rotation=img2pdf.Rotation["90"]),
}
GREY_FORMS = {
    "gif": lambda p: saved(p, "GIF"),
    "png palette": lambda p: saved(p, "PNG", "P"),
    "tiff palette": lambda p: saved(p, "TIFF", "P"),
    "tiff inverted": lambda p: tiff(~p, photometric="miniswhite"),
    "ink as alpha": lambda p: saved(np.dstack([np.zeros_like(p), ~p]), "PNG"),
}
BILEVEL_FORMS = {
    "pbm": lambda p: saved(p > 0, "PPM"),
    "png 1": lambda p: saved(p > 0, "PNG"),
    "group 4": lambda p: saved(p > 0, "TIFF", compression="group4"),
    "group 4 pdf": lambda p: pdf(saved(p > 0, "TIFF", compression="group4")),
}
EVERY_FORM = FORMS | GREY_FORMS | BILEVEL_FORMS


@pytest.mark.parametrize("form", EVERY_FORM)
def test_every_lossless_form_gives_the_same_pixels(form, upload):
    pages = [BILEVEL] + [GREY] * (form not in BILEVEL_FORMS) + [COLOUR] * (form in FORMS)
    for pixels in pages:
        path = upload(EVERY_FORM[form](pixels))
        assert page_count(path) == 1
        np.testing.assert_array_equal(read_page(path).pixels, pixels, strict=True)


@pytest.mark.filterwarnings("ignore::UserWarning:PIL")  # pytest undoes the reader's own filter
@pytest.mark.parametrize("form", [*EVERY_FORM, "jpeg"])
def test_a_truncated_file_is_never_a_wrong_page(form, upload, capfd):
    data = saved(COLOUR, "JPEG") if form == "jpeg" else EVERY_FORM[form](COLOUR if form in FORMS else BILEVEL)
    whole = read_page(upload(data)).pixels
    for length in [*range(0, len(data), len(data) // 12), *range(len(data) - 30, len(data), 7)]:
        try:
            pixels = read_page(upload(data[:length])).pixels
        except ImageError:
            continue
        np.testing.assert_array_equal(pixels, whole, f"cut at {length} of {len(data)}")
    assert capfd.readouterr().err == ""


@pytest.mark.parametrize("format", ["JPEG", "PNG"])
def test_large_pages_decode_alike(format, upload, monkeypatch):
    data = saved(COLOUR, format, exif=turned(6), dpi=(400, 400))
    expected = read_page(upload(data))
    monkeypatch.setattr(pillow, "_LARGE_PIXELS", 1)
    page = read_page(upload(data))
    np.testing.assert_array_equal(page.pixels, expected.pixels)
    assert page.dpi == 400
    with pytest.raises(ImageError, match="truncated"):
        read_page(upload(data[:-300]))


@pytest.mark.parametrize("compression", ["raw", "tiff_lzw"])
def test_a_tiff_cut_anywhere_never_passes_for_a_shorter_one(compression, upload):
    data = saved(
        GREY, "TIFF", save_all=True, append_images=[Image.fromarray(GREY)] * 2, compression=compression
    )
    assert page_count(upload(data)) == 3
    for length in range(len(data) // 2, len(data) - 40, 53):
        path = upload(data[:length])
        np.testing.assert_array_equal(read_page(path).pixels, GREY)
        with pytest.raises(ImageError, match="truncated"):
            read_page(path, page_count(path) - 1)


def test_a_thumbnail_is_no_page(tmp_path):
    with tifffile.TiffWriter(tmp_path / "a.tif") as writer:
        writer.write(GREY)
        writer.write(GREY[::4, ::4], subfiletype=1)
        writer.write(BILEVEL > 0, photometric="minisblack")
    assert page_count(tmp_path / "a.tif") == 2
    np.testing.assert_array_equal(read_page(tmp_path / "a.tif", 1).pixels, BILEVEL)
    with pytest.raises(ImageError, match="no page 3"):
        read_page(tmp_path / "a.tif", 2)


@pytest.mark.parametrize("orientation", range(1, 9))
def test_orientations_agree_with_pillow(orientation, upload):
    path = upload(saved(COLOUR, "TIFF", exif=turned(orientation), compression="tiff_lzw"))
    with Image.open(path) as image:
        np.testing.assert_array_equal(read_page(path).pixels, np.asarray(image))


@pytest.mark.parametrize(
    ("data", "dpi", "shape"),
    [
        (saved(GREY, "PNG", dpi=(300, 300)), 300, (61, 43)),
        (saved(GREY, "PNG"), None, (61, 43)),
        (saved(GREY, "JPEG", exif=turned(1)), None, (61, 43)),
        (saved(GREY, "TIFF", dpi=(1, 1)), None, (61, 43)),
        (saved(GREY, "TIFF", dpi=(72, 72)), 72, (61, 43)),
        (saved(np.zeros((3000, 9), np.uint8), "JPEG", dpi=(72, 72)), None, (3000, 9)),
        (tiff(GREY, resolution=(118.11, 118.11), resolutionunit="centimeter"), 300, (61, 43)),
        (saved(GREY, "TIFF", dpi=(200, 100)), 200, (122, 43)),
        (saved(GREY, "TIFF", dpi=(200, 100), exif=turned(6)), 200, (43, 122)),
        (saved(GREY > 99, "TIFF", dpi=(200, 100), exif=turned(6)), 200, (43, 122)),
        (pdf(saved(GREY, "PNG"), dpi=(200, 100)), 200, (122, 43)),
        (pdf(saved(GREY, "PNG"), dpi=(200, 100), rotation=img2pdf.Rotation["90"]), 200, (43, 122)),
    ],
    ids=lambda value: "" if isinstance(value, bytes) else None,
)
def test_resolution(data, dpi, shape, upload):
    page = read_page(upload(data))
    assert (page.dpi, page.pixels.shape) == (dpi, shape)


def test_a_pdf_without_a_scan_is_rendered_at_300_dpi_and_a_locked_one_says_so(tmp_path):
    document = pikepdf.new()
    document.add_blank_page(page_size=(72, 144))
    document.save(tmp_path / "open.pdf")
    document.save(tmp_path / "locked.pdf", encryption=pikepdf.Encryption(user="a", owner="b"))
    assert read_page(tmp_path / "open.pdf").pixels.shape == (600, 300)
    with pytest.raises(ImageError, match="password"):
        read_page(tmp_path / "locked.pdf")


def test_pdf_pages_can_be_read_from_several_threads(upload):
    path = upload(pdf(saved(GREY, "PNG"), saved(COLOUR, "PNG")))
    with ThreadPoolExecutor(4) as pool:
        pages = list(pool.map(lambda index: read_page(path, index % 2), range(40)))
    assert all(np.array_equal(page.pixels, [GREY, COLOUR][index % 2]) for index, page in enumerate(pages))


def test_the_pixel_limit_is_checked_before_decoding(upload):
    assert MAX_PIXELS > 13_245 * 18_725
    png = bytearray(saved(GREY, "PNG"))
    png[16:24] = struct.pack(">II", 20_000, 20_000)
    png[29:33] = struct.pack(">I", zlib.crc32(png[12:29]))
    for data in (png, b"P5 20000 20000 255\n0"):
        with pytest.raises(ImageError, match="20000 × 20000 pixels, over the limit"):
            read_page(upload(data))


def test_what_is_no_image_says_why(upload, tmp_path):
    os.mkfifo(tmp_path / "pipe")
    for read in (read_page, page_count, suffix_of):
        for data, reason in [(b"", "empty"), (b"BMW invoices, 2019 to 2021", "not a TIFF")]:
            with pytest.raises(ImageError, match=reason):
                read(upload(data))
        for name, reason in [("gone", "No such file"), ("", "not a file"), ("pipe", "not a file")]:
            with pytest.raises(ImageError, match=reason):
                read(tmp_path / name)


def test_the_suffix_comes_from_the_content(upload):
    formats = {
        "JPEG": ".jpg",
        "TIFF": ".tif",
        "PNG": ".png",
        "PPM": ".pgm",
        "JPEG2000": ".jp2",
        "PDF": ".pdf",
    }
    assert {format: suffix_of(upload(saved(GREY, format))) for format in formats} == formats


@pytest.mark.parametrize("compress", [False, True])
@pytest.mark.parametrize(
    ("pixels", "mode", "depth"),
    [
        (BILEVEL > 0, "lineart", 1),
        (GREY, "gray", 8),
        (wide(GREY) ^ 5, "gray", 16),
        (np.tile(COLOUR, (20, 9, 1))[1:, 2:], "color", 8),
        (wide(COLOUR) ^ 5, "color", 16),
    ],
)
def test_a_frame_is_written_exactly(pixels, mode, depth, compress, tmp_path):
    frame, path = Frame(pixels, ScanSettings(400, mode, depth)), tmp_path / "capture"
    with os.fdopen(os.open(path, os.O_WRONLY | os.O_CREAT), "wb") as file:
        write_tiff(file, frame, compress)
        assert not file.closed
    np.testing.assert_array_equal(tifffile.imread(path), pixels, strict=True)
    for page in (read_page(path), image_of(frame)):
        assert (page.dpi, page.mode, page.depth) == (400, mode, depth)
        np.testing.assert_array_equal(page.pixels, pixels * 255 if depth == 1 else pixels >> (depth - 8))
    with Image.open(path) as image:
        assert image.info["dpi"] == (400, 400)
        np.testing.assert_array_equal(image, pixels >> 8 if (mode, depth) == ("color", 16) else pixels)


@pytest.mark.parametrize("compress", [False, True])
def test_a_full_disk_keeps_its_error_number(compress):
    class Small(io.BytesIO):
        def write(self, data):
            if self.tell() + len(data) > 2000:
                raise OSError(errno.ENOSPC, "No space left on device")
            return super().write(data)

    with pytest.raises(OSError) as raised:
        write_tiff(Small(), Frame(COLOUR, ScanSettings(300, "color", 8)), compress)
    assert raised.value.errno == errno.ENOSPC


def test_folders_as_they_are(tmp_path):
    wanted = ["Boîte 2/p1.JPG", "boîte 10/a/p1.pdf", "p2.TIFF", "p2-1.png", "p2.5.png", "P10.png"]
    junk = [
        "Thumbs.db",
        ".DS_Store",
        "._p2.TIFF",
        ".cache/a.png",
        "__MACOSX/a.png",
        "index.csv",
        "a.tif.part",
    ]
    for name in wanted + junk:
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).touch()
    (tmp_path / "Boîte 2" / "loop").symlink_to(tmp_path)
    assert find_images(tmp_path) == [tmp_path / name for name in wanted]


def test_importing_loads_no_decoder():
    code = (
        "import sys, scanner_drivers.files; print({'cv2', 'PIL', 'tifffile', 'pypdfium2'} & {*sys.modules})"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"


def test_awkward_real_files(corpus, capfd):
    with (corpus / "formats" / "index.csv").open() as index:
        rows = list(csv.DictReader(index))
    for row in rows:
        path, expected = corpus / "formats" / row["file"], row["expected upright width x height"]
        assert page_count(path) == int(row["pages"]), path.name
        squared = re.findall(r"(\d+)x(\d+) with square pixels", row["what is special"])
        for index, (width, height) in enumerate(squared or re.findall(r"([\d.]+)x([\d.]+)", expected)):
            page = read_page(path, index)
            scale, slack = (page.dpi / 72, 0.001) if "pt" in expected else (1, 0)
            size = (float(height) * scale, float(width) * scale)
            assert page.pixels.shape[:2] == pytest.approx(size, rel=slack), path.name
    assert capfd.readouterr().err == ""
