"""What is held back or outdated stands in the status, and only a missing class times out."""

import json
import shutil
import sqlite3
from contextlib import closing

import cv2
import numpy as np
import pytest
from PIL import Image

from scanner_agent.domain.states import Flag, Reason
from scanner_agent.export import pictures, provenance
from scanner_agent.wire.endpoints import DATABASE
from scanner_drivers.simulator.drawing import draw_page
from tests.export.support import UNTAUGHT, export, files, import_file, new_batch, states
from tests.harness import run, until


def outstanding(daemon, batch):
    return [one for one in daemon.client.wait_idle().outstanding.files if one.batch == batch]


def alter(daemon, sql, *values):
    with closing(sqlite3.connect(daemon.state / DATABASE)) as database, database:
        database.execute(sql, values)


def test_only_a_missing_class_times_out_and_a_hold_names_the_doubt(mailroom, tmp_path):
    batch = new_batch(mailroom)
    _, second, memo = (page for page in mailroom.scan("feeder") if page.document)
    mailroom.client.finish_batch()
    mailroom.client.wait_idle()
    alter(mailroom, "UPDATE pages SET time = time - 7200 WHERE batch = ?", memo.batch)
    ask = "UPDATE pages SET derived = json_set(derived, '$.state', 'review', '$.reasons', json_array(?))"
    assert len(export(mailroom.client, tmp_path / "unsorted", batch)) == 2

    doubts = Reason.MAYBE_SEPARATOR, Reason.OVERRULED, Reason.BLURRED, Flag.UNMATCHED, Flag.MAYBE_SAME
    for doubt in doubts:
        alter(mailroom, f"{ask} WHERE id = ?", doubt, second.id)
        held, _ = export(mailroom.client, tmp_path / "out", batch)
        assert (held.state, held.why) == ("waiting", f"sheet {second.sheet} waits for review ({doubt})")
    [late] = outstanding(mailroom, batch)
    assert (late.kind, late.pages) == ("overdue", held.pages)


def test_what_an_automatic_destination_lacks_stands_until_it_is_dealt_with(serve, tmp_path):
    out, inbox = tmp_path / "consume", tmp_path / "inbox"
    for folder in out, inbox:
        folder.mkdir()
    config = UNTAUGHT + "export.send_after_seconds = 0\n"
    config += f'export.destinations.post = {{ path = "{out}", automatic = true }}'
    daemon = serve(f"folder:{inbox}", preset="mailroom", config=config)
    daemon.inbox, client = inbox, daemon.client
    batch = new_batch(daemon, split="auto")
    first, second = (Image.fromarray(draw_page(kind, 1, 75)) for kind in ("memo", "letter"))
    first.save(tmp_path / "two.tif", save_all=True, append_images=[second], dpi=(75, 75))
    memo, letter = import_file(daemon, tmp_path / "two.tif")
    assert {(one.kind, one.destination) for one in outstanding(daemon, batch)} == {("held", "post")}
    assert "Held      batch" in run("status", "--state", daemon.state).stdout

    daemon.stop()
    alter(daemon, "UPDATE pages SET time = time - 7200")
    [warning] = [one for one in daemon.start().client.wait_idle().warnings if "Overdue" in one]
    assert warning.count("sheet 2 waits for review (boundary)") == 1 and files(out) == []

    daemon.stop()
    alter(daemon, "UPDATE pages SET time = time + 7200")
    daemon.start().client.edit_pages([letter.id], cut=True)
    daemon.validate(memo, "memo")
    daemon.validate(letter, "letter")
    until(lambda: len(client.deliveries(batch)) == 2)  # the file's end closes its last document
    assert outstanding(daemon, batch) == []

    client.edit_pages([memo.id], rotation=90)
    daemon.stop()
    [changed] = outstanding(daemon.start(), batch)
    assert (changed.kind, changed.pages, changed.why) == ("outdated", [memo.id], "a page was turned")
    daemon.cli("export", "post", "--again")
    assert outstanding(daemon, batch) == []


def test_a_file_that_was_exported_by_hand_stands_as_outdated_until_it_is_forgotten(mailroom, tmp_path):
    batch, out = new_batch(mailroom), tmp_path / "out"
    Image.fromarray(draw_page("memo", 1, 75)).save(tmp_path / "memo.png", dpi=(75, 75))
    page = mailroom.validate(import_file(mailroom, tmp_path / "memo.png")[0], "note")
    [item] = export(mailroom.client, out, batch)
    mailroom.validate(page, "bill")
    [changed] = outstanding(mailroom, batch)
    assert (changed.file, changed.why) == (item.file, "its class is now bill")
    assert mailroom.cli("deliveries", out, "--forget") == [], "it is still there"
    shutil.rmtree(out)
    assert len(mailroom.cli("deliveries", out, "--forget")) == 1
    assert outstanding(mailroom, batch) == []


def test_provenance_is_made_again_only_after_a_change(lab, tmp_path, monkeypatch):
    batch, made, rows = new_batch(lab, pinned_class="leaf"), [], provenance.rows
    [page] = lab.scan("flatbed")
    lab.client.wait_idle()
    monkeypatch.setattr(provenance, "rows", lambda *args: made.append(1) or rows(*args))
    for _ in range(2):
        export(lab.client, tmp_path, batch)
    assert len(made) == 1
    lab.validate(page, "folio")
    lab.client.wait_idle()
    export(lab.client, tmp_path, batch)
    lab.client.rename_class("folio", "quarto")
    export(lab.client, tmp_path, batch)
    assert json.loads((tmp_path / batch / "provenance.json").read_text())[0]["class"] == "quarto"


_TOO_MUCH = {
    "numpy": lambda *_: np.empty(2**60, np.uint8),
    "opencv": lambda *_: cv2.resize(np.zeros((1, 1), np.uint8), (2**30, 2**30)),
}


@pytest.mark.parametrize("library", _TOO_MUCH)
def test_a_lack_of_memory_fails_only_its_own_file(lab, tmp_path, monkeypatch, library):
    batch = new_batch(lab, pinned_class="leaf")
    lab.scan("flatbed")
    monkeypatch.setattr(pictures, "reduced", _TOO_MUCH[library])
    items = export(lab.client, tmp_path, batch, access=True)
    assert states(items) == ["delivered", "failed"] and "not enough memory" in items[1].why
