"""Write the starter examples of quality, from drawn pages: python -m tools.make_starter

Run it after any change to the digest's crops, the quality features or the drawn pages.
"""

from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from scanner_agent.features import quality
from scanner_agent.imaging.geometry import to_gray
from scanner_drivers.simulator.drawing import KINDS, MAIL_KINDS, draw_page
from tools.benchmarks.captures import as_jpeg, blurred, noisy, page_of

SIGMAS = {"distinct": 0.0, "blurred": 0.8, "very-blurred": 1.2}
PAGES = 56
DATA = Path(quality.__file__).with_name("starter.csv")

Example = tuple[str, NDArray[np.float32]]


def examples_of(number: int) -> list[Example]:
    """One page on one made-up scanner, at each level of blur."""
    rng = np.random.default_rng(number)
    kinds = KINDS + MAIL_KINDS
    # Drawing at another dpi stands for smaller or larger writing.
    page = to_gray(draw_page(kinds[number % len(kinds)], number, int(rng.choice([150, 200, 300]))))
    optics, contrast, noise = rng.uniform(0.25, 0.6), rng.uniform(0.5, 1.0), rng.uniform(0, 2.5)
    jpeg = int(rng.choice([0, 0, 0, 85, 92]))
    faded = 240 - contrast * (240 - page.astype(np.float32))

    examples = []
    for label, sigma in SIGMAS.items():
        pixels = noisy(blurred(blurred(faded, optics), sigma), noise, number)
        examples.append((label, quality.extract(page_of(as_jpeg(pixels, jpeg) if jpeg else pixels, 300))))
    return examples


def main() -> None:
    examples = [example for number in range(PAGES) for example in examples_of(number)]
    shuffled = [examples[index] for index in np.random.default_rng(0).permutation(len(examples))]
    lines = [",".join([label, *(f"{value:.4f}" for value in vector)]) for label, vector in shuffled]
    DATA.write_text("\n".join(lines) + "\n")


if __name__ == "__main__":
    main()
