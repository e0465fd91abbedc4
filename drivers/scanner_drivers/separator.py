"""The sheet that goes between two documents in a stack."""

import numpy as np
from numpy.typing import NDArray

_BAR_MM = 1.0
"""The narrowest bar: wide enough for a 100 dpi scan."""


def separator_sheet(dpi: int = 300) -> NDArray[np.uint8]:
    """An A4 page in grey with the Code 39 barcode PATCHT, which paperless-ngx and NAPS2 look for too."""
    import zxingcpp

    from scanner_drivers.simulator.drawing.canvas import A4, CENTRE, Canvas

    barcode = zxingcpp.create_barcode("PATCHT", zxingcpp.BarcodeFormat.Code39)
    bars = np.asarray(zxingcpp.write_barcode_to_image(barcode, add_quiet_zones=False))[0] == 0
    canvas = Canvas(A4)
    middle = canvas.width / 2
    edges = middle + _BAR_MM * (np.flatnonzero(np.diff(bars, prepend=False, append=False)) - len(bars) / 2)
    for left, right in edges.reshape(-1, 2):
        # With a fifth corner it is no rectangle, which pdfium would widen to whole pixels.
        canvas.fill([(left, 110), (right, 110), (right, 160), ((left + right) / 2, 160.01), (left, 160)])
    canvas.text(middle, 80, "Document separator", "Helvetica-Bold", 12, CENTRE)
    canvas.text(middle, 170, "PATCHT", "Helvetica", 6, CENTRE, spacing=2)
    explanation = "Put this sheet before each document, either way up. It is left out of the export."
    canvas.text(middle, 200, explanation, "Helvetica", 4.5, CENTRE)
    return np.ascontiguousarray(canvas.render(dpi)[:, :, 0])
