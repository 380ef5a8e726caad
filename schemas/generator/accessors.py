"""Writes accessors.py: flatc's classes for a command, moved onto our runtime to be compiled."""

import ast
import re

from generator import names
from generator.reflection import Table
from generator.source import module

IMPORTS = {
    "typing": "Optional|final",
    "descent_lease.wire.runtime": r"Table|\w+Flags",
}


def _is_accessor(node: ast.stmt) -> bool:
    # The class methods open buffers with no checks, and nothing here needs numpy.
    return (
        isinstance(node, ast.FunctionDef)
        and not node.decorator_list
        and not node.name.endswith("AsNumpy")
    )


def _class_of(flatc_module: str) -> list[str]:
    """The methods' bodies stay as flatc wrote them, but for where the runtime's names come from."""
    [node] = [node for node in ast.parse(flatc_module).body if isinstance(node, ast.ClassDef)]
    node.body = [method for method in node.body if _is_accessor(method)]
    for method in node.body:
        if isinstance(method, ast.FunctionDef) and not method.returns:
            scalar = "bool" if "BoolFlags" in ast.unparse(method) else "int"
            method.returns = ast.Name("None" if method.name == "Init" else scalar)
    # flatc annotates a string's accessor with str, but it returns bytes, and mypyc would check.
    source = ast.unparse(node).replace("Optional[str]", "Optional[bytes]")
    return ["@final", re.sub(r"flatbuffers\.(table|number_types)\.", "", source)]


def accessors_module(schema: list[Table], flatc_modules: dict[str, str]) -> str:
    [command] = [table for table in schema if table.schema_name == names.COMMAND_TABLE]
    classes = [names.KEY_STRUCT, command.schema_name]
    docstring = "flatc's accessors for a command. They check no bounds; readers.py does so first."
    return module(docstring, IMPORTS, (_class_of(flatc_modules[f"{name}.py"]) for name in classes))
