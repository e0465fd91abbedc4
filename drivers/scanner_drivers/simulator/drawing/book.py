"""A printed page: a running head, sometimes a chapter opening, and justified columns."""

from random import Random

from scanner_drivers.simulator.drawing import words
from scanner_drivers.simulator.drawing.canvas import CENTRE, WHITE, Canvas, Font, text_width

_GUTTER = 5.0


def draw(canvas: Canvas, rng: Random, *, is_numbered: bool) -> None:
    """With `is_numbered`, it gets a page number by chance."""
    darkness = rng.randint(18, 48)
    canvas.colour((darkness + 6, darkness + 2, darkness))
    font: Font = "Times-Roman" if rng.random() < 0.85 else "Helvetica"
    columns = rng.choice([1, 1, 2])
    size = rng.uniform(3.3, 4.1) if columns == 1 else rng.uniform(2.8, 3.3)
    left, right = rng.uniform(13, 20), canvas.width - rng.uniform(13, 20)
    top = (
        _chapter(canvas, rng, left, right) if rng.random() < 0.35 else _running_head(canvas, rng, left, right)
    )
    bottom = canvas.height - rng.uniform(18, 25)
    width, leading = (right - left - _GUTTER * (columns - 1)) / columns, size * rng.uniform(1.17, 1.36)
    for column in range(columns):
        _column(canvas, rng, (left + column * (width + _GUTTER), top, width, bottom), font, size, leading)
    middle = (left + right) / 2
    if columns == 2 and rng.random() < 0.6:
        canvas.line([(middle, top - size), (middle, bottom)], 0.15)
    if is_numbered:
        canvas.text(middle, bottom + 8, str(rng.randint(5, 480)), font, 3.2, CENTRE)


def page_number(canvas: Canvas, number: int) -> None:
    """It covers any that a page was given by chance."""
    canvas.colour(WHITE)
    canvas.box(canvas.width / 2 - 10, canvas.height - 11, canvas.width / 2 + 10, canvas.height)
    canvas.colour((30, 26, 24))
    canvas.text(canvas.width / 2, canvas.height - 5, str(number), "Times-Roman", 3.8, CENTRE)


def _running_head(canvas: Canvas, rng: Random, left: float, right: float) -> float:
    canvas.text((left + right) / 2, 16, words.title(rng).upper(), "Times-Roman", 3, CENTRE, spacing=0.5)
    if rng.random() < 0.6:
        canvas.line([(left, 18.5), (right, 18.5)], 0.18)
    return 25


def _chapter(canvas: Canvas, rng: Random, left: float, right: float) -> float:
    middle, y = (left + right) / 2, rng.uniform(26, 40)
    number = rng.choice(["II", "III", "IV", "VI", "IX", "XII", "XIV"])
    canvas.text(middle, y, f"CHAPTER {number}", "Times-Roman", 3.8, CENTRE, spacing=0.9)
    canvas.text(middle, y + 11, words.title(rng), rng.choice(["Times-Bold", "Times-Italic"]), 7.5, CENTRE)
    canvas.line([(middle - 12, y + 17), (middle + 12, y + 17)], 0.25)
    canvas.fill([(middle - 1.6, y + 17), (middle, y + 16), (middle + 1.6, y + 17), (middle, y + 18)])
    return y + 27


def _column(
    canvas: Canvas,
    rng: Random,
    frame: tuple[float, float, float, float],
    font: Font,
    size: float,
    leading: float,
) -> None:
    left, y, width, bottom = frame
    while y < bottom:
        if rng.random() < 0.14 and y < bottom - 5 * leading:
            canvas.text(left + width / 2, y + leading / 2, words.title(rng), "Times-Bold", size * 1.1, CENTRE)
            y += 2 * leading
        indent = 1.2 * size
        lines = list(words.wrap(words.paragraph(rng), font, size, width, indent))
        for number, line in enumerate(lines, 1):
            if y >= bottom:
                return
            spare = 0 if number == len(lines) else width - indent - text_width(line, font, size)
            canvas.text(left + indent, y, line, font, size, word_spacing=spare / max(1, line.count(" ")))
            y, indent = y + leading, 0
