"""Compiles every Triton kernel for one GPU and dtype, without a GPU: python -m tests.kernels.compile_ahead 90 float16

It runs the operators at the papers' sizes with launching swapped for compiling, so no kernel can be left out.
It is a program of its own, because kernels that were defined for the interpreter cannot be compiled.
"""

import json
import re
import subprocess
import sys
import tempfile

import torch
import triton
from triton.backends.compiler import GPUTarget
from triton.compiler import ASTSource

from t2t_kernels import backends, triton_support
from t2t_kernels.problems import Problems

POINTERS = {
    torch.float32: "*fp32",
    torch.float16: "*fp16",
    torch.bfloat16: "*bf16",
    torch.int64: "*i64",
    torch.uint8: "*u8",
}


def papers_problems(problems):
    text, table = [2, 3], [3, 2]
    for hidden, fields in ((500, True), (600, False)):
        yield problems.field_gated_cell(32, hidden, fields)
        yield problems.field_gated_lstm(table, hidden, fields)
    yield problems.dual_attention(text, table, 500)
    yield problems.additive_scores(text, table, 600)
    for within_records in (True, False):
        yield problems.coarse_to_fine(text, [table, table], 600, within_records)
    yield problems.linear_cross_entropy(3, 8, 20003)
    yield problems.sampled_cross_entropy(3, 8, 9000)
    yield problems.linear_top_k(2, 500, 2003, 5)


def facts_of(binary):
    with tempfile.NamedTemporaryFile() as cubin:
        cubin.write(binary.asm["cubin"])
        cubin.flush()
        usage = subprocess.check_output([triton.knobs.nvidia.cuobjdump.path, "-res-usage", cubin.name], text=True)
    resources = {name: int(amount) for name, amount in re.findall(r"(\w+):(\d+)", usage)}
    ptx = binary.asm["ptx"]
    loads = [int(lanes or 1) * int(bits) // 8 for lanes, bits in re.findall(r"ld\.global\S*?(?:\.v(\d))?\.b(\d+)", ptx)]
    copies = [int(size, 0) for size in re.findall(r"cp\.async\.c[ag]\.shared\.global[^,]*,[^,]*, (\w+)", ptx)]
    return {
        "shared": binary.metadata.shared,
        "tf32": bool(re.search(r"mma.*tf32", ptx)),
        "registers": resources["REG"],
        "spilled bytes": resources["STACK"] + resources["LOCAL"],
        "widest load": max(loads + copies),
        "copies": sorted(set(copies)),  # the bytes of each kind of copy that feeds a product
    }


def main(capability, dtype_name):
    compiled = {}

    def compile_instead(kernel, grid, *arguments, **constants):
        values = dict(zip(kernel.arg_names, arguments, strict=False)) | constants
        signature, fixed, aligned = {}, {}, {}
        for index, parameter in enumerate(kernel.params):
            value = values[parameter.name]
            if parameter.is_constexpr or value is None:
                signature[parameter.name], fixed[parameter.name] = "constexpr", value
            elif isinstance(value, torch.Tensor):
                signature[parameter.name], aligned[index,] = POINTERS[value.dtype], [["tt.divisibility", 16]]
            else:
                signature[parameter.name] = "fp32" if isinstance(value, float) else "i32"
        key = f"{kernel.__name__} {fixed}"
        if key not in compiled:
            options = {"enable_fp_fusion": False}
            binary = triton.compile(
                ASTSource(kernel, signature, fixed, aligned), GPUTarget("cuda", int(capability), 32), options
            )
            compiled[key] = facts_of(binary)

    triton_support.launch = compile_instead
    backends._checking.active = True
    if dtype_name == "tf32":
        torch.backends.cuda.matmul.fp32_precision, dtype_name = "tf32", "float32"
    for problem in papers_problems(Problems(dtype=getattr(torch, dtype_name))):
        problem.solve("triton")
    print(json.dumps(compiled))


if __name__ == "__main__":
    main(*sys.argv[1:])
