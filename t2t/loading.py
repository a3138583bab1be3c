"""Opening a model folder to write with."""

from pathlib import Path

from t2t.decoding.engine import Engine
from t2t.model.base import TextModel
from t2t.model.folder import load_model
from t2t.model.table_to_text import TableToText
from t2t.runtime import Runtime


def load_engine(folder: Path, runtime: Runtime, model_class: type[TextModel] = TableToText) -> Engine:
    runtime.describe()  # so that a back end that cannot run is refused before a large model is read
    return Engine(load_model(folder, runtime.backend, model_class).to(runtime.device), runtime)
