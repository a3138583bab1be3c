"""An LSTM for inference on the CPU, whose weights are laid out once for the kernels."""

from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.utils.rnn import PackedSequence

from t2t_kernels import extension
from t2t_kernels.field_gated_lstm.function import State
from t2t_kernels.lstm_call import check_states, is_recorded, run_layers, weights_of
from t2t_kernels.lstm_layer.function import Outputs
from t2t_kernels.operators import check

_LIKE = torch.empty(0, dtype=torch.float32, device="cpu")


def _check_kind(name: str, tensor: Tensor) -> None:
    if is_recorded():
        raise RuntimeError("A PackedLSTM cannot be traced or transformed. Use the LSTM that it was made from.")
    if tensor.dtype is not torch.float32 or not tensor.is_cpu or tensor.layout is not torch.strided:
        raise TypeError(f"{name} must be dense float32 on the CPU, not {tensor.dtype} on {tensor.device}")


class PackedLSTM(nn.Module):
    """An nn.LSTM's call without gradients or dropout. With `int8`, each gate has its own scale, and so has each input.

    It is a snapshot: it follows no later change to the module that it came from.
    """

    def __init__(self, lstm: nn.RNNBase, *, int8: bool = False) -> None:
        super().__init__()
        if lstm.mode != "LSTM" or (layers := weights_of(lstm)) is None:
            raise ValueError("lstm must be an LSTM, whose weights have the shapes that its sizes give")
        self.input_size, self.hidden_size, self.proj_size = lstm.input_size, lstm.hidden_size, lstm.proj_size
        self.num_layers, self.bidirectional, self.batch_first = lstm.num_layers, lstm.bidirectional, lstm.batch_first
        self.dropout, self.int8 = 0.0, int8
        self.weights = [[None if x is None else x.detach().contiguous().clone() for x in layer] for layer in layers]
        self._pack()

    def _pack(self) -> None:
        for weight in (weight for layer in self.weights for weight in layer if weight is not None):
            _check_kind("the weights", weight)
            if self.int8 and not weight.isfinite().all():
                raise ValueError("a weight is not finite, which int8 would hide")
        self.library = extension.library()  # the layout belongs to its vector width
        self.packed = [
            self.library.pack_lstm(sizes=extension.layer_sizes(own), weights=extension.addresses(own), int8=self.int8)
            for own in self.weights
        ]

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name not in ("library", "packed")}

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)
        self._pack()

    def forward(self, input: Tensor | PackedSequence, hx: State | None = None) -> tuple[Any, State]:
        return run_layers(self, input, hx, self._direction)

    def _direction(self, index: int, sizes: Tensor | None, rows: int, tokens: Tensor, h: Any, c: Any) -> Outputs:
        output = self.proj_size or self.hidden_size
        for tensor in (tokens,) if h is None else (tokens, h, c):
            _check_kind("the input and hx", tensor)
        if h is None:
            h, c = _LIKE.new_zeros(rows, output), _LIKE.new_zeros(rows, self.hidden_size)
        else:
            h, c = (part.detach().clone(memory_format=torch.contiguous_format) for part in (h, c))
        states = _LIKE.new_empty(tokens.shape[0], output)
        extension.run(
            "packed_lstm",
            self.library,
            lstm=self.packed[index],
            steps=extension.time_steps(sizes, rows, tokens.shape[0], self.bidirectional and index % 2 == 1),
            backwards=False,
            inputs=tokens.contiguous(),
            hidden=h,
            cell=c,
            states=states,
        )
        return states, h, c

    def stream(self, rows: int = 1, hx: State | None = None) -> "Stream":
        if self.bidirectional:
            raise ValueError("a bidirectional LSTM needs the whole sequence, so it cannot stream")
        if rows < 1:
            raise ValueError(f"a stream needs at least one row, not {rows}")
        if hx:
            check_states(self, hx, rows)
        return Stream(self, rows, hx)


class Stream:
    """Each call takes one step's `[rows, input_size]`, and returns the last layer's h. The state stays here."""

    def __init__(self, lstm: PackedLSTM, rows: int, hx: State | None) -> None:
        self._input, self._output = (rows, lstm.input_size), (rows, lstm.proj_size or lstm.hidden_size)
        self._state = (
            _LIKE.new_zeros(lstm.num_layers, *self._output),
            _LIKE.new_zeros(lstm.num_layers, rows, lstm.hidden_size),
        )
        for own, given in zip(self._state, hx or (), strict=False):
            check("each of hx", given, own, *own.shape)
            own.copy_(given.detach())
        steps = extension.addresses(extension.time_steps(None, rows, rows, False))
        self._weights = lstm.weights  # to which the packed layers point
        self._kernel = lstm.library.packed_lstm
        self._layers = [
            {"lstm": packed, "steps": steps, "hidden": h.data_ptr(), "cell": c.data_ptr()}
            for packed, h, c in zip(lstm.packed, *self._state, strict=True)
        ]
        self._backwards = False

    @property
    def state(self) -> State:
        """A copy, in the form of nn.LSTM's."""
        return self._state[0].clone(), self._state[1].clone()

    def __call__(self, inputs: Tensor) -> Tensor:
        _check_kind("the inputs", inputs)
        if inputs.shape != self._input:
            raise ValueError(f"the inputs must have the shape {list(self._input)}, not {list(inputs.shape)}")
        inputs, threads = inputs.contiguous(), torch.get_num_threads()
        self._backwards = backwards = not self._backwards
        for layer in self._layers:
            states = _LIKE.new_empty(self._output)
            self._kernel(
                threads=threads, backwards=backwards, inputs=inputs.data_ptr(), states=states.data_ptr(), **layer
            )
            inputs = states
        return states
