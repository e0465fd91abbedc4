import os
import time

import psutil
import pytest

from scanner_agent.bulk.classify import list_files
from scanner_agent.bulk.worker_pool import WorkerPool, in_order, threads
from scanner_agent.store.classify_journal import Journal
from scanner_drivers.files import ImageError
from tests.bulk.pages import drawn, save


def test_a_crash_a_hang_and_an_exception_each_fail_one_call(tmp_path):
    page = save(tmp_path / "page.png", drawn("print", 0))
    others, workers = set(psutil.Process().children()), WorkerPool(seconds=3)
    with pytest.raises(ImageError, match="TypeError"):
        workers.call("count")
    [child] = set(psutil.Process().children()) - others
    child.suspend()
    with pytest.raises(ImageError, match="given up after 3 s"):
        workers.call("count", str(page))
    assert workers.call("count", str(page)).result == 1

    [child] = set(psutil.Process().children()) - others
    child.suspend()
    with threads(1, workers.close) as executor, pytest.raises(ImageError, match=r"died \(Killed\)"):
        call = executor.submit(workers.call, "count", str(page))
        time.sleep(0.5)
        child.kill()
        call.result()


def test_items_are_taken_only_a_little_ahead_and_come_back_in_order():
    items = iter(range(1000))
    with threads(3, lambda: None) as executor:
        results = in_order(executor, lambda item: time.sleep(item % 2 / 100) or -item, items, ahead=5)
        assert [next(results)[1].result() for _ in range(4)] == [0, -1, -2, -3]
        assert next(items) == 9


def test_a_listing_keeps_the_order_given_and_names_an_empty_folder(tmp_path):
    box, empty, odd = tmp_path / "box", tmp_path / "empty", os.fsdecode(b"\xff.png")
    box.mkdir()
    empty.mkdir()
    for name in ("p10.TIF", "p2.tif", odd, "._p2.tif", "Thumbs.db"):
        (box / name).touch()
    listing = list_files([box / "Thumbs.db", empty, box, tmp_path / "absent"])
    assert [path.name for path in listing] == ["Thumbs.db", "empty", "p2.tif", "p10.TIF", odd, "absent"]


def test_a_journal_that_is_damaged_or_cannot_be_made_costs_a_warning(cache, tmp_path, monkeypatch):
    warnings = []
    journal = Journal("run", warnings.append)
    journal.add("file", 2, 1, {"blank": True})
    assert Journal("run", warnings.append).rows("file") == (2, {1: {"blank": True}})
    [path] = cache.glob("*.sqlite")
    journal.discard()
    path.write_bytes(b"no database" * 100)
    assert Journal("run", warnings.append).rows("file") == (None, {})
    assert len(warnings) == 1 and not path.exists()

    (tmp_path / "file").touch()
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "file"))
    Journal("run", warnings.append).add("file", 1, 0, {})
    assert len(warnings) == 2 and "cannot be resumed" in warnings[1]
