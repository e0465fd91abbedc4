import io
import os
import threading
from types import SimpleNamespace

import numpy as np
import pytest
from PIL import Image

from scanner_drivers import watched
from scanner_drivers.scanner import Fault
from scanner_drivers.watched import WatchedFolder
from tests.harness import until


def image(seed, format="TIFF", pages=1):
    page = Image.fromarray(np.random.default_rng(seed).integers(1, 256, (400, 400), np.uint8))
    file = io.BytesIO()
    page.save(file, format, **({"save_all": True, "append_images": [page]} if pages == 2 else {}))
    return file.getvalue()


def at_once(folder, seen=lambda origin: False, stamps=None, slow_seconds=60):
    return WatchedFolder(folder, seen, {} if stamps is None else stamps, 0, slow_seconds=slow_seconds)


def names(folder):
    return [arrival.path.name for arrival in folder.poll()]


class Station:
    """Polls a folder on a clock of its own, and remembers what it was given."""

    def __init__(self, folder):
        self.folder, self.origins, self.now = folder, set(), 0.0
        self.restart()

    def restart(self):
        self.watcher = WatchedFolder(self.folder, self.origins.__contains__, {}, slow_seconds=60)

    def after(self, seconds):
        """What arrives now and at a second poll that much later."""
        arrivals = list(self.watcher.poll())
        self.now += seconds
        arrivals += self.watcher.poll()
        self.origins.update(arrival.origin for arrival in arrivals)
        return [arrival.path.name + "!" * bool(arrival.error) for arrival in arrivals]


@pytest.fixture
def station(tmp_path, monkeypatch):
    station = Station(tmp_path)
    monkeypatch.setattr(watched, "time", SimpleNamespace(monotonic=lambda: station.now))
    return station


def test_settled_files_come_once_in_name_order_also_across_restarts(station, tmp_path):
    for name in ("p10.tif", "p2.TIF", "._p2.TIF", "Thumbs.db"):
        (tmp_path / name).write_bytes(image(0))
    assert station.after(1) == []
    assert station.after(1) == ["p2.TIF", "p10.tif"]
    assert station.after(100) == []
    os.utime(tmp_path / "p10.tif", (0, 0))
    station.restart()
    assert station.after(100) == []
    assert len(list(tmp_path.iterdir())) == 4


def test_a_file_replaced_with_the_same_size_and_date_is_taken_again(station, tmp_path):
    for seed in range(2):
        (tmp_path / "new").write_bytes(image(seed))
        os.utime(tmp_path / "new", (0, 0))
        (tmp_path / "new").replace(tmp_path / "a.tif")
        assert station.after(2) == ["a.tif"]


@pytest.mark.parametrize(("format", "pages"), [("TIFF", 1), ("TIFF", 2), ("JPEG", 1), ("PNG", 1), ("PDF", 2)])
def test_a_writer_may_pause(station, tmp_path, format, pages):
    data, path = image(0, format, pages), tmp_path / f"a.{format}"
    for share in (0, 0.3, 0.8):
        path.write_bytes(data[: int(share * len(data))])
        assert station.after(30) == []
    path.write_bytes(data)
    assert station.after(2) == [path.name]


def test_a_copy_that_reserved_its_size_is_waited_for(station, tmp_path):
    data = image(0)
    (tmp_path / "a.tif").write_bytes(data[:50_000].ljust(len(data), b"\0"))
    assert station.after(30) == []
    assert station.after(30) == ["a.tif"], "a page may really end in black"


def test_a_broken_file_is_reported_once_and_holds_nothing_up(station, tmp_path):
    (tmp_path / "a.tif").write_bytes(image(0)[:999])
    (tmp_path / "b.tif").write_bytes(image(1))
    assert station.after(2) == ["b.tif"]
    assert station.after(60) == ["a.tif!"]
    assert station.after(60) == []
    (tmp_path / "a.tif").write_bytes(image(0))
    assert station.after(2) == ["a.tif"]


def test_an_arrival_that_could_not_be_stored_comes_again(tmp_path):
    (tmp_path / "a.tif").write_bytes(image(0))
    watcher = at_once(tmp_path)
    dropped = next(watcher.poll())
    assert list(watcher.poll()) == [dropped]
    assert list(watcher.poll()) == []


def test_taken_files_are_not_looked_into_again(tmp_path):
    for number in range(20):
        (tmp_path / f"{number}.tif").touch()
    asked = []
    watcher = at_once(tmp_path, lambda origin: not asked.append(origin))
    assert [*watcher.poll(), *watcher.poll()] == []
    assert len(asked) == 20


def test_remembered_stamps_spare_reading_the_folder_at_a_start(tmp_path):
    stamps, asked = {}, []
    for name in ("a.tif", "b.tif"):
        (tmp_path / name).write_bytes(image(0))
    assert names(at_once(tmp_path, stamps=stamps)) == ["a.tif", "b.tif"]
    (tmp_path / "b.tif").write_bytes(image(1))
    assert names(at_once(tmp_path, asked.append, stamps)) == ["b.tif"]
    assert all(origin.startswith("folder:b.tif:") for origin in asked), "only a hashed file is asked about"


def test_a_file_that_changes_before_it_is_copied_is_not_stored(tmp_path):
    (tmp_path / "a.tif").write_bytes(image(0))
    arrival = next(at_once(tmp_path).poll())
    (tmp_path / "a.tif").write_bytes(image(1, pages=2))
    with pytest.raises(Fault, match="changed while it was copied"):
        arrival.copy_to(io.BytesIO())


def test_a_missing_folder(tmp_path):
    with pytest.raises(Fault, match="does not exist") as raised:
        list(at_once(tmp_path / "gone").poll())
    assert raised.value.kind == "missing"


def test_a_file_that_is_put_off_holds_nothing_up_and_comes_again(station, tmp_path):
    for name in ("a.tif", "b.tif"):
        (tmp_path / name).write_bytes(image(0))
    folder, came = at_once(tmp_path), []
    for arrival in folder.poll():
        came.append(arrival.path.name)
        if came == ["a.tif"]:
            folder.put_off(arrival.path, "No room.")
    assert (came, names(folder)) == (["a.tif", "b.tif"], [])
    assert folder.problems == [f"{tmp_path}/a.tif is not taken yet. No room."]
    station.now += 5
    assert (names(folder), folder.problems) == (["a.tif"], [])


@pytest.mark.skipif(os.geteuid() == 0, reason="root may read everything")
def test_what_may_not_be_read_holds_nothing_up(tmp_path):
    for name in ("a.tif", "b.tif"):
        (tmp_path / name).write_bytes(image(0))
    (tmp_path / "a.tif").chmod(0)
    (tmp_path / "private").mkdir(0)
    folder = at_once(tmp_path)
    assert names(folder) == ["b.tif"]
    assert ["Permission denied" in problem for problem in folder.problems] == [True, True]
    (tmp_path / "a.tif").chmod(0o600)
    (tmp_path / "private").chmod(0o700)
    assert (names(folder), folder.problems) == (["a.tif"], [])


def test_later_files_go_ahead_of_one_that_is_slow_to_decode(tmp_path, monkeypatch):
    for name in ("a.tif", "b.tif"):
        (tmp_path / name).write_bytes(image(0))
    decoded, survey = threading.Event(), watched.isolated.survey

    def slow_survey(path, check):
        assert path.name != "a.tif" or decoded.wait(60)
        return survey(path, check)

    monkeypatch.setattr(watched.isolated, "survey", slow_survey)
    folder = at_once(tmp_path, slow_seconds=0.01)
    assert until(lambda: names(folder)) == ["b.tif"]
    decoded.set()
    assert until(lambda: names(folder)) == ["a.tif"]


def test_the_bins_and_snapshots_of_a_nas_are_not_read(tmp_path):
    for name in ("#recycle", "@Recycle", "#snapshot", "@Recently-Snapshot", "$Recycle.Bin", "#2 urgent"):
        (tmp_path / name).mkdir()
        (tmp_path / name / "letter.tif").write_bytes(image(0))
    assert [arrival.path.parent.name for arrival in at_once(tmp_path).poll()] == ["#2 urgent"]


def test_a_file_of_another_type_is_a_problem_while_it_is_there(tmp_path):
    for name in ("scan.xps", "index.xml", "Thumbs.db", "shot.CR2"):
        (tmp_path / name).write_bytes(b"PK")
    (tmp_path / "shot.jpg").write_bytes(image(0, "JPEG"))
    folder = at_once(tmp_path)
    assert names(folder) == ["shot.jpg"]
    [problem] = folder.problems
    assert problem.startswith(f"{tmp_path}/scan.xps is of a type that is not read. Save")
    (tmp_path / "scan.xps").unlink()
    assert (names(folder), folder.problems) == ([], [])


def test_a_large_folder_is_listed_less_often_and_nothing_is_missed(tmp_path, monkeypatch):
    for number in range(100):
        (tmp_path / f"{number}.tif").touch()
    os.utime(tmp_path, (0, 0))
    listings, walk, old = [], watched.walk_files, [True]
    monkeypatch.setattr(watched, "_FILES_A_POLL", 10)
    monkeypatch.setattr(watched, "walk_files", lambda *args: listings.append(1) or walk(*args))
    folder = at_once(tmp_path, lambda origin: bool(old))
    assert ([names(folder) for _ in range(21)], len(listings)) == ([[]] * 21, 3)
    old.clear()
    for name in ("new.tif", "99.tif"):
        (tmp_path / name).write_bytes(image(0))
        assert names(folder) == [name], "a new file, and one that came lately, are seen at once"
    (tmp_path / "0.tif").write_bytes(image(0))
    assert [name for _ in range(10) for name in names(folder)] == ["0.tif"]
