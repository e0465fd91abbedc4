"""Texts as sparse bags of their most frequent terms."""

import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from scanner_models.judge import Arrays
from scanner_models.solver import Floats

MOST_WORDS = 10_000
_WORD = re.compile(r"\w{1,24}:?|[^\w\s]")


def words(text: str) -> list[str]:
    """A text's words and signs. All digits are alike, and a colon stays on its word, as in a heading."""
    return _WORD.findall(re.sub(r"\d", "0", unicodedata.normalize("NFKC", text).casefold()))


@dataclass(frozen=True)
class Vocabulary:
    terms: NDArray[np.str_]
    rarity: Floats
    """Each term's inverse document frequency."""

    @classmethod
    def learn(cls, bags: Sequence[Sequence[str]], most: int = MOST_WORDS) -> "Vocabulary":
        """Keep the terms that are on most pages. One that is on a single page is mostly a misreading."""
        pages = Counter(chain.from_iterable(map(dict.fromkeys, bags)))
        kept = [term for term, count in pages.most_common(most) if count > 1]
        counts = np.array([pages[term] for term in kept])
        return cls(np.array(kept, np.str_), 1 + np.log((1 + len(bags)) / (1 + counts)))

    @cached_property
    def _columns(self) -> dict[str, int]:
        return {term: column for column, term in enumerate(self.terms.tolist())}

    def weigh(self, bags: Sequence[Sequence[str]]) -> sparse.csr_array:
        """Tf-idf rows of unit length, positive where a page has a term."""
        known = self._columns
        rows = [[known[term] for term in bag if term in known] for bag in bags]
        columns = np.fromiter(chain.from_iterable(rows), np.int32)
        starts = np.cumsum([0, *map(len, rows)])
        matrix = sparse.csr_array((np.ones(len(columns)), columns, starts), (len(rows), len(known)))
        matrix.sum_duplicates()
        matrix.data = (1 + np.log(matrix.data)) * self.rarity[matrix.indices]
        matrix.data /= np.repeat(np.sqrt(matrix.power(2).sum(axis=1)), np.diff(matrix.indptr))
        return matrix

    def to_arrays(self) -> Arrays:
        return {"terms": self.terms, "rarity": self.rarity}
