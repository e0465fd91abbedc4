import cv2
import numpy as np
import pytest

from scanner_agent.checks import separator
from scanner_agent.checks.context import InspectionContext
from scanner_agent.domain.findings import Findings
from scanner_agent.domain.types import Barcode
from scanner_drivers.separator import separator_sheet
from scanner_drivers.simulator.drawing import KINDS, MAIL_KINDS
from tests.checks.coded import DPI, sheet, with_code, with_lines, with_patch
from tests.checks.inspected import drawn
from tools.benchmarks.captures import blurred, noisy, on_bed, page_of, skewed

MIDDLE = {"at": (60, 110), "module": 6, "height": 25}


def checked(pixels, dpi=DPI, **known):
    found = Findings()
    separator.check(page_of(np.ascontiguousarray(pixels), dpi), found, InspectionContext(**known))
    return found


def outcome(pixels, dpi=DPI, **known):
    found = checked(pixels, dpi, **known)
    return found.separator, found.starts


@pytest.mark.parametrize("quarters", range(4))
def test_our_separator_is_found_in_any_turn_on_a_bed(quarters):
    ours = noisy(blurred(skewed(on_bed(separator_sheet(100), 20), 3, 20), 0.6), 3)
    assert outcome(np.rot90(ours, quarters), None) == ("yes", "document")


@pytest.mark.parametrize("symbology", ["Code39", "Code128", "QRCode", "DataMatrix"])
def test_a_separator_with_instructions_needs_no_operator_in_any_symbology(symbology):
    module = 6 if symbology.startswith("Code") else 16
    page = with_lines(with_code(sheet(), "PATCHT", symbology, **MIDDLE | {"module": module}), 5)
    cv2.rectangle(page, (100, 100), (1554, 2239), 30, 4)
    assert outcome(np.rot90(skewed(page, 2, 244))) == ("yes", "document")


def written(page, words, at, size=1.3, font=cv2.FONT_HERSHEY_DUPLEX, tone=30):
    return cv2.putText(page, words, at, font, size, tone, 2, cv2.LINE_AA)


@pytest.mark.parametrize(
    ("words", "answer"),
    [
        ("Next document", "yes"),
        ("PATCH T", "yes"),
        ("Trennblatt", "yes"),
        ("Separator sheet - do not remove", "yes"),
        ("Do NOT pay", "ask"),
        ("Do NOT pay the enclosed invoice", "ask"),
        ("Scan this document for Miller", "ask"),
        ("Document 4711", "ask"),
    ],
)
def test_a_caption_is_told_from_a_typed_note_in_its_place(words, answer):
    page = written(with_code(sheet(), "PATCHT", **MIDDLE), words, (520, 1250))
    assert outcome(page[::-1, ::-1]) == (answer, "document")


NOTES = {
    "ink": lambda page: written(page, "call me", (200, 1900), 2, cv2.FONT_HERSHEY_SCRIPT_SIMPLEX),
    "pencil": lambda page: written(page, "paid", (1100, 300), 2, cv2.FONT_HERSHEY_SCRIPT_SIMPLEX, 200),
    "under the title": lambda page: written(page, "urgent", (600, 690), 1.2),
    "a flourish": lambda page: cv2.polylines(
        page, [np.array([(200, 1750), (700, 2200), (600, 1750)])], 0, 30, 3
    ),
    "another code": lambda page: with_code(page, "CASE0042", "Code128", (20, 250)),
}


@pytest.mark.parametrize("note", NOTES)
def test_a_note_on_our_separator_is_asked_about(note):
    assert outcome(NOTES[note](separator_sheet(DPI))) == ("ask", "document")


def test_our_worn_separator_needs_neither_the_operator_nor_ocr(monkeypatch, tmp_path):
    monkeypatch.setenv("TESSDATA_PREFIX", str(tmp_path))
    page = separator_sheet(DPI)
    for y in (850, 1480):
        cv2.circle(page, (95, y), 24, 20, cv2.FILLED)
    cv2.line(page, (0, 780), (1654, 785), 215, 2)
    cv2.circle(page, (1500, 120), 5, 40, cv2.FILLED)
    assert outcome(noisy(page, 3)) == ("yes", "document")
    assert outcome(written(with_code(sheet(), "PATCHT", **MIDDLE), "PATCH T", (520, 1250)))[0] == "ask"


@pytest.mark.parametrize("module", [12, 17, 30])
def test_a_large_qr_code_in_grainy_toner_is_read(module):
    page = with_code(sheet(), "PATCHT", "QRCode", (45, 90), module)
    grain = blurred(np.random.default_rng(0).standard_normal(page.shape, np.float32), 0.8)
    page = np.where(page < 128, (45 + 70 * grain).clip(0, 255), page).astype(np.uint8)
    assert outcome(page) == ("yes", "document")


@pytest.mark.parametrize(
    ("kind", "lines", "place", "answer"),
    [
        (None, 0, {}, "yes"),
        (None, 2, {}, "ask"),
        (None, 6, {}, "no"),
        ("letter", 0, {}, "no"),
        ("invoice", 0, {"at": (75, 275)}, "no"),
        (None, 11, MIDDLE, "ask"),
        ("memo", 12, MIDDLE | {"at": (60, 150)}, "no"),
    ],
)
def test_a_sheet_with_content_starts_a_document_and_is_never_left_out(kind, lines, place, answer):
    assert outcome(with_code(with_lines(sheet(kind), lines), "PATCHT", **place)) == (answer, "document")


@pytest.mark.parametrize("kind", MAIL_KINDS)
def test_a_large_code_does_not_make_a_separator_of_mail(kind):
    assert checked(with_code(sheet(kind), "PATCHT", **MIDDLE | {"at": (60, 215)})).separator != "yes"


def test_faded_print_is_content():
    faded = (244 - (244 - blurred(with_lines(sheet(), 8), 1).astype(float)) * 0.2).astype(np.uint8)
    assert outcome(with_code(faded, "PATCHT")) == ("no", "document")


@pytest.mark.parametrize(("contrast", "answer"), [(0.08, "no"), (0.15, "no"), (0.28, "ask")])
def test_a_code_that_shows_through_starts_nothing(contrast, answer):
    page = with_code(sheet(), "PATCHT", contrast=contrast, **MIDDLE)
    assert outcome(page[:, ::-1]) == (answer, None)
    assert checked(page[:, ::-1]).separator_behind
    assert not checked(with_lines(page[:, ::-1].copy(), 1)).separator_behind
    assert outcome(np.minimum(page[::-1, ::-1], with_lines(sheet("letter"), 12))) == ("no", None)


@pytest.mark.parametrize(("quarters", "edges"), [(0, [0]), (1, range(4)), (2, [0]), (3, [0])])
def test_patch_codes_are_read_in_any_turn(quarters, edges):
    expected = {"T": ("yes", "document"), "2": ("no", "document"), "3": ("yes", "batch")}
    for name, (answer, starts) in expected.items():
        found = checked(np.rot90(skewed(with_patch(sheet(), name, edges), quarters - 1.5, 244), quarters))
        assert (found.separator, found.starts, found.barcodes) == (answer, starts, [Barcode("patch", name)])


def test_other_patches_and_bars_are_not():
    assert checked(with_patch(sheet(), "4")) == Findings()
    chart = sheet()
    for left in range(300, 460, 40):
        chart[200:900, left : left + 24] = 25
    assert checked(chart) == Findings()


def test_every_barcode_is_recorded_and_only_a_label_starts_a_document():
    page = with_code(sheet("letter"), "4006381333931", "EAN13", (20, 240), 3)
    with_code(page, "JD014600003828", "Code128", (120, 200))
    with_code(page, "ASN00042", "QRCode", (180, 10), 4)
    page = blurred(skewed(page, -3, 244), 0.5)
    found = checked(page)
    assert [(one.format, one.text) for one in found.barcodes] == [
        ("QRCode", "ASN00042"),
        ("Code128", "JD014600003828"),
        ("EAN13", "4006381333931"),
    ]
    assert (found.separator, found.starts, found.label) == ("no", None, None)
    found = checked(page, label_pattern=r"ASN\d+")
    assert (found.separator, found.starts, found.label) == ("no", "document", "ASN00042")
    assert checked(page, label_pattern=r"ASN\d").starts is None


@pytest.mark.parametrize("shape", [(20, 70_000), (70_000, 20), (300, 30_000)])
def test_a_strip_of_any_length_can_be_checked(shape):
    stripes = np.tile(np.repeat(np.uint8([20, 240]), 5), (shape[0], shape[1] // 10))
    assert checked(stripes, 300) == Findings()


@pytest.mark.parametrize("module", [4, 8])
def test_a_qr_label_is_read_wherever_it_lies(module):
    rng, head = np.random.default_rng(module), sheet("memo")[:700]
    for number in range(12):
        text = f"ASN{number:05}"
        page = with_code(head.copy(), text, "QRCode", rng.uniform((160, 5), (175, 30)), module)
        assert checked(page).barcodes == [Barcode("QRCode", text)]


@pytest.mark.parametrize("kind", ["QRCode", "DataMatrix"])
def test_a_tiny_label_starts_a_document_among_many_other_codes(kind):
    page = with_code(sheet("memo"), "ASN00042", kind, (180, 10), 3)
    for number in range(12):
        place = 10 + 30 * (number % 6), 220 + 30 * (number // 6)
        page = with_code(page, f"parcel {number}", "QRCode", place, 7)
    found = checked(page, label_pattern=r"ASN\d+")
    assert (found.starts, found.label, len(found.barcodes)) == ("document", "ASN00042", 13)


def test_the_separator_text_can_be_chosen():
    page = with_code(sheet(), "NEXT", "Code128", **MIDDLE)
    assert outcome(page) == ("no", None)
    assert outcome(page, separators=("NEXT",)) == ("yes", "document")
    assert outcome(separator_sheet(100), 100, separators=("NEXT",)) == ("no", None)


def test_ordinary_pages_and_the_bare_word_hold_no_code():
    letter = sheet("letter")
    cv2.putText(letter, "PATCHT", (300, 1900), cv2.FONT_HERSHEY_SIMPLEX, 3, 0, 6)
    assert checked(letter) == Findings()
    assert all(checked(drawn(kind), 150) == Findings() for kind in KINDS + MAIL_KINDS)
