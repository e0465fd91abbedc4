"""The states, reasons and flags of a page, in the words of the command line, the console and the manual."""

from enum import StrEnum
from typing import Self


class Term(StrEnum):
    """A word of the wire, with what it means and what the operator can do about it."""

    meaning: str
    remedy: str

    def __new__(cls, word: str, meaning: str = "", remedy: str = "") -> Self:
        term = str.__new__(cls, word)
        term._value_, term.meaning, term.remedy = word, meaning, remedy
        return term


class State(Term):
    CAPTURED = "captured", "It is stored, and not judged yet."
    MATCHING = "matching", "It is stored, and is being compared with the pages of the re-feed list."
    UNPAIRED = (
        "unpaired",
        "It waits for the other pass of a manual duplex.",
        "Scan the backs, or pair its file.",
    )
    REVIEW = "review", "It waits for the operator.", "Do what its reasons say."
    AUDIT = "audit", "It was accepted, and drawn by chance for a spot check.", "Confirm or correct its class."
    ACCEPTED = "accepted", "The station gave it its class alone."
    VALIDATED = "validated", "The operator gave it its class."
    PINNED = "pinned", "It has the class that its batch was opened with."
    FOLLOWS = "follows", "It has the class of its document."
    BLANK = "blank", "It is blank. It is kept, but left out of a mailroom's PDFs."
    SEPARATOR = "separator", "It is a side of a separator sheet. It is kept, but not delivered."
    DISCARDED = "discarded", "The operator discarded it. It is kept, but not delivered."
    ERASED = "erased", "The operator erased it. Only its place is kept, and no listing shows it."
    EXAMPLE = "example", "It was taught from a file, and belongs to no batch."


_GIVE_CLASS = "Give its class."


class Reason(Term):
    """Why a page waits for the operator. A flag that has not been dismissed is a reason too."""

    UNTRAINED = "untrained", "The station knew no class when it judged this page.", _GIVE_CLASS
    WARMING_UP = "warming-up", "Too few verdicts have been checked to trust this one.", _GIVE_CLASS
    NOVEL = "novel", "It looks like none of the classes.", "Give its class, which may be a new one."
    UNFAMILIAR = "unfamiliar", "It is unlike the pages that its class was taught with.", _GIVE_CLASS
    AMBIGUOUS = "ambiguous", "It could be of either of two classes.", _GIVE_CLASS
    UNSURE = "unsure", "The station is not sure enough of its class.", _GIVE_CLASS
    PULLED_BACK = "pulled-back", "A spot check failed lately, so the station asks more often.", _GIVE_CLASS
    REOPENED = (
        "reopened",
        "It looks like a wrongly accepted page, replaced an answered page, or was left out of a class.",
        _GIVE_CLASS,
    )
    RETIRED = "retired", "It was accepted as a class that has since been split or deactivated.", _GIVE_CLASS
    OVERRULED = (
        "overruled",
        "It was given a class, and has since become part of a document of another class.",
        "Start a new document here, or give the whole document's class.",
    )
    BLURRED = "blurred", "It is blurred.", "Scan it again, say how sharp it is, or waive its re-feed."
    MAYBE_BLANK = "maybe-blank", "It may be blank, or may hold faint marks.", "Mark it as blank, or keep it."
    MAYBE_SEPARATOR = (
        "maybe-separator",
        "Its sheet bears a separator's code, but it may have content of its own.",
        "Mark it as a separator, or keep it.",
    )
    BOUNDARY = (
        "boundary",
        "It may start a document, or may belong to the one before.",
        "Cut before it, or join it to the page before.",
    )
    BLANK_DOCUMENT = "blank-document", "Every page of its document is blank.", "Keep it or discard it."


class Flag(Term):
    """Something that is wrong with a capture, or with a page's place in its batch."""

    TOUCHES_EDGE = "touches-edge", "The sheet runs into an edge of the scan.", "See that nothing is cut off."
    TOO_DARK = (
        "too-dark",
        "The scan is too dark.",
        "Check the lamp and the brightness, and scan it again. If the paper is that dark, keep it.",
    )
    WASHED_OUT = (
        "washed-out",
        "The scan is washed out, so faint marks may be lost.",
        "Lower the brightness and scan it again. If the original is that pale, keep it.",
    )
    STREAK = (
        "streak",
        "A streak runs through the scan from end to end.",
        "Clean the glass and scan it again. If the line is on the paper, keep it.",
    )
    CUT_OFF = (
        "cut-off",
        "The writing runs off a side of the scan.",
        "Lay the whole sheet within the scan area and scan it again. If the original ends there, keep it.",
    )
    TOO_LONG = (
        "too-long",
        "The sheet runs to the end of the feeder's scan, and may be longer.",
        "If its end is missing, scan that part too. Then keep it.",
    )
    REPEATED = "repeated", "The scanner gave the very same image twice.", "Discard it, or keep it."
    DUPLICATE = (
        "duplicate",
        "It shows the same as its twin, an earlier page of its batch.",
        "Discard it if the sheet was fed twice. If the paper holds it twice, keep it.",
    )
    MAYBE_SAME = (
        "maybe-same",
        "It may be a new capture of its twin, a page on the re-feed list or one whose file it overwrote.",
        "Compare the two. Say that it is the same page, or keep it as a page of its own.",
    )
    UNMATCHED = (
        "unmatched",
        "It was re-fed, but shows no page of the list.",
        "Say which page it is, keep it or discard it.",
    )
    BACK_MISSING = (
        "back-missing",
        "The back of its sheet never came.",
        "Insert the back, or keep it as it is.",
    )
    UNPAIRED = "unpaired", "Its batch was finished before its other side came.", "Keep it or discard it."
    MAYBE_MISPAIRED = (
        "maybe-mispaired",
        "The fronts and backs were miscounted or moved, so this may be another sheet's back.",
        "Compare it with its front. Move it if it belongs elsewhere, and keep it.",
    )
    STACK_BREAK = (
        "stack-break",
        "Feeding stopped next to this page, and nothing showed whether the stack had ended.",
        "See that no sheet is missing. Cut or join the documents if need be, and keep it.",
    )
    CHANGED_FILE = (
        "changed-file",
        "Its watched file was changed or renamed and is taken again whole, so pages may be there twice.",
        "Discard what is there twice, and keep the rest.",
    )
    FILE_GONE = (
        "file-gone",
        "Its watched file has gone to another batch's folder, or another page has taken its name.",
        "Discard it if it was meant to go. Otherwise keep it.",
    )
    OUT_OF_ORDER = (
        "out-of-order",
        "Its watched file came too late to take its place by name.",
        "Move it if it belongs elsewhere, and keep it.",
    )
    OUT_OF_SEQUENCE = (
        "out-of-sequence",
        "Its printed number does not follow that of the page before, so a leaf may be missing or misplaced.",
        "Insert or move the leaf, or correct the page labels. If the original is so, keep it.",
    )
    OPENING = (
        "opening",
        "Its batch seems to show a book's openings, with two pages on each capture.",
        "Have them all parted. To leave them whole, keep it.",
    )
    NO_GUTTER = (
        "no-gutter",
        "It is half of an opening, but no gutter was found in its new capture, so it shows both pages.",
        "Crop it to its own page, or go back to its earlier capture.",
    )
    UNREADABLE = (
        "unreadable",
        "Its file cannot be read or judged.",
        "Replace it or discard it. To deliver it as it is, give its class and keep it.",
    )
    PARTED = (
        "parted",
        "It is part of a PDF with a signature, an attachment or a form entry that belongs to no page.",
        "Make the file one document again. Or keep it, to send the pages alone; the file then stays here.",
    )
    RECOVERED = (
        "recovered",
        "Its file had no record, so its batch, its document and its deliveries are not known.",
        "Keep it, or discard it if it was delivered before.",
    )
