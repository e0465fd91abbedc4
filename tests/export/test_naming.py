import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

from scanner_agent import AgentError
from scanner_agent.daemon import config
from scanner_agent.export.naming import Template, class_folders, safe
from scanner_drivers.simulator.drawing import draw_page
from tests.export.support import export, files, import_file, new_batch


@settings(derandomize=True, max_examples=200, deadline=None, database=None)
@given(st.text(max_size=120) | st.text("./\\ ~-{}\0\nnul", max_size=6))
def test_any_name_becomes_one_visible_part_of_a_path(name):
    part = safe(name)
    assert 0 < len(part.encode()) <= 101 and part.isprintable()
    assert not set(part) & set("/\\:") and part[0] not in ".-" and part[-1] not in ". "


def test_ordinary_names_stay_as_they_are():
    names = ["Rechnung März", "請求書", "2026-01-05 (2)", "null", "A&B, Inc"]
    assert list(map(safe, names)) == names
    assert safe("NUL") == "_NUL"


@pytest.mark.parametrize(
    "template",
    [
        "../{number}",
        "/srv/{number}",
        "a//{number}",
        ".{number}",
        "{batch}",
        "{number",
        "{number.real}",
        "{class}{number}",
    ],
)
def test_a_template_that_could_mislead_is_refused(template):
    with pytest.raises(ValueError, match="template"):
        Template(template, "tiff")


@settings(derandomize=True, max_examples=200, deadline=None, database=None)
@given(st.lists(st.text("aA/_~1", max_size=4) | st.just("Unsorted"), max_size=8))
def test_no_two_classes_share_a_folder_and_a_new_class_moves_none(names):
    folders = class_folders(dict(enumerate(names)))
    assert len({"unsorted", *map(str.casefold, folders.values())}) == len(names) + 1
    assert class_folders(dict(enumerate(names[:-1]))).items() <= folders.items()


def test_classes_whose_names_look_alike_get_folders_of_their_own(mailroom, tmp_path):
    batch = new_batch(mailroom)
    for seed, name in enumerate(["HR/pay", "HR_pay", "unsorted"]):
        Image.fromarray(draw_page("memo", seed, 75)).save(tmp_path / "memo.png", dpi=(75, 75))
        mailroom.validate(import_file(mailroom, tmp_path / "memo.png")[0], name)
    ids = {one.name: one.id for one in mailroom.client.classes()}
    folders = [item.file.split("/")[0] for item in export(mailroom.client, tmp_path, batch)]
    assert folders == ["HR_pay", f"HR_pay~{ids['HR_pay']}", f"unsorted~{ids['unsorted']}"]


def test_no_name_that_a_sidecar_lists_reads_as_an_escape(lab, tmp_path):
    batch = new_batch(lab, "Box #3 50%", pinned_class="leaf")
    lab.scan("flatbed")
    [item] = export(lab.client, tmp_path, batch, template="{batch}/{batch}_{number}", bag=True)
    assert re.fullmatch(r"Box #3 50%/data/Box _3 50_~\d+_00000001.tif", item.file)


def test_sidecars_follow_the_template(lab, tmp_path):
    batch = new_batch(lab, "Codex 7", pinned_class="leaf")
    lab.scan("flatbed")
    export(lab.client, tmp_path, batch, template="scans/{batch}_{kind}/{number}.tif")
    sidecars = [
        f"scans/Codex 7_{name}" for name in ("manifest-sha256.txt", "provenance.csv", "provenance.json")
    ]
    assert files(tmp_path) == sorted(["scans/Codex 7_master/00000001.tif", *sidecars])
    assert "  Codex 7_master/00000001.tif\n" in (tmp_path / sidecars[0]).read_text()


@pytest.mark.parametrize(
    ("table", "complaint"),
    [
        ('path = "out"', "must start at the root"),
        ('path = "/out", format = "docx"', "Valid: pdf, tiff|Valid: tiff, pdf"),
        ('path = "/out", template = "{sender}/{document}"', "no field {sender}"),
        ('path = "/out", format = "pdf", access = true', "go with the tiff format"),
        ('path = "/out", automatik = true', "automatik"),
    ],
)
def test_a_wrong_destination_is_named_when_the_configuration_is_read(tmp_path, table, complaint):
    (tmp_path / "config.toml").write_text(f"export.destinations.post = {{ {table} }}")
    with pytest.raises(AgentError, match=f"export.destinations.post.*({complaint})"):
        config.load(tmp_path / "config.toml")
