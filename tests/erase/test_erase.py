"""Erasing leaves nothing of a page in any byte of the state folder, and costs no other page."""

import random
import shutil
import sqlite3
import tarfile
import time
import zlib
from contextlib import closing
from pathlib import Path

import numpy as np
import pikepdf
import pytest
from PIL import Image

from scanner_agent import AgentError
from scanner_agent.domain.page import BoundaryGuess
from scanner_agent.editing.changes import changing
from scanner_agent.erase import records
from scanner_agent.store.store import Store
from scanner_agent.wire.endpoints import DATABASE
from tests import paper
from tests.checks import coded
from tests.harness import lines, run, until
from tests.store.test_search import add_page

MAILROOM = {"preset": "mailroom", "config": "folder.settle_seconds = 0\nexport.send_after_seconds = 0"}


def holders(state, *secrets):
    """The files that hold any of these bytes, in either case."""
    files = {file: file.read_bytes().lower() for file in state.rglob("*") if file.is_file()}
    return {(file.name, one[:20]) for file, data in files.items() for one in secrets if one.lower() in data}


def write_pdf(path, *texts):
    """Each page has a line of text and an uncompressed picture of noise. Returns the pictures."""
    pictures = [random.Random(text).randbytes(64 * 64) for text in texts]
    with pikepdf.new() as pdf:
        font = pikepdf.Dictionary(
            Type=pikepdf.Name.Font, Subtype=pikepdf.Name.Type1, BaseFont=pikepdf.Name.Helvetica
        )
        for text, picture in zip(texts, pictures, strict=True):
            page = pdf.add_blank_page(page_size=(200, 280))
            image = pdf.make_stream(picture, Subtype=pikepdf.Name.Image, Width=64, Height=64)
            image.ColorSpace, image.BitsPerComponent = pikepdf.Name.DeviceGray, 8
            page.Resources = pikepdf.Dictionary(Font={"/F": font}, XObject={"/I": image})
            drawing = f"BT /F 12 Tf 20 240 Td ({text}) Tj ET 100 0 0 100 50 60 cm /I Do"
            page.Contents = pdf.make_stream(drawing.encode())
        pdf.save(path, compress_streams=False)
    return pictures


def arrive(daemon, source, inbox, count):
    shutil.copy(source, inbox / source.name)
    until(lambda: len(daemon.pages()) == count)
    daemon.client.wait_idle()
    return daemon.pages()


def test_nothing_is_left_of_a_letter_and_the_station_works_on(serve, tmp_path):
    (inbox := tmp_path / "inbox").mkdir()
    daemon = serve(f"folder:{inbox}", **MAILROOM)
    client, state, out = daemon.client, daemon.state, tmp_path / "out"
    pictures = write_pdf(tmp_path / "a.pdf", "Gas bill", "Diagnosis xqzjvk", "Water bill")
    first, secret, last = arrive(daemon, tmp_path / "a.pdf", inbox, 3)
    sheet = coded.with_code(coded.with_lines(coded.sheet(), 6), "PATIENT77341", at=(100, 20))
    Image.fromarray(sheet).save(scan := tmp_path / "b-quimby.tif", dpi=(200, 200))
    letter = arrive(daemon, scan, inbox, 4)[-1]
    client.edit_pages([secret.id, last.id], cut=True)
    for page, label in (first, "bill"), (secret, "health"), (last, "bill"), (letter, "health"):
        daemon.validate(page, label)
    for title in ("Oncology results", "Biopsy findings"):
        client.edit_pages([letter.id], title=title)
    assert [(one["id"], one["snippet"]) for one in daemon.cli("search", "XQZJ")] == [
        (secret.id, "Diagnosis xqzjvk")
    ]
    assert [one.id for one in client.search("patient77341 quimby biopsy").pages] == [letter.id]
    delivered = daemon.cli("export", out, "--include-waiting")
    daemon.cli("backup", tmp_path / "backup")
    client.copy_database()
    shutil.copy(state / DATABASE, state / "station.v2.sqlite")
    with closing(sqlite3.connect(state / DATABASE)) as db:
        sql = "SELECT value FROM extracts WHERE page IN (?, ?) AND name IN ('thumbnail.jpg', 'digest')"
        stored = [value[len(value) // 2 :][:48] for (value,) in db.execute(sql, (secret.id, letter.id))]
    secrets = [b"xqzjvk", b"patient77341", b"quimby", b"oncology", b"biopsy", pictures[1][:64], *stored]
    secrets += scan.read_bytes(), zlib.compress(pictures[1])[20:80]
    assert len({secret for _, secret in holders(state, *secrets)}) >= 10

    refusal = run("erase", secret.id, letter.id, "--state", state, status=1).stderr
    assert "cannot be undone" in refusal
    assert len(daemon.pages()) == 4
    told = run("erase", secret.id, letter.id, "--force", "--state", state).stderr
    for named in ("Biopsy", str(out), "backups", "b-quimby.tif"):
        assert named in told, delivered
    client.wait_idle()
    assert holders(state, *secrets) == set()
    with closing(sqlite3.connect(state / DATABASE)) as db:
        assert not any(b"qzj" in block for (block,) in db.execute("SELECT block FROM search_index_data"))
    assert [one.examples for one in client.classes("content") if one.name == "health"] == [0]
    assert "erased" in [one.kind for one in client.log(page=letter.id).entries]
    left = client.page(letter.id)
    assert (left.state, left.quality, left.content.best, left.barcodes) == ("erased", None, None, [])
    assert "erased" in client.undo().obstacle
    with pytest.raises(AgentError, match="was erased"):
        client.edit_pages([letter.id], discarded=False, force=True)

    daemon.stop()
    shutil.copy(scan, inbox / "renamed.tif")
    write_pdf(tmp_path / "z.pdf", "Later mail")
    pages = arrive(daemon.start(), tmp_path / "z.pdf", inbox, 3)
    assert [page.document for page in pages] == [first.id, last.id, pages[2].id]
    assert [one.id for one in client.search("bill").pages] == [last.id, first.id]
    with pikepdf.open(pages[1].captures[0].path) as pdf:
        assert [page.Resources.XObject.I.read_bytes() for page in pdf.pages] == pictures[::2]
    assert daemon.wait(client.recover()).result == {"files": 0}
    client.finish_batch(force=True)
    for command in (["verify"], ["backup", tmp_path / "backup"], ["report"], ["outbox"]):
        daemon.cli(*command)
    daemon.cli("export", out, "--again", "--include-waiting")
    daemon.cli("prune")
    assert client.page(first.id).captures[0].pruned
    assert holders(state, *secrets) == set()


def test_a_delivery_is_replaced_though_the_erased_file_was_named_by_the_same_date(serve, tmp_path):
    (inbox := tmp_path / "inbox").mkdir()
    daemon, out = serve(f"folder:{inbox}", **MAILROOM), tmp_path / "out"
    for count, text in enumerate(["Gas bill", "Diagnosis"], 1):
        write_pdf(source := tmp_path / time.strftime(f"%Y%m%d_090{count}.pdf"), text)
        arrive(daemon, source, inbox, count)
    daemon.client.edit_pages([2], cut=False)
    daemon.cli("export", out, "--include-waiting")
    daemon.wait(daemon.client.erase([2], force=True))
    daemon.cli("export", out, "--again", "--include-waiting")
    [file] = out.rglob("*.pdf")
    with pikepdf.open(file) as pdf:
        assert len(pdf.pages) == 1


def test_the_next_start_finishes_an_erasure_that_was_cut_short(serve, tmp_path):
    (inbox := tmp_path / "inbox").mkdir()
    daemon = serve(f"folder:{inbox}", **MAILROOM)
    sheets = [
        Image.fromarray(np.random.default_rng(seed).integers(0, 256, (300, 200), np.uint8))
        for seed in range(3)
    ]
    sheets[0].save(tmp_path / "three.tif", save_all=True, append_images=sheets[1:])
    pages = arrive(daemon, tmp_path / "three.tif", inbox, 3)
    daemon.kill()
    with closing(Store(daemon.state)) as store, store.transaction():
        records.erase(store, "Ada", [store.pages.get(pages[0].id)])
        half_written = (store.folder / store.captures.get(1).path).with_suffix(".part0.tif")
    shutil.copy(tmp_path / "three.tif", half_written)
    daemon.start().client.wait_idle()
    assert holders(daemon.state, sheets[0].tobytes()[:64]) == set()
    for page, sheet in zip(daemon.pages(), sheets[1:], strict=True):
        with Image.open(page.captures[0].path) as file:
            file.seek(page.captures[0].frame)
            assert file.tobytes() == sheet.tobytes()


def test_a_scanned_example_leaves_the_saved_model_and_is_not_fed_again(serve, tmp_path):
    daemon = serve(paper.stack(tmp_path / "paper", [("print", 0), ("map", 1), ("print", 2)]))
    pages = daemon.scan("feeder")
    for page in pages:
        daemon.validate(page, "print")
    daemon.stop()
    (model := daemon.state / "models" / "content.npz").unlink()
    daemon.start().client.wait_idle()
    before = model.read_bytes()
    (daemon.state / "quarantine").mkdir()
    shutil.copy(pages[0].captures[0].path, daemon.state / "quarantine" / "job-1.tif")
    scan = (daemon.state / "quarantine" / "job-1.tif").read_bytes()
    daemon.stop()
    assert daemon.cli("erase", pages[0].id, "--force") == [{"erased": [pages[0].id]}]
    assert model.read_bytes() != before
    assert holders(daemon.state, scan) == set()
    daemon.start().client.wait(daemon.client.scan("feeder").job)
    assert [page.id for page in daemon.pages()] == [page.id for page in pages[1:]]


@pytest.mark.parametrize("seed", range(10))
def test_erasing_never_joins_documents(store, seed):
    chance = random.Random(seed)
    ids = [add_page(store).id for _ in range(10)]
    with changing(store, "Ada") as change:
        for page in map(change.page, ids):
            page.sheet, how = (page.id + 1) // 2, chance.randrange(6)
            page.manual.cut = how == 0 or None
            if how == 1:
                page.observed.boundary = BoundaryGuess(previous=page.id - 1, starts=True, confidence=1)
            if how == 2:
                change.capture(page.observed.basis).findings.starts = "document"
    before = {one.id: one.document for one in store.pages.documents(1)}
    with store.transaction():
        records.erase(store, "Ada", store.pages.where(id=chance.sample(ids, 3)))
    after = store.pages.documents(1)
    assert len(after) == 7
    assert all(before[one.id] == before[one.document] for one in after)


@pytest.mark.parametrize("version", [1, 2])
def test_a_letter_that_an_earlier_release_stored_is_found_and_erased(tmp_path, version):
    with tarfile.open(Path(__file__).parents[1] / "data" / f"format-{version}-mailroom.tar.xz") as archive:
        archive.extractall(tmp_path)
    state = next(tmp_path.rglob(DATABASE)).parent
    [found] = lines(run("search", "stanstead", "engineer", "--json", "--state", state))
    assert found["snippet"] == "Stanstead Engineering"
    assert "backups" in run("erase", found["id"], "--force", "--state", state).stderr
    assert holders(state, b"stanstead") == set()
