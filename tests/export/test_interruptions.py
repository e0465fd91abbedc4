import errno
import hashlib
import itertools
import os
import resource
import shutil
import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import pytest

from scanner_agent import AgentError, Client
from scanner_agent.export import folder as folders
from tests.export.support import export, files, master, new_batch, states
from tests.harness import COMMAND


class Dying(Client):
    """Loses its daemon for good just before or after a write to the ledger, and so can tidy nothing up."""

    def __init__(self, state, moments):
        super().__init__(state)
        self.moments = moments

    def call(self, request, *args, **kwargs):
        self._live(request)
        result = super().call(request, *args, **kwargs)
        self._live(request)
        return result

    def _live(self, request):
        self.moments -= request.op in ("stage_delivery", "confirm_delivery", "retire_deliveries")
        if self.moments < 0:
            raise AgentError("no-daemon", "The power failed.")


def consume(folder):
    """Take the visible files away, and return their checksums."""
    taken = []
    for path in sorted(folder.rglob("*.tif")):
        taken.append(hashlib.sha256(path.read_bytes()).hexdigest())
        path.unlink()
    return taken


@pytest.fixture(scope="module")
def batch(lab):
    name = new_batch(lab, pinned_class="leaf")
    return name, [master(lab.scan("flatbed")[0]).sha256 for _ in range(2)]


def test_a_crash_at_any_moment_gives_each_file_once_though_a_consumer_takes_them(lab, batch, tmp_path):
    name, checksums = batch
    for moment in itertools.count():
        out = tmp_path / str(moment)
        with Dying(lab.state, moment) as client, suppress(AgentError):
            export(client, out, name)
            break
        taken = consume(out)
        export(lab.client, out, name)
        assert taken + consume(out) == checksums
        assert files(out) == [
            f"{name}/{one}" for one in ("manifest-sha256.txt", "provenance.csv", "provenance.json")
        ]
    assert moment >= 4 * 5, "before and after two writes, for each of five files"


def test_a_crash_while_renumbering_is_made_good(lab, tmp_path):
    name = new_batch(lab, pinned_class="leaf")
    pages = [lab.scan("flatbed")[0] for _ in range(2)]
    export(lab.client, tmp_path, name)
    for moment in (0, 1, 2, 4, 5, 6, 7, 9):
        pages.reverse()
        lab.client.move_page(pages[1].id)
        with Dying(lab.state, moment) as client, pytest.raises(AgentError):
            export(client, tmp_path, name, again=True)
        assert "failed" not in states(export(lab.client, tmp_path, name, again=True))
        found = [hashlib.sha256(path.read_bytes()).hexdigest() for path in sorted(tmp_path.rglob("*.tif"))]
        assert found == [master(page).sha256 for page in pages]


def test_a_temporary_file_that_someone_tidied_away_was_not_delivered(lab, batch, tmp_path):
    name, checksums = batch
    with Dying(lab.state, 1) as client, pytest.raises(AgentError):
        export(client, tmp_path, name)
    shutil.rmtree(next(tmp_path.glob(".scanner-agent-*")))
    export(lab.client, tmp_path, name)
    assert consume(tmp_path) == checksums


def test_exports_at_once_give_each_file_once_and_a_poller_sees_only_whole_ones(lab, batch, tmp_path):
    name, checksums = batch

    def one_export():
        with Client(lab.state) as client:
            return states(export(client, tmp_path, name))

    taken = []
    with ThreadPoolExecutor(3) as pool:
        runs = [pool.submit(one_export) for _ in range(3)]
        while not all(one.done() for one in runs):
            taken += consume(tmp_path / name / "master")
    assert taken + consume(tmp_path) == checksums
    assert sorted(one.result() for one in runs) == [["delivered"] * 2, ["earlier"] * 2, ["earlier"] * 2]


def test_a_destination_that_takes_no_more_is_named_and_left_clean(lab, batch, tmp_path):
    name, checksums = batch
    done = subprocess.run(
        [*COMMAND, "export", tmp_path, "--batch", name, "--state", lab.state],
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (300_000, 300_000)),
        capture_output=True,
        text=True,
    )
    assert (done.returncode, os.listdir(tmp_path)) == (1, [])  # noqa: PTH208
    assert done.stderr == f"Error: Cannot deliver to {tmp_path}: {os.strerror(errno.EFBIG)}.\n"
    export(lab.client, tmp_path, name)
    assert consume(tmp_path) == checksums


def test_a_file_that_appears_at_the_last_moment_is_not_overwritten(lab, batch, tmp_path):
    name, _ = batch

    class Overtaken(Client):
        def call(self, request, *args, **kwargs):
            if request.op == "stage_delivery" and request.file.endswith("1.tif"):
                (tmp_path / request.file).write_bytes(b"theirs")
            return super().call(request, *args, **kwargs)

    with Overtaken(lab.state) as client:
        assert states(export(client, tmp_path, name)) == ["failed", "delivered"]
    assert (tmp_path / name / "master" / "00000001.tif").read_bytes() == b"theirs"
    recorded = lab.client.deliveries(name, folders.identity(tmp_path))
    assert [one.contents.number for one in recorded if one.contents.kind == "master"] == [2]
