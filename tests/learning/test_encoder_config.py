"""A station that gains, exchanges and loses a pretrained encoder."""

import signal

from scanner_agent.cli.encoder import fetch
from tests import paper
from tests.harness import lines, run, until
from tests.small_encoder import save_model


def test_a_station_keeps_its_examples_with_any_encoder_or_none(serve, tmp_path, monkeypatch):
    monkeypatch.delenv("SCANNER_AGENT_ENCODER", raising=False)
    mail = paper.labelled(
        tmp_path / "mail", [(kind, seed) for kind in ("letter", "invoice") for seed in range(3)]
    )
    config = 'learning.stages = ["content", "encoder"]\n'
    daemon = serve(preset="mailroom", config=config)
    daemon.cli("learn", mail)

    def reloaded(line, stages):
        daemon.config.write_text(config + line)
        daemon.process.send_signal(signal.SIGHUP)
        until(lambda: list(daemon.client.status().cascade.stages) == stages)
        status = daemon.client.wait_idle()
        assert status.learning["content"].examples == 6
        [page] = daemon.cli("classify", mail / "invoice" / "0.tif")
        assert (page["content"]["stage"], page["content"]["best"]) == (stages[-1], "invoice")
        return status

    for seed, folder in enumerate([daemon.state / "first", tmp_path / "second"]):
        save_model(tmp_path / f"model-{seed}", seed)
        fetch(folder, str(tmp_path / f"model-{seed}"))
    reloaded('learning.encoder = "first"', ["content", "encoder"])
    assert "The image encoder is ready." in run("doctor", "--state", daemon.state).stdout
    lost = reloaded('learning.encoder = "gone"', ["content"])
    assert any("gone holds no encoder" in warning for warning in lost.warnings)
    assert "encoder fetch" in run("doctor", "--state", daemon.state, status=1).stdout

    daemon.stop()
    second = {"SCANNER_AGENT_ENCODER": str(tmp_path / "second")}
    [page] = lines(run("classify", mail / "letter" / "0.tif", "--json", "--state", daemon.state, env=second))
    assert (page["content"]["stage"], page["content"]["best"]) == ("encoder", "letter")
