"""Drawn writing in scripts that do not stand on a line as Latin, Greek and Cyrillic do."""

from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from random import Random

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from scanner_agent.imaging.geometry import Pixels
from tools.orientation.samples import SIDE, X_HEIGHT


def _letters(first: int, last: int) -> str:
    return "".join(letter for letter in map(chr, range(first, last + 1)) if letter.isprintable())


def _spelt(letters: str, rng: Random, marks: str = "", share: float = 0.0) -> str:
    """A word of random letters, of which a share bears one of these marks."""
    length = rng.randint(2, 6)
    return "".join(
        rng.choice(letters) + (rng.choice(marks) if rng.random() < share else "") for _ in range(length)
    )


def _indic(block: int, rng: Random) -> str:
    """The Indian scripts have one layout in Unicode, each in its own block."""
    letters = [
        0x15,
        0x17,
        0x1A,
        0x1C,
        0x24,
        0x24,
        0x25,
        0x26,
        0x27,
        0x28,
        0x2A,
        0x2C,
        0x2D,
        0x2E,
        0x2F,
        0x30,
        0x30,
        0x32,
        0x38,
        0x39,
        0x05,
    ]
    marks = [0x3E, 0x3E, 0x3F, 0x40, 0x41, 0x47, 0x4B, 0x4D, 0x4D, 0x02]
    return _spelt(
        "".join(chr(block + one) for one in letters), rng, "".join(chr(block + one) for one in marks), 0.6
    )


def _common(encoding: str, rows: range) -> str:
    """The frequent characters, which a national encoding keeps in its first rows."""
    return bytes(byte for row in rows for cell in range(0xA1, 0xFF) for byte in (row, cell)).decode(encoding)


_HEBREW = _letters(0x5D0, 0x5EA) + 2 * "".join(map(chr, (0x5D0, 0x5D4, 0x5D5, 0x5D9, 0x5DC, 0x5E8, 0x5EA)))
_ARABIC = _letters(0x627, 0x63A) + 2 * _letters(0x641, 0x648) + 5 * "\u0627\u0644\u064a"
_HANZI = _common("gb2312", range(0xB0, 0xD7))
_JAPANESE = _common("euc_jp", range(0xB0, 0xB2)) + 4 * _letters(0x3042, 0x3093)

SCRIPTS: list[tuple[Callable[[Random], str], dict[str, int], bool]] = [
    (partial(_spelt, _HEBREW), {"*CLM*": 22, "Noto*Hebrew-*": 8, "KeterYG*": 3}, False),
    (
        partial(_spelt, _HEBREW, marks=_letters(0x5B4, 0x5B8), share=0.3),
        {"FrankRuehl*": 3, "KeterYG*": 2},
        False,
    ),
    (partial(_spelt, _ARABIC), {"Amiri-*": 8, "Noto*Arabic-*": 12, "NotoNastaliq*": 6}, False),
    (partial(_indic, 0x900), {"Noto*Devanagari-*": 12, "chandas*": 4, "kalimati*": 3, "samanata*": 3}, False),
    (partial(_indic, 0x980), {"Noto*Bengali-*": 4}, False),
    (partial(_indic, 0xA00), {"Noto*Gurmukhi-*": 2}, False),
    (partial(_indic, 0xA80), {"Noto*Gujarati-*": 3}, False),
    (partial(_indic, 0xC00), {"Noto*Telugu-*": 2}, False),
    (partial(_spelt, "கஙசடணதநபமயரலவழளறன", marks="ாிுெை்", share=0.6), {"Noto*Tamil-*": 3}, False),
    (
        partial(_spelt, _letters(0xE01, 0xE2E), marks=_letters(0xE30, 0xE39), share=0.4),
        {"Noto*Thai-*": 4},
        False,
    ),
    (partial(_spelt, _common("euc_kr", range(0xB0, 0xC9))), {"Nanum*": 8, "Noto*CJK*": 5}, False),
    (partial(_spelt, _HANZI), {"Noto*CJK*": 16, "ukai*": 8}, True),
    (partial(_spelt, _JAPANESE), {"Noto*CJK*": 8, "[Kk]ouzan*": 12}, True),
]
"""For each: a random word, the faces with their numbers of sheets, and whether it may run down the page."""


def sheets(fonts: Path) -> Iterator[tuple[str, Pixels]]:
    """As `samples.sheets`. Some are called `hand`, so that their scans are bent."""
    rng = Random(0)
    files = sorted(path for path in fonts.rglob("*.[ot]t[fc]") if path.exists())
    for word, faces, is_square in SCRIPTS:
        for pattern, count in faces.items():
            for _ in range(count):
                face = rng.choice([path for path in files if path.match(pattern)])
                yield rng.choice(["print", "print", "hand"]), _sheet(face, word, is_square, rng)


def _sheet(face: Path, word: Callable[[Random], str], is_square: bool, rng: Random) -> Pixels:
    size = X_HEIGHT * rng.uniform(1.9, 3.6 if is_square else 2.6)
    font, sheet = ImageFont.truetype(face, size), Image.new("L", (SIDE, SIDE), 255)
    pen, runs_down = ImageDraw.Draw(sheet), is_square and rng.random() < 0.5
    for place in np.arange(size, SIDE, size * rng.uniform(1.25, 2.1)):
        text = ("" if is_square else " ").join(word(rng) for _ in range(12 if is_square else 24))
        if runs_down:
            pen.text((place, 20), text, 0, font, direction="ttb")
        else:
            pen.text((20, place), text, 0, font, "ls")
    return np.asarray(sheet)
