"""The compiled CPU kernels, in the best instruction set that this machine runs."""

import functools
from importlib import import_module
from types import ModuleType
from typing import Any

import torch
from torch import Tensor


@functools.cache
def instruction_set() -> str:
    try:
        return import_module("t2t_kernels._cpu_baseline").instruction_set()
    except ValueError as error:
        raise ImportError(str(error).removesuffix(".")) from None


@functools.cache
def library() -> ModuleType:
    return import_module(f"t2t_kernels._cpu_{instruction_set()}")


def addresses(argument: Any) -> Any:
    """Tensors become addresses, also within dictionaries and lists. An absent or empty one is null."""
    if isinstance(argument, Tensor):
        return argument.data_ptr() if argument.numel() else 0
    if isinstance(argument, dict):
        return {name: value if type(value) is int else addresses(value) for name, value in argument.items()}
    if isinstance(argument, list):
        return [addresses(item) for item in argument]
    return 0 if argument is None else argument


def run(kernel: str, build: ModuleType | None = None, /, **arguments: Any) -> Any:
    """Call a kernel on torch's number of threads. The caller has checked dtypes, shapes and contiguity."""
    return getattr(build or library(), kernel)(threads=torch.get_num_threads(), **addresses(arguments))


def run_products(kernel: str, products: str | None, /, **arguments: Any) -> None:
    """For a kernel with two arithmetics: float32, or bfloat16 on the instructions that `products` names."""
    run(f"{kernel}_bfloat16" if products else kernel, products=products, **arguments)


def ragged(offsets: Tensor, steps: int, flat: Tensor) -> dict[str, Any]:
    """The fields of the C++ `Ragged`, for the tensor `flat`."""
    return {"offsets": offsets, "rows": offsets.shape[0] - 1, "steps": steps, "capacity": flat.shape[0]}
