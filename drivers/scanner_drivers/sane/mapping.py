"""From a run's settings to a device's options, in the order that back ends need."""

from dataclasses import dataclass
from typing import get_args

from scanner_drivers.sane import quirks, window
from scanner_drivers.sane.controls import Controls
from scanner_drivers.sane.options import SaneOptions, Value
from scanner_drivers.scanner import MODES, Area, Fault, Mode, Offer, Run, ScanSettings, Source

SOURCES: tuple[Source, ...] = get_args(Source)

Tones = dict[tuple[Mode, int], dict[str, Value]]
"""The option values that give each mode and depth."""


@dataclass(frozen=True)
class DeviceSetup:
    """What a configured device says of itself. The frames have the last word on mode and depth."""

    dpi: int | None
    area: Area | None
    warnings: tuple[str, ...]
    fed: bool
    """Whether the paper comes from a feeder, where a sheet and its frame may be smaller than the window."""
    finds_length: bool
    gray: bool


def _detectors(controls: Controls) -> list[str]:
    """The device's switches for double-feed detection, the best first."""
    options = filter(None, map(controls.find, quirks.DOUBLE_FEED_DETECTORS))
    return [option.name for option in options if option.settable and option.accepts(True)]


def detects_double_feeds(controls: Controls) -> bool:
    """Whether the device, as it is set now, stops at a double feed."""
    stops = all(controls.get(name) in (None, value) for name, value in quirks.DOUBLE_FEED_ACTION.items())
    return stops and any(map(controls.get, _detectors(controls)))


class Mapper:
    def __init__(self, controls: Controls, options: SaneOptions, sheetfed: bool) -> None:
        self._controls = controls
        self._options = options
        self._only_source: Source = "feeder" if sheetfed else "flatbed"
        self._selection: dict[str, Value] = {}

    def offers(self) -> dict[Source, Offer]:
        """What each source can do. Each is selected in turn, since the other options depend on it."""
        return {source: self._offer(source) for source in SOURCES if self._select(source)}

    def detects_double_feeds(self) -> bool:
        """Whether a feeder run would have double-feed detection switched on."""
        if not (self._select("feeder") or self._select("duplex")):
            return False
        self._set_extras("feeder", None)
        return detects_double_feeds(self._controls)

    def configure(self, run: Run) -> DeviceSetup:
        controls = self._controls
        if not self._select(run.source):
            raise self._no_source(run.source)
        self._set_tone(self._tones(), run.settings)
        self._set_extras(run.source, run.settings.area)
        dpi = Offer(self._resolutions()).nearest(run.settings).dpi
        for name in quirks.RESOLUTIONS:
            controls.set(name, dpi)
        window.set_window(controls, run.source, run.settings.area, dpi, self._options)
        controls.set_overrides()
        controls.settle()
        self._check_source(run.source)
        area = window.read_window(controls)
        warnings = window.shortfall(area, run.source, run.settings.area, self._options)
        fed = run.source != "flatbed"
        gray = quirks.mode_of(controls.get("mode") or "") in ("gray", "lineart")
        return DeviceSetup(self._read_dpi(), area, tuple(warnings), fed, window.finds_length(controls), gray)

    def _offer(self, source: Source) -> Offer:
        tones = self._tones()
        self._set_tone(tones, ScanSettings(300, "color", 8))
        self._set_extras(source, None)
        window.set_window(self._controls, source, None, 300, self._options)
        return Offer(
            resolutions=self._resolutions(),
            modes=tuple(mode for mode in MODES if any(mode == offered for offered, _ in tones)),
            depths=tuple(sorted({depth for _, depth in tones})),
            area=window.read_window(self._controls),
        )

    def _select(self, source: Source) -> bool:
        """Select the source and the sides; False if the device lacks them. This resets other options."""
        controls = self._controls
        controls.forget()
        self._selection.clear()
        named = self._source_name(source)
        name = named or (self._source_name("feeder") if source == "duplex" else None)
        if name:
            controls.set("source", name)
            self._selection["source"] = name
        elif controls.find("source") or (source == "flatbed") != (self._only_source == "flatbed"):
            return False
        if source == "flatbed":
            return True
        switched = False
        for switch, (one_side, both_sides) in quirks.DUPLEX_SWITCHES.items():
            value = both_sides if source == "duplex" else one_side
            if controls.can_set(switch, value):
                controls.set(switch, value)
                self._selection[switch] = value
                switched = True
            elif controls.find(switch) and self._options.options.get(switch, controls.get(switch)) != value:
                return False
        return source == "feeder" or switched or named is not None

    def _source_name(self, source: Source) -> str | None:
        names: list[str] = self._controls.choices("source")
        exact = self._options.sources.get(source)
        if exact is None:
            return next((name for name in names if quirks.source_of(name) == source), None)
        if exact not in names:
            raise Fault("unsupported", f'The scanner has no source "{exact}". {self._source_list()}')
        return exact

    def _check_source(self, source: Source) -> None:
        """Refuse a device that did not keep the source, or its fronts might be taken for backs."""
        for name, value in self._selection.items():
            if self._controls.get(name) != value:
                raise Fault(
                    "unsupported", f'The scanner would not keep "{name}" at {value} for a {source} scan.'
                )
        for name in quirks.UNPAIRING if source == "duplex" else ():
            if self._controls.get(name):
                raise Fault("unsupported", f'The option "{name}" mixes up fronts and backs. Switch it off.')

    def _no_source(self, source: Source) -> Fault:
        lack = "cannot scan both sides" if source == "duplex" else f"has no {source}"
        return Fault("unsupported", f"The scanner {lack}. {self._source_list()}")

    def _source_list(self) -> str:
        names = ", ".join(f'"{name}"' for name in self._controls.choices("source"))
        return f"Its sources are {names}." if names else "It gives no choice of source."

    def _tones(self) -> Tones:
        """The modes and depths on offer. Each mode is selected in turn, since the depths depend on it."""
        tones: Tones = {}
        for name in self._controls.choices("mode"):
            mode = quirks.mode_of(name)
            if mode is None:
                continue
            self._controls.set("mode", name)
            if mode == "lineart":
                tones["lineart", 1] = {"mode": name}
                continue
            # Deepest first, so that 16 bits are preferred to 12.
            for bits in sorted(self._controls.choices("depth"), reverse=True) or [quirks.bits_in(name)]:
                depth = quirks.frame_depth(bits)
                if depth and (depth > 1 or mode == "gray"):
                    tones.setdefault(
                        ("lineart" if depth == 1 else mode, depth), {"mode": name, "depth": bits}
                    )
        return tones

    def _set_tone(self, tones: Tones, wanted: ScanSettings) -> None:
        if not tones:
            depths = tuple(self._controls.choices("depth"))
            if depths:
                self._controls.set("depth", max(Offer(depths=depths).nearest(wanted).depth, min(depths)))
            return
        mode = Offer(modes=tuple(mode for mode, _ in tones)).nearest(wanted).mode
        depths = tuple(depth for offered, depth in tones if offered == mode)
        depth = Offer(modes=(mode,), depths=depths).nearest(wanted).depth
        for name, value in tones[mode, depth].items():
            self._controls.set(name, value)

    def _set_extras(self, source: Source, area: Area | None) -> None:
        controls = self._controls
        extras = quirks.FAITHFUL | dict.fromkeys(quirks.LENGTH_FINDERS, source != "flatbed" and area is None)
        if source != "flatbed":
            extras |= quirks.DOUBLE_FEED_ACTION
        for name, value in extras.items():
            if controls.can_set(name, value):
                controls.set(name, value)
        if source != "flatbed":
            for name in _detectors(controls)[:1]:
                controls.set(name, True)
        controls.set_overrides(but=quirks.RESOLUTIONS + window.OPTIONS)

    def _resolutions(self) -> tuple[int, ...]:
        """The resolutions that both directions have, since a frame's pixels must be square."""
        lists = [self._controls.choices(name) for name in quirks.RESOLUTIONS]
        sets = [{round(dpi) for dpi in choices if dpi >= 1} for choices in lists if choices]
        return tuple(sorted(set.intersection(*sets))) if sets else ()

    def _read_dpi(self) -> int | None:
        both, across, down = (self._controls.get(name) for name in quirks.RESOLUTIONS)
        across = across or both or down
        down = down or both or across
        if across != down:
            raise Fault(
                "unsupported", f"The scanner is set to {across:g} × {down:g} dpi, but pixels must be square."
            )
        return round(across or 0) or None
