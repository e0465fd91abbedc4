"""Which pages the files of a watched folder become, and in what order."""

from pathlib import Path

import pikepdf
import pytest
from PIL import Image

from scanner_agent import AgentError
from scanner_agent.scanning.watched.two_passes import side_of
from tests import paper
from tests.harness import Daemon, run, until


@pytest.fixture(scope="module")
def mailroom(tmp_path_factory):
    folder = tmp_path_factory.mktemp("watching")
    (folder / "inbox" / "double-sided").mkdir(parents=True)
    config = "folder.settle_seconds = 0\nlearning.stages = ['content']"
    config += "\nsimulator.stack = 1\nsimulator.resolutions = [75]"
    daemon = Daemon(folder, f"folder:{folder / 'inbox'}", "sim:", preset="mailroom", config=config).start()
    daemon.inbox = folder / "inbox"
    yield daemon
    daemon.kill()
    assert "Traceback" not in daemon.log.read_text(), daemon.log.read_text()


@pytest.fixture
def desk(mailroom, request):
    return Desk(mailroom, request.node.name[:40])


class Desk:
    """Sends files into a batch of its own."""

    def __init__(self, daemon, batch):
        self.daemon, self.client, self.batch = daemon, daemon.client, batch
        self.client.open_batch(batch, pinned_class="letter")

    def send(self, name, *seeds, **options):
        first, *others = (
            Image.fromarray(paper.page("letter", seed)).convert("L").reduce(2) for seed in seeds
        )
        draft, before = self.daemon.inbox / f".draft{Path(name).suffix}", self._captures()
        first.save(draft, save_all=True, append_images=others, **{"dpi": (75, 75)} | options)
        (self.daemon.inbox / name).parent.mkdir(exist_ok=True)
        draft.rename(self.daemon.inbox / name)
        until(lambda: self._captures() > before and all(one.state != "captured" for one in self.pages()))

    def _captures(self):
        return sum(len(page.captures) for page in self.pages())

    def pages(self):
        return self.daemon.pages(batch=self.batch)

    def documents(self):
        named = {page.id: f"{Path(page.file).stem}:{page.page}" for page in self.pages()}
        return [" ".join(named[page] for page in one.pages) for one in self.client.all_documents(self.batch)]

    def unpaired(self):
        batch = self.client.status().batch.id
        return {
            Path(one.file).stem: one.pages[0] for one in self.client.status().unpaired if one.batch == batch
        }

    def warned(self, words):
        return any(words in warning for warning in self.client.status().warnings)

    def told(self, words):
        return any(words in notice.message for notice in self.client.status().notices)


def test_a_late_file_takes_its_place_by_name_or_is_flagged(desk, tmp_path):
    for seed, name in enumerate(["p1", "p10", "p2-1", "p2"]):
        desk.send(f"{name}.tif", *range(10 * seed, 10 * seed + 1 + (name == "p2")))
    assert desk.documents() == ["p1:1", "p2:1 p2:2", "p2-1:1", "p10:1"]
    desk.client.move_page(desk.pages()[2].id, before=desk.pages()[1].id)
    desk.send("p3.tif", 50)
    assert desk.documents()[-1] == "p3:1"
    assert not desk.pages()[-1].flags, "the order of whole documents matters little"
    desk.client.open_batch(desk.batch, document_sheets=100)
    desk.send("p2-2.tif", 60)
    until(lambda: "out-of-order" in desk.pages()[-1].reasons)


def test_a_file_that_grows_is_one_document_and_keeps_what_was_said(desk, tmp_path):
    desk.send("scan.pdf", 0)
    desk.send("then.pdf", 5)
    desk.client.validate(desk.pages()[0].id, "invoice")
    desk.send("scan.pdf", 0, 1)
    desk.send("scan.pdf", 0, 1, 2)
    assert desk.documents() == ["scan:1 scan:2 scan:3", "then:1"]
    assert len({paper.master(page).path for page in desk.pages()[:3]}) == 1
    copies = {Path(capture.path) for page in desk.pages()[:3] for capture in page.captures}
    until(lambda: [(desk.daemon.state / copy).exists() for copy in sorted(copies)] == [False, False, True])
    desk.client.finish_batch(desk.batch)
    desk.daemon.cli("export", tmp_path, "--batch", desk.batch)
    [delivered] = (tmp_path / "invoice").glob("*.pdf")
    with pikepdf.open(delivered) as document:
        assert len(document.pages) == 3
    desk.daemon.cli("prune", "--batch", desk.batch, "--check", tmp_path)
    assert not any((desk.daemon.state / copy).exists() for copy in copies)
    desk.daemon.cli("verify")


def test_an_earlier_state_that_holds_more_than_it_shows_is_kept(desk):
    desk.send("noted.pdf", 0, subject="Do not pay")
    desk.send("noted.pdf", 0, 1)
    desk.send("other.pdf", 2)
    assert desk.documents()[0] == "noted:1 noted:2"
    assert [capture.pruned for capture in desk.pages()[0].captures] == [False, False]


def test_a_name_that_comes_again_with_other_pages_is_other_mail(desk):
    desk.send("again.tif", 0, 1)
    desk.send("again.tif", 2)
    assert not desk.told("again.tif")
    desk.send("again.tif", 2, 3)
    desk.send("again.tif", 2, 4)
    assert desk.documents() == ["again:1 again:2"] * 3
    until(lambda: desk.told("again.tif has changed since it was taken"))
    assert ["changed-file" in page.reasons for page in desk.pages()] == [False] * 4 + [True] * 2


def test_a_file_that_is_moved_within_the_folder_is_not_sent_again_unasked(desk):
    desk.send("sent.tif", 71, 72)
    desk.client.open_batch("next day", pinned_class="letter")
    (desk.daemon.inbox / "done").mkdir()
    (desk.daemon.inbox / "sent.tif").rename(desk.daemon.inbox / "done" / "sent.tif")
    until(lambda: desk.told("was moved or renamed"))
    assert ["changed-file" in page.flags for page in desk.daemon.pages(batch="next day")] == [True] * 2


@pytest.mark.parametrize(
    ("name", "side"),
    [
        ("fronts/0001.pdf", "front"),
        ("Smith BACKS (2).pdf", "back"),
        ("letter-back_01.tif", "back"),
        ("Front Desk/backs.pdf", "back"),
        ("Front Desk_0001.pdf", None),
        ("Back Office_0001.pdf", None),
        ("feedbacks.pdf", None),
    ],
)
def test_the_side_that_a_name_gives(name, side):
    assert side_of(f"/srv/fronts/double-sided/{name}") == side


def test_names_that_agree_but_for_the_side_are_paired_in_any_order(desk):
    desk.send("double-sided/A-fronts.tif", 1, 3)
    desk.send("double-sided/B-fronts.tif", 5, 7)
    assert list(desk.unpaired()) == ["A-fronts", "B-fronts"]
    desk.send("double-sided/A-backs.tif", 4, 2)
    desk.send("double-sided/B-backs.tif", 8, 6)
    for seed, name in enumerate(["backs/C", "backs/D", "fronts/C", "fronts/D"]):
        desk.send(f"double-sided/{name}.tif", 10 + seed)
    until(lambda: not desk.unpaired())
    assert desk.documents() == [
        *(f"{one}-fronts:1 {one}-backs:2 {one}-fronts:2 {one}-backs:1" for one in "AB"),
        *("C:1 C:1", "D:1 D:1"),
    ]
    assert [(page.sheet, page.side) for page in desk.pages()[1:3]] == [(1, "back"), (2, "front")]


@pytest.mark.parametrize(
    "files",
    [
        ["one", "two"],
        ["Front Office_7", "Back Office_7"],
        ["fronts/scan1", "backs/scan2"],
        ["fronts/run1", "fronts/run2", "backs/run1"],
        ["fronts/same", "fronts/same", "backs/same"],
    ],
    ids=" ".join,
)
def test_a_turn_a_count_or_a_counter_pairs_nothing(mailroom, files):
    desk = Desk(mailroom, files[0])
    for seed, name in enumerate(files):
        desk.send(f"double-sided/{name}.tif", seed)
    desk.send(f"after {files[0][-3:]}.tif", 9)
    assert [page.state for page in desk.pages()[:-1]] == ["unpaired"] * len(files)
    assert len(desk.documents()) == len(files) + 1
    assert desk.warned("wait for their other sides")


def test_counters_that_are_out_of_step_pair_nothing_when_the_files_come_at_once(desk):
    held = desk.daemon.inbox / ".held"
    held.mkdir()
    for seed, name in enumerate(["backs-1", "fronts-1", "fronts-2"], 80):
        Image.fromarray(paper.page("letter", seed)).reduce(2).save(held / f"{name}.tif")
    held.rename(desk.daemon.inbox / "double-sided" / "copier")
    until(lambda: len(desk.pages()) == 3)
    desk.send("then this.tif", 9)
    assert list(desk.unpaired()) == ["backs-1", "fronts-1", "fronts-2"]


def test_a_name_that_is_used_again_pairs_nothing(desk):
    for seed, name in enumerate(["fronts", "backs", "backs", "fronts"]):
        desk.send(f"double-sided/{name}.tif", seed)
    desk.send("after all.tif", 9)
    assert desk.documents() == ["fronts:1 backs:1", "backs:1", "fronts:1", "after all:1"]


def test_the_operator_pairs_files_or_keeps_them_apart_and_can_undo_either(desk):
    for name, seeds in {"a": (1, 3), "b": (5,), "c": (4, 9, 2)}.items():
        desk.send(f"double-sided/{name}.tif", *seeds)
    a, b, c = desk.unpaired().values()
    with pytest.raises(AgentError, match="2 fronts and 3 backs"):
        desk.client.pair_files(a, c)
    desk.client.edit_pages([c + 1], discarded=True)
    desk.daemon.cli("page", "pair", a, c)
    with pytest.raises(AgentError, match="paired already"):
        desk.client.keep_apart(c)
    desk.daemon.cli("page", "apart", b)
    assert (desk.documents(), desk.unpaired()) == (["a:1 c:3 a:2 c:1", "b:1"], {})
    desk.daemon.cli("page", "unpair", c)
    desk.client.unpair_file(b)
    assert (desk.documents(), list(desk.unpaired())) == (["a:1 a:2", "c:1 c:3", "b:1"], ["a", "b", "c"])
    desk.client.pair_files(c, a)
    assert desk.documents() == ["c:1 a:2 c:3 a:1", "b:1"]
    assert desk.client.status().batch.sheets == 3


def test_the_scanners_passes_and_the_folders_never_meet(desk):
    desk.send("double-sided/E-fronts.tif", 1)
    with pytest.raises(AgentError, match="fronts"):
        desk.client.scan("backs")
    desk.daemon.scan("fronts")
    desk.send("double-sided/F-backs.tif", 2)
    desk.daemon.scan("backs")
    assert list(desk.unpaired()) == ["E-fronts", "F-backs"]
    scanned = [page for page in desk.pages() if not page.file]
    assert [(page.side, page.sheet) for page in scanned] == [("front", 2), ("back", 2)]


def test_a_name_stays_on_its_line(desk):
    name = "x\x1b[2J\nWarning   forged"
    for seeds in [(1, 2), (1, 3)]:
        desk.send(f"{name}.tif", *seeds)
    (desk.daemon.inbox / f"{name}.xps").touch()
    until(lambda: desk.warned("is of a type that is not read") and desk.told("forged"))
    shown = run("status", "--state", desk.daemon.state).stdout
    for text in (shown, desk.daemon.log.read_text()):
        assert ascii(name)[1:-1] in text
        assert "\x1b" not in text
        assert "\nWarning   forged" not in text
    (desk.daemon.inbox / f"{name}.xps").unlink()
    until(lambda: not desk.warned("is of a type that is not read"))


def test_files_without_a_resolution_are_warned_of_until_one_is_declared(desk):
    desk.send("shot.png", 1, dpi=None)
    assert desk.warned("shot.png gives no resolution")
    desk.client.configure(folder_dpi=300)
    assert not desk.warned("gives no resolution")
    desk.client.configure(folder_dpi=None)
