"""A model that follows the log, without a daemon."""

import numpy as np
import pytest

from scanner_agent.domain.page import Page
from scanner_agent.editing.changes import changing
from scanner_agent.features.page import version
from scanner_agent.learning import training_log, validations
from scanner_agent.learning.trainer import Trainer
from scanner_agent.store.extracts import REDUCED_PAGE
from scanner_agent.wire.requests import Label
from tests.models.clouds import clouds, same_arrays

NAMES = ("print", "map", "music")


def teach(store, vectors, labels):
    with store.transaction():
        for vector, label in zip(vectors, labels, strict=True):
            with changing(store) as change:
                page = change.add(Page()).id
            store.extracts.keep(page, "content", vector.astype(np.float32).tobytes(), version("content"))
            store.extracts.keep(page, REDUCED_PAGE, b"none")
            validations.validate(store, "tester", [Label(page, NAMES[label])])
    return page


def started(store):
    trainer = Trainer(store)
    store.db.listeners.append(trainer.on_event)
    trainer.work()
    return trainer


@pytest.fixture
def learnt(monkeypatch):
    """The pages that are read in order to be learnt."""
    pages, examples = [], training_log.examples

    def noting(store, step, group):
        pages.extend(lesson.page for lesson in step if lesson.page > 0)
        return examples(store, step, group)

    monkeypatch.setattr(training_log, "examples", noting)
    return pages


def test_only_what_changed_is_learnt_again(store, learnt):
    latest = teach(store, *clouds(60))
    started(store)
    learnt.clear()
    trainer = started(store)
    assert learnt == [latest]
    validations.withdraw_pages(store, "tester", [latest], ["content"], last=True)
    trainer.work()
    new = teach(store, *clouds(1, seed=1))
    trainer.work()
    assert learnt == [latest, new]


def test_any_run_of_corrections_gives_the_model_of_a_fresh_start(store):
    random, latest = np.random.default_rng(0), teach(store, *clouds(30))
    trainer = started(store)
    for _ in range(25):
        page = int(latest - random.choice([0, 0, 1, 3, 25]))
        if random.random() < 0.5:
            validations.withdraw_pages(store, "tester", [page], ["content"], last=True)
        else:
            validations.validate(store, "tester", [Label(page, random.choice(NAMES).item())])
        trainer.work()
    (store.folder / "models" / "content.npz").unlink()
    assert same_arrays(*(one.models["content"].judge.to_arrays() for one in (trainer, started(store))))


def test_dropped_examples_are_told_of_once(store):
    teach(store, *clouds(90))
    trainer = started(store)
    assert store.notices.where() == []
    teach(store, clouds(30, [1, 0, 2], seed=1)[0], np.arange(30) % 3)
    trainer.work()
    started(store)
    told = [one.message for one in store.notices.where()]
    assert len(told) == 2
    assert all(f"of the 40 examples of {name}" in " ".join(told) for name in ("print", "map"))
