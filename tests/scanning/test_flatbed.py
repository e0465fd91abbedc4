"""The scan loop on the glass, through a real daemon."""

import hashlib
from pathlib import Path

import cv2
import numpy as np
from PIL import Image

from scanner_agent.domain.types import Protocol
from tests import paper
from tests.backend.scripted import ScriptedScanner
from tests.backend.tables import OFFICE
from tests.harness import until
from tests.paper import master


def resolutions(page):
    return [(capture.dpi, capture.master) for capture in page.captures]


def test_an_operator_at_the_command_line_sees_a_music_page_rescanned(serve, tmp_path):
    daemon = serve(paper.stack(tmp_path / "paper", [("print", 0), ("music", 1)]))
    [first] = daemon.cli("scan")
    assert (first["content"]["best"], first["content"]["label"], first["state"]) == (None, None, "review")
    assert Path(first["file"]).name == "000-print.tif"
    [first] = daemon.cli("validate", first["id"], "--content", "print")
    assert [capture["dpi"] for capture in first["captures"]] == [300]

    [second] = daemon.cli("scan")
    [second] = daemon.cli("validate", second["id"], "--content", " Music")
    assert second["validated"] == {"content": "music", "quality": None}
    assert (second["protocol"], second["dpi"]) == ("music-600", 300)
    assert [(one["dpi"], one["master"]) for one in second["captures"]] == [(300, False), (600, True)]
    for capture in second["captures"]:
        assert hashlib.sha256(Path(capture["path"]).read_bytes()).hexdigest() == capture["sha256"]
        with Image.open(capture["path"]) as image:
            assert image.info["dpi"] == (capture["dpi"], capture["dpi"])
            assert image.width == second["width"] * capture["dpi"] // 300
    assert daemon.cli("pages") == [first, second]


def test_verdicts_become_right_and_accepted_pages_are_rescanned_unasked(serve, tmp_path):
    pages = paper.mixed(40)
    daemon = serve(paper.stack(tmp_path / "paper", pages))
    scanned = []
    for kind, _ in pages:
        [page] = daemon.scan()
        scanned.append((kind, page))
        if page.state != "accepted":
            assert daemon.client.status().scanner.state == "hold"
            daemon.validate(page, kind)
    assert sum(page.content.best == kind for kind, page in scanned[20:]) >= 19
    accepted = [(kind, page) for kind, page in scanned if page.state == "accepted"]
    assert len(accepted) >= 3
    wanted = {"print": 300, "handwriting": 400, "map": 400, "music": 600}
    for kind, page in accepted:
        assert (page.content.label, master(page).dpi, page.validated.content) == (kind, wanted[kind], None)
    status = daemon.client.status()
    assert (status.review.accepted, status.learning["content"].examples) == (
        len(accepted),
        40 - len(accepted),
    )
    assert [page.content for page in daemon.pages()] == [page.content for _, page in scanned]


def test_a_page_validated_after_the_next_was_scanned_waits_to_be_fed_again(serve, tmp_path):
    daemon = serve(paper.stack(tmp_path / "paper", [("music", 1), ("map", 2), ("print", 3)]))
    [music], [chart], _ = daemon.scan(), daemon.scan(), daemon.scan()
    music, chart = daemon.validate(music, "music"), daemon.validate(chart, "map")
    assert resolutions(music) == [(300, True)]
    assert {group.protocol: group.pages for group in daemon.client.refeed_list()} == {
        "music-600": [music.id],
        "map-400": [chart.id],
    }
    assert daemon.cli("refeed", "waive", chart.id)[0]["refeed"] is None
    [music] = daemon.cli("refeed", "run")
    assert [capture["dpi"] for capture in music["captures"] if capture["master"]] == [600]
    assert daemon.client.refeed_list() == []
    assert [page.id for page in daemon.pages()] == [1, 2, 3]


def test_a_rescan_of_another_page_or_a_blurred_one_is_kept_but_is_no_master(serve, tmp_path):
    device = ScriptedScanner(tmp_path / "device")
    daemon = serve("sane:scripted", env=device.environment)
    music = paper.page("music", 1)
    cut = music.copy()
    cut[len(cut) * 2 // 3 :] = cut[5, 5]
    for swapped in (paper.page("music", 5), cut, cv2.GaussianBlur(music, (0, 0), 2)):
        device.load([music])
        [page] = daemon.scan("flatbed")
        device.load([swapped])
        job = daemon.wait(daemon.client.validate(page.id, "music"))
        page = daemon.client.page(page.id)
        assert resolutions(page) == [(300, True), (600, False)]
        assert "not as its master" in job.warnings[0]
        assert page.refeed
        [page] = daemon.client.edit_pages([page.id], checked=True).pages  # it repeats the page before
        assert [(one.kind, one.answers[:2]) for one in page.questions] == [("rescan", ["waive", "master"])]
        status = daemon.client.status()
        assert page.id in [one.id for one in daemon.client.questions().pages]
        assert page.id in [one["id"] for one in daemon.cli("pages", "--review")]
        assert status.waiting == status.batch.waiting == len(daemon.pages())
    daemon.client.answer([page.id], "master", capture=page.captures[1].id)
    assert [one.kind for one in daemon.client.page(page.id).questions] == ["sharpness"]


def test_a_blurred_page_gets_one_retry_and_the_sharper_capture_wins(serve):
    config = "[simulator]\nkinds = ['print', 'music']\nblur = [{sheet = 1}, {sheet = 2, always = true}]"
    daemon = serve(config=config)
    [cured] = daemon.scan()
    assert resolutions(cured) == [(300, False), (300, True)]
    assert (cured.quality.best, cured.first.quality) == ("distinct", "very-blurred")
    assert "blurred" not in cured.reasons
    assert daemon.client.thumbnail(cured.id) == daemon.client.picture(cured.id, cured.captures[1].id, 320)

    [page] = daemon.scan()
    assert [capture.dpi for capture in page.captures] == [300, 300]
    assert (page.state, "blurred" in page.reasons, page.refeed) == ("review", True, None)
    daemon.client.answer([page.id], "waive")
    assert "blurred" not in daemon.client.page(page.id).reasons
    daemon.client.undo()
    page = daemon.validate(page, "print", "very-blurred")
    assert (len(page.captures), page.state, page.refeed) == (2, "validated", "blurred")


def test_a_page_that_gets_its_class_during_its_retry_is_not_left_blurred(serve):
    daemon = serve(config="simulator = { kinds = ['print'], blur = [{ sheet = 1 }], pages_per_minute = 60 }")
    scanning = daemon.client.scan()
    until(lambda: daemon.client.status().scanner.state == "rescanning")
    daemon.client.validate(1, "print")
    daemon.wait(scanning)
    page = daemon.validate(daemon.client.page(1), "print")
    assert (resolutions(page), page.quality.best) == ([(300, False), (300, True)], "distinct")
    daemon.validate(page, quality="distinct")
    assert daemon.client.report().flaws == {"blurred": 1}


def test_a_missing_resolution_rounds_up_and_a_limit_is_told_without_a_rescan(serve, tmp_path):
    device = paper.stack(tmp_path / "paper", [("map", 2), ("music", 1)])
    daemon = serve(device, config="[simulator]\nresolutions = [150, 300, 600]")
    assert master(daemon.validate(*daemon.scan(), "map")).dpi == 600

    daemon = serve(device, config="[simulator]\nresolutions = [150, 300]")
    [page] = daemon.scan()
    job = daemon.wait(daemon.client.validate(page.id, "map"))
    assert "no better than 300 dpi" in job.warnings[0]
    assert resolutions(daemon.client.page(page.id)) == [(300, True)]


def test_a_small_sheet_is_rescanned_with_a_margin_only(serve, tmp_path):
    glass = np.full((3600, 2700, 3), 20, np.uint8)
    sheet = paper.page("music", 1)
    glass[600 : 600 + sheet.shape[0], 500 : 500 + sheet.shape[1]] = sheet
    device = ScriptedScanner(tmp_path / "device", OFFICE)
    device.load([glass])
    daemon = serve("sane:scripted", env=device.environment)
    daemon.wait(daemon.client.set_protocol("music-600", Protocol(600, area="sheet")))
    best = master(daemon.validate(*daemon.scan("flatbed"), "music"))
    assert best.dpi == 600
    assert 2 * sheet.shape[1] < best.width < 2 * sheet.shape[1] + 600

    device.load([np.roll(glass, -700, axis=1) * (np.arange(2700) < 1000)[:, None]])
    assert "touches-edge" in daemon.scan("flatbed")[0].flags


def test_the_loop_runs_on_sanes_test_back_end(serve):
    config = """default_protocol = "small"
    classes = {music = "deep", map = "grey"}
    [protocols]
    small = {dpi = 300, area = [0, 0, 60, 80]}
    deep = {dpi = 600, depth = 16, area = [0, 0, 60, 80]}
    grey = {dpi = 400, mode = "gray", area = [0, 0, 60, 80]}
    """
    daemon = serve("sane:test", config=config)
    for label, obtained in {"music": (600, "color", 16), "map": (400, "gray", 8)}.items():
        page = daemon.validate(*daemon.scan(), label)
        assert [(one.dpi, one.mode, one.depth) for one in page.captures] == [(300, "color", 8), obtained]
    assert master(daemon.client.page(1)).dpi == 600


def test_the_loop_runs_on_real_pages_through_sanes_pnm_back_end(serve, tmp_path, corpus):
    (tmp_path / "dll.conf").write_text("pnm\n")
    glass = tmp_path / "glass.ppm"
    config = f"[sane.options]\nfilename = '{glass}'"
    daemon = serve("sane:pnm", config=config, env={"SANE_CONFIG_DIR": str(tmp_path)})
    folders = {
        "print": "print-historical",
        "handwriting": "handwriting-modern",
        "map": "map",
        "music": "music",
    }
    right = []
    for turn in range(6):
        for label, folder in folders.items():
            with Image.open(sorted((corpus / "content" / folder).iterdir())[turn]) as image:
                image.convert("RGB").save(glass)
                [page] = daemon.scan()
                assert np.array_equal(paper.pixels(page.captures[0]), image.convert("RGB"))
            right.append(page.content.best == label)
            assert master(daemon.validate(page, label)).dpi == 300
    assert sum(right[-8:]) >= 5


def test_all_that_was_acknowledged_survives_a_kill(serve, tmp_path):
    pages = paper.mixed(9)
    daemon = serve(paper.stack(tmp_path / "paper", pages))
    probe = paper.save(tmp_path / "probe.tif", "map", 99)
    for kind, _ in pages[:8]:
        daemon.validate(*daemon.scan(), kind)
    before, verdict = daemon.pages(), daemon.cli("classify", probe)
    daemon.kill()
    daemon.start()
    assert (daemon.pages(), daemon.cli("classify", probe)) == (before, verdict)
    assert daemon.scan()[0].file.endswith("008-print.tif")

    daemon.kill()
    model = daemon.state / "models" / "content.npz"
    model.write_bytes(model.read_bytes()[:500])
    daemon.start()
    assert "model was damaged" in daemon.client.wait_idle().notices[0].message
    assert daemon.cli("classify", probe) == verdict
