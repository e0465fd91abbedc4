"""What replies and events hold. Fields are only ever added, and readers ignore those they don't know."""

from typing import Literal

from msgspec import Struct, field

from scanner_agent.domain.book import Book
from scanner_agent.domain.settings import LiveSettings
from scanner_agent.domain.types import (
    AnswerKind,
    Barcode,
    Half,
    Mode,
    Protocol,
    Side,
    Source,
    Split,
    Task,
    Unit,
)


class Verdict(Struct):
    best: str | None
    label: str | None
    """`best`, if the station would accept it alone."""
    confidence: float
    novel: bool
    stage: str
    scores: dict[str, float]
    doubt: str | None = None


class Labels(Struct):
    content: str | None = None
    quality: str | None = None


class Mark(Struct):
    """Where on a capture a flaw is."""

    flag: str
    box: tuple[float, float, float, float]
    """Left, top, right and bottom, as shares of the capture once it is turned upright."""


class Capture(Struct):
    id: int
    path: str
    sha256: str
    dpi: int | None
    mode: Mode
    depth: int
    master: bool
    width: int
    height: int
    size: int
    frame: int
    """Which page of the file, from 0."""
    time: float
    device: str
    source: str
    protocol: str | None
    """What was asked for; the other fields are what was obtained."""
    notes: list[str]
    pruned: bool
    file: str | None = None
    """The file that it was imported from."""
    made_by: str | None = None
    made_at: float | None = None
    """The device and the time that the tags of that file name."""
    rotation: int = 0
    """Clockwise degrees that turn it upright."""
    flags: list[str] = []
    barcodes: list[Barcode] = []
    marks: list[Mark] = []
    crop: tuple[float, float, float, float] = (0, 0, 1, 1)
    """The page's left, top, right and bottom, as shares of the upright capture."""


class Decision(Struct):
    """The content class that stands for a page, and who or what gave it."""

    label: str
    by: Literal["operator", "model", "batch", "document"]
    operator: str | None = None


class Boundary(Struct):
    """The station's guess about the place between a page and the page before it."""

    previous: int
    """That page, which is never a blank one."""
    starts: bool
    confidence: float
    doubt: str | None
    """Why the guess may not stand alone."""


class SequenceBreak(Struct):
    """A jump in the printed page numbers, just before a page."""

    previous: int
    """The last numbered page before it."""
    text: str
    """As in "Page 14 is followed by page 17."."""
    missing: int
    """How many numbers are left out. 0 if they go back."""
    accepted: bool
    """The operator said that the original is so."""


class Question(Struct):
    """Something that a page asks the operator."""

    kind: str
    """start, class, sharpness, sequence, flag or rescan."""
    text: str
    answers: list[AnswerKind]
    """The answers that settle it."""
    suggested: AnswerKind | None = None
    """The one that agrees with the station, if it has an opinion."""


class Page(Struct):
    id: int
    file: str | None
    page: int
    width: int
    height: int
    dpi: int | None
    blank: bool
    state: str
    reasons: list[str]
    """Why it waits for the operator."""
    protocol: str
    """The protocol that its class calls for."""
    content: Verdict
    quality: Verdict | None
    first: Labels
    """The top classes that it first got, whatever came later."""
    validated: Labels
    decision: Decision | None
    captures: list[Capture]
    batch: int | None
    position: int
    document: int | None
    sheet: int | None
    side: Side
    rotation: int
    """Clockwise degrees that turn its master upright."""
    cut: bool | None
    flags: list[str]
    refeed: str | None
    """Why it is on the re-feed list."""
    time: float
    name: str = ""
    """What people know it by: its batch, sheet and side, or the file that it was taught from."""
    batch_name: str | None = None
    barcodes: list[Barcode] = []
    boundary: Boundary | None = None
    twin: int | None = None
    """The page that it shows again, with the flag `duplicate`, or may show, with `maybe-same`."""
    turned: bool = False
    """The station chose its `rotation` by itself, and that is not 0."""

    revision: str = ""
    """Stands for what this shows of the page. An answer names it in `seen`."""
    questions: list[Question] = []
    """In the order in which to answer them."""
    answers: list[AnswerKind] = []
    """All the answers that it takes now, asked for or not."""
    proposed: Labels = field(default_factory=Labels)
    """The classes that `accept` gives it."""
    starts_document: bool = False
    """It is the first page of its document, or the first that is not blank."""
    lead: int | None = None
    """In a mailroom, the page that its document is classified by."""
    doubt_before: int | None = None
    """A page after its lead that may start another document. Until that is said, it takes no `class`."""
    spoilt: list[str] = []
    """`blurred` and the flaws that another scan may cure, unless the operator has kept it as it is."""
    title: str | None = None
    """The title that the operator gave to its document, on the page that bears it."""
    crop: tuple[float, float, float, float] | None = None
    """The crop of its master, which access copies and PDFs show. None for an example from a file."""
    cropped_by_operator: bool = False
    half: Half | None = None
    """Which page of an opening it is. The two share their capture's file."""
    page_label: str | None = None
    """Its number in its book, such as "14" or "xii"."""
    sequence_break: SequenceBreak | None = None
    """With the flag `out-of-sequence`."""


class Pages(Struct):
    pages: list[Page]
    next: int | None = None
    """The `after` that lists the rest."""


class Class(Struct):
    id: int
    task: Task
    name: str
    state: Literal["active", "inactive", "merged", "split"]
    protocol: str | None
    examples: int
    digit: int | None
    """Its key in the console."""
    merged_into: str | None = None
    forgotten: int = 0
    """How many of its examples teach nothing, since it was told to forget them."""


class Outcome(Struct):
    """The reply to a change that was stored. `job` is the work that follows from it, such as a rescan."""

    job: int | None = None
    warnings: list[str] = []
    change: int | None = None
    """After an operation that changed classes or protocols: what undoes it."""
    summary: str | None = None
    """What the act did, in words. None if it changed nothing, or is not one that `undo` takes back."""


class Answered(Outcome):
    revisions: dict[int, str] = {}
    """The new revisions of the pages that were `seen`."""


class Undone(Outcome):
    act: str = ""
    """What had been done, in words."""
    obstacle: str | None = None
    """Why it was not undone. The next `undo` goes on to the act before it."""
    batch: str | None = None
    page: int | None = None


class Batch(Struct):
    id: int
    name: str
    state: Literal["open", "scanning", "paused", "finished"]
    note: str | None
    """Why it is paused, and what to do."""
    reload_sheet: int | None
    source: str | None
    sheets: int
    expected_sheets: int | None
    pinned_class: str | None
    pinned_protocol: str | None
    document_sheets: int | None
    pages: int
    states: dict[str, int]
    refeed: int
    waiting: int
    """How many of its pages have a question."""
    time: float
    warnings: list[str] = []
    """In the reply that finishes it: what still waits."""
    reload_place: int | None = None
    """The place of `reload_sheet` in the stack that was being fed, from 1."""
    last_good: int | None = None
    """A page of the sheet that came through before that one."""
    split: Split = "manual"
    languages: tuple[str, ...] | None = None
    """The OCR languages of its pages, unless they are the station's."""
    documents: int = 0
    divided: bool = False
    """It is mail, or has several documents, or is set up to have them. A book is one run of pages."""
    spreads: bool = False
    """Whether each opening becomes two pages."""
    right_to_left: bool = False
    book: Book = Book()
    dpi: int | None = None
    """The declared resolution of its watched files."""
    folder: str | None = None
    """The subfolder of the watched folder that feeds it."""
    skip_blanks: bool = False
    """Its blank pages are not captured, so a gap of one in its page numbers asks nothing."""
    sequence_breaks: list[str] = []
    """A sentence for each jump in its page numbers that waits for the operator."""
    counted_sheets: int = 0
    """How many of its sheets count towards `expected_sheets`."""


class Batches(Struct):
    batches: list[Batch]
    next: int | None = None


class Document(Struct):
    id: int
    """The id of its first page."""
    batch: int
    number: int
    pages: list[int]
    lead: int | None
    """The page that it is classified by, in the mailroom preset."""
    label: str | None
    closed: bool
    """No more pages are expected for it."""
    sure: bool = True
    """No place in it, or at either of its ends, is in doubt."""


class Documents(Struct):
    documents: list[Document]
    next: int | None = None


class RefeedGroup(Struct):
    """Pages that one run can scan again."""

    protocol: str
    count: int
    pages: list[int]
    """The first 1,000, in order."""


class Job(Struct):
    id: int
    kind: str
    state: Literal["queued", "running", "done", "failed"]
    done: int
    """How many pages or files it has dealt with."""
    message: str | None
    """Why it failed."""
    warnings: list[str]
    result: dict[str, int | str]


class Offer(Struct):
    """What one source of a device offers. An empty list means that it gives no choice."""

    resolutions: list[int]
    modes: list[Mode]
    depths: list[int]


class Device(Struct):
    name: str
    vendor: str
    model: str
    sources: dict[Literal["flatbed", "feeder", "duplex"], Offer]
    feeds_ahead: bool = False
    """It takes the whole stack through by itself, so a pause cannot stop it."""
    has_button: bool = False
    senses_paper: bool = False


class ScannerStatus(Struct):
    device: str | None
    state: Literal["ready", "scanning", "judging", "rescanning", "hold", "fault", "none"]
    """`hold`: the page on the glass waits for its validation, which may bring a rescan."""
    progress: float
    page: int | None
    """The page on the glass."""
    fault: str | None
    message: str | None
    folder: str | None
    page_name: str | None = None
    rescan_due: bool = False
    """The page on the glass still needs a scan that this scanner can give, as after a cancelled rescan."""
    rescan_protocol: str | None = None
    """The protocol that the page on the glass falls short of."""
    source: Source | None = None
    """What the latest batch was scanned from."""


class Settings(LiveSettings, kw_only=True):
    audit_rate: float
    """The audit rate in force."""
    audit_rate_fixed: bool
    """The user set it. Otherwise it follows how the audits go."""


class Cleared(Struct):
    """What an answer settled besides its own page."""

    answer: int
    """The page that was validated, or the last one of a learning step."""
    pages: int


class Learning(Struct):
    examples: int
    pending: int
    """Validations that no learning step has taken yet."""
    busy: bool
    last_step: float | None
    last_failure: str | None


class Review(Struct):
    judged: int
    accepted: int
    """Accepted alone. A page that waited for anything, or was corrected later, does not count."""
    accepted_share: float | None
    audited: int
    audits_wrong: int
    error: float | None
    error_interval: tuple[float, float] | None
    errors_known: int = 0
    """Pages whose verdict was accepted and then corrected, in a spot check or not."""


class Figure(Struct):
    """A figure in words for an operator. Programs read the numbers that it is made from."""

    name: str
    value: str
    note: str


class StationKind(Struct):
    """What work the station does, so that a client can leave out the rest."""

    unit: Unit = "page"
    folder_only: bool = False
    """Its pages come from a watched folder, and it has no scanner."""
    uses_protocols: bool = True
    """False in a mailroom that scans every class alike."""


class Cascade(Struct):
    stages: dict[str, int]
    """How many verdicts ended at each stage, cheapest first."""
    seconds_saved: float
    share_saved: float | None


class Notice(Struct):
    time: float
    message: str


OutboxKind = Literal["refused", "overdue", "untaken", "unrouted", "outdated", "held", "sent"]
"""How a file stands, most urgent first. docs/outbox.md explains each."""


class OutstandingFile(Struct):
    """A line of the outbox."""

    kind: OutboxKind
    batch: str
    destination: str
    """Its name in the configuration, or else the start of its id."""
    file: str | None
    """The name under which it was delivered."""
    pages: list[int]
    why: str
    since: float
    """When its first page was scanned, or when it was delivered."""
    document: int | None = None
    """The document's number, which is the id of its first page."""
    label: str | None = None
    title: str | None = None
    delivery: int | None = None
    remote_id: int | None = None
    """The number that a server knows it by."""
    place: str = ""
    """The destination in words for a person."""


class Outstanding(Struct):
    """The files that need the operator, counted by their kind."""

    held: int = 0
    overdue: int = 0
    outdated: int = 0
    refused: int = 0
    untaken: int = 0
    unrouted: int = 0
    files: list[OutstandingFile] = []
    """The first hundred: the most urgent kinds first, and of each kind the oldest first."""


class UnpairedFile(Struct):
    """A watched file that waits for the file with its other sides."""

    file: str
    batch: int
    side: Side | None
    """What its name says that it holds."""
    pages: list[int]


class Status(Struct):
    version: str
    preset: str
    idle: bool
    scanner: ScannerStatus
    batch: Batch | None
    pages: int
    states: dict[str, int]
    refeed: int
    waiting: int
    """How many pages have a question."""
    learning: dict[Task, Learning]
    review: Review
    cascade: Cascade
    settings: Settings
    pages_that_fit: int
    warnings: list[str]
    """What is wrong now."""
    notices: list[Notice]
    """What happened lately that the operator should know."""
    boundaries: Review | None = None
    """The same counts as `review`, of the places that the station has judged."""
    cleared: list[Cleared] = []
    """What each of the latest answers settled, oldest first."""
    unpaired: list[UnpairedFile] = []
    """The watched files that wait for their other sides, oldest first."""
    outstanding: Outstanding = field(default_factory=Outstanding)
    reading: bool = False
    """Pages are being read in the background, which `idle` does not count."""
    kind: StationKind = field(default_factory=StationKind)
    figures: list[Figure] = []
    """`review` and `boundaries` in words."""


class Snapshot(Struct):
    """The station as of event `seq` of this `run` of the daemon."""

    run: str
    seq: int
    status: Status
    classes: list[Class]
    protocols: dict[str, Protocol]


class Period(Struct):
    """A stretch of judged pages, in the order scanned."""

    time: float
    pages: int
    accepted: int
    checked: int
    right: int


class History(Struct):
    periods: list[Period]
    confusion: dict[str, dict[str, int]]
    """The class that the operator gave, then the class that the station proposed, then the count."""


class Suggestion(Struct):
    kind: Literal["new-class", "merge", "split"]
    classes: list[str]
    groups: list[list[int]]


class Term(Struct):
    kind: str
    """state, reason or flag."""
    word: str
    meaning: str
    remedy: str
    dismissible: bool = False
    """It only asks to be seen, and `checked` answers it."""


class LogEntry(Struct):
    id: int
    time: float
    operator: str
    kind: str
    task: Task
    page: int | None
    label: str | None
    detail: str | None
    withdrawn: bool
    batch: int | None = None
    """Only an edit of a page or a batch has one, and its `task` then means nothing."""


class Log(Struct):
    entries: list[LogEntry]
    next: int | None = None


class Event(Struct):
    """Something changed: ask for it again. A gap in `seq`, or another `run`, calls for a snapshot."""

    run: str
    seq: int
    kind: str
    """page, batch, classes, job, scanner, learning, model or status; a heartbeat repeats the last `seq`."""
    id: int | None = None
    wire: int = 1


class Access(Struct):
    server_key: str
    address: str | None
