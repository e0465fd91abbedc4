import csv
import json
import random
import subprocess
from pathlib import Path

import numpy as np
import pytest
from PIL import Image, ImageCms

from scanner_drivers.simulator.drawing import draw_page
from tests.export.support import export, files, import_file, master, new_batch, states
from tests.harness import lines, run


def masters_in(folder):
    return {path.name: path.read_bytes() for path in sorted(folder.glob("*/master/*"))}


def numbered(pages):
    return {f"{number:08}.tif": Path(master(page).path).read_bytes() for number, page in enumerate(pages, 1)}


def check_manifest(folder):
    [manifest] = folder.glob("*/manifest-sha256.txt")
    subprocess.run(["sha256sum", "--check", "--strict", "--quiet", manifest], cwd=manifest.parent, check=True)
    assert len(manifest.read_text().splitlines()) == len(files(folder)) - 1


@pytest.fixture
def settled(lab):
    """A batch of four pages, none of which waits."""
    return new_batch(lab, pinned_class="leaf"), lab.scan("feeder")


def test_an_open_batch_gives_its_validated_pages_and_keeps_the_numbers_of_the_rest(lab, tmp_path):
    batch, out = new_batch(lab, "Über/1"), tmp_path / "new" / "out"
    pages = lab.scan("feeder")
    for page in pages[0], pages[2]:
        lab.validate(page, "=SUM(A1)")
    lab.validate(pages[3], "map")  # which calls for 400 dpi

    done = run("export", out, "--batch", batch, "--state", lab.state, "--json")
    assert [line["state"] for line in lines(done)[:4]] == ["delivered", "waiting", "delivered", "waiting"]
    assert "waits for review" in done.stderr and "waits for a re-feed" in done.stderr
    assert list(masters_in(out)) == ["00000001.tif", "00000003.tif"]
    check_manifest(out)

    lab.validate(pages[1], "leaf")
    lab.client.edit_pages([pages[3].id], waived=True)
    assert states(export(lab.client, out, batch)) == ["earlier", "delivered", "earlier", "delivered"]
    assert masters_in(out) == numbered(pages)
    check_manifest(out)
    with Image.open(next(out.rglob("*.tif"))) as image:
        assert image.width / image.info["dpi"][0] * 25.4 == pytest.approx(148, rel=0.02)

    rows = json.loads(next(out.rglob("provenance.json")).read_text())
    assert [row["page"] for row in rows] == [page.id for page in pages]
    expected = {"class": "=SUM(A1)", "decided_by": "operator", "operator": "tester", "dpi": 75}
    assert rows[0].items() >= (expected | {"batch": "Über/1", "file": "master/00000001.tif"}).items()
    with next(out.rglob("provenance.csv")).open(encoding="utf-8-sig", newline="") as file:
        assert [row["class"] for row in csv.DictReader(file)] == ["'=SUM(A1)", "leaf", "'=SUM(A1)", "map"]


def test_fronts_have_no_numbers_until_their_backs_are_in(lab, tmp_path):
    batch = new_batch(lab, pinned_class="leaf")
    lab.scan("fronts")
    assert states(export(lab.client, tmp_path, batch, include_waiting=True)) == ["waiting"] * 4
    lab.client.finish_batch(force=True)
    assert states(export(lab.client, tmp_path, batch)) == ["waiting"] * 4
    sent = export(lab.client, tmp_path, batch, include_waiting=True)
    assert states(sent) == ["delivered"] * 4 and "sent though" in sent[0].why


def test_files_that_were_taken_away_come_again_only_afresh(lab, settled, tmp_path):
    batch, pages = settled
    out = tmp_path / "out"
    export(lab.client, out, batch)
    out.rename(tmp_path / "taken")
    out.mkdir()
    (tmp_path / "link").symlink_to(out)
    assert states(export(lab.client, tmp_path / "link", batch, again=True)) == ["earlier"] * 4
    assert files(out) == []
    export(lab.client, out, batch, afresh=True)
    assert files(out) == files(tmp_path / "taken") and masters_in(out) == numbered(pages)


def test_files_found_lost_or_damaged_count_as_delivered_no_more(lab, settled, tmp_path):
    batch, pages = settled
    lab.client.finish_batch()
    export(lab.client, tmp_path, batch)
    lost, damaged = (tmp_path / batch / "master" / f"0000000{number}.tif" for number in (2, 3))
    lost.unlink()
    damaged.write_bytes(b"damaged")
    assert states(export(lab.client, tmp_path, batch, afresh=True)).count("failed") == 1
    assert lost.exists()
    assert lab.wait(lab.client.prune(batch)).result["files"] == 0
    damaged.unlink()
    assert states(export(lab.client, tmp_path, batch)) == ["earlier", "earlier", "delivered", "earlier"]
    assert masters_in(tmp_path) == numbered(pages)


def test_a_renumbering_waits_for_all_its_pages_and_takes_the_access_copies_along(lab, settled, tmp_path):
    batch, pages = settled
    export(lab.client, tmp_path, batch, access=True)
    copies = [path.read_bytes() for path in sorted(tmp_path.rglob("*.jpg"))]
    lab.validate(pages[1], "map")  # which calls for 400 dpi
    lab.client.edit_pages([pages[0].id], discarded=True)
    assert set(states(export(lab.client, tmp_path, batch, again=True))) == {"waiting"}
    assert masters_in(tmp_path) == numbered(pages)

    lab.client.edit_pages([pages[1].id], waived=True)
    export(lab.client, tmp_path, batch, again=True)
    assert masters_in(tmp_path) == numbered(pages[1:])
    assert [path.read_bytes() for path in sorted(tmp_path.rglob("*.jpg"))] == copies[1:]

    lab.client.edit_pages([pages[3].id], discarded=True)
    assert states(export(lab.client, tmp_path, batch, again=True))[-2:] == ["removed"] * 2
    check_manifest(tmp_path)


def test_after_any_edits_nothing_moves_until_it_is_sent_again(lab, settled, tmp_path):
    batch, pages = settled
    ids, rng = [page.id for page in pages], random.Random(1)
    export(lab.client, tmp_path, batch)
    for _ in range(8):
        before = masters_in(tmp_path)
        lab.client.move_page(*rng.sample(ids, 2))
        lab.client.edit_pages([rng.choice(ids[1:])], discarded=rng.random() < 0.5)
        wanted = numbered(page for page in lab.pages(batch=batch) if page.state != "discarded")

        items = export(lab.client, tmp_path, batch)
        assert masters_in(tmp_path).items() >= before.items()
        listed = any(one.changed for one in lab.client.deliveries(batch))
        assert ("changed" in states(items)) == listed == (masters_in(tmp_path) != wanted)

        assert set(states(export(lab.client, tmp_path, batch, again=True))) <= {
            "earlier",
            "delivered",
            "removed",
        }
        assert masters_in(tmp_path) == wanted
        check_manifest(tmp_path)


def test_a_new_master_is_a_change_and_a_turn_is_only_provenance(lab, tmp_path):
    batch = new_batch(lab, pinned_class=None)
    lab.client.add_class("plate", protocol="finer")
    page = lab.validate(lab.scan("flatbed")[0], "leaf")
    export(lab.client, tmp_path, batch)
    page = lab.validate(page, "plate")
    lab.client.edit_pages([page.id], master=page.captures[-1].id)  # at 75 dpi, a rescan is never sure
    page = lab.client.page(page.id)
    assert master(page).dpi == 100
    [line] = lab.cli("deliveries", tmp_path, "--changed")
    assert (line["pages"], line["changed"]) == ([page.id], "a page has a new master")
    export(lab.client, tmp_path, batch, again=True, access=True)

    lab.client.edit_pages([page.id], rotation=90)
    items = export(lab.client, tmp_path, batch, access=True, again=True)
    assert [(item.kind, item.state) for item in items] == [("master", "earlier"), ("access", "delivered")]
    assert masters_in(tmp_path) == numbered([page])
    assert json.loads(next(tmp_path.rglob("provenance.json")).read_text())[0]["rotation"] == 90
    with Image.open(next(tmp_path.rglob("*.jpg"))) as copy:
        assert copy.width > copy.height
    check_manifest(tmp_path)


def test_nothing_foreign_is_overwritten(lab, settled, tmp_path):
    batch, pages = settled
    folder = tmp_path / batch / "master"
    folder.mkdir(parents=True)
    (folder / "00000002.tif").write_bytes(b"theirs")
    found = lab.cli("export", tmp_path, "--batch", batch, status=1)
    assert [line["state"] for line in found[:4]] == ["delivered", "failed", "delivered", "delivered"]

    (folder / "00000003.tif").write_bytes(b"retouched")
    before = masters_in(tmp_path)
    lab.client.move_page(pages[3].id, pages[2].id)
    assert states(export(lab.client, tmp_path, batch, again=True)) == ["earlier", *["failed"] * 3]
    assert masters_in(tmp_path) == before
    assert (before["00000002.tif"], before["00000003.tif"]) == (b"theirs", b"retouched")


def test_a_damaged_capture_fails_alone_and_never_costs_its_delivered_copy(lab, settled, tmp_path):
    batch, pages = settled
    good = numbered(pages)
    export(lab.client, tmp_path / "early", batch)
    Path(master(pages[1]).path).write_bytes(good["00000002.tif"][:-1] + b"?")

    items = export(lab.client, tmp_path / "late", batch)
    assert states(items) == ["delivered", "failed", "delivered", "delivered"]
    assert "no longer matches its checksum" in items[1].why
    check_manifest(tmp_path / "late")

    lab.client.move_page(pages[1].id, pages[0].id)
    assert "failed" in states(export(lab.client, tmp_path / "early", batch, again=True))
    assert masters_in(tmp_path / "early") == good


def test_imported_files_keep_their_bytes_and_access_copies_are_cropped_and_straight(lab, tmp_path):
    batch, out = new_batch(lab, pinned_class="leaf"), tmp_path / "out"
    first, second, third = (Image.fromarray(draw_page("print", seed, 100)) for seed in range(3))
    first.save(tmp_path / "two.tif", save_all=True, append_images=[second], dpi=(100, 100))
    bed, turned = Image.new("RGB", (800, 1050), (20, 20, 20)), third.convert("RGBA").rotate(5, expand=True)
    bed.paste(turned, (70, 80), turned)
    profile = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    bed.save(tmp_path / "bed.png", dpi=(100, 100), icc_profile=profile)
    for name in "two.tif", "bed.png":
        import_file(lab, tmp_path / name)

    export(lab.client, out, batch, access=True)
    originals = [(tmp_path / name).read_bytes() for name in ("two.tif", "bed.png")]
    assert masters_in(out) == dict(zip(["00000001.tif", "00000002.png"], originals, strict=True))
    assert files(out / batch / "access") == ["00000001-0001.jpg", "00000001-0002.jpg", "00000002.jpg"]
    rows = json.loads((out / batch / "provenance.json").read_text())
    assert [row["page_in_file"] for row in rows] == [1, 2, 1]
    with Image.open(out / batch / "access" / "00000002.jpg") as copy:
        assert copy.size == pytest.approx(third.size, rel=0.02)
        assert (copy.info["dpi"], copy.info["icc_profile"]) == ((100, 100), profile)
        gray = np.asarray(copy.convert("L"))
    assert min(edge.mean() for edge in (gray[2], gray[-3], gray[:, 2], gray[:, -3])) > 150
