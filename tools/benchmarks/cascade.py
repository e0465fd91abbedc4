"""The cascade on real mail: its targets, the presets' choices and the paper's two figures.

python -m tools.benchmarks.cascade CORPUS --cache FOLDER --encoder FOLDER [--plots docs/img] [--only PART...]
"""

import argparse
import time
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

import cv2
import numpy as np
from sklearn.ensemble import AdaBoostClassifier
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from threadpoolctl import threadpool_limits

from scanner_agent.domain.presets import PRESETS
from scanner_agent.learning.models import CLASSIFIERS, STAGES, make_judge
from scanner_models.cascade.adaboost import boost
from scanner_models.cascade.classifier import Inputs
from scanner_models.cascade.vocabulary import Vocabulary, words
from scanner_models.judge import Example, Policy
from scanner_models.single import SingleJudge
from tools.benchmarks.cascade_pages import Page, load_pages
from tools.benchmarks.cascade_plots import plot_cost_settings, plot_feature_sets
from tools.benchmarks.cascade_runs import Run, Trial, folds

PARTS = ("costs", "targets", "plain", "vectors", "paperless", "classifiers", "library", "speed")
LIBRARY, MAILROOM = PRESETS["library"], PRESETS["mailroom"]
SHUFFLES = 2
WITH_ENCODER = tuple(stage for stage in STAGES if stage in (*MAILROOM.stages, "encoder"))
LOSSES = (0.005, 0.01, 0.02, 0.04)
ALL_STAGES = Policy(max_error=0.05, all_stages=True)
CASCADE = Policy(max_error=0.05, max_loss=0.01)
STUMPS = 100


def table(title: str, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    print(f"\n### {title}\n")
    for row in [header, ["---"] * len(header), *rows]:
        print("| " + " | ".join(map(str, row)) + " |", flush=True)


def cpu_seconds(work: Callable[[], object]) -> float:
    start = time.process_time()
    work()
    return time.process_time() - start


def saved(run: Run, whole: Run) -> str:
    return f"{1 - np.mean(run.seconds) / np.mean(whole.seconds):.0%}"


def accepted(run: Run) -> str:
    return f"{run.accepted.mean():.1%}, of them {run.wrong_accepted / max(run.accepted.sum(), 1):.1%} wrong"


def paperless(pages: Sequence[Page]) -> float:
    """The share right by paperless-ngx's recipe, on our text and our folds."""
    texts = np.array([page.values["text"] for page in pages], object)
    labels = np.array([page.label for page in pages])
    right = []
    for taught, held in folds(pages, SHUFFLES):
        counter = CountVectorizer(ngram_range=(1, 2), min_df=0.01)
        model = make_pipeline(counter, MLPClassifier(tol=0.01, random_state=0))
        right.extend(model.fit(texts[taught], labels[taught]).predict(texts[held]) == labels[held])
    return float(np.mean(right))


def targets(
    pages: Sequence[Page], stages: Sequence[str], losses: Sequence[float] = (), plots: Path | None = None
) -> None:
    trial = trial_of(pages, stages, MAILROOM.classifier, SHUFFLES)
    settings = {"all stages": trial.run(Policy(all_stages=True))}
    settings |= {f"{loss:.1%}": trial.run(Policy(max_loss=loss)) for loss in losses}
    runs = settings | {
        "default": trial.run(Policy()),
        "default, at a station": trial.run(Policy(supervised=True)),
        "max_error 5%": trial.run(CASCADE),
    }
    for which, chosen in (("the unseen half", Run.unseen), ("all pages", lambda run: run)):
        whole = chosen(settings["all stages"])
        rows = [
            (name, f"{run.share_right:.1%}", saved(run, whole), accepted(run), f"{run.area:.3f}")
            for name, run in zip(runs, map(chosen, runs.values()), strict=True)
        ]
        header = ("Setting", "Right", "CPU time saved", "Accepted alone", "Area")
        table(f"{', '.join(stages)}: {which}", header, rows)
    verdicts = runs["default"].verdicts
    counts = Counter(f"Ends at {one.stage}" for one in verdicts) + Counter(
        f"Doubt: {one.doubt}" for one in verdicts
    )
    table(
        "By default",
        ("", "Share"),
        [(name, f"{count / len(verdicts):.0%}") for name, count in counts.items()],
    )
    if plots:
        sets = {
            "+ " * (index > 0) + stage: trial.run(ALL_STAGES, stages[: index + 1]).unseen()
            for index, stage in enumerate(stages)
        }
        plot_feature_sets(sets, plots / "cascade-features.png")
        plot_cost_settings(
            {name: run.unseen() for name, run in settings.items()}, plots / "cascade-costs.png"
        )


def vectors(pages: Sequence[Page]) -> None:
    """mOC-iSVM on the encoder's vectors, alone and among the other stages."""
    makers = {
        "mOC-iSVM, content features": lambda: SingleJudge("content"),
        "mOC-iSVM, the encoder's vectors": lambda: SingleJudge("encoder"),
        "mOC-iSVM, all four stages": lambda: make_judge(WITH_ENCODER, "moc-isvm"),
    }
    runs = {name: Trial(pages, make, 1).run(Policy(all_stages=True)) for name, make in makers.items()}
    rows = [(name, f"{run.unseen().share_right:.1%}", f"{run.share_right:.1%}") for name, run in runs.items()]
    table("Classifiers on the encoder's vectors", ("", "Right, the unseen half", "All pages"), rows)


def trial_of(pages: Sequence[Page], stages: Sequence[str], classifier: str, shuffles: int = 1) -> Trial:
    return Trial(pages, lambda: make_judge(stages, classifier), shuffles)


def compare(title: str, trials: Iterable[tuple[str, Trial]]) -> None:
    rows = []
    for name, trial in trials:
        runs = trial.run(ALL_STAGES), trial.run(CASCADE)
        figures = [f"{run.share_right:.1%}" for run in runs]
        rows.append((name, *figures, f"{1000 * np.mean(runs[1].seconds):.0f}", f"{trial.fit_seconds:.1f}"))
    table(title, ("", "Right, all stages", "Right, cascade", "ms a page", "s to fit"), rows)


def speed(pages: Sequence[Page]) -> None:
    inputs = Inputs.of([[page.values[stage] for stage in STAGES if stage != "encoder"] for page in pages])
    bags = [words(text) for text in inputs.texts]
    numbers, present = inputs.numbers, Vocabulary.learn(bags).weigh(bags) > 0
    labels = np.array([page.label for page in pages])
    dense = np.hstack([numbers, present.toarray()]).astype(np.float32)
    rows = np.tile(np.arange(len(pages)), 10)
    jittered = numbers[rows] + np.random.default_rng(0).normal(
        0, numbers.std(axis=0) / 10, numbers[rows].shape
    )

    ours = cpu_seconds(lambda: boost(numbers, present, labels, STUMPS))
    tenfold = cpu_seconds(lambda: boost(jittered, present[rows], labels[rows], STUMPS))
    theirs = cpu_seconds(lambda: AdaBoostClassifier(n_estimators=STUMPS, random_state=0).fit(dense, labels))
    order = np.random.default_rng(0).permutation(len(pages))[:480].tolist()
    steps = [[Example(row, pages[row].label, pages[row].values)] for row in order]
    live, replayed = (make_judge(MAILROOM.stages, MAILROOM.classifier) for _ in range(2))
    figures = [
        (f"AdaBoost.MH, {STUMPS} stumps, {dense.shape[0]} pages by {dense.shape[1]} columns", f"{ours:.2f}"),
        ("scikit-learn's AdaBoost on the same", f"{theirs:.2f} ({theirs / ours:.1f}×)"),
        ("AdaBoost.MH on ten times the pages", f"{tenfold:.2f} ({tenfold / ours:.1f}×)"),
        (
            f"The preset, {len(steps)} steps singly",
            f"{cpu_seconds(lambda: [live.learn([s]) for s in steps]):.1f}",
        ),
        ("The same steps in one call", f"{cpu_seconds(lambda: replayed.learn(steps)):.1f}"),
    ]
    table("Fitting", ("Work", "CPU seconds"), figures)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("corpus", type=Path, help="holds mailroom/ and content/, each with an index.csv")
    parser.add_argument("--cache", type=Path, required=True, help="keeps features and text between runs")
    parser.add_argument("--encoder", type=Path, required=True, help="the folder that `encoder fetch` filled")
    parser.add_argument("--plots", type=Path, help="the folder for the two figures")
    parser.add_argument("--only", nargs="+", choices=PARTS, default=PARTS)
    options = parser.parse_args()
    cv2.setNumThreads(1)
    threadpool_limits(1)

    pages = load_pages(options.corpus / "mailroom", options.cache, encoder=options.encoder)
    if "costs" in options.only:
        costs = [
            (group, f"{1000 * np.mean([page.seconds[group] for page in pages]):.1f}")
            for group in pages[0].seconds
        ]
        table("Costs", ("Group", "ms a page"), costs)
    if "targets" in options.only:
        targets(pages, WITH_ENCODER, LOSSES, options.plots)
    if "plain" in options.only:
        targets(pages, MAILROOM.stages)
    if "vectors" in options.only:
        vectors(pages)
    if "paperless" in options.only:
        table("Baseline", ("Recipe", "Right"), [("paperless-ngx's, on our text", f"{paperless(pages):.1%}")])
    if "classifiers" in options.only:
        compare(
            "Mailroom classifiers", ((name, trial_of(pages, MAILROOM.stages, name)) for name in CLASSIFIERS)
        )
    if "library" in options.only:
        books = load_pages(options.corpus / "content", options.cache, ocr=False)
        compare(
            "Library classifiers", ((name, trial_of(books, LIBRARY.stages, name)) for name in CLASSIFIERS)
        )
    if "speed" in options.only:
        speed(pages)


if __name__ == "__main__":
    main()
