import inspect
import signal
from pathlib import Path

import pytest

from scanner_agent import AgentError
from scanner_agent.cli import status
from scanner_agent.daemon import config
from scanner_agent.domain.settings import KEYS, LiveSettings
from scanner_agent.wire import requests
from tests.harness import lines, run, until


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("preset = 'museum'", ["preset", "library, mailroom"]),
        ("devise = 'sim:'", ["devise", "device, preset"]),
        ("[learning]\nmax_eror = 0.1", ["learning.max_eror", "max_error"]),
        ("[learning]\nmax_error = 2", ["learning.max_error", "<= 0.5"]),
        ("[learning]\nstages = ['ocr']", ["'ocr'", "text"]),
        ("[learning]\nclassifier = 'svm'", ["classifier", "adaboost"]),
        (
            "[protocols.a]\ndpi = 300\n[protocols.b]\ndpi = 300\nmode = 'rgb'",
            ["protocols.b.mode", "gray, color"],
        ),
        ("[protocols.a]\nmode = 'gray'", ["protocols.a", "dpi"]),
        ("[sane]\ntimeout = 3", ["sane.timeout", "scan_timeout"]),
        ("[simulator]\nfaults = [{sheet = 1, kind = 'fire'}]", ["simulator.faults.0.kind", "jam"]),
        ("[simulator]\nblur = [{sheet = 1, sgima = 2}]", ["simulator.blur.0.sgima", "sigma"]),
        ("[scan\n", ["line 1"]),
        ("a = " + "[" * 5000, ["config.toml"]),
    ],
    ids=lambda value: value[:30] if isinstance(value, str) else "",
)
def test_a_mistake_is_reported_with_its_key_and_the_valid_choices(tmp_path, text, words):
    (tmp_path / "config.toml").write_text(text)
    with pytest.raises(AgentError) as caught:
        config.load(tmp_path / "config.toml")
    assert all(word in str(caught.value) for word in words), caught.value


def test_every_setting_is_in_the_manual_and_each_live_one_can_be_changed():
    manual = "".join(page.read_text() for page in (Path(__file__).parents[2] / "docs").glob("*.md"))
    assert [key for key in KEYS.values() if key.name not in manual] == []
    assert requests.Configure.__struct_fields__ == LiveSettings.__struct_fields__
    assert set(LiveSettings.__struct_fields__) <= set(inspect.signature(status.settings).parameters)


def test_a_file_saved_by_notepad_reads_the_same(tmp_path):
    (tmp_path / "config.toml").write_bytes("\ufeff[learning]\r\nevery = 5\r\n".encode())
    assert config.load(tmp_path / "config.toml").learning.every == 5


def test_serve_refuses_a_mistake_before_it_starts(tmp_path):
    (tmp_path / "config.toml").write_text("[classes]\nmap = 'fine'")
    error = run("serve", "--device", "sim:", "--state", tmp_path, status=2).stderr
    assert "classes.map" in error
    assert "map-400" in error
    assert "sim:FOLDER" in run("serve", "--device", "usb", "--state", tmp_path, status=2).stderr


def test_the_operators_changes_last_until_the_file_changes_that_key(serve):
    daemon = serve(config="[learning]\nmax_error = 0.01\nevery = 4")
    daemon.cli("settings", "--max-error", 0.05)
    daemon.cli("protocols", "set", "MAP-400", "--dpi", 800, "--area", "0,0,100,150.5")
    daemon.stop()
    daemon.start()
    assert daemon.client.status().settings.max_error == 0.05
    assert daemon.client.protocols()["map-400"].area == (0, 0, 100, 150.5)

    daemon.config.write_text("[learning]\nmax_error = 0.03")
    daemon.process.send_signal(signal.SIGHUP)
    until(lambda: daemon.client.status().settings.max_error == 0.03)
    assert daemon.client.status().settings.learn_every == 1

    daemon.config.write_text("[learning]\nmax_error = 'low'")
    daemon.process.send_signal(signal.SIGHUP)
    assert "learning.max_error" in until(lambda: daemon.client.status().notices)[0].message


def test_devices_and_doctor_need_no_daemon(tmp_path):
    [device] = lines(run("devices", "--json"))
    assert (device["name"], 600 in device["sources"]["flatbed"]["resolutions"]) == ("sane:test:0", True)
    (tmp_path / "config.toml").write_text("[protocols.fine]\ndpi = 2400")
    findings = lines(run("doctor", "--state", tmp_path, "--json", status=1))
    [failed] = [finding for finding in findings if "fine" in finding["message"]]
    assert (failed["ok"], "1200 dpi" in failed["message"], "protocols set" in failed["fix"]) == (
        False,
        True,
        True,
    )
