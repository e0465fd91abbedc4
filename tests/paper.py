"""Small drawn pages for the tests that run a daemon."""

from functools import cache

import numpy as np
from PIL import Image

from scanner_drivers.separator import separator_sheet
from scanner_drivers.simulator.drawing import draw_page

KINDS = ("print", "handwriting", "music", "map")


@cache
def page(kind, seed=0):
    """Drawn at half the size, which the simulator and the scripted back end take for a small sheet."""
    if kind == "separator":
        return np.dstack([separator_sheet(100)] * 3)
    return draw_page(kind, seed, 150)


def mixed(count, start=0):
    """The kind and seed of pages of each kind in turn."""
    return [(KINDS[number % len(KINDS)], number) for number in range(start, start + count)]


def save(path, kind, seed=0, **options):
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(page(kind, seed)).save(path, **options)
    return path


def stack(folder, pages):
    """A folder for `sim:FOLDER`, and that device's name."""
    for number, (kind, seed) in enumerate(pages):
        save(folder / f"{number:03}-{kind}.tif", kind, seed)
    return f"sim:{folder}"


def labelled(folder, pages):
    """A folder for `learn`."""
    for kind, seed in pages:
        save(folder / kind / f"{seed}.tif", kind, seed)
    return folder


def master(page):
    [found] = [capture for capture in page.captures if capture.master]
    return found


def pixels(capture):
    with Image.open(capture.path) as image:
        return np.asarray(image)
