"""The calls that the station makes to paperless-ngx, in version 10 of its API."""

import re
import ssl
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime
from functools import cache
from itertools import count
from pathlib import Path
from typing import Any, Generic, TypeVar

import httpx2
import msgspec
from msgspec import Struct

from scanner_agent.domain.errors import AgentError
from scanner_agent.export.options import Target

T = TypeVar("T")

PERMISSIONS = "add, view, change and delete documents; add and view document types; view tasks and history"
_PAGE_SIZE = 100
_LONGEST_MESSAGE = 300


class Unreachable(AgentError):
    """No connection was made, so the server has had nothing."""


class Rejected(AgentError):
    """The server answered that it will not do what was asked."""

    def __init__(self, status: int, words: str, message: str, *, is_json: bool) -> None:
        super().__init__("failed", message)
        self.status, self.words = status, words
        self.is_missing = status == 404 and is_json
        """Whether the server itself said "not found". A proxy also answers 404 while the server is down, but
        not in JSON.
        """


class Version(Struct):
    id: int
    checksum: str | None = None


class Document(Struct):
    id: int
    title: str = ""
    document_type: int | None = None
    archive_serial_number: int | None = None
    owner: int | None = None
    original_file_name: str | None = None
    mime_type: str = ""
    modified: datetime | None = None
    versions: list[Version] = []

    def checksum_of(self, version: int) -> str | None:
        return next((one.checksum for one in self.versions if one.id == version), None)

    @property
    def checksum(self) -> str | None:
        """The checksum of its newest file."""
        return max(self.versions, key=lambda one: one.id).checksum if self.versions else None


class DocumentType(Struct):
    id: int
    name: str


class TaskResult(Struct):
    document_id: int | None = None
    duplicate_of: int | None = None
    error_message: str | None = None
    reason: str | None = None


class Task(Struct):
    """The server's work on one upload."""

    task_id: str
    status: str
    owner: int | None = None
    input_data: dict[str, Any] = {}
    result_data: TaskResult | None = None


class Actor(Struct):
    username: str


class HistoryEntry(Struct):
    id: int
    actor: Actor | None = None
    """Who made the change. None for what the server did by itself."""
    changes: dict[str, Any] | None = None


class _Page(Struct, Generic[T]):
    results: list[T]
    next: str | None = None


_FIELDS = ",".join(Document.__struct_fields__)


@cache
def _tls(authorities: str | None) -> ssl.SSLContext:
    """Trust the system's authorities, and those in a file."""
    context = ssl.create_default_context()
    try:
        if authorities:
            context.load_verify_locations(authorities)
    except OSError as error:
        raise Unreachable("failed", f"No certificate can be read from {authorities}: {error}.") from None
    return context


def _token(file: str) -> str:
    try:
        token = Path(file).read_bytes().decode("utf-8-sig", "replace").strip()
        token = re.sub(r"^(Authorization:\s*)?Token\s+", "", token, flags=re.IGNORECASE)
    except OSError as error:
        raise Unreachable("failed", f"The token file {file} cannot be read: {error.strerror}.") from None
    if not re.fullmatch(r"[!-~]{1,500}", token):
        raise Unreachable("failed", f"The token file {file} must hold the token alone, as UTF-8 text.")
    return token


@contextmanager
def connect(target: Target) -> Iterator["Api"]:
    """Connect to a server.

    The token goes to its address alone: no redirect is followed, and no proxy is used.
    """
    assert target.url and target.token_file
    token = _token(target.token_file)
    with httpx2.Client(
        base_url=f"{target.url.rstrip('/')}/api/",
        headers={"Authorization": f"Token {token}", "Accept": "application/json; version=10"},
        timeout=target.timeout_seconds,
        verify=_tls(target.ca_file),
        trust_env=False,
    ) as http:
        yield Api(http, target.url, token)


class Api:
    """The REST calls.

    Every failure is an AgentError; unless Unreachable or Rejected, the call may have had effect.
    """

    def __init__(self, http: httpx2.Client, url: str, token: str) -> None:
        self._http, self._url, self._token = http, url, token

    def plain(self, words: str) -> str:
        """Words from the server as one short line, without the token that a proxy may have echoed."""
        return " ".join(words.replace(self._token, "…").split())[:_LONGEST_MESSAGE].rstrip(".!")

    @contextmanager
    def _response(self, method: str, path: str, **request: Any) -> Iterator[httpx2.Response]:
        try:
            with self._http.stream(method, path, **request) as response:
                if not response.is_success:
                    response.read()
                    raise self._failure(response)
                yield response
        except (httpx2.ConnectError, httpx2.ConnectTimeout) as error:
            raise Unreachable("failed", f"{self._url} cannot be reached: {self.plain(str(error))}.") from None
        except httpx2.HTTPError as error:
            why = self.plain(str(error)) or type(error).__name__
            raise AgentError("failed", f"{self._url} did not answer: {why}.") from None

    def _failure(self, response: httpx2.Response) -> AgentError:
        status = response.status_code
        is_json = "json" in response.headers.get("content-type", "")
        words = self.plain(response.text if is_json else response.reason_phrase)
        advice = {
            401: " Check the token in its `token_file`.",
            403: f" Its account needs to: {PERMISSIONS}.",
            406: " The station needs paperless-ngx 3.0 or later.",
        }.get(status, " Check its `url`." if response.is_redirect or (not is_json and status == 404) else "")
        message = f"{self._url} answered {status}: {words}.{advice}"
        if response.is_server_error:
            return AgentError("failed", message)
        return Rejected(status, words, message, is_json=is_json)

    def _call(self, result: Any, method: str, path: str, **request: Any) -> Any:
        with self._response(method, path, **request) as response:
            body = response.read()
        try:
            return msgspec.json.decode(body, type=result) if result else None
        except msgspec.DecodeError:
            raise AgentError("failed", f"{self._url} does not answer as paperless-ngx 3 does.") from None

    def _listing(self, kind: type[T], path: str, **filters: Any) -> Iterator[T]:
        """Yield all results of a listing.

        Its pages are asked for by number, since behind a proxy the link to the next may name another host.
        """
        for number in count(1):
            params = {"page_size": _PAGE_SIZE, "page": number} | filters
            page = self._call(_Page[kind], "GET", path, params=params)  # type: ignore[valid-type]
            yield from page.results
            if not page.next:
                return

    def documents(self, **filters: Any) -> Iterator[Document]:
        """List documents. The server ignores a filter that it does not know, so check what comes back."""
        return self._listing(Document, "documents/", fields=_FIELDS, **filters)

    def document(self, document: int) -> Document | None:
        """Fetch a document. None if it was deleted, or is hidden from the station's account."""
        try:
            found: Document = self._call(
                Document, "GET", f"documents/{document}/", params={"fields": _FIELDS}
            )
        except Rejected as error:
            if error.is_missing:
                return None
            raise
        return found

    def change(self, document: int, **fields: Any) -> None:
        """Change a document's fields.

        The request has no `fields` parameter, since the server would then ignore all others.
        """
        self._call(None, "PATCH", f"documents/{document}/", json=fields)

    def trash(self, document: int) -> None:
        self._call(None, "DELETE", f"documents/{document}/")

    def delete_version(self, document: int, version: int) -> None:
        self._call(None, "DELETE", f"documents/{document}/versions/{version}/")

    def is_in_trash(self, document: int) -> bool:
        return any(one.id == document for one in self._listing(Document, "trash/", fields="id"))

    def upload(self, file: Path, name: str, fields: dict[str, Any], version_of: int | None) -> str:
        """Queue a new document, or a new version of one. Returns the id of its task."""
        path = f"documents/{version_of}/update_version/" if version_of else "documents/post_document/"
        with file.open("rb") as content:
            files = {"document": (name, content, "application/pdf")}
            return str(self._call(str, "POST", path, data=fields, files=files))

    def download(self, document: int) -> Iterator[bytes]:
        with self._response(
            "GET", f"documents/{document}/download/", params={"original": "true"}
        ) as response:
            yield from response.iter_bytes()

    def tasks(self, **filters: Any) -> Iterator[Task]:
        return self._listing(Task, "tasks/", **filters)

    def types(self) -> list[DocumentType]:
        return sorted(self._listing(DocumentType, "document_types/"), key=lambda one: one.id)

    def add_type(self, name: str) -> DocumentType:
        """Add a document type.

        It has no owner, so colleagues see it, and the server never assigns it by itself.
        """
        fields = {"name": name, "owner": None, "matching_algorithm": 0}
        added: DocumentType = self._call(DocumentType, "POST", "document_types/", json=fields)
        return added

    def last_type_change(self, document: int) -> HistoryEntry | None:
        """The latest change of a document's type. Raises Rejected if the station may not read the history."""
        history: list[HistoryEntry] = self._call(list[HistoryEntry], "GET", f"documents/{document}/history/")
        changes = (one for one in history if "document_type" in (one.changes or ()))
        return max(changes, key=lambda one: one.id, default=None)
