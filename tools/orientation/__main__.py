"""Train the networks of orientation: python -m tools.orientation FONTS

It takes about four minutes and 3 GB, and needs the `bench` extra. FONTS is a folder that holds the
typefaces of these Debian packages, such as /usr/share/fonts: fonts-blankenburg, fonts-breip, fonts-bwht,
fonts-dancingscript, fonts-dejavu-core, fonts-dkg-handwriting, fonts-ebgaramond, fonts-ecolier-court,
fonts-gnutypewriter, fonts-gotico-antiqua, fonts-havana, fonts-joscelyn, fonts-kaushanscript, fonts-kristi,
fonts-oflb-euterpe, fonts-oldstandard, fonts-rufscript, fonts-sjfonts and fonts-urw-base35.

Run it after a change to the patches, and raise VERSION in scanner_agent/features/orientation.py.
"""

import argparse
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from sklearn.neural_network import MLPClassifier

from scanner_agent.features import ink_squares, orientation
from scanner_agent.features.ink_squares import SIDE, Patches
from scanner_agent.imaging.geometry import Pixels
from tools.orientation.samples import scan, sheets

_SCANS_A_SHEET = 7
_COMPONENTS = 160
_WHITENING_FLOOR = 0.3


def _patches(gray: Pixels) -> Patches:
    levels = ink_squares.sizes(gray)
    return ink_squares.take_patches(levels, ink_squares.writing(levels[1]), (480, 360, 100))


def _letters(gray: Pixels) -> Patches:
    return ink_squares.take_letters(gray, 500)


NETWORKS = {
    "patches": (_patches, (192, 96, 64), (512, 1024, 4096)),
    "letters": (_letters, (192, 64), (256, 512, 512, 1024, 4096)),
}
"""For each: its input, its hidden layers, and the batch size of each pass, which grows to settle it."""


def _turned(upright: NDArray[np.float16]) -> Patches:
    """The nth patch then needs n clockwise quarter turns."""
    squares = upright.astype(np.float32).reshape(-1, SIDE, SIDE)
    for turns in (1, 2, 3):
        squares[turns::4] = np.rot90(squares[turns::4], turns, (1, 2))
    return squares.reshape(-1, SIDE**2)


def train(upright: NDArray[np.float16], hidden: tuple[int, ...], batches: tuple[int, ...]) -> list[Patches]:
    """Whitened input lets fine detail be learnt as soon as coarse. It is folded into the first layer."""
    rng = np.random.default_rng(0)
    variances, axes = np.linalg.eigh(np.cov(_turned(upright[rng.permutation(len(upright))[:60_000]]).T))
    whiten = (axes / np.sqrt(variances + _WHITENING_FLOOR)).astype(np.float32)[:, -_COMPONENTS:]
    network = MLPClassifier(hidden, learning_rate_init=0.0015, alpha=1e-3, shuffle=False, random_state=0)
    for network.batch_size in batches:
        for part in np.array_split(rng.permutation(len(upright)), 30):
            network.partial_fit(_turned(upright[part]) @ whiten, np.arange(len(part)) % 4, classes=range(4))
    weights = [whiten @ network.coefs_[0], *network.coefs_[1:]]
    return [np.vstack(layer) for layer in zip(weights, network.intercepts_, strict=True)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("fonts", type=Path)
    drawn, rng = list(sheets(parser.parse_args().fonts)), np.random.default_rng(0)
    scans = [scan(kind, sheet, rng) for _ in range(_SCANS_A_SHEET) for kind, sheet in drawn]
    arrays = {}
    for name, (take, hidden, batches) in NETWORKS.items():
        layers = train(np.vstack([take(gray).astype(np.float16) for gray in scans]), hidden, batches)
        arrays |= {f"{name}{number}": layer.astype(np.float16) for number, layer in enumerate(layers)}
    np.savez(Path(orientation.__file__).with_suffix(".npz"), **arrays)


if __name__ == "__main__":
    main()
