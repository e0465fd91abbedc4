"""Examples of quality made from drawn pages, so that a new station can judge its first page."""

import csv
from importlib.resources import files

import numpy as np
from numpy.typing import NDArray


def starter_examples() -> list[tuple[str, NDArray[np.float32]]]:
    """Labels and vectors of the `quality` group, in the order to learn them. See tools/make_starter.py."""
    lines = files("scanner_agent.features").joinpath("starter.csv").read_text("utf-8").splitlines()
    return [(label, np.array(vector, np.float32)) for label, *vector in csv.reader(lines)]
