"""A played operator at a real station that starts empty, with default settings.

Files come through a watched folder. The operator answers the first of `questions` until none is left, and
every page that is shown counts, whatever the reason. Only the gaps that a book really has are counted apart.
"""

import shutil
import tempfile
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path

from scanner_agent.wire import views
from tests.harness import Daemon, until
from tools.benchmarks.learner.corpus import Corpus
from tools.benchmarks.learner.report import table
from tools.benchmarks.page_numbers import after_true_gaps, near, true_number

SET_ASIDE = ("county-regiment", "war-service")
"""These books, and every second document of the intake, played no part in choosing rules or constants."""

Row = dict[str, str]


@dataclass(frozen=True)
class Outcome:
    """Of one file, which is a page of a book or a document."""

    row: Row
    shown_for: str | None
    label: str | None
    after_true_gap: bool = False
    """The station named pages before it that are indeed not there."""

    @property
    def wrong(self) -> bool:
        return not self.shown_for and self.label not in (self.row["label"], self.row.get("also", ""))


class Operator:
    def __init__(self, daemon: Daemon, source: Path, tray: Path) -> None:
        self._daemon, self._client, self._source, self._tray = daemon, daemon.client, source, tray
        self._rows: dict[str, Row] = {}
        self._shown: dict[str, str] = {}
        self._pages = 0
        self._near_gaps: set[str] = set()
        self._named_gaps: set[str] = set()

    def open_batch(self, name: str, rows: Sequence[Row] = ()) -> None:
        """`rows` are the pages of a book, by which the operator knows where it has gaps."""
        self._client.open_batch(name)
        gaps = near(after_true_gaps(list(map(true_number, rows))))
        self._near_gaps = {row["file"] for place, row in enumerate(rows) if place in gaps}

    def feed(self, rows: Sequence[Row]) -> None:
        for row in rows:
            name = f"{len(self._rows):05}{Path(row['file']).suffix}"
            self._rows[name] = row
            self._pages += int(row.get("pages", 1))
            shutil.copy(self._source / row["file"], self._tray.parent / name)
            (self._tray.parent / name).rename(self._tray / name)
        until(lambda: self._client.status().pages >= self._pages, seconds=3600)
        while self._client.wait_idle() and (questions := self._client.questions(limit=1).pages):
            self._answer(questions[0])

    def _answer(self, page: views.Page) -> None:
        name = Path(page.file).name
        row = self._rows[name]
        if page.questions[0].kind == "sequence":
            if row["file"] in self._near_gaps:
                self._named_gaps.add(name)
            else:
                self._shown.setdefault(name, "out-of-sequence")
            self._client.answer([page.id], "as-printed")
            return
        self._shown.setdefault(name, page.reasons[0] if page.reasons else page.state)
        also = row.get("also")
        label = also if also and page.content and page.content.best == also else row["label"]
        self._client.validate(page.id, label, "distinct" if "blurred" in page.reasons else None)
        if self._client.page(page.id).reasons:
            self._client.edit_pages([page.id], checked=True)
        if left := self._client.page(page.id).reasons:
            raise RuntimeError(f"The played operator cannot answer {left} of {row['file']}.")

    def outcomes(self) -> list[Outcome]:
        labels = {Path(page.file).name: page.decision.label for page in self._daemon.pages() if page.decision}
        return [
            Outcome(row, self._shown.get(name), labels.get(name), name in self._named_gaps)
            for name, row in self._rows.items()
        ]


@contextmanager
def _station(source: Path, preset: str) -> Iterator[Operator]:
    with tempfile.TemporaryDirectory() as folder:
        (tray := Path(folder) / "tray").mkdir()
        config = "folder.settle_seconds = 0\nocr.background = false\nocr.page_numbers = true"
        daemon = Daemon(folder, f"folder:{tray}", preset=preset, config=config).start()
        try:
            yield Operator(daemon, source, tray)
        finally:
            daemon.kill()


def _figures(name: str, outcomes: Sequence[Outcome]) -> list[object]:
    alone = [one for one in outcomes if not one.shown_for]
    wrong = sum(one.wrong for one in alone)
    shown = Counter(one.shown_for for one in outcomes if one.shown_for)
    return [
        name,
        len(outcomes),
        f"{len(alone) / len(outcomes):.1%}",
        f"{wrong} ({wrong / max(len(alone), 1):.1%})",
        ", ".join(f"{count} {reason}" for reason, count in shown.most_common()),
    ]


def _missed(outcomes: Sequence[Outcome]) -> str:
    others = [one for one in outcomes if one.row["label"] != "print"]
    missed = sum(one.wrong and one.label in ("print", None) for one in others)
    return f"{missed} of {len(others)} ({missed / len(others):.1%})"


def _volumes(corpus: Corpus, whole: bool) -> str:
    with _station(corpus.folder / "volumes", "library") as operator:
        for book, group in groupby(corpus.files("volumes"), lambda row: row["source"]):
            operator.open_batch(book, pages := list(group))
            for rows in [pages] if whole else ([row] for row in pages):
                operator.feed(rows)
        outcomes = operator.outcomes()
    parts = {
        "All five": outcomes,
        "The two set aside": [one for one in outcomes if one.row["source"] in SET_ASIDE],
    }
    head = ["Books", "Pages", "Never shown", "Wrong among those", "Shown for", "Left as print", "True gaps"]
    return table(
        head,
        (
            [*_figures(name, part), _missed(part), sum(one.after_true_gap for one in part)]
            for name, part in parts.items()
        ),
    )


def page_by_page(corpus: Corpus) -> str:
    return _volumes(corpus, whole=False)


def fed_whole(corpus: Corpus) -> str:
    return _volumes(corpus, whole=True)


def intake(corpus: Corpus) -> str:
    with _station(corpus.folder / "intake", "mailroom") as operator:
        for row in corpus.files("intake"):
            operator.feed([row])
        outcomes = operator.outcomes()
    head = ["Documents", "Count", "Never shown", "Wrong among those", "Shown for"]
    return table(head, [_figures("All", outcomes), _figures("The half set aside", outcomes[1::2])])
