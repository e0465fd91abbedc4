"""A page, in three parts: what the station observed, what the operator said, and what follows."""

import time as clock
from typing import Literal

from msgspec import Struct, field

from scanner_agent.domain.findings import Box, Findings, Outline
from scanner_agent.domain.page_labels import Pagination, Printed, SequenceBreak
from scanner_agent.domain.states import Flag, State
from scanner_agent.domain.types import Half, Mode, Protocol, Record, Rotation, Side, Task
from scanner_models.judge import Verdict

Gap = Literal["plain", "open", "code", "separator-back"]
"""What lies before a sheet: nothing, a place for the station to judge, or a separator or label. The last is
for the printed back of a separator, which is kept and asked about."""


class BoundaryGuess(Struct, kw_only=True):
    """Whether a page starts a document, by the model of boundaries."""

    previous: int
    starts: bool
    confidence: float
    doubt: str | None = None
    audit: float = 0.0
    """The rate at which it was drawn for an audit, if it was."""
    new_neighbour: bool = False
    """It was judged beside another page before, so only the operator may join it to this one."""
    provisional: bool = False
    """It rests on the pages' looks alone. Their documents wait until the printed numbers are read too."""


class ManualCrop(Struct, frozen=True):
    """The part of one capture that the operator says is the page."""

    capture: int
    box: Box
    """Of the capture as it lies, before any turning."""

    def __str__(self) -> str:
        return f"{' '.join(f'{side:.3f}' for side in self.box)} of capture {self.capture}"


class Observed(Struct, kw_only=True):
    """What the station has found out about a page. The findings on its pixels are with each capture."""

    basis: int | None = None
    """The capture that verdicts and examples come from."""
    master: int | None = None
    """The best capture so far."""
    revision: int = 0
    """How often the basis was turned or replaced, which makes its features out of date."""
    outdated: bool = False
    """The basis was turned since it was judged. The old verdicts stand until the new ones come."""
    trouble: str | None = None
    """Why its analysis failed. It will be tried again."""
    matching: bool = False
    """It may be a page of the re-feed list come again, and is no page of its own until that is known."""
    unpaired: bool = False
    """In manual duplex, it is a back that has not been given its sheet."""
    adrift: bool = False
    """In a mailroom, where it belongs is unknown, so it joins neither of its neighbours."""
    half: Half | None = None
    """Which page of an opening it is."""
    flags: list[Flag] = []
    twin: int | None = None
    """The page that it shows again, or may show, if it is flagged as doing so."""
    content: Verdict | None = None
    first: dict[Task, Verdict] = {}
    """The verdicts that it first got."""
    judged_at: int = 0
    """The last entry of the log when `content` was given. No later example is behind that verdict."""
    audit: float = 0.0
    """The audit rate at which it was drawn, if it was."""
    reopened: int | Literal["edit"] | None = None
    """Why it is asked about whatever its verdict: the page whose correction put it in doubt, or an edit.

    A later model may lift the first kind. Only the operator's answer settles the second.
    """
    retried: bool = False
    """It was scanned again to cure its blur or a flaw."""
    boundary: BoundaryGuess | None = None
    began_batch: bool = False
    """Its patch code has been acted on."""
    pagination: Pagination = Pagination()
    """Its label, and any break in the page numbers before it."""

    def flag(self, flag: Flag) -> None:
        if flag not in self.flags:
            self.flags.append(flag)


class OperatorInput(Struct, kw_only=True):
    """What the operator has said of a page, which always wins. None means that nothing was said."""

    labels: dict[Task, int] = {}
    pinned_class: int | None = None
    pinned_protocol: str | None = None
    blank: bool | None = None
    separator: bool | None = None
    cut: bool | None = None
    """True starts a document here, and False joins the page to `joined`."""
    joined: int | None = None
    """The page that was before it when the operator joined the two."""
    discarded: bool = False
    erased: bool = False
    """It is discarded too, and for good: nothing is left of what it showed."""
    master: tuple[int, int] | None = None
    """The chosen capture, and the newest that there was to choose from. A later one may still be better."""
    crop: ManualCrop | None = None
    whole: bool = False
    """It stays one page, though it shows an opening."""
    checked: list[str] = []
    """The flags and reasons that the operator has seen and dismissed."""
    waived: str | None = None
    """The protocol that it need not meet."""
    title: str | None = None
    """The title of its document, unless an earlier page of that has one."""
    page_label: str | None = None
    """The page number that the operator gave. Empty if the page has none."""
    kept_break: tuple[str, str] | None = None
    """The labels on either side of the break before it, when the operator said that the original is so."""
    skips_blanks: bool = False
    """Asked about a gap here, the operator said that the blank pages of its batch are not captured."""


class Derived(Struct, kw_only=True):
    """What follows from the other two parts and from the page's place. Only `settle` makes this."""

    master: int | None = None
    rotation: Rotation = 0
    outline: Outline | None = None
    """Where it lies in its master. None if it fills that."""
    blank: bool = False
    separator: bool = False
    cut: bool | None = None
    """Whether a document is cut here: `answer`, or else True if it came first in its stack or file."""
    answer: bool | None = None
    """What the operator said of the place that now lies before it: a cut, a join or nothing."""
    flags: list[Flag] = []
    """Those of its master and those of its place, dismissed or not."""
    sharpness: Verdict | None = None
    blurred: bool = False
    flawed: bool = False
    """Its master has a flaw, excused or not."""
    flaws: list[Flag] = []
    """Those of its flags that call for another scan, and that the operator has not excused."""
    document: int | None = None
    """The first page of its document."""
    lead: int | None = None
    """In a mailroom, the page that its document is classified by."""
    label: int | None = None
    """The content class that stands."""
    learnable: bool = True
    """Its content class is its own, so that it can be judged and can teach."""
    teaches: dict[Task, int] = {}
    """The classes that it is an example of."""
    state: State = State.CAPTURED
    reasons: list[str] = []
    """Members of Reason and of Flag."""
    refeed: str | None = None
    """The protocol to scan it again with."""
    refeed_reason: str | None = None
    rescan_refused: bool = False
    """That scan has come and was not made its master, which is all that the operator is asked about."""
    mistaken: bool = False
    """It was accepted, and the operator then gave it another class."""
    alone: bool = False
    """It was accepted, needed nobody for anything else either, and has not been corrected."""
    to_analyse: bool = False
    previous: int | None = None
    """If it is the first side of its sheet that has content, the last page with content before it."""
    gap: Gap = "plain"
    join_lapsed: bool = False
    """The page that the operator joined it to is no longer its neighbour."""
    counted: int = 0
    """In a batch that is divided by a count, the sheets before its own since the last start."""
    coded: bool = False
    """A sticker, label or patch code on it starts a document at its sheet."""
    divides: bool = False
    """That code is of a kind that is put between documents, and not between batches."""
    printed: bool = False
    """It is not known to be empty, and so does not go with a separator on its other side."""
    to_guess: int | None = None
    """`previous`, if the station is to judge the place between the two."""
    miscut: bool = False
    """The station was sure of its place, and the operator said otherwise."""
    begins_batch: bool = False
    """Its patch code starts a batch, and has not been acted on."""
    printed_number: Printed | None = None
    """What was read of its page number, on the best capture that shows one."""


class Page(Record, kw_only=True):
    time: float = field(default_factory=clock.time)
    batch: int | None = None
    """None for an example that was taught from a file, which has no captures either."""
    position: int = 0
    sheet: int | None = None
    side: Side = "front"
    starts: bool = False
    """In a mailroom, it came first in its stack or file, and so starts a document."""
    file: str | None = None
    number: int = 1
    """Its place in its file, from 1."""
    taught: str | None = None
    """The checksum and page of the file that it was taught from."""
    width: int = 0
    height: int = 0
    dpi: int | None = None
    observed: Observed = field(default_factory=Observed)
    manual: OperatorInput = field(default_factory=OperatorInput)
    derived: Derived = field(default_factory=Derived)

    def verdict(self, task: Task) -> Verdict | None:
        return self.observed.content if task == "content" else self.derived.sharpness

    @property
    def page_label(self) -> str | None:
        """Its number in its book, such as "14" or "xii"."""
        return self.observed.pagination.label

    @property
    def sequence_break(self) -> SequenceBreak | None:
        """The jump in the page numbers just before it, whether or not the operator has accepted that."""
        return self.observed.pagination.break_before

    @property
    def break_is_accepted(self) -> bool:
        """Whether the operator said of this very jump that the original is so."""
        jump = self.sequence_break
        return jump is not None and self.manual.kept_break == (jump.before, jump.after)

    def given_outline(self, capture: "Capture") -> Outline | None:
        """Where it lies in a capture, if that need not be found: the operator's crop, or its half."""
        if self.manual.crop and self.manual.crop.capture == capture.id:
            return Outline(self.manual.crop.box)
        return capture.half if self.observed.half else None

    def outline(self, capture: "Capture") -> Outline | None:
        return self.given_outline(capture) or capture.findings.outline

    @property
    def guessed_start(self) -> bool:
        """Whether the station's guess starts a document here, until the operator says otherwise."""
        guess = self.observed.boundary
        return bool(guess and (guess.starts or guess.new_neighbour))


class Capture(Record, kw_only=True):
    page: int = 0
    job: int | None = None
    time: float = field(default_factory=clock.time)
    path: str = ""
    """Its file, relative to the state folder. The pages of an imported file share it."""
    frame: int = 0
    sha256: str = ""
    size: int = 0
    width: int = 0
    height: int = 0
    dpi: int | None = None
    mode: Mode = "gray"
    depth: int = 8
    bound: bool = False
    """Its file has several pages, and content that belongs to none of them, such as a signature."""
    corner: tuple[float, float] = (0.0, 0.0)
    """Where its top left corner was on the glass, in millimetres."""
    device: str
    source: str
    file: str | None = None
    """The file that it was imported from."""
    made_by: str | None = None
    made_at: float | None = None
    """The device and the time that the tags of that file name."""
    origin: str | None = None
    """The name by which its driver knows the sheet or file again."""
    protocol: str | None = None
    asked: Protocol | None = None
    notes: list[str] = []
    doubtful: bool = False
    """It was taken as a rescan of its page, but may show another sheet."""
    pruned: bool = False
    inspected: bool = False
    findings: Findings = field(default_factory=Findings)
    """What the checks found. Until it is inspected, only the rotation that it is expected to need."""
    half: Outline | None = None
    """In an opening, the leaf that is this page. The other page has its own record of the same file."""
    manual_rotation: Rotation | None = None
    """The rotation that the operator gave, which wins over the one that was found."""

    @property
    def rotation(self) -> Rotation:
        """The clockwise degrees that turn it upright."""
        return self.findings.rotation if self.manual_rotation is None else self.manual_rotation
