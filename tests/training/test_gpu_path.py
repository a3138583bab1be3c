"""The GPU's way through a step. Without a GPU, all of it runs but the capture itself."""

import json

import numpy as np
import pytest
import torch
from torch.utils._python_dispatch import TorchDispatchMode

from t2t.config.hardware import Hardware
from t2t.model.ladder import round_up, rung
from t2t.model.placement import Placement
from t2t.training.graphed_step import GraphedStep
from t2t.training.optimizers import ClippedAdam
from t2t.training.step import TrainingStep
from tests.gpu import GPU_DEVICE, require
from tests.tiny import TINY_FLAGS, batch_of, each_variant, gradients, tiny_model


def test_the_ladder_is_short_and_tight():
    assert all(size <= rung(size) <= max(20, 1.25 * size) for size in range(5000))
    assert len({rung(size) for size in range(101)}) == 14


@each_variant
def test_rounding_a_batch_up_changes_no_loss_or_gradient(corpus, variant):
    model = tiny_model(corpus, **variant).eval()
    batch = batch_of(model, corpus, range(5))
    torch.testing.assert_close(gradients(model, round_up(batch, 8)), gradients(model, batch), rtol=1e-4, atol=1e-5)


def test_replayed_steps_follow_plain_ones(corpus):
    plain = TrainingStep(tiny_model(corpus), 20.0, Placement(Hardware(device="cpu")))
    graphed = GraphedStep(
        TrainingStep(tiny_model(corpus).to(GPU_DEVICE), 20.0, Placement(Hardware("auto", GPU_DEVICE, "fp32")))
    )
    batches = [batch_of(plain.model, corpus, np.random.default_rng(n).permutation(40)[: 8 - n % 2]) for n in range(24)]
    losses = [graphed(batch)["loss"] for batch in batches]
    assert torch.stack(losses).tolist() == pytest.approx([plain(batch)["loss"].item() for batch in batches], rel=1e-3)
    assert len(graphed.graphs) <= 8


class HostWaits(TorchDispatchMode):
    """Collects the operators that a GPU's host would have to wait for."""

    def __init__(self):
        super().__init__()
        self.found = set()

    def __torch_dispatch__(self, op, types, args=(), kwargs=None):
        masks = (
            op.__name__.startswith("index")
            and isinstance(args[1], list)
            and any(x is not None and x.dtype == torch.bool for x in args[1])
        )
        dynamic = torch.Tag.dynamic_output_shape in op.tags and op != torch.ops.aten.index.Tensor
        if masks or dynamic or torch.Tag.data_dependent_output in op.tags:
            self.found.add(str(op))
        return op(*args, **(kwargs or {}))


@each_variant
def test_a_step_never_reads_a_value_on_the_host(corpus, variant, monkeypatch):
    monkeypatch.setattr("t2t.training.step.KernelAdam", ClippedAdam)  # the one that a GPU gets
    model = tiny_model(corpus, **variant | {"dropout": 0.1})  # dropout turns off the CPU's sharing between equal words
    step, batch = (
        TrainingStep(model, 20.0, Placement(Hardware(device="cpu"))),
        round_up(batch_of(model, corpus), 8),
    )
    with HostWaits() as waits:
        step(batch)
    assert waits.found == set()


@pytest.mark.parametrize("backend", ["triton", "cuda"])
def test_training_on_a_gpu_back_end_follows_the_references_loss_curve(t2t, tmp_path, backend):
    require(backend)
    data = tmp_path / "short.box"  # the interpreter's time goes with the steps in a row
    data.write_text("a:x\tb:y\nb:x\na:z\ta_2:y\tc:x\n")
    data.with_suffix(".summary").write_text("y x\nx\nz y\n")
    curves = {}
    for name, device in ((backend, GPU_DEVICE), ("reference", "cpu")):
        flags = "--backend", name, "--device", device, "--precision", "fp32", "--hidden-size", 16, "--epochs", 12
        printed = t2t("train", data, "--out", tmp_path / name, *TINY_FLAGS, *flags, "--validate-every", 0)
        assert f"Back end: {name}" in printed.err
        curves[name] = [
            json.loads(line)["loss"] for line in (tmp_path / name / "metrics.jsonl").read_text().splitlines()
        ]
    assert curves[backend] == pytest.approx(curves["reference"], rel=1e-4)
    assert curves[backend][-1] < curves[backend][0]
