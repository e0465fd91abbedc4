"""What an image file's tags say of the device that made it, and when."""

import datetime
from contextlib import suppress
from pathlib import Path

from PIL import Image
from PIL.ExifTags import IFD
from PIL.ExifTags import Base as Tag

_MOST_LETTERS = 200


def device_and_time(path: Path) -> tuple[str | None, float | None]:
    """The device and the time in a file's tags, each None if it is not given.

    A time with no zone is taken as local.
    """
    device = time = None
    with suppress(Exception), Image.open(path, formats=["TIFF", "JPEG", "PNG", "WEBP"]) as image:
        # a PNG's own getexif would decode it
        exif = Image.Image.getexif(image) if image.format == "PNG" else image.getexif()
        make, model = (_text(exif.get(tag)) for tag in (Tag.Make, Tag.Model))
        device = (model if model.startswith(make) else f"{make} {model}".strip()) or None
        shot = exif.get_ifd(IFD.Exif)
        when = _text(shot.get(Tag.DateTimeOriginal) or exif.get(Tag.DateTime))
        zone = _text(shot.get(Tag.OffsetTimeOriginal))
        time = datetime.datetime.fromisoformat(when.replace(":", "-", 2) + zone).timestamp()
    return device, time


def _text(value: object) -> str:
    text = value if isinstance(value, str) else ""
    return "".join(filter(str.isprintable, text[:_MOST_LETTERS])).strip()
