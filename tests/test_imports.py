"""What `make lint`'s import contracts cannot see: C++ includes, and what is imported at run time."""

import os
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest

from tests import shop
from tests.tiny import TINY_FLAGS, write_csv

ROOT = Path(__file__).parent.parent
SCRIPT = """
import sys
sys.modules.update(dict.fromkeys({missing!r}))  # None makes an import fail
{first}
from t2t.__main__ import main
try:
    main(sys.argv[1:])
finally:
    assert not sys.modules.get("torch"), "torch was imported"
"""


def run(*arguments, missing=(), first=""):
    command = [sys.executable, "-c", SCRIPT.format(missing=missing, first=first), *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, env=os.environ | {"CUDA_VISIBLE_DEVICES": ""})


@pytest.mark.parametrize("command", ["generate", "evaluate", "explain"])
def test_a_command_that_uses_a_model_leaves_torch_unimported(command, trained, box_folder, tmp_path):
    arguments = {
        "generate": (trained, box_folder, "--precision", "int8"),
        "evaluate": (box_folder, "--model", trained, "--resamples", 0),
        "explain": (trained, box_folder, "--out", tmp_path / "page.html"),
    }
    finished = run(command, *arguments[command])
    assert finished.returncode == 0, finished.stderr
    assert "Back end: cpu" in finished.stderr


@pytest.mark.parametrize("missing", [(), ("torch", "matplotlib")])
def test_training_on_a_few_texts_leaves_torch_unimported(tmp_path, monkeypatch, missing):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    sheet = write_csv(tmp_path / "shop.csv", shop.catalogue(shop.arabic, 30))
    cached = "import t2t.training.cache as cache; cache.SMALLEST_CACHED_BYTES = 0"
    for parses in (True, False):
        finished = run("train", sheet, "--out", tmp_path / "model", "--overwrite", missing=missing, first=cached)
        assert finished.returncode == 0, finished.stderr
        assert ("Parsing" in finished.stderr) == parses


def test_a_papers_preset_loads_nothing_of_the_phrasebook(box_folder, tmp_path):
    script = (
        "import sys, t2t; from t2t.__main__ import main\n"
        "try: main(sys.argv[1:])\n"
        "finally: print([name for name in sys.modules if name.startswith('t2t.phrasebook')])"
    )
    for arguments in (
        ("train", box_folder, "--out", tmp_path, *TINY_FLAGS, "--max-steps", 2),
        ("generate", tmp_path, box_folder),
        ("evaluate", box_folder, "--model", tmp_path, "--resamples", 0),
    ):
        printed = subprocess.check_output([sys.executable, "-c", script, *map(str, arguments)], text=True)
        assert printed.splitlines()[-1] == "[]"


def test_the_api_imports_torch_only_for_the_module(people_model):
    script = (
        "import sys, t2t; model = t2t.load(sys.argv[1], device='cpu');"
        "assert model.generate([{'name': 'Ada', 'born': '4 May 1950', 'job': 'poet'}])[0].text;"
        "print('torch' in sys.modules, type(model.module) is t2t.TableToText, 't2t.training' in sys.modules)"
    )
    assert subprocess.check_output([sys.executable, "-c", script, people_model], text=True) == "False True False\n"


def test_a_part_that_is_not_installed_is_named_with_its_cure(trained, box_folder, tmp_path):
    needs = {
        ("train", "--out", tmp_path / "model", "--epochs", 1): "torch",
        ("generate", trained, box_folder, "--backend", "reference"): "torch",
        ("explain", trained, box_folder, "--out", tmp_path / "maps.png"): "matplotlib",
    }
    for arguments, package in needs.items():
        finished = run(*arguments, missing=("torch", "matplotlib"))
        assert finished.returncode == 2
        assert f"needs {package}, which is not installed. Run: pip install {package}" in finished.stderr


def test_the_list_for_generation_is_the_dependencies_without_those_of_training():
    dependencies = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]["dependencies"]
    listed = [line for line in (ROOT / "requirements-generate.txt").read_text().splitlines() if line[0] != "#"]
    assert listed == [name for name in dependencies if not name.startswith(("torch", "matplotlib"))]


def test_the_extension_knows_nothing_of_torch():
    lines = [line for path in (ROOT / "csrc").rglob("*.*") for line in path.read_text("utf-8").splitlines()]
    includes = [line for line in lines if line.startswith("#include")]
    assert includes
    assert not [line for line in includes if any(name in line for name in ("torch", "ATen", "c10"))]
