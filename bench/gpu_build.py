"""Builds the extensions in place, offline, and describes the machine: python -m bench.gpu_build [--rehearse]"""

import shutil
import subprocess
import sys
from pathlib import Path

from bench.gpu_report import say
from bench.gpu_stages import PYTHON, ROOT


def linked_tree(folder: Path) -> Path:
    """The sources without pyproject.toml, whose licence field only setuptools 77 or later can read."""
    folder.mkdir(parents=True, exist_ok=True)
    for source in (ROOT / "setup.py", ROOT / "csrc", ROOT / "t2t", ROOT / "kernels" / "t2t_kernels"):
        (folder / source.name).unlink(missing_ok=True)
        (folder / source.name).symlink_to(source)
    return folder


def main() -> None:
    # A rehearsal must not replace the modules under a running test suite, so it only configures the build.
    action = ["--version"] if "--rehearse" in sys.argv else ["build_ext", "--inplace"]
    subprocess.run([PYTHON, "setup.py", "-q", *action], cwd=linked_tree(ROOT / "build" / "gpu-check"), check=True)
    if shutil.which("nvidia-smi"):
        query = ["nvidia-smi", "--query-gpu=name,driver_version,memory.total", "--format=csv,noheader"]
        say(subprocess.check_output(query, text=True).strip())
    lines = subprocess.check_output([PYTHON, "-m", "t2t.doctor"], text=True).splitlines()
    say("; ".join(" ".join(line.split()) for line in lines))


if __name__ == "__main__":
    main()
