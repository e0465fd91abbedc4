"""Drawn captures of a bound book: one leaf among its surroundings, or an opening."""

import numpy as np
from PIL import Image, ImageDraw

from tests import paper

CREAM = np.array([0.93, 0.88, 0.76])
LEAF = (620, 877)


def leaf(seed, kind="print"):
    """A page on cream paper, or a blank one if `seed` is None."""
    white = Image.new("RGB", LEAF, "white") if seed is None else Image.fromarray(paper.page(kind, seed))
    pixels = np.asarray(white.convert("RGB").resize(LEAF, Image.Resampling.LANCZOS))
    return Image.fromarray((pixels * CREAM).astype(np.uint8))


def _shade(picture, gutter, top):
    pixels = np.array(picture, np.float32)
    shadow = 1 - 0.45 * np.exp(-np.abs(np.arange(picture.width) - gutter) / 7)
    pixels[top : top + LEAF[1]] *= shadow[:, None]
    return Image.fromarray(pixels.astype(np.uint8))


def single(seed, cradle=(35, 35, 40), angle=0.0):
    """A recto with a strip of the facing page, a fore-edge and a ruler. Returns it and the leaf's box."""
    picture, (left, top) = Image.new("RGB", (1100, 1100), cradle), (250, 70)
    right, bottom = left + LEAF[0], top + LEAF[1]
    draw = ImageDraw.Draw(picture)
    for x in range(right, right + 40, 2):
        draw.rectangle((x, top, x + 1, bottom), (185, 160, 120) if x % 4 else (170, 145, 105))
    draw.rectangle((200, 1010, 900, 1060), (235, 235, 235))
    for x in range(210, 890, 30):
        draw.line((x, 1010, x, 1025), "black", 2)
        draw.text((x - 5, 1030), str(x // 30), "black", font_size=16)
    picture.paste(leaf(seed + 50), (left - LEAF[0], top))
    picture.paste(leaf(seed), (left, top))
    picture = _shade(picture, left, top).rotate(angle, Image.Resampling.BICUBIC, fillcolor=cradle)
    return picture.crop((100, 0, 1000, 1100)), (150 / 900, top / 1100, 770 / 900, bottom / 1100)


def opening(left, right, shift=0, angle=0.0, cradle=(35, 35, 40)):
    """Two pages by their seeds. Returns it and the gutter's place as a share of its width."""
    picture, gutter, top = Image.new("RGB", (1600, 1000), cradle), 800 + shift, 60
    picture.paste(leaf(left), (gutter - LEAF[0], top))
    picture.paste(leaf(right), (gutter, top))
    return _shade(picture, gutter, top).rotate(
        angle, Image.Resampling.BICUBIC, fillcolor=cradle
    ), gutter / 1600
