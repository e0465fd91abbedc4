"""Stopping a stack without losing a sheet, starting one from the scanner, and asking what is wrong."""

import json
import sqlite3
from contextlib import closing

import numpy as np
import pytest

from scanner_agent import AgentError
from scanner_agent.scanning.buttons import Trigger
from scanner_agent.scanning.scanner_session import ScanOptions
from scanner_agent.station import set_up
from scanner_agent.store.database import MIGRATIONS, Database
from scanner_agent.store.store import Store
from scanner_drivers.scanner import Panel
from tests.backend.escl import A4, number_of
from tests.backend.running import attach, pages, scanner
from tests.backend.scripted import ScriptedScanner
from tests.backend.tables import OFFICE, PLAIN, Option, Table
from tests.harness import lines, run, until
from tests.paper import master, pixels

DRAFT = 'default_protocol = "draft"\n[protocols.draft]\ndpi = 75\nmode = "gray"\n'
WITH_PANEL = PLAIN.plus(*(Option(name, "bool", False, settable=False) for name in ("scan", "page-loaded")))


def sides(daemon):
    return [number_of(pixels(master(page)), 75) for page in daemon.pages()]


def stopped_in_mid_stack(daemon, escl, stop):
    escl.load([A4] * 5)
    escl.seconds_a_side = 0.25
    outcome = daemon.client.scan("duplex")
    until(lambda: escl.fed >= 2)
    stop()
    job = daemon.client.wait(outcome.job)
    escl.seconds_a_side = 0
    return job


def test_no_sheet_of_a_scanner_that_feeds_ahead_is_lost(serve, escl):
    daemon = serve("sane:", config=DRAFT)
    client = daemon.client

    job = stopped_in_mid_stack(daemon, escl, client.pause)
    assert (job.state, sides(daemon), client.status().batch.state) == ("done", list(range(10)), "paused")
    assert daemon.scan() == []
    assert client.status().batch.state == "open"

    job = stopped_in_mid_stack(daemon, escl, client.cancel)
    stored = client.status().batch.reload_sheet - 6
    assert stored == job.done // 2 < escl.fed
    assert f"Reload from sheet {stored + 1} of this stack (sheet {stored + 6} of the batch)," in job.message
    assert "output tray" in job.message
    escl.reload_from(5)
    assert "Reload from sheet" in daemon.wait(client.scan(), "failed").message
    assert client.status().batch.state == "paused"
    escl.reload_from(stored)
    daemon.scan()
    assert sides(daemon) == [*range(10)] * 2

    escl.load([A4] * 3)
    daemon.scan("feeder", before=daemon.pages()[0].id)
    assert sides(daemon) == [0, *[*range(10)] * 2, 1, 2]
    assert client.status().batch.state == "open"


def test_a_stack_whose_end_is_unconfirmed_needs_a_count_or_the_operators_word(serve, escl):
    escl.tells_feeder, escl.takes_empty_jobs = False, True
    daemon = serve("sane:", config=DRAFT, preset="mailroom")
    client = daemon.client

    def feed(count):
        escl.load([A4] * count)
        daemon.scan("feeder")
        return client.status().batch

    client.open_batch("post", expected_sheets=2, split="manual")
    assert feed(2).state == "open"
    client.open_batch("more", split="manual")
    batch = feed(2)
    assert (batch.state, "has not said that its feeder is empty" in batch.note) == ("paused", True)
    assert "end-stack" in daemon.wait(client.scan(), "failed").message
    assert feed(1).state == "paused"
    [ended] = daemon.cli("end-stack")
    assert (ended["state"], ended["note"], ended["sheets"]) == ("open", None, 3)
    first, second, third = (page.document for page in daemon.pages()[2:])
    assert first == second != third
    with pytest.raises(AgentError, match="not paused"):
        client.end_stack()

    said = " ".join(finding.message for finding in client.doctor())
    notes = " ".join(client.page(1).captures[0].notes)
    assert ("JPEG" in said, "detection is not switched on" in said) == (True, True)
    assert ("JPEG" in notes, "double-feed" in notes) == (True, True)


def test_a_sheet_that_outruns_the_window_is_flagged(serve, tmp_path):
    device = ScriptedScanner(tmp_path / "device", OFFICE.changed("page-height", values=(0, 330, 0)))
    sheets = [np.full((rows, 2480), 235, np.uint8) for rows in (3508, 4200)]
    for sheet in sheets:
        sheet[-400:-370, 300:900] = 0
    device.load(sheets)
    a4, legal = serve("sane:", env=device.environment, config=DRAFT).scan("feeder")
    assert ("too-long" in a4.flags, "too-long" in legal.flags, legal.state) == (False, True, "review")


def test_a_stack_that_is_paused_on_its_last_sheet_ends_when_it_is_resumed(serve, tmp_path):
    device = ScriptedScanner(tmp_path / "device")
    device.load(pages(2), {1: "slow"})
    daemon = serve("sane:", env=device.environment)
    outcome = daemon.client.scan("feeder")
    until(lambda: "fault slow" in device.log)
    daemon.client.pause()
    daemon.wait(outcome)
    assert daemon.client.status().batch.state == "paused"
    assert daemon.wait(daemon.client.scan()).warnings == [
        "The feeder is empty, so the stack ends with sheet 2."
    ]
    assert daemon.client.status().batch.state == "open"


def test_a_pause_between_sheets_in_format_2_still_awaits_only_the_rest(tmp_path):
    path = tmp_path / "station.sqlite"
    with closing(Database(path, MIGRATIONS[:2])) as old:
        for batch, nothing_owed in ((1, "false"), (2, "true")):
            old.execute(
                """INSERT INTO batches (id, name, key, time, daily, state, mid_stack, sheets)
                   VALUES (?1, ?1, ?1, 0, 0, 'paused', 1, 0)""",
                batch,
            )
            old.execute("INSERT INTO settings VALUES (?, ?)", f"nothing owed {batch}", nothing_owed)
    with closing(Database(path)) as new:
        assert new.column("SELECT awaits FROM batches ORDER BY id") == ["reload", "rest"]
        assert not new.column("SELECT key FROM settings WHERE key LIKE 'nothing%'")


def test_paper_starts_a_stack_and_the_button_resumes_it_after_a_jam(serve, tmp_path):
    device = ScriptedScanner(tmp_path / "device", WITH_PANEL)
    daemon = serve(
        "sane:", env=device.environment, config="[scan]\nstart_on_button = true\nstart_on_paper = true"
    )

    def watched(times):
        return sum(call.startswith("open") for call in device.log) >= times and device.log[-1] != "close"

    until(lambda: watched(2))
    table = daemon.client.scanner_troubles().device
    assert ("scan" in [row["name"] for row in table["options"]], "start" in device.log) == (True, False)
    device.load(pages(4), {2: "jam"})
    until(lambda: (batch := daemon.client.status().batch) and batch.state == "paused")
    until(lambda: watched(6))
    device.press()
    until(lambda: daemon.client.status().batch.state == "open")
    assert [(page.sheet, page.side) for page in daemon.pages()] == [
        (sheet, side) for sheet in (1, 2) for side in ("front", "back")
    ]

    daemon.kill()
    state = sorted(path for path in daemon.state.rglob("*") if path.is_file())
    before = [(path, path.stat().st_mtime_ns, path.stat().st_size) for path in state]
    daemon.cli("doctor", "--report", tmp_path / "report.json")
    assert before == [(path, path.stat().st_mtime_ns, path.stat().st_size) for path in state]
    (fault,) = json.loads((tmp_path / "report.json").read_text())["faults"]
    assert "jammed" in fault["message"]


def fired(readings, **options):
    """The seconds at which a run starts. A reading has b for the button, p for paper and c for the cover."""
    trigger = Trigger(ScanOptions(**options))
    panels = (Panel(*(letter in reading for letter in "bpc")) for reading in readings.split())
    return [second for second, panel in enumerate(panels) if trigger.fires(panel, second)]


@pytest.mark.parametrize(
    ("readings", "by_button", "by_paper"),
    [
        ("- b b b - b", [1, 5], []),
        ("b b -", [], []),
        ("p p p p", [], []),
        ("- p p p p p p", [], [3]),
        ("- p - p p -", [], []),
        ("- pc pc pc p p p", [], [6]),
        ("- p p p - p p p", [], [3, 7]),
    ],
)
def test_a_press_or_a_load_starts_one_run(readings, by_button, by_paper):
    assert fired(readings, start_on_button=True) == by_button
    assert fired(readings, start_on_paper=True) == by_paper


def test_doctor_changes_nothing_and_its_report_replays_the_scanner(tmp_path, monkeypatch):
    state = tmp_path / "state"
    with closing(Store(state)) as store:
        set_up(store, "library")
    (state / "config.toml").write_text("[protocols.fine]\ndpi = 2400")
    before = {path: path.read_bytes() for path in state.rglob("*") if path.is_file()}
    findings = lines(
        run("doctor", "--state", state, "--json", "--report", tmp_path / "report.json", status=1)
    )
    assert {path: path.read_bytes() for path in state.rglob("*") if path.is_file()} == before

    report = json.loads((tmp_path / "report.json").read_text())
    assert (report["findings"], report["versions"]["sqlite"]) == (findings, sqlite3.sqlite_version)
    real = scanner().describe()
    attach(tmp_path, monkeypatch, Table.from_report(report))
    assert scanner().describe().sources == real.sources


def test_doctor_finds_what_would_stop_the_next_start(tmp_path):
    (tmp_path / "config.toml").write_text('default_protocol = "none such"')
    findings = lines(run("doctor", "--state", tmp_path, "--device", "sim:", "--json", status=1))
    assert [one for one in findings if not one["ok"] and "default_protocol" in one["message"]]


def test_an_sqlite_that_is_too_old_is_named(tmp_path, monkeypatch):
    monkeypatch.setattr(sqlite3, "sqlite_version_info", (3, 37, 2))
    with pytest.raises(AgentError, match=r"SQLite 3\.38 or later"):
        Store(tmp_path)
