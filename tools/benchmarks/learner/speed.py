"""Time and size, each beside a baseline from the same run."""

import io
import time
from collections.abc import Callable

import numpy as np
from PIL import Image
from sklearn.svm import SVC

from scanner_agent.features.digest import make_digest
from scanner_agent.features.page import PageFeatures
from scanner_drivers.images import PageImage
from scanner_models import MOCISVM
from scanner_models.judge import Example, Policy
from scanner_models.single import SingleJudge
from tools.benchmarks.learner.contenders import teach
from tools.benchmarks.learner.corpus import Corpus
from tools.benchmarks.learner.report import grade, table

_A4 = 2480, 3508


def growth(corpus: Corpus) -> str:
    (vectors, labels), (tests, truth) = corpus.digits("tra"), corpus.digits("tes")
    random = np.random.default_rng(0)
    order = np.concatenate([random.permutation(len(labels)) for _ in range(8)])[:30_000]
    stream, labels = vectors[order], labels[order]
    stream[3000:] = (stream[3000:] + random.normal(size=stream[3000:].shape)).clip(0, 16)

    learner, rows = MOCISVM(), []
    for end in (3000, 30_000):
        teach(
            learner, stream[learner.examples_seen_ : end - 1000], labels[learner.examples_seen_ : end - 1000]
        )
        step = _milliseconds(teach, learner, stream[end - 1000 : end], labels[end - 1000 : end]) / 1000
        refit = np.median([_milliseconds(SVC().fit, stream[:3000], labels[:3000]) for _ in range(5)])
        size = sum(array.nbytes for array in learner.to_arrays().values())
        right = grade(truth, learner.predict(tests))[1]
        rows.append(
            [
                f"{end:,}",
                f"{step:.2f}",
                f"{refit / step:.0f}×",
                learner.n_support_.sum(),
                f"{size / 1e6:.2f}",
                f"{right:.1f}",
            ]
        )
    return table(["Digits", "ms a step", "Faster than the refit", "Support vectors", "MB", "Right (%)"], rows)


def verdict(corpus: Corpus) -> str:
    pages = corpus.content
    labels = np.unique(pages.labels, return_inverse=True)[1].tolist()
    random = np.random.default_rng(0)
    order = random.integers(len(labels), size=3000)
    jitter = 0.2 * pages.vectors.std(axis=0) * random.normal(size=pages.vectors[order].shape)
    steps = [
        [Example(i, labels[i], {"content": pages.vectors[i] + noise})]
        for i, noise in zip(order, jitter, strict=True)
    ]
    judge = SingleJudge("content")
    replay = _milliseconds(judge.learn, steps)

    times = [
        _page_times(corpus.folder / "content" / row["file"], judge) for row in corpus.files("content")[::8]
    ]
    decoding, features, judging = np.mean(times, axis=0)
    parts = {
        "Pillow decodes the JPEG": decoding,
        "Content features from the digest": features,
        "Verdict": judging,
        "Features and verdict": features + judging,
        "A judge's learning step, mean of the 3,000": replay / len(steps),
    }
    rows = ([name, f"{took:.1f}", f"{took / decoding:.2f}×"] for name, took in parts.items())
    return table(["Work", "ms", "Against decoding"], rows)


def _page_times(path, judge: SingleJudge) -> list[float]:
    jpeg = io.BytesIO()
    with Image.open(path) as page:
        page.convert("RGB").resize(_A4, Image.Resampling.BICUBIC).save(jpeg, "JPEG", quality=90)
    image = PageImage(np.asarray(Image.open(jpeg)), 300)
    digest = make_digest(image)
    features = PageFeatures(lambda: image, read_digest=lambda: digest)
    return [
        _milliseconds(Image.open(jpeg).load),
        _milliseconds(features.__getitem__, "content"),
        _milliseconds(judge.judge, features, Policy()),
    ]


def _milliseconds(work: Callable, *arguments: object) -> float:
    start = time.process_time()
    work(*arguments)
    return 1000 * (time.process_time() - start)
