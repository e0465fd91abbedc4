"""Drawn pages and their features, made once for all the tests that look at them."""

from functools import cache

from scanner_drivers.simulator.drawing import draw_page
from tools.benchmarks.captures import page_of


@cache
def drawn(kind, seed=0, dpi=150):
    pixels = draw_page(kind, seed, dpi)
    pixels.flags.writeable = False
    return pixels


@cache
def drawn_page(kind, seed=0, dpi=150):
    return page_of(drawn(kind, seed, dpi), dpi)
