"""A real daemon and all that surrounds it: a scanner, a watched folder, a destination and its consumer."""

import glob
import hashlib
import signal

import numpy as np

from tests.backend.scripted import ScriptedScanner
from tests.harness import Daemon, until
from tests.model_based import paper
from tests.paper import pixels

CONFIG = """
folder.settle_seconds = 0
documents.label_pattern = '{labels}'
ocr.languages = ["none"]  # reading would double the cost of a page
learning.stages = ["content"]
learning.every = 0
learning.max_error = {max_error}
protocols.fine = {{ dpi = 600 }}
classes = {{ plain = "{protocol}", precious = "fine" }}
export.unsorted_after_minutes = {minutes}
export.send_after_seconds = 0
export.destinations.out = {{ path = "{destination}", automatic = {automatic}, consumer = {consumer} }}
"""


class Station:
    def __init__(self, folder, preset, automatic):
        self.is_mailroom, self.automatic = preset == "mailroom", automatic
        self.has_consumer = self.is_mailroom and automatic
        self.inbox, self.destination, self._away = folder / "inbox", folder / "out", folder / "away"
        self.inbox.mkdir()
        self.destination.mkdir()
        self.scanner = ScriptedScanner(folder / "scanner")
        devices = "sane:scripted", f"folder:{self.inbox}"
        self.daemon = Daemon(
            folder, *devices, preset=preset, config=self._config(60), env=self.scanner.environment
        )
        self.client = self.daemon.client
        self._loaded = {}  # the pixels of each image that went into the scanner: its side and turn
        self._sent = {}  # the checksum of each file that went into the inbox: its sides
        self._shown = {}  # each capture's id: its side and turn
        self._checksums = {}  # each state of a file in the destination: its checksum
        self.contents = {}  # the checksum of each file that was ever delivered: what it holds
        self.consumed = []  # the contents of the files that the consumer took

    def _config(self, minutes):
        return CONFIG.format(
            labels=paper.LABEL_PATTERN,
            max_error=0 if self.is_mailroom else 0.02,  # so no guess at a document's start stands alone
            protocol="mail-300" if self.is_mailroom else "default-300",
            minutes=minutes,
            destination=self.destination,
            automatic=str(self.automatic).lower(),
            consumer=str(self.has_consumer).lower(),
        )

    def let_mail_wait(self, minutes):
        """With 0, all mail is overdue, as it is an hour later."""
        reloads = self._reloads()
        self.daemon.config.write_text(self._config(minutes))
        self.daemon.process.send_signal(signal.SIGHUP)
        until(lambda: self._reloads() > reloads)

    def _reloads(self):
        return self.daemon.log.read_text().count("reloaded")

    # Paper goes in

    def load(self, sides, turn=0, faults=None):
        images = [np.ascontiguousarray(np.rot90(paper.draw(side), -turn // 90)) for side in sides]
        self._loaded |= {image.tobytes(): (side, turn) for side, image in zip(sides, images, strict=True)}
        self.scanner.load(images, faults)

    def send(self, name, data, sides):
        """Put a file in the watched folder, and return its checksum."""
        path, draft = self.inbox / name, self.inbox.with_name("draft")
        path.parent.mkdir(parents=True, exist_ok=True)
        checksum = hashlib.sha256(data).hexdigest()
        self._sent[checksum] = list(sides)
        draft.write_bytes(data)
        draft.replace(path)
        return checksum

    def shown_by(self, capture):
        """The side that a capture shows, and how that was turned."""
        if capture.file:
            return self._sent[capture.sha256][capture.frame], 0
        if capture.id not in self._shown:
            step = capture.dpi // paper.DPI
            self._shown[capture.id] = self._loaded[
                np.atleast_3d(pixels(capture))[::step, ::step, 0].tobytes()
            ]
        return self._shown[capture.id]

    # Files come out

    def delivered(self):
        """What each PDF and master that is now in the destination holds."""
        names = glob.glob("**", root_dir=self.destination, recursive=True)  # noqa: PTH207 - it skips what is hidden
        paths = (self.destination / name for name in sorted(names) if name.endswith((".pdf", ".tif")))
        return {path: self._read(path) for path in paths}

    def _read(self, path):
        status = path.stat()
        state = path, status.st_ino, status.st_mtime_ns
        if state not in self._checksums:
            data = path.read_bytes()
            self._checksums[state] = hashlib.sha256(data).hexdigest()
            self.contents[self._checksums[state]] = paper.read(data)
        return self.contents[self._checksums[state]]

    def consume(self):
        for path, contents in self.delivered().items():
            self.consumed.append(contents)
            path.unlink()

    @property
    def is_mounted(self):
        return not self._away.exists()

    def unmount(self):
        self.destination.rename(self._away)

    def mount(self):
        self._away.rename(self.destination)
