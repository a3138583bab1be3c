import itertools
import json
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

import t2t_kernels

SHARED_MEMORY = {80: 163 * 1024, 90: 227 * 1024, 100: 227 * 1024}  # the most that one block may use


QUICK = [(80, "float32"), (90, "bfloat16"), (90, "tf32")]
BUILDS = [
    pytest.param(*build, marks=() if build in QUICK else pytest.mark.slow_simulation)
    for build in itertools.product(SHARED_MEMORY, ["float32", "tf32", "float16", "bfloat16"])
]


@pytest.mark.parametrize(("capability", "dtype"), BUILDS)
def test_every_triton_kernel_compiles_within_shared_memory_and_registers(capability, dtype):
    pytest.importorskip("triton")
    environment = {name: value for name, value in os.environ.items() if name != "TRITON_INTERPRET"}
    command = [sys.executable, "-m", "tests.kernels.compile_ahead", str(capability), dtype]
    compiled = json.loads(subprocess.check_output(command, env=environment, cwd=Path(__file__).parents[2]))

    sources = "".join(path.read_text() for path in Path(t2t_kernels.__file__).parent.rglob("triton*.py"))
    assert {key.split()[0] for key in compiled} == set(re.findall(r"def (\w+_kernel)\(", sources))
    assert max(kernel["shared"] for kernel in compiled.values()) <= SHARED_MEMORY[capability]
    assert any(kernel["tf32"] for kernel in compiled.values()) == (dtype == "tf32")
    if capability in (80, 90):
        assert [name for name, kernel in compiled.items() if kernel["spilled bytes"]] == []
    for name, kernel in compiled.items():
        if name.startswith("lstm_"):
            assert (kernel["widest load"], kernel["copies"]) == (16, [16]), name
