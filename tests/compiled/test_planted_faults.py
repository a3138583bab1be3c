"""Faults that are planted in the kernels' source, and that running the compiled code must catch."""

from importlib import import_module

import pytest
import torch

from t2t_kernels import triton_barrier
from t2t_kernels.parity import assert_parity
from t2t_kernels.problems import Problems

SIZES = {
    "field_gated_lstm": ([5, 3], 32),
    "linear_cross_entropy": (6, 21, 37),
    "linear_top_k": (5, 21, 9),
}
WAIT = "step * tl.num_programs(0)"
LOGITS = "logits + token * stride + word"
FAULTS = {
    "a missing grid barrier": ("field_gated_lstm", "if PERSISTENT:\n", "if False:\n", "a race"),
    "a missing wait": ("field_gated_lstm", WAIT, "0", "is off by"),
    "a barrier that counts too few": ("field_gated_lstm", WAIT, f"{WAIT} - 1", "is off by"),
    "a barrier that counts too many": ("field_gated_lstm", WAIT, f"{WAIT} + 1", "is off by nan"),
    "a misaligned vector load": ("linear_cross_entropy", LOGITS, f"tl.multiple_of({LOGITS} + 1, 16)", "misaligned"),
    "a wrong mask at a padded column": ("linear_top_k", "tl.where(word < WORDS,", "tl.where(word <= WORDS,", "off by"),
    "a load past the last column": ("linear_cross_entropy", "word, word < stride)", "word, word <= stride)", "bounds"),
}


@pytest.mark.parametrize(("operator", "right", "wrong", "message"), FAULTS.values(), ids=FAULTS)
def test_it_is_caught(driver, unchecked, monkeypatch, operator, right, wrong, message):
    monkeypatch.setattr(triton_barrier, "PATIENCE", 300)
    driver.groups = 4
    problem = getattr(Problems(dtype=torch.bfloat16), operator)(*SIZES[operator])
    backend = "triton:persistent" if operator == "field_gated_lstm" else "triton"
    assert_parity(problem, backend)
    driver.plant(import_module(f"t2t_kernels.{operator}.triton"), right, wrong)
    with pytest.raises(AssertionError, match=message):
        assert_parity(problem, backend)


def test_a_missing_block_barrier_is_caught(driver, unchecked):
    driver.edit = lambda ptx: ptx.replace("bar.sync", "// bar.sync")
    with pytest.raises(AssertionError, match="is off by"):
        assert_parity(Problems(dtype=torch.bfloat16).field_gated_lstm([2], 32), "triton")


def test_an_accumulator_in_bfloat16_is_caught(driver, unchecked):
    problem = Problems(dtype=torch.bfloat16).linear_cross_entropy(4000, 8, 5)
    assert_parity(problem, "triton")
    rounded = "sums = (sums + grad).to(tl.bfloat16).to(tl.float32)"
    driver.plant(import_module("t2t_kernels.linear_cross_entropy.triton"), "sums += grad", rounded)
    with pytest.raises(AssertionError, match="gradient of bias is off by"):
        assert_parity(problem, "triton")


def test_an_instruction_that_the_machine_does_not_know_is_an_error(driver, unchecked):
    driver.edit = lambda ptx: ptx.replace("add.rn.f32", "add.rz.f32")
    with pytest.raises(NotImplementedError, match="rz"):
        Problems(dtype=torch.bfloat16).field_gated_cell(5, 21).solve("triton")
