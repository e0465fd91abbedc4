"""What the checks find on a capture."""

from enum import StrEnum
from typing import Literal

from msgspec import Struct

from scanner_agent.domain.page_labels import Printed
from scanner_agent.domain.states import Flag
from scanner_agent.domain.types import Barcode, Half, Rotation
from scanner_models.judge import Verdict

Box = tuple[float, float, float, float]
"""Left, top, right and bottom, as shares of the upright capture."""

NO_VERDICT = Verdict(best=None, confidence=0.0, accepted=False, novel=False, stage="none")


class Answer(StrEnum):
    """A check's result.

    One that would take a page out of sight says ASK when in doubt, and the operator decides.
    """

    YES = "yes"
    NO = "no"
    ASK = "ask"


class Tones(Struct, frozen=True):
    """How light a sheet and its marks are, out of 255."""

    paper: tuple[int, int, int]
    """Red, green and blue."""
    highlight: int
    """The lightest part of the sheet, in its brightest colour."""
    ink: int
    """The darkest strokes, in grey."""

    @property
    def gray(self) -> float:
        """The paper's tone."""
        red, green, blue = self.paper
        return 0.299 * red + 0.587 * green + 0.114 * blue

    @property
    def contrast(self) -> float:
        return 1 - self.ink / max(self.gray, 1)


def turn_box(box: Box, degrees: int) -> Box:
    """Where a box lies once its picture is turned clockwise."""
    for _ in range(degrees // 90 % 4):
        left, top, right, bottom = box
        box = 1 - bottom, left, 1 - top, right
    return box


WHOLE: Box = (0.0, 0.0, 1.0, 1.0)


class Outline(Struct, frozen=True):
    """Where a page lies in its capture, before any turning."""

    box: Box
    """The level box around it. A corner that the capture has missed lies outside 0 to 1."""
    angle: float = 0.0
    """How far it is turned anticlockwise within that box, in degrees."""
    is_final: bool = True
    """False for a loose sheet, whose export is still widened to hold every mark."""

    def turned(self, degrees: int) -> "Outline":
        return Outline(turn_box(self.box, degrees), self.angle, self.is_final)

    def crop(self, rotation: int) -> Box:
        """The part of the box that lies within the capture, once that is turned upright."""
        left, top, right, bottom = (round(min(max(side, 0.0), 1.0), 4) for side in self.turned(rotation).box)
        return left, top, right, bottom


Halves = dict[Half, Outline]
"""The two leaves of an opening."""


class Findings(Struct, kw_only=True, omit_defaults=True):
    """What is true of one capture's pixels."""

    rotation: Rotation = 0
    """The clockwise degrees that turn it upright."""
    outline: Outline | None = None
    """Where the page lies. None if it fills the capture."""
    is_opening: bool = False
    """It shows two pages of a book, and was not parted."""
    blank: Answer = Answer.NO
    separator: Answer = Answer.NO
    separator_behind: bool = False
    """A separator's code shows through it, and little else."""
    barcodes: list[Barcode] = []
    label: str | None = None
    """The text of its first barcode that matches the pattern of labels."""
    starts: Literal["document", "batch"] | None = None
    """What a code on it starts, whether or not its sheet is left out as a separator."""
    flags: dict[Flag, Box | None] = {}
    """Each flaw, and where it is if it has a place."""
    sharpness: Verdict | None = None
    """The verdict on its sharpness. None where blur is not judged."""
    soft_part: Box | None = None
    """The part that `sharpness` speaks of, if focus is uneven."""
    tones: Tones | None = None
    """Its paper and ink tones. None if it has no content."""
    streaks: list[float] = []
    """Where each streak lies, as a share of the scan's width from its left side, before any turning."""
    printed: Printed | None = None
    """Its page number. None if that was not looked for."""

    @property
    def has_content(self) -> bool:
        return Answer.YES not in (self.blank, self.separator)
