"""A linear layer for inference on the CPU, whose weights are laid out once for the kernels."""

from typing import Any

import torch
from torch import Tensor, nn

from t2t_kernels import extension
from t2t_kernels.operators import check


def dense(weight: Tensor, bias: Tensor) -> dict[str, Any]:
    """The fields of the C++ `Dense`."""
    return {"weight": weight, "bias": bias, "outputs": len(weight), "depth": weight.shape[1]}


class PackedLinear(nn.Module):
    """`F.linear` without gradients. With `int8`, each channel has its own scale, and so has each row of the input.

    It is a snapshot: it follows neither later changes to the layer that it came from, nor a move to another device.
    """

    def __init__(self, weight: Tensor, bias: Tensor | None = None, *, int8: bool = False) -> None:
        super().__init__()
        check("weight", weight, torch.empty(0, dtype=torch.float32, device="cpu"), None, None)
        check("bias", bias, weight, len(weight))
        if not weight.numel():
            raise ValueError("weight must not be empty")
        self.weight = weight.detach().contiguous()
        self.bias = None if bias is None else bias.detach().contiguous()
        self.library = extension.library()  # the layout belongs to its vector width
        own_bias = self.weight.new_zeros(len(weight)) if self.bias is None else self.bias.clone()
        self.exact = dense(self.weight.detach(), own_bias)  # C++ points into these, whatever becomes of `weight`
        self.packed = self.library.pack_layer(exact=extension.addresses(self.exact), int8=bool(int8))

    def forward(self, inputs: Tensor, tanh: bool = False) -> Tensor:
        outputs, depth = self.exact["weight"].shape
        rows = inputs.shape[:-1]
        check("inputs", inputs, self.exact["weight"], *rows, depth)
        result = inputs.new_empty(*rows, outputs)
        extension.run(
            "packed_linear",
            self.library,
            layer=self.packed,
            rows=rows.numel(),
            inputs=inputs.contiguous(),
            squash=tanh,
            backwards=False,
            out=result,
        )
        return result
