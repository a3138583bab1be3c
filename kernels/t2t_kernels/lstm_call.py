"""What nn.LSTM does around its layers: the forms of its input, its states and its weights."""

from collections.abc import Callable, Sequence
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor
from torch.autograd import forward_ad
from torch.nn.utils.rnn import PackedSequence

from t2t_kernels.field_gated_lstm.function import State
from t2t_kernels.lstm_layer.function import Outputs, Weights
from t2t_kernels.operators import check, check_shape

# Takes its index, the batch sizes of a PackedSequence, the number of rows, the tokens, and the first h and c.
Direction = Callable[[int, Tensor | None, int, Tensor, Tensor | None, Tensor | None], Outputs]


# A view could not be detached or changed in place, as nn.LSTM's results can. Nothing else holds these tensors.
_reshaped = torch.ops.aten._unsafe_view.default


def is_recorded() -> bool:
    """Whether torch is exporting, transforming or watching the call, which takes operators that it knows."""
    if torch.compiler.is_compiling():
        return torch.compiler.is_exporting()
    is_transformed = torch._C._are_functorch_transforms_active() or forward_ad._current_level >= 0
    return is_transformed or torch.jit.is_tracing() or torch._C._len_torch_dispatch_stack() > 0


def weights_of(lstm: Any) -> list[Weights] | None:
    """Of each layer's directions. None if one has been given another shape, since the kernels trust their pointers."""
    # They are looked up at each call, since pruning, weight norm and functional_call replace them.
    flat = iter([getattr(lstm, name) for name in lstm._flat_weights_names])
    gates, output, sides = 4 * lstm.hidden_size, lstm.proj_size or lstm.hidden_size, 1 + lstm.bidirectional
    bias, projection = lstm.bias and (gates,), lstm.proj_size and (output, lstm.hidden_size)
    layers = []
    for width in [lstm.input_size] * sides + [sides * output] * (sides * (lstm.num_layers - 1)):
        shapes = (gates, width), (gates, output), bias, bias, projection
        own: list[Any] = [next(flat) if shape else None for shape in shapes]
        if any(shape and weight.shape != shape for weight, shape in zip(own, shapes, strict=True)):
            return None
        layers.append(Weights(*own))
    return layers


def run_layers(lstm: Any, input: Any, hx: State | None, direction: Direction) -> tuple[Any, State]:
    if isinstance(input, PackedSequence):
        tokens, sizes, order, back = input
        check("batch_sizes", sizes, sizes.cpu(), None, dtype=torch.int64)
        rows = int(sizes[0]) if order is None else order.shape[0]
        if hx and order is not None:
            # As in nn.LSTM, hx may have more rows than an unsorted batch.
            check_states(lstm, [part[:, :rows] if part.dim() == 3 else part for part in hx], rows)
            hx = hx[0].index_select(1, order), hx[1].index_select(1, order)
        tokens, h, c = _layers(lstm, sizes.contiguous(), rows, tokens, hx, direction)
        last = (h, c) if back is None else (h.index_select(1, back), c.index_select(1, back))
        return PackedSequence(tokens, sizes, order, back), last
    if input.dim() == 2:
        tokens, h, c = _layers(lstm, None, 1, input, hx and (hx[0].unsqueeze(1), hx[1].unsqueeze(1)), direction)
        return tokens, (h.squeeze(1), c.squeeze(1))
    check_shape("input", input, None, None, lstm.input_size)
    steps = input.transpose(0, 1) if lstm.batch_first else input
    count, rows, _ = steps.shape
    tokens, h, c = _layers(lstm, None, rows, steps.flatten(0, 1), hx, direction)
    states = _reshaped(tokens, (count, rows, -1))
    return states.transpose(0, 1) if lstm.batch_first else states, (h, c)


def check_states(lstm: Any, hx: Sequence[Tensor], rows: int) -> None:
    """It raises what nn.LSTM does, since a program may catch that."""
    if len(hx) != 2:
        raise RuntimeError(f"Expected hx to be h and c, got {len(hx)} tensors")
    for index, width in enumerate((lstm.proj_size or lstm.hidden_size, lstm.hidden_size)):
        shape = lstm.num_layers * (1 + lstm.bidirectional), rows, width
        if hx[index].shape != shape:
            raise RuntimeError(f"Expected hidden[{index}] size {shape}, got {list(hx[index].shape)}")


def _layers(
    lstm: Any, sizes: Tensor | None, rows: int, tokens: Tensor, hx: State | None, direction: Direction
) -> Outputs:
    check_shape("each token of the input", tokens, None, lstm.input_size)
    if not tokens.numel():
        raise ValueError("the input is empty")
    if hx:
        check_states(lstm, hx, rows)
    sides = 1 + lstm.bidirectional
    outputs: list[Outputs] = []
    for layer in range(lstm.num_layers):
        if layer and lstm.training and lstm.dropout:
            tokens = F.dropout(tokens, lstm.dropout)
        for index in range(layer * sides, (layer + 1) * sides):
            outputs.append(
                direction(index, sizes, rows, tokens, hx[0][index] if hx else None, hx[1][index] if hx else None)
            )
        tokens = torch.cat([outputs[-2][0], outputs[-1][0]], 1) if lstm.bidirectional else outputs[-1][0]
    if len(outputs) == 1:
        return tokens, _reshaped(outputs[0][1], (1, rows, -1)), _reshaped(outputs[0][2], (1, rows, -1))
    return tokens, torch.stack([h for _, h, _ in outputs]), torch.stack([c for _, _, c in outputs])
