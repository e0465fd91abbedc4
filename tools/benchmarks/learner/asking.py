"""What a taught model accepts of books and materials that it has never seen."""

import numpy as np

from scanner_models.judge import Example, Policy, Verdict
from scanner_models.single import SingleJudge
from tools.benchmarks.learner.corpus import SEEDS, Corpus
from tools.benchmarks.learner.report import table


def other_books(corpus: Corpus) -> str:
    """Each book in turn is judged by a model that has learnt all the others in one step."""
    pages = corpus.content
    labels, books = np.unique(pages.labels, return_inverse=True)[1], np.unique(pages.books)
    outcomes = np.zeros((len(labels), 2))
    for book in books:
        judge, own = SingleJudge("vector"), pages.books == book
        judge.learn(
            [[Example(i, int(labels[i]), {"vector": pages.vectors[i]}) for i in np.flatnonzero(~own)]]
        )
        verdicts = zip(_verdicts(judge, pages.vectors[own]), labels[own], strict=True)
        outcomes[own] = [[verdict.accepted, verdict.best == label] for verdict, label in verdicts]
    parts = {"All": outcomes, "The half set aside": outcomes[np.isin(pages.books, books[1::2])]}
    rows = ([name, len(part), *_shares(part)] for name, part in parts.items())
    return table(["Books", "Pages", "Accepted (%)", "Wrong among those (%)"], rows)


def novelty(corpus: Corpus) -> str:
    pages, plates = corpus.content, corpus.pages("plates").vectors
    labels = np.unique(pages.labels, return_inverse=True)[1]
    rows, all_unknown, all_known = [], [], []
    for material in [*np.unique(pages.materials), "plates"]:
        taught = pages.materials != material
        unknown, known = [], []
        for examples, tests in map(pages.split, SEEDS):
            judge = SingleJudge("vector")
            judge.learn(
                [[Example(i, int(labels[i]), {"vector": pages.vectors[i]})] for i in examples if taught[i]]
            )
            unknown += _verdicts(judge, plates if material == "plates" else pages.vectors[~taught])
            known += _verdicts(judge, pages.vectors[tests[taught[tests]]])
        rows.append([material, *_novelty_shares(unknown, known)])
        all_unknown += unknown
        all_known += known
    rows.append(["pooled", *_novelty_shares(all_unknown, all_known)])
    return table(["Never taught", "Goes to review (%)", "As novel (%)", "Known pages accepted (%)"], rows)


def _shares(outcomes: np.ndarray) -> list[str]:
    alone = outcomes[:, 0] == 1
    return [f"{100 * alone.mean():.1f}", f"{100 * (1 - outcomes[alone, 1].mean()):.2f}"]


def _verdicts(judge: SingleJudge, vectors: np.ndarray) -> list[Verdict]:
    return [judge.judge({"vector": vector}, Policy()) for vector in vectors]


def _novelty_shares(unknown: list[Verdict], known: list[Verdict]) -> list[str]:
    flags = ([not v.accepted for v in unknown], [v.novel for v in unknown], [v.accepted for v in known])
    return [f"{100 * np.mean(flag):.1f}" for flag in flags]
