"""A handwritten page. Each word is one stroke of a broad nib through its letters' points."""

from dataclasses import dataclass
from random import Random

import numpy as np
from numpy.typing import NDArray

from scanner_drivers.simulator.drawing import words
from scanner_drivers.simulator.drawing.canvas import Canvas

# Points as "x,y" in tenths of the height of an x, upwards from the baseline.
_BOWL = "7,9 4,10 1,5 2,0 6,4"
_SHAPES = {
    "a": f"{_BOWL} 7,10 7,10 7,2 10,1",
    "b": "4,11 5,20 3,22 1,12 2,1 6,2 7,9 5,9 10,8",
    "c": "3,8 6,9 6,9 4,10 1,5 3,0 7,1",
    "d": f"{_BOWL} 8,21 8,21 7,3 10,1",
    "e": "4,5 5,9 3,10 1,5 3,0 7,1",
    "f": "4,11 5,20 3,22 2,8 1,-10 4,-9 4,-2 2,2 7,3",
    "g": f"{_BOWL} 7,10 7,10 6,-8 3,-12 2,-7 9,1",
    "h": "4,11 5,20 3,22 2,10 1,0 1,0 4,8 7,9 8,2 11,1",
    "i": "3,10 3,10 2,2 5,1",
    "j": "4,10 4,10 3,-8 0,-12 -1,-7 6,1",
    "k": "4,11 5,20 3,22 2,10 1,0 1,0 4,9 7,8 3,5 3,5 7,0 10,1",
    "l": "4,11 5,20 3,22 1,11 2,1 6,1",
    "m": "1,9 3,9 2,0 2,0 5,9 8,9 7,0 7,0 10,9 13,9 13,2 16,1",
    "n": "1,9 3,9 2,0 2,0 5,9 8,9 8,2 11,1",
    "o": "5,10 2,8 1,3 4,0 7,4 6,10 4,8 10,8",
    "p": "3,11 3,11 1,-11 1,-11 3,6 7,9 8,4 4,0 4,0 10,1",
    "q": f"{_BOWL} 7,10 7,10 6,-11 6,-11 8,-2 10,1",
    "r": "2,11 2,11 4,9 6,9 6,9 5,2 8,1",
    "s": "4,11 4,11 6,4 4,0 1,1 1,1 4,0 8,1",
    "t": "3,17 3,17 2,2 6,1",
    "u": "2,10 2,10 1,2 4,1 8,10 8,10 7,2 10,1",
    "v": "1,9 3,8 4,0 7,4 8,10 8,10 11,8",
    "w": "2,10 2,10 1,2 4,1 7,9 7,9 7,1 11,3 12,10 12,10 15,8",
    "x": "1,9 3,9 6,0 6,0 4,5 8,10 8,10 1,0 1,0 4,4 9,1",
    "y": "2,10 2,10 1,2 4,1 8,10 8,10 6,-8 3,-12 2,-7 10,1",
    "z": "2,9 6,9 2,1 2,1 6,-1 4,-10 1,-9 9,1",
}
_LETTERS = {
    letter: np.array([point.split(",") for point in shape.split()], float) / 10
    for letter, shape in _SHAPES.items()
}
_INKS = [(58, 38, 24), (84, 54, 30), (28, 36, 92), (34, 32, 40), (44, 52, 120)]


@dataclass(frozen=True)
class _Hand:
    size: float
    stretch: float
    slant: float
    nib: float
    tremor: float
    noise: np.random.Generator


def draw(canvas: Canvas, rng: Random) -> None:
    hand = _Hand(
        size=rng.uniform(1.7, 2.4),
        stretch=rng.uniform(0.95, 1.25),
        slant=rng.uniform(0.1, 0.6),
        nib=rng.uniform(0.15, 0.24),
        tremor=rng.uniform(0.03, 0.06),
        noise=np.random.default_rng(rng.getrandbits(32)),
    )
    leading, ink = hand.size * rng.uniform(3.7, 4.6), rng.choice(_INKS)
    left, right = rng.uniform(12, 22), canvas.width - rng.uniform(8, 13)
    y, bottom = rng.uniform(20, 28), canvas.height - rng.uniform(14, 40)
    ruled = rng.random() < 0.25
    if ruled:
        canvas.colour((190, 204, 222))
        for rule in np.arange(y + 0.3, canvas.height - 8, leading):
            canvas.line([(0, rule), (canvas.width, rule)], 0.12)
    waiting, x = [words.place(rng), "in", rng.choice(["March", "June", "October"])], canvas.width * 0.45
    while y < bottom:
        climb = 0 if ruled else rng.gauss(-0.006, 0.007)
        while waiting and x + len(waiting[0]) * hand.size * hand.stretch * 0.9 < right:
            fading = rng.randint(0, 32)
            canvas.colour((ink[0] + fading, ink[1] + fading, ink[2] + fading))
            x = _word(canvas, hand, waiting.pop(0), x, y + climb * (x - left) + rng.gauss(0, 0.14))
            x += hand.size * rng.uniform(0.9, 1.6)
        x, y = left + rng.gauss(0, 0.7), y + leading
        if not waiting:
            waiting, x = words.paragraph(rng).split(), x + 9


def sign(canvas: Canvas, rng: Random, name: str, x: float, y: float) -> None:
    hand = _Hand(3, 1.1, 0.6, 0.22, 0.1, np.random.default_rng(rng.getrandbits(32)))
    canvas.colour(_INKS[-1])
    for word in name.split():
        x = _word(canvas, hand, word, x, y) + 3


def _word(canvas: Canvas, hand: _Hand, word: str, x: float, y: float) -> float:
    """Returns where the word ends."""
    stroke, marks, advance = [np.array([[-0.2, 0.1]])], [], 0.0
    for letter in word.rstrip(".,"):
        shape = _LETTERS[letter.lower()] * hand.noise.normal(1, 0.07, 2)
        if letter.isupper():
            shape = shape * (1.6, 2.1 / shape[:, 1].max())
        stroke.append(shape + np.array([advance, 0]))
        if letter in "ij":
            marks.append([(advance + 0.3, 1.55), (advance + 0.42, 1.62)])
        elif letter in "tT":
            marks.append([(advance - 0.2, 1.15), (advance + 0.9, 1.3)])
        advance += shape[-1, 0]
    if word[-1] in ".,":
        marks.append([(advance + 0.4, 0.1), (advance + 0.35, -0.4 if word[-1] == "," else 0)])
    for points in (np.vstack(stroke), *map(np.array, marks)):
        _stroke(canvas, hand, points, x, y)
    return x + advance * hand.size * hand.stretch


def _stroke(canvas: Canvas, hand: _Hand, points: NDArray[np.float64], x: float, y: float) -> None:
    across, up = (points + hand.noise.normal(0, hand.tremor, points.shape)).T * hand.size
    path = np.column_stack([x + across * hand.stretch + up * hand.slant, y - up])
    # Two thin lines side by side are thick downwards and thin across, as a nib is.
    canvas.curve(path, hand.nib)
    canvas.curve(path + np.array([0.7, 0.2]) * hand.nib, hand.nib)
