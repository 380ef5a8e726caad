"""An uncompiled copy of the source, for tests that alter it. Compiled code cannot be patched."""

import shutil
import subprocess
import sys
from importlib.machinery import EXTENSION_SUFFIXES
from pathlib import Path

import descent_lease

TESTS = Path(__file__).parents[1]


def copy_source(folder):
    compiled = shutil.ignore_patterns("static", *(f"*{suffix}" for suffix in EXTENSION_SUFFIXES))
    shutil.copytree(Path(descent_lease.__file__).parent, folder / "descent_lease", ignore=compiled)
    for package in ("core", "support"):
        shutil.copytree(TESTS / package, folder / "tests" / package)
    shutil.copy(TESTS / "__init__.py", folder / "tests")


def run_python(folder, code):
    command = [sys.executable, "-c", code]
    return subprocess.run(command, cwd=folder, capture_output=True, text=True, check=False)
