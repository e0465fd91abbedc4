"""The demo's mailroom: stacks of drawn mail are cut into documents, sorted, and delivered as PDFs."""

import sys
from pathlib import Path
from random import Random
from typing import NamedTuple

from PIL import Image

from scanner_agent import Client
from scanner_agent.wire import requests, views
from scanner_drivers.separator import separator_sheet
from scanner_drivers.simulator.drawing import MAIL_KINDS, draw_document


class Sheet(NamedTuple):
    """What the played operator knows by looking at it."""

    kind: str
    starts: bool
    is_separator: bool


def config(post: Path) -> str:
    return f'[export.destinations.post]\npath = "{post}"\nformat = "pdf"\n'


def load_feeder(feeder: Path, sheets: dict[str, Sheet], pages: int, *, separators: bool) -> int:
    """Draw mail of about so many pages into the simulator's folder, and count its documents."""
    rng, end, documents = Random(len(sheets)), len(sheets) + pages, 0
    separator = [separator_sheet()] if separators else []
    while len(sheets) < end:
        kind = MAIL_KINDS[documents % len(MAIL_KINDS)]
        drawn = draw_document(kind, rng.randrange(10**6), rng.choice([1, 2, 2, 3]))
        for pixels in (*separator, *drawn):
            path = feeder / f"{len(sheets):04}.jpg"
            Image.fromarray(pixels).save(path, quality=90)
            sheets[path.name] = Sheet(kind, pixels is drawn[0], any(pixels is one for one in separator))
        documents += 1
    return documents


def _waiting(client: Client, batch: str) -> list[views.Page]:
    """Places come first, since a class is given to a whole document."""
    client.wait_idle()
    pages = client.all_pages(requests.Pages(batch=batch, states=["review", "audit"]))
    return sorted(pages, key=lambda page: "boundary" not in page.reasons)


def play_stack(client: Client, batch: str, sheets: dict[str, Sheet]) -> None:
    client.open_batch(batch)
    if (job := client.wait(client.scan("feeder").job)).state == "failed":
        sys.exit(job.message)
    asked = set()
    while waiting := _waiting(client, batch):
        page = waiting[0]
        truth = sheets[Path(page.file).name]
        if "boundary" in page.reasons:
            client.edit_pages([page.id], cut=truth.starts)
            asked.add((page.id, "place"))
        else:
            client.validate(page.id, truth.kind)
            client.edit_pages([page.id], checked=True, waived=True)
            asked.add((page.id, "class"))
    client.finish_batch(batch)

    print(f"{'DOCUMENT':>8}  {'CLASS':<8} {'PAGES':<12} THE OPERATOR WAS ASKED FOR")
    pages = {page.id: sheets[Path(page.file).name] for page in client.all_pages(requests.Pages(batch=batch))}
    exact = 0
    for one in client.all_documents(batch):
        what = " and ".join(sorted({f"its {what}" for page, what in asked if page in one.pages}))
        print(f"{one.id:>8}  {one.label:<8} {' '.join(map(str, one.pages)):<12} {what or 'nothing'}")
        following = pages.get(one.pages[-1] + 1)
        is_whole = following is None or following.starts or following.is_separator
        exact += is_whole and [page for page in one.pages if pages[page].starts] == one.pages[:1]
    places = sum(what == "place" for _, what in asked)
    print(
        f"{'':>10}{exact} documents are cut exactly. The operator was asked about {places} places.\n",
        flush=True,
    )


def play(client: Client, feeder: Path, pages: int) -> None:
    sheets: dict[str, Sheet] = {}
    count = load_feeder(feeder, sheets, pages, separators=True)
    print(f"\nMonday: {count} documents, with separator sheets. The station learns from them.", flush=True)
    play_stack(client, "Monday", sheets)
    count = load_feeder(feeder, sheets, pages // 2, separators=False)
    print(f"Tuesday: {count} documents, with none. The station finds where each starts.", flush=True)
    play_stack(client, "Tuesday", sheets)
    load_feeder(feeder, sheets, 10, separators=False)  # for whoever opens the console
    client.open_batch("Wednesday")
