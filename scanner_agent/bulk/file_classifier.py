"""A station's models, packed to judge files in other processes or on other machines."""

import hashlib
import io
from dataclasses import replace
from functools import partial
from typing import Any

import msgspec
import numpy as np
from msgspec import Struct

from scanner_agent.analysis.analyse import Plan, analyse
from scanner_agent.checks.context import InspectionContext
from scanner_agent.domain.documents import DocumentPosition
from scanner_agent.domain.errors import AgentError
from scanner_agent.domain.findings import NO_VERDICT, WHOLE, Answer
from scanner_agent.domain.page import Capture, Observed, Page
from scanner_agent.domain.records import Class, Setup
from scanner_agent.domain.settle import Facts, protocol_due, settle
from scanner_agent.domain.types import TASKS, Task
from scanner_agent.features.page import PageFeatures
from scanner_agent.learning import encoder_config, models
from scanner_agent.learning.serving import ServingModels
from scanner_agent.reports.serializers import verdict_view
from scanner_agent.store.evidence import features_of
from scanner_drivers.files import PageImage
from scanner_models.judge import Evidence, Verdict


class _About(Struct):
    setup: Setup
    classes: dict[int, Class]
    code: list[str]
    lessons: list[str]
    """Each model's recipe, and the signature of the steps that it has learnt."""
    trained: bool
    upright: list[float] | None = None
    """What the station has learnt about which way is up."""


def pack(models: ServingModels) -> bytes:
    models.ready.wait()
    store, file, current = models.store, io.BytesIO(), {task: models[task] for task in TASKS}
    learnt = [f"{model.recipe} {model.signature}" for model in current.values()]
    with store.transaction():
        about = _About(
            store.setup, store.current_classes(), _code(store.setup), learnt, current["content"].steps > 0
        )
    if (weights := models.upright.weights) is not None:
        about.upright = weights.tolist()
    arrays = {
        f"{task}/{name}": array for task in TASKS for name, array in current[task].judge.to_arrays().items()
    }
    np.savez(file, allow_pickle=False, about=np.frombuffer(msgspec.json.encode(about), np.uint8), **arrays)
    return file.getvalue()


def _code(setup: Setup) -> list[str]:
    return [models.code(setup, task) for task in TASKS]


class FileClassifier:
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
    def protocols(self) -> dict[str, str | None]:
        """The protocol of each content class, by its name."""
        return {one.name: one.protocol for one in self._about.classes.values() if one.task == "content"}

    @property
    def fingerprint(self) -> str:
        """A checksum of all that bears on verdicts.

        Two classifiers with the same one give the same verdicts.
        """
        about = msgspec.json.encode(
            [self._about, models.ocr_problem(self.setup), encoder_config.problem(self.setup) is None]
        )
        return hashlib.sha256(about).hexdigest()

    def warnings(self) -> list[str]:
        found = []
        if not self._about.trained:
            found.append("No content class is trained yet. Teach the station with `scanner-agent learn`.")
        if problem := models.ocr_problem(self._about.setup):
            found.append(f"Pages are judged without their text. {problem}")
        if problem := encoder_config.problem(self.setup):
            found.append(problem)
        return found

    def judge(self, image: PageImage, all_stages: bool = False, spreads: bool = False) -> dict[str, Any]:
        """The fields of a page as `classify` prints them. With `spreads`, an opening has two `halves`."""
        return self._judge(features_of(lambda: image, self.setup), all_stages, spreads)

    def _judge(self, features: PageFeatures, all_stages: bool, spreads: bool) -> dict[str, Any]:
        """Analyse and settle a page as if it had been scanned, but in memory."""
        setup, classes = self._about.setup, self._about.classes

        def verdict(task: Task, page: Evidence) -> Verdict:
            return self._judges[task].judge(page, models.policy(setup, all_stages, classes.values()))

        context = InspectionContext(
            may_turn=features.given_outline is None,  # a half lies as its opening does
            separators=setup.separators,
            label_pattern=setup.label_pattern,
            judge_sharpness=partial(verdict, "quality"),
            upright=None if self._about.upright is None else np.array(self._about.upright),
        )
        analysis = analyse(features, Plan(context, classify=partial(verdict, "content"), spreads=spreads))
        if analysis.halves:
            rows = []
            for half, outline in analysis.halves.items():
                own = features_of(lambda: features.image, setup, rotation=features.rotation, outline=outline)
                own.image, own.pyramid = features.image, features.pyramid
                rows.append(self._judge(own, all_stages, False) | {"half": half})
            return {"halves": rows}
        found, content = analysis.findings, analysis.verdict or NO_VERDICT
        if found.blank == Answer.YES and found.separator != Answer.YES:  # its row has scores all the same
            content = replace(verdict("content", features), accepted=False)
        capture = Capture(id=1, device="", source="file", inspected=True, findings=found)
        page = Page(id=1, observed=Observed(basis=capture.id, master=capture.id, content=content))
        document = None if found.separator == Answer.YES else page.id
        derived = settle(page, Facts(setup, classes, {capture.id: capture}, DocumentPosition(document)))
        fields = {
            "width": features.image.pixels.shape[1],
            "height": features.image.pixels.shape[0],
            "dpi": round(features.image.dpi) if features.image.dpi else None,
            "blank": derived.blank,
            "state": derived.state,
            "reasons": derived.reasons,
            "protocol": protocol_due(page, derived.label, classes) or setup.default_protocol,
            "content": verdict_view(content, classes),
            "quality": verdict_view(derived.sharpness, classes) if derived.sharpness else None,
            "rotation": derived.rotation,
            "crop": derived.outline.crop(derived.rotation) if derived.outline else WHOLE,
            "half": None,
            "flags": derived.flags,
            "barcodes": found.barcodes,
        }
        return dict(msgspec.to_builtins(fields))
