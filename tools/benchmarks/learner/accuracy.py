"""How often the top class is right."""

import time

import numpy as np

from scanner_models import MOCISVM
from scanner_models.paper import SEARCH_UNTIL
from scanner_models.single import LEARNERS
from tools.benchmarks.learner.contenders import CONTENDERS, default, teach
from tools.benchmarks.learner.corpus import CHANGES, EXAMPLES, SEEDS, Corpus
from tools.benchmarks.learner.report import grade, means, plot, table


def digits(corpus: Corpus) -> str:
    (vectors, labels), (tests, truth) = corpus.digits("tra"), corpus.digits("tes")
    orders = [np.random.default_rng(seed).permutation(len(labels))[:3000] for seed in SEEDS]
    contenders = CONTENDERS | {
        "Default, steps of 50": lambda X, y: teach(MOCISVM(), X, y, 50),
        "Default, one static fit": lambda X, y: MOCISVM().partial_fit(X, y),
    }
    rows = []
    for name, fit in contenders.items():
        runs = [grade(truth, fit(vectors[order], labels[order]).predict(tests)) for order in orders]
        rows.append([name, *means(runs, spread=True)])
    return table(["Learner", "GBA", "Right (%)"], rows)


def content(corpus: Corpus) -> str:
    pages = corpus.content
    counts = [10, 20, 35, SEARCH_UNTIL, 75, 100, EXAMPLES]

    def run(fit, count: int, seed: int) -> tuple[float, float]:
        examples, tests = pages.split(seed)
        model = fit(pages.vectors[examples[:count]], pages.labels[examples[:count]])
        return grade(pages.labels[tests], model.predict(pages.vectors[tests]))

    rows, curves = [], {}
    for name, fit in CONTENDERS.items():
        runs = np.array([[run(fit, count, seed) for seed in SEEDS] for count in counts])
        rows.append([name, *means(runs[-1], spread=True)])
        curves[name] = counts, runs[:, :, 1].mean(axis=1)
    more = [run(default, EXAMPLES, seed) for seed in range(1000, 1050)]
    rows.append(["Default, online, over 50 other seeds", *means(more, spread=True)])
    picture = plot("content", {"Six classes of content": curves}, 20)
    return table(["Learner", "GBA", "Right (%)"], rows) + "\n\n" + picture


def steps(corpus: Corpus) -> str:
    pages, rows = corpus.content, []
    for name, make in LEARNERS.items():
        for step in (1, 2, 5, 10, EXAMPLES):
            runs = []
            for examples, tests in map(pages.split, SEEDS):
                start = time.process_time()
                learner = teach(make(), pages.vectors[examples], pages.labels[examples], step)
                milliseconds = 1000 * (time.process_time() - start) * step / EXAMPLES
                scores = grade(pages.labels[tests], learner.predict(pages.vectors[tests]))
                runs.append([*scores, learner.n_support_.sum(), milliseconds])
            rows.append([name, step, *means(runs)])
    return table(["Learner", "Examples a step", "GBA", "Right (%)", "Support vectors", "ms a step"], rows)


def books(corpus: Corpus) -> str:
    pages, rows = corpus.content, []
    order = np.random.default_rng(0).permutation(len(pages.labels))
    for name, fit in CONTENDERS.items():
        scores = []
        for labels in (pages.materials, pages.labels):
            predicted = labels.copy()
            for book in np.unique(pages.books):
                examples, held = order[pages.books[order] != book], pages.books == book
                predicted[held] = fit(pages.vectors[examples], labels[examples]).predict(pages.vectors[held])
            scores += grade(labels, predicted)
        rows.append([name, *means([scores])])
    return table(["Learner", "Four materials: GBA", "Right (%)", "Six classes: GBA", "Right (%)"], rows)


def robustness(corpus: Corpus) -> str:
    pages = corpus.content
    splits = [pages.split(seed) for seed in SEEDS]
    learners = [default(pages.vectors[examples], pages.labels[examples]) for examples, _ in splits]
    rows = []
    for change in CHANGES:
        vectors = corpus.pages("content", change).vectors
        runs = [
            [
                *grade(pages.labels[tests], learner.predict(vectors[tests])),
                100 * learner.is_novel(vectors[tests]).mean(),
            ]
            for learner, (_, tests) in zip(learners, splits, strict=True)
        ]
        rows.append([change, *means(runs)])
    return table(["Test pages", "GBA", "Right (%)", "Novel (%)"], rows)
