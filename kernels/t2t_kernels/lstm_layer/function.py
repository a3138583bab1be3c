"""One direction of one of nn.LSTM's layers, on tokens that lie step by step as a PackedSequence's do."""

from typing import Any, NamedTuple

import torch
from torch import Tensor

from t2t_kernels.lstm_layer import reference
from t2t_kernels.operators import empty_like, kernel_op

Outputs = tuple[Tensor, Tensor, Tensor]  # every token's h, and each row's last h and c

SPARE = 16  # floats after a token's gates, as in LayerSizes::gates_stride


class Weights(NamedTuple):
    weight_ih: Tensor
    weight_hh: Tensor
    bias_ih: Tensor | None
    bias_hh: Tensor | None
    weight_hr: Tensor | None


def lstm_layer(
    backend: str, batch_sizes: Tensor | None, rows: int, reverse: bool,
    inputs: Tensor, h: Tensor | None, c: Tensor | None, weights: Weights,
) -> Outputs:  # fmt: skip
    """Without `batch_sizes`, every row has every step. The caller has checked the tensors."""
    tensors = inputs, h, c, *weights
    if torch.is_grad_enabled() and any(tensor is not None and tensor.requires_grad for tensor in tensors):
        return LSTMLayerFunction.apply(backend, batch_sizes, rows, reverse, *tensors)
    return lstm_layer_forward(backend, batch_sizes, rows, reverse, False, *tensors)[:3]


@kernel_op
def lstm_layer_forward(
    backend: str, batch_sizes: Tensor | None, rows: int, reverse: bool, for_backward: bool,
    inputs: Tensor, h: Tensor | None, c: Tensor | None,
    weight_ih: Tensor, weight_hh: Tensor, bias_ih: Tensor | None, bias_hh: Tensor | None, weight_hr: Tensor | None,
) -> tuple[Tensor, Tensor, Tensor, Tensor, Tensor, Tensor, Tensor]:  # fmt: skip
    """The outputs, and each token's activated gates, its c, the h that it started from, and its unprojected h."""
    tokens, hidden, output, new = inputs.shape[0], weight_hh.shape[0] // 4, weight_hh.shape[1], inputs.new_empty
    kept = tokens if for_backward else 0
    unprojected = new(0 if weight_hr is None else tokens, hidden)
    saved = new(kept, 4 * hidden + SPARE), new(kept, hidden), new(kept, output), unprojected
    return new(tokens, output), new(rows, output), new(rows, hidden), *saved


@kernel_op
def lstm_layer_backward(
    backend: str, batch_sizes: Tensor | None, rows: int, reverse: bool, for_inputs: bool, for_weights: bool,
    inputs: Tensor, h: Tensor | None, c: Tensor | None,
    weight_ih: Tensor, weight_hh: Tensor, bias_ih: Tensor | None, bias_hh: Tensor | None, weight_hr: Tensor | None,
    activations: Tensor, cells: Tensor, previous_states: Tensor, unprojected: Tensor,
    grad_states: Tensor, grad_last_h: Tensor, grad_last_c: Tensor,
) -> tuple[Tensor, Tensor, Tensor, Tensor, Tensor, Tensor, Tensor, Tensor]:  # fmt: skip
    """The gradients of the inputs, h, c and the five weights."""
    weights = (weight_ih, weight_hh, bias_ih, bias_hh, weight_hr) if for_weights else (None,) * 5
    wanted = inputs if for_inputs else None, grad_last_h, grad_last_c, *weights
    return tuple(empty_like(tensor, inputs) for tensor in wanted)  # type: ignore[return-value]


class LSTMLayerFunction(torch.autograd.Function):
    @staticmethod
    def forward(
        ctx: Any, backend: str, batch_sizes: Tensor | None, rows: int, reverse: bool,
        inputs: Tensor, h: Tensor | None, c: Tensor | None,
        weight_ih: Tensor, weight_hh: Tensor, bias_ih: Tensor | None, bias_hh: Tensor | None, weight_hr: Tensor | None,
    ) -> Outputs:  # fmt: skip
        tensors = inputs, h, c, weight_ih, weight_hh, bias_ih, bias_hh, weight_hr
        states, last_h, last_c, *saved = lstm_layer_forward(backend, batch_sizes, rows, reverse, True, *tensors)
        ctx.backend, ctx.rows, ctx.reverse = backend, rows, reverse
        ctx.save_for_backward(batch_sizes, *tensors, *saved)
        return states, last_h, last_c

    @staticmethod
    def backward(ctx: Any, *upstream: Tensor) -> tuple[Tensor | None, ...]:
        batch_sizes, *saved = ctx.saved_tensors
        needed = ctx.needs_input_grad[4:]
        if torch.is_grad_enabled():  # this gradient will be differentiated, which only torch's operators allow
            sizes = [ctx.rows] * (len(saved[0]) // ctx.rows) if batch_sizes is None else batch_sizes.tolist()
            tensors = [
                tensor.view_as(tensor) if is_needed else tensor
                for tensor, is_needed in zip(saved, needed, strict=False)
            ]
            leaves = [tensor for tensor, is_needed in zip(tensors, needed, strict=True) if is_needed]
            outputs = reference.lstm_layer(sizes, ctx.reverse, *tensors)
            roots, seeds = zip(*(x for x in zip(outputs, upstream, strict=True) if x[0].requires_grad), strict=True)
            found = iter(torch.autograd.grad(roots, leaves, seeds, create_graph=True))
            return None, None, None, None, *(next(found) if is_needed else None for is_needed in needed)
        layout = batch_sizes, ctx.rows, ctx.reverse
        gradients = lstm_layer_backward(ctx.backend, *layout, needed[0], any(needed[3:]), *saved, *upstream)
        return (
            None,
            None,
            None,
            None,
            *(x if is_needed else None for x, is_needed in zip(gradients, needed, strict=True)),
        )
