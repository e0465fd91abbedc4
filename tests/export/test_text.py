"""From a picture to the text that a PDF reader extracts."""

import zlib
from xml.etree import ElementTree

import numpy as np
import pypdfium2 as pdfium
import pytest
from PIL import Image

from scanner_agent.export.options import Target
from scanner_agent.export.pdf import assembly, scans, text_layer
from scanner_agent.features.page import PageFeatures
from scanner_agent.imaging.ocr import engine
from scanner_agent.imaging.ocr.engine import OcrOptions, problem
from scanner_drivers.files import PageImage
from scanner_drivers.simulator.drawing import draw_page
from tests.export import hard_print
from tests.export.checkers import needs_ocr
from tests.export.hard_print import LETTERS, letter
from tests.export.support import UNTAUGHT, export, import_file, new_batch, prune, states
from tests.export.typeset import two_columns, words_of
from tests.harness import run, until

pytestmark = needs_ocr


def read(page, dpi=200, languages=("eng",)):
    if why := problem(options := OcrOptions(languages)):
        pytest.skip(why)
    return PageFeatures(lambda: PageImage(np.asarray(page), dpi), ocr=options).reading


def extracted(folder, page, **how):
    """The words that pdfium finds in a PDF of the page."""
    reading, scan, path = read(page, **how), folder / "scan.pdf", f"{folder}/text.pdf"
    points = scans.write(scan, PageImage(np.asarray(page), 200), Target("/"))
    layer = zlib.compress(text_layer.drawing(reading.paragraphs, reading.height, points))
    assembly.join([assembly.PdfPage(str(scan), layer=layer)], [], assembly.PdfMetadata("a", "b", 0, 0), path)
    return pdfium.PdfDocument(path)[0].get_textpage().get_text_range().split()


@pytest.mark.parametrize("language", ["heb", "ara"])
def test_words_that_run_from_right_to_left_are_found_as_they_are_typed(tmp_path, language):
    wanted = set(" ".join(LETTERS[language]).split())
    assert len(wanted & set(extracted(tmp_path, letter(language), languages=(language,)))) > 0.8 * len(wanted)


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("kind", ["white_on_dark", "shaded_rows", "in_shadow", "till_receipt"])
def test_print_that_tesseract_alone_misreads(tmp_path, kind, seed):
    faces = (
        ("DejaVuSansMono", "LiberationMono-Regular")
        if kind == "till_receipt"
        else ("DejaVuSans", "LiberationSerif-Regular")
    )
    page, words = getattr(hard_print, kind)(seed + 10, 200, faces[seed // 2])
    assert len(set(words) - set(extracted(tmp_path, page))) <= 1


def test_the_thin_typewriting_of_the_walk_throughs_invoice():
    text = read(draw_page("invoice", 6), 300).text
    assert all(words in text for words in ("17 April 2017", "3895.28", "779.06"))


@pytest.mark.parametrize("angle", [-14, 10])
def test_a_very_crooked_page_is_straightened(angle):
    page, words = two_columns(1, 150)
    reading = read(page.rotate(angle, Image.Resampling.BICUBIC, expand=True, fillcolor=250), 150)
    assert reading.skew == pytest.approx(angle, abs=0.3)
    assert reading.text.split()[:20] == [word.text for word in words[:20]]


@pytest.mark.parametrize("language", ["deu", "heb"])
def test_a_page_names_the_language_that_it_needs(language):
    assert read(letter(language, 3)).missing_language == language
    assert read(letter(language, 3), languages=(language,)).missing_language is None


@pytest.mark.parametrize("language", hard_print.ASIAN)
def test_pdf_and_alto_have_spaces_only_where_an_asian_page_has_them(serve, tmp_path, language):
    if why := problem(OcrOptions((language,))):
        pytest.skip(why)
    try:
        hard_print.asian_letter(language).save(tmp_path / "letter.png", dpi=(200, 200))
    except OSError:
        pytest.skip("needs fonts-noto-cjk")
    (inbox := tmp_path / "inbox").mkdir()
    daemon = serve(f"folder:{inbox}", preset="mailroom", config=UNTAUGHT)
    daemon.inbox, out = inbox, tmp_path / "out"
    batch = new_batch(daemon, pinned_class="letter", languages=(language,))
    import_file(daemon, tmp_path / "letter.png")
    [item] = export(daemon.client, out, batch, text=True, include_waiting=True)
    export(daemon.client, out / "tiff", batch, format="tiff", alto=True, include_waiting=True)

    wanted = hard_print.ASIAN[language] * 3
    assert pdfium.PdfDocument(out / item.file)[0].get_textpage().get_text_range().splitlines() == wanted
    lines = ElementTree.parse(next(out.glob("tiff/*/alto/*.xml"))).iterfind(".//{*}TextLine")
    assert ["".join(one.get("CONTENT", " ") for one in line) for line in lines] == wanted


def test_mail_is_read_when_idle_and_again_in_its_batchs_new_language(serve, tmp_path):
    (inbox := tmp_path / "inbox").mkdir()
    daemon = serve(f"folder:{inbox}", preset="mailroom", config=UNTAUGHT + "ocr.seconds = 60")
    daemon.inbox, client, out = inbox, daemon.client, tmp_path / "out"
    batch = new_batch(daemon, pinned_class="letter")
    letter("deu").save(tmp_path / "brief.png", dpi=(200, 200))
    [page] = import_file(daemon, tmp_path / "brief.png")
    assert "tesseract-ocr-deu" in " ".join(client.wait_idle().warnings)
    assert "Bestellung" in client.text(page.id) and "Gebühren" not in client.text(page.id)

    def send(**options):
        return export(client, out, batch, text=True, include_waiting=True, **options)

    [item] = send()
    assert "tesseract-ocr-deu" in item.why
    assert daemon.cli("batches", "open", batch, "--languages", "deu,eng")[0]["languages"] == ["deu", "eng"]
    assert not any("OCR" in warning for warning in client.wait_idle().warnings)
    assert "Gebühren" in client.text(page.id)
    assert states(send() + send(again=True) + send()) == ["changed", "delivered", "earlier"]
    assert "Gebühren" in [word.text for word in words_of(out / item.file)]

    client.edit_pages([page.id], rotation=180)
    client.wait_idle()
    assert "Gebühren" not in client.text(page.id)
    client.edit_pages([page.id], rotation=0, checked=True)
    client.finish_batch()
    assert prune(daemon, batch)[0] == 1 and client.text(page.id) is None


def test_a_page_that_fails_is_not_passed_off_as_read_and_is_tried_again(serve, tmp_path):
    (inbox := tmp_path / "inbox").mkdir()
    daemon = serve(
        f"folder:{inbox}",
        preset="mailroom",
        config=UNTAUGHT + "ocr.seconds = 60",
        env={"TESSDATA_PREFIX": str(tmp_path)},
    )
    daemon.inbox, data = inbox, tmp_path / "eng.traineddata"
    data.write_bytes(b"cut short")
    batch = new_batch(daemon, pinned_class="letter")
    two_columns(3, 150, 2)[0].save(tmp_path / "note.png", dpi=(150, 150))
    [page] = import_file(daemon, tmp_path / "note.png")

    def send():
        return export(daemon.client, tmp_path / "out", batch, text=True, include_waiting=True, again=True)

    [item] = send()
    assert "lacks a text layer" in item.why and daemon.client.text(page.id) is None
    assert "reinstall" in run("page", "text", page.id, "--state", daemon.state, status=1).stderr
    until(lambda: "OCR failed" in " ".join(daemon.client.status().warnings))
    data.write_bytes((engine._tessdata() / data.name).read_bytes())
    until(lambda: daemon.client.text(page.id))
    assert states(send()) == ["delivered"] and words_of(tmp_path / "out" / item.file)


def test_page_text_reads_a_page_that_nothing_else_has_needed(serve, tmp_path):
    (paper := tmp_path / "paper").mkdir()
    letter("deu").save(paper / "brief.png", dpi=(200, 200))
    daemon = serve(f"sim:{paper}")
    [page] = daemon.scan("feeder")
    assert daemon.client.text(page.id) is None
    assert "Bestellung" in daemon.cli("page", "text", page.id)[0]["text"]
