"""A page of engraved music: a song, a piano piece or a single part."""

from dataclasses import dataclass
from random import Random

import numpy as np
from numpy.typing import ArrayLike, NDArray

from scanner_drivers.simulator.drawing import words
from scanner_drivers.simulator.drawing.canvas import CENTRE, RIGHT, Canvas, ellipse

# Shapes are in staff spaces: rightwards, and downwards from the top line.
_TREBLE = [
    *[(1.3, 3.5), (0.9, 2.9), (1.5, 2.2), (2.3, 2.9), (1.6, 4), (0.3, 3.4), (0.3, 2), (1.6, 0.4)],
    *[(1.8, -0.8), (1.45, -1.3), (1, -0.2), (1.35, 2.5), (1.7, 4.9), (1.2, 5.5), (0.7, 5.1)],
]
_BASS = [(0.4, 1), (0.5, 0.3), (1.3, 0), (2, 0.9), (1.5, 2.3), (0.2, 3.3)]
_TEMPI = ["Allegro", "Andante", "Moderato", "Adagio", "Allegretto", "Vivace"]
_KEY = [0, 1.5, -0.5, 1]


@dataclass(frozen=True)
class _Staff:
    canvas: Canvas
    top: float
    space: float

    def at(self, x: float, shape: ArrayLike) -> NDArray[np.float64]:
        return np.asarray(np.multiply(shape, self.space) + np.array([x, self.top]), float)

    def line(self, x: float, shape: ArrayLike, width: float) -> None:
        self.canvas.line(self.at(x, shape), width * self.space)

    def dot(self, x: float, point: tuple[float, float], radius: float) -> None:
        across, down = self.at(x, point)
        self.canvas.dot(across, down, radius * self.space)


def draw(canvas: Canvas, rng: Random) -> None:
    darkness = rng.randint(15, 45)
    canvas.colour((darkness + 5, darkness + 2, darkness))
    space, sharps, beats = rng.uniform(1.3, 1.7), rng.randint(0, 4), rng.choice([2, 3, 3, 4])
    parts = rng.choice([["treble"], ["treble", "bass"], ["treble", "bass"], ["voice", "treble", "bass"]])
    left, right, y = rng.uniform(11, 15), canvas.width - rng.uniform(10, 14), 18.0
    if rng.random() < 0.5:
        canvas.text(canvas.width / 2, 20, words.title(rng), "Times-Bold", 6.5, CENTRE)
        canvas.text(right, 27, words.person(rng), "Times-Italic", 3.2, RIGHT)
        canvas.text(left + 8, 30, rng.choice(_TEMPI), "Times-Bold", 3.3)
        y = 36
    pitch, bottom = space * rng.uniform(10, 11.5), canvas.height - 16
    height = pitch * (len(parts) - 1) + 4 * space
    systems = int((bottom - y + 7 * space) // (height + 7 * space))
    for top in np.linspace(y, bottom - height, systems):
        start = left + (5 + sharps) * space
        bars = np.linspace(start, right, max(2, round((right - start) / (beats * 7.5 * space))) + 1)
        for number, part in enumerate(parts):
            _staff(_Staff(canvas, top + number * pitch, space), rng, part, left, bars, sharps, beats)
        for x in (left, *bars[1:]):
            canvas.line([(x, top), (x, top + height)], 0.15 * space)
        if len(parts) > 1:
            _brace(canvas, left - 0.6, top + height - pitch - 4 * space, top + height)
    canvas.text(canvas.width / 2, canvas.height - 7, str(rng.randint(2, 90)), "Times-Roman", 3, CENTRE)


def _brace(canvas: Canvas, x: float, top: float, bottom: float) -> None:
    middle = (top + bottom) / 2
    for end in (top, bottom):
        for bulge in (0, 0.35):
            across = x - np.array([0, 1.2 + bulge, 0.7 + bulge, 2])
            canvas.curve(np.column_stack([across, end + (middle - end) * np.array([0, 0.22, 0.78, 1])]), 0.3)


def _staff(
    staff: _Staff, rng: Random, part: str, left: float, bars: NDArray[np.float64], sharps: int, beats: int
) -> None:
    canvas, space = staff.canvas, staff.space
    for line in range(5):
        canvas.line([(left, staff.top + line * space), (bars[-1], staff.top + line * space)], 0.11 * space)
    _clef(staff, left + 0.7 * space, part == "bass")
    for number in range(sharps):
        _sharp(staff, left + (4.2 + number) * space, _KEY[number] + (part == "bass"))
    level = 2.0
    for start, end in zip(bars[:-1] + 2 * space, bars[1:], strict=True):
        step = (end - start) / beats
        for x in start + step * np.arange(beats):
            count = rng.choice([1, 2, 2, 3, 4] if part == "treble" else [1, 1, 2])
            notes = []
            for number in range(count):
                level = min(5, max(-1, level + rng.choice([-1, -0.5, -0.5, 0.5, 0.5, 1])))
                notes.append((x + number * step / count, level))
            _beat(staff, rng, notes, chord=part != "voice" and count < 3 and rng.random() < 0.4)
            if part == "voice":
                syllable = rng.choice(words.sentence(rng).lower().split())[:5]
                canvas.text(x, staff.top + 7.4 * space, syllable, "Times-Roman", 1.8 * space, CENTRE)
        if part == "treble" and rng.random() < 0.25:
            marking = rng.choice(["p", "f", "mf", "pp", "cresc.", "dolce"])
            canvas.text(start, staff.top + 7.4 * space, marking, "Times-Italic", 2.2 * space)


def _clef(staff: _Staff, x: float, bass: bool) -> None:
    shape = _BASS if bass else _TREBLE
    for shift in (0, 0.13):
        staff.canvas.curve(staff.at(x + shift * staff.space, shape), 0.18 * staff.space)
    staff.dot(x, (0.6, 1) if bass else (0.85, 4.95), 0.36)
    if bass:
        staff.dot(x, (2.6, 0.5), 0.18)
        staff.dot(x, (2.6, 1.5), 0.18)


def _sharp(staff: _Staff, x: float, level: float) -> None:
    for side in (-1, 1):
        staff.line(x, [(0.18 * side, level - 1.25), (0.18 * side, level + 1.25)], 0.1)
        staff.line(x, [(-0.36, level + 0.45 * side + 0.12), (0.36, level + 0.45 * side - 0.12)], 0.26)


def _beat(staff: _Staff, rng: Random, notes: list[tuple[float, float]], chord: bool) -> None:
    """Heads, stems and, for several notes, their beams and sometimes a slur."""
    (first, first_level), (last, last_level) = notes[0], notes[-1]
    levels = [level for _, level in notes]
    way = -1 if sum(levels) / len(levels) > 2 else 1
    tip = (min(levels) if way < 0 else max(levels)) + way * (3.9 if chord else 3.1)
    rise = float(np.clip(last_level - first_level, -0.7, 0.7)) / 2
    stem, hollow = -0.56 * way, len(notes) == 1 and rng.random() < 0.25
    for (x, level), end in zip(notes, np.linspace(tip - rise, tip + rise, len(notes)), strict=True):
        for head in (level, level + way) if chord else (level,):
            hole = [staff.at(x, ellipse(0, head, 0.52, 0.2, 32))] if hollow else []
            staff.canvas.fill(staff.at(x, ellipse(0, head, 0.66, 0.45, 22)), *hole)
        if level in (-1, 5):
            staff.line(x, [(-1, level), (1, level)], 0.14)
        staff.line(x, [(stem, level), (stem, end)], 0.12)
    if len(notes) == 1:
        return
    span = (last - first) / staff.space
    for beam in range(2 if len(notes) == 4 else 1):
        outer, inner = tip - way * 0.75 * beam, tip - way * (0.75 * beam + 0.5)
        corners = [(0, outer - rise), (span, outer + rise), (span, inner + rise), (0, inner - rise)]
        staff.canvas.fill(staff.at(first + stem * staff.space, corners))
    if len(notes) > 2 and rng.random() < 0.5:
        along = np.linspace(0, 1, 7)
        arc = first_level + (last_level - first_level) * along - way * (1 + 4 * along * (1 - along))
        staff.canvas.curve(staff.at(first, np.column_stack([span * along, arc])), 0.14 * staff.space)
