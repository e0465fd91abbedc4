"""The real airscan, escl and net back ends, on scanners that the tests serve on loopback."""

import json
import os
import shutil
import socket
import subprocess
from contextlib import closing
from pathlib import Path

import pytest
import tifffile

from scanner_drivers.files import write_tiff
from scanner_drivers.sane import list_devices
from scanner_drivers.sane.escl import address_of
from scanner_drivers.sane.listing import Listing
from scanner_drivers.scanner import ScanSettings
from tests.backend.escl import A4, LEGAL, LETTER, number_of
from tests.backend.running import attach, refusal, scan, scanner, start, until_fault
from tests.backend.tables import Table
from tests.harness import until

DPI = 75
GRAY = ScanSettings(DPI, "gray", 8)


@pytest.fixture(params=["airscan", "escl"])
def driver(request, escl):
    if request.param == "airscan":
        return scanner()
    (escl.folder / "dll.conf").write_text("escl\n")
    (escl.folder / "escl.conf").touch()
    return scanner(f"escl:{escl.url}")


def sides(frames):
    return [number_of(frame.pixels, DPI) for frame in frames]


def millimetres(frame):
    return pytest.approx([count / DPI * 25.4 for count in frame.pixels.shape[1::-1]], abs=1)


def test_airscan_lists_the_glass_and_both_feeders(escl):
    (device,) = list_devices()
    assert (device.name, list(device.sources)) == ("sane:airscan:e0:Mock", ["flatbed", "feeder", "duplex"])
    assert (device.feeds_ahead, device.has_button) == (True, False)


@pytest.mark.parametrize("mode", ["gray", "color"])
def test_the_glass(driver, mode):
    (frame,) = scan(driver, "flatbed", ScanSettings(DPI, mode, 8))
    assert (sides([frame]), frame.settings.mode, frame.warnings) == ([0], mode, ())
    assert frame.pixels.ndim == (3 if mode == "color" else 2)


@pytest.mark.parametrize(("source", "per_sheet"), [("feeder", 1), ("duplex", 2)])
def test_each_sheet_of_a_stack_comes_once_at_its_own_size(escl, driver, source, per_sheet):
    sizes = [A4, LETTER, LEGAL, (148, 210)]
    escl.load(sizes)
    frames = scan(driver, source, GRAY)
    assert sides(frames) == list(range(len(sizes) * per_sheet))
    for size, frame in zip(sizes, frames[::per_sheet], strict=True):
        assert (size, frame.warnings) == (millimetres(frame), ())


def test_pure_white_paper_ends_at_a_usual_length_unless_one_is_set(escl):
    escl.paper_level = 255
    for options, length in (({}, 297), ({"paper_height": 355.6}, 355.6)):
        escl.load([A4])
        (frame,) = scan(scanner(**options), "feeder", GRAY)
        assert (215.9, length) == millimetres(frame)


@pytest.mark.parametrize("takes_empty_jobs", [False, True])
def test_an_empty_feeder_is_no_fault(escl, driver, takes_empty_jobs):
    escl.takes_empty_jobs = takes_empty_jobs
    assert scan(driver, "feeder", GRAY) == []
    escl.load([A4])
    assert sides(scan(driver, "feeder", GRAY)) == [0]


@pytest.mark.parametrize(
    ("trouble", "status", "kind", "words"),
    [
        ("Jam", 409, "jam", "jammed"),
        ("DoorOpen", 409, "cover-open", "cover"),
        ("MultipickDetected", 409, "jam", "Two sheets"),
        ("MultipickDetected", 404, "jam", "Two sheets"),
        ("Mispick", 404, "jam", "pull a sheet"),
    ],
)
def test_trouble_between_sheets_is_never_the_end_of_the_stack(escl, driver, trouble, status, kind, words):
    escl.load([A4] * 4, {2: trouble})
    escl.trouble_status, escl.refusal_status = status, 503
    frames, fault = until_fault(start(driver, "feeder", GRAY))
    assert (sides(frames), fault.kind) == ([0, 1], kind)
    assert words in str(fault)
    escl.reload_from(2)
    assert sides(scan(driver, "feeder", GRAY)) == [2, 3]


def test_no_job_is_started_on_an_empty_feeder(escl, driver):
    escl.jams_when_empty, escl.busy_after_job = True, 3
    escl.load([A4] * 4)
    assert sides(scan(driver, "feeder", GRAY)) == [0, 1, 2, 3]
    assert scan(driver, "feeder", GRAY) == []
    assert (len(escl.jobs), escl.stuck) == (1, None)


@pytest.mark.parametrize(
    ("traits", "trouble", "stored", "kind"),
    [
        ({"tells_feeder": False}, None, 3, "unconfirmed"),
        ({"busy_after_job": 1000}, None, 3, "unconfirmed"),
        ({"busy_after_job": 3}, "Processing", 1, "unconfirmed"),
        ({"counts_images": True}, "Processing", 1, "io"),
    ],
)
def test_only_an_empty_feeder_ends_a_stack(escl, monkeypatch, traits, trouble, stored, kind):
    monkeypatch.setattr("scanner_drivers.sane.escl.SETTLE_SECONDS", 1)
    vars(escl).update(traits)
    escl.load([A4] * 3, {1: trouble})
    frames, fault = until_fault(start(scanner(), "feeder", GRAY))
    assert (len(frames), fault.kind, len(escl.jobs)) == (stored, kind, 1)


def test_only_the_address_that_sane_was_given_for_the_device_is_asked(escl):
    (escl.folder / "airscan.d").mkdir()
    (escl.folder / "airscan.d" / "more").write_text(
        f"[devices]\n#Gone = {escl.url}/gone\n  Mock 2 (A1) = {escl.url}/two/, eSCL\n"
    )
    for name, address in {
        "airscan:e0:Mock": f"{escl.url}/eSCL",
        "airscan:e1:Mock 2 (A1)": f"{escl.url}/two/",
        f"escl:{escl.url}": f"{escl.url}/eSCL",
        "airscan:e2:Gone": None,
        "airscan:w0:Mock": None,
        "net:127.0.0.1:airscan:e0:Mock": None,
    }.items():
        assert address_of(Listing(name)) == address


@pytest.mark.parametrize("options", [{"brightness": -10}, {"contrast": -10}])
def test_padding_that_airscan_has_dimmed_is_removed(escl, options):
    escl.load([A4])
    (frame,) = scan(scanner(options=options), "feeder", GRAY)
    assert len(frame.pixels) / DPI * 25.4 == pytest.approx(297, abs=1)


def test_a_frame_says_what_airscan_cannot_promise(escl, tmp_path):
    escl.load([A4])
    device, (frame,) = scanner().describe(), scan(scanner(), "feeder", GRAY)
    assert (device.may_send_jpeg, device.detects_double_feeds, device.confirms_empty) == (True, False, True)
    assert ("JPEG" in frame.notes[0], "double-feed" in frame.notes[1]) == (True, True)
    with (tmp_path / "master.tif").open("wb") as file:
        write_tiff(file, frame, compress=False, device=device)
    with tifffile.TiffFile(tmp_path / "master.tif") as tiff:
        assert ("Make" in tiff.pages[0].tags, tiff.pages[0].tags["Model"].value) == (False, "Mock")


def test_a_scanner_that_goes_in_mid_stack_is_missing_until_it_is_back(escl):
    escl.load([A4] * 3, {2: "gone"})
    driver = scanner()
    frames, fault = until_fault(start(driver, "duplex", GRAY))
    assert (sides(frames), fault.kind) == ([0, 1, 2, 3], "missing")
    escl.reload_from(2)
    assert sides(scan(driver, "duplex", GRAY)) == [4, 5]


@pytest.mark.parametrize("trouble", ["Jam", "gone"])
def test_sheets_that_airscan_fetched_before_a_fault_all_come(escl, trouble):
    escl.load([A4] * 6, {5: trouble})
    run = start(scanner(), "feeder", GRAY)
    first = next(run)
    until(lambda: escl.stuck)
    frames, _ = until_fault(run)
    assert sides([first, *frames]) == [0, 1, 2, 3, 4]


def test_a_busy_scanner_says_so(escl, driver):
    escl.busy = True
    assert refusal(driver, "flatbed", GRAY).kind == "busy"


def test_a_slow_scanner_has_scan_timeout_for_each_side(escl):
    escl.load([A4] * 2)
    escl.seconds_a_side = 0.7
    assert refusal(scanner(scan_timeout=0.3), "flatbed", GRAY).kind == "hang"
    assert sides(scan(scanner(), "feeder", GRAY)) == [0, 1]


def test_airscan_finds_its_scanner_again_under_a_hexadecimal_number(escl):
    others = "".join(f'"Other {n}" = {escl.url}/eSCL, eSCL\n' for n in range(12))
    file = escl.folder / "airscan.conf"
    driver = scanner("airscan:e0:Mock")
    driver.describe()
    plain = file.read_text()
    names = set()
    for text in (
        plain.replace("[devices]\n", f"[devices]\n{others}"),
        plain.replace("[opt", f"{others}[opt"),
    ):
        file.write_text(text)
        names.add(driver.describe().name)
    assert "sane:airscan:ec:Mock" in names


def test_the_option_table_of_a_real_back_end_can_be_replayed(escl, tmp_path, monkeypatch):
    real, table = scanner().describe(), scanner().option_table()
    assert not escl.jobs
    attach(tmp_path, monkeypatch, Table.from_report(json.loads(json.dumps({"device": table}))))
    assert scanner().describe().sources == real.sources
    assert [frame.side for frame in scan(scanner(), "duplex", GRAY)] == ["front", "back"] * 2


@pytest.fixture
def saned(tmp_path, monkeypatch):
    """The name of SANE's test scanner behind a saned. The net back end knows only SANE's own port."""
    server, client = tmp_path / "server", tmp_path / "client"
    shutil.copytree(os.environ["SANE_CONFIG_DIR"], server)
    client.mkdir()
    for file in (server / "saned.conf", client / "net.conf"):
        file.write_text("127.0.0.1\n")
    (client / "dll.conf").write_text("net\n")
    monkeypatch.setenv("SANE_CONFIG_DIR", str(client))
    with closing(socket.socket()) as probe:
        probe.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        try:
            probe.bind(("127.0.0.1", 6566))
        except OSError:
            pytest.skip("this machine runs a saned of its own")
    command = ["/usr/sbin/saned", "--listen", "--stderr", "--bind=127.0.0.1"]
    with subprocess.Popen(command, env=os.environ | {"SANE_CONFIG_DIR": str(server)}) as process:
        try:
            until(lambda: "0100007F:19A6 00000000:0000 0A" in Path("/proc/net/tcp").read_text())
            yield "net:127.0.0.1:test:0"
        finally:
            process.kill()


def test_net_gives_the_glass_the_feeder_and_a_jam(saned, monkeypatch):
    assert [device.name for device in list_devices()] == [f"sane:{saned}"]
    deep = ScanSettings(DPI, "color", 16)
    (frame,) = scan(scanner(), "flatbed", deep)
    assert len(scan(scanner(saned), "feeder", GRAY)) == 10
    jammed = scanner(options={"read-return-value": "SANE_STATUS_JAMMED"})
    assert refusal(jammed, "feeder", GRAY).kind == "jam"
    monkeypatch.undo()
    (local,) = scan(scanner("test"), "flatbed", deep)
    assert (frame.pixels == local.pixels).all()
