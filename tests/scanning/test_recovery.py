"""A database that is lost, old or damaged, and a disk that is full."""

import errno
import shutil
import sqlite3
from contextlib import closing

import pytest

from scanner_agent.domain.page import Capture, Page
from scanner_agent.editing import batches
from scanner_agent.scanning import intake
from scanner_agent.scanning.scanner_session import ScanOptions
from scanner_agent.station import Devices, Station, set_up
from scanner_agent.store.captures import CaptureTarget
from scanner_agent.store.store import Store
from scanner_agent.wire import requests
from scanner_drivers.simulator import Simulator, SimulatorOptions
from tests.harness import run

SMALL = "simulator = { stack = 2, resolutions = [75] }"


def files(state):
    return {path: path.read_bytes() for path in sorted(state.glob("captures/*/*"))}


def lose_database(state):
    for path in state.glob("station.sqlite*"):
        path.unlink()


def test_captures_outlast_their_database_and_become_pages_again(serve, tmp_path):
    daemon = serve(config=SMALL)
    daemon.scan("feeder")
    daemon.stop()
    shutil.copy(daemon.state / "station.sqlite", tmp_path / "older.sqlite")
    daemon.start().scan("feeder")
    daemon.stop()
    stored = files(daemon.state)
    shutil.copy(tmp_path / "older.sqlite", daemon.state / "station.sqlite")

    *found, summary = daemon.cli("verify", status=1)
    assert [(daemon.state / one["file"], one["problem"]) for one in found] == [
        (path, "unrecorded") for path in list(stored)[2:]
    ]
    assert summary["damaged"] == 2
    daemon.start().scan("feeder")
    daemon.client.wait_idle()
    assert stored.items() <= files(daemon.state).items()
    assert sum("recovered" in page.reasons for page in daemon.pages()) == 2
    daemon.stop()

    lose_database(daemon.state)
    assert daemon.cli("recover") == [{"files": 6}]
    daemon.start()
    assert [page.captures[0].path for page in daemon.pages()] == list(map(str, files(daemon.state)))
    assert daemon.cli("verify")[-1]["damaged"] == 0


def test_no_capture_takes_the_name_of_a_file_that_is_there(tmp_path):
    def receive(store, content):
        place = CaptureTarget(page=Page(batch=batches.select(store, "b").id))
        intake.receive(
            store, lambda file: file.write(content), ".tif", [Capture(device="", source="")], place
        )

    for content in (b"a", b"b"):
        with closing(Store(tmp_path)) as store:
            set_up(store, None)
            receive(store, content)
        lose_database(tmp_path)
    with closing(Store(tmp_path)) as store:
        set_up(store, None)
        receive(store, b"c")
        (tmp_path / "captures/00000/00000004.tif").write_bytes(b"d")
        receive(store, b"e")
    assert b"".join(files(tmp_path).values()) == b"abcde"


def test_a_damaged_database_is_named_with_its_remedy(store):
    root, size = store.db.value("SELECT rootpage FROM sqlite_master WHERE name = 'captures'"), 4096
    page = Page(batch=batches.select(store, "b").id)
    intake.record(
        store, "lock", "", [Capture(device="", source="", inspected=True)], CaptureTarget(page=page)
    )
    store.close()
    with (store.folder / "station.sqlite").open("r+b") as file:
        file.seek((root - 1) * size)
        file.write(bytes(size))
    message = run("page", "rotate", 1, "--to", 90, "--state", store.folder, status=1).stderr
    assert "The database is damaged" in message and "scanner-agent recover" in message


def test_a_first_sheet_that_cannot_be_stored_is_named_as_passed(store, monkeypatch):
    def no_space(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    simulator = Simulator(None, SimulatorOptions(stack=2, resolutions=(75,)), store.captures.has_whole)
    runner = Station(store, Devices(("sim:", simulator)), ScanOptions(), {}).scan_worker
    job = runner.scan("Ada", requests.Scan("feeder", "b"))
    monkeypatch.setattr("scanner_agent.scanning.intake.write_with_checksum", no_space)
    runner.work()
    assert "No space" in store.jobs.get(job).message and "must be fed again" in store.jobs.get(job).message


def test_a_run_that_meets_a_full_disk_is_paused_once_there_is_room(store, monkeypatch):
    simulator = Simulator(None, SimulatorOptions(stack=4, resolutions=(75,)), store.captures.has_whole)
    runner = Station(store, Devices(("sim:", simulator)), ScanOptions(), {}).scan_worker
    job, execute = runner.scan("Ada", requests.Scan("feeder", "b")), store.db.execute

    def full_once_two_files_are_written(sql, *params):
        if len(files(store.folder)) == 2 and not sql.startswith("SELECT"):
            raise sqlite3.OperationalError("database or disk is full")
        return execute(sql, *params)

    with monkeypatch.context() as patch, pytest.raises(sqlite3.OperationalError):
        patch.setattr(store.db, "execute", full_once_two_files_are_written)
        runner.work()
    runner.work()
    batch = batches.find(store, "b")
    assert (batch.state, batch.sheets, batch.reload_sheet) == ("paused", 2, 3)
    assert "disk is full" in store.jobs.get(job).message and "sheet 3" in store.jobs.get(job).message
