"""Imports point one way."""

import ast
from pathlib import Path

ROOT = Path(__file__).parent.parent


def imports_of(path):
    """Those inside functions too."""
    for node in ast.walk(ast.parse(path.read_text("utf-8"))):
        if isinstance(node, ast.Import):
            yield from (alias.name.split(".") for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            assert node.level == 0, f"{path} has a relative import"
            yield from ([*node.module.split("."), alias.name] for alias in node.names)


def test_the_kernels_know_nothing_of_the_product():
    packages = {name[0] for path in (ROOT / "kernels" / "t2t_kernels").rglob("*.py") for name in imports_of(path)}
    assert "torch" in packages
    assert not packages & {"t2t", "bench", "tests"}


def test_the_extension_knows_nothing_of_torch():
    lines = [line for path in (ROOT / "csrc").rglob("*.*") for line in path.read_text("utf-8").splitlines()]
    includes = [line for line in lines if line.startswith("#include")]
    assert includes
    assert not [line for line in includes if any(name in line for name in ("torch", "ATen", "c10"))]
