from torch import Tensor

from t2t_kernels.extension import ragged, run


def forward(
    offsets: Tensor, steps: int, gates: Tensor, field_gates: Tensor | None, weight: Tensor, *tensors: Tensor
) -> None:
    layout = ragged(offsets, steps, gates)
    run("field_gated_lstm_forward", layout, weight.shape[1], gates, field_gates, weight, *tensors)


def backward(
    offsets: Tensor, steps: int, grad_last_h: Tensor, grad_last_c: Tensor, field_gates: Tensor | None, *tensors: Tensor
) -> None:
    *_, grad_h, grad_c, previous_states = tensors
    grad_h.copy_(grad_last_h)
    grad_c.copy_(grad_last_c)
    run("field_gated_lstm_backward", ragged(offsets, steps, previous_states), grad_h.shape[1], field_gates, *tensors)
