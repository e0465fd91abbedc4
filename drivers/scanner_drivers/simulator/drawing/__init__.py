"""Made-up pages for the simulator, the demo and the tests."""

from importlib import import_module
from random import Random
from typing import Literal

import numpy as np
from numpy.typing import NDArray

__all__ = ["KINDS", "MAIL_KINDS", "Kind", "draw_document", "draw_page"]

Kind = Literal["print", "handwriting", "music", "map", "letter", "invoice", "memo", "blank"]
KINDS: tuple[Kind, ...] = ("print", "handwriting", "music", "map")
MAIL_KINDS: tuple[Kind, ...] = ("letter", "invoice", "memo")

_MODULES = {"handwriting": "cursive", "music": "score", "map": "chart"}


def draw_page(kind: str, seed: int, dpi: int = 300, number: int | None = None) -> NDArray[np.uint8]:
    """RGB pixels of an A5 sheet, or of an A4 one for mail. A kind and a seed are one page, at any dpi.

    `number` is printed at its foot, unless it is blank.
    """
    from scanner_drivers.simulator.drawing import book
    from scanner_drivers.simulator.drawing.canvas import A4, A5, Canvas
    from scanner_drivers.simulator.drawing.texture import on_paper

    if kind not in (*KINDS, *MAIL_KINDS, "blank"):
        raise ValueError(f"Cannot draw {kind!r}. The kinds are {', '.join(KINDS + MAIL_KINDS)} and blank.")
    rng, mail = Random(f"{kind} {seed}"), kind in MAIL_KINDS
    canvas = Canvas(A4 if mail else A5, skew=rng.uniform(-0.4, 0.4))
    if mail:
        getattr(import_module(f"{__name__}.mail"), kind)(canvas, rng)
    elif kind == "print":
        book.draw(canvas, rng, is_numbered=number is None)
    elif kind != "blank":
        import_module(f"{__name__}.{_MODULES[kind]}").draw(canvas, rng)
    if number and kind != "blank":
        book.page_number(canvas, number)
    return on_paper(canvas.render(dpi), rng, dpi, aged=not mail)


def draw_document(kind: str, seed: int, pages: int, dpi: int = 300) -> list[NDArray[np.uint8]]:
    """The A4 pages of a piece of mail, which is of one of MAIL_KINDS."""
    from scanner_drivers.simulator.drawing.mail import document
    from scanner_drivers.simulator.drawing.texture import on_paper

    rng = Random(seed)
    return [on_paper(canvas.render(dpi), rng, dpi, aged=False) for canvas in document(kind, seed, pages)]
