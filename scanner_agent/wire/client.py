"""The Client: a method for each request, and the few loops that every program would write."""

import os
import time
from collections.abc import Callable, Iterator
from typing import BinaryIO, Concatenate, ParamSpec, TypeVar

from msgspec.structs import replace

from scanner_agent.wire import requests, views
from scanner_agent.wire.connection import Connection
from scanner_agent.wire.envelope import CHUNK
from scanner_agent.wire.request import Request

P = ParamSpec("P")
R = TypeVar("R")

SLOW_SECONDS = 120.0
"""For the answers that wait on a large image or a model."""


def _method(
    kind: Callable[P, Request[R]], timeout: float | None = None
) -> Callable[Concatenate[Connection, P], R]:
    def method(client: Connection, /, *args: P.args, **kwargs: P.kwargs) -> R:
        return client.call(kind(*args, **kwargs), timeout=timeout)

    method.__doc__ = kind.__doc__
    return method


class Client(Connection):
    """Talks to the daemon of a state folder, or to a remote one with a key file.

    Each method takes the fields of its request in `scanner_agent.wire.requests`, and raises AgentError.
    """

    status = _method(requests.Status)
    snapshot = _method(requests.Snapshot)
    device = _method(requests.Device)
    job = _method(requests.Job)
    configure = _method(requests.Configure)
    authorise = _method(requests.Authorise)

    scan = _method(requests.Scan)
    cancel = _method(requests.Cancel)
    pause = _method(requests.Pause)
    refeed_list = _method(requests.RefeedList)
    refeed = _method(requests.Refeed)

    batches = _method(requests.Batches)
    open_batch = _method(requests.OpenBatch)
    finish_batch = _method(requests.FinishBatch)
    documents = _method(requests.Documents)
    pages = _method(requests.Pages)
    page = _method(requests.Page)
    text = _method(requests.Text)
    thumbnail = _method(requests.Thumbnail, SLOW_SECONDS)
    picture = _method(requests.Picture, SLOW_SECONDS)
    edit_pages = _method(requests.EditPages)
    move_page = _method(requests.MovePage)

    validate = _method(requests.Validate)
    validate_many = _method(requests.ValidateMany)
    withdraw = _method(requests.Withdraw)
    withdraw_span = _method(requests.WithdrawSpan)
    teach = _method(requests.Teach)
    learn = _method(requests.Learn)
    rejudge = _method(requests.Rejudge)
    suggestions = _method(requests.Suggestions, SLOW_SECONDS)
    history = _method(requests.History)
    log = _method(requests.Log)
    models = _method(requests.Models, SLOW_SECONDS)

    classes = _method(requests.Classes)
    add_class = _method(requests.AddClass)
    rename_class = _method(requests.RenameClass)
    deactivate_class = _method(requests.DeactivateClass)
    reactivate_class = _method(requests.ReactivateClass)
    merge_classes = _method(requests.MergeClasses)
    split_class = _method(requests.SplitClass)
    forget_class = _method(requests.ForgetClass)
    assign_protocol = _method(requests.AssignProtocol)
    protocols = _method(requests.Protocols)
    set_protocol = _method(requests.SetProtocol)
    remove_protocol = _method(requests.RemoveProtocol)

    def upload(self, file: BinaryIO) -> str:
        """Send a file in chunks, and return the upload's name."""
        name = os.urandom(16).hex()
        offset = self.call(requests.Upload(name), file.read(CHUNK))
        while chunk := file.read(CHUNK):
            offset = self.call(requests.Upload(name, offset), chunk)
        return name

    def download(self, capture: int) -> Iterator[bytes]:
        """A capture's file, chunk by chunk."""
        offset = 0
        while chunk := self.call(requests.Download(capture, offset)):
            offset += len(chunk)
            yield chunk

    def all_pages(self, listing: requests.Pages | None = None) -> Iterator[views.Page]:
        """Every page of a listing, fetched as needed."""
        listing = listing or requests.Pages()
        while True:
            part = self.call(listing)
            yield from part.pages
            if part.next is None:
                return
            listing = replace(listing, after=part.next)

    def wait(self, job: int, progress: Callable[[views.Job], object] | None = None) -> views.Job:
        """Return the job once it is done or has failed. It waits for as long as the daemon answers."""
        for _ in _ticks():
            now = self.job(job)
            if progress:
                progress(now)
            if now.state in ("done", "failed"):
                break
        return now

    def wait_idle(self) -> views.Status:
        """Return the status once all queued analysis and learning is done."""
        return next(status for _ in _ticks() if (status := self.status()).idle)


def _ticks() -> Iterator[None]:
    pause = 0.005
    while True:
        yield
        time.sleep(pause)
        pause = min(pause * 1.3, 0.1)
