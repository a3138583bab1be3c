"""nn.LSTM on the fused kernels."""

from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.utils.rnn import PackedSequence

from t2t_kernels.backends import choose_backend
from t2t_kernels.bfloat16 import bfloat16_instructions, with_products
from t2t_kernels.field_gated_lstm.function import State, field_gated_lstm
from t2t_kernels.linear.function import linear
from t2t_kernels.lstm_call import Direction, is_recorded, run_layers, weights_of
from t2t_kernels.lstm_layer.function import Outputs, Weights, lstm_layer
from t2t_kernels.packed_sequence import Unpacking


# Not a subclass of nn.LSTM, since torch.compile refuses to trace those.
class LSTM(nn.RNNBase):
    """Has nn.LSTM's constructor, call, results and state dict, and calls torch's operator where ours cannot serve.

    Unless a back end is named, only float32 weights on a CPU are fused. cuDNN is faster on a plain LSTM.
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
        options = num_layers, bias, batch_first, dropout, bidirectional, proj_size
        super().__init__("LSTM", input_size, hidden_size, *options, device, dtype)
        self.backend = backend

    # nn.LSTM's own call, and what it needs.
    _stock_forward: Any = nn.LSTM.forward
    check_forward_args = nn.LSTM.check_forward_args  # type: ignore[assignment]
    get_expected_cell_size = nn.LSTM.get_expected_cell_size
    permute_hidden = nn.LSTM.permute_hidden  # type: ignore[assignment]

    def forward(self, input: Tensor | PackedSequence, hx: State | None = None) -> tuple[Any, State]:
        data = input.data if isinstance(input, PackedSequence) else input
        layers = None if self.backend == "reference" or is_recorded() else weights_of(self)
        if not layers or not self._can_serve(data, hx, layers):
            return self._stock_forward(input, hx)  # which also has the message for a mistake
        backend = choose_backend(self.backend, data.device, layers[0].weight_ih.dtype)
        if backend == "reference" or (backend != "cpu" and self.proj_size):
            return self._stock_forward(input, hx)
        if backend != "cpu":
            return run_layers(self, input, hx, self._row_by_row(layers))
        if torch.is_autocast_enabled("cpu"):
            return self._under_autocast(input, hx, layers)
        return run_layers(self, input, hx, self._step_by_step(with_products(backend), layers))

    def _can_serve(self, data: Tensor, hx: State | None, layers: list[Weights]) -> bool:
        device, dtype = data.device, layers[0].weight_ih.dtype
        if self.backend == "auto" and not (data.is_cpu and dtype == torch.float32):
            return False
        if data.dim() not in (2, 3) or data.shape[-1] != self.input_size or not data.numel():
            return False
        if hx is not None and not (isinstance(hx, tuple | list) and len(hx) == 2):
            return False
        weights = [weight for layer in layers for weight in layer if weight is not None]
        given = [data, *(hx or ())]
        may_differ = torch.is_autocast_enabled(device.type) and all(
            x.dtype.itemsize == 2 or x.dtype == dtype for x in given
        )
        is_alike = all(x.dtype == dtype for x in (weights if may_differ else weights + given))
        return is_alike and all(x.device == device and x.layout == torch.strided for x in weights + given)

    def _step_by_step(self, backend: str, layers: list[Weights]) -> Direction:
        def direction(index: int, sizes: Tensor | None, rows: int, tokens: Tensor, h: Any, c: Any) -> Outputs:
            return lstm_layer(backend, sizes, rows, self.bidirectional and index % 2 == 1, tokens, h, c, layers[index])

        return direction

    def _under_autocast(self, input: Any, hx: State | None, layers: list[Weights]) -> tuple[Any, State]:
        """The products are in bfloat16 where the processor has it, and the results have the dtypes of nn.LSTM's."""
        narrow, is_packed = torch.get_autocast_dtype("cpu"), isinstance(input, PackedSequence)
        instructions = narrow == torch.bfloat16 and bfloat16_instructions()
        direction = self._step_by_step(f"cpu:{instructions}" if instructions else "cpu", layers)
        states, (h, c) = run_layers(self, input.float(), hx and (hx[0].float(), hx[1].float()), direction)
        # oneDNN returns only narrow tensors. torch's own loop, which takes the other cases, keeps the cell's dtype.
        dtype = (input.data if is_packed else input).dtype
        suits_onednn = torch.backends.mkldnn.enabled and (instructions or dtype == torch.float32)
        # torch takes a PackedSequence whose rows are equally long for a padded batch.
        is_ragged = is_packed and input.data.shape[0] != input.batch_sizes.shape[0] * h.shape[1]
        is_narrow = suits_onednn and not (is_ragged or self.proj_size)
        of_cell = narrow if is_narrow else torch.promote_types(narrow, hx[1].dtype if hx else dtype)
        of_states = narrow if self.proj_size else of_cell
        return states.to(of_states), (h.to(of_states), c.to(of_cell))

    def _row_by_row(self, layers: list[Weights]) -> Direction:
        """On a GPU's back end, whose recurrence takes a ragged batch."""

        def direction(index: int, sizes: Tensor | None, rows: int, tokens: Tensor, h: Any, c: Any) -> Outputs:
            weight_ih, weight_hh, bias_ih, bias_hh, _ = layers[index]
            sizes = torch.full((len(tokens) // rows,), rows) if sizes is None else sizes
            layout, places = Unpacking.of(PackedSequence(tokens, sizes))
            places = places[layout.reversal(len(tokens))] if self.bidirectional and index % 2 else places
            bias = None if bias_ih is None or bias_hh is None else bias_ih + bias_hh
            gates = linear(tokens.index_select(0, places), weight_ih, bias, backend=self.backend)
            first = None if h is None else (h, c)
            states, (h, c) = field_gated_lstm(gates, weight_hh, layout, None, first, backend=self.backend)
            return states.index_select(0, places.argsort()), h, c.to(h.dtype)

        return direction
