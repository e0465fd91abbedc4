"""A document as a PDF: its scans as pictures, and the pages of imported PDFs as they are."""

import functools
import tempfile
import zlib
from collections import defaultdict
from collections.abc import Iterator
from concurrent.futures import wait
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import msgspec
import pikepdf

from scanner_agent.domain.book import Book, marked_title
from scanner_agent.domain.reading import Reading, Word
from scanner_agent.export import masters, pictures
from scanner_agent.export.folder import FileError
from scanner_agent.export.naming import UNSORTED, scan_time
from scanner_agent.export.pdf import assembly, scans, text_layer
from scanner_agent.export.pdf.assembly import PdfPage
from scanner_agent.export.pdf.imported import Original, Unread
from scanner_agent.export.task import Task
from scanner_agent.imaging.ocr.page import words_within
from scanner_agent.wire import views
from scanner_agent.wire.envelope import CHUNK
from scanner_agent.wire.exports import Part
from scanner_drivers.supervisor import Child, ChildError, Pool

_SECONDS = 600.0
"""The time limit for one call to the child, which copies a thousand pages in a few seconds."""

_children = Pool(lambda: Child(Path(__file__).with_name("child.py"), quiet=True))


def render(task: Task) -> Iterator[bytes]:
    with ExitStack() as stack:
        scratch = Path(stack.enter_context(tempfile.TemporaryDirectory(dir=task.sources.scratch)))
        with Path(_Document(task, scratch, stack).write()).open("rb") as file:
            while chunk := file.read(CHUNK):
                yield chunk


class _Document:
    def __init__(self, task: Task, scratch: Path, stack: ExitStack) -> None:
        self._task, self._scratch, self._whole = task, scratch, task.planned.contents.whole
        self._parts = (self._whole or task.planned.contents).parts
        self._candidates = self._parts if self._whole else task.planned.with_blanks or self._parts
        """Its parts, and in mail those blank pages of imported PDFs that may hold something unseen."""
        self._captures = {part: task.sources.capture(part) for part in self._parts}
        self._labels = dict(self._whole.page_labels if self._whole else ())
        self._one_copy = functools.cache(lambda profile: profile)
        self._originals: list[Original] = []
        self._own_pages: dict[Part, PdfPage] = {}
        """Where each page of an imported PDF lies in its original."""
        self._copier_pages: set[Part] = set()
        """Those of them that are nothing but scans."""
        self._has_a_part = False
        files = defaultdict[str, dict[Part, views.Capture]](dict)
        for part in self._candidates:
            capture = self._captures.get(part) or task.sources.capture(part)
            if capture.path.endswith(".pdf"):
                files[capture.path][part] = capture
        for captures in files.values():
            self._add_original(stack.enter_context(task.sources.file(next(iter(captures)))), captures)

    def _add_original(self, path: Path, captures: dict[Part, views.Capture]) -> None:
        """Note an imported PDF. If the document has only some of its pages, those are copied out first."""
        frames = sorted({one.frame for one in captures.values()})
        if len(frames) < self._in_child(int, "count", str(path)):
            whole, path = path, self._scratch / f"part-{len(self._originals)}.pdf"
            masters.write_part(self._task, whole, frames, path)
            self._has_a_part = True
        self._originals.append(self._in_child(Original, "examine", str(path)))
        places = {frame: place for place, frame in enumerate(frames)}
        for part, capture in captures.items():
            self._own_pages[part] = PdfPage(str(path), places[capture.frame], part.rotation)
        if self._originals[-1].scanned:
            self._copier_pages.update(captures)

    def _in_child(self, result: Any, method: str, *arguments: object) -> Any:
        """Call a method of `child.Pdfs`. A PDF from outside may crash the library that reads it."""
        try:
            with _children.child() as child:
                plain = msgspec.to_builtins(arguments)
                reply = child.call(method, *plain, seconds=_SECONDS, check=self._task.sources.heartbeat)
        except ChildError as error:
            where = f"the document of {self._task.sources.name(self._parts[0])}"
            raise FileError(f"{where} has an imported PDF whose pages cannot be copied ({error})") from None
        return msgspec.convert(reply.result, result)

    def write(self) -> str:
        """Make the PDF, and return its path."""
        task, captures = self._task, list(self._captures.values())
        originals = self._originals
        is_one_file = len({one.path for one in captures}) == 1 and not self._has_a_part
        only = originals[0] if originals and is_one_file else None
        if only and only.sealed:
            task.remark("it is a signed PDF or a form that cannot be copied, so it goes on as it came")
            return only.path
        pdf_pages = self._make_pages()
        book, lacks = (self._whole.book, self._whole.lacks) if self._whole else (Book(), None)
        if (
            only
            and not (only.bare and (lacks or book != Book()))
            and [pdf_page._replace(label=None) for pdf_page in pdf_pages]
            == [PdfPage(only.path, frame) for frame in range(only.pages)]
        ):
            task.remark("it is an imported PDF that goes on as it came, and is not made PDF/A")
            return only.path

        label, times = task.planned.label or UNSORTED, [one.time for one in captures]
        title = (
            task.planned.title or f"{label}, {scan_time(task.planned):%Y-%m-%d}, no. {task.planned.document}"
        )
        about = assembly.PdfMetadata(marked_title(title, lacks), label, min(times), max(times), book)
        if lacks and not task.planned.waits:
            task.remark(f"its title says that it is incomplete, as {lacks}")
        path = str(self._scratch / "document.pdf")
        if originals:
            self._in_child(None, "join", pdf_pages, originals, about, path)
        else:
            assembly.join(pdf_pages, [], about, path)
        if not all(one.bare for one in originals):
            task.remark("it keeps the pages of an imported PDF as they came, and is not made PDF/A")
        if any(one.sealed for one in originals):
            task.remark(
                "a signed PDF or a form that cannot be copied was joined, so its original is attached"
            )
        return path

    def _make_pages(self) -> list[PdfPage]:
        """Make all pages side by side. If one fails, wait for the others: they use the scratch folder."""
        jobs = [self._task.pages.submit(self._make_page, part) for part in self._candidates]
        try:
            pdf_pages = [pdf_page for job in jobs if (pdf_page := job.result())]
        finally:
            wait([job for job in jobs if not job.cancel()])
        if self._task.lacks_text and not self._task.planned.title:
            # paperless-ngx does its own OCR only for mail that has no text on any page.
            return [pdf_page._replace(layer=b"") for pdf_page in pdf_pages]
        return pdf_pages

    def _make_page(self, part: Part) -> PdfPage | None:
        """Make one page. None for a blank page of an imported PDF, unless it holds something unseen."""
        if part not in self._captures and self._task.sources.half(part):
            return None
        if part not in self._captures:
            blank = self._own_pages[part]
            return blank if self._in_child(bool, "holds_unseen", blank.path, blank.frame) else None
        is_scan = part in self._copier_pages or part not in self._own_pages or self._task.sources.half(part)
        picture = pictures.load(self._task.sources, part) if is_scan else None
        # A copier's page that is straight and needs no crop is not compressed a second time.
        if picture and not (part in self._own_pages and self._is_whole(part, picture)):
            pdf_page = self._scan(part, picture)
        else:
            pdf_page = self._own_page(part)
        self._task.on_page(part.page)
        return pdf_page._replace(label=self._labels.get(part.page))

    def _is_whole(self, part: Part, picture: pictures.CroppedPicture) -> bool:
        area, capture = picture.area, self._captures[part]
        return (area.width, area.height, area.angle) == (capture.width, capture.height, 0)

    def _scan(self, part: Part, picture: pictures.CroppedPicture) -> PdfPage:
        """A new page that shows the picture."""
        image, profile, area = picture
        if image.dpi is None:
            assumed = pictures.ASSUMED_DPI
            self._task.remark(
                f"it has pages with no known resolution, which are sized as if at {assumed} dpi"
            )
        path = self._scratch / f"{part.page}.pdf"
        points = scans.write(path, image, self._task.target)
        reading = self._reading(part)
        layer = text_layer.drawing(words_within(reading, area) if reading else [], len(image.pixels), points)
        return PdfPage(str(path), layer=layer and zlib.compress(layer), profile=self._one_copy(profile))

    def _own_page(self, part: Part) -> PdfPage:
        """A page of an imported PDF, with a text layer for the words that it lacks."""
        pdf_page = self._own_pages[part]
        page = self._task.target.text and self._in_child(Unread | None, "unread", *pdf_page[:3])
        if not (page and (reading := self._reading(part))):
            return pdf_page
        rows, points = reading.height, page.width / reading.width
        placing = pikepdf.Matrix(*page.placing)

        def is_new(word: Word) -> bool:
            left, top, right, bottom = word.box
            x, y = placing.transform(((left + right) / 2 * points, (rows - (top + bottom) / 2) * points))
            return not any(box[0] <= x <= box[2] and box[1] <= y <= box[3] for box in page.written)

        layer = text_layer.drawing([text_layer.missing_lines(reading, is_new)], rows, points)
        return pdf_page._replace(layer=layer and zlib.compress(placing.encode() + b" cm " + layer))

    def _reading(self, part: Part) -> Reading | None:
        """A page's words, if text is wanted. Mail must go out, so a page that cannot be read has none."""
        try:
            if self._task.target.text:
                return self._task.reading(part) if part in self._task.planned.contents.parts else None
        except FileError as error:
            if not self._task.lacks_text:  # without OCR, every page would give the same long reason
                self._task.remark(f"it lacks a text layer, as {error}; `export --again` tries once more")
        self._task.lacks_text = True
        return None
