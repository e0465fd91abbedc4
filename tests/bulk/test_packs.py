import hashlib
import random
import sqlite3
from contextlib import closing

import cv2
import msgspec
import numpy as np
import pytest
from msgspec.structs import replace

from scanner_agent import AgentError, Client
from scanner_agent.backup import pack_format
from scanner_agent.cli import options
from scanner_agent.daemon.service import private
from scanner_agent.wire.envelope import CHUNK
from scanner_agent.wire.requests import Label
from tests.bulk.pages import drawn, labelled, save
from tests.harness import until


def contents(state):
    with closing(sqlite3.connect(state / options.DATABASE)) as db:
        tables = ("classes", "pages", "log", "extracts", "settings")
        return [db.execute(f"SELECT * FROM {table}").fetchall() for table in tables]


def classes(client):
    return [(one.task, one.name, one.state, one.protocol, one.examples) for one in client.classes()]


@pytest.fixture
def pack(command, state, tmp_path):
    command("pack", tmp_path / "station.pack", "--state", state)
    return tmp_path / "station.pack"


def test_a_new_station_gives_the_same_verdicts_and_a_second_time_adds_nothing(
    command, state, source, tmp_path
):
    with options.station(state) as client:
        client.validate_many(
            [Label(1, quality="blurred"), Label(2, content="Carte é"), Label(3, "old")], force=True
        )
        client.withdraw([4])
        client.rename_class("distinct", "sharp", "quality")
        client.rename_class("print", "text")
        client.set_protocol("fine", {"dpi": 800})
        client.assign_protocol("map", "fine")
        client.merge_classes(["map", "Carte é"], "charts")
        client.deactivate_class("old")
        client.forget_class("music", keep=2)
        client.configure(max_error=0.3, learn_every=5)
        client.validate(5, "pending")
        client.wait_idle()
        before = [one[:4] for one in classes(client)], client.protocols(), client.status().settings
    pack, new = tmp_path / "station.pack", tmp_path / "new"
    [made] = command("pack", pack, "--state", state)
    assert made["bytes"] == pack.stat().st_size and not list((state / "uploads").iterdir())

    [added] = command("unpack", pack, "--state", new)
    assert added == {"classes": 4, "protocols": 1, "new": added["new"], "known": 0}
    with options.station(new) as client:
        assert ([one[:4] for one in classes(client)], client.protocols(), client.status().settings) == before
        assert client.thumbnail(1).startswith(b"\xff\xd8")
    pages = save(tmp_path / "unseen.tif", drawn("map", 7), drawn("music", 7), drawn("print", 7))
    assert command("classify", pages, "--state", new) == command("classify", pages, "--state", state)

    for station in (new, state):
        unchanged = contents(station)
        [again] = command("unpack", pack, "--state", station)
        assert again == {"classes": 0, "protocols": 0, "new": 0, "known": added["new"]}
        assert contents(station) == unchanged


def test_it_merges_by_class_name_and_the_station_keeps_its_own_choices(command, pack, tmp_path, monkeypatch):
    other = tmp_path / "other"
    save(labelled(tmp_path / "own", [7], ["map"]) / "score" / "0.tif", drawn("music", 0))
    command("learn", tmp_path / "own", "--state", other)
    monkeypatch.setattr("scanner_agent.wire.client.MAX_UPLOAD", CHUNK)  # so that it goes in several uploads
    with private(other) as sockets, Client(sockets) as client, pack.open("rb") as file:
        client.rename_class("map", "MAP")
        client.set_protocol("map-400", {"dpi": 500})
        uploads = client.upload_pack(file)
        job = client.wait(client.unpack(uploads).job)
        assert len(uploads) > 1 and job.result == {"classes": 0, "protocols": 0, "new": 8, "known": 1}
        assert len(job.warnings) == 2 and client.protocols()["map-400"].dpi == 500
        sizes = {one.name: one.examples for one in client.classes("content")}
        assert sizes == {"print": 3, "handwriting": 0, "MAP": 4, "music": 2, "score": 1}


def test_scanned_mail_travels_with_its_preset_and_its_text(command, serve, tmp_path):
    pytest.importorskip("tesserocr")
    save(tmp_path / "mail" / "memo.png", drawn("memo", 0, 100))
    daemon = serve(f"folder:{tmp_path / 'mail'}", preset="mailroom", config="[folder]\nsettle_seconds = 0")
    [page] = until(lambda: [page for page in daemon.pages() if page.content])
    daemon.client.validate(page.id, "memo")
    command("pack", tmp_path / "pack", "--state", daemon.state)
    assert command("unpack", tmp_path / "pack", "--state", daemon.state)[0]["new"] == 0
    assert command("unpack", tmp_path / "pack", "--state", tmp_path / "new")[0]["new"] == 1
    with options.station(tmp_path / "new") as client:
        assert (client.status().preset, client.text(1)) == ("mailroom", daemon.client.text(page.id))


def with_sheet(example, pixels):
    digest = msgspec.msgpack.decode(example.digest) | {"sheet": cv2.imencode(".png", pixels)[1].tobytes()}
    return replace(example, digest=msgspec.msgpack.encode(digest))


def bad_records(header, example, lesson):
    """Packs whose checksum is right, each with the reason to refuse it."""
    first, good = header.classes[1], [header, example, lesson]
    second = replace(example, key=f"{'0' * 64}:0")

    def with_class(**changes):
        return [replace(header, classes=header.classes | {1: replace(first, **changes)})]

    yield "header", good[1:]
    yield "two headers", [*good, header]
    yield "repeats an example", [*good, example]
    yield "two labels", [*good, lesson]
    yield "does not hold", [header, example, replace(lesson, label=99)]
    yield "chance", [header, example, replace(lesson, chance=0.0)]
    yield "control character", with_class(name="a\0b")
    yield "one name", with_class(name="BLURRED")
    yield "lead nowhere", with_class(state="merged", merged_into=1)
    yield "protocol", with_class(protocol="absent")
    yield "no stage", [replace(header, settings=replace(header.settings, stages=("os",)))]
    yield "4000 × 4000", [*good, with_sheet(second, np.zeros((4000, 4000), np.uint8))]
    yield "cannot be used", [*good, replace(second, digest=example.digest[:-40])]
    yield "not a JPEG", [*good, replace(second, thumbnail=b"<svg/>")]
    yield "over 16 MB", [*good, replace(second, text="x" * pack_format.MAX_RECORD)]


def test_a_bad_file_is_refused_with_its_reason_and_changes_nothing(command, pack, tmp_path):
    reader, bad, new = pack_format.Reader(pack), tmp_path / "bad", tmp_path / "new"
    example, lesson, *_ = reader.items()
    with pack.open("wb") as file:
        pack_format.write(file, [reader.header, example, lesson])
    data = pack.read_bytes()

    def bad_files():
        yield "not a file made by", b"PK\3\4"
        yield "format 3", data.replace(b"pack 2", b"pack 3", 1)
        yield "cut short", data[:-1000]
        yield "checksum", data + b"\n"
        yield "checksum", data[:50_000] + bytes([data[50_000] ^ 1]) + data[50_001:]
        for why, records in bad_records(reader.header, example, lesson):
            with bad.open("wb") as file:
                pack_format.write(file, records)
            yield why, bad.read_bytes()

    with private(tmp_path / "empty") as sockets, Client(sockets) as client:
        client.wait_idle()
        before = contents(tmp_path / "empty")
        for why, content in bad_files():
            bad.write_bytes(content)
            command("unpack", bad, "--state", new, status=1)
            assert why in command.err and not new.exists()
            with bad.open("rb") as file:
                assert why in client.wait(client.unpack(client.upload_pack(file)).job).message
        assert contents(tmp_path / "empty") == before


def test_any_damage_to_the_header_is_a_refusal_or_a_valid_pack(pack):
    reader, rng = pack_format.Reader(pack), random.Random(0)
    with pack.open("wb") as file:
        pack_format.write(file, [reader.header])
    body, refusals = pack.read_bytes()[:-32], 0
    for _ in range(300):
        place = rng.randrange(len(body))
        changed = body[:place] + rng.randbytes(1) + body[place + 1 :]
        pack.write_bytes(changed + hashlib.sha256(changed).digest())
        try:
            assert not list(pack_format.Reader(pack).reduced_pages())
        except AgentError:
            refusals += 1
    assert refusals > 200


def test_pack_replaces_only_a_pack(command, state, pack, tmp_path):
    (tmp_path / "notes.txt").write_text("mine")
    command("pack", tmp_path / "notes.txt", "--state", state, status=1)
    assert (tmp_path / "notes.txt").read_text() == "mine"
    before = pack.read_bytes()
    command("pack", pack, "--state", state)
    assert pack.read_bytes() == before
