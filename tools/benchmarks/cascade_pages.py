"""Labelled pages with their feature groups and what each cost, cached so that a rerun needs no OCR."""

import csv
import hashlib
import json
import time
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import psutil

from scanner_agent.features import text
from scanner_agent.features.encoder.model import open_encoder
from scanner_agent.features.page import EncoderOptions, PageFeatures, version
from scanner_agent.imaging.ocr.engine import OcrOptions
from scanner_drivers.files import read_page
from scanner_models.judge import Value

CHEAP = ("digest", "thumbnail", "content", "layout", "detectors")
"""The digest, with decoding the file, is no stage: every page pays for it."""


@dataclass(frozen=True)
class Page:
    label: int
    values: dict[str, Value]
    seconds: dict[str, float]
    """CPU time, that of Tesseract's process included."""


def _cpu_seconds() -> float:
    return time.process_time() + sum(sum(one.cpu_times()[:2]) for one in psutil.Process().children())


def _compute(features: PageFeatures, group: str) -> dict:
    start = _cpu_seconds()
    if group == "text":
        value = features.run_ocr(OcrOptions(seconds=300)).text
    elif group == "digest":
        value = list(features.digest.gray.shape)
    else:
        value = features[group].tolist()
    return {"value": value, "seconds": _cpu_seconds() - start}


def _load(file: Path, label: int, folders: dict[str, Path], encoder: EncoderOptions) -> Page:
    name = hashlib.sha256(file.read_bytes()).hexdigest()[:16] + ".json"
    paths = {group: folder / name for group, folder in folders.items()}
    if missing := [group for group, path in paths.items() if not path.exists()]:
        features = PageFeatures(lambda: read_page(file), encoder=encoder)
        # The cheap groups are all timed again, so that none is charged for one that it builds on.
        for group in dict.fromkeys([*CHEAP, *missing]):
            paths[group].parent.mkdir(parents=True, exist_ok=True)
            paths[group].write_text(json.dumps(_compute(features, group)))
    found = {group: json.loads(path.read_text()) for group, path in paths.items()}
    values = {
        group: entry["value"] if group == "text" else np.array(entry["value"], np.float32)
        for group, entry in found.items()
        if group != "digest"
    }
    return Page(label, values, {group: entry["seconds"] for group, entry in found.items()})


def load_pages(folder: Path, cache: Path, ocr: bool = True, encoder: Path | None = None) -> list[Page]:
    """The pages of a folder's index.csv, which has `file` and `label` columns, in its order."""
    with (folder / "index.csv").open(newline="", encoding="utf-8-sig") as index:
        rows = list(csv.DictReader(index))
    names = sorted({row["label"] for row in rows})
    options = EncoderOptions(str(encoder) if encoder else None)
    versions = {group: version("thumbnail" if group == "digest" else group) for group in CHEAP}
    if encoder:
        versions["encoder"] = f"{version('encoder')}-{open_encoder(options).about.sha256[:8]}"
    if ocr:
        versions["text"] = str(text.VERSION)
    folders = {group: cache / f"{group}-{number}" for group, number in versions.items()}
    return [_load(folder / row["file"], names.index(row["label"]), folders, options) for row in rows]
