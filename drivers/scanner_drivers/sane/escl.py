"""Asking a network scanner about its feeder, by eSCL's `ScannerStatus`, which moves no paper.

SANE reports "no documents" for any job that such a scanner ends, also after a double feed or a mispick.
"""

import http.client
import os
import re
import ssl
import time
from collections.abc import Callable, Iterator
from contextlib import closing, suppress
from pathlib import Path
from typing import NamedTuple
from urllib.parse import urlsplit
from xml.etree import ElementTree

from scanner_drivers.sane.listing import Listing
from scanner_drivers.sane.quirks import split_name
from scanner_drivers.scanner import Fault, FaultKind

SETTLE_SECONDS = 10.0
"""How long a scanner may stay busy after a job."""
_POLL_SECONDS = 0.25
_ANSWER_SECONDS = 5.0
_MAX_BYTES = 2**20
_DEVICE_LINE = re.compile(r'\s*"?(?P<name>.*?)"?\s*=\s*"?(?P<url>https?://[^\s,;#"]+)')

_TROUBLES: dict[str, tuple[FaultKind, str]] = {
    "Jam": ("jam", "The paper jammed."),
    "Mispick": ("jam", "The feeder failed to pull a sheet in."),
    "MultipickDetected": ("jam", "Two sheets were pulled in together."),
    "DoorOpen": ("cover-open", "The scanner's cover is open."),
    "HatchOpen": ("cover-open", "The scanner's cover is open."),
    "Loaded": ("io", "The feeder stopped, although it still senses paper."),
}


class FeederStatus(NamedTuple):
    feeder: str | None = None
    """Its `AdfState`, such as "Empty" or "Jam"."""
    busy: bool = False
    images: int | None = None
    """How many its latest job has scanned."""


def address_of(device: Listing) -> str | None:
    """The root URL of the device's eSCL service. SANE does not tell it for one that airscan discovered."""
    server, back_end, name = split_name(device.name)
    if server:
        return None
    if back_end == "escl" and name.startswith(("http://", "https://")):
        return f"{name.rstrip('/')}/eSCL"
    if back_end == "airscan" and name.startswith("e"):  # the names of WSD devices start with "w"
        return next((url for known, url in _airscan_devices() if known == name.partition(":")[2]), None)
    return None


def _airscan_devices() -> Iterator[tuple[str, str]]:
    """The names and URLs in airscan's configuration, in the order in which airscan reads them."""
    for folder in map(Path, filter(None, [*os.environ.get("SANE_CONFIG_DIR", "").split(":"), "/etc/sane.d"])):
        for file in (folder / "airscan.conf", *folder.glob("airscan.d/*")):
            with suppress(OSError):
                lines = file.read_text(errors="replace").splitlines()
                yield from (
                    (found["name"], found["url"]) for found in map(_DEVICE_LINE.match, lines) if found
                )


def read_status(address: str | None) -> FeederStatus:
    """What the scanner says. All is unknown if it has no address, or gives no answer that can be read."""
    if address is None:
        return FeederStatus()
    try:
        root = ElementTree.fromstring(_get(f"{address.rstrip('/')}/ScannerStatus"))
        jobs = root.findall(".//{*}JobInfo")
        latest = min(jobs, key=lambda job: int(job.findtext("{*}Age") or 0), default=None)
        images = None if latest is None else latest.findtext("{*}ImagesCompleted")
        return FeederStatus(
            feeder=root.findtext("{*}AdfState", "").strip().removeprefix("ScannerAdf") or None,
            busy=root.findtext("{*}State", "").strip() != "Idle",
            images=int(images) if images else None,
        )
    except (OSError, ValueError, http.client.HTTPException, ElementTree.ParseError):
        return FeederStatus()


def _get(url: str) -> bytes:
    """Fetch from that very address: http.client uses no proxy, and follows no redirect."""
    parts = urlsplit(url)
    connection = http.client.HTTPConnection(parts.netloc, timeout=_ANSWER_SECONDS)
    if parts.scheme == "https":
        # Scanners sign their own certificates, and the back ends accept any too.
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
        connection = http.client.HTTPSConnection(parts.netloc, timeout=_ANSWER_SECONDS, context=context)
    with closing(connection):
        connection.request("GET", parts.path)
        return connection.getresponse().read(_MAX_BYTES)


def confirm_empty(address: str | None, received: int, check_cancelled: Callable[[], None]) -> None:
    """Raise a Fault unless the scanner says that its feeder is empty, after a job that gave these images."""
    status, deadline = read_status(address), time.monotonic() + SETTLE_SECONDS
    # Some scanners end the job early and feed on. Their feeder is then soon empty too.
    fed_on = status.feeder == "Processing"
    while status.feeder not in (None, *_TROUBLES) and status.busy and time.monotonic() < deadline:
        check_cancelled()
        time.sleep(_POLL_SECONDS)
        status = read_status(address)
        fed_on |= status.feeder == "Processing"
    if status.feeder in _TROUBLES:
        raise Fault(*_TROUBLES[status.feeder])
    if 0 < received < (status.images or 0):
        raise Fault("io", f"The scanner scanned {status.images} sides, but handed over only {received}.")
    if status.feeder != "Empty" or status.busy:
        raise Fault("unconfirmed", "The scanner has not said that its feeder is empty.")
    if fed_on and status.images != received:
        raise Fault("unconfirmed", "The scanner went on feeding after its last image.")
