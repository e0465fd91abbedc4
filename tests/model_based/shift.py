"""The model: what is true of the paper and of the operator's words, beside what the station last listed."""

import time
from collections import Counter
from itertools import count
from string import ascii_uppercase

from tests.harness import until
from tests.model_based.paper import Side


class Shift:
    def __init__(self, station, rng):
        self.station, self.client, self.rng = station, station.client, rng
        self.sides = []  # all that were made, by their number
        self.names = count(1)  # for batches and files
        self._letters = count()
        self.batches = []  # their names, the open one last
        self.split = "manual"  # that of the open batch

        self.passes = Counter()  # how often each side came in as a page of its own
        self.sequences = []  # lists of sides that must be listed in that order
        self.upright = set()  # the sides that were fed upright, or put right by the operator
        self.said = {}  # for each page, what the operator last said of each matter
        self._groups = {}  # for each owner, those that the operator joined with it

        self.jam = None  # the source, sides and turn of a stack that has to be reloaded
        self.backs = []  # the stacks whose fronts were sent, each with a name for the file of its backs
        self.backs_of = {}  # for the first side in a file of fronts, the first in the file of their backs
        self.growing = None  # the name and sides of a file that may get more pages
        self.awaited = {}  # the checksum and last frame of each file that is not taken yet: its new sides
        self.class_names = {}  # by their ids
        self.exported = set()  # the batches that the operator has exported
        self.gone = set()  # the captures whose files are pruned
        self.may_prune_left_out = False
        self.was_unmounted = False

        self.status, self.pages = None, []
        self.dismissible = {term.word for term in self.client.terms() if term.dismissible}

    # Owners

    def new_owner(self):
        """Each letter has its own. In a library, a batch is one book."""
        number = next(self._letters) if self.station.is_mailroom else len(self.batches) - 1
        return ascii_uppercase[number % 26] * (1 + number // 26)

    def new_side(self, owner, kind="print"):
        self.sides.append(Side(len(self.sides), owner, kind))
        return self.sides[-1]

    def group_of(self, owner):
        return self._groups.get(owner, {owner})

    def join(self, pages):
        group = set().union(*(self.group_of(self.side_of(page).owner) for page in pages))
        self._groups |= dict.fromkeys(group, group)

    # Pages

    def expect(self, sides):
        self.passes.update(sides)

    def side_of(self, page):
        return self.station.shown_by(min(page.captures, key=lambda capture: capture.id))[0]

    def page(self, page_id):
        return next(page for page in self.pages if page.id == page_id)

    def original(self, side):
        """The oldest page of a side that is not discarded."""
        kept = [page for page in self.pages if self.side_of(page) == side and page.state != "discarded"]
        return min(kept, key=lambda page: page.id, default=None)

    def is_first_of_its_side(self, page):
        side = self.side_of(page)
        return not any(other.id < page.id and self.side_of(other) == side for other in self.pages)

    def in_documents(self, batch=None):
        return [page for page in self.pages if page.document and batch in (None, page.batch_name)]

    def waiting(self, batch=None):
        asked = (page for page in self.pages if page.state in ("review", "audit") or page.refeed)
        return [page for page in asked if batch in (None, page.batch_name)]

    def read_classes(self):
        classes = self.client.classes("content")
        self.class_names = {one.id: one.merged_into or one.name for one in classes}
        return {one.name: one for one in classes}

    def look(self):
        """Let the station finish its work, and list it."""
        is_watcher_at_work = bool(self.awaited)
        until(self._has_taken_the_files, failure="a watched file is never taken")
        self._list()
        while is_watcher_at_work:  # it goes on to pair the files, which `idle` does not wait for
            listed = self.pages
            self._list()
            is_watcher_at_work = self.pages != listed

    def _has_taken_the_files(self):
        if self.awaited:
            time.sleep(0.25)
            pages = self.station.daemon.pages(batch=self.batches[-1])
            held = {(capture.sha256, capture.frame) for page in pages for capture in page.captures}
            for last_page in held & self.awaited.keys():
                self.expect(self.awaited.pop(last_page))
        return not self.awaited

    def _list(self):
        self.status = self.client.wait_idle()
        self.pages = [page for batch in self.batches for page in self.station.daemon.pages(batch=batch)]

    def label(self, page):
        return f"page {page.id} ({self.side_of(page)})"
