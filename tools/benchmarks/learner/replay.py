"""Streams of stored features, replayed in many orders past new models that learn what they ask."""

from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import platformdirs

from scanner_agent.domain.presets import PRESETS, Preset
from scanner_agent.learning.models import make_judge
from scanner_models.cascade.agreement import RecentPages
from scanner_models.judge import Example, Policy, Value, Verdict
from scanner_models.review import audits
from tools.benchmarks.cascade_pages import load_pages
from tools.benchmarks.learner.corpus import Corpus
from tools.benchmarks.learner.played import SET_ASIDE
from tools.benchmarks.learner.report import table

LIBRARY, MAILROOM = PRESETS["library"], PRESETS["mailroom"]
_FIRST_SEED = 100
"""The orders of the seeds below this served to choose the rules."""
_NEIGHBOURS = 4


class Page(NamedTuple):
    values: Mapping[str, Value]
    labels: Sequence[int]
    """Its class, and then any other that is right too."""
    book: str = ""
    set_aside: bool = False


class Outcome(NamedTuple):
    page: Page
    verdict: Verdict
    alone: bool
    changed: bool
    """It was accepted at an early stage, and the last would have named another class."""

    @property
    def right(self) -> bool:
        return self.verdict.best in self.page.labels


def play(pages: Sequence[Page], preset: Preset, seed: int, max_error: float = 0.02) -> Iterator[Outcome]:
    judge, dice = make_judge(preset.stages, preset.classifier), np.random.default_rng([seed, 1])
    policy, classed = Policy(max_error, supervised=True, recent=RecentPages()), []
    for number, page in enumerate(pages):
        near = [(label, one.values) for label, one in classed[-_NEIGHBOURS:] if one.book == page.book != ""]
        verdict = judge.judge(page.values, policy, near)
        early = verdict.accepted and verdict.stage != preset.stages[-1]
        changed = early and judge.judge(page.values, Policy(all_stages=True)).best != verdict.best
        rate = audits.rate_for(verdict.confidence, judge.audit_rate)
        audited, right = verdict.accepted and dice.random() < rate, verdict.best in page.labels
        alone = verdict.accepted and not audited
        label = verdict.best if alone or right else page.labels[0]
        classed.append((label, page))
        if not alone:
            judge.learn(
                [[Example(number, label, page.values, rate if audited else 1, audited and not right)]]
            )
        yield Outcome(page, verdict, alone, changed)


def streams(corpus: Corpus) -> str:
    six, four = (_scraps(corpus, names) for names in (corpus.content.labels, corpus.content.materials))
    plans = {
        "Whole books": (_volumes(corpus), partial(_by_book, shuffle=False), LIBRARY, 10),
        "Six classes, shuffled": (six, _shuffled, LIBRARY, 20),
        "Six classes, book by book": (six, _by_book, LIBRARY, 20),
        "Four materials, book by book": (four, _by_book, LIBRARY, 10),
        "`intake`": (_mail(corpus, "intake"), _shuffled, MAILROOM, 10),
        "`mailroom`": (_mail(corpus, "mailroom"), _shuffled, MAILROOM, 10),
    }
    rows, everything = [], []
    for name, (pages, arrange, preset, orders) in plans.items():
        seeds = range(_FIRST_SEED, _FIRST_SEED + orders)
        found = [
            one for seed in seeds for one in play(arrange(pages, np.random.default_rng(seed)), preset, seed)
        ]
        unread = _share([one.alone and one.verdict.stage != "text" for one in found])
        cascade = [unread, _share([one.changed for one in found])] if preset is MAILROOM else ["", ""]
        rows.append(
            [
                name,
                orders,
                *_figures(found),
                *_figures([one for one in found if one.page.set_aside]),
                *cascade,
            ]
        )
        everything += found
    head = ["Stream", "Orders", "Never shown", "Wrong among those", "Set aside: never shown", "Wrong"]
    return table([*head, "Classed without OCR", "Verdicts changed"], rows) + "\n\n" + _reliability(everything)


def drift(_: Corpus) -> str:
    rows = []
    for max_error in (0.01, 0.02, 0.05):
        found = [one for seed in range(2) for one in play(_drifting(seed), LIBRARY, seed, max_error)]
        rows.append([f"{max_error:.0%}", *_figures(found), _share([not one.right for one in found])])
    return table(["`max_error`", "Never shown", "Wrong among those", "Wrong among all"], rows)


def _scraps(corpus: Corpus, names: np.ndarray) -> list[Page]:
    pages, labels = corpus.content, np.unique(names, return_inverse=True)[1].tolist()
    set_aside = np.unique(pages.books)[1::2]
    return [
        Page({"content": vector}, [label], book, book in set_aside)
        for vector, label, book in zip(pages.vectors, labels, pages.books, strict=True)
    ]


def _volumes(corpus: Corpus) -> list[Page]:
    rows = corpus.files("volumes")
    names = sorted({row[column] for row in rows for column in ("label", "also")})
    return [
        Page(
            {"content": vector},
            [names.index(name) for name in (row["label"], row["also"]) if name],
            row["source"],
            row["source"] in SET_ASIDE,
        )
        for vector, row in zip(corpus.pages("volumes").vectors, rows, strict=True)
    ]


def _mail(corpus: Corpus, name: str) -> list[Page]:
    pages = load_pages(corpus.folder / name, platformdirs.user_cache_path("scanner-agent-benchmarks"))
    return [Page(page.values, [page.label], set_aside=bool(row % 2)) for row, page in enumerate(pages)]


def _shuffled(pages: Sequence[Page], random: np.random.Generator) -> list[Page]:
    return [pages[index]._replace(book="") for index in random.permutation(len(pages))]


def _by_book(pages: Sequence[Page], random: np.random.Generator, shuffle: bool = True) -> list[Page]:
    books = random.permutation(sorted({page.book for page in pages})).tolist()
    mixed = [pages[index] for index in random.permutation(len(pages))] if shuffle else pages
    return sorted(mixed, key=lambda page: books.index(page.book))


def _drifting(seed: int, steps: int = 10_000) -> list[Page]:
    """Four overlapping clouds that move all the time. One jumps at a third, and two trade places at two."""
    random = np.random.default_rng([seed, 2])
    labels, progress = random.integers(4, size=steps), np.linspace(0, 1, steps)[:, None]
    first, last = (3.2 * np.linalg.qr(random.normal(size=(12, 4)))[0].T for _ in range(2))
    cloud = np.where((progress[:, 0] > 2 / 3) & (labels < 2), 1 - labels, labels)
    centres = np.cos(progress * np.pi / 2) * first[cloud] + np.sin(progress * np.pi / 2) * last[cloud]
    centres[(progress[:, 0] > 1 / 3) & (labels == 3)] *= -1
    vectors = centres + random.normal(size=centres.shape)
    return [
        Page({"content": vector}, [label]) for vector, label in zip(vectors, labels.tolist(), strict=True)
    ]


def _share(values: Sequence[float]) -> str:
    return f"{np.mean(values or [0]):.1%}"


def _figures(outcomes: Sequence[Outcome]) -> list[str]:
    return [_share([one.alone for one in outcomes]), _share([not one.right for one in outcomes if one.alone])]


def _reliability(outcomes: Sequence[Outcome]) -> str:
    rows = []
    for low, high in pairwise([0, 0.6, 0.8, 0.9, 0.97, 0.995, 1]):
        band = [one for one in outcomes if low < one.verdict.confidence <= high]
        confidence, right = [one.verdict.confidence for one in band], [one.right for one in band]
        rows.append([f"{low} to {high}", len(band), _share(confidence), _share(right)])
    return table(["Confidence", "Verdicts", "Mean confidence", "Right"], rows)
