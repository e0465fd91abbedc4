"""Labelled files as examples in memory, with every feature that the judges may ask for."""

import hashlib
import io
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

import msgspec
import numpy as np

from scanner_agent.bulk.import_examples import analyse_file, pages_to_learn
from scanner_agent.bulk.label_sources import LabelledFile
from scanner_agent.bulk.worker_pool import WorkerPool, in_order, threads
from scanner_agent.domain import names
from scanner_agent.domain.errors import AgentError
from scanner_agent.domain.records import Setup
from scanner_agent.domain.types import Task
from scanner_drivers.files import ImageError
from scanner_models.judge import Unavailable, Value

T = TypeVar("T")


@dataclass(frozen=True)
class Measured:
    """The Evidence of a page whose pixels are gone."""

    checksum: str
    """The checksum of its pixels, so that a page is known again in another lossless format."""
    values: dict[str, Any]
    """A Value for each feature group that could be computed."""

    def __getitem__(self, group: str) -> Value:
        if group not in self.values:
            raise Unavailable(f"The page has no {group}.")
        value: Value = self.values[group]
        return value


@dataclass(frozen=True)
class Labelled:
    file: int
    """Its file's place in the source."""
    label: str
    page: Measured


def encode(value: object) -> bytes:
    """Records with arrays in them as MessagePack, to cross to or from a worker process."""

    def from_array(array: Any) -> msgspec.msgpack.Ext:
        np.save(file := io.BytesIO(), array)
        return msgspec.msgpack.Ext(0, file.getvalue())

    return msgspec.msgpack.encode(value, enc_hook=from_array)


def decode(data: Any, kind: type[T]) -> T:
    return msgspec.msgpack.decode(data, type=kind, ext_hook=lambda _, array: np.load(io.BytesIO(array)))


def measure(path: Path, setup: Setup, task: Task) -> list[Measured]:
    """The features of those pages of a file that a station would learn."""
    return [
        Measured(hashlib.sha256(page.image.pixels.data).hexdigest(), page.values)
        for _, page in pages_to_learn(analyse_file(path, setup), setup, task)
    ]


def read(
    files: Sequence[LabelledFile],
    setup: Setup,
    task: Task,
    jobs: int,
    seconds: float,
    report: Callable[[Path, str | None], None],
) -> list[Labelled]:
    """The files' pages, in order. `report` hears of each file, with its error if it failed."""
    workers = WorkerPool(seconds)

    def read_file(file: LabelledFile) -> tuple[str, list[Measured]]:
        label = names.tidy(file.label)
        reply = workers.call("measure", str(file.path), msgspec.to_builtins(setup), task)
        return label, decode(reply.data, list[Measured])

    found = []
    with threads(jobs, workers.close) as executor:
        for place, (file, measured) in enumerate(in_order(executor, read_file, files, 8 * jobs)):
            try:
                label, pages = measured.result()
            except (ImageError, AgentError) as error:
                report(file.path, str(error))
            else:
                found += [Labelled(place, label, page) for page in pages]
                report(file.path, None)
    return found
