"""Texts as sparse bags of their most frequent terms. A term is known by its hash, which arrays can hold."""

import re
import unicodedata
import zlib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from scanner_models.mocisvm.solver import Floats

MOST_TERMS = 10_000
PRIOR_PAGES = 20
Bag = NDArray[np.uint32]

_WORD = re.compile(r"\w+:?|[^\w\s]")
_DIGIT = re.compile(r"\d")


def _normalised(text: str) -> str:
    """Fold a text's case and make every digit 0, since one invoice's number shares only its shape with the
    next.
    """
    return _DIGIT.sub("0", unicodedata.normalize("NFKC", text).casefold())


def _hashed(terms: Iterable[str]) -> Bag:
    return np.array([zlib.crc32(term.encode(errors="replace")) for term in terms], np.uint32)


def words(text: str) -> Bag:
    """A text's words and signs. A colon stays on its word, since "to:" is a heading and "to" is not."""
    return _hashed(_WORD.findall(_normalised(text)))


def line_starts(text: str) -> Bag:
    """The first 2 to 5 characters of the lines, where headings, greetings and labels stand."""
    return _hashed({line[:length] for line in _normalised(text).splitlines() for length in range(2, 6)})


def fragments(text: str) -> Bag:
    """Every 3 to 5 characters of each word between its spaces. Most of them outlive a misread letter."""
    spaced = f" {' '.join(_normalised(text).split())} "
    characters = np.frombuffer(spaced.encode("utf-32-le", errors="replace"), np.uint32)
    hashes, inside, found = characters, np.ones(len(characters), bool), []
    for length in range(2, 6):
        hashes, inside = hashes[:-1] * np.uint32(16_777_619) + characters[length - 1 :], inside[:-1]
        if length >= 3:
            inside = inside & (characters[length - 2 : -1] != ord(" "))
            found.append(hashes[inside])
    return np.concatenate(found)


@dataclass(frozen=True)
class Vocabulary:
    terms: Bag
    """In rising order."""
    weights: Floats
    """As learnt, each term's inverse document frequency."""

    @classmethod
    def learn(cls, bags: Sequence[Bag]) -> "Vocabulary":
        """Keep the terms that are on most pages. One that is on a single page is mostly a misreading."""
        terms, pages = np.unique(np.concatenate([_counted(bag)[0] for bag in bags]), return_counts=True)
        kept = np.sort(np.argsort(-pages, kind="stable")[: min(MOST_TERMS, np.count_nonzero(pages > 1))])
        return cls(terms[kept], 1 + np.log((1 + len(bags)) / (1 + pages[kept])))

    def weigh(self, bags: Sequence[Bag]) -> sparse.csr_array:
        """Tf-idf rows of unit length, positive where a page has a term."""
        columns, weights = zip(*map(self._row, bags), strict=True)
        starts = np.cumsum([0, *map(len, columns)])
        cells = (np.concatenate(weights), np.concatenate(columns), starts)
        return sparse.csr_array(cells, (len(bags), len(self.terms)))

    def _row(self, bag: Bag) -> tuple[NDArray[np.intp], Floats]:
        terms, counts = _counted(bag)
        columns = np.searchsorted(self.terms, terms)
        known = np.searchsorted(self.terms, terms, side="right") > columns
        weights = (1 + np.log(counts[known])) * self.weights[columns[known]]
        return columns[known], weights / np.linalg.norm(weights)


def class_divergence(terms: sparse.csr_array, classes: NDArray[np.int64]) -> Floats:
    """For each term, how far the classes of the pages that have it are from those of all pages.

    "Dear" is one word in three hundred, and would be lost without this. PRIOR_PAGES imagined pages of the
    usual mix keep a term that is on two pages by chance from counting.
    """
    members = classes[:, None] == np.unique(classes)
    usual = members.mean(axis=0)
    pages = (terms > 0).T @ members.astype(np.float64) + PRIOR_PAGES * usual
    shares = pages / pages.sum(axis=1, keepdims=True)
    divergence = (shares * np.log(shares / usual)).sum(axis=1)
    return np.asarray(np.maximum(divergence, 1e-6) ** 0.75)


def reweighed(terms: sparse.csr_array, factors: Floats) -> sparse.csr_array:
    """Each column times its factor, with the rows at unit length again."""
    scaled = terms.copy()
    scaled.data *= factors[scaled.indices]
    scaled.data /= np.repeat(np.sqrt(scaled.power(2).sum(axis=1)), np.diff(scaled.indptr))
    return scaled


def _counted(bag: Bag) -> tuple[Bag, NDArray[np.intp]]:
    return np.unique(bag, return_counts=True)
