"""Train the networks of orientation: python -m tools.orientation FONTS [--scripts]

It takes about four minutes and 3 GB, and needs the `bench` extra. FONTS is a folder that holds the
typefaces of these Debian packages, such as /usr/share/fonts: fonts-blankenburg, fonts-breip, fonts-bwht,
fonts-dancingscript, fonts-dejavu-core, fonts-dkg-handwriting, fonts-ebgaramond, fonts-ecolier-court,
fonts-gnutypewriter, fonts-gotico-antiqua, fonts-havana, fonts-joscelyn, fonts-kaushanscript, fonts-kristi,
fonts-oflb-euterpe, fonts-oldstandard, fonts-rufscript, fonts-sjfonts and fonts-urw-base35.

`--scripts` trains the pair that tells other scripts from Latin. It also needs culmus, fonts-arphic-ukai,
fonts-deva-extra, fonts-hosny-amiri, fonts-kouzan-mouhitsu, fonts-nanum, fonts-noto-cjk and fonts-noto-core.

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
from tools.orientation import scripts
from tools.orientation.samples import scan, sheets

_SCANS_A_SHEET, _SCANS_FOR_SCRIPTS = 7, 3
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


def train(
    upright: NDArray[np.float16],
    is_other: NDArray[np.bool_],
    hidden: tuple[int, ...],
    batches: tuple[int, ...],
) -> list[Patches]:
    """A network's layers. Its classes are the four turns, and four more if there are other scripts.

    Whitened input lets fine detail be learnt as soon as coarse. It is folded into the first layer.
    """
    rng = np.random.default_rng(0)
    variances, axes = np.linalg.eigh(np.cov(_turned(upright[rng.permutation(len(upright))[:60_000]]).T))
    whiten = (axes / np.sqrt(variances + _WHITENING_FLOOR)).astype(np.float32)[:, -_COMPONENTS:]
    network = MLPClassifier(hidden, learning_rate_init=0.0015, alpha=1e-3, shuffle=False, random_state=0)
    for network.batch_size in batches:
        for part in np.array_split(rng.permutation(len(upright)), 30):
            labels = np.arange(len(part)) % 4 + 4 * is_other[part]
            network.partial_fit(
                _turned(upright[part]) @ whiten, labels, classes=range(4 + 4 * is_other.any())
            )
    weights = [whiten @ network.coefs_[0], *network.coefs_[1:]]
    return [np.vstack(layer) for layer in zip(weights, network.intercepts_, strict=True)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("fonts", type=Path)
    parser.add_argument("--scripts", action="store_true")
    options, rng = parser.parse_args(), np.random.default_rng(0)
    drawn = [(kind, sheet, False) for kind, sheet in sheets(options.fonts)]
    if options.scripts:
        drawn = [one for one in drawn if one[0] != "figure"]
        drawn += [(kind, sheet, True) for kind, sheet in scripts.sheets(options.fonts)]
    drawn *= _SCANS_FOR_SCRIPTS if options.scripts else _SCANS_A_SHEET
    scans, arrays = [scan(kind, sheet, rng) for kind, sheet, _ in drawn], {}
    for name, (take, hidden, batches) in NETWORKS.items():
        patches = [take(gray).astype(np.float16) for gray in scans]
        is_other = np.repeat([other for _, _, other in drawn], list(map(len, patches)))
        layers = train(np.vstack(patches), is_other, hidden, batches)
        arrays |= {f"{name}{number}": layer.astype(np.float16) for number, layer in enumerate(layers)}
    np.savez(
        Path(orientation.__file__).with_name("scripts.npz" if options.scripts else "orientation.npz"),
        **arrays,
    )


if __name__ == "__main__":
    main()
