"""Commands that list and edit pages."""

import time
from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from scanner_agent.cli import options, output, ranges
from scanner_agent.cli.options import BatchName, Force, Json, State
from scanner_agent.domain.errors import AgentError
from scanner_agent.wire import requests

app = typer.Typer()
page = typer.Typer(
    no_args_is_help=True, help="Edit pages. No edit changes a capture, and each can be undone."
)
app.add_typer(page, name="page")

Undo = Annotated[bool, typer.Option("--undo", help="Do the opposite.")]

_SWITCHES = {
    "discard": ("discarded", "Leave pages out of their documents. Their captures stay."),
    "cut": ("cut", "Start a document at each of these pages; undone, join it to the one before."),
    "blank": ("blank", "Flag pages as blank."),
    "separator": ("separator", "Flag pages as separator sheets."),
    "keep": ("checked", "Keep flagged pages (duplicate, unmatched and the like) as they are."),
}


@app.command()
def pages(
    batch: BatchName = None,
    review: Annotated[bool, typer.Option("--review", help="Only those that wait for the operator.")] = False,
    sheet: Annotated[int | None, typer.Option(help="Only the sides of this sheet.")] = None,
    state: State = None,
    as_json: Json = False,
) -> None:
    """List pages with their verdicts, in the order of their batches."""
    with options.connect(state) as client:
        listing = requests.Pages(batch, waiting=review)
        output.show_pages((one for one in client.all_pages(listing) if sheet in (None, one.sheet)), as_json)


@app.command()
def questions(
    batch: BatchName = None,
    limit: Annotated[int, typer.Option(min=1, max=500, help="List so many at most.")] = 100,
    order: Annotated[Literal["useful", "paper"], typer.Option(help="Or as the paper lies.")] = "useful",
    state: State = None,
    as_json: Json = False,
) -> None:
    """List the pages that wait for the operator, the most useful first."""
    with options.station(state) as client:
        output.show_pages(client.questions(batch, limit, order).pages, as_json)


@app.command("undo")
def undo_latest(
    batch: BatchName = None, operator: options.Operator = None, state: State = None, as_json: Json = False
) -> None:
    """Take back your latest answer, edit or change to the classes. Again, the one before it."""
    with options.station(state, operator) as client:
        undone = client.undo(batch)
        output.follow(client, undone, "Settling the pages")
    act = undone.act + (f", in batch {undone.batch}" if undone.batch else "")
    if undone.obstacle:
        raise AgentError("conflict", f"Not undone: {act}. {undone.obstacle} The next undo goes on past it.")
    output.show(undone, as_json, f"Undone: {act}.")


def _edit(state: Path | None, operator: str | None, as_json: bool, pages: list[str], **change: Any) -> None:
    with options.station(state, operator) as client:
        output.show_pages(client.edit_pages(ranges.page_ids(client, pages), **change).pages, as_json)


def _add_switch(name: str, field: str, about: str) -> None:
    @page.command(name, help=about)
    def switch(
        pages: ranges.Pages,
        undo: Undo = False,
        force: Force = False,
        operator: options.Operator = None,
        state: State = None,
        as_json: Json = False,
    ) -> None:
        _edit(state, operator, as_json, pages, force=force, **{field: not undo})


for _name, (_field, _about) in _SWITCHES.items():
    _add_switch(_name, _field, _about)


@page.command()
def rotate(
    pages: ranges.Pages,
    to: Annotated[Literal["0", "90", "180", "270"], typer.Option(help="Degrees clockwise from as scanned.")],
    operator: options.Operator = None,
    state: State = None,
    as_json: Json = False,
) -> None:
    """Record how pages must be turned to stand upright."""
    _edit(state, operator, as_json, pages, rotation=int(to))


@page.command()
def crop(
    pages: ranges.Pages,
    to: Annotated[
        str,
        typer.Option(
            metavar="L,T,R,B|off|auto",
            help="Shares of the upright capture, such as 0.1,0.05,0.9,0.95; no crop; or the station's own.",
        ),
    ],
    onward: Annotated[
        Literal["all", "alternate"] | None,
        typer.Option(help="Copy it to all following pages, or to every other one."),
    ] = None,
    operator: options.Operator = None,
    state: State = None,
    as_json: Json = False,
) -> None:
    """Say which part of its capture a page is. Access copies and PDFs show that part."""
    try:
        box = to if to in ("off", "auto") else tuple(map(float, to.strip("[]").replace(",", " ").split()))
    except ValueError:
        box = ()
    if not isinstance(box, str) and not (len(box) == 4 and all(0 <= side <= 1 for side in box)):
        raise AgentError("invalid", "--to takes `off`, `auto`, or left, top, right and bottom from 0 to 1.")
    _edit(state, operator, as_json, pages, crop=box, onward={None: 0, "all": 1, "alternate": 2}[onward])


@page.command()
def whole(page: int, operator: options.Operator = None, state: State = None, as_json: Json = False) -> None:
    """Make a half its whole opening again, as for a map across both pages. The other half is discarded."""
    _edit(state, operator, as_json, [str(page)], whole=True)


@page.command()
def part(
    pages: ranges.Pages, operator: options.Operator = None, state: State = None, as_json: Json = False
) -> None:
    """Make two pages of an opening that was left whole, in the middle of its crop."""
    _edit(state, operator, as_json, pages, part=True)


@page.command()
def title(
    page: int,
    text: Annotated[str, typer.Argument(help="With none, the title is taken away.")] = "",
    operator: options.Operator = None,
    state: State = None,
    as_json: Json = False,
) -> None:
    """Give a page's document a title, which names its file."""
    _edit(state, operator, as_json, [str(page)], title=text or None)


@page.command()
def label(
    pages: ranges.Pages,
    first: Annotated[
        str | None,
        typer.Option("--as", metavar="LABEL", help="Such as 14, xii or 'Plate 1'; '' for no number."),
    ] = None,
    undo: Annotated[bool, typer.Option("--undo", help="Leave their labels to the station again.")] = False,
    operator: options.Operator = None,
    state: State = None,
    as_json: Json = False,
) -> None:
    """Correct page labels. The first of these pages in the batch gets LABEL, and the others count on."""
    if undo == (first is not None):
        raise AgentError("invalid", "Give either `--as LABEL` or `--undo`.")
    _edit(state, operator, as_json, pages, page_label=first)


@page.command()
def move(
    page: int,
    before: Annotated[int | None, typer.Option(metavar="PAGE")] = None,
    after: Annotated[int | None, typer.Option(metavar="PAGE")] = None,
    force: Force = False,
    operator: options.Operator = None,
    state: State = None,
    as_json: Json = False,
) -> None:
    """Put a page beside another, whose document it joins; by default, at the end of its batch."""
    with options.station(state, operator) as client:
        output.show_pages([client.move_page(page, before, after, force)], as_json)


@page.command()
def same(
    page: int,
    same_as: Annotated[int | None, typer.Option("--as", metavar="PAGE", help="By default, its twin.")] = None,
    operator: options.Operator = None,
    state: State = None,
    as_json: Json = False,
) -> None:
    """Say that a page is another one scanned again. That one gets its capture, and it is discarded."""
    with options.station(state, operator) as client:
        other = client.same_page(page, same_as)
    if not (new := other.captures[-1]).master:
        output.warn(*new.notes)
    output.show_pages([other], as_json)


@page.command()
def pair(
    fronts: int, backs: int, operator: options.Operator = None, state: State = None, as_json: Json = False
) -> None:
    """Pair two watched files as a stack's fronts and backs. Name each by any of its pages."""
    with options.station(state, operator) as client:
        output.show_pages(client.pair_files(fronts, backs).pages, as_json)


@page.command()
def apart(page: int, operator: options.Operator = None, state: State = None, as_json: Json = False) -> None:
    """Let the watched file that this page came from go on without other sides."""
    with options.station(state, operator) as client:
        output.show_pages(client.keep_apart(page).pages, as_json)


@page.command()
def unpair(page: int, operator: options.Operator = None, state: State = None, as_json: Json = False) -> None:
    """Undo `pair` or `apart`: this page's file waits for its other sides again."""
    with options.station(state, operator) as client:
        output.show_pages(client.unpair_file(page).pages, as_json)


@page.command()
def master(
    page: int, capture: int, operator: options.Operator = None, state: State = None, as_json: Json = False
) -> None:
    """Choose which capture of a page counts. `pages --json` gives their ids."""
    _edit(state, operator, as_json, [str(page)], master=capture)


@page.command()
def text(page: int, state: State = None, as_json: Json = False) -> None:
    """Print a page's text. OCR reads it now unless it has done so."""
    with options.station(state) as client:
        found = client.page(page)
        if master := next((one for one in found.captures if one.master and not one.pruned), None):
            while client.words(master.id) is None:
                time.sleep(0.1)
        read = client.text(page)
    if read is None:
        raise AgentError("not-found", f"{found.name} has no text, and no scan to read it from.")
    output.show({"id": page, "text": read}, as_json, *read.split("\n"))
