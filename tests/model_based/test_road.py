"""A random shift at a real station: no side is lost, doubled or misplaced, and the operator's word stands.

ROAD_STEPS sets how many steps are played, and ROAD_SEED plays other ones.
"""

import os
import shutil
import tempfile
import threading
from collections import Counter
from contextlib import contextmanager
from functools import cache, partial
from itertools import count
from pathlib import Path

import numpy as np
import pikepdf
import pytest
from hypothesis import HealthCheck, Phase, seed, settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    initialize,
    invariant,
    precondition,
    rule,
    run_state_machine_as_test,
)

from scanner_agent import AgentError, Client
from scanner_agent.daemon.service import Daemon
from scanner_agent.store.files import checksum
from scanner_drivers.simulator.drawing import draw_page
from tests.backend.scripted import ScriptedScanner
from tests.harness import until
from tests.paper import master, pixels

STEPS = int(os.environ.get("ROAD_STEPS", 240))
STEPS_A_SHIFT = 40
CONFIG = """
learning.stages = ["content"]
protocols.fine = { dpi = 600 }
classes = { plain = "%s", precious = "fine" }
export.destinations.out = { path = "%s" }
"""

TURNS = st.sampled_from([0, 0, 0, 90, 180, 270])
PICK = st.integers(0, 99)
CLASSES = st.sampled_from(["plain", "precious", "other"])


@cache
def drawn(side):
    """Every fifth side is blank."""
    return draw_page("blank" if side % 5 == 4 else ("print", "music", "handwriting")[side % 3], side, 80)


@contextmanager
def unless_refused():
    try:
        yield
    except AgentError as error:
        if error.code not in ("conflict", "invalid", "not-found", "unconfirmed"):
            raise


class Shift(RuleBasedStateMachine):
    def __init__(self, preset, device, played):
        super().__init__()
        self.preset, self.device, self.played = preset, device, played
        self.folder = Path(tempfile.mkdtemp(dir=device.folder.parent))
        self.state, self.out = self.folder / "state", self.folder / "out"
        self.state.mkdir()
        self.out.mkdir()
        first_protocol = "default-300" if preset == "library" else "mail-300"
        (self.state / "config.toml").write_text(CONFIG % (first_protocol, self.out))

        self.new_sides, self.batch_numbers = count(), count(1)
        self.loaded = {}  # each image that went into the scanner, as its side and how it was turned
        self.captures = {}  # each capture's side and turn, told from its pixels
        self.page_of = {}  # each side's page
        self.orders = {}  # each batch's sides, as they must be listed
        self.manual = {}  # for each page, what the operator last said of each matter
        self.upright = set()  # the sides that must be upright: fed so, or put right by the operator
        self.jammed = None  # the source and sides of a stack that has to be reloaded
        self.start()
        self.open_batch()

    def start(self):
        self.daemon = Daemon(self.state, None, self.preset, ["sane:scripted"], self.state)
        self.thread = threading.Thread(target=self.daemon.run)
        self.thread.start()
        self.client = Client(self.state, operator="tester", timeout=120)

    def stop(self):
        self.client.close()
        self.daemon.stop()
        self.thread.join()

    def teardown(self):
        for page in self.client.all_pages():
            self.played.update(pages=1, rescanned=len(page.captures) > 1, pruned=master(page).pruned)
            self.played["turned rescans"] += len({self.captures.get(one.id) for one in page.captures}) > 1
        self.stop()
        shutil.rmtree(self.folder)

    def open_batch(self):
        self.batch = self.client.open_batch(f"batch {next(self.batch_numbers)}").name
        self.order = self.orders[self.batch] = []

    def load(self, sides, turn, faults=None):
        images = [np.ascontiguousarray(np.rot90(drawn(side), -turn // 90)) for side in sides]
        self.loaded |= {
            hash(image.tobytes()): (side, turn) for side, image in zip(sides, images, strict=True)
        }
        self.device.load(images, faults)

    def take_sides(self, number, turn):
        sides = [next(self.new_sides) for _ in range(number)]
        self.upright.update(sides if turn == 0 else [])
        return sides

    def pick(self, number):
        return self.page_of[self.order[number % len(self.order)]]

    def wait(self, outcome):
        return self.client.wait(outcome.job) if outcome.job else None

    def say(self, page, **edit):
        self.client.edit_pages([page], force=True, **edit)
        self.manual.setdefault(page, {}).update(edit)

    # Paper

    @initialize(turn=TURNS)
    def feed_a_first_stack(self, turn):
        self.feed("duplex", 2, turn, jam=7)

    @precondition(lambda self: not self.jammed)
    @rule(source=st.sampled_from(["feeder", "duplex"]), sheets=st.integers(1, 3), turn=TURNS, jam=PICK)
    def feed(self, source, sheets, turn, jam):
        per_sheet = 2 if source == "duplex" else 1
        sides = self.take_sides(sheets * per_sheet, turn)
        jam = min(jam % 8, len(sides))
        self.load(sides, turn, {jam: "jam"} if jam < len(sides) else None)
        job = self.wait(self.client.scan(source))
        assert (job.state == "failed") == (jam < len(sides)), job
        self.order += sides[:jam]
        if jam < len(sides):
            self.jammed = source, sides[jam - jam % per_sheet :], turn

    @precondition(lambda self: self.jammed)
    @rule()
    def reload(self):
        source, sides, turn = self.jammed
        self.load(sides, turn)
        assert self.wait(self.client.scan(source)).state == "done"
        self.order += [side for side in sides if side not in self.order]
        self.jammed = None

    @precondition(lambda self: not self.jammed)
    @rule(turn=TURNS, before=st.none() | PICK)
    def scan_on_the_glass(self, turn, before):
        [side] = self.take_sides(1, turn)
        place = len(self.order) if before is None or not self.order else before % len(self.order)
        self.load([side], turn)
        anchor = self.page_of[self.order[place]] if place < len(self.order) else None
        assert self.wait(self.client.scan("flatbed", before=anchor)).state == "done"
        self.order.insert(place, side)
        self.manual.get(anchor, {}).pop("cut", None)  # it passes to the new page, which joins that document

    @precondition(lambda self: not self.jammed)
    @rule(blank=st.booleans())
    def edit_a_page_before_it_is_judged(self, blank):
        self.order += self.take_sides(1, 0)
        self.load(self.order[-1:], 0)
        job = self.client.scan("feeder").job
        self.say(until(lambda: self.client.pages(job=job).pages)[0].id, blank=blank)
        self.client.wait(job)

    @precondition(lambda self: self.order and not self.jammed)
    @rule(page=PICK, turn=st.sampled_from([90, 180, 270, 0]))
    def refeed(self, page, turn):
        if not self.client.refeed_list(self.batch):
            with unless_refused():
                self.give_class(self.pick(page), "precious")
        if not self.client.refeed_list(self.batch):
            return
        group = self.client.refeed_list(self.batch)[0]
        sides = [self.captures[self.client.page(page).captures[0].id][0] for page in group.pages]
        self.load(sides[::-1], turn)
        assert self.wait(self.client.refeed(group.protocol, "feeder", self.batch)).state == "done"

    # The operator

    @precondition(lambda self: self.order)
    @rule(page=PICK, matter=st.sampled_from(["discarded", "blank", "cut"]), value=st.booleans())
    def edit(self, page, matter, value):
        with unless_refused():
            self.say(self.pick(page), **{matter: value})

    @precondition(lambda self: self.order)
    @rule(page=PICK)
    def put_upright(self, page):
        side, turn = self.captures[master(self.client.page(self.pick(page))).id]
        self.client.edit_pages([self.pick(page)], rotation=-turn % 360)
        self.upright.add(side)

    @precondition(lambda self: len(self.order) > 1 and not self.jammed)
    @rule(page=PICK, anchor=PICK)
    def move(self, page, anchor):
        side, before = (self.order[one % len(self.order)] for one in (page, anchor))
        if side != before:
            with unless_refused():
                self.client.move_page(self.page_of[side], before=self.page_of[before], force=True)
                self.order.remove(side)
                self.order.insert(self.order.index(before), side)
                for said in self.manual.values():
                    said.pop("cut", None)  # a move hands cuts on, to keep the documents whole

    @precondition(lambda self: self.order)
    @rule(page=PICK, label=CLASSES)
    def validate(self, page, label):
        with unless_refused():
            self.give_class(self.pick(page), label)

    def give_class(self, page, label):
        subject = self.lead_of(page)
        self.wait(self.client.validate(page, label))
        given = next(one for one in self.client.classes("content") if one.name == label)
        ids = {one.name: one.id for one in self.client.classes("content")}
        self.manual.setdefault(subject, {})["class"] = ids[given.merged_into or label]

    def lead_of(self, page):
        leads = (one.lead for one in self.client.all_documents(self.batch) if page in one.pages)
        return next(leads, None) or page

    @precondition(lambda self: self.order)
    @rule(page=PICK)
    def withdraw(self, page):
        self.client.withdraw([self.pick(page)], "content")
        self.manual.setdefault(self.lead_of(self.pick(page)), {})["class"] = None

    @rule(
        operation=st.sampled_from(["merge", "split", "deactivate", "reactivate", "reactivate"]), name=CLASSES
    )
    def change_classes(self, operation, name):
        with unless_refused():
            if operation == "merge":
                self.wait(self.client.merge_classes([name, "other"], "other"))
            elif operation == "split":
                self.wait(self.client.split_class(name, [f"{name} a", f"{name} b"]))
            else:
                self.wait(getattr(self.client, f"{operation}_class")(name))

    @rule()
    def restart(self):
        self.stop()
        self.start()

    # Delivery

    @precondition(lambda self: self.order and not self.jammed)
    @rule(finish=st.sampled_from([False, False, True]))
    def answer_everything_and_export(self, finish):
        for _ in range(20):
            self.client.wait_idle()
            waiting = [page for page in self.listed(self.batch) if page.state == "review" or page.refeed]
            for page in waiting:
                if page.id not in self.page_of.values():
                    self.say(page.id, discarded=True)
                    continue
                self.client.edit_pages([page.id], checked=True, waived=True)
                if not self.client.page(page.id).decision:
                    self.give_class(page.id, "answered")
            if not waiting:
                break
        if finish:
            self.client.finish_batch(force=True)
        job = self.wait(self.client.export("out", self.batch, again=True))
        assert job.state == "done", job
        self.check_delivery()
        self.played["exports"] += 1
        if finish:
            self.open_batch()
            self.feed("feeder", 2, 0, jam=7)

    def check_delivery(self):
        pages = [page for page in self.listed(self.batch) if page.document]
        if self.preset == "mailroom":
            pages = [page for page in pages if not page.blank or page.state == "validated"]
        place = {page.id: index for index, page in enumerate(pages)}
        files = [one for one in self.client.deliveries(self.batch) if one.contents.kind in ("master", "pdf")]
        files.sort(
            key=lambda one: place[one.contents.parts[0].page] if one.file.endswith(".pdf") else one.file
        )
        parts = [part for one in files for part in one.contents.parts]
        assert [(part.page, part.capture) for part in parts] == [(page.id, master(page).id) for page in pages]
        for one in files:
            if one.contents.kind == "master":
                assert (
                    checksum(self.out / one.file) == master(pages[place[one.contents.parts[0].page]]).sha256
                )
            else:
                with pikepdf.open(self.out / one.file) as pdf:
                    assert len(pdf.pages) == len(one.contents.parts)
                assert all(part.rotation == pages[place[part.page]].rotation for part in one.contents.parts)

    @rule()
    def prune(self):
        assert self.wait(self.client.prune()).state == "done"

    # What must always hold

    def listed(self, batch):
        return self.client.pages(batch, limit=500).pages

    def side_shown(self, capture):
        if capture.id not in self.captures:
            step = capture.dpi // 300
            self.captures[capture.id] = self.loaded[hash(pixels(capture)[::step, ::step].tobytes())]
        return self.captures[capture.id][0]

    @invariant()
    def every_side_is_held_or_delivered_once_in_order_and_upright(self):
        self.played["steps"] += 1
        assert self.client.wait_idle().warnings == [] or self.only_protocols_are_missing()
        for batch, order in self.orders.items():
            found = []
            for page in self.listed(batch):
                shown = [self.side_shown(one) for one in page.captures if not self.is_stray(one)]
                side = self.side_shown(page.captures[0])
                assert set(shown) == {side} or all(one % 5 == 4 for one in shown), page
                if self.page_of.setdefault(side, page.id) != page.id:
                    # The station was not sure that this sheet had come before, and says so.
                    assert page.flags or page.reasons or page.state in ("discarded", "blank"), page
                    continue
                found.append(side)
                self.check_page(batch, side, page)
            assert found == order

    def only_protocols_are_missing(self):
        return all("has no protocol" in warning for warning in self.client.status().warnings)

    def is_stray(self, capture):
        """A rescan took whatever lay on the glass. If that was another sheet, it is kept and marked."""
        return not capture.master and any("does not show the same page" in note for note in capture.notes)

    def check_page(self, batch, side, page):
        best = master(page)
        if best.pruned:
            files = [one for one in self.client.deliveries(batch) if (self.out / one.file).exists()]
            assert best.id in [part.capture for one in files for part in one.contents.parts], page
        else:
            assert Path(best.path).stat().st_size == best.size
        if side in self.upright and side % 5 != 4:
            assert (page.rotation + self.captures[best.id][1]) % 360 == 0, page
        assert not page.blank or side % 5 == 4 or self.manual.get(page.id, {}).get("blank"), page

    @invariant()
    def what_the_operator_said_stands(self):
        names = {one.id: one.merged_into or one.name for one in self.client.classes("content")}
        for page in self.client.pages(ids=list(self.manual), limit=500).pages:
            said = self.manual[page.id]
            shown = {"discarded": page.state == "discarded", "blank": page.blank, "cut": page.cut}
            assert all(shown[matter] == said[matter] for matter in said.keys() & shown.keys()), (said, page)
            assert page.validated.content == names.get(said.get("class")), (said, page)


@pytest.fixture
def device(tmp_path, monkeypatch):
    device = ScriptedScanner(tmp_path / "device")
    for name, value in device.environment.items():
        monkeypatch.setenv(name, value)
    return device


@pytest.mark.parametrize("preset", ["library", "mailroom"])
def test_a_shift_that_takes_every_kind_of_step(preset, device):
    """A short random run may leave some kinds out."""
    played = Counter()
    shift = Shift(preset, device, played)
    steps = [
        partial(shift.feed, "duplex", 2, 0, jam=3),
        shift.restart,
        shift.reload,
        partial(shift.scan_on_the_glass, 180, before=1),
        partial(shift.put_upright, 1),
        partial(shift.validate, 1, "precious"),
        partial(shift.edit_a_page_before_it_is_judged, blank=False),
        partial(shift.edit, 3, "cut", True),
        partial(shift.refeed, 3, 90),
        partial(shift.refeed, 3, 180),
        partial(shift.answer_everything_and_export, finish=False),
        partial(shift.move, 0, 4),
        partial(shift.withdraw, 0),
        partial(shift.change_classes, "split", "precious"),
        partial(shift.answer_everything_and_export, finish=True),
        shift.prune,
    ]
    try:
        for step in steps:
            step()
            shift.every_side_is_held_or_delivered_once_in_order_and_upright()
            shift.what_the_operator_said_stands()
    finally:
        shift.teardown()
    assert played["turned rescans"] and played["pruned"]


@pytest.mark.timeout(0 if "ROAD_STEPS" in os.environ else 300)
@pytest.mark.parametrize("preset", ["library", "mailroom"])
def test_no_shift_loses_a_side_or_overwrites_the_operator(preset, device):
    played = Counter()
    run_state_machine_as_test(
        seed(int(os.environ.get("ROAD_SEED", 0)))(lambda: Shift(preset, device, played)),
        settings=settings(
            max_examples=STEPS // (2 * STEPS_A_SHIFT),
            stateful_step_count=STEPS_A_SHIFT,
            deadline=None,
            database=None,
            phases=[Phase.generate],
            suppress_health_check=list(HealthCheck),
        ),
    )
    print(preset, dict(played))
    assert played["steps"] > STEPS // 10
