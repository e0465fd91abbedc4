import multiprocessing
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import psutil
import pytest
from PIL import Image, ImageDraw, ImageFont

from scanner_agent.features.page import PageFeatures
from scanner_agent.imaging.geometry import Rectangle
from scanner_agent.imaging.ocr import engine
from scanner_agent.imaging.ocr.engine import OcrOptions
from scanner_agent.imaging.ocr.page import working_scale
from scanner_drivers.files import PageImage
from scanner_models.judge import Unavailable

needs_ocr = pytest.mark.skipif(engine.problem(OcrOptions()) is not None, reason="no Tesseract")


def read(words="Dear Sir", **options):
    image = Image.new("RGB", (900, 300), "white")
    ImageDraw.Draw(image).text((40, 40), words, "black", ImageFont.load_default(48), spacing=40)
    return PageFeatures(lambda: PageImage(np.asarray(image), 300), ocr=OcrOptions(**options))["text"]


def readers(pid=None):
    children = [child for child in psutil.Process(pid).children() if child.status() != psutil.STATUS_ZOMBIE]
    return {child for child in children if any("ocr_child" in part for part in child.cmdline())}


@pytest.fixture
def reader():
    """The one child process that will read the next page."""
    engine._readers.close()
    read()
    [child] = readers()
    return child


@needs_ocr
def test_lines_stay_lines_and_the_child_is_used_again(reader):
    assert read("Dear Sir\nPlease find the invoice") == "Dear Sir\nPlease find the invoice"
    assert read("") == ""
    assert readers() == {reader}


@needs_ocr
def test_a_hung_child_is_killed_at_the_time_limit(reader):
    reader.suspend()
    with pytest.raises(Unavailable, match=r"limit of 0\.2 s"):
        read(seconds=0.2)
    assert not reader.is_running()
    assert read() == "Dear Sir"


@needs_ocr
def test_a_crash_costs_one_page(reader):
    reader.suspend()
    threading.Timer(0.3, reader.kill).start()
    with pytest.raises(Unavailable, match="crashed"):
        read()
    assert read() == "Dear Sir"


@needs_ocr
def test_a_child_that_died_while_idle_costs_none(reader):
    reader.kill()
    while reader.status() != psutil.STATUS_ZOMBIE or reader.num_threads() > 1:
        time.sleep(0.01)
    assert read() == "Dear Sir"


@needs_ocr
def test_threads_get_their_own_pages():
    words = ["Invoice", "Memorandum", "Letter", "Receipt"] * 2
    with ThreadPoolExecutor(2) as pool:
        assert list(pool.map(read, words)) == words


@needs_ocr
def test_a_forked_daemonic_worker_has_its_own_child(reader):
    context = multiprocessing.get_context("fork")
    worker = context.Process(target=lambda: sys.exit(read() != "Dear Sir" or not readers()), daemon=True)
    worker.start()
    worker.join(30)
    assert worker.exitcode == 0
    assert read() == "Dear Sir"
    assert readers() == {reader}


@needs_ocr
def test_a_busy_child_dies_with_its_parent():
    script = """if True:
        import numpy as np
        from scanner_agent.imaging.ocr.engine import Layout, OcrOptions, recognise
        recognise(np.zeros((9, 9), np.uint8), 200, OcrOptions(), Layout.SCATTERED)
        print(flush=True)
        specks = np.kron(np.random.default_rng(0).random((1000, 1000)) < 0.85, np.ones((3, 3)))
        recognise(specks.astype(np.uint8) * 255, 150, OcrOptions(seconds=600), Layout.SCATTERED)
    """
    with subprocess.Popen([sys.executable, "-c", script], stdout=subprocess.PIPE) as parent:
        parent.stdout.readline()
        [child] = readers(parent.pid)
        busy = child.cpu_times().user + 0.2
        while child.cpu_times().user < busy:
            time.sleep(0.02)
        parent.kill()
    deadline = time.monotonic() + 5
    try:
        while child.status() != psutil.STATUS_ZOMBIE:
            assert time.monotonic() < deadline
            time.sleep(0.02)
    except psutil.NoSuchProcess:
        pass


@needs_ocr
def test_damaged_language_data_is_named(tmp_path, monkeypatch):
    (tmp_path / "eng.traineddata").write_bytes(b"cut short")
    monkeypatch.setenv("TESSDATA_PREFIX", str(tmp_path))
    with pytest.raises(Unavailable, match="reinstall its data for eng"):
        read()


def test_a_missing_language_says_what_to_install(tmp_path, monkeypatch):
    pytest.importorskip("tesserocr")
    (tmp_path / "eng.traineddata").touch()
    monkeypatch.setenv("TESSDATA_PREFIX", str(tmp_path))
    assert engine.problem(OcrOptions()) is None
    with pytest.raises(Unavailable, match="apt install tesseract-ocr-chi-sim`"):
        read(languages=("eng", "chi_sim"))


def test_a_missing_tesserocr_says_what_to_install(monkeypatch):
    monkeypatch.setitem(sys.modules, "tesserocr", None)
    with pytest.raises(Unavailable, match=r"pip install .*\[ocr\]"):
        read()


@pytest.mark.parametrize(
    ("shape", "dpi"), [((30_000, 40), 1200), ((1, 1), None), ((9000, 10), 300), ((5, 5000), 72)]
)
def test_what_tesseract_gets_is_bounded(shape, dpi):
    scale, _ = working_scale(Rectangle(0, 0, *shape), dpi)
    assert scale * max(shape) < 2**15
