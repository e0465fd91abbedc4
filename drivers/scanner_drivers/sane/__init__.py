"""Scanners that SANE drives. libsane is only ever loaded in a child process."""

from .doctor import Finding, diagnose
from .driver import SaneScanner, list_devices
from .options import SaneOptions

__all__ = ["Finding", "SaneOptions", "SaneScanner", "diagnose", "list_devices"]
