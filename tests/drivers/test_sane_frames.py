"""Pixels from SANE's own `test` and `pnm` back ends."""

import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from scanner_drivers.scanner import Area, ScanSettings
from tests.backend.running import refusal, scan, scanner, start, until_fault

AREA = Area(3, 5, 41, 30)
SMALL = ScanSettings(100, "color", 8, AREA)


def scanimage(*arguments):
    """The reference's pixels. It is stopped once they are in, because `test` can deadlock as it exits."""
    command = ["scanimage", "-d", "test", "--format=pnm", "--resolution=100", *arguments]
    try:
        output = subprocess.run(command, capture_output=True, check=True, timeout=5).stdout
    except subprocess.TimeoutExpired as late:
        output = late.stdout
    header = re.match(rb"P([456])\n#.*\n(\d+) (\d+)\n", output)
    magic, width, height = map(int, header.groups())
    body = output[header.end() :]
    if magic == 4:
        return np.unpackbits(np.frombuffer(body, np.uint8).reshape(height, -1), axis=1)[:, :width] == 0
    greatest, body = body.split(b"\n", 1)
    samples = np.frombuffer(body, np.uint8 if greatest == b"255" else ">u2")
    return samples.reshape((height, width, 3) if magic == 6 else (height, width))


@pytest.mark.parametrize("unknown_length", [False, True])
@pytest.mark.parametrize(
    ("mode", "depth", "dtype"),
    [
        ("lineart", 1, np.bool_),
        ("gray", 8, np.uint8),
        ("gray", 16, np.uint16),
        ("color", 8, np.uint8),
        ("color", 16, np.uint16),
    ],
)
def test_pixels_equal_those_of_scanimage(mode, depth, dtype, unknown_length):
    driver = scanner("test", options={"hand-scanner": unknown_length})
    (frame,) = scan(driver, settings=ScanSettings(100, mode, depth, AREA))
    window = ["--hand-scanner=yes"] if unknown_length else ["-l3", "-t5", "-x41", "-y30"]
    expected = scanimage(f"--mode={'Color' if mode == 'color' else 'Gray'}", f"--depth={depth}", *window)
    assert frame.pixels.dtype == dtype
    assert len(np.unique(expected)) > 1
    np.testing.assert_array_equal(frame.pixels, expected)
    assert frame.settings == ScanSettings(100, mode, depth, None if unknown_length else AREA)
    assert frame.warnings == ()


@pytest.mark.parametrize(
    ("options", "name"),
    [({"three-pass": True}, "three-pass"), ({"depth": 1}, "1-bit colour")],
)
def test_shapes_of_old_scanners_are_refused_by_name(options, name):
    fault = refusal(scanner("test", options=options | {"mode": "Color"}), settings=SMALL)
    assert fault.kind == "unsupported"
    assert name in str(fault)


@pytest.mark.parametrize(("mode", "depth"), [("lineart", 1), ("gray", 8), ("color", 8), ("color", 16)])
def test_padded_lines_give_the_same_pixels(mode, depth):
    settings = ScanSettings(100, mode, depth, AREA)
    (plain,) = scan(scanner("test"), settings=settings)
    (padded,) = scan(scanner("test", options={"ppl-loss": 11}), settings=settings)
    np.testing.assert_array_equal(padded.pixels, plain.pixels[:, :-11])


def test_a_frame_past_the_size_limit_is_refused_unread():
    fault = refusal(scanner("test"), settings=ScanSettings(1200, "color", 16))
    assert fault.kind == "unsupported"
    assert "1 GiB" in str(fault)


def test_estimates_before_the_start_and_tiny_reads_change_nothing():
    (plain,) = scan(scanner("test"), settings=SMALL)
    odd = {"read-limit-size": 7, "read-limit": True, "fuzzy-parameters": True}
    (frame,) = scan(scanner("test", options=odd), settings=SMALL)
    np.testing.assert_array_equal(frame.pixels, plain.pixels)


def test_the_feeder_runs_until_it_is_empty_and_reports_progress():
    shares = []
    frames = list(start(scanner("test"), "feeder", SMALL, shares.append))
    assert [frame.side for frame in frames] == ["front"] * 10
    assert shares.count(1) == 10
    assert all(0 < share <= 1 for share in shares)


@pytest.mark.parametrize(
    ("status", "kind"),
    [
        ("JAMMED", "jam"),
        ("COVER_OPEN", "cover-open"),
        ("DEVICE_BUSY", "busy"),
        ("ACCESS_DENIED", "denied"),
        ("IO_ERROR", "io"),
        ("NO_MEM", "io"),
        ("CANCELLED", "cancelled"),
        ("UNSUPPORTED", "unsupported"),
        ("EOF", "short"),
    ],
)
def test_each_status_has_its_kind(status, kind):
    driver = scanner("test", options={"read-return-value": f"SANE_STATUS_{status}"})
    assert refusal(driver, "feeder", SMALL).kind == kind


def test_cancelling_a_slow_scan_never_gives_a_page():
    driver = scanner("test", options={"read-delay": True, "read-delay-duration": 100_000})
    frames, fault = until_fault(start(driver, progress=lambda share: driver.cancel()))
    assert (frames, fault.kind) == ([], "cancelled")


@pytest.fixture
def pnm(tmp_path, monkeypatch):
    (tmp_path / "dll.conf").write_text("pnm\n")
    monkeypatch.setenv("SANE_CONFIG_DIR", str(tmp_path))
    file = tmp_path / "página 頁.pnm"
    return file, scanner("pnm", options={"filename": str(file)})


def test_pnm_is_a_flatbed_whose_file_may_change(pnm):
    file, driver = pnm
    device = driver.describe()
    assert (device.name, list(device.sources)) == ("sane:pnm:0", ["flatbed"])
    noise = np.random.default_rng(0).integers(0, 256, (40, 61, 3), np.uint8)
    for mode, pixels in {"color": noise, "gray": noise[:30, :, 0], "lineart": noise[..., 1] > 99}.items():
        Image.fromarray(pixels).save(file, "PPM")
        (frame,) = scan(driver)
        np.testing.assert_array_equal(frame.pixels, pixels)
        assert frame.settings == ScanSettings(300, mode, 1 if mode == "lineart" else 8)
        assert bool(frame.warnings) == (mode != "color")
    assert refusal(driver, "feeder").kind == "unsupported"


def test_pnm_without_its_file_is_a_fault(pnm):
    assert refusal(pnm[1]).kind == "io"


def test_the_parent_never_loads_libsane():
    program = (
        "from scanner_drivers.sane import list_devices; assert list_devices();"
        "print(open('/proc/self/maps').read())"
    )
    maps = subprocess.run([sys.executable, "-c", program], capture_output=True, check=True, text=True).stdout
    assert Path(sys.executable).resolve().name in maps
    assert "libsane" not in maps
