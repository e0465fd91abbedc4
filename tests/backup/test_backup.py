"""Verifying, backing up and restoring."""

import json
import os
import shutil
import sqlite3
from contextlib import closing, contextmanager

import msgspec
import pytest

from scanner_agent import AgentError, Client
from scanner_agent.backup import backup_folder, verify
from scanner_agent.daemon.service import private
from scanner_agent.store.files import checksum
from tests import paper
from tests.harness import Daemon, lines, run, until

SCANNED = 6
CONFIG = "[ocr]\nbackground = false\n[learning]\nmax_error = 0.04\n[simulator]\npages_per_minute = 300\n"


@pytest.fixture(scope="module")
def made(tmp_path_factory):
    """A taught station that has stopped. `early` was backed up while it scanned, and `late` at its end."""
    folder = tmp_path_factory.mktemp("upkeep")
    daemon = Daemon(folder, paper.stack(folder / "stack", paper.mixed(SCANNED)), config=CONFIG).start()
    try:
        scanning = daemon.client.scan("feeder")
        until(lambda: daemon.client.status().pages)
        back_up(daemon.client, folder / "early")
        daemon.wait(scanning)
        for page, (kind, _) in zip(daemon.pages(), paper.mixed(4), strict=False):
            daemon.validate(page, kind)
        shutil.copytree(folder / "early", folder / "late")
        (folder / "report").write_text(json.dumps(daemon.cli("backup", folder / "late")))
    finally:
        assert daemon.stop() == 0
    return folder


@pytest.fixture
def folder(made, tmp_path):
    """A copy to spoil, under a name that SQLite's URIs must quote."""
    return shutil.copytree(made, tmp_path / "a b?c#%41é")


@contextmanager
def opened(state):
    with private(state) as sockets, Client(sockets, timeout=60) as client:
        yield client


def back_up(client, dest):
    return backup_folder.back_up(client, dest, lambda _: None)


def restore(source, state, despite_damage=False):
    return backup_folder.restore(source, state, despite_damage, lambda _: None)


def captures(folder):
    return sorted(folder.glob("captures/*/*.tif"))


def flip_a_bit(path, offset=5000):
    data = bytearray(path.read_bytes())
    data[offset] ^= 1
    path.write_bytes(data)


def change(database, sql):
    with closing(sqlite3.connect(database)) as db, db:
        db.executescript(sql)


def record(state):
    """What a station shows, and what its models make of the pages that wait."""
    with opened(state) as client:
        shown = [client.wait_idle().settings, list(client.all_pages()), client.log(), client.classes()]
        assert len(shown[1]) == SCANNED
        assert client.wait(client.rejudge().job).done == 2
        verdicts = [page.content for page in client.all_pages()]
    assert verdicts[-1].scores
    return msgspec.json.encode([shown, verdicts]).replace(bytes(state), b"")


def test_a_restored_station_has_the_same_pages_log_and_verdicts(folder):
    [done] = lines(run("restore", folder / "late", "--state", folder / "new", "--json"))
    assert (done["files"], done["damaged"]) == (SCANNED, 0)
    assert record(folder / "new") == record(folder / "state")
    assert (folder / "new" / "config.toml").read_text() == CONFIG


def test_a_backup_made_while_scanning_is_whole_and_the_next_skips_its_captures(folder):
    early = restore(folder / "early", folder / "new")
    with opened(folder / "new") as client:
        assert client.status().pages == early.files == len(captures(folder / "new")) > 0
    [late] = json.loads((folder / "report").read_text())
    assert (late["files"], late["copied"], late["damaged"]) == (SCANNED, SCANNED - early.files, 0)
    assert len(list(folder.glob("late/*.sqlite"))) == 1
    assert not list(folder.glob("state/uploads/*"))


def test_verify_names_each_bad_capture_and_passes_over_the_pruned(folder):
    state = folder / "state"
    changed, missing, pruned, *_ = captures(state)
    flip_a_bit(changed)
    missing.unlink()
    pruned.unlink()
    change(state / "station.sqlite", "UPDATE captures SET pruned = 1 WHERE id = 3")
    *bad, total = lines(run("verify", "--state", state, "--json", status=1))
    assert [(state / one["file"], one["problem"], one["pages"]) for one in bad] == [
        (changed, "changed", [1]),
        (missing, "missing", [2]),
    ]
    assert (total["files"], total["damaged"]) == (SCANNED - 1, 2)


def test_captures_are_checked_in_parts_and_a_shared_file_once(folder, monkeypatch):
    monkeypatch.setattr(verify, "_FILES_AT_ONCE", 2)
    share = (
        "UPDATE captures SET (path, sha256, size) = (SELECT path, sha256, size FROM captures WHERE id = 2)"
    )
    change(folder / "state" / "station.sqlite", f"{share} WHERE id = 3")
    flip_a_bit(captures(folder / "state")[1])
    with opened(folder / "state") as client:
        assert client.check_database() == []
        parts = list(client.check_all_captures())
    assert [part.files for part in parts] == [2, 2, 1]
    assert [one.pages for part in parts for one in part.damage] == [[2, 3]]


def test_a_corrupt_database_is_found(folder):
    database = folder / "state" / "station.sqlite"
    wrong_index = "replace(sql, '(job)', '(size)') WHERE name = 'captures_by_job'"
    change(database, f"PRAGMA writable_schema = ON; UPDATE sqlite_schema SET sql = {wrong_index}")
    with opened(folder / "state") as client:
        [damage] = client.check_database()
    assert (damage.file, damage.problem) == ("station.sqlite", "corrupt")
    assert "captures_by_job" in damage.error
    data = database.read_bytes()
    database.write_bytes(data[:4096] + bytes(len(data) - 4096))
    with pytest.raises(AgentError, match=r"station\.sqlite"), opened(folder / "state"):
        pass


def test_a_backup_mends_its_own_damage_and_reports_the_stations(folder):
    ours, theirs = captures(folder / "late"), captures(folder / "state")
    flip_a_bit(ours[0])
    flip_a_bit(theirs[1])
    theirs[2].unlink()
    with opened(folder / "state") as client:
        mended, fresh = back_up(client, folder / "late"), back_up(client, folder / "fresh")
    assert (mended.copied, mended.damage) == (1, [])
    assert not restore(folder / "late", folder / "new").damage
    assert [(one.problem, one.pages) for one in fresh.damage] == [("changed", [2]), ("unreadable", [3])]

    refused = run("restore", folder / "fresh", "--state", folder / "partly", "--json", status=1)
    assert [one["problem"] for one in lines(refused)] == ["changed", "missing"]
    assert [path.name for path in (folder / "partly").iterdir()] == ["lock"]
    assert len(restore(folder / "fresh", folder / "partly", despite_damage=True).damage) == 2
    assert len(captures(folder / "partly")) == SCANNED - 1


def test_a_capture_pruned_during_a_backup_is_pruned_in_it(folder):
    second = captures(folder / "state")[1]

    def prune(done):
        change(folder / "state" / "station.sqlite", "UPDATE captures SET pruned = 1 WHERE id = 2")
        second.unlink(missing_ok=True)

    with opened(folder / "state") as client:
        assert not backup_folder.back_up(client, folder / "fresh", prune).damage
    restored = restore(folder / "fresh", folder / "new")
    assert (restored.files, restored.damage) == (SCANNED - 1, [])


def test_a_backup_that_is_cut_short_or_refused_leaves_the_earlier_one(folder):
    def interrupt(done):
        raise KeyboardInterrupt

    def contents(dest):
        return {path: checksum(path) for path in dest.rglob("*") if path.is_file()}

    late, before = folder / "late", contents(folder / "late")
    with opened(folder / "state") as client:
        with pytest.raises(KeyboardInterrupt):
            backup_folder.back_up(client, late, interrupt)
        with pytest.raises(AgentError, match="in use"):
            backup_folder.back_up(client, late, lambda _: back_up(client, late))
        for dest in ("stack", "state"):
            with pytest.raises(AgentError, match="holds other files"):
                back_up(client, folder / dest)
    restore(folder / "early", folder / "older")
    for state in ("older", "afresh"):
        with opened(folder / state) as client, pytest.raises(AgentError, match="another station"):
            back_up(client, late)
    assert contents(late) == before


def test_restore_refuses_a_station_and_a_spoilt_backup(folder):
    late, new = folder / "late", folder / "new"
    with pytest.raises(AgentError, match="holds a station"):
        restore(late, folder / "state")
    (folder / "state" / "station.sqlite").unlink()
    with pytest.raises(AgentError, match="holds a station"):
        restore(late, folder / "state")
    with pytest.raises(AgentError, match="no finished backup"):
        restore(folder / "stack", new)
    [database] = late.glob("*.sqlite")
    for sql, refusal in [
        ("UPDATE captures SET path = 'captures/../../x.tif' WHERE id = 1", "outside its folder"),
        ("PRAGMA user_version = 999", "newer scanner-agent"),
    ]:
        change(database, sql)
        with pytest.raises(AgentError, match="does not match its checksum"):
            restore(late, new)
        (late / "backup.json").write_bytes(
            msgspec.json.encode(backup_folder.Manifest(0, database.name, checksum(database)))
        )
        with pytest.raises(AgentError, match=refusal):
            restore(late, new)
    assert not (new / "station.sqlite").exists()


@pytest.mark.skipif(os.geteuid() != 0, reason="only root gives files away")
def test_what_root_restores_belongs_to_the_folders_owner(made, tmp_path):
    os.chown(tmp_path, 4321, 4321)
    restore(made / "late", tmp_path)
    assert {(path.stat().st_uid, path.stat().st_gid) for path in tmp_path.rglob("*")} == {(4321, 4321)}
