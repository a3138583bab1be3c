"""The compiled kernels against the reference, and what their binaries need of a card."""

import itertools
import re
from pathlib import Path

import pytest
import torch

import t2t_kernels
from t2t_kernels.parity import assert_parity
from t2t_kernels.problems import SMALL_SIZES, SMALL_SIZES_WITHOUT_GRADIENTS, Problems
from tests.compiled.driver import resources_of

pytestmark = pytest.mark.usefixtures("unchecked")

SMALL = SMALL_SIZES | SMALL_SIZES_WITHOUT_GRADIENTS
# Several programs along every axis of every grid.
LARGE = {
    "field_gated_cell": (3, 300),
    "field_gated_lstm": ([3, 0, 2] * 6, 40),
    "dual_attention": ([20, 0, 3], [70, 2, 5], 70),
    "additive_scores": ([20, 0, 3], [18, 2, 5], 70),
    "coarse_to_fine": ([20, 0, 3], [[70, 2], [1], [2, 3, 1]], 70),
    "linear_cross_entropy": (40, 9, 2100),
    "sampled_cross_entropy": (40, 9, 900),
    "linear_top_k": (20, 40, 300, 3),
}
SHARED_MEMORY = {80: 163 * 1024, 90: 227 * 1024, 100: 227 * 1024}  # the most that one block may use
slow = pytest.mark.slow_simulation


@pytest.mark.parametrize("operator", SMALL)
def test_parity_in_bfloat16(driver, operator):
    assert_parity(getattr(Problems(dtype=torch.bfloat16, spare=1), operator)(*SMALL[operator]), "triton")
    assert driver.launches


@slow
@pytest.mark.parametrize(("capability", "dtype"), [(80, torch.float16), (90, torch.float32), (100, torch.bfloat16)])
@pytest.mark.parametrize("operator", LARGE)
def test_parity_of_many_programs_whose_order_changes_no_bit(driver, operator, capability, dtype):
    driver.capability = capability
    problem = getattr(Problems(dtype=dtype, spare=1), operator)(*LARGE[operator])
    assert_parity(problem, "triton")
    torch.testing.assert_close(problem.solve("triton"), problem.solve("triton"), rtol=0, atol=0)


def test_any_number_of_words_takes_the_same_binaries(driver):
    driver.runs = False
    for tokens, words in ((1, 1), (3, 37), (16, 64), (5, 2049)):
        Problems(dtype=torch.bfloat16).linear_cross_entropy(tokens, 8, words).solve("triton")
    assert len({binary.hash for binary in driver.launches}) == 2


def papers_problems(problems):
    text, table = [2, 3], [3, 2]
    for hidden, fields in ((512, True), (608, False)):
        yield problems.field_gated_cell(32, hidden, fields)
        yield problems.field_gated_lstm(table, hidden, fields)
    yield problems.dual_attention(text, table, 512)
    yield problems.additive_scores(text, table, 608)
    for within_records in (True, False):
        yield problems.coarse_to_fine(text, [table, table], 608, within_records)
    yield problems.linear_cross_entropy(3, 8, 20003)
    yield problems.linear_top_k(2, 512, 2003, 5)


@pytest.mark.parametrize(
    ("capability", "dtype"),
    [
        pytest.param(*build, marks=() if build in [(90, "bfloat16"), (80, "float32"), (90, "tf32")] else slow)
        for build in itertools.product(SHARED_MEMORY, ["float32", "tf32", "float16", "bfloat16"])
    ],
)
def test_every_kernel_compiles_within_shared_memory_and_registers(driver, matmul, capability, dtype):
    driver.capability, driver.runs = capability, False
    matmul.fp32_precision = "tf32" if dtype == "tf32" else "ieee"
    for problem in papers_problems(Problems(dtype=getattr(torch, dtype.replace("tf", "float")))):
        problem.solve("triton")
    binaries = set(driver.launches)
    sources = "".join(path.read_text() for path in Path(t2t_kernels.__file__).parent.rglob("triton*.py"))
    assert {binary.name for binary in binaries} == set(re.findall(r"def (\w+_kernel)\(", sources))
    assert max(binary.metadata.shared for binary in binaries) <= SHARED_MEMORY[capability]
    assert any(re.search(r"mma.*tf32", binary.asm["ptx"]) for binary in binaries) == (dtype == "tf32")
    if capability in (80, 90):
        assert [binary.name for binary in binaries if resources_of(binary)["spilled"]] == []
    for binary in binaries:
        if binary.name.startswith("lstm_"):  # the bytes of each copy that feeds a product
            assert set(re.findall(r"cp\.async\.c[ag]\.shared\.global[^,]*,[^,]*, (\w+)", binary.asm["ptx"])) == {"0x10"}


@pytest.mark.parametrize(("hidden", "fields"), [(500, True), pytest.param(500, False, marks=slow), (600, False)])
@pytest.mark.parametrize("dtype", [torch.bfloat16, pytest.param(torch.float16, marks=slow)], ids=str)
@pytest.mark.parametrize("card", [pytest.param((80, 108), marks=slow), (90, 132), pytest.param((100, 148), marks=slow)])
def test_the_papers_persistent_recurrence_fits_without_spills(driver, card, dtype, hidden, fields):
    driver.capability, driver.multiprocessors = card
    driver.runs = False
    Problems(dtype=dtype).field_gated_lstm([2] * 32, hidden, fields).solve("triton:persistent")
    assert [binary.metadata.launch_cooperative_grid for binary in driver.launches] == [True, True]
    for binary in driver.launches:
        assert binary.metadata.shared <= SHARED_MEMORY[driver.capability]
        assert resources_of(binary)["spilled"] == 0
        assert binary.asm["ptx"].count("ld.global.b16") <= 6  # one unit's gates. The operands come 16 bytes at a time.


def test_a_step_has_loaded_its_field_gates_before_its_product(driver):
    driver.runs = False
    Problems(dtype=torch.bfloat16).field_gated_lstm([2] * 32, 512).solve("triton:persistent")
    for binary in driver.launches:
        after_the_product = binary.asm["ptx"].rpartition("mma.sync")[2]
        assert "ld.global" not in after_the_product
