"""Checks of the SANE installation, each with its remedy."""

import grp
import os
import re
import shutil
from dataclasses import dataclass
from pathlib import Path

from scanner_drivers.sane.driver import describe_listed
from scanner_drivers.sane.listing import Listing, each_once, listings
from scanner_drivers.sane.options import SaneOptions
from scanner_drivers.sane.process import SaneProcess
from scanner_drivers.scanner import Fault

GROUP = "scanner"
USB_NODES = Path("/dev/bus/usb")
UDEV_DATA = Path("/run/udev/data")
AVAHI_SOCKET = Path("/run/avahi-daemon/socket")

_INSTALL = (
    "Install libsane1, libsane-dev and a C compiler, then run `pip install --force-reinstall python-sane`."
)
_CONNECT = (
    "Check the cable and the power, and that the scanner's back end is listed in SANE's dll.conf. "
    "`sane-find-scanner` shows what is on the USB bus."
)
_UDEV = "Install a udev rule that gives the group scanner the device, then plug it in again."
_FIXES = {
    "busy": "Close other scanning programs, and stop scanbd if it runs.",
    "denied": f"Join the group {GROUP}. If that is done: {_UDEV}",
}


@dataclass(frozen=True)
class Finding:
    ok: bool
    message: str
    fix: str | None = None


def diagnose() -> list[Finding]:
    """Check, for the current user, that SANE loads and that its scanners can be reached."""
    with SaneProcess(SaneOptions()) as link:
        try:
            version = link.call("version")
        except Fault as fault:
            return [Finding(False, str(fault), _INSTALL)]
        findings = [Finding(True, f"python-sane {version} and libsane load.")]
        try:
            listed = listings(link)
        except Fault as fault:
            fix = "Remove the back ends that you don't need from SANE's dll.conf."
            return [*findings, Finding(False, f"Listing the scanners failed. {fault}", fix)]
    devices = [_check_device(device) for device in each_once(listed)]
    devices = devices or [Finding(False, "SANE finds no scanner.", _CONNECT), *_check_driverless()]
    devices += [_check_node(node) for node in _usb_scanners(listed)]
    return [*findings, *devices, _check_group(needed=not all(finding.ok for finding in devices))]


def _check_driverless() -> list[Finding]:
    """What is missing of the three parts by which network and driverless USB scanners are found."""
    parts = (
        ("sane-airscan", "drives network and driverless USB scanners", shutil.which("airscan-discover")),
        ("avahi-daemon", "finds network and driverless USB scanners", AVAHI_SOCKET.exists()),
        ("ipp-usb", "reaches driverless USB scanners", shutil.which("ipp-usb", path="/usr/sbin:/sbin")),
    )
    return [
        Finding(
            False, f"{package}, which {purpose}, is missing or stopped.", f"Run `sudo apt install {package}`."
        )
        for package, purpose, present in parts
        if not present
    ]


def _check_device(device: Listing) -> Finding:
    title = f"sane:{device.name} ({device.vendor} {device.model})"
    try:
        sources = describe_listed(device).sources
    except Fault as fault:
        fix = _FIXES.get(fault.kind, "Switch the scanner off and on, and check its cable or network.")
        return Finding(False, f"{title} cannot be opened. {fault}", fix)
    if not sources:
        fix = "Name them under `sources` in the configuration; `scanimage -A` lists them."
        return Finding(False, f"{title} has no source that is recognised.", fix)
    return Finding(True, f"{title} offers {', '.join(sources)}.")


def _usb_scanners(listed: list[Listing]) -> list[Path]:
    """The device files of USB scanners. udev is asked too, since SANE hides those that it may not open."""
    addresses = (re.search(r"libusb:(\d+):(\d+)", device.name) for device in listed)
    named = {USB_NODES / address[1] / address[2] for address in addresses if address}
    return [node for node in sorted(USB_NODES.glob("*/*")) if node in named or _marked_as_scanner(node)]


def _marked_as_scanner(node: Path) -> bool:
    try:
        number = node.stat().st_rdev
        record = UDEV_DATA / f"c{os.major(number)}:{os.minor(number)}"
        return b"E:libsane_matched=yes" in record.read_bytes()
    except OSError:
        return False


def _check_node(node: Path) -> Finding:
    if os.access(node, os.R_OK | os.W_OK):
        return Finding(True, f"The USB scanner at {node} can be read and written.")
    return Finding(False, f"This user may not use the USB scanner at {node}.", _FIXES["denied"])


def _check_group(needed: bool) -> Finding:
    """Check membership of the scanner group. Its lack is a failure only if a scanner is out of reach."""
    if os.geteuid() == 0:
        return Finding(True, f"Root needs no group, but a service's user must be in the group {GROUP}.")
    try:
        group = grp.getgrnam(GROUP)
    except KeyError:
        problem, fix = f"There is no group {GROUP}.", f"Run `sudo groupadd --system {GROUP}`, and join it."
    else:
        if group.gr_gid in (os.getegid(), *os.getgroups()):
            return Finding(True, f"This user is in the group {GROUP}.")
        problem = f"This user is not in the group {GROUP}."
        fix = f"Run `sudo usermod -aG {GROUP} $USER`, then log in again."
    if needed:
        return Finding(False, problem, fix)
    return Finding(True, f"{problem} The scanners that were found work without it.")
