"""PDFs that an archive takes as they are."""

import stat
import subprocess
import sys
import zlib

import numpy as np
import pikepdf
import pypdfium2 as pdfium
import pytest
from PIL import Image, ImageCms

from scanner_agent.domain.reading import TextLine, Word
from scanner_agent.export.options import Target
from scanner_agent.export.pdf import assembly, scans, text_layer
from scanner_drivers.files import PageImage
from tests.export.checkers import check, needs_ocr
from tests.export.support import export, import_file, new_batch, states
from tests.export.typeset import places, two_columns, words_of
from tests.harness import COMMAND

ABOUT = assembly.PdfMetadata("title", "class", 0, 0)


@pytest.fixture(scope="module")
def mail(mailroom, tmp_path_factory):
    """Delivered PDFs by what they came from, and the words of the first."""
    folder, batch = tmp_path_factory.mktemp("mail"), new_batch(mailroom, pinned_class="Büro <1>")
    page, words = two_columns(1)
    page.rotate(2, Image.BICUBIC, fillcolor=250).rotate(90, expand=True).save(
        folder / "askew.png", dpi=(200, 200)
    )
    small = two_columns(2, 100, 3)[0]
    photo = small.convert("RGB")
    photo.paste((200, 40, 40), (50, 400, 300, 600))
    profile = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    photo.save(folder / "colour.jpg", dpi=(100, 100), icc_profile=profile)
    small.save(folder / "scan.pdf", resolution=100)
    names = "askew.png", "colour.jpg", "scan.pdf"
    pages = [import_file(mailroom, folder / name)[0] for name in names]
    mailroom.client.edit_pages([pages[0].id], rotation=90)
    items = export(mailroom.client, folder / "out", batch, text=True, bilevel=True, include_waiting=True)
    return {name: folder / "out" / item.file for name, item in zip(names, items, strict=True)}, words


def test_they_are_pdfa(mail, tmp_path):
    roll = PageImage(np.full((11_000, 40), 200, np.uint8), 50, "gray")
    scans.write(tmp_path / "page.pdf", roll, Target("/"))
    assembly.join([assembly.PdfPage(f"{tmp_path}/page.pdf")], [], ABOUT, f"{tmp_path}/roll.pdf")
    report = check(
        "verapdf", "--flavour", "2b", "--format", "text", "-v", *mail[0].values(), tmp_path / "roll.pdf"
    )
    assert report.count("PASS") == 4


def test_they_say_what_they_are_and_keep_only_the_colour_that_they_need(mail):
    with pikepdf.open(mail[0]["askew.png"]) as plain, pikepdf.open(mail[0]["colour.jpg"]) as colour:
        about = plain.open_metadata()
        assert about["dc:title"].startswith("Büro <1>, 2") and about["pdf:Keywords"] == "Büro <1>"
        assert about["pdf:Producer"].startswith("scanner-agent") and about["xmp:CreateDate"]
        assert plain.pages[0].Resources.XObject.Scan.BitsPerComponent == 1
        assert colour.pages[0].Resources.XObject.Scan.ColorSpace[0] == "/ICCBased"


@needs_ocr
@pytest.mark.parametrize("program", [None, "gs", "ocrmypdf"])
def test_words_lie_over_their_pictures_in_reading_order(mail, tmp_path, program):
    path, words = mail[0]["askew.png"], mail[1]
    if program:
        check("gs", "--version")  # OCRmyPDF needs it too
        arguments = {
            "gs": ["-sDEVICE=pdfwrite", "-dPDFA=2", "-o", tmp_path / "again.pdf", path],
            "ocrmypdf": ["--skip-text", "--output-type", "pdfa", path, tmp_path / "again.pdf"],
        }
        check(program, *arguments[program])
        path = tmp_path / "again.pdf"
    found = places(words, words_of(path))
    assert len(found) >= 0.95 * len(words) and found == sorted(found)


@pytest.mark.parametrize(
    ("words", "lefts", "wanted"),
    [
        (["Größe", "(1)", "\\", "Ελλάδα", "€5"], [0, 1, 2, 3, 4], "Größe (1) \\ Ελλάδα €5"),
        (["請求書", "PDF"], [0, 1], "請求書 PDF"),
        (["שלום", "עולם"], [1, 0], "שלום עולם"),
    ],
)
def test_any_script_is_copied_as_it_was_written(tmp_path, words, lefts, wanted):
    boxes = [(10 + 100 * left, 20, 95 + 100 * left, 40) for left in lefts]
    line = TextLine(20, [Word(one, box, 36, 1) for one, box in zip(words, boxes, strict=True)])
    points = scans.write(
        tmp_path / "page.pdf", PageImage(np.full((60, 600), 255, np.uint8), 100), Target("/")
    )
    leaf = assembly.PdfPage(
        f"{tmp_path}/page.pdf", layer=zlib.compress(text_layer.drawing([[line]], 60, points))
    )
    assembly.join([leaf], [], ABOUT, f"{tmp_path}/text.pdf")
    assert pdfium.PdfDocument(tmp_path / "text.pdf")[0].get_textpage().get_text_range() == wanted


@needs_ocr
def test_a_pdf_that_went_without_text_gets_it_with_again_and_is_otherwise_made_the_same(mailroom, tmp_path):
    batch, out = new_batch(mailroom, pinned_class="memo"), tmp_path / "out"
    two_columns(3, 150, 2)[0].save(tmp_path / "note.png", dpi=(150, 150))
    import_file(mailroom, tmp_path / "note.png")

    def send(folder=out, **options):
        return export(mailroom.client, folder, batch, include_waiting=True, **options)

    [item] = send()
    assert send(tmp_path / "other")[0].sha256 == item.sha256
    assert states(send(text=True) + send(again=True)) == ["earlier"] * 2
    assert states(send(text=True, again=True) + send(text=True, again=True)) == ["delivered", "earlier"]
    assert words_of(out / item.file)


_JOIN = """
import sys
from scanner_agent.export.pdf import assembly
def peak(): return int(open("/proc/self/status").read().split("VmHWM:")[1].split()[0]) * 1024
before = peak()
pages = [assembly.PdfPage(one) for one in sys.argv[2:]]
assembly.join(pages, [], assembly.PdfMetadata("a", "b", 0, 0), sys.argv[1])
print(peak() - before)
"""


def test_a_long_pdf_is_never_held_whole(tmp_path):
    noise = np.random.default_rng(0).integers(0, 256, (1500, 1000), np.uint8)
    scans.write(tmp_path / "0.pdf", PageImage(noise, 100, "gray"), Target("/"))
    for number in range(1, 120):
        (tmp_path / f"{number}.pdf").hardlink_to(tmp_path / "0.pdf")
    pages, long = sorted(tmp_path.iterdir()), tmp_path / "long.pdf"
    grown = int(subprocess.check_output([sys.executable, "-c", _JOIN, long, *pages]))
    assert len(pdfium.PdfDocument(long)) == 120 and grown < long.stat().st_size / 4
    long.unlink()


def test_a_consumer_in_the_destinations_group_may_read_and_delete(mailroom, tmp_path):
    batch, out = new_batch(mailroom, pinned_class="memo"), tmp_path / "out"
    two_columns(7, 100, 3)[0].save(tmp_path / "note.png")
    import_file(mailroom, tmp_path / "note.png")
    out.mkdir()
    out.chmod(0o2770)
    options = ["--batch", batch, "--include-waiting", "--template", "{class}/{date}/{document}"]
    subprocess.run([*COMMAND, "export", out, *options, "--state", mailroom.state], umask=0o077, check=True)
    assert [stat.S_IMODE(path.stat().st_mode) for path in sorted(out.rglob("*"))] == [0o2770, 0o2770, 0o640]
