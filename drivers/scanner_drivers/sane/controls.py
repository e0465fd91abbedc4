"""Reads and writes an open device's options. The user's overrides win over the driver's values."""

import math
import os
from dataclasses import dataclass
from typing import Any

from scanner_drivers.sane.options import Value
from scanner_drivers.sane.process import SaneError, SaneProcess
from scanner_drivers.scanner import Fault

# Numbers that the SANE standard fixes.
BOOL, INT, FIXED, STRING = range(4)
MILLIMETRES = 3
SOFT_SELECT, INACTIVE = 1, 32
WORD_BYTES = 4
LIMITS = {INT: 2**31, FIXED: 2**15}

SLACK = 0.001
"""Fixed-point numbers that are this close are the same."""


@dataclass(frozen=True)
class Option:
    index: int
    name: str
    kind: int
    unit: int
    size: int
    capabilities: int
    listed: list[Any] | None
    span: list[float] | None
    """The least value, the greatest, and the step, which is 0 where any value goes."""

    @property
    def active(self) -> bool:
        return not self.capabilities & INACTIVE

    @property
    def settable(self) -> bool:
        """Whether it can be set, or may be once it is active. Never an array, which python-sane corrupts."""
        single = self.kind == STRING or self.size == WORD_BYTES
        return single and (bool(self.capabilities & SOFT_SELECT) or not self.active)

    def accepts(self, value: Value) -> bool:
        if self.kind == BOOL or isinstance(value, bool):
            return self.kind == BOOL and isinstance(value, bool)
        if self.kind == STRING or isinstance(value, str):
            if self.kind != STRING or not isinstance(value, str):
                return False
            return value in self.listed if self.listed else len(os.fsencode(value)) < self.size
        if not abs(value) < LIMITS[self.kind] or (self.kind == INT and value != int(value)):
            return False
        if self.span:
            return self.span[0] - SLACK <= value <= self.span[1] + SLACK
        return not self.listed or any(self.same(value, entry) for entry in self.listed)

    def valid_values(self) -> str:
        if self.listed:
            return "one of " + ", ".join(f'"{v}"' if self.kind == STRING else f"{v:g}" for v in self.listed)
        if self.kind == BOOL:
            return "true or false"
        if self.kind == STRING:
            return f"text of at most {self.size - 1} bytes"
        number = "a whole number" if self.kind == INT else "a number"
        return f"{number} from {self.span[0]:g} to {self.span[1]:g}" if self.span else number

    def same(self, one: Value, other: Value) -> bool:
        if isinstance(one, str) or isinstance(other, str):
            return one == other
        return abs(one - other) <= SLACK

    def took(self, written: Value, read: Value) -> bool:
        """Whether the device took a value: `read` is `written`, give or take the rounding that a back end may
        do.
        """
        if isinstance(written, str) or isinstance(read, str) or not self.span:
            return self.same(written, read)
        rounding = max(self.span[2], 0.5 if self.unit == MILLIMETRES else 0)
        return abs(written - read) < rounding + (SLACK if self.kind == FIXED or not rounding else 0)

    def fit(self, value: float, upwards: bool) -> float:
        """The allowed value next to `value` in one direction, or the last there is."""
        if self.listed:
            ordered = sorted(self.listed, reverse=not upwards)
            beyond = (entry for entry in ordered if (entry >= value if upwards else entry <= value))
            return float(next(beyond, ordered[-1]))
        if not self.span:
            return value
        least, greatest, step = self.span
        value = min(max(value, least), greatest)
        if step:
            steps = (value - least) / step
            value = least + step * (math.ceil(steps - SLACK) if upwards else math.floor(steps + SLACK))
        return min(value, greatest)


class Controls:
    def __init__(self, link: SaneProcess, overrides: dict[str, Value]) -> None:
        self._link = link
        self._overrides = overrides
        self._written: dict[str, Value] = {}
        self._reload()
        settable = sorted(name for name, option in self._options.items() if option.settable)
        for name in overrides:
            if name not in settable:
                raise Fault(
                    "unsupported",
                    f'The scanner has no option "{name}" that can be set. It has: {", ".join(settable)}.',
                )

    @property
    def options(self) -> list[Option]:
        return list(self._options.values())

    def find(self, name: str) -> Option | None:
        """The option, if the device has it and it is active now."""
        option = self._options.get(name)
        return option if option and option.active else None

    def can_set(self, name: str, value: Value) -> bool:
        option = self.find(name)
        if not option or not option.settable:
            return False
        return option.accepts(value) and self._overrides.get(name, value) == value

    def choices(self, name: str) -> list[Any]:
        """The values on offer, with a range spelt out: one under an override, none for a free number."""
        option = self.find(name)
        if not option:
            return []
        if name in self._overrides:
            return [self._override(option)]
        if option.settable and option.listed:
            return option.listed
        if option.settable and option.span:
            least, greatest, step = option.span
            return list(range(math.ceil(least), math.floor(greatest) + 1, max(round(step), 1)))
        return [] if option.settable and option.kind != STRING else [self.get(name)]

    def get(self, name: str) -> Any:
        """The option's value, or None if it is absent or inactive."""
        option = self.find(name)
        if not option:
            return None
        value = self._link.call("get", option.index)
        if option.kind == STRING and not option.listed:
            return os.fsdecode(value.encode("latin-1"))
        return bool(value) if option.kind == BOOL else value

    def set(self, name: str, value: Value) -> None:
        """Write `value`, or the override if there is one. An absent or inactive option is left alone."""
        option = self.find(name)
        if not option:
            return
        if name in self._overrides:
            value = self._override(option)
        elif not option.settable:
            return
        self._written.pop(name, None)
        self._written[name] = value
        if not option.same(value, self.get(name)):
            self._write(option, value)

    def set_overrides(self, but: tuple[str, ...] = ()) -> None:
        """Write the overrides that are still due, also where one of them activates another."""
        names = [name for name in self._overrides if name not in but]
        while due := [name for name in names if name not in self._written and self.find(name)]:
            self.set(due[0], self._overrides[due[0]])

    def forget(self) -> None:
        """Start a new configuration: what was written so far need not hold."""
        self._written.clear()

    def settle(self) -> None:
        """Restore whatever a later write has reset, then insist on the overrides."""
        for name, value in self._written.items():
            option = self.find(name)
            if option and option.accepts(value) and not option.took(value, self.get(name)):
                self._write(option, value)
        for name, value in self._overrides.items():
            option = self.find(name)
            if option and not option.took(value, obtained := self.get(name)):
                raise Fault("unsupported", f'The scanner changed "{name}" from {value} to {obtained}.')

    def sensors(self, names: tuple[str, ...]) -> list[str]:
        """Those of these names that are sensors or buttons here. Elsewhere the same name may be a switch."""
        return [name for name in names if (option := self.find(name)) and not option.settable]

    def read_sensor(self, names: tuple[str, ...]) -> bool:
        return any(self.get(name) for name in self.sensors(names))

    def senses(self, names: tuple[str, ...]) -> bool:
        """Whether one of these sensors is on now. A device in trouble may not say."""
        try:
            # fujitsu, canon_dr and pixma ask the device again only for a value that has been read before.
            self.read_sensor(names)
            return self.read_sensor(names)
        except Fault:
            return False

    def _override(self, option: Option) -> Value:
        value = self._overrides[option.name]
        if not option.accepts(value):
            raise Fault(
                "unsupported", f'The option "{option.name}" cannot be {value!r}. Use {option.valid_values()}.'
            )
        return value

    def _write(self, option: Option, value: Value) -> None:
        sent = value
        if not isinstance(value, str):
            sent = float(value) if option.kind == FIXED else round(value)
        elif not option.listed:
            sent = os.fsencode(value).decode(
                "latin-1"
            )  # python-sane sends Latin-1; a path needs its own bytes
        try:
            self._link.call("set", option.index, sent)
        except SaneError as error:
            if error.status not in ("Invalid argument", "Operation not supported"):
                raise
            raise Fault("unsupported", f'The scanner refused {value!r} for "{option.name}".') from error
        # Not every back end says when a write has changed other options.
        self._reload()

    def _reload(self) -> None:
        options = [Option(*fields) for fields in self._link.call("options")]
        self._options = {option.name: option for option in options if option.name and option.kind <= STRING}
