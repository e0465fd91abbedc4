"""The two figures of Louradour and Kermorvant, drawn from our runs."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from scanner_models.metrics import binomial_interval
from tools.benchmarks.cascade_runs import Run


def _curves(axes: Axes, runs: Mapping[str, Run]) -> None:
    for name, run in runs.items():
        recall, precision = run.curve()
        start = len(recall) // 50  # before that, one page moves the line from end to end
        axes.plot(100 * recall[start:], 100 * precision[start:], label=f"{name} (area {run.area:.3f})")
    axes.set(xlabel="Recall (%)", ylabel="Precision (%)", xlim=(0, 90))
    axes.grid(alpha=0.3)
    axes.legend(loc="lower left", fontsize=9)


def plot_feature_sets(runs: Mapping[str, Run], path: Path) -> None:
    figure = Figure(figsize=(7, 4.5), layout="constrained")
    axes = figure.subplots()
    _curves(axes, runs)
    axes.set(title="Recall and precision as feature groups are added", ylim=(20, 101))
    figure.savefig(path, dpi=110)


def plot_cost_settings(runs: Mapping[str, Run], path: Path) -> None:
    figure = Figure(figsize=(12, 4), layout="constrained")
    times, errors, curves = figure.subplots(1, 3, width_ratios=(1, 1, 1.3))
    colours = [f"C{index}" for index in range(len(runs))]
    names = [name.replace(" ", "\n") for name in runs]
    times.bar(names, [1000 * np.mean(run.seconds) for run in runs.values()], color=colours)
    times.set(title="CPU time to a verdict", xlabel="max_loss", ylabel="ms a page")

    wrong = np.array([1 - run.share_right for run in runs.values()])
    pages = len(set(next(iter(runs.values())).rows))  # further shuffles bring no further pages
    bounds = np.array([binomial_interval(round(share * pages), pages) for share in wrong])
    errors.bar(names, 100 * wrong, yerr=100 * abs(bounds.T - wrong), color=colours, capsize=4)
    errors.set(title="Error, with its 95% interval", xlabel="max_loss", ylabel="%")

    _curves(curves, runs)
    curves.set(title="Recall and precision")
    figure.savefig(path, dpi=100)
