"""What a station's own pages teach it about which way is up.

The weights are a function of the latest examples of each class and of the pages that were turned last.
They take a moment to fit, so they are kept in memory only.
"""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from scanner_agent.checks import orientation
from scanner_agent.features.orientation import Signs
from scanner_agent.store.evidence import Stored
from scanner_agent.store.store import Store

_GROUP = "orientation"
_EXAMPLES_A_CLASS, _EXAMPLES, _TURNED = 40, 400, 100
"""How many examples of each class, examples in all and turned pages are learnt.

The limits keep learning as quick on a large station as on a small one, and give rare classes a share.
"""

PageVersion = tuple[int, int]
"""A page's id and its revision."""


class Upright:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._signs: dict[PageVersion, Signs] = {}
        self._learnt: tuple[list[PageVersion], list[PageVersion]] = [], []
        self.weights: NDArray[np.float64] | None = None

    def catch_up(self, may_measure: Callable[[], bool]) -> None:
        """Learn from the pages whose signs are stored, and from as many more as there is time to measure."""
        store = self._store
        with store.transaction():
            labels = store.classes.ids(task="content")
            each = max(min(_EXAMPLES_A_CLASS, _EXAMPLES // max(len(labels), 1)), 1)
            turned = store.pages.latest_turned(_TURNED)
            validated = [one for label in labels for one in store.pages.latest_examples(label, each)]
        known, self._signs = self._signs, {}
        for example in (*turned, *validated):
            page = Stored(store, example[0])
            if example in known:
                self._signs[example] = known[example]
            elif (_GROUP in store.extracts.names(page.id) or may_measure()) and page.has(_GROUP):
                self._signs[example] = orientation.signs_of(page)
        turned = [one for one in turned if one in self._signs]
        validated = [one for one in validated if one in self._signs and one not in turned]
        if (turned, validated) != self._learnt:
            self.weights = orientation.learn(
                *([self._signs[one] for one in some] for some in (turned, validated))
            )
            self._learnt = turned, validated
