"""A picture as a PDF of one page."""

import io
import math
import zlib
from dataclasses import replace
from pathlib import Path

import numpy as np
import pikepdf
import tifffile
from pikepdf import Dictionary, Name
from PIL import Image

from scanner_agent.export import pictures, tone
from scanner_agent.export.options import Target
from scanner_agent.export.pdf.assembly import PICTURE
from scanner_agent.export.pdf.imported import LONGEST, SHORTEST
from scanner_agent.imaging.geometry import Pixels, to_gray
from scanner_drivers.files import PageImage


def write(path: Path, image: PageImage, target: Target) -> float:
    """Write the PDF, and return the size of a pixel in the page's units."""
    dpi = image.dpi or pictures.ASSUMED_DPI
    unit: int = math.ceil(72 * max(image.pixels.shape[:2]) / dpi / LONGEST)
    height, width = (round(72 * side / dpi / unit, 3) for side in image.pixels.shape[:2])
    with pikepdf.new() as pdf:
        page = Dictionary(
            Type=Name.Page,
            MediaBox=[0, 0, max(width, SHORTEST), max(height, SHORTEST)],
            Resources=Dictionary(XObject=Dictionary({str(PICTURE): _picture(pdf, image, dpi, target)})),
            Contents=pdf.make_stream(f"q {width:f} 0 0 {height:f} 0 0 cm {PICTURE} Do Q".encode()),
        )
        if unit > 1:
            page.UserUnit = unit
        pdf.pages.append(pikepdf.Page(page))
        pdf.save(path)
    return 72 / dpi / unit


def _picture(pdf: pikepdf.Pdf, image: PageImage, dpi: float, target: Target) -> pikepdf.Stream:
    """The image as a PDF object: in black and white or in grey if that loses nothing, else in colour."""
    if not tone.has_colour(image.pixels, dpi):
        image = replace(image, pixels=to_gray(image.pixels))
        if image.mode == "lineart":
            return _bits(pdf, image.pixels)
        if target.bilevel and (clean := tone.bilevel(image.pixels, dpi)) is not None:
            return _bits(pdf, clean)
    image = pictures.reduced(image, target.max_dpi)
    # The blocks of an empty margin repeat, which Deflate makes use of and JPEG does not.
    data = zlib.compress(pictures.jpeg(image, target.quality_for("pdf")))
    return _stream(pdf, data, image.pixels, 8, Filter=[Name.FlateDecode, Name.DCTDecode])


def _bits(pdf: pikepdf.Pdf, gray: Pixels) -> pikepdf.Stream:
    """A black and white image in the smaller of two lossless codings, Group 4 and Deflate."""
    white, file = gray > 127, io.BytesIO()
    # The coder takes a 0 for white, whatever the TIFF around it says.
    Image.fromarray(~white).save(file, "TIFF", compression="group4", strip_size=white.size)
    file.seek(0)
    with tifffile.TiffFile(file) as tiff:
        [start], [size] = tiff.pages.first.dataoffsets, tiff.pages.first.databytecounts
    deflated = zlib.compress(np.packbits(white, axis=1).tobytes())
    if len(deflated) < size:
        return _stream(pdf, deflated, gray, 1, Filter=Name.FlateDecode)
    coding = Dictionary(K=-1, Columns=gray.shape[1], Rows=gray.shape[0])
    data = file.getvalue()[start : start + size]
    return _stream(pdf, data, gray, 1, Filter=Name.CCITTFaxDecode, DecodeParms=coding)


def _stream(pdf: pikepdf.Pdf, data: bytes, pixels: Pixels, bits: int, **coding: object) -> pikepdf.Stream:
    return pdf.make_stream(
        data,
        Type=Name.XObject,
        Subtype=Name.Image,
        Width=pixels.shape[1],
        Height=pixels.shape[0],
        ColorSpace=Name.DeviceRGB if pixels.ndim == 3 else Name.DeviceGray,
        BitsPerComponent=bits,
        **coding,
    )
