"""Each operator, forward and backward, on the shapes of a typical real batch."""

import pytest
import torch
import torch.nn.functional as F

from bench import builtin_operators as builtin
from t2t.model.graphs import Recorder
from t2t.model.padding import ALIGNMENT
from t2t_kernels import FieldGatedLSTM, Ragged
from t2t_kernels.backends import backend_for
from t2t_kernels.parity import assert_parity
from t2t_kernels.problems import Problems


class Shapes:
    def __init__(self, workload):
        self.workload, self.device, self.dtype = workload, workload.placement.device, workload.placement.dtype
        self.backend, self.batch = workload.placement.hardware.backend, workload.typical_batch()
        self.text, self.table = (builtin.Packing(x.layout, self.device) for x in (self.batch.texts, self.batch.tables))
        self.problems = Problems(self.device, self.dtype)

    def size(self, full):
        """A GPU trains at padded widths."""
        return 8 if self.workload.toy else full + -full % ALIGNMENT if self.device.type == "cuda" else full

    def timed(self, function, *inputs, graphed=False, parameters=()):
        """Forward and backward of a function of fixed inputs, as a CUDA graph if asked."""
        leaves, upstream = [x.detach().clone().requires_grad_() for x in inputs], []

        def work():
            output = function(*leaves)
            if not upstream:
                upstream.append(torch.randn_like(output))
            return torch.autograd.grad(output, [*leaves, *parameters], upstream, allow_unused=True)

        replay = Recorder(self.device).record(work)[1] if graphed and self.device.type == "cuda" else work
        return lambda number: replay()

    def contenders(self, problem):
        """The reference as `eager`, and the kernel once it has shown parity."""
        assert_parity(problem, self.backend)

        def on(backend):
            return lambda *x: next(iter(problem.call(backend, **dict(zip(problem.inputs, x, strict=True))).values()))

        inputs = problem.inputs.values()
        return {
            "eager": self.timed(on("reference"), *inputs),
            "fused": self.timed(on(self.backend), *inputs, graphed=True),
        }

    def compiled(self, function):
        return torch.compile(function, backend="aot_eager" if self.workload.toy else "inductor")


@pytest.fixture(scope="module")
def shapes(workload):
    return Shapes(workload)


def test_field_gated_cell(race, shapes):
    problem = shapes.problems.field_gated_cell(32, shapes.size(500))
    stock = shapes.compiled(lambda gates, c, field: builtin.cell(gates, c, builtin.field_term_of(field))[0])
    rivals = {"stock, compiled": shapes.timed(stock, *problem.inputs.values(), graphed=True)}
    race("Field-gated cell", rivals | shapes.contenders(problem), rounds=201)


def test_field_gated_lstm(race, shapes):
    hidden = shapes.size(500)
    problem = shapes.problems.field_gated_lstm(shapes.table.lengths, hidden)

    def stock(gates, weight, field_gates):
        return builtin.stock_recurrence(gates, weight, shapes.table, field_gates)[0]

    rivals = {"stock": shapes.timed(stock, *map(problem.inputs.get, ("gates", "weight", "field_gates")), graphed=True)}
    race(
        "Field-gated recurrence", rivals | shapes.contenders(problem), flops=24 * hidden**2 * sum(shapes.table.lengths)
    )


@pytest.mark.parametrize(("hidden", "half"), [(500, False), (512, True)], ids=["500", "512"])
def test_against_nn_lstm(race, shapes, hidden, half):
    """Full rows, which suit nn.LSTM best. Input products are included. cuDNN's fastest kernels take only float16."""
    dtype = torch.float16 if half and shapes.device.type == "cuda" else shapes.dtype
    problems = Problems(shapes.device, dtype)
    hidden, width, (rows, steps) = shapes.size(hidden), shapes.size(512 if half else 400), shapes.table.real.shape
    assert_parity(problems.field_gated_lstm([steps] * rows, hidden, fields=False), shapes.backend)
    layout, normal = Ragged.from_lengths([steps] * rows, shapes.device), problems.normal
    stock = torch.nn.LSTM(width, hidden, device=shapes.device, dtype=dtype)
    plain, gated = (FieldGatedLSTM(width, hidden, n, backend=shapes.backend).to(shapes.device, dtype) for n in (0, 64))
    words, tags = normal(rows * steps, width), normal(rows * steps, 64)

    def timed(module, function, *inputs):
        return shapes.timed(function, *inputs, graphed=True, parameters=list(module.parameters()))

    contenders = {
        "nn.LSTM": timed(stock, lambda x: stock(x)[0], words.view(steps, rows, width)),
        "fused, with the field gate": timed(gated, lambda x, z: gated(x, z, layout)[0], words, tags),
        "fused": timed(plain, lambda x: plain(x, None, layout)[0], words),
    }
    title = f"Plain LSTM, hidden size {hidden}, {str(dtype).removeprefix('torch.')}"
    note = backend_for(shapes.backend, words, "field_gated_lstm", -(-hidden // 16) * 16, True)
    race(title, contenders, note=f"The recurrence runs on {note}.", flops=24 * hidden * (hidden + width) * rows * steps)


def test_dual_attention(race, shapes):
    text, table = shapes.text, shapes.table
    problem = shapes.problems.dual_attention(text.lengths, table.lengths, shapes.size(500))

    def stock(queries, keys, values, field_queries, field_keys):
        joined = text.pad(torch.cat([queries, field_queries], 1)), table.pad(torch.cat([keys, field_keys], 1))
        return text.unpad(builtin.stock_attention(*joined, table.pad(values), table.real, 0.05))

    race(
        "Dual attention",
        {"stock": shapes.timed(stock, *problem.inputs.values(), graphed=True)} | shapes.contenders(problem),
    )


def test_additive_scores(race, shapes):
    text, table = shapes.text, shapes.table
    problem = shapes.problems.additive_scores(text.lengths, table.lengths, shapes.size(600))
    queries, keys, vector = problem.inputs.values()
    padded = text.pad(queries), table.pad(keys), vector
    rivals = {
        "stock": shapes.timed(lambda *x: builtin.stock_additive_scores(*x, text, table), *padded, graphed=True),
        "stock, compiled": shapes.timed(shapes.compiled(builtin.padded_additive_scores), *padded, graphed=True),
    }
    race("Additive scores", rivals | shapes.contenders(problem), rounds=11)


def test_coarse_to_fine(race, shapes):
    tables = shapes.batch.tables
    sizes = [part.tolist() for part in tables.record_tokens.lengths.split(tables.records.lengths.tolist())]
    race(
        "Coarse-to-fine product",
        shapes.contenders(shapes.problems.coarse_to_fine(shapes.text.lengths, sizes, shapes.size(600))),
    )


def test_linear_cross_entropy(race, shapes):
    tokens, size, words = sum(shapes.text.lengths), shapes.size(500), shapes.size(20003)
    problem = shapes.problems.linear_cross_entropy(tokens, size, words)
    targets = torch.randint(words, (tokens,), device=shapes.device)
    stock = shapes.timed(lambda *x: F.cross_entropy(F.linear(*x), targets), *problem.inputs.values(), graphed=True)
    race(
        "Linear cross-entropy",
        {"stock": stock} | shapes.contenders(problem),
        rounds=11,
        flops=6 * tokens * size * words,
    )
