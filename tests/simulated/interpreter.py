"""Makes Triton's interpreter round bfloat16 as a device does, and shows what a launch's order could change."""

import itertools
import random

import numpy as np
import triton.language as tl
from triton.runtime.interpreter import InterpretedFunction, InterpreterBuilder, TensorHandle

from t2t_kernels import backends


def _widened(handle):
    """The interpreter keeps a bfloat16 as its 16 bits, and then computes with them as an integer."""
    if handle.dtype.scalar != tl.bfloat16:
        return handle
    return TensorHandle((handle.data.astype(np.uint32) << 16).view(np.float32), tl.float32)


def _rounded(values):
    bits = np.ascontiguousarray(values, np.float32).view(np.uint32)
    nearest = (bits + 0x7FFF + (bits >> 16 & 1)) >> 16
    return TensorHandle(np.where(np.isnan(values), 0x7FC0, nearest).astype(np.uint16), tl.bfloat16)


def emulate_bfloat16(monkeypatch):
    cast, binary, dot = InterpreterBuilder.cast_impl, InterpreterBuilder.binary_op, InterpreterBuilder.create_dot

    def cast_impl(builder, source, wanted):
        source = _widened(source)
        return _rounded(source.data) if wanted.scalar == tl.bfloat16 else cast(builder, source, wanted)

    def binary_op(builder, left, right, operation):
        result = binary(builder, _widened(left), _widened(right), operation)
        is_rounded = left.dtype.scalar == tl.bfloat16 and result.data.dtype == np.float32
        return _rounded(result.data) if is_rounded else result

    replacements = {
        "cast_impl": cast_impl,
        "create_fp_to_fp": lambda builder, source, wanted, rounding: cast_impl(builder, source, wanted),
        "binary_op": binary_op,
        "create_dot": lambda builder, left, right, *rest: dot(builder, _widened(left), _widened(right), *rest),
        "get_bf16": lambda builder, value: _rounded(np.array([value], np.float32)),
    }
    for name, replacement in replacements.items():
        monkeypatch.setattr(InterpreterBuilder, name, replacement, raising=False)
    monkeypatch.setattr(backends._checking, "active", True, raising=False)  # the product rightly refuses the plain one


class RaceError(AssertionError):
    pass


class ShuffledLaunches:
    """Runs each launch's programs in a random order, and fails if one touches an address that another writes.

    Atomics do not come through the loads and stores that it watches.
    """

    def __init__(self, monkeypatch, seed):
        self.random = random.Random(seed)
        self.launches = 0
        run, set_program = InterpretedFunction.run, InterpreterBuilder.set_grid_idx
        load, store = InterpreterBuilder.create_masked_load, InterpreterBuilder.create_masked_store

        def shuffled_run(kernel, *arguments, grid, **keywords):
            self.programs = list(itertools.product(*map(range, (*grid, 1, 1)[:3])))
            self.random.shuffle(self.programs)
            self.reads, self.writes = [], []
            run(kernel, *arguments, grid=grid, **keywords)
            self.launches += 1
            self._check(kernel.fn.__name__)

        def watched_load(builder, pointers, mask, *rest):
            self._note(self.reads, pointers, mask)
            return load(builder, pointers, mask, *rest)

        def watched_store(builder, pointers, values, mask, *rest):
            self._note(self.writes, pointers, mask)
            return store(builder, pointers, values, mask, *rest)

        monkeypatch.setattr(InterpretedFunction, "run", shuffled_run)
        monkeypatch.setattr(
            InterpreterBuilder, "set_grid_idx", lambda builder, *unused: set_program(builder, *self.programs.pop())
        )
        monkeypatch.setattr(InterpreterBuilder, "create_masked_load", watched_load)
        monkeypatch.setattr(InterpreterBuilder, "create_masked_store", watched_store)

    def _note(self, accesses, pointers, mask):
        addresses = pointers.data[np.broadcast_to(mask.data, pointers.data.shape)].astype(np.int64)
        accesses.append(np.stack([addresses, np.full_like(addresses, len(self.programs))]))

    def _check(self, name):
        if not self.writes:
            return
        written, writers = np.concatenate(self.writes, 1)
        if not len(written):
            return
        order = written.argsort()
        touched, programs = np.concatenate(self.reads + self.writes, 1)
        first = order[np.searchsorted(written[order], touched).clip(max=len(order) - 1)]
        if ((written[first] == touched) & (writers[first] != programs)).any():
            raise RaceError(f"in {name}, one program touches an address that another writes")
