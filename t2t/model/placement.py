"""Where and how a model runs."""

import ctypes
import os
import platform
from contextlib import AbstractContextManager
from dataclasses import dataclass
from functools import cached_property

import torch

from t2t.errors import InputError
from t2t.model.base import TextModel
from t2t_kernels import BackendError, describe_backend
from t2t_kernels.backends import choose_backend


@dataclass(frozen=True)
class Placement:
    backend: str = "auto"
    device_name: str = "auto"
    precision: str = "auto"

    @cached_property
    def device(self) -> torch.device:
        name = self.device_name
        if name == "auto":
            name = "cuda" if self.backend != "cpu" and torch.cuda.is_available() else "cpu"
        if name == "cpu":
            return torch.device("cpu")
        if name == "cuda" and "LOCAL_RANK" in os.environ:  # under torchrun, each rank takes its own GPU
            name += f":{os.environ['LOCAL_RANK']}"
        gpus = [f"cuda:{index}" for index in range(torch.cuda.device_count())]
        if name not in gpus + ["cuda"] * bool(gpus):
            raise InputError(f"--device {name} is not available. This torch sees {', '.join(['cpu', *gpus])}.")
        return torch.device(name)

    @cached_property
    def dtype(self) -> torch.dtype:
        has_bf16 = self.device.type == "cuda" and torch.cuda.get_device_capability(self.device)[0] >= 8
        available = ["fp32"] + ["bf16"] * has_bf16 + ["int8"] * (self.device.type == "cpu")
        if self.precision not in ["auto", *available]:
            raise InputError(
                f"--precision {self.precision} does not run on {self.device}. Use {' or '.join(available)}."
            )
        return torch.bfloat16 if has_bf16 and self.precision != "fp32" else torch.float32

    @property
    def int8(self) -> bool:
        """It concerns only the weights of generation. Everything else stays in `dtype`."""
        return self.precision == "int8"

    def backend_of(self, model: TextModel) -> str:
        """The one that its operators will run on."""
        return choose_backend(model.backend, model.device, self.dtype)

    def autocast(self) -> AbstractContextManager[object]:
        # Cached casts of the weights would be stale when a CUDA graph replays.
        return torch.autocast(self.device.type, torch.bfloat16, self.dtype != torch.float32, cache_enabled=False)

    def describe(self) -> str:
        """Also the check that this combination can run."""
        try:
            backend = describe_backend(self.backend, self.device, self.dtype)
        except BackendError as error:
            raise InputError(str(error)) from None
        precision = "int8" if self.int8 else str(self.dtype).removeprefix("torch.")
        return f"Back end: {backend}, {precision} on {self.device}"


def prepare_process(threads: int | None = None) -> None:
    """Process-wide tuning, which a command may do and a library may not."""
    torch.set_flush_denormal(True)  # before torch starts its threads, which inherit it
    if threads:
        torch.set_num_threads(threads)
    if platform.libc_ver()[0] == "glibc":
        # glibc hands large freed buffers back to the system, and faulting them in again costs a quarter of a step.
        libc, trim_threshold, mmap_max = ctypes.CDLL(None), -1, -4
        libc.mallopt(mmap_max, 0)
        libc.mallopt(trim_threshold, 2**31 - 1)
