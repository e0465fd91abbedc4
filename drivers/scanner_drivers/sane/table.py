"""A device's option table as plain data, for a bug report. The tests' scripted back end can replay it."""

import contextlib
from typing import Any

from scanner_drivers.sane import quirks
from scanner_drivers.sane.controls import STRING, Controls, Option
from scanner_drivers.sane.listing import Listing
from scanner_drivers.sane.process import SaneError, SaneProcess

OptionTable = dict[str, Any]

_TYPES = ("bool", "int", "fixed", "string", "button")
_UNITS = (None, "pixel", "bit", "mm", "dpi", "percent", "microsecond")


def read_table(link: SaneProcess, device: Listing) -> OptionTable:
    """The options as the device opens, and those that differ for each source and mode. No paper moves."""
    controls = Controls(link, {})
    opening = _rows(controls)
    changes = []
    for name, meaning_of in (("source", quirks.source_of), ("mode", quirks.mode_of)):
        first, before = controls.get(name), _rows(controls)
        for value in filter(meaning_of, controls.choices(name)):
            controls.set(name, value)
            # Writes leave other values behind, so only what is allowed and active counts as a change.
            rows = [row for row in _rows(controls) if not any(_alike(row, old) for old in before)]
            changes.append({"option": name, "value": value, "options": rows})
        if first is not None:
            controls.set(name, first)
    return {**vars(device), "options": opening, "changes": changes}


def _alike(row: dict[str, Any], other: dict[str, Any]) -> bool:
    return {**row, "value": None} == {**other, "value": None}


def _rows(controls: Controls) -> list[dict[str, Any]]:
    return [_row(controls, option) for option in controls.options]


def _row(controls: Controls, option: Option) -> dict[str, Any]:
    value = None
    # Free text may be a path or a password.
    if option.kind != STRING or option.listed:
        with contextlib.suppress(SaneError):
            value = controls.get(option.name)
    return {
        "name": option.name,
        "type": _TYPES[option.kind],
        "unit": _UNITS[option.unit],
        "active": option.active,
        "settable": option.settable,
        "list": option.listed,
        "range": option.span,
        "value": value,
    }
