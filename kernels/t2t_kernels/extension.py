"""The compiled CPU kernels, in the best instruction set that this machine runs."""

import functools
from importlib import import_module
from types import ModuleType
from typing import Any

import torch
from torch import Tensor

_PLAIN = frozenset([int, bool, float, str])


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
    kind = type(argument)  # isinstance is slow for Tensor, and a small call spends much of its time here
    if kind is dict:
        return {name: value if type(value) in _PLAIN else addresses(value) for name, value in argument.items()}
    if kind is list:
        return [item if type(item) in _PLAIN else addresses(item) for item in argument]
    if argument is None:
        return 0
    if isinstance(argument, Tensor):
        return argument.data_ptr() if argument.numel() else 0
    return argument


def run(kernel: str, build: ModuleType | None = None, /, **arguments: Any) -> Any:
    """Call a kernel on torch's number of threads. The caller has checked dtypes, shapes and contiguity."""
    return getattr(build or library(), kernel)(threads=torch.get_num_threads(), **addresses(arguments))


def run_products(kernel: str, products: str | None, /, **arguments: Any) -> None:
    """For a kernel with two arithmetics: float32, or bfloat16 on the instructions that `products` names."""
    run(f"{kernel}_bfloat16" if products else kernel, products=products, **arguments)


def ragged(offsets: Tensor, steps: int, flat: Tensor) -> dict[str, Any]:
    """The fields of the C++ `Ragged`, for the tensor `flat`."""
    return {"offsets": offsets, "rows": offsets.shape[0] - 1, "steps": steps, "capacity": flat.shape[0]}


def time_steps(batch_sizes: Tensor | None, rows: int, tokens: int, reverse: bool) -> dict[str, Any]:
    """The fields of the C++ `TimeSteps`."""
    count = tokens // rows if batch_sizes is None else batch_sizes.shape[0]
    return {"batch_sizes": batch_sizes, "count": count, "rows": rows, "tokens": tokens, "reverse": reverse}


def layer_sizes(weights: list[Any]) -> list[int]:
    """The C++ `LayerSizes`, of nn.LSTM's weights for one direction."""
    return [weights[0].shape[1], weights[1].shape[0] // 4, weights[1].shape[1]]
