"""What the checks are given besides the pixels."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from scanner_agent.domain.findings import NO_VERDICT, Tones
from scanner_drivers.files import PageImage
from scanner_models.judge import Evidence, Verdict


@dataclass(frozen=True, kw_only=True)
class InspectionContext:
    """What the station has learnt or been told that a check needs."""

    judge_sharpness: Callable[[Evidence], Verdict] = lambda page: NO_VERDICT
    separators: tuple[str, ...] = ("PATCHT",)
    """The texts that make a barcode a separator's."""
    label_pattern: str | None = None
    """A regular expression for the whole text of a barcode that starts a document and stays in it."""
    may_turn: bool = True
    """False if it is known which way up the capture lies, as when the operator has said so."""
    page_before: Callable[[], PageImage | None] = lambda: None
    """Reads the page before this one in its batch, whose ink may show through."""
    tones_before: Sequence[Tones] = ()
    """Of the last few pages of its batch that have its size and no flaw."""
    upright: NDArray[np.float64] | None = None
    """What the station's own pages have taught it about which way is up."""
