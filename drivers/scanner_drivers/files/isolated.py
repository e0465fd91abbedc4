"""Files from outside, decoded in a child process.

A decoder can crash on a bad file, run for ever, or take all the memory. Here that costs one child, and the
file fails with an ImageError like any other that cannot be read.
"""

from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from scanner_drivers.files.page import ImageError, PageImage, PageInfo
from scanner_drivers.supervised import ChildReply
from scanner_drivers.supervisor import Child, ChildError, Hung, Pool, Raised

SECONDS = 60.0
"""The time limit for decoding one page. An A0 sheet takes a quarter of this."""
_SECONDS_A_MEGABYTE, _MOST_SECONDS = 2.0, 600.0
"""A large file gets longer, since JPEG 2000 decodes at about a megabyte a second."""

_ONE_THREAD = {"OPENBLAS_NUM_THREADS": "1", "OPENCV_FOR_THREADS_NUM": "1"}
_children = Pool(lambda: Child(Path(__file__).with_name("child.py"), env=_ONE_THREAD, quiet=True))


class Overran(ImageError):
    """The decoder crashed on the file, or passed a limit."""


def page_frames(path: Path) -> list[int]:
    return list(_call("page_frames", path).result)


def read_frame(path: Path, frame: int = 0) -> PageImage:
    (shape, dpi, mode, depth), data = _call("read_frame", path, frame)
    return PageImage(data.reshape(shape), dpi, mode, depth)


def survey(path: Path, check: Callable[[], Any] = lambda: None) -> list[PageInfo]:
    """Decode every page, and keep no pixels. `check` is called meanwhile, and may raise to give up."""
    return [PageInfo(*page) for page in _call("survey", path, check=check).result]


def write_part(path: Path, frames: Sequence[int], target: Path, check: Callable[[], None]) -> bool:
    """Run `parts.write_part` in the child."""
    return bool(_call("write_part", path, list(frames), str(target), check=check).result)


def pdf_text(path: Path, frame: int) -> str:
    """The text that a page of a PDF holds."""
    return str(_call("pdf_text", path, frame).result)


def contains(later: Path, earlier: Path) -> bool:
    """Whether a file stores all that an earlier state of it did."""
    return bool(_call("contains", later, str(earlier.absolute())).result)


def _call(name: str, path: Path, *arguments: object, check: Callable[[], None] = lambda: None) -> ChildReply:
    seconds = SECONDS
    with suppress(OSError):  # the child says why the file cannot be opened
        seconds = min(SECONDS + _SECONDS_A_MEGABYTE * (path.stat().st_size // 10**6), _MOST_SECONDS)
    try:
        with _children.child() as child:
            return child.call(name, str(path.absolute()), *arguments, seconds=seconds, check=check)
    except Raised as error:
        raise ImageError(str(error)) from None
    except Hung:
        raise Overran(f"Decoding a page of it was stopped at the limit of {seconds:g} seconds.") from None
    except ChildError as error:
        raise Overran(f"It crashed the decoder, or needs too much memory ({error}).") from None
