"""`fast.safetensors`: the ways to generate that training compared with the exact one, and the screen that one needs."""

import json
import zlib
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

import numpy as np

from t2t import _runtime
from t2t.formats.staging import current
from t2t.formats.tensors import read_tensors

FAST = "fast.safetensors"

Tensors = Mapping[str, np.ndarray]


class Trial(NamedTuple):
    """One fast path beside the exact one, on held-out tables."""

    precision: str
    screened: bool
    tables: int
    bleu: float
    exact_bleu: float
    identical: float  # the share of the texts
    passed: bool


def record_of(trials: list[Trial], weights: Tensors) -> dict[str, str]:
    return {"weights": _mark_of(weights), "trials": json.dumps([trial._asdict() for trial in trials])}


def _mark_of(weights: Tensors) -> str:
    """Every step of training changes this bias, so a record never outlives the weights that it tested."""
    return str(zlib.crc32(weights["output.bias"].tobytes()))


def fastest_path(folder: Path, weights: Tensors, asked: str) -> tuple[str, Tensors]:
    """The precision to generate in on this CPU, and the screen's tensors if it is to be used."""
    path = current(folder, FAST)
    if asked == "fp32" or not path.is_file() or "output.bias" not in weights:
        return asked, {}
    screen, record = read_tensors(path, "numpy")
    trials = json.loads(record["trials"]) if record.get("weights") == _mark_of(weights) else []
    for trial in (Trial(**each) for each in trials):
        is_fast_here = _runtime.instructions_for(trial.precision) != "emulated"
        if trial.passed and asked in ("auto", trial.precision) and is_fast_here:
            return trial.precision, screen if trial.screened else {}
    return asked, {}
