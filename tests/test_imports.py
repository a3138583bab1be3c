"""Imports point one way."""

import ast
from pathlib import Path

ROOT = Path(__file__).parent.parent

# A part of t2t may import only those in earlier rows.
LAYERS = [
    ["errors", "graphs", "progress"],
    ["files", "settings", "presets"],
    ["tensor_files"],
    ["data"],
    ["model", "metrics"],
    ["runtime"],
    ["decoding", "command_line"],
    ["comparison", "explanation"],
    ["loading"],
    ["training"],
    ["experiments", "api"],
    ["__init__"],
    ["train", "generate", "evaluate", "explain", "reproduce", "doctor", "demo"],
    ["__main__"],
]


def imports_of(path):
    """Those inside functions too."""
    for node in ast.walk(ast.parse(path.read_text("utf-8"))):
        if isinstance(node, ast.Import):
            yield from (alias.name.split(".") for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            assert node.level == 0, f"{path} has a relative import"
            yield from ([*node.module.split("."), alias.name] for alias in node.names)


def test_each_part_of_the_product_imports_only_lower_ones():
    layer, wrong = {part: number for number, parts in enumerate(LAYERS) for part in parts}, []
    for path in (ROOT / "t2t").rglob("*.py"):
        own = path.relative_to(ROOT / "t2t").with_suffix("").parts[0]
        for package, part, *_ in ([*name, "__init__"] for name in imports_of(path)):
            if package in ("bench", "tests") or (package == "t2t" and part != own and layer[part] >= layer[own]):
                wrong.append(f"{path.relative_to(ROOT)} imports {package}.{part}")
    assert wrong == []


def test_the_kernels_know_nothing_of_the_product():
    packages = {name[0] for path in (ROOT / "kernels" / "t2t_kernels").rglob("*.py") for name in imports_of(path)}
    assert "torch" in packages
    assert not packages & {"t2t", "bench", "tests"}


def test_the_extension_knows_nothing_of_torch():
    lines = [line for path in (ROOT / "csrc").rglob("*.*") for line in path.read_text("utf-8").splitlines()]
    includes = [line for line in lines if line.startswith("#include")]
    assert includes
    assert not [line for line in includes if any(name in line for name in ("torch", "ATen", "c10"))]
