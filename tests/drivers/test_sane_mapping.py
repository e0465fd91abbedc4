"""Settings onto option tables, and the configuration's overrides."""

from dataclasses import replace

import msgspec
import numpy as np
import pytest

from scanner_drivers.sane import SaneOptions
from scanner_drivers.scanner import Area, Offer, ScanSettings
from tests.backend.running import attach, numbers, pages, refusal, scan, scanner
from tests.backend.tables import OFFICE, PLAIN, Option, window

DRAFT = ScanSettings(75, "gray", 8)
SIMPLEX = PLAIN.plus(
    Option("source", "string", "Flatbed", ["Transparency Adapter", "Flatbed", "ADF"]),
    feeder={"source": ["ADF"]},
)
CONVENTIONS = {
    "source": PLAIN,
    "adf-mode": SIMPLEX.plus(
        Option("adf-mode", "string", "Simplex", ["Simplex", "Duplex"], active={"source": ["ADF"]}),
        duplex={"adf-mode": ["Duplex"]},
    ),
    "boolean": SIMPLEX.plus(Option("duplex", "bool", True), duplex={"duplex": [True]}),
}


@pytest.fixture
def having(tmp_path, monkeypatch):
    return lambda table, count=2: attach(tmp_path, monkeypatch, table, count)


@pytest.mark.parametrize(
    ("convention", "option", "one_side", "both_sides"),
    [
        ("source", "source", "ADF Front", "ADF Duplex"),
        ("adf-mode", "adf-mode", "Simplex", "Duplex"),
        ("boolean", "duplex", 0, 1),
    ],
)
def test_each_duplex_convention(having, convention, option, one_side, both_sides):
    device = having(CONVENTIONS[convention])
    driver = scanner()
    assert list(driver.describe().sources) == ["flatbed", "feeder", "duplex"]
    for source, value, sides in (
        ("duplex", both_sides, ["front", "back"]),
        ("feeder", one_side, ["front"] * 2),
    ):
        device.place = 0
        frames = scan(driver, source)
        assert (numbers(frames), [frame.side for frame in frames]) == ([0, 1], sides)
        assert device.values[option] == value


@pytest.mark.parametrize(
    ("table", "options"),
    [
        (SIMPLEX, {}),
        (CONVENTIONS["adf-mode"].changed("adf-mode", active=False), {}),
        (CONVENTIONS["adf-mode"], {"adf-mode": "Simplex"}),
        (PLAIN, {"source": "ADF Front"}),
        (PLAIN.without("source"), {}),
    ],
)
def test_duplex_never_falls_back_to_one_side(having, table, options):
    device = having(table)
    fault = refusal(scanner(options=options), "duplex")
    assert fault.kind == "unsupported"
    assert "cannot scan both sides" in str(fault)
    assert "start" not in device.log


def test_a_sheetfed_device_with_no_source_option_is_a_feeder(having):
    table = PLAIN.without("source").plus(feeder={"mode": ["Color"]})
    having(replace(table, sheetfed=True))
    assert list(scanner().describe().sources) == ["feeder"]
    assert numbers(scan(scanner(), "feeder")) == [0, 1]


def test_sources_can_be_named(having):
    having(PLAIN.plus(Option("source", "string", "A", ["A", "B"]), feeder={"source": ["B"]}))
    assert '"A", "B"' in str(refusal(scanner(), "feeder"))
    assert '"A", "B"' in str(refusal(scanner(sources={"feeder": "C"}), "feeder"))
    assert numbers(scan(scanner(sources={"feeder": "B"}), "feeder")) == [0, 1]


@pytest.mark.parametrize("cause", ["source", "mode", "page-height"])
def test_a_resolution_that_another_option_resets_is_kept(having, cause):
    device = having(OFFICE.changed("resolution", default=75, reset_by=cause), count=1)
    (frame,) = scan(scanner(), "feeder", ScanSettings(100, "gray", 8))
    assert (frame.settings.dpi, device.values["resolution"], frame.pixels.shape[1]) == (100, 100, 850)


@pytest.mark.parametrize(
    ("values", "wanted", "obtained"),
    [
        ([600, 150, 300], 400, 600),
        ([150, 300], 400, 300),
        ((100, 1200, 50), 310, 350),
        ((50, 600, 0), 333, 333),
        (None, 200, 200),
    ],
)
def test_a_missing_resolution_rounds_up_or_warns(having, values, wanted, obtained):
    having(PLAIN.changed("resolution", values=values))
    (frame,) = scan(scanner(), settings=ScanSettings(wanted, "color", 8))
    assert frame.settings.dpi == obtained
    assert frame.pixels.shape[0] == round(48 * obtained / 300)
    assert bool(frame.warnings) == (obtained < wanted)


def test_separate_resolutions_are_made_equal_or_refused(having):
    across = Option("x-resolution", "int", 75, [75, 150, 300, 600], "dpi")
    down = Option("y-resolution", "int", 75, [75, 300, 1200], "dpi")
    device = having(PLAIN.without("resolution").plus(across, down))
    assert scan(scanner(), settings=ScanSettings(150, "color", 8))[0].settings.dpi == 300
    assert (device.values["x-resolution"], device.values["y-resolution"]) == (300, 300)
    assert "square" in str(refusal(scanner(options={"x-resolution": 150})))


def test_a_device_without_a_resolution_says_so(having):
    having(PLAIN.without("resolution"))
    (frame,) = scan(scanner(), settings=ScanSettings(200, "color", 8))
    assert frame.settings.dpi == 300
    assert "states no resolution" in frame.warnings[0]


def test_a_pixel_count_that_contradicts_the_resolution_is_flagged(having):
    # The back end heeds only `resolution` and `x-resolution`, so it scans at 300 dpi whatever this says.
    ignored = Option("y-resolution", "int", 150, [150], "dpi")
    having(PLAIN.without("resolution").plus(ignored, *window(25.4, 25.4)))
    (frame,) = scan(scanner(), settings=ScanSettings(150, "color", 8))
    assert "300 pixels wide, but 25 mm at 150 dpi make 150" in frame.warnings[0]


def test_poorer_modes_round_up_and_richer_ones_warn(having):
    having(PLAIN.without("depth").changed("mode", values=["Halftone", "Gray"], default="Halftone"))
    (frame,) = scan(scanner(), settings=ScanSettings(300, "lineart", 1))
    assert (frame.settings, frame.warnings) == (ScanSettings(300, "gray", 8), ())
    (frame,) = scan(scanner(), settings=ScanSettings(300, "color", 16))
    assert frame.warnings == (
        "Scanned in gray, not the color wanted.",
        "Scanned at 8 bits, not the 16 wanted.",
    )


def test_the_feeder_takes_its_longest_sheet_and_drops_no_side(having):
    device = having(OFFICE, count=1)
    (frame,) = scan(scanner(), "feeder", DRAFT)
    assert (frame.settings.area, frame.warnings) == (Area(0, 0, 215.9, 900), ())
    assert [device.values[name] for name in ("df-action", "df-thickness", "swskip")] == ["Stop", 1, 0]
    assert (frame.notes, scanner().describe().detects_double_feeds) == ((), True)
    assert not scanner(options={"df-action": "Continue"}).describe().detects_double_feeds


@pytest.mark.parametrize("options", [{"swskip": 5}, {"lowmemory": True}])
def test_an_option_that_unpairs_the_sides_is_refused_for_duplex(having, options):
    device = having(OFFICE.plus(Option("lowmemory", "bool", False)))
    assert "fronts and backs" in str(refusal(scanner(options=options), "duplex", DRAFT))
    assert "start" not in device.log


def test_longer_paper_can_be_set_and_a_shortfall_is_reported(having):
    having(OFFICE.changed("page-height", values=(0, 330, 0)), count=1)
    (frame,) = scan(scanner(paper_height=355.6), "feeder", DRAFT)
    assert frame.settings.area.height == 330
    assert "cuts 26 mm" in frame.warnings[0]


def test_a_window_takes_that_part_of_the_glass(having):
    having(OFFICE)
    (frame,) = scan(scanner(), settings=ScanSettings(300, "color", 8, Area(0.847, 1.693, 1.693, 2.117)))
    np.testing.assert_array_equal(frame.pixels, pages(1)[0][20:45, 10:30])


def test_a_window_in_pixels_is_opened_wide(having):
    having(PLAIN.plus(*window(36, 48, "pixel")).changed("br-x", default=5))
    frames = scan(scanner(), settings=ScanSettings(300, "color", 8, Area(1, 1, 2, 2)))
    assert (numbers(frames), frames[0].settings.area) == ([0], None)


def test_compression_is_switched_off_and_jpeg_frames_are_refused(having):
    having(
        PLAIN.plus(Option("compression", "string", "JPEG", ["None", "JPEG"]), jpeg={"compression": ["JPEG"]})
    )
    assert numbers(scan(scanner())) == [0]
    assert "compressed" in str(refusal(scanner(options={"compression": "JPEG"})))


def test_lines_beyond_those_announced_are_kept(having):
    having(PLAIN.plus(overrun={"mode": ["Color"]}))
    frames = scan(scanner())
    assert numbers(frames) == [0]
    assert frames[0].warnings == ("The scanner delivered 48 lines after announcing 24.",)


def test_overrides_win_and_narrow_the_offer(having):
    device = having(OFFICE, count=1)
    options = {"br-y": 320, "page-height": 330, "resolution": 75, "mode": "Gray", "df-thickness": False}
    driver = scanner(options=options | {"source": "ADF Front"})
    assert driver.describe().sources == {"feeder": Offer((75,), ("gray",), (8, 16), Area(0, 0, 215.9, 320))}
    (frame,) = scan(driver, "feeder")
    assert frame.settings == ScanSettings(75, "gray", 8, Area(0, 0, 215.9, 320))
    assert {name: device.values[name] for name in options} == options


@pytest.mark.parametrize(
    ("options", "advice"),
    [
        ({"resolutoin": 300}, "page-width, resolution, source"),
        ({"page-loaded": True}, "no option"),
        ({"resolution": 5000}, "one of 75, 100"),
        ({"resolution": "300"}, "one of 75, 100"),
        ({"mode": "Col"}, '"Gray", "Color"'),
        ({"swskip": 70000}, "from 0 to 100"),
        ({"swskip": float("nan")}, "from 0 to 100"),
        ({"df-thickness": "yes"}, "true or false"),
    ],
)
def test_a_bad_override_lists_what_is_valid_before_paper_moves(having, options, advice):
    device = having(OFFICE)
    fault = refusal(scanner(options=options), "feeder")
    assert fault.kind == "unsupported"
    assert advice in str(fault)
    assert "start" not in device.log


def test_an_array_cannot_be_overridden():
    assert "no option" in str(refusal(scanner("test", options={"gamma-table": 1})))


def test_options_decode_from_toml():
    text = 'paper_height = 356\nsources.duplex = "Both"\noptions = { ald = true, br-x = 2.5, depth = 8 }'
    expected = SaneOptions({"ald": True, "br-x": 2.5, "depth": 8}, {"duplex": "Both"}, paper_height=356)
    assert msgspec.toml.decode(text, type=SaneOptions) == expected
    with pytest.raises(msgspec.ValidationError, match="scan_timeout"):
        msgspec.toml.decode("scan_timeout = 0", type=SaneOptions)
