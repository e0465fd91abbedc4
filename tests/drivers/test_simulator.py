import threading
import time
from itertools import islice
from pathlib import Path
from typing import get_args

import cv2
import msgspec
import numpy as np
import pytest
from PIL import Image

from scanner_drivers.scanner import Area, Fault, FaultKind, Run, ScanSettings
from scanner_drivers.simulator import Blur, Flaw, PlannedFault, Simulator, SimulatorOptions

COLOUR = ScanSettings(300, "color", 8)
DRAFT = ScanSettings(75, "gray", 8)


def picture(number):
    pixels = np.random.default_rng(number).integers(0, 256, (60, 30, 3), np.uint8)
    pixels[0, 0] = number
    return pixels


def put(folder, *numbers):
    for number in numbers:
        Image.fromarray(picture(number)).save(folder / f"p{number}.png")


@pytest.fixture
def folder(tmp_path):
    put(tmp_path, 1, 2, 3, 4, 10, 11)
    return tmp_path


def simulator(folder, seen=(), **options):
    return Simulator(folder, SimulatorOptions(**options), lambda origin: origin in seen)


def start(scanner, source="feeder", settings=COLOUR, **run):
    return scanner.scan(Run(settings, source, **run), lambda share: None)


def scan(*arguments, **run):
    return list(start(*arguments, **run))


def numbers(frames):
    return [int(frame.pixels[0, 0, 0]) for frame in frames]


def until_fault(frames):
    taken = []
    with pytest.raises(Fault) as raised:
        for frame in frames:
            taken.append(frame)
    return taken, raised.value


def test_a_folder_is_a_stack_that_can_be_added_to(folder):
    scanner = simulator(folder)
    [first] = scan(scanner, "flatbed")
    np.testing.assert_array_equal(first.pixels, picture(1))
    assert (first.name, first.settings) == (str(folder / "p1.png"), COLOUR)
    frames = start(scanner)
    assert numbers(islice(frames, 2)) == [2, 3]
    put(folder, 12)
    assert numbers(frames) == [4, 10, 11, 12]
    assert scan(scanner) == []
    with pytest.raises(Fault, match="no paper left"):
        scan(scanner, "flatbed")
    put(folder, 0)
    assert numbers(scan(scanner, "flatbed")) == [0]


def test_duplex_pairs_images_across_files_and_a_last_back_is_blank(tmp_path):
    pages = [Image.fromarray(picture(number)) for number in (2, 3)]
    pages[0].save(tmp_path / "p2.tif", save_all=True, append_images=pages[1:])
    put(tmp_path, 1)
    frames = scan(simulator(tmp_path), "duplex")
    assert numbers(frames[:3]) == [1, 2, 3]
    assert [frame.page for frame in frames[:3]] == [1, 1, 2]
    assert [frame.side for frame in frames] == ["front", "back"] * 2
    assert frames[0].origin == frames[1].origin != frames[2].origin == frames[3].origin
    assert frames[3].pixels.min() > 220


@pytest.mark.parametrize("source", ["feeder", "duplex"])
def test_a_restart_goes_on_where_it_stopped(folder, source):
    scanner = simulator(folder)
    before = [*scan(scanner, "flatbed"), *islice(start(scanner, "duplex"), 2)]
    seen = {frame.origin for frame in before}
    assert numbers(scan(simulator(folder, seen), source))[:3] == [4, 10, 11]
    assert numbers(scan(simulator(folder, seen), "duplex", again=(before[1].origin,))) == [2, 3]


def test_a_run_closed_between_two_sides_keeps_the_sheet(folder):
    scanner = simulator(folder)
    frames = start(scanner, "duplex")
    assert numbers(islice(frames, 3)) == [1, 2, 3]
    frames.close()
    assert numbers(scan(scanner, "duplex")) == [3, 4, 10, 11]


def test_again_reads_the_file_anew_and_does_not_advance(folder):
    scanner = simulator(folder)
    [first] = scan(scanner, "flatbed")
    Image.fromarray(picture(99)).save(first.name)
    assert numbers(scan(scanner, "flatbed", again=(first.origin,))) == [99]
    assert numbers(scan(scanner, "flatbed")) == [2]
    with pytest.raises(Fault, match="no sheet"):
        scan(scanner, again=("elsewhere",))


def test_a_stack_turned_over_gives_its_backs_last_first(folder):
    scanner = simulator(folder)
    origins = tuple(frame.origin for frame in scan(scanner, "duplex")[::2])
    backs = scan(scanner, again=origins, turned_over=True)
    assert numbers(backs) == [11, 4, 2]
    assert tuple(frame.origin for frame in backs) == origins[::-1]


@pytest.mark.parametrize(
    ("wanted", "obtained", "shape", "dtype"),
    [
        (ScanSettings(600, "color", 16), ScanSettings(600, "color", 16), (120, 60, 3), np.uint16),
        (ScanSettings(350, "gray", 8), ScanSettings(400, "gray", 8), (80, 40), np.uint8),
        (ScanSettings(150, "lineart", 8), ScanSettings(150, "lineart", 1), (30, 15), bool),
    ],
)
def test_settings_are_honoured(folder, wanted, obtained, shape, dtype):
    [frame] = scan(simulator(folder), "flatbed", wanted)
    assert (frame.settings, frame.pixels.shape, frame.pixels.dtype) == (obtained, shape, dtype)


def test_an_area_stops_at_the_edge(folder):
    [frame] = scan(simulator(folder), "flatbed", ScanSettings(300, "color", 8, Area(1.27, 2.54, 100, 1.27)))
    np.testing.assert_array_equal(frame.pixels, picture(1)[30:45, 15:])
    assert frame.settings.area.width == pytest.approx(1.27)


def test_blur_is_cured_by_a_rescan_unless_it_is_always_there(folder):
    scanner = simulator(folder, blur=(Blur(1), Blur(2, always=True)))
    first = list(islice(start(scanner), 3))
    second = scan(scanner, again=tuple(frame.origin for frame in first))
    assert [frame.pixels.std() < 30 for frame in first + second] == [True, True, False, False, True, False]


@pytest.mark.parametrize("dpi", [400, 600])
def test_a_finer_scan_of_a_file_stays_sharp(tmp_path, dpi):
    [drawn] = scan(simulator(None), "flatbed", ScanSettings(300, "gray", 8, Area(30, 60, 40, 40)))
    Image.fromarray(drawn.pixels).save(tmp_path / "a.png")
    [fine] = scan(simulator(tmp_path), "flatbed", ScanSettings(dpi, "gray", 8))
    reduced = cv2.resize(fine.pixels, drawn.pixels.shape[::-1], interpolation=cv2.INTER_AREA)
    assert np.diff(reduced.astype(int)).std() > 0.88 * np.diff(drawn.pixels.astype(int)).std()


@pytest.mark.parametrize("kind", get_args(FaultKind))
def test_a_fault_happens_once_and_its_sheet_is_served_again(folder, kind):
    scanner = simulator(folder, faults=(PlannedFault(2, kind, "back"),), hang_seconds=0.01)
    frames, fault = until_fault(start(scanner, "duplex"))
    assert (numbers(frames), fault.kind) == ([1, 2, 3], kind)
    if kind in ("jam", "short", "io"):
        np.testing.assert_array_equal(fault.partial.pixels, picture(4)[:31])
    else:
        assert fault.partial is None
    assert numbers(scan(scanner, "duplex")) == [3, 4, 10, 11]


@pytest.mark.parametrize(("sheet", "expected"), [(1, [1] * 9), (3, [1] + [2] * 8)])
def test_a_feeder_that_never_ends(folder, sheet, expected):
    scanner = simulator(folder, faults=(PlannedFault(sheet, "repeat"),))
    assert numbers(islice(start(scanner), 9)) == expected
    assert numbers(scan(scanner))[0] == expected[-1] + 1


@pytest.mark.parametrize(
    "options", [{"faults": (PlannedFault(1, "hang"),), "hang_seconds": 600}, {"pages_per_minute": 0.1}]
)
def test_cancel_ends_a_wait(folder, options):
    scanner = simulator(folder, **options)
    frames = start(scanner)
    threading.Timer(0.05, scanner.cancel).start()
    assert until_fault(frames)[1].kind == "cancelled"


def test_a_cancelled_run_loses_no_sheet_and_the_next_run_is_free(folder):
    scanner = simulator(folder)
    frames, fault = until_fault(scanner.scan(Run(COLOUR, "feeder"), lambda share: scanner.cancel()))
    assert (frames, fault.kind) == ([], "cancelled")
    assert numbers(scan(scanner)) == [1, 2, 3, 4, 10, 11]


def test_images_come_no_sooner_than_the_speed_allows(folder):
    began = time.monotonic()
    assert len(scan(simulator(folder, pages_per_minute=3000), "duplex")) == 6
    assert time.monotonic() - began >= 6 * 0.02


def test_an_unreadable_file_fails_once_by_name(folder):
    (folder / "p3.png").write_bytes(b"")
    scanner = simulator(folder)
    frames, fault = until_fault(start(scanner))
    assert numbers(frames) == [1, 2]
    assert "p3.png" in str(fault)
    assert numbers(scan(scanner)) == [4, 10, 11]
    put(folder, 3)
    assert numbers(scan(scanner)) == [3]


def test_a_missing_folder():
    with pytest.raises(Fault, match="does not exist") as raised:
        simulator(Path("no such folder")).describe()
    assert raised.value.kind == "missing"


def test_a_drawn_stack_is_finished_after_a_jam_and_then_refilled():
    options = {"stack": 3, "kinds": ("separator", "music"), "faults": (PlannedFault(2),)}
    scanner = simulator(None, **options)
    frames = until_fault(start(scanner, settings=DRAFT))[0] + scan(scanner, settings=DRAFT)
    assert [frame.origin for frame in frames] == [
        "drawn:separator:0:1",
        "drawn:music:0:2",
        "drawn:separator:0:3",
    ]
    following = scan(scanner, "duplex", DRAFT)
    assert len(following) == 6
    [resumed] = scan(simulator(None, {frame.origin for frame in frames}, **options), "flatbed", DRAFT)
    np.testing.assert_array_equal(resumed.pixels, following[0].pixels)


def test_options_come_from_toml():
    text = 'kinds = ["memo"]\nblur = [{sheet = 2}]\nfaults = [{sheet = 3, kind = "repeat"}]'
    expected = SimulatorOptions(kinds=("memo",), blur=(Blur(2),), faults=(PlannedFault(3, "repeat"),))
    assert msgspec.toml.decode(text, type=SimulatorOptions) == expected
    for mistake in [
        "stack = 0",
        "kinds = []",
        'kinds = ["poster"]',
        "resolutions = [0]",
        "blur = [{sheet = 0}]",
    ]:
        with pytest.raises(msgspec.ValidationError, match=mistake.split()[0]):
            msgspec.toml.decode(mistake, type=SimulatorOptions)


@pytest.mark.parametrize("kind", ["too-dark", "washed-out", "streak", "cut-off", "turned"])
@pytest.mark.parametrize("always", [False, True])
def test_a_flaw_marks_its_sheets_alone_and_is_gone_on_a_rescan_unless_it_lasts(folder, kind, always):
    scanner = simulator(folder, flaws=(Flaw(2, kind, until=3, always=always),))
    frames = scan(scanner)[:4]
    changed = [not np.array_equal(frame.pixels, picture(n)) for n, frame in enumerate(frames, 1)]
    assert changed == [False, True, True, False]
    [again] = scan(scanner, again=(frames[1].origin,))
    assert np.array_equal(again.pixels, frames[1].pixels if always else picture(2))


def test_a_duplicate_is_fed_twice_and_takes_no_other_sheets_place(folder):
    frames = scan(simulator(folder, flaws=(Flaw(2, "duplicate"),)))
    assert numbers(frames) == [1, 2, 2, 3, 4, 10, 11]
