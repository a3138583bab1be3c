import torch
from torch import Tensor

from t2t_kernels.extension import ragged, run


def forward(
    text_offsets: Tensor,
    text_steps: int,
    table_offsets: Tensor,
    table_steps: int,
    queries: Tensor,
    keys: Tensor,
    vector: Tensor,
    scores: Tensor,
) -> None:
    run(
        "additive_scores_forward",
        text=ragged(text_offsets, text_steps, queries),
        table=ragged(table_offsets, table_steps, keys),
        width=keys.shape[1],
        queries=queries,
        keys=keys,
        vector=vector,
        scores=scores,
    )


def backward(
    text_offsets: Tensor,
    text_steps: int,
    table_offsets: Tensor,
    table_steps: int,
    queries: Tensor,
    keys: Tensor,
    vector: Tensor,
    grad_scores: Tensor,
    grad_queries: Tensor,
    grad_keys: Tensor,
    grad_vector: Tensor,
) -> None:
    shares = keys.new_empty(len(text_offsets) - 1, keys.shape[1])
    run(
        "additive_scores_backward",
        text=ragged(text_offsets, text_steps, queries),
        table=ragged(table_offsets, table_steps, keys),
        width=keys.shape[1],
        queries=queries,
        keys=keys,
        vector=vector,
        grad_scores=grad_scores,
        grad_queries=grad_queries,
        grad_keys=grad_keys,
        grad_vectors=shares,
    )
    torch.sum(shares, 0, out=grad_vector)
