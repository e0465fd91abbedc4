import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from scanner_agent import AgentError
from scanner_agent.export.naming import Template, safe
from scanner_agent.service import config
from tests.export.support import export, files, new_batch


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
