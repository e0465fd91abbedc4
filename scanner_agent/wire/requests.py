"""The requests about the station, its paper, its pages and its classes."""

from typing import Annotated, Literal

from msgspec import UNSET, Meta, Struct, UnsetType

from scanner_agent.domain.reading import Reading
from scanner_agent.domain.settings import Languages
from scanner_agent.domain.types import (
    AnswerKind,
    AuditRate,
    Count,
    Dpi,
    Id,
    Ids,
    MaxError,
    MaxLoss,
    Name,
    Protocol,
    Rotation,
    Source,
    Split,
    Task,
)
from scanner_agent.wire import views
from scanner_agent.wire.ops import SLOW_SECONDS, Request, reads, writes
from scanner_agent.wire.views import Outcome

Limit = Annotated[int, Meta(ge=1, le=500)]
Names = Annotated[list[Name], Meta(min_length=1, max_length=100)]
UploadName = Annotated[str, Meta(pattern=r"\A[0-9a-f]{32}\Z")]
Share = Annotated[float, Meta(ge=0, le=1)]
Selection = Annotated[list[Id], Meta(min_length=1, max_length=4000)]
Seen = Annotated[dict[Id, Name], Meta(max_length=4001)]
"""For pages, the `revision` that the operator saw."""

_PICTURE_SECONDS = 30
"""The timeout for pictures. A browser has few connections, and a picture that never comes blocks one."""


# The station


@reads(console=True)
class Status(Request[views.Status]):
    pass


@reads(console=True)
class Snapshot(Request[views.Snapshot]):
    """The status, classes and protocols, as of one event."""


@reads(console=True)
class Terms(Request[list[views.Term]]):
    """What each state, reason and flag of a page means, and what to do about it."""


@reads(console=True)
class Device(Request[views.Device]):
    """What the daemon's scanner offers."""


@reads(console=True)
class Job(Request[views.Job]):
    job: Id


@writes(console=True)
class Configure(Request[views.Settings]):
    """Change the settings that are given. A null `audit_rate` lets it follow the spot checks."""

    learn_every: Count | UnsetType = UNSET
    max_error: MaxError | UnsetType = UNSET
    audit_rate: AuditRate | UnsetType | None = UNSET
    max_loss: MaxLoss | UnsetType = UNSET
    folder_dpi: Dpi | UnsetType | None = UNSET
    default_protocol: Name | UnsetType = UNSET


@writes()
class Authorise(Request[views.Access]):
    """Allow a CURVE public key over tcp, or with no key revoke the name's. Only over ipc."""

    name: Name
    key: Annotated[str, Meta(min_length=40, max_length=40)] | None


# Scanning


@writes(console=True)
class Scan(Request[Outcome]):
    """Start a run. With no source: that of a paused batch, or else the glass if there is one."""

    source: Source | None = None
    batch: Name | None = None
    before: Id | None = None
    replace: Id | None = None


@writes(console=True)
class Rescan(Request[Outcome]):
    """Scan the page on the glass again, if a better scan of it is due, or it is blurred or flawed."""


@writes(console=True)
class Cancel(Request[Outcome]):
    """Stop the run now, even in the middle of a page."""


@writes(console=True)
class Pause(Request[Outcome]):
    """Stop the run after the sheet in hand."""


@writes(console=True)
class EndStack(Request[views.Batch]):
    """Say that every sheet of a paused stack is stored, which opens its batch again."""

    batch: Name | None = None


@reads()
class RefeedList(Request[list[views.RefeedGroup]]):
    batch: Name | None = None


@writes(console=True)
class Refeed(Request[Outcome]):
    """Scan again one group of the re-feed list; the protocol may be left out if there is only one."""

    protocol: Name | None = None
    source: Literal["flatbed", "feeder", "duplex"] | None = None
    batch: Name | None = None


# Batches and pages


@reads(console=True)
class Batches(Request[views.Batches]):
    """List the batches, newest first."""

    name: Name | None = None
    after: Id | None = None
    limit: Limit = 100


@writes(console=True)
class OpenBatch(Request[views.Batch]):
    """Make, change or reopen a batch. New pages go to it."""

    name: Name
    expected_sheets: Count | UnsetType | None = UNSET
    pinned_class: Name | UnsetType | None = UNSET
    pinned_protocol: Name | UnsetType | None = UNSET
    document_sheets: Count | UnsetType | None = UNSET
    force: bool = False
    split: Split | UnsetType = UNSET
    languages: Languages | UnsetType | None = UNSET
    skip_blanks: bool | UnsetType = UNSET


CatalogueText = Annotated[str, Meta(max_length=2000)]


@writes(console=True)
class EditBatch(Request[views.Batch]):
    """Rename a batch, or set its catalogue data or the dpi of its watched files. It is not reopened.

    With `spreads`, each opening becomes two pages, also those that it holds already.
    """

    name: Name
    new_name: Name | UnsetType = UNSET
    identifier: CatalogueText | UnsetType | None = UNSET
    title: CatalogueText | UnsetType | None = UNSET
    author: CatalogueText | UnsetType | None = UNSET
    year: CatalogueText | UnsetType | None = UNSET
    language: CatalogueText | UnsetType | None = UNSET
    rights: CatalogueText | UnsetType | None = UNSET
    dpi: Dpi | UnsetType | None = UNSET
    spreads: bool | UnsetType = UNSET
    right_to_left: bool | UnsetType = UNSET


@writes(console=True)
class FinishBatch(Request[views.Batch]):
    """Finish a batch, by default the current one."""

    name: Name | None = None
    force: bool = False


@reads()
class Documents(Request[views.Documents]):
    batch: Name
    after: Id | None = None
    limit: Limit = 500


@reads(console=True)
class Pages(Request[views.Pages]):
    """List pages, in the order of the batch if one is named, or else as scanned.

    `examples` lists those of a class, and `waiting` those that have a question.
    """

    batch: Name | None = None
    states: Annotated[list[Name], Meta(max_length=20)] = []
    refeed: bool = False
    job: Id | None = None
    ids: Ids | None = None
    examples: Name | None = None
    task: Task = "content"
    reverse: bool = False
    after: Id | None = None
    limit: Limit = 100
    waiting: bool = False


@reads("slow", console=True)
class Questions(Request[views.Pages]):
    """The pages that wait for an answer or a spot check, the most useful first or as the paper lies."""

    batch: Name | None = None
    limit: Limit = 100
    order: Literal["useful", "paper"] = "useful"


@reads(console=True)
class Hold(Request[None]):
    """Keep a page that the operator has open from being judged again, for `seconds` (60). 0 ends the hold."""

    page: Id
    seconds: Annotated[float, Meta(ge=0, le=600)] = 60.0


@reads()
class Page(Request[views.Page]):
    page: Id


@reads()
class Text(Request[str | None]):
    """The page's OCR text, if it was read."""

    page: Id


@reads()
class Words(Request[Reading | None]):
    """A capture's words and their places. Null while they are being read, so ask again."""

    capture: Id


@reads("slow", timeout=_PICTURE_SECONDS, console=True)
class Thumbnail(Request[bytes]):
    """An upright JPEG, at most 320 pixels a side."""

    page: Id


@reads("slow", timeout=_PICTURE_SECONDS, console=True)
class Picture(Request[bytes]):
    """An upright JPEG of a capture (by default the master), at most `size` pixels a side.

    With `centre` (shares of the width and height) it is a PNG of the capture's own pixels around that point.
    """

    page: Id
    capture: Id | None = None
    size: Annotated[int, Meta(ge=16, le=4096)] = 1600
    centre: tuple[Share, Share] | None = None


@reads("slow")
class Download(Request[bytes]):
    """Up to 4 MiB of a capture's file; empty at its end."""

    capture: Id
    offset: Id = 0


@writes(timeout=SLOW_SECONDS, console=True)
class Answer(Request[views.Answered]):
    """Say one thing of up to 4,000 pages, as one act. It is `stale` if one has changed since it was `seen`.

    `class` and `sharpness` take a `label`, and `start` may. `protocol` is for a class that this creates.
    `accept` and `withdraw` may keep to a `task`. `rotate` takes `degrees` clockwise, `master` a `capture`,
    and `move` a page to go `before` or `after`. Pages `left_out` of a `class` wait for the operator.
    """

    pages: Selection
    answer: AnswerKind
    seen: Seen = {}
    label: Name | None = None
    protocol: Name | None = None
    task: Task | None = None
    degrees: Rotation = 90
    capture: Id | None = None
    before: Id | None = None
    after: Id | None = None
    force: bool = False
    left_out: Ids = []


@writes(timeout=SLOW_SECONDS, console=True)
class Undo(Request[views.Undone]):
    """Take back your own latest act, or your latest in a batch, unless somebody has built on it since."""

    batch: Name | None = None


@writes(console=True)
class EditPages(Request[views.Pages]):
    """Edit pages.

    Each edit is undone by its opposite. `cut`: true starts a document, false joins, null lets be.

    `waived` takes a page off the re-feed list as it is, and `checked` says that its flags were seen.
    `title` is for a page's document. `page_label` is the first page's, and the others count on from it;
    empty says that they have no number, and null leaves that to the station. `crop` is a box of the upright
    master, `off` or `auto`, and `onward` copies it to each following page (1) or every other (2). `whole`
    makes a half its whole opening again, and `part` makes two pages of one, in the middle of its crop.
    """

    pages: Ids
    rotation: Rotation | UnsetType = UNSET
    cut: bool | UnsetType | None = UNSET
    discarded: bool | UnsetType = UNSET
    blank: bool | UnsetType = UNSET
    separator: bool | UnsetType = UNSET
    waived: bool | UnsetType = UNSET
    checked: bool | UnsetType = UNSET
    master: Id | UnsetType = UNSET
    force: bool = False
    title: Name | UnsetType | None = UNSET
    page_label: Annotated[str, Meta(max_length=40)] | UnsetType | None = UNSET
    crop: tuple[Share, Share, Share, Share] | Literal["off", "auto"] | UnsetType = UNSET
    onward: Literal[0, 1, 2] = 0
    whole: bool = False
    part: bool = False


@writes("models", console=True)
class SamePage(Request[views.Page]):
    """The page is another one scanned again, by default its twin. The result is that other page.

    It gets the capture, as its master if that is better, and the first page is discarded.
    """

    page: Id
    same_as: Id | None = None
    seen: Seen = {}


@writes()
class MovePage(Request[views.Page]):
    """Move a page, with `others` behind it: to the end, or beside a page whose document they join unless
    `apart`.
    """

    page: Id
    before: Id | None = None
    after: Id | None = None
    force: bool = False
    others: Ids = []
    apart: bool = False


@writes(console=True)
class PairFiles(Request[views.Pages]):
    """Pair two watched files, each named by any of its pages, as a stack's fronts and its backs."""

    fronts: Id
    backs: Id


@writes(console=True)
class KeepApart(Request[views.Pages]):
    """The watched file that this page came from has no other sides, and goes on alone."""

    page: Id


@writes()
class UnpairFile(Request[views.Pages]):
    """Undo `pair_files` or `keep_apart`: this page's file waits for its other sides again."""

    page: Id


@writes(timeout=SLOW_SECONDS, console=True)
class Erase(Request[Outcome]):
    """Erase pages for good, with `force`. Nothing is left once the job is done.

    The warnings name the copies that it cannot reach.
    """

    pages: Annotated[list[Id], Meta(min_length=1, max_length=1000)]
    force: bool = False


# Teaching


class Label(Struct, forbid_unknown_fields=True):
    page: Id
    content: Name | None = None
    quality: Name | None = None


@writes()
class Validate(Request[Outcome]):
    """Give a page its classes. An unknown one is created. The job is the rescan, if one is due."""

    page: Id
    content: Name | None = None
    quality: Name | None = None


@writes()
class ValidateMany(Request[Outcome]):
    """Validate up to 1,000 pages, all or none. Each label has the arguments of `validate`."""

    labels: Annotated[list[Label], Meta(max_length=1000)]
    force: bool = False


@writes()
class Withdraw(Request[int]):
    """Withdraw the pages' answers, and count them. With `last` only the latest, as an undo."""

    pages: Ids
    task: Task | None = None
    last: bool = False


@writes()
class WithdrawSpan(Request[int]):
    """Withdraw what an operator answered between two times, in seconds since 1970."""

    operator: Name
    since: float
    until: float | None = None


@writes("slow")
class Upload(Request[int]):
    """Put the second frame at this offset of an upload, which the client names. The result is its size."""

    upload: UploadName
    offset: Id = 0


@writes()
class Teach(Request[Outcome]):
    """Make examples of an uploaded file's pages, with a learning step for every `every`.

    `file` is its name. The job's result counts the `new` and the `known`.
    """

    upload: UploadName
    file: Annotated[str, Meta(max_length=4096)]
    label: Name
    task: Task = "content"
    every: Count = 1


@writes(console=True)
class Learn(Request[Outcome]):
    """Take a learning step with the pending answers."""


@writes(console=True)
class Rejudge(Request[Outcome]):
    """Judge the pages in review again, with the models of now. The job's result counts the `accepted`."""

    batch: Name | None = None


@reads("models", console=True)
class Suggestions(Request[list[views.Suggestion]]):
    task: Task = "content"


@reads("slow", console=True)
class History(Request[views.History]):
    """How the last 5,000 judged pages went."""

    task: Task = "content"


@reads()
class Log(Request[views.Log]):
    """List the log.

    `page` keeps to the entries about that page, and `batch` to the edits of that batch and its pages.
    """

    after: Id | None = None
    limit: Limit = 100
    page: Id | None = None
    batch: Name | None = None


@reads("models")
class Models(Request[bytes]):
    """The models that serve now, as an .npz file, for `classify`."""


# Classes and protocols


@reads()
class Classes(Request[list[views.Class]]):
    """List the classes of one task, or of both."""

    task: Task | None = None


@writes(console=True)
class AddClass(Request[Outcome]):
    """Add a class. `examples` are pages to validate as it. Pages `left_out` of it wait for the operator."""

    name: Name
    task: Task = "content"
    protocol: Name | None = None
    examples: Ids = []
    force: bool = False
    left_out: Ids = []


@writes(console=True)
class RenameClass(Request[Outcome]):
    name: Name
    new_name: Name
    task: Task = "content"


@writes(console=True)
class DeactivateClass(Request[Outcome]):
    name: Name
    task: Task = "content"
    force: bool = False


@writes(console=True)
class ReactivateClass(Request[Outcome]):
    """Reactivate a class. This also undoes its split, or takes it out of a merge."""

    name: Name
    task: Task = "content"


@writes(console=True)
class MergeClasses(Request[Outcome]):
    names: Names
    into: Name
    task: Task = "content"
    force: bool = False


@writes(console=True)
class SplitClass(Request[Outcome]):
    """Split a class.

    `sorted` gives old examples to the new classes; the others teach nothing until answered again.
    """

    name: Name
    into: Names
    task: Task = "content"
    sorted: dict[Name, list[Id]] = {}
    force: bool = False


@writes(console=True)
class ForgetClass(Request[Outcome]):
    """The class learns from its newest `keep` examples, and those to come; null brings the others back."""

    name: Name
    keep: Count | None = 0
    task: Task = "content"
    force: bool = False


@writes()
class UndoClassChange(Request[Outcome]):
    """Take back the operation whose outcome had this `change`, or else the latest that stands."""

    change: Id | None = None


@writes(console=True)
class AssignProtocol(Request[Outcome]):
    """Give a class a protocol, or with null none."""

    name: Name
    protocol: Name | None


@reads()
class Protocols(Request[dict[str, Protocol]]):
    pass


@writes(console=True)
class SetProtocol(Request[Outcome]):
    """Make or change a protocol. `for_class` is a class to give it to."""

    name: Name
    protocol: Protocol
    for_class: Name | None = None
    force: bool = False


@writes()
class RemoveProtocol(Request[Outcome]):
    name: Name
