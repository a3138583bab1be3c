"""nn.LSTM on the fused recurrence."""

from typing import Any, TypeVar

import torch
import torch.nn.functional as F
from torch import Tensor, nn
from torch.nn.utils.rnn import PackedSequence

from t2t_kernels.field_gated_lstm.function import State, field_gated_lstm
from t2t_kernels.linear.function import linear
from t2t_kernels.operators import check_shape
from t2t_kernels.packed_sequence import Unpacking
from t2t_kernels.ragged import Ragged, layout_of_padded

Model = TypeVar("Model", bound=nn.Module)

_NO_PROJECTION = "t2t_kernels.LSTM has no proj_size. Keep nn.LSTM for a layer that needs one."


# Not a subclass of nn.LSTM, since torch.compile refuses to trace those.
class LSTM(nn.RNNBase):
    """Has nn.LSTM's constructor, call, results and state dict.

    Unless a back end is named, only float32 on a CPU is fused. cuDNN is faster than our kernels on a plain LSTM.
    """

    def __init__(
        self,
        input_size: int,
        hidden_size: int,
        num_layers: int = 1,
        bias: bool = True,
        batch_first: bool = False,
        dropout: float = 0.0,
        bidirectional: bool = False,
        proj_size: int = 0,
        device: Any = None,
        dtype: Any = None,
        *,
        backend: str = "auto",
    ) -> None:
        if proj_size:
            raise NotImplementedError(_NO_PROJECTION)
        super().__init__(
            "LSTM", input_size, hidden_size, num_layers, bias, batch_first, dropout, bidirectional, 0, device, dtype
        )
        self.backend = backend

    # nn.LSTM's own call, and what it needs.
    _stock_forward = nn.LSTM.forward
    check_forward_args = nn.LSTM.check_forward_args  # type: ignore[assignment]
    get_expected_cell_size = nn.LSTM.get_expected_cell_size
    permute_hidden = nn.LSTM.permute_hidden  # type: ignore[assignment]

    def forward(self, input: Tensor | PackedSequence, hx: State | None = None) -> tuple[Any, State]:
        data = input.data if isinstance(input, PackedSequence) else input
        if self.backend == "auto" and not (data.is_cpu and data.dtype == torch.float32):
            return self._stock_forward(input, hx)  # type: ignore[misc]
        if data.shape[-1] != self.input_size:
            raise ValueError(f"the input has the shape {list(data.shape)}, but input_size is {self.input_size}")
        if isinstance(input, PackedSequence):
            unpacking = Unpacking.of(input)
            states, last = self._layers(unpacking.ragged(data), unpacking.layout, hx)
            return unpacking.packed(states, like=input), last
        if input.dim() == 2:
            first = None if hx is None else (hx[0].unsqueeze(1), hx[1].unsqueeze(1))
            states, (h, c) = self._layers(input, layout_of_padded(input[None], None), first)
            return states, (h.squeeze(1), c.squeeze(1))
        rows = input if self.batch_first or input.dim() != 3 else input.transpose(0, 1)
        layout = layout_of_padded(rows, None)
        states, last = self._layers(rows.flatten(0, 1), layout, hx)
        states = states.unflatten(0, rows.shape[:2])
        return (states if self.batch_first else states.transpose(0, 1).contiguous()), last

    def _layers(self, tokens: Tensor, layout: Ragged, first: State | None) -> tuple[Tensor, State]:
        """tokens: [tokens, input size]. The first and the last states are [layers * directions, rows, hidden]."""
        suffixes = ("", "_reverse") if self.bidirectional else ("",)
        for state in first or ():
            check_shape("each of hx", state, self.num_layers * len(suffixes), layout.rows, self.hidden_size)
        reversal = layout.reversal(tokens.shape[0]) if self.bidirectional else None
        last: list[State] = []
        for layer in range(self.num_layers):
            if layer:
                tokens = F.dropout(tokens, self.dropout, self.training)
            directions = []
            for suffix in suffixes:
                own_first = None if first is None else (first[0][len(last)], first[1][len(last)])
                order = reversal if suffix else None
                states, own_last = self._direction(f"l{layer}{suffix}", tokens, layout, order, own_first)
                directions.append(states)
                last.append(own_last)
            tokens = torch.cat(directions, 1) if self.bidirectional else directions[0]
        return tokens, (torch.stack([h for h, _ in last]), torch.stack([c for _, c in last]).to(tokens.dtype))

    def _direction(
        self, name: str, tokens: Tensor, layout: Ragged, order: Tensor | None, first: State | None
    ) -> tuple[Tensor, State]:
        bias = getattr(self, f"bias_ih_{name}") + getattr(self, f"bias_hh_{name}") if self.bias else None
        tokens = tokens if order is None else tokens.index_select(0, order)
        gates = linear(tokens, getattr(self, f"weight_ih_{name}"), bias, backend=self.backend)
        weight = getattr(self, f"weight_hh_{name}")
        states, last = field_gated_lstm(gates, weight, layout, None, first, backend=self.backend)
        return (states if order is None else states.index_select(0, order)), last


def fuse_lstms(model: Model, backend: str = "auto") -> Model:
    """Make every nn.LSTM in the model an `LSTM`, in place. Parameters and hooks stay, so an optimiser still works.

    A subclass of nn.LSTM is left as it is, since it may compute something else.
    """
    found: list[Any] = [module for module in model.modules() if type(module) is nn.LSTM]
    if any(module.proj_size for module in found):
        raise NotImplementedError(_NO_PROJECTION)
    for module in found:
        module.__class__ = LSTM
        module.backend = backend
    return model
