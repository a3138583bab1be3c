"""A PyTorch model from its weights, and the engine for such a model."""

from pathlib import Path

import torch

from t2t.config.hardware import Hardware
from t2t.inference.engine import Engine
from t2t.inference.folder import Description, files_of_one_model, read_description, read_weights
from t2t.inference.pytorch.engine import TorchEngine
from t2t.inference.runtime import RuntimeEngine
from t2t.model.base import TextModel
from t2t.model.building import build_model
from t2t.model.placement import Placement
from t2t.model.table_to_text import TableToText


def load_model(folder: Path, backend: str = "auto", model_class: type[TableToText] | None = None) -> TextModel:
    settings, vocabulary, *_ = read_description(folder)
    weights = {name: torch.from_numpy(array) for name, array in read_weights(folder).items()}
    with files_of_one_model(folder):
        model = build_model(settings, vocabulary, backend, model_class)
        model.load_state_dict(weights)
    return model.eval()


def load_on_torch(
    folder: Path, description: Description, hardware: Hardware, model_class: type[TableToText] | None
) -> Engine:
    placement = Placement(hardware)
    placement.describe()  # so that a back end that cannot run is refused before a large model is read
    with placement.threads():
        return engine_of(load_model(folder, hardware.backend, model_class).to(placement.device), placement, description)


def engine_of(model: TextModel, placement: Placement | None = None, description: Description | None = None) -> Engine:
    """An engine on a model's live weights. Make a new one after they change."""
    placement = placement or Placement(Hardware(model.backend, str(model.device)))
    if type(model) is TableToText and placement.backend_of(model) == "cpu":  # a subclass may have changed the step
        weights = {name: tensor.numpy() for name, tensor in model.state_dict().items()}
        return RuntimeEngine(description or Description(model.settings, model.vocabulary), weights, placement.hardware)
    return TorchEngine(model, placement, description)
