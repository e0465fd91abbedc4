"""Made-up sheets at 300 dpi that are blank in spite of their flaws, and others that are only nearly so."""

from collections.abc import Callable
from functools import lru_cache

import cv2
import numpy as np

from scanner_agent.checks import blank
from scanner_agent.checks.context import InspectionContext
from scanner_agent.domain.findings import Answer, Findings
from scanner_agent.features.page import PageFeatures
from scanner_agent.imaging.geometry import Pixels, to_gray
from scanner_drivers.files import PageImage
from scanner_drivers.simulator.drawing import draw_page

HEIGHT, WIDTH = 3508, 2480
_TINTS = [(250, 250, 248), (236, 224, 190), (200, 220, 240), (240, 200, 205), (190, 165, 120)]

Random = np.random.Generator
Painter = Callable[[Pixels, Random], object]
"""Darkens a layer that is white at first."""


def _dust(layer: Pixels, rng: Random) -> None:
    for x, y in rng.integers(0, (WIDTH, HEIGHT), (40, 2)).tolist():
        cv2.circle(layer, (x, y), int(rng.integers(1, 5)), int(rng.integers(30, 180)), cv2.FILLED)


def _holes(layer: Pixels, rng: Random) -> None:
    tone, thickness = (15, cv2.FILLED) if rng.random() < 0.6 else (170, 3)
    for y in range(340, HEIGHT, 945):
        cv2.circle(layer, (140, y), 35, tone, thickness, cv2.LINE_AA)


def _shadow(layer: Pixels, rng: Random) -> None:
    width = int(rng.integers(20, 130))
    layer[:, :width] = np.minimum(layer[:, :width], np.linspace(60, 255, width))
    cv2.fillConvexPoly(layer, np.array([[0, 0], [WIDTH, 0], [WIDTH, rng.integers(10, 60)]]), 30)


def _folds(layer: Pixels, rng: Random) -> None:
    tone, slant = int(rng.integers(170, 235)), int(rng.integers(-20, 20))
    for y in (HEIGHT // 3, 2 * HEIGHT // 3):
        cv2.line(layer, (0, y), (WIDTH, y + slant), tone, 3, cv2.LINE_AA)
    cv2.line(layer, (WIDTH // 2, 0), (WIDTH // 2 - slant, HEIGHT), tone, 2, cv2.LINE_AA)


@lru_cache(maxsize=1)
def front() -> Pixels:
    """The letter that shows through, or has faded."""
    letter = cv2.resize(to_gray(draw_page("letter", 0)), (WIDTH, HEIGHT))
    return cv2.normalize(letter, None, 0, 255, cv2.NORM_MINMAX)


def _soft_letter(contrast: tuple[float, float], blur: tuple[float, float], *, mirrored: bool) -> Painter:
    def paint(layer: Pixels, rng: Random) -> None:
        letter = cv2.GaussianBlur(front()[:, :: -1 if mirrored else 1], (0, 0), rng.uniform(*blur))
        share = rng.uniform(*contrast)
        np.minimum(layer, cv2.convertScaleAbs(letter, alpha=share, beta=255 * (1 - share)), out=layer)

    return paint


def _staple_holes(layer: Pixels, rng: Random) -> None:
    for x, y in rng.integers((2050, 120), (2300, 300), (2, 2)).tolist():
        cv2.circle(layer, (x, y), 8, 50, cv2.FILLED)
        cv2.line(layer, (x, y), (x + int(rng.integers(15, 30)), y + 18), 90, 6)


def _streaks(layer: Pixels, rng: Random) -> None:
    for x in rng.integers(100, WIDTH - 100, rng.integers(3, 10)):
        layer[:, x : x + rng.integers(2, 6)] = rng.integers(80, 220)


def _heavy_dust(layer: Pixels, rng: Random) -> None:
    for _ in range(rng.integers(15, 50)):
        _dust(layer, rng)


def _scrawl(layer: Pixels, rng: Random, tone: int, thickness: int) -> None:
    turns = np.linspace(0, 40, 400)
    loops = np.column_stack([12 * turns + 25 * np.cos(turns), 40 * np.sin(turns) * np.cos(0.23 * turns)])
    stroke = (loops + rng.integers((200, 200), (WIDTH - 700, HEIGHT - 200))).astype(np.int32)
    cv2.polylines(layer, [stroke], False, tone, thickness, cv2.LINE_AA)


def _write(layer: Pixels, text: str, place: tuple[int, int], size: float = 1.1, tone: int = 40) -> None:
    cv2.putText(layer, text, place, cv2.FONT_HERSHEY_SIMPLEX, size, tone, round(1.8 * size), cv2.LINE_AA)


def _faded_line(layer: Pixels, rng: Random) -> None:
    line = np.full((120, WIDTH), 255, np.uint8)
    _write(line, "Paid in full on the third of March, with thanks. " * rng.integers(1, 3), (200, 70), 1.4, 0)
    line = cv2.normalize(cv2.GaussianBlur(line, (0, 0), 2), None, 226, 255, cv2.NORM_MINMAX)
    np.minimum(layer[1500:1620], line, out=layer[1500:1620])


def _receipt(layer: Pixels, rng: Random) -> None:
    """Print of 2.5 mm that has faded to between 4 and 8%."""
    lines = np.full((900, WIDTH), 255, np.uint8)
    for row in range(rng.integers(5, 15)):
        _write(lines, f"{row + 1} x milk and bread   {rng.integers(100)}.49", (800, 60 + 55 * row), 1.1, 0)
    palest = round(255 * rng.uniform(0.92, 0.96))
    lines = cv2.normalize(
        cv2.GaussianBlur(lines, (0, 0), rng.uniform(0.3, 1)), None, palest, 255, cv2.NORM_MINMAX
    )
    np.minimum(layer[1250:2150], lines, out=layer[1250:2150])


def _veiled_plate(layer: Pixels, rng: Random) -> None:
    plate = np.full((HEIGHT // 8, WIDTH // 8), 255, np.uint8)
    for x, y in rng.integers((70, 70), (240, 370), (8, 2)).tolist():
        cv2.circle(plate, (x, y), int(rng.integers(12, 35)), int(rng.integers(215, 238)), cv2.FILLED)
    np.minimum(layer, cv2.resize(cv2.GaussianBlur(plate, (0, 0), 2), (WIDTH, HEIGHT)), out=layer)


def _dots(layer: Pixels, rng: Random) -> None:
    for x in range(800, 1400, int(rng.integers(20, 32))):
        cv2.circle(layer, (x, 2000), 3, 40, cv2.FILLED)


def _folded_corner(layer: Pixels, rng: Random) -> None:
    across, down = rng.integers(110, 260, 2).tolist()
    tip = 2 * across * down / (across**2 + down**2) * np.array([down, across])
    flap = np.array([(across, 0), tip, (0, down)], np.int32)
    cv2.fillConvexPoly(layer, flap, 246)
    cv2.polylines(layer, [flap], False, 190, 3, cv2.LINE_AA)
    cv2.fillConvexPoly(layer, np.array([(0, 0), (across, 0), (0, down)]), int(rng.choice([20, 128])))


FLAWS: dict[str, Painter] = {
    "tint and grain": lambda layer, rng: None,
    "dust": _dust,
    "punch holes": _holes,
    "edge shadows": _shadow,
    "folds": _folds,
    "mild show-through": _soft_letter((0.03, 0.08), (1.5, 3), mirrored=True),
}
STRONG_SHOW_THROUGH = _soft_letter((0.08, 0.16), (1.5, 3), mirrored=True)
DIRT: dict[str, Painter] = {
    "staple holes": _staple_holes,
    "feeder streaks": _streaks,
    "heavy dust": _heavy_dust,
    "a folded corner": _folded_corner,
}
CONTENTS: dict[str, Painter] = {
    "faint pencil": lambda layer, rng: _scrawl(layer, rng, int(rng.integers(200, 228)), 2),
    "signature": lambda layer, rng: _scrawl(layer, rng, 60, 3),
    "page number": lambda layer, rng: _write(layer, str(rng.integers(10)), (WIDTH // 2, HEIGHT - 150)),
    "one small line": lambda layer, rng: _write(layer, "See overleaf.", (300, int(rng.integers(200, 3300)))),
    "tiny print": lambda layer, rng: _write(layer, "Form 27b", (1200, 3300), 0.5),
    "a faded letter": _soft_letter((0.12, 0.2), (1, 2), mirrored=False),
    "one faded line": _faded_line,
    "a pale headline": lambda layer, rng: _write(layer, "DRAFT", (400, 2000), 16, 228),
    "a faded receipt": _receipt,
    "a plate under tissue": _veiled_plate,
    "a row of dots": _dots,
}


def sheet_with(painters: list[Painter], seed: int) -> Pixels:
    rng = np.random.default_rng(seed)
    layer = np.full((HEIGHT, WIDTH), 255, np.uint8)
    for paint in painters:
        paint(layer, rng)
    grain = np.tile(rng.normal(0, rng.uniform(1, 4), (HEIGHT // 4, WIDTH // 4)).astype(np.int16), (4, 4))
    layer = cv2.GaussianBlur(layer, (0, 0), 0.6)
    tint = _TINTS[seed % len(_TINTS)]
    return cv2.merge([cv2.addWeighted(layer, tone / 255, grain, 1, 0, dtype=cv2.CV_8U) for tone in tint])


def answer(page: PageFeatures, page_before: Pixels | None = None) -> Answer:
    """Of the blank check."""
    found, before = Findings(), None if page_before is None else PageImage(page_before, 300)
    blank.check(page, found, InspectionContext(page_before=lambda: before))
    return found.blank
