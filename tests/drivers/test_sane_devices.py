"""The mapping on the option tables of twelve real scanners, served by the scripted back end."""

import json

import pytest

from scanner_drivers.scanner import Area, ScanSettings
from tests.backend.running import attach, refusal, scan, scanner
from tests.backend.tables import Option, Table

FEEDER = "Automatic Document Feeder"
BROTHER = f"{FEEDER}(left aligned"

# The source to choose for flatbed, feeder and duplex, and the resolution to get when 400 dpi is wanted.
EXPECTED = {
    "fujitsu": ("Flatbed", "ADF Front", "ADF Duplex", 400),
    "epjitsu": (None, "ADF Front", "ADF Duplex", 400),
    "canon_dr": (None, "ADF Front", "ADF Duplex", 600),
    "epson2": ("Flatbed", FEEDER, FEEDER, 600),
    "epsonds": ("Flatbed", "ADF Front", "ADF Duplex", 600),
    "pixma": ("Flatbed", FEEDER, None, 600),
    "genesys": ("Flatbed", None, None, 600),
    "hpaio": ("Flatbed", "ADF", None, 600),
    "brother4": (None, f"{BROTHER})", f"{BROTHER},Duplex)", 400),
    "airscan": ("Flatbed", "ADF", None, 300),
    "escl": ("Flatbed", "ADF", "ADF Duplex", 600),
    "avision": ("Normal", "ADF", None, 400),
}
RESET_BY_SOURCE = {"pixma": ("mode", "resolution"), "hpaio": ("resolution",), "airscan": ("br-x", "br-y")}
# Stand-ins for what only the hardware would report.
UNREPORTED = {"resolution": [100, 300, 600], "depth": [8, 16], "tl-x": (0, 216, 0), "br-x": (0, 216, 0)}


@pytest.fixture(scope="module")
def listings(corpus):
    file = corpus.parent / "devices.json"
    if not file.is_file():
        pytest.skip("no option tables of real scanners")
    found = {listing["backend"]: listing for listing in json.loads(file.read_text())["devices"]}
    assert found.keys() == EXPECTED.keys()
    return found


def as_option(entry, backend, fed):
    name, constraint = entry["name"], entry["constraint"] or {"kind": None}
    values = constraint.get("values")
    if constraint["kind"] == "range":
        values = (constraint["min"], constraint["max"], constraint["step"])
    elif constraint["kind"] == "device-reported":
        values = UNREPORTED.get(name, (0, 356, 0))
    active = entry["active"] is not False
    default = entry["default"]
    if default is None:
        default = values[0] if values else 0
    if backend == "fujitsu" and name.startswith("page-") and entry["settable"]:
        active, default = {"source": fed}, {"page-width": 215.872, "page-height": 279.364}[name]
    if backend == "fujitsu" and name in ("df-thickness", "df-length"):
        active = {"df-action": ["Continue", "Stop"]}
    limit = {"-x": "page-width", "-y": "page-height"}.get(name[-2:], "")
    reset_by = "source" if name in RESET_BY_SOURCE.get(backend, ()) else ""
    return Option(
        name, entry["type"], default, values, entry["unit"], entry["settable"], active, limit, reset_by
    )


def as_table(listing):
    entries = {entry["name"]: entry for entry in listing["options"]}
    fed = [name for name in entries["source"]["constraint"]["values"] if name not in ("Flatbed", "Normal")]
    duplex = listing["duplex"]
    facts = {
        "feeder": {"source": fed},
        "duplex": {duplex["option"]: [duplex["value"]]} if duplex else {},
        "gray": {"mode": ["Gray", "True Gray", "12bit Gray"]},
        "lineart": {"mode": ["Lineart", "Black & White", "Halftone", "Dithered", "Gray[Error Diffusion]"]},
        "deep": {"mode": ["12bit Gray", "12bit Color"]},
    }
    return Table([as_option(entry, listing["backend"], fed) for entry in entries.values()], facts)


@pytest.mark.parametrize("backend", EXPECTED)
def test_sources_and_paper_size(listings, backend, tmp_path, monkeypatch):
    device = attach(tmp_path, monkeypatch, as_table(listings[backend]), count=2)
    driver = scanner()
    names = dict(zip(("flatbed", "feeder", "duplex"), EXPECTED[backend], strict=False))
    offers = driver.describe().sources
    assert list(offers) == [source for source, name in names.items() if name]
    for source, name in names.items():
        wanted = ScanSettings(100, "gray", 8)
        if not name:
            assert refusal(driver, source, wanted).kind == "unsupported"
            continue
        device.place = 0
        frames = scan(driver, source, wanted)
        sides = {"flatbed": ["front"], "feeder": ["front", "front"], "duplex": ["front", "back"]}[source]
        assert [frame.side for frame in frames] == sides
        assert device.values["source"] == name
        assert device.values.get("adf-mode") in (None, "Duplex" if source == "duplex" else "Simplex")
        obtained = frames[0].settings
        assert (obtained.dpi, obtained.mode) == (150 if backend == "pixma" else 100, "gray")
        assert (obtained.area, frames[0].warnings) == (offers[source].area, ())
        assert obtained.area.width >= (211.8 if backend == "brother4" else 215.85)
        assert obtained.area.height >= (296 if backend == "avision" else 296.9)
        if source != "flatbed" and backend in ("fujitsu", "canon_dr"):
            assert device.values["df-thickness"] == 1


@pytest.mark.parametrize("backend", EXPECTED)
def test_modes_depths_and_resolutions(listings, backend, tmp_path, monkeypatch):
    device = attach(tmp_path, monkeypatch, as_table(listings[backend]), count=1)
    driver = scanner(paper_width=20, paper_height=20)
    source = "flatbed" if backend == "genesys" else "feeder"
    corner = Area(0, 0, 20, 20)

    (frame,) = scan(driver, source, ScanSettings(400, "color", 16, corner))
    dpi, depth = EXPECTED[backend][-1], 16 if backend in ("genesys", "avision") else 8
    assert (frame.settings.dpi, frame.settings.mode, frame.settings.depth) == (dpi, "color", depth)
    assert frame.pixels.shape[:2] == pytest.approx((dpi * 20 / 25.4,) * 2, abs=3)
    assert len(frame.warnings) == (dpi < 400) + (depth < 16)

    device.place = 0
    (frame,) = scan(driver, source, ScanSettings(300, "lineart", 1, corner))
    assert device.values["mode"] == {"genesys": "Gray", "airscan": "Gray", "brother4": "Black & White"}.get(
        backend, "Lineart"
    )
    assert (frame.settings.dpi, frame.warnings) == (300, ())
