"""The same job on a Dask cluster. Models and files travel as bytes, so its workers need no shared disk."""

import asyncio
import logging
import tempfile
from collections.abc import Callable, Set
from concurrent.futures import CancelledError
from contextlib import suppress
from copy import copy
from pathlib import Path
from typing import Any

from scanner_agent.bulk.classify import Switches
from scanner_agent.bulk.worker_pool import WorkerPool
from scanner_agent.domain.errors import AgentError
from scanner_agent.store.classify_journal import Row
from scanner_drivers.files import ImageError

MAX_FILE = 1024**3
MAX_FILES_AT_ONCE = 64
"""The default limit on files in flight. Each is held in memory until it is sent."""
_CONNECT_SECONDS = 10


class Cluster:
    by_page = False

    def __init__(
        self,
        workers: WorkerPool,
        switches: Switches,
        fingerprint: str,
        address: str,
        jobs: int | None,
        warn: Callable[[str], None],
    ) -> None:
        self._dask, self._address = _distributed(), address
        self._switches, self._fingerprint = switches, fingerprint
        try:
            self._dask.comm.resolve_address(address)  # a Client with a malformed one cannot be closed
            self._client = self._dask.Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
        except (OSError, ValueError, RuntimeError) as error:
            raise AgentError("failed", f"No Dask scheduler answers at {address}: {error}") from None
        threads = sum(self._client.nthreads().values())
        if not threads:
            warn("The cluster has no workers yet. The run waits for them.")
        self.size = jobs or min(2 * threads or MAX_FILES_AT_ONCE // 4, MAX_FILES_AT_ONCE)
        # A task, not scattered data, so that Dask can make it again when the worker that holds it dies.
        self._workers = self._client.submit(copy, workers, pure=False)

    def open(self, path: Path, done: Set[int]) -> tuple[int, Callable[[int], Row]]:
        if path.stat().st_size > MAX_FILE:
            raise ImageError(f"A file for a cluster may be {MAX_FILE // 1024**3} GB at most.")
        pages = self._run(path.read_bytes(), set(done))

        def judged(index: int) -> Row:
            if isinstance(page := pages[index], ImageError):
                raise page
            assert page is not None
            return page

        return len(pages), judged

    def _run(self, data: bytes, done: Set[int]) -> list[Row | ImageError | None]:
        try:
            task = self._client.submit(
                _judge, self._workers, self._fingerprint, self._switches, data, done, pure=False
            )
            pages: list[Row | ImageError | None] = task.result()
        except ImageError:
            raise
        except self._dask.KilledWorker:
            raise ImageError("Each worker that was given the file died.") from None
        except (Exception, CancelledError) as error:
            cause = str(error).partition("\n")[0].rstrip(".") or repr(error)
            message = f"The cluster at {self._address} failed: {cause}. The same command goes on from here."
            raise AgentError("failed", message) from None
        return pages

    def close(self) -> None:
        with suppress(OSError, asyncio.CancelledError):
            self._client.close(timeout=_CONNECT_SECONDS)


def _distributed() -> Any:
    try:
        import dask.config
        import distributed
    except ImportError:
        advice = "in scanner-agent's checkout, run `pip install '.[cluster]'`"
        raise AgentError("failed", f"--cluster needs Dask: {advice}.") from None
    dask.config.set({"distributed.admin.large-graph-warning-threshold": 2 * MAX_FILE})
    for name in ("distributed", "distributed.client"):  # their failures are reported in a sentence
        logging.getLogger(name).setLevel(logging.CRITICAL)
    return distributed


def _judge(
    workers: WorkerPool, fingerprint: str, switches: Switches, data: bytes, done: Set[int]
) -> list[Row | ImageError | None]:
    """Judge a file's pages on a Dask worker.

    A child process does it, so that a bad file cannot take the worker down.
    """
    if workers.call("fingerprint").result != fingerprint:
        raise ValueError(
            "a worker has another version of scanner-agent, or other OCR languages, than this PC"
        )

    def page(path: str, index: int) -> Row | ImageError:
        try:
            return dict(workers.call("classify", path, index, *switches).result)
        except ImageError as error:
            return ImageError(*error.args)  # with no traceback, which would hold on to the children

    with tempfile.NamedTemporaryFile(prefix="scanner-agent-") as file:
        file.write(data)
        file.flush()
        count = workers.call("count", file.name).result
        return [None if index in done else page(file.name, index) for index in range(count)]
