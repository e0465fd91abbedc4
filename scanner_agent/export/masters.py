"""A master: its capture byte for byte, or the part of an imported file that holds its pages."""

import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from scanner_agent.export.folder import FileError
from scanner_agent.export.task import Task
from scanner_agent.wire.envelope import CHUNK
from scanner_drivers.files import ImageError, isolated


def render(task: Task) -> Iterator[bytes]:
    sources, parts = task.sources, task.planned.contents.parts
    if not task.planned.divided:
        if task.planned.shared:
            task.remark("it is a file of several pages, and is delivered whole")
        yield from sources.chunks(parts[0])
        return
    task.remark("it holds only some pages of an imported file")
    with sources.file(parts[0]) as whole, tempfile.TemporaryDirectory(dir=sources.scratch) as scratch:
        path = Path(scratch, "part")
        write_part(task, whole, sorted({sources.capture(part).frame for part in parts}), path)
        with path.open("rb") as file:
            while chunk := file.read(CHUNK):
                yield chunk


def write_part(task: Task, whole: Path, frames: Sequence[int], target: Path) -> None:
    """Write some pages of an imported file, and note if the file holds more for them than went along."""
    with reading(task):
        if isolated.write_part(whole, frames, target, task.sources.heartbeat):
            task.left_behind = True
            task.remark("its imported file holds more than pages, which stays in the station")


@contextmanager
def reading(task: Task) -> Iterator[None]:
    """Turn a failure to read an imported file into a FileError, which fails this file alone."""
    try:
        yield
    except ImageError as error:
        name = task.sources.name(task.planned.contents.parts[0])
        raise FileError(f"the file that holds {name} cannot be copied ({str(error).rstrip('.')})") from None
