import torch
from torch import Tensor

from t2t_kernels.extension import ragged, run


def forward(
    text: Tensor, text_steps: int, table: Tensor, table_steps: int, queries: Tensor, keys: Tensor, *tensors: Tensor
) -> None:
    layouts = ragged(text, text_steps, queries), ragged(table, table_steps, keys)
    run("additive_scores_forward", *layouts, keys.shape[1], queries, keys, *tensors)


def backward(
    text: Tensor, text_steps: int, table: Tensor, table_steps: int, queries: Tensor, keys: Tensor, *tensors: Tensor
) -> None:
    *tensors_before, grad_vector = tensors
    layouts = ragged(text, text_steps, queries), ragged(table, table_steps, keys)
    shares = keys.new_empty(len(text) - 1, keys.shape[1])
    run("additive_scores_backward", *layouts, keys.shape[1], queries, keys, *tensors_before, shares)
    torch.sum(shares, 0, out=grad_vector)
