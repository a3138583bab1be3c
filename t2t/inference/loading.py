"""From a model folder to the engine that suits it."""

from pathlib import Path
from typing import Any

from t2t.config.hardware import Hardware, let_openmp_sleep
from t2t.errors import needing_packages
from t2t.inference.engine import Engine
from t2t.inference.folder import files_of_one_model, read_description, read_weights, warn_if_class_is_missing
from t2t.inference.runtime import RuntimeEngine


def load_engine(folder: Path, hardware: Hardware, model_class: type[Any] | None = None) -> Engine:
    """The runtime where it can run, which leaves torch unimported."""
    settings, vocabulary = read_description(folder)
    warn_if_class_is_missing(folder, vocabulary, model_class)
    is_plain = settings.system == "liu" and model_class is None
    if is_plain and hardware.backend in ("auto", "cpu") and hardware.surely_on_cpu:
        with files_of_one_model(folder):
            return RuntimeEngine(settings, vocabulary, read_weights(folder), hardware)
    let_openmp_sleep()
    with needing_packages("Generating with a GPU, another back end or a comparison system"):
        from t2t.inference.pytorch.loading import load_on_torch
    return load_on_torch(folder, hardware, model_class)
