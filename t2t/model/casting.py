"""Half-precision copies of a model's weights. Left to autocast, each is cast at each use, in a launch of its own."""

import copy
from typing import Any

import torch
from torch import Tensor, nn

from t2t.model.padding import Padding
from t2t.model.table_to_text import TableToText
from t2t_kernels import FieldGatedLSTM


def multiplied_weights(model: nn.Module) -> dict[str, Tensor]:
    """Those that autocast would cast. Embeddings are looked up, and stay as they are."""
    layers = ((name, layer) for name, layer in model.named_modules() if isinstance(layer, nn.Linear | FieldGatedLSTM))
    return {name: weight for prefix, layer in layers for name, weight in layer.named_parameters(prefix, recurse=False)}


def _cast(tensors: list[Tensor], dtype: torch.dtype) -> list[Tensor]:
    copies = [torch.empty_like(tensor, dtype=dtype) for tensor in tensors]
    torch._foreach_copy_(copies, tensors)
    return copies


class CastTogether(torch.autograd.Function):
    """One launch for all the weights, and one for all their gradients."""

    @staticmethod
    def forward(ctx: Any, dtype: torch.dtype, *weights: Tensor) -> tuple[Tensor, ...]:
        return tuple(_cast(list(weights), dtype))

    @staticmethod
    def backward(ctx: Any, *gradients: Tensor) -> tuple[Tensor | None, ...]:
        return None, *_cast([gradient.contiguous() for gradient in gradients], torch.float32)


class DecodingCopy:
    """A model that is padded and cast once, for all its searches. Its tensors stay where they are, as graphs need."""

    def __init__(self, source: TableToText, dtype: torch.dtype) -> None:
        self.source = source
        self.model = copy.deepcopy(source, {id(source.vocabulary): source.vocabulary}).requires_grad_(False).eval()
        self.padding = Padding(self.model)
        for by_word in self.model.output.parameters():  # a search has no use for the words that training adds
            by_word.data = by_word.data[: source.vocabulary.word_count]
        for weight in multiplied_weights(self.model).values():
            weight.data = weight.data.to(dtype)

    @torch.no_grad()
    def refresh(self) -> None:
        for (name, source), target in zip(self.source.named_parameters(), self.model.parameters(), strict=True):
            target.copy_(self.padding.add(name, source)[: len(target)])
