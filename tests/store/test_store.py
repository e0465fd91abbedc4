import re
import sqlite3
import threading
from contextlib import closing
from pathlib import Path

import pytest

import scanner_agent
from scanner_agent import AgentError
from scanner_agent.domain.page import Capture, Page
from scanner_agent.editing import batches
from scanner_agent.scanning import intake
from scanner_agent.store.captures import CaptureTarget
from scanner_agent.store.database import MIGRATIONS, Database


def test_a_migration_is_preceded_by_a_snapshot_and_a_newer_format_is_refused(tmp_path):
    path, now = tmp_path / "station.sqlite", len(MIGRATIONS)
    with closing(Database(path)) as db:
        db.execute("INSERT INTO notices (time, message) VALUES (0, 'kept')")
    with pytest.raises(sqlite3.OperationalError):
        Database(path, [*MIGRATIONS, "DELETE FROM notices; NONSENSE"])
    with closing(
        Database(path, [*MIGRATIONS, "UPDATE notices SET message = message || ' and migrated'"])
    ) as db:
        assert db.value("SELECT message FROM notices") == "kept and migrated"
    with closing(Database(tmp_path / f"station.v{now}.sqlite")) as snapshot:
        assert snapshot.value("SELECT message FROM notices") == "kept"
    with pytest.raises(AgentError, match="newer"):
        Database(path)


def test_a_failed_transaction_changes_nothing_and_tells_nobody(store):
    heard = []
    store.db.listeners.append(heard.append)
    with pytest.raises(ZeroDivisionError), store.transaction():
        store.pages.insert(Page(batch=batches.select(store, "b").id))
        raise ZeroDivisionError
    assert (heard, store.pages.where(), store.tallies.counts("states")) == ([], [], {})


def test_a_thread_that_skips_syncs_leaves_every_other_commit_synced(store):
    normal, full, levels = 1, 2, []

    def commit():
        with store.transaction():
            levels.append(store.db.value("PRAGMA synchronous"))

    def commit_and_fail():
        commit()
        with pytest.raises(ZeroDivisionError), store.transaction():
            raise ZeroDivisionError

    store.db.skip_syncs(thread := threading.Thread(target=commit_and_fail))
    thread.start()
    thread.join()
    commit()
    assert levels == [normal, full]


def test_a_whole_file_that_was_not_recorded_becomes_its_page_at_the_next_start(store):
    place, captures = (
        CaptureTarget(page=Page(batch=batches.select(store, "b").id)),
        [Capture(device="d", source="feeder")],
    )

    def torn(file):
        file.write(b"ha")
        raise OSError("no space")

    with pytest.raises(OSError, match="no space"):
        intake.receive(store, torn, ".tif", captures, place)
    store.db.execute("CREATE TRIGGER dying BEFORE INSERT ON captures BEGIN SELECT raise(FAIL, 'died'); END")
    with pytest.raises(sqlite3.IntegrityError):
        intake.receive(store, lambda file: file.write(b"whole"), ".tif", captures, place)
    store.db.execute("DROP TRIGGER dying")

    intake.finish_arrivals(store)
    [page], [capture] = store.pages.where(), store.captures.where()
    assert (page.sheet, page.derived.master, (store.folder / capture.path).read_bytes()) == (
        1,
        capture.id,
        b"whole",
    )
    assert len([path for path in (store.folder / "captures").rglob("*") if path.is_file()]) == 1


def test_sql_lives_in_the_store():
    package = Path(scanner_agent.__file__).parent
    sql = re.compile(
        r"\b(SELECT|INSERT INTO|DELETE FROM|UPDATE \w+ SET|PRAGMA)\b|db\.(execute|value|column)\("
    )
    sources = [path for path in package.rglob("*.py") if package / "store" not in path.parents]
    assert [path.name for path in sources if sql.search(path.read_text())] == []
