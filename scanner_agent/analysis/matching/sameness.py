"""Whether a capture may be taken for another one of the same page: yes, no, or ask."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from scanner_agent.analysis.matching.comparison import Comparison, View, compare
from scanner_agent.checks.context import InspectionContext
from scanner_agent.checks.inspection import inspect
from scanner_agent.domain.findings import Answer, Findings
from scanner_agent.domain.states import Flag
from scanner_agent.features.page import PageFeatures
from scanner_agent.imaging.framing import is_pattern

_FLAT = 8
"""A capture whose grey levels span fewer than this shows nothing at all."""


@dataclass(frozen=True)
class InspectedCapture:
    """A capture's pixels, and what its inspection found."""

    page: PageFeatures
    found: Findings

    @classmethod
    def inspected(cls, page: PageFeatures) -> "InspectedCapture":
        return cls(page, inspect(page, InspectionContext(may_turn=False)))

    @cached_property
    def view(self) -> View:
        return View(self.page, streaked=Flag.STREAK in self.found.flags)

    @property
    def is_featureless(self) -> bool:
        """Whether it is blank, or one tone or fine pattern all over, so that no part of it can be told from
        another.
        """
        gray = self.page.digest.gray
        return self.found.blank is Answer.YES or int(np.ptp(gray)) < _FLAT or is_pattern(gray)


def same_page(old: InspectedCapture, new: InspectedCapture, *, expected: bool) -> Comparison:
    """Whether two captures show one page.

    Yes only if they agree everywhere, and the new one leaves nothing out.

    `expected` means that this very sheet was asked for: it lies on the glass, or is in a re-feed run. That
    makes up for what the old capture cannot show, because it is featureless or has lost its faint marks.
    """
    if new.is_featureless:
        return Comparison(Answer.YES if expected and old.is_featureless else Answer.NO)
    flags = old.found.flags
    lost_tones = expected and (Flag.WASHED_OUT in flags or Flag.TOO_DARK in flags or old.page.digest.bilevel)
    result = compare(old.view, new.view, in_old_tones=lost_tones)
    # What only one of them shows could be all that tells two pages apart, unless it is known to be missing.
    is_known_cut = expected or Flag.CUT_OFF in flags or Flag.TOUCHES_EDGE in flags
    if result.same is Answer.YES and not (result.new_is_whole and (result.old_is_whole or is_known_cut)):
        return replace(result, same=Answer.ASK)
    return result
