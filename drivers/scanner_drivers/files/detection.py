"""Find image files, tell their type from their content, and hand each to its reader."""

import os
import re
import stat
import unicodedata
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from importlib import import_module
from pathlib import Path
from types import ModuleType

from scanner_drivers.files.page import ImageError, PageImage

_SIGNATURES = {
    ".tif": rb"II[*+]\0|MM\0[*+]",
    ".jpg": rb"\xff\xd8\xff",
    ".png": rb"\x89PNG",
    ".jp2": rb"\0\0\0\x0cjP  ",
    ".j2k": rb"\xff\x4f\xff\x51",
    ".gif": rb"GIF8[79]a",
    ".webp": rb"RIFF....WEBP",
    ".bmp": rb"BM.{12}[\x0c-\x7c]\0\0\0",
    ".pbm": rb"P[14]\s+[#\d]",
    ".pgm": rb"P[25]\s+[#\d]",
    ".ppm": rb"P[36]\s+[#\d]",
    ".avif": rb"....ftyp(avi[fs]|mif1.{4,20}avif)",
    ".heic": rb"....ftyp(hei[cxms]|hev[cxms]|m[is]f1)",
    ".pdf": rb".*%PDF-\d",
}
_UNREAD_SIGNATURES = {"JPEG XL": rb"\xff\x0a|\0\0\0\x0cJXL ", "DjVu": rb"AT&TFORM"}
_EXTENSIONS = {*_SIGNATURES, ".tiff", ".jpeg", ".jpe", ".jfif", ".jpf", ".jpx", ".pnm", ".heif", ".hif"}
# Formats that cannot be read. They are listed so that such a file fails by name, and is not skipped in
# silence.
_UNREAD_EXTENSIONS = {".jxl", ".djvu", ".djv"}
_SYSTEM_FOLDERS = {
    *("__macosx", "$recycle.bin", "recycler", "system volume information", "lost+found"),
    *("@eadir", "#recycle", "#snapshot", "@recycle", "@recently-snapshot", "~snapshot"),
    *("network trash folder", "temporary items"),
}
"""The folders that are skipped, in lower case.

Most are where a system or a NAS keeps deleted files, old versions or previews.
"""


def read_page(path: Path, index: int = 0) -> PageImage:
    """One page of a file, counted from 0."""
    frames = page_frames(path)
    if not 0 <= index < len(frames):
        raise ImageError(f"The file has no page {index + 1}.")
    return read_frame(path, frames[index])


def page_count(path: Path) -> int:
    """How many pages a file has.

    The page at which a TIFF breaks off is counted, and fails when it is read.
    """
    return len(page_frames(path))


def page_frames(path: Path) -> list[int]:
    """The frame that holds each page. Frames count the pictures of a file, and so its unmarked previews too.

    A record names a frame, which stays the same however previews are told from pages.
    """
    with _reader(path) as reader:
        frames = list(reader.page_frames(path))
    if not frames:
        raise ImageError("The file has no pages.")
    return frames


def read_frame(path: Path, frame: int = 0) -> PageImage:
    with _reader(path) as reader:
        page: PageImage | None = reader.read_frame(path, frame) if frame >= 0 else None
    if page is None:
        raise ImageError(f"The file has no page {frame + 1}.")
    return page


def suffix_of(path: Path) -> str:
    """The usual extension, with its dot, for what the file really holds."""
    try:
        if not stat.S_ISREG(path.stat().st_mode):
            raise ImageError("This is not a file.")
        with path.open("rb") as file:
            head = file.read(1024)
    except OSError as error:
        raise ImageError(f"The file cannot be opened: {error.strerror}.") from error
    if not head:
        raise ImageError("The file is empty.")
    for suffix, signature in _SIGNATURES.items():
        if re.match(signature, head, re.DOTALL):
            return suffix
    for name, signature in _UNREAD_SIGNATURES.items():
        if re.match(signature, head):
            raise ImageError(f"The file is in {name}, which is not read. Save it as TIFF, PNG or PDF.")
    raise ImageError("The file is not a TIFF, JPEG, PNG, JPEG 2000, HEIC, AVIF, PNM, GIF, WebP, BMP or PDF.")


@contextmanager
def _reader(path: Path) -> Iterator[ModuleType]:
    """The module that reads a file.

    It has `page_frames(path)`, and `read_frame(path, frame)`, None past the end.
    """
    name = {".tif": "tiff", ".pdf": "pdf"}.get(suffix_of(path), "pillow")
    module = import_module(f"{__package__}.{name}")
    with decoding():
        yield module


@contextmanager
def decoding() -> Iterator[None]:
    """Turn whatever a library raises on a file into an ImageError."""
    try:
        yield
    except ImageError:
        raise
    except MemoryError as error:
        raise ImageError("There is not enough memory to decode the page.") from error
    except Exception as error:  # decoders raise every kind of exception on bad data
        raise ImageError(f"The file is truncated or damaged ({str(error).strip().rstrip('.')}).") from error


def find_images(folder: Path) -> list[Path]:
    """The image files in and below a folder, in natural order: `p2` comes before `p10`."""
    return sorted(map(Path, walk_images(folder)), key=lambda path: natural_key(path.relative_to(folder)))


def walk_images(
    folder: Path, on_error: Callable[[OSError], None] | None = None
) -> Iterator[os.DirEntry[str]]:
    """The files of `walk_files` that have an image's extension."""
    return (entry for entry in walk_files(folder, on_error) if has_image_extension(entry.name))


def walk_files(folder: Path, on_error: Callable[[OSError], None] | None = None) -> Iterator[os.DirEntry[str]]:
    """The files that are not hidden, in no order. Links are followed, to each folder once.

    A folder that cannot be listed is an OSError, which is raised unless `on_error` takes it.
    """
    waiting, visited = [os.fspath(folder)], set()
    while waiting:
        current = waiting.pop()
        if (real := os.path.realpath(current)) in visited:
            continue
        visited.add(real)
        try:
            entries = os.scandir(current)
        except OSError as error:
            if on_error is None:
                raise
            on_error(error)
            continue
        with entries:
            for entry in entries:
                if is_hidden(entry.name):
                    continue
                if not entry.is_dir():
                    yield entry
                elif entry.is_symlink():
                    waiting.insert(0, entry.path)  # last, so that a folder goes by its own name
                else:
                    waiting.append(entry.path)


def is_hidden(name: str) -> bool:
    return name.startswith(".") or name.lower() in _SYSTEM_FOLDERS


def has_image_extension(name: str) -> bool:
    extension = name[name.rfind(".") :].lower()
    return extension in _EXTENSIONS or extension in _UNREAD_EXTENSIONS


def natural_key(path: Path) -> tuple[list[list[str | int]], str]:
    """Sorts `p2` before `p10`, and `p6.png` before the insert `p6-1.png`: the extension only breaks ties."""

    def pieces(name: str) -> list[str | int]:
        split = re.split(r"([0-9]+)", unicodedata.normalize("NFD", name).casefold())
        return [int(piece) if place % 2 else piece for place, piece in enumerate(split)]

    return [pieces(name) for name in (*path.parent.parts, path.stem)], str(path)
