from torch import Tensor

from t2t_kernels.extension import ragged, run_products


def forward(
    offsets: Tensor,
    steps: int,
    gates: Tensor,
    field_gates: Tensor | None,
    weight: Tensor,
    first_hidden: Tensor,
    first_cell: Tensor,
    states: Tensor,
    last_hidden: Tensor,
    last_cell: Tensor,
    cells: Tensor,
    activations: Tensor,
    variant: str | None = None,
) -> None:
    run_products(
        "field_gated_lstm_forward",
        variant,
        layout=ragged(offsets, steps, gates),
        hidden=weight.shape[1],
        gates=gates,
        field_gates=field_gates,
        weight=weight,
        first_hidden=first_hidden,
        first_cell=first_cell,
        states=states,
        last_hidden=last_hidden,
        last_cell=last_cell,
        cells=cells,
        activations=activations,
    )


def backward(
    offsets: Tensor,
    steps: int,
    grad_last_hidden: Tensor,
    grad_last_cell: Tensor,
    field_gates: Tensor | None,
    weight: Tensor,
    first_hidden: Tensor,
    first_cell: Tensor,
    states: Tensor,
    cells: Tensor,
    activations: Tensor,
    grad_states: Tensor,
    grad_gates: Tensor,
    grad_field_gates: Tensor,
    grad_hidden: Tensor,
    grad_cell: Tensor,
    previous_states: Tensor,
    variant: str | None = None,
) -> None:
    grad_hidden.copy_(grad_last_hidden)
    grad_cell.copy_(grad_last_cell)
    run_products(
        "field_gated_lstm_backward",
        variant,
        layout=ragged(offsets, steps, states),
        hidden=weight.shape[1],
        field_gates=field_gates,
        weight=weight,
        first_hidden=first_hidden,
        first_cell=first_cell,
        states=states,
        cells=cells,
        activations=activations,
        grad_states=grad_states,
        grad_gates=grad_gates,
        grad_field_gates=grad_field_gates,
        grad_hidden=grad_hidden,
        grad_cell=grad_cell,
        previous_states=previous_states,
    )
