"""Scanners that SANE drives. libsane is only ever loaded in a child process."""

from scanner_drivers.sane.doctor import Finding, diagnose
from scanner_drivers.sane.driver import SaneScanner, list_devices
from scanner_drivers.sane.options import SaneOptions

__all__ = ["Finding", "SaneOptions", "SaneScanner", "diagnose", "list_devices"]
