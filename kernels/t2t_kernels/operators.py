"""What every operator does around its kernels: casts, checks, and registration with torch."""

import functools
from collections.abc import Callable
from contextlib import nullcontext
from importlib import import_module
from typing import Any, TypeVar, cast

import torch
from torch import Tensor

from t2t_kernels.ragged import Ragged

Allocate = TypeVar("Allocate", bound=Callable[..., Any])

_LIBRARY = torch.library.Library("t2t", "DEF")


def kernel_op(allocate: Allocate) -> Allocate:
    """Register `OPERATOR_forward` or `OPERATOR_backward` as a functional op.

    The decorated function takes the back end's name and the inputs, and allocates the outputs, which makes it the fake
    implementation too. The real one has `t2t_kernels.OPERATOR.BACKEND.forward(*inputs, *outputs)` fill them.
    """
    name = allocate.__name__
    operator, direction = name.rsplit("_", 1)

    @functools.cache
    def kernel(backend: str) -> Callable[..., None]:
        module, _, variant = backend.partition(":")  # such as cpu:amx, or triton:persistent
        function = getattr(import_module(f"t2t_kernels.{operator}.{module}"), direction)
        return functools.partial(function, variant=variant) if variant else function

    def run(backend: str, *arguments: Any) -> Any:
        inputs = [argument.contiguous() if isinstance(argument, Tensor) else argument for argument in arguments]
        outputs = allocate(backend, *inputs)
        # Kernels read raw pointers, so autocast must not change the dtype of a product made on the way.
        device = next(x for x in inputs if isinstance(x, Tensor)).device.type
        with torch.autocast(device, enabled=False) if torch.is_autocast_enabled(device) else nullcontext():
            kernel(backend)(*inputs, *(outputs if isinstance(outputs, tuple) else [outputs]))
        return outputs

    # custom_op would do the same, but its first call imports dynamo.
    _LIBRARY.define(name + torch.library.infer_schema(allocate, mutates_args=()))
    _LIBRARY.impl(name, run, "CompositeExplicitAutograd")
    torch.library.register_fake(f"t2t::{name}", allocate, lib=_LIBRARY)
    return cast(Allocate, getattr(torch.ops.t2t, name).default)


def first_order(backward: Callable[..., Any]) -> Callable[..., Any]:
    """Make a Function's backward refuse to be differentiated, where it would otherwise count as a constant."""

    def checked(ctx: Any, *gradients: Tensor | None) -> Any:
        if torch.is_grad_enabled():
            raise RuntimeError("The fused operators have no double backward. Use backend='reference' for it.")
        return backward(ctx, *gradients)

    return checked


def empty_like(tensor: Tensor | None, fallback: Tensor) -> Tensor:
    """A contiguous gradient buffer. An op cannot return None, so an absent input gets one without elements."""
    return fallback.new_empty(0) if tensor is None else tensor.new_empty(tensor.shape)


def accumulator_dtype(dtype: torch.dtype) -> torch.dtype:
    """The dtype of cell states, scores and losses: at least float32."""
    return torch.promote_types(dtype, torch.float32)


def is_autocast(tensor: Tensor) -> bool:
    return not tensor.is_meta and torch.is_autocast_enabled(tensor.device.type)


def autocast(*tensors: Any) -> tuple[Any, ...]:
    """Under autocast, cast to its dtype on a GPU. The CPU kernels are float32, so there cast to that."""
    if not is_autocast(tensors[0]):
        return tensors
    device = tensors[0].device.type
    dtype = torch.float32 if tensors[0].is_cpu else torch.get_autocast_dtype(device)
    return tuple(None if tensor is None else tensor.to(dtype) for tensor in tensors)


def check_shape(name: str, tensor: Tensor, *shape: int | None) -> None:
    """None stands for any size."""
    sizes = tensor.shape
    fits = len(sizes) == len(shape)
    for wanted, size in zip(shape, sizes, strict=False):
        fits = fits and (wanted is None or wanted == size)
    if not fits:
        described = ", ".join("any" if size is None else str(size) for size in shape)
        raise ValueError(f"{name} must have the shape [{described}], not {list(tensor.shape)}")


def check(name: str, tensor: Tensor | None, like: Tensor, *shape: int | None, dtype: torch.dtype | None = None) -> None:
    """Hold a tensor to a shape, and to the device and dtype of `like`. Kernels trust their pointers."""
    if tensor is None:
        return
    check_shape(name, tensor, *shape)
    if tensor.dtype != (dtype or like.dtype) or tensor.layout != torch.strided:
        raise TypeError(f"{name} must be a dense {dtype or like.dtype} tensor, not {tensor.dtype}")
    if tensor.device != like.device:
        raise ValueError(f"{name} must be on {like.device}, not {tensor.device}")


def check_layout(name: str, layout: Ragged, flat: Tensor, rows: int | None = None) -> None:
    check(f"{name}.offsets", layout.offsets, flat, None if rows is None else rows + 1, dtype=torch.int64)
    if layout.rows < 0 or layout.steps < 0 or layout.tokens > flat.shape[0]:
        raise ValueError(f"{name} describes {layout.tokens} tokens, but its tensor has {flat.shape[0]}")
