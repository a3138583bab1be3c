"""Turning a model's nn.LSTMs into ours, and back."""

import sys
from typing import Any, TypeVar

import torch
from torch import nn
from torch.nn.utils import parametrize

from t2t_kernels.lstm import LSTM

Model = TypeVar("Model", bound=nn.Module)


def _become(module: Any, kind: type[nn.Module]) -> None:
    """A parametrized module has a class of its own, which torch has derived from the plain one."""
    own = type(module)
    is_derived = parametrize.is_parametrized(module)
    module.__class__ = type(f"Parametrized{kind.__name__}", (kind,), dict(vars(own))) if is_derived else kind


def fuse_lstms(model: Model, backend: str = "auto", *, quiet: bool = False) -> Model:
    """Make every nn.LSTM in the model an `LSTM`, in place. Parameters and hooks stay, so an optimiser still works.

    Unless it is `quiet`, it says on standard error what it fused and what it left.
    """
    lines = []
    module: Any
    for name, module in model.named_modules():
        kind = parametrize.type_before_parametrizations(module)
        if kind is nn.LSTM:
            _become(module, LSTM)
            module.backend = backend
            weight = next(module.parameters())
            is_served = backend != "auto" or (weight.is_cpu and weight.dtype == torch.float32)
            rest = (
                "" if is_served else f", which runs on torch's operator while it is {weight.dtype} on {weight.device}"
            )
            lines.append(f"fused {name or 'the model'}{rest}")
        elif isinstance(module, nn.LSTM | nn.LSTMCell | nn.GRU | nn.RNN):
            cause = "a subclass may compute something else" if isinstance(module, nn.LSTM) else "it is no nn.LSTM"
            lines.append(f"left {name or 'the model'} ({kind.__name__}), since {cause}")
    if not quiet:
        print(f"fuse_lstms: {'; '.join(lines) or 'found no nn.LSTM'}.", file=sys.stderr)
    return model


def unfuse_lstms(model: Model) -> Model:
    """Make every `LSTM` in the model an nn.LSTM, in place, for tools that know modules by their class."""
    for module in model.modules():
        if parametrize.type_before_parametrizations(module) is LSTM:
            _become(module, nn.LSTM)
            del module.backend
    return model
