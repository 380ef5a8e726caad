"""The packages import only what docs/architecture.md lists below them."""

import ast
import re
from pathlib import Path

CHECKOUT = Path(__file__).parents[1]
PAGE = (CHECKOUT / "docs/architecture.md").read_text()
LAYERS = re.findall(r"^\| `(\w+)(?:/|\.py)` \|", PAGE, re.MULTILINE)


def imports():
    """Each file of the package, its layer, and a module that it imports."""
    package = CHECKOUT / "descent_lease"
    for path in package.rglob("*.py"):
        layer = path.relative_to(package).parts[0].removesuffix(".py")
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.Import):
                yield from ((path, layer, alias.name) for alias in node.names)
            elif isinstance(node, ast.ImportFrom):
                yield from ((path, layer, f"{node.module}.{alias.name}") for alias in node.names)


def test_imports_point_down():
    for path, layer, module in imports():
        if module.startswith("descent_lease.") and not layer.startswith("__"):
            imported = module.split(".")[1]
            assert imported not in LAYERS[: LAYERS.index(layer)], f"{path} imports {module}"


def test_the_core_has_no_io_and_no_clock():
    used = {module.split(".")[0] for _, layer, module in imports() if layer == "core"}
    assert "descent_lease" in used
    assert not used & {"asyncio", "os", "pathlib", "random", "socket", "threading", "time"}
