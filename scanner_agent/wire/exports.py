"""Requests for deliveries and pruning."""

from typing import Annotated, Literal

from msgspec import Meta, Struct

from scanner_agent.domain.book import Book
from scanner_agent.domain.types import Id, Ids, Name, Rotation
from scanner_agent.wire.ops import Request, reads, writes
from scanner_agent.wire.views import Outcome, OutstandingFile

Format = Literal["tiff", "pdf"]
Kind = Literal["master", "access", "pdf", "sidecar", "alto"]
Token = Annotated[str, Meta(pattern=r"\A[0-9a-f]{32}\Z")]
File = Annotated[str, Meta(min_length=1, max_length=4096)]
Days = Annotated[float, Meta(ge=0, le=36_500)]


class Destination(Struct):
    name: str
    format: Format
    automatic: bool
    id: str
    """What the ledger knows it by."""
    template: str | None
    access: bool
    text: bool
    quality: int
    max_dpi: int
    bilevel: bool = False
    alto: bool = False
    mets: bool = False
    bag: bool = False
    consumer: bool = False
    url: str | None = None
    """The address of a paperless-ngx server. A folder has none."""
    classes: tuple[str, ...] | None = None
    """The only classes that it takes."""
    iiif: bool = False
    base_url: str | None = None


class Part(Struct, frozen=True, array_like=True, omit_defaults=True):
    """A page as it goes into a file."""

    page: Id
    capture: Id
    rotation: Rotation
    leaf: tuple[tuple[float, float, float, float], float] | None = None
    """The box and angle of the part that is shown. None for a master, and a sheet that the export crops."""


class BookContents(Struct, frozen=True):
    """What a library's PDF holds besides its pages with content."""

    book: Book
    parts: tuple[Part, ...]
    """All its pages, the blank ones too."""
    lacks: str | None = None
    """Why it is not the whole book."""
    page_labels: tuple[tuple[Id, str], ...] = ()
    """Each page that has a label, with that label."""


class Contents(Struct, frozen=True):
    """What a file is made from. When this is no longer what the station would send, the file has changed."""

    kind: Kind
    number: Id = 0
    """Its place among the batch's masters or documents."""
    parts: tuple[Part, ...] = ()
    label: Id | None = None
    """The id of a PDF's class."""
    own_pages: bool = False
    """A PDF took the pages of imported PDFs as they are. Release 0.1 took pictures of them."""
    lacks_text: bool = False
    """A PDF went without a text layer, or with one that leaves pages out."""
    languages: tuple[str, ...] | None = None
    """Those that its text was read in. None if it holds no text that the station read."""
    left_behind: bool = False
    """A part of an imported file went without something of the whole, such as an attachment."""
    mark: File | None = None
    """In a consumer's folder, the name of the mark that it bore."""
    revision: Token | None = None
    """For a manifest, the plan's revision when the descriptions that it lists were last made."""
    title: str | None = None
    """The title that the operator gave to a document."""
    document: Id | None = None
    """The number that a document had when it was sent."""
    whole: BookContents | None = None
    """For a library's PDF. Those that went before release 0.3 have none, and no blank pages."""
    base_url: str | None = None
    """For a sidecar, the address that the destination was said to have."""
    resolutions: tuple[int | None, ...] | None = None
    """Those of its pages, unless it is a master. Files that went before release 0.3 have none."""
    letter: str = ""
    """For half of an opening, "a" or "b" in reading order. The file's name ends in it."""

    @property
    def pages(self) -> list[int]:
        return [part.page for part in self.parts]


class Delivery(Struct):
    id: int
    destination: str
    """An opaque id, which the exporter makes from its host and the folder's real path."""
    file: str
    """Relative to the destination."""
    sha256: str
    size: int
    time: float
    operator: str
    contents: Contents
    staged: str | None
    """The token of its temporary file, until its arrival is confirmed."""
    changed: str | None = None
    only_copy: bool = False
    """A capture that went into it has been pruned."""
    remote_id: int | None = None
    """The number that a server knows the document by."""
    refusal: str | None = None
    """Why a server did not take it or, once it has arrived, why it cannot be corrected there."""
    untaken: bool = False
    """A consumer has left it lying in its folder."""
    due: float | None = None
    """If somebody has just worked on its pages, the time until which an automatic export leaves it alone."""


class PlannedFile(Struct):
    """A file that a batch calls for."""

    contents: Contents
    document: int
    label: str | None
    time: float
    """When its first page was scanned."""
    state: Literal["new", "delivered", "changed"] = "new"
    replaces: list[int] = []
    """The deliveries that it would take the place of."""
    inherits: list[int] = []
    """Those of them whose first remaining page it has, in the order of its pages."""
    upload: Delivery | None = None
    """An upload of its pages that a server has not confirmed yet, or has refused."""
    due: float | None = None
    """When to ask again, if it only waits to be judged again or so that an answer can be taken back."""
    waits: str | None = None
    unsettled: bool = False
    """It waits for the station and not for a person, so it cannot be sent as it is."""
    late: bool = False
    """It is mail that has waited long enough."""
    overdue: bool = False
    """It is late and waits only for a class or a spot check, so it goes."""
    pruned: bool = False
    shared: bool = False
    """Its first master is a file of several pages."""
    divided: bool = False
    """Its master has only some pages of an imported file."""
    folder: str | None = None
    """The name of its class in a path."""
    title: str | None = None
    """The operator's or, in a library, the name of its batch."""
    barcode: str | None = None
    """The text of a document's label, or else of its first barcode that is no separator's."""
    serial: int | None = None
    """The number on a document's label."""
    with_blanks: tuple[Part, ...] = ()
    """A document's parts, with the blank pages of its imported PDFs, which may hold more than they show."""


class Plan(Struct):
    over: bool
    """No more paper comes for the batch."""
    parcels: list[PlannedFile]
    deliveries: list[Delivery]
    revision: str = ""
    """For masters: it changes whenever the batch's provenance may."""
    uploads: list[Delivery] = []
    """The uploads that a server has not confirmed yet, or has refused."""


class Staging(Struct):
    ledger: str
    """Tells this station's temporary files from those of another."""
    deliveries: list[Delivery]


class Proof(Struct):
    """What a client found when it checked a batch's files of one kind in their destination."""

    batch: Name
    destination: Token
    kind: Kind
    newest: Id
    """The last delivery that it checked."""
    fault: Annotated[str, Meta(max_length=5000)] | None = None
    """The first file that is missing or altered."""


@reads("slow", console=True)
class Destinations(Request[list[Destination]]):
    """The destinations that the configuration names."""


@writes(console=True)
class Export(Request[Outcome]):
    """Deliver a batch, or all, to a destination of the configuration. `again` also sends what has changed.

    The job's result counts files: delivered, earlier, waiting, changed, removed, pruned and failed.
    """

    destination: Name
    batch: Name | None = None
    again: bool = False
    afresh: bool = False
    include_waiting: bool = False


@writes()
class Prune(Request[Outcome]):
    """Delete the captures of batches that were delivered at least `days` ago.

    `left_out` includes the captures that no export holds. The job's result counts batches, files and bytes.
    Files count only if they are found whole in their destination. The daemon looks in those of its
    configuration, and for any other it needs `proofs`.
    """

    batch: Name | None = None
    days: Days = 0
    left_out: bool = False
    dry_run: bool = False
    proofs: list[Proof] = []


@reads("slow")
class Prunable(Request[list[str]]):
    """The batches that a prune would go on to ask proof for."""

    batch: Name | None = None
    days: Days = 0
    left_out: bool = False


@reads("slow")
class OffLimits(Request[dict[str, str]]):
    """The folders that no delivery may lie in or below, by their ids, each with words for it."""


@reads("slow")
class Deliveries(Request[list[Delivery]]):
    """The deliveries of a batch that stand, oldest first."""

    batch: Name
    destination: Token | None = None


@reads("slow", console=True)
class Outbox(Request[list[OutstandingFile]]):
    """The files that are not delivered as they should be, most urgent first, and then the latest `sent` ones.

    It lists 1,000 at most, but of a `batch` all.
    """

    batch: Name | None = None
    sent: Annotated[int, Meta(ge=0, le=1000)] = 50


@writes("slow", console=True)
class Forget(Request[Outcome]):
    """Take outdated deliveries of a batch out of the outbox, once they are dealt with in their
    destination.
    """

    batch: Name
    deliveries: Ids


@writes()
class LearnArchive(Request[Outcome]):
    """Learn classes and document starts from at most `sample` documents of a paperless-ngx destination.

    The job's result has the `total` to learn from, and counts the `new`, the `known` and the `failed`.
    """

    destination: Name
    sample: Annotated[int, Meta(ge=1, le=10_000)] = 200


@reads("slow")
class Parcels(Request[Plan]):
    """Plan a batch's export: the files that it calls for, and what a destination has had.

    `automatic` holds back what is unfinished.
    """

    batch: Name
    destination: Token
    format: Format
    automatic: bool = False


@reads()
class StagedDeliveries(Request[Staging]):
    """The deliveries that an interrupted export left unconfirmed."""

    destination: Token


@writes()
class StageDelivery(Request[int]):
    """Record a file that is written and verified, and about to be renamed. A name in use is a conflict."""

    batch: Name
    destination: Token
    file: File
    sha256: Annotated[str, Meta(pattern=r"\A[0-9a-f]{64}\Z")]
    size: Id
    contents: Contents
    staged: Token


@writes()
class ConfirmDelivery(Request[None]):
    """Record that a delivery's file is in place.

    A manifest is confirmed again, with a `revision`, once it is current.
    """

    delivery: Id
    revision: Token | None = None


@writes()
class MoveDelivery(Request[None]):
    """Record a delivered file's new name in the same destination."""

    delivery: Id
    file: File


@writes()
class RetireDeliveries(Request[None]):
    """Retire deliveries that are being replaced, or whose files were never renamed into place."""

    deliveries: Ids
