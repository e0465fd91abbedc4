"""A library's watched folder follows a book scanner that renames, renumbers and overwrites its files."""

import io
import random
import shutil
from datetime import datetime
from functools import cache
from pathlib import Path

import pytest
from PIL import Image, ImageDraw

from scanner_agent.domain.acts import Act
from scanner_agent.domain.errors import AgentError
from scanner_agent.editing import acts, batches, books, edits
from scanner_agent.erase import records
from scanner_agent.learning import undo
from scanner_agent.scanning.scanner_session import ScanOptions
from scanner_agent.scanning.watched.watcher import Watcher
from scanner_agent.wire import requests
from tests import paper


@cache
def shot(number, thumb=False):
    """A page's file. Its width tells which page it is."""
    if number < 100:
        picture = Image.new("L", (40 + number, 60), 200)
    else:
        picture = Image.fromarray(paper.page("print", number)).convert("L")
        picture = picture.crop((0, 0, picture.width - number % 100, picture.height))
    if thumb:
        ImageDraw.Draw(picture).ellipse((-40, 300, 70, 380), 90)
    picture.save(file := io.BytesIO(), "PNG", dpi=(150, 150))
    return file.getvalue()


class Lab:
    def __init__(self, store, inbox):
        self.store, self.inbox = store, inbox
        inbox.mkdir()
        self.restart()

    def restart(self):
        self.watcher = Watcher(self.store, self.inbox, 0, ScanOptions(min_free_mb=0))

    def save(self, name, number, **options):
        (self.inbox / name).parent.mkdir(exist_ok=True, parents=True)
        (self.inbox / f"{name}.png").write_bytes(shot(number, **options))

    def shoot(self, folder, *numbers):
        for place, number in enumerate(numbers, 1):
            self.save(f"{folder}/{place}", number)
        self.look()

    def rename(self, old, new):
        (self.inbox / new).parent.mkdir(exist_ok=True)
        (self.inbox / f"{old}.png").rename(self.inbox / f"{new}.png")

    def look(self):
        self.watcher.work()
        assert not self.watcher.problems

    def pages(self, batch):
        self.look()
        return self.store.pages.where(batch=batches.find(self.store, batch).id)

    def book(self, batch):
        """Each page's number, with its flags if it has any."""
        return [
            (page.width - 40, *page.observed.flags) if page.observed.flags else page.width - 40
            for page in self.pages(batch)
        ]


@pytest.fixture
def lab(store, tmp_path):
    return Lab(store, tmp_path / "inbox")


def test_each_subfolder_is_a_batch_and_other_files_go_to_the_open_one(lab, store):
    batches.select(store, "PPN222")
    books.edit(store, "anna", requests.EditBatch("PPN222", dpi=400))
    batches.select(store, "loose")
    lab.shoot("PPN111", 1, 2)
    lab.shoot("PPN222", 3)
    assert batches.in_hand(store).name == "PPN222"
    books.edit(store, "anna", requests.EditBatch("PPN111", new_name="Faust", dpi=600))
    lab.save("PPN111/3", 4)
    lab.save("note", 5)
    assert [lab.book(name) for name in ("Faust", "PPN222", "loose")] == [[1, 2, 4], [3], [5]]
    assert [page.dpi for name in ("Faust", "PPN222") for page in lab.pages(name)] == [600, 600, 600, 400]


@pytest.mark.parametrize("seed", range(8))
def test_the_book_has_the_folders_order_however_its_files_are_renumbered(lab, seed):
    rng, book = random.Random(seed), [0, 1, 2]
    lab.shoot("b", *book)
    ids = {page.width: page.id for page in lab.pages("b")}
    for number in range(3, 8):
        is_down, place = rng.random() < 0.4, rng.randrange(len(book))
        if rng.random() < 0.7:
            steps = [(lab.rename, f"b/{one}", f"b/{one + 1}") for one in range(len(book), place, -1)]
            steps.append((lab.save, f"b/{place + 1}", number))
            book.insert(place, number)
        else:
            one, other, aside = f"b/{place + 1}", "b/1", rng.choice(["b/.aside", "b/aside"])
            steps = [(lab.rename, *names) for names in [(one, aside), (other, one), (aside, other)] if place]
            book[0], book[place] = book[place], book[0]
        for step, *arguments in steps:
            step(*arguments)
            if not is_down and rng.random() < 0.6:
                lab.look()
        if is_down:
            lab.restart()
        assert lab.book("b") == book
        assert all(ids.setdefault(page.width, page.id) == page.id for page in lab.pages("b"))
    assert [Path(page.file).stem for page in lab.pages("b")] == [str(one + 1) for one in range(len(book))]


def test_a_file_that_has_gone_deletes_nothing_and_asks_once_its_name_is_taken(lab):
    lab.shoot("b", 1, 2, 3)
    (lab.inbox / "b/2.png").unlink()
    assert lab.book("b") == [1, 2, 3]
    lab.rename("b/3", "b/2")
    assert lab.book("b") == [1, (2, "file-gone"), 3]
    shutil.rmtree(lab.inbox / "b")
    assert lab.book("b") == [1, (2, "file-gone"), 3]


def test_a_page_that_was_moved_by_hand_keeps_its_place(lab, store):
    lab.shoot("b", 1, 2, 3)
    first, _, last = lab.pages("b")
    edits.move(store, "anna", requests.MovePage(last.id, after=first.id))
    lab.rename("b/3", "b/4")
    lab.rename("b/2", "b/3")
    lab.save("b/2", 4)
    assert lab.book("b") == [1, 3, 4, 2]


def test_a_page_whose_move_was_undone_follows_its_file_again(lab, store):
    lab.shoot("b", 1, 2, 3)
    first, _, last = lab.pages("b")
    with acts.recording(store, Act(operator="anna", kind="move")) as act:
        edits.move(store, "anna", requests.MovePage(last.id, after=first.id))
    undo.take_back(store, "anna", act)
    lab.rename("b/3", "b/0")
    assert lab.book("b") == [3, 1, 2]


def test_an_erased_page_does_not_come_back_from_its_file(lab, store):
    lab.shoot("b", 1, 2)
    with store.transaction():
        records.erase(store, "anna", lab.pages("b")[:1])
    lab.restart()
    assert len(lab.pages("b")) == 2


def test_a_renamed_folder_keeps_its_book_though_new_files_sort_before_it(lab):
    lab.shoot("job", 1, 2, 3)
    (lab.inbox / "job").rename(lab.inbox / "title")
    lab.save("title/0", 4)
    lab.restart()
    lab.shoot("job", 105, 106)
    assert (lab.book("job"), len(lab.book("job (2)"))) == ([4, 1, 2, 3], 2)


def test_an_overwritten_file_is_a_retake_even_in_a_finished_book(lab, store):
    lab.save("b/1", 101, thumb=True)
    lab.save("b/2", 2)
    page, _ = lab.pages("b")
    batches.finish(store, "anna", batches.find(store, "b"))
    lab.shoot("next", 3)
    for count, thumb in enumerate([False, True], 2):
        lab.save("b/1", 101, thumb=thumb)
        now, _ = lab.pages("b")
        captures = store.captures.where(page=page.id)
        assert (now.id, now.derived.master, now.observed.basis) == (page.id, *[captures[-1].id] * 2)
        assert (store.folder / captures[-1].path).read_bytes() == shot(101, thumb)
        assert sum((store.folder / one.path).exists() for one in captures) == count
    assert (batches.find(store, "b").state, lab.book("next")) == ("finished", [3])


def test_another_page_under_an_old_name_waits_beside_the_first(lab, store):
    lab.shoot("b", 101, 2)
    batches.finish(store, "anna", batches.find(store, "b"))
    lab.save("b/1", 102)
    old, new, _ = lab.pages("b")
    assert (old.observed.flags, new.observed.flags, new.observed.twin) == ([], ["maybe-same"], old.id)
    assert batches.find(store, "b").state == "open"


def test_a_folder_that_is_renamed_keeps_its_batch_and_a_stray_file_is_asked_about(lab, store):
    lab.shoot("a", 1, 2, 3)
    (lab.inbox / "a").rename(lab.inbox / "A1")
    lab.save("A1/4", 4)
    assert lab.book("a") == [1, 2, 3, 4]
    lab.rename("A1/4", "b/1")
    assert (lab.book("a"), lab.book("b")) == ([1, 2, 3, (4, "file-gone")], [4])
    assert len(store.batches.ids()) == 2


def test_a_finished_book_is_reopened_by_a_late_page_but_not_by_the_next_book_in_its_folder(lab, store):
    lab.shoot("job", 1, 2)
    batches.finish(store, "anna", batches.find(store, "job"))
    lab.save("job/1a", 3)
    assert (lab.book("job"), batches.find(store, "job").state) == ([1, 3, 2], "open")
    batches.finish(store, "anna", batches.find(store, "job"))
    shutil.rmtree(lab.inbox / "job")
    lab.shoot("job", 5, 6)
    assert (lab.book("job"), lab.book("job (2)")) == ([1, 3, 2], [5, 6])


def test_a_file_says_what_made_it_and_when_and_a_palette_of_one_bit_is_line_art(lab, store):
    tags = Image.Exif()
    tags.update({271: "Zeutschel", 272: "OS 12002", 306: "2019:05:04 10:30:00"})
    Image.new("L", (40, 60)).save(lab.inbox / "1.tif", exif=tags)
    picture = Image.new("P", (40, 60))
    picture.putpalette([255, 255, 255, 0, 0, 0])
    picture.save(lab.inbox / "2.png", bits=1)
    lab.look()
    tagged, plain = store.captures.where()
    assert (tagged.made_by, tagged.made_at) == (
        "Zeutschel OS 12002",
        datetime(2019, 5, 4, 10, 30).timestamp(),
    )
    assert (plain.made_by, plain.made_at, plain.mode, plain.depth) == (None, None, "lineart", 1)


def test_no_batch_comes_to_go_by_another_ones_identifier(lab, store):
    lab.shoot("Faust", 1)
    books.edit(store, "anna", requests.EditBatch("Faust", identifier="PPN111"))
    with pytest.raises(AgentError, match="Batch Faust goes by that identifier already"):
        batches.select(store, "ppn111")
    lab.shoot("PPN111", 2)
    assert [(one.name, lab.book(one.name)) for one in store.batches.where()] == [
        ("Faust", [1]),
        ("PPN111 (2)", [2]),
    ]
    books.edit(store, "anna", requests.EditBatch("PPN111 (2)", identifier="Faust"))
    with pytest.raises(AgentError, match="identifier already"):
        books.edit(store, "anna", requests.EditBatch("Faust", identifier=""))
