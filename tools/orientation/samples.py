"""Drawn writing in many faces and hands, and made-up scans of it."""

from collections.abc import Iterator
from pathlib import Path
from random import Random

import cv2
import numpy as np
from PIL import Image, ImageDraw, ImageFont

from scanner_agent.imaging.geometry import Pixels, to_gray
from scanner_drivers.simulator.drawing import draw_page, words

# Patterns of file names, each with the number of sheets that are set in those faces.
PRINT = {
    "NimbusRoman-*": 16,
    "C059-*": 12,
    "P052-*": 6,
    "NimbusSans*": 20,
    "NimbusMonoPS-*": 8,
    "URWBookman-*": 4,
    "DejaVu*": 8,
    "EBGaramond[01]*": 12,
    "OldStandard-*": 12,
    "GNUTypewriter*": 5,
    "Blankenburg*": 6,
    "*GoticoAntiqua*": 8,
    "Hamlet-*": 4,
    "Jessen-*": 4,
    "*ProtoRoman*": 4,
}
HANDS = {
    "dkg*": 12,
    "DancingScript-*": 8,
    "Ecolier-court*": 8,
    "Havana-*": 6,
    "Joscelyn-*": 8,
    "Kristi*": 8,
    "KaushanScript-*": 4,
    "Breip*": 4,
    "Rufscript*": 3,
    "SteveHand*": 6,
    "Delphine*": 4,
    "Z003-*": 5,
    "BecauseWe*": 3,
}
SIDE = 1200
X_HEIGHT = 16
"""Every sheet is drawn with small letters of about this height, and a scan then reduces it."""

_CONSONANTS = "sssssnnnnntttttrrrrrlllldddcccmmmppvvqfbghhjzxkw"
_VOWELS = "eeeeeeeaaaaiiiiuuuoooy"
_SIGNS = "♭♭♭♯♯♮♮\U0001d13d\U0001d13e\U0001d13e\U0001d13f\U0001d11e\U0001d122\U0001d121\U0001d191\U0001d18f"
_NOTES = "\U0001d160\U0001d160\U0001d161\U0001d15f"


def sheets(fonts: Path) -> Iterator[tuple[str, Pixels]]:
    """Each sheet in black on white, with its kind: `print`, `hand`, `music` or `figure`."""
    rng = Random(0)
    files = sorted(path for path in fonts.rglob("*.[ot]tf") if path.exists())

    def find(pattern: str) -> Path:
        return rng.choice([path for path in files if path.match(pattern)])

    for kind, faces in (("print", PRINT), ("hand", HANDS)):
        for pattern, count in faces.items():
            for _ in range(count):
                yield kind, _text(find(pattern), rng, by_hand=kind == "hand")
    for seed in range(30):
        yield "hand", _white(draw_page("handwriting", 7000 + seed, 200))
    for seed in range(40):
        yield "music", _with_signs(_white(draw_page("music", 7000 + seed, 240)), find("Euterpe*"), rng)
    for _ in range(20):
        yield "figure", _figure(rng)


def _white(page: Pixels) -> Pixels:
    gray = to_gray(page)
    return np.asarray(cv2.convertScaleAbs(gray, alpha=262 / np.median(gray)), np.uint8)


def _word(rng: Random, figures: float) -> str:
    """Letters about as frequent as in the languages of western Europe, or a number."""
    if rng.random() < figures:
        number = rng.randint(0, 10 ** rng.randint(1, 5))
        return rng.choice([f"{number}", f"{number:,}", f"${number}.00", f"{number % 12}/{number % 31}/19"])
    vowel, letters = rng.random() < 0.3, ""
    for _ in range(rng.choice([2, 2, 3, 3, 4, 5, 6, 7, 8, 10])):
        letters += rng.choice(_VOWELS if vowel else _CONSONANTS)
        vowel ^= rng.random() < 0.8
    return (letters.title() if rng.random() < 0.12 else letters) + rng.choice([*[""] * 12, ",", "."])


def _text(face: Path, rng: Random, by_hand: bool) -> Pixels:
    _, top, _, bottom = ImageFont.truetype(face, 100).getbbox("nmou")
    font = ImageFont.truetype(face, 100 * X_HEIGHT / (bottom - top))
    sheet = Image.new("L", (SIDE, SIDE), 255)
    pen = ImageDraw.Draw(sheet)
    leading = X_HEIGHT * (rng.uniform(3, 6) if by_hand else rng.choice([2.2, 2.4, 2.6, 2.8, 3, 3.5, 4.5]))
    form, english = not by_hand and rng.random() < 0.25, rng.random() < 0.35
    for y in np.arange(leading, SIDE, leading):
        line = (
            words.paragraph(rng).split()
            if english
            else [_word(rng, 0.4 if form else 0.02) for _ in range(20)]
        )
        gaps = [1, 1, 1, 2, 8] if form else [1, 2, 2, 3] if by_hand else [1, 1, 1, 2]
        text = "".join(word + " " * rng.choice(gaps) for word in line)[:110]
        capitals = rng.random() < (0.4 if form else 0 if by_hand else 0.07)
        pen.text((rng.uniform(20, 40), y), text.upper() if capitals else text, 0, font, "ls")
        if form and rng.random() < 0.4:
            rule = y + rng.uniform(2, 0.4 * leading)
            pen.line([(0, rule), (SIDE, rule)], 0, 2)
    return np.asarray(sheet)


def _with_signs(score: Pixels, face: Path, rng: Random) -> Pixels:
    """Heads and stems look alike either way up. Flats, rests and clefs tell which way it is."""
    sheet, font = Image.fromarray(score), ImageFont.truetype(face, rng.uniform(48, 60))
    rows = np.flatnonzero((score < 170).mean(axis=1) > 0.25)
    for _ in range(rng.randint(40, 160) if len(rows) else 0):
        place = rng.uniform(120, sheet.width - 120), int(rng.choice(rows))
        ImageDraw.Draw(sheet).text(place, rng.choice(_SIGNS + _NOTES), 20, font, "mm")
    return np.asarray(sheet)


def _figure(rng: Random) -> Pixels:
    """Blots, hatching and contours, which have no way up."""
    noise = np.random.default_rng(rng.getrandbits(32)).standard_normal((2, SIDE, SIDE), np.float32)
    clouds = cv2.resize(noise[0, :30, :30], (SIDE, SIDE), interpolation=cv2.INTER_CUBIC)
    grain = cv2.GaussianBlur(noise[1], (0, 0), rng.uniform(1, 6), sigmaY=rng.uniform(1, 6))
    hatching = np.sin(np.arange(SIDE) / rng.uniform(1, 4) + clouds * rng.uniform(0, 8))
    field = clouds * rng.random() + grain / grain.std() + hatching * rng.choice([0, 2])
    ink = np.abs(field) < 0.25 if rng.random() < 0.3 else field > rng.uniform(0, 1.5)
    return np.where(ink, np.uint8(0), np.uint8(255))


def scan(kind: str, sheet: Pixels, rng: np.random.Generator) -> Pixels:
    """The sheet as a digest might hold it: reduced, bolder or thinner, slanted, bent, ruled and noisy."""
    by_hand = kind == "hand" or (kind == "music" and rng.random() < 0.5)
    scale = np.exp(rng.uniform(np.log(3.2), np.log(8 if kind == "music" else 13))) / X_HEIGHT
    ink = cv2.GaussianBlur(255 - sheet, (5, 5), rng.uniform(0.5, 1.3))
    gain = rng.uniform(1.2, 3)
    ink = cv2.addWeighted(ink, gain, ink, 0, -gain * rng.uniform(0, 90 if by_hand else 60))
    stretch = rng.uniform(0.85, 1.7) if kind == "hand" else rng.uniform(0.88, 1.15)
    ink = cv2.resize(ink, None, fx=scale * stretch, fy=scale, interpolation=cv2.INTER_AREA)

    height, width = ink.shape
    down, across = np.indices(ink.shape, np.float32)
    slant = rng.uniform(-0.25, 0.6) if kind == "hand" else rng.normal(0, 0.1 if by_hand else 0.02)
    x = across + np.float32(slant) * (down - height / 2)
    y = down + np.float32(rng.normal(0, 0.04 if by_hand else 0.008)) * (across - width / 2)
    for wave, reach in ((14, 1.6), (70, 3.5)) if by_hand else ():
        for axis in (x, y):
            bend = rng.standard_normal((SIDE // wave, SIDE // wave), np.float32)
            axis += cv2.resize(bend, (width, height)) * np.float32(reach * scale * rng.random())
    ink = cv2.remap(ink, x, y, cv2.INTER_LINEAR).astype(np.float32)
    ink /= max(float(ink.max()), 1)
    if rng.random() < 0.3:  # the other side shows through
        ink = np.maximum(
            ink, cv2.blur(np.roll(ink[:, ::-1], rng.integers(30), 0), (3, 3)) * rng.uniform(0, 0.4)
        )
    for rules in (ink, ink.T):
        if rng.random() < 0.15:
            rules[:: rng.integers(12, 90)] += rng.uniform(0.1, 0.7)
    ink = cv2.GaussianBlur(np.minimum(ink, 1), (3, 3), rng.uniform(0.2, 0.7))
    noise = rng.standard_normal(ink.shape, np.float32) * rng.uniform(0, 4)
    gray = np.clip(235 - ink * rng.uniform(50, 230) + noise, 0, 255).astype(np.uint8)
    return np.ascontiguousarray(np.rot90(gray, rng.integers(4) if kind == "figure" else 0))
