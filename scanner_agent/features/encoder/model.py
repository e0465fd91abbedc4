"""An encoder's folder, as `encoder fetch` leaves it, and the running of its graph."""

import hashlib
import os
from functools import cached_property, lru_cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
from numpy.typing import NDArray
from PIL import Image

from scanner_agent.features.page import EncoderOptions
from scanner_drivers import heap
from scanner_models.judge import Unavailable

GRAPH, ABOUT = "encoder.onnx", "encoder.json"


class EncoderInfo(msgspec.Struct):
    model: str
    """Where the weights came from."""
    sha256: str
    """The checksum of the graph. Vectors of different graphs do not compare, so each is stored with it."""


class Encoder:
    def __init__(self, graph: Path, about: EncoderInfo) -> None:
        self._graph, self.about = graph, about

    def encode(self, pixels: NDArray[np.uint8]) -> NDArray[np.float32]:
        """A vector of length 1 for an RGB picture, which is squeezed into a square as in training."""
        [given] = self._session.get_inputs()
        square = Image.fromarray(pixels).resize(given.shape[:2], Image.Resampling.BICUBIC)
        [[vector]] = self._session.run(None, {given.name: np.asarray(square)})
        return np.asarray(vector / np.linalg.norm(vector), np.float32)

    @cached_property
    def _session(self) -> Any:
        os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # or onnxruntime reports its use to its makers
        import onnxruntime

        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1  # pages are already spread over the cores
        options.enable_cpu_mem_arena = False  # or it keeps its working memory between pages
        options.log_severity_level = 3
        try:
            return onnxruntime.InferenceSession(self._graph, options, providers=["CPUExecutionProvider"])
        except Exception as error:  # its exceptions share no other base
            raise Unavailable(f"onnxruntime cannot load {self._graph}: {error}") from None
        finally:
            heap.trim()  # loading takes twice the graph's size


def named_by_environment() -> str | None:
    folder = os.environ.get("SCANNER_AGENT_ENCODER")
    return str(Path(folder).expanduser().absolute()) if folder else None


def open_encoder(options: EncoderOptions) -> Encoder:
    """Load the encoder. Raises Unavailable, with the remedy, if it is missing, damaged or cannot run.

    The environment comes first, since another machine may keep the same encoder in another folder.
    """
    if options.folder is None:
        raise Unavailable("No encoder is set.")
    if find_spec("onnxruntime") is None:
        advice = "in scanner-agent's checkout, run `pip install '.[encoder]'`"
        raise Unavailable(f"The encoder needs onnxruntime: {advice}.")
    folder = Path(named_by_environment() or options.folder)
    encoder = read_folder(folder)
    if options.sha256 not in (None, encoder.about.sha256):
        raise Unavailable(
            f"{folder} holds another encoder than the station learnt with. Restart the station."
        )
    return encoder


def read_folder(folder: Path) -> Encoder:
    remedy = f"Run `scanner-agent encoder fetch {folder}`."
    try:
        encoder = _checked(folder / GRAPH, (folder / ABOUT).read_bytes(), (folder / GRAPH).stat().st_ctime_ns)
    except FileNotFoundError:
        raise Unavailable(f"{folder} holds no encoder. {remedy}") from None
    except OSError as error:
        raise Unavailable(f"The encoder in {folder} cannot be read: {error.strerror}.") from None
    if encoder is None:
        raise Unavailable(f"The encoder in {folder} is damaged. {remedy}")
    return encoder


@lru_cache(maxsize=2)
def _checked(graph: Path, description: bytes, _changed: int) -> Encoder | None:
    """Check the encoder's files, once while they are unchanged. A damaged graph might run, wrongly."""
    try:
        about = msgspec.json.decode(description, type=EncoderInfo)
    except msgspec.DecodeError:
        return None
    with graph.open("rb") as file:
        return (
            Encoder(graph, about) if hashlib.file_digest(file, "sha256").hexdigest() == about.sha256 else None
        )
