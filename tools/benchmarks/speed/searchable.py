"""From the feeder to searchable PDFs, with splitting and sorting, beside Tesseract alone and OCRmyPDF."""

import os
import resource
import subprocess
from collections.abc import Iterator
from pathlib import Path

import img2pdf
import psutil

from tests.backend.scripted import ScriptedScanner
from tests.export.checkers import FOLDER
from tests.harness import COMMAND, Daemon
from tools.benchmarks.speed import mail
from tools.benchmarks.speed.common import Options, Row
from tools.benchmarks.speed.shift import serve

_MOST_PAGES = 24


def _cpu_of(*command: str | Path) -> float:
    """The CPU seconds of a command and its children."""
    before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    env = os.environ | {"PATH": f"{FOLDER}/conda/bin:{os.environ['PATH']}"}
    subprocess.run(command, env=env, capture_output=True, check=True)
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before


def _cpu_so_far(daemon: Daemon) -> float:
    process = psutil.Process(daemon.process.pid)
    return sum(sum(one.cpu_times()[:4]) for one in (process, *process.children(recursive=True)))


def measure(folder: Path, options: Options) -> Iterator[Row]:
    options = options._replace(pages=min(options.pages, _MOST_PAGES), encoder=None)
    mail.prepare(folder, options)
    device = ScriptedScanner(folder / "device")
    device.load(sorted((folder / "paper").iterdir()))
    daemon = serve(folder, device, {})
    try:
        daemon.client.open_batch("post", split="auto")
        daemon.client.wait_idle()
        start = _cpu_so_far(daemon)
        masters = [page.captures[0].path for page in daemon.scan("feeder")]
        daemon.client.wait_idle()
        (folder / "out").mkdir()
        ours = _cpu_of(
            *COMMAND, "export", folder / "out", "--state", daemon.state, "--text", "--include-waiting"
        )
        ours += _cpu_so_far(daemon) - start
    finally:
        daemon.kill()
    what = f"CPU from the feeder to searchable PDFs of {len(masters)} pages"
    (folder / "masters.txt").write_text("\n".join(masters))
    yield Row(f"{what}, against `tesseract`", ours, _cpu_of("tesseract", folder / "masters.txt", "-"), "s")
    (folder / "in.pdf").write_bytes(img2pdf.convert(masters))
    ocrmypdf = (
        FOLDER / "python/bin/ocrmypdf",
        "--deskew",
        "--rotate-pages",
        folder / "in.pdf",
        folder / "out.pdf",
    )
    yield Row(f"{what}, against OCRmyPDF", ours, _cpu_of(*ocrmypdf), "s")
