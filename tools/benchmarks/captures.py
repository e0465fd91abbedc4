"""Other captures of a page: on a bed, skewed, at another resolution, blurred, noisy or cut."""

import io
from collections.abc import Callable

import cv2
import numpy as np
from PIL import Image, ImageDraw, ImageFont

from scanner_agent.features.page import PageFeatures
from scanner_agent.imaging.geometry import Pixels, to_gray
from scanner_drivers.files import PageImage


def page_of(pixels: Pixels, dpi: float | None = None) -> PageFeatures:
    return PageFeatures(lambda: PageImage(pixels, dpi))


def on_bed(pixels: Pixels, tone: int, *, corner: bool = False, size: float = 1.4) -> Pixels:
    down, across = (round(side * (size - 1)) for side in pixels.shape[:2])
    top, left = (0, 0) if corner else (down // 2, across // 2)
    return cv2.copyMakeBorder(
        pixels, top, down - top, left, across - left, cv2.BORDER_CONSTANT, value=(tone,) * 3
    )


def skewed(pixels: Pixels, degrees: float, tone: int = 255, *, expand: bool = True) -> Pixels:
    fill = tone if pixels.ndim == 2 else (tone,) * 3
    turned = Image.fromarray(pixels).rotate(degrees, Image.Resampling.BICUBIC, expand, fillcolor=fill)
    return np.asarray(turned)


def scaled(pixels: Pixels, factor: float, enlarge: int = cv2.INTER_CUBIC) -> Pixels:
    return cv2.resize(
        pixels, None, fx=factor, fy=factor, interpolation=enlarge if factor > 1 else cv2.INTER_AREA
    )


def blurred(pixels: Pixels, sigma: float) -> Pixels:
    return cv2.GaussianBlur(pixels, (0, 0), sigma) if sigma else pixels


def partly_blurred(pixels: Pixels, sigma: float, quarter: int = 0, share: float = 0.5) -> Pixels:
    """Out of focus at the left or, by quarter turns, another side. The sensor's noise stays sharp there."""
    turned = np.rot90(pixels, quarter).copy()
    part = turned[:, : round(share * turned.shape[1])]
    part[:] = noisy(blurred(part, sigma), 1.5)
    return np.ascontiguousarray(np.rot90(turned, -quarter))


def noisy(pixels: Pixels, sigma: float, seed: int = 0) -> Pixels:
    noise = np.random.default_rng(seed).standard_normal(pixels.shape, np.float32) * sigma
    return np.rint(pixels + noise).clip(0, 255).astype(np.uint8)


def as_jpeg(pixels: Pixels, quality: int) -> Pixels:
    file = io.BytesIO()
    Image.fromarray(pixels).save(file, "JPEG", quality=quality)
    return np.asarray(Image.open(file))


def line_art(pixels: Pixels) -> Pixels:
    return cv2.threshold(to_gray(pixels), 0, 255, cv2.THRESH_OTSU)[1]


def cut(pixels: Pixels, share: float, quarter: int = 0) -> Pixels:
    """Without that share of its ink, at the bottom or, by quarter turns, another side."""
    turned = np.rot90(pixels, quarter)
    gray = np.ascontiguousarray(to_gray(turned))
    strokes = cv2.morphologyEx(gray, cv2.MORPH_BLACKHAT, np.ones((15, 15), np.uint8))
    ink = cv2.threshold(strokes, 0, 1, cv2.THRESH_OTSU)[1]
    # The paper's own edges are not content.
    rim = round(0.04 * min(ink.shape))
    above = np.cumsum(np.pad(ink[rim:-rim, rim:-rim].sum(axis=1), rim))
    return np.ascontiguousarray(np.rot90(turned[: np.searchsorted(above, (1 - share) * above[-1])], -quarter))


def filled_form(seed: int, fields: int) -> Pixels:
    """One form at 200 dpi, with so many of its twelve fields filled in as the seed has it."""
    rng = np.random.default_rng(seed)
    page = np.full((2339, 1654), 250, np.uint8)
    cv2.putText(page, "APPLICATION", (400, 250), cv2.FONT_HERSHEY_SIMPLEX, 2.5, 20, 5)
    for field in range(12):
        y = 400 + 150 * field
        cv2.putText(page, f"Field number {field + 1}:", (150, y), cv2.FONT_HERSHEY_SIMPLEX, 1.2, 20, 2)
        cv2.line(page, (620, y + 10), (1500, y + 10), 20, 2)
        if field < fields:
            answer = "".join(rng.choice(list("abcdefghkmnoprstuw  0123"), rng.integers(10, 18)))
            cv2.putText(page, answer, (660, y), cv2.FONT_HERSHEY_SIMPLEX, 1.2, 40, 2, cv2.LINE_AA)
    return page


def invoice(number: int, total: str = "1,356.00", dpi: int = 200, points: int = 10) -> Pixels:
    """An A4 invoice, the same in all but its number and its total."""
    page = Image.new("L", (round(8.27 * dpi), round(11.69 * dpi)), 245)
    pen = ImageDraw.Draw(page)

    def write(x: float, y: float, text: str, size: int = points) -> None:
        pen.text((x * dpi, y * dpi), text, 20, ImageFont.load_default(size * dpi / 72))

    write(0.8, 0.8, "Heron Joinery Ltd", 22)
    write(5, 1.7, f"Invoice no. {number}")
    for row in range(12):
        y = 3 + 0.37 * row
        write(0.8, y, f"Item {row + 1}: oak shelf with {row + 2} brackets")
        write(6.3, y, f"{17 * row + 3}.50")
        pen.line([0.8 * dpi, (y + 0.24) * dpi, 7.3 * dpi, (y + 0.24) * dpi], 60)
    write(5.3, 8, f"Total {total}")
    write(0.8, 10.3, "Payment is due within thirty days.")
    return np.asarray(page)


def fed_again(pixels: Pixels, seed: int = 0) -> Pixels:
    """Shifted, skewed, stretched a little unevenly by the rollers, noisy, and in the seed's quarter turn."""
    rng, (height, width) = np.random.default_rng(seed), pixels.shape[:2]
    y, x = np.mgrid[: round(1.05 * height), : round(1.05 * width)].astype(np.float32)
    slant, (left, top) = float(np.radians(rng.uniform(-1.2, 1.2))), rng.uniform(0.018, 0.032, 2).tolist()
    across = x - left * width + slant * (y - height / 2)
    down = y - top * height - slant * (x - width / 2) + 0.0008 * height * np.sin(20 * y / height)
    backing = (250, 20)[seed // 4 % 2]
    moved = cv2.remap(pixels, across, down, cv2.INTER_CUBIC, borderValue=(backing,) * 3)
    return np.ascontiguousarray(np.rot90(as_jpeg(noisy(moved, 2, seed), 80), seed % 4))


OTHER_CAPTURES: dict[str, Callable[[Pixels], Pixels]] = {
    "1.5 times the dpi": lambda pixels: scaled(pixels, 1.5),
    "0.6 times the dpi": lambda pixels: scaled(pixels, 0.6),
    "grey, blurred and noisy": lambda pixels: noisy(blurred(to_gray(pixels), 1.2), 2),
    "on a white bed": lambda pixels: on_bed(pixels, 255),
    "upside down in a black bed's corner": lambda pixels: on_bed(pixels[::-1, ::-1], 10, corner=True),
    "fed again on its side": lambda pixels: fed_again(pixels, 1),
    "skewed 3° on white": lambda pixels: skewed(pixels, 3),
    "skewed -3° on black": lambda pixels: skewed(pixels, -3, 0),
}
CUT_CAPTURES: dict[str, Callable[[Pixels], Pixels]] = {
    "without the bottom tenth of its ink": lambda pixels: cut(pixels, 0.1),
    "without the left tenth": lambda pixels: cut(pixels, 0.1, 1),
    "without the top tenth, on a white bed": lambda pixels: on_bed(cut(pixels, 0.1, 2), 255),
}
