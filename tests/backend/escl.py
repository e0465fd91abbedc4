"""A network scanner that speaks eSCL on loopback, for the real `airscan` and `escl` back ends to drive.

It needs only Pillow, so the boot test runs it too: `python escl.py FOLDER SHEETS`.
"""

import io
import sys
import threading
import time
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path
from xml.etree import ElementTree

from PIL import Image, ImageDraw

NAMESPACES = (
    'xmlns:scan="http://schemas.hp.com/imaging/escl/2011/05/03" '
    'xmlns:pwg="http://www.pwg.org/schemas/2010/12/sm"'
)
A4, LETTER, LEGAL = (210, 297), (215.9, 279.4), (215.9, 355.6)
WIDTH, GLASS_LENGTH, FEEDER_LENGTH = 2550, 3508, 4200  # in 1/300 inch, as all of eSCL's lengths


class EsclScanner:
    """A glass and a Legal duplex feeder. Side number `n` bears `n + 1` bars, which `number_of` counts.

    `load` fills the tray, and `fed` counts the sheets that have left it. `trouble` maps a sheet's index to
    what happens in its place: an AdfState such as "Jam", "DoorOpen" or "MultipickDetected", or "gone".
    With "Processing" the job ends there, and the rest of the stack passes unseen.
    """

    def __init__(self, folder):
        self.folder = Path(folder)
        self.seconds_a_side = 0
        self.busy = False
        self.takes_empty_jobs = False
        """Whether an empty feeder shows only when the first side is asked for."""
        self.trouble_status = 409
        self.refusal_status = 409
        """Its answer to a new job while it is stuck."""
        self.tells_feeder = True
        self.counts_images = False
        self.busy_after_job = 0
        """For how many requests for its status."""
        self.jams_when_empty = False
        self.finds_length = True
        """Otherwise it scans the whole window, with grey backing below the sheet."""
        self.paper_level = 235
        self.jobs = []
        self.load([])
        self._server = HTTPServer(("127.0.0.1", 0), _Handler)
        self._server.scanner = self
        self.url = f"http://127.0.0.1:{self._server.server_port}"
        threading.Thread(target=self._server.serve_forever, args=(0.02,), daemon=True).start()
        self.folder.mkdir(parents=True, exist_ok=True)
        (self.folder / "dll.conf").write_text("airscan\n")
        (self.folder / "airscan.conf").write_text(
            f'[devices]\n"Mock" = {self.url}/eSCL, eSCL\n[options]\ndiscovery = disable\nws-discovery = off\n'
        )

    def load(self, sizes, trouble=None):
        self.sizes, self.trouble = list(sizes), trouble or {}
        self.reload_from(0)

    def reload_from(self, sheet):
        self.fed, self.stuck, self.gone, self._back = sheet, None, False, None
        self._images = self._busy_for = 0

    def close(self):
        self._server.shutdown()
        self._server.server_close()

    def status(self):
        feeder = self.stuck or ("Loaded" if self.fed < len(self.sizes) or self._back else "Empty")
        state = "Processing" if self.busy or self._busy_for else "Idle"
        self._busy_for = max(0, self._busy_for - 1)
        if self.stuck == "Processing" and not self._busy_for:
            self.stuck = None
        job = _tag("JobInfo", _tag("Age", 0), f"<pwg:ImagesCompleted>{self._images}</pwg:ImagesCompleted>")
        return _document(
            "ScannerStatus",
            f"<pwg:State>{state}</pwg:State>"
            + _tag("AdfState", f"ScannerAdf{feeder}") * self.tells_feeder
            + _tag("Jobs", job) * self.counts_images,
        )

    def begin(self, request):
        """The HTTP status for a new job."""
        job = {node.tag.partition("}")[2]: node.text for node in ElementTree.fromstring(request).iter()}
        if self.busy:
            return 503
        empty = self.fed == len(self.sizes) and not self.takes_empty_jobs
        if job["InputSource"] == "Feeder" and (self.stuck or empty):
            self.stuck = self.stuck or ("Jam" if self.jams_when_empty else None)
            return self.refusal_status if self.stuck else 409
        self.jobs.append(job)
        self._back, self._images = None, 0
        return 201

    def next_side(self):
        """An HTTP status, and the next image of the job."""
        job = self.jobs[-1]
        time.sleep(self.seconds_a_side)
        if job["InputSource"] == "Platen":
            return (404, b"") if job.pop("done", False) else (200, self._glass(job))
        if self._back:
            image, self._back = self._back, None
            return 200, image
        trouble = self.trouble.pop(self.fed, None)
        self.gone = trouble == "gone"
        self.stuck = self.stuck or trouble
        if trouble == "Processing":
            self._images += len(self.sizes) - self.fed
            self.fed, self._busy_for = len(self.sizes), self.busy_after_job
            return 404, b""
        if self.stuck:
            return self.trouble_status, b""
        if self.fed == len(self.sizes):
            time.sleep(0.05)  # the rollers try for a moment
            self._busy_for = self.busy_after_job
            return 404, b""
        size, sheet = self.sizes[self.fed], self.fed
        self.fed += 1
        self._images += 2 if job.get("Duplex") == "true" else 1
        if job.get("Duplex") == "true":
            self._back = self._image(job, size, 2 * sheet + 1, self.finds_length)
            sheet *= 2
        return 200, self._image(job, size, sheet, self.finds_length)

    def _glass(self, job):
        job["done"] = True
        return self._image(job, A4, 0, False)

    def _image(self, job, size, number, to_its_length):
        dpi = int(job["XResolution"])
        width, height = (round(int(job[side]) * dpi / 300) for side in ("Width", "Height"))
        scale = dpi / 25.4
        if to_its_length:
            width, height = min(width, round(size[0] * scale)), min(height, round(size[1] * scale))
        image = Image.new("L", (width, height), 120)
        draw = ImageDraw.Draw(image)
        draw.rectangle([0, 0, size[0] * scale, size[1] * scale], self.paper_level)
        for bar in range(number + 1):
            draw.rectangle([20 * scale, (20 + 6 * bar) * scale, 90 * scale, (23 + 6 * bar) * scale], 20)
        file = io.BytesIO()
        image.convert("RGB" if job["ColorMode"] == "RGB24" else "L").save(file, "JPEG")
        return file.getvalue()


def number_of(pixels, dpi):
    """Which side an image shows."""
    column = pixels[: round(250 / 25.4 * dpi), round(2 * dpi)]
    dark = (column if column.ndim == 1 else column[:, 1]) < 70
    return int((dark[1:] & ~dark[:-1]).sum()) - 1


def _tag(name, *content):
    return f"<scan:{name}>{''.join(map(str, content))}</scan:{name}>"


def _document(name, content):
    version = "<pwg:Version>2.6</pwg:Version>"
    return f'<?xml version="1.0"?><scan:{name} {NAMESPACES}>{version}{content}</scan:{name}>'.encode()


def _source(name, length):
    resolutions = (
        _tag("DiscreteResolution", _tag("XResolution", dpi), _tag("YResolution", dpi))
        for dpi in (75, 150, 300, 600)
    )
    profile = _tag(
        "SettingProfile",
        _tag("ColorModes", _tag("ColorMode", "RGB24"), _tag("ColorMode", "Grayscale8")),
        _tag("DocumentFormats", "<pwg:DocumentFormat>image/jpeg</pwg:DocumentFormat>"),
        _tag("SupportedResolutions", _tag("DiscreteResolutions", *resolutions)),
    )
    limits = {"MinWidth": 16, "MaxWidth": WIDTH, "MinHeight": 16, "MaxHeight": length}
    return _tag(name, *(_tag(*limit) for limit in limits.items()), _tag("SettingProfiles", profile))


CAPABILITIES = _document(
    "ScannerCapabilities",
    "<pwg:MakeAndModel>Mock</pwg:MakeAndModel>"
    + _tag("Platen", _source("PlatenInputCaps", GLASS_LENGTH))
    + _tag("Adf", *(_source(f"Adf{sides}InputCaps", FEEDER_LENGTH) for sides in ("Simplex", "Duplex"))),
)


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        scanner = self.server.scanner
        if self.path.endswith("/NextDocument"):
            self._answer(*scanner.next_side(), kind="image/jpeg")
        else:
            self._answer(200, scanner.status() if self.path.endswith("/ScannerStatus") else CAPABILITIES)

    def do_POST(self):
        self._answer(self.server.scanner.begin(self.rfile.read(int(self.headers["Content-Length"]))))

    def do_DELETE(self):
        self._answer(200)

    def _answer(self, status, body=b"", kind="text/xml"):
        scanner = self.server.scanner
        if scanner.gone:
            return
        try:
            self.send_response(status)
            if status == 201:
                self.send_header("Location", f"{scanner.url}/eSCL/ScanJobs/{len(scanner.jobs)}")
            self.send_header("Content-Type", kind)
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)
        except ConnectionError:
            pass  # the job was cancelled, and this side is lost as on a real device

    def log_message(self, *_):
        pass


if __name__ == "__main__":
    EsclScanner(sys.argv[1]).load([A4] * int(sys.argv[2]))
    threading.Event().wait()
