"""A map of a made-up coast: relief, woods, rivers, towns and roads, in a graduated frame."""

from dataclasses import dataclass
from random import Random

import cv2
import numpy as np
from numpy.typing import NDArray

from scanner_drivers.simulator.drawing import words
from scanner_drivers.simulator.drawing.canvas import CENTRE, WHITE, Canvas, Colour, ellipse

Field = NDArray[np.float32]
Points = NDArray[np.float64]

_CELLS_PER_MM = 4
_INK = (44, 38, 34)


@dataclass(frozen=True)
class _Palette:
    sea: Colour
    water: Colour
    lowland: Colour
    upland: Colour
    wood: Colour
    contour: Colour
    road: Colour


_PALETTES = [
    _Palette(
        sea=(186, 218, 232),
        water=(66, 124, 170),
        lowland=(244, 244, 216),
        upland=(236, 214, 172),
        wood=(190, 216, 160),
        contour=(172, 122, 76),
        road=(188, 56, 44),
    ),
    _Palette(
        sea=(204, 226, 218),
        water=(78, 126, 132),
        lowland=(252, 238, 204),
        upland=(240, 202, 176),
        wood=(204, 214, 160),
        contour=(150, 110, 80),
        road=(140, 62, 44),
    ),
    _Palette(
        sea=(234, 236, 232),
        water=(84, 90, 96),
        lowland=(255, 252, 242),
        upland=(236, 226, 206),
        wood=(220, 222, 196),
        contour=(118, 102, 86),
        road=(62, 50, 44),
    ),
]


def draw(canvas: Canvas, rng: Random) -> None:
    noise, palette = np.random.default_rng(rng.getrandbits(32)), rng.choice(_PALETTES)
    margin = rng.uniform(9, 13)
    frame = (margin, margin, canvas.width - margin, canvas.height - margin)
    relief = _field(canvas, noise, coarsest=3)
    relief -= np.quantile(relief[::8, ::8], rng.uniform(0.18, 0.42))
    relief /= relief.max()
    canvas.clip(*frame)
    _terrain(canvas, palette, relief, _field(canvas, noise, coarsest=9))
    _rivers(canvas, rng, palette, relief)
    towns = _town_sites(canvas, rng, relief)
    _roads(canvas, palette, relief, towns, noise)
    _graticule(canvas, frame, rng.uniform(24, 40))
    for x, y in towns:
        _town(canvas, rng, x, y)
    canvas.unclip()
    _frame(canvas, frame)
    _cartouche(canvas, rng, rng.choice([margin + 4, frame[2] - 54]), rng.choice([margin + 4, frame[3] - 27]))


def _field(canvas: Canvas, noise: np.random.Generator, coarsest: int) -> Field:
    """Fractal noise over the sheet."""
    size = (int(canvas.width * _CELLS_PER_MM), int(canvas.height * _CELLS_PER_MM))
    field, cells, strength = np.zeros(size[::-1], np.float32), coarsest, 1.0
    while cells < 120:
        octave = noise.standard_normal((cells * 3 // 2, cells), np.float32)
        field += strength * cv2.resize(octave, size, interpolation=cv2.INTER_CUBIC)
        cells, strength = cells * 2, strength * 0.46
    return field


def _outlines(inside: NDArray[np.bool_]) -> list[Points]:
    outlines = []
    for contour in cv2.findContours(inside.astype(np.uint8), cv2.RETR_LIST, cv2.CHAIN_APPROX_NONE)[0]:
        if len(contour) > 14:
            points = contour[:, 0] / _CELLS_PER_MM
            smooth = sum(np.roll(points, shift, axis=0) for shift in range(-2, 3))[::3] / 5  # type: ignore[index]
            outlines.append(np.vstack([smooth, smooth[:1]]))
    return outlines


def _terrain(canvas: Canvas, palette: _Palette, relief: Field, growth: Field) -> None:
    canvas.colour(palette.sea)
    canvas.box(0, 0, canvas.width, canvas.height)
    woods = (growth > 0.8) & (relief > 0.04) & (relief < 0.5)
    for colour, inside in (
        (palette.lowland, relief > 0),
        (palette.upland, relief > 0.5),
        (palette.wood, woods),
    ):
        canvas.colour(colour)
        canvas.fill(*_outlines(inside))
    canvas.colour(palette.contour)
    for number in range(1, 12):
        for outline in _outlines(relief > number / 12):
            canvas.line(outline, 0.18 if number % 3 == 0 else 0.09)
    canvas.colour(palette.water)
    offshore = cv2.distanceTransform((relief <= 0).astype(np.uint8), cv2.DIST_L2, 5) / _CELLS_PER_MM
    for distance, width in ((0, 0.3), (0.7, 0.1), (1.6, 0.08), (2.9, 0.06)):
        for outline in _outlines(offshore <= distance):
            canvas.line(outline, width)


def _value(field: Field, x: float, y: float) -> float:
    """0 off the sheet."""
    row, column = int(y * _CELLS_PER_MM), int(x * _CELLS_PER_MM)
    return float(field[row, column]) if 0 <= row < field.shape[0] and 0 <= column < field.shape[1] else 0.0


def _rivers(canvas: Canvas, rng: Random, palette: _Palette, relief: Field) -> None:
    """Each runs from a hill towards the nearest shore."""
    inland = np.asarray(cv2.distanceTransform((relief > 0).astype(np.uint8), cv2.DIST_L2, 5), np.float32)
    ways = [(1.2 * np.cos(turn), 1.2 * np.sin(turn)) for turn in np.linspace(0, 2 * np.pi, 8, endpoint=False)]
    canvas.colour(palette.water)
    for _ in range(14):
        x, y = rng.uniform(15, canvas.width - 15), rng.uniform(15, canvas.height - 15)
        course = [(x, y)]
        while _value(inland, x, y) > 0 and len(course) < 150:
            steps = [(x + across, y + down) for across, down in ways]
            x, y = min(steps, key=lambda step: _value(inland, *step) + rng.gauss(0, 1.8))
            course.append((x, y))
        if len(course) > 12:
            canvas.curve(course, 0.2)
            canvas.curve(course[len(course) // 2 :], 0.36)


def _town_sites(canvas: Canvas, rng: Random, relief: Field) -> Points:
    sites: list[tuple[float, float]] = []
    for _ in range(rng.randint(110, 260)):
        x, y = rng.uniform(5, canvas.width - 5), rng.uniform(5, canvas.height - 5)
        clear = all(abs(x - other_x) > 19 or abs(y - other_y) > 8 for other_x, other_y in sites)
        if clear and 0.02 < _value(relief, x, y) < 0.8:
            sites.append((x, y))
    return np.array(sites)


def _roads(
    canvas: Canvas, palette: _Palette, relief: Field, towns: Points, noise: np.random.Generator
) -> None:
    nearest = np.argsort(np.linalg.norm(towns[:, None] - towns, axis=2), axis=1)[:, 1:4]
    pairs = {(min(town, other), max(town, other)) for town, row in enumerate(nearest) for other in row}
    for one, other in sorted(pairs):
        road = np.linspace(towns[one], towns[other], 6)
        road[1:-1] += noise.normal(0, 0.7, (4, 2))
        if all(_value(relief, x, y) > 0 for x, y in road):
            main = noise.random() < 0.55
            canvas.colour(palette.road if main else _INK)
            if main:
                canvas.curve(road, 0.42)
            else:
                canvas.line(road, 0.14, dashes=(0.8, 0.6))


def _town(canvas: Canvas, rng: Random, x: float, y: float) -> None:
    canvas.colour(_INK)
    large = rng.random() < 0.18
    for _ in range(22 if large else 4):
        left, top = rng.gauss(x, 1.3), rng.gauss(y + 0.5, 0.9)
        canvas.box(left, top, left + rng.uniform(0.3, 0.7), top + rng.uniform(0.3, 0.6))
    canvas.dot(x, y, 0.65)
    name = words.place(rng)
    if large:
        canvas.text(x, y - 2.2, name.upper(), "Times-Bold", 2.9, CENTRE, spacing=0.2)
    else:
        canvas.text(x + 1.2, y - 1.2, name, "Times-Italic", 2.6, angle=rng.choice([0, 0, 0, 12, -12]))
    canvas.colour(WHITE)
    canvas.dot(x, y, 0.38)


def _graticule(canvas: Canvas, frame: tuple[float, float, float, float], step: float) -> None:
    left, top, right, bottom = frame
    canvas.colour((96, 96, 96))
    for x in np.arange(left + step / 2, right, step):
        canvas.line([(x, top), (x + (x - canvas.width / 2) * 0.06, bottom)], 0.08)
    for y in np.arange(top + step / 2, bottom, step):
        canvas.curve([(left, y), (canvas.width / 2, y + 1.2), (right, y)], 0.08)


def _frame(canvas: Canvas, frame: tuple[float, float, float, float]) -> None:
    left, top, right, bottom = frame
    canvas.colour(_INK)
    for out, width in ((0, 0.2), (0.9, 0.15), (2.4, 0.55)):
        canvas.box(left - out, top - out, right + out, bottom + out, width)
    for start, end in np.linspace(left, right, 24).reshape(-1, 2):
        canvas.box(start, top - 0.9, end, top)
        canvas.box(start, bottom, end, bottom + 0.9)
    for start, end in np.linspace(top, bottom, 34).reshape(-1, 2):
        canvas.box(left - 0.9, start, left, end)
        canvas.box(right, start, right + 0.9, end)


def _cartouche(canvas: Canvas, rng: Random, left: float, top: float) -> None:
    """The title, a scale bar and a compass."""
    canvas.colour(WHITE)
    canvas.box(left, top, left + 50, top + 23)
    canvas.colour(_INK)
    canvas.box(left, top, left + 50, top + 23, 0.35)
    canvas.box(left + 0.9, top + 0.9, left + 49.1, top + 22.1, 0.1)
    middle = left + 19.5
    canvas.text(
        middle, top + 6, rng.choice(["The Coast of", "A Survey of", "Environs of"]), "Times-Italic", 3, CENTRE
    )
    canvas.text(middle, top + 11.5, words.place(rng).upper(), "Times-Bold", 4, CENTRE, spacing=0.2)
    canvas.box(middle - 12, top + 15, middle + 12, top + 16, 0.12)
    for mile in range(5):
        x = middle - 12 + 6 * mile
        canvas.text(x, top + 19.3, str(mile), "Times-Roman", 2.2, CENTRE)
        if mile in (0, 2):
            canvas.box(x, top + 15, x + 6, top + 16)
    x, y = left + 42.5, top + 13
    canvas.line(ellipse(x, y, 3.2, 3.2), 0.12)
    star = np.exp(1j * np.pi / 4 * np.arange(8)) * np.tile([5, 1.2], 4)
    canvas.fill(np.column_stack([x + star.real, y + star.imag]))
    canvas.text(x, y - 6, "N", "Times-Bold", 2.8, CENTRE)
