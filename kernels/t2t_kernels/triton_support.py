"""What the Triton kernels share: launching, and the mathematics that the interpreter has to do differently."""

import os
from typing import Any

import torch
import triton
import triton.language as tl
from torch import Tensor
from triton.language.extra import libdevice

INTERPRETED = tl.constexpr(os.environ.get("TRITON_INTERPRET") == "1")


def kernel(*varying: str) -> Any:
    """`triton.jit` for a kernel that is compiled once, whatever these arguments' values and alignments are."""
    return triton.jit(do_not_specialize=varying)


def multiprocessors(device: torch.device) -> int:
    """The interpreter runs one program at a time, so no barrier between programs can work there."""
    return torch.cuda.get_device_properties(device).multi_processor_count if device.type == "cuda" else 0


def launch(function: Any, grid: tuple[int, ...], first: Tensor, *arguments: Any, **constants: Any) -> None:
    if all(grid):
        with torch.cuda.device_of(first):
            # Unfused, a saturated softmax's gradient cancels to exactly zero, and a GPU rounds as the interpreter does.
            # Without a limit of its own, the assembler spills registers to fit more programs than there are.
            function[grid](first, *arguments, **constants, enable_fp_fusion=False, maxnreg=255)


def dot_precision() -> str:
    """Left alone, a float32 `tl.dot` would round its inputs to TF32."""
    return "tf32" if torch.backends.cuda.matmul.fp32_precision == "tf32" else "ieee"


def zero(*tensors: Tensor) -> None:
    """Kernels write real tokens only, and how many those are is known only on the device."""
    torch._foreach_zero_(list(tensors))  # one launch for those of one dtype


@triton.jit
def span(offsets, row):
    start = tl.load(offsets + row)
    return start, tl.load(offsets + row + 1) - start


# The interpreter has no libdevice, and tl.exp on a GPU is an approximation whose error grows with its argument.


@triton.jit
def exp(x):
    if INTERPRETED:
        return tl.exp(x.to(tl.float64)).to(tl.float32)
    else:
        return libdevice.exp(x)


@triton.jit
def tanh(x):
    if INTERPRETED:
        return (1 - 2 / (tl.exp(2 * x.to(tl.float64)) + 1)).to(tl.float32)
    else:
        return libdevice.tanh(x)


@triton.jit
def sigmoid(x):
    return tl.div_rn(tl.full(x.shape, 1, tl.float32), 1 + exp(-x))


@triton.jit
def load_float(pointers, mask):
    return tl.load(pointers, mask, other=0).to(tl.float32)
