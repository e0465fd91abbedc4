"""What the store tells its listeners once a change is committed. Clients hear each as a `kind` and an id."""

from typing import ClassVar

from msgspec import Struct
from msgspec.structs import astuple


class Event(Struct, frozen=True):
    kind: ClassVar[str]
    """Its name on the wire."""

    @property
    def subject(self) -> int | None:
        """Its id on the wire: its one field, if it has any."""
        return next(iter(astuple(self)), None)


class PageChanged(Event, frozen=True):
    kind = "page"
    page: int


class BatchChanged(Event, frozen=True):
    kind = "batch"
    batch: int


class JobChanged(Event, frozen=True):
    kind = "job"
    job: int


class FileDelivered(Event, frozen=True):
    kind = "delivery"
    batch: int


class ClassesChanged(Event, frozen=True):
    """A class has changed, or with no id, a protocol that classes use."""

    kind = "classes"
    class_id: int | None = None


class ExamplesChanged(Event, frozen=True):
    """What the models are to learn has changed: from this entry of the log on, or with no entry, anywhere."""

    kind = "learning"
    from_entry: int | None = None


class BoundaryTaught(Event, frozen=True):
    """An example of where documents start was added or removed."""

    kind = "learning"
    example: int


class ModelChanged(Event, frozen=True):
    kind = "model"


class PagesStale(Event, frozen=True):
    """Pages were queued to be judged again."""

    kind = "status"


class SettingsChanged(Event, frozen=True):
    kind = "status"


class ScannerChanged(Event, frozen=True):
    kind = "scanner"


class StatusChanged(Event, frozen=True):
    """Something else that `status` shows has changed."""

    kind = "status"
