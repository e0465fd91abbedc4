"""What each released version stored still opens, whole. `tools.keep_format` made the archives."""

import json
import sqlite3
import subprocess
from contextlib import closing

import pytest

from scanner_agent.export import deliveries
from scanner_agent.store.database import MIGRATIONS
from scanner_agent.store.evidence import stored_text
from scanner_agent.store.store import Store
from scanner_agent.wire.endpoints import DATABASE
from tests.harness import Daemon, lines, run
from tools.keep_format import DATA, KINDS, listings

ARCHIVES = [f"format-{version + 1}-{preset}.tar.xz" for version in range(len(MIGRATIONS)) for preset in KINDS]


@pytest.fixture(params=ARCHIVES)
def kept(request, tmp_path):
    subprocess.run(
        ["tar", "--extract", "--no-same-owner", "--file", DATA / request.param], cwd=tmp_path, check=True
    )
    return tmp_path


def narrowed(now, then):
    """`now`, without the fields that were added since `then`."""
    if isinstance(now, dict) and isinstance(then, dict):
        return {key: narrowed(now[key], value) for key, value in then.items()}
    if isinstance(now, list) and isinstance(then, list):
        return [narrowed(*pair) for pair in zip(now, then, strict=True)]
    return now


def listed(folder):
    return json.loads((folder / "listings.json").read_text())


def taught(classes):
    return {one["name"]: one["examples"] for one in classes if one["examples"]}


@pytest.mark.parametrize("restored", [False, True])
def test_a_state_folder_and_its_backup_open_and_go_on(kept, restored):
    then, folder = listed(kept), kept / "restored" if restored else kept
    if restored:
        run("restore", kept / "backup", "--state", folder / "state")
    without_faults = (folder / "state" / "config.toml").read_text().partition("faults")[0]
    daemon = Daemon(folder, config=without_faults).start()
    try:
        assert daemon.client.wait_idle().learning["content"].examples == 5
        assert narrowed(listings(daemon.state), then) == then
        assert daemon.cli("verify")[-1]["damaged"] == 0
        [page] = daemon.scan("flatbed")
        assert page.id == len(then["pages"]) + 1
        assert page.content.scores.keys() == taught(then["classes list"]).keys()
    finally:
        daemon.kill()


def test_texts_outlast_the_upgrade(kept):
    with closing(sqlite3.connect(kept / "state" / DATABASE)) as old:
        texts = dict(old.execute("SELECT page, CAST(value AS TEXT) FROM extracts WHERE name = 'text'"))
    with closing(Store(kept / "state")) as store:
        assert {page: stored_text(store, store.pages.get(page)) for page in texts} == texts


@pytest.mark.parametrize("kept", ["format-2-mailroom.tar.xz"], indirect=True)
def test_a_pdf_that_went_with_text_changes_only_with_the_languages(kept):
    with closing(sqlite3.connect(kept / "state" / DATABASE)) as old, old:
        old.execute("UPDATE deliveries SET contents = json_set(contents, '$.lacks_text', json('false'))")
        old.execute("UPDATE captures SET pruned = FALSE")
    with closing(Store(kept / "state")) as store:
        before = [one.changed for one in deliveries.listing(store, 1, None)]
        store.batches.update(1, languages=("deu",))
        after = [one.changed for one in deliveries.listing(store, 1, None)]
    assert before == [None] * 3 and "its text is now read in other languages" in after


def test_a_pack_opens(kept):
    run("unpack", kept / "pack", "--state", kept / "new")
    classes = lines(run("classes", "list", "--state", kept / "new", "--json"))
    assert taught(classes) == taught(listed(kept)["classes list"])
