from collections.abc import Sequence
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn
from torch.nn.utils.rnn import PackedSequence

from t2t_kernels.field_gated_cell.function import field_gated_cell
from t2t_kernels.field_gated_lstm.function import State, field_gated_lstm
from t2t_kernels.linear.function import linear
from t2t_kernels.linear.module import Linear
from t2t_kernels.operators import check_shape
from t2t_kernels.packed_sequence import Unpacking
from t2t_kernels.ragged import Ragged, check_same_rows, layout_of_padded


class FieldGatedLSTM(nn.Module):
    """An LSTM whose cell also receives `sigmoid(W z) * tanh(W' z)` from each token's field embedding `z`.

    With `field_size=0` it is a plain LSTM. Its parameters have nn.LSTM's names and order of gates, so
    `load_state_dict(lstm.state_dict(), strict=False)` takes over a one-layer nn.LSTM.
    """

    def __init__(self, input_size: int, hidden_size: int, field_size: int = 0, *, backend: str = "auto") -> None:
        super().__init__()
        self.hidden_size = hidden_size
        self.backend = backend
        bound = hidden_size**-0.5
        self.weight_ih_l0 = nn.Parameter(torch.empty(4 * hidden_size, input_size).uniform_(-bound, bound))
        self.weight_hh_l0 = nn.Parameter(torch.empty(4 * hidden_size, hidden_size).uniform_(-bound, bound))
        self.bias_ih_l0 = nn.Parameter(torch.tensor([0.0, 1.0, 0.0, 0.0]).repeat_interleave(hidden_size))
        self.bias_hh_l0 = nn.Parameter(torch.zeros(4 * hidden_size))
        self.field_gate = Linear(field_size, 2 * hidden_size, backend) if field_size else None

    def forward(
        self,
        inputs: Tensor | PackedSequence,
        fields: Tensor | PackedSequence | None = None,
        lengths: Ragged | Tensor | Sequence[int] | None = None,
        state: State | None = None,
    ) -> tuple[Any, State]:
        """Return every token's `h`, shaped like the inputs, and each row's last `(h, c)` as `[batch, hidden]`.

        inputs and fields are `[tokens, size]` when `lengths` is a Ragged, and otherwise `[batch, steps, size]`, or both
        a PackedSequence.
        """
        if isinstance(inputs, PackedSequence) or isinstance(fields, PackedSequence):
            return self._forward_packed(inputs, fields, lengths, state)
        check_same_rows("fields", fields, "inputs", inputs)
        if isinstance(lengths, Ragged):
            return self.recur(self.project(inputs), lengths, fields, state)
        layout = layout_of_padded(inputs, lengths)
        fields = None if fields is None else layout.unpad(fields)
        states, state = self.recur(self.project(layout.unpad(inputs)), layout, fields, state)
        return layout.pad(states), state

    def _forward_packed(
        self, inputs: Any, fields: Any, lengths: Any, state: State | None
    ) -> tuple[PackedSequence, State]:
        if lengths is not None or not all(
            isinstance(x, PackedSequence) for x in (inputs, inputs if fields is None else fields)
        ):
            raise ValueError("inputs and fields must both be a PackedSequence or neither, and one has its own lengths")
        unpacking = Unpacking.of(inputs)
        if fields is not None:
            check_same_rows("fields", fields.data, "inputs", inputs.data)
            own = Unpacking.of(fields)
            if not (torch.compiler.is_compiling() or own.layout.offsets.equal(unpacking.layout.offsets)):
                theirs, ours = own.layout.lengths.tolist(), unpacking.layout.lengths.tolist()
                raise ValueError(f"fields has the lengths {theirs}, and inputs {ours}")
            fields = own.ragged(fields.data)
        states, state = self.recur(self.project(unpacking.ragged(inputs.data)), unpacking.layout, fields, state)
        return unpacking.packed(states, like=inputs), state

    def project(self, inputs: Tensor) -> Tensor:
        """The inputs' share of the gates. It does not depend on the recurrence, so equal inputs can share it."""
        return linear(inputs, self.weight_ih_l0, self.bias_ih_l0 + self.bias_hh_l0, backend=self.backend)

    def recur(
        self, gates: Tensor, layout: Ragged, fields: Tensor | None = None, state: State | None = None
    ) -> tuple[Tensor, State]:
        """`forward` on a ragged batch whose inputs have been through `project`."""
        return field_gated_lstm(
            gates, self.weight_hh_l0, layout, self._field_gates(fields), state, backend=self.backend
        )

    def step(self, inputs: Tensor, state: State, fields: Tensor | None = None) -> State:
        """Advance `(h, c)` by one token of `[batch, size]`."""
        check_shape("h", state[0], inputs.shape[0], self.weight_hh_l0.shape[1])
        gates = self.project(inputs) + F.linear(state[0], self.weight_hh_l0)
        return field_gated_cell(gates, state[1], self._field_gates(fields), backend=self.backend)

    def _field_gates(self, fields: Tensor | None) -> Tensor | None:
        if (fields is None) != (self.field_gate is None):
            raise ValueError("pass fields exactly when the module was built with a field_size")
        return None if self.field_gate is None else self.field_gate(fields)
