"""The making of one file."""

from collections.abc import Callable
from concurrent.futures import Executor
from dataclasses import dataclass, field

from scanner_agent.domain.reading import Reading
from scanner_agent.export.options import Target
from scanner_agent.export.sources import Sources
from scanner_agent.imaging.ocr.languages import advice
from scanner_agent.wire.exports import Part, PlannedFile


@dataclass
class Task:
    planned: PlannedFile
    target: Target
    sources: Sources
    pages: Executor
    """The threads on which a file's pages can be made in parallel."""
    on_page: Callable[[int], None]
    """Called with the id of each page that is ready."""
    image_file: str
    """The path from this file's folder to the access copy of its first page, or with none to the master."""
    remarks: list[str] = field(default_factory=list)
    lacks_text: bool = False
    has_read: bool = False
    left_behind: bool = False

    def reading(self, part: Part) -> Reading:
        """The words of a page, for this file to hold. Raises FileError if it cannot be read."""
        reading, self.has_read = self.sources.reading(part), True
        if language := reading.missing_language:
            self.remark(f"a page seems to be in a language that OCR was not set to read: {advice(language)}")
        return reading

    def remark(self, remark: str) -> None:
        """Add a remark for the user about the file, which is delivered all the same."""
        if remark not in self.remarks:
            self.remarks.append(remark)
