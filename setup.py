"""Builds the C++ kernels and the runtime, once for each instruction set, and the CUDA kernels when nvcc is present."""

import copy
import os
import platform
import shutil
import subprocess
from glob import glob
from pathlib import Path

from pybind11.setup_helpers import Pybind11Extension, build_ext, has_flag
from setuptools import Extension, setup
from setuptools.errors import CompileError

AVX2 = ["-mavx2", "-mfma"]
AVX512 = [*AVX2, "-mavx512f", "-mavx512dq", "-mavx512bw", "-mavx512vl"]
# Machine code for Ampere and Hopper, and PTX that the driver compiles for any other card from Turing on.
GPUS = ["-gencode=arch=compute_75,code=compute_75", *(f"-gencode=arch=compute_{n},code=sm_{n}" for n in (80, 90))]
HEADERS = sorted(glob("csrc/**/*.*h", recursive=True))


def cpu_extensions(name: str, lanes: int, flags: list[str]) -> list[Extension]:
    """The operators and the runtime, for one instruction set."""
    sources = {
        f"t2t_kernels._cpu_{name}": "csrc/ops/cpu/module.cpp",
        f"t2t._runtime._{name}": "csrc/runtime/module.cpp",
    }
    return [
        Pybind11Extension(
            module,
            [source],
            depends=HEADERS,
            cxx_std=17,
            define_macros=[("T2T_MODULE", module.rpartition(".")[2]), ("T2T_LANES", str(lanes))],
            extra_compile_args=["-O2", "-ffp-contract=fast", "-fno-wrapv", "-Wno-psabi", "-pthread", *flags],
            extra_link_args=["-pthread"],
        )
        for module, source in sources.items()
    ]


def extensions() -> list[Extension]:
    built = cpu_extensions("baseline", 4, [])
    if platform.machine().lower() in ("x86_64", "amd64"):
        built += cpu_extensions("avx2", 8, AVX2)
        built += cpu_extensions("avx512", 16, AVX512)
        if os.environ.get("T2T_BUILD_FOR_TESTS"):  # AVX-512's shapes, for testing on a machine without it
            built += cpu_extensions("avx2x16", 16, AVX2)
    if shutil.which("nvcc"):
        # Optional, so that a toolkit that does not suit this compiler costs only the cuda back end.
        built.append(
            Pybind11Extension("t2t_kernels._cuda", ["csrc/ops/cuda/module.cu"], depends=HEADERS, optional=True)
        )
    return built


class BuildKernels(build_ext):
    def build_extensions(self) -> None:
        compiler = self.compiler.compiler_cxx[0]
        if not shutil.which(compiler):
            raise SystemExit(
                f"t2t needs a C++17 compiler, and {compiler} was not found. Install g++ or clang, or set CXX."
            )
        has_openmp = not os.environ.get("T2T_NO_OPENMP") and has_flag(self.compiler, "-fopenmp")
        self.openmp = ["-fopenmp"] if has_openmp else []
        self.parallel = os.cpu_count()
        super().build_extensions()

    def build_extension(self, extension: Extension) -> None:
        if extension.sources[0].endswith(".cu"):
            return self.build_with_nvcc(extension)
        # The operators share torch's OpenMP threads. The runtime has its own, since OpenMP's do not survive a fork.
        if extension.name.startswith("t2t_kernels"):
            extension.extra_compile_args += self.openmp
            extension.extra_link_args += self.openmp
        # The extensions share a source file, so each needs its own folder for the object file.
        apart = copy.copy(self)
        apart.build_temp = str(Path(self.build_temp, extension.name))
        build_ext.build_extension(apart, extension)

    def build_with_nvcc(self, extension: Extension) -> None:
        target = Path(self.get_ext_fullpath(extension.name))
        target.parent.mkdir(parents=True, exist_ok=True)
        includes = [f"-I{folder}" for folder in (*extension.include_dirs, *self.include_dirs)]
        options = ["-std=c++17", "-O2", "-shared", "-Xcompiler=-fPIC,-fvisibility=hidden", *GPUS, *includes]
        if subprocess.call(["nvcc", *options, *extension.sources, "-o", str(target)]):
            raise CompileError("nvcc failed, so there is no cuda back end")


setup(ext_modules=extensions(), cmdclass={"build_ext": BuildKernels})
