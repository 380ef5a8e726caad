"""Regenerate the Python and TypeScript code for the schemas; with --check, only compare."""

import argparse
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from generator.accessors import accessors_module
from generator.readers import readers_module
from generator.reflection import read_schema
from generator.writers import writers_module

FLATC_VERSION = "25.12.19"
SCHEMAS = Path(__file__).resolve().parent
PYTHON_TARGET = SCHEMAS.parent / "descent_lease/wire/generated"
TYPESCRIPT_TARGET = SCHEMAS.parent / "web/src/generated"
NOTICE = "# Generated from schemas/ by `make generate`. Do not edit.\n"


def run_flatc(flatc: str, options: list[str], package: str) -> dict[str, str]:
    """Return the files that flatc writes for the protocol's namespace, by name."""
    with tempfile.TemporaryDirectory() as folder:
        # Both are listed because --gen-all writes broken imports for an include.
        sources = ["snapshot.fbs", "lease.fbs"]
        subprocess.run([flatc, *options, "-o", folder, *sources], cwd=SCHEMAS, check=True)
        return {path.name: path.read_text() for path in Path(folder, package).iterdir()}


def generate(flatc: str) -> dict[Path, dict[str, str]]:
    written = run_flatc(flatc, ["--python", "--python-typing"], "Descent/Vtt/Protocol")
    python = {
        name: text.replace("Descent.Vtt.Protocol", "descent_lease.wire.generated")
        for name, text in written.items()
        # The modules carry their own annotations, and the stubs disagree with them.
        if name.endswith(".py")
    }
    schema = read_schema(flatc, SCHEMAS / "lease.fbs")
    fast = {
        "accessors.py": accessors_module(schema, python),
        "readers.py": readers_module(schema),
        "writers.py": writers_module(schema),
    }
    return {
        PYTHON_TARGET: python | {name: NOTICE + text for name, text in fast.items()},
        TYPESCRIPT_TARGET: {
            name: text.replace("../../../descent/vtt/protocol/", "./")
            for name, text in run_flatc(flatc, ["--ts"], "descent/vtt/protocol").items()
        },
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--check", action="store_true")
    check = parser.parse_args().check
    flatc = shutil.which(os.environ.get("FLATC", "flatc"))
    if not flatc or FLATC_VERSION not in subprocess.check_output([flatc, "--version"], text=True):
        sys.exit(f"needs flatc {FLATC_VERSION} (conda-forge: flatbuffers) on PATH or in $FLATC")
    for target, files in generate(os.path.abspath(flatc)).items():
        if check:
            sources = [path for path in target.iterdir() if path.suffix in (".py", ".ts")]
            if files != {path.name: path.read_text() for path in sources}:
                sys.exit(f"{target} is out of date: run `make generate`")
            continue
        shutil.rmtree(target, ignore_errors=True)
        target.mkdir(parents=True)
        for name, text in files.items():
            (target / name).write_text(text)


if __name__ == "__main__":
    main()
