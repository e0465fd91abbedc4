"""The process in which `isolated` has files decoded."""

import os
import resource
from contextlib import suppress
from pathlib import Path

from scanner_drivers import files
from scanner_drivers.files import parts, tags
from scanner_drivers.supervised import ChildReply, Parent

_MOST_BYTES = 4 << 30
"""The child's memory limit.

The largest page, in colour, takes 900 MB, and some formats need four times that to decode.
"""
_MOST_PAGES = 10_000
"""The most pages in a file. A small PDF can list a million, and the files behind it would wait for days."""
_MOST_CHARACTERS = 200_000
"""The most text that is taken from one page. A newspaper has a quarter of this."""


class Decoder:
    def __init__(self, parent: Parent) -> None:
        self._parent = parent

    def page_frames(self, path: str) -> list[int]:
        frames = files.page_frames(Path(path))
        if len(frames) > _MOST_PAGES:
            raise files.ImageError(f"The file has {len(frames)} pages, over the limit of {_MOST_PAGES}.")
        return frames

    def read_frame(self, path: str, frame: int) -> ChildReply:
        image = files.read_frame(Path(path), frame)
        return ChildReply([image.pixels.shape, image.dpi, image.mode, image.depth], image.pixels)

    def contains(self, later: str, earlier: str) -> bool:
        from scanner_drivers.files.containment import contains  # few children need its parsers

        return contains(Path(later), Path(earlier))

    def survey(self, path: str) -> list[files.PageInfo]:
        pages, frames = [], self.page_frames(path)
        bound = len(frames) > 1 and parts.is_bound(Path(path))
        device, time = tags.device_and_time(Path(path))
        for frame in frames:
            page = files.PageInfo.of(frame, files.read_frame(Path(path), frame), bound)
            pages.append(page._replace(made_by=device, made_at=time))
            self._parent.report(frame)
        return pages

    def pdf_text(self, path: str, frame: int) -> str:
        from scanner_drivers.files import pdf

        return pdf.text(Path(path), frame)[:_MOST_CHARACTERS]

    def write_part(self, path: str, frames: list[int], target: str) -> bool:
        return parts.write_part(Path(path), frames, Path(target))


def _limit_memory() -> None:
    """Leave half of the machine to the others, and be the first that the kernel kills if it runs out."""
    half = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") // 2
    with suppress(ValueError):  # it has a lower limit already
        resource.setrlimit(resource.RLIMIT_DATA, (min(_MOST_BYTES, half),) * 2)
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    with suppress(OSError):
        Path("/proc/self/oom_score_adj").write_text("1000")


if __name__ == "__main__":
    _limit_memory()
    parent = Parent()
    parent.serve(Decoder(parent))
