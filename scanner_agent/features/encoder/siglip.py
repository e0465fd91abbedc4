"""Turns the published weights of a SigLIP model into an ONNX graph of its image tower.

SigLIP is by Zhai, Mustafa, Kolesnikov and Beyer, "Sigmoid loss for language image pre-training" (2023).
The tower is a plain vision transformer. Writing its few layers out here spares the user PyTorch.
"""

import json
from collections.abc import Callable
from itertools import count
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import TensorProto, helper, numpy_helper
from safetensors import SafetensorError, safe_open

SETTINGS, WEIGHTS = "config.json", "model.safetensors"

_MODEL_TYPES = ("siglip", "siglip_vision_model")
_PREFIX = "vision_model."
_DEFAULTS = {"num_attention_heads": 12, "num_hidden_layers": 12, "layer_norm_eps": 1e-6}
"""What a SigLIP configuration means by a key that it leaves out."""
_OPSET, _FILE_VERSION = 20, 9
"""The first operator set with Gelu, and the version of the file format that came with it."""
_LARGEST_WEIGHT = 63
"""The largest quantised weight, which keeps to 7 bits.

With 8, a processor without VNNI instructions clips the sum of two products.
"""

Floats = NDArray[np.float32]


class Conversion:
    """Converts a folder's SigLIP model to ONNX. Raises ValueError, with the reason, if it holds no whole
    model.
    """

    def __init__(self, folder: Path) -> None:
        for name in (SETTINGS, WEIGHTS):
            if not (folder / name).is_file():
                raise ValueError(f"it has no {name}")
        settings = json.loads((folder / SETTINGS).read_bytes())
        if not isinstance(settings, dict) or settings.get("model_type") not in _MODEL_TYPES:
            raise ValueError(f"its {SETTINGS} is not that of a SigLIP model")
        self._weights, self._settings = folder / WEIGHTS, _DEFAULTS | settings.get("vision_config", settings)
        self.layers: int = self._settings["num_hidden_layers"]

    def run(self, advance: Callable[[int], None]) -> bytes:
        """A graph from a square of RGB bytes to one vector. `advance` is told the layers done."""
        try:
            with safe_open(self._weights, "numpy") as file:
                tower = _Tower(
                    lambda name: file.get_tensor(_PREFIX + name).astype(np.float32), self._settings
                )
                tokens = tower.patches("pixels")
                for layer in range(self.layers):
                    tokens = tower.layer(tokens, f"encoder.layers.{layer}")
                    advance(layer + 1)
                return bytes(tower.model("pixels", tower.pool(tokens)).SerializeToString())
        except SafetensorError as error:
            raise ValueError(f"its {WEIGHTS} is damaged or incomplete ({error})") from None


class _Tower:
    """Collects the graph. A method takes the name of a value in it, and gives the name of its result."""

    def __init__(self, weight: Callable[[str], Floats], settings: dict[str, Any]) -> None:
        self._weight = weight
        self._heads, self._epsilon = settings["num_attention_heads"], settings["layer_norm_eps"]
        self._width, _, self._patch, _ = weight("embeddings.patch_embedding.weight").shape
        self._across = round(len(weight("embeddings.position_embedding.weight")) ** 0.5)
        self._nodes: list[onnx.NodeProto] = []
        self._constants: list[TensorProto] = []
        self._names = map("v{}".format, count())

    def patches(self, pixels: str) -> str:
        """A token for each square of the picture. Its levels go from -1 to 1, as in the model's training."""
        levels = self._op("Cast", pixels, to=TensorProto.FLOAT)
        levels = self._op("Sub", self._op("Div", levels, np.float32(127.5)), np.float32(1))
        squares = self._op("Reshape", levels, np.array([self._across, self._patch] * 2 + [3]))
        squares = self._op("Transpose", squares, perm=[0, 2, 4, 1, 3])
        squares = self._op("Reshape", squares, np.array([self._across**2, -1]))
        kernel, bias = self._pair("embeddings.patch_embedding")
        tokens = self._op("MatMul", squares, kernel.reshape(self._width, -1).T)
        return self._op("Add", tokens, bias + self._weight("embeddings.position_embedding.weight"))

    def layer(self, tokens: str, name: str) -> str:
        normed = self._norm(tokens, f"{name}.layer_norm1")
        parts = self._linear(normed, *(self._pair(f"{name}.self_attn.{part}_proj") for part in "qkv"))
        [mixed] = self._linear(self._attention(*parts), self._pair(f"{name}.self_attn.out_proj"))
        tokens = self._op("Add", tokens, mixed)
        [hidden] = self._linear(self._norm(tokens, f"{name}.layer_norm2"), self._pair(f"{name}.mlp.fc1"))
        [change] = self._linear(self._op("Gelu", hidden, approximate="tanh"), self._pair(f"{name}.mlp.fc2"))
        return self._op("Add", tokens, change)

    def pool(self, tokens: str) -> str:
        """The mean token. It sorts mail better than the model's own pooling, which was made for captions."""
        return self._op("ReduceMean", self._norm(tokens, "post_layernorm"), np.array([0]))

    def model(self, pixels: str, vector: str) -> onnx.ModelProto:
        side = self._across * self._patch
        given = helper.make_tensor_value_info(pixels, TensorProto.UINT8, [side, side, 3])
        made = helper.make_tensor_value_info(vector, TensorProto.FLOAT, [1, self._width])
        graph = helper.make_graph(self._nodes, "siglip", [given], [made], self._constants)
        operators = [helper.make_opsetid("", _OPSET)]
        return helper.make_model(graph, opset_imports=operators, ir_version=_FILE_VERSION)

    def _attention(self, queries: str, keys: str, values: str) -> str:
        size = self._width // self._heads

        def by_head(rows: str, order: list[int]) -> str:
            return self._op(
                "Transpose", self._op("Reshape", rows, np.array([-1, self._heads, size])), perm=order
            )

        scores = self._op("MatMul", by_head(queries, [1, 0, 2]), by_head(keys, [1, 2, 0]))
        shares = self._op("Softmax", self._op("Mul", scores, np.float32(size**-0.5)))
        mixed = self._op("Transpose", self._op("MatMul", shares, by_head(values, [1, 0, 2])), perm=[1, 0, 2])
        return self._op("Reshape", mixed, np.array([-1, self._width]))

    def _linear(self, rows: str, *layers: tuple[Floats, Floats]) -> list[str]:
        """The rows through each of these matrices and biases, in integers, which are smaller and quicker.

        Each row has a scale of its own. A few tokens hold huge values, and a common scale would round
        the others to nothing.
        """
        largest = self._op("ReduceMax", self._op("Abs", rows), np.array([-1]))
        largest = self._op("Max", largest, np.float32(1e-6))
        step, zero = np.float32(1 / 127), np.uint8(128)
        whole = self._op("QuantizeLinear", self._op("Div", rows, largest), step, zero)
        results = []
        for matrix, bias in layers:
            scales = np.maximum(np.abs(matrix).max(axis=1), 1e-6) / _LARGEST_WEIGHT
            product = self._op("MatMulInteger", whole, np.rint(matrix.T / scales).astype(np.int8), zero)
            product = self._op("Mul", self._op("Cast", product, to=TensorProto.FLOAT), scales * step)
            results.append(self._op("Add", self._op("Mul", product, largest), bias))
        return results

    def _norm(self, tokens: str, name: str) -> str:
        return self._op("LayerNormalization", tokens, *self._pair(name), epsilon=self._epsilon)

    def _pair(self, name: str) -> tuple[Floats, Floats]:
        return self._weight(f"{name}.weight"), self._weight(f"{name}.bias")

    def _op(self, operator: str, *inputs: str | NDArray[Any] | np.generic, **attributes: Any) -> str:
        names = [given if isinstance(given, str) else self._constant(given) for given in inputs]
        self._nodes.append(helper.make_node(operator, names, [result := next(self._names)], **attributes))
        return result

    def _constant(self, value: NDArray[Any] | np.generic) -> str:
        self._constants.append(numpy_helper.from_array(np.asarray(value), name := next(self._names)))
        return name
