"""A station's models, packed to judge files in other processes or on other machines."""

import hashlib
import io
from dataclasses import replace
from typing import Any

import msgspec
import numpy as np
from msgspec import Struct

from scanner_agent.features import quality
from scanner_agent.features.blank import is_blank
from scanner_agent.features.page import PageFeatures
from scanner_agent.station.learning import models
from scanner_agent.station.learning.teacher import Teacher
from scanner_agent.station.pages.evidence import ocr_options
from scanner_agent.station.reports.present import class_names, verdict_view
from scanner_agent.store.records import Setup
from scanner_agent.wire.errors import AgentError
from scanner_agent.wire.words import TASKS, Task
from scanner_drivers.images import PageImage


class _About(Struct):
    setup: Setup
    names: dict[int, str]
    protocols: dict[str, str | None]
    blurred: list[str]
    code: list[str]
    lessons: list[str]
    """Each model's recipe, and the signature of the steps that it has learnt."""
    trained: bool


def pack(teacher: Teacher) -> bytes:
    teacher.ready.wait()
    store, file, current = teacher.store, io.BytesIO(), dict(teacher.models)
    learnt = [f"{model.recipe} {model.signature}" for model in current.values()]
    with store.transaction():
        protocols = {one.name: one.protocol for one in store.classes.select("task = 'content'")}
        blurred = [one.name for one in store.classes.select("blurred")]
        trained = current["content"].steps > 0
        about = _About(
            store.setup, class_names(store), protocols, blurred, _code(store.setup), learnt, trained
        )
    arrays = {
        f"{task}/{name}": array for task in TASKS for name, array in current[task].judge.to_arrays().items()
    }
    np.savez(file, allow_pickle=False, about=np.frombuffer(msgspec.json.encode(about), np.uint8), **arrays)
    return file.getvalue()


def _code(setup: Setup) -> list[str]:
    return [models.code(setup, task) for task in TASKS]


class Classifier:
    def __init__(self, packed: bytes) -> None:
        with np.load(io.BytesIO(packed)) as file:
            self._about = msgspec.json.decode(file["about"].tobytes(), type=_About)
            if self._about.code != _code(self._about.setup):
                raise AgentError(
                    "conflict", "The models come from another version of scanner-agent than this."
                )
            self._judges = {task: models.fresh_judge(self._about.setup, task) for task in TASKS}
            for task, judge in self._judges.items():
                prefix = f"{task}/"
                judge.load(
                    {name.removeprefix(prefix): file[name] for name in file if name.startswith(prefix)}
                )

    @property
    def setup(self) -> Setup:
        return self._about.setup

    @property
    def fingerprint(self) -> str:
        """Two classifiers with the same one give the same verdicts."""
        about = msgspec.json.encode([self._about, models.ocr_problem(self._about.setup)])
        return hashlib.sha256(about).hexdigest()

    def warnings(self) -> list[str]:
        found = []
        if not self._about.trained:
            found.append("No content class is trained yet. Teach the station with `scanner-agent learn`.")
        if problem := models.ocr_problem(self._about.setup):
            found.append(f"Pages are judged without their text. {problem}")
        return found

    def judge(self, image: PageImage, all_stages: bool = False) -> dict[str, Any]:
        """The fields of a page, as `classify` prints them, that come from its pixels."""
        setup, names = self._about.setup, self._about.names
        features = PageFeatures(lambda: image, ocr=ocr_options(setup))
        blank = is_blank(features.digest)
        tasks: tuple[Task, ...] = TASKS if not blank and quality.applies(features.digest) else ("content",)
        verdicts = {
            task: self._judges[task].judge(features, models.policy(setup, all_stages)) for task in tasks
        }
        content = verdict_view(
            replace(verdicts["content"], accepted=False) if blank else verdicts["content"], names
        )
        sharpness = verdict_view(verdicts["quality"], names) if "quality" in verdicts else None
        blurred = sharpness is not None and sharpness.best in self._about.blurred
        return {
            "width": image.pixels.shape[1],
            "height": image.pixels.shape[0],
            "dpi": round(image.dpi) if image.dpi else None,
            "blank": blank,
            "state": "blank" if blank else "accepted" if content.label and not blurred else "review",
            "protocol": self._about.protocols.get(content.label or "") or setup.default_protocol,
            "content": msgspec.to_builtins(content),
            "quality": msgspec.to_builtins(sharpness),
        }
