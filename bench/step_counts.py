"""Counts what one training step would ask of a GPU. It runs on CPU tensors, and skips every product and kernel."""

from collections import Counter
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from importlib import import_module
from typing import Any
from unittest import mock

import torch
from torch import Tensor
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves

from t2t.config.hardware import Hardware
from t2t.model.batch import Batch
from t2t.model.placement import Placement
from t2t.model.table_to_text import TableToText
from t2t.training.step import TrainingStep

aten = torch.ops.aten
PRODUCTS = aten.mm, aten.addmm, aten.bmm
COPIES = aten._to_copy, aten.copy_, aten._foreach_copy_
H100_MULTIPROCESSORS = 132
VECTOR_BYTES = 16


def _is_aligned(matrix: Tensor) -> bool:
    """cuBLAS's fast kernels need every row to start and end at a whole vector."""
    along = -1 if matrix.stride(-1) == 1 else -2
    lengths = matrix.storage_offset(), matrix.shape[along], max(matrix.stride()[-2:])
    return not any(length * matrix.element_size() % VECTOR_BYTES for length in lengths)


def _waits(op: Any, arguments: Any) -> bool:
    if op.overloadpacket is aten.index:  # only a mask makes its shape depend on the data
        return any(index is not None and index.dtype == torch.bool for index in arguments[1])
    return torch.Tag.data_dependent_output in op.tags or torch.Tag.dynamic_output_shape in op.tags


class Counting(TorchDispatchMode):
    def __init__(self, words: int) -> None:
        super().__init__()
        self.words = words
        self.counts = Counter({"misaligned products": 0, "host synchronisations": 0})

    def __torch_dispatch__(self, op: Any, types: Any, arguments: Any = (), keywords: Any = None) -> Any:
        keywords = keywords or {}
        if op.namespace == "t2t":
            with self:  # down to its launches
                return op._op_dk(torch._C.DispatchKey.CompositeExplicitAutograd, *arguments, **keywords)
        if op.overloadpacket in PRODUCTS:
            left, right = arguments[-2:]
            result = keywords.get("out", left.new_zeros(*left.shape[:-1], right.shape[-1]))
            self.counts["products"] += 1
            self.counts["misaligned products"] += not all(map(_is_aligned, (left, right, result)))
            return result
        result = op(*arguments, **keywords)
        if op.overloadpacket in COPIES:
            dtypes = {each.dtype for each in tree_leaves((arguments, result)) if isinstance(each, Tensor)}
            self.counts["casts"] += len(dtypes) > 1
        is_padding = op.overloadpacket is aten.constant_pad_nd
        self.counts["padded copies of the output layer"] += is_padding and len(arguments[0]) >= self.words
        self.counts["embeddings' backward passes"] += op.overloadpacket is aten.embedding_dense_backward
        self.counts["host synchronisations"] += _waits(op, arguments)
        return result

    def launch(self, kernel: Any, *arguments: Any, **named: Any) -> None:
        self.counts["launches of the recurrence" if kernel.fn.__name__.startswith("lstm") else "other kernels"] += 1


@contextmanager
def _as_on_an_h100(counting: Counting, recurrence: str) -> Iterator[None]:
    def chosen(backend: str, device: torch.device, dtype: torch.dtype, *call: Any) -> str:
        return recurrence if call[:1] == ("field_gated_lstm",) else "triton"

    patches = [
        mock.patch.object(Tensor, "is_cpu", False, create=True),
        mock.patch.multiple(Placement, records_graphs=True, dtype=torch.bfloat16),
        mock.patch("t2t_kernels.backends._choose", chosen),
        mock.patch("t2t_kernels.field_gated_lstm.triton.multiprocessors", lambda device: H100_MULTIPROCESSORS),
    ]
    operators = "field_gated_lstm", "dual_attention", "additive_scores", "coarse_to_fine", "linear_cross_entropy"
    for name in (*(f"{operator}.triton" for operator in operators), "triton_attention"):
        patches.append(mock.patch.object(import_module(f"t2t_kernels.{name}"), "launch", counting.launch))
    with ExitStack() as stack:
        for patch in patches:
            stack.enter_context(patch)
        yield


def step_counts(model: TableToText, batch: Batch, persistent: bool = True) -> dict[str, int]:
    """Of a paper's model in bfloat16. Whether the recurrence is persistent is decided by a race on the device."""
    counting = Counting(model.vocabulary.word_count)
    with _as_on_an_h100(counting, "triton:persistent" if persistent else "triton"):
        step = TrainingStep(model, 27.0, Placement(Hardware("triton", "cpu")))
        with counting:
            step(batch)
    return dict(sorted(counting.counts.items()))
