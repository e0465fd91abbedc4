"""The examples that a cascade keeps, since its stages are fitted on all of them at once."""

import json
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from scanner_models.judge import Arrays, Evidence, Unavailable, Value

MOST_EXAMPLES = 2000
MOST_CHARACTERS = 10_000


@dataclass(frozen=True)
class StoredExample:
    id: int
    label: int
    chance: float
    failed_audit: bool
    values: tuple[Value, ...]
    """Its groups in the order of the stages, up to the first that could not be had."""


def read_group(evidence: Evidence, group: str) -> Value:
    value = evidence[group]
    if isinstance(value, str):
        return value[:MOST_CHARACTERS]
    vector = np.array(value, np.float32)
    if vector.ndim != 1 or not np.isfinite(vector).all():
        raise ValueError(f"the {group} group is not a vector of finite numbers")
    return vector


def read_groups(evidence: Evidence, groups: Sequence[str]) -> tuple[Value, ...]:
    values = []
    for group in groups:
        try:
            values.append(read_group(evidence, group))
        except Unavailable:
            break
    return tuple(values)


def thinned(examples: Sequence[StoredExample]) -> list[StoredExample]:
    """Drop examples down to MOST_EXAMPLES. The oldest of the largest classes go, so a rare class keeps all it
    has.
    """
    sizes = Counter(example.label for example in examples)
    surplus: Counter[int] = Counter()
    for _ in range(len(examples) - MOST_EXAMPLES):
        surplus[max(sizes, key=lambda label: sizes[label] - surplus[label])] += 1
    kept = []
    for example in examples:
        surplus[example.label] -= 1
        if surplus[example.label] < 0:
            kept.append(example)
    return kept


def to_arrays(examples: Sequence[StoredExample]) -> Arrays:
    arrays = {
        "ids": np.array([example.id for example in examples], np.int64),
        "labels": np.array([example.label for example in examples], np.int64),
        "chances": np.array([example.chance for example in examples], np.float64),
        "failed": np.array([example.failed_audit for example in examples], bool),
        "depths": np.array([len(example.values) for example in examples], np.int64),
    }
    for stage in range(arrays["depths"].max(initial=0)):
        values = [example.values[stage] for example in examples if len(example.values) > stage]
        if isinstance(values[0], str):
            # NumPy would pad every text to the length of the longest.
            arrays[f"texts{stage}"] = np.frombuffer(json.dumps(values).encode(), np.uint8)
        else:
            arrays[f"vectors{stage}"] = np.array(values)
    return arrays


def from_arrays(arrays: Arrays) -> list[StoredExample]:
    depths = arrays["depths"]
    stages = [
        iter(json.loads(arrays[f"texts{s}"].tobytes()) if f"texts{s}" in arrays else arrays[f"vectors{s}"])
        for s in range(depths.max(initial=0))
    ]
    values = [tuple(next(stage) for stage in stages[:depth]) for depth in depths]
    columns = [arrays[name].tolist() for name in ("ids", "labels", "chances", "failed")]
    return list(map(StoredExample, *columns, values))
