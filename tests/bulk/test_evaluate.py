import shutil
import unicodedata
from collections import Counter

import numpy as np
import pytest
from PIL import ImageFilter

from scanner_agent.bulk import evaluate
from scanner_agent.bulk.labelled_pages import Labelled, Measured
from scanner_agent.domain.errors import AgentError
from scanner_agent.domain.presets import PRESETS
from scanner_agent.domain.records import Setup
from scanner_agent.learning import models
from scanner_agent.station import set_up
from scanner_agent.store.store import Store
from tests.bulk.pages import drawn, save


def made_up(labels, spread):
    """A page for each label, whose vector tells its class the less the larger the spread."""
    random = np.random.default_rng(0)
    vectors = [random.normal(np.eye(4)["abcd".index(label.lower())], spread) for label in labels]
    return [
        Labelled(file, label, Measured(str(file), {"content": vector.astype(np.float32)}))
        for file, (label, vector) in enumerate(zip(labels, vectors, strict=True))
    ]


def score(pages, jobs=1, every=1):
    trial = evaluate.plan(pages, "content", folds=3, every=every, seed=0)
    [result] = evaluate.evaluate(trial, Setup.of("library"), ["default"], jobs, lambda done: None)
    return result


def test_the_figures_agree_with_each_other_and_on_any_number_of_cores():
    pages = made_up(sorted("abc" * 20), spread=0.1)
    result = score(pages, every=4)
    assert result == score(pages, jobs=2, every=4)
    assert [point.examples for point in result.curve] == [8, 12, 20, 40]
    assert np.sum(result.confusion, axis=1).tolist() == [20, 20, 20]
    assert result.right == result.curve[-1].right == round(np.trace(result.confusion) / 60, 4) > 0.9
    assert result.curve[1].right > 0.7, "a source sorted by class is shuffled"
    assert result.curve[0].accepted == 0 < result.accepted
    assert result.error_interval[0] <= result.error < result.error_interval[1]


def test_mistakes_cost_what_they_would_at_a_station(tmp_path):
    store = Store(tmp_path)
    set_up(store, "library")
    classes = store.classes.where(task="content")
    station = models.policy(store.setup, classes=classes)
    store.close()
    pages = [Labelled(file, classes[file % 4].name.upper(), Measured(str(file), {})) for file in range(8)]
    trial = evaluate.plan(pages, "content", 2, 1, 0, protocols=PRESETS["library"].classes)
    number = {one.id: trial.classes.index(one.name.upper()) + 1 for one in classes}
    costs = {(number[given], number[right]): cost for (given, right), cost in station.costs.items()}
    assert trial.policy(Setup.of("library")).costs == costs and len(set(costs.values())) > 1


def test_copies_do_not_make_noise_look_learnable():
    pages = made_up("ab" * 15, spread=1000)
    copies = [Labelled(100 + page.file, page.label, page.page) for page in pages]
    result = score(pages + copies)
    assert result.pages == 30 and result.right < 0.75


def test_folds_are_stratified_and_keep_a_file_together():
    pages = made_up("aAaaaabbbc", spread=0)
    more = [Labelled(page.file, page.label, Measured(f"{page.file}b", {})) for page in pages]
    trial = evaluate.plan(pages + more, "content", folds=3, every=1, seed=0, keep_order=True)
    assert trial.classes == ["a", "b", "c"] and trial.folds[:10] == trial.folds[10:]
    assert Counter(trial.folds[:6]) == {0: 2, 1: 2, 2: 2} and set(trial.folds[6:9]) == {0, 1, 2}
    assert trial.warnings == ["Class c has one file, which cannot be right when it is held out."]


@pytest.mark.parametrize(
    ("labels", "why"),
    [("", "two different"), ("a", "two different"), ("aAa", "one class"), ("abc", "one file")],
)
def test_too_little_is_refused_with_the_reason(labels, why):
    with pytest.raises(AgentError, match=why):
        evaluate.plan(made_up(labels, spread=1), "content", folds=5, every=1, seed=0)


def test_the_smallest_source_that_can_be_scored():
    assert np.sum(score(made_up("aab", spread=0.01)).confusion) == 3


def test_a_csv_is_scored_for_both_learners(command, source, tmp_path):
    shutil.copytree(source, tmp_path, dirs_exist_ok=True)
    save(tmp_path / "copy.png", drawn("map", 0))
    spellings = ["Carte générale", "carte_GÉNÉRALE", unicodedata.normalize("NFD", "carte  générale")]
    rows = [f"map\\{seed}.tif;{name}" for seed, name in enumerate(spellings)]
    rows += [f"music/{seed}.tif;music" for seed in range(3)]
    rows += ["copy.png;Carte générale", "absent.tif;music"]
    (tmp_path / "labels.csv").write_text("\n".join(["File;Label", *rows]), "utf-8-sig")

    failure, default, paper = command("evaluate", tmp_path / "labels.csv", status=1)
    assert failure["file"].endswith("absent.tif") and "copies of others: 1" in command.err
    assert (default["learner"], paper["learner"]) == ("default", "paper")
    for result in (default, paper):
        assert (result["pages"], result["classes"]) == (6, ["Carte générale", "music"])
        assert [sum(row) for row in result["confusion"]] == [3, 3]
    assert not (tmp_path / "cache").exists()


def test_it_takes_the_settings_of_a_station_and_the_pages_that_learn_takes(command, tmp_path, monkeypatch):
    monkeypatch.setenv("TESSDATA_PREFIX", str(tmp_path))
    source, state = tmp_path / "source", tmp_path / "state"
    save(source / "a" / "three.tif", drawn("blank", 0), drawn("map", 0), drawn("map", 1))
    save(source / "a" / "one.tif", drawn("map", 2))
    save(source / "b" / "blanks.tif", drawn("blank", 1), drawn("blank", 0))
    [learnt] = command("learn", source, "--preset", "mailroom", "--state", state)
    [result] = command("evaluate", source, "--learner", "default", "--state", state)
    assert (result["preset"], result["pages"], learnt["examples"]) == ("mailroom", 3, 3)


def test_quality_starts_from_the_starter_model_and_is_told_in_words(command, tmp_path):
    for seed in range(2):
        save(
            tmp_path / "Very blurred" / f"{seed}.png",
            drawn("music", seed).filter(ImageFilter.GaussianBlur(2)),
        )
    save(tmp_path / "distinct" / "coarse.png", drawn("print", 0), dpi=(100, 100))
    text = command.text(
        "evaluate", tmp_path, "--task", "quality", "--learner", "default", "--folds", 2, status=1
    )
    assert "coarse.png: Blur is not judged" in command.err
    assert "on 2 pages in 2 folds" in text and "\n0  " in text and "3 very-blurred" in text
