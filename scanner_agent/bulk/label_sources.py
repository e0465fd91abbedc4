"""Labelled files, from a folder with a subfolder a class or from a CSV."""

import csv
import io
import json
import os
import random
import unicodedata
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path, PureWindowsPath

from scanner_drivers.files.detection import find_images
from scanner_drivers.paths import path_text, text_path

_COLUMNS = ("file", "label")
_SEPARATORS = ",;\t|"
_SPREADSHEET_ERRORS = ("#N/A", "#REF!", "#VALUE!", "#NAME?")
_MAX_CSV_BYTES = 256 << 20


class LabelError(Exception):
    """A source of labels cannot be used. The message says why."""


@dataclass(frozen=True)
class LabelledFile:
    path: Path
    label: str


def labelled_files(source: Path) -> list[LabelledFile]:
    """The labelled files of a folder or a CSV, in learning order.

    One that is missing fails alone when it is read.
    """
    try:
        return _from_folder(source) if source.is_dir() else _from_csv(source)
    except OSError as error:
        raise LabelError(f"{error.filename or source} cannot be read: {error.strerror}.") from error


def _tidy(text: str) -> str:
    return unicodedata.normalize("NFC", " ".join(path_text(text).split()))


def _folded(text: str) -> str:
    return _tidy(text).casefold()


def _from_folder(folder: Path) -> list[LabelledFile]:
    places = ((path, path.relative_to(folder).parts) for path in find_images(folder))
    files = [LabelledFile(path, _tidy(parts[0])) for path, parts in places if len(parts) > 1]
    if not files:
        raise LabelError(f"{folder} has no images in subfolders. Put each class in a subfolder of its name.")
    random.Random(0).shuffle(files)
    return files


def _from_csv(source: Path) -> list[LabelledFile]:
    if source.stat().st_size > _MAX_CSV_BYTES:
        raise LabelError(f"{source} is over {_MAX_CSV_BYTES >> 20} MB, too large for a CSV of labels.")
    data = source.read_bytes()
    try:
        text = io.TextIOWrapper(io.BytesIO(data), json.detect_encoding(data)).read()  # UTF-8, 16 or 32
    except UnicodeError:
        raise LabelError(
            f"{source} is not Unicode text, so its accents are in doubt. Save it as 'CSV UTF-8'."
        ) from None
    entries = list(_entries(source, text))
    if not entries:
        raise LabelError(f"{source} lists no files.")
    finder = _Finder(source.parent, [text_path(name) for name, _ in entries])
    return [LabelledFile(finder.find(text_path(name)), label) for name, label in entries]


def _entries(source: Path, text: str) -> Iterator[tuple[str, str]]:
    start, separator, header = _header(source, text)
    file_column, label_column = (header.index(column) for column in _COLUMNS)
    lines = io.StringIO(text).readlines()[start:]
    rows = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True)
    line = start + 1
    try:
        for row in rows:
            cells = [cell.strip() for cell in row] + [""] * len(header)
            name, label = cells[file_column], _tidy(cells[label_column])
            where, line = f"{source}, line {line}", start + rows.line_num + 1
            if (_folded(name), _folded(label)) in (("", ""), _COLUMNS):  # empty, or a repeated header
                continue
            if any(cells[len(header) :]):
                raise LabelError(f"{where} has more cells than the header. Quote what holds a {separator!r}.")
            if not label:
                raise LabelError(f"{where}: {name} has no label.")
            if label in _SPREADSHEET_ERRORS:
                raise LabelError(f"{where}: {name} has the spreadsheet's error {label} for a label.")
            if not name:
                raise LabelError(f"{where}: the label {label} has no file.")
            yield name, label
    except csv.Error as error:
        raise LabelError(f"{source}, line {line} is not valid CSV ({error}). Check its quotes.") from error


def _header(source: Path, text: str) -> tuple[int, str, list[str]]:
    """The first line that names both columns: its number, its separator and its cells."""
    for number, line in enumerate(io.StringIO(text), 1):
        for separator in _SEPARATORS:
            row = next(
                csv.reader([line[: csv.field_size_limit()]], delimiter=separator, skipinitialspace=True)
            )
            cells = [_folded(cell) for cell in row]
            if all(column in cells for column in _COLUMNS):
                if any(cells.count(column) > 1 for column in _COLUMNS):
                    raise LabelError(f"{source}, line {number} has two 'file' or two 'label' columns.")
                return number, separator, cells
    raise LabelError(f"{source} has no header row with the columns 'file' and 'label'.")


class _Finder:
    """Finds the files that a CSV names, as the computer on which it was written would have."""

    def __init__(self, folder: Path, names: list[str]) -> None:
        self._folder = folder
        self._listing = cache(_listing)
        drives = [path.parent.parts for name in names if (path := _on_a_drive(name))]
        self._shared_parts = len(os.path.commonprefix(drives))  # noqa: RUF071 - of parts, not letters

    def find(self, name: str) -> Path:
        if os.path.exists(self._folder / name):  # noqa: PTH110 - Path.exists raises on a name too long
            return self._folder / name
        written = Path(name.replace("\\", "/"))
        candidates = [written]
        if path := _on_a_drive(name):
            # Only folders that all the rows share may be dropped, or two files could be taken for one.
            candidates = [Path(*path.parts[dropped:]) for dropped in range(1, self._shared_parts + 1)]
        return next(filter(None, map(self._match, candidates)), self._folder / written)

    def _match(self, written: Path) -> Path | None:
        """The one file with this path but for case, spacing and Unicode form."""
        path = self._folder
        for part in written.parts:
            if os.path.exists(path / part):  # noqa: PTH110
                path /= part
            elif len(alike := self._listing(path).get(_folded(part), [])) == 1:
                path /= alike[0]
            else:
                return None
        return path


def _on_a_drive(name: str) -> PureWindowsPath | None:
    path = PureWindowsPath(name)
    return path if path.is_absolute() else None


def _listing(folder: Path) -> dict[str, list[str]]:
    names: dict[str, list[str]] = {}
    with suppress(OSError):
        for path in folder.iterdir():
            names.setdefault(_folded(path.name), []).append(path.name)
    return names
