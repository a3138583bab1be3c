"""Captures work as a device does: as a list of operators and kernel launches, with their addresses and scalars."""

import contextlib
from typing import NamedTuple
from unittest import mock

import torch
from torch.multiprocessing.reductions import StorageWeakRef
from torch.utils._python_dispatch import TorchDispatchMode, _disable_current_modes
from torch.utils._pytree import tree_leaves, tree_map_only

from tests.gpu import RUNS_PTX

aten = torch.ops.aten


class CaptureError(RuntimeError):
    pass


class FreedBufferError(AssertionError):
    """On a device this is silent corruption, so no product code may catch it."""


class Address:
    """Where a tensor lay. It does not keep that memory alive."""

    def __init__(self, tensor):
        self.storage = StorageWeakRef(tensor.untyped_storage())
        self.dtype = tensor.dtype
        self.view = tensor.storage_offset(), tensor.shape, tensor.stride()

    def tensor(self):
        storage = torch.UntypedStorage._new_with_weak_ptr(self.storage.cdata)
        if storage is None:
            raise FreedBufferError("a graph was replayed after a buffer that it uses was freed")
        return torch.empty(0, dtype=self.dtype).set_(storage, *self.view)


class Call(NamedTuple):
    name: str
    function: object
    arguments: tuple
    keywords: dict
    outputs: list  # those that it allocated; None for the others


def _tensors(nest):
    return [leaf for leaf in tree_leaves(nest) if isinstance(leaf, torch.Tensor)]


def _memory(tensor):
    return tensor.untyped_storage()._cdata


def _needs_the_host(op, arguments):
    if op.overloadpacket in (aten.index, aten.index_put, aten.index_put_, aten._index_put_impl_):
        return any(index is not None and index.dtype == torch.bool for index in arguments[1])
    if op is aten.lift_fresh.default:
        return arguments[0].dim() > 0  # a copy from the host's pageable memory
    return torch.Tag.dynamic_output_shape in op.tags or torch.Tag.data_dependent_output in op.tags


def _written(op, arguments, keywords):
    given = dict(zip((parameter.name for parameter in op._schema.arguments), arguments, strict=False)) | keywords
    names = [each.name for each in op._schema.arguments if each.alias_info and each.alias_info.is_write]
    return _tensors([given.get(name) for name in names])


class Recording(TorchDispatchMode):
    """A capture runs nothing. Here the work runs, to give its tensors their shapes, and is then undone."""

    def __init__(self):
        super().__init__()
        self.calls = []
        self.pool = {}  # what the capture allocated, which a graph owns
        self.overwritten = {}
        self.draws = False  # random numbers

    def __torch_dispatch__(self, op, types, arguments=(), keywords=None):
        keywords = keywords or {}
        if _needs_the_host(op, arguments):
            raise CaptureError(f"{op} waits for the device, which a capture forbids")
        if op.namespace == "t2t" and arguments[0].startswith("triton"):
            with self:  # down to its launches
                return op._op_dk(torch._C.DispatchKey.CompositeExplicitAutograd, *arguments, **keywords)
        self.draws |= torch.Tag.nondeterministic_seeded in op.tags
        written = _written(op, arguments, keywords)
        self._keep_originals(written)
        result = op(*arguments, **keywords)
        if op is aten.lift_fresh.default:
            self.calls.append(Call("constant", result.clone().clone, (), {}, [self._own(result)]))
            return result
        given = set(map(_memory, _tensors((arguments, keywords))))
        outputs = [None if _memory(output) in given else self._own(output) for output in _tensors(result)]
        changes_only_a_shape = torch.Tag.inplace_view in op.tags
        if (written or any(outputs)) and not changes_only_a_shape and "empty" not in op.__name__:
            self._add(str(op), op, arguments, keywords, outputs)
        return result

    def launch(self, run, kernel, *arguments, **keywords):
        with _disable_current_modes():
            self._keep_originals(_tensors(arguments))
            self._add(kernel.fn.__name__, run, (kernel, *arguments), keywords, [])
            run(kernel, *arguments, **keywords)

    def _add(self, name, function, arguments, keywords, outputs):
        self.calls.append(Call(name, function, *tree_map_only(torch.Tensor, Address, (arguments, keywords)), outputs))

    def _own(self, tensor):
        self.pool[_memory(tensor)] = tensor.untyped_storage()
        return Address(tensor)

    def _keep_originals(self, tensors):
        for tensor in tensors:
            if _memory(tensor) not in self.pool and _memory(tensor) not in self.overwritten:
                self.overwritten[_memory(tensor)] = tensor.untyped_storage(), tensor.untyped_storage().clone()

    @contextlib.contextmanager
    def capturing(self):
        def refuse(*unused):
            raise CaptureError("a tensor was read on the host, which a capture forbids")

        random = torch.get_rng_state()
        try:
            with mock.patch.multiple(torch.Tensor, tolist=refuse, numpy=refuse, cpu=refuse), self._launches(), self:
                yield
        finally:
            torch.set_rng_state(random)
            for storage, original in self.overwritten.values():
                storage.copy_(original)
            self.overwritten.clear()
            for storage in self.pool.values():
                storage.fill_(0xFF)  # NaN, or -1

    def _launches(self):
        try:
            from triton.runtime.interpreter import InterpretedFunction
            from triton.runtime.jit import JITFunction
        except ImportError:
            return contextlib.nullcontext()
        kind = JITFunction if RUNS_PTX else InterpretedFunction
        run = kind.run
        return mock.patch.object(kind, "run", lambda *given, **named: self.launch(run, *given, **named))

    def replay(self):
        with torch.inference_mode(False), torch.no_grad(), torch.autocast("cpu", enabled=False):
            for call in self.calls:
                arguments, keywords = tree_map_only(Address, Address.tensor, (call.arguments, call.keywords))
                results = _tensors(call.function(*arguments, **keywords))
                for output, result in zip(call.outputs, results, strict=False):
                    if output:
                        output.tensor().copy_(result)
