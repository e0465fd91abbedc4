"""Behaviour that was read in the source of back ends, played by the scripted one under their names."""

import threading

import numpy as np
import pytest

from scanner_drivers.sane.listing import Listing, each_once
from scanner_drivers.sane.padding import without_padding
from scanner_drivers.scanner import Area, Frame, Panel, ScanSettings
from tests.backend.running import attach, numbers, refusal, scan, scanner, start, until_fault
from tests.backend.tables import OFFICE, PLAIN, Option, window
from tests.harness import until

FED = PLAIN.facts["feeder"]
LEGAL_FEEDER = PLAIN.plus(*window(215.9, 355.6))
DRAFT = ScanSettings(75, "gray", 8)


def sheet(length, level=230):
    return np.full((round(length / 25.4 * 300), 2480), level, np.uint8)


def length_of(frame):
    return round(len(frame.pixels) / frame.settings.dpi * 25.4)


def test_pixma_reports_the_end_of_a_stack_at_the_first_read(tmp_path, monkeypatch):
    attach(tmp_path, monkeypatch, PLAIN.plus(*window(10, 10), **{"late-empty": FED}))
    assert len(scan(scanner(), "duplex")) == 4
    assert scan(scanner(), "duplex") == []


def test_fujitsu_sensors_as_they_were_when_the_stack_began_are_not_believed(tmp_path, monkeypatch):
    attach(tmp_path, monkeypatch, OFFICE, faults={2: "double-feed"})
    driver = scanner(paper_width=10, paper_height=10)
    assert until_fault(start(driver, "feeder"))[1].kind == "double-feed"
    assert len(scan(driver, "feeder")) == 2


def test_fujitsu_finds_the_length_so_legal_needs_no_setting(tmp_path, monkeypatch):
    table = OFFICE.plus(Option("ald", "bool", False), **{"finds-length": {"ald": [True]}})
    attach(tmp_path, monkeypatch, table).load([sheet(297, 255), sheet(356, 255), sheet(279, 255)])
    frames = scan(scanner(), "feeder", DRAFT)
    assert [(length_of(frame), frame.warnings) for frame in frames] == [(297, ()), (356, ()), (279, ())]


@pytest.mark.parametrize("level", [230, 255])
@pytest.mark.parametrize(
    "table", [OFFICE, OFFICE.without("tl-x", "tl-y", "br-x", "br-y")], ids=["window", "epjitsu"]
)
def test_a_feeder_that_finds_no_length_gives_each_sheet_whole(tmp_path, monkeypatch, table, level):
    lengths = [297, 356, 600, 950]
    sheets = [sheet(length, level) for length in lengths]
    for one in sheets:
        one[-360:-300, 300:900] = 0  # a signature, 25 mm above the end
    sheets[-1][::100, 300:900] = 0
    attach(tmp_path, monkeypatch, table).load(sheets)
    frames = scan(scanner(), "feeder", DRAFT)
    assert [length_of(frame) for frame in frames] == pytest.approx([297, 356, 600, 900], abs=1)
    assert [(frame.too_long, len(frame.warnings)) for frame in frames] == [(False, 0)] * 3 + [(True, 1)]
    assert [(frame.pixels == 0).sum() for frame in frames[:3]] == [15 * 150] * 3


def test_a_feeder_that_is_too_short_for_legal_notes_that(tmp_path, monkeypatch):
    attach(tmp_path, monkeypatch, PLAIN.plus(*window(215.9, 297))).load([sheet(356)])
    (frame,) = scan(scanner(), "feeder", DRAFT)
    assert (length_of(frame), frame.too_long, "ends at 297 mm" in frame.notes[-1]) == (297, False, True)


def test_a_wide_feeder_takes_a3_and_gives_a4_at_the_width_of_letter(tmp_path, monkeypatch):
    table = OFFICE.plus(*window(304, 300)).changed("page-width", values=(0, 304, 0))
    centred = [
        np.pad(sheet(297), ((0, 0), (555, 555)), constant_values=255),
        np.full((4960, 3508), 230, "u1"),
    ]
    attach(tmp_path, monkeypatch, table).load(centred)
    a4, a3 = scan(scanner(), "feeder", DRAFT)
    assert a4.pixels.shape == pytest.approx((877, 629), abs=2)
    assert (a4.pixels == 230).sum() == pytest.approx(877 * 620, abs=900)
    assert a3.pixels.shape == pytest.approx((1240, 877), abs=2)


@pytest.mark.parametrize(("backing", "paper"), [(20, 235), (130, 235), (235, 235), (254, 254)])
@pytest.mark.parametrize("length", [297, 356])
def test_a_noisy_backing_is_removed_but_no_faint_mark(backing, paper, length):
    scale = 100 / 25.4
    levels = np.full((round(900 * scale), 850), float(backing))
    levels[: round(length * scale)] = paper
    levels[round((length - 20) * scale) :][:4, 100:110] -= 15
    levels[:, 400] -= 20  # a streak
    pixels = np.random.default_rng(0).normal(levels, 2).clip(0, 255).astype(np.uint8)
    frame = without_padding(
        Frame(pixels, ScanSettings(100, "gray", 8, Area(0, 0, 216, 900))), guess_length=True
    )
    assert (length <= length_of(frame) <= length + 3, frame.too_long) == (True, False)


def test_hpaio_stops_where_the_sheet_ends(tmp_path, monkeypatch):
    table = LEGAL_FEEDER.plus(unpadded=FED)
    attach(tmp_path / "hp", monkeypatch, table, back_end="hpaio").load([sheet(297), sheet(120)])
    usual, odd = scan(scanner(), "feeder", DRAFT)
    assert (length_of(usual), usual.warnings) == (297, ())
    assert (length_of(odd), len(odd.warnings)) == (120, 1)

    attach(tmp_path / "other", monkeypatch, table).load([sheet(297)] * 2)
    assert refusal(scanner(), "feeder", DRAFT).kind == "short"
    assert length_of(scan(scanner(quirks={"ends_frame_with_sheet": True}), "feeder", DRAFT)[0]) == 297


def test_epsonds_scans_while_it_is_asked_for_parameters(tmp_path, monkeypatch):
    device = attach(tmp_path, monkeypatch, back_end="epsonds", faults={0: "slow@parameters", 2: "io"})
    frames, fault = until_fault(start(scanner(call_timeout=1.4), "feeder"))
    assert (numbers(frames), fault.kind) == ([0, 1], "jam")
    assert "Two sheets" in str(fault)
    assert scanner().describe().feeds_ahead

    device.script({2: "no-docs@parameters"})
    assert scan(scanner(), "feeder") == []

    device.script({2: "wait@parameters"})
    driver = scanner(release_timeout=20)
    threading.Thread(target=lambda: until(lambda: "fault wait" in device.log) and driver.cancel()).start()
    assert refusal(driver, "feeder").kind == "cancelled"
    assert device.log[-2:] == ["cancel", "close"]


@pytest.mark.parametrize("button", [("scan", "bool"), ("start", "bool"), ("button-1", "int")])
def test_a_press_is_read_once_and_starts_nothing(tmp_path, monkeypatch, button):
    device = attach(tmp_path, monkeypatch, OFFICE.without("scan").plus(Option(*button, 0, settable=False)))
    driver = scanner()
    assert driver.read_panel() == Panel(pressed=False, paper=True, cover_open=False)
    device.press()
    assert [driver.read_panel().pressed for _ in range(3)] == [True, False, False]
    assert "start" not in device.log
    assert refusal(scanner()).kind == "busy"
    assert driver.describe().has_button
    assert device.log[-1] == "close"


AIRSCAN = Listing("airscan:e0:HP LaserJet M28w (A1)", "eSCL", "HP LaserJet M28w (A1)", "ip=10.0.0.5, fe80::1")
IPP_USB = Listing("airscan:e1:HP DeskJet 2700 (USB)", "eSCL", "HP DeskJet 2700 (USB)", "ip=127.0.0.1")


@pytest.mark.parametrize(
    ("better", "other", "same"),
    [
        (AIRSCAN, Listing("escl:https://10.0.0.5:443", "HP", "LaserJet M28w (A1) SSL"), True),
        (AIRSCAN, Listing("escl:http://NPIA1.local:80", "HP", "LaserJet M28w (A1)"), True),
        (AIRSCAN, Listing("hpaio:/net/m28?ip=10.0.0.5", "Hewlett-Packard", "m28"), True),
        (AIRSCAN, Listing("escl:https://10.0.0.50:443", "HP", "LaserJet M28w"), False),
        (AIRSCAN, Listing("hpaio:/usb/LaserJet_M28w?serial=B2", "Hewlett-Packard", "LaserJet_M28w"), False),
        (AIRSCAN, Listing("airscan:e1:Canon", "eSCL", "Canon", "ip=10.0.0.5"), False),
        (AIRSCAN, Listing("net:10.0.0.5:genesys:libusb:001:004", "Canon", "LiDE"), False),
        (IPP_USB, Listing("escl:http://localhost:60000", "HP", "DeskJet 2700 (USB)"), True),
        (IPP_USB, Listing("escl:http://127.0.0.1:60001", "Canon", "TS3400 (USB)"), False),
        (Listing("epsonds:libusb:001:004", "Epson", "DS-50"), Listing("epson2:libusb:001:004"), True),
        (
            Listing("epsonds:libusb:001:004", "", "DS-50"),
            Listing("epson2:libusb:001:005", "", "DS-50"),
            False,
        ),
    ],
)
def test_one_scanner_is_listed_once_under_the_better_back_end(better, other, same):
    assert each_once([other, better]) == ([better] if same else [other, better])


@pytest.mark.parametrize("seed", range(20))
def test_taking_padding_off_never_loses_a_mark(seed):
    random = np.random.default_rng(seed)
    white = [True, np.uint8(255), np.uint16(65535)][seed % 3]
    pixels = np.full((432, 216, 3) if seed % 3 and seed % 2 else (432, 216), white)
    for _ in range(random.integers(4)):
        top, left = random.integers((432, 216)) * random.integers(2)
        pixels[top : top + random.integers(300), left : left + random.integers(216)] = 0
    frame = Frame(pixels, ScanSettings(25, "gray", 8, Area(0, 0, 216, 432)))
    kept = without_padding(frame, guess_length=True).pixels
    assert kept.size
    assert (kept != white).sum() == (pixels != white).sum()


def test_a_rule_or_a_streak_on_white_paper_is_not_its_edge():
    pixels = np.full((432, 216), 255, np.uint8)
    pixels[200, :] = pixels[:250, 100] = 0
    frame = Frame(pixels, ScanSettings(25, "gray", 8, Area(0, 0, 216, 432)))
    assert without_padding(frame, guess_length=True).pixels.shape == (round(297 / 25.4 * 25), 216)
