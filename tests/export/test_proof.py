"""Nothing is deleted on trust, and nothing is delivered to where it would be lost or come back."""

import json
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest
from PIL import ImageDraw

from scanner_agent import AgentError
from scanner_agent.export.destinations.base import ExportOrder
from scanner_agent.export.options import Target
from scanner_agent.export.run import exporting
from scanner_agent.wire.endpoints import DATABASE
from scanner_agent.wire.exports import Prune
from tests.export.support import UNTAUGHT, export, files, import_file, kept, master, new_batch, prune, states
from tests.export.typeset import two_columns
from tests.harness import run


@pytest.fixture
def delivered(lab, tmp_path):
    batch = new_batch(lab, pinned_class="leaf")
    lab.scan("feeder")
    lab.client.finish_batch()
    export(lab.client, tmp_path / "out", batch)
    return batch, tmp_path / "out" / batch / "master" / "00000002.tif"


def test_a_master_that_is_not_whole_in_its_destination_keeps_its_batch(lab, delivered):
    batch, path = delivered
    data, capture = path.read_bytes(), master(lab.pages(batch=batch)[1]).path
    harms = (
        lambda: None,
        path.touch,
        lambda: path.write_bytes(data[:-1] + b"?"),
        lambda: path.symlink_to(capture),
    )
    for harm in harms:
        path.unlink(missing_ok=True)
        harm()
        deleted, why = prune(lab, batch)
        assert deleted == 0 and "00000002.tif is missing or altered" in why
    path.unlink()
    path.write_bytes(data)
    assert prune(lab, batch) == (4, "")


def test_masters_that_nobody_can_look_at_are_kept_until_their_folder_is_named(lab, delivered, tmp_path):
    batch, _ = delivered
    assert "could not be checked" in lab.wait(lab.client.call(Prune(batch))).warnings[0]
    shutil.move(tmp_path / "out", tmp_path / "moved")
    assert prune(lab, batch)[0] == 0
    assert lab.cli("prune", "--batch", batch, "--check", tmp_path / "moved")[0]["files"] == 4


def test_a_pdf_that_has_gone_from_any_folder_is_no_proof(mailroom, tmp_path):
    batch, out = new_batch(mailroom, pinned_class="memo"), tmp_path / "out"
    mailroom.scan("feeder")
    mailroom.client.finish_batch()
    path = out / export(mailroom.client, out, batch)[0].file
    shutil.copytree(out, tmp_path / "moved")
    assert "could not be checked" in mailroom.wait(mailroom.client.call(Prune(batch))).warnings[0]
    for harm in lambda: path.write_bytes(b""), path.unlink, lambda: shutil.rmtree(out):
        harm()
        deleted, why = prune(mailroom, batch)
        assert deleted == 0 and "missing or altered" in why
    assert prune(mailroom, batch, folders=[tmp_path / "moved"]) == (3, "")


def test_a_consumer_may_take_a_pdf_but_only_from_the_folder_that_it_went_to(serve, tmp_path):
    out, share = tmp_path / "consume", tmp_path / "share"
    out.mkdir()
    config = f'{UNTAUGHT}export.destinations.post = {{ path = "{out}", consumer = true }}'
    daemon = serve(preset="mailroom", config=config)

    def send():
        batch = new_batch(daemon, pinned_class="memo")
        daemon.scan("flatbed")
        daemon.client.finish_batch()
        daemon.cli("export", "post")
        return batch, out / daemon.client.deliveries(batch)[0].file

    first, path = send()
    path.write_bytes(b"")
    assert prune(daemon, first)[0] == 0
    path.unlink()
    out.rename(share)
    assert prune(daemon, first)[0] == 0
    out.mkdir()  # a bare mount point
    assert prune(daemon, first)[0] == 0
    second, _ = send()
    assert prune(daemon, first)[0] == 0

    shutil.rmtree(out)
    share.rename(out)
    assert prune(daemon, second)[0] == 0, "its PDF lies under the share, where no consumer sees it"
    assert prune(daemon, first) == (1, "")


def test_a_capture_that_may_show_another_sheet_is_kept_and_the_provenance_names_the_masters_file(
    lab, tmp_path
):
    batch, pages = new_batch(lab, pinned_class="leaf"), []
    for number in 1, 2:
        invoice = two_columns(6, 150)[0]
        ImageDraw.Draw(invoice).text((100, 900), f"Total: {number * 347}.00", 20, font_size=24)
        invoice.save(tmp_path / "invoice.png", dpi=(150, 150))
        pages += import_file(lab, tmp_path / "invoice.png")
    lab.client.wait_idle()
    first, second = pages
    # The first release gave such a file to the page that it looked like.
    with closing(sqlite3.connect(lab.state / DATABASE)) as database, database:
        database.execute("UPDATE captures SET page = ? WHERE page = ?", (first.id, second.id))
        database.execute("DELETE FROM pages WHERE id = ?", (second.id,))
    lab.client.edit_pages([first.id], master=master(second).id, checked=True)
    lab.client.finish_batch()
    export(lab.client, tmp_path / "out", batch)
    [row] = json.loads((tmp_path / "out" / batch / "provenance.json").read_text())
    assert row["imported_from"] == second.file

    deleted, why = prune(lab, batch, left_out=True)
    assert deleted == 1 and "may show another sheet" in why
    assert [one.pruned for one in lab.client.page(first.id).captures] == [False, True]


def test_the_scan_that_a_rescan_replaced_was_delivered_nowhere_and_goes_only_when_asked(lab, tmp_path):
    batch = new_batch(lab)
    lab.client.add_class("drawing", protocol="finer")
    page = lab.validate(lab.scan("flatbed")[0], "drawing")
    lab.client.edit_pages([page.id], checked=True, waived=True)  # at 75 dpi, a rescan is never sure
    lab.client.finish_batch()
    export(lab.client, tmp_path, batch)
    assert "may show another sheet" in prune(lab, batch, left_out=True, dry_run=True)[1]
    lab.client.edit_pages([page.id], master=page.captures[1].id)
    export(lab.client, tmp_path, batch, again=True)
    assert prune(lab, batch) == (1, "")
    assert prune(lab, batch, left_out=True) == (1, "") and kept(lab, batch) == []


def test_a_stranger_on_the_glass_is_kept_though_a_later_rescan_is_the_master(lab, tmp_path):
    batch = new_batch(lab, pinned_class="leaf")
    page, *others = (lab.scan("flatbed")[0] for _ in range(3))
    lab.client.wait_idle()
    with closing(sqlite3.connect(lab.state / DATABASE)) as database, database:
        database.execute("UPDATE captures SET doubtful = TRUE WHERE page = ?", (others[0].id,))
        for other in others:
            database.execute("UPDATE captures SET page = ? WHERE page = ?", (page.id, other.id))
            database.execute("DELETE FROM pages WHERE id = ?", (other.id,))
    lab.client.edit_pages([page.id], master=master(others[1]).id)
    lab.client.finish_batch()
    export(lab.client, tmp_path, batch)
    assert "may show another sheet" in prune(lab, batch, left_out=True)[1]
    assert [one.pruned for one in lab.client.page(page.id).captures] == [True, False, True]


def test_a_page_that_joins_a_pruned_letter_is_not_taken_for_left_out(mailroom, tmp_path):
    batch, client = new_batch(mailroom, pinned_class="memo"), mailroom.client
    mailroom.scan("feeder")
    client.finish_batch()
    last = export(client, tmp_path, batch)[-1]
    assert prune(mailroom, batch) == (3, "")
    client.open_batch(batch)
    [late] = mailroom.scan("flatbed", before=last.pages[0])
    client.edit_pages([late.id], separator=False, force=True)
    client.finish_batch()
    client.wait_idle()
    (tmp_path / last.file).unlink()
    mailroom.cli("deliveries", tmp_path, "--forget")
    prune(mailroom, batch, left_out=True)
    assert late.id in kept(mailroom, batch)


def test_nothing_is_delivered_into_the_state_folder_or_the_watched_one(lab, tmp_path):
    batch = new_batch(lab, pinned_class="leaf")
    lab.scan("flatbed")
    (tmp_path / "link").symlink_to(lab.state / "captures")
    (tmp_path / "reached").mkdir()
    (lab.inbox / "more").symlink_to(tmp_path / "reached")
    for folder in lab.state, tmp_path / "link" / "00000", lab.inbox / "out", tmp_path / "reached":
        with pytest.raises(AgentError, match=r"it lies in the (state|watched) folder"):
            export(lab.client, folder, batch)
    (lab.inbox / "more").unlink()
    assert "state folder" in run("export", lab.state / "uploads" / "x", "--state", lab.state, status=2).stderr
    assert not (lab.state / "uploads" / "x").exists()

    before = files(lab.inbox)
    assert set(states(export(lab.client, lab.inbox.parent, batch, template="inbox/{number}"))) == {"failed"}
    assert files(lab.inbox) == before


def test_a_destination_that_goes_during_an_export_is_not_made_again(lab, tmp_path):
    batch, out = new_batch(lab, pinned_class="leaf"), tmp_path / "out"
    lab.scan("flatbed")
    out.mkdir()
    opened = exporting(lab.client, Target(str(out)), ExportOrder())
    with pytest.raises(AgentError, match="Cannot deliver"), opened as running:
        out.rmdir()
        list(running.run(batch))
    assert not out.exists()


def test_a_configured_destination_in_the_watched_folder_stops_the_start(tmp_path):
    (tmp_path / "in").mkdir()
    (tmp_path / "config.toml").write_text(f'export.destinations.post.path = "{tmp_path}/in/out"')
    options = "--config", tmp_path / "config.toml", "--state", tmp_path / "state"
    done = run("serve", f"--device=folder:{tmp_path}/in", *options, status=2)
    assert "export.destinations.post.path: It lies in the watched folder" in done.stderr


_ON_A_FULL_DISK = """
import contextlib, pathlib, subprocess, sys
from tests.export.support import UNTAUGHT, export, new_batch
from tests.harness import Daemon, until

disk, out = map(pathlib.Path, sys.argv[1:])
subprocess.run(["mount", "-t", "tmpfs", "-o", "size=40m", "small", disk], check=True)
daemon = Daemon(disk, config=UNTAUGHT + "scan.min_free_mb = 0\\nsimulator.stack = 3").start()
try:
    batch = new_batch(daemon, pinned_class="leaf")
    daemon.scan("feeder")
    daemon.client.finish_batch()
    export(daemon.client, out, batch, include_waiting=True)
    until((daemon.state / "reserve").exists)
    subprocess.run(["dd", "if=/dev/zero", f"of={disk}/filler"], capture_output=True)
    print(daemon.wait(daemon.client.prune(batch)).result["files"])
finally:
    daemon.kill()
"""


def test_a_prune_works_on_a_full_disk(tmp_path):
    private = ["unshare", "--map-root-user", "--mount"]
    if subprocess.run([*private, "true"], capture_output=True).returncode:
        pytest.skip("this user may not mount a small disk")
    (tmp_path / "disk").mkdir()
    command = [*private, sys.executable, "-c", _ON_A_FULL_DISK, tmp_path / "disk", tmp_path / "out"]
    assert subprocess.check_output(command, cwd=Path(__file__).parents[2]) == b"3\n"
