"""The paper that is played: tiny sides, each with an owner and a QR code that names it in any file."""

import io
import re
from dataclasses import dataclass
from random import Random

import cv2
import numpy as np
import pikepdf
import zxingcpp
from PIL import Image, ImageSequence

DPI = 300
HEIGHT, WIDTH = 360, 280
LABEL_PATTERN = r"LABEL\d+"
_MARK = re.compile(r"(?:SIDE|LABEL)(\d+)")
_WORDS = "the of and that with this have from they which their about would these little should".split()  # noqa: SIM905


@dataclass(frozen=True, order=True)
class Side:
    number: int
    owner: str
    kind: str
    """`print`, `labelled` (print with a code that starts a document), `blank`, `separator` or `pale`."""

    @property
    def is_printed(self):
        return self.kind in ("print", "labelled")

    @property
    def is_separator(self):
        return self.kind in ("separator", "pale")

    @property
    def mark(self):
        return f"{'LABEL' if self.kind == 'labelled' else 'SIDE'}{self.number}"

    def __repr__(self):
        return f"{self.owner}{self.number}" + ("" if self.kind == "print" else f"({self.kind})")


def _code(text, kind, scale):
    code = zxingcpp.create_barcode(text, kind)
    return np.asarray(zxingcpp.write_barcode_to_image(code, scale=scale, add_quiet_zones=False))


def draw(side):
    """A side in grey. The paper's grain makes even a blank one unlike any other."""
    ink, rng = np.full((HEIGHT, WIDTH), 255, np.uint8), Random(side.number)
    if side.is_printed:
        code = _code(side.mark, zxingcpp.BarcodeFormat.QRCode, 4)
        ink[40 : 40 + len(code), 40 : 40 + len(code)] = code
        for line in range(160, HEIGHT - 40, 24):
            words = " ".join(rng.sample(_WORDS, 5))[: rng.randint(17, 21)]
            cv2.putText(ink, words, (40, line), cv2.FONT_HERSHEY_SIMPLEX, 0.55, 0, 1, cv2.LINE_AA)
    elif side.is_separator:
        code = _code("PATCHT", zxingcpp.BarcodeFormat.Code39, 2)[0]
        left = (WIDTH - len(code)) // 2
        ink[130:230, left : left + len(code)] = np.maximum(code, 180 if side.kind == "pale" else 0)
    grain = np.random.default_rng(side.number).integers(0, 2, ink.shape)
    return (20 + 0.88 * ink + grain).astype(np.uint8)


def as_tiff(sides, dpi=DPI):
    size = WIDTH * dpi // DPI, HEIGHT * dpi // DPI
    first, *rest = (Image.fromarray(draw(side)).resize(size, Image.Resampling.NEAREST) for side in sides)
    file = io.BytesIO()
    first.save(file, "TIFF", save_all=True, append_images=rest, dpi=(dpi, dpi))
    return file.getvalue()


def as_pdf(sides, bookmarks=False, signed=False):
    """A copier's PDF. Each bookmark names its page's side."""
    first, *rest = (Image.fromarray(draw(side)) for side in sides)
    plain, file = io.BytesIO(), io.BytesIO()
    first.save(plain, "PDF", save_all=True, append_images=rest, resolution=DPI, quality=90)
    with pikepdf.open(plain) as pdf:
        with pdf.open_outline() as outline:
            for index, side in enumerate(sides):
                if bookmarks and side.is_printed:
                    outline.root.append(pikepdf.OutlineItem(side.mark, index))
        if signed:
            value = pikepdf.Dictionary(Type=pikepdf.Name.Sig, ByteRange=[0, 1, 2, 3], Contents=b"\0")
            field = pdf.make_indirect(pikepdf.Dictionary(FT=pikepdf.Name.Sig, T="copier", V=value))
            pdf.Root.AcroForm = pikepdf.Dictionary(Fields=[field], SigFlags=3)
        pdf.save(file)
    return file.getvalue()


@dataclass
class Contents:
    """What a file holds, as the numbers of printed sides."""

    shown: list[int]
    """On its pages, in order."""
    anywhere: set[int]
    """Also in its attachments, its bookmarks and the objects that nothing uses."""


def read(data):
    if not data.startswith(b"%PDF"):
        shown = [
            one for frame in ImageSequence.Iterator(Image.open(io.BytesIO(data))) for one in _codes(frame)
        ]
        return Contents(shown, set(shown))
    with pikepdf.open(io.BytesIO(data)) as pdf:
        held = {one.objgen: _held_by(one) for one in pdf.objects if isinstance(one, pikepdf.Object)}
        shown = [
            one for page in pdf.pages for image in page.get_images().values() for one in held[image.objgen]
        ]
        return Contents(shown, set().union(*held.values()))


def _held_by(item):
    if not isinstance(item, pikepdf.Stream):
        return _numbers(item.unparse(resolved=True).decode("latin-1"))
    if item.get("/Subtype") == "/Image":
        return _codes(pikepdf.PdfImage(item).as_pil_image())
    data = item.read_bytes()
    return read(data).anywhere if data.startswith(b"%PDF") else _numbers(data.decode("latin-1"))


def _codes(image):
    codes = zxingcpp.read_barcodes(image.convert("L"), zxingcpp.BarcodeFormat.QRCode)
    return _numbers(" ".join({code.text for code in codes}))


def _numbers(text):
    return [int(number) for number in _MARK.findall(text)]
