import csv
import json
import os
import signal
import sqlite3
import subprocess
from contextlib import closing

import numpy as np
import psutil
import pytest
import tifffile

from tests.bulk.pages import drawn, labelled, save
from tests.harness import COMMAND, until


def verdicts(row):
    return {key: value for key, value in row.items() if key not in ("file", "page")}


def start(*args):
    command = [*COMMAND, "classify", *map(str, args), "--json"]
    return subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)


def test_pages_come_in_order_and_each_bad_file_fails_alone(command, state, tmp_path, cache):
    box, page = tmp_path / "box", drawn("music", 0)
    save(box / "p1 é.PNG", page)
    save(box / "p2.tif", drawn("blank", 0), page, compression="tiff_lzw")
    (box / "p3.jpg").write_bytes(b"")
    (box / "p4.png").write_bytes((box / "p1 é.PNG").read_bytes()[:2000])
    os.mkfifo(box / "p5.tif")
    tifffile.imwrite(box / "p10.tif", np.asarray(page).astype(np.uint16) * 257, photometric="rgb")
    save(box / "p11.webp", page, lossless=True)
    named = save(tmp_path / ".scan.dat", page, format="BMP", dpi=(0, 0))
    (tmp_path / "empty").mkdir()

    *rows, empty = command(
        "classify", named, box, tmp_path / "absent.tif", tmp_path / "empty", "--state", state, status=1
    )
    assert empty == {"file": str(tmp_path / "empty"), "error": "The folder holds no image files."}
    assert [(row["file"].rpartition("/")[2], row.get("page")) for row in rows] == [
        *[(".scan.dat", 1), ("p1 é.PNG", 1), ("p2.tif", 1), ("p2.tif", 2), ("p3.jpg", None)],
        *[("p4.png", None), ("p5.tif", None), ("p10.tif", 1), ("p11.webp", 1), ("absent.tif", None)],
    ]
    assert all(set(row) == {"file", "error"} for row in rows if "page" not in row)
    assert (rows[2]["state"], rows[2]["quality"], rows[2]["content"]["label"]) == ("blank", None, None)
    assert all(verdicts(rows[index]) == verdicts(rows[0]) for index in (1, 3, 7, 8))
    fields = (
        "file page width height dpi blank state reasons protocol content quality"
        " rotation crop half flags barcodes"
    )
    assert " ".join(rows[0]) == fields
    assert (rows[0]["width"], rows[0]["height"], rows[0]["content"]["best"]) == (*page.size, "music")
    assert not list(cache.iterdir())


def test_a_station_warns_once(command, tmp_path, monkeypatch):
    monkeypatch.setenv("TESSDATA_PREFIX", str(tmp_path))
    file, state = save(tmp_path / "a" / "b" / "memo.png", drawn("memo", 0)), tmp_path / "state"
    command("classify", file, "--state", state, status=1)
    assert "no station" in command.err and not state.exists()

    command("learn", tmp_path / "a", "--task", "quality", "--preset", "mailroom", "--state", state)
    assert command.text("classify", file, file, "--state", state).count(str(file)) == 2
    assert command.err.count("No content class is trained") == command.err.count("without their text") == 1


@pytest.mark.parametrize("how", [signal.SIGKILL, signal.SIGINT])
def test_an_interrupted_run_goes_on_unless_the_file_or_the_models_changed(
    command, state, tmp_path, cache, how
):
    box = labelled(tmp_path / "box", range(3))
    running = start(box, "--state", state, "--jobs", 1)
    first, second = (json.loads(running.stdout.readline()) for _ in range(2))
    children = psutil.Process(running.pid).children()
    running.send_signal(how)
    assert "Traceback" not in running.communicate()[1] and running.returncode
    assert not psutil.wait_procs(children, 20, None)[1] or all(one.status() == "zombie" for one in children)

    [journal] = cache.glob("*.sqlite")
    with closing(sqlite3.connect(journal)) as db, db:
        db.execute("UPDATE pages SET row = json_set(CAST(row AS TEXT), '$.state', 'from the journal')")
    if how == signal.SIGINT:
        command("classes", "deactivate", "print", "--state", state)
        assert "from the journal" not in command.text("classify", box, "--state", state, "--jobs", 1)
        return
    changed = box / "map" / "1.tif"
    before = changed.stat()
    os.utime(save(changed, drawn("print", 0)), ns=(before.st_atime_ns, before.st_mtime_ns))
    rows = command("classify", box, "--state", state, "--jobs", 1)
    assert len(rows) == 9 and "Resuming" in command.err and not list(cache.iterdir())
    assert rows[0] == first | {"state": "from the journal"}
    assert (rows[1]["file"], rows[1]["content"]["best"]) == (second["file"], "print")


def test_a_cluster_gives_the_same_results_though_a_worker_is_killed(command, state, tmp_path):
    distributed = pytest.importorskip("distributed")
    box = labelled(tmp_path / "box", range(3))
    save(box / "two.tif", drawn("map", 0).rotate(180), drawn("blank", 0))
    (box / "void.tif").write_bytes(b"II*\0 damaged")
    expected = command("classify", box, "--state", state, "--jobs", 1, status=1)

    # Without a dashboard Dask still serves its health over HTTP, by default on every interface.
    http = {"dashboard": False, "dashboard_address": "127.0.0.1:0"}
    local = {"host": "127.0.0.1", "dashboard_address": None, "scheduler_kwargs": http}
    with distributed.LocalCluster(n_workers=0, **local) as cluster:
        program = [COMMAND[0], "-m", "distributed.cli.dask_worker", cluster.scheduler_address]
        program += ["--host=127.0.0.1", "--nthreads=1", "--no-nanny", "--no-dashboard"]
        program += ["--dashboard-address=127.0.0.1:0", f"--local-directory={tmp_path}"]
        pair = [psutil.Popen(program, stderr=subprocess.DEVNULL) for _ in range(2)]
        try:
            until(lambda: len(cluster.scheduler.workers) == 2)
            running = start(box, "--state", state, "--cluster", cluster.scheduler_address, "--jobs", 2)
            lines = [running.stdout.readline()]
            victim = next(worker for worker in pair if worker.children())
            victim.kill()
            lines += running.stdout.readlines()
            assert "Traceback" not in running.stderr.read() and running.wait() == 1
            assert len(cluster.scheduler.workers) == 1
            until(lambda: not any(worker.children() for worker in pair if worker is not victim))
        finally:
            for worker in pair:
                worker.kill()
                worker.wait()
    assert list(map(json.loads, lines)) == expected


def test_a_malformed_cluster_address_is_refused(command, state, source):
    pytest.importorskip("distributed")
    for address in ("foo://127.0.0.1:1", "127.0.0.1:port"):
        assert not command("classify", source, "--state", state, "--cluster", address, status=1)
        assert "No Dask scheduler answers" in command.err


def test_every_awkward_format_is_classified(command, state, corpus):
    rows = command("classify", corpus / "formats", "--state", state)
    with (corpus / "formats" / "index.csv").open() as index:
        expected = {row["file"]: int(row["pages"]) for row in csv.DictReader(index)}
    assert {row["file"].rpartition("/")[2]: row["page"] for row in rows} == expected
