"""Commands about batches and their documents."""

import re
from collections.abc import Iterable
from typing import Annotated, Any

import typer
from msgspec.structs import asdict

from scanner_agent.cli import options, output
from scanner_agent.cli.options import BatchName, Force, Json, State
from scanner_agent.domain.errors import AgentError
from scanner_agent.domain.types import Split
from scanner_agent.wire import views

app = typer.Typer()
batches = typer.Typer(
    no_args_is_help=True, help="Open, list, describe and finish batches, such as a book or a day's mail."
)
app.add_typer(batches, name="batches")

Identifier = Annotated[str | None, typer.Option(help="The book's, in the catalogue; '' removes it.")]
Title = Annotated[str | None, typer.Option(help="The book's title.")]
Author = Annotated[str | None, typer.Option(help="The book's author.")]
Year = Annotated[str | None, typer.Option(help="When the book was published.")]
Language = Annotated[str | None, typer.Option(help="The book's language, such as de or ger.")]
Rights = Annotated[str | None, typer.Option(help="A statement of rights, or a licence's address.")]
DeclaredDpi = Annotated[
    int | None, typer.Option(help="The resolution of all its watched files; 0 stops declaring one.")
]
Spreads = Annotated[bool | None, typer.Option(help="Part each opening of a book into its two pages.")]
RightToLeft = Annotated[
    bool | None, typer.Option("--right-to-left/--left-to-right", help="Which half of an opening comes first.")
]


def _edits(dpi: int | None, **fields: str | bool | None) -> dict[str, Any]:
    """The arguments of `edit_batch` for the options that were given."""
    return options.given(**fields) | ({} if dpi is None else {"dpi": dpi or None})


def _row(batch: views.Batch) -> tuple[object, ...]:
    sheets = f"{batch.counted_sheets} of {batch.expected_sheets}" if batch.expected_sheets else batch.sheets
    waiting = batch.waiting
    pinned = batch.pinned_class or batch.pinned_protocol
    return batch.name, batch.state, sheets, batch.pages, waiting, batch.refeed, pinned, batch.note or ""


def _show(found: Iterable[views.Batch], as_json: bool) -> None:
    header = ("BATCH", "STATE", "SHEETS", "PAGES", "TO REVIEW", "TO RE-FEED", "PINNED", "NOTE")
    output.table(found, as_json, header, _row, "No batches.")


@batches.command("list")
def list_batches(state: State = None, as_json: Json = False) -> None:
    """List the batches, newest first."""
    with options.station(state) as client:
        _show(client.all_batches(), as_json)
        if not as_json and (current := client.status().batch):
            source = f"Files in the subfolder {current.folder}" if current.folder else "New pages"
            output.say(f"{source} go to batch {current.name}.")


@batches.command("open")
def open_batch(
    name: str,
    sheets: Annotated[int | None, typer.Option(help="How many sheets are expected; 0 for no count.")] = None,
    pin_class: Annotated[str | None, typer.Option(help="All its pages are of this class; '' unpins.")] = None,
    pin_protocol: Annotated[
        str | None, typer.Option(help="Scan once, with this protocol; '' unpins.")
    ] = None,
    every: Annotated[
        int | None, typer.Option(help="Sheets a document; 0 for separators and cuts only.")
    ] = None,
    split: Annotated[
        Split | None,
        typer.Option(
            help="Where the station looks for first pages: in stacks with no separators, or at every sheet."
        ),
    ] = None,
    languages: Annotated[
        str | None, typer.Option(help="For OCR, such as deu,eng; '' for those of the station.")
    ] = None,
    identifier: Identifier = None,
    title: Title = None,
    author: Author = None,
    year: Year = None,
    language: Language = None,
    rights: Rights = None,
    dpi: DeclaredDpi = None,
    spreads: Spreads = None,
    right_to_left: RightToLeft = None,
    skip_blanks: Annotated[
        bool | None, typer.Option(help="Blank pages are not captured, so a gap of one page is no fault.")
    ] = None,
    force: Force = False,
    operator: options.Operator = None,
    state: State = None,
    as_json: Json = False,
) -> None:
    """Make, change or reopen a batch. New pages go to it."""
    pins = options.given(pinned_class=pin_class, pinned_protocol=pin_protocol)
    given: dict[str, Any] = options.given(expected_sheets=sheets, document_sheets=every, split=split) | {
        key: pins[key] or None for key in pins
    }
    given |= options.given(skip_blanks=skip_blanks)
    if languages is not None:
        given["languages"] = tuple(re.findall(r"[^\s,+]+", languages)) or None
    edits = _edits(
        dpi, identifier=identifier, title=title, author=author, year=year, language=language, rights=rights
    ) | options.given(spreads=spreads, right_to_left=right_to_left)
    with options.station(state, operator) as client:
        batch = client.open_batch(name, force=force, **given)
        _show([client.edit_batch(name, **edits) if edits else batch], as_json)


@batches.command()
def edit(
    name: str,
    identifier: Identifier = None,
    title: Title = None,
    author: Author = None,
    year: Year = None,
    language: Language = None,
    rights: Rights = None,
    dpi: DeclaredDpi = None,
    spreads: Spreads = None,
    right_to_left: RightToLeft = None,
    operator: options.Operator = None,
    state: State = None,
    as_json: Json = False,
) -> None:
    """Set a batch's catalogue data, dpi or openings, and show them. The batch is not reopened."""
    edits = _edits(
        dpi, identifier=identifier, title=title, author=author, year=year, language=language, rights=rights
    ) | options.given(spreads=spreads, right_to_left=right_to_left)
    with options.station(state, operator) as client:
        batch = client.edit_batch(name, **edits)
    shown = {"batch": batch.name, **asdict(batch.book), "dpi": batch.dpi, "folder": batch.folder}
    if batch.spreads:
        shown["openings"] = "parted, " + ("right to left" if batch.right_to_left else "left to right")
    if as_json:
        output.emit(batch)
    else:
        for field, value in shown.items():
            output.say(f"{field.capitalize():<12}{value or '-'}")


@batches.command()
def rename(
    name: str, new_name: str, operator: options.Operator = None, state: State = None, as_json: Json = False
) -> None:
    """Give a batch another name. Its delivered masters follow at the next export."""
    with options.station(state, operator) as client:
        _show([client.edit_batch(name, new_name=new_name)], as_json)


@batches.command()
def finish(
    name: Annotated[str | None, typer.Argument(help="By default the open one.")] = None,
    force: Annotated[
        bool, typer.Option("--force", help="Though it is paused or its count is wrong.")
    ] = False,
    operator: options.Operator = None,
    state: State = None,
    as_json: Json = False,
) -> None:
    """Say that no more paper comes for a batch."""
    with options.station(state, operator) as client:
        batch = client.finish_batch(name, force)
    _show([batch], as_json)
    output.warn(*batch.warnings)


@app.command()
def documents(batch: BatchName = None, state: State = None, as_json: Json = False) -> None:
    """List the documents of a batch, by default the newest."""
    with options.station(state) as client:
        batch = batch or next((one.name for one in client.all_batches()), None)
        if batch is None:
            raise AgentError("not-found", "There is no batch yet.")
        # Mail goes by one number everywhere. A library's files are numbered within their batch.
        skipped = int(client.status().kind.unit == "document")
        output.table(
            client.all_documents(batch),
            as_json,
            ("NUMBER", "DOCUMENT", "CLASS", "PAGES", "NOTE")[skipped:],
            lambda one: (
                one.number,
                one.id,
                one.label,
                " ".join(map(str, one.pages)),
                "" if one.sure else "in doubt",
            )[skipped:],
            f"Batch {batch} has no documents.",
        )
