"""Small drawn pages as files, and the command line run in this process, which saves starting one."""

import json
import sys
from functools import cache

import pytest
from PIL import Image

from scanner_agent import cli
from scanner_drivers.simulator.drawing import draw_page

KINDS = ("print", "music", "map")

_draw_page = cache(draw_page)


def drawn(kind, seed, dpi=50):
    return Image.fromarray(_draw_page(kind, seed, dpi))


def save(path, *images, **options):
    """With no resolution, so that it counts as 300 dpi and gets a blur verdict."""
    path.parent.mkdir(parents=True, exist_ok=True)
    first, *more = (image.copy() for image in images)  # Pillow leaves one format's options on an image
    first.save(path, **({"save_all": True, "append_images": more} if more else {}), **options)
    return path


def labelled(folder, seeds, kinds=KINDS):
    for kind in kinds:
        for seed in seeds:
            save(folder / kind / f"{seed}.tif", drawn(kind, seed))
    return folder


class Commands:
    def __init__(self, capture):
        self._capture = capture

    def text(self, *args, status=0):
        with pytest.MonkeyPatch.context() as patch, pytest.raises(SystemExit) as ended:
            patch.setattr(sys, "argv", ["scanner-agent", *map(str, args)])
            cli.main()
        out, self.err = self._capture.readouterr()
        assert ended.value.code == status, self.err
        assert "Traceback" not in self.err
        return out

    def __call__(self, *args, status=0):
        return [json.loads(line) for line in self.text(*args, "--json", status=status).splitlines()]
