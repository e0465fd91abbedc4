"""The questions of a first morning, with and without `learn paperless`.

    python -m tools.benchmarks.first_morning CORPUS/intake

The archive is a stand-in for paperless-ngx. It holds documents whose file name is an even number, and the
morning's stack is drawn from the others and has no separators. An operator who knows the truth answers the
station's questions, in the order of the paper, until none is left.
"""

import argparse
import csv
import tempfile
from collections import Counter
from contextlib import closing
from pathlib import Path
from random import Random

from PIL import Image

from scanner_agent.wire.client import Client
from scanner_drivers.files import read_page
from tests.backend.paperless import TOKEN, FakePaperless
from tests.harness import Daemon, until

Row = dict[str, str]


def write_stack(corpus: Path, morning: list[Row], path: Path) -> list[tuple[bool, str]]:
    """The morning's pages as one file of scans. Returns whether each starts a document, and its class."""
    places = [(row, index) for row in morning for index in range(int(row["pages"]))]
    images = [read_page(corpus / row["file"], index) for row, index in places]
    first, *rest = (
        Image.fromarray(one.pixels)
        .convert("L")
        .resize([round(n * 200 / (one.dpi or 300)) for n in one.pixels.shape[1::-1]])
        for one in images
    )
    first.save(path, save_all=True, append_images=rest, dpi=(200, 200), compression="tiff_lzw")
    return [(index == 0, row["label"]) for row, index in places]


def answer_all(client: Client, truth: dict[int, tuple[bool, str]]) -> Counter[str]:
    """Answer until nothing waits, and count the answers. A cut and a class are one answer each."""
    counts = Counter[str]()
    while client.wait_idle(reading=False) and (waiting := client.questions(order="paper").pages):
        page = waiting[0]
        starts, label = truth[page.id]
        kind = page.questions[0].kind
        answers: dict[str, dict[str, str]] = {
            "start": {"answer": "start" if starts else "join"},
            "class": {"answer": "class", "label": label},
            "sharpness": {"answer": "sharpness", "label": "distinct"},
        }
        if kind in answers:
            client.answer([page.id], force=True, **answers[kind])
        else:
            client.edit_pages([page.id], checked=True, waived=True)
        counts[kind if kind in ("start", "class") else "other"] += 1
        assert counts.total() < 4 * len(truth), f"{page.name} goes on asking: {page.reasons}"
    return counts


def play(server: FakePaperless, stack: Path, pages: list[tuple[bool, str]], sample: int) -> str:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "token").write_text(TOKEN)
        (folder / "inbox").mkdir()
        config = f'export.destinations.paperless = {{ url = "{server.url}", token_file = "{folder}/token" }}'
        daemon = Daemon(
            folder, f"folder:{folder}/inbox", preset="mailroom", config=config, split=None
        ).start()
        try:
            client = daemon.client
            if sample:
                daemon.wait(client.learn_archive("paperless", sample))
                client.wait_idle(reading=False)
            client.open_batch("morning")
            (folder / "inbox" / stack.name).write_bytes(stack.read_bytes())
            until(lambda: len(daemon.pages(batch="morning")) == len(pages), 3600)
            truth = dict(zip((page.id for page in daemon.pages(batch="morning")), pages, strict=True))
            counts = answer_all(client, truth)
            found = {one.id: one.label for one in client.all_documents("morning")}
        finally:
            daemon.kill()
    cuts = sum(starts != (page in found) for page, (starts, _) in truth.items())
    classes = sum(label != truth[page][1] for page, label in found.items())
    return f"| {sample} | {counts['class']} | {counts['start']} | {counts['other']} | {classes} | {cuts} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("--morning", type=int, default=20, help="documents in the stack")
    parser.add_argument("--samples", type=int, nargs="+", default=[0, 60], help="documents to learn from")
    options = parser.parse_args()
    with (options.corpus / "index.csv").open() as file:
        rows = list(csv.DictReader(file))
    Random(0).shuffle(rows)
    archive, others = ([row for row in rows if int(Path(row["file"]).stem, 16) % 2 == odd] for odd in (0, 1))
    with closing(FakePaperless(page_size=100)) as server, tempfile.TemporaryDirectory() as folder:
        for row in archive:
            server.add(
                (options.corpus / row["file"]).read_bytes(), document_type=server.type_id(row["label"])
            )
        stack = Path(folder, "morning.tif")
        pages = write_stack(options.corpus, others[: options.morning], stack)
        print(f"{options.morning} documents of {len(pages)} pages; the archive has {len(archive)}.\n")
        print("| Learnt from | Classes asked | Cuts asked | Other questions | Wrong classes | Wrong cuts |")
        print("|---|---|---|---|---|---|")
        for sample in options.samples:
            print(play(server, stack, pages, sample), flush=True)


if __name__ == "__main__":
    main()
