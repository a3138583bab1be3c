"""Builds the C++ kernels, once for each instruction set. Nothing here needs torch."""

import copy
import os
import platform
import shutil
from glob import glob
from pathlib import Path

from pybind11.setup_helpers import Pybind11Extension, build_ext, has_flag
from setuptools import Extension, setup

AVX2 = ["-mavx2", "-mfma"]
AVX512 = [*AVX2, "-mavx512f", "-mavx512dq", "-mavx512bw", "-mavx512vl"]
HEADERS = sorted(glob("csrc/**/*.h", recursive=True))


def cpu_extension(name: str, lanes: int, flags: list[str]) -> Extension:
    return Pybind11Extension(
        f"t2t_kernels._cpu_{name}",
        ["csrc/cpu/module.cpp"],
        depends=HEADERS,
        cxx_std=17,
        define_macros=[("T2T_MODULE", f"_cpu_{name}"), ("T2T_LANES", str(lanes))],
        extra_compile_args=["-O2", "-ffp-contract=fast", "-fno-wrapv", "-Wno-psabi", *flags],
    )


def extensions() -> list[Extension]:
    built = [cpu_extension("baseline", 4, [])]
    if platform.machine().lower() in ("x86_64", "amd64"):
        built += [cpu_extension("avx2", 8, AVX2), cpu_extension("avx512", 16, AVX512)]
        if os.environ.get("T2T_BUILD_FOR_TESTS"):  # AVX-512's shapes, for testing on a machine without it
            built.append(cpu_extension("avx2x16", 16, AVX2))
    return built


class BuildKernels(build_ext):
    def build_extensions(self) -> None:
        compiler = self.compiler.compiler_cxx[0]
        if not shutil.which(compiler):
            raise SystemExit(
                f"t2t needs a C++17 compiler, and {compiler} was not found. Install g++ or clang, or set CXX."
            )
        self.openmp = ["-fopenmp"] if has_flag(self.compiler, "-fopenmp") else []
        self.parallel = os.cpu_count()
        super().build_extensions()

    def build_extension(self, extension: Extension) -> None:
        extension.extra_compile_args += self.openmp
        extension.extra_link_args += self.openmp
        # The extensions share a source file, so each needs its own folder for the object file.
        apart = copy.copy(self)
        apart.build_temp = str(Path(self.build_temp, extension.name))
        build_ext.build_extension(apart, extension)


setup(ext_modules=extensions(), cmdclass={"build_ext": BuildKernels})
