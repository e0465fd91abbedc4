"""The `[export]` table of the configuration."""

from pathlib import Path
from typing import Annotated, cast

from msgspec import Meta, Struct

from scanner_agent.domain.errors import AgentError
from scanner_agent.domain.presets import PRESETS
from scanner_agent.domain.types import Dpi, Name, PresetName
from scanner_agent.export.formats import FORMATS
from scanner_agent.export.naming import Template
from scanner_agent.wire.exports import Days, Format


class Target(Struct, frozen=True, forbid_unknown_fields=True):
    """A folder, and the form that files take there."""

    path: str
    format: Format | None = None
    """None leaves it to the preset."""
    automatic: bool = False
    template: str | None = None
    access: bool = False
    text: bool = False
    quality: Annotated[int, Meta(ge=1, le=95)] | None = None
    """None leaves it to the format."""
    max_dpi: Dpi = 300
    """This and `quality` are for PDFs and access copies."""
    bilevel: bool = False
    alto: bool = False
    mets: bool = False
    bag: bool = False
    consumer: bool = False
    """A program takes the PDFs out of it and keeps them, so one that has gone is not lost."""

    def __post_init__(self) -> None:
        if not Path(self.path).is_absolute() or "\0" in self.path:
            raise ValueError(f"`path` must start at the root, and {self.path!r} does not")
        if self.format:
            self.names(self.format)
        elif self.template:
            # The preset is not known here, so the template need only suit one format.
            Template(self.template, "tiff" if "{kind}" in self.template else "pdf")

    def format_for(self, preset: str) -> Format:
        return self.format or PRESETS[cast(PresetName, preset)].export_format

    def quality_for(self, form: Format) -> int:
        return self.quality or FORMATS[form].quality

    def names(self, form: Format) -> Template:
        """Raises ValueError if the template or another option does not suit the format."""
        for name, other in FORMATS.items():
            for option in other.options:
                if getattr(self, option) and option not in FORMATS[form].options:
                    raise ValueError(f"`{option}` and its files go with the {name} format, not with {form}")
        template = Template(self.template, form)
        template.require(kinds=any(getattr(self, kind) for kind in FORMATS[form].kinds[1:]), bag=self.bag)
        return template


class ExportOptions(Struct, forbid_unknown_fields=True):
    destinations: dict[Name, Target] = {}
    unsorted_after_minutes: Annotated[float, Meta(ge=0, le=1_000_000)] = 60
    prune_after_days: Days | None = None
    prune_left_out: bool = False

    def destination(self, name: str) -> Target:
        if name not in self.destinations:
            valid = ", ".join(self.destinations) or "none; name one under [export.destinations.NAME]"
            raise AgentError("not-found", f"The configuration has no destination {name!r}. Valid: {valid}.")
        return self.destinations[name]
