"""The whole step: forward, backward, clipping and Adam."""

import dataclasses
import statistics
import subprocess
import sys

import numpy as np
import pytest
import torch

from bench import steps
from t2t.config.hardware import Hardware
from t2t.data.arrays import Batcher
from t2t.model.placement import Placement
from t2t.model.table_to_text import TableToText
from t2t.model.transfer import to_device
from t2t.training.sampling import WordSampler
from t2t_kernels import bfloat16_instructions


def check_agreement(workload, models, batch):
    """Every contender computes the same losses, and the same gradient at the far end of the model."""
    results, precise = [], workload.placement.dtype == torch.float32
    for model in models.values():
        model.eval().decoder.train()  # no dropout, but cuDNN differentiates only in training
        with workload.placement.autocast():
            losses = model(to_device(batch, model.device))
        model.train()
        [gradient] = torch.autograd.grad(sum(losses.values()), model.words.weight)
        results.append({name: loss.detach().float() for name, loss in losses.items()} | {"gradient": gradient.norm()})
    for result in results[1:]:
        torch.testing.assert_close(result, results[0], rtol=1e-3 if precise else 5e-2, atol=0)


@pytest.mark.parametrize("preset", steps.MODELS)
def test_training_step(race, workload, preset, pytestconfig):
    if preset == "default":
        workload = dataclasses.replace(workload, data=pytestconfig.option.small_data, preset=preset)
    on_gpu, batches = workload.placement.device.type == "cuda", workload.batches(preset)
    names = [name for name in steps.MODELS[preset] if name != steps.GRAPHED_STOCK or on_gpu or workload.toy]
    models = {name: steps.model_of(workload, preset, name) for name in [*names, "fused"]}
    check_agreement(workload, models, batches[0])
    facts = {"examples": workload.settings(preset).batch_size}
    facts["flops"] = statistics.mean(steps.training_flops(models["fused"], batch) for batch in batches)
    if sys.platform == "linux" and preset != "default" and not (on_gpu or workload.toy):
        command = [sys.executable, "-m", "bench.steps", preset]
        data = [workload.data] if workload.data else []
        facts["megabytes"] = {
            name: int(subprocess.check_output([*command, name, *data])) for name in ("stock", "fused")
        }
    contenders = {name: steps.step_of(workload, model, name, batches) for name, model in models.items()}
    # A GPU records its graphs in a first pass. A CPU needs only the largest batch, to fault its memory in.
    largest = max(range(len(batches)), key=lambda index: batches[index].texts.layout.tokens)
    warm_up = range(len(batches)) if on_gpu else [largest]
    race(f"Training step, {preset}", contenders, len(batches), warm_up, **facts)


@pytest.mark.parametrize("preset", ["structure-aware", "hierarchical"])
def test_below_the_dense_limit(race, workload, preset):
    """`fused` is the sampled step, in bf16 where the processor has it."""
    if workload.placement.device.type != "cpu":
        pytest.skip("these contenders run on a CPU")
    batches = workload.batches(preset)
    settings = workload.settings(preset).updated({"sampled_words": 8 if workload.toy else 2000})
    sampler = WordSampler(Batcher(*workload.source, settings), workload.source[1].word_count, settings.sampled_words)
    random = np.random.default_rng(0)
    sampled = [dataclasses.replace(batch, sample=sampler(batch.texts.targets.numpy(), random)) for batch in batches]

    def fused(precision, is_sampled):
        own = dataclasses.replace(workload, placement=Placement(Hardware("cpu", "cpu", precision)))
        model = TableToText(settings if is_sampled else workload.settings(preset), workload.source[1])
        return steps.step_of(own, model, "fused", sampled if is_sampled else batches)

    def stock(autocast):
        return steps.step_of(workload, steps.model_of(workload, preset, "stock"), "stock", batches, autocast)

    contenders = {"stock": stock(None), "exact": fused("fp32", False), "fused": fused("fp32", True)}
    if bfloat16_instructions():
        contenders |= {"sampled": contenders["fused"], "fused": fused("bf16", True), "bf16": fused("bf16", False)}
        contenders["stock under bf16 autocast"] = stock(torch.autocast("cpu", torch.bfloat16))
    largest = max(range(len(batches)), key=lambda index: batches[index].texts.layout.tokens)
    race(f"Below the dense limit, {preset}", contenders, len(batches), [largest], examples=settings.batch_size)
