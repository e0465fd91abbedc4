"""Stacks of paper through a feeder."""

import random
import sqlite3
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from scanner_agent import AgentError
from tests import paper
from tests.backend.scripted import ScriptedScanner
from tests.harness import run, until
from tests.paper import master, pixels


def same_pixels(pages, images):
    return len(pages) == len(images) and all(
        np.array_equal(pixels(master(page)), image) for page, image in zip(pages, images, strict=True)
    )


def scripted(serve, tmp_path, images, faults=None, speed=None, **options):
    device = ScriptedScanner(tmp_path / "device", speed=speed)
    device.load(images, faults)
    return device, serve("sane:scripted", env=device.environment, **options)


def drawn(count):
    return [paper.page(*one) for one in paper.mixed(count)]


def run_a_stack_with_faults(serve, tmp_path, fronts):
    """Separators, blank backs, two jams and a crash. Each page must end once, in order, in its document."""
    chance = random.Random(5)
    images, documents, sheets = [], [], iter(fronts)
    for front in sheets:
        if not documents or chance.random() < 0.25:
            images += [paper.page("separator"), paper.page("blank", 1)] * chance.choice((1, 1, 2))
            documents.append([])
        documents[-1] += [len(images), len(images) + 1]
        images += [front, next(sheets, front[::-1]) if chance.random() < 0.2 else paper.page("blank", 2)]
    quarter = len(images) // 8 * 2
    faults = {quarter: "jam", 2 * quarter + 1: "jam", 3 * quarter + 1: "crash"}
    _, daemon = scripted(serve, tmp_path, images, faults)
    daemon.client.open_batch("Box 1", expected_sheets=len(images) // 2)

    printed = []
    for index in faults:
        printed += daemon.cli("scan", "--source", "duplex", status=1)
        batch = daemon.client.status().batch
        assert (batch.state, batch.reload_sheet, batch.pages) == ("paused", index // 2 + 1, index)
    printed += daemon.cli("scan")
    pages = daemon.pages()
    assert same_pixels(pages, images)
    assert {page["id"] for page in printed} == {page.id for page in pages}
    assert [(page.sheet, page.side) for page in pages] == [
        (index // 2 + 1, ("front", "back")[index % 2]) for index in range(len(images))
    ]
    assert [page.blank for page in pages] == [
        image is paper.page("blank", 1) or image is paper.page("blank", 2) for image in images
    ]
    found = [document.pages for document in daemon.client.all_documents("Box 1")]
    assert found == [[pages[index].id for index in document] for document in documents]
    assert daemon.client.finish_batch().state == "finished"
    return len(images) // 2


def test_a_duplex_stack_ends_whole_despite_jams_and_a_crash(serve, tmp_path):
    assert run_a_stack_with_faults(serve, tmp_path, drawn(14)) >= 14


def test_so_does_one_of_200_sheets_of_real_pages(serve, tmp_path, corpus):
    def reduced(path):
        with Image.open(path) as image:
            return np.asarray(image.convert("RGB").reduce(2))

    files = random.Random(0).sample(sorted((corpus / "content").glob("*/*.jpg")), 190)
    assert run_a_stack_with_faults(serve, tmp_path, list(map(reduced, files))) >= 200


def test_each_fault_pauses_the_batch_and_names_the_sheet(serve, tmp_path):
    images = drawn(7)
    faults = {1: "double-feed", 2: "cover-open", 3: "hang", 4: "vanish", 5: "short", 6: "no-docs"}
    device, daemon = scripted(
        serve, tmp_path, images, faults, config="[sane]\nscan_timeout = 3\nrelease_timeout = 1"
    )
    for index in faults:
        job = daemon.wait(daemon.client.scan("feeder"), "failed")
        assert f"Reload from sheet {index + 1}" in job.message
        assert daemon.client.status().scanner.state == "fault"
        assert same_pixels(daemon.pages(), images[:index])
        device.plug_in()
    with pytest.raises(AgentError, match="force"):
        daemon.client.finish_batch()
    daemon.scan()
    assert same_pixels(daemon.pages(), images)
    assert len(list((daemon.state / "quarantine").iterdir())) == 1
    assert "empty" in daemon.wait(daemon.client.scan("feeder"), "failed").message


def test_a_sheet_that_is_not_reloaded_is_flagged_for_its_missing_back(serve, tmp_path):
    device, daemon = scripted(serve, tmp_path, drawn(4), {1: "jam"})
    daemon.scan("duplex", state="failed")
    device.place = 2
    daemon.scan()
    assert [(page.sheet, page.flags) for page in daemon.pages()] == [(1, ["back-missing"]), (2, []), (2, [])]


def test_a_run_can_be_paused_cancelled_stopped_or_killed_and_then_resumed(serve, tmp_path):
    images = drawn(14)
    _, daemon = scripted(serve, tmp_path, images, speed=150)
    client = daemon.client
    for interrupt in (client.pause, client.cancel, daemon.stop):
        job = client.scan("feeder").job
        until(lambda job=job: client.job(job).done)
        with pytest.raises(AgentError, match="in a run"):
            client.scan()
        interrupt()
        if daemon.process.poll() is not None:
            assert daemon.process.returncode == 0
            daemon.start()
        client.wait(job)
        batch = client.status().batch
        assert (batch.state, batch.reload_sheet) == ("paused", batch.pages + 1)
    daemon.scan()
    assert same_pixels(daemon.pages(), images)


def test_a_page_is_learnt_while_the_feeder_runs_and_keeps_its_digest_after(serve, tmp_path):
    _, daemon = scripted(serve, tmp_path, drawn(4) * 50, speed=150)
    client = daemon.client

    def digests():
        with closing(sqlite3.connect(daemon.state / "station.sqlite")) as database:
            return database.execute("SELECT page FROM extracts WHERE name = 'digest'").fetchall()

    job = client.scan("feeder").job
    client.validate(until(lambda: daemon.pages(states=["review"]))[0].id, "print")
    until(lambda: any(page.content.best for page in daemon.pages()))
    assert digests() == []
    client.pause()
    client.wait(job)
    client.wait_idle()
    assert digests() == [(1,)]


def test_a_feeder_that_never_ends_is_stopped(serve, tmp_path):
    config = "[scan]\nrepeat_limit = 2\nrun_limit = 5"
    # At this speed the copies come in different seconds, which their files record.
    device, daemon = scripted(serve, tmp_path, drawn(8), {1: "stuck"}, config=config, speed=100)
    pages = daemon.scan("feeder", state="failed")
    assert ["repeated" in page.reasons for page in pages] == [False, False, True, True]
    device.load(drawn(8))
    job = daemon.wait(daemon.client.scan(), "failed")
    assert (job.done, "output tray" in job.message) == (5, True)


def test_a_full_disk_pauses_the_batch_before_paper_is_pulled(serve, tmp_path):
    device, daemon = scripted(serve, tmp_path, drawn(2), config="[scan]\nmin_free_mb = 1_000_000_000")
    assert "disk is too full" in daemon.wait(daemon.client.scan("feeder"), "failed").message
    status = daemon.client.status()
    assert (status.batch.state, status.pages_that_fit, "start" in device.log) == ("paused", 0, False)


def test_manual_duplex_pairs_sides_only_when_the_counts_agree(serve, tmp_path):
    fronts, backs = drawn(3), [paper.page("map", 7), paper.page("blank"), paper.page("print", 8)]
    device, daemon = scripted(serve, tmp_path, fronts, config="[scan]\nback_rotation = 180")
    daemon.scan("fronts")
    device.load(backs[:0:-1])
    assert "3 fronts and 2 backs" in daemon.wait(daemon.client.scan("backs"), "failed").message
    assert {(page.state, page.blank) for page in daemon.pages()} == {("unpaired", False)}
    device.load(backs[:1])
    daemon.scan()
    pages = daemon.pages()
    assert same_pixels(pages, [side for sheet in zip(fronts, backs, strict=True) for side in sheet])
    assert [(page.sheet, page.rotation, page.blank) for page in pages[2:4]] == [(2, 0, False), (2, 180, True)]


def test_re_fed_sheets_find_their_pages_in_any_order_and_a_stranger_is_kept(serve, tmp_path):
    music, blank = [paper.page("music", seed) for seed in range(4)], paper.page("blank")
    device, daemon = scripted(serve, tmp_path, [side for front in music[:3] for side in (front, blank)])
    before = daemon.scan("duplex")
    daemon.cli("validate", *(page.id for page in before[::2]), "--content", "music")
    device.load([side for index in (2, 3, 0, 1) for side in (music[index], blank)])
    job = daemon.wait(daemon.client.refeed(source="duplex"))
    after = daemon.pages()
    assert [page.id for page in after[:6]] == [page.id for page in before]
    for page, image in zip(after[:6:2], music, strict=False):
        assert master(page).dpi == 600
        assert np.array_equal(pixels(master(page))[::2, ::2], image)
    assert [len(page.captures) for page in after] == [2] * 6 + [1] * 2
    assert ("unmatched" in after[6].reasons, after[7].state) == (True, "blank")
    assert [(page.sheet, page.side) for page in after[6:]] == [(4, "front"), (4, "back")]
    assert f"{after[6].name} matches no page" in job.warnings[0]
    assert daemon.client.refeed_list() == []


def test_an_empty_sheet_never_replaces_a_page_that_was_only_called_blank(serve, tmp_path):
    music, blank = paper.page("music"), paper.page("blank")
    device, daemon = scripted(serve, tmp_path, [music, blank])
    first, second = daemon.scan("feeder")
    daemon.cli("validate", first.id, second.id, "--content", "music")
    daemon.client.edit_pages([first.id], blank=True)
    device.load([blank, music])
    daemon.wait(daemon.client.refeed(source="feeder"))
    written, empty = daemon.pages()
    assert (master(written).dpi, master(empty).dpi) == (600, 600)
    assert np.array_equal(pixels(master(written))[::2, ::2], music)


def test_a_pinned_batch_scans_once_and_a_count_is_checked(serve, tmp_path):
    daemon = serve(paper.stack(tmp_path / "paper", [("music", 1), ("music", 2)]))
    daemon.cli("batches", "open", "Scores", "--pin-class", "music", "--sheets", 3, "--every", 1)
    pages = daemon.scan("feeder")
    assert [(page.state, page.decision.label, [one.dpi for one in page.captures]) for page in pages] == [
        ("pinned", "music", [600])
    ] * 2
    assert daemon.client.status().learning["content"].examples == 0
    assert len(daemon.cli("documents")) == 2
    assert "3 are expected" in daemon.cli("batches", "list")[0]["note"]
    daemon.cli("batches", "finish", status=1)
    assert daemon.cli("batches", "finish", "--force")[0]["state"] == "finished"


def test_pages_are_inserted_replaced_moved_cut_turned_and_discarded_reversibly(serve, tmp_path):
    daemon = serve(paper.stack(tmp_path / "paper", paper.mixed(5)))
    client = daemon.client

    def documents():
        return [document.pages for document in client.all_documents("b")]

    for _ in range(3):
        daemon.scan(batch="b")
    daemon.scan(before=2)
    daemon.scan(replace=3)
    assert documents() == [[1, 4, 2, 5]]
    daemon.cli("page", "cut", 2)
    daemon.cli("page", "move", 1, "--before", 5)
    assert documents() == [[4], [2, 1, 5]]
    daemon.cli("page", "discard", 3, "--undo")
    client.edit_pages([5], discarded=True)
    client.edit_pages([2], cut=None)
    client.move_page(1, before=4)
    assert documents() == [[1, 4, 2, 3]]

    upright = client.page(1)
    [turned] = daemon.cli("page", "rotate", 1, "--to", 90)
    assert (turned["width"], turned["captures"][0]["sha256"]) == (upright.height, upright.captures[0].sha256)
    (tmp_path / "turned.png").write_bytes(client.picture(1, size=4000, centre=(0.5, 0.5)))
    assert np.array_equal(Image.open(tmp_path / "turned.png"), np.rot90(paper.page("print", 0), -1))
    client.edit_pages([1], rotation=0)
    client.wait_idle()
    assert client.page(1) == upright


def test_a_mailroom_classifies_and_learns_a_document_by_its_first_page_that_is_not_blank(serve, tmp_path):
    pages = [
        ("blank", 0),
        ("invoice", 1),
        ("letter", 2),
        ("separator", 0),
        ("memo", 3),
        ("separator", 0),
        ("blank", 1),
    ]
    daemon = serve(paper.stack(tmp_path / "paper", pages), preset="mailroom")
    scanned = daemon.scan("feeder")
    states = ["blank", "review", "follows", "separator", "review", "separator", "review"]
    assert [page.state for page in scanned] == states
    assert scanned[-1].reasons == ["blank-document"]
    assert Path(scanned[1].captures[0].path).stat().st_size < paper.page("invoice", 1).nbytes

    second = daemon.validate(scanned[2], "invoice")
    assert (second.decision.label, second.decision.by, second.validated.content) == (
        "invoice",
        "document",
        None,
    )
    assert [page.id for page in daemon.pages(examples="invoice")] == [scanned[1].id]
    assert "total" in daemon.client.text(scanned[1].id).lower()
    assert daemon.client.text(scanned[2].id) is None

    daemon.client.edit_pages([second.id], cut=True)
    daemon.client.wait_idle()
    assert (daemon.client.page(second.id).state, daemon.client.page(second.id).decision) == ("review", None)
    daemon.validate(second, "letter")
    daemon.client.edit_pages([second.id], cut=False, force=True)
    assert daemon.pages(examples="letter") == []


def test_in_a_mailroom_a_new_stack_starts_a_document_and_a_resumed_one_does_not(serve):
    faults = "[{sheet = 3, kind = 'jam'}, {sheet = 4, kind = 'jam'}]"
    config = f"learning.stages = ['content']\n[simulator]\nstack = 2\nfaults = {faults}"
    daemon = serve(preset="mailroom", config=config)
    for state in ("done", "failed", "failed", "done"):
        daemon.scan("feeder", batch="b", state=state)
    assert [document.pages[:2] for document in daemon.client.all_documents("b")] == [[1, 2], [3, 4]]


def test_a_page_joins_the_document_that_it_is_put_in_and_a_new_first_page_is_asked_about(serve):
    config = "learning.stages = ['content']\nsimulator = { stack = 2, resolutions = [75] }"
    daemon = serve(preset="mailroom", config=config)
    client = daemon.client

    def documents():
        client.wait_idle()
        return [document.pages for document in client.all_documents("b")]

    for label in "invoice", "memo":
        daemon.validate(daemon.scan("feeder", batch="b")[0], label)
    [inserted] = daemon.scan("flatbed", before=3)
    assert (documents(), inserted.reasons) == ([[1, 2], [5, 3, 4]], ["reopened"])
    client.move_page(2, before=1)
    assert (documents(), client.page(2).reasons) == ([[2, 1], [5, 3, 4]], ["reopened"])
    client.move_page(5, after=1)
    assert (documents(), client.page(4).decision.label) == ([[2, 1, 5], [3, 4]], "memo")
    client.move_page(2, after=4)
    assert (documents(), client.page(5).decision.label) == ([[1, 5], [3, 4, 2]], "invoice")
    [replacement] = daemon.scan("flatbed", replace=3)
    assert (documents(), replacement.reasons) == ([[1, 5], [6, 4, 2]], ["reopened"])
    assert "counts for nothing" in client.validate(3, "invoice").warnings[0]


def test_a_jammed_sheet_that_comes_from_the_glass_is_not_asked_for_again(serve):
    daemon = serve(config="simulator = { resolutions = [75], faults = [{ sheet = 2 }] }")
    with pytest.raises(AgentError, match="Scan the fronts first"):
        daemon.client.scan("backs")
    assert daemon.client.batches().batches == []
    daemon.scan("feeder", state="failed")
    job = daemon.wait(daemon.client.scan("flatbed"))
    batch = daemon.client.status().batch
    assert batch.reload_sheet == 3 and batch.note in job.warnings
    assert batch.note == "Sheet 2 was scanned on the glass. Reload from sheet 3, and scan again."


def test_a_watched_file_does_not_make_up_for_a_sheet_that_a_stack_lacks(serve, tmp_path):
    inbox = tmp_path / "inbox"
    inbox.mkdir()
    device = ScriptedScanner(tmp_path / "device")
    config = "[folder]\nsettle_seconds = 0.1\ndpi = 300"
    daemon = serve("sane:scripted", f"folder:{inbox}", config=config, env=device.environment)
    daemon.client.open_batch("post", expected_sheets=3)
    paper.save(inbox / "fax.tif", "music", 1)
    until(lambda: daemon.client.status().batch.counted_sheets == 1)

    *short, last = drawn(3)
    device.load(short)
    daemon.wait(daemon.client.scan("feeder"))
    batch = daemon.client.status().batch
    assert (batch.state, batch.sheets, batch.counted_sheets) == ("paused", 3, 2)
    assert "2 sheets besides its watched files, and 3 are expected" in batch.note

    device.load([last])
    daemon.wait(daemon.client.scan("feeder"))
    assert daemon.client.finish_batch().state == "finished"


def test_a_watched_folder_feeds_the_scanners_batch_once_and_gets_advice(serve, tmp_path):
    inbox = tmp_path / "inbox"
    inbox.mkdir()
    config = "[folder]\nsettle_seconds = 0.1\ndpi = 300"
    daemon = serve(paper.stack(tmp_path / "paper", [("print", 0)]), f"folder:{inbox}", config=config)

    def judged(count):
        return until(lambda: len(pages := daemon.pages(states=["review", "validated"])) == count and pages)

    daemon.scan(batch="b")
    shot = paper.save(inbox / "Seite 1.JPG", "music", 1, quality=95)
    page = judged(2)[1]
    assert (page.batch, page.dpi, Path(master(page).path).read_bytes()) == (1, 300, shot.read_bytes())
    assert daemon.validate(page, "music").refeed == "300 dpi colour falls short of 600 dpi colour"

    daemon.kill()
    daemon.start()
    daemon.client.configure(folder_dpi=600)
    with Image.open(shot) as image:
        image.resize((image.width * 2, image.height * 2), Image.LANCZOS).save(tmp_path / "again.tif")
    (tmp_path / "again.tif").rename(inbox / "again.tif")
    again = max(judged(3), key=lambda one: one.id)
    assert again.twin == page.id and "maybe-same" in again.reasons
    assert master(daemon.client.same_page(again.id)).dpi == 600
    first, second = (Image.fromarray(paper.page("map", seed)) for seed in (1, 2))
    first.save(inbox / "two.tif", save_all=True, append_images=[second])
    assert [(Path(page.file).name, page.page) for page in judged(4)[2:]] == [("two.tif", 1), ("two.tif", 2)]
    assert len(daemon.pages()) == 5


@pytest.mark.parametrize("jammed_side", [2, 3])
def test_a_torn_duplex_sheet_is_one_sheet_once_its_sides_come_from_the_glass(serve, tmp_path, jammed_side):
    images = drawn(6)
    device, daemon = scripted(serve, tmp_path, images, {jammed_side: "jam"})
    daemon.scan("duplex", state="failed")
    for device.place in (2, 3):
        daemon.scan("flatbed")
    assert daemon.client.status().batch.reload_sheet == 3
    device.place = 4
    daemon.scan()
    pages = daemon.pages()
    assert same_pixels(pages, images)
    assert [(page.sheet, page.side, page.flags) for page in pages[2:4]] == [(2, "front", []), (2, "back", [])]


def test_an_insert_takes_one_sheet_from_the_feeder_and_leaves_a_finished_batch_finished(serve):
    daemon = serve(config="simulator = { stack = 3, resolutions = [75] }")
    daemon.scan("flatbed")
    assert "wait for review" in run("batches", "finish", "--state", daemon.state).stderr
    assert len(daemon.scan("feeder", before=1)) == 1
    assert [(batch.state, batch.pages) for batch in daemon.client.all_batches()] == [("finished", 2)]
