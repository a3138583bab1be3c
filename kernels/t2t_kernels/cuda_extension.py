"""The compiled CUDA kernels. Given CPU tensors, the host runs their per-element bodies instead, which tests use."""

import functools
from importlib import import_module
from types import ModuleType
from typing import Any

import torch
from torch import Tensor

from t2t_kernels.extension import addresses

DTYPE_NAMES = {torch.float32: "float", torch.float16: "half", torch.bfloat16: "bfloat16"}


@functools.cache
def library() -> ModuleType:
    return import_module("t2t_kernels._cuda")


def launch(kernel: str, like: Tensor, /, **arguments: Any) -> None:
    """Queue a kernel for the dtype and device of `like`, on torch's current stream."""
    stream = torch.cuda.current_stream(like.device).cuda_stream if like.is_cuda else 0
    device = like.device.index if like.is_cuda else -1
    function = getattr(library(), f"{kernel}_{DTYPE_NAMES[like.dtype]}")
    with torch.cuda.device_of(like):
        function(queue={"device": device, "stream": stream}, **addresses(arguments))


def float_product(left: Tensor, right: Tensor) -> Tensor:
    """`left @ right` on tensor cores, left in float32, since sums that are rounded to half precision fail parity."""
    if left.dtype == torch.float32 or not left.is_cuda:
        return left.float() @ right.float()
    return (torch.mm if left.dim() == 2 else torch.bmm)(left, right, out_dtype=torch.float32)
