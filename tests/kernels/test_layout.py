import graphlib
import re
from pathlib import Path

import t2t_kernels

ROOT = Path(t2t_kernels.__file__).parent


def imports_of(source):
    """Wherever they stand, and those by name too, which an import linter cannot see."""
    found = set(re.findall(r'import_module\("(t2t_kernels[\w.]*)"', source))
    found |= set(re.findall(r"^ *import (t2t_kernels[\w.]*)", source, re.MULTILINE))
    for package, names in re.findall(r"from (t2t_kernels[\w.]*) import (\([^)]*\)|.*)", source):
        for name in re.findall(r"\w+", names):
            is_module = ROOT.parent.joinpath(*package.split("."), f"{name}.py").exists()
            found.add(f"{package}.{name}" if is_module else package)
    return found


def test_no_module_imports_itself_through_others():
    graph = {
        ".".join(path.relative_to(ROOT.parent).with_suffix("").parts).removesuffix(".__init__"): imports_of(
            path.read_text()
        )
        for path in ROOT.rglob("*.py")
    }
    order = list(graphlib.TopologicalSorter(graph).static_order())
    assert order.index("t2t_kernels.backends") < order.index("t2t_kernels.first_use") < order.index("t2t_kernels")
