"""From settings to the class that they describe."""

from collections.abc import Mapping

import numpy as np
import torch

from t2t.config.settings import Settings
from t2t.data.vocabulary import Vocabulary
from t2t.errors import InputError
from t2t.model.base import TextModel
from t2t.model.comparison.kn import KN, TemplateKN
from t2t.model.comparison.nlm import NLM, TableNLM
from t2t.model.comparison.order_planning import OrderPlanning
from t2t.model.table_to_text import TableToText

COMPARISON_SYSTEMS: dict[str, type[TextModel]] = {
    "kn": KN,
    "template-kn": TemplateKN,
    "nlm": NLM,
    "table-nlm": TableNLM,
    "order-planning": OrderPlanning,
}


def build_model(
    settings: Settings, vocabulary: Vocabulary, backend: str = "auto", model_class: type[TableToText] | None = None
) -> TextModel:
    if settings.system in COMPARISON_SYSTEMS and model_class not in (None, TableToText):
        raise InputError(f"model_class is for the papers' model, and this is {settings.system}. Leave it out.")
    return COMPARISON_SYSTEMS.get(settings.system, model_class or TableToText)(settings, vocabulary, backend)


def model_of(
    settings: Settings, vocabulary: Vocabulary, weights: Mapping[str, np.ndarray], backend: str
) -> TableToText:
    model = TableToText(settings, vocabulary, backend)
    model.load_state_dict({name: torch.from_numpy(array) for name, array in weights.items()})
    return model.eval()
