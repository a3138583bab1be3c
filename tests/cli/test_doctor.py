import os
import subprocess
import sys

import torch

from t2t_kernels import extension


def doctor(**variables):
    environment = (
        os.environ | {"TRITON_INTERPRET": "0", "T2T_CUDA_ON_HOST": "0", "CUDA_VISIBLE_DEVICES": ""} | variables
    )
    lines = subprocess.check_output([sys.executable, "-m", "t2t", "doctor"], env=environment, text=True).splitlines()
    return {line[:20].strip(): line[20:] for line in lines}


def test_doctor_gives_versions_and_each_back_ends_state():
    report = doctor()
    assert torch.__version__.startswith(report["torch"])
    assert (report["Instruction set"], report["cpu back end"]) == (extension.instruction_set(), "ready")
    assert report["triton back end"].startswith("unavailable: it needs an NVIDIA GPU")


def test_doctor_says_why_the_cpu_kernels_cannot_run():
    assert "T2T_ISA is neon" in doctor(T2T_ISA="neon")["cpu back end"]
