"""Small pieces of Python source text."""

import re
from collections.abc import Iterable


def block(head: str, body: Iterable[str]) -> list[str]:
    return [head, *(f"    {line}" for line in body)]


def bracketed(opening: str, items: Iterable[str], closing: str) -> list[str]:
    return [*block(opening, (f"{item}," for item in items)), closing]


def module(docstring: str, imports: dict[str, str], parts: Iterable[list[str]]) -> str:
    """`imports` has a pattern for each module. The names that match it in the code are imported."""
    code = "\n\n\n".join("\n".join(part) for part in parts)
    lines = [f'"""{docstring}"""', ""]
    for origin, pattern in imports.items():
        if used := sorted(set(re.findall(rf"(?<![\w.])(?:{pattern})\b", code))):
            lines.append(f"from {origin} import {', '.join(used)}")
    return "\n".join([*lines, "", "", code, ""])
