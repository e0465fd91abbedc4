"""A scanner's frame as a page and as a file."""

import datetime
from functools import cache
from typing import BinaryIO

from scanner_drivers.files.page import PageImage, make_page
from scanner_drivers.scanner import Device, Frame, Mode

_STRIP_BYTES = 1 << 18


def image_of(frame: Frame) -> PageImage:
    """What `read_page` would give for the frame's TIFF."""
    pixels, dpi = frame.pixels, frame.settings.dpi
    if pixels.dtype == bool:
        return make_page(pixels, (dpi, dpi), "lineart", 1)
    mode: Mode = "color" if pixels.ndim == 3 else "gray"
    return make_page(pixels, (dpi, dpi), mode, 8 * pixels.itemsize)


@cache
def _software() -> str:
    from importlib.metadata import version

    return f"scanner-agent {version('scanner-agent')}"


def write_tiff(
    file: BinaryIO, frame: Frame, compress: bool, device: Device | None = None, profile: bytes | None = None
) -> None:
    """Write the exact pixels, with the tags that archives ask for.

    Compression is Deflate, which every TIFF reader knows, at its fastest level. The ICC profile is left out
    of a frame that it does not suit, such as a grey one from a colour scanner.
    """
    import numpy as np
    import tifffile

    pixels, dpi = frame.pixels, frame.settings.dpi
    bilevel = pixels.dtype == bool
    pixels = pixels.astype(pixels.dtype.newbyteorder("="), copy=False)
    rows = max(1, _STRIP_BYTES // pixels[0].nbytes)
    # Plain strips go as bytes: NumPy's own file writing would hide the error number of a full disk.
    strips = (pixels[top : top + rows] for top in range(0, len(pixels), rows))
    packed = ((np.packbits(strip, axis=1) if bilevel else strip).tobytes() for strip in strips)
    suits = profile and not bilevel and profile[16:20] == (b"RGB " if pixels.ndim == 3 else b"GRAY")
    names = {"Make": device.vendor, "Model": device.model} if device else {}
    if device and device.vendor in ("eSCL", "WSD"):  # airscan gives the protocol as the vendor
        del names["Make"]
    # A tag's text must be ASCII.
    tags = [(tag, "s", 0, name.encode("ascii", "replace"), True) for tag, name in names.items() if name]
    tifffile.imwrite(
        tifffile.FileHandle(file, "wb", name="capture.tif"),
        pixels if compress else packed,
        shape=pixels.shape,
        dtype=pixels.dtype,
        photometric="rgb" if pixels.ndim == 3 else "minisblack",
        rowsperstrip=rows,
        compression="adobe_deflate" if compress else None,
        compressionargs={"level": 1} if compress else None,
        predictor=compress and not bilevel,
        resolution=(dpi, dpi) if dpi > 0 else None,
        resolutionunit="inch" if dpi > 0 else None,
        software=_software(),
        datetime=datetime.datetime.now(),
        iccprofile=profile if suits else None,
        extratags=[*tags, ("Orientation", "H", 1, 1, True)],
        metadata=None,
    )
