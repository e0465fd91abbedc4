"""Analysis of stored pages, driven by hand with no threads."""

import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from PIL import Image

from scanner_agent import AgentError, Client
from scanner_agent.analysis import analyser as analysis
from scanner_agent.analysis.analyser import Analyser
from scanner_agent.bulk.file_classifier import FileClassifier, pack
from scanner_agent.daemon import handlers
from scanner_agent.daemon.service import private
from scanner_agent.domain.page import Capture, Page
from scanner_agent.editing import batches, edits
from scanner_agent.learning import validations
from scanner_agent.learning.trainer import Trainer
from scanner_agent.reports.serializers import Presenter
from scanner_agent.scanning import intake
from scanner_agent.store import evidence
from scanner_agent.store.captures import CaptureTarget
from scanner_agent.wire import requests
from scanner_drivers.files import read_page
from tests import paper


@pytest.fixture
def trainer(store):
    trainer = Trainer(store)
    store.db.listeners.append(trainer.on_event)
    trainer.work()
    return trainer


def add(store, pixels):
    height, width = pixels.shape[:2]
    capture = Capture(device="d", source="folder", dpi=300, mode="color", width=width, height=height)
    place = CaptureTarget(page=Page(batch=batches.select(store, "b").id))

    def write(file):
        Image.fromarray(pixels).save(file, "TIFF", dpi=(300, 300))

    return intake.receive(store, write, ".tif", [capture], place)[0]


def shown(store, capture):
    return Presenter(store).page(store.pages.get(capture.page))


def test_an_edit_made_before_the_analysis_stands(store, trainer):
    captures = [add(store, paper.page("print", seed)) for seed in range(2)]
    edits.edit(store, "Ada", requests.EditPages([captures[0].page], blank=True))
    edits.edit(store, "Ada", requests.EditPages([captures[1].page], separator=True))
    Analyser(trainer.models).work()
    assert [shown(store, one).state for one in captures] == ["blank", "separator"]


def test_a_page_that_the_operator_turns_gets_the_verdict_of_its_upright_twin(store, trainer):
    for kind, seed in paper.mixed(4):
        validations.validate(store, "Ada", [requests.Label(add(store, paper.page(kind, seed)).page, kind)])
    trainer.work()
    upright, turned = add(store, paper.page("map", 9)), add(store, np.rot90(paper.page("map", 9)))
    edits.edit(store, "Ada", requests.EditPages([upright.page, turned.page], rotation=0))
    Analyser(trainer.models).work()
    assert shown(store, turned).content != shown(store, upright).content
    edits.edit(store, "Ada", requests.EditPages([turned.page], rotation=90))
    Analyser(trainer.models).work()
    assert shown(store, turned).content == shown(store, upright).content
    assert shown(store, turned).quality == shown(store, upright).quality


def test_a_page_is_read_once_if_looked_at_ahead_and_afresh_if_turned_since(store, trainer, monkeypatch):
    store.batches.update(batches.select(store, "b").id, split="auto")
    captures = [add(store, paper.page("print", seed)) for seed in range(4)]
    readers = {capture.id: [] for capture in captures}

    def read(store, capture, read=evidence.read_capture):
        readers[capture.id].append(threading.current_thread() is threading.main_thread())
        if readers[capture.id] == [False] and capture.id == captures[3].id:
            edits.edit(store, "Ada", requests.EditPages([capture.page], rotation=90))
        return read(store, capture)

    monkeypatch.setattr(evidence, "read_capture", read)
    monkeypatch.setattr(analysis.duplicates, "twin_of", lambda *_: None)
    Analyser(trainer.models).work()
    assert list(readers.values())[2:] == [[False], [False, True]]
    assert [shown(store, capture).rotation for capture in captures] == [0, 0, 0, 90]
    assert shown(store, captures[3]).state == "review"


def test_a_passing_error_is_tried_again(store, trainer, tmp_path):
    capture, analyser = add(store, paper.page("music")), Analyser(trainer.models)
    (store.folder / capture.path).rename(tmp_path / "away")
    analyser.work()
    assert shown(store, capture).reasons == ["unreadable"]
    (tmp_path / "away").rename(store.folder / capture.path)
    analyser.retry_soon()
    analyser.work()
    assert (shown(store, capture).reasons, shown(store, capture).flags) == (["untrained"], [])
    validations.validate(store, "Ada", [requests.Label(capture.page, "music")])
    assert shown(store, capture).refeed


def test_only_deaths_in_the_middle_of_a_page_count_against_it(store, trainer, monkeypatch):
    fatal, sound = add(store, paper.page("print")), add(store, paper.page("map"))
    for _ in range(10):
        Analyser(trainer.models).stop()
    assert shown(store, fatal).state == "captured"

    class Death(BaseException):
        pass

    def die_over_the_first(page, known, analyse=analysis.analyse):
        if np.array_equal(page.image.pixels, paper.page("print")):
            raise Death
        return analyse(page, known)

    monkeypatch.setattr(analysis, "analyse", die_over_the_first)
    for _ in range(8):
        with pytest.raises(Death):
            Analyser(trainer.models).work()
    Analyser(trainer.models).work()
    assert [shown(store, one).reasons for one in (fatal, sound)] == [["unreadable"], ["untrained"]]


@pytest.mark.parametrize("kind", ["separator", "blank", "print"])
def test_classify_says_of_a_file_what_the_daemon_says_of_its_page(store, trainer, kind):
    capture = add(store, paper.page(kind))
    Analyser(trainer.models).work()
    page, row = (
        shown(store, capture),
        FileClassifier(pack(trainer.models)).judge(read_page(store.folder / capture.path, 0)),
    )
    fields = ("state", "reasons", "blank", "rotation", "flags", "width", "protocol")
    assert [row[field] for field in fields] == [getattr(page, field) for field in fields]
    assert page.state == {"print": "review"}.get(kind, kind)


def test_requests_that_wait_for_the_models_hold_up_no_picture(tmp_path, monkeypatch):
    asked, rebuilt = threading.Semaphore(0), threading.Event()

    def pack(models):
        return asked.release() or bytes(rebuilt.wait())

    monkeypatch.setitem(handlers.HANDLERS, requests.Models, pack)

    def ask_for_models():
        with Client(sockets) as client:
            client.models()

    with private(tmp_path) as sockets, ThreadPoolExecutor() as pool, Client(sockets) as client:
        try:
            waiting = [pool.submit(ask_for_models) for _ in range(4)]
            assert asked.acquire(timeout=60) and asked.acquire(timeout=60)
            with pytest.raises(AgentError, match="There is no page 1"):
                client.thumbnail(1)
            assert not any(one.done() for one in waiting)
        finally:
            rebuilt.set()
