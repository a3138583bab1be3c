import torch.nn.functional as F
from torch import Tensor


def linear(inputs: Tensor, weight: Tensor, bias: Tensor | None, tanh: bool) -> Tensor:
    outputs = F.linear(inputs, weight, bias)
    return outputs.tanh_() if tanh else outputs
