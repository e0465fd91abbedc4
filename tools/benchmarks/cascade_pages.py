"""Labelled pages with their feature groups and what each cost, cached so that a rerun needs no OCR."""

import csv
import hashlib
import json
import time
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from scanner_agent.features import text
from scanner_agent.features.page import OcrOptions, PageFeatures, version
from scanner_drivers.images import read_page
from scanner_models.judge import Value

GROUPS = ("digest", "thumbnail", "content", "layout", "detectors", "text")
"""The digest, with decoding the file, is no stage: every page pays for it."""


@dataclass(frozen=True)
class Page:
    label: int
    values: dict[str, Value]
    seconds: dict[str, float]
    """CPU time, that of Tesseract's process included."""


def _compute(features: PageFeatures, group: str) -> dict:
    start, elsewhere = time.process_time(), 0.0
    if group == "text":
        value, elsewhere = text.read(features.image, OcrOptions(seconds=300))
    elif group == "digest":
        value = list(features.digest.gray.shape)
    else:
        value = features[group].tolist()
    return {"value": value, "seconds": time.process_time() - start + elsewhere}


def _load(file: Path, label: int, cache: Path, groups: tuple[str, ...]) -> Page:
    name = hashlib.sha256(file.read_bytes()).hexdigest()[:16] + ".json"
    folders = {group: f"{group}-{version(group)}" for group in GROUPS[1:-1]}
    folders = {"digest": f"digest-{version('thumbnail')}", **folders, "text": f"text-{text.VERSION}"}
    paths = {group: cache / folder / name for group, folder in folders.items() if group in groups}
    missing = [group for group in groups if not paths[group].exists()]
    if missing:
        features = PageFeatures(lambda: read_page(file))
        # The cheap groups are all timed again, so that none is charged for one that it builds on.
        for group in GROUPS if "text" in missing else GROUPS[:-1]:
            paths[group].parent.mkdir(parents=True, exist_ok=True)
            paths[group].write_text(json.dumps(_compute(features, group)))
    found = {group: json.loads(path.read_text()) for group, path in paths.items()}
    values = {group: found[group]["value"] for group in groups[1:]}
    values |= {group: np.array(values[group], np.float32) for group in GROUPS[1:-1]}
    seconds = {group: entry["seconds"] for group, entry in found.items()}
    return Page(label, values, seconds)


def load_pages(folder: Path, cache: Path, ocr: bool = True) -> list[Page]:
    """The pages of a folder's index.csv, which has `file` and `label` columns, in its order."""
    with (folder / "index.csv").open(newline="", encoding="utf-8-sig") as index:
        rows = list(csv.DictReader(index))
    names = sorted({row["label"] for row in rows})
    groups = GROUPS if ocr else GROUPS[:-1]
    return [_load(folder / row["file"], names.index(row["label"]), cache, groups) for row in rows]
