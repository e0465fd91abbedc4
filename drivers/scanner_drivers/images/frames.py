"""A scanner's frame as a page and as a file."""

from typing import BinaryIO

from scanner_drivers.images.page import PageImage, make_page
from scanner_drivers.scanner import Frame, Mode

_STRIP_BYTES = 1 << 18


def image_of(frame: Frame) -> PageImage:
    """What `read_page` would give for the frame's TIFF."""
    pixels, dpi = frame.pixels, frame.settings.dpi
    if pixels.dtype == bool:
        return make_page(pixels, (dpi, dpi), "lineart", 1)
    mode: Mode = "color" if pixels.ndim == 3 else "gray"
    return make_page(pixels, (dpi, dpi), mode, 8 * pixels.itemsize)


def write_tiff(file: BinaryIO, frame: Frame, compress: bool) -> None:
    """Write the exact pixels. Compression is Deflate, which every TIFF reader knows, at its fastest level."""
    import numpy as np
    import tifffile

    pixels, dpi = frame.pixels, frame.settings.dpi
    bilevel = pixels.dtype == bool
    pixels = pixels.astype(pixels.dtype.newbyteorder("="), copy=False)
    rows = max(1, _STRIP_BYTES // pixels[0].nbytes)
    # Plain strips go as bytes: NumPy's own file writing would hide the error number of a full disk.
    strips = (pixels[top : top + rows] for top in range(0, len(pixels), rows))
    packed = ((np.packbits(strip, axis=1) if bilevel else strip).tobytes() for strip in strips)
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
        software="scanner-agent",
        metadata=None,
    )
