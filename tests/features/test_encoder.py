import hashlib
import threading
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler
from pathlib import Path

import numpy as np
import pytest
from scipy.special import softmax

from scanner_agent.cli.encoder import fetch
from scanner_agent.domain.errors import AgentError
from scanner_agent.features.encoder.model import GRAPH, open_encoder
from scanner_agent.features.page import EncoderOptions
from scanner_models.judge import Unavailable
from tests.harness import lines, run
from tests.small_encoder import ACROSS, HEADS, LAYERS, PATCH, WIDTH, save_model


@pytest.fixture(autouse=True)
def no_other_encoder(monkeypatch):
    monkeypatch.delenv("SCANNER_AGENT_ENCODER", raising=False)


def by_the_paper(weights, pixels):
    """The mean token of a vision transformer, in plain floating point."""

    def linear(rows, name):
        return rows @ weights[f"{name}.weight"].reshape(-1, rows.shape[1]).T + weights[f"{name}.bias"]

    def norm(rows, name):
        centred = rows - rows.mean(axis=1, keepdims=True)
        return (
            centred / centred.std(axis=1, keepdims=True) * weights[f"{name}.weight"] + weights[f"{name}.bias"]
        )

    planes, starts = np.moveaxis(pixels / 127.5 - 1, 2, 0), range(0, ACROSS * PATCH, PATCH)
    patches = np.array([planes[:, y : y + PATCH, x : x + PATCH].ravel() for y in starts for x in starts])
    tokens = linear(patches, "embeddings.patch_embedding") + weights["embeddings.position_embedding.weight"]
    for layer in map("encoder.layers.{}".format, range(LAYERS)):
        normed = norm(tokens, f"{layer}.layer_norm1")
        parts = [np.hsplit(linear(normed, f"{layer}.self_attn.{part}_proj"), HEADS) for part in "qkv"]
        heads = [
            softmax(q @ k.T / (WIDTH / HEADS) ** 0.5, axis=1) @ v for q, k, v in zip(*parts, strict=True)
        ]
        tokens = tokens + linear(np.hstack(heads), f"{layer}.self_attn.out_proj")
        hidden = linear(norm(tokens, f"{layer}.layer_norm2"), f"{layer}.mlp.fc1")
        hidden *= (1 + np.tanh((2 / np.pi) ** 0.5 * (hidden + 0.044715 * hidden**3))) / 2
        tokens = tokens + linear(hidden, f"{layer}.mlp.fc2")
    return norm(tokens, "post_layernorm").mean(axis=0)


def test_the_converted_graph_computes_the_model(tmp_path):
    weights = save_model(tmp_path / "model")
    fetch(tmp_path / "encoder", str(tmp_path / "model"))
    encoder = open_encoder(EncoderOptions(str(tmp_path / "encoder")))
    pictures = np.random.default_rng(0).integers(0, 256, (2, ACROSS * PATCH, ACROSS * PATCH, 3), np.uint8)
    first, second = (by_the_paper(weights, pixels) for pixels in pictures)
    assert encoder.encode(pictures[0]) @ first / np.linalg.norm(first) > 0.999
    assert encoder.encode(pictures[0]) @ second / np.linalg.norm(second) < 0.9


class Hub(SimpleHTTPRequestHandler):
    """Serves a folder as the model `lab/small`."""

    def translate_path(self, path):
        return super().translate_path(path.removeprefix("/lab/small/resolve/main"))

    def end_headers(self):
        if (file := Path(self.translate_path(self.path))).is_file():
            self.send_header("ETag", hashlib.sha256(file.read_bytes()).hexdigest())
            self.send_header("X-Repo-Commit", "0" * 40)
        super().end_headers()


def test_it_is_fetched_from_a_hub_once(tmp_path):
    save_model(tmp_path / "model")
    with HTTPServer(("127.0.0.1", 0), partial(Hub, directory=tmp_path / "model")) as hub:
        threading.Thread(target=hub.serve_forever, daemon=True).start()
        env = {"HF_ENDPOINT": f"http://127.0.0.1:{hub.server_port}", "HF_HOME": str(tmp_path / "cache")}
        command = partial(run, "encoder", "fetch", tmp_path / "encoder", "--json", "--from", env=env)
        first, missing = command("lab/small"), command("lab/other", status=1)
        hub.shutdown()
    assert [done["fetched"] for done in lines(first) + lines(command("lab/small"))] == [True, False]
    assert "Downloading model.safetensors" in first.stderr
    assert "lab/other cannot be downloaded" in missing.stderr


@pytest.mark.parametrize(
    ("file", "content", "reason"),
    [
        ("config.json", b'{"model_type": "bert"}', "not that of a SigLIP model"),
        ("config.json", b'{"model_type": "siglip"}', "damaged or incomplete"),
        ("model.safetensors", b"version https://git-lfs", "damaged or incomplete"),
        ("model.safetensors", None, "has no model.safetensors"),
    ],
)
def test_a_folder_that_holds_no_such_model_says_why(file, content, reason, tmp_path):
    save_model(tmp_path / "model")
    (tmp_path / "model" / file).unlink()
    if content:
        (tmp_path / "model" / file).write_bytes(content)
    with pytest.raises(AgentError, match=reason):
        fetch(tmp_path / "encoder", str(tmp_path / "model"))
    assert not list((tmp_path / "encoder").iterdir())


def test_a_damaged_or_exchanged_encoder_is_not_used_and_fetching_mends_it(tmp_path):
    folder = tmp_path / "encoder"
    save_model(tmp_path / "model")
    fetch(folder, str(tmp_path / "model"))
    with pytest.raises(Unavailable, match="another encoder"):
        open_encoder(EncoderOptions(str(folder), "0" * 64))
    (folder / GRAPH).write_bytes((folder / GRAPH).read_bytes().replace(b"Softmax", b"Sigmoid"))
    with pytest.raises(Unavailable, match="damaged"):
        open_encoder(EncoderOptions(str(folder)))
    fetch(folder, str(tmp_path / "model"))
    assert open_encoder(EncoderOptions(str(folder))).about.model == str(tmp_path / "model")
