"""The `[export]` table of the configuration."""

from msgspec import Struct


class ExportOptions(Struct, forbid_unknown_fields=True):
    pass
