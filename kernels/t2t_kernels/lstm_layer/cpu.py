from typing import Any

from torch import Tensor

from t2t_kernels.extension import layer_sizes, run_products, time_steps


def _layer(batch_sizes: Tensor | None, rows: int, reverse: bool, *tensors: Any) -> dict[str, Any]:
    inputs, h, c, *weights = tensors
    return {
        "steps": time_steps(batch_sizes, rows, inputs.shape[0], reverse),
        "sizes": layer_sizes(weights),
        "weights": weights,
        "inputs": inputs,
        "first_hidden": h,
        "first_cell": c,
    }


def forward(
    batch_sizes: Tensor | None, rows: int, reverse: bool, for_backward: bool, *tensors: Any, variant: str | None = None
) -> None:
    *given, states, last_hidden, last_cell, activations, cells, previous_states, unprojected = tensors
    run_products(
        "lstm_layer_forward",
        variant,
        **_layer(batch_sizes, rows, reverse, *given),
        states=states,
        last_hidden=last_hidden,
        last_cell=last_cell,
        activations=activations,
        cells=cells,
        previous_states=previous_states,
        unprojected=unprojected,
    )


def backward(
    batch_sizes: Tensor | None, rows: int, reverse: bool, for_inputs: bool, for_weights: bool, *tensors: Any,
    variant: str | None = None,
) -> None:  # fmt: skip
    *given, activations, cells, previous_states, unprojected, grad_states, grad_last_hidden, grad_last_cell = tensors[
        :-8
    ]
    grad_inputs, grad_hidden, grad_cell, *gradients = tensors[-8:]
    run_products(
        "lstm_layer_backward",
        variant,
        **_layer(batch_sizes, rows, reverse, *given),
        activations=activations,
        cells=cells,
        previous_states=previous_states,
        unprojected=unprojected,
        grad_states=grad_states,
        grad_inputs=grad_inputs,
        grad_hidden=grad_hidden.copy_(grad_last_hidden),
        grad_cell=grad_cell.copy_(grad_last_cell),
        gradients=gradients,
    )
