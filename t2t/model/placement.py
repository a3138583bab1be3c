"""Where and how a PyTorch model runs."""

import os
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass, field, replace
from functools import cached_property

import torch

from t2t.config.hardware import CPU_PRECISIONS, Hardware, forked_after_torch
from t2t.config.settings import Settings
from t2t.errors import InputError
from t2t.model.base import TextModel
from t2t_kernels import BackendError, bfloat16_instructions, bfloat16_products, choose_backend, describe_backend

NARROWEST_FOR_AMX = 128  # the least hidden size at which its gain has been measured


@dataclass(frozen=True)
class Placement:
    hardware: Hardware = field(default_factory=Hardware)

    @cached_property
    def device(self) -> torch.device:
        name = self.hardware.device
        if name == "auto":
            name = "cpu" if self.hardware.surely_on_cpu else "cuda"
        if name == "cpu":
            return torch.device("cpu")
        if name == "cuda" and "LOCAL_RANK" in os.environ:  # under torchrun, each rank takes its own GPU
            name += f":{os.environ['LOCAL_RANK']}"
        gpus = [f"cuda:{index}" for index in range(torch.cuda.device_count())]
        if name not in gpus and not (name == "cuda" and gpus):
            raise InputError(f"--device {name} is not available. This torch sees {', '.join(['cpu', *gpus])}.")
        return torch.device(name)

    @cached_property
    def dtype(self) -> torch.dtype:
        if self.device.type == "cpu":
            self.hardware.check_precision("cpu", CPU_PRECISIONS)
            return torch.float32
        has_bf16 = torch.cuda.get_device_capability(self.device)[0] >= 8
        self.hardware.check_precision(str(self.device), ("fp32", "bf16") if has_bf16 else ("fp32",))
        return torch.bfloat16 if has_bf16 and self.hardware.precision != "fp32" else torch.float32

    @property
    def records_graphs(self) -> bool:
        return self.device.type == "cuda"

    @property
    def has_bfloat16_products(self) -> bool:
        """On a CPU, bf16 leaves every tensor in float32."""
        return self.device.type == "cpu" and self.hardware.precision == "bf16"

    def for_generation(self) -> "Placement":
        return Placement(self.hardware.for_generation()) if self.has_bfloat16_products else self

    def for_training(self, settings: Settings) -> "Placement":
        """`default` multiplies in bfloat16 on AMX, once its products are large enough to fill the tiles."""
        is_free = self.hardware.precision == "auto" and settings.sized_by_data and settings.system == "liu"
        if not (is_free and self.device.type == "cpu" and settings.hidden_size >= NARROWEST_FOR_AMX):
            return self
        is_fused = choose_backend(self.hardware.backend, self.device, self.dtype) == "cpu"
        has_amx = is_fused and (bfloat16_instructions() or "").endswith("amx")
        return Placement(replace(self.hardware, precision="bf16")) if has_amx else self

    def backend_of(self, model: TextModel) -> str:
        """The one that its operators will run on."""
        return choose_backend(model.backend, model.device, self.dtype)

    def autocast(self) -> AbstractContextManager[object]:
        if self.has_bfloat16_products:
            return bfloat16_products()
        # Cached casts of the weights would be stale when a CUDA graph replays.
        return torch.autocast(self.device.type, torch.bfloat16, self.dtype != torch.float32, cache_enabled=False)

    @contextmanager
    def threads(self) -> Iterator[None]:
        """torch's count belongs to the program, so it is put back."""
        before = torch.get_num_threads()
        wanted = 1 if forked_after_torch() else self.hardware.thread_count()
        if wanted == before:
            yield
            return
        torch.set_num_threads(wanted)
        try:
            yield
        finally:
            torch.set_num_threads(before)

    def describe(self) -> str:
        """Also the check that this combination can run."""
        try:
            with self.threads():
                backend = describe_backend(self.hardware.backend, self.device, self.dtype)
            return f"Back end: {backend}, {self._describe_precision()} on {self.device}"
        except BackendError as error:
            raise InputError(str(error)) from None

    def _describe_precision(self) -> str:
        if not self.has_bfloat16_products:
            return "int8" if self.hardware.int8 else str(self.dtype).removeprefix("torch.")
        if choose_backend(self.hardware.backend, self.device, self.dtype) != "cpu":
            raise InputError("On a CPU, --precision bf16 needs the cpu back end. Use that, or fp32.")
        with bfloat16_products() as instructions:
            return f"bfloat16 products ({instructions})"


def take_over_torch(hardware: Hardware) -> None:
    """For a command, which has the process to itself."""
    torch.set_flush_denormal(True)  # before torch starts its threads, which inherit it
    torch.set_num_threads(hardware.thread_count())


def survey() -> Iterator[tuple[str, str]]:
    """The GPUs that torch sees, and whether each back end can run."""
    gpus = [torch.cuda.get_device_name(index) for index in range(torch.cuda.device_count())]
    yield "GPUs", ", ".join(gpus) or ("none" if torch.version.cuda else "none, and this is torch's CPU build")
    for backend in ("reference", "cpu", "triton", "cuda"):
        try:
            describe_backend(backend, "cuda:0" if gpus and backend != "cpu" else "cpu")
            yield f"{backend} back end", "ready"
        except BackendError as error:
            yield f"{backend} back end", f"unavailable: {str(error).partition(': ')[2]}"
