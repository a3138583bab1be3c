"""Stands in for a GPU's driver. Triton specialises and compiles each launch as it would for that card."""

import functools
import importlib.util
import inspect
import random
import re
import subprocess
import tempfile

import torch
import triton
from triton.backends.compiler import GPUTarget
from triton.runtime.jit import JITFunction

from t2t_kernels import backends, first_use
from t2t_kernels.field_gated_lstm import triton as recurrence
from tests.compiled.launch import Launch


class Driver:
    def __init__(self, monkeypatch, folder):
        self.monkeypatch = monkeypatch
        self.folder = folder
        self.capability, self.multiprocessors = 90, 132  # an H100
        self.runs = True  # if not, kernels are only compiled
        self.groups = 3  # a launch's programs are dealt into this many, which take turns
        self.random = random.Random(0)
        self.edit = lambda ptx: ptx
        self.launches = []  # each one's binary

    def get_current_target(self):
        return GPUTarget("cuda", self.capability, 32)

    def get_current_device(self):
        return self.capability  # Triton keeps its binaries by device

    def get_current_stream(self, device):
        return 0

    def install(self):
        monkeypatch, compile_only = self.monkeypatch, JITFunction.run

        def run(function, *arguments, grid, warmup, **named):
            binary = compile_only(function, *arguments, grid=grid, warmup=True, **named)
            self.launches.append(binary)
            if self.runs:
                self._run(binary, grid, dict(zip(function.arg_names, arguments, strict=False)) | named)

        monkeypatch.setattr(JITFunction, "run", run)
        monkeypatch.setattr(triton.runtime.driver, "_active", self)
        monkeypatch.setattr(recurrence, "multiprocessors", lambda device: self.multiprocessors)
        monkeypatch.setattr(backends, "_refusal", lambda backend, device, dtype: None)
        monkeypatch.setattr(first_use, "milliseconds", lambda problem, backend: -len(backend))  # persistence wins
        monkeypatch.setattr(first_use, "RACE_STEPS", 3)
        monkeypatch.setattr(backends, "_choose", functools.cache(backends._choose.__wrapped__))
        return self

    def plant(self, module, right, wrong):
        """Replace a module's kernels by those of its source with a fault."""
        source, path = inspect.getsource(module), self.folder / "planted.py"
        assert right in source
        path.write_text(source.replace(right, wrong))
        spec = importlib.util.spec_from_file_location("planted", path)
        copy = importlib.util.module_from_spec(spec)
        spec.loader.exec_module(copy)
        for name in filter(lambda name: name.endswith("_kernel"), vars(copy)):
            self.monkeypatch.setattr(module, name, getattr(copy, name))

    def _run(self, binary, grid, given):
        values = [given[name] for name, kind in binary.src.signature.items() if kind != "constexpr"]
        if binary.metadata.launch_cooperative_grid and torch.Size(grid).numel() > self.multiprocessors:
            raise RuntimeError("too many blocks in cooperative launch")
        Launch(self.edit(binary.asm["ptx"]), binary.metadata, grid, values).run(self.groups, self.random)


def resources_of(binary):
    with tempfile.NamedTemporaryFile() as cubin:
        cubin.write(binary.asm["cubin"])
        cubin.flush()
        usage = subprocess.check_output([triton.knobs.nvidia.cuobjdump.path, "-res-usage", cubin.name], text=True)
    amounts = {name: int(amount) for name, amount in re.findall(r"(\w+):(\d+)", usage)}
    return {"registers": amounts["REG"], "spilled": amounts["STACK"] + amounts["LOCAL"]}
