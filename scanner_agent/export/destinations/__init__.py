"""The kinds of destination. `base.Destination` says what one must do."""

from scanner_agent.export.destinations.base import Destination
from scanner_agent.export.destinations.folder import FolderDestination
from scanner_agent.export.options import Target


def kind_of(target: Target) -> type[Destination]:
    if target.url:
        # Only a station that has a server pays for importing the HTTP library.
        from scanner_agent.export.destinations.paperless.delivery import PaperlessDestination

        return PaperlessDestination
    return FolderDestination
